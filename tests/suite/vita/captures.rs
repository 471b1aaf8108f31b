//! The forms that a packet capture takes.

use wavefall::source::InputOptions;

use super::samples_of;
use super::sender::Emitter;
use crate::program::Desk;
use crate::sources::{open, pattern};

const ETHERNET: &[u8] = b"\0\0\0\0\0\0\0\0\0\0\0\0\x08\0";

fn udp(port: u16, datagram: &[u8]) -> Vec<u8> {
    [&[5000, port, datagram.len() as u16 + 8, 0].map(u16::to_be_bytes).concat(), datagram].concat()
}

/// `fragment` is the word of flags and offset.
fn ipv4(id: u16, fragment: u16, payload: &[u8]) -> Vec<u8> {
    let words = [0x4500, payload.len() as u16 + 20, id, fragment, 0x4011, 0, 0x0a00, 1, 0x0a00, 2];
    [&words.map(u16::to_be_bytes).concat(), payload].concat()
}

fn ipv6(payload: &[u8]) -> Vec<u8> {
    [&[0x6000, 0, payload.len() as u16, 0x1140].map(u16::to_be_bytes).concat()[..], &[1; 32], payload].concat()
}

fn classic(link: u32, frames: &[Vec<u8>], word: fn(u32) -> [u8; 4]) -> Vec<u8> {
    let record =
        |frame: &Vec<u8>| [&[1, 0, frame.len() as u32, frame.len() as u32].map(word).concat(), &frame[..]].concat();
    let version = if word(1)[0] == 1 { 0x0004_0002 } else { 0x0002_0004 };
    [[0xa1b2_c3d4, version, 0, 0, 65_535, link].map(word).concat(), frames.iter().flat_map(record).collect()].concat()
}

fn pcapng(link: u32, frames: &[Vec<u8>]) -> Vec<u8> {
    let block = |kind: u32, words: &[u32], bytes: &[u8]| {
        let mut body: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).chain(bytes.iter().copied()).collect();
        body.resize(body.len().next_multiple_of(4), 0);
        let length = (body.len() as u32 + 12).to_le_bytes();
        [&kind.to_le_bytes()[..], &length, &body, &length].concat()
    };
    let packets = frames.iter().flat_map(|frame| block(6, &[0, 0, 0, frame.len() as u32, frame.len() as u32], frame));
    [block(0x0a0d_0d0a, &[0x1a2b_3c4d, 1, !0, !0], &[]), block(1, &[link, 0], &[]), packets.collect()].concat()
}

pub fn pcap(datagrams: &[Vec<u8>]) -> Vec<u8> {
    let frames: Vec<_> =
        datagrams.iter().map(|datagram| [ETHERNET, &ipv4(0, 0, &udp(4991, datagram))].concat()).collect();
    classic(1, &frames, u32::to_le_bytes)
}

fn datagrams(seed: u64) -> Vec<Vec<u8>> {
    let mut emitter = Emitter::default();
    let data = pattern(seed, 8000).chunks(4000).map(|samples| emitter.data(samples)).collect();
    [data, vec![emitter.context()]].concat()
}

#[test]
fn both_formats_open_over_any_usual_link_and_in_fragments() {
    let (desk, whole) = (Desk::new(), datagrams(1).iter().map(|datagram| udp(4991, datagram)).collect::<Vec<_>>());
    let over = |header: &[u8]| whole.iter().map(|udp| [header, &ipv4(0, 0, udp)].concat()).collect::<Vec<_>>();
    let mut fragments = Vec::new();
    for (id, udp) in (0..).zip(&whole) {
        for (index, piece) in udp.chunks(1480).enumerate().rev() {
            let has_more = (index + 1) * 1480 < udp.len();
            fragments.push(ipv4(id, u16::from(has_more) << 13 | (index as u16 * 185), piece));
        }
    }
    for (link, frames) in [
        (1, over(ETHERNET)),
        (1, over(&[&[0; 12][..], b"\x81\0\0\x07\x08\0"].concat())),
        (0, over(&[2, 0, 0, 0])),
        (113, over(&[0; 16])),
        (276, over(&[0; 20])),
        (101, whole.iter().map(|udp| ipv6(udp)).collect()),
        (101, fragments),
    ] {
        for file in
            [classic(link, &frames, u32::to_le_bytes), classic(link, &frames, u32::to_be_bytes), pcapng(link, &frames)]
        {
            desk.write("x", file);
            assert!(samples_of(open(desk.path("x"), InputOptions::default())) == pattern(1, 8000), "link {link}");
        }
    }
}

#[test]
fn streams_of_one_number_are_told_apart_by_where_they_go() {
    let (desk, to) =
        (Desk::new(), |port: u16| datagrams(port.into()).into_iter().map(move |it| ipv4(0, 0, &udp(port, &it))));
    desk.write("x", pcapng(101, &to(1).zip(to(2)).flat_map(<[_; 2]>::from).collect::<Vec<_>>()));
    let first = open(desk.path("x"), InputOptions::default());
    assert!(first.warnings().concat().contains("another: 0@10.0.0.2:2") && samples_of(first) == pattern(1, 8000));
    let stream = Some("0@10.0.0.2:2".parse().unwrap());
    assert!(samples_of(open(desk.path("x"), InputOptions { stream, ..InputOptions::default() })) == pattern(2, 8000));
}

#[test]
fn a_cut_capture_gives_what_it_has_and_a_useless_one_says_why() {
    let (desk, mut reordered) = (Desk::new(), datagrams(1));
    reordered.rotate_right(1);
    let whole = pcap(&reordered);
    desk.write("x", &whole[..whole.len() - 9]);
    let cut = open(desk.path("x"), InputOptions::default());
    assert!(cut.warnings().concat().contains("ends inside a packet") && samples_of(cut) == pattern(1, 8000)[..4000]);

    let mut snapped = classic(101, &[ipv4(0, 0, &udp(1, &reordered[1]))[..96].to_vec()], u32::to_le_bytes);
    snapped[37] = 16;
    for (file, cause) in [
        (pcap(&[b"some other protocol".to_vec()]), "no VITA-49"),
        (snapped, "-s 0"),
        (classic(105, &[vec![0; 64]], u32::to_le_bytes), "link type"),
        (classic(1, &[vec![0; 2 << 20]], u32::to_le_bytes), "limit of 1 MiB"),
    ] {
        desk.write("x", file);
        desk.run("info x").fails(1, &[cause]);
    }
    desk.pipe("info - --format ci16", &whole).fails(1, &["only from a file"]);
}
