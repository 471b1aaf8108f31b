//! Splits a table's text into cells, and parses each.

use std::io::Read;

use csv::{ByteRecord, Reader, ReaderBuilder};
use jiff::civil::DateTime;

use super::times::parse_time;
use super::units::ColumnUnit;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cell {
    Empty,
    Text,
    /// A value in base units, if it has a unit. It is infinite where an instrument was over its range.
    Number(f64),
    Complex(f64, f64),
    /// `count` is in seconds. For a short reading such as `12:34`, it is in the unit of the last field.
    Clock {
        count: f64,
        is_short: bool,
    },
    Date {
        time: DateTime,
        is_utc: bool,
    },
}

impl Cell {
    pub fn is_value(self) -> bool {
        matches!(self, Self::Number(_) | Self::Complex(..))
    }

    /// Whether it is a value or a time.
    pub fn is_read(self) -> bool {
        !matches!(self, Self::Empty | Self::Text)
    }

    pub fn parts(self) -> [f64; 2] {
        match self {
            Self::Number(value) => [value, 0.0],
            Self::Complex(re, im) => [re, im],
            _ => [0.0; 2],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Dialect {
    pub separator: u8,
    /// The thousands separator, if one is known.
    pub grouping: Option<char>,
}

impl Dialect {
    pub fn reader<R: Read>(self, text: R) -> Reader<R> {
        ReaderBuilder::new().has_headers(false).flexible(true).delimiter(self.separator).from_reader(text)
    }

    /// A record's cells, trimmed. Several spaces in a row are one separator.
    pub fn cells(self, record: &ByteRecord) -> impl Iterator<Item = &[u8]> {
        record.iter().map(bare).filter(move |cell| self.separator != b' ' || !cell.is_empty())
    }

    /// Parses a record into `cells`. A unit in a cell of its own scales the number before it.
    pub fn parse_row(self, record: &ByteRecord, cells: &mut Vec<Cell>) {
        cells.clear();
        for text in self.cells(record) {
            let cell = self.parse(text);
            if let (Cell::Text, Some(Cell::Number(value))) = (cell, cells.last_mut()) {
                *value *= ColumnUnit::named(&String::from_utf8_lossy(text)).map_or(1.0, |unit| unit.scale);
            }
            cells.push(cell);
        }
    }

    pub fn parse(self, cell: &[u8]) -> Cell {
        let text = String::from_utf8_lossy(cell);
        let with_unit = || {
            let (number, unit) = ColumnUnit::ending(text.trim())?;
            let Cell::Number(value) = self.parse_bare(number) else { return None };
            Some(Cell::Number(value * unit.scale))
        };
        match self.parse_bare(text.trim()) {
            Cell::Text => with_unit().unwrap_or(Cell::Text),
            cell => cell,
        }
    }

    fn parse_bare(self, text: &str) -> Cell {
        let marks = self.grouping.into_iter().chain(['\'', ' ', '\u{a0}', '\u{202f}']);
        if let Some(mark) = marks.into_iter().find(|&mark| text.contains(mark) && is_grouped(text, mark))
            && let Some(value) = number(&text.replace(mark, "").replace(',', "."))
        {
            return Cell::Number(value);
        }
        if let Some(value) = number(text) {
            return Cell::Number(value);
        }
        if text.is_empty() {
            return Cell::Empty;
        }
        // A comma that is left inside a cell is a decimal one.
        let text = text.replace(',', ".").replace('\u{2212}', "-").replace('∞', "inf");
        number(&text).map(Cell::Number).or_else(|| complex(&text)).or_else(|| parse_time(&text)).unwrap_or(Cell::Text)
    }
}

/// Trims a cell, and removes the single quotes that PhysioNet puts around times and headings.
fn bare(cell: &[u8]) -> &[u8] {
    match cell.trim_ascii() {
        [b'\'', b'[', inner @ .., b']', b'\''] | [b'\'', inner @ .., b'\''] => inner.trim_ascii(),
        cell => cell,
    }
}

/// Whether `mark` could separate thousands in this number, as the commas do in `-1,234,567.8`.
pub(super) fn is_grouped(text: &str, mark: char) -> bool {
    let whole = text.trim_start_matches(['+', '-']).split(|c| ".,".contains(c) && c != mark).next().unwrap_or("");
    let Some((first, rest)) = whole.split_once(mark) else { return false };
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && rest.split(mark).all(|group| group.len() == 3 && is_digits(group))
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|value: &f64| !value.is_nan())
}

/// Parses a complex number, such as NumPy's `(1+2j)` or MATLAB's `1+2i`.
fn complex(text: &str) -> Option<Cell> {
    let text = text.trim_matches(['(', ')']).strip_suffix(['i', 'j'])?.replace(' ', "").replace("+-", "-");
    let is_sign = |&(at, _): &(usize, &str)| at > 0 && !text[..at].ends_with(['e', 'E']);
    Some(match text.rmatch_indices(['+', '-']).find(is_sign) {
        Some((at, _)) => Cell::Complex(number(&text[..at])?, number(&text[at..])?),
        None => Cell::Complex(0.0, number(&text)?),
    })
}
