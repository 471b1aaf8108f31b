//! The packets of a container whose timestamps can be trusted: FLAC, MP4, CAF, AIFF and WAV.

use anyhow::Result;
use symphonia::core::packet::Packet;

use super::reader::Reader;
use super::stream::{Length, Packets, Timed};
use super::{ContainerKind, MOST_SAMPLES};

pub(super) struct Container {
    reader: Reader,
    kind: Option<ContainerKind>,
    /// The timestamp of sample 0.
    origin: i64,
}

impl Container {
    pub fn new(mut reader: Reader, kind: Option<ContainerKind>) -> Result<Self> {
        let mut origin = 0;
        // These may have been taken from the middle of a broadcast, whose count they keep.
        if matches!(kind, Some(ContainerKind::Flac) | None) {
            while let Some(packet) = reader.next()? {
                origin = first_tick(&packet);
                if packet.dur.get() > 0 {
                    break;
                }
            }
            reader.rewind()?;
        }
        Ok(Self { reader, kind, origin })
    }

    /// Converts symphonia's tick to the true one, by adding the ticks of the lost fragments before it.
    fn with_gaps(&self, tick: i64) -> i64 {
        let gaps = &self.reader.header.gaps;
        let passed = gaps.partition_point(|gap| gap.before <= tick.max(0) as u64);
        tick.saturating_add_unsigned(gaps[..passed].last().map_or(0, |gap| gap.missing))
    }

    /// The inverse of [`Self::with_gaps`]. A tick in a gap becomes the last before it.
    fn without_gaps(&self, tick: u64) -> u64 {
        let gaps = &self.reader.header.gaps;
        let passed = gaps.partition_point(|gap| gap.before.saturating_add(gap.missing) <= tick);
        let counted = tick - gaps[..passed].last().map_or(0, |gap| gap.missing);
        gaps.get(passed).map_or(counted, |gap| counted.min(gap.before.saturating_sub(1)))
    }

    fn block_samples(&self) -> u64 {
        self.reader.parameters.frames_per_block.unwrap_or(1).max(1)
    }
}

fn first_tick(packet: &Packet) -> i64 {
    packet.pts.get().saturating_add_unsigned(packet.trim_start.get())
}

impl Packets for Container {
    fn next(&mut self) -> Result<Option<Timed>> {
        Ok(self.reader.next()?.map(|packet| Timed {
            start: self.reader.in_samples(self.with_gaps(first_tick(&packet)).saturating_sub(self.origin)),
            length: self.reader.in_samples(packet.dur.get().min(1 << 32) as i64) as u64,
            needs_reset: false,
            packet,
        }))
    }

    fn seek(&mut self, sample: i64) -> Result<()> {
        if sample <= 0 {
            return self.reader.rewind();
        }
        // Symphonia's WAV reader takes a timestamp for a number of blocks, which in ADPCM hold many samples each.
        let unit = if self.kind == Some(ContainerKind::Wav) { self.block_samples() as f64 } else { self.reader.tick() };
        self.reader.seek(self.origin.saturating_add_unsigned(self.without_gaps((sample as f64 / unit) as u64)))
    }

    fn length(&mut self) -> Result<Length> {
        let Reader { header, track, survey, .. } = &self.reader;
        // A table of packets goes on past a cut.
        let has_table = self.kind == Some(ContainerKind::Mp4) || matches!(survey.codec, "aac" | "alac");
        let is_trusted = self.kind.is_some() && !header.is_fragmented && !(header.is_cut && has_table);
        if let Some(ticks) =
            track.duration.map(|ticks| ticks.get()).or(track.num_frames).filter(|&ticks| ticks > 0 && is_trusted)
        {
            let stated = self.reader.in_samples(ticks.min(MOST_SAMPLES) as i64) as u64;
            let unpadded = header.samples.filter(|&count| count <= stated && stated - count < self.block_samples());
            let may_be_padded = self.kind == Some(ContainerKind::Caf);
            return Ok(Length { samples: unpadded.unwrap_or(stated), is_cut: header.is_cut, may_be_padded });
        }
        let mut end = 0;
        while let Some(timed) = self.next()? {
            end = end.max(timed.end());
        }
        Ok(Length { samples: end as u64, is_cut: self.reader.header.is_cut, may_be_padded: false })
    }
}
