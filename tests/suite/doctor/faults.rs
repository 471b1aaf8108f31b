//! Each fault of the test layer fails the right checks, and leaves the others unharmed.

mod compiler;
mod images;

use serde_json::json;

use super::{Examined, faulty, printed, text};
use crate::program::Desk;

/// Runs both lists, and expects exactly the first to fail and exactly the second to pass.
#[track_caller]
fn expect(desk: &Desk, options: &str, failing: &[&str], passing: &[&str]) -> Examined {
    let run = Examined::on(desk, &format!("--gl egl --only {} {options}", [failing, passing].concat().join(",")));
    assert_eq!((run.named("fail"), run.named("pass")), (failing.to_vec(), passing.to_vec()), "{:#}", run.json);
    assert_eq!(run.status, 1);
    run
}

#[test]
fn emulated_a_crash_is_one_named_failure_whose_command_repeats_it() {
    let desk = faulty("crash:clGetGLObjectInfo");
    let run = expect(&desk, "", &["object/object-info"], &["context/shared", "object/texture-info", "lifetime/exit"]);
    let failed = run.check("object/object-info");
    assert_eq!((&failed["death"]["kind"], &failed["death"]["signal"]), (&json!("crash"), &json!(6)));
    assert!(text(&failed["stderr"]).starts_with("layer: crash in clGetGLObjectInfo"));

    let rerun = desk
        .tool("sh")
        .args(["-c", &format!("exec {}", text(&failed["rerun"]))])
        .env("TMPDIR", desk.path(""))
        .output()
        .unwrap();
    assert_eq!(std::os::unix::process::ExitStatusExt::signal(&rerun.status), Some(6), "it ran in that process");
    let sound = desk.env("WAVEFALL_LAYER_FAULT", "");
    assert!(printed(&sound.run("doctor --in-process --gl egl --only object-info"), 0).contains("nothing failed"));
}

#[test]
fn emulated_a_hang_is_cut_short() {
    let desk = faulty("hang:clGetGLObjectInfo");
    let run = expect(&desk, "--timeout 6", &["object/object-info"], &["object/texture-info"]);
    assert_eq!(run.check("object/object-info")["death"]["kind"], "hang");
}

#[test]
fn emulated_an_exit_with_status_0_is_still_a_failure() {
    let run = expect(&faulty("exit:clCreateFromGLBuffer"), "", &["object/vertex-buffer"], &["object/texture-info"]);
    let death = &run.check("object/vertex-buffer")["death"];
    assert_eq!((&death["kind"], &death["exit_code"]), (&json!("exit"), &json!(0)));
}

#[test]
fn emulated_a_crash_before_sharing_skips_only_what_needs_it() {
    for (call, claim, check) in
        [("clGetGLContextInfoKHR", ",other-gpu", "context/device"), ("clCreateContext", "", "context/shared")]
    {
        let run =
            Examined::on(&faulty(&format!("crash:{call}{claim}")), "--gl egl --only format/r8,non-blocking-write");
        assert_eq!((run.status, run.named("fail"), run.named("skipped")), (1, vec![check], vec!["format/r8"]));
        assert_eq!(run.named("pass"), ["compute/non-blocking-write"]);
    }
    let summary = printed(&faulty("crash:clGetDeviceIDs").run("doctor"), 1);
    assert!(summary.contains("FAIL context/platforms") && summary.contains("OCL_ICD_VENDORS"), "{summary}");
}

#[test]
fn emulated_a_crash_at_exit_fails_and_so_does_one_on_misuse_if_strict() {
    let desk = faulty("crash:unacquired-kernel,crash:exit-handler");
    let passing = ["error/incomplete-texture", "error/unshared-context"];
    expect(&desk, "--strict", &["lifetime/exit", "error/unacquired-texture"], &passing);
}

