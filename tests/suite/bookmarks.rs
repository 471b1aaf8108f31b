//! Reading other programs' bookmarks, and keeping ours.

use std::fs;

use wavefall::dsp::demod::Mode;
use wavefall::formats::bookmarks::{Bookmark, import, parse};
use wavefall::settings::{BookmarkEdit, Preferences};

use crate::compatibility::kept;
use crate::program::Desk;

/// Padded as gqrx pads it. It writes a semicolon in a name as it is.
const GQRX: &str = "\
# Tag name          ;  color
446                 ; #c0c0c0
Untagged            ; #c0c0c0

# Frequency ; Name                     ; Modulation          ;  Bandwidth; Tags
     7030000; 40 m, QRP                ; CW-L                ;        500; Untagged
    98100000; \"Köln\" 1                 ; WFM (stereo)        ;     160000; Untagged
   446006250; PMR; one                 ; Narrow FM           ;      10000; 446,Local
 10489750000; Beacon                   ; Demod Off           ;          0; Untagged
";

fn mark(frequency: f64, name: &str, mode: Option<Mode>, width: Option<f64>, tags: &str) -> Bookmark {
    Bookmark { frequency, name: name.into(), mode, width, tags: tags.into() }
}

fn named(frequency: f64, name: &str) -> Bookmark {
    mark(frequency, name, None, None, "")
}

