//! A compiler that gets one pattern wrong fails that pattern's check, and the analysis that rests on it.

use super::expect;
use crate::doctor::{faulty, text};

#[test]
fn emulated_a_wrong_swap_fails_its_pattern_and_the_analysis_in_groups() {
    let failing = ["compute/struct-swap", "compute/two-float-sum", "compute/analysis-groups"];
    let passing = ["compute/vector-shuffle", "compute/local-barrier", "compute/atomics", "compute/saturation"];
    let run = expect(&faulty("wrong-swap,fast-math"), "", &failing, &passing);
    assert!(text(&run.check("compute/struct-swap")["detail"]).contains("struct { float re, im; }"));
}

#[test]
fn emulated_a_wrong_shuffle_fails_its_pattern_and_the_analysis_in_lanes() {
    let failing = ["compute/vector-struct-swap", "compute/vector-shuffle", "compute/analysis-lanes"];
    expect(&faulty("wrong-lanes,wrong-shuffle"), "", &failing, &["compute/struct-swap"]);
}

#[test]
fn emulated_barriers_atomics_and_saturation_have_their_own_checks() {
    expect(&faulty("no-barrier"), "", &["compute/local-barrier"], &["compute/saturation"]);
    let failing = ["compute/atomics", "compute/saturation"];
    expect(&faulty("lost-atomics,no-saturation"), "", &failing, &["compute/two-float-sum"]);
}
