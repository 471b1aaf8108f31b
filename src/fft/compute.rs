//! A queue together with the kernel shape chosen for its device.

use std::sync::Arc;

use bytemuck::Pod;
use parking_lot::Mutex;

use super::{Shape, Target, Tile};
use crate::gpu::Result;
use crate::gpu::opencl::{Buffer, Context, Grid, Program, ProgramSource, Queue};
use crate::kernel_file;

#[derive(Clone)]
pub struct Compute {
    pub queue: Queue,
    pub target: Target,
    /// Whether transforms must first give a known answer. Only callers that check the answers themselves clear it.
    pub needs_proof: bool,
    /// The shape to fall back on if the target's gives a wrong answer.
    pub(super) other_shape: Option<Shape>,
    /// Collects the programs that are built during a proof.
    pub(super) built: Option<Arc<BuiltSources>>,
}

/// The sources of the programs that a proof covers.
#[derive(Default)]
pub(super) struct BuiltSources(Mutex<Vec<ProgramSource>>);

impl BuiltSources {
    pub fn note(&self, source: &ProgramSource) {
        let mut sources = self.0.lock();
        if !sources.contains(source) {
            sources.push(source.clone());
        }
    }

    pub fn sources(&self) -> Vec<ProgramSource> {
        self.0.lock().clone()
    }
}

impl Compute {
    /// Makes a queue on `context`, in the device's best shape. `WAVEFALL_KERNEL_SHAPE=groups` or `lanes` overrides it.
    pub fn new(context: &Context) -> Result<Self> {
        let asked = std::env::var("WAVEFALL_KERNEL_SHAPE").unwrap_or_default();
        if let Some(shape) = Shape::ALL.into_iter().find(|shape| shape.to_string() == asked) {
            return Self::in_shape(context, shape);
        }
        let best = Target::of(context.device());
        let other_shape = Shape::ALL.into_iter().find(|&other| other != best.shape && best.can_compile(other));
        Ok(Self { other_shape, ..Self::in_shape(context, best.shape)? })
    }

    /// Makes a queue that uses `shape` and never falls back on the other.
    pub fn in_shape(context: &Context, shape: Shape) -> Result<Self> {
        let target = Target { shape, ..Target::of(context.device()) };
        Ok(Self { queue: Queue::new(context)?, target, needs_proof: true, other_shape: None, built: None })
    }

    pub fn context(&self) -> &Context {
        self.queue.context()
    }

    /// Allocates device memory, whose contents are arbitrary until written.
    pub fn buffer<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::new(self.context(), len)
    }

    /// Allocates device memory that holds a copy of `values`.
    pub fn table<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        Buffer::from_slice(self.context(), values)
    }

    pub fn build(&self, source: &ProgramSource) -> Result<Program> {
        // PoCL prints a count of warnings to standard error, and ours are about branches that defines turn off.
        let source = source.clone().option("-w");
        self.built.iter().for_each(|built| built.note(&source));
        Program::build(self.context(), &source)
    }

    /// The start of a program whose work-items handle one element each.
    pub fn scalar_source(&self) -> ProgramSource {
        self.vector_source(1)
    }

    /// The start of a program whose work-items handle `Shape::lanes` elements each.
    pub fn source(&self) -> ProgramSource {
        self.vector_source(self.target.shape.lanes())
    }

    /// The start of a program whose work-items handle 1, 8 or 16 elements each.
    pub fn vector_source(&self, lanes: usize) -> ProgramSource {
        ProgramSource::default().file(kernel_file!("common.cl")).define("LANES", lanes)
    }

    /// The start of a program that transforms `tile`.
    pub fn tile_source(&self, tile: &Tile) -> ProgramSource {
        let mut source = self
            .source()
            .file(kernel_file!("fft/butterflies.cl"))
            .file(kernel_file!("fft/passes.cl"))
            .define("LENGTH", tile.layer_length())
            .define("DEPTH", tile.depth);
        for pass in 0..Tile::MOST_PASSES {
            source = source.define(&format!("RADIX{pass}"), tile.radices.get(pass).unwrap_or(&1));
        }
        match self.target.shape {
            Shape::Lanes => source.file(kernel_file!("fft/vectors.cl")).file(kernel_file!("fft/tile_lanes.cl")),
            Shape::Groups => source
                .file(kernel_file!("fft/tile_groups.cl"))
                .define("LAST_RADIX", tile.radices.last().unwrap_or(&1))
                .define("ITEMS", tile.items)
                .define("POINTS", tile.points_per_item())
                .define("LINES", tile.lines)
                .define("LINE_PITCH", tile.line_pitch())
                .flag("PADDING", tile.is_padded())
                .flag("ACROSS_IN", tile.seating.across_in)
                .flag("ACROSS_OUT", tile.seating.across_out),
        }
    }

    /// A work-item for each element. The group size never varies, as PoCL compiles again for each.
    pub fn grid(&self, width: usize, height: usize) -> Grid {
        Grid::covering([width, height], [self.group_width(), 1])
    }

    pub fn group_width(&self) -> usize {
        self.target.limits.work_group_size.min(128)
    }

    /// A work-item for each `Shape::lanes` elements of a row.
    pub fn lane_grid(&self, width: usize, height: usize) -> Grid {
        self.grid(width.div_ceil(self.target.shape.lanes()), height)
    }
}
