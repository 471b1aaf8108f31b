//! Samples in text tables and NumPy arrays, however they were saved.

use num_complex::Complex64;
use wavefall::dsp::decode::decode;
use wavefall::source::{InputOptions, Source, Transition};

use crate::arrays::{npy, npy_header};
use crate::program::Desk;
use crate::sources::{open, take};

const ROWS: usize = 600;

fn value(row: usize) -> f64 {
    (row * 37 % 129) as f64 / 64.0 - 1.0
}

fn table(heading: &str, line: impl Fn(usize, f64) -> String) -> String {
    heading.to_owned() + &(0..ROWS).map(|row| line(row, value(row)) + "\n").collect::<String>()
}

fn opened(name: &str, bytes: impl AsRef<[u8]>) -> Result<Source, String> {
    let desk = Desk::new();
    desk.write(name, bytes);
    Source::open(desk.path(name).as_ref(), &InputOptions::default()).map_err(|error| format!("{error:#}"))
}

#[track_caller]
fn assert_values(source: &mut Source) {
    let (format, bytes) = (source.info.format, take(source, 2 * ROWS));
    assert!(decode(&bytes, &format).map(|sample| f64::from(sample.re)).eq((0..ROWS).map(value)));
}

#[test]
fn how_a_table_was_saved_changes_nothing() {
    let plain = table("time (s),z (g)\n", |row, z| format!("{:.3},{z}", row as f64 / 200.0));
    let clock = |row: usize| format!("{:02}.{:03}", (58 + row / 200) % 60, row % 200 * 5);
    let midnight = |row: usize| if row < 400 { "01.03.2024 23:59" } else { "02.03.2024 00:00" };
    let with_unit = |z: f64| if z.abs() < 0.5 { format!("{} mV", z * 1e3) } else { format!("{z} V") };
    let wide: Vec<_> =
        format!("\u{feff}{}", plain.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        plain.clone(),
        format!("\u{feff}Pump 3, run 7\r\nGain,10\r\n\r\n{}", plain.replace('\n', ",\r\n\r\n")),
        plain.replace(',', ";").replace('.', ","),
        table("t,z\n", |row, z| format!("\"{}\",\"{z}\"", row as f64 / 200.0).replace('.', ",")),
        table("# t z\n", |row, z| format!("  {:e}   {z:e}", row as f64 / 200.0)),
        table("Z,Status,Time [ms]\n", |row, z| format!("{z},ok,{}", 5 * row)),
        table(",timestamp,z\n", |row, z| format!("{row},{},{z}", 1_709_294_400_000 + 5 * row)),
        table("when,z\n", |row, z| format!("2024-03-01T12:{:02}:{}Z,{z}", (58 + row / 200) / 60, clock(row))),
        table("when;z\n", |row, z| format!("{}:{};{z}", midnight(row), clock(row))),
        table("X,CH1,Start,Increment,\nSequence,Volt,-3e-3,5e-3,\n", |row, z| format!("{row},{z},")),
        table("t,RECORD,z,t\n", |row, z| format!("{0},{1},{z},{0}", row as f64 / 200.0, row % 256)),
        table("x-axis,1\nsecond,Volt\n-5e-3,\n", |row, z| format!("{},{z}", row as f64 / 200.0)),
        table("Sample rate: 200 Hz\ntime,z\n", |row, z| format!("{:.1},{z}", 5.0 * row as f64 + 0.5)),
        table("0,1\n", |row, z| format!("{:?},{z:?}", row as f64 / 200.0)),
        table(",0,1\n", |row, z| format!("{row},{:?},{z:?}", row as f64 / 200.0)),
        table("t,z\n", |row, z| format!("{}:{},{z}", (59 + (58 + row / 200) / 60) % 60, clock(row))),
        table("t,z\n", |row, z| format!("{}:{:02}:{},{z}", 99 + row / 400, (59 + row / 400) % 60, clock(row))),
        table("t,z\n", |row, z| format!("12:{}:{},{z}", 10 + row / 400, clock(row).replace('.', ":"))),
        table("t,z\n", |row, z| format!("{} ms,{}", 5 * row, with_unit(z))),
        table("", |row, z| format!("{} ms {}", 5 * row, with_unit(z))),
        table("t;z (mV)\n", |row, z| format!("{}s;{}", row as f64 / 200.0, with_unit(z)).replace('.', ",")),
        table("t,z,unit\n", |row, z| format!("{},{}", row as f64 / 200.0, with_unit(z).replace(' ', ","))),
        table("Time,Channel A\n(ms),(mV)\n\n", |row, z| format!("{},{}", 5 * row, z * 1e3)),
        plain.replace("time (s),z (g)", "time （s）,z\nOffset,0.25"),
        table("Sample rate: 200 Hz\n", |_, z| with_unit(z)),
        table("'Elapsed time','II'\n'hh:mm:ss.mmm','mV'\n", |row, z| {
            format!("'0:{:06.3}',{}", row as f64 / 200.0, z * 1e3)
        }),
        table("t (ps),a (mm/s^2)\n", |row, z| format!("{}e9,{}", 5 * row, z * 1e3)),
        table("Sample rate: 200 Hz\nz\n", |_, z| z.to_string().replace('.', ",")),
    ];
    for bytes in texts.into_iter().map(String::into_bytes).chain([wide]) {
        let start = String::from_utf8_lossy(&bytes[..60]).into_owned();
        let mut source = opened("a.CSV", &bytes).unwrap_or_else(|error| panic!("{start}: {error}"));
        assert_eq!((source.info.rate, source.info.format.channels), (Some(200.0), 1), "{start}");
        assert_eq!(source.warnings(), [""; 0], "{start}");
        assert_values(&mut source);
    }
}

