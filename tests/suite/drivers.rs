//! The commands and the viewer on drivers that compute wrongly, take small work-groups, crash or hang.

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;

use crate::doctor::stand_in::stand_in;
use crate::program::Desk;
use crate::support::tone;

/// Sixteen points end in the swaps that the layer miscompiles.
const SPECTRUM: &str = "spectrum x.cf32 --rate 16 --fft 16";
const PEAK: (f64, f64) = (4.0, -20.0);

/// What it compiles wrongly is kept from other tests.
fn miscompiling(fault: &str) -> Desk {
    let desk = Desk::new().with_layer().env("WAVEFALL_LAYER_FAULT", fault);
    desk.write("x.cf32", bytemuck::cast_slice(&tone(0.25, 0.1, 1000)));
    let cache = desk.path("cache");
    desk.env("WAVEFALL_CACHE_DIR", cache)
}

#[test]
fn emulated_a_wrong_shape_gives_way_to_the_other_and_both_verdicts_are_kept() {
    let desk = miscompiling("wrong-lanes");
    let entries = || -> BTreeMap<_, _> {
        let entries = fs::read_dir(desk.path("cache/programs")).unwrap().flatten();
        entries.map(|entry| (entry.path(), entry.metadata().unwrap().modified().unwrap())).collect()
    };
    let [cold, warm] = [(); 2].map(|()| {
        let ran = desk.run(SPECTRUM);
        assert_eq!(ran.peak(), PEAK);
        assert!(ran.errors().contains("wrong results for an analysis of 16 points with the lanes"), "{}", ran.errors());
        entries()
    });
    assert_eq!(cold, warm, "a second proof would have written its verdict again");
    desk.env("WAVEFALL_KERNEL_SHAPE", "lanes").run(SPECTRUM).fails(1, &["computes wrong results"]);
}

#[test]
fn emulated_a_driver_that_is_wrong_in_both_shapes_gives_no_result() {
    let desk = miscompiling("wrong-swap");
    desk.run(SPECTRUM).fails(1, &["computes wrong results for an analysis of 16 points", "doctor"]);
    image::GrayImage::new(16, 16).save(desk.path("x.png")).unwrap();
    desk.run("image x.png --dump x.npy").fails(1, &["computes wrong results for an FFT of 16 points"]);
    assert!(!desk.path("x.npy").exists());
}

#[test]
fn emulated_a_wrong_device_gives_way_to_the_next_with_no_sample_lost() {
    let desk = miscompiling("wrong-first").env("POCL_DEVICES", "pthread basic").with_display();
    let ran = desk.pipe("spectrum - --format cf32 --rate 16 --fft 16", &fs::read(desk.path("x.cf32")).unwrap());
    assert_eq!(ran.peak(), PEAK);
    assert!(ran.errors().contains("was passed over: its driver computes wrong results"), "{}", ran.errors());

    let second = desk.run("devices --json").json()["devices"][1]["name"].clone();
    desk.run("x.cf32 --rate 16 --fft 16 --interop copy --frames 3 --stats stats.json").text();
    assert_eq!(desk.json("stats.json")["device"], second);
    desk.run(&format!("{SPECTRUM} --device 0")).fails(1, &["computes wrong results"]);
}

#[test]
fn emulated_launches_keep_to_each_kernels_largest_work_group() {
    let desk = Desk::new().with_layer().env("WAVEFALL_KERNEL_SHAPE", "groups");
    desk.write("x.cf32", bytemuck::cast_slice(&tone(0.25, 0.1, 1000)));
    let desk = desk.env("WAVEFALL_LAYER_FAULT", "small-groups");
    assert_eq!(desk.run(SPECTRUM).peak(), PEAK);
    assert_eq!(desk.hand_overs().len(), 0, "the layer saw no rule broken");
}

/// The stand-in, and then the machine's own drivers.
fn beside_the_real_drivers() -> Desk {
    let desk = stand_in("");
    for entry in fs::read_dir("/etc/OpenCL/vendors").unwrap().flatten() {
        fs::copy(entry.path(), desk.path("vendors").join(entry.file_name())).unwrap();
    }
    let temporary = desk.path("temporary");
    fs::create_dir(&temporary).unwrap();
    desk.env("TMPDIR", temporary).with_display()
}

fn names(listing: &Value) -> Vec<&str> {
    listing["devices"].as_array().unwrap().iter().map(|device| device["name"].as_str().unwrap()).collect()
}

