//! The waterfall in 3-D.

use egui::{Modifiers, vec2};
use num_complex::Complex32;
use wavefall::dsp::axis::Scale;
use wavefall::dsp::level::LevelRange;
use wavefall::dsp::sample::{Encoding, SampleFormat};
use wavefall::dsp::window::Window;
use wavefall::fft::Compute;
use wavefall::gpu::interop::{Interop, InteropChoice};
use wavefall::gpu::opengl::{Framebuffer, Viewport, open_offscreen};
use wavefall::gpu::platform::BindingChoice;
use wavefall::render::{Detail, Look, Painter, Panes, Projection, SpectrumView, Style, View, paint_together};
use wavefall::spectrum::{Analyzer, Framing, PictureSettings, Settings, Timing};
use wavefall::stream::Signal;

use crate::program::Desk;
use crate::sources::as_ci16;
use crate::support::{noise, tone};
use crate::tabs::{Tabs, alone};

const BINS: usize = 512;
const ROWS: usize = 90;

/// Faint noise, with a tone of -20 dBFS in one bin of one frame.
fn one_cell(bin: usize, row: usize) -> Vec<Complex32> {
    let mut samples: Vec<_> = noise(3, BINS * ROWS).into_iter().map(|noise| noise * 1e-3).collect();
    let burst = tone(bin as f64 / BINS as f64 - 0.5, 0.1, BINS);
    samples[row * BINS..].iter_mut().zip(burst).for_each(|(sum, tone)| *sum += tone);
    samples
}

#[test]
fn a_peak_of_one_cell_keeps_its_height_and_is_read_out_at_any_detail() {
    alone(|_| {
        let gl = open_offscreen(BindingChoice::Egl).unwrap();
        let interop = Interop::open(&gl, None, InteropChoice::Auto).unwrap().opened;
        let compute = Compute::new(interop.context()).unwrap();
        let (painter, pane) = (Painter::new(&compute).unwrap(), Viewport { origin: [0; 2], size: [700, 400] });
        let timing = Timing { frames_per_row: 1, slots: 100 };
        let settings = Settings {
            framing: Framing { fft_size: BINS, overlap: 0.0, window: Window::Rect, ..Framing::default() },
            picture: Some(PictureSettings { band: None, scale: Scale::Linear, timing, persistence: false }),
            ..Settings::default()
        };
        for (bin, row, points) in [(301, 47, [37, 11]), (511, 0, [37, 11]), (0, 89, [100, 40]), (188, 30, [2048, 1024])]
        {
            let signal = Signal::new(SampleFormat::complex(Encoding::F32), 1.0, 0.0);
            let mut stream = Analyzer::stream(&compute, signal, settings, BINS * ROWS, 0).unwrap();
            stream.feed_bytes(bytemuck::cast_slice(&one_cell(bin, row))).unwrap();
            stream.finish().unwrap();
            let snapshot = stream.consumer.snapshot(None, BINS).unwrap();
            compute.queue.finish().unwrap();
            let mut view = SpectrumView::new(&gl).unwrap();
            view.paint(&interop, &painter, &snapshot).unwrap();

            // The surface is asked for later, as it is in a paused window.
            let style = Style { view: View::Surface, ..Style::default() };
            let look = Look { style, range: LevelRange { low: -100.0, high: 0.0 }, ..Look::default() };
            view.want_surface(&look, Detail { points, oversampling: 1 });
            paint_together(&interop, &painter, &[], &mut view, None).unwrap();
            let vertices = view.surface_vertices().unwrap().gl().read().unwrap();
            let [x, y, z, _] = vertices.into_iter().max_by(|a, b| a[2].total_cmp(&b[2])).unwrap();
            let (shares, size) = (Projection::shares_of([x, y, z]), view.surface_mesh().unwrap().size);
            let place = [(bin as f32 + 0.5) / BINS as f32, 1.0 - (row as f32 + 0.5) / ROWS as f32];
            assert!((shares[2] - 0.8).abs() < 2e-4, "{shares:?}");
            assert!((0..2).all(|axis| (shares[axis] - place[axis]).abs() < 1.0 / size[axis] as f32), "{shares:?}");

            let panes = Panes { spectrum: None, waterfall: None, surface: Some(pane), pixels_per_point: 1.0 };
            Framebuffer::capture(&gl, pane.size, || view.draw(&look, &panes)).unwrap();
            let [across, up] = Projection::fitting(style.camera, [700.0, 400.0]).place([shares[0], shares[1], 0.74]);
            let beside = [-1.0, 0.0, 1.0].map(|pixels| view.surface_at([across + pixels / 350.0, up]).unwrap());
            let cell = beside.into_iter().flatten().max_by(|a, b| a.power.total_cmp(&b.power));
            let cell = cell.unwrap_or_else(|| panic!("the tip of {bin} is not drawn"));
            assert!((cell.power / 0.01 - 1.0).abs() < 3e-3, "{bin}: {cell:?}");
            assert_eq!([(cell.fraction * BINS as f64) as usize, cell.sample as usize / BINS], [bin, row]);
        }
    });
}

#[test]
fn shared_and_copied_surfaces_give_the_same_picture() {
    let desk = Desk::new().with_sharing();
    desk.write("x.ci16", as_ci16(&one_cell(300, 40)));
    let common = "render x.ci16 --rate 1M --fft 512 --size 500x400";
    let [shared, copied, turned] = ["shared", "copy", "copy --camera=-40:20"].map(|path| {
        desk.run(&format!("{common} --view 3d --interop {path} -o x.png")).text();
        desk.picture("x.png")
    });
    assert!(shared == copied && turned != copied);
    desk.run(&format!("{common} --view 3d -o x.svg")).text();
    let drawing = std::fs::read_to_string(desk.path("x.svg")).unwrap();
    assert!(["Frequency (kHz)", "Time (ms)", "Level (dBFS)"].iter().all(|title| drawing.contains(title)));
}

#[test]
fn a_key_raises_the_waterfall_and_a_drag_turns_it() {
    alone(|desk| {
        desk.write("x.ci16", as_ci16(&one_cell(300, 40)));
        let mut tabs = Tabs::start("x.ci16 --rate 1M --fft 512 --time right");
        tabs.find("ended");
        tabs.press("F3");
        let (middle, first) = (tabs.place("Waterfall in 3-D", 0.5, 0.5), tabs.look("Waterfall in 3-D"));
        tabs.drag(middle, middle + vec2(120.0, 0.0), Modifiers::NONE);
        assert!(tabs.look("Waterfall in 3-D") != first);
        tabs.click_at(middle, 2);
        tabs.look_until("Waterfall in 3-D", "the first view", |picture| *picture == first);
        tabs.press("F3");
        assert!(tabs.place("Spectrum", 0.0, 0.0).x > tabs.place("Waterfall", 1.0, 0.0).x, "time runs right again");
        tabs.close();
    });
}
