//! Finds a recording's metadata and samples from any of its names.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::Meta;
use super::meta::check_length;
use crate::formats::bounded::SeekableTake;
use crate::formats::input::{ends_in, existing, open_input};

pub const META: &str = "sigmf-meta";
pub const DATA: &str = "sigmf-data";
const ARCHIVE: &str = "sigmf";
const MOST_ENTRIES: usize = 100_000;
/// The limit on all of an archive's headers. The tar crate reads a long name into memory, whatever length it claims.
const MOST_HEADER_BYTES: u64 = 256 << 20;

pub struct Located {
    pub meta: Meta,
    /// It is `None` if the metadata lies inside an archive.
    pub meta_path: Option<PathBuf>,
    pub data_path: PathBuf,
    /// Where the dataset lies in that file.
    pub data: Range<u64>,
    pub warning: Option<String>,
}

fn extended(path: &Path, extension: &str) -> PathBuf {
    PathBuf::from(OsString::from_iter([path.as_os_str(), ".".as_ref(), extension.as_ref()]))
}

/// The recording's file with `extension`, given either of its files or their stem. A stem may hold dots.
pub fn with_ending(path: &Path, extension: &str) -> PathBuf {
    if ends_in(path, &[META, DATA, ARCHIVE]) { path.with_extension(extension) } else { extended(path, extension) }
}

pub fn is_archive(path: &Path) -> bool {
    ends_in(path, &[ARCHIVE])
}

/// Whether `path` names a recording that has metadata, or claims to.
pub fn is_sigmf(path: &Path) -> bool {
    let has_meta = || existing(&with_ending(path, META)).is_some();
    ends_in(path, &[META])
        || (is_archive(path) && path.is_file())
        || ((ends_in(path, &[DATA]) || !path.is_file()) && has_meta())
}

/// Finds the SigMF metadata beside a file of another format. It returns its path, and its content if it exists.
pub fn sidecar_of(data: &Path) -> (PathBuf, Option<Result<Meta>>) {
    let read = |path: &Path| Meta::read(File::open(path)?);
    let own = extended(data, META);
    if own.is_file() {
        return (own.clone(), Some(read(&own)));
    }
    let shared = data.with_extension(META);
    let names_it = |meta: &Meta| meta.dataset.as_deref().map(AsRef::as_ref) == data.file_name();
    read(&shared).ok().filter(names_it).map_or((own, None), |meta| (shared, Some(Ok(meta))))
}

/// The file that the metadata at `path` describes, by what it says or else by its name. It need not exist yet.
pub fn subject_of(path: &Path, meta: Option<&Meta>) -> Option<PathBuf> {
    if let Some(name) = meta.and_then(|meta| meta.dataset.as_ref()) {
        return Some(dataset_of(path, name));
    }
    ends_in(path, &[META]).then(|| existing(&with_ending(path, DATA)).or_else(|| file_named_by(path)))?
}

/// `NAME.EXT`, for metadata that is called `NAME.EXT.sigmf-meta`.
fn file_named_by(meta_path: &Path) -> Option<PathBuf> {
    Some(meta_path.with_extension("")).filter(|file| file.extension().is_some() && file.is_file())
}

/// The file that `core:dataset` calls `name`. One that was renamed together with its metadata is still found.
fn dataset_of(meta_path: &Path, name: &str) -> PathBuf {
    let named = meta_path.with_file_name(name);
    existing(&named).or_else(|| file_named_by(meta_path)).unwrap_or(named)
}

