//! Dates and clock readings in a table's cells.

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;

use super::cells::Cell;

const SECONDS_A_DAY: f64 = 86_400.0;
pub(super) const MINUTES_A_DAY: f64 = 1440.0;
const SECONDS_AN_HOUR: f64 = 3600.0;

/// Parses a date or a clock reading. A date that does not start with its year is ambiguous, so only its time is kept.
pub(super) fn parse_time(text: &str) -> Option<Cell> {
    let iso = Some(text.replace('/', "-")).filter(|iso| iso.find('-') == Some(4));
    let date = |iso: String| match iso.parse::<Timestamp>() {
        Ok(time) => Some(Cell::Date { time: TimeZone::UTC.to_datetime(time), is_utc: true }),
        Err(_) => iso.parse().ok().map(|time| Cell::Date { time, is_utc: false }),
    };
    iso.and_then(date).or_else(|| clock(text))
}

fn clock(text: &str) -> Option<Cell> {
    let start = text[..text.find(':')?].rfind(' ').map_or(0, |space| space + 1);
    let long = |count| Some(Cell::Clock { count, is_short: false });
    if text.ends_with(['m', 'M']) {
        let time = ["%I:%M:%S%.f %p", "%I:%M %p"].iter().find_map(|form| Time::strptime(form, &text[start..]).ok())?;
        return long(time.duration_since(Time::MIN).as_secs_f64());
    }
    let (sign, digits) = text[start..].strip_prefix('-').map_or((1.0, &text[start..]), |digits| (-1.0, digits));
    let is_plain = digits.len() < 32 && digits.bytes().all(|byte| byte.is_ascii_digit() || b".:".contains(&byte));
    let fields: Vec<f64> = digits.split(':').map(|field| field.parse().ok()).collect::<Option<_>>()?;
    // Rounding may write 59.9996 as 60.000.
    if !is_plain || fields.iter().skip(1).take(2).any(|&field| field > 60.0) {
        return None;
    }
    let count = sign * fields.iter().take(3).fold(0.0, |count, field| 60.0 * count + field);
    match fields[..] {
        // After a date come hours and minutes.
        [_, _] if start > 0 => long(60.0 * count),
        [_, _] => Some(Cell::Clock { count, is_short: true }),
        [_, _, _] => long(count),
        [_, _, _, milliseconds] if milliseconds < 1000.0 => long(count + sign * milliseconds / 1000.0),
        _ => None,
    }
}

/// Turns a column's cells, in order, into the time since its first. That is in the column's own unit: a second for
/// a date, and the last field's for a clock.
pub(super) fn elapsed_since(origin: Cell) -> impl FnMut(Cell) -> f64 {
    let (mut turns, mut last) = (0.0, None);
    move |cell| match (cell, origin) {
        (Cell::Date { time, .. }, Cell::Date { time: origin, .. }) => time.duration_since(origin).as_secs_f64(),
        (Cell::Clock { count, is_short }, Cell::Clock { count: origin, .. }) => {
            let before = last.replace(count).unwrap_or(origin);
            let period = if before < MINUTES_A_DAY { MINUTES_A_DAY } else { SECONDS_AN_HOUR };
            if !is_short {
                // It is on whichever day brings it nearest to the last.
                turns += SECONDS_A_DAY * ((before - count) / SECONDS_A_DAY).round();
            } else if (0.0..=60.0).contains(&(count + period - before)) {
                turns += period;
            }
            count + turns - origin
        }
        _ => cell.parts()[0] - origin.parts()[0],
    }
}

/// The time in UTC, rounded to the microsecond, which is as fine as a double counts from 1970.
pub(super) fn since_1970(seconds: f64) -> Option<DateTime> {
    Timestamp::from_microsecond((seconds * 1e6).round() as i64).ok().map(|time| TimeZone::UTC.to_datetime(time))
}
