//! Noticing that the two channels of a plain stereo file are I and Q.

use crate::dsp::decode::decode;
use crate::dsp::fourier::{transform, widen};
use crate::dsp::sample::SampleFormat;
use crate::dsp::window::Window;
use crate::source::Source;

const FRAME: usize = 256;
const FRAMES: usize = 64;
/// The share of the power that must lie on one side of 0 Hz and not at its mirror image. Sound and noise have about a tenth.
const LEAST_ONE_SIDED: f64 = 0.6;

impl Source {
    /// Whether the first samples of two real channels, taken as IQ, have a spectrum that is far from its own mirror image.
    pub(super) fn looks_like_iq(&self) -> bool {
        let format = SampleFormat { complex: true, channels: 1, channel: 0, ..self.info.format };
        let mut bytes = vec![0; FRAME * FRAMES * format.stride_bytes()];
        let read = self.handle.excerpt(self.first()..self.first() + (FRAME * FRAMES) as u64);
        if read.and_then(|mut excerpt| excerpt.read_stored(&mut bytes, None)).ok() != Some(FRAME * FRAMES) {
            return false;
        }
        let (window, mut powers) = (Window::Hann.values(FRAME), [0.0; FRAME]);
        for frame in bytes.chunks(FRAME * format.stride_bytes()) {
            let windowed = decode(frame, &format).zip(&window).map(|(sample, weight)| widen(sample) * weight);
            powers.iter_mut().zip(transform(windowed, FRAME)).for_each(|(power, value)| *power += value.norm_sqr());
        }
        // DC reaches the first bin on each side.
        let pairs = (2..FRAME / 2).map(|bin| [powers[bin], powers[FRAME - bin]]);
        let one_sided: f64 = pairs.clone().map(|[above, below]| (above - below).abs()).sum();
        one_sided > LEAST_ONE_SIDED * pairs.flatten().sum::<f64>()
    }
}
