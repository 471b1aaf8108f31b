//! The source keeps to the map in `docs/architecture.md`.

use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

#[test]
fn imports_go_only_down_the_map() {
    let map = fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let first_cells = map
        .lines()
        .filter(|line| line.starts_with("| `"))
        .filter_map(|line| line.strip_prefix("| ")?.split('|').next());
    let modules: Vec<_> =
        first_cells.flat_map(|cell| cell.split('`').filter_map(|word| word.strip_suffix('/'))).collect();
    let folders = fs::read_dir(root().join("src")).unwrap().filter(|entry| entry.as_ref().unwrap().path().is_dir());
    assert_eq!(modules.len(), folders.count(), "{modules:?}");

    let import = Regex::new(r"crate::(\{|\w+)").unwrap();
    for (place, module) in modules.iter().enumerate() {
        for file in files_under(&root().join("src").join(module)) {
            for found in import.captures_iter(&fs::read_to_string(&file).unwrap()) {
                let is_upward = &found[1] == "{" || modules[..place].contains(&&found[1]);
                let is_device_in_source = *module == "source" && &found[1] == "gpu";
                assert!(!is_upward && !is_device_in_source, "{} uses {}", file.display(), &found[0]);
            }
        }
    }
}

#[test]
fn and_one_way_within_the_safe_layer() {
    let parts = ["interop", "opengl", "opencl", "platform"];
    for (place, part) in parts.iter().enumerate() {
        for file in files_under(&root().join("src/gpu").join(part)) {
            let text = fs::read_to_string(&file).unwrap();
            let upward = parts[..place].iter().find(|above| text.contains(&format!("crate::gpu::{above}")));
            assert_eq!(upward, None, "{}", file.display());
        }
    }
}

#[test]
fn only_these_files_lift_the_ban_on_unsafe_code() {
    let mut lifting = files_under(&root().join("src"));
    lifting.retain(|file| fs::read_to_string(file).unwrap().contains("unsafe_code"));
    lifting.sort();
    assert_eq!(
        lifting,
        [
            "doctor/checks/compute.rs",
            "doctor/checks/errors.rs",
            "gpu/mod.rs",
            "lib.rs",
            "process/system.rs",
            "source/live/soapy/binding.rs"
        ]
        .map(|name| root().join("src").join(name))
    );
    assert!(fs::read_to_string(root().join("src/lib.rs")).unwrap().contains("#![deny(unsafe_code)]"));
}
