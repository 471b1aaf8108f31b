//! RDS's bits, from its subcarrier. It needs no pilot, as a mono station has none.
//!
//! A bit is a symbol of two opposite chips. It is 1 where the symbol is the opposite of the one before.

use std::f64::consts::FRAC_PI_4;

use num_complex::{Complex32, Complex64};

use super::PILOT_HZ;
use super::band_filter::{BandFilter, Multiplex};
use super::blocks::GroupFinder;
use super::station::Station;

pub const BIT_RATE: f64 = 3.0 * PILOT_HZ / 48.0;
/// The matched filter reaches this many bits to each side.
const REACH_BITS: f64 = 3.0;
/// The share of a timing error that each chip corrects.
const TIMING_GAIN: f32 = 0.02;
/// Powers are averaged over this many chips.
const AVERAGED: f32 = 64.0;
/// The weight of earlier symbols in the carrier's phase. More would lag behind a carrier that is off frequency.
const CARRIER_MEMORY: f32 = 0.6;

pub struct Rds {
    filter: BandFilter,
    samples_a_chip: f64,
    /// The place of the next chip, in samples.
    next: f64,
    last_chip: Complex32,
    chip_power: f32,
    /// A symbol may end on the even chips or on the odd ones. The right pairing has the greater power.
    is_odd: bool,
    symbol_powers: [f32; 2],
    /// The last symbol, as the few before it say that it should have been.
    reference: Complex32,
    groups: GroupFinder,
    station: Station,
}

impl Rds {
    pub fn new(rate: f64) -> Self {
        let half = (REACH_BITS * rate / BIT_RATE).ceil() as usize;
        let shaping = |hertz: f64| Complex64::from((FRAC_PI_4 * hertz / BIT_RATE).cos());
        Self {
            filter: BandFilter::new(rate, half, 3.0 * PILOT_HZ, 2.0 * BIT_RATE, shaping),
            samples_a_chip: rate / BIT_RATE / 2.0,
            next: 0.0,
            last_chip: Complex32::ZERO,
            chip_power: 0.0,
            is_odd: false,
            symbol_powers: [0.0; 2],
            reference: Complex32::ZERO,
            groups: GroupFinder::default(),
            station: Station::default(),
        }
    }

    /// How many past samples it needs.
    pub fn reach(rate: f64) -> usize {
        ((2.0 * REACH_BITS + 1.0) * rate / BIT_RATE) as usize + 4
    }

    pub fn station(&self) -> &Station {
        &self.station
    }

    /// Takes every chip that `multiplex` now holds.
    pub fn follow(&mut self, multiplex: &Multiplex) {
        while self.next as i64 + (self.filter.half as i64) < multiplex.end() {
            let [between, chip] = [0.5, 0.0]
                .map(|back| self.filter.baseband_at(multiplex, (self.next - back * self.samples_a_chip) as i64));
            let symbol = std::mem::replace(&mut self.last_chip, chip) - chip;
            self.chip_power += (chip.norm_sqr() - self.chip_power) / AVERAGED;
            // Gardner's detector: on time, the signal is zero halfway between opposite chips.
            let earliness = (symbol * between.conj()).re / (self.chip_power + f32::MIN_POSITIVE);
            self.next += self.samples_a_chip * f64::from(1.0 + TIMING_GAIN * earliness.clamp(-2.0, 2.0));

            self.is_odd ^= true;
            let (this, other) = (usize::from(self.is_odd), usize::from(!self.is_odd));
            self.symbol_powers[this] += (symbol.norm_sqr() - self.symbol_powers[this]) / AVERAGED;
            if self.symbol_powers[this] >= self.symbol_powers[other] {
                self.decide(symbol, self.symbol_powers[this]);
            }
        }
    }

    fn decide(&mut self, symbol: Complex32, usual_power: f32) {
        let agreement = (symbol * self.reference.conj()).re;
        let is_clear = agreement.abs() > 0.5 * usual_power.sqrt() * self.reference.norm();
        self.reference = symbol + CARRIER_MEMORY.copysign(agreement) * self.reference;
        if let Some(group) = self.groups.push(agreement < 0.0, is_clear) {
            self.station.take(group);
        }
    }
}
