//! gqrx's `bookmarks.csv`: lines of a tag and its colour, then lines of frequency, name, mode, bandwidth and tags.

use anyhow::{Context, Result, ensure};

use super::{Bookmark, ImportedBookmarks};
use crate::dsp::demod::Mode;
use crate::dsp::units::parse_frequency;

/// gqrx writes the first, and a spreadsheet that has saved the file may use another.
const SEPARATORS: [char; 4] = [';', '\t', '|', ','];
const MODES: [(&str, Option<Mode>); 12] = [
    ("Demod Off", None),
    ("Raw I/Q", None),
    ("AM", Some(Mode::Am)),
    ("AM-Sync", Some(Mode::Am)),
    ("LSB", Some(Mode::Lsb)),
    ("USB", Some(Mode::Usb)),
    ("CW-L", Some(Mode::Cw)),
    ("CW-U", Some(Mode::Cw)),
    ("Narrow FM", Some(Mode::Nfm)),
    ("WFM (mono)", Some(Mode::Wfm)),
    ("WFM (stereo)", Some(Mode::Wfm)),
    ("WFM (oirt)", Some(Mode::Wfm)),
];

pub(super) fn parse(text: &str) -> Result<ImportedBookmarks> {
    let lines = || text.split(['\r', '\n']);
    let rows_with = |separator: &char| lines().filter(|line| line.matches(*separator).count() >= 3).count();
    let separator = SEPARATORS.into_iter().rev().max_by_key(rows_with).unwrap_or(';');
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator as u8).has_headers(false).flexible(true).trim(csv::Trim::All);

    let mut imported = ImportedBookmarks::default();
    for record in reader.from_reader(text.as_bytes()).records() {
        let record = record?;
        let fields: Vec<_> = record.iter().skip_while(|field| field.is_empty()).collect();
        let filled = fields.iter().filter(|field| !field.is_empty()).count();
        let is_tag = filled == 2 && fields[1].starts_with('#');
        // Titles and headings start with no digit, and have none where the bandwidth is.
        let has_number =
            |place: usize| fields.get(place).is_some_and(|field| field.starts_with(|c: char| c.is_ascii_digit()));
        if filled > 0 && !is_tag && !fields[0].starts_with('#') && (has_number(0) || has_number(3)) {
            let entry = bookmark(&fields, separator);
            imported.take(entry.with_context(|| format!("the line that starts with {:.40}", fields[0])));
        }
    }
    Ok(imported)
}

fn bookmark(fields: &[&str], separator: char) -> Result<Bookmark> {
    ensure!(!fields.iter().any(|field| field.contains(['\r', '\n'])), "a quotation mark is not closed on it");
    ensure!(fields.len() >= 4, "it needs a frequency, a name, a mode and a bandwidth, with semicolons between them");
    let known = |field: &str| MODES.iter().find(|(name, _)| name.eq_ignore_ascii_case(field));
    // gqrx does not quote a separator in a name, so the mode shows where the name ends.
    let place = (2..fields.len() - 1).find(|&place| known(fields[place]).is_some()).unwrap_or(2);
    let tags = fields[place + 2..].iter().flat_map(|field| field.split(',')).map(str::trim);
    Ok(Bookmark {
        frequency: hertz(fields[0])?,
        name: fields[1..place].join(&format!("{separator} ")),
        mode: known(fields[place]).and_then(|(_, mode)| *mode),
        width: Some(fields[place + 1]).filter(|field| !field.is_empty()).map(hertz).transpose()?,
        tags: tags
            .filter(|tag| !tag.is_empty() && !tag.eq_ignore_ascii_case("Untagged"))
            .collect::<Vec<_>>()
            .join(", "),
    })
}

/// Refuses a number such as 145.500, which may be megahertz or have a mark between its thousands.
fn hertz(field: &str) -> Result<f64> {
    let groups: Vec<_> = field.split(['.', ',', ' ', '\'', '\u{a0}', '\u{202f}']).collect();
    let is_grouped = groups.len() > 2 && groups[1..].iter().all(|group| group.len() == 3);
    let is_doubtful = groups.len() == 2 && groups[1].len() == 3 && !field.contains(char::is_alphabetic);
    let value = parse_frequency(&if is_grouped { groups.concat() } else { field.into() }).ok();
    let value = value.filter(|value| !is_doubtful && value.fract() == 0.0);
    value.with_context(|| format!("{field:.40} is not a plain whole number of hertz"))
}
