//! Users' kernels that read a signal.

use std::fs;

use crate::arrays::read_npy;
use crate::program::Desk;
use crate::sources::{as_ci16, ci16_tone, pattern};
use crate::support::scene;

const FFT: usize = 256;
/// Row 0 takes the spectrum with each bin's frequency, and row 1 the samples.
const COPY: &str = "#pragma wavefall signal 256
    #pragma wavefall size 256 2
    #pragma wavefall speed 10
    #pragma wavefall step copy
    kernel void copy(Sim sim, global const float2 *in, global float2 *out,
                     global const float *spectrum, global const float2 *samples) {
        int x = get_global_id(0), y = get_global_id(1);
        if (y == 1) out[cell_at(sim, x, y)] = samples[x + sim.fft_size - 256];
        else if (x < sim.bins) out[x] = (float2)(spectrum[x], sim.first_hz + x * sim.bin_hz);
    }";

#[test]
fn kernels_get_the_newest_samples_and_the_levels_that_spectrum_prints() {
    let desk = Desk::new();
    desk.write("copy.cl", COPY);
    let stored = as_ci16(&scene(1, 4000));
    desk.write("signal.bin", &stored);
    let words: Vec<_> =
        stored.as_chunks().0.iter().map(|&word| f64::from(i16::from_le_bytes(word)) / 32768.0).collect();
    for (input, is_complex) in
        [("--format ci16 --center 1M", true), ("--format ri16 --channels 2 --channel 2 --window flat-top", false)]
    {
        // Three steps take 3,072 samples, and the frame is the last 256 of them.
        let input = format!("{input} --rate 10240");
        desk.run(&format!("sim copy.cl --source signal.bin {input} --steps 3 --dump file.npy")).text();
        let printed =
            desk.run(&format!("spectrum signal.bin {input} --fft {FFT} --start 0.275 --duration 0.025")).rows();
        let state = read_npy(&desk, "file.npy", "<c8", [FFT, 2]);
        assert_eq!(printed.len(), if is_complex { FFT } else { FFT / 2 + 1 });
        for ((frequency, level), bin) in printed.into_iter().zip(&state) {
            assert!((bin.re - level).abs() < 0.02 && bin.im == frequency, "{input}: {bin} for {level} at {frequency}");
        }
        for (sample, pair) in state[FFT..].iter().zip(words[2 * (3072 - FFT)..].chunks(2)) {
            assert_eq!([sample.re, sample.im], if is_complex { [pair[0], pair[1]] } else { [pair[1], 0.0] });
        }
    }
    let input = "--format ri16 --channels 2 --channel 2 --window flat-top --rate 10240";
    desk.pipe(&format!("sim copy.cl --source - {input} --steps 3 --dump pipe.npy"), &stored).text();
    assert_eq!(fs::read(desk.path("pipe.npy")).unwrap(), fs::read(desk.path("file.npy")).unwrap());
}

#[test]
fn silence_lies_round_a_file_and_stands_for_its_bad_floats() {
    let desk = Desk::new();
    desk.write("copy.cl", COPY);
    let values = (1..=100).map(|index| if index == 50 { f32::NAN } else { index as f32 });
    desk.write("short.bin", values.flat_map(f32::to_le_bytes).collect::<Vec<_>>());
    let ran = desk.run("sim copy.cl --source short.bin --format rf32 --rate 2000 --steps 1 --dump end.npy");
    assert!(ran.text().is_empty() && ran.errors().contains("short.bin ended before the last step"));
    let samples: Vec<_> = read_npy(&desk, "end.npy", "<c8", [FFT, 2])[FFT..].iter().map(|z| z.re).collect();
    let kept = |index: i32| if (1..=100).contains(&index) && index != 50 { index.into() } else { 0.0 };
    assert_eq!(samples, (-55..=200).map(kept).collect::<Vec<f64>>());
}

