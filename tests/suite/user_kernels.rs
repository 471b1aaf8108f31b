//! Users' own kernels: the convention, the trial step and reloading.

use num_complex::Complex64;
use wavefall::fft::Shape;
use wavefall::sims::user::{Compiled, Script};
use wavefall::sims::{Model, Recipe};

use crate::arrays::{npy, read_npy, wavenumber};
use crate::program::{Desk, has_real_sharing};
use crate::reference::{fft2, inverse_fft2, relative_rms};
use crate::session::Session;
use crate::support::{compute, noise, widen};

const DIFFRACTION: &str = include_str!("../../examples/diffraction.cl");
const CORAL: &str = include_str!("../../examples/coral.cl");

/// A file whose step runs `body`, which is on line 4.
fn stepping(body: &str) -> String {
    format!(
        "#pragma wavefall step go
        kernel void go(Sim sim, global const float2 *in, global float2 *out) {{
            int cell = cell_at(sim, get_global_id(0), get_global_id(1));
            {body}
        }}\n"
    )
}

#[test]
fn the_diffraction_example_agrees_with_double_precision() {
    let (desk, [width, height]) = (Desk::new(), [61, 30]);
    let start = widen(&noise(1, width * height));
    desk.write("my_kernel.cl", DIFFRACTION);
    desk.write("start.npy", npy("<c8", false, width, &start));
    desk.run("sim my_kernel.cl --init start.npy --steps 2 --set dt=1.5 --set wavelength=0.8 --dump end.npy").text();

    let tilt = |cell: usize| {
        (wavenumber(cell % width, width) / width as f64).hypot(wavenumber(cell / width, height) / height as f64)
    };
    let spectrum = fft2(start, width)
        .iter()
        .enumerate()
        .map(|(cell, z)| z * Complex64::cis(-std::f64::consts::PI * 0.8 * 3.0 * tilt(cell).powi(2)))
        .collect();
    let error = relative_rms(&read_npy(&desk, "end.npy", "<c8", [width, height]), &inverse_fft2(spectrum, width));
    assert!(error < 3e-6, "{error:e}");
}

#[test]
fn the_coral_example_grows() {
    let desk = Desk::new();
    desk.write("coral.cl", CORAL);
    let coral_after = |steps: u32| {
        desk.run(&format!("sim coral.cl --size 150x100 --steps {steps} -o out.png")).text();
        desk.picture("out.png").pixels().filter(|pixel| pixel[0] > 200).count()
    };
    assert!(coral_after(3000) > 5 * coral_after(0).max(100));
}

#[test]
fn kernels_see_the_step_the_time_parameters_and_extra_planes() {
    let desk = Desk::new();
    let text = "\u{feff}#pragma wavefall size 3 2\r
        #pragma wavefall real\r
        #pragma wavefall extra 2\r
        #pragma wavefall param dt 0.5 0 1\r
        #pragma wavefall param gain 1 0 5\r
        #pragma wavefall step tally total\r
        kernel void tally(Sim sim, global const float2 *in, global float2 *out, global float2 *extra) {\r
            int cell = cell_at(sim, get_global_id(0), get_global_id(1));\r
            extra[6 + cell] += (float2)(sim.step, sim.time);\r
            out[cell] = (float2)(cell, 0.0f);\r
        }\r
        kernel void total(Sim sim, global const float2 *in, global float2 *out, global float2 *extra) {\r
            int cell = cell_at(sim, get_global_id(0), get_global_id(1));\r
            float left = in[cell_at(sim, (int)get_global_id(0) - 1, get_global_id(1))].x;\r
            out[cell] = (float2)(sim.gain * left + 100.0f * extra[6 + cell].x + extra[6 + cell].y, 0.0f);\r
        }";
    let name = "it's \"mine\" -Dé.cl";
    desk.write(name, text);
    desk.run_on("sim --steps 4 --set gain=-10 --dump end.npy", &desk.path(name)).text();
    assert_eq!(
        read_npy(&desk, "end.npy", "<f4", [3, 2]),
        [2.0, 0.0, 1.0, 5.0, 3.0, 4.0].map(|left| Complex64::from(603.0 - 10.0 * left))
    );
}

#[test]
fn a_faulty_file_is_refused_with_the_reason() {
    let desk = Desk::new();
    for (text, words) in [
        (stepping("out[cell] = nonsense;"), &["my.cl:4:", "nonsense"][..]),
        (stepping("").replace("step go", "step stop"), &["kernel stop", "does not define"]),
        (stepping("").replace(", global float2 *out", ""), &["kernel go must take (Sim sim"]),
        (stepping("out[(ulong)sim.width << 40] = 1.0f;"), &["refused", "trial step"]),
        (stepping("if (sim.step == 1) out[(ulong)sim.width << 40] = 1.0f;"), &["refused", "trial step"]),
        (stepping("out[cell] = 1e10f * in[cell] + 1.0f;"), &["blew up", "my.cl"]),
    ] {
        desk.write("my.cl", text);
        desk.run("sim my.cl --size 16 --steps 10 --dump end.npy").fails(1, words);
    }
}

