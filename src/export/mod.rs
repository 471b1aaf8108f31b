//! Parts of a source as new files. Each appears whole or not at all.

mod baseband;
pub mod bursts;
mod detail;
mod sample_map;
mod sigmf;
mod spectrogram;

pub use baseband::Clip;
pub use detail::Detail;
pub use sigmf::{export_band, export_samples};
pub use spectrogram::{axes_path, export_spectrogram};
