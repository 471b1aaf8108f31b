//! Sources that cannot be slowed down: sound cards, radios and sockets.
//!
//! Each kind is a `Link`. One thread, the `Feeder`, copies any link's samples into a ring buffer.

mod feeder;
mod intern;
mod net;
mod packets;
mod remote;
mod rtl_tcp;
mod rtl_tuner;
mod schemes;
mod settling;
mod soapy;
pub mod sound;
mod stages;
mod tuning;
mod udp;
mod zmq;
pub mod zmtp;

use std::time::Duration;

use anyhow::Result;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

pub(super) use feeder::Feeder;
pub use intern::intern;
pub use net::Peer;
pub use remote::{FrontEnd, Radio, Remote, Stage, Status};
pub(super) use schemes::check_radio_options;
pub use schemes::{Address, address_forms, example_addresses};
pub use stages::{MOST_GAIN, StageGains};
pub use tuning::{Branch, MOST_OFFSET, Tuning, parse_offset};

use self::settling::Settling;
use super::InputOptions;
use super::describe::Stated;

/// The longest that a link waits for samples, and so the longest that it can hold up a command.
const POLL: Duration = Duration::from_millis(50);

/// How the bytes that were just received follow those before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Flow {
    Unbroken,
    /// The sender stopped for a while, and there is no sign that anything was lost.
    AfterPause,
    /// Only the clock can tell how many samples were lost.
    AfterLoss,
    AfterLossOf {
        bytes: u64,
    },
}

/// One connection to a live source. An error from `receive` means that it is lost.
trait Link: Send {
    /// Adds to `bytes` whatever arrives within `POLL`, even part of a sample.
    fn receive(&mut self, bytes: &mut Vec<u8>) -> Result<Flow>;

    /// Tunes the radio, and returns the settings that it actually took.
    fn tune(&mut self, wanted: &Tuning) -> Result<Tuning> {
        Ok(*wanted)
    }

    /// Fills in what is known of a radio only once it is connected, or changes as it is tuned.
    fn report(&self, _radio: &mut Radio) {}

    /// How long a silence means that the peer is gone. `None` is for a peer that may pause.
    fn longest_silence(&self) -> Option<Duration> {
        None
    }

    /// How many samples from before a retune the radio may still hold, however long we wait.
    fn buffered_samples(&self) -> u64 {
        0
    }

    /// Says which of a new link's first samples to discard.
    fn first_settling(&self) -> Settling {
        Settling::default()
    }
}

/// A live source, and how to reach it again.
pub(super) struct Endpoint {
    pub name: String,
    pub stated: Stated,
    pub radio: Option<Radio>,
    pub warning: Option<String>,
    /// A link that is already open and tuned, to be used before connecting again.
    link: Option<Box<dyn Link>>,
    connect: Box<dyn FnMut() -> Result<Box<dyn Link>> + Send>,
}

impl Endpoint {
    fn new(name: String, stated: Stated, connect: impl FnMut() -> Result<Box<dyn Link>> + Send + 'static) -> Self {
        Self { name, stated, radio: None, warning: None, link: None, connect: Box::new(connect) }
    }

    /// Connects and tunes. `is_retuned` means that the tuning is new, so the settings that the radio takes are kept.
    fn open_link(&mut self, is_retuned: bool) -> Result<Box<dyn Link>> {
        let mut link = (self.connect)()?;
        if let Some(radio) = &mut self.radio {
            let tuned = link.tune(&radio.tuning);
            link.report(radio);
            let tuned = tuned?;
            if is_retuned {
                radio.tuning = tuned;
            }
        }
        Ok(link)
    }

    /// Connects now for a command, which must fail at once if nobody answers. A window connects later and keeps trying.
    fn connected_unless_watched(mut self, options: &InputOptions) -> Result<Self> {
        if !options.is_for_window {
            self.link = Some(self.open_link(false)?);
        }
        Ok(self)
    }
}

/// A sound card or a radio that is attached to this machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    /// The SOURCE that opens it.
    pub spec: String,
    pub label: String,
}

/// Lists the sound cards and the radios, or says why each kind cannot be listed. It may take seconds.
pub fn offers() -> [Result<Vec<Offer>>; 2] {
    [sound::offers(), soapy::offers()]
}

/// The time in UTC at which the first of `samples` was taken, if the last has just arrived.
pub fn time_before_now(samples: u64, rate: Option<f64>) -> DateTime {
    let age = rate.and_then(|rate| SignedDuration::try_from_secs_f64(samples as f64 / rate).ok()).unwrap_or_default();
    TimeZone::UTC.to_datetime(Timestamp::now().checked_sub(age).unwrap_or_else(|_| Timestamp::now()))
}
