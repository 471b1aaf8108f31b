//! What the window remembers. Only what is changed in the window is saved, and no headless command reads it.

mod store;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::ValueEnum;
use toml_edit::{Array, ArrayOfTables, Item, Table, Value, value};

use self::store::Store;
use super::Wish;
use crate::analyzer::{FFT_SIZES, Framing, Trace};
use crate::dsp::sample::RATES;
use crate::engine::Controls;
use crate::formats::raw::{format_name, parse_format};
use crate::source::{Handle, InputOptions, Kind};
use crate::views::Look;

const ANALYSIS: &str = "analysis";
const DISPLAY: &str = "display";
const SOUND: &str = "sound";
/// It holds for one receiver or microphone, so it is kept by source.
const CALIBRATION: &str = "calibration";
const RECENT: &str = "recent";
const MOST_RECENT: usize = 10;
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
        if let Some(source) = identity(handle).filter(|_| is_free("calibration")) {
            self.read(CALIBRATION, &source, &mut controls.levels.calibration, |item| item.as_str()?.parse().ok());
        }
        self.read(DISPLAY, "persistence", &mut look.persistence, Item::as_bool);
        self.read(DISPLAY, "split", &mut look.split, |item| number(item).map(|split| split.clamp(0.1, 0.9) as f32));
        (controls.track_minimum, look.levels) = (look.traces[Trace::Min as usize], controls.levels);
    }

    pub fn remember(&mut self, handle: &Handle, before: &(Controls, Look), now: &(Controls, Look)) {
        for ((.., old), (table, key, new)) in entries(before).into_iter().zip(entries(now)) {
            if old.to_string() != new.to_string() && (table != SOUND || handle.info.is_audio()) {
                self.set(Some(table), key, value(new));
            }
        }
        if now.0.levels.calibration != before.0.levels.calibration
            && let Some(source) = identity(handle)
        {
            self.set(Some(CALIBRATION), &source, value(now.0.levels.calibration.to_string()));
        }
    }

    fn set(&mut self, table: Option<&'static str>, key: &str, item: Item) {
        self.store.set((table, key.into()), item);
        self.changed_at = Instant::now();
    }

    fn recent_entries(&self) -> impl Iterator<Item = (&str, &Table)> {
        let entries = self.store.get(None, RECENT).and_then(Item::as_array_of_tables).into_iter().flatten();
        entries.filter_map(|entry| Some((entry.get("source")?.as_str()?, entry)))
    }

    /// Newest first.
    pub fn recent(&self) -> Vec<&str> {
        self.recent_entries().map(|(spec, _)| spec).collect()
    }

    /// A recent source, with what the user had to say of it.
    pub fn wish_for(&self, spec: &str) -> Option<Wish> {
        let (_, entry) = self.recent_entries().find(|(known, _)| *known == spec)?;
        let options = InputOptions {
            format: entry.get("format").and_then(|item| parse_format(item.as_str()?).ok()),
            rate: entry.get("rate").and_then(number).filter(|rate| RATES.contains(rate)),
            center: entry.get("center").and_then(number),
            complex: entry.get("iq").and_then(Item::as_bool),
            gain: entry.get("gain").and_then(number),
            ppm: entry.get("ppm").and_then(number).unwrap_or(0.0),
            ..InputOptions::default()
        };
        Some(Wish { spec: spec.into(), options })
    }

    /// Puts a source first among the recent ones. A radio is noted as it is tuned now, but never with its bias tee on.
    pub fn note_source(&mut self, handle: &Handle) {
        let Some(spec) = identity(handle).filter(|_| matches!(handle.kind, Kind::File | Kind::Live)) else { return };
        let mut options = handle.options;
        if let Some(tuning) = handle.remote.as_ref().and_then(|remote| remote.status().radio).map(|radio| radio.tuning)
        {
            (options.center, options.rate, options.gain, options.ppm) =
                (Some(tuning.center), Some(tuning.rate), tuning.gain, tuning.ppm);
        }
        let (same, others): (Vec<_>, Vec<_>) = self.recent_entries().partition(|(known, _)| *known == spec);
        let mut entry = same.first().map_or_else(Table::new, |(_, entry)| (*entry).clone());
        for (key, fact) in [
            ("source", Some(value(&spec))),
            ("format", options.format.map(|format| value(format_name(&format)))),
            ("rate", options.rate.map(value)),
            ("center", options.center.map(value)),
            ("iq", options.complex.map(value)),
            ("gain", options.gain.map(value)),
            ("ppm", Some(options.ppm).filter(|&ppm| ppm != 0.0).map(value)),
        ] {
            match fact {
                Some(fact) => entry.insert(key, fact),
                None => entry.remove(key),
            };
        }
        let tables = [entry].into_iter().chain(others.into_iter().map(|(_, entry)| entry.clone())).take(MOST_RECENT);
        // Tables are written where they were read, unless they forget that. One inside an entry would stay behind.
        let unplaced = |table: Table| {
            Table::from_iter(table.into_iter().filter_map(|(key, item)| Some((key, item.into_value().ok()?))))
        };
        self.set(None, RECENT, Item::ArrayOfTables(tables.map(unplaced).collect::<ArrayOfTables>()));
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
