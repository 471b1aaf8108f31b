//! The files of a folder do not import each other in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex_lite::Regex;

/// The text of each module, by a path such as `crate::source::live`.
type Texts = BTreeMap<String, String>;

struct Module {
    /// The path behind each name that a `use` line brings in.
    names: BTreeMap<String, String>,
    /// The paths that it depends on. A re-export is among them only if the module uses the item too.
    paths: Vec<String>,
}

fn read_folder(folder: &Path, module: &str, texts: &mut Texts) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let stem = path.file_stem().unwrap().to_str().unwrap();
        let name = if stem == "mod" { module.to_owned() } else { format!("{module}::{stem}") };
        if path.is_dir() {
            read_folder(&path, &name, texts);
        } else if path.extension().is_some_and(|ending| ending == "rs") {
            texts.insert(name, fs::read_to_string(&path).unwrap());
        }
    }
}

/// Expands `a::{self, b::{c, d}}` into `a`, `a::b::c` and `a::b::d`.
fn flatten(tree: &str) -> Vec<String> {
    let (mut prefixes, mut paths) = (Vec::new(), Vec::new());
    for piece in tree.split_inclusive(['{', '}', ',']) {
        let text = piece.trim_end_matches(['{', '}', ',']).trim();
        if piece.ends_with('{') {
            prefixes.push(text);
        } else if !text.is_empty() {
            paths.push((prefixes.concat() + text).replace("::self", ""));
        }
        if piece.ends_with('}') {
            prefixes.pop();
        }
    }
    paths
}

/// Comments and unit tests are left out.
fn parse(text: &str) -> Module {
    let code = Regex::new(r"(?m)^\s*//.*|#\[cfg\(test\)\]\s*mod \w+ \{(?s:.*)").unwrap().replace_all(text, "");
    let use_line = Regex::new(r"(?m)^\s*(pub\S*(?: \S+\))? )?use ([^;]+);").unwrap();
    let body = use_line.replace_all(&code, "");
    let words: Vec<_> = body.split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':').collect();
    let mut paths: Vec<_> = words.iter().filter(|word| word.contains("::")).map(|&word| word.to_owned()).collect();
    let mut names = BTreeMap::new();
    for line in use_line.captures_iter(&code) {
        for item in flatten(&line[2]) {
            let (path, name) = item.split_once(" as ").unwrap_or((&item, item.rsplit("::").next().unwrap()));
            if line.get(1).is_none() || words.iter().any(|word| word.split("::").next() == Some(name)) {
                paths.push(path.to_owned());
            }
            names.insert(name.to_owned(), path.to_owned());
        }
    }
    Module { names, paths }
}

/// The module that defines what `path` means in the module `from`. Re-exports are followed.
fn definer(modules: &BTreeMap<&str, Module>, from: &str, path: &str) -> String {
    let mut here = from.to_owned();
    for word in path.split("::") {
        let child = format!("{here}::{word}");
        here = match word {
            "crate" => word.to_owned(),
            "self" => here,
            "super" => here.rsplit_once("::").unwrap().0.to_owned(),
            _ if modules.contains_key(child.as_str()) => child,
            _ => match modules.get(here.as_str()).and_then(|module| module.names.get(word)) {
                Some(origin) if origin.split("::").next() != Some(word) => definer(modules, &here, origin),
                _ => break,
            },
        };
    }
    here
}

/// The shortest cycle through each module that is in one, as in `a -> b -> a`.
fn cycles(texts: &Texts) -> Vec<String> {
    let modules: BTreeMap<_, _> = texts.iter().map(|(name, text)| (name.as_str(), parse(text))).collect();
    let imports_of = |(&name, module): (&&str, &Module)| {
        let definers = module.paths.iter().map(|path| definer(&modules, name, path));
        (name.to_owned(), definers.filter(|other| other != name && texts.contains_key(other)).collect())
    };
    let imports: BTreeMap<String, BTreeSet<String>> = modules.iter().map(imports_of).collect();
    let cycle_through = |start: &String| {
        let (mut routes, mut seen) = (vec![(start, start.clone())], BTreeSet::new());
        while !routes.is_empty() {
            let (last, route) = routes.remove(0);
            if imports[last].contains(start) {
                return Some(format!("{route} -> {start}"));
            }
            let unseen = imports[last].iter().filter(|&next| seen.insert(next));
            routes.extend(unseen.map(|next| (next, format!("{route} -> {next}"))));
        }
        None
    };
    texts.keys().filter_map(cycle_through).collect()
}

fn assert_no_cycle_in(folder: &str) {
    let mut texts = Texts::new();
    read_folder(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(folder),
        &format!("crate::{folder}"),
        &mut texts,
    );
    let found = cycles(&texts);
    assert!(found.is_empty(), "\n{}", found.join("\n").replace("crate::", ""));
}

#[test]
fn source_has_no_import_cycle() {
    assert_no_cycle_in("source");
}

#[test]
fn sims_has_no_import_cycle() {
    assert_no_cycle_in("sims");
}

#[test]
fn a_re_export_counts_as_an_import_of_the_file_that_defines_the_item() {
    let found = |parent: &str, second: &str| {
        let parent = format!("pub use a::A;\npub(crate) use self::b::{{B, Other as C}};\n{parent}");
        let texts =
            [("crate::top", parent.as_str()), ("crate::top::a", "use super::{C, Own};"), ("crate::top::b", second)];
        cycles(&texts.map(|(name, text)| (name.into(), text.into())).into()).join(", ").replace("crate::", "")
    };
    assert_eq!(found("", "// super::A\nuse std::fmt;"), "");
    assert_eq!(found("", "use crate::top::A;"), "top::a -> top::b -> top::a, top::b -> top::a -> top::b");
    assert_eq!(found("struct Own(A);", ""), "top -> top::a -> top, top::a -> top -> top::a");
    assert_eq!(found("fn f() { a::g() }", ""), "top -> top::a -> top, top::a -> top -> top::a");
}
