//! A sound input as a live source.

use std::time::Duration;

use anyhow::{Result, bail};

use super::AttachedSource;
use super::flow::{Flow, POLL};
use super::link::{Endpoint, Link};
use crate::audio::{self, Input, InputStream, RateTooLow};
use crate::formats::recording::Stated;
use crate::source::{BadOption, InputOptions};

impl Link for InputStream {
    fn receive(&mut self, bytes: &mut Vec<u8>) -> Result<Flow> {
        Ok(if InputStream::receive(self, bytes, POLL)? { Flow::AfterLoss } else { Flow::Unbroken })
    }

    fn longest_silence(&self) -> Option<Duration> {
        InputStream::longest_silence(self)
    }
}

pub(super) fn endpoint(name: &str, options: &InputOptions) -> Result<Endpoint> {
    // A build without sound reports that instead.
    if options.format.is_some() && cfg!(feature = "sound") {
        bail!(BadOption("a sound card gives its own type, so --format does not apply".into()));
    }
    let (input, info, stream) = Input::open(name, options.rate)
        .map_err(|error| if error.is::<RateTooLow>() { BadOption(error.to_string()).into() } else { error })?;
    let stated = Stated { format: Some(info.format), rate: Some(info.rate), ..Stated::default() };
    let endpoint = Endpoint::new(info.label, stated, move || Ok(Box::new(input.reopen()?)));
    Ok(Endpoint { link: Some(Box::new(stream)), ..endpoint })
}

pub(super) fn offers() -> Result<Vec<AttachedSource>> {
    let spec = |name: Option<String>| name.map_or("mic".into(), |name| format!("mic:{name}"));
    Ok(audio::list_inputs()?.into_iter().map(|(name, label)| AttachedSource { spec: spec(name), label }).collect())
}
