//! Figures for a report, from `render` and from the window.

mod svg;

use std::fs;

use egui::{Pos2, Rect};
use image::RgbImage;
use num_complex::Complex32;

use self::svg::Svg;
use crate::program::{Desk, Ran};
use crate::sources::as_ci16;
use crate::support::{noise, tone};
use crate::tabs::{Tabs, alone};

const TONES: &str = "x.ci16 --rate 1M --center 100M --range=-100:0";

/// -6.02 dBFS at 100.25 MHz, and -40 dBFS at 99.875 MHz. Each is far narrower than a pixel.
fn write_tones(desk: &Desk) {
    const LENGTH: usize = 60_000;
    let parts = tone(0.25, 0.5, LENGTH).into_iter().zip(tone(-0.125, 0.01, LENGTH)).zip(noise(1, LENGTH));
    let samples: Vec<Complex32> = parts.map(|((strong, weak), noise)| strong + weak + noise * 2e-3).collect();
    desk.write("x.ci16", as_ci16(&samples));
}

fn draw(desk: &Desk, options: &str) -> Svg {
    desk.run(&format!("render {options} --size 640x480 -o x.svg")).text();
    Svg::open(desk, "x.svg")
}

/// The share of the way along frequency, and the level in a range of -100 to 0, of a point of the spectrum.
fn reading(pane: Rect, point: Pos2, is_turned: bool) -> (f32, f32) {
    let (across, up) = ((point.x - pane.left()) / pane.width(), (pane.bottom() - point.y) / pane.height());
    if is_turned { (up, 100.0 * across - 100.0) } else { (across, 100.0 * up - 100.0) }
}

fn near(picture: &RgbImage, at: Pos2) -> impl Iterator<Item = [u8; 3]> {
    (0..9).map(move |cell| picture[(at.x as u32 + cell % 3 - 1, at.y as u32 + cell / 3 - 1)].0)
}

#[test]
fn an_svg_says_what_the_png_does_whichever_way_time_runs() {
    let desk = Desk::new();
    write_tones(&desk);
    for time in ["down", "right"] {
        let options = format!("{TONES} --theme light --time {time}");
        let svg = draw(&desk, &options);
        desk.run(&format!("render {options} --size 640x480 -o x.png")).text();
        let (png, [(spectrum, glow), (waterfall, rows)]) = (desk.picture("x.png"), &svg.pictures[..]) else { panic!() };
        let (left, top) = (waterfall.left() as u32, waterfall.top() as u32);
        assert!(rows.enumerate_pixels().all(|(x, y, pixel)| png[(left + x, top + y)] == *pixel), "{time}");
        assert!(glow.pixels().all(|pixel| pixel[2] > 200), "a trace is in the picture of persistence");
        assert_eq!((&*svg.background, png[(0, 0)].0), ("#ffffff", [255; 3]));

        for name in ["trace-average", "trace-max-hold"] {
            let points = svg.trace(name);
            assert_eq!(points.len() as u32, if time == "down" { rows.width() } else { rows.height() });
            let read = |point: &&Pos2| reading(*spectrum, **point, time == "right");
            for (share, level) in [(0.75, -6.02), (0.375, -40.0)] {
                let around = points.iter().filter(|point| (read(point).0 - share).abs() < 0.004);
                let top = around.max_by(|a, b| read(a).1.total_cmp(&read(b).1)).unwrap();
                assert!((read(&top).1 - level).abs() < 0.1, "{time}, {name}: {:?}", read(&top));
                assert!(near(&png, *top).any(|pixel| pixel[2] < 150), "the PNG has no peak at {top}");
            }
        }

        let ticks: Vec<_> = svg.lines.iter().filter(|[from, to]| from.distance(*to) == 4.0).collect();
        assert!(
            ticks.len() > 15
                && ticks.iter().all(|[from, to]| near(&png, from.lerp(*to, 0.5)).any(|pixel| pixel[0] < 200))
        );
        // The tick that is nearest to a label lies at that frequency.
        let label = svg.texts.iter().rfind(|(text, _)| text == "100.2").unwrap().1 + egui::vec2(16.5, -4.0);
        let tick = ticks.iter().map(|[from, _]| *from).min_by(|a, b| a.distance(label).total_cmp(&b.distance(label)));
        assert!((reading(*waterfall, tick.unwrap(), time == "right").0 - 0.7).abs() < 1e-3, "{time}");
        assert_eq!(
            ["Frequency (MHz)", "Time (ms)", "Level (dBFS)", "Average"].map(|text| svg.count(text)),
            [1, 1, 2, 1]
        );
        assert_eq!([&svg.key[0], &svg.key[svg.key.len() - 1]], ["#fcffa4", "#000004"]);
    }
}

