//! The window's theme, which holds for every tab and every source.

use clap::ValueEnum;
use toml_edit::value;

use super::Preferences;
use crate::render::Theme;

const TABLE: &str = "display";
const KEY: &str = "theme";

impl Preferences {
    pub fn theme(&mut self) -> Theme {
        let stored = |this: &mut Self| this.read(TABLE, KEY, |item| Theme::from_str(item.as_str()?, true).ok());
        let theme = self.theme.or_else(|| stored(self)).unwrap_or_default();
        *self.theme.insert(theme)
    }

    /// An option wins over what is stored, and is not saved.
    pub fn override_theme(&mut self, theme: Option<Theme>) {
        self.theme = theme;
    }

    /// Saves `theme` if the user has just switched to it.
    pub fn remember_theme(&mut self, theme: Theme) {
        if theme != self.theme() {
            self.theme = Some(theme);
            self.set(TABLE, KEY, value(theme.pick("dark", "light")));
        }
    }
}
