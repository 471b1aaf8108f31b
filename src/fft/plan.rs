//! How a length is cut into stages and passes for a device. Plain data: nothing here runs.

use crate::gpu::opencl::{Device, DeviceKind, Limits};

pub const LARGEST_LENGTH: usize = 1 << 22;

/// The two ways in which kernels are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    /// For GPUs: a work-group shares each transform through local memory.
    Groups,
    /// For CPUs: one work-item runs 16 transforms in the lanes of its vectors.
    Lanes,
}

impl Shape {
    pub const ALL: [Self; 2] = [Self::Groups, Self::Lanes];

    pub fn lanes(self) -> usize {
        match self {
            Self::Groups => 1,
            Self::Lanes => 16,
        }
    }
}

/// What a plan needs to know of a device.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub shape: Shape,
    pub limits: Limits,
}

/// The longest tile that has been worth its registers or its cache.
const LONGEST_TILE: usize = 4096;
const POINTS_PER_ITEM: usize = 16;
/// Four neighbouring points fill the smallest piece that a GPU reads from memory.
const FEWEST_LINES_ACROSS: usize = 4;
/// Drivers keep a little local memory for themselves.
const LOCAL_RESERVE_BYTES: usize = 256;

impl Target {
    /// `WAVEFALL_KERNEL_SHAPE=groups` or `lanes` overrides the shape.
    pub fn of(device: &Device) -> Self {
        let shape = match std::env::var("WAVEFALL_KERNEL_SHAPE").as_deref() {
            Ok("groups") => Shape::Groups,
            Ok("lanes") => Shape::Lanes,
            _ if device.kind == DeviceKind::Cpu => Shape::Lanes,
            _ => Shape::Groups,
        };
        Self { shape, limits: device.limits }
    }

    /// The most points that one launch may transform. At a few tens of milliseconds on the
    /// slowest GPUs, this stays far from any display's watchdog.
    pub fn points_per_launch(&self) -> usize {
        (self.limits.compute_units << 21).min(1 << 28)
    }

    pub fn usable_local_bytes(&self) -> usize {
        (self.limits.local_memory_bytes as usize).saturating_sub(LOCAL_RESERVE_BYTES)
    }

    /// The points that a work-group, or each lane of a work-item, can hold with padding.
    fn tile_capacity(&self) -> usize {
        let points = self.usable_local_bytes() / size_of::<[f32; 2]>();
        let capacity = match self.shape {
            Shape::Groups => (points * 16 / 17).min(self.limits.work_group_size * POINTS_PER_ITEM),
            Shape::Lanes => points / 16 * 256 / 257,
        };
        capacity.clamp(7 * FEWEST_LINES_ACROSS, LONGEST_TILE)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// The points of a line are neighbours in memory, as in the rows of a picture.
    Rows,
    /// The lines are neighbours in memory, as in its columns.
    Columns,
}

/// A transform that fits local memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tile {
    pub length: usize,
    pub radices: Vec<usize>,
    /// Work-items for each transform.
    pub items: usize,
    /// Transforms in each work-group.
    pub lines: usize,
    /// Whether neighbouring work-items belong to neighbouring transforms.
    pub across: bool,
}

impl Tile {
    pub const MOST_PASSES: usize = 8;

    /// The tile for a whole line, if one can hold it.
    pub fn whole(length: usize, target: &Target) -> Option<Self> {
        (length <= target.tile_capacity() && prime_factors(length).is_some()).then(|| Self::new(length, false, target))
    }

    fn new(length: usize, across: bool, target: &Target) -> Self {
        let twos = length.trailing_zeros() as usize;
        let mut radices = vec![16; twos / 4];
        radices.extend(Some(1 << (twos % 4)).filter(|&radix| radix > 1));
        radices.extend(prime_factors(length >> twos).unwrap_or_default());
        let (items, lines) = match target.shape {
            Shape::Lanes => (1, Shape::Lanes.lanes()),
            Shape::Groups => {
                let items = length.div_ceil(POINTS_PER_ITEM);
                let group = target.limits.work_group_size.min(LONGEST_TILE / POINTS_PER_ITEM);
                (items, 1 << (target.tile_capacity() / length).min(group / items).max(1).ilog2())
            }
        };
        Self { length, radices, items, lines, across }
    }

    pub fn group_size(&self, shape: Shape) -> usize {
        match shape {
            Shape::Groups => self.items * self.lines,
            Shape::Lanes => 1,
        }
    }

