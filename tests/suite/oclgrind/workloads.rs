//! Small jobs that reach every kernel through the program's own code.
//!
//! Sizes are ragged, so that work-groups and vectors run past the end of their data.

use std::path::Path;

use num_complex::Complex64;
use wavefall::channels::{Channel, ChannelBank, Detector};
use wavefall::dsp::axis::{Band, Scale};
use wavefall::dsp::bits::Trace as SlicedTrace;
use wavefall::dsp::mask::Mask;
use wavefall::dsp::measure::BandFilter;
use wavefall::dsp::occupancy::{Occupancy, OccupancyPlan};
use wavefall::dsp::sample::{Encoding, SampleFormat};
use wavefall::dsp::sweep::HopPlan;
use wavefall::dsp::window::Window;
use wavefall::fft::{Compute, Direction, Fft, Fft2d, Layout, RealFft};
use wavefall::gpu::interop::{Interop, InteropChoice};
use wavefall::gpu::opencl::{Extent, Grid, Image, PixelFormat, ProgramSource, View};
use wavefall::gpu::opengl::open_offscreen;
use wavefall::gpu::platform::BindingChoice;
use wavefall::kernel_file;
use wavefall::measure::{FilterPlan, PowerMeter};
use wavefall::render::{CanvasView, Detail, Look, Painter, SpectrumView, Style};
use wavefall::sims::user::Script;
use wavefall::sims::{BUILT_IN, Model, Pane, Phase, Recipe, Run, SignalInput, Stroke};
use wavefall::source::Source;
use wavefall::spectrum::*;
use wavefall::stream::{DeviceStream, Signal};
use wavefall::waveform::{Columns, Diagrams, Pyramid, ROWS, Slicing, Subject, Tap};

use crate::program::Desk;
use crate::reference::{self, assert_levels_match, relative_rms};
use crate::sources::{open, raw};
use crate::support::{noise, scene, widen};

