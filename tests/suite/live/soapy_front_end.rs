//! A radio's channels, antennas, named gains and filters, through the module in `tests/peers/`.

use std::fs;

use wavefall::settings::Preferences;
use wavefall::source::live::{StageGains, Tuning};
use wavefall::source::{Gain, InputOptions, RadioSettings};

use super::next_transition;
use super::soapy::desk_with_test_radio;
use crate::program::{Desk, is_own_process, run_in_own_process, wait_for};
use crate::sources::{open, take};
use crate::tabs::{Tabs, alone_at};

const RADIO: &str = "soapy:driver=testradio,like=twin,scale=2048";

#[test]
fn each_part_is_chosen_by_name_and_has_its_own_calibration() {
    if is_own_process() {
        retune_and_remember();
        return retune_while_unplugged();
    }
    let desk = desk_with_test_radio();
    let level = |options: &str| desk.run(&format!("spectrum --fft 32 --duration 0.01 {RADIO} {options}")).peak().1;
    assert_eq!(level("--gain LNA=16,VGA=20"), -10.021);
    assert_eq!(level("--gain lna=20 --antenna b --channel 2"), -28.062);

    let info = |options: &str| desk.run(&format!("info {RADIO},log=told {options}"));
    info("--bandwidth 1.4M").text();
    assert!(fs::read_to_string(desk.path("told")).unwrap().starts_with("rate 2000000.0\nbandwidth 1500000.0\n"));
    info("--antenna C").fails(2, &["no antenna named C", "A, B"]);
    info("--gain AMP=1").fails(2, &["no gain named AMP", "LNA, VGA"]);
    info("--gain LNA=21").fails(2, &["LNA", "from 0 to 20 dB"]);
    info("--bandwidth 5M").fails(2, &["from 1 MHz to 2 MHz"]);
    info("--channel 3").fails(2, &["2 channels"]);
    desk.run("info soapy:driver=testradio --bandwidth 1M").fails(2, &["no filter"]);
    for options in ["--antenna A", "--bandwidth 1M", "--gain LNA=1"] {
        desk.run(&format!("info demo {options}")).fails(2, &["only to soapy:"]);
    }
    run_in_own_process(&desk);
}

fn retune_and_remember() {
    let mut source = open(
        RADIO,
        InputOptions {
            radio: RadioSettings { gain: Some(30.0), ..Default::default() },
            is_for_window: true,
            ..Default::default()
        },
    );
    take(&mut source, 1);
    let remote = source.handle.remote.clone().unwrap();
    let mut gain_after = |change: fn(Tuning) -> Tuning| {
        remote.tune(change(remote.status().radio.unwrap().tuning));
        next_transition(&mut source);
        source.segment().gain
    };
    assert_eq!(
        gain_after(|old| Tuning { settings: RadioSettings { antenna: Some("b"), ..old.settings }, ..old }),
        Gain::Described("30 dB, antenna B")
    );
    assert_eq!(
        gain_after(|old| Tuning { settings: RadioSettings { antenna: Some("A"), ..old.settings }, ..old }),
        Gain::Fixed(30.0)
    );
    // The sum is the same each time, but not the amplifiers.
    let named = gain_after(|old| Tuning {
        settings: RadioSettings { stages: "LNA=10,VGA=20".parse().unwrap(), ..old.settings },
        ..old
    });
    assert_eq!(named, Gain::Described("LNA=10,VGA=20"));
    assert_eq!(
        gain_after(|old| Tuning { settings: RadioSettings { stages: StageGains::default(), ..old.settings }, ..old }),
        Gain::Fixed(30.0)
    );
    assert_eq!(remote.status().radio.unwrap().front_end.stages[0].gain, 20.0);
    assert_eq!(
        gain_after(|old| Tuning { settings: RadioSettings { antenna: Some("C"), ..old.settings }, channel: 1, ..old }),
        Gain::Fixed(30.0)
    );
    assert!(remote.status().refusal.unwrap().contains("A, B"));
    let whole = Gain::Described("LNA=5,VGA=10, channel 2, antenna B");
    let change = |old: Tuning| Tuning {
        settings: RadioSettings {
            antenna: Some("B"),
            stages: "LNA=5".parse().unwrap(),
            bandwidth: Some(1e6),
            ..old.settings
        },
        channel: 1,
        ..old
    };
    assert_eq!(gain_after(change), whole);

    let (desk, tuning) = (Desk::new(), remote.status().radio.unwrap().tuning);
    let mut preferences = Preferences::load_from(desk.path("settings.toml"));
    preferences.note_source(&source.handle);
    preferences.save();
    drop(source);
    let again =
        open(RADIO, Preferences::load_from(desk.path("settings.toml")).request_for(RADIO).unwrap().options).handle;
    assert_eq!((again.segments.at(0).gain, again.remote.unwrap().status().radio.unwrap().tuning), (whole, tuning));
}

fn retune_while_unplugged() {
    let options = InputOptions {
        radio: RadioSettings {
            antenna: Some("B"),
            stages: "LNA=5".parse().unwrap(),
            bandwidth: Some(1e6),
            ppm: 2.0,
            bias_tee: true,
            offset: 50e6,
            ..Default::default()
        },
        channel: 1,
        is_for_window: true,
        ..Default::default()
    };
    let mut source = open(format!("{RADIO},unplugged=gone,log=again"), options);
    take(&mut source, 1);
    let remote = source.handle.remote.clone().unwrap();
    fs::write("gone", "").unwrap();
    wait_for("the fault", || remote.status().fault.filter(|fault| fault.contains("no such device")));
    remote.tune(Tuning { center: 51_000_030.0, ..remote.status().radio.unwrap().tuning });
    wait_for("the request to be taken", || remote.status().wanted.is_none().then_some(()));
    fs::write("again", "").unwrap();
    fs::remove_file("gone").unwrap();
    next_transition(&mut source);
    // The centre is the one on which the synthesiser landed.
    assert_eq!(source.info.center, Some(51e6));
    let told = "antenna B of 1.0\nrate 2000000.0\nbandwidth 1000000.0\nppm 2.0\nfrequency 101000000.0\nautomatic 0.0\n\
                LNA 5.0\nVGA 10.0\nbiastee 1.0\nchannel 1.0\nbiastee 1.0\n";
    assert_eq!(fs::read_to_string("again").unwrap(), told);
}

#[test]
fn the_source_page_has_a_row_for_each_part() {
    alone_at(desk_with_test_radio, |_| {
        let mut tabs = Tabs::start(&format!("{RADIO},log=told --rate 1M --fft 256 --span 2 --gain 30"));
        tabs.wait_for_signal();
        let wait_until_told = |tabs: &mut Tabs, line: &str| {
            tabs.wait(line, |_| fs::read_to_string("told").ok().filter(|told| told.contains(line)));
        };
        for (list, option, line) in [
            ("Channel", "2", "channel 1.0"),
            ("Antenna", "B", "antenna B of 1.0"),
            ("Bandwidth", "1.5 MHz", "bandwidth 1500000"),
        ] {
            tabs.choose(list, option);
            wait_until_told(&mut tabs, line);
        }
        tabs.enter("LNA", "5");
        wait_until_told(&mut tabs, "LNA 5.0\nVGA 10.0");
    });
}