#[test]
fn rounded_times_give_the_true_rate_and_a_jump_is_a_gap() {
    for (rate, digits) in [(48_000.0, 5), (44_100.0, 6), (3000.0, 3)] {
        let text = table("time,z\n", |row, z| format!("{:.digits$},{z}", row as f64 / rate));
        assert_eq!(opened("a.csv", text).unwrap().info.rate, Some(rate));
    }
    let text = table("t,z\n", |row, z| format!("{:.3},{z}", (row + row / 400 * 70) as f64 / 1e3));
    let source = opened("a.csv", text).unwrap();
    let segment = source.handle.segments.at(599);
    assert_eq!((source.info.rate, segment.start, segment.transition), (Some(1e3), 400, Transition::Gap));
    // Whole numbers may be seconds, milliseconds or ticks.
    assert_eq!(opened("a.csv", table("time,z\n", |row, z| format!("{},{z}", 10 * row))).unwrap().info.rate, None);
}

#[test]
fn a_speed_that_rises_is_not_taken_for_time() {
    let text = table("Time (s),z,Speed (m/s)\n", |row, z| format!("{},{z},{}", row as f64 / 200.0, row as f64 / 8.0));
    let info = opened("a.csv", text).unwrap().info;
    assert_eq!((info.rate, info.format.channels), (Some(200.0), 2));
}

#[test]
fn audacitys_exports_that_are_no_waveform_are_refused() {
    let export = |scale, order| {
        let title = format!("Sample Rate: 200 Hz.  Sample values on {scale} scale.\n{order}\n\n");
        opened("a.txt", table(&title, |_, z| z.to_string()))
    };
    assert_values(&mut export("linear", "").unwrap());
    assert!(export("dB", "").err().unwrap().contains("Linear"));
    assert!(export("linear", "Left and right channels on alternate lines.").err().unwrap().contains("same line"));
}

#[test]
fn an_arrays_first_column_is_time_if_it_rises() {
    let array = |is_planar, first: fn(usize) -> f64| {
        let values: Vec<_> = match is_planar {
            true => (0..ROWS).map(first).chain((0..ROWS).map(value)).collect(),
            false => (0..ROWS).flat_map(|row| [first(row), value(row)]).collect(),
        };
        let header = npy_header("<f8", is_planar, &format!("{ROWS}, 2"));
        opened("a.npy", [&header, bytemuck::cast_slice(&values)].concat()).unwrap()
    };
    for is_planar in [false, true] {
        let mut source = array(is_planar, |row| row as f64 / 200.0 - 1.0);
        assert_eq!((source.info.rate, source.info.format.channels), (Some(200.0), 1));
        assert_values(&mut source);
    }
    let segment = array(false, |row| (row + row / 400 * 70) as f64 / 1e3).handle.segments.at(599);
    assert_eq!((segment.start, segment.transition), (400, Transition::Gap));
    let slow = array(false, |row| (row as f64 / 300.0).sin()).info;
    assert_eq!((slow.rate, slow.format.channels), (None, 2));
}