    /// The registers that the fullest pass needs.
    pub fn points_per_item(&self) -> usize {
        self.radices.iter().map(|radix| (self.length / radix).div_ceil(self.items) * radix).max().unwrap_or(1)
    }
}

/// One trip through global memory for each tile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    pub stages: Vec<Tile>,
    pub layout: Layout,
}

impl Plan {
    /// A length with a prime factor above 7 is planned at the power of two that Bluestein's
    /// method pads it to, and in rows whatever the layout, as the padded copy is ours.
    pub fn new(length: usize, layout: Layout, target: &Target) -> Self {
        let Some(primes) = prime_factors(length) else {
            return Self::new((2 * length - 1).next_power_of_two(), Layout::Rows, target);
        };
        let capacity = target.tile_capacity();
        let strided_capacity = match target.shape {
            Shape::Groups => capacity / FEWEST_LINES_ACROSS,
            Shape::Lanes => capacity,
        };
        if length <= if layout == Layout::Rows { capacity } else { strided_capacity } {
            return Self { stages: vec![Tile::new(length, layout == Layout::Columns, target)], layout };
        }
        let mut count = 2;
        loop {
            let lengths = balanced_products(&primes, count);
            if lengths.iter().all(|&length| length <= strided_capacity) {
                return Self {
                    stages: lengths.into_iter().map(|length| Tile::new(length, true, target)).collect(),
                    layout,
                };
            }
            count += 1;
        }
    }

    pub fn padded_length(&self) -> usize {
        self.stages.iter().map(|tile| tile.length).product()
    }
}

/// Largest first, or `None` if one is above 7.
fn prime_factors(mut length: usize) -> Option<Vec<usize>> {
    let mut factors = Vec::new();
    for prime in [7, 5, 3, 2] {
        while length > 1 && length.is_multiple_of(prime) {
            factors.push(prime);
            length /= prime;
        }
    }
    (length == 1).then_some(factors)
}

fn balanced_products(factors: &[usize], count: usize) -> Vec<usize> {
    let mut products = vec![1; count];
    for factor in factors {
        if let Some(smallest) = products.iter_mut().min() {
            *smallest *= factor;
        }
    }
    products
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(shape: Shape, local_kib: u64, work_group_size: usize) -> Target {
        Target {
            shape,
            limits: Limits {
                local_memory_bytes: local_kib << 10,
                work_group_size,
                compute_units: 24,
                ..Limits::default()
            },
        }
    }

    fn lengths(plan: &Plan) -> Vec<usize> {
        plan.stages.iter().map(|tile| tile.length).collect()
    }

    #[test]
    fn every_plan_fits_its_device() {
        let targets = [(48, 1024), (32, 256), (16, 64), (1024, 4096)];
        let sizes = (1..=5000).chain((13..=22).map(|bits| 1 << bits)).chain([
            48_000,
            3_usize.pow(13),
            7_usize.pow(7),
            4_194_301,
        ]);
        for (length, (local_kib, group)) in sizes.flat_map(|length| targets.map(|limits| (length, limits))) {
            for (shape, layout) in
                Shape::ALL.into_iter().flat_map(|shape| [(shape, Layout::Rows), (shape, Layout::Columns)])
            {
                let plan = Plan::new(length, layout, &target(shape, local_kib, group));
                assert!(plan.padded_length() == length || plan.padded_length() >= 2 * length - 1);
                for tile in &plan.stages {
                    let padding = tile.length / if shape == Shape::Groups { 16 } else { 256 };
                    assert!((tile.length + padding) * tile.lines * 8 <= (local_kib << 10) as usize, "{tile:?}");
                    assert!(tile.group_size(shape) <= group, "{tile:?}");
                    assert_eq!(tile.radices.iter().product::<usize>(), tile.length);
                    assert!(tile.radices.len() <= Tile::MOST_PASSES);
                }
            }
        }
    }

    #[test]
    fn plans_take_the_fewest_trips_through_memory() {
        let gpu = target(Shape::Groups, 48, 1024);
        assert_eq!(Plan::new(4096, Layout::Rows, &gpu).stages[0].radices, [16, 16, 16]);
        assert_eq!(lengths(&Plan::new(1 << 20, Layout::Rows, &gpu)), [1024, 1024]);
        assert_eq!(lengths(&Plan::new(1009, Layout::Rows, &gpu)), [2048]);
        assert_eq!(lengths(&Plan::new(4096, Layout::Rows, &target(Shape::Groups, 32, 256))), [64, 64]);
    }
}
