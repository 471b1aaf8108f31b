//! The spectrum and the waterfall: painting a snapshot into shared textures, and drawing those.

mod relief;

use std::ffi::CStr;
use std::ops::Range;

pub use self::relief::SurfaceCell;
use super::colormap::{Palette, Phosphor};
use super::surface::{Detail, SurfaceView};
use super::weights::Weights;
use super::{Look, PANE_BACKGROUND, Painter, RowWindow, TimeDirection, TraceStyle, paint_together, shader_file};
use crate::dsp::level::LevelRange;
use crate::gpu::Result;
use crate::gpu::interop::{Interop, SharedTexture};
use crate::gpu::opencl::PixelFormat;
use crate::gpu::opengl::{Blend, Gl, Shader, Uniform, Viewport};
use crate::spectrum::{Detector, LEVELS, LINES, Legend, RowSettings, Snapshot, Trace};

/// With fewer spectra persistence is dimmed, or every one of them would burn white.
const SPECTRA_FOR_WHITE: f64 = 24.0;

/// A figure may leave either one out.
#[derive(Clone, Copy, Debug)]
pub struct Panes {
    pub spectrum: Option<Viewport>,
    pub waterfall: Option<Viewport>,
    /// It takes the waterfall's place.
    pub surface: Option<Viewport>,
    pub pixels_per_point: f32,
}

/// A line of the spectrum, on the host.
pub struct TraceLine {
    pub style: TraceStyle,
    /// Each column's share of the pane's height, unless it is blank.
    pub heights: Vec<Option<f32>>,
}

/// The textures that hold the last snapshot, and what is needed to read them.
struct SnapshotTextures {
    legend: Legend,
    older_rows: Vec<(Range<u64>, RowSettings)>,
    traces: SharedTexture,
    persistence: SharedTexture,
    rows: SharedTexture,
}

impl SnapshotTextures {
    fn range_in_dbfs(&self, look: &Look) -> LevelRange {
        look.range.shifted(-look.levels.offset(self.legend.noise_bandwidth))
    }

    /// The rows of `traces` that are drawn, from back to front.
    fn lines(&self, look: &Look) -> Vec<(usize, TraceStyle)> {
        let shown = |trace: Trace| look.style.traces[trace as usize].then(|| (trace as usize, TraceStyle::of(trace)));
        let overlaid = (0..self.legend.overlaid).map(|index| (Trace::ALL.len() + index, TraceStyle::overlaid(index)));
        let behind = [Trace::Min, Trace::Max, Trace::Live].into_iter().filter_map(shown);
        behind.chain(overlaid).chain(shown(Trace::Average)).filter(|_| self.legend.has_spectra).collect()
    }
}

pub struct SpectrumView {
    textures: Option<SnapshotTextures>,
    waterfall_shader: Shader,
    persistence_shader: Shader,
    trace_shader: Shader,
    phosphor: Phosphor,
    palette: Palette,
    weights: Weights,
    surface: Option<SurfaceView>,
    wanted_surface: Option<(Look, Detail)>,
    has_new_rows: bool,
}

impl SpectrumView {
    pub fn new(gl: &Gl) -> Result<Self> {
        let (pane, levels) = (shader_file!("pane.vert"), shader_file!("levels.glsl"));
        Ok(Self {
            textures: None,
            waterfall_shader: Shader::new(gl, &[pane], &[levels, shader_file!("waterfall.frag")])?,
            persistence_shader: Shader::new(gl, &[pane], &[levels, shader_file!("persistence.frag")])?,
            trace_shader: Shader::new(gl, &[levels, shader_file!("trace.vert")], &[shader_file!("trace.frag")])?,
            phosphor: Phosphor::under_traces(gl)?,
            palette: Palette::new(gl)?,
            weights: Weights::new(gl)?,
            surface: None,
            wanted_surface: None,
            has_new_rows: false,
        })
    }

    /// Frees the textures, which belong to one OpenCL context.
    pub fn free_textures(&mut self) {
        (self.textures, self.surface) = (None, None);
    }

