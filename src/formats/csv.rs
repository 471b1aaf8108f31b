//! A spectrum as CSV.

use std::io::{self, Write};

use crate::dsp::axis::Bins;
use crate::dsp::level::Unit;
use crate::dsp::units::decimals_for;

/// Without a known rate, frequency is in cycles a sample.
pub fn write_spectrum(
    out: &mut impl Write,
    bins: &Bins,
    rate_is_known: bool,
    unit: Unit,
    levels: impl Iterator<Item = f64>,
) -> io::Result<()> {
    let frequency_name = if rate_is_known { "frequency_hz" } else { "frequency_cycles_per_sample" };
    let level_name = match unit {
        Unit::Dbfs => "level_dbfs",
        Unit::DbfsPerHz => "level_dbfs_per_hz",
    };
    writeln!(out, "{frequency_name},{level_name}")?;
    let decimals = decimals_for(bins.spacing() / 1000.0).max(3);
    for (bin, level) in levels.enumerate() {
        // Adding zero turns a rounded -0.000 into 0.000.
        writeln!(out, "{:.decimals$},{:.3}", bins.frequency(bin), (level * 1000.0).round() / 1000.0 + 0.0)?;
    }
    out.flush()
}
