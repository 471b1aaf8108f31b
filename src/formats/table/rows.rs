//! Distinguishes a table's rows of samples from its titles and headings.

use csv::ByteRecord;

use super::cells::{Cell, Dialect};
use super::units::ColumnUnit;

/// A record, as text and as values.
pub(super) struct TableRow {
    pub texts: Vec<String>,
    pub cells: Vec<Cell>,
}

impl TableRow {
    pub fn new(record: &ByteRecord, dialect: Dialect) -> Self {
        let mut cells = Vec::new();
        dialect.parse_row(record, &mut cells);
        // Headings typed in Chinese or Japanese have full-width brackets.
        let narrow = |cell| String::from_utf8_lossy(cell).replace('（', "(").replace('）', ")");
        Self { texts: dialect.cells(record).map(narrow).collect(), cells }
    }

    /// Whether it is a row of samples like `row`, even with one missing or damaged. `above` is the row before it.
    pub fn is_like(&self, row: &Self, above: Option<&Self>) -> bool {
        let is_as_wide = |other: &Self| other.cells.len() == row.cells.len();
        let is_under_heading =
            above.is_some_and(|above| is_as_wide(above) && above.cells.iter().all(|cell| !cell.is_read()));
        // A title starts with a name, and that has few digits.
        let has_name = !self.cells[0].is_read() && self.texts[0].matches(char::is_numeric).count() < 3;
        let is_damaged = is_under_heading && !has_name && self.cells.iter().filter(|cell| !cell.is_read()).count() == 1;
        !self.is_blank()
            && is_as_wide(self)
            && self.cells.iter().any(|cell| cell.is_read())
            && (!self.has_word() || is_damaged)
    }

    /// Whether it has a time and no values. An oscilloscope writes such rows before its trace begins.
    pub fn is_blank(&self) -> bool {
        matches!(&self.cells[..], [time, rest @ ..] if time.is_value() && rest.iter().all(|cell| *cell == Cell::Empty))
    }

    /// Whether a cell holds a word. A mark for a missing value does not count, nor does the unit after a number.
    pub fn has_word(&self) -> bool {
        let is_word = |column: usize| {
            let text = &self.texts[column];
            let is_unit = column > 0 && self.cells[column - 1].is_value() && ColumnUnit::named(text).is_some();
            // A spreadsheet's errors are such as #DIV/0!.
            let is_error = text.starts_with('#') && text.ends_with(['!', '?']);
            !is_unit && !is_error && !["nan", "na", "n/a", "#n/a", "null"].contains(&text.to_lowercase().as_str())
        };
        (0..self.cells.len()).any(|column| self.cells[column] == Cell::Text && is_word(column))
    }

    /// The unit in the cell, or in a cell of its own after it.
    pub fn unit_of(&self, column: usize) -> Option<ColumnUnit> {
        let own = ColumnUnit::ending(&self.texts[column]).map(|(_, unit)| unit);
        own.or_else(|| ColumnUnit::named(self.texts.get(column + 1)?))
    }

    /// Whether this first row is pandas' heading for columns with no names: 0, 1, 2 and so on, perhaps after an empty
    /// cell for the index. Samples can start so too, and `below` tells which it is.
    pub fn is_numbering(&self, below: &[&Self]) -> bool {
        let has_index = self.cells[0] == Cell::Empty;
        let names: Vec<_> = self.texts.iter().filter(|text| !text.is_empty()).collect();
        if below.len() < 2 || !names.iter().enumerate().all(|(place, name)| **name == place.to_string()) {
            return false;
        }
        let mut texts = below.iter().flat_map(|row| &row.texts);
        // A writer that keeps the zero of 1.0 would have kept it in this row.
        let keeps_zeros = texts.clone().any(|text| text.contains('.') && text.ends_with('0') && !text.contains('e'));
        let [second, third] = [0, 1].map(|row| below[row].cells[0].parts()[0]);
        let is_continued = second > 0.0 && (1.5..2.5).contains(&(third / second));
        let is_repeated = below.iter().any(|row| row.texts == self.texts);
        // A lone 0 is a likely sample, unless the rest have all of a double's digits, as Python writes them.
        let is_unlikely = names.len() > 1 || texts.any(|text| text.trim_start_matches(['-', '0', '.']).len() > 16);
        (has_index && below[0].cells[0] != Cell::Empty) || keeps_zeros || (is_unlikely && !is_continued && !is_repeated)
    }
}
