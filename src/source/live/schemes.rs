//! The kinds of live source. Parsing an address, the help, the picker and the messages all follow from `SCHEMES`.

use anyhow::Result;

use super::link::Endpoint;
use super::{AttachedSource, mic, net, rtl_tcp, soapy, udp, vita, zmq};
use crate::source::{BadOption, InputOptions, RadioSettings};

/// Which radio options a source takes. Each variant includes those of the one before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum RadioOptions {
    Absent,
    Plain,
    /// It also has antennas, amplifiers and filters to choose from.
    WithFrontEnd,
}

struct Scheme {
    /// What may come before the colon, in any letter case. Messages use the first.
    names: &'static [&'static str],
    /// What follows the name, as the help shows it. Slashes are required only if they are here.
    form: &'static str,
    /// For a source that cannot be searched for: an address to start from, and what it is.
    example: Option<(&'static str, &'static str)>,
    controls: RadioOptions,
    /// Makes the endpoint from what follows the colon and any slashes.
    endpoint: fn(&str, &InputOptions) -> Result<Endpoint>,
}

static SCHEMES: &[Scheme] = &[
    Scheme { names: &["mic"], form: "[:NAME]", example: None, controls: RadioOptions::Absent, endpoint: mic::endpoint },
    Scheme {
        names: &["rtl_tcp", "rtltcp"],
        form: "://HOST[:PORT]",
        example: Some(("rtl_tcp://127.0.0.1:1234", "An RTL-SDR behind rtl_tcp")),
        controls: RadioOptions::Plain,
        endpoint: rtl_tcp::endpoint,
    },
    Scheme {
        names: &["soapy"],
        form: ":ARGS",
        example: None,
        controls: RadioOptions::WithFrontEnd,
        endpoint: soapy::endpoint,
    },
    Scheme {
        names: &["zmq"],
        form: "://HOST:PORT",
        example: Some(("zmq://127.0.0.1:5555", "GNU Radio's ZMQ PUB Sink")),
        controls: RadioOptions::Absent,
        endpoint: zmq::endpoint,
    },
    Scheme {
        names: &["tcp"],
        form: "://HOST:PORT",
        example: Some(("tcp://127.0.0.1:2000", "Raw samples from a server")),
        controls: RadioOptions::Absent,
        endpoint: net::endpoint,
    },
    Scheme {
        names: &["udp"],
        form: "://HOST:PORT",
        example: Some(("udp://127.0.0.1:2000", "Raw samples sent to this address")),
        controls: RadioOptions::Absent,
        endpoint: udp::endpoint,
    },
    Scheme {
        names: &["vita", "vita49", "difi"],
        form: "://HOST:PORT",
        example: Some(("vita://127.0.0.1:4991", "VITA-49 or DIFI packets sent to this address")),
        controls: RadioOptions::Absent,
        endpoint: vita::endpoint,
    },
];

impl Scheme {
    fn needs_slashes(&self) -> bool {
        self.form.starts_with("://")
    }

    /// As in `rtl_tcp://`.
    fn prefix(&self) -> String {
        format!("{}:{}", self.names[0], if self.needs_slashes() { "//" } else { "" })
    }
}

/// Every form of address, as a list in words.
pub fn address_forms() -> String {
    let mut forms: Vec<_> = SCHEMES.iter().map(|scheme| format!("{}{}", scheme.names[0], scheme.form)).collect();
    let last = forms.pop().unwrap_or_default();
    format!("{} or {last}", forms.join(", "))
}

/// Example addresses for the user to edit, each with a description.
pub fn example_addresses() -> impl Iterator<Item = (&'static str, &'static str)> {
    SCHEMES.iter().filter_map(|scheme| scheme.example)
}

/// Lists the sound cards and the radios, or says why each kind cannot be listed. It may take seconds.
pub fn offers() -> [Result<Vec<AttachedSource>>; 2] {
    [mic::offers(), soapy::offers()]
}

