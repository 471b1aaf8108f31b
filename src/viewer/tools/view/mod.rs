//! The View page: how samples are analysed and shown.

use egui::{Checkbox, DragValue, Key, RichText, Ui};

use super::{Registration, Tool};
use crate::dsp::audio::{Octaves, Weighting};
use crate::dsp::axis::Scale;
use crate::dsp::level::{LevelRange, Levels, Unit};
use crate::dsp::units::{duration_text, with_prefix};
use crate::dsp::window::Window;
use crate::playback::{Controls, ResolutionChoice};
use crate::render::{Look, Style, Theme, TimeDirection, TraceStyle, View};
use crate::spectrum::{FFT_SIZES, Framing, Trace};
use crate::viewer::session::{PlotState, Session};
use crate::widgets::rows::{CONTROL_WIDTH, choice, heading, named_buttons, named_choice, row, section};
use crate::widgets::{bars, theme};

const SPANS: [f64; 16] =
    [0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 900.0, 1800.0, 3600.0, 14400.0, 43200.0];
const BANDWIDTHS: [f64; 13] = [0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1e3, 3e3, 1e4, 3e4, 1e5];
const DECAY_TIMES: [f64; 9] = [0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 60.0];

pub const TOOL: Registration = Registration {
    start: |_| Box::new(ViewPage),
    keys: &[["Explore", "F3", "The waterfall in 3-D. A drag turns it, and a double-click turns it back"]],
    files: &[],
};

struct ViewPage;

impl Tool for ViewPage {
    fn page(&self) -> Option<&'static str> {
        Some("View")
    }

    fn show_bars(&mut self, ui: &mut Ui, session: &mut Session) {
        let view = &mut session.plots.look.style.view;
        if bars::shortcut(ui, Key::F3) {
            *view = if *view == View::Flat { View::Surface } else { View::Flat };
        }
    }

    fn show_page(&mut self, ui: &mut Ui, session: &mut Session) {
        let (length, is_audio, rate) = (session.length(), session.info().is_audio(), session.info().rate);
        let is_swept = session.info().sweep.is_some();
        let (controls, PlotState { look, octaves, .. }) = (&mut session.playback.controls, &mut session.plots);
        section(ui, "Analysis", |ui| if is_swept { detector(ui, controls) } else { analysis(ui, controls, rate) });
        section(ui, "Time", |ui| {
            direction(ui, &mut look.style);
            times(ui, controls, length);
        });
        section(ui, "Display", |ui| display(ui, controls, look, is_audio));
        if is_audio {
            section(ui, "Sound", |ui| sound(ui, controls, octaves));
        }
        if traces(ui, controls, look) {
            session.playback.reset_traces();
        }
    }
}

/// Says whether the traces should start afresh.
fn traces(ui: &mut Ui, controls: &mut Controls, look: &mut Look) -> bool {
    heading(ui, "Traces");
    ui.columns(2, |columns| {
        for (index, trace) in Trace::ALL.into_iter().enumerate() {
            let style = TraceStyle::of(trace);
            columns[index % 2]
                .checkbox(&mut look.style.traces[index], RichText::new(style.name).color(theme::rgb(style.colour)));
        }
        columns[0].checkbox(&mut look.style.persistence, RichText::new("Persistence").color(theme::ACCENT));
        controls.traces.track_minimum |= look.style.traces[Trace::Min as usize];
        columns[1].button("Reset").on_hover_text("Clears the average, the holds and persistence (R)").clicked()
    })
}

fn sound(ui: &mut Ui, controls: &mut Controls, octaves: &mut Option<Octaves>) {
    named_choice(ui, "Scale", "Of the frequency axis", &mut controls.picture.scale);
    let (help, weightings) =
        ("A follows the ear at low levels, and C at high ones", [Weighting::None, Weighting::A, Weighting::C]);
    choice(ui, "Weighting", help, &mut controls.axis.levels.weighting, weightings, |weighting| {
        format!("{weighting:?}").replace("None", "none")
    });
    let before = *octaves;
    choice(
        ui,
        "Bands",
        "The whole power in each band",
        octaves,
        [None, Some(Octaves::Octave), Some(Octaves::Third)],
        |octaves| {
            octaves.map_or("none", |octaves| if octaves == Octaves::Octave { "octave" } else { "third-octave" }).into()
        },
    );
    if before.is_none() && octaves.is_some() && controls.picture.scale == Scale::Linear {
        controls.picture.scale = Scale::Log;
    }
}