    pub fn legend(&self) -> Option<&Legend> {
        self.textures.as_ref().map(|textures| &textures.legend)
    }

    /// The runs of rows that were made with other settings than the legend's, oldest first.
    pub fn older_rows(&self) -> &[(Range<u64>, RowSettings)] {
        self.textures.as_ref().map_or(&[], |textures| &textures.older_rows)
    }

    /// The settings of what is shown `down` pixels below the waterfall's top, unless they are the legend's.
    pub fn older_settings_at(&self, window: &RowWindow, down: usize) -> Option<RowSettings> {
        let row = window.timeline.end_row.checked_sub(window.ages(down).start + 1)?;
        self.older_rows().iter().find(|(rows, _)| rows.contains(&row)).map(|(_, settings)| *settings)
    }

    /// Writes a finished snapshot into the textures, between one acquire and one release.
    pub fn paint(&mut self, interop: &Interop, painter: &Painter, snapshot: &Snapshot) -> Result<()> {
        paint_together(interop, painter, &[], self, Some(snapshot))
    }

    /// Takes the snapshot's legend, and returns the textures that `Painter::paint_snapshot` must then fill.
    pub(super) fn textures_for(&mut self, interop: &Interop, snapshot: &Snapshot) -> Result<[&SharedTexture; 3]> {
        let (legend, width) = (snapshot.legend, snapshot.width);
        let (slots, older_rows) = (legend.timeline.slots, snapshot.older_rows.clone());
        let textures = match self.textures.take().filter(|textures| textures.rows.size() == [width, slots]) {
            Some(textures) => SnapshotTextures { legend, older_rows, ..textures },
            None => {
                let texture = |height| interop.texture(PixelFormat::R32F, [width, height]);
                SnapshotTextures {
                    legend,
                    older_rows,
                    traces: texture(LINES)?,
                    persistence: texture(LEVELS)?,
                    rows: texture(slots)?,
                }
            }
        };
        self.has_new_rows = true;
        let textures = self.textures.insert(textures);
        Ok([&textures.traces, &textures.persistence, &textures.rows])
    }

    pub fn draw(&mut self, look: &Look, panes: &Panes) -> Result<()> {
        self.draw_without_traces(look, panes)?;
        panes.spectrum.map_or(Ok(()), |pane| self.draw_traces(look, pane, panes.pixels_per_point))
    }

    /// Draws the waterfall and persistence, which stay pictures in a drawing whose traces are `trace_lines`.
    pub fn draw_without_traces(&mut self, look: &Look, panes: &Panes) -> Result<()> {
        panes.waterfall.map_or(Ok(()), |pane| self.draw_waterfall_alone(look, pane))?;
        panes.surface.map_or(Ok(()), |pane| self.draw_surface(look, pane, panes.pixels_per_point))?;
        panes.spectrum.map_or(Ok(()), |pane| self.draw_persistence(look, pane))
    }

    pub fn draw_waterfall_alone(&mut self, look: &Look, pane: Viewport) -> Result<()> {
        self.palette.set(look.style.colormap)?;
        let Some(textures) = &self.textures else { return Ok(()) };
        self.weights.set(look.levels.weighting, &textures.legend.axis, textures.rows.size()[0])?;
        let Legend { detector, noise_bandwidth, timeline, .. } = textures.legend;
        self.draw_rows(textures, look, pane, [0.0, f32::MAX], (detector, noise_bandwidth))?;
        textures.older_rows.iter().try_for_each(|(rows, settings)| {
            let ages = [rows.end, rows.start].map(|row| (timeline.end_row - row) as f32);
            self.draw_rows(textures, look, pane, ages, (settings.detector, settings.noise_bandwidth))
        })
    }

