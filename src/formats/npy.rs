//! Two-dimensional NumPy arrays.

use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use npyz::{
    AutoSerialize, DType, Deserialize, NpyFile, NpyHeader, Order, TypeChar, TypeStr, WriteOptions, WriterBuilder,
};
use num_complex::{Complex32, Complex64};

use super::contained::contained;
use super::input::open_input;
use super::output::{Output, Staged};

/// Beyond this, squares overflow a 32-bit float.
const LARGEST_VALUE: f32 = 1e15;
/// The limit that `numpy.load` has.
const LONGEST_HEADER: u32 = 10_000;
/// A plain array's header opens two brackets. Each nested one multiplies the parser's time.
const MOST_BRACKETS: usize = 4;
const NOT_NPY: &str = "it is not a .npy file. Write one with numpy.save";
const RECORDS: &str = "it holds records, not plain numbers. Save one field of this structured array";

/// A file whose header has been checked. Its values have not been read yet.
pub struct ArrayFile {
    /// Width and height: the array's shape, reversed.
    pub size: [usize; 2],
    pub is_complex: bool,
    kind: (TypeChar, u64),
    file: NpyFile<BufReader<File>>,
}

impl ArrayFile {
    /// Checks the header. It fails unless the file holds a whole two-dimensional array of numbers.
    pub fn open(path: &Path) -> Result<Self> {
        Self::check(open_input(path).with_context(|| format!("cannot open {}", path.display()))?)
            .with_context(|| format!("cannot use {}", path.display()))
    }

    fn check(file: File) -> Result<Self> {
        let length = file.metadata()?.len();
        let mut reader = BufReader::new(file);
        let header = read_header(&mut reader)?;
        let &[height, width] = header.shape() else {
            bail!("it must have two dimensions, but its shape is {:?}", header.shape());
        };
        let type_name = number_type(&header)?;
        let kind = (type_name.type_char(), type_name.size_field());
        let is_number = matches!(
            kind,
            (TypeChar::Float, 4 | 8)
                | (TypeChar::Complex, 8 | 16)
                | (TypeChar::Int | TypeChar::Uint, 1 | 2 | 4 | 8)
                | (TypeChar::Bool, 1)
        );
        ensure!(is_number, "its type {type_name} is not supported. Convert it to float32 or complex64");
        ensure!(width > 0 && height > 0, "it is empty: its shape is ({height}, {width})");
        let (needed, present) =
            (width.saturating_mul(height).saturating_mul(kind.1), length - reader.stream_position()?);
        ensure!(
            needed <= present,
            "it is cut short: shape ({height}, {width}) needs {needed} bytes, but it has {present}"
        );
        let file = NpyFile::with_header(header, reader);
        Ok(Self { size: [width as usize, height as usize], is_complex: kind.0 == TypeChar::Complex, kind, file })
    }

    /// Reads the values row by row, whatever their type and order. It fails on one that is not finite or is too large.
    pub fn read(self) -> Result<Vec<Complex32>> {
        let ([width, height], order, file) = (self.size, self.file.order(), self.file);
        let stored = match self.kind {
            (TypeChar::Complex, 8) => convert(file, |z: Complex32| z),
            (TypeChar::Complex, _) => convert(file, |z: Complex64| Complex32::new(z.re as f32, z.im as f32)),
            (TypeChar::Float, 4) => convert(file, |x: f32| x.into()),
            (TypeChar::Float, _) => convert(file, |x: f64| (x as f32).into()),
            (TypeChar::Int, 1) => convert(file, |x: i8| f32::from(x).into()),
            (TypeChar::Int, 2) => convert(file, |x: i16| f32::from(x).into()),
            (TypeChar::Int, 4) => convert(file, |x: i32| (x as f32).into()),
            (TypeChar::Int, _) => convert(file, |x: i64| (x as f32).into()),
            (TypeChar::Uint, 1) => convert(file, |x: u8| f32::from(x).into()),
            (TypeChar::Uint, 2) => convert(file, |x: u16| f32::from(x).into()),
            (TypeChar::Uint, 4) => convert(file, |x: u32| (x as f32).into()),
            (TypeChar::Uint, _) => convert(file, |x: u64| (x as f32).into()),
            _ => convert(file, |x: bool| f32::from(x).into()),
        }?;
        let values = match order {
            Order::C => stored,
            Order::Fortran => (0..width * height).map(|cell| stored[cell % width * height + cell / width]).collect(),
        };
        if let Some(cell) = values.iter().position(|z| !(z.re.abs() <= LARGEST_VALUE && z.im.abs() <= LARGEST_VALUE)) {
            bail!(
                "the value at row {}, column {} is NaN, infinite or beyond {LARGEST_VALUE:e}",
                cell / width,
                cell % width
            );
        }
        Ok(values)
    }
}

/// Reads and checks a header before npyz sees it, as npyz allocates any stated length and parses any Python literal.
pub(super) fn read_header(reader: &mut impl Read) -> Result<NpyHeader> {
    let mut bytes = Vec::new();
    reader.take(12).read_to_end(&mut bytes)?;
    let (start, length) = match bytes.strip_prefix(b"\x93NUMPY") {
        Some(&[1, _, low, high, _, _]) => (10, u16::from_le_bytes([low, high]).into()),
        Some(&[2 | 3, _, a, b, c, d]) => (12, u32::from_le_bytes([a, b, c, d])),
        _ => bail!(NOT_NPY),
    };
    ensure!(length <= LONGEST_HEADER, "its header has {length} bytes, and the limit is {LONGEST_HEADER}");
    reader.take((start as u64 + u64::from(length)).saturating_sub(12)).read_to_end(&mut bytes)?;
    let text: String = String::from_utf8_lossy(&bytes[start..]).replace('"', "'").split_whitespace().collect();
    ensure!(!text.contains("'descr':["), RECORDS);
    ensure!(
        !text.contains("'descr':'|O"),
        "it holds pickled Python objects, not plain numbers, as when its rows differ in length. \
         Save it with dtype=float"
    );
    ensure!(
        text.matches(['(', '[', '{']).count() <= MOST_BRACKETS,
        "it holds records, not plain numbers: its header opens more than the limit of {MOST_BRACKETS} brackets"
    );
    contained(|| NpyHeader::from_reader(bytes.as_slice()).ok()).flatten().context(NOT_NPY)
}

pub(super) fn number_type(header: &NpyHeader) -> Result<TypeStr> {
    let DType::Plain(type_name) = header.dtype() else { bail!(RECORDS) };
    Ok(type_name)
}

fn convert<T: Deserialize>(file: NpyFile<impl Read>, to_complex: impl Fn(T) -> Complex32) -> Result<Vec<Complex32>> {
    file.data::<T>()?.map(|value| Ok(to_complex(value?))).collect()
}

/// Stages an array of complex64, or of the real parts as float32.
pub fn stage_array<'a>(
    output: &'a Output,
    size: [usize; 2],
    values: &[Complex32],
    is_complex: bool,
) -> Result<Staged<'a>> {
    if is_complex {
        stage_values(output, size, values.iter().copied())
    } else {
        stage_values(output, size, values.iter().map(|z| z.re))
    }
}

pub fn stage_values<T: AutoSerialize>(
    output: &Output,
    [width, height]: [usize; 2],
    values: impl Iterator<Item = T>,
) -> Result<Staged<'_>> {
    let shape = [height as u64, width as u64];
    output.stage(|file| {
        let mut writer = WriteOptions::new().default_dtype().shape(&shape).writer(file).begin_nd()?;
        writer.extend(values)?;
        Ok(writer.finish()?)
    })
}