/// The address of a live source.
pub struct Address {
    scheme: &'static Scheme,
    rest: String,
}

impl Address {
    /// Returns `None` if `spec` names no live source, and so is a path.
    pub fn parse(spec: &str) -> Option<Self> {
        let (name, rest) = spec.split_once(':').unwrap_or((spec, ""));
        let scheme = SCHEMES.iter().find(|scheme| scheme.names.iter().any(|known| known.eq_ignore_ascii_case(name)))?;
        let after_slashes = rest.strip_prefix("//").map(|rest| rest.trim_end_matches('/'));
        let rest = after_slashes.or((!scheme.needs_slashes()).then_some(rest))?;
        Some(Self { scheme, rest: rest.into() })
    }

    pub fn is_radio(&self) -> bool {
        self.scheme.controls != RadioOptions::Absent
    }

    pub(in crate::source) fn endpoint(&self, options: &InputOptions) -> Result<Endpoint> {
        (self.scheme.endpoint)(&self.rest, options)
    }
}

/// Refuses `--header` for a source that has no bare datagrams.
pub(in crate::source) fn check_header_option(
    address: Option<&Address>,
    options: &InputOptions,
) -> Result<(), BadOption> {
    let applies = options.header.is_none() || address.is_some_and(|address| address.scheme.names == ["udp"]);
    if applies { Ok(()) } else { Err(BadOption("--header applies only to udp://".into())) }
}

/// Refuses a radio option that the source lacks. With no `address`, the source is not live and lacks them all.
pub(in crate::source) fn check_radio_options(
    address: Option<&Address>,
    radio: &RadioSettings,
) -> Result<(), BadOption> {
    let controls = address.map_or(RadioOptions::Absent, |address| address.scheme.controls);
    let uses = [
        ("--gain by name", !radio.stages.is_empty(), RadioOptions::WithFrontEnd),
        ("--gain", radio.gain.is_some(), RadioOptions::Plain),
        ("--ppm", radio.ppm != 0.0, RadioOptions::Plain),
        ("--bias-tee", radio.bias_tee, RadioOptions::Plain),
        ("--direct-sampling", radio.direct_sampling.is_some(), RadioOptions::Plain),
        ("--offset", radio.offset != 0.0, RadioOptions::Plain),
        ("--antenna", radio.antenna.is_some(), RadioOptions::WithFrontEnd),
        ("--bandwidth", radio.bandwidth.is_some(), RadioOptions::WithFrontEnd),
    ];
    let Some((option, _, needed)) = uses.into_iter().find(|&(_, is_given, needed)| is_given && controls < needed)
    else {
        return Ok(());
    };
    let takers: Vec<_> = SCHEMES.iter().filter(|scheme| scheme.controls >= needed).map(Scheme::prefix).collect();
    Err(BadOption(format!("{option} applies only to {}", takers.join(" and "))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_told_from_files() {
        let parsed = |spec| Address::parse(spec).map(|address| format!("{} {}", address.scheme.names[0], address.rest));
        for (spec, expected) in [("mic", "mic "), ("RtlTcp://pi/", "rtl_tcp pi"), ("soapy://a=b", "soapy a=b")] {
            assert_eq!(parsed(spec).as_deref(), Some(expected));
        }
        for spec in ["tcp", "tcp:1", "mic.wav", "C:\\a.wav"] {
            assert_eq!(parsed(spec), None);
        }
        assert!(example_addresses().all(|(spec, _)| parsed(spec).is_some()));
    }

    #[test]
    fn a_plain_tuner_takes_only_its_own_options() {
        let (address, plain) = (Address::parse("rtl_tcp://pi"), RadioSettings { offset: 1.0, ..Default::default() });
        assert!(check_radio_options(address.as_ref(), &plain).is_ok());
        let refusal = check_radio_options(address.as_ref(), &RadioSettings { antenna: Some("A"), ..plain });
        assert_eq!(refusal.unwrap_err().0, "--antenna applies only to soapy:");
    }
}
