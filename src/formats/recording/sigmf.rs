//! A SigMF recording, whose metadata says where its samples are.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Contents, Stated};
use crate::formats::sigmf::{Located, locate, sidecar_of, subject_of};

pub(super) fn read(path: &Path) -> Result<Contents> {
    let Located { meta, meta_path, data_path, data, warning } = locate(path)?;
    let unreadable = (meta.unreadable_annotations > 0)
        .then(|| format!("{} of its annotations are not valid SigMF, and are not shown", meta.unreadable_annotations));
    let first = meta.captures.first().copied().unwrap_or_default();
    Ok(Contents {
        stated: Stated {
            format: Some(meta.format),
            rate: meta.rate,
            center: first.center,
            start_time: first.time,
            is_utc: true,
            origin: Some("metadata"),
            ..Stated::default()
        },
        path: Some(data_path),
        data: data.start..data.end.saturating_sub(meta.trailing_bytes).max(data.start),
        captures: meta.captures.clone(),
        metadata: Some((meta, meta_path)),
        warnings: warning.into_iter().chain(unreadable).collect(),
        ..Contents::default()
    })
}

/// The metadata beside `path` that names it as its `core:dataset`.
pub(super) fn describing(path: &Path) -> Option<PathBuf> {
    let (meta_path, meta) = sidecar_of(path);
    let meta = meta?.ok().filter(|meta| meta.dataset.is_some())?;
    (subject_of(&meta_path, Some(&meta))?.file_name() == path.file_name()).then_some(meta_path)
}