/// Not for a GPU that drives a display: that is what the trial protects.
#[test]
fn on_a_cpu_a_kernel_that_hangs_or_crawls_is_refused() {
    let desk = Desk::new();
    desk.write("my.cl", stepping("while (((volatile global const float *)in)[0] == 0.0f) out[cell].x += 1.0f;"));
    desk.run("sim my.cl --size 1 --steps 1").fails(1, &["hung"]);
    // Each square root waits for the one before, so no processor does these in half a second.
    desk.write("my.cl", stepping("float x = 2.0f; for (int i = 0; sim.mouse_button && i < 250000000; i++) x = sqrt(x + 1.5f); out[cell] = x;"));
    desk.run("sim my.cl --size 1 --steps 1").fails(1, &["kernel go took", "watchdog"]);
}

#[test]
fn managed_saving_reloads_and_a_bad_save_leaves_the_last_good_version_running() {
    let version = |body: &str, colour: &str| {
        let show = format!(
            "kernel void paint(Sim sim, global const float2 *in, global uint *pixels) {{
            int cell = cell_at(sim, get_global_id(0), get_global_id(1));
            pixels[cell] = pixel(in[cell].y > 0.0f ? (float3)1.0f : (float3)({colour}));
        }}"
        );
        format!("{}#pragma wavefall show paint\n{show}", stepping(body))
    };
    let counting = "out[cell] = in[cell] + (float2)(1.0f, sim.mouse_button);";
    let filled = |colour: [u8; 3]| {
        move |picture: &image::RgbImage| picture.pixels().filter(|pixel| pixel.0 == colour).count() > 30_000
    };
    let has_notice =
        |picture: &image::RgbImage| picture.pixels().filter(|pixel| pixel.0 == [44, 36, 20]).count() > 5000;

    let desk = Desk::new().with_sharing();
    desk.write("my.cl", version(counting, "1, 0, 0"));
    let session = Session::start(desk, "sim my.cl --size 16");
    session.wait_until("the first version", filled([255, 0, 0]));
    for (bad, next, shown) in
        [("nonsense", "0, 1, 0", [0, 255, 0]), ("out[(ulong)sim.width << 40] = 1.0f;", "0, 0, 1", [0, 0, 255])]
    {
        session.desk.write("my.cl", version(bad, "1, 1, 0"));
        let refused = session.wait_until("the refusal", has_notice);
        assert!(!filled([255, 255, 0])(&refused));
        session.wait_until("the old version to go on", |picture| has_notice(picture) && *picture != refused);
        session.desk.write("my.cl", version(counting, next));
        session.wait_until("the next version", |picture| filled(shown)(picture) && !has_notice(picture));
    }
    session.point_at("Drawing area", 0.2, 0.3);
    session.act("click 1");
    session.wait_until("the click", filled([255; 3]));
    assert!(has_real_sharing() || !session.close().hand_overs().is_empty());
}

/// A file that doubles the state, reading `from` and writing `to`.
fn doubling(preface: &str, arguments: &str, [from, to]: [&str; 2]) -> String {
    format!(
        "#pragma wavefall step go
        {preface}
        kernel void go({arguments}) {{
            int cell = get_global_id(1) * get_global_size(0) + get_global_id(0);
            {to}[cell] = 2 * {from}[cell];
        }}\n"
    )
}

#[test]
fn a_wrong_signature_is_refused() {
    let desk = Desk::new();
    let (usual, others, extra) = (["in", "out"], ["from", "to"], "#pragma wavefall extra 1");
    let show = "#pragma wavefall show paint
        kernel void paint(Sim sim, global const float2 *in, global float2 *to) {}";
    for (preface, arguments, names, fault) in [
        ("", "Sim sim, global float2 *out, global const float2 *in", usual, "`out`, is in the place of `in`"),
        ("", "Sim sim, global float2 *to, global const float2 *from", others, "`from`, is const"),
        ("", "Sim sim, global float2 *to, global float2 *from", others, "writes to argument 2"),
        ("", "Sim sim, global const float *in, global float *out", usual, "`in` as float*, and `out` as float*"),
        ("typedef int2 z;", "Sim sim, global const z *in, global z *out", usual, "`in` as z*"),
        ("", "Sim sim, local float2 *in, global float2 *out", usual, "`in`, is not a global pointer"),
        ("", "global Sim *sim, global const float2 *in, global float2 *out", usual, "`sim`, is a global pointer"),
        ("", "int width, global const float2 *in, global float2 *out", usual, "`width` as int"),
        (extra, "Sim sim, global const float2 *in, global float2 *extra, global float2 *out", usual, "place of `out`"),
        (show, "Sim sim, global const float2 *in, global float2 *out", usual, "global uint *pixels), but"),
    ] {
        desk.write("my.cl", doubling(preface, arguments, names));
        desk.run("sim my.cl --size 4 --steps 1 --dump end.npy").fails(1, &["my.cl was refused", "must take", fault]);
    }
}

