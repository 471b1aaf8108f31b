//! The source behind each program and kernel, so that a record holds those that its calls use.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use parking_lot::Mutex;

use super::LOG;
use super::shim::Raw;

/// Both maps are by handle.
#[derive(Default)]
pub struct Programs {
    made: usize,
    programs: BTreeMap<usize, TracedProgram>,
    kernels: BTreeMap<usize, (String, Raw)>,
}

struct TracedProgram {
    file: String,
    text: String,
}

pub static PROGRAMS: LazyLock<Mutex<Programs>> = LazyLock::new(Mutex::default);

impl Programs {
    /// Returns the name of its file.
    pub fn add(&mut self, program: Raw, text: String) -> String {
        self.made += 1;
        let file = format!("program-{}.cl", self.made);
        self.programs.insert(program.number(), TracedProgram { file: file.clone(), text });
        file
    }

    /// They go last, so that the line numbers in a compiler's log stay true.
    pub fn add_options(&mut self, program: Raw, options: &str) {
        if let Some(source) = self.programs.get_mut(&program.number()) {
            source.text.push_str(&format!("\n// options: {options}\n"));
        }
    }

    pub fn add_kernel(&mut self, kernel: Raw, name: String, program: Raw) {
        self.kernels.insert(kernel.number(), (name, program));
    }

    /// Shows a program or a kernel, and saves its source with the record.
    pub fn show(&self, handle: Raw) -> String {
        let kernel = self.kernels.get(&handle.number());
        let Some(source) = self.programs.get(&kernel.map_or(handle, |(_, program)| *program).number()) else {
            return handle.to_string();
        };
        LOG.lock().attach(&source.file, || source.text.clone());
        let name = kernel.map_or(String::new(), |(name, _)| format!("{name} in "));
        format!("{handle} ({name}{})", source.file)
    }

    /// Nothing here is ever retained, so one release is the last.
    pub fn release(&mut self, handle: Raw) -> Raw {
        self.programs.remove(&handle.number());
        self.kernels.remove(&handle.number());
        handle
    }
}
