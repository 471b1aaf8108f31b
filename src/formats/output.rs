//! Output files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use atomic_write_file::AtomicWriteFile;

use super::file_type::FileType;
use super::usage::Usage;

/// File systems allow 255 bytes in a name, and the temporary file's name is 8 longer.
const LONGEST_NAME: usize = 247;
/// How many symbolic links in a row are followed, as on Linux.
const MOST_LINKS: usize = 40;

/// A path that has been checked before the work whose result it will hold.
#[derive(Clone, Debug)]
pub struct Output {
    /// The path as it was given, which may be a link to `path`.
    name: PathBuf,
    path: PathBuf,
    /// The descriptor behind a name such as `/dev/stdout`. Any file behind that is the shell's, and is only appended
    /// to.
    descriptor: Option<u32>,
}

/// A file's new contents, safe on disk and not yet in its place. On Linux they have no name until
/// then, so not even a kill leaves them behind.
#[must_use]
pub struct Staged<'a>(&'a Output, Option<AtomicWriteFile>);

impl Output {
    /// Fails if `path` cannot be written, is a folder, or is one of `inputs`. It changes no file.
    pub fn new(path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        let (file, descriptor) = (resolve(path), descriptor_behind(path));
        if file.is_file() && inputs.iter().any(|input| resolve(input) == file) {
            bail!("{} is the input or its recording, and would be overwritten. Choose another name", path.display());
        }
        let output =
            Self { name: path.to_owned(), path: if descriptor.is_some() { path.to_owned() } else { file }, descriptor };
        if output.path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            bail!("{} is a folder. Give a file name", path.display());
        }
        if descriptor.is_some() {
            ensure!(path.exists(), "cannot write {}, as it is not open", path.display());
        } else if !output.is_stream() {
            ensure!(!output.path.is_symlink(), "{} is a link that goes round in a circle", path.display());
            let name_bytes = output.path.file_name().map_or(0, |name| name.len());
            ensure!(
                name_bytes <= LONGEST_NAME,
                "{} is over the limit of {LONGEST_NAME} bytes in a name",
                path.display()
            );
            output.begin().with_context(|| {
                format!("cannot write {}. Choose a folder that exists and is writable", path.display())
            })?;
        }
        Ok(output)
    }

    /// Checks a command's optional outputs, each against the types that it can have. It also fails if two are one file.
    pub fn each<const N: usize>(
        paths: [(&Option<PathBuf>, &[FileType]); N],
        inputs: &[PathBuf],
    ) -> Result<[Option<Self>; N]> {
        let mut outputs = [const { None::<Self> }; N];
        for (index, (path, offered)) in paths.into_iter().enumerate() {
            let Some(path) = path else { continue };
            let output = Self::new(path, inputs)?;
            if outputs.iter().flatten().any(|earlier| earlier.clashes_with(&output)) {
                bail!("{} is named for two outputs, and one would be lost. Choose another name", path.display());
            }
            output.file_type(offered)?;
            outputs[index] = Some(output);
        }
        Ok(outputs)
    }

    pub fn name(&self) -> &Path {
        &self.name
    }

    /// The type in `offered` that its name asks for, or else the first. It fails if its name, or that of the file
    /// behind a link, asks for another.
    pub fn file_type(&self, offered: &[FileType]) -> Result<FileType, Usage> {
        let given = FileType::named_by(&self.name, offered)?;
        let behind = FileType::named_by(&self.path, given.as_ref().map_or(offered, std::slice::from_ref))?;
        Ok(given.or(behind).unwrap_or(offered[0]))
    }

    fn clashes_with(&self, other: &Self) -> bool {
        !(self.is_stream() && other.is_stream()) && resolve(&self.path) == resolve(&other.path)
    }

    /// Replaces the file with what `fill` writes. If that fails, the old file stays.
    pub fn write(&self, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        self.stage(fill)?.commit()
    }

    /// Writes the new contents without putting them in place. Stage all the files that belong together before
    /// committing any, so that a failure replaces none. A stream is written at once.
    pub fn stage(&self, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<Staged<'_>> {
        let fill_file = |file: &File| -> Result<()> {
            let mut writer = BufWriter::new(file);
            fill(&mut writer)?;
            Ok(writer.flush()?)
        };
        let stage = || -> Result<_> {
            if self.is_stream() {
                return match fill_file(&self.open_stream()?) {
                    // The reader, such as `head`, has all that it wants.
                    Err(error) if is_closed_pipe(&error) => Ok(None),
                    outcome => outcome.map(|()| None),
                };
            }
            let new = self.begin()?;
            fill_file(new.as_file())?;
            new.sync_all()?;
            Ok(Some(new))
        };
        Ok(Staged(self, stage().with_context(|| self.cannot_write())?))
    }

    fn begin(&self) -> io::Result<AtomicWriteFile> {
        #[cfg_attr(not(unix), allow(unused_mut))]
        let mut options = AtomicWriteFile::options();
        // Network drives and containers refuse a change of owner even to root.
        #[cfg(unix)]
        atomic_write_file::unix::OpenOptionsExt::preserve_owner(&mut options, false);
        options.open(&self.path)
    }

    fn open_stream(&self) -> io::Result<File> {
        #[cfg(unix)]
        use std::os::fd::AsFd;
        match self.descriptor {
            // A copy shares the position, so what the shell writes next comes after.
            #[cfg(unix)]
            Some(1) => io::stdout().as_fd().try_clone_to_owned().map(File::from),
            #[cfg(unix)]
            Some(2) => io::stderr().as_fd().try_clone_to_owned().map(File::from),
            _ => File::options().append(true).open(&self.path),
        }
    }

    fn cannot_write(&self) -> String {
        format!("cannot write {}", self.path.display())
    }

    /// Whether it is something that a rename must not replace, such as a pipe.
    pub fn is_stream(&self) -> bool {
        self.descriptor.is_some() || fs::metadata(&self.path).is_ok_and(|metadata| !metadata.is_file())
    }
}

