//! The Measure page's figures and the band bars, worked out from the samples by the commands' own code.

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::app::Waker;
use crate::app::background::Background;
use crate::dsp::audio::Octaves;
use crate::dsp::sample::SampleFormat;
use crate::engine::Effort;
use crate::engine::measure::{BandPower, MeasureOptions, Measurement, OnProgress, measure, octave_powers};
use crate::fft::Compute;
use crate::source::{Handle, Source};

/// While the samples move on, work is repeated at most this often, and for at most half of the time.
const SHORTEST_REST: Duration = Duration::from_millis(100);

/// What is to be measured.
#[derive(Clone, PartialEq)]
pub(super) struct Question {
    pub samples: Range<u64>,
    /// They are the newest, so the last answer serves until there is another.
    pub is_moving: bool,
    /// The source's, with the chosen channel.
    pub format: SampleFormat,
    pub options: MeasureOptions,
    /// Only the band bars have them.
    pub octaves: Option<Octaves>,
}

impl Question {
    fn is_served_by(&self, earlier: &Self) -> bool {
        let moved = Self { samples: self.samples.clone(), ..earlier.clone() };
        self == earlier || (self.is_moving && *self == moved)
    }
}

type Work<T> = fn(&Compute, &mut Source, &Question, OnProgress<'_>) -> Result<T>;

/// Keeps the answer to a question up to date, off the window's thread.
pub(super) struct Answering<T> {
    work: Work<T>,
    wanted: Option<Question>,
    running: Option<Running<T>>,
    answer: Option<(Question, Result<T, String>)>,
    rests_until: Instant,
}

struct Running<T> {
    question: Question,
    effort: Effort,
    started: Instant,
    outcome: Background<Result<T>>,
}

impl<T> Drop for Running<T> {
    fn drop(&mut self) {
        self.effort.cancel();
    }
}

impl Answering<Measurement> {
    pub fn figures() -> Self {
        Self::new(|compute, source, question, progress| measure(compute, source, &question.options, progress))
    }
}

impl Answering<Vec<BandPower>> {
    pub fn bands() -> Self {
        Self::new(|compute, source, question, progress| {
            let octaves = question.octaves.unwrap_or(Octaves::Third);
            Ok(octave_powers(compute, source, octaves, &question.options, progress)?.0)
        })
    }
}

impl<T: Send + 'static> Answering<T> {
    fn new(work: Work<T>) -> Self {
        Self { work, wanted: None, running: None, answer: None, rests_until: Instant::now() }
    }

    /// Call it every frame. Returns how soon it must be called again, if no finished work will wake the window.
    pub fn follow(
        &mut self,
        wanted: Option<Question>,
        handle: &Handle,
        compute: &dyn Fn() -> Result<Compute>,
        wake: &Waker,
    ) -> Option<Duration> {
        self.wanted = wanted;
        if let Some(running) = &self.running {
            if !self.wanted.as_ref().is_some_and(|wanted| wanted.is_served_by(&running.question)) {
                running.effort.cancel();
            }
            let outcome = running.outcome.take()?;
            if !running.effort.is_cancelled() {
                self.answer = Some((running.question.clone(), outcome.map_err(|error| format!("{error:#}"))));
                self.rests_until = Instant::now() + running.started.elapsed().clamp(SHORTEST_REST, 10 * SHORTEST_REST);
            }
            self.running = None;
        }
        let question =
            self.wanted.clone().filter(|wanted| self.answer.as_ref().is_none_or(|(asked, _)| asked != wanted))?;
        let rest = self.rests_until.saturating_duration_since(Instant::now());
        if question.is_moving && !rest.is_zero() {
            return Some(rest);
        }
        let (work, effort, handle, compute) = (self.work, Effort::default(), handle.frozen(), compute());
        let (asked, watched) = (question.clone(), effort.clone());
        let outcome = Background::start(wake.clone(), move || {
            let mut source = handle.excerpt(asked.samples.clone())?;
            ensure!(!source.handle.has_mixed_centers(), "it crosses a retune. Select a time on one side");
            (source.info.format, source.handle.options.is_channel_fixed) = (asked.format, true);
            work(&compute?, &mut source, &asked, &|done| watched.reach(done, asked.samples.end - asked.samples.start))
        });
        self.running = Some(Running { question, effort, started: Instant::now(), outcome });
        None
    }

    /// `None` until there is one to the present question.
    pub fn answer(&self) -> Option<Result<&T, &str>> {
        let (asked, answer) = self.answer.as_ref()?;
        self.wanted.as_ref()?.is_served_by(asked).then(|| answer.as_ref().map_err(String::as_str))
    }

    /// Gives up the work and its answer. Says whether the work has let go of the device.
    pub fn wind_down(&mut self) -> bool {
        self.answer = None;
        self.running.as_ref().inspect(|running| running.effort.cancel());
        self.running.take_if(|running| running.outcome.is_finished());
        self.running.is_none()
    }
}
