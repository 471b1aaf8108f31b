//! The report for people. It has colour codes, which `anstream` strips where they are not wanted.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};

use super::{Change, CheckResult, Pairing, Pci, Report, Verdict, count, printable};
use crate::doctor::catalogue::group_of;

const BOLD: Style = Style::new().bold();
const GOOD: Style = AnsiColor::Green.on_default();
const ODD: Style = AnsiColor::Yellow.on_default();
const BAD: Style = AnsiColor::Red.on_default().bold();
const PLAIN: Style = Style::new();
/// The lines of a child's output, and of changes, that a summary shows.
const BRIEF_LINES: usize = 12;

struct ReportText {
    text: String,
    is_verbose: bool,
}

impl Report {
    pub fn text(&self, is_verbose: bool) -> String {
        let mut page = ReportText { text: String::new(), is_verbose };
        page.line(
            0,
            BOLD,
            format_args!("wavefall doctor {}", self.wavefall_version),
            format_args!(" on {}", self.system),
        );
        page.facts(0, [&self.date, &self.os, &self.kernel].map(Clone::clone));
        if is_verbose || self.platforms.verdict != Verdict::Pass {
            page.check(&self.platforms);
        }
        for pairings in self.pairings.chunk_by(|a, b| a.device.index == b.device.index) {
            let device = &pairings[0].device;
            page.text.push('\n');
            page.line(0, BOLD, format_args!("Device {device}"), "");
            page.line(2, PLAIN, "", format_args!("{}, driver {}", device.opencl_version, device.driver_version));
            let vendor =
                device.vendor.as_ref().zip(device.vendor_id.as_ref()).map(|(name, id)| format!("{name} ({id})"));
            page.facts(2, [vendor, device.pci.as_ref().map(Pci::to_string), device.library.clone()]);
            page.extensions(2, "platform", &device.platform_extensions);
            page.extensions(2, "device", &device.extensions);
            pairings.iter().for_each(|pairing| page.pairing(pairing));
        }
        if let Some(changes) = &self.changes {
            page.changes(changes);
        }
        let (style, headline) = match (count(self.checks(), Verdict::Fail), self.shares()) {
            _ if self.interrupted => (BAD, "Interrupted: this is the report so far."),
            (0, _) if self.changes.iter().flatten().any(|change| change.regression) => {
                (BAD, "Something has regressed.")
            }
            (0, true) => (GOOD.bold(), "OpenCL and OpenGL share, and nothing failed."),
            (0, false) => (ODD.bold(), "OpenCL and OpenGL do not share here."),
            _ => (BAD, "Something is broken."),
        };
        page.text.push('\n');
        let checks: Vec<_> = self.checks().collect();
        page.line(0, style, headline, format_args!(" {}, in {:.1} s.", tally(&checks), self.seconds));
        self.advice.iter().for_each(|advice| page.line(0, PLAIN, "- ", advice));
        page.text
    }
}

impl ReportText {
    fn line(&mut self, indent: usize, style: Style, label: impl Display, rest: impl Display) {
        let [label, rest] = [label.to_string(), rest.to_string()].map(|text| printable(&text));
        self.text.push_str(&format!("{:indent$}{style}{label}{style:#}{rest}\n", ""));
    }

    /// Writes the facts that are known on one line.
    fn facts(&mut self, indent: usize, facts: [Option<String>; 3]) {
        let known: Vec<_> = facts.into_iter().flatten().collect();
        if !known.is_empty() {
            self.line(indent, PLAIN, "", known.join(", "));
        }
    }

    fn extensions(&mut self, indent: usize, owner: &str, names: &[String]) {
        if self.is_verbose && !names.is_empty() {
            self.line(indent, PLAIN, format_args!("{owner} extensions: "), names.join(" "));
        }
    }