impl Staged<'_> {
    pub fn commit(self) -> Result<()> {
        self.1.map_or(Ok(()), AtomicWriteFile::commit).with_context(|| self.0.cannot_write())
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

/// The canonical name of a file, whether it exists or not. Links are followed.
fn resolve(path: &Path) -> PathBuf {
    fs::canonicalize(path).ok().or_else(|| hops(path).last()).unwrap_or_else(|| path.to_owned())
}

/// `path` and each link's target in turn, with no link left among their folders.
fn hops(path: &Path) -> impl Iterator<Item = PathBuf> {
    let in_real_folder =
        |path: &Path| Some(fs::canonicalize(Path::new(".").join(path.parent()?)).ok()?.join(path.file_name()?));
    let follow = move |link: &PathBuf| {
        let target = link.parent()?.join(fs::read_link(link).ok()?);
        in_real_folder(&target).or(Some(target))
    };
    std::iter::successors(in_real_folder(path), follow).take(MOST_LINKS)
}

fn descriptor_behind(path: &Path) -> Option<u32> {
    let folder = fs::canonicalize("/dev/fd").ok()?;
    hops(path).find(|hop| hop.parent() == Some(&folder))?.file_name()?.to_str()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out.txt");
        let output = Output::new(&path, &[]).unwrap();
        output.write(|file| Ok(file.write_all(b"old")?)).unwrap();
        let failing = |file: &mut dyn Write| {
            file.write_all(&[0; 100_000])?;
            bail!("interrupted")
        };
        assert!(output.write(failing).is_err());
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);

        assert!(Output::new(&folder.path().join("./out.txt"), std::slice::from_ref(&path)).is_err());
        assert!(Output::new(folder.path(), &[]).is_err());
        assert!(Output::new(&folder.path().join("new/"), &[]).is_err());
        assert!(Output::new(&folder.path().join("missing/out.txt"), &[]).is_err());
    }

    #[test]
    fn the_longest_name_is_written_and_a_longer_one_refused() {
        let folder = tempfile::tempdir().unwrap();
        let named = |length| Output::new(&folder.path().join("n".repeat(length)), &[]);
        named(247).unwrap().write(|_| Ok(())).unwrap();
        assert!(named(248).unwrap_err().to_string().contains("limit of 247 bytes"));
    }

    #[cfg(unix)]
    #[test]
    fn a_link_stays_and_its_target_is_made() {
        let folder = tempfile::tempdir().unwrap();
        let [link, target, circle] = ["link", "target", "circle"].map(|name| folder.path().join(name));
        std::os::unix::fs::symlink("target", &link).unwrap();
        Output::new(&link, &[]).unwrap().write(|file| Ok(file.write_all(b"new")?)).unwrap();
        assert!(link.is_symlink() && fs::read(target).unwrap() == b"new");

        std::os::unix::fs::symlink("circle", &circle).unwrap();
        assert!(Output::new(&circle, &[]).is_err());
    }
}
