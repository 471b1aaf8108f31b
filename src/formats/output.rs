//! Output files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

/// A path as typed into a field, where no shell has dealt with a leading `~`.
pub fn expand_home(typed: &str) -> PathBuf {
    typed.strip_prefix("~/").zip(std::env::home_dir()).map_or_else(|| typed.into(), |(rest, home)| home.join(rest))
}

/// A path that has been checked before the work whose result it will hold.
#[derive(Clone, Debug)]
pub struct Output(PathBuf);

impl Output {
    pub fn new(path: &Path, inputs: &[&Path]) -> Result<Self> {
        // Through a link, the file that it points to is the one to replace.
        let resolved = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        if inputs.iter().any(|input| fs::canonicalize(input).is_ok_and(|input| input == resolved)) {
            bail!("{} is the input, and would be overwritten. Choose another name", path.display());
        }
        if resolved.is_dir() {
            bail!("{} is a folder. Give a file name", path.display());
        }
        let output = Self(resolved);
        if !output.is_stream() {
            output.temporary().with_context(|| {
                format!("cannot write {}. Choose a folder that exists and is writable", path.display())
            })?;
        }
        Ok(output)
    }

    pub fn write(&self, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let fill_file = |file: &File| -> Result<()> {
            let mut writer = BufWriter::new(file);
            fill(&mut writer)?;
            Ok(writer.flush()?)
        };
        let write = || -> Result<()> {
            if self.is_stream() {
                return fill_file(&File::create(&self.0)?);
            }
            let temporary = self.temporary()?;
            fill_file(temporary.as_file())?;
            temporary.as_file().sync_all()?;
            temporary.persist(&self.0)?;
            Ok(())
        };
        write().with_context(|| format!("cannot write {}", self.0.display()))
    }

    /// Such as `/dev/stdout`, which a rename would replace.
    fn is_stream(&self) -> bool {
        fs::metadata(&self.0).is_ok_and(|metadata| !metadata.is_file())
    }

    fn temporary(&self) -> std::io::Result<tempfile::NamedTempFile> {
        let folder = self.0.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        // Opening it ourselves gives it a new file's usual permissions, not a temporary file's private ones.
        tempfile::Builder::new().prefix(".wavefall").make_in(folder, |path| File::create_new(path))
    }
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

        assert!(Output::new(&folder.path().join("./out.txt"), &[&path]).is_err());
        assert!(Output::new(folder.path(), &[]).is_err());
        assert!(Output::new(&folder.path().join("missing/out.txt"), &[]).is_err());
    }
}