#[test]
fn a_start_in_utc_is_kept_beside_a_column_of_elapsed_time() {
    let line = |row: usize, z| format!("{},{},{z}", 1_709_294_400_000 + 5 * row, row as f64 / 200.0);
    let info = opened("a.csv", table("time,seconds_elapsed,z\n", line)).unwrap().info;
    assert_eq!((info.rate, info.start_time.unwrap().to_string()), (Some(200.0), "2024-03-01T12:00:00".into()));
}

#[test]
fn marks_between_thousands_are_told_from_decimal_ones() {
    for line in [r#"TIME.5,"1,769""#, "TIME,5;1.769", "TIME.5\t1,769.00", "TIME,5;1.769,0", "TIME,5;1\u{a0}769"] {
        let mut source = opened("a.csv", table("", |row, _| line.replace("TIME", &row.to_string()))).unwrap();
        let (format, bytes) = (source.info.format, take(&mut source, ROWS));
        assert!(decode(&bytes, &format).map(|sample| sample.re).eq([1769.0; ROWS]), "{line}");
    }
}

#[test]
fn a_first_row_of_0_and_1_is_a_sample_unless_the_rest_show_that_it_is_a_heading() {
    for (text, samples) in [
        ("0,1\n0.001,0.998\n0.002,0.992\n0.003,0.982\n", 4),
        ("0\n0.951\n0.588\n-0.588\n", 4),
        ("0\n0.0\n0.951\n0.588\n", 3),
        ("0\n-0.12345678901234567\n0.951\n0.588\n", 3),
        ("0,1,2\n512,3,4\n498,5,3\n505,1,1\n", 3),
    ] {
        assert_eq!(opened("a.csv", text).unwrap().info.samples, Some(samples), "{text}");
    }
}

#[test]
fn a_time_of_two_fields_gives_a_rate_only_if_something_shows_its_unit() {
    for (heading, first, period, rate) in [
        ("time (mm:ss)", 0, 60, Some(1.0)),
        ("hh:mm", 0, 24, Some(1.0 / 60.0)),
        ("time", 55, 60, Some(1.0)),
        ("time", 20, 24, Some(1.0 / 60.0)),
        ("time", 0, 60, None),
    ] {
        let line = |row: usize, z| format!("{:02}:{:02},{z}", (first + row / 60) % period, row % 60);
        let source = opened("a.csv", table(&format!("{heading},z\n"), line)).unwrap();
        let found = source.info.rate;
        assert!(found.zip(rate).map_or(found == rate, |(found, rate)| (found / rate - 1.0).abs() < 1e-11), "{found:?}");
        assert_eq!(source.warnings().concat().contains("hh:mm or mm:ss"), rate.is_none());
    }
}

