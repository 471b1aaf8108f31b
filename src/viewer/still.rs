//! A figure of a whole recording, drawn off screen with the viewer's own code.

use anyhow::Result;
use egui::{Pos2, Rect};

use super::figure::{Draft, FigureChoices, caption};
use super::tools::measure::{MarkerRequest, Numbers};
use crate::dsp::axis::{Band, Scale};
use crate::dsp::level::LevelRange;
use crate::fft::Compute;
use crate::formats::file_type::FileType;
use crate::render::{Detail, Look, Painter, SpectrumView, Style};
use crate::screen::{Figure, Gui, Offscreen, Sheet};
use crate::source::{Info, Kind, Source};
use crate::spectrum::{PictureSettings, Placing, Readings, Settings, Timing, analyse_to_end};
use crate::widgets::lettering::{Lettering, MARKER_LINE};
use crate::widgets::plot::{AxisFacts, Plot, PlotLayout, title_margins};
use crate::widgets::{Units, describe_analysis};

/// A still picture is mostly for its waterfall.
const SPLIT: f32 = 0.3;
/// In dBFS. It holds nearly every automatic range, so that the source is seldom read twice.
const LIKELY_RANGE: LevelRange = LevelRange { low: -190.0, high: 10.0 };
/// In points. Any smaller figure is this one scaled down, so that its words leave room for its plots.
const SMALLEST: [f32; 2] = [400.0, 300.0];

pub struct RenderJob {
    pub size: [usize; 2],
    pub file_type: FileType,
    pub settings: Settings,
    pub band: Option<Band>,
    pub scale: Scale,
    /// In the look's unit. `None` is automatic.
    pub range: Option<LevelRange>,
    pub look: Look,
    pub figure: FigureChoices,
    pub markers: MarkerRequest,
}

impl RenderJob {
    fn sheet(&self) -> Sheet {
        let ([width, height], table) =
            (self.size.map(|side| side as f32), self.markers.places.len() as f32 * MARKER_LINE);
        let pixels_per_point = (width / SMALLEST[0]).min(height / (SMALLEST[1] + table)).min(1.0);
        Sheet { size: self.size, pixels_per_point, theme: self.figure.theme, file_type: self.file_type }
    }

    fn style(&self) -> Style {
        Style { split: SPLIT, time: self.figure.panes.direction(self.look.style.time), ..self.look.style }
    }

    /// The panes take what `lettering` and the axes leave.
    fn lay_out(&self, gui: &mut Gui, lettering: &Lettering, has_clock: bool) -> Result<PlotLayout> {
        let (sheet, style, panes) = (self.sheet(), self.style(), self.figure.panes);
        let words = sheet.measure(gui, |painter| lettering.margins(painter, sheet.points().x))?;
        let area = Rect::from_min_size(Pos2::ZERO, sheet.points()) - (words + title_margins(style.direction(), panes));
        Ok(PlotLayout::new(area, &style, 0.0, sheet.pixels_per_point, has_clock).showing(panes))
    }
}

