//! Makes packets as DIFI 1.2 lays them out.

pub const SECOND: u64 = 1_000_000_000_000;
/// 2025-02-27T20:34:31Z.
const START: u64 = 1_740_688_471;

/// Puts the size in `header`, and `parts` after it.
pub fn packet(header: u32, parts: &[&[u8]]) -> Vec<u8> {
    let mut body = parts.concat();
    body.resize(body.len().next_multiple_of(4), 0);
    [&(header | (body.len() as u32 / 4 + 1)).to_be_bytes()[..], &body].concat()
}

/// The payload format for signed IQ that is packed with no room between values.
pub fn format_word(bits: u32) -> u64 {
    u64::from(0xa000_0000 | (bits - 1) << 6 | (bits - 1)) << 32
}

/// The low `bits` of each value, highest first.
pub fn packed(values: &[i32], bits: u32) -> Vec<u8> {
    let each: Vec<_> =
        values.iter().flat_map(|value| (0..bits).rev().map(move |bit| (value >> bit & 1) as u8)).collect();
    each.chunks(8).map(|byte| byte.iter().zip((0..8).rev()).map(|(bit, place)| bit << place).sum()).collect()
}

pub struct Emitter {
    pub id: u32,
    pub rate: u64,
    pub center: f64,
    pub format: u64,
    /// Whether parts of a second are in samples, and not picoseconds.
    pub counts_samples: bool,
    /// Picoseconds to the next sample, and by how many its stamp is out.
    pub elapsed: u64,
    pub error: u64,
    pub count: u32,
}

impl Default for Emitter {
    fn default() -> Self {
        let format = format_word(16);
        Self { id: 0, rate: 1000, center: 1.95e9, format, counts_samples: false, elapsed: 0, error: 0, count: 0 }
    }
}

impl Emitter {
    fn stamped(&self, header: u32, pad_bits: u32, body: &[u8]) -> Vec<u8> {
        let (time, unit) = (self.elapsed + self.error, if self.counts_samples { 1 } else { 2 });
        let fraction = if self.counts_samples { time % SECOND * self.rate / SECOND } else { time % SECOND };
        let words = [self.id, pad_bits << 27 | 0x6a_621e, 0, (START + time / SECOND) as u32].map(u32::to_be_bytes);
        packet(header | 3 << 22 | unit << 20, &[&words.concat(), &fraction.to_be_bytes(), body])
    }

    pub fn context(&self) -> Vec<u8> {
        let mut body = [0; 108];
        body[28..32].copy_from_slice(&0xfbb9_8000_u32.to_be_bytes());
        for (at, value) in [(52, (self.center as u64) << 20), (76, self.rate << 20), (100, self.format)] {
            body[at..at + 8].copy_from_slice(&value.to_be_bytes());
        }
        self.stamped(0x4900_0000, 0, &body[28..])
    }

    /// The next data packet, with little-endian ci16 `samples` turned big-endian.
    pub fn data(&mut self, samples: &[u8]) -> Vec<u8> {
        let payload: Vec<_> = samples.chunks(2).flat_map(|value| [value[1], value[0]]).collect();
        self.data_of(&payload, samples.len() as u64 / 4, 8 * samples.len() as u32)
    }

    pub fn data_of(&mut self, payload: &[u8], samples: u64, bits: u32) -> Vec<u8> {
        let packet = self.stamped(0x1800_0000 | (self.count % 16) << 16, bits.next_multiple_of(32) - bits, payload);
        (self.count, self.elapsed) = (self.count + 1, self.elapsed + samples * SECOND / self.rate);
        packet
    }
}
