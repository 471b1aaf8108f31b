//! For a GPU's frames that are too long for a work-group: down the columns, along the rows, and the bins into order.

use num_complex::Complex32;

use super::{BatchLimits, MethodSpec, Pass, SpectrumMethod};
use crate::fft::{Compute, Seating, Shape, Tile, pass_twiddles, tile_twiddles};
use crate::gpu::Result;
use crate::gpu::opencl::{Buffer, Grid, Kernel};
use crate::kernel_file;
use crate::spectrum::partials::run_floats;

/// A column this short is one butterfly in one work-item's registers.
const SHORTEST_COLUMN: usize = 16;
/// Work-groups for each compute unit.
const WAVES: usize = 2;
/// The points of a row that one work-item puts in order. They are one vector.
const SORTED_POINTS: usize = 8;

/// The tiles of a column and of a row. Short columns let a work-group read many neighbours at once.
pub(super) fn plan(spec: &MethodSpec<'_>) -> Option<[Tile; 2]> {
    let target = &spec.compute.target;
    let tiles = |rows: usize| {
        let to_neighbouring_bins = Seating { across_in: false, across_out: true };
        let row = Tile::whole(spec.size / rows, to_neighbouring_bins, target)?;
        Some([Tile::whole(rows, Seating::ACROSS, target)?, row])
    };
    let mut heights = (SHORTEST_COLUMN..=spec.size.isqrt()).filter(|&rows| spec.size.is_multiple_of(rows));
    (target.shape == Shape::Groups).then(|| heights.find_map(tiles))?
}

struct SplitPass {
    kernel: Kernel,
    twiddles: Buffer<Complex32>,
    /// Work-groups across one frame, and the work-items of each.
    groups: usize,
    group_size: usize,
}

impl SplitPass {
    fn grid(&self, height: usize) -> Grid {
        Grid::covering([self.groups * self.group_size, height], [self.group_size, 1])
    }
}

pub(super) struct Split {
    batch_limits: BatchLimits,
    columns: SplitPass,
    rows: SplitPass,
    sort_bins: Kernel,
    /// The work-items that sort one run.
    sorters: usize,
    turns: Buffer<Complex32>,
    tables: Buffer<Complex32>,
    /// The partial results in the order of the table, and the floats of one run.
    by_row: Buffer<f32>,
    run_floats: usize,
}

impl Split {
    pub fn new(spec: &MethodSpec<'_>, [column, row]: [Tile; 2]) -> Result<Self> {
        let (compute, target) = (spec.compute, &spec.compute.target);
        let kept_rows = if spec.format.complex { column.length } else { column.length / 2 + 1 };
        let row_pitch = row.length.next_multiple_of(SORTED_POINTS);
        let build = |tile: &Tile, file| {
            let source = spec.specialise(compute.tile_source(tile))?.define("ROW_PITCH", row_pitch);
            compute.build(&source.define("KEPT_ROWS", kept_rows).define("ROW_LENGTH", row.length).file(file))
        };
        let half = |tile: &Tile, lines: usize, kernel| -> Result<SplitPass> {
            Ok(SplitPass {
                kernel,
                twiddles: compute.table(&tile_twiddles(tile))?,
                groups: lines.div_ceil(tile.lines),
                group_size: tile.group_size(Shape::Groups),
            })
        };
        let first = build(&column, kernel_file!("spectrum/columns_groups.cl"))?;
        let second = build(&row, kernel_file!("spectrum/rows_groups.cl"))?;
        let rows = half(&row, kept_rows, second.kernel("analyse_rows")?)?;
        let runs = (WAVES * target.limits.compute_units / rows.groups).max(1);
        let batch_limits = spec.batch_limits(target.scratch_points(), runs, 1);
        Ok(Self {
            batch_limits,
            columns: half(&column, row.length, first.kernel("transform_columns")?)?,
            rows,
            sort_bins: second.kernel("sort_bins")?,
            sorters: kept_rows * row_pitch / SORTED_POINTS,
            turns: compute.table(&pass_twiddles(column.length, row.length).collect::<Vec<_>>())?,
            tables: compute.buffer(batch_limits.most_frames * kept_rows * row.length)?,
            by_row: compute.buffer(0)?,
            run_floats: run_floats(spec.settings, kept_rows * row_pitch),
        })
    }
}

impl SpectrumMethod for Split {
    fn batch_limits(&self) -> BatchLimits {
        self.batch_limits
    }

    fn run(&mut self, compute: &Compute, pass: &Pass<'_>) -> Result<()> {
        let runs = pass.batch.runs();
        if self.by_row.len() < runs * self.run_floats {
            self.by_row = compute.buffer((runs + runs / 4) * self.run_floats)?;
        }
        let Self { columns, rows, by_row, .. } = &*self;
        let slices = WAVES * compute.target.limits.compute_units / columns.groups;
        let first = pass.on_samples(&columns.kernel, columns.grid(slices.clamp(1, pass.batch.frames as usize)));
        compute.queue.run(first.arg(&columns.twiddles).arg(&self.turns).arg(&self.tables))?;
        let second = rows.kernel.launch(rows.grid(runs)).scalars(*pass.batch).arg(&self.tables).arg(&rows.twiddles);
        compute.queue.run(Pass { partials: by_row, ..*pass }.with_results(second))?;
        compute.queue.run(self.sort_bins.launch(compute.grid(self.sorters, runs)).arg(by_row).arg(pass.partials))
    }
}