#[test]
fn emulated_a_driver_that_cannot_be_listed_is_left_out_and_hides_no_other() {
    let real = Desk::new().run("devices --json").json();
    let desk = beside_the_real_drivers().env("STAND_IN_LISTING", "crash");
    desk.write("x.cf32", bytemuck::cast_slice(&tone(0.25, 0.1, 1000)));
    let [listed, analysed, viewed] = ["devices --json", SPECTRUM, "--frames 1"].map(|command| desk.run(command));
    assert_eq!((names(&listed.json()), analysed.peak()), (names(&real), PEAK));
    for ran in [&listed, &analysed, &viewed] {
        ran.text();
        assert!(ran.errors().contains("stand-in.icd) crashed with signal 6"), "{}", ran.errors());
    }
    let examined = desk.run("doctor --json --gl egl --only context");
    let report: Value = serde_json::from_slice(&examined.0.stdout).unwrap();
    assert_eq!((examined.0.status.code(), names(&report)), (Some(1), names(&real)));
    assert!(report["platforms"]["detail"].as_str().unwrap().contains("stand-in.icd"), "{report:#}");
    assert_eq!(fs::read_dir(desk.path("temporary")).unwrap().count(), 0);

    let hung = desk.env("STAND_IN_LISTING", "hang").env("WAVEFALL_PROOF_TIMEOUT", "5").run("devices --json");
    assert_eq!(names(&hung.json()), names(&real));
    assert!(hung.errors().contains("stand-in.icd) hung"), "{}", hung.errors());
    stand_in("").env("STAND_IN_LISTING", "crash").run("devices").fails(1, &["stand-in.icd", "There is no other"]);
}

#[test]
fn emulated_a_driver_that_dies_when_asked_about_sharing_is_blamed_only_if_it_offered_that() {
    let desk = beside_the_real_drivers();
    let honest = desk.run("devices --json");
    assert_eq!((names(&honest.json()).len() > 1, honest.errors()), (true, String::new()));
    let viewed = desk.run("--frames 1");
    assert!(viewed.0.status.success() && !viewed.errors().contains("crash"), "{}", viewed.errors());

    let liar = desk.env("STAND_IN_EXTENSIONS", "cl_khr_gl_sharing").run("devices --json");
    assert!(names(&liar.json()).len() > 1 && liar.errors().contains("SIGSEGV"), "{}", liar.errors());
}

#[test]
fn emulated_each_device_that_claims_the_context_is_tried() {
    let desk = beside_the_real_drivers().with_layer();
    let listing = desk.run("devices --json").json();
    assert_eq!((names(&listing)[0], &listing["devices"][0]["drives_gl"]), ("Stand-in GPU", &Value::Bool(true)));
    desk.run("--frames 1 --interop shared --stats stats.json").text();
    assert_eq!(desk.json("stats.json")["device"], names(&listing)[1]);
}

#[test]
fn emulated_a_verdict_holds_only_for_the_binaries_that_earned_it() {
    let desk = miscompiling("");
    assert_eq!(desk.run(SPECTRUM).peak(), PEAK);
    // Verdicts are a few dozen bytes, and stay.
    let entries = fs::read_dir(desk.path("cache/programs")).unwrap().flatten();
    entries
        .filter(|entry| entry.metadata().unwrap().len() > 100)
        .for_each(|entry| fs::remove_file(entry.path()).unwrap());
    let desk = desk.env("WAVEFALL_LAYER_FAULT", "wrong-swap");
    desk.run(SPECTRUM).fails(1, &["computes wrong results"]);
    assert_eq!(desk.env("WAVEFALL_LAYER_FAULT", "").run(SPECTRUM).peak(), PEAK, "the driver has been mended");
}

#[test]
fn emulated_persistence_that_loses_counts_is_a_wrong_result() {
    let desk = miscompiling("lost-atomics").env("WAVEFALL_KERNEL_SHAPE", "groups");
    desk.run("render x.cf32 --rate 16 --fft 16 --interop copy -o x.png").fails(1, &["computes wrong results"]);
}

#[test]
fn emulated_a_driver_that_exits_is_no_success() {
    miscompiling("exit:clBuildProgram").run(SPECTRUM).fails(1, &["ended the program"]);
}

#[test]
fn a_banner_stays_out_of_the_result_and_a_missing_library_is_named() {
    let desk = stand_in("").env("STAND_IN_LISTING", "print");
    desk.write("vendors/gone.icd", "libgone.so\n");
    let listed = desk.run("devices --json");
    assert_eq!(names(&listed.json()), ["Stand-in GPU"]);
    assert!(["release 1", "gone.icd) cannot be loaded"].iter().all(|text| listed.errors().contains(text)));
    let report = desk.run("doctor --gl egl --only context").0.stdout;
    assert!(String::from_utf8_lossy(&report).contains("gone.icd"));
}
