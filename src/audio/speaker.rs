//! Playing stereo sound of any rate through the default output.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{
    Adjustable, Async, FixedAsync, Resampler, SincInterpolationParameters, SincInterpolationType, WindowFunction,
};

use super::queue::LARGEST_CORRECTION;
use super::{Output, Pacing};

const USUAL_RATE: f64 = 48e3;
/// The resampler's work at one time, in seconds.
const CHUNK: f64 = 0.002;
/// The filter's length in frames of the lower rate. At 48 kHz it is flat to 17 kHz.
const FILTER_FRAMES: f64 = 96.0;
/// What the sound system holds beyond our queue, at most.
const CARD_DELAY: Duration = Duration::from_millis(60);
/// A card that takes nothing for this long has stopped.
const PATIENCE: Duration = Duration::from_secs(4);

/// The default sound output. It converts to the card's rate, and keeps a live source in step with the card's clock.
pub struct Speaker {
    output: Output,
    rate: f64,
    resampler: Async<f32>,
    /// Frames that do not yet fill one of the resampler's chunks.
    pending: Vec<[f32; 2]>,
    converted: Vec<[f32; 2]>,
    dropouts: u64,
}

fn resampler(from: f64, to: f64) -> Result<Async<f32>> {
    // When the rate falls the filter is longer, and so smooth that fewer places between its taps will do.
    let stretch = (from / to).max(1.0);
    let filter = SincInterpolationParameters::new((FILTER_FRAMES * stretch) as usize, WindowFunction::BlackmanHarris2)
        .oversampling_factor((256.0 / stretch) as usize)
        .interpolation(SincInterpolationType::Linear);
    let chunk = (CHUNK * from).ceil() as usize;
    Ok(Async::new_sinc(to / from, 1.0 + 2.0 * LARGEST_CORRECTION, &filter, chunk, 2, FixedAsync::Input)?)
}

impl Speaker {
    /// The most frames a second that can be converted in real time.
    pub const HIGHEST_RATE: f64 = 5e6;

    /// Starts the default output, for 48,000 frames a second. It fails if there is no usable one.
    pub fn open() -> Result<Self> {
        let output = Output::open()?;
        let resampler = resampler(USUAL_RATE, output.queue()?.rate())?;
        Ok(Self { output, rate: USUAL_RATE, resampler, pending: Vec::new(), converted: Vec::new(), dropouts: 0 })
    }

    /// Sets how many frames make a second. Another rate than before starts a new stretch.
    pub fn set_rate(&mut self, rate: f64) -> Result<()> {
        if rate != self.rate {
            ensure!(rate <= Self::HIGHEST_RATE, "that is too fast to be heard");
            self.end_stretch()?;
            let card_rate = self.output.queue()?.rate();
            (self.resampler, self.rate) = (resampler(rate, card_rate)?, rate);
        }
        Ok(())
    }

    /// As `SoundQueue::set_spare_cushion`.
    pub fn set_spare_cushion(&mut self, seconds: f64) -> Result<()> {
        self.output.queue().map(|mut queue| queue.set_spare_cushion(seconds))
    }

    /// Queues frames of left and right, which are clipped to ±1. Unless they are live, it first waits for room.
    /// Like every method here, it fails once the output has.
    pub fn play(&mut self, frames: &[[f32; 2]], pacing: Pacing) -> Result<()> {
        for piece in frames.chunks(8 * self.resampler.input_frames_next()) {
            self.wait_for(|speaker| speaker.time_until_room(pacing))?;
            self.pending
                .extend(piece.iter().map(|frame| frame.map(|x| if x.is_nan() { 0.0 } else { x.clamp(-1.0, 1.0) })));
            self.convert(pacing)?;
        }
        Ok(())
    }

    fn convert(&mut self, pacing: Pacing) -> Result<()> {
        let (chunk, room) = (self.resampler.input_frames_next(), self.resampler.output_frames_max());
        let ratio = self.output.queue()?.ratio();
        self.resampler.set_resample_ratio_relative(ratio, false)?;
        self.converted.clear();
        for frames in self.pending.chunks_exact(chunk) {
            let start = self.converted.len();
            self.converted.resize(start + room, [0.0; 2]);
            let input = InterleavedSlice::new(frames.as_flattened(), 2, chunk)?;
            let mut output = InterleavedSlice::new_mut(self.converted[start..].as_flattened_mut(), 2, room)?;
            let (_, made) = self.resampler.process_into_buffer(&input, &mut output, None)?;
            self.converted.truncate(start + made);
        }
        self.pending.drain(..self.pending.len() / chunk * chunk);
        let mut queue = self.output.queue()?;
        queue.push(&self.converted, pacing);
        self.dropouts = queue.dropouts();
        Ok(())
    }

    /// How long `play` would wait.
    pub fn time_until_room(&self, pacing: Pacing) -> Result<Duration> {
        Ok(Duration::from_secs_f64(self.output.queue()?.time_until_room(pacing)))
    }

    /// The seconds of sound that the card has yet to take.
    pub fn waiting(&self) -> Result<f64> {
        Ok(self.output.queue()?.waiting())
    }

    /// Fades out at the end of what is queued, for a pause or a jump. The silence that follows is no dropout.
    pub fn end_stretch(&mut self) -> Result<()> {
        self.pending.clear();
        self.resampler.reset();
        self.output.queue()?.end_stretch();
        Ok(())
    }

    /// Ends the stretch, and waits until all of it has been heard.
    pub fn drain(&mut self) -> Result<()> {
        self.end_stretch()?;
        self.wait_for(|speaker| Ok(Duration::from_secs_f64(speaker.waiting()?)))?;
        thread::sleep(CARD_DELAY);
        Ok(())
    }

    /// How often the sound has run out or been skipped.
    pub fn dropouts(&self) -> u64 {
        self.dropouts
    }

    /// Sleeps until no time is `left`. Fails if the card has stopped.
    fn wait_for(&self, left: impl Fn(&Self) -> Result<Duration>) -> Result<()> {
        let mut delay = left(self)?;
        let deadline = Instant::now() + delay + PATIENCE;
        while !delay.is_zero() {
            ensure!(Instant::now() < deadline, "the sound output has stopped playing");
            thread::sleep(delay.max(Duration::from_millis(2)));
            delay = left(self)?;
        }
        Ok(())
    }
}
