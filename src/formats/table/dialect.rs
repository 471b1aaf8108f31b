//! Detects a table's cell separator and thousands separator.

use anyhow::{Result, bail, ensure};

use super::NO_ROWS;
use super::cells::{Dialect, is_grouped};
use super::units::ColumnUnit;

/// Judges by the lines that hold samples, as titles may hold any punctuation. It fails if commas are ambiguous.
pub(super) fn dialect_of(head: &str) -> Result<Dialect> {
    let lines: Vec<_> = head
        .split(['\r', '\n'])
        .map(str::trim_end)
        .filter(|line| line.contains(|c: char| c.is_ascii_digit()))
        .collect();
    ensure!(!lines.is_empty() && !head.contains('\0'), NO_ROWS);
    let rows = &lines[lines.len() / 2..(lines.len() * 3 / 4).max(lines.len() / 2 + 1)];
    let most = |test: &dyn Fn(&str) -> bool| 2 * rows.iter().filter(|row| test(row)).count() > rows.len();
    let follows_unit = |row: &str| row.split_once(',').is_some_and(|(cell, _)| ColumnUnit::ending(cell).is_some());
    let has_separating_comma = most(&|row| {
        row.contains(", ") || row.contains("\",") || (row.contains(',') && row.contains('.')) || follows_unit(row)
    });
    // As in `1 + 2i`, or between a date and a time.
    let has_space_in_a_cell =
        |row: &str| row.contains(" + ") || row.contains(" - ") || (row.contains(':') && row.contains(','));
    // As in `442 mV`.
    let is_one_quantity = |row: &str| ColumnUnit::ending(row.trim()).is_some_and(|(number, _)| !number.contains(' '));
    let separator = match [b'\t', b';', b'|'].into_iter().find(|&mark| most(&|row| row.contains(char::from(mark)))) {
        Some(mark) => mark,
        None if has_separating_comma => b',',
        None if most(&|row| row.trim().contains(' ') && !has_space_in_a_cell(row) && !is_one_quantity(row)) => b' ',
        None if is_one_column_with_decimal_commas(head, rows)? => b';',
        None => b',',
    };
    let rows = lines[lines.len() / 4..].join("\n");
    Ok(Dialect { separator, grouping: grouping_in(&rows, Dialect { separator, grouping: None })? })
}

/// The mark between thousands, where the numbers show that the other is the decimal one.
fn grouping_in(rows: &str, dialect: Dialect) -> Result<Option<char>> {
    let (mut decimals, mut doubtful) = (Vec::new(), None);
    for record in dialect.reader(rows.as_bytes()).into_byte_records().flatten() {
        let texts = dialect.cells(&record).filter_map(|cell| str::from_utf8(cell).ok());
        let texts = texts.map(|text| ColumnUnit::ending(text).map_or(text, |(number, _)| number));
        for text in texts.filter(|text| text.chars().all(|c| c.is_ascii_digit() || "+-.,eE".contains(c))) {
            let Some(mark) = text.chars().rfind(|c| ".,".contains(*c)) else { continue };
            if is_grouped(text, mark) {
                doubtful = doubtful.or((mark == ',').then(|| text.to_owned()));
            } else if text.matches(mark).count() == 1 && !decimals.contains(&mark) {
                decimals.push(mark);
            }
        }
    }
    if let Some(text) = doubtful.filter(|_| decimals.is_empty() && dialect.separator != b';') {
        bail!(
            "the comma in {text} may be a decimal one, or part thousands. Save it with decimal points and no such marks"
        );
    }
    Ok(match decimals[..] {
        ['.'] => Some(','),
        [','] => Some('.'),
        _ => None,
    })
}

/// Decides whether `0,25` is one number or two integers. It fails if nothing shows which.
fn is_one_column_with_decimal_commas(head: &str, rows: &[&str]) -> Result<bool> {
    let is_fraction = |after: &str| after.starts_with(|c: char| c.is_ascii_digit()) && !after.contains(',');
    let pairs: Vec<_> = rows.iter().filter_map(|row| row.trim().split_once(',')).collect();
    if pairs.is_empty() || !pairs.iter().all(|(before, after)| before.parse::<i64>().is_ok() && is_fraction(after)) {
        return Ok(false);
    }
    if pairs.len() < rows.len()
        || pairs.iter().any(|(before, after)| *before == "-0" || (after.len() > 1 && after.starts_with('0')))
    {
        return Ok(true);
    }
    let lines = head.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty());
    let heading = lines
        .take_while(|line| {
            line.contains(char::is_alphabetic) && !line.starts_with(|c: char| c.is_ascii_digit() || c == '-')
        })
        .last();
    let is_rising = pairs.iter().filter_map(|(before, _)| before.parse::<i64>().ok()).is_sorted_by(|a, b| a < b);
    if !is_rising && !heading.is_some_and(|heading| heading.contains(',')) {
        bail!(
            "a row such as {} may be two numbers, or one with a decimal comma. Add a line that names both columns, or use decimal points",
            rows[0].trim()
        );
    }
    Ok(false)
}
