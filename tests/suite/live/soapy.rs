//! `soapy:`, through the real library and the module in `tests/peers/`.

use std::fs;

use wavefall::source::live::Tuning;
use wavefall::source::{Gain, InputOptions, RadioSettings, Source, Transition};

use super::next_transition;
use crate::program::{Desk, is_own_process, run_in_own_process};
use crate::sources::{open, take};

/// SoapySDR finds only what is put in its folder `modules`, and so no real radio.
pub fn desk_for_modules() -> Desk {
    let desk = Desk::new();
    let (root, modules) = (desk.path("nowhere"), desk.path("modules"));
    fs::create_dir(&modules).unwrap();
    desk.env("SOAPY_SDR_ROOT", root).env("SOAPY_SDR_PLUGIN_PATH", modules).without_sound()
}

/// Builds a file of `tests/peers/` into a shared library.
pub fn compile(desk: &Desk, source: &str, library: &str) {
    let source = format!("{}/tests/peers/{source}", env!("CARGO_MANIFEST_DIR"));
    let built = desk.tool("c++").args(["-shared", "-fPIC", &source, "-lSoapySDR", "-o", library]).status();
    assert!(built.expect("the tests need a C++ compiler").success());
}

pub fn desk_with_test_radio() -> Desk {
    let desk = desk_for_modules();
    compile(&desk, "soapy_module.cpp", "modules/libtestradio.so");
    desk
}

#[test]
fn a_radio_is_listed_tuned_heard_and_heard_again_after_a_fault() {
    let desk = desk_with_test_radio();
    let listed = desk.run("sources --json").json();
    assert_eq!(
        listed["radios"],
        serde_json::json!([{"source": "soapy:driver=testradio,serial=42", "name": "A test radio"}])
    );

    let spectrum =
        |arguments: &str| desk.run(&format!("spectrum --fft 32 --duration 0.05 soapy:driver=testradio{arguments}"));
    // It lands 30 Hz from what it is asked for, and that is what counts.
    assert_eq!(
        spectrum(",log=told --center 100000030 --rate 1M --gain 12 --ppm 2 --bias-tee").peak(),
        (100.25e6, -6.021)
    );
    let told = "rate 1000000.0\nppm 2.0\nfrequency 100000000.0\nautomatic 0.0\ngain 12.0\nbiastee 1.0\nbiastee 1.0\nclosed 0.0\n";
    assert_eq!(fs::read_to_string(desk.path("told")).unwrap(), told);
    // Twelve bits in sixteen would read 24 dB low in the radio's own type.
    assert_eq!(spectrum(",scale=2048").peak(), (100.25e6, -6.021));

    let unplugged = spectrum(",fails_after=60000 --record x");
    assert!(unplugged.peak() == (100.25e6, -6.021) && unplugged.errors().contains("is back"), "{}", unplugged.errors());
    assert_eq!(desk.json("x.sigmf-meta")["captures"][1]["core:sample_start"], 60_000);

    spectrum(" --rate 5M").fails(2, &["nearest is 2 MS/s"]);
    spectrum(" --center 5G").fails(1, &["refused that frequency", "out of range"]);
    spectrum(" --direct-sampling q").fails(2, &["no RTL-SDR"]);
    spectrum(",denied=1").fails(1, &["permission", "udev"]);
    // The machine has this module, so this also shows that its own are out of reach.
    desk.run("info soapy:driver=rtlsdr").fails(1, &["no module for rtlsdr", "soapysdr-module-rtlsdr"]);
    desk.env("WAVEFALL_SOAPY_LIBRARY", "missing.so").run("info soapy:").fails(1, &["SoapySDR is not installed"]);
}

#[test]
fn each_modules_quirks_are_allowed_for() {
    if is_own_process() {
        return retune_radios_with_quirks();
    }
    let desk = desk_with_test_radio();
    let info = |like: &str| desk.run(&format!("info --json soapy:driver=testradio,like={like}"));
    let spectrum =
        |like: &str| desk.run(&format!("spectrum --fft 32 --duration 0.01 soapy:driver=testradio,like={like}"));
    let told = |file: &str, word: &str| -> Vec<String> {
        let lines = fs::read_to_string(desk.path(file)).unwrap();
        lines.lines().filter(|line| line.contains(word)).map(Into::into).collect()
    };

    // The tone is on a bin, so none of it leaks. Read as signed, the codes would leave -45 dBFS at the centre.
    let rows = spectrum("rtlsdr,log=rtl --center 99.90625M --rate 1M --ppm 41.7").rows();
    assert_eq!(told("rtl", "ppm"), ["ppm 42.0"]);
    assert!(rows[16].0 == 99_906_250.0 && rows[16].1 < -60.0, "{rows:?}");

    info("bladerf,log=blade --bias-tee").json();
    assert_eq!(told("blade", "bias"), ["biastee_rx 1.0"]);

    for like in ["hackrf", "b200", "sdrplay"] {
        assert_eq!(info(&format!("{like} --rate 2.4M")).json()["sample_rate"], 2.4e6, "{like}");
    }
    info("hackrf --rate 25M").fails(2, &["nearest is 20 MS/s"]);
    info("b200 --rate 100M").fails(2, &["nearest is 61.44 MS/s"]);
    info("sdrplay --rate 1.2M").fails(2, &["nearest is 1 MS/s"]);
    info("sdrplay --center 3G").fails(2, &["cannot reach", "200 MHz"]);
    info("airspy --center 7M").fails(2, &["from 24 MHz to 1.8 GHz"]);
    assert_eq!(info("airspy --center 7M --offset 120M").json()["center_frequency"], 7e6);
    assert!(info("hackrf,log=loud --gain 120").errors().contains("set to 40 and not 120"));
    assert_eq!(told("loud", "gain"), ["gain 40.0"]);

    let level_at = |gain: u32| spectrum(&format!("sdrplay,scale=2048 --rate 1M --gain {gain}")).peak().1;
    assert_eq!([48, 4].map(level_at), [-6.021, -50.021]);
    run_in_own_process(&desk);
}

fn retune_radios_with_quirks() {
    let open_like = |like: &str, options: InputOptions| {
        let mut source =
            open(format!("soapy:driver=testradio,like={like}"), InputOptions { is_for_window: true, ..options });
        take(&mut source, 1);
        source
    };
    let is_heard_after = |source: &mut Source, change: fn(Tuning) -> Tuning| {
        let remote = source.handle.remote.clone().unwrap();
        remote.tune(change(remote.status().radio.unwrap().tuning));
        next_transition(source).1.transition == Transition::Retune && take(source, 1) != [0; 4]
    };
    let mut hackrf = open_like(
        "hackrf",
        InputOptions { radio: RadioSettings { bias_tee: true, ..Default::default() }, ..Default::default() },
    );
    assert!(is_heard_after(&mut hackrf, |old| Tuning { rate: 1e6, ..old }), "the bias tee is off");
    let mut bladerf = open_like("bladerf", InputOptions::default());
    assert!(is_heard_after(&mut bladerf, |old| Tuning { center: 100.1e6, ..old }), "a stale buffer got through");
    let sdrplay = open_like(
        "sdrplay",
        InputOptions { radio: RadioSettings { gain: Some(10.0), ..Default::default() }, ..Default::default() },
    );
    assert_eq!(sdrplay.segment().gain, Gain::Fixed(10.0));
}
