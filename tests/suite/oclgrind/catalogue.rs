//! The kernels that the `.cl` files define.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use regex_lite::Regex;
use wavefall::fft::Shape;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    /// As a program's source names it.
    pub file: String,
    pub name: String,
}

impl Entry {
    pub fn is_in(&self, shape: Shape) -> bool {
        match shape {
            Shape::Groups => !self.file.ends_with("_lanes.cl"),
            // In lanes, `count_levels` fades and adds by itself.
            Shape::Lanes => !self.file.ends_with("_groups.cl") && self.name != "fade_and_add",
        }
    }
}

pub fn entry_points() -> BTreeSet<Entry> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    ["kernels", "examples"].into_iter().flat_map(|folder| entries_under(&root.join(folder), "")).collect()
}

fn entries_under(folder: &Path, prefix: &str) -> Vec<Entry> {
    let mut entries = Vec::new();
    for item in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let file = format!("{prefix}{}", item.file_name().display());
        if item.path().is_dir() {
            entries.extend(entries_under(&item.path(), &format!("{file}/")));
        } else if file.ends_with(".cl") {
            let names = kernel_names(&fs::read_to_string(item.path()).unwrap());
            entries.extend(names.into_iter().map(|name| Entry { file: file.clone(), name }));
        }
    }
    entries
}

/// Every void function counts unless it is marked as a helper, so no way of writing `kernel` can hide one.
fn kernel_names(source: &str) -> Vec<String> {
    let function = Regex::new(r"(INLINE\s+|static\s+(?:inline\s+)?)?\bvoid\s+([\w#]+)\s*\(").unwrap();
    let mut names = Vec::new();
    for found in function.captures_iter(source).filter(|found| found.get(1).is_none()) {
        let Some((prefix, _)) = found[2].split_once("##") else {
            names.push(found[2].to_owned());
            continue;
        };
        // The macro around it makes a kernel at each use, and names that after its first argument.
        let (_, definition) = source[..found.get(0).unwrap().start()].rsplit_once("#define ").unwrap();
        let uses = Regex::new(&format!(r"(?m)^\s*{}\((\w+)", definition.split('(').next().unwrap())).unwrap();
        names.extend(uses.captures_iter(source).map(|used| format!("{prefix}{}", &used[1])));
    }
    names
}

#[test]
fn kernels_are_found_however_they_are_written() {
    let source = "
        INLINE void helper(void) {}
        static inline void another(void) {}
        kernel void plain(int a) {}
        TILE_KERNEL void tiled(int a) {}
        __kernel __attribute__((reqd_work_group_size(1, 1, 1)))
        void sized (int a) {}
        #define MAKE(name, Type) kernel void load_##name(Type a) {}
        MAKE(signed, int)
        MAKE(float, float)";
    assert_eq!(kernel_names(source), ["plain", "tiled", "sized", "load_signed", "load_float"]);
}
