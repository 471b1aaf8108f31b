//! Reading and writing files. Nothing here knows of a device.

pub mod bounded;
pub mod compressed;
mod contained;
pub mod csv;
pub mod input;
pub mod names;
pub mod npy;
pub mod output;
pub mod picture;
pub mod raw;
pub mod scratch;
pub mod sigmf;
pub mod wav;