type Workload = (&'static str, fn(&Compute));

/// Each has a process of its own, in which no two files may define a kernel of the same name.
pub const WORKLOADS: [Workload; 19] = [
    ("fft", transforms),
    ("powers of two", powers_of_two),
    ("other sizes", other_sizes),
    ("pictures", pictures),
    ("channels", channels),
    ("waveform", waveform),
    ("occupancy", occupancy),
    ("sweeps", sweeps),
    ("peak power", peak_power),
    ("ripple", |compute| built_in(compute, "ripple")),
    ("quantum", |compute| built_in(compute, "quantum")),
    ("turbulence", |compute| built_in(compute, "turbulence")),
    ("galaxy", galaxy),
    ("image", image),
    ("coral", |compute| user_kernels(compute, "coral.cl")),
    ("diffraction", |compute| user_kernels(compute, "diffraction.cl")),
    ("aurora", listening_kernels),
    ("share_fft", share_fft),
    ("stamp", stamp),
];

pub const DOCTOR_CHECKS: [&str; 27] = [
    "size/1x1",
    "format/r32i",
    "format/r32ui",
    "object/array-formats",
    "object/3d-formats",
    "object/1d-formats",
    "object/1d-array-formats",
    "object/buffer-texture-formats",
    "object/image-queries",
    "depth/2d",
    "depth/array",
    "depth/image-queries",
    "msaa/2d",
    "msaa/array",
    "msaa/depth-2d",
    "msaa/depth-array",
    "msaa/image-queries",
    "object/vertex-buffer",
    "compute/sub-buffer-aligned",
    "compute/global-offset",
    "compute/largest-arguments",
    "compute/struct-swap",
    "compute/vector-shuffle",
    "compute/local-barrier",
    "compute/atomics",
    "compute/two-float-sum",
    "compute/saturation",
];

/// On a smaller device, short transforms need the methods of long ones.
fn shrunk(compute: &Compute, work_group_size: usize, local_memory_bytes: u64) -> Compute {
    let mut small = compute.clone();
    (small.target.limits.work_group_size, small.target.limits.local_memory_bytes) =
        (work_group_size, local_memory_bytes);
    small
}

fn tiny(compute: &Compute) -> Compute {
    shrunk(compute, 16, 8 << 10)
}

fn transforms(compute: &Compute) {
    let (tiny, deep) = (&tiny(compute), &shrunk(compute, 1024, 2560));
    // Between them: every radix, two and four layers, two stages, and both kinds of Bluestein's method.
    let on_whole = [(128, 19), (210, 3), (72, 3), (70, 3), (11, 19)].map(|batch| (compute, batch));
    let on_small = [(tiny, (1500, 1)), (tiny, (131, 2)), (deep, (1024, 1))];
    for (compute, (length, lines)) in on_whole.into_iter().chain(on_small) {
        let input = noise(1, lines * length);
        let (source, target) = (compute.table(&input).unwrap(), compute.buffer(3 + 2 * input.len() - 1).unwrap());
        let from = View::packed(&source, lines, length).unwrap();
        let columns =
            View::new(&target, 3, Extent { len: lines, stride: 2 }, Extent { len: length, stride: 2 * lines });
        let (fft, columns) = (Fft::new(compute, length, lines, Layout::Rows).unwrap(), columns.unwrap());
        fft.run(&from, &columns, Direction::Inverse).unwrap();
        fft.run(&from, &from, Direction::Forward).unwrap();
        let bins = widen(&compute.queue.read_all(&source).unwrap());
        assert!(relative_rms(&bins, &reference::fft(widen(&input), length)) <= 1e-6, "{length} points");
    }

    let (plane, bins) = (compute.table(&noise(2, 11 * 20)).unwrap(), compute.buffer(12 * 20).unwrap());
    let (plane, bins) = (View::packed(&plane, 20, 11).unwrap(), View::packed(&bins, 20, 12).unwrap());
    RealFft::new(compute, 22, 20).unwrap().run(&plane, &bins).unwrap();
    Fft2d::new(compute, [11, 20]).unwrap().run(&plane, &plane, Direction::Forward).unwrap();
    compute.queue.finish().unwrap();
}

pub fn plain(fft_size: usize) -> Settings {
    Settings { framing: Framing { fft_size, ..Framing::default() }, ..Settings::default() }
}

/// Turns on every branch of the analysis kernels. With a band, few columns are kept of many bins.
pub fn with_everything(fft_size: usize, band: Option<Band>) -> Settings {
    let timing = Timing { frames_per_row: 3, slots: 5 };
    Settings {
        framing: Framing { fft_size, remove_dc: true, ..Framing::default() },
        traces: TraceSettings { track_minimum: true, ..TraceSettings::default() },
        keep_powers: true,
        picture: Some(PictureSettings { band, scale: Scale::Linear, timing, persistence: true }),
        ..Settings::default()
    }
}

/// Each of the format's channels holds the same samples. Also returns their exact values.
fn encode(format: SampleFormat, samples: usize) -> (Vec<u8>, Vec<Complex64>) {
    let (mut bytes, mut exact) = (Vec::new(), Vec::new());
    for z in scene(3, samples) {
        let mut parts = [z.re, z.im].map(|part| (part * 128.0).round() / 128.0);
        parts[format.components()..].fill(0.0);
        exact.push(Complex64::new(parts[0].into(), parts[1].into()));
        for &part in parts[..format.components()].iter().cycle().take(format.channels * format.components()) {
            let word =
                if format.encoding == Encoding::F32 { part.to_bits() } else { (part * 2_f32.powi(31)) as i32 as u32 };
            bytes.extend(&word.to_le_bytes()[4 - format.encoding.bytes()..]);
        }
    }
    (bytes, exact)
}

/// The samples fill their buffer to the last byte that the analyser asks for, so that any overrun shows.
fn analyse(compute: &Compute, format: SampleFormat, settings: Settings, frames: usize) -> Analyzer {
    let (signal, framing) = (Signal::new(format, 1.0, 0.0), settings.framing);
    let samples = framing.fft_size + (frames - 1) * framing.hop();
    let (mut bytes, exact) = encode(format, samples);
    bytes.resize(signal.buffer_bytes(samples), 0);
    let mut analyzer = Analyzer::new(compute, signal, settings, samples - framing.fft_size, 0).unwrap();
    analyzer.trigger.iter_mut().for_each(|trigger| trigger.set_mask(&Mask::level(-50.0, None)).unwrap());
    analyzer.analyse(&compute.table(&bytes).unwrap(), 0, frames).unwrap();
    let expected = reference::average(&reference::spectra(&exact, format.complex, &framing));
    assert_levels_match(&analyzer.read_trace(Trace::Average).unwrap(), &expected, &format!("{framing:?}"));
    analyzer
}

/// The table method in lanes, at both vector widths. The fused, the folded and the split one in groups.
fn powers_of_two(compute: &Compute) {
    let mut wide = compute.clone();
    wide.target.limits.vector_floats = 16;
    analyse(&wide, SampleFormat::complex(Encoding::I16), plain(4096), 2);
    analyse(compute, SampleFormat::real(Encoding::F32), without_persistence(with_everything(512, None)), 5);
    let narrow = Some(Band { low: 0.1, high: 0.101 });
    analyse(&wide, SampleFormat::real(Encoding::I16), with_everything(16384, narrow), 1);
    analyse(&tiny(compute), SampleFormat::complex(Encoding::I8), without_persistence(with_everything(512, None)), 4);
    let deep = shrunk(compute, 1024, 2560);
    analyse(&deep, SampleFormat::complex(Encoding::I16), without_persistence(with_everything(1024, None)), 4);
}

/// A histogram has 256 cells for each column, which the simulator is slow to fade.
fn without_persistence(settings: Settings) -> Settings {
    Settings { picture: settings.picture.map(|picture| PictureSettings { persistence: false, ..picture }), ..settings }
}

/// The fused and the staged method, and in groups the chirped one, and the split one at an odd size.
fn other_sizes(compute: &Compute) {
    let second_of_two = SampleFormat { channels: 2, channel: 1, ..SampleFormat::real(Encoding::I24) };
    analyse(compute, second_of_two, with_everything(60, None), 20);
    analyse(compute, SampleFormat::complex(Encoding::F32), with_everything(35, None), 20);
    analyse(compute, SampleFormat::complex(Encoding::I16), with_everything(37, None), 7);
    analyse(compute, SampleFormat::real(Encoding::I32), plain(22), 7);
    analyse(&tiny(compute), SampleFormat::real(Encoding::F32), plain(21 * 25), 3);
    analyse(&tiny(compute), SampleFormat::real(Encoding::I16), without_persistence(with_everything(2 * 67, None)), 2);
}

/// Two stages for one band, and one stage for three with both detectors. Frames straddle the blocks and the ends.
fn channels(compute: &Compute) {
    let signal = Signal::new(SampleFormat::complex(Encoding::I16), 1.0, 0.0);
    let channel =
        |middle: f64, half: f64, detector| Channel { band: Band { low: middle - half, high: middle + half }, detector };
    let wide = [(0.1, Detector::Frequency), (0.001, Detector::Baseband), (-0.49, Detector::Frequency)];
    let mut channels = wide.map(|(middle, detector)| channel(middle, 0.15, detector)).to_vec();
    channels.push(channel(0.12, 0.02, Detector::Frequency));
    let bank = ChannelBank::new(compute, signal, &channels, 1301, 5).unwrap();
    let mut stream = DeviceStream::new(compute, signal, 1301, 5, bank).unwrap();
    stream.feed_bytes(&encode(signal.format, 2500).0).unwrap();
    stream.finish().unwrap();
    let mut found = Vec::new();
    stream.consumer.drain(|given| found.extend(given.samples.iter().filter(|_| given.channel == 3).map(|z| z.re)));
    assert!((found[found.len() / 2] - 0.0034 * 16.0).abs() < 0.005, "{found:?}");

    // What a zoom of real samples does with its down-converter's output.
    let real = Signal { format: SampleFormat::real(Encoding::I16), ..signal };
    let settings = plain(8192).zoomed(&real, Band { low: 0.0, high: 0.01 }, 0..=4096).unwrap();
    let mut analyzer = Analyzer::new(compute, real, settings, 0, 0).unwrap();
    let silence =
        compute.queue.zeros(Signal { format: SampleFormat::complex(Encoding::F32), ..signal }.buffer_bytes(4096));
    analyzer.analyse(&silence.unwrap(), 0, 1).unwrap();
}

/// Rings of 64 cells wrap round, and the views reach past both ends of the signal.
fn waveform(compute: &Compute) {
    let (desk, format) = (Desk::new(), SampleFormat::complex(Encoding::I16));
    desk.write("x", encode(format, 1301).0);
    let (source, subject) = (open(desk.path("x"), raw("ci16", 1.0)), Subject { format, rate: 1.0, band: None });
    let mut tap =
        Tap::new(compute, &source.handle, subject, |block| Ok(Pyramid::new(compute, 64, 1301, block)?)).unwrap();
    let picture = compute.buffer(ROWS * 13).unwrap();
    for (first, step) in [(-40.0, 111.0), (1290.3, 1.3), (700.2, 0.4), (500.0, 21.0)] {
        let columns = Columns { first, step, count: 13 };
        let (level, wanted) = tap.sink().prepare(&columns, 1301).unwrap();
        tap.begin(&source.handle, wanted).unwrap();
        tap.advance().unwrap();
        assert!((tap.sink().draw(level, &columns, true, &picture).unwrap().amplitude - 0.51).abs() < 0.02, "{first}");
    }
    let trace = SlicedTrace { first: 3.0, step: 2.0, values: noise(1, 21).into_iter().map(|z| z * 5.0).collect() };
    let values = compute.table(&trace.values).unwrap();
    tap.sink().draw_plain(&values, &Columns { first: -3.0, step: 2.5, count: 13 }, &picture).unwrap();
    let slicing = Slicing { trace: trace.into(), instants: vec![2.0, 20.5, 42.9], period: 8.0, persistence: 0.5 };
    Diagrams::new(compute, 2).unwrap().add(&slicing, &values).unwrap();
    compute.queue.finish().unwrap();
}

/// The channels reach from one end of the span to the other, and the last lies beyond it.
fn occupancy(compute: &Compute) {
    let (desk, format) = (Desk::new(), SampleFormat::complex(Encoding::I16));
    desk.write("x", encode(format, 32 * 41 + 5).0);
    let mut source = open(desk.path("x"), raw("ci16", 1.0));
    let plan = OccupancyPlan { channels: "-0.4:0.6:0.2".parse().unwrap(), width: 0.2, above: -20.0 };
    let (settings, mut total) = (plain(32).for_occupancy(&plan, 1.0, true).unwrap(), Occupancy::new(plan));
    count_occupancy(compute, &mut source, settings, &mut total, |_| Ok(()), |_| ()).unwrap();
    let shares: Vec<_> = total.channels.iter().map(|channel| channel.share()).collect();
    assert_eq!(shares, [Some(0.0), Some(0.0), Some(1.0), Some(1.0), Some(0.0), None]);
}

fn sharing() -> (Interop, Compute) {
    let gl = open_offscreen(BindingChoice::Egl).unwrap();
    let interop = Interop::open(&gl, None, InteropChoice::Shared).unwrap().opened;
    let mut compute = Compute::new(interop.context()).unwrap();
    compute.needs_proof = false;
    (interop, compute)
}

/// Ready spectra are stitched as if they were hops, which reach past both ends of the sweep.
fn sweeps(compute: &Compute) {
    let plan = HopPlan::new(Band { low: 100.0, high: 137.0 }, 32.0, 32, Window::Hann);
    let (grid, stitcher) = (plan.grid, Stitcher::new(compute, &plan).unwrap());
    let signal = Signal { sweep: Some(grid), ..Signal::new(grid.format(), 1.0, grid.bins().center) };
    let settings = Settings { framing: Framing::of_sweeps(&grid), ..with_everything(16, None) };
    let mut stream = Analyzer::stream(compute, signal, settings, 5, 0).unwrap();
    stream.feed_bytes(bytemuck::cast_slice(&vec![0.5_f32; 7 * grid.count])).unwrap();
    plan.centers.iter().for_each(|&center| stitcher.add(&stream.consumer, Trace::Average, center).unwrap());
    assert_eq!(stitcher.read(0..grid.count).unwrap(), vec![0.5; grid.count]);
}

/// A steady tone, as it is and through a filter.
fn peak_power(compute: &Compute) {
    let signal = Signal::new(SampleFormat::complex(Encoding::F32), 1.0, 0.0);
    let band = Band { low: -0.3, high: 0.4 };
    let filter = BandFilter { bins: signal.bins(2), band, weighting: Default::default(), removes_dc: false };
    for plan in [None, Some(FilterPlan { filter, taps: 21, size: 64 })] {
        let meter = PowerMeter::new(compute, signal.format, plan, true).unwrap();
        let mut stream = DeviceStream::new(compute, signal, 150, 0, meter).unwrap();
        stream.feed_bytes(bytemuck::cast_slice(&crate::support::tone(0.05, 0.5, 203))).unwrap();
        stream.finish().unwrap();
        assert!(stream.consumer.crest(0.25).unwrap().unwrap().ratio < 0.01);
    }
}

/// From a stream with bad samples to painted textures. One long row makes runs to merge and slices to count.
fn pictures(_: &Compute) {
    let (interop, compute) = sharing();
    let signal = Signal::new(SampleFormat::complex(Encoding::F32), 1.0, 0.0);
    let timed = |frames_per_row| {
        let timing = Timing { frames_per_row, slots: 5 };
        Settings {
            picture: Some(PictureSettings { band: None, scale: Scale::Linear, timing, persistence: true }),
            ..plain(16)
        }
    };
    let mut samples = scene(4, 8 * 600 + 3);
    samples.iter_mut().step_by(7).for_each(|sample| sample.im = f32::NAN);
    samples[8 * 600 + 1].re = -1.0;
    let mut stream = Analyzer::stream(&compute, signal, timed(550), samples.len(), 0).unwrap();
    stream.count_clipping().unwrap();
    stream.feed_from_device(&compute.table(&samples).unwrap().cast(), samples.len()).unwrap();
    stream.finish().unwrap();
    assert_eq!(stream.bad_samples().unwrap(), samples.len().div_ceil(7) as u64);
    assert_eq!(stream.clipped_samples().unwrap(), 1);
    assert!(stream.consumer.adjust(timed(200)).unwrap());
    // The rows are then folded from beyond their ends.
    stream.consumer.retune(0.3).unwrap();

    let compute = tiny(&compute);
    let (painter, snapshot) = (Painter::new(&compute).unwrap(), stream.consumer.snapshot(None, 21).unwrap());
    stream.consumer.fitting_range().unwrap();
    // With several bins to a pixel, the average looks at those around them.
    stream.consumer.snapshot(None, 5).unwrap();
    let mut view = SpectrumView::new(interop.gl()).unwrap();
    let look = Look { style: Style { view: wavefall::render::View::Surface, ..Style::default() }, ..Look::default() };
    view.want_surface(&look, Detail { points: [8, 3], oversampling: 1 });
    view.paint(&interop, &painter, &snapshot).unwrap();
}

const SIDE: usize = 20;

/// Steps, draws with every tool, and colours every pane.
fn play(compute: &Compute, recipe: Recipe, panes: &[Pane]) -> Run {
    let mut run = recipe.resolve(Some(&compute.target)).unwrap().build(&tiny(compute)).unwrap();
    run.reset().unwrap();
    for preset in (0..run.description.presets.len()).rev() {
        run.simulation.configure(&run.description.values_for(Some(preset))).unwrap();
        run.simulation.reset(None).unwrap();
    }
    for tool in 0..run.description.tools.len() {
        for phase in [Phase::Pressed, Phase::Moved, Phase::Released] {
            let (origin, to) = ([0.0, 0.4], [1.0, 1.0]);
            run.stroke(&Stroke { tool, secondary: false, phase, origin, from: origin, to }).unwrap();
        }
    }
    run.advance(2, |_, _| Ok(())).unwrap();
    run.simulation.chart().unwrap();
    run.legend(panes[0]).unwrap();
    run.draw(panes, None).unwrap();
    run
}

fn built_in(compute: &Compute, name: &str) {
    let kind = BUILT_IN.iter().find(|kind| kind.name == name).unwrap();
    play(compute, Recipe { size: Some([SIDE; 2]), ..Recipe::of(Model::BuiltIn(kind)) }, &[Pane::Field]);
}

/// Some particles lie on the box's faces, and one beyond them.
fn galaxy(_: &Compute) {
    let (interop, compute) = sharing();
    let rows = [[1.0; 7], [-1.0, -1.0, -1.0, 0.0, 0.0, 0.0, 2.0], [3.0; 7], [0.1; 7], [0.1; 7]];
    let numbers: Vec<_> = rows.as_flattened().iter().map(num_complex::Complex64::from).collect();
    std::fs::write("in.npy", crate::arrays::npy("<f4", false, 7, &numbers)).unwrap();
    let (init, settings) = (Some("in.npy".into()), vec![("box".into(), "2".into())]);
    let recipe = Recipe { size: Some([8; 2]), init, settings, ..Recipe::of(Model::Galaxy) };
    let mut run = recipe.resolve(None).unwrap().build(&tiny(&compute)).unwrap();
    run.reset().unwrap();
    let canvas = run.draw(&[Pane::Particles, Pane::Field], None).unwrap();
    CanvasView::new(interop.gl()).unwrap().paint(&interop, &Painter::new(&compute).unwrap(), &canvas, 8, None).unwrap();
}

fn image(_: &Compute) {
    let (interop, compute) = sharing();
    image::RgbImage::from_fn(SIDE as u32, 9, |x, y| [x, y, x * y].map(|part| part as u8).into())
        .save("in.png")
        .unwrap();
    std::fs::write("notches.npy", crate::arrays::npy("<f4", false, SIDE, &[0.5.into(); 9 * SIDE])).unwrap();
    let recipe = Recipe { init: Some("notches.npy".into()), ..Recipe::of(Model::Image(Some("in.png".into()))) };
    let mut run = play(&compute, recipe, &[Pane::Original]);
    let canvas = run.draw(&[Pane::Field, Pane::Spectrum], None).unwrap();
    let painter = Painter::new(&compute).unwrap();
    CanvasView::new(interop.gl()).unwrap().paint(&interop, &painter, &canvas, SIDE / 3, None).unwrap();
}

fn example(file: &str) -> Recipe {
    let script = Script::open(&Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(file)).unwrap();
    Recipe { size: Some([SIDE, 9]), ..Recipe::of(Model::User(script.into())) }
}

fn user_kernels(compute: &Compute, file: &str) {
    play(compute, example(file), &[Pane::Field]);
}

fn listening_kernels(compute: &Compute) {
    let source = Source::looping("saw", (0..=u8::MAX).collect(), SampleFormat::real(Encoding::I16), 1200.0).unwrap();
    let signal = SignalInput::new(source, Some(32), Framing::default().window).unwrap();
    play(compute, Recipe { signal: Some(signal), ..example("aurora.cl") }, &[Pane::Field]);
}

/// The example itself opens OpenGL first, and Oclgrind crashes if Mesa has loaded another LLVM before it.
fn share_fft(compute: &Compute) {
    let source = ProgramSource::default().file(("share_fft.cl", include_str!("../../../examples/share_fft.cl")));
    let (program, values) = (compute.build(&source).unwrap(), compute.buffer::<[f32; 2]>(SIDE * 9).unwrap());
    let image = Image::new(compute.context(), PixelFormat::Rgba8, [SIDE, 9]).unwrap();
    let launch = |name| program.kernel(name).unwrap().launch(Grid::exact([SIDE, 9]));
    compute.queue.run(launch("make_tones").arg(&values)).unwrap();
    compute.queue.run(launch("paint_levels").scalars([1.0_f32, -80.0]).arg(&values).arg(&image)).unwrap();
    compute.queue.finish().unwrap();
}

/// The doctor's own checks launch this kernel on millions of texels.
fn stamp(compute: &Compute) {
    // The optimiser would make a funnel shift of its last line, which Oclgrind cannot run.
    let source = ProgramSource::default().file(kernel_file!("doctor/images.cl")).option("-cl-opt-disable");
    let program = compute.build(&source.flag("FOR_FLAT", true)).unwrap();
    let image = Image::new(compute.context(), PixelFormat::Rgba8, [37, 5]).unwrap();
    let launch = program.kernel("stamp").unwrap().launch(Grid::covering([37, 5], [32, 1]));
    compute.queue.run(launch.scalars([37_u32, 5, 1, 7]).arg(&image)).unwrap();
    compute.queue.finish().unwrap();
}