#[test]
fn gqrxs_are_read_however_they_were_saved() {
    let expected = [
        mark(7.03e6, "40 m, QRP", Some(Mode::Cw), Some(500.0), ""),
        mark(98.1e6, "\"Köln\" 1", Some(Mode::Wfm), Some(160e3), ""),
        mark(446_006_250.0, "PMR; one", Some(Mode::Nfm), Some(10e3), "446, Local"),
        named(10_489_750_000.0, "Beacon"),
    ];
    let spreadsheet = "My list,,,,\r\n446,#c0c0c0,,,\r\n,,,,\r\nFrequency,Name,Modulation,Bandwidth,Tags\r\n\
        \"7,030,000\",\"40 m, QRP\",cw-l,500,Untagged\r\n98100000,\"\"\"Köln\"\" 1\",WFM (stereo),160000,\r\n\
        446006250,PMR; one,Narrow FM,10000,\"446,Local\"\r\n1.048975E+10,Beacon,Demod Off,0,Untagged";
    let utf16: Vec<_> = format!("\u{feff}{GQRX}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let desk = Desk::new();
    for bytes in
        [GQRX.as_bytes(), format!("\u{feff}{GQRX}").replace('\n', "\r\n").as_bytes(), spreadsheet.as_bytes(), &utf16]
    {
        desk.write("bookmarks.csv", bytes);
        let imported = import(&desk.path("bookmarks.csv")).unwrap();
        assert_eq!((&imported.bookmarks[..], imported.faults), (&expected[..], Vec::new()));
    }
}

#[test]
fn sdrpps_lists_and_exports_are_read() {
    let entries =
        (0..8).map(|mode| format!(r#""M{mode}": {{"bandwidth": 4600.0, "frequency": {mode}000.5, "mode": {mode}}}"#));
    let entries = entries.collect::<Vec<_>>().join(",").replace("0000.5", "0.5");
    let config = format!(
        r#"{{"bookmarkDisplayMode": 1, "lists": {{"General": {{"bookmarks": {{{entries}}}, "showOnWaterfall": true}}, "Empty": {{"bookmarks": {{}}}}}}, "selectedList": "General"}}"#
    );
    for (text, tags) in [(config, "General"), (format!(r#"{{"bookmarks": {{{entries}}}}}"#), "")] {
        let read = parse(&text).unwrap().bookmarks;
        let modes: Vec<_> = read.iter().map(|bookmark| bookmark.mode.map_or("", Mode::label)).collect();
        assert_eq!(modes, ["NFM", "WFM", "AM", "USB", "USB", "CW", "LSB", ""]);
        assert_eq!((&read[2], read[3].width), (&mark(2000.5, "M2", Some(Mode::Am), Some(4600.0), tags), Some(2300.0)));
    }
}

#[test]
fn what_cannot_be_read_is_named() {
    for (text, cause) in [
        ("145.500; Calling; Narrow FM; 10000; x", "145.500 is not a plain whole number of hertz"),
        ("145500000; Calling", "it needs a frequency, a name, a mode and a bandwidth"),
        ("Calling; 145500000; Narrow FM; 10000; x", "Calling is not a plain whole number"),
        ("1;\"a;AM;1;x\n2;b;AM;1;x", "a quotation mark is not closed"),
        ("# Tag name; color\n", "it holds no bookmarks"),
        (r#"{"bookmarks": {"A": {"frequency": "x"}}}"#, "the bookmark A: its frequency is not a number"),
        (r#"{"bookmarks": {"#, "its JSON is damaged"),
    ] {
        let error = format!("{:#}", parse(text).unwrap_err());
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn two_windows_keep_each_others_bookmarks_and_all_other_settings() {
    let desk = Desk::new();
    let (path, old) = (desk.path("settings.toml"), fs::read_to_string(kept("settings-v1.toml")).unwrap());
    let own = "\n[[bookmark]]\nfrequency = 1\nname = \"a\" # mine\ncolour = 3\n\n[[bookmark]]\nfrequency = 2\n\n[[bookmark]]\nname = 0\n";
    fs::write(&path, format!("{old}{own}")).unwrap();
    let [mut one, mut other] = [(); 2].map(|()| Preferences::load_from(path.clone()));
    let hostile = mark(5.0, "x\"\n[[bookmark]]\\ '''", Some(Mode::Lsb), Some(2400.0), "t");
    one.edit_bookmarks(BookmarkEdit::Add(vec![hostile.clone()])).unwrap();
    one.edit_bookmarks(BookmarkEdit::Replace { old: named(1.0, "a"), new: named(1.0, "b") }).unwrap();
    other.edit_bookmarks(BookmarkEdit::Add(vec![named(4.0, "d")])).unwrap();
    other.edit_bookmarks(BookmarkEdit::Replace { old: named(1.0, "a"), new: named(1.0, "c") }).unwrap();
    other.edit_bookmarks(BookmarkEdit::Remove(vec![named(2.0, "")])).unwrap();
    one.save();
    other.save();

    let mut next = Preferences::load_from(path.clone());
    assert_eq!(next.bookmarks(), [named(1.0, "b"), named(1.0, "c"), named(4.0, "d"), hostile]);
    assert_eq!(next.notices(), ["a bookmark in the settings makes no sense, and is passed over"]);
    let text = fs::read_to_string(&path).unwrap();
    assert!(
        text.starts_with(&old) && text.contains("name = \"b\" # mine\ncolour = 3\n") && text.contains("name = 0"),
        "{text}"
    );
}

#[test]
fn bookmarks_never_make_the_settings_too_large_to_open() {
    let desk = Desk::new();
    let [mut one, mut other] = [(); 2].map(|()| Preferences::load_from(desk.path("settings.toml")));
    let many = |first: u32, count, name: &str| {
        BookmarkEdit::Add((first..first + count).map(|n| named(n.into(), name)).collect())
    };
    assert!(one.edit_bookmarks(many(0, 5001, "")).unwrap_err().to_string().contains("the limit is 5000"));
    assert!(one.edit_bookmarks(many(0, 300, &"x".repeat(1000))).unwrap_err().to_string().contains("256 KiB"));
    // Each of these characters takes six in the file.
    for (preferences, first) in [(&mut one, 0), (&mut other, 100)] {
        preferences.edit_bookmarks(many(first, 100, &"\u{1}".repeat(1000))).unwrap();
        preferences.save();
    }
    assert!(other.notices()[0].contains("limit of 1 MiB"), "{:?}", other.notices());
    assert_eq!(Preferences::load_from(desk.path("settings.toml")).bookmarks().len(), 100);
}
