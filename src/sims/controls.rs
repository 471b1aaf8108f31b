//! What can be set on a simulation: the keys of `--set`, which are also its sliders.

use std::ops::Index;

use super::Pane;

#[derive(Clone, Debug, PartialEq)]
pub enum Range {
    /// `--set` may go past the slider's ends, as far as `allowed`.
    Number { slider: [f64; 2], logarithmic: bool, allowed: [f64; 2] },
    /// The value is an index.
    Choice(&'static [&'static str]),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub key: String,
    pub help: &'static str,
    pub default: f64,
    pub range: Range,
}

/// Every value becomes a 32-bit float in the end.
const LARGEST: f64 = 1e30;

impl Parameter {
    /// A number that may not be negative.
    pub(super) fn number(key: &str, default: f64, slider: [f64; 2], help: &'static str) -> Self {
        Self {
            key: key.into(),
            help,
            default,
            range: Range::Number { slider, logarithmic: false, allowed: [0.0, LARGEST] },
        }
    }

    /// A number above zero, whose slider runs a factor of `reach` each way.
    pub(super) fn scale(key: &str, default: f64, reach: f64, help: &'static str) -> Self {
        let range = Range::Number {
            slider: [default / reach, default * reach],
            logarithmic: true,
            allowed: [1.0 / LARGEST, LARGEST],
        };
        Self { key: key.into(), help, default, range }
    }

    pub(super) fn choice(key: &str, names: &'static [&'static str], help: &'static str) -> Self {
        Self { key: key.into(), help, default: 0.0, range: Range::Choice(names) }
    }

    pub(super) fn allowing(mut self, limits: [f64; 2]) -> Self {
        if let Range::Number { allowed, .. } = &mut self.range {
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
            Range::Choice(names) => {
                let index = names.iter().position(|name| name.eq_ignore_ascii_case(text));
                index.map(|index| index as f64).ok_or_else(|| format!("{} is one of {}", self.key, names.join(", ")))
            }
            Range::Number { allowed: [least, most], .. } => {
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

#[derive(Clone, Debug, PartialEq)]
pub struct Description {
    /// With their defaults, nothing acts but the equation.
    pub parameters: Vec<Parameter>,
    /// The first is the default.
    pub presets: Vec<Preset>,
    /// What the left button can do, each with a hint.
    pub tools: &'static [(&'static str, &'static str)],
    /// The pane on which the mouse draws.
    pub drawn_on: Pane,
    /// What the field is called.
    pub title: &'static str,
    /// Whether the state is complex, and not just real.
    pub is_complex: bool,
    /// The decibels that the spectrum's colours cover.
    pub spectrum_range: f64,
}

#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Values {
    /// `None` after `--init`.
    pub preset: Option<usize>,
    /// In the order of `Description::parameters`.
    pub entries: Vec<(String, f64)>,
}

impl Description {
    /// Whether there is time in it, as there is not in an image.
    pub fn has_steps(&self) -> bool {
        self.parameters.iter().any(|parameter| parameter.key == "speed")
    }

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

    /// For a new version of a user's file: sliders stay where they are, unless their defaults changed.
    pub fn carry_over(&self, old: &Self, values: &Values) -> Values {
        let mut carried = self.values_for(None);
        for (parameter, (key, value)) in old.parameters.iter().zip(&values.entries) {
            if carried.get(key) == Some(&parameter.default) {
                carried.set(key, *value);
            }
        }
        carried
    }

    /// Applies `KEY=VALUE` settings over their preset, whatever the order.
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
                let keys = self
                    .presets
                    .first()
                    .map(|_| "preset")
                    .into_iter()
                    .chain(self.parameters.iter().map(|parameter| parameter.key.as_str()));
                format!("--set {key}: there is no such key. The keys are {}", keys.collect::<Vec<_>>().join(", "))
            })?;
            values.entries[index].1 =
                self.parameters[index].parse(text).map_err(|reason| format!("--set {key}={text}: {reason}"))?;
        }
        Ok(values)
    }
}

impl Values {
    pub fn get(&self, key: &str) -> Option<&f64> {
        self.entries.iter().find(|entry| entry.0 == key).map(|entry| &entry.1)
    }

    /// Does nothing if there is no such key.
    pub fn set(&mut self, key: &str, value: f64) {
        self.entries.iter_mut().filter(|entry| entry.0 == key).for_each(|entry| entry.1 = value);
    }
}

/// For a simulation's own keys, which are always there.
impl Index<&str> for Values {
    type Output = f64;

    fn index(&self, key: &str) -> &f64 {
        self.get(key).unwrap_or_else(|| panic!("{key} is not in this simulation's description"))
    }
}
