//! The noise on each side of a passband.
//!
//! At the edge of a radio's filter the noise falls away to one side, and a channel's weakest bins then say nothing of
//! its passband. One spectrum is too rough to tell that from a neighbour with a narrow gap before it, so several are
//! averaged.

/// The bins that are taken together. They hold two independent values, whose mean has a logarithm with this bias and
/// this standard deviation.
const GROUP: usize = 4;
const LOG_BIAS: f32 = -0.27;
const LOG_SWING: f32 = 0.8;
/// The lowest of a side's groups lies about this many standard deviations under their mean.
const LOWEST_OF_GROUPS: f32 = 2.0;
/// The spectra over which old ones fade.
const MEMORY: f32 = 32.0;
/// The noise is level unless one side has this many times that of the other.
const LEAST_TILT: f32 = 2.0;

#[derive(Default)]
pub struct SideFloors {
    /// The mean logarithm of each group's power, which a click hardly moves.
    levels: [Vec<f32>; 2],
    spectra: f32,
}

impl SideFloors {
    /// Takes the powers of the bins below and above the passband. Gives the noise in a bin on the higher side, unless
    /// the noise is level.
    pub fn higher_floor(&mut self, sides: [&[f32]; 2]) -> Option<f32> {
        self.spectra = MEMORY.min(self.spectra + 1.0);
        let [below, above] = [0, 1].map(|side| {
            let (groups, levels) = (sides[side].as_chunks::<GROUP>().0, &mut self.levels[side]);
            levels.resize(groups.len(), 0.0);
            for (level, group) in levels.iter_mut().zip(groups) {
                let power = group.iter().sum::<f32>() / GROUP as f32;
                *level += (power.max(f32::MIN_POSITIVE).ln() - *level) / self.spectra;
            }
            levels.iter().copied().reduce(f32::min)
        });
        let (higher, lower) = (below?.max(above?), below?.min(above?));
        // Successive spectra share about half of their samples.
        let swing = LOG_SWING / f32::midpoint(self.spectra, 1.0).sqrt();
        (higher - lower > LEAST_TILT.ln()).then(|| (higher - LOG_BIAS + LOWEST_OF_GROUPS * swing).exp())
    }
}
