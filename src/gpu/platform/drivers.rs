//! The drivers that the OpenCL loader would load, and making it load only some of them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use derive_more::Display;

use super::loader_variables;

const FOLDER: &str = "OCL_ICD_VENDORS";
const LIBRARIES: &str = "OCL_ICD_FILENAMES";

#[derive(Clone, Debug, PartialEq, Eq, Display)]
pub enum Driver {
    /// An `.icd` file, and the library that it names.
    #[display("{library} ({})", file.display())]
    Registered { file: PathBuf, library: String },
    /// A library in the loader's variable.
    #[display("{}", _0.display())]
    Named(PathBuf),
}

impl Driver {
    /// Empty where the loader has no such list: on Windows and macOS, and when it is given one driver alone.
    pub fn installed() -> Vec<Self> {
        if cfg!(any(windows, target_os = "macos")) {
            return Vec::new();
        }
        let chosen = [FOLDER, "OPENCL_VENDOR_PATH"].into_iter().filter_map(env::var_os).find(|path| !path.is_empty());
        let entries = fs::read_dir(chosen.unwrap_or("/etc/OpenCL/vendors".into())).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
        files.retain(|file| file.extension().is_some_and(|ending| ending == "icd"));
        files.sort();
        let registered = files.into_iter().filter_map(|file| {
            Some(Self::Registered { library: fs::read_to_string(&file).ok()?.trim().to_owned(), file })
        });
        let libraries = loader_variables().find(|(name, _)| *name == LIBRARIES).unwrap_or_default().1;
        let named = env::split_paths(&libraries).filter(|path| !path.as_os_str().is_empty()).map(Self::Named);
        named.chain(registered).collect()
    }

    pub fn library(&self) -> &Path {
        match self {
            Self::Registered { library, .. } => Path::new(library),
            Self::Named(library) => library,
        }
    }

    /// Why each driver that the loader has passed over in silence cannot be loaded. Call it after listing the devices.
    pub fn load_errors() -> Vec<String> {
        let error_of = |driver: Self| {
            // SAFETY: the loader has already tried this library, so it runs no code that has not run before.
            let error = unsafe { libloading::Library::new(driver.library()) }.map(std::mem::forget).err()?;
            Some(format!("the OpenCL driver {driver} cannot be loaded: {error}"))
        };
        Self::installed().into_iter().filter_map(error_of).collect()
    }

    /// The variables with which the loader loads only `drivers`. `folder` is empty, and must outlive their use.
    pub fn only(drivers: &[Self], folder: &Path) -> io::Result<Vec<(&'static str, OsString)>> {
        let mut libraries = Vec::new();
        for driver in drivers {
            match driver {
                Self::Registered { file, library } => {
                    fs::write(folder.join(file.file_name().unwrap_or_default()), format!("{library}\n"))?;
                }
                Self::Named(library) => libraries.push(library),
            }
        }
        // Older Khronos loaders put a file's name straight after the folder's, so it ends in a separator.
        Ok(vec![(FOLDER, folder.join("").into()), (LIBRARIES, env::join_paths(libraries).map_err(io::Error::other)?)])
    }
}
