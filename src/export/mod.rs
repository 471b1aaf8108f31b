//! Parts of a source as new files. Each appears whole or not at all, but for sound, which plays while it grows.

mod baseband;
pub mod bursts;
mod detail;
mod sample_map;
mod sigmf;
mod spectrogram;
mod transmissions;
mod wav;

pub use baseband::Clip;
pub use detail::Detail;
pub use sigmf::{export_band, export_samples};
pub use spectrogram::{axes_path, export_spectrogram};
pub use transmissions::{Recorded, TransmissionFolder};
pub use wav::{GrowingWav, encode_sound, wav_header};
