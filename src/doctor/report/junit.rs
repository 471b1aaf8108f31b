//! The report as JUnit XML: a suite for each pairing, and a case for each check.

use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{Change, CheckResult, Report, Verdict, count, printable};

impl Report {
    pub fn write_junit(&self, target: &mut dyn Write) -> io::Result<()> {
        let mut writer = Writer::new_with_indent(target, b' ', 2);
        writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        let (machine, baseline) = (self.machine_cases(), self.baseline_cases());
        let paired = self.pairings.iter().flat_map(|pairing| &pairing.checks);
        let attributes = totals("wavefall doctor", &machine.iter().chain(paired).chain(&baseline).collect::<Vec<_>>());
        element(&mut writer, "testsuites", &attributes).write_inner_content(|writer| {
            let properties = [
                ("system", Some(&self.system)),
                ("os", self.os.as_ref()),
                ("kernel", self.kernel.as_ref()),
                ("date", self.date.as_ref()),
                ("wavefall_version", Some(&self.wavefall_version)),
            ];
            suite(writer, "machine", &properties, &machine)?;
            for pairing in &self.pairings {
                let (device, gl, shares) = (&pairing.device, pairing.gl.as_ref(), pairing.shares.to_string());
                let pci = device.pci.as_ref().map(ToString::to_string);
                let properties = [
                    ("platform", Some(&device.platform)),
                    ("driver_version", Some(&device.driver_version)),
                    ("opencl_version", Some(&device.opencl_version)),
                    ("vendor", device.vendor.as_ref()),
                    ("vendor_id", device.vendor_id.as_ref()),
                    ("pci", pci.as_ref()),
                    ("library", device.library.as_ref()),
                    ("shares", Some(&shares)),
                    ("renderer", gl.map(|gl| &gl.renderer)),
                    ("gl_version", gl.map(|gl| &gl.version)),
                ];
                suite(writer, &format!("{}: {}", device.index, pairing.title()), &properties, &pairing.checks)?;
            }
            if baseline.is_empty() { Ok(()) } else { suite(writer, "baseline", &[], &baseline) }
        })?;
        writeln!(writer.get_mut())
    }

    /// The cases that belong to no pairing. An interrupted run gets a failure, so that it does not look like a pass.
    fn machine_cases(&self) -> Vec<CheckResult> {
        let cut_short = || CheckResult::new("interrupted", Verdict::Fail, "the run was interrupted before its end");
        [self.platforms.clone()].into_iter().chain(self.interrupted.then(cut_short)).collect()
    }

    /// A failure for each regression, as its check may now be only skipped, or gone.
    fn baseline_cases(&self) -> Vec<CheckResult> {
        let regressions = self.changes.iter().flatten().filter(|change| change.regression);
        let case = |change: &Change| {
            let place = if change.pairing.is_empty() { String::new() } else { format!(" on {}", change.pairing) };
            CheckResult::new(&format!("{}{place}", change.check), Verdict::Fail, format!("regression: {change}"))
        };
        regressions.map(case).collect()
    }
}

fn element<'a, W: Write>(
    writer: &'a mut Writer<W>,
    name: &'static str,
    attributes: &[(&str, String)],
) -> quick_xml::ElementWriter<'a, W> {
    let add = |element: quick_xml::ElementWriter<'a, W>, (key, value): &(&str, String)| {
        element.with_attribute((*key, printable(value).as_str()))
    };
    attributes.iter().fold(writer.create_element(name), add)
}

fn totals(name: &str, checks: &[&CheckResult]) -> [(&'static str, String); 6] {
    let count = |verdict| count(checks.iter().copied(), verdict);
    [
        ("name", name.to_owned()),
        ("tests", checks.len().to_string()),
        ("failures", count(Verdict::Fail).to_string()),
        ("errors", 0.to_string()),
        ("skipped", (count(Verdict::Skipped) + count(Verdict::Unsupported)).to_string()),
        ("time", format!("{:.3}", checks.iter().fold(0.0, |total, check| total + check.seconds))),
    ]
}

fn suite<W: Write>(
    writer: &mut Writer<W>,
    name: &str,
    properties: &[(&str, Option<&String>)],
    checks: &[CheckResult],
) -> io::Result<()> {
    element(writer, "testsuite", &totals(name, &checks.iter().collect::<Vec<_>>())).write_inner_content(|writer| {
        element(writer, "properties", &[]).write_inner_content(|writer| {
            properties.iter().filter_map(|&(key, value)| Some((key, value?))).try_for_each(|(key, value)| {
                element(writer, "property", &[("name", key.into()), ("value", value.clone())]).write_empty().map(drop)
            })
        })?;
        checks.iter().try_for_each(|check| case(writer, name, check))
    })?;
    Ok(())
}

fn case<W: Write>(writer: &mut Writer<W>, suite: &str, check: &CheckResult) -> io::Result<()> {
    let attributes =
        [("name", check.name.clone()), ("classname", suite.into()), ("time", format!("{:.3}", check.seconds))];
    let text = |text: &str| BytesText::new(&printable(text)).into_owned();
    let evidence = || {
        let lines = [&check.detail].into_iter().chain(&check.note).chain(&check.artifacts).chain(&check.rerun);
        lines.cloned().collect::<Vec<_>>().join("\n")
    };
    element(writer, "testcase", &attributes).write_inner_content(|writer| {
        match check.verdict {
            Verdict::Pass => element(writer, "system-out", &[]).write_text_content(text(&check.detail)),
            Verdict::Warning => {
                element(writer, "system-out", &[]).write_text_content(text(&format!("warning: {}", evidence())))
            }
            Verdict::Fail => {
                element(writer, "failure", &[("message", check.detail.clone())]).write_text_content(text(&evidence()))
            }
            verdict => element(writer, "skipped", &[("message", format!("{verdict}: {}", check.detail))]).write_empty(),
        }?;
        if !check.stderr.is_empty() {
            element(writer, "system-err", &[]).write_text_content(text(&check.stderr))?;
        }
        Ok(())
    })?;
    Ok(())
}
