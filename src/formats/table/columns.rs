//! Decides what each of a table's columns holds: times, row numbers or samples.

use anyhow::{Result, ensure};
use jiff::civil::DateTime;

use super::cells::{Cell, Dialect};
use super::headings::{Heading, rate_in, unit_since_1970};
use super::rows::TableRow;
use super::times::{MINUTES_A_DAY, elapsed_since, since_1970};
use super::units::ColumnUnit;
use crate::dsp::sample::MOST_CHANNELS;

const INDEX_NAMES: [&str; 5] = ["sequence", "index", "n", "no", "nr"];

/// A column that orders the rows, as it holds times or row numbers.
pub(super) struct Times {
    pub column: usize,
    pub origin: Cell,
    /// Its first values, from the origin.
    pub first: Vec<f64>,
    /// The seconds that 1 stands for, if that is known.
    pub unit: Option<f64>,
    /// When the first row was taken, and whether that is in UTC.
    pub start: Option<(DateTime, bool)>,
}

/// A column of samples.
pub(super) struct SampleColumn {
    pub column: usize,
    pub unit: Option<ColumnUnit>,
    /// The factor from the heading's unit to its base. A unit in the cells is applied as they are parsed.
    pub scale: f64,
}

pub(super) struct TableColumns {
    pub times: Option<Times>,
    pub signals: Vec<SampleColumn>,
    /// The numbers in each signal's cell: two if they are complex.
    pub parts: usize,
    /// Whether two columns are named as I and Q.
    pub is_iq: bool,
}

/// A table's first rows.
pub(super) struct TableHead<'a> {
    pub dialect: Dialect,
    pub titles: &'a [&'a TableRow],
    pub body: &'a [&'a TableRow],
    /// A row of samples with nothing missing.
    pub usual: &'a TableRow,
    pub has_stated_rate: bool,
    /// Whether the heading only numbers the columns, after one for an index.
    pub has_bare_index: bool,
}

