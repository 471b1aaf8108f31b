//! Turns what the user asked for into a run. Every check comes before any allocation.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::memory::check_memory;
use super::user::{Script, UserSimulation};
use super::{BuiltIn, Description, Run, SignalInput, Values, galaxy, image, quantum, ripple, test_card, turbulence};
use crate::fft::{Compute, LARGEST_LENGTH, Target};
use crate::formats::initial::InitialState;
use crate::formats::picture::PictureFile;
use crate::formats::usage::Usage;

/// Kernels number cells with a signed 32-bit integer, and some number their bytes.
const MOST_CELLS: u64 = 1 << 28;
const SMALLEST_BUILT_IN_SIDE: usize = 8;
/// What every run needs besides its state: the initial state, three panes and a spectrum.
const SHARED_BYTES_PER_CELL: u64 = 28;

pub static BUILT_IN: [BuiltIn; 3] = [ripple::RIPPLE, quantum::QUANTUM, turbulence::TURBULENCE];

#[derive(Clone)]
pub enum Model {
    BuiltIn(&'static BuiltIn),
    Galaxy,
    /// A picture to filter. Without a file it is the test card.
    Image(Option<PathBuf>),
    User(Box<Script>),
}

/// What the user asked for, not yet checked.
#[derive(Clone)]
pub struct Recipe {
    pub model: Model,
    pub size: Option<[usize; 2]>,
    /// The first state, which for an image is its notches.
    pub init: Option<PathBuf>,
    pub settings: Vec<(String, String)>,
    /// For a user's kernels. Without it, those that ask for a signal get the demo.
    pub signal: Option<SignalInput>,
}

/// A recipe that has passed its checks, with every default filled in.
#[derive(Clone)]
pub struct Setup {
    pub model: Model,
    pub size: [usize; 2],
    pub init: Option<PathBuf>,
    pub description: Description,
    pub values: Values,
    pub signal: Option<SignalInput>,
}

impl Model {
    /// Whether its state, and so `--init`, has the grid's shape.
    fn is_grid(&self) -> bool {
        !matches!(self, Self::Galaxy)
    }

    pub fn name(&self) -> String {
        let file_name = |path: &PathBuf| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        match self {
            Self::BuiltIn(kind) => kind.name.into(),
            Self::Galaxy => "galaxy".into(),
            Self::Image(path) => path.as_ref().map_or("test card".into(), file_name),
            Self::User(script) => file_name(&script.path),
        }
    }
}

impl Recipe {
    pub fn of(model: Model) -> Self {
        Self { model, size: None, init: None, settings: Vec::new(), signal: None }
    }

