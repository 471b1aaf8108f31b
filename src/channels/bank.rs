//! Any channels of a stream, down-converted on the device and read back to the host.

use std::collections::{BTreeMap, HashMap};

use num_complex::Complex32;

use super::converter::{DownConverter, StretchEnds};
use super::{Channel, SampleLines, decimation};
use crate::fft::Compute;
use crate::gpu::Result;
use crate::stream::{Consumer, DeviceBlock, Discontinuity, Needs, Signal};

/// Successive samples of one channel. Sample `k` is at the source's sample `k * decimation`, so a gap is a jump in `first`.
pub struct ChannelSamples<'a> {
    /// The channel's place in the list.
    pub channel: usize,
    pub rate: f64,
    pub first: i64,
    pub samples: &'a [Complex32],
}

/// A converter, and the channel that each of its lines carries.
struct RateGroup {
    converter: DownConverter,
    most_channels: usize,
    /// A line that is no longer wanted keeps its band, and has no place in the list.
    lines: Vec<(Channel, Option<usize>)>,
}

/// The outputs of one launch, which wait for `drain`.
struct ReadLines {
    places: Vec<Option<usize>>,
    rate: f64,
    first: i64,
    count: usize,
    pitch: usize,
    samples: Vec<Complex32>,
}

/// Channels of the same decimation share a forward transform. They keep their frequencies over a retune, and one
/// whose middle is outside the signal gives nothing. Zeros stand in for what lies beyond a stretch's ends.
pub struct ChannelBank {
    compute: Compute,
    signal: Signal,
    block_samples: usize,
    channels: Vec<Channel>,
    groups: Vec<RateGroup>,
    /// The number of the next input sample.
    position: i64,
    waiting: Vec<ReadLines>,
}

impl ChannelBank {
    /// Compiles and proves the kernels. With no channels it allocates nothing, and costs nothing to feed.
    pub fn new(
        compute: &Compute,
        signal: Signal,
        channels: &[Channel],
        block_samples: usize,
        origin: i64,
    ) -> Result<Self> {
        let (groups, waiting) = Default::default();
        let mut bank = Self {
            compute: compute.clone(),
            signal,
            block_samples,
            channels: Vec::new(),
            groups,
            position: origin,
            waiting,
        };
        bank.set_channels(channels)?;
        Ok(bank)
    }

    /// The signal as it is after the latest retune.
    pub fn signal(&self) -> Signal {
        self.signal
    }

    /// The most input samples on each side of an output that it depends on.
    pub fn reach(&self) -> u64 {
        self.groups.iter().map(|group| group.converter.reach()).max().unwrap_or(0)
    }

    /// Replaces the list. A channel that is still in it, at any place, goes on unbroken, and so does one that has moved
    /// a little. Others may start up to a frame before the next sample. Call `drain` first, as places may change.
    pub fn set_channels(&mut self, channels: &[Channel]) -> Result<()> {
        let (span, rate) = (self.signal.bins(2).span(), self.signal.rate);
        let factor = |channel: &Channel| decimation(channel.band.width() / rate);
        let key = |channel: &Channel| (channel.band.low.to_bits(), channel.band.high.to_bits(), channel.detector);
        let (mut by_band, mut by_place) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        for (group, RateGroup { lines, .. }) in self.groups.iter_mut().enumerate() {
            for (line, (channel, place)) in lines.iter_mut().enumerate().rev() {
                by_band.entry(key(channel)).or_default().push((group, line));
                by_place.extend(place.take().map(|place| (place, (group, line))));
            }
        }
        let mut unplaced: Vec<_> =
            (0..channels.len()).filter(|&place| span.contains(channels[place].band.middle())).collect();
        let groups = &mut self.groups;
        let mut claim = |place: usize, line: Option<(usize, usize)>| {
            let is_free = |&(group, line): &(usize, usize)| {
                groups[group].lines[line].1.is_none()
                    && groups[group].converter.decimation() == factor(&channels[place])
            };
            let Some((group, line)) = line.filter(is_free) else { return false };
            groups[group].lines[line].1 = Some(place);
            true
        };
        unplaced.retain(|&place| !claim(place, by_band.get_mut(&key(&channels[place])).and_then(Vec::pop)));
        unplaced.retain(|&place| !claim(place, by_place.get(&place).copied()));
        self.groups.retain(|group| group.lines.iter().any(|(_, place)| place.is_some()));

        let mut by_factor = BTreeMap::<_, Vec<_>>::new();
        unplaced.into_iter().for_each(|place| by_factor.entry(factor(&channels[place])).or_default().push(place));
        for (factor, places) in by_factor {
            self.add(factor, places.into_iter().map(|place| (channels[place], Some(place))).collect())?;
        }
        self.channels = channels.to_vec();
        self.groups.iter_mut().try_for_each(|group| group.tune(&self.signal, channels))
    }

