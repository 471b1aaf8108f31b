//! A compiler that gets one pattern wrong fails that pattern's check, and the analysis that rests on it.

use super::expect;
use crate::doctor::{faulty, text};

#[test]
fn emulated_a_wrong_swap_fails_its_pattern_and_the_analysis_in_its_shape() {
    let failing = ["compute/vector-struct-swap", "compute/analysis-lanes"];
    expect(&faulty("wrong-lanes"), "", &failing, &["compute/struct-swap"]);
    let failing = ["compute/struct-swap", "compute/analysis-groups"];
    let run = expect(&faulty("wrong-swap"), "", &failing, &["compute/vector-shuffle"]);
    assert!(text(&run.check("compute/struct-swap")["detail"]).contains("struct { float re, im; }"));
}

#[test]
fn emulated_each_small_pattern_has_its_own_check() {
    let first = ["compute/vector-shuffle", "compute/atomics", "compute/saturation"];
    let second = ["compute/local-barrier", "compute/two-float-sum"];
    expect(&faulty("wrong-shuffle,lost-atomics,no-saturation"), "", &first, &second);
    expect(&faulty("no-barrier,fast-math"), "", &second, &[first[0], first[2]]);
}
