//! What is not quite a failure: a crash on misuse, a slow compiler, and a regression that is no `fail`.

use serde_json::json;

use super::{Examined, faulty, junit_failures, printed, text};

#[test]
fn emulated_a_crash_on_misuse_is_a_warning_unless_strict() {
    const MISUSE: &str = "--gl egl --only error/unacquired-texture";
    let desk = faulty("crash:unacquired-kernel");
    let mut old = Examined::on(&desk, &format!("{MISUSE} --junit out.xml"));
    assert_eq!((old.status, old.named("warning")), (0, vec!["error/unacquired-texture"]), "{:#}", old.json);
    assert_eq!(junit_failures(&desk, "out.xml"), [""; 0]);

    old.json["pairings"][0]["checks"][0]["verdict"] = json!("pass");
    desk.write("old.json", old.json.to_string());
    let summary = printed(&desk.run(&format!("doctor {MISUSE} --baseline old.json")), 0);
    for words in ["warning error/unacquired-texture: the driver crashed", "1 with a warning", "pass -> warning"] {
        assert!(summary.contains(words), "{words} missing from: {summary}");
    }
    let strict = Examined::on(&desk, &format!("{MISUSE} --baseline old.json --strict"));
    assert_eq!((strict.status, strict.named("fail")), (1, vec!["error/unacquired-texture"]));

    let early = Examined::on(&faulty("crash:clBuildProgram"), MISUSE);
    assert_eq!(early.named("fail"), ["error/unacquired-texture"], "it crashed before any mistake was made");
}

#[test]
fn emulated_a_slow_compiler_has_not_hung_but_a_sleeping_one_has() {
    const COMPILE: &str = "--gl egl --only kernel-names";
    let slow = Examined::on(&faulty("slow-compiler"), &format!("{COMPILE} --timeout 2"));
    assert_eq!((slow.status, slow.named("pass")), (0, vec!["compute/kernel-names"]), "{:#}", slow.json);
    assert!(text(&slow.check("compute/kernel-names")["note"]).contains("slow compile"));

    let asleep = Examined::on(&faulty("hang:clBuildProgram"), &format!("{COMPILE} --timeout 1"));
    assert!(text(&asleep.check("compute/kernel-names")["detail"]).contains("hung with the processor idle"));
}

#[test]
fn emulated_junit_fails_for_each_regression() {
    const QUICK: &str = "--gl egl --only context/shared,object-info";
    let mut old = Examined::on(&faulty(""), QUICK).json;
    let mut lost = old["pairings"][0].clone();
    lost["device"]["name"] = json!("Lost card");
    old["pairings"].as_array_mut().unwrap().push(lost);
    let desk = faulty("glx-only");
    desk.write("old.json", old.to_string());
    let run = Examined::on(&desk, &format!("{QUICK} --baseline old.json --junit out.xml"));
    assert_eq!((run.status, run.named("fail")), (1, vec![]));
    let expected = [text(&run.json["devices"][0]["name"]), "Lost card"]
        .map(|device| ["context/shared", "object/object-info"].map(|check| format!("{check} on {device} under EGL")));
    assert_eq!(junit_failures(&desk, "out.xml"), expected.concat());
}
