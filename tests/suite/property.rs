//! Running a property on seeded cases.
//!
//! `PROPTEST_CASES`, `PROPTEST_RNG_SEED` and `WAVEFALL_PROPERTY_SIZES` (with commas) widen the search.

use std::env;

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

/// `property` panics to fail, and is then tried on simpler cases.
#[track_caller]
pub fn for_all<S: Strategy>(cases: u32, strategy: S, property: impl Fn(S::Value)) {
    let mut config = ProptestConfig { failure_persistence: None, max_shrink_iters: 100, ..ProptestConfig::default() };
    if env::var_os("PROPTEST_CASES").is_none() {
        config.cases = cases;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    let outcome = TestRunner::new(config).run(&strategy, |case| {
        property(case);
        Ok(())
    });
    if let Err(failure) = outcome {
        panic!("{failure}");
    }
}

/// PoCL takes seconds to compile each size, so `usual` are those that other tests compile anyway.
pub fn sizes(usual: &[usize]) -> impl Strategy<Value = usize> + use<> {
    let chosen = env::var("WAVEFALL_PROPERTY_SIZES").ok();
    let parse = |list: String| list.split(',').map(|size| size.parse().unwrap()).collect();
    prop::sample::select(chosen.map_or(usual.to_vec(), parse))
}
