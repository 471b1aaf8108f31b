//! The report as JUnit XML: a suite for each pairing, and a case for each check.

use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{CheckResult, Report, Verdict, count, printable};

impl Report {
    pub fn write_junit(&self, target: &mut dyn Write) -> io::Result<()> {
        let mut writer = Writer::new_with_indent(target, b' ', 2);
        writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        let attributes = totals("wavefall doctor", &self.checks().collect::<Vec<_>>());
        element(&mut writer, "testsuites", &attributes).write_inner_content(|writer| {
            suite(writer, "machine", &[("system", &self.system)], std::slice::from_ref(&self.platforms))?;
            for pairing in &self.pairings {
                let (device, shares) = (&pairing.device, pairing.shares.to_string());
                let mut properties = vec![
                    ("platform", &device.platform),
                    ("driver_version", &device.driver_version),
                    ("opencl_version", &device.opencl_version),
                    ("shares", &shares),
                ];
                properties
                    .extend(pairing.gl.iter().flat_map(|gl| [("renderer", &gl.renderer), ("gl_version", &gl.version)]));
                suite(writer, &format!("{}: {}", device.index, pairing.title()), &properties, &pairing.checks)?;
            }
            Ok(())
        })?;
        writeln!(writer.get_mut())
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
    properties: &[(&str, &String)],
    checks: &[CheckResult],
) -> io::Result<()> {
    element(writer, "testsuite", &totals(name, &checks.iter().collect::<Vec<_>>())).write_inner_content(|writer| {
        element(writer, "properties", &[]).write_inner_content(|writer| {
            properties.iter().try_for_each(|&(key, value)| {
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
    element(writer, "testcase", &attributes).write_inner_content(|writer| {
        match check.verdict {
            Verdict::Pass => element(writer, "system-out", &[]).write_text_content(text(&check.detail)),
            Verdict::Fail => {
                let lines: Vec<_> =
                    [&check.detail].into_iter().chain(&check.artifacts).chain(&check.rerun).cloned().collect();
                element(writer, "failure", &[("message", check.detail.clone())])
                    .write_text_content(text(&lines.join("\n")))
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
