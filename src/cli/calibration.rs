//! A calibration is valid at only one gain. This checks that for every command.

use clap::ArgMatches;

use super::Usage;
use crate::dsp::level::{Calibration, Datum};
use crate::source::live::Address;

/// Refuses `--calibration` for a radio that chooses its own gain, before the radio is touched.
pub fn require_fixed_gain(matches: &ArgMatches) -> Result<(), Usage> {
    let matches = matches.subcommand().map_or(matches, |(_, matches)| matches);
    let text = |name: &str| matches.try_get_raw(name).ok()??.next()?.to_str();
    let calibration = text("calibration").and_then(|text| text.parse::<Calibration>().ok()).unwrap_or_default();
    let is_radio = text("source").and_then(Address::parse).is_some_and(|address| address.is_radio());
    // Direct sampling leaves out the tuner, whose gain then does not matter.
    let is_automatic =
        text("gain").is_some_and(|gain| gain.eq_ignore_ascii_case("auto")) && text("direct_sampling").is_none();
    if calibration.datum != Datum::FullScale && is_radio && is_automatic {
        let fault = "--calibration holds at one gain, and the radio's is automatic";
        return Err(Usage(format!("{fault}. Give the --gain at which it was made")));
    }
    Ok(())
}
