//! Telling from a table's first text where its rows start, and what each column holds.

use std::mem::discriminant;

use anyhow::{Context, Result, bail, ensure};

use super::NO_ROWS;
use super::cells::{Cell, Dialect, stopwatch};
use super::dialect::dialect_of;
use super::headings::{Heading, rate_in};
use crate::dsp::sample::{MOST_CHANNELS, RATES};

const INDEX_NAMES: [&str; 5] = ["sequence", "index", "n", "no", "nr"];

/// A column that orders the rows: of times, or of their numbers.
pub(super) struct Times {
    pub column: usize,
    pub origin: Cell,
    /// Its first values, from the origin.
    pub first: Vec<f64>,
    /// The seconds that 1 stands for, if that is known.
    pub unit: Option<f64>,
}

pub(super) struct Layout {
    pub dialect: Dialect,
    /// The records before this one are titles.
    pub first_row: u64,
    /// A row of samples.
    pattern: Vec<Cell>,
    pub times: Option<Times>,
    /// Those that hold samples, and the numbers in each: two if they are complex.
    pub columns: Vec<usize>,
    pub parts: usize,
    /// Whether two columns are named as I and Q.
    pub is_iq: bool,
    /// What the titles say.
    pub rate: Option<f64>,
}

/// A record, as text and as values.
struct Row {
    texts: Vec<String>,
    cells: Vec<Cell>,
}

impl Layout {
    /// `is_partial` is whether more text follows `head`.
    pub fn of(head: &[u8], is_partial: bool) -> Result<Self> {
        let whole = head.iter().rposition(|byte| b"\r\n".contains(byte)).filter(|_| is_partial).unwrap_or(head.len());
        let head = &head[..whole];
        let dialect = dialect_of(&String::from_utf8_lossy(head))?;
        let row = |record: csv::ByteRecord| Row {
            texts: dialect.cells(&record).map(|cell| String::from_utf8_lossy(cell).into_owned()).collect(),
            cells: dialect.cells(&record).map(|cell| dialect.parse(cell)).collect(),
        };
        let rows: Vec<_> = dialect.reader(head).into_byte_records().flatten().map(row).collect();
        let numeric: Vec<_> = rows.iter().filter(|row| row.cells.iter().any(|cell| cell.is_value())).collect();
        // Titles come first and a footer last, so those between are samples. The fullest has nothing missing.
        let fullness = |row: &&&Row| row.cells.iter().filter(|cell| !matches!(cell, Cell::Empty | Cell::Text)).count();
        let usual = numeric[numeric.len() * 3 / 4..].iter().take(5).max_by_key(fullness).context(NO_ROWS)?;
        if let Some(text) = usual.texts.iter().find(|text| has_unit(text, dialect)) {
            bail!("a cell such as {text:?} holds a unit with its number. Move the units to the heading");
        }
        let pattern = usual.cells.clone();
        let mut layout = Self {
            dialect,
            first_row: 0,
            pattern,
            times: None,
            columns: Vec::new(),
            parts: 1,
            is_iq: false,
            rate: None,
        };

        // A title may hold numbers too, but is followed by text.
        let filled: Vec<_> =
            rows.iter().enumerate().filter(|(_, row)| row.cells.iter().any(|cell| *cell != Cell::Empty)).collect();
        let opens = |at: &usize| {
            let mut next = filled[*at..].iter().skip(1).take(2);
            layout.fits(&filled[*at].1.cells) && next.all(|(_, row)| layout.fits(&row.cells) || !row.has_word())
        };
        let mut first = (0..filled.len()).find(opens).context(NO_ROWS)?;
        // A row with a value missing is no title, and is not passed over in silence.
        while first > 0 && filled[first - 1].1.is_like(filled[first].1) {
            first -= 1;
        }
        layout.first_row = filled[first].0 as u64;
        let titles: Vec<_> = filled[..first].iter().map(|(_, row)| *row).filter(|row| !row.is_blank()).collect();
        let body: Vec<_> = filled[first..].iter().map(|(_, row)| *row).filter(|row| layout.fits(&row.cells)).collect();
        layout.rate = stated_rate(&titles, dialect).filter(|rate| RATES.contains(rate));
        layout.assign_columns(&titles, &body)?;
        Ok(layout)
    }

    /// Whether `cells` has each value and time that a row of samples has.
    pub fn fits(&self, cells: &[Cell]) -> bool {
        self.pattern.iter().enumerate().all(|(column, wanted)| match wanted {
            Cell::Empty | Cell::Text => true,
            _ if wanted.is_value() => cells.get(column).is_some_and(|cell| cell.is_value()),
            _ => cells.get(column).is_some_and(|cell| discriminant(cell) == discriminant(wanted)),
        })
    }

    fn heading_of(&self, column: usize, titles: &[&Row]) -> Heading {
        let rows = titles.iter().rev().take(2).filter(|row| row.texts.len() + 1 >= self.pattern.len());
        // NumPy opens its heading with a mark, which is a cell of its own where spaces part them.
        let shift = |row: &Row| usize::from(self.dialect.separator == b' ' && row.texts[0] == "#");
        // A title that states a number is no heading.
        let rows = rows.filter(|row| {
            rate_in(&row.texts.join(" ")).is_none()
                && !row.cells.get(column + 1).is_some_and(|cell| cell.is_value() && row.texts.len() == 2)
        });
        let texts: Vec<_> = rows.filter_map(|row| row.texts.get(column + shift(row))).map(String::as_str).collect();
        // A title may stand right above the names, and a unit right under them.
        let nearest = Heading::new(texts.first().unwrap_or(&""));
        if nearest.mentions_time() { nearest } else { Heading::new(&texts.join(" ")) }
    }

