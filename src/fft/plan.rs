//! How a length is cut into stages for a device. Plain data: nothing here runs.

use std::fmt;

use super::{Seating, Tile};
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

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Groups => "groups",
            Self::Lanes => "lanes",
        })
    }
}

/// What a plan needs to know of a device.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub shape: Shape,
    pub limits: Limits,
    /// A CPU gets smaller jobs, whichever shape it uses.
    pub is_cpu: bool,
    /// About how many points a work-item holds in registers, and so the largest radix.
    pub points_per_item: usize,
}

/// Drivers keep a little local memory for themselves.
const LOCAL_RESERVE_BYTES: usize = 256;

impl Target {
    pub fn of(device: &Device) -> Self {
        let is_cpu = device.kind == DeviceKind::Cpu;
        let (shape, points_per_item) = match device.limits.vector_floats {
            // Mesa's llvmpipe reports no vector width. It fills its vectors with work-items, as a GPU does, and its
            // compile time grows with the square of a kernel's registers.
            ..=1 if is_cpu => (Shape::Groups, 4),
            _ if is_cpu => (Shape::Lanes, 16),
            _ => (Shape::Groups, 16),
        };
        Self { shape, limits: device.limits, is_cpu, points_per_item }
    }

    /// Rules out `lanes` on llvmpipe, which would take a quarter of an hour to compile so many registers.
    pub fn can_compile(&self, shape: Shape) -> bool {
        shape == Shape::Groups || self.points_per_item >= Shape::Lanes.lanes()
    }

    /// The most points that one launch may transform. At a few tens of milliseconds on the
    /// slowest GPUs, this stays far from any display's watchdog.
    pub fn points_per_launch(&self) -> usize {
        (self.limits.compute_units << 21).min(1 << 28)
    }

    /// The most points that wait in global memory between two launches.
    pub fn scratch_points(&self) -> usize {
        let affordable = self.limits.allocation_bytes.min(self.limits.global_memory_bytes / 32) / 8;
        self.points_per_launch().min(affordable as usize)
    }

    pub fn usable_local_bytes(&self) -> usize {
        (self.limits.local_memory_bytes as usize).saturating_sub(LOCAL_RESERVE_BYTES)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// The points of a line are neighbours in memory, as in the rows of a picture.
    Rows,
    /// The lines are neighbours in memory, as in its columns.
    Columns,
}

/// The stages of a transform. Each is one tile, and makes one trip through global memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    pub stages: Vec<Tile>,
    pub layout: Layout,
}

impl Plan {
    /// Plans a transform of `length` points. If that has a prime factor above 7, the plan is for the power of two that
    /// Bluestein's method pads it to, and for rows, because the padded copy is always laid out in rows.
    pub fn new(length: usize, layout: Layout, target: &Target) -> Self {
        let Some(primes) = prime_factors(length) else {
            return Self::new((2 * length - 1).next_power_of_two(), Layout::Rows, target);
        };
        let seating = |stage, count| match layout {
            Layout::Rows if count == 1 => Seating::ALONG,
            // A first stage reads neighbouring parts, and writes each part's bins side by side.
            Layout::Rows if stage == 0 => Seating { across_in: true, across_out: false },
            _ => Seating::ACROSS,
        };
        let mut count = 1;
        loop {
            let tile = |(stage, length)| Tile::for_stage(length, seating(stage, count), target);
            if let Some(stages) = balanced_products(&primes, count).into_iter().enumerate().map(tile).collect() {
                return Self { stages, layout };
            }
            count += 1;
        }
    }

    pub fn padded_length(&self) -> usize {
        self.stages.iter().map(|tile| tile.length).product()
    }
}

/// The prime factors, largest first, or `None` if one is above 7.
pub(super) fn prime_factors(mut length: usize) -> Option<Vec<usize>> {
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
            is_cpu: shape == Shape::Lanes,
            points_per_item: 16,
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
                let points_per_item = if local_kib == 32 && length % 3 == 0 { 4 } else { 16 };
                let plan = Plan::new(length, layout, &Target { points_per_item, ..target(shape, local_kib, group) });
                assert!(plan.padded_length() == length || plan.padded_length() >= 2 * length - 1);
                for tile in &plan.stages {
                    let layer = tile.layer_length();
                    let pitch = if shape == Shape::Groups { tile.line_pitch() } else { layer + layer / 256 };
                    assert!(pitch * tile.lines * 8 <= (local_kib << 10) as usize, "{tile:?}");
                    assert!(tile.group_size(shape) <= group, "{tile:?}");
                    assert_eq!(tile.radices.iter().product::<usize>() * tile.depth, tile.length);
                    assert!(tile.radices.len() <= Tile::MOST_PASSES);
                }
            }
        }
    }

    #[test]
    fn an_oversized_tile_fits_its_device_or_is_refused() {
        let tile = Tile::oversized(5000, &target(Shape::Groups, 48, 1024)).unwrap();
        assert_eq!((tile.radices, tile.items), (vec![10, 25, 20], 250));
        for (length, local_kib, group) in [(5000, 32, 1024), (5000, 48, 128), (5001, 48, 1024), (8000, 1024, 1024)] {
            assert_eq!(Tile::oversized(length, &target(Shape::Groups, local_kib, group)), None);
        }
    }

    #[test]
    fn plans_take_the_fewest_trips_through_memory() {
        let gpu = target(Shape::Groups, 48, 1024);
        assert_eq!(Plan::new(4096, Layout::Rows, &gpu).stages[0].radices, [16, 16, 16]);
        assert_eq!(lengths(&Plan::new(1 << 20, Layout::Rows, &gpu)), [1024, 1024]);
        assert_eq!(lengths(&Plan::new(1009, Layout::Rows, &gpu)), [2048]);
        assert_eq!(lengths(&Plan::new(16384, Layout::Rows, &gpu)), [16384]);
        assert_eq!(lengths(&Plan::new(16384, Layout::Rows, &target(Shape::Groups, 32, 256))), [128, 128]);
    }
}
