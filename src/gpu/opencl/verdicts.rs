//! Whether a set of programs has given a known answer on a driver, kept beside the compiled programs.

use std::sync::PoisonError;

use super::cache::{Digest, digest};
use super::{Context, ProgramCache, ProgramSource};

/// What a verdict is about: some work, the programs that do it, and the driver that compiled them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ProofSubject(Digest);

impl Context {
    pub fn proof_subject(&self, work: &str, sources: &[ProgramSource]) -> ProofSubject {
        let device = self.device();
        let driver = [&device.platform, &device.name].into_iter().chain(&device.extensions);
        let programs = sources.iter().flat_map(|source| [&source.options, &source.text]);
        ProofSubject(digest(driver.chain(programs).map(String::as_bytes).chain([work.as_bytes()])))
    }

    /// Whether the answer was right, if that is known.
    pub fn verdict(&self, subject: &ProofSubject) -> Option<bool> {
        let recent = self.verdicts().lock().unwrap_or_else(PoisonError::into_inner).get(subject).copied();
        recent.or_else(|| ProgramCache::for_user()?.read(&subject.0, self.device()).map(|entry| entry == [1]))
    }

    pub fn keep_verdict(&self, subject: &ProofSubject, is_right: bool) {
        self.verdicts().lock().unwrap_or_else(PoisonError::into_inner).insert(*subject, is_right);
        if let Some(cache) = ProgramCache::for_user() {
            cache.write(&subject.0, self.device(), &[u8::from(is_right)]);
        }
    }
}