    fn pairing(&mut self, pairing: &Pairing) {
        let binding = pairing.binding_name();
        let renderer = pairing.gl.as_ref().map_or(String::new(), |gl| {
            format!(" with {}, OpenGL {}{}", gl.renderer, gl.version, if gl.headless { ", headless" } else { "" })
        });
        match (pairing.shares, count(&pairing.checks, Verdict::Fail), &pairing.gl) {
            (true, 0, _) => self.line(2, GOOD, format_args!("{binding}: shares"), renderer),
            (true, _, _) => self.line(2, BAD, format_args!("{binding}: shares, with failures,"), renderer),
            _ if pairing.obstacle.is_none() && pairing.unfinished.is_some() => {
                self.line(2, ODD, format_args!("{binding}: not yet known"), renderer);
            }
            (false, _, None) => self.line(2, ODD, format_args!("{binding}: not available"), ""),
            (false, _, _) => self.line(2, ODD, format_args!("{binding}: does not share"), renderer),
        }
        pairing.obstacle.iter().for_each(|obstacle| self.line(4, PLAIN, "", obstacle));
        pairing.unfinished.iter().for_each(|name| self.line(4, ODD, "interrupted ", format_args!("in {name}")));
        pairing.gl.iter().for_each(|gl| self.extensions(4, "OpenGL", &gl.extensions));
        if self.is_verbose {
            return pairing.checks.iter().for_each(|check| self.check(check));
        }
        self.groups(pairing);
        for check in &pairing.checks {
            if check.verdict >= Verdict::Warning {
                self.check(check);
            } else if let Some(note) = &check.note {
                self.line(4, ODD, "note: ", note);
            }
        }
    }

    /// A line for each group, or one in all where sharing was not tested.
    fn groups(&mut self, pairing: &Pairing) {
        let all: Vec<_> = pairing.checks.iter().collect();
        if !pairing.shares {
            return self.line(4, PLAIN, "", tally(&all));
        }
        let mut groups: Vec<&str> = Vec::new();
        for group in all.iter().map(|check| group_of(&check.name)) {
            if !groups.contains(&group) {
                groups.push(group);
            }
        }
        for group in groups {
            let checks: Vec<_> = all.iter().copied().filter(|check| group_of(&check.name) == group).collect();
            let style = match checks.iter().map(|check| check.verdict).max() {
                Some(Verdict::Fail) => BAD,
                Some(Verdict::Warning) => ODD,
                _ => GOOD,
            };
            self.line(4, style, format_args!("{group:<10}"), tally(&checks));
            for check in checks.iter().filter(|check| check.timing.is_some()) {
                self.line(14, PLAIN, format_args!("{:<9}", &check.name[group.len() + 1..]), &check.detail);
            }
        }
    }

    fn check(&mut self, check: &CheckResult) {
        let style = match check.verdict {
            Verdict::Pass => GOOD,
            Verdict::Fail => BAD,
            Verdict::Skipped | Verdict::Unsupported | Verdict::Warning => ODD,
        };
        let share = match (check.failures, check.runs) {
            (0, _) | (_, 1) => String::new(),
            (failures, runs) => format!(" (in {failures} of {runs} runs)"),
        };
        let [verdict_width, name_width] = if self.is_verbose { [11, 30] } else { [0, 0] };
        let rest = format!(" {:name_width$} {}{share}", format!("{}:", check.name), check.detail);
        self.line(4, style, format_args!("{:verdict_width$}", check.verdict), rest);
        let printed: Vec<_> = check.stderr.lines().collect();
        let hidden = if self.is_verbose { 0 } else { printed.len().saturating_sub(BRIEF_LINES) };
        printed[hidden..].iter().for_each(|line| self.line(6, PLAIN, "stderr: ", line));
        check.note.iter().for_each(|note| self.line(6, ODD, "note: ", note));
        check.artifacts.iter().for_each(|path| self.line(6, PLAIN, "saved: ", path));
        check.rerun.iter().for_each(|command| self.line(6, PLAIN, "rerun: ", command));
    }

    fn changes(&mut self, changes: &[Change]) {
        let (regressions, others): (Vec<_>, Vec<_>) = changes.iter().partition(|change| change.regression);
        self.text.push('\n');
        let counts = format!(" regressions: {}, other changes: {}", regressions.len(), others.len());
        self.line(0, BOLD, "Since the baseline,", counts);
        let shown = if self.is_verbose { others.len() } else { others.len().min(BRIEF_LINES) };
        for change in regressions.iter().chain(&others[..shown]) {
            let (style, label) = if change.regression { (BAD, "regression: ") } else { (PLAIN, "changed: ") };
            self.line(2, style, label, change);
        }
        if shown < others.len() {
            self.line(2, PLAIN, "", format_args!("and {} more, which --verbose lists", others.len() - shown));
        }
    }
}

fn tally(checks: &[&CheckResult]) -> String {
    let words = [
        (Verdict::Pass, "passed"),
        (Verdict::Fail, "failed"),
        (Verdict::Warning, "with a warning"),
        (Verdict::Unsupported, "unsupported"),
        (Verdict::Skipped, "skipped"),
    ];
    let counted = words.into_iter().map(|(verdict, word)| (count(checks.iter().copied(), verdict), word));
    let parts: Vec<_> =
        counted.filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}")).collect();
    if parts.is_empty() { "no checks".into() } else { parts.join(", ") }
}
