//! Keeps the calibration to the gain at which it was made.
//!
//! A radio's gain steps are nominal, and on some they run backwards, so no calibration is worked out from another's.

use super::AnalyzerScreen;
use crate::app::Preferences;
use crate::dsp::level::{Calibration, Levels};
use crate::source::Gain;

pub(super) struct Calibrations {
    /// That of the calibration in the controls.
    pub gain: Gain,
    /// Those of the gains that have been left. They include one from the command line, which is never saved.
    left: Vec<(Gain, Calibration)>,
    /// The gain is new to this window, so the settings may know better.
    is_new: bool,
}

impl Calibrations {
    pub fn new(gain: Gain) -> Self {
        Self { gain, left: Vec::new(), is_new: false }
    }
}

impl AnalyzerScreen {
    /// Takes up the calibration of the gain at which the picture's newest samples were taken.
    pub(super) fn follow_gain(&mut self) {
        let gain = self.shown_gain();
        let Calibrations { gain: current, left, is_new } = &mut self.calibrations;
        if gain == *current {
            return;
        }
        left.push((std::mem::replace(current, gain), self.controls.levels.calibration));
        let known = left.iter().position(|(other, _)| *other == gain).map(|index| left.swap_remove(index).1);
        *is_new = known.is_none();
        self.adopt(known.unwrap_or_default());
    }

    pub(super) fn recall_calibration(&mut self, preferences: &mut Preferences) {
        if std::mem::take(&mut self.calibrations.is_new)
            && let Some(calibration) = preferences.calibration(&self.deck.handle, self.calibrations.gain)
        {
            self.adopt(calibration);
            (self.wake)();
        }
    }

    /// For a row of the waterfall, which may be from before the gain was changed.
    pub(super) fn levels_at(&self, sample: u64) -> Levels {
        let gain = self.deck.handle.chapters.at(sample).gain;
        if gain == self.calibrations.gain {
            return self.look.levels;
        }
        let known = self.calibrations.left.iter().find(|(other, _)| *other == gain);
        Levels { calibration: known.map(|(_, calibration)| *calibration).unwrap_or_default(), ..self.look.levels }
    }

    /// The user has changed nothing, so there is nothing to save.
    fn adopt(&mut self, calibration: Calibration) {
        (self.controls.levels.calibration, self.remembered.0.levels.calibration) = (calibration, calibration);
    }
}
