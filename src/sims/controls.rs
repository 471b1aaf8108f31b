//! What can be set on a simulation: the keys of `--set`, which are also its sliders.

use std::ops::Index;

use super::Pane;

#[derive(Clone, Debug, PartialEq)]
pub enum ParameterRange {
    /// `slider` gives the slider's ends. `--set` accepts anything within `allowed`, which may be wider.
    Number { slider: [f64; 2], logarithmic: bool, allowed: [f64; 2] },
    /// One of these names. The value is the name's index.
    Choice(&'static [&'static str]),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub key: String,
    pub help: &'static str,
    pub default: f64,
    pub range: ParameterRange,
}

/// Every value is passed to kernels as a 32-bit float, so it must stay below this.
const LARGEST: f64 = 1e30;
const FRAMES_A_SECOND: f64 = 25.0;

impl Parameter {
    /// A number that may not be negative.
    pub(super) fn number(key: &str, default: f64, slider: [f64; 2], help: &'static str) -> Self {
        Self {
            key: key.into(),
            help,
            default,
            range: ParameterRange::Number { slider, logarithmic: false, allowed: [0.0, LARGEST] },
        }
    }

    /// A number above zero, whose slider runs a factor of `reach` each way.
    pub(super) fn scale(key: &str, default: f64, reach: f64, help: &'static str) -> Self {
        let range = ParameterRange::Number {
            slider: [default / reach, default * reach],
            logarithmic: true,
            allowed: [1.0 / LARGEST, LARGEST],
        };
        Self { key: key.into(), help, default, range }
    }

