//! Setting a radio's gain, as a whole or amplifier by amplifier.

use anyhow::Result;

use super::capabilities::{find, stages};
use super::quirks::are_reductions;
use super::state::SoapyLink;
use crate::source::BadOption;
use crate::source::live::{GainStage, StageGains, Tuning};

/// An RTL-SDR's main amplifier. Its overall gain would go to an E4000's six IF stages first, and leave this one low.
const TUNER: &str = "TUNER";

impl SoapyLink {
    /// Sets the gain. Returns the overall gain, where higher is always louder, and each amplifier's if any was named.
    pub(super) fn set_gain(&mut self, wanted: &Tuning) -> Result<(Option<f64>, StageGains)> {
        self.gains = self.tuner.map_or_else(|| self.device.gains(), |tuner| tuner.gains());
        let (least, most) = self.gains.clone().into_inner();
        let is_backwards = are_reductions(&self.device.gain_stages());
        let mirror = |gain: f64| if is_backwards { least + most - gain } else { gain };
        let (is_fixed, chosen) = if wanted.settings.stages.is_empty() {
            let has_automatic = self.device.set_automatic_gain(wanted.settings.gain.is_none())?;
            // A HackRF ignores a gain above its highest. A module that states no range is sent any.
            match wanted.settings.gain.map(|gain| if least < most { gain.clamp(least, most) } else { gain }) {
                Some(gain) if self.tuner.is_some() => self.set_stage(TUNER, gain)?,
                Some(gain) => self.device.set_gain(mirror(gain))?,
                None => {}
            }
            (wanted.settings.gain.is_some() || !has_automatic, wanted.settings.stages)
        } else {
            (true, self.set_stages(wanted.settings.stages)?)
        };
        self.front_end.stages = stages(&self.device);
        let gain = if self.tuner.is_some() { self.device.stage_gain(TUNER)?.0 } else { mirror(self.device.gain()) };
        Ok((is_fixed.then_some(gain), chosen))
    }

    /// A warning if the overall gain that was asked for lay outside the radio's range.
    pub(super) fn gain_warning(&self, wanted: &Tuning, got: &Tuning) -> Option<String> {
        let (asked, chosen) =
            wanted.settings.gain.zip(got.settings.gain).filter(|_| wanted.settings.stages.is_empty())?;
        let (least, most) = self.gains.clone().into_inner();
        (!self.gains.contains(&asked) && asked != chosen)
            .then(|| format!("the radio's gain is from {least} to {most} dB, so it is set to {chosen} and not {asked}"))
    }

    fn set_stage(&self, name: &str, gain: f64) -> Result<()> {
        let tuner = self.tuner.filter(|_| name == TUNER);
        self.device.set_stage_gain(name, tuner.map_or(gain, |tuner| tuner.whole_step_for(gain)))
    }

    /// Returns the gain of every amplifier, named or not, as a calibration depends on them all.
    fn set_stages(&self, wanted: StageGains) -> Result<StageGains> {
        let before = stages(&self.device);
        let names: Vec<_> = before.iter().map(|stage| stage.name).collect();
        let mut changes = Vec::new();
        for (name, gain) in wanted.iter() {
            let GainStage { name, range, gain: present } = &before[find("gain", name, &names)?];
            if range.contains(&gain) {
                changes.push((*name, gain));
            // Some amplifiers start outside their own range, and may stay there.
            } else if (gain - present).abs() > 0.01 {
                let (least, most) = (range.start(), range.end());
                return Err(BadOption(format!("the radio's {name} takes a --gain from {least} to {most} dB")).into());
            }
        }
        self.device.set_automatic_gain(false)?;
        changes.into_iter().try_for_each(|(name, gain)| self.set_stage(name, gain))?;
        Ok(StageGains::of(stages(&self.device).iter().map(|stage| (stage.name, stage.gain))))
    }
}
