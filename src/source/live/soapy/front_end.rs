//! Choosing among a radio's channels, antennas and filters.
//!
//! Many modules ignore a name or a value that they do not have, so each is checked against their lists first.

use anyhow::Result;

use super::capabilities::{RATE_TOLERANCE, find, nearest_in, survey};
use super::state::SoapyLink;
use crate::dsp::units::with_prefix;
use crate::source::BadOption;
use crate::source::live::FrontEnd;

impl SoapyLink {
    /// Selects a channel, and returns whether that was a change.
    pub(super) fn set_channel(&mut self, wanted: usize) -> Result<bool> {
        if wanted == self.device.channel() {
            return Ok(false);
        }
        let count = self.front_end.channels;
        if wanted >= count {
            let (ending, number) = (if count == 1 { "" } else { "s" }, wanted + 1);
            let fault = format!("the radio has {count} channel{ending}, so --channel {number} does not exist");
            return Err(BadOption(fault).into());
        }
        // Otherwise this antenna would pass for the usual one on a return to this channel.
        self.set_antenna(None)?;
        self.device.set_channel(wanted)?;
        self.front_end = survey(&self.device);
        Ok(true)
    }

    /// Selects an antenna, and returns whether that was a change. `None` is the usual antenna.
    pub(super) fn set_antenna(&mut self, wanted: Option<&str>) -> Result<bool> {
        let FrontEnd { antennas, usual_antenna, .. } = &self.front_end;
        let place = wanted.map(|name| find("antenna", name, antennas)).transpose()?;
        let chosen = place.map(|place| antennas[place]).filter(|name| name != usual_antenna);
        if chosen == self.antenna {
            return Ok(false);
        }
        self.device.set_antenna(chosen.unwrap_or(usual_antenna))?;
        self.antenna = chosen;
        Ok(true)
    }

    /// Sets the filter, and returns the bandwidth that the radio chose. `None` leaves it to the module. Once it has
    /// been set, `None` has it follow `rate`, as SoapySDR cannot hand it back to the module.
    pub(super) fn set_bandwidth(&mut self, wanted: Option<f64>, rate: f64) -> Result<Option<f64>> {
        let Some(hertz) = wanted.or(self.has_set_bandwidth.then_some(rate)) else { return Ok(None) };
        let ranges = self.device.bandwidths();
        if ranges.is_empty() {
            let refusal = BadOption("the radio has no filter to set, so --bandwidth does not apply".into());
            return if wanted.is_some() { Err(refusal.into()) } else { Ok(None) };
        }
        let [least, most] = [0.0, 1e12].map(|far| nearest_in(&ranges, far));
        if wanted.is_some() && !(least * (1.0 - RATE_TOLERANCE)..=most * (1.0 + RATE_TOLERANCE)).contains(&hertz) {
            let [least, most] = [least, most].map(|edge| with_prefix(edge, "Hz", 4));
            return Err(BadOption(format!("the radio takes a --bandwidth from {least} to {most}")).into());
        }
        self.has_set_bandwidth = true;
        let nearest = nearest_in(&ranges, hertz);
        let chosen = self.device.set_bandwidth(nearest)?;
        Ok(wanted.map(|_| if chosen > 0.0 && chosen.is_finite() { chosen } else { nearest }))
    }
}
