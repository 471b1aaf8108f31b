//! Every name that a script can rely on, held against the lists in `kept/`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::Value;
use wavefall::doctor::report::Report;
use wavefall::dsp::axis::Band;
use wavefall::export::{Clip, export_spectrogram};
use wavefall::fft::Shape;
use wavefall::playback::Controls;
use wavefall::sims::{BUILT_IN, Model, ParameterRange, Recipe};
use wavefall::source::InputOptions;
use wavefall::source::live::Address;
use wavefall::spectrum::Framing;
use wavefall::threads::JobProgress;

use super::kept;
use crate::program::Desk;
use crate::sources::{open, raw};
use crate::support::{compute, tone};

/// Each name with the heading under which it is listed.
#[derive(Default)]
struct Names(BTreeSet<(String, String)>);

impl Names {
    fn read(list: &str) -> Self {
        let (mut names, mut heading) = (Self::default(), "");
        let text = fs::read_to_string(kept(list)).unwrap();
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            match line.strip_prefix("== ") {
                Some(next) => heading = next,
                None => names.add(heading, line.split_whitespace()),
            }
        }
        names
    }

    fn add(&mut self, heading: &str, names: impl IntoIterator<Item = impl ToString>) {
        self.0.extend(names.into_iter().map(|name| (heading.to_owned(), name.to_string())));
    }

    fn under(&self, wanted: &str) -> Vec<&str> {
        let names: Vec<_> = self.0.iter().filter(|(heading, _)| heading == wanted).map(|(_, name)| &**name).collect();
        assert!(!names.is_empty(), "nothing is listed under {wanted}");
        names
    }

    fn add_command(&mut self, heading: &str, command: &clap::Command) {
        for argument in command.get_arguments().filter(|argument| !argument.is_hide_set()) {
            let names = match argument.get_index() {
                Some(place) => vec![format!("<{place}>")],
                None => {
                    let longs = argument.get_long().into_iter().chain(argument.get_all_aliases().unwrap_or_default());
                    let shorts =
                        argument.get_short().into_iter().chain(argument.get_all_short_aliases().unwrap_or_default());
                    longs.map(|long| format!("--{long}")).chain(shorts.map(|short| format!("-{short}"))).collect()
                }
            };
            let takes_value = argument.get_action().takes_values();
            self.add(heading, names.iter().map(|name| format!("{name}{}", if takes_value { "=" } else { "" })));
            for value in argument.get_possible_values() {
                self.add(heading, value.get_name_and_aliases().map(|value| format!("{}={value}", names[0])));
            }
            let defaults = argument.get_default_values().iter().filter(|_| takes_value);
            self.add(heading, defaults.map(|value| format!("{}({})", names[0], value.display())));
        }
        for inner in command.get_subcommands().filter(|inner| !inner.is_hide_set()) {
            self.add(heading, inner.get_name_and_visible_aliases().into_iter().chain(inner.get_all_aliases()));
            if inner.get_name() != "help" {
                self.add_command(&format!("{heading} {}", inner.get_name()), inner);
            }
        }
    }

    /// A null says nothing of a key's type, so each key needs a sample in which it has a value.
    fn add_json(&mut self, heading: &str, path: &str, value: &Value) {
        let kind = match value {
            Value::Null => return,
            Value::Object(entries) => {
                return entries.iter().for_each(|(key, value)| self.add_json(heading, &format!("{path}.{key}"), value));
            }
            Value::Array(items) => {
                items.iter().for_each(|item| self.add_json(heading, &format!("{path}[]"), item));
                "array"
            }
            Value::Bool(_) => "boolean",
            Value::Number(number) if number.is_f64() => "number",
            Value::Number(_) => "integer",
            Value::String(_) => "string",
        };
        self.add(heading, [format!("{path}:{kind}")]);
    }

    /// What `other` lacks, in the form of a kept list.
    fn beyond(&self, other: &Self) -> String {
        let extra: Vec<_> = self.0.difference(&other.0).collect();
        let section = |names: &[&(String, String)]| {
            let words: Vec<_> = names.iter().map(|(_, name)| name.as_str()).collect();
            format!("\n== {}\n{}\n", names[0].0, words.join(" "))
        };
        extra.chunk_by(|a, b| a.0 == b.0).map(section).collect()
    }

    #[track_caller]
    fn assert_kept_in(&self, list: &str) {
        let promised = Self::read(list);
        let (lost, new) = (promised.beyond(self), self.beyond(&promised));
        assert!(lost.is_empty(), "these were released and must keep working, if only as aliases:\n{lost}");
        assert!(new.is_empty(), "these are new. Add them to tests/suite/kept/{list}:\n{new}");
    }
}

#[test]
fn commands_options_and_their_values() {
    let (mut names, mut definition) = (Names::default(), wavefall::cli::definition());
    definition.build();
    names.add_command("wavefall", &definition);
    names.assert_kept_in("commands.txt");
}

#[test]
fn values_with_parsers_of_their_own_are_still_taken() {
    let (names, mut definition) = (Names::read("values.txt"), wavefall::cli::definition());
    for (heading, value) in names.0.iter().filter(|(heading, _)| heading != "SOURCE") {
        let parsed = definition.try_get_matches_from_mut(format!("{heading}={value}").split(' '));
        assert!(parsed.is_ok(), "{heading}={value}: {parsed:?}");
    }
    for source in names.under("SOURCE") {
        assert!(Address::parse(source).is_some(), "{source}");
    }
}