    pub(super) fn choice(key: &str, names: &'static [&'static str], help: &'static str) -> Self {
        Self { key: key.into(), help, default: 0.0, range: ParameterRange::Choice(names) }
    }

    /// Sets the limits of what `--set` accepts.
    pub(super) fn allowing(mut self, limits: [f64; 2]) -> Self {
        if let ParameterRange::Number { allowed, .. } = &mut self.range {
            *allowed = limits.map(|limit| limit.clamp(-LARGEST, LARGEST));
        }
        self
    }

    pub(super) fn speed(default: f64) -> Self {
        Self::scale("speed", default.max(1.0).round(), 100.0, "Steps a second in the window, if the device can")
            .allowing([0.01, 1e9])
    }

    fn parse(&self, text: &str) -> Result<f64, String> {
        match &self.range {
            ParameterRange::Choice(names) => {
                let index = names.iter().position(|name| name.eq_ignore_ascii_case(text));
                index.map(|index| index as f64).ok_or_else(|| format!("{} is one of {}", self.key, names.join(", ")))
            }
            ParameterRange::Number { allowed: [least, most], .. } => {
                let number = text.parse().ok().filter(|number| (least..=most).contains(&number));
                number.ok_or_else(|| match (*least, *most) {
                    (least, most) if most < LARGEST => format!("{} is a number from {least} to {most}", self.key),
                    (0.0, _) => format!("{} is a number from 0 to {LARGEST:e}", self.key),
                    (0.0.., _) => format!("{} is a number above 0, up to {LARGEST:e}", self.key),
                    _ => format!("{} is a number from -{LARGEST:e} to {LARGEST:e}", self.key),
                })
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Preset {
    pub name: &'static str,
    pub values: Vec<(&'static str, f64)>,
}

/// What the command line and the window need to know about a simulation.
#[derive(Clone, Debug, PartialEq)]
pub struct Description {
    /// The defaults give the bare equation, with no forcing, damping or potential.
    pub parameters: Vec<Parameter>,
    /// The first is the default.
    pub presets: Vec<Preset>,
    /// The mouse tools for the left button, each as a name and a hint.
    pub tools: &'static [(&'static str, &'static str)],
    /// The pane on which the mouse draws.
    pub drawn_on: Pane,
    /// The heading of the field's pane.
    pub title: &'static str,
    pub is_complex: bool,
    /// The range of the spectrum's colours, in decibels.
    pub spectrum_range: f64,
}

/// The present value of each parameter.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Values {
    /// An index into `Description::presets`, or `None` if the run started from `--init`.
    pub preset: Option<usize>,
    /// In the order of `Description::parameters`.
    pub entries: Vec<(String, f64)>,
}

impl Description {
    /// Whether it steps through time. An image does not.
    pub fn has_steps(&self) -> bool {
        self.parameters.iter().any(|parameter| parameter.key == "speed")
    }

    /// The defaults, overridden by the values of `preset`.
    pub fn values_for(&self, preset: Option<usize>) -> Values {
        let overrides = preset.and_then(|index| self.presets.get(index)).map_or(&[][..], |preset| &preset.values);
        let value = |parameter: &Parameter| {
            overrides.iter().find(|(key, _)| *key == parameter.key).map_or(parameter.default, |entry| entry.1)
        };
        Values {
            preset,
            entries: self.parameters.iter().map(|parameter| (parameter.key.clone(), value(parameter))).collect(),
        }
    }

    /// The `KEY=VALUE` settings that `resolve` turns back into `values`.
    pub fn settings_for(&self, values: &Values) -> Vec<String> {
        let preset = values.preset.map(|index| format!("preset={}", self.presets[index].name));
        let setting = |(parameter, &(ref key, value)): (&Parameter, &(String, f64))| match parameter.range {
            ParameterRange::Choice(names) => format!("{key}={}", names[value as usize]),
            ParameterRange::Number { .. } => format!("{key}={value}"),
        };
        preset.into_iter().chain(self.parameters.iter().zip(&values.entries).map(setting)).collect()
    }

    /// Returns the values to use after a user's file is reloaded. Each keeps its value unless its default changed.
    pub fn carry_over(&self, old: &Self, values: &Values) -> Values {
        let mut carried = self.values_for(None);
        for (parameter, (key, value)) in old.parameters.iter().zip(&values.entries) {
            if carried.get(key) == Some(&parameter.default) {
                carried.set(key, *value);
            }
        }
        carried
    }

    /// Applies `KEY=VALUE` settings on top of their preset, whatever their order. Fails on an unknown key or preset, a
    /// value out of range, or a preset together with `--init`.
    pub(super) fn resolve(&self, settings: &[(String, String)], has_init: bool) -> Result<Values, String> {
        let is_preset = |key: &str| key == "preset" && !self.presets.is_empty();
        let preset = match settings.iter().rfind(|(key, _)| is_preset(key)) {
            Some(_) if has_init => return Err("--init turns presets off, so it cannot go with --set preset".into()),
            Some((_, name)) => Some(
                self.presets.iter().position(|preset| preset.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
                    let names: Vec<_> = self.presets.iter().map(|preset| preset.name).collect();
                    format!("--set preset={name}: preset is one of {}", names.join(", "))
                })?,
            ),
            None => (!has_init && !self.presets.is_empty()).then_some(0),
        };
        let mut values = self.values_for(preset);
        for (key, text) in settings.iter().filter(|(key, _)| !is_preset(key)) {
            let index = self.parameters.iter().position(|parameter| parameter.key == *key).ok_or_else(|| {
                let preset = self.presets.first().map(|_| "preset");
                let keys = preset.into_iter().chain(self.parameters.iter().map(|parameter| parameter.key.as_str()));
                format!("--set {key}: there is no such key. The keys are {}", keys.collect::<Vec<_>>().join(", "))
            })?;
            values.entries[index].1 =
                self.parameters[index].parse(text).map_err(|reason| format!("--set {key}={text}: {reason}"))?;
        }
        Ok(values)
    }
}

impl Values {
    /// The steps between the frames of an animation that plays at `speed`, unless the user chooses them.
    pub fn steps_a_frame(&self) -> u64 {
        (self["speed"] / FRAMES_A_SECOND).round().max(1.0) as u64
    }

    pub fn get(&self, key: &str) -> Option<&f64> {
        self.entries.iter().find(|entry| entry.0 == key).map(|entry| &entry.1)
    }

    /// Does nothing if there is no such key.
    pub fn set(&mut self, key: &str, value: f64) {
        self.entries.iter_mut().filter(|entry| entry.0 == key).for_each(|entry| entry.1 = value);
    }
}

/// Panics on an unknown key, so it is only for the keys that a simulation itself declares.
impl Index<&str> for Values {
    type Output = f64;

    fn index(&self, key: &str) -> &f64 {
        self.get(key).unwrap_or_else(|| panic!("{key} is not in this simulation's description"))
    }
}
