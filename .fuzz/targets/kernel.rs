//! A user's kernel file, and a compiler's log. Nothing is compiled.

#![no_main]

use std::path::Path;

use wavefall::gpu::opencl::ProgramSource;
use wavefall::sims::user::{KernelReport, Script};
use wavefall::sims::{Model, Range, Recipe};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    match text.strip_prefix("log:") {
        Some(log) => read_log(log),
        None => read_script(&text),
    }
});

fn read_log(log: &str) {
    let mut report = KernelReport { name: "a".into(), ..KernelReport::default() };
    report.read_log(log);
    assert!(report.registers.or(report.spill_bytes).is_none() || log.contains("a'"));
    let error = ProgramSource::default().file(("first.cl", "\n\n")).file(("second.cl", "\n")).error(log);
    assert!(error.to_string().lines().count() >= log.trim().lines().count(), "lines of the log are lost");
}

fn read_script(text: &str) {
    let Ok(script) = Script::parse(Path::new("a.cl"), text.into()) else { return };
    assert_eq!(script.code.lines().count(), text.lines().count(), "the compiler's line numbers would be wrong");

    let parameters = script.describe().parameters;
    for (index, parameter) in parameters.iter().enumerate() {
        assert!(parameters[..index].iter().all(|other| other.key != parameter.key));
        let Range::Number { slider: [least, most], logarithmic, allowed } = parameter.range else { panic!() };
        assert!(least < most && (least..=most).contains(&parameter.default), "{parameter:?}");
        assert!(least > 0.0 || !logarithmic, "{parameter:?}");
        assert!((allowed[0]..=allowed[1]).contains(&parameter.default), "--set refuses the default of {parameter:?}");
    }
    let settings = parameters.iter().map(|parameter| (parameter.key.clone(), parameter.default.to_string())).collect();
    let setup = Recipe { settings, ..Recipe::of(Model::User(Box::new(script))) }.resolve(None);
    assert!(setup.ok().is_none_or(|setup| setup.values == setup.description.values_for(None)));
}