#[test]
fn a_right_signature_may_be_spelt_in_any_way() {
    let (desk, start) = (Desk::new(), widen(&noise(1, 12)));
    desk.write("start.npy", npy("<c8", false, 4, &start));
    for (preface, arguments) in [
        ("typedef float2 z; typedef Sim S;", "const S s, __global z const *restrict from, global volatile z *to"),
        ("typedef global const float2 *In;", "Sim sim, In from, global float2 *const to"),
        ("", "Sim sim, global float2 *from, global float2 *to"),
    ] {
        desk.write("my.cl", doubling(preface, arguments, ["from", "to"]));
        desk.run("sim my.cl --init start.npy --steps 2 --dump end.npy").text();
        assert!(read_npy(&desk, "end.npy", "<c8", [4, 3]).into_iter().eq(start.iter().map(|z| 4.0 * z)), "{arguments}");
    }
}

/// `init` fills plane p with p + 1, and each step adds every plane to the state and then counts in plane 0.
fn adding_planes(planes: usize) -> String {
    format!(
        "#pragma wavefall extra {planes}
        #pragma wavefall init sow
        #pragma wavefall step go
        #define CELL cell_at(sim, get_global_id(0), get_global_id(1))
        kernel void sow(Sim sim, global const float2 *in, global float2 *out, global float2 *extra) {{
            for (int p = 0; p < {planes}; p++) extra[p * sim.width * sim.height + CELL] = (float2)(p + 1.0f, 0.0f);
            out[CELL] = (float2)(100.0f, 0.0f);
        }}
        kernel void go(Sim sim, global const float2 *in, global float2 *out, global float2 *extra) {{
            out[CELL] = in[CELL];
            for (int p = 0; p < {planes}; p++) out[CELL] += extra[p * sim.width * sim.height + CELL];
            extra[CELL].x += 10.0f;
        }}\n"
    )
}

#[test]
fn init_passes_set_the_extra_planes_under_a_given_start() {
    let (desk, start) = (Desk::new(), [1.0, 2.0, 3.0, 4.0].map(Complex64::from));
    desk.write("my.cl", adding_planes(2));
    desk.write("start.npy", npy("<c8", false, 2, &start));
    desk.run("sim my.cl --init start.npy --steps 1 --dump end.npy").text();
    assert_eq!(read_npy(&desk, "end.npy", "<c8", [2, 2]), start.map(|z| z + 3.0));
}

#[test]
fn a_cell_that_a_pass_does_not_write_keeps_its_value() {
    let (desk, start) = (Desk::new(), [1.0, 2.0, 3.0, 4.0].map(Complex64::from));
    desk.write("my.cl", stepping("if (cell > 0) out[cell] = 2 * in[cell];"));
    desk.write("start.npy", npy("<c8", false, 2, &start));
    desk.run("sim my.cl --init start.npy --steps 3 --dump end.npy").text();
    assert_eq!(read_npy(&desk, "end.npy", "<c8", [2, 2]), [1.0, 16.0, 24.0, 32.0].map(Complex64::from));
}

#[test]
fn a_new_version_keeps_its_planes_and_sets_those_that_it_adds() {
    let compute = compute(Shape::Lanes);
    let script = |planes| Script::parse("my.cl".as_ref(), adding_planes(planes)).unwrap();
    let recipe = Recipe { size: Some([2, 2]), ..Recipe::of(Model::User(Box::new(script(1)))) };
    let mut run = recipe.resolve(None).unwrap().build(&compute).unwrap();
    run.reset().unwrap();
    for (planes, expected) in [(1, 101.0), (2, 101.0 + 11.0 + 2.0), (1, 114.0 + 21.0)] {
        let (version, values) = (Compiled::new(&compute, [2, 2], &script(planes)).unwrap(), run.values().clone());
        run.simulation.as_user().unwrap().replace(version, &values).unwrap();
        run.advance(1, |_, _| Ok(())).unwrap();
        assert_eq!(widen(&run.read_field().unwrap()), [Complex64::from(expected); 4]);
    }
}
