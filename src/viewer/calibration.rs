//! Keeps the calibration to the gain at which it was made.
//!
//! A radio's gain steps are nominal, and on some they run backwards, so no calibration is worked out from another's.

use crate::dsp::level::{Calibration, Levels};
use crate::playback::Playback;
use crate::settings::Preferences;
use crate::source::Gain;

pub struct Calibrations {
    /// The gain to which the calibration in the controls belongs.
    pub gain: Gain,
    /// The calibrations of gains that have been left. One from the command line is among them, though never saved.
    left: Vec<(Gain, Calibration)>,
    /// The gain is new to this window, so the settings may have a calibration for it.
    is_new: bool,
}

/// The gain at which the picture's newest samples were taken.
pub fn shown_gain(playback: &Playback) -> Gain {
    // The analysis of a paused stream cannot go back as far as its rows do.
    let older_top = playback.transport().top().map(|top| top as u64).filter(|&top| top < playback.extent().start);
    playback.handle.segments.at(older_top.or(playback.position()).unwrap_or(0)).gain
}

impl Calibrations {
    pub fn new(gain: Gain) -> Self {
        Self { gain, left: Vec::new(), is_new: false }
    }

    /// Returns the calibration that the controls must take, if the gain on screen has changed. A gain that is new to
    /// this window is looked up by the first call that has `preferences`.
    pub fn follow(&mut self, playback: &Playback, preferences: Option<&mut Preferences>) -> Option<Calibration> {
        let (gain, mut taken) = (shown_gain(playback), None);
        if gain != self.gain {
            self.left.push((std::mem::replace(&mut self.gain, gain), playback.controls.axis.levels.calibration));
            let known =
                self.left.iter().position(|(other, _)| *other == gain).map(|index| self.left.swap_remove(index).1);
            (self.is_new, taken) = (known.is_none(), Some(known.unwrap_or_default()));
        }
        let preferences = preferences.filter(|_| std::mem::take(&mut self.is_new));
        preferences.and_then(|preferences| preferences.calibration(&playback.handle, gain)).or(taken)
    }

    /// The `shown` levels, with the calibration that holds at `gain`.
    pub fn levels_at(&self, gain: Gain, shown: Levels) -> Levels {
        if gain == self.gain {
            return shown;
        }
        let known = self.left.iter().find(|(other, _)| *other == gain);
        Levels { calibration: known.map(|(_, calibration)| *calibration).unwrap_or_default(), ..shown }
    }
}
