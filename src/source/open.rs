//! From what the user typed to an open source.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::demo::Demo;
use super::describe::describe;
use super::file::FileBytes;
use super::memory::Loop;
use super::pipe::Pipe;
use super::{Bytes, Info, InputOptions, Kind, Source, partial_sample_warning};
use crate::dsp::sample::SampleFormat;
use crate::dsp::units::duration_text;
use crate::formats::names::{NameFacts, read_name};
use crate::formats::{raw, wav};

/// Bytes that tell a WAV file.
const MAGIC_BYTES: usize = 12;

/// Reading these as raw samples would only show noise.
const COMPRESSED: [&str; 6] = [".flac", ".mp3", ".ogg", ".opus", ".aac", ".m4a"];

impl Source {
    /// `spec` is `demo`, `-` for standard input, or a path.
    pub fn open(spec: &OsStr, options: &InputOptions) -> Result<Self> {
        match spec.to_str() {
            Some("demo") => Self::demo(options).context("cannot open the demo"),
            Some("-") => {
                Self::pipe("standard input".into(), io::stdin(), None, options).context("cannot read standard input")
            }
            _ => Self::path(Path::new(spec), options).with_context(|| format!("cannot open {}", spec.display())),
        }
    }

    /// Plays `bytes` round and round.
    pub fn looping(name: &str, bytes: Vec<u8>, format: SampleFormat, rate: f64) -> Result<Self> {
        let info = Info { format, rate: Some(rate), center: None, samples: None, start_time: None };
        Self::assemble(name.into(), Kind::Generated, info, Box::new(Loop(bytes)), None, &InputOptions::default())
    }

    fn demo(options: &InputOptions) -> Result<Self> {
        ensure!(
            options.format.is_none_or(|format| format == Demo::FORMAT),
            "it makes its own samples, so --format does not apply"
        );
        let facts = NameFacts { rate: Some(Demo::RATE), center: Some(Demo::CENTER), ..NameFacts::default() };
        let mut info = describe(options, None, Some(Demo::FORMAT), facts)?;
        info.rate = info.rate.or(facts.rate);
        Self::assemble("demo".into(), Kind::Generated, info, Box::new(Demo::new()), None, options)
    }

    fn path(path: &Path, options: &InputOptions) -> Result<Self> {
        let mut file = File::open(path).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                anyhow!("there is no such file. SOURCE is a file, - for standard input, or demo")
            }
            io::ErrorKind::PermissionDenied => anyhow!("permission is denied. Check who may read it"),
            _ => error.into(),
        })?;
        let metadata = file.metadata()?;
        ensure!(!metadata.is_dir(), "it is a folder. Name a recording inside it");
        let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned();
        if !metadata.is_file() {
            return Self::pipe(name, file, Some(path), options);
        }
        ensure!(metadata.len() > 0, "it is empty. Check that the recording was written");

        let mut magic = Vec::new();
        file.by_ref().take(MAGIC_BYTES as u64).read_to_end(&mut magic)?;
        file.rewind()?;
        let wav = if wav::is_wav(&magic) {
            Some(wav::read_header(&mut io::BufReader::new(&file), Some(metadata.len()))?)
        } else if options.format.is_none() && name.to_lowercase().ends_with(".wav") {
            bail!("it does not start like a WAV file. If it holds raw samples, name their type with --format");
        } else if options.format.is_none() && COMPRESSED.iter().any(|kind| name.to_lowercase().ends_with(kind)) {
            bail!("compressed audio is not read. Decode it on the way in: `sox FILE -t wav - | wavefall -`");
        } else {
            None
        };
        let info = describe(options, wav.as_ref(), raw::format_of_path(path), name_facts(Some(path)))?;
        let (data_start, data_bytes) =
            wav.as_ref().map_or((0, Some(metadata.len())), |wav| (wav.data_start, wav.data_bytes));
        let mut source =
            Self::assemble(name, Kind::File, info, Box::new(FileBytes { file, data_start }), data_bytes, options)?;
        source.warnings.extend(wav.and_then(|wav| wav.warning).map(|warning| format!("{}: {warning}", source.name)));
        Ok(source)
    }

    fn pipe(
        name: String,
        reader: impl Read + Send + 'static,
        path: Option<&Path>,
        options: &InputOptions,
    ) -> Result<Self> {
        let mut pipe = Pipe::new(reader);
        let named_format = path.and_then(raw::format_of_path);
        // With a known type the wait can be cut short, so that a silent writer cannot hold up the window.
        let patience = options.header_patience.filter(|_| options.format.or(named_format).is_some());
        let is_wav = wav::is_wav(pipe.peek(MAGIC_BYTES, patience)?);
        let wav = is_wav.then(|| wav::read_header(&mut pipe, None)).transpose()?;
        pipe.start_samples_here();
        let info = describe(options, wav.as_ref(), named_format, name_facts(path))?;
        Self::assemble(name, Kind::Pipe, info, Box::new(pipe), wav.and_then(|wav| wav.data_bytes), options)
    }

    fn assemble(
        name: String,
        kind: Kind,
        mut info: Info,
        bytes: Box<dyn Bytes>,
        data_bytes: Option<u64>,
        options: &InputOptions,
    ) -> Result<Self> {
        let stride = info.format.stride_bytes() as u64;
        let in_samples = |seconds: Option<f64>| -> Result<Option<u64>> {
            let Some(seconds) = seconds else { return Ok(None) };
            let rate = info.rate.context("--start and --duration are in seconds, so they need --rate")?;
            Ok(Some(((seconds * rate).round() as u64).min(u64::MAX / 4 / stride)))
        };
        let (first, duration) = (in_samples(options.start)?.unwrap_or(0), in_samples(options.duration)?);
        ensure!(duration != Some(0), "--duration is shorter than one sample");
        let total = data_bytes.map(|bytes| bytes / stride);
        if let Some(total) = total {
            ensure!(total > 0, "it holds no samples. Check that the recording was written");
            ensure!(
                first < total,
                "--start lies past its end, at {}",
                duration_text(total as f64 / info.rate.unwrap_or(1.0))
            );
        }
        let end = [total, duration.map(|duration| first + duration)].into_iter().flatten().min();
        // A pipe may stop short of any duration.
        info.samples = end.filter(|_| kind != Kind::Pipe || total.is_some()).map(|end| end - first);

        let mut warnings = Vec::new();
        if let Some(spare) = data_bytes.map(|bytes| bytes % stride).filter(|&spare| spare > 0) {
            warnings.push(partial_sample_warning(&name, spare as usize));
        }
        if info.rate.is_none() {
            warnings.push(format!(
                "the sample rate of {name} is unknown, so frequency is in cycles a sample. Give it with --rate"
            ));
        }
        Ok(Self { name, kind, info, bytes, first, end, position: first, wide: Vec::new(), warnings })
    }
}

fn name_facts(path: Option<&Path>) -> NameFacts {
    path.and_then(Path::file_stem).map(|stem| read_name(&stem.to_string_lossy())).unwrap_or_default()
}
