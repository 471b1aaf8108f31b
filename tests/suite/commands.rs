//! The headless commands, as a user runs them.

use image::ImageFormat;
use num_complex::Complex32;

use crate::program::Desk;
use crate::sources::pattern;
use crate::support::{scene, tone};

fn desk_with(samples: &[Complex32]) -> Desk {
    let desk = Desk::new();
    desk.write("x.cf32", bytemuck::cast_slice(samples));
    desk
}

#[test]
fn spectrum_gives_rising_absolute_frequencies_and_levels() {
    let desk = desk_with(&tone(-0.25, 0.1, 20_000));
    let ran = desk.run("spectrum x.cf32 --rate 2.048M --center 5.8GHz");
    assert!(ran.text().starts_with("frequency_hz,level_dbfs\n5798976000.000,"));
    assert_eq!((ran.rows().len(), ran.peak()), (4096, (5_799_488_000.0, -20.0)));
    // Hann's noise bandwidth is 1.5 bins, here 750 Hz.
    assert_eq!(desk.run("spectrum x.cf32 --rate 2.048M --unit dbfs/hz").peak(), (-512_000.0, -48.751));

    let unknown = desk.run("spectrum x.cf32");
    assert_eq!(unknown.peak(), (-0.25, -20.0));
    assert!(unknown.errors().contains("--rate") && unknown.text().contains("\n-0.4997559,"));
}

#[test]
fn standard_input_gives_what_the_file_gives() {
    let samples = scene(1, 700_001);
    let desk = desk_with(&samples);
    for options in ["--trace max", "--start 0.3 --duration 0.25"] {
        let piped =
            desk.pipe(&format!("spectrum - --format cf32 --rate 1M {options}"), bytemuck::cast_slice(&samples)).rows();
        let read = desk.run(&format!("spectrum x.cf32 --rate 1M {options}")).rows();
        assert!(piped.len() == 4096 && piped.iter().zip(&read).all(|(a, b)| a.0 == b.0 && (a.1 - b.1).abs() < 0.0015));
    }
}

#[test]
fn start_and_duration_pick_the_stretch() {
    let desk = desk_with(&[tone(0.125, 1.0, 10_000), tone(0.25, 0.1, 10_000), tone(0.375, 1.0, 10_000)].concat());
    assert_eq!(desk.run("spectrum x.cf32 --rate 10k --start 1 --duration 1 --trace max").peak(), (2500.0, -20.0));
    desk.run("spectrum x.cf32 --rate 10k --start 3").fails(1, &["--start", "past its end"]);
    desk.run("spectrum x.cf32 --start 1").fails(1, &["--rate"]);
}

#[test]
fn odd_input_is_analysed_with_a_note() {
    let mut samples = tone(0.25, 1.0, 100);
    samples[0].re = f32::NAN;
    let desk = Desk::new();
    desk.write("x.cf32", [bytemuck::cast_slice(&samples), &[1, 2, 3][..]].concat());
    let ran = desk.run("spectrum x.cf32 --rate 4");
    assert_eq!(ran.peak(), (1.0, 0.0));
    for note in ["ends inside a sample", "only 100 samples", "1 sample was NaN"] {
        assert!(ran.errors().contains(note), "{}", ran.errors());
    }
}

#[test]
fn the_demo_is_the_same_every_time_and_hides_a_signal() {
    let desk = Desk::new();
    let ran = desk.run("spectrum demo --duration 0.5");
    assert_eq!(ran.text(), desk.run("spectrum demo --duration 0.5").text());
    let level_at = |rows: &[(f64, f64)], frequency: f64| rows.iter().find(|row| row.0 >= frequency).unwrap().1;
    assert!((level_at(&ran.rows(), 100.45e6) - level_at(&ran.rows(), 100.40e6)).abs() < 2.0);
    // In a gap between the strong bursts it stands clear of the noise.
    let gap = desk.run("spectrum demo --start 7.1ms --duration 2.8ms").rows();
    assert!(level_at(&gap, 100.45e6) - level_at(&gap, 100.40e6) > 10.0);
}

#[test]
fn the_demo_has_a_station_with_a_name_and_calls_that_come_and_go() {
    let desk = Desk::new();
    let station = desk.run("demod demo --duration 1 --at 99.3M --mode wfm -o x.wav");
    assert!(station.errors().contains("RDS name: WAVEFALL"), "{}", station.errors());
    let calls = desk.run("demod demo --duration 2.5 --at 99M:99.075M:25k --mode nfm -o calls").text();
    let rows: Vec<Vec<f64>> =
        calls.lines().skip(1).map(|row| row.split(',').take(3).map(|cell| cell.parse().unwrap()).collect()).collect();
    let expected = [[0.3, 2.26, 99e6], [1.6, 2.5, 99.025e6]];
    assert_eq!(rows.len(), 2, "{calls}");
    assert!(rows.concat().iter().zip(expected.as_flattened()).all(|(a, b)| (a - b).abs() < 0.05), "{calls}");
}

#[test]
fn a_file_that_cannot_be_read_gets_one_clear_message() {
    let desk = Desk::new();
    desk.write("empty.cu8", b"");
    desk.write("mystery.bin", [0; 64]);
    desk.write("song.flac", [0; 64]);
    desk.write("fake.wav", [0; 64]);
    for command in ["", "info", "spectrum", "render -o out.png"] {
        for (name, words) in [
            ("gone.wav", "no such file"),
            (".", "folder"),
            ("empty.cu8", "empty"),
            ("mystery.bin", "--format"),
            ("fake.wav", "--format"),
            ("song.flac", "damaged"),
        ] {
            desk.run(&format!("{command} {name}")).fails(1, &[name, words]);
        }
    }
    desk.run("spectrum - --format cu8 --rate 1M").fails(1, &["no samples"]);
    desk.run("render mystery.bin --format cu8 -o mystery.bin").fails(1, &["overwritten"]);
    desk.run("render demo -o nowhere/out.png").fails(1, &["nowhere/out.png"]);
    assert!(!desk.path("out.png").exists());
}

