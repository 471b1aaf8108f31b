//! Detects from a table's first text where its rows start, and what they look like.

use std::mem::discriminant;

use anyhow::{Context, Result, bail};

use super::NO_ROWS;
use super::cells::{Cell, Dialect};
use super::columns::{TableColumns, TableHead};
use super::dialect::dialect_of;
use super::headings::{check_title, rate_in, rate_of};
use super::rows::TableRow;
use crate::dsp::sample::RATES;

pub(super) struct TableLayout {
    pub dialect: Dialect,
    /// The records before this one are titles.
    pub first_row: u64,
    /// A row of samples.
    pattern: Vec<Cell>,
    pub columns: TableColumns,
    /// The rate that the titles state.
    pub rate: Option<f64>,
}

impl TableLayout {
    /// Finds the layout of `head`. `is_partial` says that more text follows it.
    pub fn of(head: &[u8], is_partial: bool) -> Result<Self> {
        let whole = head.iter().rposition(|byte| b"\r\n".contains(byte)).filter(|_| is_partial).unwrap_or(head.len());
        let head = &head[..whole];
        let dialect = dialect_of(&String::from_utf8_lossy(head))?;
        let records = dialect.reader(head).into_byte_records().flatten();
        let rows: Vec<_> = records.map(|record| TableRow::new(&record, dialect)).collect();
        let is_numeric = |row: &&TableRow| {
            row.cells.iter().any(|cell| cell.is_read()) || row.texts.iter().any(|text| has_odd_unit(text, dialect))
        };
        let numeric: Vec<_> = rows.iter().filter(is_numeric).collect();
        // Titles come first and a footer last, so those between are samples. The fullest has nothing missing.
        let fullness = |row: &&&TableRow| row.cells.iter().filter(|cell| cell.is_read()).count();
        let usual = numeric[numeric.len() * 3 / 4..].iter().take(5).max_by_key(fullness).context(NO_ROWS)?;
        if let Some(text) = usual.texts.iter().find(|text| has_odd_unit(text, dialect)) {
            bail!("the unit in a cell such as {text:?} is not known, or has two readings. Move it to the heading");
        }
        let fits = |row: &TableRow| fits(&usual.cells, &row.cells);

        // A title may hold numbers too, but is followed by text.
        let (places, filled): (Vec<_>, Vec<_>) =
            rows.iter().enumerate().filter(|(_, row)| row.cells.iter().any(|cell| *cell != Cell::Empty)).unzip();
        let opens =
            |&at: &usize| fits(filled[at]) && filled[at + 1..].iter().take(2).all(|row| fits(row) || !row.has_word());
        let mut first = (0..filled.len()).find(opens).context(NO_ROWS)?;
        // A row with a missing value is not a title, and must not be skipped silently.
        while first > 0 && filled[first - 1].is_like(filled[first], filled[..first - 1].last().copied()) {
            first -= 1;
        }
        let is_numbered = filled[0].is_numbering(&filled[1..]);
        first = first.max(is_numbered.into());
        let titles: Vec<_> = filled[..first].iter().copied().filter(|row| !row.is_blank()).collect();
        titles.iter().try_for_each(|row| check_title(&row.texts.join(" ")))?;
        let body: Vec<_> = filled[first..].iter().copied().filter(|row| fits(row)).collect();
        let rate = stated_rate(&titles, dialect).filter(|rate| RATES.contains(rate));
        let has_bare_index = is_numbered && filled[0].cells[0] == Cell::Empty;
        let head =
            TableHead { dialect, titles: &titles, body: &body, usual, has_stated_rate: rate.is_some(), has_bare_index };
        let (columns, pattern) = (head.columns()?, usual.cells.clone());
        Ok(Self { dialect, first_row: places[first] as u64, pattern, columns, rate })
    }

    /// Whether `cells` has each value and time that a row of samples has.
    pub fn fits(&self, cells: &[Cell]) -> bool {
        fits(&self.pattern, cells)
    }
}

fn fits(pattern: &[Cell], cells: &[Cell]) -> bool {
    pattern.iter().enumerate().all(|(column, wanted)| match wanted {
        Cell::Empty | Cell::Text => true,
        _ if wanted.is_value() => cells.get(column).is_some_and(|cell| cell.is_value()),
        _ => cells.get(column).is_some_and(|cell| discriminant(cell) == discriminant(wanted)),
    })
}

/// Whether `text` is a number, and then letters that were not understood.
fn has_odd_unit(text: &str, dialect: Dialect) -> bool {
    let number = text.trim_end_matches(|c: char| c.is_alphabetic() || "%°/\u{fffd}".contains(c));
    dialect.parse(text.as_bytes()) == Cell::Text && dialect.parse(number.as_bytes()).is_value()
}

/// Reads the rate from a title, or from Rigol's `Increment` with its value under it.
fn stated_rate(titles: &[&TableRow], dialect: Dialect) -> Option<f64> {
    let under =
        |pair: &[&TableRow]| pair[1].cells.get(pair[0].texts.iter().position(|text| text == "Increment")?).copied();
    let separator = char::from(dialect.separator).to_string();
    match titles.windows(2).find_map(under) {
        Some(Cell::Number(step)) => Some(rate_of(step)),
        _ => titles.iter().find_map(|row| rate_in(&row.texts.join(&separator))),
    }
}