#[test]
fn one_pane_has_only_its_own_axes_and_every_marker_its_value() {
    let desk = Desk::new();
    write_tones(&desk);
    let markers = "--marker peak --marker peak --marker 100.4M:density";
    let spectrum = draw(&desk, &format!("{TONES} --panes spectrum --time right {markers}"));
    assert_eq!((spectrum.pictures.len(), spectrum.traces.len(), spectrum.key.len()), (1, 2, 0));
    assert_eq!(["Frequency (MHz)", "Time (ms)", "Level (dBFS)"].map(|text| spectrum.count(text)), [1, 0, 1]);
    assert!(spectrum.trace("trace-average").is_sorted_by(|a, b| a.x < b.x) && spectrum.background == "#0c0f15");
    let [first, second, third] = spectrum.markers()[..] else { panic!("{:?}", spectrum.words()) };
    assert_eq!([first, second], ["M1  100.250000 MHz  -6.02 dBFS  average", "M2  99.875000 MHz  -40.00 dBFS  average"]);
    let density: f64 = third.split("  ").nth(2).unwrap().strip_suffix(" dBFS/Hz").unwrap().parse().unwrap();
    // Each of I and Q is uniform over a width of 0.002.
    assert!((density - 10.0 * (4e-6_f64 / 6.0 / 1e6).log10()).abs() < 0.5, "{third}");

    let waterfall = draw(&desk, &format!("{TONES} --panes waterfall --marker 99.875M --marker peak --marker-delta"));
    assert_eq!((waterfall.pictures.len(), waterfall.traces.len()), (1, 0));
    assert!(waterfall.pictures[0].0.height() > 300.0 && !waterfall.key.is_empty());
    assert_eq!(
        ["Frequency (MHz)", "Time (ms)", "Average", "1", "2"].map(|text| waterfall.count(text)),
        [1, 1, 0, 1, 1]
    );
    assert_eq!(waterfall.markers()[1], "M2  Δ 375.000 kHz  +33.98 dB  average");

    for (options, words) in [
        ("--marker 101M", "lies outside"),
        ("--marker 100.3M --band 99.9M:100.1M", "lies outside"),
        ("--marker top", "expected peak"),
        (&"--marker peak ".repeat(7), "up to 6"),
    ] {
        desk.run(&format!("render {TONES} -o no.svg {options}")).fails(2, &["--marker", words]);
    }
    assert!(!desk.path("no.svg").exists());
}

#[test]
fn a_sweep_is_drawn_with_its_clock_and_its_one_loud_bin() {
    let desk = Desk::new();
    let levels: Vec<_> = (0..4000).map(|bin| if bin == 1001 { "-20" } else { "-80" }).collect();
    let row = |second| format!("2024-05-01, 12:00:{second}, 88000000, 92000000, 1000, 10, {}\n", levels.join(", "));
    desk.write("log.csv", [10, 20, 30].map(row).concat());
    let svg = draw(&desk, "log.csv --range=-100:0 --marker peak");
    let top = svg.trace("trace-max-hold").iter().min_by(|a, b| a.y.total_cmp(&b.y)).unwrap();
    let (share, level) = reading(svg.pictures[0].0, *top, false);
    assert!((share - 0.25).abs() < 0.004 && (level + 20.0).abs() < 0.05, "{share}, {level}");
    assert_eq!(["Time of day (h:min:s)", "12:00:20", "Level (dB)"].map(|text| svg.count(text)), [1, 1, 2]);
    assert!(svg.markers()[0].contains("  -20.00 dB  "), "{:?}", svg.markers());
}

