//! Samples that are costly to make, kept for a moment so that two readers close together make them only once.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::bytes::{Bytes, Filled};

const PIECE_SAMPLES: usize = 1 << 14;
const MOST_PIECES: usize = 256;

type NumberedPiece = (u64, Arc<[u8]>);

/// The newest pieces. Clones share them.
#[derive(Clone, Default)]
pub(super) struct RecentPieces(Arc<Mutex<VecDeque<NumberedPiece>>>);

/// Reads an endless source through `recent`. The window's sound and its picture each have one.
pub(super) struct SharingReader<B> {
    pub maker: B,
    pub recent: RecentPieces,
}

impl<B: Bytes> SharingReader<B> {
    fn piece(&mut self, number: u64, stride: usize) -> io::Result<Arc<[u8]>> {
        let recent = || self.recent.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, piece)) = recent().iter().find(|(kept, _)| *kept == number) {
            return Ok(piece.clone());
        }
        let mut bytes = vec![0; PIECE_SAMPLES * stride];
        self.maker.read(number * bytes.len() as u64, &mut bytes, stride, None)?;
        let (piece, mut recent) = (Arc::<[u8]>::from(bytes), recent());
        recent.truncate(MOST_PIECES - 1);
        recent.push_front((number, piece.clone()));
        Ok(piece)
    }
}

impl<B: Bytes> Bytes for SharingReader<B> {
    fn read(&mut self, offset: u64, buffer: &mut [u8], stride: usize, _: Option<Duration>) -> io::Result<Filled> {
        let (size, mut bytes) = ((PIECE_SAMPLES * stride) as u64, 0);
        while bytes < buffer.len() {
            let place = offset + bytes as u64;
            let piece = self.piece(place / size, stride)?;
            bytes += io::Read::read(&mut &piece[(place % size) as usize..], &mut buffer[bytes..])?;
        }
        Ok(Filled { bytes, ended: false })
    }
}
