//! cl-sys always passes `-lOpenCL`. Wavefall loads OpenCL at run time, so an empty archive
//! satisfies the linker and the program builds and starts with no driver installed.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const PUBLIC_RECORDINGS: &str = "../shared/recordings/expected.tsv";

fn main() -> io::Result<()> {
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    for name in ["libOpenCL.a", "OpenCL.lib"] {
        fs::write(folder.join(name), "!<arch>\n")?;
    }
    println!("cargo::rustc-link-search=native={}", folder.display());
    // The test layer shares this script, and a file that is missing there would rebuild it every time.
    println!("cargo::rerun-if-changed=Cargo.toml");

    // The test of the public recordings is ignored without them. A package has no tests, and does not look.
    println!("cargo::rustc-check-cfg=cfg(has_public_recordings)");
    if Path::new("tests/suite").is_dir() && Path::new(PUBLIC_RECORDINGS).is_file() {
        println!("cargo::rustc-cfg=has_public_recordings");
        println!("cargo::rerun-if-changed={PUBLIC_RECORDINGS}");
    }
    Ok(())
}
