//! ZMTP 3.0's frames, and the tags that GNU Radio puts before the samples in them.

use anyhow::{Result, bail, ensure};

const LARGEST_FRAME: u64 = 64 << 20;
const TAGS_MARK: &[u8] = b"\xf0\x5f\x01";
const DEEPEST_TAG: usize = 32;

const MORE: u8 = 1;
const LONG: u8 = 2;
const COMMAND: u8 = 4;

#[derive(Debug, PartialEq, Eq)]
pub enum Message<'a> {
    /// The publisher waits for a subscription.
    Ready,
    /// Samples, with the number of their first item if Pass Tags is on.
    Samples(&'a [u8], Option<u64>),
}

/// Takes whole frames off the front of `bytes` until one is a `Message`. `None` means that more bytes are needed. It
/// fails if a frame is too large or the peer is not a publisher.
pub fn take_message<'a>(bytes: &mut &'a [u8]) -> Result<Option<Message<'a>>> {
    while let Some((flags, body)) = take_frame(bytes)? {
        if flags & COMMAND != 0 && body.starts_with(b"\x05READY") {
            let is_publisher = body.windows(3).any(|word| word == b"PUB");
            ensure!(is_publisher, "it is not a PUB socket. In GNU Radio, use the ZMQ PUB Sink");
            return Ok(Some(Message::Ready));
        }
        // A frame with more after it is the sink's key.
        if flags & (COMMAND | MORE) == 0 {
            let tagged = after_tags(body);
            let offset = tagged.and_then(|_| number(&mut &body[TAGS_MARK.len()..], 8)).map(u64::swap_bytes);
            return Ok(Some(Message::Samples(tagged.unwrap_or(body), offset)));
        }
    }
    Ok(None)
}

/// The flags and the body of the first frame, if it is whole.
fn take_frame<'a>(bytes: &mut &'a [u8]) -> Result<Option<(u8, &'a [u8])>> {
    let mut rest = *bytes;
    let Some(flags) = number(&mut rest, 1).map(|flags| flags as u8) else { return Ok(None) };
    let Some(size) = number(&mut rest, if flags & LONG == 0 { 1 } else { 8 }) else { return Ok(None) };
    if size > LARGEST_FRAME {
        bail!("it sent a message of {size} bytes, and the limit is {} MiB", LARGEST_FRAME >> 20);
    }
    let body = rest.split_off(..size as usize);
    if body.is_some() {
        *bytes = rest;
    }
    Ok(body.map(|body| (flags, body)))
}

/// Takes a big-endian number off the front.
fn number(bytes: &mut &[u8], size: usize) -> Option<u64> {
    Some(bytes.split_off(..size)?.iter().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}

/// Returns what follows the tags. With Pass Tags on, a message starts with a mark, an offset, a count and the tags.
fn after_tags(message: &[u8]) -> Option<&[u8]> {
    let mut rest = message.strip_prefix(TAGS_MARK)?.get(8..)?;
    for _ in 0..number(&mut rest, 8)?.swap_bytes() {
        rest = rest.get(8..)?;
        // A tag has a key, a value and a source.
        (0..3).try_for_each(|_| skip_value(&mut rest, 0))?;
    }
    Some(rest)
}

/// Passes over one of GNU Radio's serialised polymorphic values.
fn skip_value(bytes: &mut &[u8], depth: usize) -> Option<()> {
    let (mut values, mut size) = (0, 0);
    loop {
        match number(bytes, 1)? {
            0 | 1 | 6 => {}
            2 => size = number(bytes, 2)?,
            3 => size = 4,
            4 | 11 | 13 => size = 8,
            5 => size = 16,
            // A pair, or a dictionary's link. The second half is a loop, as lists are long.
            7 | 9 => {
                skip_value(bytes, Some(depth + 1).filter(|&depth| depth < DEEPEST_TAG)?)?;
                continue;
            }
            8 | 12 => values = number(bytes, 4)?,
            10 => {
                let each = [1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 8, 16].get(number(bytes, 1)? as usize)?;
                size = number(bytes, 4)? * each + number(bytes, 1)?;
            }
            _ => return None,
        }
        bytes.split_off(..usize::try_from(size).ok()?)?;
        return (0..values).try_for_each(|_| skip_value(bytes, Some(depth + 1).filter(|&depth| depth < DEEPEST_TAG)?));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_are_passed_over_and_samples_are_not_taken_for_them() {
        let header = |count: u64| [&b"\xf0\x5f\x01"[..], &[9; 8], &count.to_le_bytes()].concat();
        let tag =
            [&[7; 8][..], b"\x02\0\x03key", b"\x0c\0\0\0\x02\x03abcd\x0a\x02\0\0\0\x02\x01\0wxyz", b"\x01"].concat();
        assert_eq!(after_tags(&[header(0), b"samples".to_vec()].concat()), Some(&b"samples"[..]));
        assert_eq!(after_tags(&[header(2), tag.repeat(2), b"samples".to_vec()].concat()), Some(&b"samples"[..]));
        assert_eq!(after_tags(&[header(u64::MAX), tag].concat()), None);
        assert_eq!(after_tags(&[header(1), vec![7; 100_000]].concat()), None);
        assert_eq!(after_tags(b"just some samples, and no tags"), None);
    }

    #[test]
    fn a_frame_waits_until_it_is_whole() {
        let frames = b"\x01\x01k\x02\0\0\0\0\0\0\0\x03abc";
        let mut rest = &frames[..frames.len() - 1];
        assert_eq!(take_frame(&mut rest).unwrap(), Some((MORE, &b"k"[..])));
        assert_eq!((take_frame(&mut rest).unwrap(), rest.len()), (None, 11));
        assert_eq!(take_frame(&mut &frames[3..]).unwrap(), Some((LONG, &b"abc"[..])));
        assert!(take_frame(&mut &b"\x02\xff\0\0\0\0\0\0\0"[..]).is_err());
    }
}
