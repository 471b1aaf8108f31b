//! Public recordings, where a folder of them lies beside the checkout. They are not part of the project.

use std::path::PathBuf;

use wavefall::source::{InputOptions, Source};

use crate::program::Desk;
use crate::sources::open;

#[test]
#[cfg_attr(not(has_public_recordings), ignore = "it needs the folder of public recordings")]
fn public_recordings_read_as_expected() {
    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../shared/recordings");
    let table = std::fs::read_to_string(folder.join("expected.tsv")).unwrap();
    let desk = Desk::new();
    for line in table.lines().skip(1) {
        let [name, options, facts @ .., peak_hz, peak_dbfs] = &line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let info = desk.run_on(&format!("info --json {options}"), &folder.join(name)).json();
        for (key, expected) in ["sample_rate", "center_frequency", "channels", "complex", "samples"].iter().zip(facts) {
            // Decoders trim lossy audio differently, so the table gives it no length.
            if *key != "samples" || !expected.is_empty() {
                assert_eq!(info[key].to_string().replace("null", ""), *expected, "{name}: {key}");
            }
        }
        if let (Ok(frequency), Ok(level)) = (peak_hz.parse::<f64>(), peak_dbfs.parse::<f64>()) {
            let peak = desk.run_on(&format!("spectrum --fft 1024 {options}"), &folder.join(name)).peak();
            assert!((peak.0 - frequency).abs() < 0.002 && (peak.1 - level).abs() < 0.02, "{name}: {peak:?}");
        }
    }
}

#[test]
#[cfg_attr(not(has_public_recordings), ignore = "it needs the folder of public recordings")]
fn the_difi_consortiums_captures_read_as_expected() {
    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../shared/recordings/difi");
    for (name, rate, samples, gaps) in [
        ("Example1_1Msps_8bits.pcapng", 1e6, 72_000, vec![]),
        ("Example3_500Msps_8bits.pcapng", 5e8, 447_200, vec![(51 * 4472, 6 * 4472)]),
    ] {
        let Source { info, handle, .. } = &open(folder.join(name), InputOptions::default());
        assert_eq!((info.rate, info.center, info.samples), (Some(rate), Some(1.95e9), Some(samples)));
        let later = handle.segments.during(0..samples).split_off(1);
        assert_eq!(later.iter().map(|segment| (segment.start, segment.unrecorded)).collect::<Vec<_>>(), gaps);
    }
}