    fn draw_persistence(&mut self, look: &Look, pane: Viewport) -> Result<()> {
        let Some(textures) = &self.textures else { return Ok(()) };
        let (range, width) = (textures.range_in_dbfs(look), textures.traces.size()[0]);
        self.weights.set(look.levels.weighting, &textures.legend.axis, width)?;
        let level_window = match textures.legend.persistence_range.filter(|_| look.style.persistence) {
            Some(levels) => {
                [(range.low - levels.low) / levels.width(), range.width() / levels.width()].map(|part| part as f32)
            }
            // A window wholly outside the histogram leaves only the background.
            None => [-1.0, 0.0],
        };
        let uniforms = [
            (c"shares", Uniform::Texture(textures.persistence.gl())),
            (c"palette", Uniform::Texture(self.phosphor.texture())),
            (c"level_window", Uniform::Vec2(level_window)),
            (c"gain", Uniform::Float((textures.legend.persistence_spectra / SPECTRA_FOR_WHITE).min(1.0) as f32)),
            (c"texel", Uniform::Vec2([1.0 / width as f32, 1.0 / LEVELS as f32])),
            level_map(range),
            turn(look),
            self.weights.texture(),
            self.weights.switch(),
        ];
        self.persistence_shader.draw(pane, 1, Blend::Replace, &uniforms)
    }

    fn draw_traces(&self, look: &Look, pane: Viewport, pixels_per_point: f32) -> Result<()> {
        let Some(textures) = &self.textures else { return Ok(()) };
        let (range, width) = (textures.range_in_dbfs(look), textures.traces.size()[0]);
        let [left, bottom] = pane.origin.map(|edge| edge as f32);
        for (line, style) in textures.lines(look) {
            let [red, green, blue] = style.colour.map(|channel| f32::from(channel) / 255.0 * style.opacity);
            let uniforms = [
                (c"traces", Uniform::Texture(textures.traces.gl())),
                (c"line", Uniform::Int(line as i32)),
                (c"pane", Uniform::Vec4([left, bottom, pane.size[0] as f32, pane.size[1] as f32])),
                (c"radius", Uniform::Float(style.width * pixels_per_point / 2.0)),
                (c"ink", Uniform::Vec4([red, green, blue, style.opacity])),
                level_map(range),
                turn(look),
                self.weights.texture(),
                self.weights.switch(),
            ];
            self.trace_shader.draw(pane, width - 1, Blend::Over, &uniforms)?;
        }
        Ok(())
    }

    /// Draws the rows between two `ages`, which were made with that detector and bandwidth.
    fn draw_rows(
        &self,
        textures: &SnapshotTextures,
        look: &Look,
        pane: Viewport,
        ages: [f32; 2],
        (detector, noise_bandwidth): (Detector, f64),
    ) -> Result<()> {
        let (timeline, range) = (textures.legend.timeline, look.range.shifted(-look.levels.offset(noise_bandwidth)));
        let [across, along] = look.style.direction().order(pane.size);
        let window = RowWindow::new(timeline, look.span, look.top, along);
        let [lowest, oldest] = look.style.direction().order(pane.origin).map(|edge| edge as f32);
        let texels_per_pixel = textures.rows.size()[0] as f32 / across as f32;
        let background = PANE_BACKGROUND.get().to_normalized_gamma_f32();
        let uniforms = [
            (c"rows", Uniform::Texture(textures.rows.gl())),
            (c"palette", Uniform::Texture(self.palette.texture())),
            (c"newest_slot", Uniform::Int(timeline.slot(timeline.end_row - 1) as i32)),
            (c"slots", Uniform::Int(timeline.slots as i32)),
            (c"row_count", Uniform::Int(timeline.rows() as i32)),
            (c"peak_detector", Uniform::Int((detector == Detector::Peak).into())),
            (c"ages", Uniform::Vec2(ages)),
            (c"rows_folded", Uniform::Int(window.rows_folded().min(timeline.slots as u64) as i32)),
            (c"top_age", Uniform::Float(window.top_age.clamp(-1e9, 1e9) as f32)),
            (c"rows_per_pixel", Uniform::Float(window.rows_per_pixel.min(1e5) as f32)),
            (c"pane", Uniform::Vec4([lowest, oldest + along as f32, texels_per_pixel, 0.0])),
            turn(look),
            (c"background", Uniform::Vec4(background)),
            level_map(range),
            self.weights.texture(),
            self.weights.switch(),
        ];
        self.waterfall_shader.draw(pane, 1, Blend::Replace, &uniforms)
    }

