//! A function that logs a call and passes it on, and the ways to show its arguments.
//!
//! Each unsafe method of `Raw` reads through it. It must be null, or point to what the method's name and
//! count say. They are used only where the traced function asks the same of its caller.

use std::ffi::{CStr, c_char};
use std::fmt::{self, Display};

/// More of a list is cut short.
const MOST_ITEMS: usize = 32;

/// An argument or a result, without its type.
#[derive(Clone, Copy, PartialEq)]
pub enum Raw {
    Nothing,
    Signed(i64),
    Unsigned(u64),
    Float(f32),
    Pointer(usize),
}

/// A type that a driver's function takes or returns.
pub trait Word: Copy {
    fn raw(self) -> Raw;
}

macro_rules! words {
    ($($variant:ident: $($type:ty),*;)*) => {$($(
        impl Word for $type {
            fn raw(self) -> Raw {
                Raw::$variant(self as _)
            }
        }
    )*)*};
}

words! {
    Signed: i32, isize;
    Unsigned: u8, u32, u64, usize;
    Float: f32;
}

impl Word for () {
    fn raw(self) -> Raw {
        Raw::Nothing
    }
}

impl<T> Word for *const T {
    fn raw(self) -> Raw {
        Raw::Pointer(self as usize)
    }
}

impl<T> Word for *mut T {
    fn raw(self) -> Raw {
        Raw::Pointer(self as usize)
    }
}

impl Display for Raw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nothing => f.write_str("void"),
            Self::Signed(number) => number.fmt(f),
            Self::Unsigned(number) => number.fmt(f),
            Self::Float(number) => number.fmt(f),
            Self::Pointer(0) => f.write_str("NULL"),
            Self::Pointer(address) => write!(f, "{address:#x}"),
        }
    }
}

impl Raw {
    pub fn number(self) -> usize {
        match self {
            Self::Signed(number) => number as usize,
            Self::Unsigned(number) => number as usize,
            Self::Pointer(address) => address,
            Self::Nothing | Self::Float(_) => 0,
        }
    }

    pub fn hex(self) -> String {
        format!("{:#x}", self.number())
    }

    pub unsafe fn item<T: Word>(self, index: usize) -> Option<Raw> {
        // SAFETY: passed on from the caller.
        (self.number() != 0).then(|| unsafe { (self.number() as *const T).add(index).read_unaligned() }.raw())
    }

    pub unsafe fn list<T: Word>(self, count: usize, show: impl Fn(Raw) -> String) -> String {
        if self.number() == 0 {
            return self.to_string();
        }
        // SAFETY: passed on from the caller.
        let items = (0..count.min(MOST_ITEMS)).filter_map(|index| unsafe { self.item::<T>(index) }).map(show);
        let more = (count > MOST_ITEMS).then(|| "...".to_owned());
        format!("[{}]", items.chain(more).collect::<Vec<_>>().join(", "))
    }

    pub unsafe fn numbers<T: Word>(self, count: usize) -> String {
        // SAFETY: passed on from the caller.
        unsafe { self.list::<T>(count, |item| item.to_string()) }
    }

    /// With no `length`, the text ends in zero.
    pub unsafe fn text(self, length: Option<usize>) -> String {
        // SAFETY: passed on from the caller.
        let bytes = unsafe {
            match (self.number(), length) {
                (0, _) => &[],
                (address, None) => CStr::from_ptr(address as *const c_char).to_bytes(),
                (address, Some(length)) => std::slice::from_raw_parts(address as *const u8, length),
            }
        };
        String::from_utf8_lossy(bytes).into_owned()
    }

    pub unsafe fn quoted(self) -> String {
        // SAFETY: passed on from the caller.
        if self.number() == 0 { self.to_string() } else { format!("{:?}", unsafe { self.text(None) }) }
    }

    /// A source in pieces, as both libraries take one. A piece with no positive length ends in zero.
    pub unsafe fn source<Length: Word>(self, count: Raw, lengths: Raw) -> String {
        // SAFETY: passed on from the caller.
        let piece = |index| unsafe {
            let length = lengths.item::<Length>(index).map(Raw::number).filter(|&length| length as isize > 0);
            Some(self.item::<*const u8>(index)?.text(length))
        };
        (0..count.number()).filter_map(piece).collect()
    }
}

/// Declares `shim`, which is generic over the types of its parameters, and `REAL`, the address that it calls.
///
/// A parameter may name the method of `Raw` that shows it. After `=>` comes what to add to the result.
macro_rules! shim {
    ($name:expr, $show_result:expr, ($($parameter:ident $(: $show:ident($($with:expr),*))?),*)
        $(=> |$result:pat_param| $after:expr)?) => {
        static REAL: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);

        #[allow(non_camel_case_types, unused_unsafe, unused_variables, clippy::too_many_arguments)]
        unsafe extern "system" fn shim<$($parameter: Word,)* Answer: Word>($($parameter: $parameter),*) -> Answer {
            // SAFETY: `REAL` holds a function of this signature. Only what it reads or has written is read here.
            unsafe {
                let call = {
                    $(let $parameter = $parameter.raw();)*
                    let shown: &[String] = &[$(format!("{}={}", stringify!($parameter), $parameter $(.$show($($with),*))?)),*];
                    $crate::gpu::trace::LOG.lock().begin(format!("{}({})", $name, shown.join(", ")))
                };
                let real = REAL.load(std::sync::atomic::Ordering::Relaxed);
                let answer = std::mem::transmute_copy::<usize, unsafe extern "system" fn($($parameter),*) -> Answer>(&real)(
                    $($parameter),*
                );
                $(let $parameter = $parameter.raw();)*
                let shown: String = $show_result(answer.raw());
                $(let shown = {
                    let $result = answer.raw();
                    let more: String = $after;
                    if more.is_empty() { shown } else { format!("{shown}, {more}") }
                };)?
                $crate::gpu::trace::LOG.lock().end(call, &shown);
                answer
            }
        }
    };
}
pub(super) use shim;

/// The first of these constants of a crate that has the value, or else the value in hexadecimal.
macro_rules! constant_name {
    ($raw:expr, $prefix:literal, $library:ident; $($name:ident)*) => {{
        const NAMES: &[(usize, &str)] = &[$(($library::$name as usize, concat!($prefix, stringify!($name)))),*];
        NAMES.iter().find(|(value, _)| *value == $raw.number()).map_or_else(|| $raw.hex(), |(_, name)| (*name).to_owned())
    }};
}
pub(super) use constant_name;
