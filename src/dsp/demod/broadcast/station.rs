//! A station's name and text, gathered from RDS's groups.

use super::blocks::{Group, is_version_b};

/// After this many groups with no good identifier, about five seconds, the station is taken to be gone.
const MOST_LOST: u32 = 57;
const NAME_WORDS: usize = 4;
const END_OF_TEXT: u8 = 0x0d;
/// RDS's characters from 0x80 on.
const UPPER_HALF: &str = "áàéèíìóòúùÑÇŞß¡Ĳâäêëîïôöûüñçşğıĳªα©‰Ğěňőπ€£$←↑→↓º¹²³±İńűµ¿÷°¼½¾§\
                          ÁÀÉÈÍÌÓÒÚÙŘČŠŽÐĿÂÄÊËÎÏÔÖÛÜřčšžđŀÃÅÆŒŷÝÕØÞŊŔĆŚŹŦðãåæœŵýõøþŋŕćśźŧ ";

#[derive(Default)]
pub struct Station {
    /// The programme identifier that the messages belong to, and the last one that was heard.
    identifier: Option<u16>,
    last_identifier: Option<u16>,
    lost_groups: u32,
    name: RdsMessage,
    text: RdsMessage,
    /// The text's version and its A/B flag. A change of either starts a new text.
    text_kind: u16,
    /// The place of the text's last segment, unless a group has been lost since.
    last_segment: Option<usize>,
}

impl Station {
    pub fn name(&self) -> Option<String> {
        self.name.shown.clone()
    }

    pub fn text(&self) -> Option<String> {
        self.text.shown.clone()
    }

    pub(super) fn take(&mut self, Group { words: [identifier, second, third, fourth], is_certain }: Group) {
        self.identify(identifier, is_certain);
        // Until a new identifier is confirmed, its groups might be another station's.
        let Some(second) = second.filter(|_| self.identifier.is_some() && self.last_identifier == self.identifier)
        else {
            self.last_segment = None;
            return;
        };
        match second >> 12 {
            0 => self.name.put(usize::from(second & 3), fourth, is_certain, NAME_WORDS),
            2 if is_version_b(second) => self.take_text(second, &[fourth], is_certain),
            2 => self.take_text(second, &[third, fourth], is_certain),
            _ => {}
        }
    }

    fn identify(&mut self, heard: Option<u16>, is_certain: bool) {
        if heard.is_some() && heard != self.identifier && (is_certain || heard == self.last_identifier) {
            *self = Self { identifier: heard, ..Self::default() };
        }
        self.last_identifier = heard.or(self.last_identifier);
        self.lost_groups = if heard.is_some() && heard == self.identifier { 0 } else { self.lost_groups + 1 };
        if self.lost_groups > MOST_LOST {
            *self = Self::default();
        }
    }

    fn take_text(&mut self, second: u16, words: &[Option<u16>], is_certain: bool) {
        let (kind, segment) = (second & 0x810, usize::from(second & 15));
        if std::mem::replace(&mut self.text_kind, kind) != kind {
            self.text.words = Default::default();
        }
        for (place, &word) in (segment * words.len()..).zip(words) {
            self.text.put(place, word, is_certain, 16 * words.len());
        }
        // Some stations mark no end to a short text, and only start it again.
        if let (0, Some(last @ 1..)) = (segment, self.last_segment.replace(segment))
            && self.text.words[(last + 1) * words.len()..].iter().all(Option::is_none)
        {
            self.text.show((last + 1) * words.len());
        }
    }
}

/// Text that comes two characters at a time, over and over.
#[derive(Default)]
struct RdsMessage {
    /// Each with whether it is confirmed, by a certain group or by coming twice.
    words: [Option<(u16, bool)>; 32],
    /// The last whole message. It stays until the next is whole.
    shown: Option<String>,
}

impl RdsMessage {
    fn put(&mut self, place: usize, word: Option<u16>, is_certain: bool, most_words: usize) {
        let Some(word) = word else { return };
        let is_repeat = self.words[place].map(|(held, _)| held == word);
        if is_repeat == Some(false) {
            // The message may have changed, and parts of two must not be joined.
            self.words = Default::default();
        }
        self.words[place] = Some((word, is_certain || is_repeat == Some(true)));
        if place + 1 == most_words || (most_words > NAME_WORDS && word.to_be_bytes().contains(&END_OF_TEXT)) {
            self.show(place + 1);
        }
    }

    /// Shows the first `length` words, if all are confirmed.
    fn show(&mut self, length: usize) {
        let confirmed = self.words[..length].iter().map(|word| word.filter(|word| word.1).map(|word| word.0));
        let Some(words) = confirmed.collect::<Option<Vec<_>>>() else { return };
        let bytes = words.into_iter().flat_map(u16::to_be_bytes).take_while(|&byte| byte != END_OF_TEXT);
        let text: String = bytes.map(character).collect();
        self.shown = Some(text.trim().to_owned()).filter(|text| !text.is_empty());
    }
}

/// Control codes become spaces, so that a station cannot drive the terminal that shows its text.
fn character(byte: u8) -> char {
    match byte {
        // The standard has other signs for $, ^, ` and ~, but encoders send ASCII.
        b' '..=b'~' => byte.into(),
        0x80.. => UPPER_HALF.chars().nth(usize::from(byte - 0x80)).unwrap_or(' '),
        _ => ' ',
    }
}
