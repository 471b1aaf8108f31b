//! The built-in simulations against theory and against double precision.

use std::f64::consts::PI;

use egui::Modifiers;
use num_complex::Complex64;
use wavefall::fft::Shape;
use wavefall::settings::Preferences;
use wavefall::sims::{BUILT_IN, Model, Phase, Recipe, Run, Stroke};
use wavefall::window::Opening;

use crate::arrays::{npy, npy_header, on_square, read_npy, wavenumber};
use crate::program::{Desk, has_real_sharing};
use crate::reference::{fft2, inverse_fft2, relative_rms};
use crate::support::{compute, noise, widen};
use crate::tabs::{Tabs, alone};
use crate::window::hot_pixels;

const SIDE: usize = 64;
const SHAPES: [&str; 2] = ["groups", "lanes"];

/// Runs a simulation from `start`, and returns its last state.
fn evolve(shape: &str, name: &str, start: &[Complex64], options: &str) -> Vec<Complex64> {
    let (desk, side) = (Desk::new().env("WAVEFALL_KERNEL_SHAPE", shape), start.len().isqrt());
    let (stored, dumped) = if name == "quantum" { ("<c16", "<c8") } else { ("<f8", "<f4") };
    desk.write("start.npy", npy(stored, false, side, start));
    desk.run(&format!("sim {name} --init start.npy --dump end.npy {options}")).text();
    read_npy(&desk, "end.npy", dumped, [side; 2])
}

fn norm(values: &[Complex64]) -> f64 {
    values.iter().map(Complex64::norm_sqr).sum()
}

#[test]
fn a_closed_box_rings_at_its_mode_frequencies() {
    let desk = Desk::new();
    desk.run(&format!("sim ripple --size {SIDE} --set preset=box --steps 65536 --fft 65536 --probe probe.csv")).text();
    let csv = std::fs::read_to_string(desk.path("probe.csv")).unwrap();
    let rows: Vec<Vec<f64>> =
        csv.lines().skip(1).map(|line| line.split(',').map(|cell| cell.parse().unwrap()).collect()).collect();
    assert_eq!(rows.last().unwrap()[0], SIDE as f64, "half of the rate, which is 1/dt");

    let band = &rows[..rows.partition_point(|row| row[0] < 2.3)];
    let floor = band.iter().map(|row| row[1]).fold(f64::MIN, f64::max) - 45.0;
    let is_peak = |around: &&[Vec<f64>]| around[5][1] > floor && around.iter().all(|row| row[1] <= around[5][1]);
    let peaks: Vec<f64> = band.windows(11).filter(is_peak).map(|around| around[5][0]).collect();
    let modes = [(1, 1), (1, 2), (2, 2), (1, 3), (2, 3), (1, 4), (3, 3), (2, 4)]
        .map(|(m, n)| f64::from(m * m + n * n).sqrt() / 2.0);
    assert_eq!(peaks.len(), modes.len(), "{peaks:?}");
    for (peak, mode) in peaks.into_iter().zip(modes) {
        assert!((peak / mode - 1.0).abs() < 0.005, "{peak} for {mode}");
    }
}

#[test]
fn absorbing_edges_drain_the_tank_and_closed_ones_do_not() {
    let splash = on_square(SIDE, |x, y| ((-(x - PI).powi(2) - (y - PI).powi(2)) * 2.0).exp().into())
        .iter()
        .enumerate()
        .map(|(cell, z)| z * (PI * (cell % SIDE) as f64 / 4.0).cos())
        .collect::<Vec<_>>();
    let left =
        |edges| norm(&evolve("lanes", "ripple", &splash, &format!("--steps 300 --set edges={edges}"))) / norm(&splash);
    assert!(left("absorbing") < 0.005 && left("closed") > 0.2, "{} {}", left("absorbing"), left("closed"));
}