#[test]
fn a_long_step_lands_on_its_sample_and_no_frame_crosses_a_gap() {
    let desk = Desk::new();
    desk.write("copy.cl", COPY);
    desk.write("x.sigmf-data", (0..200_000).flat_map(|index| (index as f32).to_le_bytes()).collect::<Vec<_>>());
    let captures = [[0, 0], [199_900, 500_000]]
        .map(|[start, index]| serde_json::json!({"core:sample_start": start, "core:global_index": index}));
    let global = serde_json::json!({"core:datatype": "rf32_le", "core:sample_rate": 1e6, "core:version": "1.0.0"});
    desk.write("x.sigmf-meta", serde_json::json!({"global": global, "captures": captures}).to_string());
    for (steps, silent, end) in [(1, 0, 100_000), (2, 156, 200_000)] {
        desk.run(&format!("sim copy.cl --source x.sigmf-meta --steps {steps} --dump end.npy")).text();
        let samples: Vec<_> =
            read_npy(&desk, "end.npy", "<c8", [FFT, 2])[FFT..].iter().map(|z| z.re as usize).collect();
        assert_eq!(samples, [vec![0; silent], (end + silent - FFT..end).collect()].concat());
    }
}

#[test]
fn only_a_file_with_the_directive_takes_a_source_or_loses_its_names() {
    let desk = Desk::new();
    let old = "#pragma wavefall size 1 1
        #pragma wavefall param rate 2 0 9
        #pragma wavefall step go
        float peak_between(float bins) { return bins; }
        kernel void go(Sim sim, global const float2 *in, global float2 *out) { out[0] = peak_between(sim.rate); }";
    desk.write("old.cl", old);
    desk.write("clash.cl", format!("{old}\n#pragma wavefall signal"));
    desk.write("loose.cl", COPY.replace("const float *spectrum", "float *spectrum"));
    desk.write("x.npy", pattern(1, 4000));
    desk.run("sim old.cl --steps 1 --dump old.npy").text();
    assert_eq!(read_npy(&desk, "old.npy", "<c8", [1, 1])[0].re, 2.0);
    desk.run("sim old.cl --steps 1 --source demo").fails(2, &["#pragma wavefall signal"]);
    desk.run("sim ripple --steps 1 --rate 1M").fails(2, &["--source"]);
    desk.run("sim clash.cl --steps 1").fails(1, &["clash.cl:6", "rate is already taken"]);
    desk.run("sim loose.cl --steps 1").fails(1, &["`spectrum`, is not const"]);
    desk.run("sim loose.cl --steps 1 --source old.npy --dump old.npy").fails(1, &["old.npy"]);
}

#[test]
fn a_note_lights_its_own_ray_of_the_aurora_in_the_window_too() {
    let desk = Desk::new().with_display();
    desk.write("aurora.cl", include_str!("../../examples/aurora.cl"));
    desk.write("note.bin", ci16_tone(0.02, 0.5, 8000));
    let aurora = "sim aurora.cl --size 192x108 --source note.bin --format ri16 --channels 2 --rate 8000";
    desk.run(&format!("{aurora} --steps 50 -o sky.png")).text();
    let sky = desk.picture("sky.png");
    let green_in = |x: u32| (25..55).map(|y| u32::from(sky[(x, y)][1])).sum::<u32>();
    // The picture spans a factor of 150 from the sixth bin.
    let expected = 192.0 * (0.02_f64 * 4096.0 / 6.0).ln() / 150_f64.ln();
    let brightest = (0..192).max_by_key(|&x| green_in(x)).unwrap();
    assert!((f64::from(brightest) - expected).abs() < 2.0, "{brightest} for {expected}");

    desk.run(&format!("{aurora} --frames 20 --screenshot window.png")).text();
    let is_ray =
        |pixel: &&image::Rgb<u8>| pixel[1] > 225 && pixel[1] > pixel[0].saturating_add(30) && pixel[2] < pixel[1];
    assert!(desk.picture("window.png").pixels().filter(is_ray).count() > 30);
}