#[test]
fn checks_benchmarks_simulations_and_variables() {
    let mut names = Names::default();
    names.add("doctor --only", Desk::new().run("doctor --list").text().lines());
    names.add("bench --only", wavefall::bench::ALL.iter().map(|benchmark| benchmark.name));
    for model in BUILT_IN.iter().map(Model::BuiltIn).chain([Model::Galaxy]) {
        let heading = format!("sim {} --set", model.name());
        let description = Recipe::of(model).resolve(None).unwrap().description;
        names.add(&heading, description.presets.iter().map(|preset| format!("preset={}", preset.name)));
        for parameter in &description.parameters {
            let choices = if let ParameterRange::Choice(choices) = parameter.range { choices } else { &[""] };
            names.add(&heading, choices.iter().map(|choice| format!("{}={choice}", parameter.key)));
        }
    }
    names.add("environment", variables_read_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src")));
    names.assert_kept_in("names.txt");
}

fn variables_read_in(path: &Path) -> Vec<String> {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| variables_read_in(&entry.unwrap().path())).collect();
    }
    let read = regex_lite::Regex::new(r#"var(?:_os)?\("(WAVEFALL_\w+)""#).unwrap();
    read.captures_iter(&fs::read_to_string(path).unwrap()).map(|found| found[1].to_owned()).collect()
}

#[test]
fn json_keys_and_their_types() {
    let desk = Desk::new().without_sound().without_radios().with_display();
    desk.write("alsa.conf", "pcm.studio { type null hint.description Studio }");
    desk.write("table.csv", "time (s),A (V),B (mV)\n0.0,1,2\n0.5,-1,3\n1.0,2,1\n");
    let lines =
        [(0.11, 0.4), (0.12, 0.4), (0.13, 0.01), (0.22, 0.01), (0.3, 0.001)].map(|(at, level)| tone(at, level, 4000));
    let two_tones: Vec<_> =
        (0..4000).map(|n| lines.iter().map(|line| line[n]).sum::<num_complex::Complex32>()).collect();
    desk.write("two.cf32", bytemuck::cast_slice(&two_tones));
    let mut names = Names::default();
    for (heading, options) in [
        ("info", "table.csv"),
        ("info", "table.csv --channel 2"),
        ("info", "demo --duration 0.5"),
        ("info", "demo --rate 1000.5 --center 0.5 --duration 2"),
        ("info", "demo --duration 2"),
        ("measure", "demo --duration 0.05 --audio --center 0 --fft 1024 --calibration 1V"),
        ("measure", "two.cf32 --band 0.05:0.24 --adjacent 0.2 --phase-noise 0.2 --phase-noise-curve --ccdf"),
        ("devices", ""),
        ("sources", ""),
        ("bench", "--only viewer"),
        ("doctor --list", ""),
    ] {
        names.add_json(heading, "", &desk.run(&format!("{heading} --json {options}")).json());
    }
    names.add_json("info", "", &desk.run_on("info --json", &kept("recording-v1")).json());
    desk.run("demo --duration 0.1 --frames 1 --stats stats.json").text();
    names.add_json("--stats", "", &desk.json("stats.json"));

    desk.write("x.ci16", [1; 4096]);
    for rate in [Some(1e3), None] {
        let source = open(desk.path("x.ci16"), InputOptions { rate, ..raw("ci16", 1.0) });
        let controls = Controls::suited_to(&source.info, Framing { fft_size: 256, ..Framing::default() });
        let band = Band { low: -0.5, high: 0.5 };
        let clip = Clip { format: source.info.format, handle: source.handle.clone(), samples: 0..1024, band };
        export_spectrogram(
            &compute(Shape::Lanes),
            &clip,
            |info| controls.settings(info),
            controls.axis.levels,
            &desk.path("a.npy"),
            &JobProgress::default(),
        )
        .unwrap();
        names.add_json("a spectrogram's axes", "", &desk.json("a.npy.json"));
    }

    // Most of a report's keys appear only on a broken driver, so the kept reports are written out again.
    names.add_json("doctor", "", &serde_json::from_slice(&desk.run("doctor --json --only context").0.stdout).unwrap());
    for sample in ["report-v1.json", "report-changes-v1.json", "report-identity-v1.json"] {
        let report = Report { empty_platforms: vec!["rusticl".into()], ..Report::open(&kept(sample)).unwrap() };
        names.add_json("doctor", "", &serde_json::to_value(report).unwrap());
    }
    names.assert_kept_in("json.txt");
}

#[test]
fn csv_headers() {
    let desk = Desk::new();
    desk.write("x.ci16", [1; 4096]);
    desk.write("x.ri16", [1; 4096]);
    for (arguments, header) in [
        ("spectrum x.ci16 --rate 1k", "frequency_hz,level_dbfs"),
        ("spectrum x.ci16", "frequency_cycles_per_sample,level_dbfs"),
        ("spectrum x.ci16 --rate 1k --unit dbfs/hz --calibration 0dBm", "frequency_hz,level_dbm_per_hz"),
        (
            "spectrum x.ri16 --rate 48k --bands octave --weighting a --calibration 120dBSPL",
            "frequency_hz,level_db_spl_a,low_hz,high_hz",
        ),
        ("detect x.ci16 --rate 1k --above 0", "start_s,end_s,low_hz,high_hz,peak_dbfs"),
        ("occupancy x.ci16 --rate 1k --at 0:100:100 --above 0", "frequency_hz,share,peak_dbfs"),
        ("detect x.ci16 --above 0", "start_samples,end_samples,low_cycles_per_sample,high_cycles_per_sample,peak_dbfs"),
    ] {
        assert_eq!(desk.run(&format!("{arguments} --fft 256")).text().lines().next(), Some(header), "{arguments}");
    }
}
