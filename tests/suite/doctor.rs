//! `wavefall doctor` on sound drivers. `faults` and `stand_in` have broken ones, `verdicts` the borderline cases,
//! `reports` the options and formats, and `artifacts` the evidence that is saved.

mod artifacts;
mod faults;
mod reports;
pub mod stand_in;
mod verdicts;

use std::fs;

use serde_json::Value;

use crate::program::{Desk, Ran, has_real_sharing};

/// A run with `--json`.
struct Examined {
    status: i32,
    json: Value,
}

impl Examined {
    #[track_caller]
    fn on(desk: &Desk, options: &str) -> Self {
        let ran = desk.run(&format!("doctor --json {options}"));
        let json = serde_json::from_slice(&ran.0.stdout).unwrap_or_else(|_| panic!("{}", ran.errors()));
        Self { status: ran.0.status.code().unwrap(), json }
    }

    fn pairings(&self) -> &[Value] {
        self.json["pairings"].as_array().unwrap()
    }

    fn checks(&self) -> impl Iterator<Item = &Value> {
        self.pairings().iter().flat_map(|pairing| pairing["checks"].as_array().unwrap())
    }

    #[track_caller]
    fn check(&self, name: &str) -> &Value {
        self.checks().find(|check| check["name"] == name).unwrap()
    }

    fn named(&self, verdict: &str) -> Vec<&str> {
        self.checks().filter(|check| check["verdict"] == verdict).map(|check| text(&check["name"])).collect()
    }

    fn advice(&self) -> String {
        self.json["advice"].to_string()
    }
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// Standard output, of a run that must have ended with `status`.
#[track_caller]
fn printed(ran: &Ran, status: i32) -> String {
    let output = String::from_utf8(ran.0.stdout.clone()).unwrap();
    assert_eq!(ran.0.status.code(), Some(status), "{output}{}", ran.errors());
    output
}

/// The names of the cases that failed, held against the count at the top.
#[track_caller]
fn junit_failures(desk: &Desk, file: &str) -> Vec<String> {
    let xml = fs::read_to_string(desk.path(file)).unwrap();
    let document = roxmltree::Document::parse(&xml).unwrap();
    let failures = document.descendants().filter(|node| node.has_tag_name("failure"));
    let names: Vec<String> = failures.map(|node| node.parent().unwrap().attribute("name").unwrap().into()).collect();
    assert_eq!(document.root_element().attribute("failures"), Some(&*names.len().to_string()));
    names
}

/// The layer with no display, and so with headless EGL.
fn faulty(fault: &str) -> Desk {
    Desk::new().with_layer().env("WAVEFALL_LAYER_FAULT", fault)
}

#[test]
fn a_sound_driver_passes_every_check() {
    let desk = Desk::new().with_sharing().env("WAVEFALL_LAYER_FAULT", "gl-event");
    let run = Examined::on(&desk, "--gl glx --timeout 120");
    assert_eq!((run.status, run.named("fail")), (0, vec![]), "{:#}", run.json);
    let listed = desk.run("doctor --list --skip context/platforms").text();
    assert_eq!(listed.lines().filter(|name| name.starts_with("format/")).count(), 37);
    if !has_real_sharing() {
        assert_eq!(run.named("pass"), listed.lines().collect::<Vec<_>>());
        assert!(text(&run.check("context/extensions")["note"]).contains("without listing cl_khr_gl_sharing"));
        assert!(text(&run.check("error/incomplete-texture")["detail"]).contains("(-60)"));
        assert!(text(&run.check("error/unshared-context")["detail"]).contains("(-34)"));
        assert!(text(&run.check("error/unacquired-texture")["detail"]).contains("(-1000)"));
        assert!(run.check("timing/4k")["timing"]["copy_ms"].is_number());
        let log = fs::read_to_string(desk.path("layer.log")).unwrap();
        assert_eq!(log.matches("violation").count(), 3, "only the three mistakes made on purpose");
    }
}

#[test]
fn emulated_pocl_alone_is_3_and_no_home_or_cache_is_touched() {
    let mut desk = Desk::new();
    let (home, temporary) = (desk.path("home"), desk.path("tmp"));
    [&home, &temporary].into_iter().for_each(|folder| fs::create_dir(folder).unwrap());
    for variable in ["HOME", "XDG_CACHE_HOME", "WAVEFALL_CACHE_DIR", "POCL_CACHE_DIR"] {
        desk = desk.env(variable, &home);
    }
    let desk = desk.env("TMPDIR", &temporary);
    let run = Examined::on(&desk, "--device pocl --only compute/fft,format/r8 --timeout 120");
    assert_eq!(run.status, 3);
    assert_eq!((run.named("pass"), run.named("skipped")), (vec!["compute/fft"; 2], vec!["format/r8"; 2]));
    let [glx, egl] = run.pairings() else { panic!("{}", run.json) };
    assert!(text(&glx["obstacle"]).contains("DISPLAY is not set") && run.advice().contains("xvfb-run"));
    assert!(text(&egl["obstacle"]).contains("names no device") && egl["gl"]["headless"] == true);
    assert_eq!([home, temporary].map(|folder| fs::read_dir(folder).unwrap().count()), [0, 0]);
}

#[test]
fn emulated_a_driver_that_shares_only_under_glx_is_0_with_advice() {
    let desk = faulty("glx-only").with_display();
    let run = Examined::on(&desk, "--only context");
    assert_eq!((run.status, run.named("unsupported")), (0, vec!["context/shared"]));
    let [glx, egl] = run.pairings() else { panic!("{}", run.json) };
    assert_eq!([&glx["shares"], &egl["shares"], &egl["gl"]["headless"]], [true, false, false]);
    assert!(text(&egl["obstacle"]).contains("(-59)") && run.advice().contains("use `--gl glx`"));
    assert_eq!(Examined::on(&desk, "--only context --gl egl").status, 3);
}

#[test]
fn emulated_a_claim_that_does_not_hold_for_this_context_is_a_note() {
    let run = Examined::on(&faulty("other-gpu"), "--gl egl --only context");
    assert_eq!((run.status, run.named("unsupported")), (3, vec!["context/device"]));
    assert!(text(&run.check("context/extensions")["note"]).contains("does not share with this context"));
}

#[test]
fn emulated_a_device_that_shares_cannot_hide_one_that_does_not() {
    let desk = faulty("").env("POCL_DEVICES", "basic basic");
    let both = Examined::on(&desk, "--gl egl --only context");
    let [first, second] = both.pairings() else { panic!("{}", both.json) };
    assert_eq!((both.status, [&first["shares"], &second["shares"]].map(|shares| shares == true)), (0, [true, false]));
    assert!(text(&second["obstacle"]).contains("names another device") && second["device"]["twin"] == 1);

    desk.write("both.json", both.json.to_string());
    let narrowed = Examined::on(&desk, "--gl egl --only context --device 1 --baseline both.json");
    assert_eq!((narrowed.status, narrowed.pairings().len()), (3, 1), "the device left out has not vanished");
}

#[test]
fn with_no_driver_it_is_3_and_says_what_to_install() {
    let desk = Desk::new();
    let vendors = desk.path("");
    let desk = desk.env("OCL_ICD_VENDORS", vendors).env("OCL_ICD_FILENAMES", "");
    let summary = printed(&desk.run("doctor"), 3);
    assert!(
        summary.contains("No working OpenCL driver is installed") && summary.contains("pocl-opencl-icd"),
        "{summary}"
    );
    desk.run("doctor --device 0").fails(2, &["--device 0 matches none"]);
}
