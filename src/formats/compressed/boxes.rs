//! The boxes of an MP4 file (ISO 14496-12, 4.2).

use std::io;
use std::ops::Range;

use super::ContainerKind;
use super::excerpt::FileExcerpt;

/// Of the boxes in one box, only this many are looked at.
const MOST_BOXES: usize = 1024;

/// Where a box's contents lie.
pub(super) type Body = Range<u64>;

/// The movie and its first sound track, if the file is an MP4.
pub(super) fn sound_track(file: &mut FileExcerpt) -> io::Result<Option<(Body, Body)>> {
    if ContainerKind::of(file.at(0, 12)?) != Some(ContainerKind::Mp4) {
        return Ok(None);
    }
    let Some(movie) = find(file, &(0..file.len()), &[b"moov"])? else { return Ok(None) };
    for track in children(file, &movie, b"trak")? {
        if let Some(handler) = find(file, &track, &[b"mdia", b"hdlr"])?
            && file.at(handler.start + 8, 4)? == b"soun"
        {
            return Ok(Some((movie, track)));
        }
    }
    Ok(None)
}

/// Reads the field after a header box's two dates, which is a track's number or the ticks in a second.
pub(super) fn after_dates(file: &mut FileExcerpt, parent: &Body, path: &[&[u8; 4]]) -> io::Result<Option<u64>> {
    let Some(header) = find(file, parent, path)? else { return Ok(None) };
    let dates_end = if file.number(header.start, 1)? == 1 { 20 } else { 12 };
    file.number(header.start + dates_end, 4).map(Some)
}

pub(super) fn find(file: &mut FileExcerpt, parent: &Body, path: &[&[u8; 4]]) -> io::Result<Option<Body>> {
    let mut body = parent.clone();
    for name in path {
        let Some(child) = children(file, &body, name)?.into_iter().next() else { return Ok(None) };
        body = child;
    }
    Ok(Some(body))
}

pub(super) fn children(file: &mut FileExcerpt, parent: &Body, name: &[u8; 4]) -> io::Result<Vec<Body>> {
    Ok(within(file, parent)?.into_iter().filter(|child| child.0 == *name).map(|child| child.1).collect())
}

/// Whether a box holds other boxes from its start to its end.
pub(super) fn is_filled(file: &mut FileExcerpt, parent: &Body) -> io::Result<bool> {
    Ok(within(file, parent)?.last().is_some_and(|(_, body)| body.end == parent.end))
}

/// The box at `offset`, which may go past the end of the file, or `None` if that is no box's header.
pub(super) fn at(file: &mut FileExcerpt, offset: u64) -> io::Result<Option<([u8; 4], Body)>> {
    let end = file.len();
    Ok(header(file, offset, end)?.filter(|(name, _)| name.iter().all(|&byte| byte.is_ascii_graphic() || byte == b' ')))
}

fn within(file: &mut FileExcerpt, parent: &Body) -> io::Result<Vec<([u8; 4], Body)>> {
    let (mut found, mut offset) = (Vec::new(), parent.start);
    while found.len() < MOST_BOXES
        && let Some((name, body)) = header(file, offset, parent.end)?.filter(|child| child.1.end <= parent.end)
        && name != [0; 4]
    {
        offset = body.end;
        found.push((name, body));
    }
    Ok(found)
}

/// Reads a box's name and extent. A box that states no size goes up to `end`.
fn header(file: &mut FileExcerpt, offset: u64, end: u64) -> io::Result<Option<([u8; 4], Body)>> {
    let Ok(name) = file.at(offset + 4, 4)?.try_into() else { return Ok(None) };
    let (header_bytes, size) = match file.number(offset, 4)? {
        0 => (8, end.saturating_sub(offset)),
        1 => (16, file.number(offset + 8, 8)?),
        size => (8, size),
    };
    Ok((size >= header_bytes).then(|| (name, offset + header_bytes..offset.saturating_add(size))))
}
