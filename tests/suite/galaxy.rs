//! Particle-mesh gravity against Newton's, and its picture.

use std::f64::consts::TAU;

use egui::Modifiers;
use num_complex::Complex64;
use wavefall::settings::Preferences;
use wavefall::sims::{Model, Recipe};
use wavefall::window::Opening;

use crate::arrays::{npy, read_npy};
use crate::program::Desk;
use crate::tabs::{Tabs, alone};

/// A processor's default mesh.
const SIDE: usize = 48;

/// Position, velocity and mass.
type Particle = [f64; 7];

fn write_start(desk: &Desk, width: usize, numbers: &[f64]) {
    desk.write("start.npy", npy("<f8", false, width, &numbers.iter().map(Complex64::from).collect::<Vec<_>>()));
}

fn dumped(desk: &Desk, count: usize, options: &str) -> Vec<Particle> {
    desk.run(&format!("sim galaxy --size {SIDE} --dump end.npy {options}")).text();
    read_npy(desk, "end.npy", "<f4", [7, count]).as_chunks().0.iter().map(|row| row.map(|z| z.re)).collect()
}

fn evolve(start: &[Particle], options: &str) -> Vec<Particle> {
    let desk = Desk::new();
    write_start(&desk, 7, start.as_flattened());
    dumped(&desk, start.len(), &format!("--init start.npy {options}"))
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    (0..3).map(|axis| (a[axis] - b[axis]).powi(2)).sum::<f64>().sqrt()
}

/// By summing every pair.
fn energies(particles: &[Particle]) -> [f64; 2] {
    let kinetic = particles.iter().map(|one| 0.5 * one[6] * distance(&one[3..], &[0.0; 3]).powi(2)).sum();
    let of_one = |(index, one): (usize, &Particle)| -> f64 {
        particles[..index].iter().map(|other| -one[6] * other[6] / distance(one, other)).sum()
    };
    [kinetic, particles.iter().enumerate().map(of_one).sum()]
}

#[test]
fn two_bodies_keep_to_keplers_ellipse_in_the_box_and_out_of_it() {
    const STEPS: usize = 150;
    // Masses of 1.5 and 0.5, at the far end of an ellipse with a semi-major axis of 1, in a tilted plane.
    let (eccentricity, period) = (0.2_f64, TAU / 2_f64.sqrt());
    let (apart, speed) = (1.0 + eccentricity, (2.0 * (1.0 - eccentricity) / (1.0 + eccentricity)).sqrt());
    let body = |share: f64, mass, apart: f64, speed: f64| {
        [0.6 * share * apart, 0.0, 0.8 * share * apart, 0.0, share * speed, 0.0, mass]
    };
    let start = [body(-0.25, 1.5, apart, speed), body(0.75, 0.5, apart, speed)];
    // Half a period later they are nearest, and angular momentum gives their speed.
    let (near, fast) = (1.0 - eccentricity, speed * apart / (1.0 - eccentricity));
    let expected = [body(0.25, 1.5, near, fast), body(-0.75, 0.5, near, fast)];
    // Both stay inside, the light one crosses the face, and both stay outside.
    for extent in [1.6, 1.2, 0.1] {
        let end =
            evolve(&start, &format!("--steps {STEPS} --set dt={} --set box={extent}", period / 2.0 / STEPS as f64));
        for (found, expected) in end.iter().zip(&expected) {
            let errors = [distance(found, expected), distance(&found[3..], &expected[3..])];
            assert!(errors[0] < 0.002 && errors[1] < 0.004 && found[6] == expected[6], "box {extent}: {errors:?}");
        }
    }
}

#[test]
fn gravity_is_newtons_from_corner_to_corner_and_nothing_pulls_itself() {
    let mut start = vec![[0.97, 0.99, -1.0, 0.0, 0.0, 0.0, 3.0]];
    let places = [[-1.0, -1.0, 1.0], [-0.98, 0.99, -1.0], [0.1, 0.2, 0.3], [0.9, 0.5, -0.9], [-3.0, 1.0, 2.0]];
    start.extend(places.map(|[x, y, z]| [x, y, z, 0.0, 0.0, 0.0, 0.0]));
    let end = evolve(&start, "--steps 1 --set dt=1e-4 --set box=2");
    assert!(distance(&end[0][3..], &[0.0; 3]) < 1e-4 * 1e-3, "{:?}", end[0]);
    for (before, after) in start.iter().zip(&end).skip(1) {
        let pull = 3.0 / distance(before, &start[0]).powi(2);
        let expected =
            [0, 1, 2].map(|axis| 1e-4 * pull * (start[0][axis] - before[axis]) / distance(before, &start[0]));
        assert!(distance(&after[3..], &expected) < 0.02 * 1e-4 * pull, "{before:?}: {after:?} for {expected:?}");
    }
}

#[test]
fn a_lone_body_goes_straight() {
    let end = evolve(&[[0.3, -0.2, 0.1, 0.5, 0.0, 0.0, 2.0]], "--steps 5 --set dt=0.1");
    assert!(distance(&end[0], &[0.55, -0.2, 0.1]) < 1e-4, "{end:?}");
}

