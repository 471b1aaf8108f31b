//! `wavefall sources`: the sound cards and radios that can be listened to.

use anyhow::Result;
use serde_json::json;

use super::{print, warn};
use crate::source::live::{AttachedSource, offers};

#[derive(clap::Args)]
pub struct Arguments {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let [sound, radios] =
        offers().map(|found| found.inspect_err(|error| warn([format!("{error:#}")])).unwrap_or_default());
    if arguments.json {
        let list = |offers: &[AttachedSource]| {
            offers.iter().map(|offer| json!({"source": offer.spec, "name": offer.label})).collect::<Vec<_>>()
        };
        return print(format_args!("{:#}", json!({"sound": list(&sound), "radios": list(&radios)})));
    }
    let width = sound.iter().chain(&radios).map(|offer| offer.spec.chars().count()).max().unwrap_or(0);
    for (title, offers) in [("Sound", sound), ("Radios", radios)] {
        print(format_args!("{title}{}", if offers.is_empty() { ": none" } else { "" }))?;
        offers.iter().try_for_each(|offer| print(format_args!("  {:<width$}  {}", offer.spec, offer.label)))?;
    }
    Ok(())
}
