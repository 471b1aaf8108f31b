//! SoapySDR 0.8's C interface, loaded at run time.

#![allow(unsafe_code)]

mod device;

use std::ffi::{CStr, c_char, c_int, c_long, c_longlong, c_void};
use std::sync::OnceLock;
use std::{env, slice};

use anyhow::{Context, Result, anyhow, ensure};
use libloading::Library;

pub use self::device::{Read, SoapyDevice};

const NAMES: &[&str] = if cfg!(windows) {
    &["SoapySDR.dll"]
} else if cfg!(target_os = "macos") {
    &["libSoapySDR.0.8.dylib", "/opt/homebrew/lib/libSoapySDR.dylib", "/usr/local/lib/libSoapySDR.dylib"]
} else {
    &["libSoapySDR.so.0.8", "libSoapySDR.so.0.8-3", "libSoapySDR.so.0.8-2", "libSoapySDR.so"]
};

#[repr(C)]
#[derive(Clone, Copy)]
struct Range {
    minimum: f64,
    maximum: f64,
    step: f64,
}

#[repr(C)]
struct Kwargs {
    size: usize,
    keys: *mut *mut c_char,
    values: *mut *mut c_char,
}

#[repr(C)]
struct ArgInfo {
    key: *mut c_char,
    texts: [*mut c_char; 4],
    kind: c_int,
    range: Range,
    option_count: usize,
    options: [*mut *mut c_char; 2],
}

type DevicePointer = *mut c_void;
type Get<T> = unsafe extern "C" fn(DevicePointer, c_int, usize) -> T;
type Key = unsafe extern "C" fn(DevicePointer) -> *mut c_char;
type Names = unsafe extern "C" fn(DevicePointer, c_int, usize, *mut usize) -> *mut *mut c_char;
type Ranges = unsafe extern "C" fn(DevicePointer, c_int, usize, *mut usize) -> *mut Range;
type GetNamed<T> = unsafe extern "C" fn(DevicePointer, c_int, usize, *const c_char) -> T;
type Set<T> = unsafe extern "C" fn(DevicePointer, c_int, usize, T) -> c_int;

macro_rules! functions {
    ($($field:ident = $symbol:literal: $kind:ty;)*) => {
        pub struct Soapy {
            $($field: $kind,)*
            _library: Library,
        }

        impl Soapy {
            /// # Safety
            /// `library` must be SoapySDR with the 0.8 interface.
            unsafe fn bind(library: Library) -> Result<Self> {
                // SAFETY: each type is that of the function in 0.8's headers, and the library outlives the pointers.
                unsafe { Ok(Self { $($field: *library.get($symbol.as_bytes())?,)* _library: library }) }
            }
        }
    };
}