#[test]
fn info_gives_a_tables_start_and_each_columns_unit() {
    let desk = Desk::new();
    for (start, step) in [(1_709_294_400.25, 0.5), (1_709_294_400_250.0, 500.0)] {
        desk.write("a.csv", table("time,A (V),B (mV)\n", |row, z| format!("{},{z},{z}", start + step * row as f64)));
        let info = desk.run("info a.csv --json --channel 2").json();
        let facts = ["start_time", "sample_rate", "unit", "scaled_by"].map(|key| info[key].to_string());
        assert_eq!(facts, [r#""2024-03-01T12:00:00.25""#, "2", r#""V""#, "0.001"]);
    }
    desk.run("spectrum a.csv --channel 2 --calibration 1mV").fails(2, &["already scaled", "--calibration 1V"]);
}

#[test]
fn an_array_of_a_type_that_no_recorder_writes_holds_plain_values() {
    let array = |descr, shape, data: &[u8]| opened("a.npy", [&npy_header(descr, false, shape), data].concat());
    for (descr, shape, data, values) in [
        ("<i8", "3,", [-512, 0, 7].map(i64::to_le_bytes).concat(), [-512.0, 0.0, 7.0]),
        (">u8", "2, 3", [512, 0, 7, 1, 1, 1].map(u64::to_be_bytes).concat(), [512.0, 0.0, 7.0]),
        ("|b1", "3,", vec![1, 0, 1], [1.0, 0.0, 1.0]),
        ("<f2", "3,", [0x3800, 0xc000, 0].map(u16::to_le_bytes).concat(), [0.5, -2.0, 0.0]),
    ] {
        let mut source = array(descr, shape, &data).unwrap();
        let (format, bytes) = (source.info.format, take(&mut source, 9));
        assert!(decode(&bytes, &format).map(|sample| sample.re).eq(values), "{descr}");
    }
    assert!(array("<i8", "1,", &[1; 8]).err().unwrap().contains("the limit is 1e9"));
    assert!(array("|O", "3,", &[0; 24]).err().unwrap().contains("Python objects"));
    let records = String::from_utf8_lossy(&npy_header("FIELDS________", false, "3,")[10..]).into_owned();
    let records = records.replace("'FIELDS________'", "[('time', '<f8')]").replacen("  ", " ", 1);
    let file = [&npy_header("", false, "")[..10], records.as_bytes(), &[0; 24]].concat();
    assert!(opened("a.npy", file).err().unwrap().contains("structured array"));
}

#[test]
fn a_table_of_iq_is_iq() {
    for text in [table("", |_, z| format!("({z:e}-2.5e-1j)")), table("I,Q\n", |_, z| format!("{z},-0.25"))] {
        let mut source = opened("a.txt", text).unwrap();
        let (format, bytes) = (source.info.format, take(&mut source, ROWS));
        assert!(decode(&bytes, &format).map(|z| (f64::from(z.re), z.im)).eq((0..ROWS).map(|row| (value(row), -0.25))));
    }
}

#[test]
fn a_table_with_two_readings_or_none_names_the_cause() {
    let timed = |time: &dyn Fn(usize) -> f64| table("time (s),z\n", |row, z| format!("{},{z}", time(row)));
    let with_hole = |at: usize| table("t,z\n", |row, z| format!("{row}.5,{}", if row == at { f64::NAN } else { z }));
    for (text, cause) in [
        (timed(&|row| (row % 400) as f64), "line 402: its time runs backwards"),
        (timed(&|row| (row + row.saturating_sub(300)) as f64), "uneven"),
        (timed(&|row| (row / 10) as f64 + (row % 10) as f64 * 2e-3), "bunches"),
        (table("t,sensor,z\n", |row, z| format!("{}.5,{},{z}", row / 2, ["A", "B"][row % 2])), "different labels"),
        (table("", |_, z| format!("{z:.6} ")).replace('\n', "") + "\n" + &"0.5 ".repeat(ROWS), "Transpose"),
        (table("", |row, _| format!("{row}\t1,769")), "part thousands"),
        (with_hole(0), "line 2 lacks a number"),
        (with_hole(0).replace("NaN", "about 2"), "line 2 lacks a number"),
        (with_hole(0).replace("0.5,NaN", "#DIV/0!,1"), "line 2 lacks a number"),
        (table("t,z\n12:00:00,NaN\n", |row, z| format!("12:{:02}:{:02},{z}", 1 + row / 60, row % 60)), "line 2 lacks"),
        (with_hole(77), "line 79 lacks a number"),
        (table("", |row, _| format!("{},{}", 500 + row % 7, 300 + row % 11)), "decimal comma"),
        (table("t,z\n", |row, z| format!("{row}.5,{z}m")), "unit"),
        (table("t,z\n", |row, z| format!("{row}.5 ticks,{z} counts")), "unit"),
        (table("t,z\n", |row, _| format!("{row}.5,{}", if row < 300 { "1" } else { "-∞" })), "line 302 holds infinity"),
        ("0.5,0.25,0.125\n".into(), "only one row"),
        ("t,z\n0.5,0.25\n".into(), "only one row"),
        (table("time,z\n", |row, _| format!("{row}.5,")), "no column of samples"),
        (table("t,z\n", |row, _| format!("{row}.5,2e9")), "the limit is 1e9"),
        ("Dear reader,\nhello\n".into(), "no rows of numbers"),
    ] {
        let error = opened("a.csv", text).err().unwrap_or_else(|| panic!("{cause}"));
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn an_array_has_a_channel_to_each_column_or_to_each_of_a_few_rows() {
    let desk = Desk::new();
    let columns: Vec<Complex64> = (0..ROWS).flat_map(|row| [0.5.into(), value(row).into()]).collect();
    let rows = crate::reference::transpose(&columns, 2);
    for (descr, fortran) in [("<f4", false), (">f8", true), ("<c8", true), ("<c16", false)] {
        for (width, values) in [(2, &columns), (ROWS, &rows)] {
            desk.write("a", npy(descr, fortran, width, values));
            let mut source = open(desk.path("a"), InputOptions { channel: 1, ..InputOptions::default() });
            assert_eq!((source.info.format.channels, source.info.format.complex), (2, descr.contains('c')));
            assert_values(&mut source);
        }
    }
}
