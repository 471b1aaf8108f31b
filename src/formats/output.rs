//! Output files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use atomic_write_file::AtomicWriteFile;

/// File systems allow 255, and the new file first has a name that is 8 longer.
const LONGEST_NAME: usize = 247;

/// A path that has been checked before the work whose result it will hold.
#[derive(Clone, Debug)]
pub struct Output(PathBuf);

/// A file's new contents, safe on disk and not yet in its place. On Linux they have no name until
/// then, so not even a kill leaves them behind.
#[must_use]
pub struct Staged<'a>(&'a Output, Option<AtomicWriteFile>);

impl Output {
    pub fn new(path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        let output = Self(resolve(path));
        if output.0.is_file() && inputs.iter().any(|input| resolve(input) == output.0) {
            bail!("{} is the input or its recording, and would be overwritten. Choose another name", path.display());
        }
        if output.0.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            bail!("{} is a folder. Give a file name", path.display());
        }
        if !output.is_stream() {
            let name_bytes = output.0.file_name().map_or(0, |name| name.len());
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

    /// A command's optional outputs, of which no two may be one file.
    pub fn each<const N: usize>(paths: [&Option<PathBuf>; N], inputs: &[PathBuf]) -> Result<[Option<Self>; N]> {
        let mut outputs = [const { None::<Self> }; N];
        for (index, path) in paths.into_iter().enumerate() {
            let Some(path) = path else { continue };
            let output = Self::new(path, inputs)?;
            if !output.is_stream() && outputs.iter().flatten().any(|earlier| earlier.0 == output.0) {
                bail!("{} is named for two outputs, and one would be lost. Choose another name", path.display());
            }
            outputs[index] = Some(output);
        }
        Ok(outputs)
    }

    pub fn write(&self, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        self.stage(fill)?.commit()
    }

    /// For files that belong together: stage each, so that a failure replaces none, and then commit each.
    pub fn stage(&self, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<Staged<'_>> {
        let fill_file = |file: &File| -> Result<()> {
            let mut writer = BufWriter::new(file);
            fill(&mut writer)?;
            Ok(writer.flush()?)
        };
        let stage = || -> Result<_> {
            if self.is_stream() {
                return match fill_file(&File::create(&self.0)?) {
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
        options.open(&self.0)
    }

    fn cannot_write(&self) -> String {
        format!("cannot write {}", self.0.display())
    }

    /// Such as `/dev/stdout`, which a rename would replace.
    fn is_stream(&self) -> bool {
        fs::metadata(&self.0).is_ok_and(|metadata| !metadata.is_file())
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

/// One name for each file, whether it exists or not. Through a link, it is the file that is pointed to.
fn resolve(path: &Path) -> PathBuf {
    let in_real_folder = || Some(fs::canonicalize(Path::new(".").join(path.parent()?)).ok()?.join(path.file_name()?));
    fs::canonicalize(path).ok().or_else(in_real_folder).unwrap_or_else(|| path.to_owned())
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
}
