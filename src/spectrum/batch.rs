//! Cutting frames into launches, rows and runs. The kernels' side is `kernels/spectrum/batch.cl`.

use bytemuck::{Pod, Zeroable};

/// A float sum of this many powers drifts less than 0.0002 dB. Longer sums are sums of runs.
const LONGEST_RUN: usize = 1024;

/// The size of a launch that fills the device but does not block it for long.
#[derive(Clone, Copy, Debug)]
pub(super) struct BatchLimits {
    pub most_frames: usize,
    /// Each row needs a partial result, so this bounds memory.
    pub most_rows: usize,
    /// The number of runs to aim for.
    pub runs: usize,
    pub shortest_run: usize,
    /// On a CPU, the work-items among which runs are shared.
    pub workers: usize,
}

/// How far the waterfall's newest row has filled, and how many rows a launch may write.
#[derive(Clone, Copy, Debug)]
pub(super) struct RowPosition {
    pub left_in_row: u64,
    pub frames_per_row: u64,
    pub slots: usize,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(super) struct Batch {
    pub first_sample: u32,
    pub hop: u32,
    pub frames: u32,
    pub first_row_frames: u32,
    pub row_frames: u32,
    pub rows: u32,
    pub runs_per_row: u32,
    pub run_frames: u32,
    pub runs_per_item: u32,
    /// A persistence level is `log2(power) * level_map[0] + level_map[1]`.
    pub level_map: [f32; 2],
}

impl Batch {
    /// Plans the next launch, which takes as many of the `available` frames as `limits` allow.
    pub fn plan(
        first_sample: usize,
        hop: usize,
        available: usize,
        position: Option<RowPosition>,
        limits: BatchLimits,
    ) -> Self {
        let most = available.min(limits.most_frames).min(limits.runs * LONGEST_RUN);
        let fit = |frames: u64| frames.min(most as u64) as usize;
        let (first_row_frames, row_frames) =
            position.map_or((most, most), |position| (fit(position.left_in_row), fit(position.frames_per_row)));
        let most_rows = position.map_or(1, |position| position.slots.min(limits.most_rows));
        let frames = most.min(first_row_frames + (most_rows - 1) * row_frames);
        let rows = 1 + (frames - first_row_frames).div_ceil(row_frames);

        let longest_row = first_row_frames.max((frames - first_row_frames).min(row_frames));
        let wanted_per_row = (limits.runs * longest_row / frames).max(1);
        let run_frames = longest_row
            .div_ceil(wanted_per_row)
            .next_multiple_of(limits.shortest_run)
            .min(LONGEST_RUN)
            .min(longest_row);
        let runs_per_row = longest_row.div_ceil(run_frames);
        let workers = (frames / limits.shortest_run).clamp(1, limits.workers);
        Self {
            first_sample: first_sample as u32,
            hop: hop as u32,
            frames: frames as u32,
            first_row_frames: first_row_frames as u32,
            row_frames: row_frames as u32,
            rows: rows as u32,
            runs_per_row: runs_per_row as u32,
            run_frames: run_frames as u32,
            runs_per_item: (rows * runs_per_row).div_ceil(workers) as u32,
            level_map: [0.0; 2],
        }
    }

    pub fn runs(&self) -> usize {
        self.rows as usize * self.runs_per_row as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn launches_stay_short_and_their_runs_cover_every_frame() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut up_to = |bits: u32| {
                let most = 1_usize << random.u32(0..=bits);
                random.usize(1..=most)
            };
            let limits = BatchLimits {
                most_frames: up_to(24),
                most_rows: up_to(12),
                runs: up_to(17),
                shortest_run: up_to(4),
                workers: up_to(6),
            };
            let frames_per_row = up_to(40) as u64;
            let position =
                RowPosition { left_in_row: (up_to(40) as u64).min(frames_per_row), frames_per_row, slots: up_to(12) };
            let available = up_to(32);
            let batch = Batch::plan(0, 1, available, Some(position), limits);

            assert!((1..=available.min(limits.most_frames)).contains(&(batch.frames as usize)));
            assert!(batch.rows as usize <= position.slots.min(limits.most_rows));
            assert!(batch.run_frames as usize <= LONGEST_RUN);
            assert!(batch.runs() <= 6 * limits.runs + 2 * batch.rows as usize, "{batch:?} {limits:?}");
            let mut left = u64::from(batch.frames);
            for row in 0..batch.rows {
                let in_row = left.min(if row == 0 { position.left_in_row } else { frames_per_row });
                assert!((1..=u64::from(batch.runs_per_row * batch.run_frames)).contains(&in_row));
                left -= in_row;
            }
            assert_eq!(left, 0);
        }
    }
}