#[test]
fn a_title_stays_text() {
    let desk = Desk::new();
    write_tones(&desk);
    let titled = |title: &str| {
        let ran =
            Ran(desk.command(&format!("render {TONES} --size 900x480 -o x.svg --title")).arg(title).output().unwrap());
        ran.text();
        (Svg::open(&desk, "x.svg"), ran.errors())
    };
    let (svg, errors) = titled("-</text><script>&amp; \"a\" 'b' ]]>\u{1}\u{ffff}z\n日本語 שלום עולם Δ");
    assert_eq!(["-</text><script>&amp; \"a\" 'b' ]]>  z", "日本語 שלום עולם Δ"].map(|line| svg.count(line)), [1, 1]);
    assert!(!errors.contains("title"), "{errors}");

    let long = "word ".repeat(10_000);
    let (svg, errors) = titled(&long);
    let lines: Vec<_> = svg.texts.iter().filter(|(text, _)| text.starts_with("word word")).collect();
    assert!(errors.contains("the title is cut short") && svg.title == long && lines[3].0.ends_with('…'));
    assert!(lines.len() == 4 && lines[3].1.y < svg.pictures[0].0.top() && svg.pictures[1].0.height() > 150.0);
}

#[test]
fn a_large_picture_comes_in_bands_that_leave_no_gap() {
    let desk = Desk::new();
    write_tones(&desk);
    desk.run(&format!("render {TONES} --panes waterfall --size 2200x1300 -o x.svg")).text();
    let [(upper, _), (lower, _)] = Svg::open(&desk, "x.svg").pictures[..] else { panic!() };
    assert!(upper.x_range() == lower.x_range() && lower.top() < upper.bottom() && upper.union(lower).height() > 1150.0);
}

#[test]
fn the_window_exports_the_choices_and_the_markers_that_the_command_does() {
    alone(|desk| {
        write_tones(&desk);
        let of_command = draw(&desk, &format!("{TONES} --marker peak --marker peak"));
        let mut tabs = Tabs::start(TONES);
        tabs.find("ended");
        tabs.click("Measure");
        tabs.press("P");
        tabs.read("1 100.25");
        tabs.press("M");
        tabs.read("2 99.875");
        let (on_screen, before) = (tabs.find("Waterfall"), tabs.look("Waterfall"));

        let both = Svg::parse(&tabs.export("ctrl+p", "both.svg"));
        assert_eq!((both.markers(), both.count("Frequency (MHz)")), (of_command.markers(), 1));
        assert!(both.pictures[1].1 == before && both.background == "#0c0f15");
        let top = both.trace("trace-average").iter().min_by(|a, b| a.y.total_cmp(&b.y)).unwrap();
        assert!((reading(both.pictures[0].0, *top, false).1 + 6.02).abs() < 0.1);

        // With the time view open, time runs right.
        tabs.press("Y");
        tabs.find("Amplitude against time");
        tabs.press("ctrl+p");
        tabs.wait_for_focus("File name");
        tabs.type_text("one.svg");
        tabs.click("Panes: spectrum");
        tabs.click("Theme: light");
        tabs.enter("Title", "A & <B>");
        let one = Svg::parse(&tabs.wait("the figure", |_| fs::read_to_string("one.svg").ok()));
        assert_eq!((one.count("A & <B>"), one.pictures.len(), &*one.background), (1, 1, "#ffffff"));
        assert!(one.markers() == of_command.markers() && one.trace("trace-average").is_sorted_by(|a, b| a.x < b.x));

        // The window itself is as it was.
        tabs.press("Y");
        tabs.wait("time to run down", |tabs| (tabs.find("Waterfall") == on_screen).then_some(()));
        assert_eq!(tabs.look("Spectrum")[(0, 0)].0, [5, 7, 12]);
        tabs.close();
    });
}

#[test]
fn the_theme_is_remembered_unless_an_option_gave_it() {
    alone(|desk| {
        write_tones(&desk);
        let wait_for =
            |tabs: &mut Tabs, corner| tabs.look_until("Spectrum", "the theme", |pane| pane[(0, 0)].0 == corner);
        let stored = || fs::read_to_string(desk.path("config/settings.toml")).unwrap();
        let mut tabs = Tabs::start(&format!("{TONES} --theme light"));
        wait_for(&mut tabs, [255; 3]);
        tabs.close();
        assert!(!stored().contains("theme"));

        let mut tabs = Tabs::start(TONES);
        wait_for(&mut tabs, [5, 7, 12]);
        tabs.click("Theme: light");
        wait_for(&mut tabs, [255; 3]);
        tabs.close();
        assert!(
            stored().starts_with("version = 1\n") && stored().contains("[display]\ntheme = \"light\"\n"),
            "{}",
            stored()
        );
        wait_for(&mut Tabs::start(TONES), [255; 3]);
    });
}