#[test]
fn a_free_packet_spreads_as_theory_says() {
    // Not normalised, and moving differently in x and y.
    let packet = |time: f64| {
        let along = move |place: f64, start: f64, momentum: f64| {
            let (spread, offset) = (Complex64::new(1.0, time / (2.0 * 0.25 * 0.25)), place - start - momentum * time);
            let phase = Complex64::cis(momentum * (place - start) - momentum * momentum * time / 2.0);
            (-offset * offset / (4.0 * 0.25 * 0.25 * spread)).exp() / spread.sqrt() * phase
        };
        on_square(SIDE, move |x, y| 7.0 * along(x, 2.6, 6.0) * along(y, 3.3, -2.0))
    };
    for shape in SHAPES {
        let error = relative_rms(
            &evolve(shape, "quantum", &packet(0.0), "--steps 150 --set dt=0.001 --set potential=none"),
            &packet(0.15),
        );
        assert!(error < 1e-4, "{shape}: {error:e}");
    }
}

#[test]
fn the_norm_holds_over_a_thousand_steps() {
    for (shape, side, potential) in
        [("groups", SIDE, "none"), ("lanes", SIDE, "double-slit"), ("lanes", 384, "harmonic"), ("lanes", 131, "none")]
    {
        let start = widen(&noise(1, side * side));
        let drift = norm(&evolve(shape, "quantum", &start, &format!("--steps 1000 --set potential={potential}")))
            / norm(&start)
            - 1.0;
        println!("{shape}, {side}: the norm drifted by {drift:.1e}");
        assert!(drift.abs() < 1e-3, "{potential}: {drift:e}");
    }
}

#[test]
fn a_packet_crosses_the_harmonic_well_in_half_a_period() {
    let packet = |at: f64| on_square(SIDE, |x, y| (-5.0 * ((x - at).powi(2) + (y - PI).powi(2))).exp().into());
    let options = format!("--steps 500 --set dt={} --set potential=harmonic --set omega=10", PI / 10.0 / 500.0);
    // The ground state's energy turns it by half a turn on the way.
    let expected: Vec<_> = packet(PI + 1.0).iter().map(|z| -z).collect();
    assert!(relative_rms(&evolve("lanes", "quantum", &packet(PI - 1.0), &options), &expected) < 1e-4);
}

#[test]
fn taylor_green_decays_at_its_exact_rate() {
    let vortex = |scale: f64| on_square(SIDE, |x, y| (2.0 * scale * x.sin() * y.sin()).into());
    // In the second, a step takes off about one rounding error.
    for (shape, viscosity, steps) in [("groups", 0.1, 200), ("lanes", 4e-6, 3000)] {
        let end = evolve(
            shape,
            "turbulence",
            &vortex(1.0),
            &format!("--steps {steps} --set dt=0.01 --set viscosity={viscosity} --set forcing=0"),
        );
        let error = relative_rms(&end, &vortex((-2.0 * viscosity * 0.01 * f64::from(steps)).exp()));
        assert!(error < 1e-5, "{shape}: {error:e}");
    }
}

/// Plain Runge-Kutta on the equation as it is written, with a transform for each term.
fn reference_flow(start: &[Complex64], viscosity: f64, dt: f64, steps: usize) -> Vec<Complex64> {
    let side = start.len().isqrt();
    let k = |cell: usize| (wavenumber(cell % side, side), wavenumber(cell / side, side));
    let rate = |w: &[Complex64]| -> Vec<Complex64> {
        let derive = |factor: &dyn Fn(f64, f64) -> f64| {
            inverse_fft2((0..w.len()).map(|cell| w[cell] * Complex64::I * factor(k(cell).0, k(cell).1)).collect(), side)
        };
        let (u, v) = (derive(&|x, y| y / (x * x + y * y).max(1.0)), derive(&|x, y| -x / (x * x + y * y).max(1.0)));
        let (along_x, along_y) = (derive(&|x, _| x), derive(&|_, y| y));
        let advection =
            fft2((0..w.len()).map(|cell| u[cell] * along_x[cell] + v[cell] * along_y[cell]).collect(), side);
        let is_kept = |(x, y): (f64, f64)| f64::from(x.abs().max(y.abs()) < side as f64 / 3.0);
        (0..w.len())
            .map(|cell| {
                -advection[cell] * is_kept(k(cell)) - w[cell] * viscosity * (k(cell).0.powi(2) + k(cell).1.powi(2))
            })
            .collect()
    };
    let add = |w: &[Complex64], slope: &[Complex64], time: f64| {
        w.iter().zip(slope).map(|(w, slope)| w + slope * time).collect::<Vec<_>>()
    };
    let mut w = fft2(start.to_vec(), side);
    for _ in 0..steps {
        let first = rate(&w);
        let second = rate(&add(&w, &first, dt / 2.0));
        let third = rate(&add(&w, &second, dt / 2.0));
        let fourth = rate(&add(&w, &third, dt));
        w = add(&add(&add(&add(&w, &first, dt / 6.0), &second, dt / 3.0), &third, dt / 3.0), &fourth, dt / 6.0);
    }
    inverse_fft2(w, side)
}