/// Reads the metadata and finds the samples. It fails if either is missing, or the metadata is not valid.
pub fn locate(path: &Path) -> Result<Located> {
    if is_archive(path) && path.is_file() {
        return in_archive(path);
    }
    let named = with_ending(path, META);
    let meta_path = existing(&named).or(named.is_dir().then_some(named)).context("there is no such file")?;
    let file = open_input(&meta_path).context("its metadata")?;
    check_length(file.metadata()?.len())?;
    let meta = Meta::read(file)?;
    let wanted = match dataset_name(&meta)? {
        Some(name) => dataset_of(&meta_path, name),
        None => with_ending(&meta_path, DATA),
    };
    let Some(data_path) = existing(&wanted) else {
        ensure!(!meta.is_metadata_only, "it is metadata only, with no samples. Open the recording that it describes");
        bail!("its samples, {}, are missing. Keep the two files in one folder", wanted.display());
    };
    let data = 0..fs::metadata(&data_path)?.len();
    Ok(Located { meta, meta_path: Some(meta_path), data_path, data, warning: None })
}

/// Checks `core:dataset`, as a downloaded recording must not be able to point at the user's other files.
fn dataset_name(meta: &Meta) -> Result<Option<&str>> {
    let Some(stated) = &meta.dataset else { return Ok(None) };
    let name = stated.trim_start_matches("./");
    let is_plain = !name.contains('\\') && Path::new(name).file_name() == Some(name.as_ref());
    ensure!(is_plain, "its core:dataset, {stated:?}, is not a file in the same folder, and so is refused");
    Ok(Some(name))
}

fn in_archive(path: &Path) -> Result<Located> {
    const DAMAGED: &str = "it is not a plain tar archive. If it is compressed, unpack it first";
    let mut file = open_input(path)?;
    let length = file.metadata()?.len();
    let mut files: Vec<(PathBuf, Option<Range<u64>>)> = Vec::new();
    let mut archive = tar::Archive::new(SeekableTake((&file).take(MOST_HEADER_BYTES)));
    for (count, entry) in archive.entries_with_seek().context(DAMAGED)?.enumerate() {
        ensure!(count < MOST_ENTRIES, "it has more than the limit of {MOST_ENTRIES} entries");
        // A copy that was cut short still holds what came before the cut.
        let Ok(entry) = entry else { break };
        let (kind, start) = (entry.header().entry_type(), entry.raw_file_position());
        let place = start.min(length)..start.saturating_add(entry.size()).min(length);
        let name = entry.path()?.to_string_lossy().to_lowercase();
        files.push((name.into(), (kind.is_file() || kind.is_contiguous()).then_some(place)));
    }
    ensure!(archive.into_inner().0.limit() > 0, "its headers are over the limit of {} MiB", MOST_HEADER_BYTES >> 20);
    ensure!(!files.is_empty(), DAMAGED);

    // macOS adds a `._` file beside each real one.
    let is_real = |name: &Path| name.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b"._"));
    let mut metas = files
        .iter()
        .filter(|(name, _)| ends_in(name, &[META]) && is_real(name))
        .filter_map(|(name, at)| Some((name, at.clone()?)));
    let (name, place) = metas.next().context("it holds no .sigmf-meta file")?;
    file.seek(SeekFrom::Start(place.start))?;
    check_length(place.end - place.start)?;
    let meta = Meta::read(file.take(place.end - place.start))?;
    let wanted =
        dataset_name(&meta)?.map_or(name.with_extension(DATA), |data| name.with_file_name(data.to_lowercase()));
    let same = |name: &Path| {
        name.components()
            .filter(|part| part.as_os_str() != ".")
            .map(|part| part.as_os_str().to_owned())
            .collect::<PathBuf>()
    };
    let (_, data) = files.iter().find(|(name, _)| same(name) == same(&wanted)).with_context(|| {
        format!("it lacks {}, or holds it as a sparse file. Unpack it first, if so", wanted.display())
    })?;
    let data = data.clone().context("its samples are stored as a link or a sparse file. Unpack it first")?;
    let others = metas.count();
    let warning = (others > 0).then(|| {
        format!("it holds {} recordings, and {} is shown. Unpack it to open the others", others + 1, name.display())
    });
    Ok(Located { meta, meta_path: None, data_path: path.into(), data, warning })
}
