//! Numbered calls in a folder, of which the first and the last are kept.
//!
//! A record that cannot be written must not change a check's result, so errors in writing are dropped.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// Calls are written in parts. The first part and the last two are kept.
const PART_BYTES: usize = 256 << 10;
const MOST_SOURCES: usize = 64;
/// What these make outlives a check, so the latest are repeated at the head of each record.
const SET_UP: [&str; 4] = ["clCreateContext(", "clCreateCommandQueue(", "clBuildProgram(", "clGetGLContextInfoKHR("];
const MOST_SET_UP: usize = 24;
const NO_RETURN: &str = " = did not return\n";

#[derive(Default)]
pub struct Log {
    folder: Option<PathBuf>,
    file: Option<File>,
    part: u64,
    part_bytes: usize,
    calls: u64,
    /// The call whose line still lacks its result.
    open_line: Option<u64>,
    set_up: VecDeque<String>,
    sources: Vec<String>,
}

pub struct Call {
    number: u64,
    text: String,
}

impl Log {
    pub(super) fn move_to(&mut self, folder: &Path) {
        (self.folder, self.open_line, self.sources) = (Some(folder.into()), None, Vec::new());
        self.open_part(0);
        if !self.set_up.is_empty() {
            let lines: String = self.set_up.iter().map(String::as_str).collect();
            self.write(&format!("# Set-up by earlier checks in this process\n{lines}# This check\n"));
        }
    }

    pub fn begin(&mut self, text: String) -> Call {
        self.close_line();
        if self.part_bytes >= PART_BYTES {
            self.open_part(self.part + 1);
        }
        self.calls += 1;
        self.write(&format!("{} {text}", self.calls));
        self.open_line = Some(self.calls);
        Call { number: self.calls, text }
    }

    pub fn end(&mut self, Call { number, text }: Call, result: &str) {
        if self.open_line.take_if(|open| *open == number).is_some() {
            self.write(&format!(" = {result}\n"));
        } else {
            self.close_line();
            self.write(&format!("{number} resumed = {result}\n"));
        }
        if SET_UP.iter().any(|name| text.starts_with(name)) {
            self.set_up.push_back(format!("{number} {text} = {result}\n"));
            self.set_up.drain(..self.set_up.len().saturating_sub(MOST_SET_UP));
        }
    }

    /// Saves a program's source beside the calls, once in each folder.
    pub fn attach(&mut self, name: &str, text: impl FnOnce() -> String) {
        if let Some(folder) = &self.folder
            && self.sources.len() < MOST_SOURCES
            && !self.sources.iter().any(|saved| saved == name)
        {
            let _ = fs::write(folder.join(name), text());
            self.sources.push(name.to_owned());
        }
    }

    /// Ends the line of a call that has not returned, as another thread or the driver itself has made a new one.
    fn close_line(&mut self) {
        if self.open_line.take().is_some() {
            self.write(" unfinished\n");
        }
    }

    fn open_part(&mut self, part: u64) {
        let Some(folder) = &self.folder else { return };
        (self.file, self.part, self.part_bytes) = (File::create(folder.join(part.to_string())).ok(), part, 0);
        if part > 2 {
            let _ = fs::remove_file(folder.join((part - 2).to_string()));
        }
    }

    fn write(&mut self, text: &str) {
        if let Some(file) = &mut self.file {
            let _ = file.write_all(text.as_bytes());
            self.part_bytes += text.len();
        }
    }
}

/// What was recorded in one folder.
#[derive(Default)]
pub struct CallRecording {
    pub calls: String,
    /// The file name and text of each program that the calls name.
    pub sources: Vec<(String, String)>,
}

impl CallRecording {
    pub fn read(folder: &Path) -> io::Result<Self> {
        let (mut recording, mut parts) = (Self::default(), Vec::new());
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let text = String::from_utf8_lossy(&fs::read(entry.path())?).into_owned();
            match name.parse::<usize>() {
                Ok(part) => parts.push((part, text)),
                Err(_) => recording.sources.push((name, text)),
            }
        }
        parts.sort();
        recording.sources.sort();
        for (index, (part, text)) in parts.iter().enumerate() {
            if index == 1 && *part > 1 {
                recording.calls.push_str("# Calls are left out here\n");
            }
            recording.calls.push_str(text);
        }
        if !recording.calls.is_empty() && !recording.calls.ends_with('\n') {
            recording.calls.push_str(NO_RETURN);
        }
        Ok(recording)
    }

    /// The name of the last function, if it did not return.
    pub fn unfinished_call(&self) -> Option<&str> {
        let line = self.calls.strip_suffix(NO_RETURN)?.lines().next_back()?;
        line.split([' ', '(']).nth(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_keeps_its_ends_and_the_next_record_its_set_up() {
        let [first, second] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let mut log = Log::default();
        log.move_to(first.path());
        for text in ["clCreateContext()".to_owned()].into_iter().chain((0..5000).map(|_| format!("{:>500}", "f()"))) {
            let call = log.begin(text);
            log.end(call, "0");
        }
        log.begin("clFinish(queue=0x1)".into());
        let flood = CallRecording::read(first.path()).unwrap();
        assert!((2 * PART_BYTES..3 * PART_BYTES + 2000).contains(&flood.calls.len()), "{}", flood.calls.len());
        assert!(flood.calls.starts_with("1 clCreateContext() = 0\n") && flood.calls.contains("left out"));
        assert!(flood.calls.ends_with("f() = 0\n5002 clFinish(queue=0x1) = did not return\n"));
        assert_eq!(flood.unfinished_call(), Some("clFinish"));

        log.move_to(second.path());
        let [outer, inner] = ["a()", "b()"].map(|text| log.begin(text.into()));
        log.end(inner, "2");
        log.end(outer, "1");
        let nested = CallRecording::read(second.path()).unwrap();
        let lines: Vec<_> = nested.calls.lines().filter(|line| !line.starts_with('#')).collect();
        assert_eq!(lines, ["1 clCreateContext() = 0", "5003 a() unfinished", "5004 b() = 2", "5003 resumed = 1"]);
        assert_eq!(nested.unfinished_call(), None);
    }
}
