//! Reading a simulation's tab, and saving from it.

use std::f64::consts::TAU;
use std::fs;

use egui::Modifiers;
use num_complex::Complex64;
use wavefall::fft::Shape;
use wavefall::settings::Preferences;
use wavefall::sims::{BUILT_IN, Model, Pane, Pointer, Recipe};
use wavefall::window::Opening;

use crate::animations::read_gif;
use crate::arrays::{npy, on_square};
use crate::program::Desk;
use crate::support::compute;
use crate::tabs::{Tabs, alone};

const SIDE: usize = 64;

fn open(recipe: Recipe) -> Tabs {
    Tabs::open(Preferences::load(), Opening::Simulation { recipe, probe_fft: None })
}

fn built_in(name: &str) -> Recipe {
    let kind = BUILT_IN.iter().find(|kind| kind.name == name).unwrap();
    Recipe { size: Some([SIDE; 2]), ..Recipe::of(Model::BuiltIn(kind)) }
}

fn answer(tabs: &mut Tabs, key: &str, name: &str) {
    tabs.press(key);
    tabs.wait_for_focus("File name");
    tabs.type_text(name);
    tabs.press("Enter");
}

fn save(tabs: &mut Tabs, key: &str, name: &str) {
    answer(tabs, key, name);
    tabs.wait(name, |tabs| {
        tabs.names().iter().any(|text| text.starts_with("Saved") && text.ends_with(name)).then_some(())
    });
}

fn assert_same(desk: &Desk, pairs: &[[&str; 2]]) {
    for names in pairs {
        assert!(fs::read(desk.path(names[0])).unwrap() == fs::read(desk.path(names[1])).unwrap(), "{names:?}");
    }
}

#[test]
fn a_cells_colour_is_the_keys_colour_for_the_value_under_the_pointer() {
    let (desk, compute) = (Desk::new(), compute(Shape::Lanes));
    // It is level along the diagonal, from which the relief is lit.
    let field = on_square(SIDE, |x, y| (3.0 * (2.0 * (x - y)).sin()).into());
    desk.write("start.npy", npy("<f8", false, SIDE, &field));
    for (name, spacing, first) in [("ripple", 1.0 / SIDE as f64, 0.5), ("turbulence", TAU / SIDE as f64, 0.0)] {
        let recipe = Recipe { init: Some(desk.path("start.npy")), ..built_in(name) };
        let mut run = recipe.resolve(None).unwrap().build(&compute).unwrap();
        run.reset().unwrap();
        let (pixels, key) = (run.read_picture().unwrap(), run.legend(Pane::Field).unwrap().keys.remove(0));
        for column in 10..42 {
            let (cell, place) = (20 * SIDE + column, [column as f32 + 0.9, 20.1].map(|at| at / SIDE as f32));
            let read: Vec<_> =
                run.read_at(Pointer { pane: Pane::Field, place }).unwrap().iter().map(|line| line.1).collect();
            let expected = [(column as f64 + first) * spacing, (20.0 + first) * spacing, field[cell].re];
            assert!(read.iter().zip(expected).all(|(read, expected)| (read - expected).abs() < 1e-5), "{read:?}");
            let along = (read[2] - key.ends[0]) / (key.ends[1] - key.ends[0]) * (key.colours.len() - 1) as f64;
            for channel in 0..3 {
                let [low, high] =
                    [along.floor(), along.ceil()].map(|index| f64::from(key.colours[index as usize][channel]));
                let error = low + along.fract() * (high - low) - f64::from(pixels[4 * cell + channel]);
                assert!(error.abs() < 2.5, "{name}, column {column}: {error}");
            }
        }
        run.draw(&[Pane::Spectrum], None).unwrap();
        let [across, down] = run.legend(Pane::Spectrum).unwrap().axes;
        let mut level_at = |kx: f64, ky: f64| {
            let place = [across.share_of(kx), down.share_of(ky)].map(|share| share as f32);
            run.read_at(Pointer { pane: Pane::Spectrum, place }).unwrap()[2].1
        };
        assert!(level_at(2.0, -2.0).abs() < 1e-3 && level_at(2.0, 2.0) < -100.0, "{name}");
    }
}

