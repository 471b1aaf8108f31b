//! A user's file, and the `#pragma wavefall` lines that say how to run it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};

use crate::formats::bounded::read_up_to;
use crate::formats::input::open_input;
use crate::sims::{Description, Pane, Parameter, ParameterRange, SignalInput};
use crate::spectrum::{FFT_SIZES, Framing};

pub(super) const MOST_PARAMETERS: usize = 32;
const MOST_EXTRA_PLANES: usize = 16;
const LONGEST_FILE: u64 = 1 << 20;
/// A parameter becomes a 32-bit float.
const LARGEST_VALUE: f64 = 1e30;
/// Names that a parameter cannot have: the other fields of `Sim`, and the key that sets the steps a second.
const TAKEN_NAMES: [&str; 10] =
    ["width", "height", "step", "time", "mouse_x", "mouse_y", "mouse_dx", "mouse_dy", "mouse_button", "speed"];
/// The fields that `signal` adds. Only a file with that directive loses these names.
const SIGNAL_NAMES: [&str; 5] = ["fft_size", "bins", "rate", "first_hz", "bin_hz"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum ScriptPass {
    Kernel(String),
    Forward,
    Inverse,
}

#[derive(Clone, Debug, Default)]
pub struct Script {
    pub path: PathBuf,
    pub text: String,
    pub size: Option<[usize; 2]>,
    /// The text with the `#pragma wavefall` lines blanked, so that the compiler's line numbers match the file's.
    pub code: String,
    pub(super) parameters: Vec<Parameter>,
    pub(super) init: Vec<ScriptPass>,
    pub(super) step: Vec<ScriptPass>,
    pub(super) show: Option<String>,
    pub(super) extra_planes: usize,
    /// The FFT size of the `signal` directive.
    pub signal: Option<usize>,
    pub(super) is_real: bool,
    speed: Option<f64>,
}

impl Script {
    /// Fails if the file cannot be read, or is longer than 1 MiB.
    pub fn read_text(path: &Path) -> Result<String> {
        let bytes = open_input(path)
            .and_then(|file| Ok(read_up_to(file, LONGEST_FILE)?))
            .with_context(|| format!("cannot open {}", path.display()))?
            .with_context(|| format!("{} is longer than the limit of {LONGEST_FILE} bytes", path.display()))?;
        Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
    }

    pub fn open(path: &Path) -> Result<Self> {
        Self::parse(path, Self::read_text(path)?)
    }

    /// Reads the directives. Fails on a bad one, giving its line number, or if there is no `step`.
    pub fn parse(path: &Path, text: String) -> Result<Self> {
        let mut script = Self { path: path.into(), ..Self::default() };
        let name = script.file_name();
        for (index, (line, bare)) in text.lines().zip(without_comments(&text).lines()).enumerate() {
            match bare.replacen('#', "# ", 1).split_whitespace().collect::<Vec<_>>().as_slice() {
                ["#", "pragma", "wavefall", words @ ..] => {
                    script.apply_directive(words).with_context(|| format!("{name}:{}", index + 1))?;
                    // A block comment may open or close on this line, so only the directive goes.
                    script.code.extend(
                        line.chars().zip(bare.chars()).map(|(real, bare)| if bare == ' ' { real } else { ' ' }),
                    );
                }
                _ => script.code.push_str(line),
            }
            script.code.push('\n');
        }
        ensure!(
            !script.step.is_empty(),
            "{name} does not say what a step is. Add a line such as `#pragma wavefall step fft my_kernel ifft`"
        );
        Ok(Self { text, ..script })
    }

    pub(super) fn file_name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The kernels of `init` and `step`, once for each time that they are named.
    pub(super) fn pass_kernels(&self) -> impl Iterator<Item = &String> {
        self.init
            .iter()
            .chain(&self.step)
            .filter_map(|pass| if let ScriptPass::Kernel(name) = pass { Some(name) } else { None })
    }

    fn apply_directive(&mut self, words: &[&str]) -> Result<()> {
        let whole = |text: &str, most: usize| {
            text.parse()
                .ok()
                .filter(|number| (1..=most).contains(number))
                .ok_or_else(|| anyhow!("{text} is not a whole number from 1 to {most}"))
        };
        match *words {
            ["init", ref passes @ ..] => self.init.extend(parse_passes(passes)?),
            ["step", ref passes @ ..] => self.step.extend(parse_passes(passes)?),
            ["show", kernel] => self.show = Some(identifier(kernel)?),
            ["param", name, default, least, most] => self.add_parameter(name, [default, least, most], false)?,
            ["param", name, default, least, most, "log"] => self.add_parameter(name, [default, least, most], true)?,
            ["size", width, height] => self.size = Some([whole(width, 1 << 22)?, whole(height, 1 << 22)?]),
            ["extra", count] => self.extra_planes = whole(count, MOST_EXTRA_PLANES)?,
            ["speed", steps] => self.speed = Some(whole(steps, 1_000_000)? as f64),
            ["real"] => self.is_real = true,
            ["signal"] => self.signal = Some(Framing::default().fft_size),
            ["signal", size] => {
                let (least, most) = FFT_SIZES.into_inner();
                let found = size.parse().ok().filter(|size| FFT_SIZES.contains(size));
                self.signal = Some(found.with_context(|| format!("{size} is not an FFT size from {least} to {most}"))?);
            }
            _ => bail!(
                "expected `init PASSES`, `step PASSES`, `show KERNEL`, `param NAME DEFAULT MIN MAX [log]`, \
                 `size WIDTH HEIGHT`, `extra PLANES`, `speed STEPS`, `signal [FFT]` or `real`"
            ),
        }
        let clash = self.parameters.iter().find(|parameter| SIGNAL_NAMES.contains(&parameter.key.as_str()));
        if let Some(parameter) = clash.filter(|_| self.signal.is_some()) {
            bail!("the name {} is already taken, as `signal` adds it to Sim", parameter.key);
        }
        Ok(())
    }

    fn add_parameter(&mut self, name: &str, numbers: [&str; 3], logarithmic: bool) -> Result<()> {
        let key = identifier(name)?;
        ensure!(
            !TAKEN_NAMES.contains(&name) && self.parameters.iter().all(|other| other.key != key),
            "the name {name} is already taken"
        );
        ensure!(self.parameters.len() < MOST_PARAMETERS, "the limit is {MOST_PARAMETERS} parameters");
        let [Ok(default), Ok(least), Ok(most)] = numbers.map(|text| text.trim_end_matches('f').parse::<f64>()) else {
            bail!("DEFAULT, MIN and MAX must be numbers");
        };
        ensure!(least < most && (least..=most).contains(&default), "MIN must be below MAX, with DEFAULT between them");
        ensure!(least.abs().max(most.abs()) <= LARGEST_VALUE, "MIN and MAX must be within ±{LARGEST_VALUE:e}");
        ensure!(!logarithmic || least > 0.0, "a log slider needs a MIN above 0");
        let range =
            ParameterRange::Number { slider: [least, most], logarithmic, allowed: [-LARGEST_VALUE, LARGEST_VALUE] };
        self.parameters.push(Parameter { key, help: "From a `param` line of the file", default, range });
        Ok(())
    }

    /// The size of the frames that its kernels get from `input`, if they ask for a signal.
    pub(in crate::sims) fn fft_size(&self, input: Option<&SignalInput>) -> Option<usize> {
        self.signal.map(|own| input.and_then(|input| input.fft_size).unwrap_or(own))
    }

    pub fn describe(&self) -> Description {
        Description {
            parameters: self.parameters.iter().cloned().chain([Parameter::speed(self.speed.unwrap_or(60.0))]).collect(),
            presets: Vec::new(),
            tools: &[("Mouse", "Kernels see the mouse while a button is down")],
            drawn_on: Pane::Field,
            title: "State",
            is_complex: !self.is_real,
            spectrum_range: 100.0,
        }
    }

    pub(in crate::sims) fn bytes_per_cell(&self) -> u64 {
        8 * (2 + self.extra_planes as u64)
    }
}

fn identifier(text: &str) -> Result<String> {
    let is_plain =
        text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && !text.starts_with(|c: char| c.is_ascii_digit());
    ensure!(is_plain, "{text} is not a name that OpenCL C allows");
    Ok(text.into())
}

fn parse_passes(words: &[&str]) -> Result<Vec<ScriptPass>> {
    ensure!(!words.is_empty(), "name at least one kernel, `fft` or `ifft`");
    let pass = |word: &&str| match *word {
        "fft" => Ok(ScriptPass::Forward),
        "ifft" => Ok(ScriptPass::Inverse),
        kernel => identifier(kernel).map(ScriptPass::Kernel),
    };
    words.iter().map(pass).collect()
}

/// Turns each character of a comment into a space, so that a directive can be commented out.
fn without_comments(text: &str) -> String {
    let blank = |found: &regex_lite::Captures<'_>| match &found[0] {
        literal if !literal.starts_with('/') => literal.to_owned(),
        comment => comment.chars().map(|c| if c == '\n' { c } else { ' ' }).collect(),
    };
    // An unclosed comment or string matches too. Otherwise each later opening would scan to the end again.
    regex_lite::Regex::new(r#"(?s)'\\?.'|"(?:[^"\\\n]|\\.)*"?|/\*.*?(?:\*/|$)|//[^\n]*"#)
        .map_or(text.into(), |comment| comment.replace_all(text, blank).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Script> {
        Script::parse(Path::new("folder/my.cl"), text.into())
    }

    #[test]
    fn directives_are_read_and_blanked_but_not_from_comments() {
        let text = "#pragma wavefall step fft a // note\r\n/*\n#pragma wavefall real\n*/\n # pragma wavefall step ifft /* open\n*/ int x;";
        let script = parse(text).unwrap();
        assert_eq!(script.step, [ScriptPass::Forward, ScriptPass::Kernel("a".into()), ScriptPass::Inverse]);
        assert!(!script.is_real);
        let lines: Vec<_> = script.code.lines().map(str::trim).collect();
        assert_eq!(lines, ["// note", "/*", "#pragma wavefall real", "*/", "/* open", "*/ int x;"]);
    }

    #[test]
    fn what_is_never_closed_is_passed_over_once() {
        assert_eq!(without_comments("a /* \"\" /* b\nc"), "a           \n ");
        assert_eq!(without_comments(r#""\"/**/"#), r#""\"/**/"#);
        assert_eq!(without_comments("'\"' // a"), "'\"'     ");
    }

    #[test]
    fn a_bad_directive_gives_its_line() {
        for (line, fault) in [
            ("param a;b 1 0 2", "not a name"),
            ("param time 1 0 2", "already taken"),
            ("param a 3 0 2", "DEFAULT between"),
            ("param a nan 0 2", "DEFAULT between"),
            ("param a 1 0 2 log", "above 0"),
            ("param a 1e40 1e40 1.00000000001e40", "within ±1e30"),
            ("size 0 4", "whole number"),
            ("steps a", "expected"),
            ("signal 8", "FFT size from 16"),
        ] {
            let message =
                format!("{:#}", parse(&format!("#pragma wavefall step a\n#pragma wavefall {line}")).unwrap_err());
            assert!(message.starts_with("my.cl:2: ") && message.contains(fault), "{message}");
        }
        assert!(parse("kernel void a() {}").unwrap_err().to_string().contains("#pragma wavefall step"));
    }
}
