//! Reading and writing files. Nothing here knows of an OpenCL device.

pub mod animation;
pub mod bookmarks;
pub mod bounded;
pub mod compressed;
mod contained;
pub mod csv;
pub mod file_type;
pub mod initial;
pub mod input;
pub mod lock;
pub mod names;
pub mod npy;
pub mod output;
pub mod pcap;
pub mod picture;
pub mod raster;
pub mod raw;
pub mod recording;
pub mod scratch;
pub mod sequence;
pub mod sigmf;
pub mod sweeps;
mod table;
pub mod usage;
pub mod vita;
pub mod wav;

pub use table::{read_mask, read_mask_for, write_mask};
