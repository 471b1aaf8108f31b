//! Cutting a table's text into cells, and reading each.

use std::io::Read;

use csv::{ByteRecord, Reader, ReaderBuilder};
use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;

const SECONDS_A_DAY: f64 = 86_400.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cell {
    Empty,
    Text,
    Number(f64),
    Complex(f64, f64),
    /// A time of day, in seconds.
    Clock(f64),
    Date(DateTime),
}

impl Cell {
    pub fn is_value(self) -> bool {
        matches!(self, Self::Number(_) | Self::Complex(..))
    }

    pub fn parts(self) -> [f64; 2] {
        match self {
            Self::Number(value) => [value, 0.0],
            Self::Complex(re, im) => [re, im],
            _ => [0.0; 2],
        }
    }

    pub fn date_time(self) -> Option<DateTime> {
        if let Self::Date(time) = self { Some(time) } else { None }
    }
}

/// Turns a column's cells, in order, into the time since its first. That is in the column's own unit, which for a
/// clock or a date is a second.
pub(super) fn stopwatch(origin: Cell) -> impl FnMut(Cell) -> f64 {
    let mut last = 0.0;
    move |cell| match (cell, origin) {
        (Cell::Date(time), Cell::Date(origin)) => time.duration_since(origin).as_secs_f64(),
        (Cell::Clock(time), Cell::Clock(origin)) => {
            // It is on whichever day brings it nearest to the last.
            last = time - origin + SECONDS_A_DAY * ((last - (time - origin)) / SECONDS_A_DAY).round();
            last
        }
        _ => cell.parts()[0] - origin.parts()[0],
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Dialect {
    pub separator: u8,
    /// The mark between thousands, if any is known to be.
    pub grouping: Option<char>,
}

impl Dialect {
    pub fn reader<R: Read>(self, text: R) -> Reader<R> {
        ReaderBuilder::new().has_headers(false).flexible(true).delimiter(self.separator).from_reader(text)
    }

    /// Several spaces in a row are one separator.
    pub fn cells(self, record: &ByteRecord) -> impl Iterator<Item = &[u8]> {
        record.iter().map(<[u8]>::trim_ascii).filter(move |cell| self.separator != b' ' || !cell.is_empty())
    }

    pub fn parse(self, cell: &[u8]) -> Cell {
        let Ok(text) = str::from_utf8(cell).map(str::trim) else { return Cell::Text };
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
        let text = text.replace(',', ".").replace('\u{2212}', "-");
        number(&text).map(Cell::Number).or_else(|| complex(&text)).or_else(|| time(&text)).unwrap_or(Cell::Text)
    }
}

/// Whether `mark` could part thousands in this number, as the commas do in `-1,234,567.8`.
pub(super) fn is_grouped(text: &str, mark: char) -> bool {
    let whole = text.trim_start_matches(['+', '-']).split(|c| ".,".contains(c) && c != mark).next().unwrap_or("");
    let Some((first, rest)) = whole.split_once(mark) else { return false };
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && rest.split(mark).all(|group| group.len() == 3 && is_digits(group))
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|value: &f64| value.is_finite())
}

/// As NumPy writes `(1+2j)`, and MATLAB `1+2i`.
fn complex(text: &str) -> Option<Cell> {
    let text = text.trim_matches(['(', ')']).strip_suffix(['i', 'j'])?.replace(' ', "").replace("+-", "-");
    let is_sign = |&(at, _): &(usize, &str)| at > 0 && !text[..at].ends_with(['e', 'E']);
    Some(match text.rmatch_indices(['+', '-']).find(is_sign) {
        Some((at, _)) => Cell::Complex(number(&text[..at])?, number(&text[at..])?),
        None => Cell::Complex(0.0, number(&text)?),
    })
}

/// Only a date that starts with its year has one reading. Of any other, the time of day is taken.
fn time(text: &str) -> Option<Cell> {
    let iso = Some(text.replace('/', "-")).filter(|iso| iso.find('-') == Some(4));
    let date =
        |iso: String| iso.parse().map(|time: Timestamp| TimeZone::UTC.to_datetime(time)).or_else(|_| iso.parse()).ok();
    let of_day = || {
        let clock = &text[text[..text.find(':')?].rfind(' ').map_or(0, |space| space + 1)..];
        let forms = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"];
        let time = forms.iter().find_map(|form| Time::strptime(form, clock).ok())?;
        Some(Cell::Clock(time.duration_since(Time::MIN).as_secs_f64()))
    };
    iso.and_then(date).map(Cell::Date).or_else(of_day)
}