fn analysis(ui: &mut Ui, controls: &mut Controls, rate: Option<f64>) {
    let Controls { framing, resolution, automatic, has_playhead, .. } = controls;
    let before = *resolution;
    let bandwidths = BANDWIDTHS.into_iter().filter(|&hertz| rate.is_some_and(|rate| hertz <= rate / 16.0));
    let choices =
        [ResolutionChoice::Zoom, ResolutionChoice::Fft].into_iter().chain(bandwidths.map(ResolutionChoice::Bandwidth));
    let help = "The widest noise bandwidth that will do. Finer takes longer frames";
    choice(ui, "Resolution", help, resolution, choices, |choice| match *choice {
        ResolutionChoice::Zoom => "follows zoom".into(),
        ResolutionChoice::Fft => "by FFT size".into(),
        ResolutionChoice::Bandwidth(hertz) => with_prefix(hertz, "Hz", 4),
    });
    let sizes = (FFT_SIZES.start().ilog2()..=FFT_SIZES.end().ilog2()).map(|bits| 1 << bits);
    // For a sound file, `None` stands for automatic.
    let is_automatic = *has_playhead && automatic.size && !matches!(resolution, ResolutionChoice::Bandwidth(_));
    let shown = (!is_automatic).then_some(framing.fft_size);
    let (mut size, sizes) = (shown, has_playhead.then_some(None).into_iter().chain(sizes.map(Some)));
    let help = "Larger is finer in frequency, and coarser in time. A size that you choose holds at any zoom";
    choice(ui, "FFT size", help, &mut size, sizes, |size| size.map_or("automatic".into(), |size| size.to_string()));
    if size != shown {
        (framing.fft_size, automatic.size) =
            (size.unwrap_or(framing.fft_size), if *has_playhead { size.is_none() } else { automatic.size });
        *resolution = if size.is_some() { ResolutionChoice::Fft } else { ResolutionChoice::Zoom };
    } else if *resolution == ResolutionChoice::Zoom && before != ResolutionChoice::Zoom {
        (framing.fft_size, automatic.size) = (Framing::default().fft_size, automatic.size || *has_playhead);
    }
    let windows = Window::NAMED.into_iter().chain([Window::Kaiser(9.0), Window::Kaiser(20.0)]);
    choice(
        ui,
        "Window",
        "flat-top reads levels best; blackman-harris and kaiser leak least",
        &mut framing.window,
        windows,
        Window::to_string,
    );
    let overlaps = has_playhead.then_some(None).into_iter().chain([0.0, 25.0, 50.0, 75.0, 87.5, 93.75].map(Some));
    let mut overlap = (!(*has_playhead && automatic.overlap)).then_some(framing.overlap);
    choice(ui, "Overlap", "More catches shorter bursts at full level", &mut overlap, overlaps, |percent| {
        percent.map_or("automatic".into(), |percent| format!("{percent}%"))
    });
    framing.overlap = overlap.unwrap_or(framing.overlap);
    automatic.overlap = if *has_playhead { overlap.is_none() } else { automatic.overlap };
    detector(ui, controls);
    let remove_dc = Checkbox::without_text(&mut controls.framing.remove_dc);
    row(ui, "Remove DC", "Subtracts each frame's mean", |ui| ui.add(remove_dc));
}

fn detector(ui: &mut Ui, controls: &mut Controls) {
    named_choice(ui, "Detector", "How spectra fold into a row, and bins into a pixel", &mut controls.traces.detector);
}

fn direction(ui: &mut Ui, style: &mut Style) {
    row(ui, "Shape", "The waterfall as a picture, or as a lit surface that a drag turns (F3)", |ui| {
        ui.selectable_value(&mut style.view, View::Flat, "flat");
        ui.selectable_value(&mut style.view, View::Surface, "3-D");
    });
    if style.view == View::Surface {
        return;
    }
    row(ui, "Time runs", "Down from under the spectrum, or from left to right", |ui| {
        for (time, name) in [(TimeDirection::Down, "down"), (TimeDirection::Right, "right")] {
            style.is_time_chosen |= ui.selectable_value(&mut style.time, time, name).clicked();
        }
    });
}

/// `length` is the source's, in seconds of playback.
fn times(ui: &mut Ui, controls: &mut Controls, length: Option<f64>) {
    let spans = SPANS.into_iter().filter(|&span| length.is_none_or(|length| span < length)).chain(length);
    choice(ui, "Span", "The time that the waterfall shows", &mut controls.picture.span, spans, |&span| {
        if Some(span) == length { format!("all {}", duration_text(span)) } else { duration_text(span) }
    });
    // A still picture's traces are of all that is on view.
    if controls.has_playhead {
        return;
    }
    for (label, value) in
        [("Averaging", &mut controls.traces.averaging_time), ("Persistence", &mut controls.picture.persistence_time)]
    {
        let times = DECAY_TIMES.into_iter().map(Some).chain([None]);
        choice(ui, label, "The time in which old spectra fade to a third", value, times, |time| {
            time.map_or("for ever".into(), duration_text)
        });
    }
}

fn display(ui: &mut Ui, controls: &mut Controls, look: &mut Look, is_audio: bool) {
    let mut automatic = controls.axis.range.is_none();
    if row(ui, "Range", "Follows the noise floor and the strongest signal", |ui| {
        ui.checkbox(&mut automatic, "automatic")
    })
    .changed()
    {
        controls.axis.range = (!automatic).then_some(look.range);
    }
    let LevelRange { mut low, mut high } = look.range;
    let mut edge = |label, value: &mut f64, limits| {
        let drag = DragValue::new(value)
            .range(limits)
            .clamp_existing_to_range(false)
            .speed(0.25)
            .max_decimals(0)
            .suffix(" dB");
        row(ui, label, "Drag, or click and type", |ui| {
            ui.add_sized([CONTROL_WIDTH, 22.0], drag.update_while_editing(false))
        })
        .changed()
    };
    if edge("Top", &mut high, low + 1.0..=LevelRange::LIMIT) | edge("Bottom", &mut low, -LevelRange::LIMIT..=high - 1.0)
    {
        controls.axis.range = Some(LevelRange { low, high });
    }
    let levels = controls.axis.levels;
    let units = [Unit::Dbfs].into_iter().chain((!levels.is_unscaled).then_some(Unit::DbfsPerHz));
    choice(
        ui,
        "Unit",
        "Per hertz, noise reads the same at every FFT size",
        &mut controls.axis.levels.unit,
        units,
        |&unit| Levels { unit, ..levels }.label(),
    );
    named_choice(ui, "Colour map", "For the waterfall", &mut look.style.colormap);
    let mut chosen = Theme::current();
    named_buttons(ui, "Theme", "The whole window's colours", &mut chosen);
    if chosen != Theme::current() {
        theme::choose(ui.ctx(), chosen);
    }
    if !is_audio && controls.picture.scale != Scale::Linear {
        named_choice(ui, "Scale", "Of the frequency axis", &mut controls.picture.scale);
    }
}