functions! {
    free = "SoapySDR_free": unsafe extern "C" fn(*mut c_void);
    list_modules = "SoapySDR_listModules": unsafe extern "C" fn(*mut usize) -> *mut *mut c_char;
    clear_strings = "SoapySDRStrings_clear": unsafe extern "C" fn(*mut *mut *mut c_char, usize);
    clear_kwargs = "SoapySDRKwargsList_clear": unsafe extern "C" fn(*mut Kwargs, usize);
    clear_arg_infos = "SoapySDRArgInfoList_clear": unsafe extern "C" fn(*mut ArgInfo, usize);
    code_name = "SoapySDR_errToStr": unsafe extern "C" fn(c_int) -> *const c_char;
    last_error = "SoapySDRDevice_lastError": unsafe extern "C" fn() -> *const c_char;
    enumerate = "SoapySDRDevice_enumerateStrArgs": unsafe extern "C" fn(*const c_char, *mut usize) -> *mut Kwargs;
    make = "SoapySDRDevice_makeStrArgs": unsafe extern "C" fn(*const c_char) -> DevicePointer;
    unmake = "SoapySDRDevice_unmake": unsafe extern "C" fn(DevicePointer) -> c_int;
    driver = "SoapySDRDevice_getDriverKey": Key;
    hardware = "SoapySDRDevice_getHardwareKey": Key;
    native_format = "SoapySDRDevice_getNativeStreamFormat": unsafe extern "C" fn(DevicePointer, c_int, usize, *mut f64) -> *mut c_char;
    setup = "SoapySDRDevice_setupStream": unsafe extern "C" fn(DevicePointer, c_int, *const c_char, *const usize, usize, *const Kwargs) -> DevicePointer;
    close = "SoapySDRDevice_closeStream": unsafe extern "C" fn(DevicePointer, DevicePointer) -> c_int;
    buffer_size = "SoapySDRDevice_getStreamMTU": unsafe extern "C" fn(DevicePointer, DevicePointer) -> usize;
    activate = "SoapySDRDevice_activateStream": unsafe extern "C" fn(DevicePointer, DevicePointer, c_int, c_longlong, usize) -> c_int;
    deactivate = "SoapySDRDevice_deactivateStream": unsafe extern "C" fn(DevicePointer, DevicePointer, c_int, c_longlong) -> c_int;
    read = "SoapySDRDevice_readStream": unsafe extern "C" fn(DevicePointer, DevicePointer, *const *mut c_void, usize, *mut c_int, *mut c_longlong, c_long) -> c_int;
    set_frequency = "SoapySDRDevice_setFrequency": unsafe extern "C" fn(DevicePointer, c_int, usize, f64, *const Kwargs) -> c_int;
    frequency = "SoapySDRDevice_getFrequency": Get<f64>;
    frequency_ranges = "SoapySDRDevice_getFrequencyRange": Ranges;
    frequency_parts = "SoapySDRDevice_listFrequencies": Names;
    frequency_part = "SoapySDRDevice_getFrequencyComponent": unsafe extern "C" fn(DevicePointer, c_int, usize, *const c_char) -> f64;
    set_rate = "SoapySDRDevice_setSampleRate": Set<f64>;
    rate = "SoapySDRDevice_getSampleRate": Get<f64>;
    rate_ranges = "SoapySDRDevice_getSampleRateRange": Ranges;
    has_correction = "SoapySDRDevice_hasFrequencyCorrection": Get<bool>;
    set_correction = "SoapySDRDevice_setFrequencyCorrection": Set<f64>;
    has_automatic_gain = "SoapySDRDevice_hasGainMode": Get<bool>;
    set_automatic_gain = "SoapySDRDevice_setGainMode": Set<bool>;
    set_gain = "SoapySDRDevice_setGain": Set<f64>;
    gain = "SoapySDRDevice_getGain": Get<f64>;
    gain_stages = "SoapySDRDevice_listGains": Names;
    gain_range = "SoapySDRDevice_getGainRange": Get<Range>;
    set_stage_gain = "SoapySDRDevice_setGainElement": unsafe extern "C" fn(DevicePointer, c_int, usize, *const c_char, f64) -> c_int;
    stage_gain = "SoapySDRDevice_getGainElement": GetNamed<f64>;
    stage_range = "SoapySDRDevice_getGainElementRange": GetNamed<Range>;
    channels = "SoapySDRDevice_getNumChannels": unsafe extern "C" fn(DevicePointer, c_int) -> usize;
    antennas = "SoapySDRDevice_listAntennas": Names;
    set_antenna = "SoapySDRDevice_setAntenna": Set<*const c_char>;
    antenna = "SoapySDRDevice_getAntenna": Get<*mut c_char>;
    set_bandwidth = "SoapySDRDevice_setBandwidth": Set<f64>;
    bandwidth = "SoapySDRDevice_getBandwidth": Get<f64>;
    bandwidth_ranges = "SoapySDRDevice_getBandwidthRange": Ranges;
    settings = "SoapySDRDevice_getSettingInfo": unsafe extern "C" fn(DevicePointer, *mut usize) -> *mut ArgInfo;
    write_setting = "SoapySDRDevice_writeSetting": unsafe extern "C" fn(DevicePointer, *const c_char, *const c_char) -> c_int;
}

