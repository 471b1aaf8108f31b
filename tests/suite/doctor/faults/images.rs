//! Faults in the kinds of texture, their formats, and what a driver says of them.

use super::expect;
use crate::doctor::{Examined, faulty, text};

#[test]
fn emulated_a_lost_texel_is_placed_in_every_kind_of_texture() {
    let last_texels = [
        ("object/1d", "258, 0,"),
        ("object/1d-array", "130, 0 of layer 4"),
        ("object/buffer-texture", "258, 0,"),
        ("depth/2d", "66, 18,"),
        ("depth/array", "18, 10 of layer 2"),
    ];
    let run = expect(&faulty("last-texel"), "", &last_texels.map(|(name, _)| name), &["object/object-info"]);
    for (name, place) in last_texels {
        let detail = text(&run.check(name)["detail"]);
        assert!(detail.contains("GL to CL: 1 of") && detail.contains(place), "{name}: {detail}");
    }
}

#[test]
fn emulated_one_broken_format_is_named_in_every_kind_of_texture() {
    let kinds = ["rectangle", "array", "3d", "mip-level", "renderbuffer", "1d", "1d-array", "buffer-texture", "cube"];
    let names = kinds.map(|kind| format!("object/{kind}-formats"));
    let run = expect(&faulty("broken-format"), "", &names.each_ref().map(String::as_str), &["object/3d", "object/1d"]);
    for name in &names {
        assert!(text(&run.check(name)["detail"]).starts_with("rgba16f, CL to GL: 1 of"), "{:#}", run.check(name));
    }
}

#[test]
fn emulated_a_stencil_in_the_depth_and_a_lost_sample_are_caught() {
    let failing = [
        "depth/stencil-2d",
        "depth/stencil-array",
        "msaa/2d",
        "msaa/array",
        "msaa/depth-2d",
        "msaa/depth-array",
        "msaa/image-queries",
    ];
    let run = expect(&faulty("stencil-in-depth,one-sample"), "", &failing, &["depth/2d"]);
    assert_eq!(run.check("msaa/array")["texel"]["at"], serde_json::json!([0, 0, 1]));
    assert!(text(&run.check("msaa/image-queries")["detail"]).contains("clGetGLTextureInfo gives the samples"));
}

#[test]
fn emulated_wrong_answers_about_a_context_or_an_image_are_caught() {
    let failing = ["context/gl-devices", "context/properties", "object/image-queries", "depth/image-queries"];
    let run = expect(&faulty("no-gl-devices,lost-properties,padded-width"), "", &failing, &["object/texture-info"]);
    let detail = text(&run.check("object/image-queries")["detail"]);
    assert!(detail.contains("get_image_width") && detail.contains("as 144, not 131"), "{detail}");
}

#[test]
fn emulated_access_flags_and_r32f_are_required_but_writing_srgb_is_not() {
    let desk = faulty("lost-write-only,no-r32f,srgb-read-only");
    let run = expect(&desk, "", &["format/r32f", "object/access-flags"], &["format/srgb8_alpha8", "object/2d"]);
    assert!(text(&run.check("format/srgb8_alpha8")["detail"]).contains("only for reading"));
    assert!(text(&run.check("object/access-flags")["detail"]).starts_with("CL_MEM_WRITE_ONLY"));
    let run = Examined::on(&faulty("srgb-read-only,last-texel"), "--gl egl --only srgb8_alpha8");
    assert_eq!(run.named("fail"), ["format/srgb8_alpha8"], "what is read is still compared");
}

#[test]
fn emulated_an_extension_is_tried_only_if_claimed_and_must_then_work() {
    let desk = faulty("no-depth");
    let run = Examined::on(&desk, "--gl egl --only depth,msaa,thread-*");
    assert_eq!((run.status, run.named("unsupported").len(), run.checks().count()), (0, 12, 12));
    assert!(run.checks().all(|check| text(&check["detail"]).ends_with("is not claimed")), "{:#}", run.json);
    assert!(!desk.path("layer.log").exists(), "nothing was tried");

    let run = Examined::on(&faulty("no-half"), "--gl egl --only rectangle-formats");
    assert!(text(&run.check("object/rectangle-formats")["detail"]).contains("rgba32ui; but not rgba16f (clCreate"));

    let run = Examined::on(&faulty("2d-only"), "--gl egl --only msaa/2d,msaa/array,1d-formats");
    assert_eq!(
        (run.named("fail"), run.named("unsupported")),
        (vec!["msaa/2d"], vec!["object/1d-formats", "msaa/array"])
    );
}

#[test]
fn emulated_a_fence_that_another_thread_ignores_is_caught() {
    let failing = ["sync/thread-to-gl", "sync/thread-to-cl"];
    let run = expect(&faulty("gl-event,ignore-fence,stale-frame"), "", &failing, &["object/2d"]);
    assert!(text(&run.check("sync/thread-to-gl")["detail"]).contains("frame 100 of"));
    assert!(text(&run.check("sync/thread-to-cl")["detail"]).contains("frame 1 of"));
}

#[test]
fn emulated_a_null_event_is_reported_with_no_invented_code() {
    let run = expect(&faulty("gl-event,null-event"), "", &["sync/fence-to-cl"], &["context/extensions"]);
    let detail = text(&run.check("sync/fence-to-cl")["detail"]);
    assert!(
        detail.contains("clCreateEventFromGLsyncKHR") && detail.contains("null") && !detail.contains("(-"),
        "{detail}"
    );
}
