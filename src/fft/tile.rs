//! A transform that one work-group, or one lane of a work-item, does without global memory.

use super::plan::prime_factors;
use super::{Shape, Target};

/// Layers longer than this cost more in registers or cache than they save.
const LONGEST_LAYER: usize = 4096;
const RADICES: [usize; 14] = [25, 20, 16, 15, 14, 12, 10, 8, 7, 6, 5, 4, 3, 2];
/// The points that each work-item of a GPU usually holds.
const USUAL_POINTS: usize = 16;
/// Odd radices up to this are always allowed, even if they exceed `Target::points_per_item`.
const LARGEST_PRIME: usize = 7;
/// Four neighbouring points fill the smallest piece that a GPU reads from memory.
const FEWEST_LINES_ACROSS: usize = 4;
/// Local memory serves this many points at once, if they are in different banks.
const BANKS: usize = 16;

/// How work-items are assigned, for reading and for writing. *Across*, neighbouring work-items belong to neighbouring
/// transforms. *Along*, they take neighbouring points of one transform.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seating {
    pub across_in: bool,
    pub across_out: bool,
}

impl Seating {
    pub const ALONG: Self = Self { across_in: false, across_out: false };
    pub const ACROSS: Self = Self { across_in: true, across_out: true };
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tile {
    pub length: usize,
    /// The radix of each pass of one layer.
    pub radices: Vec<usize>,
    /// The number of layers: shorter transforms that take turns in local memory, and meet in a last pass in registers.
    pub depth: usize,
    /// Work-items for each transform.
    pub items: usize,
    /// Transforms in each work-group.
    pub lines: usize,
    pub seating: Seating,
}

impl Tile {
    pub const MOST_PASSES: usize = 8;

    /// A tile of one layer for a whole line, or `None` if the line is too long or has a prime factor above 7.
    pub fn whole(length: usize, seating: Seating, target: &Target) -> Option<Self> {
        (length <= capacity(target) && prime_factors(length).is_some())
            .then(|| Self::layered(length, 1, seating, target))
    }

    /// A GPU's tile of one line that is too long for `whole`, if larger radices keep it to three passes and as few
    /// work-items.
    pub fn oversized(length: usize, target: &Target) -> Option<Self> {
        let (most_points, most_items) = (RADICES[0], target.limits.work_group_size.min(LONGEST_LAYER / USUAL_POINTS));
        // The first pass writes at a stride of its radix, and the smallest crowds the fewest points into one bank.
        let choices = RADICES.into_iter().flat_map(|second| RADICES.map(|last| [length / second / last, second, last]));
        let mut tiles = choices.filter(|radices| RADICES.contains(&radices[0])).map(|radices| {
            let tile = Self { length, radices: radices.into(), depth: 1, items: 1, lines: 1, seating: Seating::ALONG };
            Self { items: tile.busiest_items(most_items, most_points), ..tile }
        });
        tiles.find(|tile| {
            length > LONGEST_LAYER
                && tile.radices.iter().product::<usize>() == length
                && tile.items <= most_items
                && tile.points_per_item() <= most_points
                && tile.line_pitch() * size_of::<[f32; 2]>() <= target.usable_local_bytes()
        })
    }

    /// The layers that a GPU's registers hold. OpenCL reports no such limit, but the GPUs with the largest work-groups
    /// have the most.
    pub fn most_layers(target: &Target) -> usize {
        match target.limits.work_group_size {
            _ if target.points_per_item < USUAL_POINTS => 1,
            1024.. => 4,
            _ => 2,
        }
    }

    /// A tile that holds `length` points, and enough lines of them if they are strided.
    pub(super) fn for_stage(length: usize, seating: Seating, target: &Target) -> Option<Self> {
        let (fewest_lines, deepest) = match target.shape {
            Shape::Lanes => (1, 1),
            Shape::Groups => {
                (if seating == Seating::ALONG { 1 } else { FEWEST_LINES_ACROSS }, Self::most_layers(target))
            }
        };
        let fits = |&depth: &usize| {
            depth <= deepest && length.is_multiple_of(depth) && length / depth * fewest_lines <= capacity(target)
        };
        // Once strided lines need layers at all, deeper ones make room for more neighbours.
        let depths = if fewest_lines > 1 { [1, 4, 2] } else { [1, 2, 4] };
        depths.into_iter().find(fits).map(|depth| Self::layered(length / depth, depth, seating, target))
    }

