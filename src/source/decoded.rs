//! Compressed audio, as if it were a file of little-endian floats.

use std::io;
use std::time::Duration;

use super::bytes::{Bytes, Filled};
use crate::formats::compressed::Decoder;

pub(super) struct Decoded {
    decoder: Decoder,
    values: Vec<f32>,
    has_warned: bool,
}

impl Decoded {
    pub fn new(decoder: Decoder) -> Self {
        Self { decoder, values: Vec::new(), has_warned: false }
    }
}

impl Bytes for Decoded {
    fn read(&mut self, offset: u64, buffer: &mut [u8], stride: usize, _: Option<Duration>) -> io::Result<Filled> {
        self.values.resize(buffer.len() / size_of::<f32>(), 0.0);
        let count = self.decoder.read(offset / stride as u64, &mut self.values).map_err(io::Error::other)?;
        for (bytes, value) in buffer.as_chunks_mut().0.iter_mut().zip(&self.values[..count]) {
            *bytes = value.to_le_bytes();
        }
        Ok(Filled { bytes: count * size_of::<f32>(), ended: count < self.values.len() })
    }

    fn take_warning(&mut self) -> Option<&'static str> {
        let is_news = self.decoder.was_damaged && !std::mem::replace(&mut self.has_warned, true);
        is_news.then_some("is damaged in places, which read as silence")
    }
}
