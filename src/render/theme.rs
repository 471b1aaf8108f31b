//! The two themes, and colours that have a value in each.

use std::cell::Cell;

use egui::Color32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Theme {
    #[default]
    Dark,
    Light,
}

thread_local! {
    /// Like an OpenGL context, a theme is current on the thread that draws.
    static CURRENT: Cell<Theme> = const { Cell::new(Theme::Dark) };
}

impl Theme {
    pub fn current() -> Self {
        CURRENT.get()
    }

    /// All that this thread lays out or draws from now on is in this theme.
    pub fn make_current(self) {
        CURRENT.set(self);
    }

    pub fn pick<T>(self, dark: T, light: T) -> T {
        if self == Self::Dark { dark } else { light }
    }
}

/// A colour of the current theme. It goes wherever egui takes `impl Into<Color32>`, and `get` serves elsewhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ink {
    pub dark: Color32,
    pub light: Color32,
}

impl Ink {
    pub const fn new(dark: [u8; 3], light: [u8; 3]) -> Self {
        Self {
            dark: Color32::from_rgb(dark[0], dark[1], dark[2]),
            light: Color32::from_rgb(light[0], light[1], light[2]),
        }
    }

    pub fn get(self) -> Color32 {
        Theme::current().pick(self.dark, self.light)
    }

    /// For lines on a waterfall, whose quiet parts are dark in either theme.
    pub fn on_waterfall(self) -> Color32 {
        self.dark
    }

    pub fn gamma_multiply(self, opacity: f32) -> Color32 {
        self.get().gamma_multiply(opacity)
    }
}

impl From<Ink> for Color32 {
    fn from(ink: Ink) -> Self {
        ink.get()
    }
}

impl From<Ink> for [u8; 3] {
    fn from(ink: Ink) -> Self {
        let [red, green, blue, _] = ink.get().to_array();
        [red, green, blue]
    }
}
