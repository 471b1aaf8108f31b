//! How much signal each channel holds, apart from its DC offset.

use crate::dsp::decode::decode;
use crate::dsp::sample::{Encoding, SampleFormat};

/// Enough independent sums to fill the processor's vector registers.
const FEWEST_LANES: usize = 32;
/// A larger float counts as damage, as it does in the analysis.
const LARGEST_VALID: f32 = 1e9;
/// Values are decoded this many at a time, so that they stay in the cache.
const BATCH_VALUES: usize = 4096;

/// Each channel's sum of squares about its mean, with full scale at 1.
pub(super) struct ChannelEnergies {
    format: SampleFormat,
    pub samples: u64,
    /// The first sample, repeated for each lane. It is subtracted first, so that a large offset cannot swamp the sums.
    origins: Vec<f32>,
    sums: Vec<f64>,
    squares: Vec<f64>,
    values: Vec<f32>,
}

impl ChannelEnergies {
    pub fn new(format: SampleFormat) -> Self {
        let lanes = FEWEST_LANES.next_multiple_of(format.channels * format.components());
        let zeros = vec![0.0; lanes];
        Self { format, samples: 0, origins: Vec::new(), sums: zeros.clone(), squares: zeros, values: Vec::new() }
    }

    /// Adds the whole samples of `bytes`.
    pub fn add(&mut self, bytes: &[u8]) {
        let (stride, lanes) = (self.format.stride_bytes(), self.sums.len());
        let batch_bytes = BATCH_VALUES.next_multiple_of(lanes) * self.format.encoding.bytes();
        for batch in bytes[..bytes.len() / stride * stride].chunks(batch_bytes) {
            self.decode(batch);
            if self.origins.is_empty() {
                self.origins = self.values[..self.width()].repeat(lanes / self.width());
            }
            for row in self.values.chunks(lanes) {
                let totals = self.sums.iter_mut().zip(&mut self.squares);
                for ((sum, square), (value, origin)) in totals.zip(row.iter().zip(&self.origins)) {
                    let change = f64::from(value - origin);
                    *sum += change;
                    *square += change * change;
                }
            }
            self.samples += (batch.len() / stride) as u64;
        }
    }

    pub fn of(&self, channel: usize) -> f64 {
        let of_value = |place: usize| {
            let total = |lanes: &[f64]| lanes[place..].iter().step_by(self.width()).sum::<f64>();
            (total(&self.squares) - total(&self.sums).powi(2) / self.samples.max(1) as f64).max(0.0)
        };
        (0..self.format.components()).map(|part| of_value(channel * self.format.components() + part)).sum()
    }

    /// The highest energy of any channel but the first.
    pub fn most_of_the_rest(&self) -> f64 {
        (1..self.format.channels).map(|channel| self.of(channel)).fold(0.0, f64::max)
    }

    /// Each channel's mean power, were its energy spread over `samples`.
    pub fn spread_over(&self, samples: u64) -> Vec<f64> {
        (0..self.format.channels).map(|channel| self.of(channel) / samples.max(1) as f64).collect()
    }

    /// The most power to expect of samples not yet read: full scale, unless floats have been seen to pass it.
    pub fn ceiling(&self) -> f64 {
        (self.most_of_the_rest() / self.samples.max(1) as f64).max(self.format.components() as f64)
    }

    /// Values in one sample of every channel.
    fn width(&self) -> usize {
        self.format.channels * self.format.components()
    }

    /// The types that sound is kept in have loops of their own, which are ten times as fast.
    fn decode(&mut self, bytes: &[u8]) {
        let SampleFormat { encoding, big_endian, .. } = self.format;
        let (values, scale) = (&mut self.values, 1.0 / encoding.full_scale() as f32);
        values.clear();
        match (encoding, big_endian) {
            (Encoding::I16, false) => {
                values.extend(bytes.as_chunks().0.iter().map(|&word| f32::from(i16::from_le_bytes(word)) * scale));
            }
            (Encoding::I24, false) => {
                let widened = |&[low, middle, high]: &[u8; 3]| i32::from_le_bytes([0, low, middle, high]) >> 8;
                values.extend(bytes.as_chunks().0.iter().map(|word| widened(word) as f32 * scale));
            }
            (Encoding::I32, false) => {
                values.extend(bytes.as_chunks().0.iter().map(|&word| i32::from_le_bytes(word) as f32 * scale));
            }
            (Encoding::F32, false) => {
                let sane = |value: f32| if value.abs() <= LARGEST_VALID { value } else { 0.0 };
                values.extend(bytes.as_chunks().0.iter().map(|&word| sane(f32::from_le_bytes(word))));
            }
            _ => {
                let single = SampleFormat { big_endian, ..SampleFormat::real(encoding) };
                values.extend(decode(bytes, &single).map(|value| value.re));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_type_gives_each_channels_variance() {
        let mut random = fastrand::Rng::with_seed(1);
        for encoding in [Encoding::U8, Encoding::I16, Encoding::I24, Encoding::I32, Encoding::F32, Encoding::MuLaw] {
            for (complex, big_endian, channels) in [(false, false, 3), (true, false, 2), (true, true, 37)] {
                let format = SampleFormat { complex, big_endian, channels, ..SampleFormat::real(encoding) };
                let mut bytes: Vec<_> = (0..3001 * format.stride_bytes()).map(|_| random.u8(..)).collect();
                if encoding == Encoding::F32 {
                    let store = if big_endian { f32::to_be_bytes } else { f32::to_le_bytes };
                    bytes.as_chunks_mut().0.iter_mut().for_each(|word| *word = store(random.f32()));
                }
                let mut energies = ChannelEnergies::new(format);
                bytes.chunks(1999 * format.stride_bytes()).for_each(|piece| energies.add(piece));
                for channel in 0..channels {
                    let samples: Vec<_> = decode(&bytes, &SampleFormat { channel, ..format }).collect();
                    let mean = samples.iter().sum::<num_complex::Complex32>() / 3001.0;
                    let expected: f64 = samples.iter().map(|sample| f64::from((sample - mean).norm_sqr())).sum();
                    assert!((energies.of(channel) / expected - 1.0).abs() < 1e-5, "{format:?}");
                }
            }
        }
    }
}