    /// Checks the recipe and fills in its defaults, reading only the headers of files. Fails with `Usage` for a
    /// bad option, and otherwise if a file cannot be used or the grid does not fit. Without a `target`, the checks that
    /// depend on the device are skipped.
    pub fn resolve(&self, target: Option<&Target>) -> Result<Setup> {
        let init = self.init.as_deref().filter(|_| self.model.is_grid()).map(InitialState::open).transpose()?;
        if let (Some([width, height]), Some(array)) = (self.size, &init) {
            let [columns, rows] = array.size();
            ensure!(
                array.suits([width, height]),
                Usage(format!("--size is {width}x{height}, but --init is {columns}x{rows}. Leave --size out"))
            );
        }
        let given = self.size.or(init.as_ref().map(InitialState::size));
        let on_gpu = usize::from(target.is_none_or(|target| !target.is_cpu));
        let (size, description, bytes_per_cell) = match &self.model {
            Model::BuiltIn(kind) => {
                let [width, height] = given.unwrap_or([kind.sides[on_gpu]; 2]);
                let fault = format!(
                    "{} needs a square grid of at least {SMALLEST_BUILT_IN_SIDE} a side, not {width}x{height}",
                    kind.name
                );
                if width != height || width < SMALLEST_BUILT_IN_SIDE {
                    return Err(match (self.size, &init) {
                        (None, Some(picture)) if picture.is_picture() => {
                            Usage(format!("--init: {fault}. Add --size N, which crops and scales a picture")).into()
                        }
                        (_, Some(array)) if !array.is_picture() => anyhow::anyhow!("--init: {fault}"),
                        _ => Usage(format!("--size: {fault}")).into(),
                    });
                }
                ([width, height], (kind.describe)(width), kind.bytes_per_cell)
            }
            Model::Galaxy => {
                let (size, description, values) =
                    galaxy::resolve(self.size, self.init.as_deref(), &self.settings, target)?;
                return Ok(Setup {
                    model: Model::Galaxy,
                    size,
                    init: self.init.clone(),
                    description,
                    values,
                    signal: None,
                });
            }
            Model::Image(None) => ([test_card::SIDE; 2], image::describe(true), image::BYTES_PER_CELL),
            Model::Image(Some(path)) => {
                (PictureFile::open(path)?.size(), image::describe(false), image::BYTES_PER_CELL)
            }
            Model::User(script) => {
                (given.or(script.size).unwrap_or([[256, 512][on_gpu]; 2]), script.describe(), script.bytes_per_cell())
            }
        };
        let values = description.resolve(&self.settings, init.is_some()).map_err(Usage)?;
        if let Some(init) = &init {
            check_fit(init.size(), 0, None)?;
            let ([width, height], [columns, rows]) = (size, init.size());
            ensure!(
                description.has_steps() || (init.size() == size && !init.is_picture()),
                "--notches must be an array of the image's size, {width}x{height}, and this is {} of {columns}x{rows}",
                if init.is_picture() { "a picture" } else { "one" }
            );
        }
        let is_too_complex = init.is_some_and(|init| init.is_complex()) && !description.is_complex;
        ensure!(
            !is_too_complex,
            "--init is complex, but the state of {} is real. Save its real part",
            self.model.name()
        );
        check_fit(size, bytes_per_cell + SHARED_BYTES_PER_CELL, target)?;
        let signal = self.signal.clone();
        if let (Model::User(script), Some(signal)) = (&self.model, &signal) {
            let fft_size = script.fft_size(Some(signal)).unwrap_or(0);
            let [needed, largest] = signal.bytes_for(fft_size);
            check_memory(&format!("a frame of {fft_size} samples cannot fit"), needed, largest, target)?;
        }
        Ok(Setup { model: self.model.clone(), size, init: self.init.clone(), description, values, signal })
    }
}

fn check_fit([width, height]: [usize; 2], bytes_per_cell: u64, target: Option<&Target>) -> Result<()> {
    let cells = (width as u64).saturating_mul(height as u64);
    let too_large = format!("a grid of {width} x {height} cannot fit");
    ensure!(
        cells <= MOST_CELLS && width.max(height) <= LARGEST_LENGTH,
        "{too_large}: the limit is {MOST_CELLS} cells, and {LARGEST_LENGTH} a side. Use a smaller size"
    );
    check_memory(&too_large, cells * bytes_per_cell, cells * 8, target)
}

impl Setup {
    /// The files that it reads, which no output may replace.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let own = match &self.model {
            Model::Image(path) => path.clone(),
            Model::User(script) => Some(script.path.clone()),
            Model::BuiltIn(_) | Model::Galaxy => None,
        };
        let of_signal = self.signal.iter().flat_map(|signal| signal.handle.inputs());
        own.into_iter().chain(self.init.clone()).chain(of_signal).collect()
    }

    /// Reads the files, compiles the kernels and allocates the state. The run must be reset before its first step.
    pub fn build(&self, compute: &Compute) -> Result<Run> {
        let changed = "the file changed while it was being opened";
        let mut start = None;
        if let Some(path) = self.init.as_ref().filter(|_| self.model.is_grid()) {
            let state = InitialState::open(path)?;
            ensure!(state.suits(self.size), changed);
            let values = state.read(self.size).with_context(|| format!("cannot use {}", path.display()))?;
            ensure!(
                self.description.has_steps() || values.iter().all(|z| z.im == 0.0 && (0.0..=1.0).contains(&z.re)),
                "cannot use {}: a notch is the share of a bin that is taken out, from 0 to 1",
                path.display()
            );
            start = Some(compute.table(&values)?);
        }
        let simulation = match &self.model {
            Model::BuiltIn(kind) => (kind.build)(compute, self.size[0])?,
            Model::Galaxy => galaxy::build(compute, self.size[0], self.init.as_deref())?,
            Model::Image(None) => image::build(compute, self.size, test_card::picture())?,
            Model::Image(Some(path)) => {
                let file = PictureFile::open(path)?;
                ensure!(file.size() == self.size, changed);
                let picture = file.read().with_context(|| format!("cannot use {}", path.display()))?;
                image::build(compute, self.size, picture)?
            }
            Model::User(script) => Box::new(UserSimulation::new(compute, self.size, script, self.signal.clone())?),
        };
        Run::new(compute, simulation, self.description.clone(), self.size, self.values.clone(), start)
    }
}
