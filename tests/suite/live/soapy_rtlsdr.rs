//! SoapySDR's real RTL-SDR module, over the stand-in for librtlsdr in `tests/peers/`.

use std::fs;

use wavefall::source::live::Tuning;
use wavefall::source::{InputOptions, Transition};

use super::next_transition;
use super::soapy::{compile, desk_for_modules};
use crate::program::{is_own_process, run_in_own_process};
use crate::sources::{open, take};

const RADIO: &str = "soapy:driver=rtlsdr,serial=standin";

#[test]
fn the_real_module_keeps_its_correction_and_gives_the_converters_codes() {
    if is_own_process() {
        return retune_at_a_low_rate();
    }
    let desk = desk_for_modules();
    let places = fs::read_dir("/usr/lib").unwrap().map(|entry| entry.unwrap().path());
    let mut modules = places
        .chain(["/usr/lib".into(), "/usr/lib64".into()])
        .map(|folder| folder.join("SoapySDR/modules0.8/librtlsdrSupport.so"));
    let module = modules.find(|path| path.exists()).expect("the tests need soapysdr0.8-module-rtlsdr");
    fs::copy(module, desk.path("modules/librtlsdrSupport.so")).unwrap();
    compile(&desk, "librtlsdr.cpp", "standin.so");
    let stand_in = desk.path("standin.so");
    let desk = desk.env("LD_PRELOAD", stand_in);

    let options = "--center 191M --ppm 41.7 --gain 20 --bias-tee --fft 32 --duration 0.01 --record x";
    desk.run(&format!("spectrum {RADIO} {options}")).text();
    let told = "rate 2048000\nppm 42\nfrequency 191000000\nmanual 1\ngain 200\nbias 1\nbias 1\n";
    assert_eq!(fs::read_to_string(desk.path("told")).unwrap(), told);
    let meta = desk.json("x.sigmf-meta");
    assert_eq!(meta["global"]["core:datatype"], "cu8");
    assert_eq!(meta["captures"][0]["core:frequency"], 191e6);
    assert_eq!(fs::read(desk.path("x.sigmf-data")).unwrap()[..4], [191, 127, 191, 128]);

    desk.run(&format!("info {RADIO} --rate 500k")).fails(2, &["nearest is 300 kS/s"]);
    desk.run(&format!("info {RADIO} --center 2G")).fails(2, &["R820T", "to 1.766 GHz"]);
    desk.run(&format!("info {RADIO} --center 7M")).fails(2, &["--direct-sampling"]);
    desk.run(&format!("info {RADIO} --center 30M --direct-sampling i")).fails(2, &["28.8 MHz"]);
    for (options, told) in [
        ("--direct-sampling q", "direct 2\nrate 2048000\nfrequency 7000000\nmanual 0\n"),
        ("--offset 125M", "rate 2048000\nfrequency 132000000\nmanual 0\n"),
        (
            "--offset 125M --bandwidth 600k --gain 60",
            "rate 2048000\nbandwidth 600000\nfrequency 132000000\nmanual 1\ngain 490\n",
        ),
    ] {
        desk.write("told", "");
        assert_eq!(desk.run(&format!("info {RADIO} --json --center 7M {options}")).json()["center_frequency"], 7e6);
        assert_eq!(fs::read_to_string(desk.path("told")).unwrap(), told);
    }
    // An E4000 takes only its own gains, and of those the module can send 19 and 24 dB but not 21.5.
    desk.write("e4000", "");
    desk.write("told", "");
    desk.run(&format!("info {RADIO} --gain 22")).text();
    assert!(fs::read_to_string(desk.path("told")).unwrap().ends_with("manual 1\ngain 240\n"));
    fs::remove_file(desk.path("e4000")).unwrap();
    run_in_own_process(&desk);
}

/// A buffer takes half a second to fill at this rate.
fn retune_at_a_low_rate() {
    let mut source = open(RADIO, InputOptions { rate: Some(250e3), is_for_window: true, ..Default::default() });
    assert_eq!(take(&mut source, 1)[0], 100);
    let remote = source.handle.remote.clone().unwrap();
    remote.tune(Tuning { center: 101e6, ..remote.status().radio.unwrap().tuning });
    assert_eq!((next_transition(&mut source).1.transition, take(&mut source, 1)[0]), (Transition::Retune, 101));
}
