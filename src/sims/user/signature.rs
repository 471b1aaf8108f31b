//! Checks a user's kernels against the arguments that they will be given. A driver checks only their number and sizes.

use anyhow::{Result, anyhow};

use crate::gpu::Error;
use crate::gpu::opencl::{Argument, Context, Kernel, Program, ProgramSource};

/// One argument of the convention.
#[derive(Clone, Copy)]
struct Expected {
    name: &'static str,
    /// The type as a driver spells it, with a star for a pointer to global memory.
    type_name: &'static str,
    is_written: bool,
}

const SIM: Expected = Expected { name: "sim", type_name: "Sim", is_written: false };
const IN: Expected = Expected { name: "in", type_name: "float2*", is_written: false };
const OUT: Expected = Expected { name: "out", type_name: "float2*", is_written: true };
const PIXELS: Expected = Expected { name: "pixels", type_name: "uint*", is_written: true };
const EXTRA: Expected = Expected { name: "extra", type_name: "float2*", is_written: false };
const SPECTRUM: Expected = Expected { name: "spectrum", type_name: "float*", is_written: false };
const SAMPLES: Expected = Expected { name: "samples", type_name: "float2*", is_written: false };

#[derive(Clone, Copy)]
pub(super) struct Signature {
    pub is_for_show: bool,
    pub has_extra: bool,
    pub has_signal: bool,
}

impl Signature {
    fn arguments(self) -> Vec<Expected> {
        [SIM, IN, if self.is_for_show { PIXELS } else { OUT }]
            .into_iter()
            .chain(self.has_extra.then_some(EXTRA))
            .chain([SPECTRUM, SAMPLES].into_iter().filter(|_| self.has_signal))
            .collect()
    }

    pub fn refusal(self, kernel: &str, fault: &str) -> anyhow::Error {
        let out = if self.is_for_show { "global uint *pixels" } else { "global float2 *out" };
        let extra = if self.has_extra { ", global float2 *extra" } else { "" };
        let signal = if self.has_signal { ", global const float *spectrum, global const float2 *samples" } else { "" };
        anyhow!("kernel {kernel} must take (Sim sim, global const float2 *in, {out}{extra}{signal}), but {fault}")
    }

    /// Fails unless the kernel, which was compiled from `source`, takes the convention's arguments. Returns true if
    /// `in` is not `const`, so that the kernel could write to it.
    pub fn check(self, context: &Context, source: &ProgramSource, name: &str, kernel: &Kernel) -> Result<bool> {
        let (expected, found) = (self.arguments(), kernel.arguments()?);
        let refuse = |fault: String| Err(self.refusal(name, &fault));
        if found.len() != expected.len() {
            return refuse(format!("the number of its arguments is {}", found.len()));
        }
        for (place, (found, wanted)) in (1..).zip(found.iter().zip(&expected)) {
            let argument = format!("argument {place}, `{}`,", found.name);
            if found.name != wanted.name && expected.iter().any(|other| other.name == found.name) {
                return refuse(format!("{argument} is in the place of `{}`", wanted.name));
            }
            if found.is_global != wanted.type_name.ends_with('*') {
                return refuse(format!("{argument} is {}a global pointer", if found.is_global { "" } else { "not " }));
            }
            if !found.is_const && [SPECTRUM.name, SAMPLES.name].contains(&wanted.name) {
                return refuse(format!("{argument} is not const"));
            }
            if found.is_const && wanted.is_written {
                return refuse(format!("{argument} is const, and is in the place of `{}`", wanted.name));
            }
        }
        let mismatches = found.iter().zip(&expected).filter(|(found, wanted)| found.type_name != wanted.type_name);
        let mismatches: Vec<_> =
            mismatches.map(|(found, _)| format!("`{}` as {}", found.name, found.type_name)).collect();
        if !mismatches.is_empty() && !has_types(context, source, name, &found, &expected)? {
            return refuse(format!("it declares the argument {}", mismatches.join(", and ")));
        }
        Ok(!found[1].is_const)
    }
}

/// Whether the arguments have the expected types behind their typedefs. A driver reports only a typedef's name, but the
/// compiler refuses a second declaration whose types differ.
fn has_types(
    context: &Context,
    source: &ProgramSource,
    kernel: &str,
    found: &[Argument],
    expected: &[Expected],
) -> Result<bool> {
    let declare = |(found, wanted): (&Argument, &Expected)| {
        let qualifiers = [(found.is_global, "__global "), (found.is_const, "const "), (found.is_volatile, "volatile ")];
        qualifiers
            .into_iter()
            .filter_map(|(has, word)| has.then_some(word))
            .chain([wanted.type_name])
            .collect::<String>()
    };
    let arguments: Vec<_> = found.iter().zip(expected).map(declare).collect();
    let declaration = format!("__kernel void {kernel}({});", arguments.join(", "));
    match Program::compile(context, &source.clone().file(("the convention", &declaration))) {
        Ok(_) => Ok(true),
        Err(Error::Compile { .. }) => Ok(false),
        Err(error) => Err(error.into()),
    }
}