#[test]
fn emulated_swapped_channels_are_recognised_and_drawn() {
    let desk = faulty("swap-channels");
    let run = expect(&desk, "--artifacts a/b", &["format/rgba8", "format/rgba32f"], &["format/r8", "format/r32f"]);
    let failed = run.check("format/rgba8");
    assert_eq!(failed["texel"]["looks_like"], "swapped_channels");
    let [expected, actual, difference] = [0, 1, 2].map(|index| desk.picture(text(&failed["artifacts"][index])));
    assert_eq!(expected.dimensions(), (131, 67));
    for ((sent, arrived), mark) in expected.pixels().zip(actual.pixels()).zip(difference.pixels()) {
        assert_eq!((arrived.0, mark[0] == 255), ([sent[2], sent[1], sent[0]], sent != arrived));
    }
}

#[test]
fn emulated_a_wrong_pitch_shows_only_at_odd_widths() {
    let failing = ["size/1021x509", "size/3x4099", "lifetime/resize"];
    let run = expect(&faulty("wrong-pitch"), "", &failing, &["size/1x1", "size/256x256"]);
    assert!(failing.iter().all(|name| run.check(name)["texel"]["looks_like"] == "wrong_pitch"), "{:#}", run.json);
    assert_eq!(run.check("size/1021x509")["texel"]["at"], json!([0, 1, 0]));
}

#[test]
fn emulated_one_stale_frame_in_a_hundred_is_caught() {
    let run = expect(&faulty("stale-frame"), "", &["sync/finish-to-gl"], &["format/rgba8", "sync/finish-to-cl"]);
    let detail = text(&run.check("sync/finish-to-gl")["detail"]);
    assert!(detail.contains("frame 100 of") && detail.contains("a stale frame"), "{detail}");
}

#[test]
fn emulated_one_wrong_bit_in_one_format_is_placed() {
    let desk = faulty("broken-format");
    let run = expect(&desk, "--repeat 2", &["format/rgba16f"], &["format/rgba16", "format/rg16f", "format/rgba32f"]);
    let failed = run.check("format/rgba16f");
    assert_eq!((&failed["texel"]["at"], &failed["texel"]["wrong_texels"]), (&json!([5, 3, 0]), &json!(1)));
    assert_eq!([&failed["runs"], &failed["failures"], &run.check("format/rg16f")["runs"]], [2; 3]);
}

#[test]
fn emulated_a_leak_is_caught() {
    let run = expect(&faulty("leak"), "", &["lifetime/leaks"], &["lifetime/resize", "lifetime/contexts"]);
    assert!(text(&run.check("lifetime/leaks")["detail"]).contains("host memory"));
}

#[test]
fn emulated_a_claimed_extension_must_be_there_and_work() {
    let run = expect(&faulty("missing-event"), "", &["context/extensions"], &["context/shared", "object/object-info"]);
    assert!(text(&run.check("context/extensions")["detail"]).contains("cl_khr_gl_event is claimed"));
    expect(&faulty("missing-sharing"), "", &["context/extensions"], &["context/gl"]);
    expect(&faulty("gl-event-stub"), "", &["sync/implicit-to-gl"], &["sync/finish-to-gl"]);
}

#[test]
fn emulated_a_refusal_fails_only_what_is_required() {
    let run = Examined::on(&faulty("2d-only,no-half,wrong-level"), "--gl egl --only *16f,cube,3d,*-info");
    assert_eq!(run.named("unsupported"), ["format/r16f", "format/rg16f", "object/3d", "object/cube"]);
    assert_eq!(run.named("fail"), ["format/rgba16f", "object/texture-info"]);
    assert_eq!(run.named("pass"), ["object/object-info"]);
}

#[test]
fn emulated_an_ignored_origin_or_offset_fails_compute() {
    let failing = ["compute/sub-buffer-aligned", "compute/sub-buffer-misaligned", "compute/global-offset"];
    expect(
        &faulty("ignore-origin,ignore-offset"),
        "",
        &failing,
        &["compute/non-blocking-write", "compute/kernel-names"],
    );
}

#[test]
fn emulated_a_path_that_loses_pixels_is_not_timed() {
    let run = expect(&faulty("short-copy"), "", &["timing/1080p"], &["timing/256x256"]);
    assert!(run.check("timing/1080p")["timing"].is_null());
}
