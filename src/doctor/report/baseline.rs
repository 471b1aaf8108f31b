//! What has changed since a saved report.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::matching::Matches;
use super::{CheckResult, Pairing, Report, SCHEMA_VERSION, Verdict};
use crate::doctor::Options;
use crate::formats::bounded::read_up_to;
use crate::formats::input::open_input;

/// The largest baseline that is read, which has room for hundreds of devices.
const LARGEST_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    /// A device and a binding, or nothing for the listing of devices.
    pub pairing: String,
    /// A check's name, `driver` for a new version, or `name` for a device that has been renamed.
    pub check: String,
    /// A verdict, a version or a name. Nothing means that the check was not there.
    pub before: Option<String>,
    pub after: Option<String>,
    pub regression: bool,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (before, after) = (self.before.as_deref().unwrap_or("absent"), self.after.as_deref().unwrap_or("vanished"));
        write!(f, "{}, {before} -> {after}", self.check)?;
        if self.pairing.is_empty() { Ok(()) } else { write!(f, ", on {}", self.pairing) }
    }
}

impl Report {
    pub fn open(path: &Path) -> Result<Self> {
        let read = || -> Result<Self> {
            let bytes = read_up_to(open_input(path)?, LARGEST_BYTES)?
                .with_context(|| format!("it is over the limit of {} MiB", LARGEST_BYTES >> 20))?;
            let json: Value = serde_json::from_slice(&bytes)?;
            let version = json["schema_version"].as_u64().context("it has no schema_version")?;
            ensure!(
                (1..=SCHEMA_VERSION.into()).contains(&version),
                "its schema version is {version}, and this release reads up to {SCHEMA_VERSION}"
            );
            Ok(serde_json::from_value(json)?)
        };
        read().with_context(|| format!("cannot read {} as a report from `wavefall doctor --json`", path.display()))
    }

    /// Lists the changes since `old`. A check that `options` left out of this run does not count as missing.
    pub fn compare_with(&mut self, old: &Self, options: &Options) {
        let matches = Matches::between(old, self);
        let is_same = |before: &Pairing, now: &Pairing| {
            before.binding == now.binding && matches.is_same(&before.device, &now.device)
        };
        let is_left_out = |before: &Pairing| {
            let is_present = matches.is_present(&before.device);
            let is_examined = self.pairings.iter().any(|now| matches.is_same(&before.device, &now.device));
            (is_present && !is_examined) || !options.gl.candidates().contains(&before.binding)
        };
        let mut changes =
            between("", std::slice::from_ref(&old.platforms), std::slice::from_ref(&self.platforms), options);
        for before in old.pairings.iter().filter(|before| !is_left_out(before)) {
            let now = self.pairings.iter().find(|now| is_same(before, now));
            changes.extend(now.into_iter().flat_map(|now| about_device(before, now)));
            changes.extend(between(
                &now.unwrap_or(before).title(),
                &before.checks,
                now.map_or(&[], |now| &now.checks),
                options,
            ));
        }
        for now in self.pairings.iter().filter(|now| !old.pairings.iter().any(|before| is_same(before, now))) {
            changes.extend(between(&now.title(), &[], &now.checks, options));
        }
        if self.interrupted {
            let is_reached = |change: &Change| !change.pairing.is_empty() || self.platforms.verdict != Verdict::Skipped;
            changes.retain(|change| change.after.is_some() && is_reached(change));
        }
        self.changes = Some(changes);
    }
}

fn about_device(before: &Pairing, now: &Pairing) -> Vec<Change> {
    let (old, new) = (&before.device, &now.device);
    let facts = [("driver", &old.driver_version, &new.driver_version), ("name", &old.name, &new.name)];
    let change = |(fact, old, new): (&str, &String, &String)| {
        let (before, after) = (Some(old.clone()), Some(new.clone()));
        Change { pairing: now.title(), check: fact.into(), before, after, regression: false }
    };
    facts.into_iter().filter(|(_, old, new)| old != new).map(change).collect()
}

/// A warning leaves the status alone here too. Under `--strict` there is none, as it has become a failure.
fn is_regression(before: Option<Verdict>, after: Option<Verdict>) -> bool {
    match (before, after) {
        (_, Some(Verdict::Pass | Verdict::Warning)) => false,
        (Some(Verdict::Pass), _) | (Some(Verdict::Unsupported), Some(Verdict::Fail)) => true,
        _ => false,
    }
}

fn between(pairing: &str, old: &[CheckResult], new: &[CheckResult], options: &Options) -> Vec<Change> {
    let verdicts: [HashMap<_, _>; 2] =
        [old, new].map(|checks| checks.iter().rev().map(|check| (&check.name, check.verdict)).collect());
    let gone =
        old.iter().filter(|check| options.selection.includes(&check.name) && !verdicts[1].contains_key(&check.name));
    let change = |check: &CheckResult| {
        let [before, after] = verdicts.each_ref().map(|verdicts| verdicts.get(&check.name).copied());
        let word = |verdict: Option<Verdict>| verdict.map(|verdict| verdict.to_string().to_lowercase());
        (before != after).then(|| Change {
            pairing: pairing.to_owned(),
            check: check.name.clone(),
            before: word(before),
            after: word(after),
            regression: is_regression(before, after),
        })
    };
    new.iter().chain(gone).filter_map(change).collect()
}