#[test]
fn a_random_flow_agrees_with_double_precision() {
    // At 48, the modes at exactly a third must go.
    for (shape, side) in [("groups", SIDE), ("lanes", 48)] {
        let is_low = |cell: usize| wavenumber(cell % side, side).hypot(wavenumber(cell / side, side)) < 10.0;
        let modes = widen(&noise(2, side * side))
            .iter()
            .enumerate()
            .map(|(cell, z)| z * f64::from(is_low(cell)) * (side * side) as f64)
            .collect();
        let start: Vec<Complex64> = inverse_fft2(modes, side).iter().map(|z| z.re.into()).collect();
        let expected = reference_flow(&start, 0.002, 0.0025, 240);
        assert!(relative_rms(&start, &expected) > 0.5, "the flow hardly moved");
        let error = relative_rms(
            &evolve(shape, "turbulence", &start, "--steps 120 --set dt=0.005 --set viscosity=0.002"),
            &expected,
        );
        assert!(error < 1e-5, "{shape}: {error:e}");
    }
}

fn started(index: usize, settings: &[(&str, &str)]) -> Run {
    let (compute, settings) =
        (compute(Shape::Lanes), settings.iter().map(|&(key, value)| (key.into(), value.into())).collect());
    let recipe = Recipe { size: Some([SIDE; 2]), settings, ..Recipe::of(Model::BuiltIn(&BUILT_IN[index])) };
    let mut run = recipe.resolve(Some(&compute.target)).unwrap().build(&compute).unwrap();
    run.reset().unwrap();
    run
}

#[test]
fn the_energy_spectrum_adds_up_to_the_flows_energy() {
    let mut run = started(2, &[("preset", "forced")]);
    run.advance(50, |_, _| Ok(())).unwrap();
    let spectrum = fft2(widen(&run.read_field().unwrap()), SIDE);
    let shells = run.simulation.chart().unwrap().unwrap().points;
    assert_eq!(shells.len(), SIDE / 3);
    for [shell, energy] in shells {
        let size = |cell: usize| wavenumber(cell % SIDE, SIDE).hypot(wavenumber(cell / SIDE, SIDE));
        let in_shell = (0..SIDE * SIDE).filter(|&cell| size(cell).round() == shell);
        let expected: f64 =
            in_shell.map(|cell| 0.5 * (spectrum[cell].norm() / size(cell) / (SIDE * SIDE) as f64).powi(2)).sum();
        assert!((energy / expected - 1.0).abs() < 1e-3, "shell {shell}: {energy} for {expected}");
    }
}

