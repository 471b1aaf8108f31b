//! `examples/share_fft.rs`, and the page that walks through it.

use std::env;
use std::path::PathBuf;

use wavefall::gpu::interop::{Interop, InteropChoice};
use wavefall::gpu::opencl::PixelFormat;
use wavefall::gpu::opengl::open_offscreen;
use wavefall::gpu::platform::BindingChoice;

use crate::program::{Desk, Ran, has_real_sharing};

const PAGE: &str = include_str!("../../docs/sharing.md");

/// `WAVEFALL_EXAMPLE` names another binary.
fn example() -> PathBuf {
    let beside_the_tests = || env::current_exe().unwrap().with_file_name("../examples/share_fft");
    let path = env::var_os("WAVEFALL_EXAMPLE").map_or_else(beside_the_tests, Into::into);
    path.canonicalize().expect("run `cargo build --examples`, or name the example in WAVEFALL_EXAMPLE")
}

fn run_example(desk: &Desk) -> Ran {
    Ran(desk.tool(example()).arg("sweep.png").output().unwrap())
}

fn assert_draws_the_sweep(desk: &Desk, path: &str) {
    let printed = run_example(desk).text();
    assert!(printed.starts_with(path) && PAGE.contains(&printed), "{printed}");
    let picture = desk.picture("sweep.png");
    assert_eq!(picture.dimensions(), (128, 64));
    assert!(picture.enumerate_pixels().all(|(x, y, pixel)| pixel.0 == [if x == 2 * y { 255 } else { 0 }; 3]));
}

#[test]
fn the_example_paints_a_shared_texture_with_nothing_read_back() {
    let desk = Desk::new().with_sharing();
    assert_draws_the_sweep(&desk, "shared path: 0 bytes");
    // The first is the proof of sharing.
    assert!(has_real_sharing() || desk.hand_overs().len() == 2);
}

#[test]
fn emulated_the_example_copies_when_the_driver_scrambles() {
    assert_draws_the_sweep(&Desk::new().with_layer().env("WAVEFALL_LAYER_FAULT", "wrong-pitch"), "copy path");
}

#[test]
fn the_pages_code_is_the_examples() {
    let unindented = |code: &str| code.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    for (language, source) in
        [("rust", include_str!("../../examples/share_fft.rs")), ("c", include_str!("../../examples/share_fft.cl"))]
    {
        let excerpts: Vec<_> =
            PAGE.split("```").filter_map(|block| block.strip_prefix(&format!("{language}\n"))).collect();
        assert!(!excerpts.is_empty());
        for excerpt in excerpts {
            assert!(unindented(source).contains(&unindented(excerpt)), "{excerpt}");
        }
    }
}

/// `src/gpu/opencl/tests.rs` holds the page to the other errors.
#[test]
fn the_page_quotes_the_error_for_an_unsized_texture() {
    let gl = open_offscreen(BindingChoice::Auto).unwrap();
    let interop = Interop::open(&gl, None, InteropChoice::Copy).unwrap().opened;
    let error = interop.texture(PixelFormat::Rgba8, [0, 64]).err().unwrap();
    assert!(PAGE.contains(&format!("`{error}`")), "{error}");
}
