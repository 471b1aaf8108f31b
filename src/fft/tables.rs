//! Twiddle factors, computed in double precision and rounded once.

use std::f64::consts::TAU;

use num_complex::{Complex32, Complex64};

use super::Tile;

/// `exp(-2 pi i step / period)`.
fn turn(step: u64, period: u64) -> Complex32 {
    let exact = Complex64::cis(-TAU * (step % period) as f64 / period as f64);
    Complex32::new(exact.re as f32, exact.im as f32)
}

/// The factors for a pass of `radix` that follows transforms of `span` points. They are indexed by `leg * span + k`, so
/// that neighbouring work-items read neighbouring entries.
pub fn pass_twiddles(radix: usize, span: usize) -> impl Iterator<Item = Complex32> {
    (0..radix).flat_map(move |leg| (0..span).map(move |k| turn((leg * k) as u64, (radix * span) as u64)))
}

/// The factors for all of a tile's passes. No pass needs entries for leg 0, so the earlier passes' entries go there.
pub fn tile_twiddles(tile: &Tile) -> Vec<Complex32> {
    let mut table = vec![Complex32::ONE];
    for &radix in tile.radices.iter().chain([&tile.depth]) {
        let span = table.len();
        table.extend(pass_twiddles(radix, span).skip(span));
    }
    table
}

/// For each residue in turn, the factors with which a tile gives every `parts`th bin of a line of `parts` tiles, from that
/// residue on. They are laid out as `tile_twiddles` are.
pub fn residue_twiddles(tile: &Tile, parts: usize) -> Vec<Complex32> {
    let of_residue = |residue: usize| {
        let mut table = vec![Complex32::ONE];
        for &radix in &tile.radices {
            let span = table.len();
            table.extend(pass_twiddles(radix, span * parts).skip(span * parts + residue).step_by(parts));
        }
        table
    };
    (0..parts).flat_map(of_residue).collect()
}

/// The roots of unity `exp(-2 pi i n / length)`.
pub fn roots(length: usize) -> Vec<Complex32> {
    (0..length as u64).map(|n| turn(n, length as u64)).collect()
}

/// The factors that turn a half-length complex transform into the `length / 2 + 1` bins of a real one.
pub fn real_turns(length: usize) -> Vec<Complex32> {
    (0..=length as u64 / 2).map(|k| turn(k, length as u64)).collect()
}

/// Bluestein's `exp(-pi i n^2 / length)`.
pub fn chirp(length: usize) -> Vec<Complex32> {
    (0..length as u64).map(|n| turn(n * n, 2 * length as u64)).collect()
}

/// What Bluestein's method convolves with: the conjugate of `chirp` on both sides of point 0, in a line of `padded`.
pub fn chirp_filter(chirp: &[Complex32], padded: usize) -> Vec<Complex32> {
    let mut filter = vec![Complex32::ZERO; padded];
    for (n, value) in chirp.iter().enumerate() {
        filter[n] = value.conj();
        filter[(padded - n) % padded] = value.conj();
    }
    filter
}