#[test]
fn the_tab_shows_keys_and_values_and_saves_what_the_command_does() {
    alone(|desk| {
        let mut tabs = open(built_in("turbulence"));
        tabs.read("Colours of vorticity, from -");
        tabs.read("Colours of dB, from -75 to 0");
        tabs.enter("drag", "0.25");
        tabs.press("Space r");
        tabs.find("step 0");
        tabs.type_text("?");
        tabs.find("Take one step");
        assert!(tabs.has("Export the state") && tabs.has("Drag to push the fluid") && !tabs.has("MEASURE"));
        tabs.press("Escape");

        answer(&mut tabs, "ctrl+r", "film");
        for step in 1..=3 {
            tabs.find(&format!("recording, frame {step}"));
            tabs.press("s");
        }
        tabs.find("recording, frame 4");
        tabs.click("End recording");
        tabs.read("Saved 4 frames in");
        for (key, name) in [("ctrl+i", "w.png"), ("ctrl+d", "w.npy"), ("ctrl+t", "w.csv")] {
            save(&mut tabs, key, name);
        }
        answer(&mut tabs, "ctrl+d", "w.npy");
        tabs.read("w.npy is already there");
        tabs.press("Escape");
        tabs.hover("Vorticity");
        let readout = tabs.read(", vorticity ");
        tabs.click("Export");
        tabs.click("Copy the settings as options");
        let command = format!("sim turbulence {} --steps 3", tabs.copied);
        tabs.close();

        assert!(command.contains("--set drag=0.25"), "{command}");
        desk.run(&format!("{command} -o c.png --dump c.npy --chart c.csv")).text();
        assert_same(&desk, &[["w.png", "c.png"], ["w.npy", "c.npy"], ["w.csv", "c.csv"]]);
        let film = read_gif(&desk, "film.gif");
        assert!(film.len() == 4 && film[0].0 != film[3].0);
        let numbers: Vec<f64> = readout.split([' ', ',']).filter_map(|word| word.parse().ok()).collect();
        let [column, row] = [numbers[0], numbers[1]].map(|place| (place / TAU * SIDE as f64).round() as usize);
        let value = crate::arrays::read_npy(&desk, "c.npy", "<f4", [SIDE; 2])[row * SIDE + column].re;
        assert!((numbers[2] / value - 1.0).abs() < 1e-4, "{readout} for {value}");
    });
}

#[test]
fn a_running_recording_has_every_frame_and_quitting_finishes_it() {
    alone(|desk| {
        let settings = vec![("speed".into(), "500".into())];
        let mut tabs = open(Recipe { settings, ..built_in("ripple") });
        tabs.click("Pause");
        tabs.press("r");
        tabs.find("step 0");
        answer(&mut tabs, "ctrl+r", "w%d.png");
        tabs.find("recording, frame 1");
        tabs.press("Space");
        let frames = |name: &String| name.strip_prefix("recording, frame ")?.parse::<u32>().ok();
        tabs.wait("five frames", |tabs| tabs.names().iter().find_map(frames).filter(|&frames| frames >= 5));
        tabs.close();
        desk.run("sim ripple --size 64 --steps 80 --every 20 -o c%d.png").text();
        assert_same(&desk, &[["w0.png", "c0.png"], ["w1.png", "c1.png"], ["w4.png", "c4.png"]]);
    });
}

#[test]
fn painted_notches_are_in_the_result_and_go_back_into_the_command() {
    alone(|desk| {
        let stripes = |x: u32, y: u32| 60.0 * (TAU * f64::from(x + y) / 4.0).cos();
        let picture = image::RgbImage::from_fn(64, 48, |x, y| {
            [100.0, 120.0, 140.0].map(|mean| (mean + stripes(x, y)).round() as u8).into()
        });
        picture.save(desk.path("in.png")).unwrap();
        let mut tabs = open(Recipe::of(Model::Image(Some(desk.path("in.png")))));
        tabs.hover("Original");
        tabs.read(", red ");
        tabs.enter("brush", "0.06");
        tabs.enter("softness", "0.5");
        tabs.choose("filter", "low");
        tabs.enter("cutoff", "0.7");
        let [from, to] = [0.75, 0.77].map(|share| tabs.place("Spectrum", share, share));
        tabs.drag(from, to, Modifiers::NONE);
        answer(&mut tabs, "ctrl+i", "in.png");
        tabs.read("would be overwritten");
        tabs.press("Escape");
        for (key, name) in [("ctrl+i", "w.png"), ("ctrl+d", "notches.npy"), ("ctrl+g", "w.npy")] {
            save(&mut tabs, key, name);
        }
        tabs.close();
        assert!(desk.picture("w.png").pixels().all(|pixel| pixel.0 == [100, 120, 140]));
        desk.run("image in.png --filter low:0.7 --set softness=0.5 --notches notches.npy -o c.png --dump c.npy").text();
        assert_same(&desk, &[["w.png", "c.png"], ["w.npy", "c.npy"]]);

        desk.write("small.npy", npy("<f4", false, 2, &[Complex64::ZERO; 4]));
        desk.write("strong.npy", npy("<f4", false, 64, &[2.0.into(); 64 * 48]));
        desk.run("image in.png --notches small.npy -o x.png").fails(1, &["64x48"]);
        desk.run("image in.png --notches strong.npy -o x.png").fails(1, &["from 0 to 1"]);
    });
}

#[test]
fn a_galaxys_picture_and_particles_are_the_commands() {
    alone(|desk| {
        let settings = vec![("particles".into(), "500".into())];
        let mut tabs = open(Recipe { size: Some([16; 2]), settings, ..Recipe::of(Model::Galaxy) });
        tabs.click("Pause");
        tabs.press("r s");
        tabs.find("step 1");
        tabs.read("Colours of density");
        save(&mut tabs, "ctrl+i", "w.png");
        save(&mut tabs, "ctrl+d", "w.npy");
        tabs.close();
        desk.run("sim galaxy --size 16 --set particles=500 --steps 1 -o c.png --dump c.npy").text();
        assert_same(&desk, &[["w.png", "c.png"], ["w.npy", "c.npy"]]);
    });
}
