//! The doctor's options, and its reports as text, JSON and XML.

use std::fs;

use serde_json::{Value, json};
use wavefall::doctor::Options;
use wavefall::doctor::report::{Report, Verdict};

use super::{Examined, faulty, printed, text};
use crate::program::Desk;

/// A report of schema 1, cut down to a check of each kind. Never regenerate it: every release must open it.
const VERSION_1: &str = include_str!("../kept/report-v1.json");
/// None of these compiles a kernel.
const QUICK: &str = "--gl egl --only context,*-info";

fn regressions(changes: &Value) -> Vec<(&str, &Value)> {
    let worse = changes.as_array().unwrap().iter().filter(|change| change["regression"] == true);
    worse.map(|change| (text(&change["check"]), &change["after"])).collect()
}

#[test]
fn checks_are_chosen_by_name_group_or_pattern() {
    let list = |options: &str| Desk::new().run(&format!("doctor --list {options}")).text();
    assert_eq!(list("--only format/r8"), "format/r8\n");
    assert_eq!(list("--only timing --only rgba16f --skip 4k,*256*"), "format/rgba16f\ntiming/1080p\n");
}

#[test]
fn a_filter_that_matches_nothing_or_a_bad_file_is_bad_usage() {
    let desk = Desk::new();
    desk.write("newer.json", r#"{"schema_version": 2}"#);
    desk.write("cut.json", &VERSION_1[..2000]);
    desk.write("old.json", VERSION_1);
    for (options, words) in [
        ("--device nonesuch", "matches none of: 0: "),
        ("--gl glx", "xvfb-run"),
        ("--only format/r9", "--list"),
        ("--skip (", "matches no check"),
        ("--only sync --skip sync", "no check"),
        ("--timeout nan", "seconds"),
        ("--repeat 0", "--repeat"),
        ("--baseline absent.json", "absent.json"),
        ("--baseline newer.json", "schema version is 2"),
        ("--baseline cut.json", "cut.json"),
        ("--baseline old.json --junit old.json", "overwritten"),
        ("--junit absent/x.xml", "cannot write"),
        ("--artifacts old.json", "cannot make the folder"),
    ] {
        desk.run(&format!("doctor {options}")).fails(2, &[words]);
    }
}

#[test]
fn emulated_a_drivers_text_stays_text_in_the_summary_and_in_junit() {
    let desk = faulty("crash:clGetGLObjectInfo");
    let summary = printed(&desk.run(&format!("doctor {QUICK} --junit out.xml")), 1);
    for words in
        ["FAIL object/object-info", "SIGABRT", "stderr: layer: crash", "--in-process", "llvmpipe", "OpenCL 3.0"]
    {
        assert!(summary.contains(words), "{words} missing from: {summary}");
    }
    assert!(!summary.contains(['\x1b', '\0']) && !summary.contains("object/texture-info"), "{summary}");

    let xml = fs::read_to_string(desk.path("out.xml")).unwrap();
    let document = roxmltree::Document::parse(&xml).unwrap();
    let tagged = |name| document.descendants().filter(|node| node.has_tag_name(name)).collect::<Vec<_>>();
    assert_eq!(["tests", "failures"].map(|name| document.root_element().attribute(name).unwrap()), ["9", "1"]);
    assert_eq!(tagged("testcase").len(), 9);
    assert_eq!(tagged("failure")[0].parent().unwrap().attribute("name"), Some("object/object-info"));
    assert!(tagged("system-err")[0].text().unwrap().contains("<&\"]]>"));

    let desk = desk.env("CLICOLOR_FORCE", "1").env("NO_COLOR", "");
    let verbose = printed(&desk.run(&format!("doctor {QUICK} --verbose")), 1);
    assert!(verbose.contains("\x1b[32mpass") && verbose.contains("object/texture-info"), "{verbose}");
}

#[test]
fn emulated_against_a_baseline_only_a_regression_is_1() {
    let (sound, broken) = (faulty(""), faulty("wrong-level"));
    let (good, bad) = (Examined::on(&sound, QUICK).json, Examined::on(&broken, QUICK).json);
    let compare = |desk: &Desk, old: &Value, options: &str| {
        desk.write("old.json", old.to_string());
        Examined::on(desk, &format!("{options} --baseline old.json"))
    };
    let worse = compare(&broken, &good, QUICK);
    assert_eq!((worse.status, regressions(&worse.json["changes"])), (1, vec![("object/texture-info", &json!("fail"))]));
    let summary = printed(&broken.run(&format!("doctor {QUICK} --baseline old.json")), 1);
    assert!(summary.contains("regression: object/texture-info, pass -> fail"), "{summary}");

    let same = compare(&broken, &bad, QUICK);
    assert_eq!((same.status, &same.json["changes"]), (0, &json!([])));
    let better = compare(&sound, &bad, QUICK);
    assert_eq!((better.status, &better.json["changes"][0]["after"]), (0, &json!("pass")));
    assert_eq!(compare(&broken, &good, "--gl egl --only context").status, 0, "what is left out has not vanished");
    assert_eq!(compare(&faulty("glx-only"), &good, QUICK).status, 1, "a pass became unsupported");
}

#[test]
fn emulated_the_first_releases_report_opens_and_its_gpu_has_vanished() {
    let desk = faulty("");
    desk.write("old.json", VERSION_1);
    let run = Examined::on(&desk, "--gl egl --only context/gl --baseline old.json");
    assert_eq!((run.status, regressions(&run.json["changes"])), (1, vec![("context/gl", &Value::Null); 2]));
}

#[test]
fn a_baseline_is_matched_by_device_and_binding_and_not_by_number() {
    let old: Report = serde_json::from_str(VERSION_1).unwrap();
    let changes = |edit: &dyn Fn(&mut Report)| {
        let mut new = old.clone();
        edit(&mut new);
        new.compare_with(&old, &Options::default());
        (new.exit_status(), new.changes.unwrap().into_iter().map(|change| change.check).collect::<Vec<_>>())
    };
    let renumbered = changes(&|new| {
        new.pairings.reverse();
        new.pairings.iter_mut().for_each(|pairing| pairing.device.index ^= 1);
        new.pairings[0].device.driver_version = "999".into();
    });
    assert_eq!(renumbered, (0, vec!["driver".to_owned()]));
    let renamed = changes(&|new| {
        let devices = new.devices.iter_mut().chain(new.pairings.iter_mut().map(|pairing| &mut pairing.device));
        devices.for_each(|device| device.name = device.name.replace("NVIDIA", "NVIDIA(R)"));
    });
    assert_eq!(renamed, (0, vec!["name".to_owned(); 2]));
    let lost = changes(&|new| new.pairings[2].checks.retain(|check| check.name != "format/rgba8"));
    assert_eq!(lost, (1, vec!["format/rgba8".to_owned()]));
    let no_longer_refused = changes(&|new| {
        let mut checks = new.pairings.iter_mut().flat_map(|pairing| &mut pairing.checks);
        checks.find(|check| check.verdict == Verdict::Unsupported).unwrap().verdict = Verdict::Fail;
    });
    assert_eq!(no_longer_refused.0, 1);
    assert_eq!(
        changes(&|new| new.pairings[2].device.twin = 1).0,
        1,
        "a second card of the same model is another device"
    );
}