#[test]
fn a_cluster_keeps_its_energy_and_its_size_for_ten_crossing_times() {
    const COUNT: usize = 4000;
    const DT: f64 = 0.15;
    let (desk, options) = (Desk::new(), format!("--set preset=cluster --set particles={COUNT} --set dt={DT}"));
    let start = dumped(&desk, COUNT, &format!("{options} --steps 0"));
    let energy: f64 = energies(&start).iter().sum();
    let crossing = (-2.0 * energy).powf(-1.5);
    let end = dumped(&desk, COUNT, &format!("{options} --steps {}", (10.0 * crossing / DT).ceil()));
    let later: f64 = energies(&end).iter().sum();
    assert!((later / energy - 1.0).abs() < 0.01, "{energy} became {later}");
    let [before, after] = [&start, &end].map(|particles| {
        let mut radii: Vec<_> = particles.iter().map(|one| distance(one, &[0.0; 3])).collect();
        *radii.select_nth_unstable_by(COUNT / 2, f64::total_cmp).1
    });
    assert!((after / before - 1.0).abs() < 0.08, "half of the mass was within {before}, and then {after}");
    assert!(start.iter().zip(&end).filter(|(a, b)| distance(*a, *b) > 0.5).count() > COUNT / 2);
}

#[test]
fn bad_particles_and_a_lost_cluster_are_refused_by_name() {
    let (desk, pair) = (Desk::new(), [[1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0], [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, -1.0]]);
    let run = |options: &str| desk.run(&format!("sim galaxy --steps 1 --dump end.npy {options}"));
    write_start(&desk, 2, pair.as_flattened());
    run("--init start.npy").fails(1, &["N x 7", "transpose"]);
    write_start(&desk, 7, pair.as_flattened());
    run("--init start.npy").fails(1, &["row 1", "negative"]);
    write_start(&desk, 7, &pair[0]);
    run("--init start.npy --set particles=2").fails(2, &["--init has 1"]);
    let binary =
        |at: f64, mass: f64| [[at - 0.5, 0.0, 0.0, 0.0, -0.7, 0.0, mass], [at + 0.5, 0.0, 0.0, 0.0, 0.7, 0.0, mass]];
    write_start(&desk, 7, binary(100.0, 1.0).as_flattened());
    run(&format!("--init start.npy --size {SIDE}")).fails(1, &["soften", "to the origin"]);
    write_start(&desk, 7, binary(0.0, 4000.0).as_flattened());
    run(&format!("--init start.npy --size {SIDE}")).fails(1, &["energy was no longer kept", "lower dt"]);
    run("--size 1024").fails(2, &["8 to 512"]);
    run("--set particles=1000.5").fails(2, &["whole"]);
    run(&format!("--size {SIDE} --set particles=500 --set box=0.5")).fails(1, &["left the box", "Raise box"]);
    assert_eq!(desk.names(), ["start.npy"]);
}

#[test]
fn shared_and_copied_particles_give_the_same_picture() {
    let desk = Desk::new().with_sharing();
    let common = format!("sim galaxy --size {SIDE} --set preset=collision --set particles=5000");
    let [shared, copied] = ["shared", "copy"].map(|path| {
        desk.run(&format!("{common} --steps 3 --interop {path} -o {path}.png")).text();
        desk.picture(&format!("{path}.png"))
    });
    assert!(shared == copied);
    // The two galaxies begin to the left and the right of an empty middle.
    let light = |x| (492..532).map(|y| u32::from(shared.get_pixel(x, y)[0])).sum::<u32>() / 40;
    assert!(light(245) > 120 && light(779) > 120 && light(512) < 40, "{:?}", [245, 512, 779].map(light));

    desk.run(&format!("{common} --interop shared --frames 4 --stats stats.json")).text();
    let stats = desk.json("stats.json");
    assert!(stats["readback_bytes"].as_u64().unwrap() < 5000, "{stats}");
}

#[test]
fn the_mouse_moves_the_camera_and_a_new_count_starts_afresh() {
    alone(|_| {
        let settings = vec![("particles".into(), "2000".into())];
        let recipe = Recipe { size: Some([SIDE; 2]), settings, ..Recipe::of(Model::Galaxy) };
        let mut tabs = Tabs::open(Preferences::load(), Opening::Simulation { recipe, probe_fft: None });
        tabs.click("Step");
        tabs.click("Reset");
        tabs.find("step 0");
        let first = tabs.look("Particles");
        let [from, to] = [0.3, 0.4].map(|share| tabs.place("Particles", share, 0.5));
        tabs.drag(from, to, Modifiers::NONE);
        assert!(tabs.value("azimuth").parse::<f64>().unwrap() < -5.0);
        assert!(tabs.look("Particles") != first);
        tabs.click("Step");
        tabs.find("step 1");
        tabs.enter("particles", "3000");
        tabs.find("step 0");
        tabs.close();
    });
}
