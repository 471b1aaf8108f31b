//! Which streams there are, which one to follow, and what it holds.

use std::collections::BTreeMap;
use std::fmt;
use std::net::SocketAddr;
use std::str::FromStr;

use anyhow::{Result, bail};

use super::layout::looks_swapped;
use super::{Body, Context, Follower, Layout, Packet};
use crate::dsp::sample::SampleFormat;
use crate::formats::recording::Stated;
use crate::formats::usage::Usage;

const MOST_STREAMS: usize = 1024;
const MOST_LISTED: usize = 8;
/// How much of a stream's first payloads is kept, to tell the order of their bytes.
const EXCERPT_BYTES: usize = 8192;

/// A stream's number. In a capture, streams that go to different addresses may share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct StreamName {
    pub id: u32,
    pub destination: Option<SocketAddr>,
}

impl fmt::Display for StreamName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.id)?;
        self.destination.map_or(Ok(()), |address| write!(formatter, "@{address}"))
    }
}

impl FromStr for StreamName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (id, destination) = text.split_once('@').map_or((text, None), |(id, address)| (id, Some(address)));
        let hexadecimal = id.strip_prefix("0x").or(id.strip_prefix("0X"));
        let id = hexadecimal.map_or_else(|| id.parse(), |digits| u32::from_str_radix(digits, 16));
        let name = id.ok().zip(destination.map(str::parse).transpose().ok());
        name.map(|(id, destination)| Self { id, destination }).ok_or_else(|| {
            "expected a stream's number, as in 7 or 0x1f, or that and an address: 7@10.0.0.2:4991".into()
        })
    }
}

/// What the user has said of the packets.
#[derive(Clone, Copy, Debug, Default)]
pub struct Choice {
    pub stream: Option<StreamName>,
    /// The type of the payloads, in place of what context packets say.
    pub format: Option<SampleFormat>,
    pub rate: Option<f64>,
}

#[derive(Default)]
struct Findings {
    data_packets: u64,
    /// Whether its data packets have no number, so that any context packet may be theirs.
    is_nameless: bool,
    /// The first value of each field.
    context: Context,
    excerpt: Vec<u8>,
}

#[derive(Default)]
pub struct Survey {
    streams: BTreeMap<StreamName, Findings>,
}

/// The stream that a survey has chosen.
#[derive(Clone)]
pub struct Stream {
    name: StreamName,
    is_nameless: bool,
    /// What its first context packets say.
    pub context: Context,
    is_swapped: bool,
    choice: Choice,
    /// Its name as short as it can be, and the same for the streams that were passed over.
    pub label: StreamName,
    pub others: Vec<StreamName>,
}

impl Survey {
    /// Notes a packet. It fails if the streams are too many.
    pub fn add(&mut self, packet: &Packet<'_>, destination: Option<SocketAddr>) -> Result<()> {
        let name = StreamName { id: packet.stream.unwrap_or(0), destination };
        match packet.body {
            Body::Data(payload) => {
                let findings = self.streams.entry(name).or_default();
                (findings.data_packets, findings.is_nameless) = (findings.data_packets + 1, packet.stream.is_none());
                // Silence says nothing of the order of bytes.
                if findings.excerpt.len() < EXCERPT_BYTES && payload.bytes.iter().any(|&byte| byte != 0) {
                    findings.excerpt.extend(payload.bytes.iter().take(EXCERPT_BYTES));
                }
            }
            Body::Context(fields) => {
                if let Some(context) = Context::parse(fields, packet.is_difi) {
                    let findings = self.streams.entry(name).or_default();
                    let is_first = findings.context == Context::default();
                    findings.context = if is_first { context } else { context.updated_by(&findings.context) };
                }
            }
            Body::Other => {}
        }
        if self.streams.len() > MOST_STREAMS {
            bail!("it has more streams than the limit of {MOST_STREAMS}");
        }
        Ok(())
    }

    pub fn data_packets(&self) -> u64 {
        self.streams.values().map(|findings| findings.data_packets).sum()
    }

    fn with_data(&self) -> impl Iterator<Item = (&StreamName, &Findings)> + Clone {
        self.streams.iter().filter(|(_, findings)| findings.data_packets > 0)
    }

    fn context_of(&self, name: &StreamName, findings: &Findings) -> Context {
        if !findings.is_nameless {
            return findings.context;
        }
        let beside = self.streams.iter().filter(|(other, _)| other.destination == name.destination);
        beside.fold(findings.context, |known, (_, other)| other.context.updated_by(&known))
    }

