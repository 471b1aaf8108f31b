//! SigMF 1.2: finding a recording's parts, reading its metadata, and writing it.

mod document;
mod list;
mod locate;
mod meta;

pub use document::Document;
pub use locate::{DATA, Located, META, is_archive, is_sigmf, locate, sidecar_of, subject_of, with_ending};
pub use meta::{Annotation, Capture, Meta};
