//! Samples in a text table, as oscilloscopes, loggers and spreadsheets save them. It is read once, into a temporary
//! file of floats, in time that follows its length and in memory that does not.

mod cells;
mod clock;
mod dialect;
mod headings;
mod layout;

use std::fs::File;
use std::io::{self, BufWriter, Cursor, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use csv::ByteRecord;
use encoding_rs_io::DecodeReaderBytes;

use self::cells::{Cell, stopwatch};
use self::clock::Clock;
use self::layout::Layout;
use super::recording::{Contents, Stated, Storage};
use crate::dsp::decode::LARGEST_VALUE;
use crate::dsp::sample::{Encoding, SampleFormat};

/// The layout is told from this much text, which must hold the title lines and some rows.
const HEAD_BYTES: u64 = 1 << 20;
const NO_ROWS: &str = "it has no rows of numbers in its first MiB. A table has a sample to each row";
const NO_COPY: &str = "cannot copy its samples to the temporary folder";

pub(super) fn read(_: &Path, file: File) -> Result<Contents> {
    let (mut text, mut head) = (DecodeReaderBytes::new(file), Vec::new());
    text.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    let layout = Layout::of(&head, head.len() as u64 == HEAD_BYTES)?;
    let mut rows = layout.dialect.reader(ShortLines { text: Cursor::new(head).chain(text), line_bytes: 0 });
    let mut clock =
        layout.times.as_ref().map(|times| (Clock::new(&times.first), stopwatch(times.origin), times.column));
    let mut copy = BufWriter::with_capacity(1 << 16, tempfile::tempfile().context(NO_COPY)?);

    let (mut record, mut cells, mut samples, mut odd_line) = (ByteRecord::new(), Vec::new(), 0, None);
    while rows.read_byte_record(&mut record)? {
        let (index, line) = record.position().map_or((0, 0), |position| (position.record(), position.line()));
        cells.clear();
        cells.extend(layout.dialect.cells(&record).map(|cell| layout.dialect.parse(cell)));
        if index < layout.first_row || cells.iter().all(|cell| *cell == Cell::Empty) {
            continue;
        }
        if !layout.fits(&cells) {
            // It may be a footer, or the last row of a copy that was cut.
            odd_line = odd_line.or(Some(line));
            continue;
        }
        if let Some(odd_line) = odd_line {
            bail!("line {odd_line} lacks a number that the rows around it have. Fill it in, or take the line out");
        }
        if let Some((clock, elapsed, column)) = &mut clock {
            clock.tick(elapsed(cells[*column])).with_context(|| format!("line {line}"))?;
        }
        for value in layout.columns.iter().flat_map(|&column| cells[column].parts().into_iter().take(layout.parts)) {
            ensure!(value.abs() <= LARGEST_VALUE, "line {line} holds {value:e}, and the limit is {LARGEST_VALUE:e}");
            copy.write_all(&(value as f32).to_le_bytes()).context(NO_COPY)?;
        }
        samples += 1;
    }

    let (step, captures) = clock.map(|(clock, ..)| clock.finish()).transpose()?.unwrap_or_default();
    let unit = layout.times.as_ref().and_then(|times| times.unit);
    let complex = layout.parts == 2 || layout.is_iq;
    let channels = layout.columns.len() * layout.parts / (1 + usize::from(complex));
    let format = SampleFormat { complex, channels, ..SampleFormat::real(Encoding::F32) };
    let counted = step.zip(unit).and_then(|(step, unit)| step.rate(unit));
    Ok(Contents {
        stated: Stated {
            format: Some(format),
            rate: counted.or(layout.rate),
            start_time: layout.times.as_ref().and_then(|times| times.origin.date_time()),
            may_be_iq: true,
            origin: Some(if counted.is_some() { "time column" } else { "header" }),
            coding: Some(("text", None)),
            ..Stated::default()
        },
        storage: Storage::Converted(copy.into_inner().context(NO_COPY)?.into()),
        data: 0..samples * format.stride_bytes() as u64,
        captures,
        warnings: odd_line
            .map(|line| format!("from line {line} on it holds no whole row, and is left out"))
            .into_iter()
            .collect(),
    })
}

/// Fails on an endless line, which the csv crate would read into memory.
struct ShortLines<R> {
    text: R,
    line_bytes: usize,
}

impl<R: Read> Read for ShortLines<R> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let count = self.text.read(room)?;
        let last_end = room[..count].iter().rposition(|byte| b"\r\n".contains(byte));
        self.line_bytes = last_end.map_or(self.line_bytes + count, |end| count - end);
        if self.line_bytes as u64 > HEAD_BYTES {
            return Err(io::Error::other(format!("it has a line over the limit of {} MiB", HEAD_BYTES >> 20)));
        }
        Ok(count)
    }
}