    /// The address is left out where the number alone tells the stream from the others.
    fn label_of(&self, name: &StreamName) -> StreamName {
        let namesakes = self.with_data().filter(|(other, _)| other.id == name.id).count();
        StreamName { destination: name.destination.filter(|_| namesakes > 1), ..*name }
    }

    /// The streams that `choice` allows, by rising number, with what is known of each.
    fn candidates(&self, choice: Choice) -> impl Iterator<Item = (&StreamName, &Findings, Context)> {
        let is_allowed = move |name: &StreamName| {
            choice.stream.is_none_or(|wanted| wanted == *name || wanted == StreamName { destination: None, ..*name })
        };
        let allowed = self.with_data().filter(move |(name, _)| is_allowed(name));
        allowed.map(|(name, findings)| (name, findings, self.context_of(name, findings)))
    }

    /// Whether the type and the rate are known of the first stream that `choice` allows, so that `choose` takes that.
    pub fn is_settled(&self, choice: Choice) -> bool {
        self.candidates(choice).next().is_some_and(|(.., context)| {
            context.rate.is_some() && (context.format.is_some() || choice.format.is_some())
        })
    }

    /// Chooses the stream with the lowest number, of those with a stated type if there are any. It fails if no stream
    /// that `choice` allows has data.
    pub fn choose(&self, choice: Choice) -> Result<Stream> {
        let is_untyped = |context: &Context| choice.format.is_none() && context.format.is_none();
        let chosen = self.candidates(choice).min_by_key(|(.., context)| (is_untyped(context), context.rate.is_none()));
        let mut others: Vec<_> = self.with_data().map(|(name, _)| self.label_of(name)).collect();
        let Some((name, findings, context)) = chosen else {
            match choice.stream.filter(|_| !others.is_empty()) {
                Some(wanted) => bail!(Usage(format!("it has no stream {wanted}, only {}", list(&others)))),
                None => bail!("it has no VITA-49 data packets"),
            }
        };
        let label = self.label_of(name);
        others.retain(|other| *other != label);
        let is_swapped = choice.format.is_none() && looks_swapped(&findings.excerpt);
        Ok(Stream { name: *name, is_nameless: findings.is_nameless, context, is_swapped, choice, label, others })
    }
}

fn list(names: &[StreamName]) -> String {
    let listed: Vec<_> = names.iter().take(MOST_LISTED).map(StreamName::to_string).collect();
    listed.join(", ") + if names.len() > MOST_LISTED { " and more" } else { "" }
}

impl Stream {
    /// Whether a packet is this stream's.
    pub fn owns(&self, packet: &Packet<'_>, destination: Option<SocketAddr>) -> bool {
        let is_any_context = self.is_nameless && matches!(packet.body, Body::Context(_));
        destination == self.name.destination && (is_any_context || packet.stream.unwrap_or(0) == self.name.id)
    }

    /// The layout while `context` holds, or `None` if nothing says what it is. It fails if that one is not read.
    pub fn layout_under(&self, context: &Context) -> Result<Option<Layout>> {
        match self.choice.format {
            Some(format) => Ok(Some(Layout::Named(format))),
            None => context.format.map(|format| Layout::of(format, self.is_swapped)).transpose(),
        }
    }

    /// What is known at the start. `layout` is the first, and `holder` is the type that the samples are unpacked to.
    pub fn stated(&self, layout: &Layout, holder: SampleFormat) -> Stated {
        Stated {
            format: Some(holder),
            rate: self.context.rate,
            center: self.context.center(holder.complex),
            is_utc: true,
            origin: Some("context packets"),
            coding: layout.bits().map(|bits| (if holder.encoding.is_float() { "float" } else { "pcm" }, Some(bits))),
            stream: Some(self.label),
            ..Stated::default()
        }
    }

    pub fn follower(&self, layout: Layout, holder: SampleFormat) -> Follower {
        Follower::new(self.context, layout, holder, self.is_swapped, self.choice.rate)
    }

    /// What the user should know of how the stream is read. Each is a clause about "it".
    pub fn warnings(&self, layout: &Layout) -> Vec<String> {
        let passed_over = (self.choice.stream.is_none_or(|wanted| wanted != self.label) && !self.others.is_empty())
            .then(|| format!("stream {} is read. --stream picks another: {}", self.label, list(&self.others)));
        let swapped = (self.is_swapped && layout.bits() == Some(16)).then(|| {
            "its samples look little-endian, as gr-difi sends them, and are read so. --format overrides that".into()
        });
        passed_over.into_iter().chain(swapped).collect()
    }
}
