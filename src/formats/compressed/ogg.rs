//! The packets of an Ogg file. Symphonia's reader misplaces the page after a lost one, and miscounts some Opus packets,
//! so it reads only the headers.

use std::collections::VecDeque;

use anyhow::Result;
use symphonia::core::packet::Packet;
use symphonia::core::units::{Duration, Timestamp};

use super::excerpt::FileExcerpt;
use super::lengths::Lengths;
use super::pages::{self, Page};
use super::reader::Reader;
use super::stream::{Length, MARK_SAMPLES, MOST_GAP_SECONDS, Packets, Timed};
use super::{FileSurvey, MOST_SAMPLES, opus};

/// A longer packet is dropped. Only tags with cover art come near it.
const MOST_PACKET_BYTES: usize = 16 << 20;

/// The state of the reading between two pages.
#[derive(Clone, Default)]
struct PageCount {
    offset: u64,
    /// The number that the next page should have.
    sequence: u32,
    /// The start of a packet that goes on in the next page.
    partial: Vec<u8>,
    /// The first sample of the next packet.
    position: i64,
    /// The samples that the last packet gives by itself.
    last_own: Option<u64>,
    /// What to subtract from a granule position to get a sample's number. The first page with sound sets it.
    origin: Option<i64>,
    /// Whether pages were lost since the last packet.
    is_after_hole: bool,
    /// The samples to leave out at the end, if the page was marked as the last.
    padding: Option<i64>,
}

pub(super) struct Ogg {
    file: FileExcerpt,
    serial: u32,
    survey: FileSurvey,
    pre_skip: i64,
    lengths: Lengths,
    count: PageCount,
    /// The rest of the last page.
    queue: VecDeque<Timed>,
    /// Where counting can resume.
    marks: Vec<PageCount>,
}

impl Ogg {
    pub fn new(file: FileExcerpt, reader: &Reader) -> Result<Self> {
        Ok(Self {
            file,
            serial: reader.track.id,
            survey: reader.survey,
            pre_skip: opus::pre_skip(&reader.parameters).unwrap_or(0) as i64,
            lengths: Lengths::new(reader)?,
            count: PageCount::default(),
            queue: VecDeque::new(),
            marks: Vec::new(),
        })
    }

    /// The packets of sound that end in a page.
    fn unpack(&mut self, page: &Page) -> Vec<Vec<u8>> {
        let count = &mut self.count;
        if page.sequence != count.sequence {
            // A capture of a broadcast skips page numbers after its headers, which is no loss.
            count.is_after_hole |= count.origin.is_some();
            (count.partial, count.last_own) = (Vec::new(), None);
        }
        count.sequence = page.sequence.wrapping_add(1);
        if !page.is_continued || count.partial.len() > MOST_PACKET_BYTES {
            count.partial.clear();
        }
        let (mut packets, mut body) = (Vec::new(), &page.body[..]);
        let mut lacks_start = page.is_continued && count.partial.is_empty();
        for &size in &page.segments {
            let piece = body.split_off(..usize::from(size)).unwrap_or_default();
            if !lacks_start {
                count.partial.extend_from_slice(piece);
            }
            if size < 255 {
                packets.push(std::mem::take(&mut count.partial));
                lacks_start = false;
            }
        }
        packets.retain(|packet| match (self.survey.codec, packet.first()) {
            (_, None) => false,
            ("vorbis", Some(first)) => first & 1 == 0,
            ("flac", Some(&first)) => first == 0xff,
            _ => !packet.starts_with(b"OpusHead") && !packet.starts_with(b"OpusTags"),
        });
        packets
    }

    /// Queues a page's packets.
    fn place(&mut self, page: &Page, packets: Vec<Vec<u8>>) {
        let (count, mut total) = (&mut self.count, 0);
        for data in packets {
            let packet = Packet::new(self.serial, Timestamp::ZERO, Duration::ZERO, data);
            let (own, length) = self.lengths.after(count.last_own, &packet);
            let needs_reset = count.is_after_hole && self.queue.is_empty();
            self.queue.push_back(Timed { packet, start: total, length, needs_reset });
            (count.last_own, total) = (Some(own), total + length as i64);
        }
        let rate = i64::from(self.survey.rate);
        // Where ffmpeg cuts without encoding again, it keeps pages from before the start, and counts them below zero.
        let stated = page.granule.clamp(-(MOST_SAMPLES as i64), MOST_SAMPLES as i64) - total;
        let origin = *count.origin.get_or_insert_with(|| {
            // A later start is the time in a broadcast, and an earlier one is priming or, in a last page, padding.
            let is_from_zero = stated < 0 || (count.is_after_hole && stated <= MOST_GAP_SECONDS * rate);
            let origin = self.pre_skip + if is_from_zero { 0 } else { stated };
            count.position = if page.is_last { stated.max(0) } else { stated } - origin;
            origin
        });
        // Some writers round their granule positions, so samples are counted where nothing is missing.
        let gap = stated - origin - count.position;
        if gap > if count.is_after_hole { 0 } else { rate / 10 } && gap <= MOST_GAP_SECONDS * rate {
            count.position += gap;
        }
        self.queue.iter_mut().for_each(|timed| timed.start += count.position);
        count.padding = page.is_last.then_some((-gap).clamp(0, total));
        (count.position, count.is_after_hole) = (count.position + total, false);
        if count.position >= self.marks.last().map_or(0, |mark| mark.position) + MARK_SAMPLES {
            self.marks.push(count.clone());
        }
    }
}

impl Packets for Ogg {
    fn next(&mut self) -> Result<Option<Timed>> {
        while self.queue.is_empty() {
            let Some(page) = pages::next(&mut self.file, self.count.offset)? else { return Ok(None) };
            let is_first_sound_lost = page.start > self.count.offset && self.count.origin.is_none();
            (self.count.offset, self.count.is_after_hole) = (page.end, self.count.is_after_hole || is_first_sound_lost);
            if page.serial != self.serial {
                continue;
            }
            match self.unpack(&page) {
                packets if !packets.is_empty() => self.place(&page, packets),
                _ if page.is_last => self.count.padding = self.count.padding.or(Some(0)),
                _ => {}
            }
        }
        Ok(self.queue.pop_front())
    }

    fn seek(&mut self, sample: i64) -> Result<()> {
        let mark = self.marks[..self.marks.partition_point(|mark| mark.position <= sample)].last();
        (self.count, self.queue) = (mark.cloned().unwrap_or_default(), VecDeque::new());
        Ok(())
    }

    fn length(&mut self) -> Result<Length> {
        while self.next()?.is_some() {}
        let PageCount { position, padding, .. } = self.count;
        let samples = (position - padding.unwrap_or(0)).max(0) as u64;
        Ok(Length { samples, is_cut: padding.is_none(), may_be_padded: false })
    }
}
