//! `.npy` files, written and read byte by byte so that the program's own code is not its own judge.

use num_complex::Complex64;

use crate::program::Desk;

pub fn npy_header(descr: &str, fortran: bool, shape: &str) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let text = format!("{:<117}\n", format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': ({shape}), }}"));
    [b"\x93NUMPY\x01\x00", &(text.len() as u16).to_le_bytes()[..], text.as_bytes()].concat()
}

/// `values` are row by row. `descr` is `<f4`, `<f8`, `>f8`, `<c8` or `<c16`.
pub fn npy(descr: &str, fortran: bool, width: usize, values: &[Complex64]) -> Vec<u8> {
    let ordered = if fortran { crate::reference::transpose(values, width) } else { values.to_vec() };
    let numbers = ordered.into_iter().flat_map(|z| [z.re, z.im].into_iter().take(1 + usize::from(descr.contains('c'))));
    let bytes = numbers.flat_map(|number| match descr {
        "<f4" | "<c8" => (number as f32).to_le_bytes().to_vec(),
        ">f8" => number.to_be_bytes().to_vec(),
        _ => number.to_le_bytes().to_vec(),
    });
    npy_header(descr, fortran, &format!("{}, {width}", values.len() / width)).into_iter().chain(bytes).collect()
}

/// Checks the type and the shape too.
#[track_caller]
pub fn read_npy(desk: &Desk, name: &str, descr: &str, [width, height]: [usize; 2]) -> Vec<Complex64> {
    let file = std::fs::read(desk.path(name)).unwrap();
    let (header, data) = file[10..].split_at(usize::from(u16::from_le_bytes([file[8], file[9]])));
    let header = String::from_utf8_lossy(header).replace(' ', "");
    assert!(
        header.contains(descr) && header.contains("False") && header.contains(&format!("({height},{width}")),
        "{header}"
    );
    let numbers: Vec<f32> = bytemuck::pod_collect_to_vec(data);
    let values: Vec<_> = match descr {
        "<c8" => numbers.chunks(2).map(|pair| Complex64::new(pair[0].into(), pair[1].into())).collect(),
        _ => numbers.into_iter().map(|number| f64::from(number).into()).collect(),
    };
    assert_eq!(values.len(), width * height);
    values
}

/// Samples `value(x, y)` on the square of side 2 pi.
pub fn on_square(side: usize, value: impl Fn(f64, f64) -> Complex64) -> Vec<Complex64> {
    let place = |index: usize| std::f64::consts::TAU * index as f64 / side as f64;
    (0..side * side).map(|cell| value(place(cell % side), place(cell / side))).collect()
}

pub fn wavenumber(index: usize, count: usize) -> f64 {
    if 2 * index < count { index as f64 } else { index as f64 - count as f64 }
}