    fn assign_columns(&mut self, titles: &[&Row], body: &[&Row]) -> Result<()> {
        let mut columns: Vec<_> = (0..self.pattern.len())
            .filter(|&column| !matches!(self.pattern[column], Cell::Empty | Cell::Text))
            .collect();
        ensure!(columns.len() <= MOST_CHANNELS, "it has {} columns, and the limit is {MOST_CHANNELS}", columns.len());
        ensure!(
            columns.len() <= 16.max(8 * body.len()) || body.len() > 16,
            "its samples run along its rows. Transpose it, so that each column is a channel"
        );
        let (mut orders, mut counters) = (Vec::<Times>::new(), Vec::new());
        for (place, &column) in columns.iter().enumerate() {
            let (heading, origin) = (self.heading_of(column, titles), body[0].cells[column]);
            let first: Vec<_> = body.iter().map(|row| row.cells[column]).map(stopwatch(origin)).collect();
            let count = |test: fn(f64) -> bool| first.windows(2).filter(|pair| test(pair[1] - pair[0])).count();
            let is_rising = count(|step| step > 0.0) >= (first.len() - 1).clamp(1, 10)
                && 500 * count(|step| step < 0.0) < first.len();
            let are_whole = body.iter().all(|row| row.cells[column].parts()[0].fract() == 0.0);
            // An index may come before the times, and any other column that rises is a signal.
            let has_company = columns.len() > orders.len() + counters.len() + 1;
            let may_order = place == 0 || heading.mentions_time();
            let is_ordering = !origin.is_value() || heading.is_surely_time() || (has_company && may_order && is_rising);
            let unit = match origin {
                Cell::Number(_) if heading.has(&INDEX_NAMES) => None,
                Cell::Number(start) => heading.stated_unit().or_else(|| {
                    let step = first[first.len() - 1] / first.len() as f64;
                    heading.likely_unit(start, step, are_whole).filter(|_| self.rate.is_none())
                }),
                _ => Some(1.0),
            };
            // Loggers number their rows, and some repeat the times for each channel.
            let is_counter = are_whole && 10 * count(|step| step == 1.0) > 9 * first.len();
            if is_ordering {
                orders.push(Times { column, origin, first, unit });
            } else if (has_company && is_counter)
                || orders.iter().any(|times| times.first == first && times.origin == origin)
            {
                counters.push(column);
            }
        }
        columns.retain(|column| orders.iter().all(|times| times.column != *column) && !counters.contains(column));
        ensure!(!columns.is_empty(), "it has times, and no column of samples");
        self.times = orders.into_iter().max_by_key(|times| times.unit.is_some());
        if let Some(times) = &self.times {
            let has_other_label = |pair: &[&Row]| {
                (0..self.pattern.len())
                    .any(|at| self.pattern[at] == Cell::Text && pair[0].texts.get(at) != pair[1].texts.get(at))
            };
            let is_shared =
                |pair: &&[&Row]| pair[0].cells[times.column] == pair[1].cells[times.column] && has_other_label(pair);
            ensure!(
                3 * body.windows(2).filter(is_shared).count() < body.len(),
                "rows with one time have different labels. Give each signal a column of its own"
            );
        }

        let is_named = |column: usize, names: [&str; 3]| self.heading_of(column, titles).has(&names);
        let is_complex =
            columns.iter().any(|&column| body.iter().any(|row| matches!(row.cells[column], Cell::Complex(..))));
        let is_iq =
            matches!(columns[..], [i, q] if is_named(i, ["i", "re", "real"]) && is_named(q, ["q", "im", "imag"]));
        (self.is_iq, self.parts, self.columns) = (is_iq, 1 + usize::from(is_complex), columns);
        Ok(())
    }
}

fn has_unit(text: &str, dialect: Dialect) -> bool {
    let number = text.trim_end_matches(|c: char| c.is_alphabetic() || "%°".contains(c));
    !dialect.parse(text.as_bytes()).is_value() && dialect.parse(number.as_bytes()).is_value()
}

impl Row {
    /// Whether it is as wide as `row`, and has values and no words. pandas heads its columns 0, 1, 2 and so on.
    fn is_like(&self, row: &Self) -> bool {
        let mut values = self.cells.iter().filter(|cell| cell.is_value()).enumerate();
        let is_heading = self.cells.first() == Some(&Cell::Empty)
            && values.clone().all(|(place, cell)| *cell == Cell::Number(place as f64));
        !self.is_blank()
            && self.cells.len() == row.cells.len()
            && !self.has_word()
            && !is_heading
            && values.next().is_some()
    }

    /// An oscilloscope lists the times before its trace begins.
    fn is_blank(&self) -> bool {
        matches!(&self.cells[..], [time, rest @ ..] if time.is_value() && rest.iter().all(|cell| *cell == Cell::Empty))
    }

    /// A missing value is no word.
    fn has_word(&self) -> bool {
        let is_word = |text: &String| {
            !["nan", "inf", "-inf", "na", "n/a", "#n/a", "null"].contains(&text.to_lowercase().as_str())
        };
        self.cells.iter().zip(&self.texts).any(|(cell, text)| *cell == Cell::Text && is_word(text))
    }
}

/// From a title, or from Rigol's `Increment` with its value under it.
fn stated_rate(titles: &[&Row], dialect: Dialect) -> Option<f64> {
    let under = |pair: &[&Row]| pair[1].cells.get(pair[0].texts.iter().position(|text| text == "Increment")?).copied();
    let separator = char::from(dialect.separator).to_string();
    match titles.windows(2).find_map(under) {
        Some(Cell::Number(step)) => Some(step.recip()),
        _ => titles.iter().find_map(|row| rate_in(&row.texts.join(&separator))),
    }
}
