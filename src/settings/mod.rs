//! What the window remembers. Only what is changed in the window is saved, and no headless command reads it.

mod bookmarks;
mod calibration;
mod recent;
mod remembered;
mod store;
mod theme;
mod tools;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};
use toml_edit::ser::ValueSerializer;
use toml_edit::{Item, value};

pub use self::bookmarks::BookmarkEdit;
pub use self::recent::OpenRequest;
use self::remembered::Entry;
pub use self::remembered::ViewerSettings;
use self::store::Store;
use crate::dsp::mask::Mask;
use crate::playback::{AutomaticFraming, Controls};
use crate::render::{Style, Theme, TimeDirection};
use crate::source::{Gain, Handle, Kind};
use crate::spectrum::{Framing, Trace};

/// This table's keys apply only to sound.
const SOUND: &str = "sound";
/// A sound file keeps these there too, as what was chosen for a radio would not suit speech.
const SOUND_FILE_KEYS: [&str; 4] = ["time", "fft", "overlap", "rbw"];
/// A drag changes a value in every frame, and is saved once it has been still for this long.
const QUIET: Duration = Duration::from_millis(400);

pub struct Preferences {
    store: Store,
    unsaved_mask: Option<Mask>,
    /// The one in force, once it has been read or given.
    theme: Option<Theme>,
    changed_at: Instant,
}

/// A source's name in the file, which is the same wherever the viewer is started from.
pub fn identity(handle: &Handle) -> Option<String> {
    let absolute = (handle.kind == Kind::File).then(|| std::path::absolute(&handle.spec).ok()).flatten();
    absolute.as_deref().map_or(handle.spec.to_str(), Path::to_str).map(Into::into)
}

/// The table that holds `entry` for that source, unless it does not apply.
fn table_of<'a>(entry: &'a Entry, handle: &Handle) -> Option<&'a str> {
    if handle.is_sound_file() && SOUND_FILE_KEYS.contains(&entry.key.as_str()) {
        return Some(SOUND);
    }
    (handle.info.is_audio() || entry.table != SOUND).then_some(&entry.table)
}

impl Preferences {
    /// Opens the user's own file. Any trouble with it is in `notices`.
    pub fn load() -> Self {
        Self { store: Store::usual(), unsaved_mask: None, theme: None, changed_at: Instant::now() }
    }

    pub fn load_from(path: PathBuf) -> Self {
        Self { store: Store::open(Some(path)), unsaved_mask: None, theme: None, changed_at: Instant::now() }
    }

    pub fn notices(&self) -> &[String] {
        &self.store.notices
    }

    /// What is stored under that key. A value that `parse` refuses gives a notice.
    fn read<T>(&mut self, table: &str, key: &str, parse: impl FnOnce(&Item) -> Option<T>) -> Option<T> {
        let item = self.store.get(Some(table), key)?;
        // The line's comment is no part of the value.
        let text =
            item.as_value().map_or_else(|| item.to_string(), |value| value.clone().decorated("", "").to_string());
        let parsed = parse(item);
        let notice = format!("the setting {table}.{key} = {} makes no sense, and is passed over", text.trim());
        if parsed.is_none() && !self.store.notices.contains(&notice) {
            self.store.notices.push(notice);
        }
        parsed
    }

    /// The settings with which a source opens when no option is given.
    pub fn recall(&mut self, handle: &Handle) -> ViewerSettings {
        self.recall_under(handle, &[], |_| ())
    }

