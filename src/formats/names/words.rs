//! Splits a name into words, so that each number keeps its decimal point and its unit.

const UNITS: [&str; 8] = ["hz", "khz", "mhz", "ghz", "sps", "ksps", "msps", "gsps"];

pub(super) struct NameWord {
    pub text: String,
    /// Whether a dot separates it from the word before. A dot inside it might then be a separator too.
    pub follows_dot: bool,
}

pub(super) fn split(stem: &str) -> Vec<NameWord> {
    let characters: Vec<_> = stem.chars().collect();
    let is_digit = |at: usize| characters.get(at).is_some_and(char::is_ascii_digit);
    let mut words = vec![NameWord { text: String::new(), follows_dot: false }];
    for (at, &character) in characters.iter().enumerate() {
        let last = words.len() - 1;
        match character {
            // Scripts write 2p4 to keep dots out of a name.
            '.' | 'p' if at > 0 && is_digit(at - 1) && is_digit(at + 1) => words[last].text.push('.'),
            '.' | '_' | '-' | ' ' | ',' | '(' | ')' | '[' | ']' => {
                words.push(NameWord { text: String::new(), follows_dot: character == '.' });
            }
            _ => words[last].text.push(character),
        }
    }
    words.dedup_by(|unit, number| {
        let is_unit = UNITS.contains(&unit.text.to_lowercase().as_str())
            && number.text.ends_with(|last: char| last.is_ascii_digit());
        if is_unit {
            number.text += &unit.text;
        }
        is_unit
    });
    words
}
