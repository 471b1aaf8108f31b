//! Running a process with Oclgrind as its only driver, and reading what that prints.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, thread};

use serde_json::json;
use wavefall::fft::Shape;

use crate::program::{Desk, Running};

/// Debian does not register it with the loader, so no other test sees it.
const DEBIAN_DRIVER: &str = "/usr/lib/oclgrind/liboclgrind-rt-icd.so";
const WORK: &str = "WAVEFALL_OCLGRIND_WORK";
/// The program saves there each source that it builds.
const DUMPS: &str = "WAVEFALL_DUMP_DIR";

/// Set in a test that `Simulator::run_this_test` started.
pub fn work_of_this_process() -> Option<String> {
    env::var(WORK).ok()
}

pub struct Simulator {
    desk: Desk,
}

/// What one process did.
pub struct Simulated {
    pub work: String,
    /// Empty if all went well.
    pub reports: String,
    /// Those that were launched.
    pub kernels: BTreeSet<String>,
    /// Those that were compiled.
    pub files: BTreeSet<String>,
}

impl Simulator {
    /// It has a small Intel GPU's limits, and shares through the test layer.
    pub fn new(shape: Shape) -> Self {
        let driver = env::var("WAVEFALL_OCLGRIND").unwrap_or(DEBIAN_DRIVER.into());
        assert!(Path::new(&driver).exists(), "install Oclgrind, or name its ICD library in WAVEFALL_OCLGRIND");
        let desk = Desk::new();
        let cache = desk.path("cache");
        let desk = desk
            .env("OCL_ICD_VENDORS", driver)
            .env("OCL_ICD_FILENAMES", "")
            .env("WAVEFALL_CACHE_DIR", cache)
            .env("WAVEFALL_KERNEL_SHAPE", format!("{shape:?}").to_lowercase())
            .env("OCLGRIND_MAX_WGSIZE", "256")
            .env("OCLGRIND_LOCAL_MEM_SIZE", "65536")
            .env("OCLGRIND_COMPUTE_UNITS", "2")
            .env("OCLGRIND_NUM_THREADS", "1")
            .env("OCLGRIND_DATA_RACES", "1")
            // Even writes of the same value count as a race.
            .env("OCLGRIND_UNIFORM_WRITES", "1")
            .env("OCLGRIND_CHECK_API", "1")
            .env("OCLGRIND_MAX_ERRORS", "5")
            .env("OCLGRIND_INST_COUNTS", "1");
        Self { desk: desk.with_layer() }
    }

    /// The loader reads its variables once, so the calling test starts again, and finds `work` to do.
    pub fn run_this_test(&self, work: &str) -> Simulated {
        let mut command = self.desk.tool(env::current_exe().unwrap());
        command.args(["--exact", thread::current().name().unwrap(), "--nocapture"]).env(WORK, work);
        self.run(work, command, "").0
    }

    /// Asks the doctor's worker itself, as the doctor would keep only the end of what Oclgrind prints.
    pub fn run_doctor(&self, checks: &[&str]) -> Simulated {
        let order = |name| json!({"Check": {"name": name, "device": 0, "binding": "egl", "shares": true}});
        let requests: String =
            checks.iter().map(order).chain([json!("Exit")]).map(|line| format!("{line}\n")).collect();
        let (run, replies) = self.run("the doctor", self.desk.command("doctor --worker"), &requests);
        assert_eq!(replies.matches(r#""verdict":"pass""#).count(), checks.len(), "{}{replies}", run.reports);
        run
    }

    /// Also returns standard output.
    fn run(&self, work: &str, mut command: Command, input: &str) -> (Simulated, String) {
        let (dumps, output) = (tempfile::tempdir().unwrap(), self.desk.path("output"));
        command.env(DUMPS, dumps.path()).stdin(Stdio::piped()).stdout(File::create(&output).unwrap());
        let mut child = Running(command.stderr(Stdio::piped()).spawn().unwrap());
        // The doctor's worker gives up when its input closes.
        let mut stdin = child.0.stdin.take().unwrap();
        stdin.write_all(input.as_bytes()).unwrap();

        let mut reports = String::new();
        let is_report = |line: &String| !line.ends_with(" generated.") && !line.starts_with("libEGL warning");
        for line in BufReader::new(child.0.stderr.take().unwrap()).lines().map(Result::unwrap).filter(is_report) {
            reports += &format!("{line}\n");
            // A stray read can give a loop billions of rounds.
            if line.contains("suppressing further errors") {
                child.0.kill().unwrap();
            }
        }
        let status = child.0.wait().unwrap();
        if !status.success() {
            reports += &format!("It ended with {status}");
        }

        let printed = fs::read_to_string(output).unwrap();
        let launches = printed.split("Instructions executed for kernel '").skip(1);
        let kernels = launches.map(|rest| rest.split('\'').next().unwrap().to_owned()).collect();
        (Simulated { work: work.into(), reports, kernels, files: compiled_files(dumps.path()) }, printed)
    }
}

/// Also passes each program on to whoever asked this process for them, as `scripts/test-intel` does.
fn compiled_files(dumps: &Path) -> BTreeSet<String> {
    let mut files = BTreeSet::new();
    for dump in fs::read_dir(dumps).unwrap().map(Result::unwrap) {
        let text = fs::read_to_string(dump.path()).unwrap();
        files.extend(text.lines().filter_map(|line| line.strip_prefix("// file: ")).map(Into::into));
        if let Some(folder) = env::var_os(DUMPS) {
            fs::write(Path::new(&folder).join(dump.file_name()), text).unwrap();
        }
    }
    files
}