#[test]
fn bad_usage_exits_with_two_and_names_the_option() {
    let desk = Desk::new();
    for option in [
        "--fft 15",
        "--fft 4194305",
        "--overlap 100",
        "--rate nan",
        "--rate 0",
        "--window han",
        "--format cu9",
        "--channel 0",
        "--duration 0",
        "--device nonesuch",
    ] {
        desk.run(&format!("spectrum demo {option}")).fails(2, &[option.split(' ').next().unwrap()]);
    }
    for option in ["--size 10x10", "--range 0:-10", "--band 1:2", "--colormap plaid"] {
        desk.run(&format!("render demo -o out.png {option}")).fails(2, &[option.split(' ').next().unwrap()]);
    }
}

#[test]
fn with_no_driver_info_works_and_the_rest_say_what_to_install() {
    let desk = Desk::new().with_display();
    let nowhere = desk.path("");
    let desk = desk.env("OCL_ICD_VENDORS", nowhere).env("OCL_ICD_FILENAMES", "");
    assert_eq!(desk.run("info demo --json").json()["sample_rate"], 2_400_000);
    for command in ["spectrum demo", "devices", "render demo -o out.png", "demo --frames 1"] {
        desk.run(command).fails(1, &["no OpenCL driver", "pocl-opencl-icd"]);
    }
}

#[test]
fn with_no_display_the_viewer_points_to_render() {
    Desk::new().run("demo").fails(1, &["no display", "wavefall render"]);
}

#[test]
fn devices_gives_limits_and_the_device_behind_gl() {
    let listing = Desk::new().with_sharing().run("devices --json").json();
    let devices = listing["devices"].as_array().unwrap();
    assert_eq!(devices.iter().filter(|device| device["drives_gl"] == true).count(), 1);
    assert!(devices[0]["platform"].is_string() && devices[0]["driver_version"].is_string());
    assert!(devices[0]["limits"]["local_memory_bytes"].as_u64().unwrap() >= 16384);
    assert_eq!(listing["gl"]["binding"], "glx");
    assert!(Desk::new().run("devices").text().contains("through EGL"));
}

#[test]
fn a_picture_is_of_the_type_that_its_name_says() {
    let desk = Desk::new().with_display();
    for (command, name, format) in [
        ("render demo --duration 0.01 --size 320x240 -o", "a.JPG", ImageFormat::Jpeg),
        ("sim ripple --size 16 --steps 1 -o", "b.jpeg", ImageFormat::Jpeg),
        ("demo --duration 0.01 --frames 1 --screenshot", "c.jpg", ImageFormat::Jpeg),
        ("image a.JPG -o", "d.PNG", ImageFormat::Png),
        ("image a.JPG -o", "at_433.92M", ImageFormat::Png),
    ] {
        desk.run(&format!("{command} {name}")).text();
        image::load_from_memory_with_format(&std::fs::read(desk.path(name)).unwrap(), format).unwrap();
    }
    assert!(desk.run("image a.JPG -o /dev/stdout").0.stdout.starts_with(b"\x89PNG"));
}

#[test]
fn a_name_of_another_type_is_refused_before_the_work() {
    // With no driver, any work would fail in other words.
    let desk = Desk::new();
    let nowhere = desk.path("");
    let desk = desk.env("OCL_ICD_VENDORS", nowhere).env("OCL_ICD_FILENAMES", "");
    image::GrayImage::new(8, 8).save(desk.path("in.png")).unwrap();
    for (command, name, offer) in [
        ("render demo -o", "a.wav", ".png or .jpg"),
        ("render demo -o", "a.PDF", ".png or .jpg or .svg"),
        ("image in.png -o", "a.npy", ".png or .jpg"),
        ("image in.png --dump", "a.png", ".npy"),
        ("sim ripple --steps 1 -o", "a.mp4", ".png or .jpg"),
        ("sim ripple --steps 1 --dump", "a.csv", ".npy"),
        ("sim ripple --steps 1 --probe", "a.npy", ".csv"),
        ("demo --screenshot", "a.bmp", ".png or .jpg"),
        ("demo --stats", "a.csv", ".json"),
        ("doctor --junit", "a.json", ".xml"),
    ] {
        desk.write(name, "old");
        desk.run(&format!("{command} {name}")).fails(2, &[name, &format!("End its name in {offer}")]);
        assert_eq!(std::fs::read(desk.path(name)).unwrap(), b"old");
    }
    std::os::unix::fs::symlink("a.wav", desk.path("link.png")).unwrap();
    desk.run("render demo -o link.png").fails(2, &["a.wav"]);
}

#[test]
fn a_band_that_is_not_wholly_covered_is_refused() {
    let desk = Desk::new();
    desk.write("x.ri16", pattern(1, 20_000));
    for command in ["measure", "detect --above=0", "render -o out.png", "--frames 1"] {
        let run = |band: &str| desk.run(&format!("{command} x.ri16 --rate 32k --band={band}"));
        run("20:20k").fails(2, &["covers 0 to 16000 Hz", "--band=20:16000 would do"]);
        run("-1:5k").fails(2, &["--band=0:5000 would do"]);
        run("16k:17k").fails(2, &["lies outside", "--band=0:16000 would do"]);
    }
    desk.run("detect x.ri16 --above=0 --rate 33333.333 --band=0:16666.7").text();
    desk.run("render x.ri16 --iq --rate 32k --band=-1k:1k --scale log -o out.png").fails(2, &["below 0 Hz"]);
}
