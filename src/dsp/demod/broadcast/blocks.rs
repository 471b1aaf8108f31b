//! RDS's blocks and groups. A block is 16 bits and a check word of 10, and a group is four blocks.

/// x^10 + x^8 + x^7 + x^5 + x^4 + x^3 + 1.
const POLYNOMIAL: u32 = 0x5b9;
/// Added to the check word to mark a block's place in its group.
const OFFSETS: [u32; 4] = [0x0fc, 0x198, 0x168, 0x1b4];
/// The third block's offset in a group of version B.
const OFFSET_OF_B: u32 = 0x350;
const BLOCK_BITS: usize = 26;
pub const GROUP_BITS: usize = 4 * BLOCK_BITS;

/// The second block says whether a group is of version B.
pub fn is_version_b(second: u16) -> bool {
    second & 0x800 != 0
}

/// `word` with its check word, for that place in a group.
fn block(word: u16, place: usize, is_version_b: bool) -> u32 {
    let shifted = u32::from(word) << 10;
    let remainder = (0..16).rev().fold(shifted, |rest, bit| rest ^ ((rest >> (bit + 10) & 1) * (POLYNOMIAL << bit)));
    shifted | (remainder ^ if place == 2 && is_version_b { OFFSET_OF_B } else { OFFSETS[place] })
}

/// A group's bits, in the order in which they are sent.
pub fn group_bits(words: [u16; 4]) -> impl Iterator<Item = bool> {
    let blocks = (0..4).map(move |place| block(words[place], place, is_version_b(words[1])));
    blocks.flat_map(|block| (0..BLOCK_BITS).rev().map(move |bit| block >> bit & 1 == 1))
}

#[derive(Clone, Copy)]
pub(super) struct Group {
    /// `None` where a block failed its check. Nothing is corrected, as that would let more wrong blocks through.
    pub words: [Option<u16>; 4],
    /// One bad block in a thousand passes its check, but not in a whole group whose every bit was clear.
    pub is_certain: bool,
}

/// Finds where groups start in a stream of bits.
#[derive(Default)]
pub(super) struct GroupFinder {
    /// The newest is the lowest.
    bits: u128,
    bits_since_group: usize,
    clear_bits: usize,
}

impl GroupFinder {
    /// Gives a group whenever one is due, even if nothing of it could be read.
    pub fn push(&mut self, bit: bool, is_clear: bool) -> Option<Group> {
        self.bits = self.bits << 1 | u128::from(bit);
        self.clear_bits = if is_clear { self.clear_bits.saturating_add(1) } else { 0 };
        self.bits_since_group += 1;

        let received = [3, 2, 1, 0].map(|later| (self.bits >> (later * BLOCK_BITS)) as u32 & ((1 << BLOCK_BITS) - 1));
        let unchecked = received.map(|block| (block >> 10) as u16);
        let is_good = |place: usize| block(unchecked[place], place, is_version_b(unchecked[1])) == received[place];
        let words = [0, 1, 2, 3].map(|place| is_good(place).then_some(unchecked[place]));
        let good = words.iter().flatten().count();
        // Two good blocks in the wrong place would turn up now and then, and again with each repeat of the data.
        (good >= 3 || self.bits_since_group == GROUP_BITS).then(|| {
            self.bits_since_group = 0;
            Group { words, is_certain: good == 4 && self.clear_bits > GROUP_BITS }
        })
    }
}
