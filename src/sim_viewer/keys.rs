//! A simulation's lines in Help > Keys.

use super::export::Contents;
use crate::sims::Description;

/// Each line is a heading, the keys and what they do.
pub fn list(description: &Description, contents: Contents) -> Vec<[String; 3]> {
    let play: &[[&str; 3]] = match description.has_steps() {
        true => &[["Play", "Space", "Pause or go on"], ["Play", "S", "Take one step"], ["Play", "R", "Start afresh"]],
        false => &[["Mouse", "R", "Undo all painting"]],
    };
    let tools = description.tools.iter().map(|&(name, hint)| ["Mouse", name, hint]);
    let lines = tools.chain([["Mouse", "Point", "Read the values there"]]).chain(play.iter().copied());
    let exports = contents.entries().into_iter();
    let exports = exports.map(|entry| ["Export".into(), format!("Ctrl+{}", entry.key.name()), entry.title.into()]);
    lines.map(|line| line.map(String::from)).chain(exports).collect()
}