/// # Safety
/// `pointer` must be null or a C string.
unsafe fn text(pointer: *const c_char) -> String {
    // SAFETY: as the caller promises.
    if pointer.is_null() { String::new() } else { unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned() }
}

/// # Safety
/// `pointer` must be null, or point at `count` values that outlive the result.
unsafe fn list<'a, T>(pointer: *const T, count: usize) -> &'a [T] {
    // SAFETY: as the caller promises.
    if pointer.is_null() { &[] } else { unsafe { slice::from_raw_parts(pointer, count) } }
}

impl Soapy {
    /// Loads the library once. It is never unloaded, as its modules may leave threads running. It fails unless version
    /// 0.8 is installed.
    pub fn get() -> Result<&'static Self> {
        static LOADED: OnceLock<Soapy> = OnceLock::new();
        if let Some(soapy) = LOADED.get() {
            return Ok(soapy);
        }
        let names = env::var_os("WAVEFALL_SOAPY_LIBRARY")
            .map_or_else(|| NAMES.iter().map(Into::into).collect(), |name| vec![name]);
        // SAFETY: SoapySDR's initialisers only fill its own tables.
        let library = names.iter().find_map(|name| unsafe { Library::new(name) }.ok()).context(
            "SoapySDR is not installed. Install it with your radio's module: on Debian or Ubuntu, `apt install soapysdr-module-all`",
        )?;
        // SAFETY: every version has this function, which returns a static string.
        let version =
            unsafe { text(library.get::<unsafe extern "C" fn() -> *const c_char>(b"SoapySDR_getABIVersion")?()) };
        ensure!(version.starts_with("0.8"), "this SoapySDR is version {version}, and Wavefall needs 0.8");
        // SAFETY: that was just checked.
        let soapy = unsafe { Self::bind(library) }?;
        Ok(LOADED.get_or_init(|| soapy))
    }

    /// The paths of the installed modules.
    pub fn modules(&self) -> Vec<String> {
        let mut count = 0;
        // SAFETY: it returns `count` strings that are ours to free.
        unsafe { self.take_texts((self.list_modules)(&raw mut count), count) }
    }

    /// The keys and values of each radio that can be found.
    pub fn radios(&self) -> Vec<Vec<(String, String)>> {
        let mut count = 0;
        // SAFETY: it returns `count` tables of `size` strings each, which are copied before they are freed.
        unsafe {
            let found = (self.enumerate)(c"".as_ptr(), &raw mut count);
            let pairs = |radio: &Kwargs| {
                let pairs = list(radio.keys, radio.size).iter().zip(list(radio.values, radio.size));
                pairs.map(|(&key, &value)| (text(key), text(value))).collect()
            };
            let copies = list(found, count).iter().map(pairs).collect();
            (self.clear_kwargs)(found, count);
            copies
        }
    }

    /// # Safety
    /// `pointer` must be null, or a string of the library's that is ours to free.
    unsafe fn take_text(&self, pointer: *mut c_char) -> String {
        // SAFETY: as the caller promises, and it is copied before it is freed.
        unsafe {
            let copy = text(pointer);
            (self.free)(pointer.cast());
            copy
        }
    }

    /// # Safety
    /// `texts` must be null, or `count` strings of the library's that are ours to free.
    unsafe fn take_texts(&self, mut texts: *mut *mut c_char, count: usize) -> Vec<String> {
        // SAFETY: as the caller promises, and they are copied before they are freed.
        unsafe {
            let copies = list(texts, count).iter().map(|&pointer| text(pointer)).collect();
            (self.clear_strings)(&raw mut texts, count);
            copies
        }
    }

    fn error(&self) -> anyhow::Error {
        // SAFETY: it returns this thread's last message, which stays until the next call.
        anyhow!(unsafe { text((self.last_error)()) })
    }

    fn check(&self, status: c_int, action: &str) -> Result<()> {
        if status == 0 { Ok(()) } else { Err(self.error().context(format!("the radio refused {action}"))) }
    }
}