#[test]
fn every_preset_runs_every_tool_acts_and_reset_undoes_it() {
    for (index, kind) in BUILT_IN.iter().enumerate() {
        let mut run = started(index, &[]);
        let after = |run: &mut Run, tool: Option<usize>| {
            run.reset().unwrap();
            for (tool, phase) in tool
                .into_iter()
                .flat_map(|tool| [Phase::Pressed, Phase::Moved, Phase::Released].map(|phase| (tool, phase)))
            {
                run.stroke(&Stroke {
                    tool,
                    secondary: false,
                    phase,
                    origin: [0.25, 0.3],
                    from: [0.25, 0.3],
                    to: [0.25, 0.7],
                })
                .unwrap();
            }
            run.advance(100, |_, _| Ok(())).unwrap();
            assert!(run.check().unwrap().peak > 0.01);
            widen(&run.read_field().unwrap())
        };
        let mut seen = Vec::new();
        for preset in (0..run.description.presets.len()).rev() {
            run.set(run.description.values_for(Some(preset))).unwrap();
            seen.push(after(&mut run, None));
        }
        let plain = seen.last().unwrap().clone();
        seen.extend((0..run.description.tools.len()).map(|tool| after(&mut run, Some(tool))));
        assert!((0..seen.len()).all(|a| (0..a).all(|b| relative_rms(&seen[a], &seen[b]) > 0.01)), "{}", kind.name);
        assert_eq!(after(&mut run, None), plain);
    }
}

#[test]
fn a_start_is_used_exactly_in_any_type_and_order() {
    let (desk, complex) = (Desk::new(), widen(&noise(3, SIDE * SIDE)));
    let real: Vec<Complex64> = complex.iter().map(|z| z.re.into()).collect();
    for (name, stored, fortran, dumped, values) in [
        ("quantum", "<c8", false, "<c8", &complex),
        ("quantum", "<c16", true, "<c8", &complex),
        ("quantum", "<f4", false, "<c8", &real),
        ("turbulence", ">f8", true, "<f4", &real),
        ("ripple", "<f4", true, "<f4", &real),
    ] {
        desk.write("start.npy", npy(stored, fortran, SIDE, values));
        desk.run(&format!("sim {name} --init start.npy --steps 0 --dump end.npy -o end.png")).text();
        assert_eq!(read_npy(&desk, "end.npy", dumped, [SIDE; 2]), *values, "{name} {stored}");
        assert_eq!(desk.picture("end.png").dimensions(), (SIDE as u32, SIDE as u32));
    }
}

#[test]
fn a_run_that_blows_up_names_dt_and_writes_nothing() {
    let desk = Desk::new();
    for (name, dt) in [("turbulence", 1.0), ("ripple", 0.01354)] {
        desk.run(&format!("sim {name} --size {SIDE} --steps 2000 --set dt={dt} --dump end.npy"))
            .fails(1, &["blew up by step 200", "--set dt"]);
        assert!(!desk.path("end.npy").exists());
    }
}

#[test]
fn bad_requests_are_refused_before_a_driver_is_even_needed() {
    let desk = Desk::new();
    let nowhere = desk.path("");
    let desk = desk.env("OCL_ICD_VENDORS", nowhere).env("OCL_ICD_FILENAMES", "");
    let ones = [Complex64::ONE; 256];
    for (name, bytes, words) in [
        ("quantum", b"not an array".to_vec(), "not a .npy"),
        ("quantum", npy_header("<f4", false, "100000, 100000"), "cut short"),
        ("quantum", npy_header("<f4", false, "4, 4, 4"), "two dimensions"),
        ("quantum", npy_header("<f4", false, "0, 0"), "empty"),
        ("quantum", npy_header("<U3", false, "4, 4"), "not supported"),
        ("quantum", npy("<f4", false, 32, &ones), "square"),
        ("turbulence", npy("<c8", false, 16, &ones), "is real"),
    ] {
        desk.write("x.npy", bytes);
        desk.run(&format!("sim {name} --steps 1 --init x.npy")).fails(1, &[words]);
    }
    desk.write("x.npy", npy("<f4", false, 16, &ones));
    for (options, words) in [
        ("quantum --set viscosity=1", "The keys are preset, dt"),
        ("quantum --set dt=0", "dt is a number"),
        ("quantum --set dt=nan", "dt is a number"),
        ("quantum --set potential=well", "none, double-slit"),
        ("quantum --set preset=nope", "tunnelling"),
        ("quantum --init x.npy --size 32", "--size"),
        ("quantum --init x.npy --set preset=free", "presets off"),
        ("turbulence --size 33 --set forced_k=14", "from 1 to 9"),
        ("quantum --probe x.csv", "ripple"),
        ("plasma", "ripple, quantum, turbulence"),
    ] {
        desk.run(&format!("sim {options} --steps 1")).fails(2, &[words]);
    }
    desk.run("sim turbulence --size 1000000 --steps 1").fails(1, &["cannot fit"]);
    desk.run("sim quantum --init x.npy --steps 1 --dump x.npy").fails(1, &["overwritten"]);
}