    /// Gives the samples that have been converted since the last call, in order for each channel.
    pub fn drain(&mut self, mut take: impl FnMut(ChannelSamples<'_>)) {
        for ReadLines { places, rate, first, count, pitch, samples } in self.waiting.drain(..) {
            for (place, line) in places.into_iter().zip(samples.chunks(pitch)) {
                if let Some(channel) = place {
                    take(ChannelSamples { channel, rate, first, samples: &line[..count] });
                }
            }
        }
    }

    /// Puts new lines in a converter that has room for them all, or in a new one.
    fn add(&mut self, factor: u64, mut lines: Vec<(Channel, Option<usize>)>) -> Result<()> {
        let has_room = |group: &&mut RateGroup| {
            let used = group.lines.iter().filter(|(_, place)| place.is_some()).count();
            group.converter.decimation() == factor && used + lines.len() <= group.most_channels
        };
        if let Some(group) = self.groups.iter_mut().find(has_room) {
            for (index, line) in group.lines.iter_mut().enumerate().filter(|(_, (_, place))| place.is_none()) {
                let Some(new) = lines.pop() else { break };
                *line = new;
                group.converter.forget(index)?;
            }
            group.lines.append(&mut lines);
            return Ok(());
        }
        // Each converter is at least as large as the earlier ones together, so adding channels singly makes few.
        let alike = self.groups.iter().filter(|group| group.converter.decimation() == factor);
        let most_channels = alike.map(|group| group.most_channels).sum::<usize>().max(lines.len());
        let (format, ends) = (self.signal.format, StretchEnds::Padded);
        let mut converter = DownConverter::new(&self.compute, format, factor, most_channels, self.block_samples, ends)?;
        converter.begin(self.position)?;
        self.groups.push(RateGroup { converter, most_channels, lines });
        Ok(())
    }

    fn convert(&mut self, block: &DeviceBlock<'_>, is_end: bool) -> Result<()> {
        self.position = block.buffer_origin + block.samples.end as i64;
        for RateGroup { converter, lines, .. } in &mut self.groups {
            let rate = self.signal.rate / converter.decimation() as f64;
            let take = &mut |&SampleLines { ref buffer, pitch, count, first, .. }: &SampleLines| {
                let samples = self.compute.queue.read(&buffer.cast(), 0..lines.len() * pitch)?;
                let places = lines.iter().map(|&(_, place)| place).collect();
                self.waiting.push(ReadLines { places, rate, first, count, pitch, samples });
                Ok(())
            };
            if is_end { converter.finish(block, take) } else { converter.process(block, take) }?;
        }
        Ok(())
    }
}

impl RateGroup {
    /// Gives each line the channel at its place.
    fn tune(&mut self, signal: &Signal, channels: &[Channel]) -> Result<()> {
        for (index, (channel, place)) in self.lines.iter_mut().enumerate() {
            let old = std::mem::replace(channel, place.map_or(*channel, |place| channels[place]));
            // What is held of another band would sound, or open a squelch, in this one.
            if old.band.overlap(channel.band).is_none() {
                self.converter.forget(index)?;
            }
        }
        self.converter.tune(signal, &self.lines.iter().map(|&(channel, _)| channel).collect::<Vec<_>>())
    }
}

impl Consumer for ChannelBank {
    fn needs(&self) -> Needs {
        Needs::default()
    }

    fn process(&mut self, block: &DeviceBlock<'_>) -> Result<()> {
        self.convert(block, false)
    }

    fn resume_at(&mut self, end: &DeviceBlock<'_>, origin: u64, discontinuity: Discontinuity) -> Result<()> {
        self.convert(end, true)?;
        (self.signal, self.position) = (self.signal.after(discontinuity), origin as i64);
        if let Discontinuity::NewRate { .. } = discontinuity {
            self.groups.clear();
        }
        self.groups.iter_mut().try_for_each(|group| group.converter.begin(origin as i64).map(drop))?;
        if discontinuity == Discontinuity::Gap { Ok(()) } else { self.set_channels(&self.channels.clone()) }
    }

    fn finish(&mut self, end: &DeviceBlock<'_>) -> Result<()> {
        self.convert(end, true)
    }
}
