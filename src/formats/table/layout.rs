//! Telling from a table's first text where its rows start, and what each column holds.

use std::mem::discriminant;

use anyhow::{Context, Result, bail, ensure};

use super::cells::{Cell, Dialect, stopwatch};
use crate::dsp::sample::{MOST_CHANNELS, RATES};

const NO_ROWS: &str = "it has no rows of numbers in its first MiB. A table has a sample to each row";
const TIME_NAMES: [&str; 12] =
    ["t", "time", "times", "timestamp", "elapsed", "zeit", "temps", "tiempo", "tempo", "tijd", "date", "datetime"];
const INDEX_NAMES: [&str; 5] = ["sequence", "index", "n", "no", "nr"];
/// Each with its seconds.
const UNITS: [(&[&str], f64); 6] = [
    (&["s", "sec", "secs", "second", "seconds"], 1.0),
    (&["ms", "msec", "millis", "millisecond", "milliseconds"], 1e-3),
    (&["us", "µs", "μs", "\u{fffd}s", "usec", "micros", "microsecond", "microseconds"], 1e-6),
    (&["ns", "nsec", "nanos", "nanosecond", "nanoseconds"], 1e-9),
    (&["min", "minute", "minutes"], 60.0),
    (&["h", "hour", "hours"], 3600.0),
];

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

/// A record, as lower-case text and as values.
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
            texts: dialect.cells(&record).map(|cell| String::from_utf8_lossy(cell).to_lowercase()).collect(),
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
        let titles: Vec<_> = filled[..first].iter().map(|(_, row)| *row).collect();
        let body: Vec<_> =
            filled[first..].iter().map(|(_, row)| &row.cells[..]).filter(|cells| layout.fits(cells)).collect();
        layout.assign_columns(&titles, &body)?;
        layout.rate = rate_in(&titles, dialect).filter(|rate| RATES.contains(rate));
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

    fn assign_columns(&mut self, titles: &[&Row], body: &[&[Cell]]) -> Result<()> {
        let words_of = |column: usize| -> Vec<&str> {
            let rows = titles.iter().rev().take(2).filter(|row| row.texts.len() + 1 >= self.pattern.len());
            // NumPy opens its heading with a mark, which is a cell of its own where spaces part them.
            let shift = |row: &Row| usize::from(self.dialect.separator == b' ' && row.texts[0] == "#");
            let texts = rows.filter_map(|row| row.texts.get(column + shift(row)));
            texts
                .flat_map(|text| text.split(|c: char| c.is_ascii() && !c.is_ascii_alphabetic()))
                .filter(|word| !word.is_empty())
                .collect()
        };
        let mut columns: Vec<_> = (0..self.pattern.len())
            .filter(|&column| !matches!(self.pattern[column], Cell::Empty | Cell::Text))
            .collect();
        let mut orders = Vec::new();
        for (place, &column) in columns.iter().enumerate() {
            let (words, origin) = (words_of(column), body[0][column]);
            let first: Vec<_> = body.iter().map(|cells| cells[column]).map(stopwatch(origin)).collect();
            let unit = UNITS.iter().find(|(names, _)| words.iter().any(|word| names.contains(word))).map(|unit| unit.1);
            let is_named = words.iter().any(|word| TIME_NAMES.contains(word));
            let is_unit = |word: &&str| UNITS.iter().any(|(names, _)| names.contains(word));
            // T may be a temperature, and a response time is a signal.
            let is_surely_time = is_named
                && !words.contains(&"t")
                && words.iter().all(|word| TIME_NAMES.contains(word) || is_unit(word));
            let count = |test: fn(&f64, &f64) -> bool| first.windows(2).filter(|pair| test(&pair[1], &pair[0])).count();
            let is_rising = count(f64::gt) >= (first.len() - 1).clamp(1, 10) && 500 * count(f64::lt) < first.len();
            let is_whole = body.iter().all(|cells| cells[column].parts()[0].fract() == 0.0);
            // An index may come before the times, and any other column that rises is a signal.
            let may_order = columns.len() > orders.len() + 1
                && (place == 0 || is_named || (place == orders.len() && unit.is_some()));
            let is_ordering = !origin.is_value() || is_surely_time || (may_order && is_rising);
            let unit = match origin {
                Cell::Number(_) if words.iter().any(|word| INDEX_NAMES.contains(word)) => None,
                Cell::Number(start) => unit.or(unit_since_1970(start)).or((!is_whole).then_some(1.0)),
                _ => Some(1.0),
            };
            orders.extend(is_ordering.then_some(Times { column, origin, first, unit }));
        }
        columns.retain(|&column| orders.iter().all(|times| times.column != column));
        ensure!(!columns.is_empty(), "it has times, and no column of samples");
        ensure!(columns.len() <= MOST_CHANNELS, "it has {} columns, and the limit is {MOST_CHANNELS}", columns.len());

        let is_named = |column: usize, names: [&str; 3]| words_of(column).iter().any(|word| names.contains(word));
        let is_complex =
            columns.iter().any(|&column| body.iter().any(|cells| matches!(cells[column], Cell::Complex(..))));
        let is_iq =
            matches!(columns[..], [i, q] if is_named(i, ["i", "re", "real"]) && is_named(q, ["q", "im", "imag"]));
        (self.is_iq, self.parts, self.columns) = (is_iq, 1 + usize::from(is_complex), columns);
        self.times = orders.into_iter().max_by_key(|times| times.unit.is_some());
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
        self.cells.len() == row.cells.len() && !self.has_word() && !is_heading && values.next().is_some()
    }

    /// A missing value is no word.
    fn has_word(&self) -> bool {
        let is_word = |text: &String| !["nan", "inf", "-inf", "na", "n/a", "#n/a", "null"].contains(&text.as_str());
        self.cells.iter().zip(&self.texts).any(|(cell, text)| *cell == Cell::Text && is_word(text))
    }
}