#[test]
fn a_grid_beyond_the_device_or_a_nan_is_refused() {
    let mut target = compute(Shape::Groups).target;
    target.limits.global_memory_bytes = 1 << 30;
    let recipe = Recipe { size: Some([4096; 2]), ..Recipe::of(Model::BuiltIn(&BUILT_IN[2])) };
    assert!(recipe.resolve(Some(&target)).err().unwrap().to_string().contains("1.25 GiB of the device's memory"));

    let (desk, mut values) = (Desk::new(), [Complex64::ONE; 256]);
    values[35].re = f64::NAN;
    desk.write("x.npy", npy("<f8", true, 16, &values));
    desk.run("sim quantum --steps 1 --init x.npy").fails(1, &["row 2, column 3", "NaN"]);
}

#[test]
fn each_shows_in_a_shared_window_with_no_pixel_read_back() {
    for name in ["ripple", "quantum", "turbulence"] {
        let desk = Desk::new().with_sharing();
        desk.run(&format!(
            "sim {name} --size {SIDE} --interop shared --frames 20 --stats stats.json --screenshot x.png"
        ))
        .text();
        let stats = desk.json("stats.json");
        assert!(
            stats["readback_bytes"].as_u64().unwrap() < 20 * 4096 && stats["steps"].as_u64().unwrap() > 0,
            "{stats}"
        );
        assert_eq!(stats["samples_analysed"], if name == "ripple" { stats["steps"].clone() } else { 0.into() });
        assert!(hot_pixels(&desk.picture("x.png")) > 20, "{name}: there is no spectrum");
        assert!(has_real_sharing() || desk.hand_overs().len() <= 20 + 2);
    }
}

#[test]
fn stepping_drawing_and_switching_tabs_all_work() {
    alone(|_| {
        let turbulence = BUILT_IN.iter().find(|kind| kind.name == "turbulence").unwrap();
        let recipe = Recipe { size: Some([SIDE; 2]), ..Recipe::of(Model::BuiltIn(turbulence)) };
        let mut tabs = Tabs::open(Preferences::load(), Opening::Simulation { recipe, probe_fft: None });
        let flow_at = |tabs: &mut Tabs, step: &str| {
            tabs.find(step);
            tabs.look("Vorticity")
        };
        tabs.look_until("Vorticity", "the flow", |picture| hot_pixels(picture) > 2000);
        tabs.wait("two steps", |tabs| (!tabs.has("step 0") && !tabs.has("step 1")).then_some(()));
        tabs.press("Space r");
        let start = flow_at(&mut tabs, "step 0");
        tabs.press("s");
        assert!(flow_at(&mut tabs, "step 1") != start);
        tabs.click("Reset");
        assert!(flow_at(&mut tabs, "step 0") == start);
        let [from, to] = [0.2, 0.4].map(|share| tabs.place("Drawing area", share, share));
        tabs.drag(from, to, Modifiers::NONE);
        tabs.look_until("Vorticity", "the stirring", |picture| *picture != start);
        // The step comes after every stroke, so the picture then stays.
        tabs.click("Step");
        let stirred = flow_at(&mut tabs, "step 1");

        tabs.press("1");
        tabs.wait_for_signal();
        tabs.press("4");
        assert!(flow_at(&mut tabs, "step 1") == stirred);

        tabs.enter("drag", "0.25");
        assert_eq!(tabs.value("drag"), "0.25");
        let large = tabs.find("Vorticity").width();
        tabs.click("in the large pane");
        tabs.wait("the panes to swap", |tabs| (tabs.find("Vorticity").width() < large).then_some(()));
        tabs.enter("File to open", "missing.cl");
        tabs.read("missing.cl");
        let counts = tabs.close();
        assert!(counts.steps > 0 && counts.samples_in > 0, "{counts:?}");
    });
}
