//! Plays a file's sound in step with its picture.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};

use crate::audio::{Pacing, Speaker};
use crate::dsp::decode::decode;
use crate::dsp::sample::SampleFormat;
use crate::source::{Handle, Info, Kind};

const TICK: Duration = Duration::from_millis(10);
/// In seconds: the sound that is kept ready, and how far it may stray from the picture.
const AHEAD: f64 = 0.12;
const SLACK: f64 = 0.35;
const HIGHEST_RATE: f64 = 768e3;

/// Where the picture is.
#[derive(Clone, Copy)]
pub struct Cue {
    pub position: u64,
    pub speed: f64,
    pub format: SampleFormat,
}

/// The sound stops when it is dropped.
pub struct Listener {
    cues: Sender<Cue>,
    thread: Option<JoinHandle<Result<()>>>,
}

impl Listener {
    pub fn suits(kind: Kind, info: &Info) -> bool {
        kind == Kind::File && !info.format.complex && info.rate.is_some_and(|rate| rate <= HIGHEST_RATE)
    }

    pub fn start(handle: Handle) -> Self {
        let (cues, inbox) = mpsc::channel();
        Self { cues, thread: Some(thread::spawn(move || play(&handle, &inbox).context("cannot listen"))) }
    }

    /// Fails once, if the sound has.
    pub fn follow(&mut self, cue: Cue) -> Result<()> {
        match self.thread.take_if(|_| self.cues.send(cue).is_err()) {
            Some(thread) => thread.join().map_err(|_| anyhow!("the sound thread crashed"))?,
            None => Ok(()),
        }
    }
}

fn play(handle: &Handle, inbox: &Receiver<Cue>) -> Result<()> {
    let (mut speaker, mut source, rate) =
        (Speaker::open()?, handle.excerpt(handle.extent())?, handle.info.rate.unwrap_or(1.0));
    let Some(mut cue) = inbox.recv().ok().map(|first| inbox.try_iter().last().unwrap_or(first)) else { return Ok(()) };
    let (mut cued_at, mut is_placed, mut block) = (Instant::now(), false, Vec::new());
    loop {
        let (pace, waiting) = (rate * cue.speed, speaker.waiting()?);
        let wanted = source.nearest(cue.position + (cued_at.elapsed().as_secs_f64() * pace) as u64);
        let stray = (source.position() as f64 - wanted as f64) / pace - waiting;
        if !is_placed || stray.abs() > SLACK {
            source.seek(if is_placed { wanted } else { cue.position });
            speaker.end_stretch()?;
            speaker.set_rate(pace)?;
            is_placed = true;
        }
        if waiting < AHEAD {
            block.resize(((AHEAD - waiting) * pace).ceil() as usize * cue.format.stride_bytes(), 0);
            source.cross();
            let bytes = source.read_stored(&mut block, None)? * cue.format.stride_bytes();
            let sound: Vec<_> = decode(&block[..bytes], &cue.format).map(|sample| [sample.re; 2]).collect();
            speaker.play(&sound, Pacing::File)?;
        }
        match inbox.recv_timeout(TICK) {
            Ok(next) => {
                // A loop shorter than the slack would otherwise play only once.
                is_placed &= next.speed == cue.speed && next.position >= cue.position;
                if next.position != cue.position {
                    cued_at = Instant::now();
                }
                cue = next;
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
    }
}
