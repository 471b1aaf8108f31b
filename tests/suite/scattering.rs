//! The double slit's pattern and the share that tunnels, against theory.

use std::f64::consts::{PI, TAU};

use crate::arrays::read_npy;
use crate::program::{Desk, parse_table};

/// The default momentum on this grid is 16.
const SIDE: usize = 192;

fn chart(desk: &Desk, options: &str) -> String {
    desk.run(&format!("sim quantum --size {SIDE} --chart chart.csv {options}")).text();
    std::fs::read_to_string(desk.path("chart.csv")).unwrap()
}

#[test]
fn the_slits_pattern_is_theorys() {
    let csv = chart(&Desk::new(), "--steps 400");
    assert!(csv.starts_with("y,arrived,theory\n"), "{csv}");
    let rows = parse_table::<3>(&csv);
    let peak = rows.iter().map(|row| row[1]).fold(0.0, f64::max);
    let worst = rows.iter().map(|row| (row[1] - row[2]).abs()).fold(0.0, f64::max);
    assert!(peak > 0.05 && worst < 0.03 * peak, "{worst} of {peak}");

    // It is darkest where the paths from the two slits differ by half a wavelength.
    let wavelength = TAU / 16.0;
    let distance = 5.4 - (PI - 0.7 + 0.35 * wavelength);
    let dark = rows.windows(3).filter(|near| near[1][1] < near[0][1].min(near[2][1]).min(0.1 * peak));
    let difference = |y: f64| distance.hypot(y - PI + 1.7 * wavelength) - distance.hypot(y - PI - 1.7 * wavelength);
    let halves: Vec<_> = dark.map(|near| 2.0 * difference(near[1][0]) / wavelength).collect();
    assert!(halves.len() == 2 && halves.iter().all(|halves| (halves.abs() - 1.0).abs() < 0.06), "{halves:?}");
}

#[test]
fn the_share_that_tunnels_is_theorys() {
    let desk = Desk::new();
    // The textbook's formula for a sharp barrier, averaged over the packet. A grid's barrier has sloping faces.
    for (height, if_sharp) in [(1.1, 0.343), (2.0, 0.0434)] {
        let options = format!("--size 256 --set preset=tunnelling --set height={height} --steps 560");
        desk.run(&format!("sim quantum {options} --chart chart.csv")).text();
        let csv = std::fs::read_to_string(desk.path("chart.csv")).unwrap();
        let [_, passed, theory] = *parse_table::<3>(&csv).last().unwrap();
        assert!((passed / theory - 1.0).abs() < 0.01 && (passed / if_sharp - 1.0).abs() < 0.08, "{passed}, {theory}");
    }
}

#[test]
fn the_share_is_what_lies_beyond_the_line_and_theory_is_absent_where_it_does_not_apply() {
    let desk = Desk::new();
    let csv = chart(&desk, "--set preset=tunnelling --set edges=periodic --steps 130 --dump psi.npy");
    assert!(csv.starts_with("time,passed\n0.0,0.0\n"), "{csv}");
    let passed = parse_table::<2>(&csv).last().unwrap()[1];
    let line = ((PI + 0.4 + 0.18 * TAU / 16.0) / TAU * SIDE as f64).round();
    let psi = read_npy(&desk, "psi.npy", "<c8", [SIDE; 2]);
    let beyond = |(cell, z): (usize, &num_complex::Complex64)| {
        z.norm_sqr() * ((cell % SIDE) as f64 - line + 0.5).clamp(0.0, 1.0) * (TAU / SIDE as f64).powi(2)
    };
    let expected: f64 = psi.iter().enumerate().map(beyond).sum();
    assert!(expected > 0.2 && (passed - expected).abs() < 0.002, "{passed} for {expected}");
    desk.run(&format!("sim quantum --size {SIDE} --set preset=free --steps 1 --chart x.csv")).fails(2, &["slits"]);
}