/// The unit in which `time` would be a date between 2001 and 2096.
fn unit_since_1970(time: f64) -> Option<f64> {
    [1.0, 1e-3, 1e-6, 1e-9].into_iter().find(|unit| (1e9..4e9).contains(&(time * unit)))
}

/// From a title such as `Sampling Frequency (Hz)=,500`, or Rigol's `Increment` with its value under it.
fn rate_in(titles: &[&Row], dialect: Dialect) -> Option<f64> {
    let value = |cell: Cell| if let Cell::Number(value) = cell { Some(value) } else { None };
    let under = titles
        .windows(2)
        .find_map(|pair| value(*pair[1].cells.get(pair[0].texts.iter().position(|text| text == "increment")?)?));
    let beside = |row: &&Row| {
        let line = row.texts.join(" ").replace(['_', ':', '='], " ");
        let names = ["sample rate", "samplerate", "sampling rate", "sampling frequency", "sample frequency"];
        let rest = names.iter().find_map(|name| line.split_once(name))?.1;
        let mut words = rest.split([' ', '(', ')', '[', ']']).filter(|word| !word.is_empty());
        let is_in_hertz = |word: &str| {
            ["hz", "sps", "sa/s", "s/s"].contains(&word) || value(dialect.parse(word.as_bytes())).is_some()
        };
        let rate = words.clone().find_map(|word| value(dialect.parse(word.trim_end_matches("hz").as_bytes())))?;
        // In lower case, a prefix such as M has two readings.
        words.all(|word| is_in_hertz(word) || word.strip_suffix("hz").is_some_and(is_in_hertz)).then_some(rate)
    };
    under.map(f64::recip).or_else(|| titles.iter().find_map(beside))
}

/// By the lines that hold samples, as titles may hold any mark.
fn dialect_of(head: &str) -> Result<Dialect> {
    let lines: Vec<_> = head
        .split(['\r', '\n'])
        .map(str::trim_end)
        .filter(|line| line.contains(|c: char| c.is_ascii_digit()))
        .collect();
    ensure!(lines.len() > 1 && !head.contains('\0'), NO_ROWS);
    let rows = &lines[lines.len() / 2..(lines.len() * 3 / 4).max(lines.len() / 2 + 1)];
    let most = |test: &dyn Fn(&str) -> bool| 2 * rows.iter().filter(|row| test(row)).count() > rows.len();
    let has_parting_comma =
        most(&|row| row.contains(", ") || row.contains("\",") || (row.contains(',') && row.contains('.')));
    let separator = match [b'\t', b';', b'|'].into_iter().find(|&mark| most(&|row| row.contains(char::from(mark)))) {
        Some(mark) => mark,
        None if has_parting_comma => b',',
        None if most(&|row| row.trim().contains(' ') && !row.contains([':', 'j', 'i'])) => b' ',
        None if is_one_column_with_decimal_commas(head, rows)? => b';',
        None => b',',
    };
    Ok(Dialect { separator })
}

/// `0,25` is one number, or two whole ones.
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
