//! Asks a radio what it supports.

use std::ops::RangeInclusive;

use super::binding::SoapyDevice;
use crate::source::BadOption;
use crate::source::live::{FrontEnd, GainStage, intern};

const USUAL_RATES: [f64; 14] =
    [250e3, 500e3, 1e6, 1.024e6, 2e6, 2.048e6, 2.4e6, 3.2e6, 5e6, 8e6, 10e6, 20e6, 40e6, 56e6];
/// Rates that differ by less than this share are the same.
pub(super) const RATE_TOLERANCE: f64 = 1e-3;

/// The value in `ranges` that is nearest to `wanted`, or `wanted` itself if there are none.
pub(super) fn nearest_in(ranges: &[RangeInclusive<f64>], wanted: f64) -> f64 {
    let candidates = ranges.iter().map(|range| wanted.max(*range.start()).min(*range.end()));
    candidates.min_by(|a, b| (a - wanted).abs().total_cmp(&(b - wanted).abs())).unwrap_or(wanted)
}

/// The nearest value in `ranges` to each common sample rate, without repeats.
pub(super) fn usual_rates_in(ranges: &[RangeInclusive<f64>]) -> Vec<f64> {
    let mut rates = USUAL_RATES.map(|rate| nearest_in(ranges, rate)).to_vec();
    rates.dedup();
    rates
}

/// What the device's present channel offers. The antenna that it has now is taken as its usual one.
pub(super) fn survey(device: &SoapyDevice) -> FrontEnd {
    let ranges = device.bandwidths();
    let mut bandwidths: Vec<_> = if ranges.iter().all(|range| range.start() == range.end()) {
        ranges.iter().map(|range| *range.start()).collect()
    } else {
        usual_rates_in(&ranges)
    };
    bandwidths.dedup();
    FrontEnd {
        channels: device.channels(),
        antennas: device.antennas().iter().map(|name| intern(name)).collect(),
        usual_antenna: intern(&device.antenna()),
        stages: stages(device),
        bandwidths,
    }
}

/// The index of `wanted` in `names`, in any letter case. The error lists the names.
pub(super) fn find(what: &str, wanted: &str, names: &[&str]) -> Result<usize, BadOption> {
    names.iter().position(|name| name.eq_ignore_ascii_case(wanted)).ok_or_else(|| {
        let known = if names.is_empty() { "none".into() } else { names.join(", ") };
        BadOption(format!("the radio has no {what} named {wanted}. It has {known}"))
    })
}

/// The amplifiers as they are set now, without any for which the module reports invalid values.
pub(super) fn stages(device: &SoapyDevice) -> Vec<GainStage> {
    let stage = |name: &String| {
        let (gain, range) = device.stage_gain(name).ok()?;
        (gain.is_finite() && !range.is_empty()).then(|| GainStage { name: intern(name), gain, range })
    };
    device.gain_stages().iter().filter_map(stage).collect()
}
