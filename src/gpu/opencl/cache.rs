//! Compiled programs on disk, and the verdicts on them.
//!
//! An entry is named after its source, options and device. It holds a checksum of the binary and
//! the driver's version, so a damaged or stale entry never reaches the driver and is rebuilt.
//!
//! OpenCL does not describe the arguments of a program that is loaded as a binary. So a line of JSON with their kinds
//! comes before the binary.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, fs};

use sha2::{Digest as _, Sha256};

use super::{Context, Device, Program, ProgramSource};
use crate::gpu::Result;

const CHECKSUM_BYTES: usize = 32;
const NAME_BYTES: usize = 16;
/// Each saved version of a user's kernels is another entry, so the oldest must go at some point.
const MOST_BYTES: u64 = 256 << 20;

pub(super) type Digest = [u8; CHECKSUM_BYTES];

static IS_OFF: AtomicBool = AtomicBool::new(false);

/// `WAVEFALL_CACHE_DIR`, or else the platform's usual place.
pub fn user_cache_folder() -> Option<PathBuf> {
    let chosen = env::var_os("WAVEFALL_CACHE_DIR").filter(|path| !path.is_empty()).map(PathBuf::from);
    chosen.or_else(|| Some(directories::ProjectDirs::from("", "", "wavefall")?.cache_dir().to_owned()))
}

pub struct ProgramCache {
    folder: PathBuf,
}

impl ProgramCache {
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    pub fn for_user() -> Option<Self> {
        let folder = user_cache_folder().filter(|_| !IS_OFF.load(Ordering::Relaxed))?;
        Some(Self::at(folder.join("programs")))
    }

    /// From now on this process neither reads nor writes the user's compiled programs.
    pub fn turn_off() {
        IS_OFF.store(true, Ordering::Relaxed);
    }

    pub fn build(&self, context: &Context, source: &ProgramSource) -> Result<Program> {
        let (device, key) = (context.device(), key_of(context.device(), source));
        if let Some(entry) = self.read(&key, device)
            && let Some(end) = entry.iter().position(|&byte| byte == b'\n')
            && let Ok(signatures) = serde_json::from_slice(&entry[..end])
            // SAFETY: the checksum shows that this version of this driver produced these bytes and signatures.
            && let Ok(program) = unsafe { Program::from_binary(context, source, &entry[end + 1..], signatures) }
        {
            program.built.binary_digest.get_or_init(|| digest([&entry[end + 1..]]));
            return Ok(program);
        }
        let program = Program::compile(context, source)?;
        if let Some(binary) = program.binary().ok().filter(|binary| !binary.is_empty())
            && let Some(signatures) = program.signatures().ok().and_then(|found| serde_json::to_vec(&found).ok())
        {
            program.built.binary_digest.get_or_init(|| digest([&binary[..]]));
            self.write(&key, device, &[signatures, binary].join(&b'\n'));
        }
        Ok(program)
    }

    /// The next process to want this program compiles it again.
    pub fn discard(&self, device: &Device, source: &ProgramSource) {
        let _ = fs::remove_file(self.path(&key_of(device, source)));
    }

    /// `None` unless this version of the driver wrote the entry, and it is whole.
    pub(super) fn read(&self, key: &Digest, device: &Device) -> Option<Vec<u8>> {
        let path = self.path(key);
        let entry = fs::read(&path).ok()?;
        let (stored, content) = entry.split_at_checked(CHECKSUM_BYTES)?;
        (stored == checksum(&path, device, content)).then(|| content.to_vec())
    }

    pub(super) fn write(&self, key: &Digest, device: &Device, content: &[u8]) {
        // A cache that cannot be written only costs time.
        let _ = self.write_entry(&self.path(key), device, content);
    }

    fn path(&self, key: &Digest) -> PathBuf {
        self.folder.join(key[..NAME_BYTES].iter().map(|byte| format!("{byte:02x}")).collect::<String>())
    }

    fn write_entry(&self, path: &Path, device: &Device, binary: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&checksum(path, device, binary))?;
        file.write_all(binary)?;
        file.persist(path)?;
        self.drop_oldest()
    }

    fn drop_oldest(&self) -> io::Result<()> {
        let describe = |entry: fs::DirEntry| {
            let facts = entry.metadata().ok()?;
            is_entry(&entry.file_name()).then_some((facts.modified().ok()?, facts.len(), entry.path()))
        };
        let mut entries: Vec<_> = fs::read_dir(&self.folder)?.flatten().filter_map(describe).collect();
        entries.sort();
        let mut newer_bytes = 0;
        for (_, bytes, path) in entries.into_iter().rev() {
            newer_bytes += bytes;
            if newer_bytes > MOST_BYTES {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}

fn key_of(device: &Device, source: &ProgramSource) -> Digest {
    digest([&device.platform, &device.name, &source.build_options(), &source.text].map(String::as_bytes))
}

/// The user may have pointed the cache at a folder that holds other things.
fn is_entry(name: &OsStr) -> bool {
    name.len() == 2 * NAME_BYTES && name.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit)
}

fn checksum(path: &Path, device: &Device, binary: &[u8]) -> Digest {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    digest([name, device.platform_version.as_bytes(), device.driver_version.as_bytes(), binary])
}

pub(super) fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Digest {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}
