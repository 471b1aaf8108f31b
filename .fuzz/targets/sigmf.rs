//! SigMF: metadata beside its samples, or an archive. The last byte chooses the options.

#![no_main]

use std::path::Path;

use wavefall::formats::sigmf::{Annotation, Meta, locate};
use wavefall::source::Source;
use wavefall_fuzz::{Scratch, check_recording, options_from};

const TAR_BLOCK: usize = 512;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&options, bytes)) = bytes.split_last() else { return };
    let scratch = Scratch::default();
    if bytes.get(257..262) == Some(b"ustar") {
        check(&scratch.write("a.sigmf", &with_checksums(bytes)), bytes.len(), options);
    } else if let Ok(meta) = Meta::read(bytes) {
        assert!(meta.captures.is_sorted_by_key(|capture| capture.start));
        assert!(meta.annotations.iter().all(|annotation| annotation.samples.start <= annotation.samples.end));
        let samples: Vec<u8> = (0..=250).cycle().take(1001).collect();
        scratch.write("a.sigmf-data", &samples);
        check(&scratch.write("a.sigmf-meta", bytes), samples.len(), options);
    }
});

/// Mutations would otherwise all stop at tar's checksum.
fn with_checksums(archive: &[u8]) -> Vec<u8> {
    let mut archive = archive.to_vec();
    for header in archive.as_chunks_mut::<TAR_BLOCK>().0.iter_mut().filter(|block| &block[257..262] == b"ustar") {
        header[148..156].fill(b' ');
        let sum: u32 = header.iter().copied().map(u32::from).sum();
        header[148..155].copy_from_slice(format!("{sum:06o}\0").as_bytes());
    }
    archive
}

fn check(path: &Path, stored_bytes: usize, options: u8) {
    let Ok(located) = locate(path) else { return };
    assert_eq!(located.data_path.parent(), path.parent(), "the samples are in another folder");
    // Metadata may name itself as its samples.
    let stored_bytes = stored_bytes.max(path.metadata().unwrap().len() as usize);
    assert!(located.data.start <= located.data.end && located.data.end <= stored_bytes as u64);

    let open = || Source::open(path.as_ref(), &options_from(options));
    let Ok(mut source) = open() else { return };
    check_recording(&mut source, Some(stored_bytes)).expect("a recording that opens reads");

    let before = source.handle.annotations.as_ref().unwrap();
    let new = Annotation { samples: 0..1, band: None, label: "\u{1}added".into() };
    if !located.data_path.ends_with("a.sigmf-meta") && source.handle.annotate(before.home(), [new.clone()]).is_ok() {
        let after = open().expect("annotating spoilt it").handle.annotations.unwrap();
        assert!(after.during(0..1).any(|annotation| *annotation == new), "the new annotation is lost");
        assert!(after.count() >= before.count(), "old annotations are lost");
    }
}
