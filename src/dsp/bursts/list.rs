//! A list of bursts that holds each once, however often its samples are searched.

use super::Burst;

/// How many neighbours in the list a burst is compared with.
const NEIGHBOURS: usize = 64;

/// Merges `found` into the sorted `list`. A burst that is already there grows to cover both. Returns how many were new.
pub fn add_once(list: &mut Vec<Burst>, mut found: Vec<Burst>) -> usize {
    found.sort_by(Burst::order);
    let Some(first) = found.first() else { return 0 };
    let (before, untouched) = (list.len(), list.partition_point(|known| known.order(first).is_lt()));
    let mut rest: Vec<_> = list.drain(untouched..).map(|known| (known, false)).collect();
    rest.extend(found.into_iter().map(|burst| (burst, true)));
    rest.sort_by(|a, b| a.0.order(&b.0));
    let mut since_new = NEIGHBOURS;
    for (burst, is_new) in rest {
        since_new = if is_new { 0 } else { since_new + 1 };
        let mut near = list.iter_mut().rev().take(if since_new < NEIGHBOURS { NEIGHBOURS } else { 0 });
        match near.find(|known| known.is_same(&burst)) {
            Some(known) => known.absorb(&burst),
            None => list.push(burst),
        }
    }
    list.len().saturating_sub(before)
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;
    use crate::dsp::axis::Band;

    /// Its splatter covers every other.
    fn burst(samples: Range<u64>, at: f64) -> Burst {
        Burst { samples, band: Band { low: -9.0, high: 9.0 }, core: Band { low: at, high: at + 1.0 }, peak_power: 1.0 }
    }

    #[test]
    fn a_coarser_search_finds_the_same_burst_but_a_click_is_not_the_carrier_under_it() {
        let wide = |samples| Burst { core: Band { low: -8.0, high: 8.0 }, ..burst(samples, 0.0) };
        let added = |samples| add_once(&mut vec![burst(100..200, 0.0)], vec![wide(samples)]);
        assert_eq!([105..195, 150..155].map(added), [0, 1]);
    }

    #[test]
    fn a_burst_that_is_found_again_or_in_part_is_listed_once() {
        let mut list = Vec::new();
        assert_eq!(add_once(&mut list, vec![burst(50..90, 0.0), burst(100..120, 0.0), burst(100..120, 0.0)]), 2);
        assert_eq!(add_once(&mut list, vec![burst(10..90, 0.0), burst(100..120, 5.0), burst(105..120, 0.0)]), 1);
        assert_eq!(list, [burst(10..90, 0.0), burst(100..120, 0.0), burst(100..120, 5.0)]);
    }
}