    /// A tile of `depth` layers of `layer` points, whether or not local memory holds one.
    pub fn layered(layer: usize, depth: usize, seating: Seating, target: &Target) -> Self {
        let radices = fewest_passes(layer, target.points_per_item);
        let mut tile = Self { length: layer * depth, radices, depth, items: 1, lines: target.shape.lanes(), seating };
        if target.shape == Shape::Groups {
            let group = target.limits.work_group_size.min(LONGEST_LAYER / target.points_per_item);
            tile.items = tile.busiest_items(group, target.points_per_item);
            tile.lines = 1 << (group / tile.items).max(1).ilog2();
            while tile.lines > 1 && tile.lines * tile.line_pitch() * size_of::<[f32; 2]>() > target.usable_local_bytes()
            {
                tile.lines /= 2;
            }
        }
        tile
    }

    /// The number of work-items that leaves the fewest idle, over all passes.
    fn busiest_items(&self, most: usize, points_per_item: usize) -> usize {
        let layer = self.layer_length();
        let fewest = layer.div_ceil(points_per_item);
        let one_butterfly_each = self.radices.iter().map(|radix| layer / radix).filter(|&items| items <= most);
        let work = |items: usize| -> usize {
            self.radices.iter().map(|radix| (layer / radix).next_multiple_of(items) * radix).sum()
        };
        one_butterfly_each.fold(fewest, |best, items| if work(items) < work(best) { items } else { best })
    }

    pub fn layer_length(&self) -> usize {
        self.length / self.depth
    }

    /// Whether local memory gets spare points. After any other first radix they cost more in addresses than they save.
    pub fn is_padded(&self) -> bool {
        self.radices.first().is_some_and(|radix| radix.is_power_of_two())
    }

    /// Points from one line to the next in a work-group's local memory.
    pub fn line_pitch(&self) -> usize {
        let padded = self.layer_length() + self.layer_length() / BANKS;
        if self.seating == Seating::ALONG || self.lines == 1 {
            return padded;
        }
        // An odd number of these steps gives each line banks of its own.
        let step = (BANKS / self.lines).max(1);
        (padded.div_ceil(step) | 1) * step
    }

    pub fn group_size(&self, shape: Shape) -> usize {
        match shape {
            Shape::Groups => self.items * self.lines,
            Shape::Lanes => 1,
        }
    }

    /// The registers that the fullest pass of a layer needs.
    pub fn points_per_item(&self) -> usize {
        let registers = |radix: &usize| (self.layer_length() / radix).div_ceil(self.items) * radix;
        self.radices.iter().map(registers).max().unwrap_or(1)
    }
}

/// The shortest list of radices whose product is `length`, largest first. `length` has no prime factor above 7.
fn fewest_passes(length: usize, points_per_item: usize) -> Vec<usize> {
    fn search(length: usize, radices: &[usize]) -> Option<Vec<usize>> {
        let starting_with = |index: usize| {
            let radix = Some(radices[index]).filter(|&radix| length.is_multiple_of(radix))?;
            Some([vec![radix], search(length / radix, &radices[index..])?].concat())
        };
        if length == 1 { Some(Vec::new()) } else { (0..radices.len()).filter_map(starting_with).min_by_key(Vec::len) }
    }
    let fits = |&radix: &usize| radix <= points_per_item || (radix <= LARGEST_PRIME && radix % 2 == 1);
    search(length, &RADICES.into_iter().filter(fits).collect::<Vec<_>>()).unwrap_or_default()
}

/// The points that a work-group, or each lane of a work-item, can hold with padding.
fn capacity(target: &Target) -> usize {
    let points = target.usable_local_bytes() / size_of::<[f32; 2]>();
    let capacity = match target.shape {
        Shape::Groups => (points * BANKS / (BANKS + 1)).min(target.limits.work_group_size * target.points_per_item),
        Shape::Lanes => points / 16 * 256 / 257,
    };
    capacity.clamp(7 * FEWEST_LINES_ACROSS, LONGEST_LAYER)
}
