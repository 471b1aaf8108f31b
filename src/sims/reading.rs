//! A run's axes and colour keys, and the values under the pointer.

use anyhow::Result;

use super::keys::{field_keys, spectrum_key};
use super::legend::{Axis, PaneLegend, Pointer, Reading};
use super::{Pane, Run};

impl Run {
    /// What `pane` meant when it was last drawn. The particles have a legend of their own.
    pub fn legend(&mut self, pane: Pane) -> Result<PaneLegend> {
        if pane == Pane::Spectrum {
            let keys = vec![spectrum_key(self.description.spectrum_range)];
            return Ok(PaneLegend { pane, axes: self.spectrum_axes(), keys });
        }
        let legend = self.simulation.legend(pane, self.level)?;
        Ok(PaneLegend { pane, axes: legend.axes, keys: field_keys(&legend, self.inspector.ramps()?) })
    }

    /// The frequency of one bin along each axis: one cycle across the grid, which for an image is given a pixel.
    fn bin_spacing(&self) -> [f64; 2] {
        self.size.map(|side| if self.description.has_steps() { 1.0 } else { 1.0 / side as f64 })
    }

    fn spectrum_axes(&self) -> [Axis; 2] {
        let names = if self.description.has_steps() { ["kx", "ky"] } else { ["fx", "fy"] };
        let (spacing, zoom) = (self.bin_spacing(), self.simulation.spectrum_zoom());
        [0, 1].map(|axis| {
            let edges = [-0.5, self.size[axis] as f64 - 0.5].map(|edge| edge - (self.size[axis] / 2) as f64);
            Axis { name: names[axis], ends: edges.map(|edge| edge / zoom * spacing[axis]) }
        })
    }

    /// Reads back the one cell or bin under `pointer`. A spectrum must have been drawn since the last step.
    pub fn read_at(&mut self, Pointer { pane, place }: Pointer) -> Result<Reading> {
        let (size, place) = (self.size, place.map(f64::from));
        if pane == Pane::Spectrum {
            let (axes, spacing) = (self.spectrum_axes(), self.bin_spacing());
            let bins = [0, 1].map(|axis| {
                let count = size[axis] as i64;
                ((axes[axis].at(place[axis]) / spacing[axis]).round() as i64).clamp(-(count / 2), (count - 1) / 2)
            });
            let [column, row] = [0, 1].map(|axis| bins[axis].rem_euclid(size[axis] as i64) as usize);
            let coordinates = [0, 1].map(|axis| (axes[axis].name.into(), bins[axis] as f64 * spacing[axis]));
            return Ok(coordinates.into_iter().chain(self.inspector.read_bin(row * size[0] + column)?).collect());
        }
        let legend = self.simulation.legend(pane, self.level)?;
        let cells = [0, 1].map(|axis| ((place[axis] * size[axis] as f64) as usize).min(size[axis] - 1));
        let middle = |axis: usize| legend.axes[axis].at((cells[axis] as f64 + 0.5) / size[axis] as f64);
        let (cell, name) = (cells[1] * size[0] + cells[0], legend.quantity);
        let values = match self.simulation.values_at(pane, cell)? {
            Some(values) => values,
            None => match self.compute.queue.read(&self.simulation.field()?, cell..cell + 1)?[0] {
                z if self.description.is_complex => {
                    let names = [format!("Re {name}"), format!("Im {name}"), format!("|{name}|"), "phase".into()];
                    names.into_iter().zip([z.re, z.im, z.norm(), z.arg()].map(f64::from)).collect()
                }
                z => vec![(name.into(), z.re.into())],
            },
        };
        Ok([0, 1].map(|axis| (legend.axes[axis].name.into(), middle(axis))).into_iter().chain(values).collect())
    }
}
