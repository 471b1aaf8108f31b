//! `soapy:`, through the real library and the module in `tests/peers/`.

use std::fs;

use crate::program::Desk;

#[test]
fn a_radio_is_listed_tuned_heard_and_heard_again_after_a_fault() {
    let desk = Desk::new();
    fs::create_dir(desk.path("modules")).unwrap();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/peers/soapy_module.cpp");
    let built =
        desk.tool("c++").args(["-shared", "-fPIC", source, "-lSoapySDR", "-o", "modules/libtestradio.so"]).status();
    assert!(built.expect("the tests need a C++ compiler").success());
    // With this root it finds no module of the machine's own, and so no real radio.
    let (root, modules) = (desk.path("nowhere"), desk.path("modules"));
    let desk = desk.env("SOAPY_SDR_ROOT", root).env("SOAPY_SDR_PLUGIN_PATH", modules).without_sound();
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
    let told = "rate 1000000.0\nppm 2.0\nfrequency 100000000.0\nautomatic 0.0\ngain 12.0\nbiastee 1.0\nclosed 0.0\n";
    assert_eq!(fs::read_to_string(desk.path("told")).unwrap(), told);
    // Twelve bits in sixteen would read 24 dB low in the radio's own type.
    assert_eq!(spectrum(",scale=2048").peak(), (100.25e6, -6.021));

    let unplugged = spectrum(",fails_after=60000 --record x");
    assert!(unplugged.peak() == (100.25e6, -6.021) && unplugged.errors().contains("is back"), "{}", unplugged.errors());
    assert_eq!(desk.json("x.sigmf-meta")["captures"][1]["core:sample_start"], 60_000);

    spectrum(" --rate 5M").fails(2, &["nearest is 2 MS/s"]);
    spectrum(" --center 5G").fails(1, &["refused that frequency", "out of range"]);
    spectrum(",denied=1").fails(1, &["permission", "udev"]);
    desk.run("info soapy:driver=hackrf").fails(1, &["no module for hackrf", "soapysdr-module-hackrf"]);
    desk.env("WAVEFALL_SOAPY_LIBRARY", "missing.so").run("info soapy:").fails(1, &["SoapySDR is not installed"]);
}