/// Returns the figure, and notes for the user. `progress` is told the samples so far.
pub fn render(
    offscreen: &mut Offscreen,
    source: &mut Source,
    job: &RenderJob,
    progress: impl Fn(u64),
) -> Result<(Figure, Vec<String>)> {
    let (Offscreen { devices, gui }, sheet, detector) = (offscreen, job.sheet(), job.settings.traces.detector);
    gui.gl.check_size(job.size)?;
    let compute = Compute::new(devices.interop.context())?;
    let mut units = Units { start_time: source.info.start_time, ..Units::during(source.segment()) };
    let has_clock = units.start_time.is_some() || source.kind == Kind::Live;
    // The waterfall's rows must be chosen before the analysis, so words of about the right length stand in for now.
    let analysis = describe_analysis(&job.settings.whole_framing(), 123.4, source.info.sweep, &units);
    let mut lettering = Lettering {
        title: job.figure.title.clone(),
        caption: caption(&source.name, &source.info, &analysis, detector),
        markers: vec!["0".repeat(40); job.markers.places.len()],
        height: sheet.points().y,
    };
    let [width, length] = job.lay_out(gui, &lettering, has_clock)?.pixels();
    let rows = length.min(gui.gl.largest_texture().min(compute.target.limits.image_size[1]) / 2 - 1);
    let timing =
        Timing::fitting(source.info.samples.map_or(0, |samples| job.settings.whole_framing().frames_in(samples)), rows);
    let settings = Settings {
        picture: Some(PictureSettings { band: job.band, scale: job.scale, timing, persistence: true }),
        ..job.settings
    };

    let (mut analyzer, mut notes) = analyse_to_end(&compute, source, settings, Some(LIKELY_RANGE), &progress)?;
    let offset = job.look.levels.offset(analyzer.noise_bandwidth());
    let range = job.range.map_or_else(|| analyzer.fitting_range(), |range| Ok(range.shifted(-offset)))?;
    if source.kind.can_seek() && !analyzer.covers(range) {
        // The levels were far from the usual, so persistence missed them the first time.
        source.seek(0);
        analyzer = analyse_to_end(&compute, source, settings, Some(range), &progress)?.0;
    }
    let look = Look { range: range.shifted(offset), span: None, style: job.style(), ..job.look };

    let snapshot = analyzer.snapshot_with(None, width, Placing::ByOffset)?;
    let mut legend = snapshot.legend;
    let readings = (!job.markers.places.is_empty()).then(|| Readings::of(&analyzer, &[job.markers.trace], None));
    let readings = readings.transpose()?.map(|readings| readings.weighted(look.levels.weighting));
    let markers = job.markers.place(readings.as_ref(), legend.axis.band);
    notes.extend(markers.missing().map(|number| format!("marker {number} found nothing to read")));
    let (noise_bandwidth, bin_spacing) = (legend.noise_bandwidth, legend.bins.spacing());
    lettering.markers = markers.lines(Numbers { units, levels: look.levels, noise_bandwidth, bin_spacing });
    let analysis = describe_analysis(&legend.framing, noise_bandwidth, source.info.sweep, &units);
    let (mut info, handle) = (source.handle.info.clone(), &source.handle);
    (info.start_time, units.start_time) =
        (info.start_time.or(source.info.start_time), units.start_time.or(source.info.start_time));
    let facts = AxisFacts { is_utc: info.is_utc || source.info.is_utc, is_offset: handle.has_mixed_centers() };
    lettering.caption = caption(&source.name, &info, &analysis, detector);
    if facts.is_offset {
        // No one axis fits them all. Each stretch is marked with its own centre.
        (legend.axis.band, legend.bins.center) = (legend.axis.band.shifted(-legend.bins.center), 0.0);
        lettering.caption = caption(&source.name, &Info { center: None, ..info }, &analysis, detector)
            + "  ·  offsets from each centre; traces of the last";
    }
    if sheet.measure(gui, |painter| lettering.is_title_cut(painter, sheet.points().x))? {
        notes.push("the title is cut short. A larger --size holds more of it".into());
    }
    let layout = job.lay_out(gui, &lettering, has_clock)?;
    let snapshot = match layout.pixels()[0] {
        same if same == width => snapshot,
        // The real words took another number of lines.
        other => analyzer.snapshot_with(Some(snapshot), other, Placing::ByOffset)?,
    };
    compute.queue.finish()?;
    let mut view = SpectrumView::new(&gui.gl)?;
    view.want_surface(&look, Detail::FINEST);
    view.paint(&devices.interop, &Painter::new(&compute)?, &snapshot)?;

    let whole = source.first()..source.position();
    let (segments, channel) = (handle.segments.during(whole.clone()), source.info.format.channel);
    let shapes = sheet.lay_out(gui, |ui| {
        let plot = Plot { layout: &layout, legend: &legend, look: &look, units, segments: &segments, channel };
        plot.decorate_figure(ui.painter(), facts);
        view.surface_mesh().inspect(|mesh| plot.surface_axes(ui.painter(), mesh, facts));
        plot.mark_transitions(ui.painter(), &[]);
        plot.mark_annotations(
            ui.painter(),
            handle.annotations.iter().flat_map(|annotations| annotations.during(whole.clone())),
        );
        markers.draw(&plot, ui.painter());
        lettering.paint(ui.painter(), sheet.points(), sheet.is_vector());
        Ok(())
    })?;
    let draft = Draft { sheet, lettering: &lettering, layout, look, shapes, other_pictures: Vec::new() };
    Ok((draft.finish(gui, &mut view, || Ok(()))?, notes))
}