impl TableHead<'_> {
    pub fn columns(&self) -> Result<TableColumns> {
        let (body, pattern) = (self.body, &self.usual.cells);
        let mut columns: Vec<_> = (0..pattern.len()).filter(|&column| pattern[column].is_read()).collect();
        ensure!(
            body.len() > 1,
            "it has only one row of numbers. If its samples run along that row, transpose it, so that each has a row"
        );
        ensure!(
            columns.len() <= 16.max(8 * body.len()) || body.len() > 16,
            "its samples run along its rows. Transpose it, so that each column is a channel"
        );
        ensure!(columns.len() <= MOST_CHANNELS, "it has {} columns, and the limit is {MOST_CHANNELS}", columns.len());
        let (mut orders, mut counters) = (Vec::<Times>::new(), Vec::new());
        for (place, &column) in columns.iter().enumerate() {
            let (heading, origin) = (self.heading_of(column), body[0].cells[column]);
            let first: Vec<_> = body.iter().map(|row| row.cells[column]).map(elapsed_since(origin)).collect();
            let count = |test: fn(f64) -> bool| first.windows(2).filter(|pair| test(pair[1] - pair[0])).count();
            let is_rising = count(|step| step > 0.0) >= (first.len() - 1).clamp(1, 10)
                && 500 * count(|step| step < 0.0) < first.len();
            let are_whole = body.iter().all(|row| row.cells[column].parts()[0].fract() == 0.0);
            // An index may come before the times, and any other column that rises is a signal.
            let has_other_column = columns.len() > orders.len() + counters.len() + 1;
            let is_in_seconds = self.usual.unit_of(column).is_some_and(|unit| unit.base == "s");
            let may_order = place <= usize::from(self.has_bare_index) || heading.mentions_time() || is_in_seconds;
            let is_ordering =
                !origin.is_value() || heading.is_surely_time() || (has_other_column && may_order && is_rising);
            // Loggers number their rows, and some repeat the times for each channel.
            let is_counter = are_whole && 10 * count(|step| step == 1.0) > 9 * first.len();
            if is_ordering {
                orders.push(self.times(column, &heading, first, are_whole));
            } else if (has_other_column && is_counter)
                || orders.iter().any(|times| times.first == first && times.origin == origin)
            {
                counters.push(column);
            }
        }
        columns.retain(|column| orders.iter().all(|times| times.column != *column) && !counters.contains(column));
        ensure!(!columns.is_empty(), "it has times, and no column of samples");
        // A column of dates may stand beside one of times.
        let rises = |times: &Times| times.first.windows(2).filter(|pair| pair[1] > pair[0]).count();
        let start = orders.iter().find_map(|times| times.start.filter(|(_, is_utc)| *is_utc));
        let times = orders.into_iter().max_by_key(|times| (times.unit.is_some(), rises(times)));
        let times = times.map(|times| Times { start: times.start.or(start), ..times });
        times.as_ref().map_or(Ok(()), |times| self.check_labels(times.column))?;

        let is_named = |column: usize, names: [&str; 3]| self.heading_of(column).has(&names);
        let is_complex =
            columns.iter().any(|&column| body.iter().any(|row| matches!(row.cells[column], Cell::Complex(..))));
        let is_iq =
            matches!(columns[..], [i, q] if is_named(i, ["i", "re", "real"]) && is_named(q, ["q", "im", "imag"]));
        let signals = columns.into_iter().map(|column| self.signal(column)).collect();
        Ok(TableColumns { times, signals, parts: 1 + usize::from(is_complex), is_iq })
    }

    /// What is written above a column, the nearest first.
    fn texts_above(&self, column: usize) -> Vec<&str> {
        let rows = self.titles.iter().rev().take(2).filter(|row| row.texts.len() + 1 >= self.usual.cells.len());
        // NumPy starts its heading with #, which is a cell of its own where spaces separate cells.
        let shift = |row: &TableRow| usize::from(self.dialect.separator == b' ' && row.texts[0] == "#");
        // A title that states a number is no heading.
        let rows = rows.filter(|row| {
            rate_in(&row.texts.join(" ")).is_none()
                && !row.cells.get(column + 1).is_some_and(|cell| cell.is_value() && row.texts.len() == 2)
        });
        rows.filter_map(|row| row.texts.get(column + shift(row))).map(String::as_str).collect()
    }

    fn heading_of(&self, column: usize) -> Heading {
        let texts = self.texts_above(column);
        // A title may stand right above the names, and a unit right under them.
        let nearest = Heading::new(texts.first().unwrap_or(&""));
        if nearest.mentions_time() { nearest } else { Heading::new(&texts.join(" ")) }
    }

    fn signal(&self, column: usize) -> SampleColumn {
        let own = self.usual.unit_of(column);
        // Where spaces separate cells, they split a heading's words too, which then stand over other columns.
        let is_aligned = self.dialect.separator != b' '
            || (self.titles.last())
                .is_some_and(|row| row.texts.iter().filter(|text| *text != "#").count() == self.usual.texts.len());
        let above = self.texts_above(column).into_iter().find_map(ColumnUnit::in_heading);
        let above = above.filter(|_| own.is_none() && is_aligned);
        SampleColumn { column, unit: own.or(above), scale: above.map_or(1.0, |unit| unit.scale) }
    }

    fn times(&self, column: usize, heading: &Heading, first: Vec<f64>, are_whole: bool) -> Times {
        let (origin, step) = (self.body[0].cells[column], first[first.len() - 1] / (first.len() - 1) as f64);
        let (unit, start) = match origin {
            Cell::Number(_) if heading.has(&INDEX_NAMES) => (None, None),
            Cell::Number(start) => {
                let own = self.usual.unit_of(column).filter(|unit| unit.base == "s").map(|_| 1.0);
                let stated = own.or(heading.stated_unit());
                let likely = heading.likely_unit(start, step, are_whole).filter(|_| !self.has_stated_rate);
                let epoch = unit_since_1970(start, step).filter(|&unit| stated.is_none_or(|stated| stated == unit));
                (stated.or(likely), epoch.and_then(|unit| since_1970(start * unit)).map(|time| (time, true)))
            }
            Cell::Clock { is_short: true, .. } => (self.short_clock_unit(column, heading), None),
            Cell::Date { time, is_utc } => (Some(1.0), Some((time, is_utc))),
            _ => (Some(1.0), None),
        };
        Times { column, origin, first, unit, start }
    }

    /// The seconds in the last field of `12:34`, if anything shows whether it counts minutes or seconds.
    fn short_clock_unit(&self, column: usize, heading: &Heading) -> Option<f64> {
        let count = |row: &&TableRow| match row.cells[column] {
            Cell::Clock { count, is_short: true } => Some(count),
            _ => None,
        };
        let has_seconds = heading.has(&["ss"])
            || heading.stated_unit() == Some(1.0)
            || self.body.iter().any(|row| count(row).is_none_or(|count| count.fract() != 0.0));
        let is_date =
            |text: &String| text.split(['.', '/', '-']).filter(|part| part.parse::<u16>().is_ok()).count() == 3;
        let has_hours = heading.has(&["hh", "h", "hour", "hours"]) || self.usual.texts.iter().any(is_date);
        let counts: Vec<_> = self.body.iter().filter_map(count).collect();
        match counts.windows(2).find(|pair| pair[1] < pair[0]) {
            _ if has_seconds => Some(1.0),
            _ if has_hours => Some(60.0),
            // It starts again after 23:59, or after 59:59.
            turn => turn.map(|pair| if pair[0] < MINUTES_A_DAY { 60.0 } else { 1.0 }),
        }
    }

    fn check_labels(&self, times: usize) -> Result<()> {
        let has_other_label = |pair: &[&TableRow]| {
            let mut labels = (0..self.usual.cells.len()).filter(|&at| self.usual.cells[at] == Cell::Text);
            labels.any(|at| pair[0].texts.get(at) != pair[1].texts.get(at))
        };
        let is_shared = |pair: &&[&TableRow]| pair[0].cells[times] == pair[1].cells[times] && has_other_label(pair);
        ensure!(
            3 * self.body.windows(2).filter(is_shared).count() < self.body.len(),
            "rows with one time have different labels. Give each signal a column of its own"
        );
        Ok(())
    }
}
