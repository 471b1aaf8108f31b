//! The stretches of a region in which a carrier is on.

use std::ops::Range;

use num_complex::Complex64;

use super::fading::faded_levels;
use super::wave::Sums;
use crate::dsp::fourier::{quantile, transform};

/// A carrier reaches its level within this many lengths of the filter that finds it.
const EDGE_LENGTHS: f64 = 4.0;

/// Where a carrier is on without a break, and its usual power there.
pub(super) fn carrier_stretches(samples: &[Complex64], noise: f64) -> (Vec<Range<usize>>, f64) {
    // Only the frequencies that stand out are kept, so that the noise between two tones does not count.
    let size = (samples.len() + 16).next_power_of_two();
    let bins = transform(samples.iter().copied(), size);
    let smooth =
        Sums::new(bins.iter().map(Complex64::norm_sqr)).filtered_every((size as f64 / 128.0).max(8.0), 1.0).values;
    let top = smooth.iter().copied().fold(0.0, f64::max);
    let noise = noise * samples.len() as f64;
    // A floor that most of the band does not keep to may be the signal's own.
    let is_noise = quantile(smooth.iter().copied(), 0.75) < 1.6 * noise && top > 3.0 * noise;
    let floor = (2.5 * noise).max(top / 1000.0).min(if is_noise { top / 3.0 } else { top / 10.0 });
    let kept = bins.iter().zip(&smooth).map(|(bin, &power)| if power > floor { bin.conj() } else { Complex64::ZERO });
    let filtered = transform(kept, size);
    let length = 4.0 * size as f64 / smooth.iter().filter(|&&power| power > floor).count().max(1) as f64;
    let powers = Sums::new(filtered[..samples.len()].iter().map(Complex64::norm_sqr)).filtered(length);

    let values = || powers.values.iter().copied();
    let on = values().map(|power| power * power).sum::<f64>() / values().sum::<f64>();
    let quiet = 5.0 * quantile(values(), 0.1);
    let threshold = |level: f64| quiet.max(level / 40.0).min(on / 3.0);
    let lag = EDGE_LENGTHS * length / powers.step;
    let levels = faded_levels(&powers.values, on, lag, |power, level| power > threshold(level));
    let margins: Vec<_> = values().zip(levels).map(|(power, level)| power / threshold(level)).collect();
    let (mut stretches, mut index) = (Vec::<Range<f64>>::new(), 0);
    for margins in margins.chunk_by(|a, b| (*a > 1.0) == (*b > 1.0)) {
        let run = &powers.values[index..][..margins.len()];
        let top = run.iter().sum::<f64>() / run.len() as f64;
        // An edge is where the power is half of what it is a little further in, as the carrier may fade.
        let near = (lag as usize).clamp(1, run.len());
        let [early, late] =
            [&run[..near], &run[run.len() - near..]].map(|end| end.iter().copied().fold(0.0, f64::max).min(top) / 2.0);
        let inner = run.iter().position(|&power| power > early).zip(run.iter().rposition(|&power| power > late));
        if let Some((first, last)) = inner.filter(|_| margins.iter().sum::<f64>() > 1.5 * run.len() as f64) {
            let times = powers.time(index + first)..powers.time(index + last + 1);
            match stretches.last_mut() {
                Some(last) if times.start - last.end < 0.75 * length => last.end = times.end,
                _ => stretches.push(times),
            }
        }
        index += run.len();
    }
    let indices = |times: &Range<f64>| times.start as usize..(times.end as usize).min(samples.len());
    // The transform is unscaled.
    (stretches.iter().map(indices).collect(), on / (size as f64).powi(2))
}
