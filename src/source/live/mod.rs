//! Sources that cannot be slowed down: sound cards, radios and sockets.
//!
//! Each kind is a `Link`. One thread, the `Feeder`, runs any of them onto a tape.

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

/// One connection. An error means that it is lost.
trait Link: Send {
    /// Adds to `bytes` whatever arrives within `POLL`, even part of a sample.
    fn receive(&mut self, bytes: &mut Vec<u8>) -> Result<Flow>;

    /// Returns what the radio made of `wanted`.
    fn tune(&mut self, wanted: &Tuning) -> Result<Tuning> {
        Ok(*wanted)
    }

    /// Fills in what is known of a radio only once it is connected, or changes as it is tuned.
    fn report(&self, _radio: &mut Radio) {}

    /// For a peer that never pauses: the silence that means it is gone.
    fn longest_silence(&self) -> Option<Duration> {
        None
    }

    /// Samples from before a retune that may still be held back, however long we wait.
    fn buffered_samples(&self) -> u64 {
        0
    }

    /// What to leave out of a new link's samples.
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
    /// Already tuned.
    link: Option<Box<dyn Link>>,
    connect: Box<dyn FnMut() -> Result<Box<dyn Link>> + Send>,
}

impl Endpoint {
    fn new(name: String, stated: Stated, connect: impl FnMut() -> Result<Box<dyn Link>> + Send + 'static) -> Self {
        Self { name, stated, radio: None, warning: None, link: None, connect: Box::new(connect) }
    }

    /// `is_retuned` says that no radio has been given this tuning yet, so what comes of it is still to be learnt.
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

    /// A command fails at once if nobody answers. A window opens, says so, and keeps trying.
    fn connected_unless_watched(mut self, options: &InputOptions) -> Result<Self> {
        if !options.is_for_window {
            self.link = Some(self.open_link(false)?);
        }
        Ok(self)
    }
}

/// Something attached to this machine that can be listened to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    /// The SOURCE that opens it.
    pub spec: String,
    pub label: String,
}

/// The sound cards and the radios, or why each cannot be listed. It may take seconds.
pub fn offers() -> [Result<Vec<Offer>>; 2] {
    [sound::offers(), soapy::offers()]
}

/// In UTC: when the first of `samples` that have just arrived was taken.
pub fn time_before_now(samples: u64, rate: Option<f64>) -> DateTime {
    let age = rate.and_then(|rate| SignedDuration::try_from_secs_f64(samples as f64 / rate).ok()).unwrap_or_default();
    TimeZone::UTC.to_datetime(Timestamp::now().checked_sub(age).unwrap_or_else(|_| Timestamp::now()))
}
