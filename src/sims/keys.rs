//! Colour keys. Their ramps are coloured on the device by the functions that colour the fields, so the two cannot differ.

use std::f64::consts::PI;

use super::legend::{ColourKey, FieldLegend, Shading};

/// The colours in each ramp. It is odd, so that one of them is zero's.
pub(super) const RAMP_STEPS: usize = 49;
/// How far a key runs, as a multiple of the value that is scaled to 1. The colours hardly change beyond it.
pub(super) const REACH: f32 = 2.0;

/// The rows that `colour_ramps` writes, in `kernels/sims/observe.cl`.
#[derive(Clone, Copy)]
pub(super) enum Ramp {
    Signed,
    Water,
    Hue,
    Brightness,
    Decades,
}

pub(super) const RAMPS: usize = Ramp::Decades as usize + 1;

pub(super) fn field_keys(legend: &FieldLegend, ramps: &[[u8; 4]]) -> Vec<ColourKey> {
    let key = |name: &str, ends, ramp: Ramp| ColourKey {
        name: name.into(),
        ends,
        is_logarithmic: matches!(ramp, Ramp::Decades),
        colours: ramps[ramp as usize * RAMP_STEPS..][..RAMP_STEPS].iter().map(|&[r, g, b, _]| [r, g, b]).collect(),
    };
    // A field of zeros has no scale.
    let reach = |unit: f64| f64::from(REACH) * if unit > 0.0 && unit.is_finite() { unit } else { 1.0 };
    let name = legend.quantity;
    match legend.shading {
        Shading::Signed(unit) => vec![key(name, [-reach(unit), reach(unit)], Ramp::Signed)],
        Shading::Water(unit) => vec![key(name, [-reach(unit), reach(unit)], Ramp::Water)],
        Shading::Phase(unit) => {
            vec![key(&format!("|{name}|"), [0.0, reach(unit)], Ramp::Brightness), key("phase", [-PI, PI], Ramp::Hue)]
        }
        Shading::Decades(peak) if peak > 0.0 && peak.is_finite() => {
            vec![key(name, [peak / 1000.0, peak], Ramp::Decades)]
        }
        Shading::Grey(ends) => {
            vec![ColourKey { name: name.into(), ends, is_logarithmic: false, colours: vec![[0; 3], [u8::MAX; 3]] }]
        }
        Shading::Decades(_) | Shading::Own => Vec::new(),
    }
}

/// The colour of a spectrum's bin, from 0 at the foot of its range to 255 at the strongest.
pub(super) fn spectrum_colour(index: u8) -> [u8; 3] {
    colorous::INFERNO.eval_rational(index.into(), 256).into_array()
}

pub(super) fn spectrum_key(range: f64) -> ColourKey {
    let colours = (0..=u8::MAX).step_by(5).map(spectrum_colour).collect();
    ColourKey { name: "dB".into(), ends: [-range, 0.0], is_logarithmic: false, colours }
}
