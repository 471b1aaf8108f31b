//! The calls and kernels that `--artifacts` saves.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use regex_lite::Regex;
use serde_json::Value;

use super::{Examined, faulty, text};
use crate::program::Desk;

/// The text of the check's one artifact whose name ends so.
#[track_caller]
fn artifact(desk: &Desk, check: &Value, ending: &str) -> String {
    let paths: Vec<_> =
        check["artifacts"].as_array().unwrap().iter().map(text).filter(|path| path.ends_with(ending)).collect();
    assert_eq!(paths.len(), 1, "{check:#}");
    fs::read_to_string(desk.path(paths[0])).unwrap()
}

#[track_caller]
fn captured<'a>(calls: &'a str, pattern: &str) -> &'a str {
    let found = Regex::new(pattern).unwrap().captures(calls).unwrap_or_else(|| panic!("no {pattern} in:\n{calls}"));
    found.get(found.len() - 1).unwrap().as_str()
}

#[test]
fn emulated_wrong_pixels_come_with_their_calls_and_a_kernel_that_an_earlier_check_built() {
    let desk = faulty("broken-format");
    let run = Examined::on(&desk, "--gl egl --only format/rgba8,format/rgba16f --artifacts out");
    assert_eq!((run.named("pass"), run.named("fail")), (vec!["format/rgba8"], vec!["format/rgba16f"]));
    let failed = run.check("format/rgba16f");
    let calls = artifact(&desk, failed, "calls.txt");
    captured(&calls, r"clCreateContext\(properties=\{.*CL_EGL_DISPLAY_KHR: 0x\w+.*\) = 0x\w+, CL_SUCCESS");
    captured(&calls, r"glTexImage2D\(target=GL_TEXTURE_2D, level=0, internal_format=GL_RGBA16F, width=131, height=67,");
    let texture = captured(&calls, r"glGenTextures.* = void, \[(\d+)\]");
    let image = captured(&calls, &format!(r"clCreateFromGLTexture.*texture={texture},.* = (0x\w+), CL_SUCCESS"));
    captured(&calls, &format!(r"clEnqueueAcquireGLObjects.*objects=\[{image}\].* = CL_SUCCESS"));
    captured(&calls, &format!(r"clSetKernelArg.*value=\[{image}\]"));
    let file = captured(&calls, r"clEnqueueNDRangeKernel.*\(store_float\w* in (program-\d+\.cl)\).*global=\[160, 67\]");
    let source = artifact(&desk, failed, file);
    assert!(source.contains(include_str!("../../../kernels/doctor/images.cl")));
    assert!(source.lines().next_back().unwrap().starts_with("// options: -cl-std=CL1.2 -D"), "{source}");
    let saved = fs::read_dir(desk.path("out")).unwrap().count();
    assert_eq!(saved, failed["artifacts"].as_array().unwrap().len(), "nothing is kept of a pass");
}

#[test]
fn emulated_the_call_that_crashed_is_the_last_line() {
    for (fault, check, function) in [
        ("crash:clBuildProgram", "compute/kernel-names", "clBuildProgram"),
        ("crash:clGetGLContextInfoKHR,other-gpu", "context/device", "clGetGLContextInfoKHR"),
    ] {
        let desk = faulty(fault);
        let run = Examined::on(&desk, &format!("--gl egl --only {check} --artifacts out"));
        let calls = artifact(&desk, run.check(check), "calls.txt");
        captured(&calls, &format!(r"\n\d+ {function}\(.*\) = did not return\n$"));
        assert_eq!(text(&run.check(check)["note"]), format!("{function} did not return"));
        assert!(function != "clBuildProgram" || artifact(&desk, run.check(check), ".cl").contains("// options: "));
    }
}

#[test]
fn emulated_calls_are_also_saved_in_process() {
    let desk = faulty("wrong-level");
    let run = Examined::on(&desk, "--gl egl --only texture-info --in-process --artifacts out");
    let calls = artifact(&desk, run.check("object/texture-info"), "calls.txt");
    captured(&calls, r"clGetGLTextureInfo.*name=CL_GL_MIPMAP_LEVEL.* = CL_SUCCESS, 4 bytes \[0x0\]");
}

#[test]
fn every_function_that_the_safe_layer_calls_is_traced() {
    fn names_in(path: &Path, pattern: &str) -> BTreeSet<String> {
        if path.is_dir() {
            return fs::read_dir(path).unwrap().flat_map(|entry| names_in(&entry.unwrap().path(), pattern)).collect();
        }
        let source = fs::read_to_string(path).unwrap();
        Regex::new(pattern).unwrap().captures_iter(&source).map(|found| found[1].to_owned()).collect()
    }
    const ROW: &str = r"(?m)^    (\w+)\(";
    let gpu = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/gpu");
    let used = &names_in(&gpu, r"\bgl::([A-Z][a-z]\w*)") | &names_in(&gpu.join("opencl/api.rs"), r"(?m)^    (cl\w+)\(");
    assert!(used.contains("Finish") && used.contains("clFinish"));
    assert_eq!(&used - &names_in(&gpu.join("trace"), ROW), BTreeSet::new());
}
