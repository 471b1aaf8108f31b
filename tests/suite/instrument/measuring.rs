//! The Measure page, read through its Copy button.

use num_complex::Complex32;

use crate::program::{Desk, wait_for};
use crate::session::Session;
use crate::support::{noise, tone};

/// Clicks Copy until the figures have a line that `is_awaited`.
fn copied(session: &Session, is_awaited: impl Fn(&str) -> bool) -> String {
    wait_for("the figures on the clipboard", || {
        session.click(710, 390);
        let clipboard = session.desk.tool("xclip").args(["-o", "-selection", "clipboard"]).output().unwrap().stdout;
        String::from_utf8(clipboard).ok().filter(|text| text.lines().any(&is_awaited))
    })
}

fn number(figures: &str, name: &str) -> f64 {
    let value = figures.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('\t')).unwrap();
    value.split(' ').next().unwrap().replace('−', "-").parse().unwrap_or_else(|_| panic!("{figures}"))
}

#[test]
fn managed_the_page_gives_what_the_command_gives_for_the_view_and_for_a_box() {
    // 3 s, with a tone in the last half.
    let mut samples: Vec<Complex32> = noise(2, 300_000).into_iter().map(|noise| noise * 1e-5).collect();
    samples[150_000..].iter_mut().zip(tone(0.1234, 0.5, 150_000)).for_each(|(sum, tone)| *sum += tone);
    let desk = Desk::new().with_sharing();
    desk.write("x.cf32", bytemuck::cast_slice(&samples));
    let of_command = desk.run("measure x.cf32 --rate 100k --json").json();
    let session = Session::start(desk, "x.cf32 --rate 100k --fft 256");
    session.wait_until("the picture", |picture| crate::window::hot_pixels(picture) > 100);
    session.wait_until_still();
    session.click(815, 54);

    let whole = copied(&session, |line| line.starts_with("Power\t") && line.contains("9.03"));
    for (name, key) in [("Level", "peak_dbfs"), ("Power", "channel_power_dbfs"), ("SNR", "snr_db"), ("SFDR", "sfdr_db")]
    {
        assert!((number(&whole, name) - of_command[key].as_f64().unwrap()).abs() <= 0.005, "{whole} {of_command}");
    }
    assert!(number(&whole, "SNR") > 101.0);

    // The same band, before the tone and during it.
    session.drag([300, 520], [420, 560], "shift");
    assert!(number(&copied(&session, |line| line == "SNR\t-"), "Power") < -110.0);
    session.act("key Escape");
    session.wait_until_still();
    session.drag([300, 320], [420, 380], "shift");
    assert!(number(&copied(&session, |line| line.starts_with("Power\t") && line.contains("6.02")), "SNR") > 105.0);
}
