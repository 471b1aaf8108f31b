//! The packets of a Matroska or WebM file. Its timestamps are mostly whole milliseconds, so samples are counted.

use anyhow::Result;

use super::excerpt::big_endian;
use super::lengths::Lengths;
use super::opus;
use super::reader::Reader;
use super::stream::{Length, MARK_SAMPLES, MOST_GAP_SECONDS, Packets, Timed};

/// The last packet is looked for in this many bytes at the end. Only the index and tags follow it.
const TAIL_BYTES: u64 = 1 << 20;

/// The state of the sample count between two packets.
#[derive(Clone, Copy, Default)]
struct PacketCount {
    /// The first sample of the next packet.
    position: i64,
    /// The timestamp of the last packet, and the samples that it gives by itself.
    last: Option<(i64, u64)>,
    /// What to subtract from a timestamp, in samples, to get its position. The first packet with sound sets it.
    origin: Option<i64>,
}

pub(super) struct Matroska {
    reader: Reader,
    count: PacketCount,
    /// Where counting can resume: the count just after a packet that is the first with its timestamp.
    marks: Vec<PacketCount>,
    lengths: Lengths,
}

impl Matroska {
    pub fn new(reader: Reader) -> Result<Self> {
        let lengths = Lengths::new(&reader)?;
        Ok(Self { reader, count: PacketCount::default(), marks: Vec::new(), lengths })
    }

    /// The samples that the last block says to discard (RFC 9559, 5.1.3.5.7), which symphonia does not pass on.
    fn padding(&mut self, last: &Timed) -> Result<i64> {
        // The packet's last 32 bytes are enough to find it by.
        let (file, data) = (&mut self.reader.file, last.packet.data.rchunks(32).next().unwrap_or_default());
        let tail = file.at(file.len().saturating_sub(TAIL_BYTES), TAIL_BYTES as usize)?;
        let nanoseconds = (0..tail.len()).rev().find_map(|at| {
            let mut rest = tail[at..].strip_prefix(data)?;
            // A BlockDuration or a ReferenceBlock may come first.
            if let [0x9b | 0xfb, size @ 0x80..=0x88, after @ ..] = rest {
                rest = after.get(usize::from(size - 0x80)..)?;
            }
            let [0x75, 0xa2, size @ 0x81..=0x88, value @ ..] = rest else { return None };
            // Negative padding lies at the block's start, and is ignored.
            value.get(..usize::from(size - 0x80)).filter(|value| value[0] < 0x80).map(big_endian)
        });
        let samples = nanoseconds.unwrap_or(0) as f64 * f64::from(self.reader.survey.rate) / 1e9;
        Ok((samples.round() as u64).min(last.length) as i64)
    }

    /// Goes to just after the marked packet, and says whether it was found.
    fn resume(&mut self, mark: PacketCount) -> Result<bool> {
        let Some((ticks, _)) = mark.last else { return Ok(false) };
        // Symphonia's reader would give the packets that it has queued even after a seek.
        self.reader.rewind()?;
        self.reader.seek(ticks.saturating_sub(1))?;
        self.count = mark;
        while let Some(packet) = self.reader.next()? {
            if packet.pts.get() >= ticks {
                return Ok(packet.pts.get() == ticks);
            }
        }
        Ok(false)
    }
}

impl Packets for Matroska {
    fn next(&mut self) -> Result<Option<Timed>> {
        let Some(packet) = self.reader.next()? else { return Ok(None) };
        let PacketCount { mut position, last, mut origin } = self.count;
        let (own, length) = self.lengths.after(last.map(|(_, own)| own), &packet);
        let (ticks, tick) = (packet.pts.get(), self.reader.tick().ceil().min(1e9) as i64);
        let stated = self.reader.in_samples(ticks);
        match origin {
            Some(origin) => {
                // Packets are missing here, unless it is the timestamp that is damaged.
                let gap = stated - origin - position;
                let is_likely = gap <= MOST_GAP_SECONDS * i64::from(self.reader.survey.rate)
                    && self.reader.duration().is_none_or(|duration| position + gap <= duration);
                if gap > 2 * tick + length.max(1024) as i64 / 2 && is_likely {
                    position += gap;
                }
            }
            None if length > 0 => {
                // What comes before time 0 is the encoder's priming, which is most often just one packet.
                let is_one_packet = (stated + length as i64).abs() <= tick;
                position = if let Some(pre_skip) = opus::pre_skip(&self.reader.parameters) {
                    -(pre_skip as i64)
                } else if stated >= -tick {
                    0
                } else if is_one_packet {
                    -(length as i64)
                } else {
                    stated
                };
                origin = Some(stated - position);
            }
            None => {}
        }
        self.count = PacketCount { position: position + length as i64, last: Some((ticks, own)), origin };
        let marked = self.marks.last().map_or(0, |mark| mark.position);
        if position >= marked + MARK_SAMPLES && last.is_some_and(|(last_ticks, _)| last_ticks < ticks) {
            self.marks.push(self.count);
        }
        Ok(Some(Timed { packet, start: position, length, needs_reset: false }))
    }

    fn seek(&mut self, sample: i64) -> Result<()> {
        let mark = self.marks[..self.marks.partition_point(|mark| mark.position <= sample)].last().copied();
        if (mark.map_or(i64::MIN, |mark| mark.position)..=sample).contains(&self.count.position) {
            return Ok(());
        }
        if !mark.map_or(Ok(false), |mark| self.resume(mark))? {
            self.count = PacketCount::default();
            self.reader.rewind()?;
        }
        Ok(())
    }

    fn length(&mut self) -> Result<Length> {
        let mut last = None;
        while let Some(timed) = self.next()? {
            last = Some(timed);
        }
        let padding = last.map_or(Ok(0), |last| self.padding(&last))?;
        Ok(Length {
            samples: (self.count.position - padding).max(0) as u64,
            is_cut: self.reader.is_cut,
            may_be_padded: false,
        })
    }
}