    /// The power of each `Trace` at `fraction` of the way across. It reads back 16 bytes.
    pub fn traces_at(&self, fraction: f64) -> Result<Option<[f32; 4]>> {
        let Some(textures) = self.textures.as_ref().filter(|textures| textures.legend.has_spectra) else {
            return Ok(None);
        };
        let texels = textures.traces.gl().read([column_at(textures, fraction), 0], [1, Trace::ALL.len()])?;
        Ok(Some(bytemuck::pod_read_unaligned(&texels)).filter(|powers: &[f32; 4]| powers[0] >= 0.0))
    }

    /// The power of `trace` in every column, which is negative where unknown, or none while there are no spectra.
    pub fn trace_line(&self, trace: Trace) -> Result<Vec<f32>> {
        let Some(textures) = self.textures.as_ref().filter(|textures| textures.legend.has_spectra) else {
            return Ok(Vec::new());
        };
        let texels = textures.traces.gl().read([0, trace as usize], [column_at(textures, 1.0) + 1, 1])?;
        Ok(bytemuck::pod_collect_to_vec(&texels))
    }

    /// Reads back the lines that `draw` draws, from back to front. `shaders/trace.vert` does the same arithmetic.
    pub fn trace_lines(&self, look: &Look) -> Result<Vec<TraceLine>> {
        let Some(textures) = &self.textures else { return Ok(Vec::new()) };
        let (range, width) = (textures.range_in_dbfs(look), textures.traces.size()[0]);
        let height = |(column, power): (usize, f32)| {
            let frequency = textures.legend.axis.frequency_at((column as f64 + 0.5) / width as f64);
            let weighted = f64::from(power).max(1e-30) * look.levels.weighting.gain(frequency).max(1e-30);
            (power >= 0.0).then(|| ((10.0 * weighted.log10() - range.low) / range.width()).clamp(-0.5, 1.5) as f32)
        };
        let read = |(line, style)| {
            let powers: Vec<f32> = bytemuck::pod_collect_to_vec(&textures.traces.gl().read([0, line], [width, 1])?);
            Ok(TraceLine { style, heights: powers.into_iter().enumerate().map(height).collect() })
        };
        textures.lines(look).into_iter().map(read).collect()
    }

    /// The power that the waterfall shows `down` pixels below its top, unless it is blank there.
    pub fn waterfall_at(&self, window: &RowWindow, fraction: f64, down: usize) -> Result<Option<f32>> {
        let Some(textures) = &self.textures else { return Ok(None) };
        let cell = |age: u64| -> Result<f32> {
            let slot = window.timeline.slot(window.timeline.end_row - 1 - age);
            Ok(bytemuck::pod_read_unaligned(&textures.rows.gl().read([column_at(textures, fraction), slot], [1, 1])?))
        };
        let powers = window.ages(down).map(cell).collect::<Result<Vec<_>>>()?;
        let power = match self.older_settings_at(window, down).map_or(textures.legend.detector, |older| older.detector)
        {
            Detector::Peak => powers.into_iter().reduce(f32::max),
            Detector::Average => powers.iter().map(|power| power / powers.len() as f32).reduce(|a, b| a + b),
        };
        Ok(power.filter(|&power| power >= 0.0))
    }
}

fn column_at(textures: &SnapshotTextures, fraction: f64) -> usize {
    let width = textures.rows.size()[0];
    ((fraction * width as f64) as usize).min(width - 1)
}

/// The uniform with which `shaders/levels.glsl` trades the two axes.
fn turn(look: &Look) -> (&'static CStr, Uniform<'static>) {
    (c"is_turned", Uniform::Int((look.style.direction() == TimeDirection::Right).into()))
}

/// The uniform with which `shaders/levels.glsl` turns a power into a height. `range` is in dBFS.
fn level_map(range: LevelRange) -> (&'static CStr, Uniform<'static>) {
    (c"level_map", Uniform::Vec2([10.0 * 2_f64.log10(), -range.low].map(|db| (db / range.width()) as f32)))
}
