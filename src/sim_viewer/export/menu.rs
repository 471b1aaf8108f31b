//! What the Export menu of each tab offers.

use egui::{Key, Ui};

use crate::sims::Export;
use crate::widgets::bars;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Product {
    /// The panes as they are on screen.
    View,
    /// A galaxy's picture, which OpenGL draws.
    Particles,
    OfRun(Export),
    Probe,
    Recording,
}

pub struct Entry {
    pub product: Product,
    text: &'static str,
    pub key: Key,
    /// The dialog's title, which is also its line in Help > Keys, and the line under it.
    pub title: &'static str,
    pub explanation: &'static str,
    /// What a suggested name has after the tab's.
    pub ending: &'static str,
}

const VIEW: Entry = Entry {
    product: Product::View,
    text: "The view, as PNG…",
    key: Key::P,
    title: "Export the view",
    explanation: "The panes as they are on screen, with their axes and keys.",
    ending: "_view.png",
};
const PICTURE: Entry = Entry {
    product: Product::OfRun(Export::Picture),
    text: "The picture, as PNG…",
    key: Key::I,
    title: "Export the picture",
    explanation: "A pixel for each cell, as -o writes it. A name in .jpg gives a JPEG.",
    ending: ".png",
};
const PARTICLES: Entry = Entry {
    product: Product::Particles,
    explanation: "The particles at 1,024 x 1,024, as -o writes them. A name in .jpg gives a JPEG.",
    ..PICTURE
};
const RESULT: Entry = Entry {
    text: "The filtered result…",
    title: "Export the filtered result",
    explanation: "At its own size and depth, with the filter and the notches applied. An array's can also be .npy.",
    ending: "_filtered.png",
    ..PICTURE
};
const STATE: Entry = Entry {
    product: Product::OfRun(Export::State),
    text: "The state, as .npy…",
    key: Key::D,
    title: "Export the state",
    explanation: "As --dump writes it, and --init takes it back.",
    ending: ".npy",
};
const NOTCHES: Entry = Entry {
    product: Product::OfRun(Export::Notches),
    text: "The notches, as .npy…",
    title: "Export the notches",
    explanation: "What has been painted, which --notches takes back.",
    ending: "_notches.npy",
    ..STATE
};
const SPECTRUM: Entry = Entry {
    product: Product::OfRun(Export::Spectrum),
    text: "The spectrum, as .npy…",
    key: Key::G,
    title: "Export the spectrum",
    explanation: "Before the filter, as numpy.fft.fft2 gives it and --dump writes it.",
    ending: "_spectrum.npy",
};
const CHART: Entry = Entry {
    product: Product::OfRun(Export::Chart),
    text: "The chart, as CSV…",
    key: Key::T,
    title: "Export the chart",
    explanation: "Its points, as --chart writes them.",
    ending: "_chart.csv",
};
const PROBE: Entry = Entry {
    product: Product::Probe,
    text: "The probe's spectrum, as CSV…",
    title: "Export the probe's spectrum",
    explanation: "Every bin of the average that is shown.",
    ending: "_probe.csv",
    ..CHART
};
const RECORDING: Entry = Entry {
    product: Product::Recording,
    text: "Record an animation…",
    key: Key::R,
    title: "Record an animation",
    explanation: "A GIF, or with a name such as frame-%04d.png a picture for each frame. Ctrl+R ends it.",
    ending: ".gif",
};

/// What decides a tab's entries.
#[derive(Clone, Copy)]
pub struct Contents {
    pub has_steps: bool,
    pub has_particles: bool,
    pub has_chart: bool,
    pub has_probe: bool,
}

impl Contents {
    pub fn entries(self) -> Vec<&'static Entry> {
        if !self.has_steps {
            return vec![&VIEW, &RESULT, &NOTCHES, &SPECTRUM];
        }
        let chart = self.has_chart.then_some(&CHART).or(self.has_probe.then_some(&PROBE));
        let picture = if self.has_particles { &PARTICLES } else { &PICTURE };
        [&VIEW, picture, &STATE].into_iter().chain(chart).chain([&RECORDING]).collect()
    }
}

pub enum MenuChoice {
    File(&'static Entry),
    CopySettings,
}

/// Shows the menu, and reads its keys.
pub fn show(ui: &mut Ui, entries: &[&'static Entry], is_recording: bool) -> Option<MenuChoice> {
    let menu = ui.menu_button("Export", |ui| {
        let mut chosen = None;
        for &entry in entries {
            let text =
                if is_recording && entry.product == Product::Recording { "End the recording" } else { entry.text };
            chosen = chosen.or(bars::menu_item(ui, text, entry.key, true).then_some(MenuChoice::File(entry)));
        }
        ui.separator();
        let copy = ui.button("Copy the settings as options").on_hover_text("For a command that runs as this does");
        chosen.or(copy.clicked().then_some(MenuChoice::CopySettings))
    });
    menu.inner
        .flatten()
        .or_else(|| entries.iter().find(|entry| bars::command(ui, entry.key)).map(|&entry| MenuChoice::File(entry)))
}
