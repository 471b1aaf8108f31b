//! A calibration holds for one receiver or microphone at one gain, so it is kept by source and gain.

use toml_edit::{Item, value};

use super::{Preferences, identity};
use crate::dsp::level::Calibration;
use crate::source::{Gain, Handle};

const CALIBRATION: &str = "calibration";

fn key(source: &str, gain: Gain) -> String {
    match gain {
        Gain::Unknown => source.into(),
        Gain::Automatic => format!("{source} at automatic gain"),
        Gain::Fixed(gain) => format!("{source} at {gain} dB"),
        Gain::Described(words) => format!("{source} at {words}"),
    }
}

fn parse(item: &Item) -> Option<Calibration> {
    item.as_str()?.parse().ok()
}

impl Preferences {
    /// The one that is stored for this source and gain. Under automatic gain there is none.
    pub fn calibration(&mut self, handle: &Handle, gain: Gain) -> Option<Calibration> {
        let source = identity(handle).filter(|_| gain != Gain::Automatic)?;
        self.read(CALIBRATION, &key(&source, gain), parse)
    }

    pub(super) fn set_calibration(&mut self, handle: &Handle, gain: Gain, calibration: Calibration) {
        if let Some(source) = identity(handle) {
            self.set(CALIBRATION, &key(&source, gain), value(calibration.to_string()));
        }
    }

    /// A radio's calibration that names no gain belongs to the gain at which the radio was left. That is settled
    /// once, before another is noted.
    pub(super) fn bind_calibration(&mut self, handle: &Handle) {
        let Some(source) = identity(handle).filter(|_| handle.segments.at(0).gain != Gain::Unknown) else { return };
        let Some(all) = self.store.get(None, CALIBRATION).and_then(Item::as_table_like) else { return };
        let is_bound = all.iter().any(|(key, _)| key.strip_prefix(&source).is_some_and(|end| end.starts_with(" at ")));
        let unbound = all.get(&source).and_then(parse).filter(|stored| !is_bound && *stored != Calibration::default());
        let Some(calibration) = unbound else { return };
        let gain = Gain::of_radio(self.request_for(&source).and_then(|request| request.options.radio.gain));
        self.set_calibration(handle, gain, calibration);
        self.store.notices.push(match gain {
            Gain::Fixed(gain) => format!("the calibration of {calibration} holds at {gain} dB, the gain last used"),
            _ => format!("the calibration of {calibration} names no gain. Fix the gain, and enter it again"),
        });
    }
}
