//! Choosing checks by name.

use regex_lite::Regex;

use super::catalogue::all_names;
use crate::formats::usage::Usage;

/// `--only` and `--skip`.
#[derive(Clone, Debug, Default)]
pub struct CheckFilter {
    only: Vec<Regex>,
    skip: Vec<Regex>,
}

impl CheckFilter {
    /// A pattern is a whole name or either half of one, in which `*` stands for anything.
    pub fn new(only: &[String], skip: &[String]) -> Result<Self, Usage> {
        let refusal = |fault: &str| Usage(format!("{fault}. `wavefall doctor --list` names the checks"));
        let compile = |option: &str, pattern: &String| {
            let body = regex_lite::escape(pattern.trim().trim_end_matches('/')).replace(r"\*", ".*");
            let regex = Regex::new(&format!("(?i)(^|/){body}($|/)")).ok();
            regex
                .filter(|regex| all_names().any(|name| regex.is_match(&name)))
                .ok_or_else(|| refusal(&format!("{option} {pattern} matches no check")))
        };
        let selection = Self {
            only: only.iter().map(|pattern| compile("--only", pattern)).collect::<Result<_, _>>()?,
            skip: skip.iter().map(|pattern| compile("--skip", pattern)).collect::<Result<_, _>>()?,
        };
        if selection.names().is_empty() {
            return Err(refusal("--skip leaves no check to run"));
        }
        Ok(selection)
    }

    pub fn includes(&self, name: &str) -> bool {
        let matches = |patterns: &[Regex]| patterns.iter().any(|pattern| pattern.is_match(name));
        (self.only.is_empty() || matches(&self.only)) && !matches(&self.skip)
    }

    pub fn names(&self) -> Vec<String> {
        all_names().filter(|name| self.includes(name)).collect()
    }
}
