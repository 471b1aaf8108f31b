//! The files that a run can write. The window and the commands both come here, so they write the same bytes.

use anyhow::{Context, Result};

use super::Run;
use crate::formats::file_type::{FileType, PICTURES};
use crate::formats::npy::{stage_array, stage_values};
use crate::formats::output::{Output, Staged};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Export {
    /// The field, with a pixel for each cell. An image's is the filtered result.
    Picture,
    /// What `--init` takes: a grid, or a row for each particle.
    State,
    /// The 2-D spectrum, as `numpy.fft.fft2` gives it.
    Spectrum,
    /// What `--notches` takes.
    Notches,
    Chart,
}

impl Export {
    /// The types that its file can have. `is_array` says that the run filters an array, whose values can be kept.
    pub fn file_types(self, is_array: bool) -> &'static [FileType] {
        match self {
            Self::Picture if is_array => &[FileType::Png, FileType::Jpeg, FileType::Npy],
            Self::Picture => PICTURES,
            Self::State | Self::Spectrum | Self::Notches => &[FileType::Npy],
            Self::Chart => &[FileType::Csv],
        }
    }
}

impl Run {
    /// Fails if the run has no such thing. A run that has blown up has no picture, state or chart.
    pub fn stage<'a>(&mut self, export: Export, output: &'a Output) -> Result<Staged<'a>> {
        if export != Export::Spectrum {
            self.check()?;
        }
        match export {
            Export::Picture => match self.simulation.as_image().and_then(|image| image.array_is_complex()) {
                Some(is_complex) if output.file_type(export.file_types(true))? == FileType::Npy => {
                    stage_array(output, self.size, &self.read_field()?, is_complex)
                }
                _ => self.read_raster()?.stage(output),
            },
            Export::State => match self.simulation.as_galaxy().map(|galaxy| galaxy.read_particles()).transpose()? {
                Some(rows) => stage_values(output, [7, rows.len()], rows.into_iter().flatten()),
                None => stage_array(output, self.size, &self.read_field()?, self.description.is_complex),
            },
            Export::Spectrum => stage_array(output, self.size, &self.read_spectrum()?, true),
            Export::Notches => {
                let notches = self.simulation.as_image().context("only an image has notches")?.read_notches()?;
                stage_values(output, self.size, notches.into_iter())
            }
            Export::Chart => self.simulation.chart()?.context("there is no chart")?.stage(output),
        }
    }
}
