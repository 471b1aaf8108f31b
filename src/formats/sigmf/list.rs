//! A JSON array of bounded length. An entry of two bytes, such as `0,`, takes a hundred in memory.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, SeqAccess, Visitor};

/// More entries than fit in the largest metadata, unless they are nearly empty.
const MOST_ENTRIES: usize = 5_000_000;

pub(super) struct List<T>(pub Vec<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for List<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some(entry) = entries.next_element()? {
            if self.0.len() == MOST_ENTRIES {
                return Err(Error::custom(format!("a list has more than the limit of {MOST_ENTRIES} entries")));
            }
            self.0.push(entry);
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use serde::de::value::{Error, SeqDeserializer};

    use super::*;

    #[test]
    fn a_list_ends_at_its_limit() {
        let read = |count| List::<()>::deserialize(SeqDeserializer::<_, Error>::new(std::iter::repeat_n((), count)));
        assert_eq!(read(MOST_ENTRIES).unwrap().0.len(), MOST_ENTRIES);
        assert!(read(usize::MAX).err().unwrap().to_string().contains("limit of 5000000"));
    }
}
