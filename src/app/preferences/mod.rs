//! What the window remembers. Only what is changed in the window is saved, and no headless command reads it.

mod calibration;
mod recent;
mod store;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::ValueEnum;
use toml_edit::{Array, Item, Value, value};

use self::store::Store;
use crate::render::Look;
use crate::settings::Controls;
use crate::source::{Gain, Handle, Kind};
use crate::spectrum::{FFT_SIZES, Framing, Trace};

const ANALYSIS: &str = "analysis";
const DISPLAY: &str = "display";
const SOUND: &str = "sound";
/// A drag changes a value in every frame, and is saved once it is over.
const QUIET: Duration = Duration::from_millis(400);
const TRACE_NAMES: [&str; 4] = ["live", "average", "max", "min"];

pub struct Preferences {
    store: Store,
    changed_at: Instant,
}

fn name_of(choice: impl ValueEnum) -> Value {
    choice.to_possible_value().map(|choice| choice.get_name().to_owned()).unwrap_or_default().into()
}

fn named<T: ValueEnum>(item: &Item) -> Option<T> {
    T::from_str(item.as_str()?, true).ok()
}

fn number(item: &Item) -> Option<f64> {
    item.as_float().or(item.as_integer().map(|whole| whole as f64)).filter(|number| number.is_finite())
}

/// The same wherever the viewer is started from.
fn identity(handle: &Handle) -> Option<String> {
    let absolute = (handle.kind == Kind::File).then(|| std::path::absolute(&handle.spec).ok()).flatten();
    absolute.as_deref().map_or(handle.spec.to_str(), Path::to_str).map(Into::into)
}

/// The keys of `[analysis]`, `[display]` and `[sound]` are named as the options that override them.
fn entries((controls, look): &(Controls, Look)) -> [(&'static str, &'static str, Value); 12] {
    let Framing { fft_size, window, overlap, remove_dc } = controls.framing;
    let traces: Array =
        TRACE_NAMES.into_iter().zip(look.traces).filter_map(|(name, is_shown)| is_shown.then_some(name)).collect();
    [
        (ANALYSIS, "fft", (fft_size as i64).into()),
        (ANALYSIS, "window", window.to_string().into()),
        (ANALYSIS, "overlap", overlap.into()),
        (ANALYSIS, "remove_dc", remove_dc.into()),
        (ANALYSIS, "detector", name_of(controls.detector)),
        (DISPLAY, "unit", name_of(controls.levels.unit)),
        (DISPLAY, "colormap", name_of(look.colormap)),
        (DISPLAY, "traces", traces.into()),
        (DISPLAY, "persistence", look.persistence.into()),
        (DISPLAY, "split", ((f64::from(look.split) * 1000.0).round() / 1000.0).into()),
        (SOUND, "scale", name_of(controls.scale)),
        (SOUND, "weighting", name_of(controls.levels.weighting)),
    ]
}

impl Preferences {
    pub fn load() -> Self {
        Self { store: Store::usual(), changed_at: Instant::now() }
    }

    pub fn load_from(path: PathBuf) -> Self {
        Self { store: Store::open(Some(path)), changed_at: Instant::now() }
    }

    pub fn notices(&self) -> &[String] {
        &self.store.notices
    }

    /// Sets `target` to what is stored, unless that is missing or makes no sense.
    fn read<T>(&mut self, table: &str, key: &str, target: &mut T, parse: impl FnOnce(&Item) -> Option<T>) {
        let Some(item) = self.store.get(Some(table), key) else { return };
        let notice =
            format!("the setting {table}.{key} = {} makes no sense, and is passed over", item.to_string().trim());
        match parse(item) {
            Some(stored) => *target = stored,
            None if self.store.notices.contains(&notice) => {}
            None => self.store.notices.push(notice),
        }
    }