    /// The settings with which a source opens. `options` changes the defaults as the command line says. What is stored
    /// then wins, except over the options that were `typed`.
    pub fn recall_under(
        &mut self,
        handle: &Handle,
        typed: &[&str],
        options: impl Fn(&mut ViewerSettings),
    ) -> ViewerSettings {
        // A range that was typed is in the unit that was typed with it.
        let is_typed = |key: &str| match key {
            "traces" => typed.contains(&"trace"),
            "automatic_fft" => typed.contains(&"fft") || typed.contains(&"rbw"),
            "automatic_overlap" => typed.contains(&"overlap"),
            "rbw" if typed.contains(&"fft") => true,
            "unit" | "calibration" if typed.contains(&"range") => true,
            key => typed.contains(&key),
        };
        // A size or an overlap that the user has chosen for sound holds until they choose "automatic".
        let is_free = |key: &str| !is_typed(&format!("automatic_{key}")) && self.store.get(Some(SOUND), key).is_none();
        let automatic = AutomaticFraming { size: is_free("fft"), overlap: is_free("overlap") };
        let mut settings_for = |framing| {
            let mut settings =
                ViewerSettings { controls: Controls::suited_to(&handle.info, framing), style: Style::default() };
            if handle.is_sound_file() {
                let (controls, extent) = (&mut settings.controls, handle.extent());
                (controls.has_playhead, controls.automatic, settings.style.time) =
                    (true, automatic, TimeDirection::Right);
                controls.picture.span = (extent.end - extent.start) as f64 / handle.info.playback_rate();
            }
            let whole = settings.controls.picture.span;
            options(&mut settings);
            if settings.controls.has_playhead {
                settings.controls.picture.span = settings.controls.picture.span.min(whole);
            }
            for entry in settings.entries() {
                if let Some(table) = table_of(&entry, handle).filter(|_| !is_typed(&entry.key)) {
                    let parse = |item: &Item| {
                        settings
                            .with(&entry, Deserialize::deserialize(item.as_value()?.clone().into_deserializer()).ok()?)
                    };
                    settings = self.read(table, &entry.key, parse).unwrap_or(settings);
                }
            }
            settings.controls.fit_fft_size(&handle.info);
            settings
        };
        // The default times depend on the framing, which is known only after the first pass.
        let framing =
            Some(settings_for(Framing::default()).controls.framing).filter(Framing::is_valid).unwrap_or_default();
        let ViewerSettings { mut controls, mut style } = settings_for(framing);
        // A sound file's time runs down only if the user has said so.
        style.is_time_chosen = is_typed("time") || controls.has_playhead;
        controls.traces.track_minimum = style.traces[Trace::Min as usize];
        // Any calibration may be chosen in the window.
        controls.axis.levels.is_real = !handle.info.format.complex && handle.info.sweep.is_none();
        self.bind_calibration(handle);
        if !is_typed("calibration")
            && let Some(calibration) = self.calibration(handle, handle.segments.at(0).gain)
        {
            controls.axis.levels.calibration = calibration;
        }
        ViewerSettings { controls, style }
    }

    /// Notes what differs between `before` and `now`. `gain` is the one at which the calibration was made.
    pub fn remember(&mut self, handle: &Handle, gain: Gain, before: &ViewerSettings, now: &ViewerSettings) {
        if before == now {
            return;
        }
        for (old, new) in before.entries().into_iter().zip(now.entries()) {
            if old.value != new.value
                && let Some(table) = table_of(&new, handle)
                && let Ok(stored) = new.value.serialize(ValueSerializer::new())
            {
                self.set(table, &new.key, value(stored));
            }
        }
        let [old, new] = [before, now].map(|settings| settings.controls.axis.levels.calibration);
        if new != old {
            self.set_calibration(handle, gain, new);
        }
    }

    fn set(&mut self, table: &str, key: &str, item: Item) {
        self.store.set((Some(table.into()), key.into()), item);
        self.changed_at = Instant::now();
    }

    /// Saves if nothing has changed for a while. Says how soon it should be called again.
    pub fn save_when_quiet(&mut self) -> Option<Duration> {
        if self.changed_at.elapsed() >= QUIET {
            self.save();
        }
        (!self.store.is_saved() || self.unsaved_mask.is_some()).then_some(QUIET)
    }

    /// A failure becomes one of the `notices`.
    pub fn save(&mut self) {
        self.save_mask();
        self.store.save();
    }
}
