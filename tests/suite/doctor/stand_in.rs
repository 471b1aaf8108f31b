//! The doctor under the real loader, on `tests/peers/opencl_driver.c`.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};

use super::{Examined, junit_failures, printed, text};
use crate::program::{Desk, Running, wait_for};

const CONTEXT: &str = "--gl egl --only context";

/// The stand-in is the only driver.
pub fn stand_in(extensions: &str) -> Desk {
    let desk = Desk::new();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/peers/opencl_driver.c");
    let built = desk.tool("cc").args(["-shared", "-fPIC", "-Wl,-Bsymbolic", source, "-o", "libstandin.so"]).status();
    assert!(built.expect("the tests need a C compiler").success());
    fs::create_dir(desk.path("vendors")).unwrap();
    desk.write("vendors/stand-in.icd", format!("{}\n", desk.path("libstandin.so").display()));
    let vendors = desk.path("vendors/");
    desk.env("OCL_ICD_VENDORS", vendors).env("OCL_ICD_FILENAMES", "").env("STAND_IN_EXTENSIONS", extensions)
}

#[test]
fn a_null_entry_is_a_fault_only_in_a_driver_that_claims_it() {
    let desk = stand_in("");
    let honest = Examined::on(&desk, CONTEXT);
    assert_eq!((honest.status, honest.named("unsupported")), (3, vec!["context/device"]), "{:#}", honest.json);
    assert_eq!(honest.check("context/device")["death"]["signal"], 11, "it was still asked");
    assert_eq!(Examined::on(&desk, &format!("{CONTEXT} --in-process")).status, 3);

    let desk = desk.env("STAND_IN_EXTENSIONS", "cl_khr_gl_sharing");
    let liar = Examined::on(&desk, CONTEXT);
    assert_eq!((liar.status, liar.named("fail")), (1, vec!["context/device", "context/extensions"]));
    assert!(text(&liar.check("context/extensions")["detail"]).contains("null for clGetGLContextInfoKHR, clCreate"));

    let desk = desk.env("STAND_IN_EXTENSIONS", "cl_khr_gl_event").env("STAND_IN_SHARING", "empty");
    let liar = Examined::on(&desk, CONTEXT);
    assert_eq!(liar.named("fail"), ["context/extensions"]);
    assert!(text(&liar.check("context/extensions")["detail"]).ends_with("null for clCreateEventFromGLsyncKHR"));
    assert!(text(&liar.check("context/device")["detail"]).contains("CL_SUCCESS, with size 0"));
}

#[test]
fn null_with_success_is_reported_as_that_and_is_no_refusal() {
    let run = Examined::on(&stand_in("").env("STAND_IN_SHARING", "device"), CONTEXT);
    let shared = run.check("context/shared");
    assert_eq!((run.status, text(&shared["detail"])), (1, "clCreateContext gave CL_SUCCESS, but a null handle"));
}

#[test]
fn a_driver_that_spins_for_ever_has_hung() {
    let desk = stand_in("cl_khr_gl_sharing").env("STAND_IN_SHARING", "spin");
    let run = Examined::on(&desk, "--gl egl --only context/device --timeout 0.2");
    let hung = run.check("context/device");
    assert_eq!((run.status, &hung["death"]["kind"]), (1, &json!("hang")));
    assert!(text(&hung["detail"]).contains("hung with the processor busy"), "{hung}");
}

#[test]
fn the_report_names_the_machine_the_card_and_the_driver() {
    let mut desk = stand_in("").env("STAND_IN_SHARING", "empty");
    for (extension, address) in [
        ("cl_none", Value::Null),
        ("cl_nv_device_attribute_query", json!("0000:c2:02.3")),
        ("cl_amd_device_attribute_query", json!("0000:c3:02.3")),
        ("cl_khr_pci_bus_info", json!("0001:c1:02.3")),
    ] {
        desk = desk.env("STAND_IN_EXTENSIONS", extension);
        let device = &Examined::on(&desk, "--only context/platforms").json["devices"][0];
        assert_eq!((&device["pci"]["address"], &device["extensions"]), (&address, &json!([extension])));
        assert_eq!(device["platform_extensions"], json!(["cl_khr_icd"]));
    }
    let library = desk.path("libstandin.so").canonicalize().unwrap();
    let kernel = String::from_utf8(desk.tool("uname").arg("-sr").output().unwrap().stdout).unwrap();
    let summary = printed(&desk.run(&format!("doctor {CONTEXT} --verbose")), 3);
    for words in [&format!("Nobody (0x0abc), PCI 0001:c1:02.3, {}", library.display()), &kernel, " GL_ARB_sync "] {
        assert!(summary.contains(words), "{words} missing from: {summary}");
    }
    let date: jiff::Timestamp = summary.lines().nth(1).unwrap().split(',').next().unwrap().parse().unwrap();
    assert!(jiff::Timestamp::now().duration_since(date).as_hours() == 0, "{date}");
}

#[test]
fn ctrl_c_gives_the_report_so_far_and_leaves_nothing_behind() {
    let desk = stand_in("").env("STAND_IN_SHARING", "empty");
    desk.write("old.json", Examined::on(&desk, CONTEXT).json.to_string());
    fs::create_dir(desk.path("tmp")).unwrap();
    let temporary = desk.path("tmp");
    let desk = desk.env("STAND_IN_SHARING", "sleep").env("TMPDIR", &temporary);
    let interrupt = |options: &str| {
        let mut command = desk.command(&format!("doctor {CONTEXT} --timeout 600 {options}"));
        let mut doctor =
            Running(command.stdout(Stdio::from(fs::File::create(desk.path("out")).unwrap())).spawn().unwrap());
        let child =
            wait_for("the driver", || fs::read_to_string(desk.path("sleeper")).ok().filter(|id| id.ends_with('\n')));
        doctor.signal("INT");
        assert_eq!(doctor.ending().signal(), Some(2));
        assert!(!Path::new("/proc").join(child.trim()).exists() && fs::read_dir(&temporary).unwrap().count() == 0);
        fs::remove_file(desk.path("sleeper")).unwrap();
        fs::read_to_string(desk.path("out")).unwrap()
    };
    let summary = interrupt("");
    assert!(summary.contains("interrupted in context/device") && !summary.contains("not share"), "{summary}");

    let json = serde_json::from_str(&interrupt("--json --junit out.xml --baseline old.json")).unwrap();
    let run = Examined { status: 130, json };
    assert_eq!((&run.json["interrupted"], &run.json["changes"]), (&json!(true), &json!([])));
    assert_eq!((run.named("pass"), run.checks().count()), (vec!["context/gl"], 1));
    assert_eq!(junit_failures(&desk, "out.xml"), ["interrupted"]);
}