    /// `is_given` says whether the option of that name was typed, and so wins.
    pub fn framing(&mut self, given: Framing, is_given: &dyn Fn(&str) -> bool) -> Framing {
        let mut stored = given;
        let size = |item: &Item| usize::try_from(item.as_integer()?).ok().filter(|size| FFT_SIZES.contains(size));
        self.read(ANALYSIS, "fft", &mut stored.fft_size, size);
        self.read(ANALYSIS, "window", &mut stored.window, |item| item.as_str()?.parse().ok());
        self.read(ANALYSIS, "overlap", &mut stored.overlap, |item| {
            number(item).filter(|percent| (0.0..100.0).contains(percent))
        });
        self.read(ANALYSIS, "remove_dc", &mut stored.remove_dc, Item::as_bool);
        let of = |key: &str| if is_given(key) { given } else { stored };
        Framing {
            fft_size: of("fft").fft_size,
            window: of("window").window,
            overlap: of("overlap").overlap,
            remove_dc: of("remove_dc").remove_dc,
        }
    }

    /// All but the framing, on which other defaults depend.
    pub fn recall(
        &mut self,
        handle: &Handle,
        controls: &mut Controls,
        look: &mut Look,
        is_given: &dyn Fn(&str) -> bool,
    ) {
        // A range that was typed is in the unit that was typed with it.
        let is_free = |key: &str| !(is_given(key) || (is_given("range") && ["unit", "calibration"].contains(&key)));
        let is_sound = handle.info.is_audio();
        if is_free("detector") {
            self.read(ANALYSIS, "detector", &mut controls.detector, named);
        }
        if is_free("unit") {
            self.read(DISPLAY, "unit", &mut controls.levels.unit, named);
        }
        if is_free("colormap") {
            self.read(DISPLAY, "colormap", &mut look.colormap, named);
        }
        if is_free("trace") {
            let has = |names: &Array, name: &str| names.iter().any(|listed| listed.as_str() == Some(name));
            self.read(DISPLAY, "traces", &mut look.traces, |item| {
                item.as_array().map(|names| TRACE_NAMES.map(|name| has(names, name)))
            });
        }
        if is_sound && is_free("scale") {
            self.read(SOUND, "scale", &mut controls.scale, named);
        }
        if is_sound && is_free("weighting") {
            self.read(SOUND, "weighting", &mut controls.levels.weighting, named);
        }
        // Any calibration may be chosen in the window.
        controls.levels.is_real = !handle.info.format.complex;
        self.bind_calibration(handle);
        if is_free("calibration")
            && let Some(calibration) = self.calibration(handle, handle.chapters.at(0).gain)
        {
            controls.levels.calibration = calibration;
        }
        self.read(DISPLAY, "persistence", &mut look.persistence, Item::as_bool);
        self.read(DISPLAY, "split", &mut look.split, |item| number(item).map(|split| split.clamp(0.1, 0.9) as f32));
        (controls.track_minimum, look.levels) = (look.traces[Trace::Min as usize], controls.levels);
    }

    /// `gain` is the one that the calibration was made at.
    pub fn remember(&mut self, handle: &Handle, gain: Gain, before: &(Controls, Look), now: &(Controls, Look)) {
        for ((.., old), (table, key, new)) in entries(before).into_iter().zip(entries(now)) {
            if old.to_string() != new.to_string() && (table != SOUND || handle.info.is_audio()) {
                self.set(Some(table), key, value(new));
            }
        }
        if now.0.levels.calibration != before.0.levels.calibration {
            self.set_calibration(handle, gain, now.0.levels.calibration);
        }
    }

    fn set(&mut self, table: Option<&'static str>, key: &str, item: Item) {
        self.store.set((table, key.into()), item);
        self.changed_at = Instant::now();
    }

    /// Says how soon it should be called again.
    pub(super) fn save_when_quiet(&mut self) -> Option<Duration> {
        if self.changed_at.elapsed() >= QUIET {
            self.store.save();
        }
        (!self.store.is_saved()).then_some(QUIET)
    }

    pub fn save(&mut self) {
        self.store.save();
    }
}
