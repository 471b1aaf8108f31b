//! A user's text as lines, in any script. egui can wrap text, but not say which characters each of its rows holds.

use unicode_bidi::BidiInfo;

/// Breaks `text` into at most `most` lines that `fit`, at spaces where it can. Control characters other than line
/// breaks become spaces. Says whether any is left over, in which case the last line ends in an ellipsis.
pub fn wrap(text: &str, most: usize, fits: impl Fn(&str) -> bool) -> (Vec<String>, bool) {
    let text = text.replace(|letter: char| letter.is_control() && letter != '\n', " ");
    let (mut lines, mut rest) = (Vec::<String>::new(), text.trim());
    while !rest.is_empty() && lines.len() < most {
        let paragraph = rest.split('\n').next().unwrap_or(rest);
        let mut end = longest_start(paragraph, &fits);
        if end < paragraph.len() && !paragraph[end..].starts_with(' ') {
            end = paragraph[..end].rfind(' ').filter(|&space| space > 0).unwrap_or(end);
        }
        lines.push(rest[..end].trim_end().into());
        rest = rest[end..].trim_start();
    }
    if let Some(last) = lines.last_mut().filter(|_| !rest.is_empty()) {
        last.push('…');
    }
    (lines, !rest.is_empty())
}

/// The bytes in the longest start of `text` that fits, which has at least one character.
fn longest_start(text: &str, fits: impl Fn(&str) -> bool) -> usize {
    // Doubling keeps the work to the length of a line, however long the text is.
    let mut reach = 128;
    while reach < text.len() && fits(&text[..text.floor_char_boundary(reach)]) {
        reach *= 2;
    }
    let ends: Vec<_> = text.char_indices().take(reach).map(|(at, letter)| at + letter.len_utf8()).collect();
    match ends.last() {
        Some(&all) if fits(&text[..all]) => all,
        Some(_) => ends[ends.partition_point(|&end| fits(&text[..end])).saturating_sub(1)],
        None => 0,
    }
}

/// egui writes each Hebrew or Arabic word from right to left, but sets the words from left to right. This puts the
/// words of one line in the order in which they should stand.
pub fn words_in_visual_order(line: &str) -> String {
    let bidi = BidiInfo::new(line, None);
    let mut ordered = String::new();
    for paragraph in &bidi.paragraphs {
        let (levels, runs) = bidi.visual_runs(paragraph, paragraph.range.clone());
        for run in runs {
            let mut letters: Vec<_> = line[run.clone()].chars().collect();
            if levels[run.start].is_rtl() {
                letters =
                    letters.chunk_by(|a, b| !a.is_ascii() && !b.is_ascii()).rev().flatten().map(mirrored).collect();
            }
            ordered.extend(letters);
        }
    }
    ordered
}

fn mirrored(&letter: &char) -> char {
    const BRACKETS: &str = "()[]{}<>";
    BRACKETS.find(letter).map_or(letter, |at| BRACKETS.as_bytes()[at ^ 1].into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_break_at_spaces_where_they_can() {
        let wrapped = |text, most| {
            let (lines, is_cut) = wrap(text, most, |line| line.chars().count() <= 5);
            (lines.join("|"), is_cut)
        };
        assert_eq!(wrapped(" ab cd ef\tg\nh ", 9), ("ab cd|ef g|h".into(), false));
        assert_eq!(wrapped("日本語日本語日 abc", 9), ("日本語日本|語日|abc".into(), false));
        assert_eq!(wrapped("abc def ghi", 2), ("abc|def…".into(), true));
        assert_eq!(wrapped("\u{1}\n", 2), (String::new(), false));
        assert_eq!(wrap("ab", 9, |_| false).0, ["a", "b"]);
        assert_eq!(wrap(&"é".repeat(1000), 9, |line| line.len() <= 1400).0[1], "é".repeat(300));
    }

    #[test]
    fn words_that_run_from_the_right_change_places() {
        assert_eq!(words_in_visual_order("Band (2 m) 日本語"), "Band (2 m) 日本語");
        assert_eq!(words_in_visual_order("A שלום עולם B"), "A עולם שלום B");
        assert_eq!(words_in_visual_order("שלום (עולם) 12"), "12 (עולם) שלום");
    }
}
