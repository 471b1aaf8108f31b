//! Devices and test signals.

use std::sync::LazyLock;

use num_complex::{Complex32, Complex64};
use wavefall::fft::{Compute, Shape};
use wavefall::gpu::Choice;
use wavefall::gpu::opencl::{Context, ProgramCache};

/// The best device, in the given kernel shape.
pub fn compute(shape: Shape) -> Compute {
    // Asking PoCL for a binary to save compiles each kernel a second time. One context remembers programs instead.
    static CONTEXT: LazyLock<Context> = LazyLock::new(|| {
        ProgramCache::turn_off();
        Choice::without_gl(None).expect("the tests need an OpenCL device").opened
    });
    Compute::in_shape(&CONTEXT, shape).unwrap()
}

pub fn noise(seed: u64, len: usize) -> Vec<Complex32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| Complex32::new(random.f32() - 0.5, random.f32() - 0.5)).collect()
}

/// `frequency` is in cycles a sample.
pub fn tone(frequency: f64, amplitude: f64, len: usize) -> Vec<Complex32> {
    (0..len).map(|n| narrow(Complex64::from_polar(amplitude, std::f64::consts::TAU * frequency * n as f64))).collect()
}

/// A strong and a weak tone, both between bins, over noise.
pub fn scene(seed: u64, len: usize) -> Vec<Complex32> {
    let parts = tone(0.1234, 0.5, len).into_iter().zip(tone(-0.3071, 0.002, len)).zip(noise(seed, len));
    parts.map(|((strong, weak), noise)| strong + weak + noise * 0.02).collect()
}

pub fn widen(values: &[Complex32]) -> Vec<Complex64> {
    values.iter().map(|z| Complex64::new(z.re.into(), z.im.into())).collect()
}

pub fn narrow(z: Complex64) -> Complex32 {
    Complex32::new(z.re as f32, z.im as f32)
}

/// Declares a test for each kernel shape, around a function that takes a `&Compute`.
macro_rules! in_both_shapes {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[test]
            fn groups() {
                super::$name(&crate::support::compute(wavefall::fft::Shape::Groups));
            }

            #[test]
            fn lanes() {
                super::$name(&crate::support::compute(wavefall::fft::Shape::Lanes));
            }
        }
    )*};
}
pub(crate) use in_both_shapes;
