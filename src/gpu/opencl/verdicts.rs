//! Whether a set of programs has given a known answer on a driver, kept beside the compiled programs.

use super::cache::{Digest, digest};
use super::{Context, Program, ProgramCache, ProgramSource};
use crate::gpu::Result;

/// What a verdict is about: some work, and the very binaries that do it. One that is compiled again is proved again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ProofSubject {
    key: Digest,
    /// A verdict outlives the process only if its binaries do.
    is_cached: bool,
}

impl ProofSubject {
    fn cache(&self) -> Option<ProgramCache> {
        ProgramCache::for_user().filter(|_| self.is_cached)
    }
}

impl Context {
    /// `sources` are those of programs that have just been built.
    pub fn proof_subject(&self, work: &str, sources: &[ProgramSource]) -> Result<ProofSubject> {
        let binary_of = |source| Ok(Program::build(self, source)?.built.binary_digest.get().copied());
        let (device, binaries) = (self.device(), sources.iter().map(binary_of).collect::<Result<Vec<_>>>()?);
        let driver = [&device.platform, &device.name].into_iter().chain(&device.extensions);
        let texts =
            driver.chain(sources.iter().flat_map(|source| [&source.options, &source.text])).map(String::as_bytes);
        let key = digest(texts.chain([work.as_bytes()]).chain(binaries.iter().flatten().map(Digest::as_slice)));
        Ok(ProofSubject { key, is_cached: binaries.iter().all(Option::is_some) })
    }

    /// Whether the answer was right, if that is known.
    pub fn verdict(&self, subject: &ProofSubject) -> Option<bool> {
        let recent = self.verdicts().lock().get(subject).copied();
        recent.or_else(|| subject.cache()?.read(&subject.key, self.device()).map(|entry| entry == [1]))
    }

    pub fn keep_verdict(&self, subject: &ProofSubject, is_right: bool) {
        self.verdicts().lock().insert(*subject, is_right);
        if let Some(cache) = subject.cache() {
            cache.write(&subject.key, self.device(), &[u8::from(is_right)]);
        }
    }
}
