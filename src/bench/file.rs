//! A cached ci16 file, through the code behind `wavefall spectrum`.

use std::cell::Cell;
use std::fs::File;
use std::io::Write;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::{PATTERN_SAMPLES, check_tone, test_signal};
use crate::dsp::sample::{Encoding, SampleFormat};
use crate::fft::Compute;
use crate::formats::scratch::ScratchFolder;
use crate::source::{InputOptions, Source};
use crate::spectrum::{Framing, Settings, analyse_to_end};

const REPEATS: usize = 7;

/// Samples a second from the first block until the device has finished, which leaves out making and freeing buffers.
pub(super) fn run(compute: &Compute) -> Result<Vec<f64>> {
    let copies = if compute.target.is_cpu { 64 } else { 512 };
    let samples = copies * PATTERN_SAMPLES as u64;
    let folder = ScratchFolder::new_in(&std::env::temp_dir(), "wavefall-bench")?;
    let path = folder.path().join("samples");
    let (mut file, pattern) = (File::create_new(&path)?, test_signal(PATTERN_SAMPLES));
    (0..copies).try_for_each(|_| file.write_all(&pattern)).context("cannot write a temporary file to time")?;
    let options = InputOptions { format: Some(SampleFormat::complex(Encoding::I16)), ..InputOptions::default() };
    let settings = Settings { framing: Framing { overlap: 0.0, ..Framing::default() }, ..Settings::default() };

    let once = || {
        let (mut source, first, last) =
            (Source::open(path.as_os_str(), &options)?, Cell::new(None), Cell::new(Instant::now()));
        let note_time = |samples| {
            last.set(Instant::now());
            first.set(first.get().or(Some((last.get(), samples))));
        };
        let (analyzer, _) = analyse_to_end(compute, &mut source, settings, None, note_time)?;
        let (started, before) = first.get().context("no block was read")?;
        let rate = (samples - before) as f64 / (last.get() - started).as_secs_f64();
        ensure!(analyzer.frames() == settings.framing.frames_in(samples), "the analysis skipped samples");
        check_tone(&analyzer).map(|()| rate)
    };
    once()?;
    (0..REPEATS).map(|_| once()).collect()
}
