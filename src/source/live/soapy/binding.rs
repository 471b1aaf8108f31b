//! SoapySDR 0.8's C interface, loaded at run time. One channel is received at a time.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_long, c_longlong, c_void};
use std::ops::RangeInclusive;
use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;
use std::{env, slice};

use anyhow::{Context, Result, anyhow, bail, ensure};
use libloading::Library;

const RX: c_int = 1;
const TIMEOUT: c_int = -1;
const CORRUPTION: c_int = -3;
const OVERFLOW: c_int = -4;

/// The part of a frequency that is the correction. It is in ppm, but the library treats it as hertz like the others.
const CORRECTION: &CStr = c"CORR";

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

type Handle = *mut c_void;
type Get<T> = unsafe extern "C" fn(Handle, c_int, usize) -> T;
type Names = unsafe extern "C" fn(Handle, c_int, usize, *mut usize) -> *mut *mut c_char;
type Ranges = unsafe extern "C" fn(Handle, c_int, usize, *mut usize) -> *mut Range;
type GetNamed<T> = unsafe extern "C" fn(Handle, c_int, usize, *const c_char) -> T;
type Set<T> = unsafe extern "C" fn(Handle, c_int, usize, T) -> c_int;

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
    make = "SoapySDRDevice_makeStrArgs": unsafe extern "C" fn(*const c_char) -> Handle;
    unmake = "SoapySDRDevice_unmake": unsafe extern "C" fn(Handle) -> c_int;
    driver = "SoapySDRDevice_getDriverKey": unsafe extern "C" fn(Handle) -> *mut c_char;
    native_format = "SoapySDRDevice_getNativeStreamFormat": unsafe extern "C" fn(Handle, c_int, usize, *mut f64) -> *mut c_char;
    setup = "SoapySDRDevice_setupStream": unsafe extern "C" fn(Handle, c_int, *const c_char, *const usize, usize, *const Kwargs) -> Handle;
    close = "SoapySDRDevice_closeStream": unsafe extern "C" fn(Handle, Handle) -> c_int;
    buffer_size = "SoapySDRDevice_getStreamMTU": unsafe extern "C" fn(Handle, Handle) -> usize;
    activate = "SoapySDRDevice_activateStream": unsafe extern "C" fn(Handle, Handle, c_int, c_longlong, usize) -> c_int;
    deactivate = "SoapySDRDevice_deactivateStream": unsafe extern "C" fn(Handle, Handle, c_int, c_longlong) -> c_int;
    read = "SoapySDRDevice_readStream": unsafe extern "C" fn(Handle, Handle, *const *mut c_void, usize, *mut c_int, *mut c_longlong, c_long) -> c_int;
    set_frequency = "SoapySDRDevice_setFrequency": unsafe extern "C" fn(Handle, c_int, usize, f64, *const Kwargs) -> c_int;
    frequency = "SoapySDRDevice_getFrequency": Get<f64>;
    frequency_parts = "SoapySDRDevice_listFrequencies": Names;
    frequency_part = "SoapySDRDevice_getFrequencyComponent": unsafe extern "C" fn(Handle, c_int, usize, *const c_char) -> f64;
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
    set_stage_gain = "SoapySDRDevice_setGainElement": unsafe extern "C" fn(Handle, c_int, usize, *const c_char, f64) -> c_int;
    stage_gain = "SoapySDRDevice_getGainElement": GetNamed<f64>;
    stage_range = "SoapySDRDevice_getGainElementRange": GetNamed<Range>;
    channels = "SoapySDRDevice_getNumChannels": unsafe extern "C" fn(Handle, c_int) -> usize;
    antennas = "SoapySDRDevice_listAntennas": Names;
    set_antenna = "SoapySDRDevice_setAntenna": Set<*const c_char>;
    antenna = "SoapySDRDevice_getAntenna": Get<*mut c_char>;
    set_bandwidth = "SoapySDRDevice_setBandwidth": Set<f64>;
    bandwidth = "SoapySDRDevice_getBandwidth": Get<f64>;
    bandwidth_ranges = "SoapySDRDevice_getBandwidthRange": Ranges;
    settings = "SoapySDRDevice_getSettingInfo": unsafe extern "C" fn(Handle, *mut usize) -> *mut ArgInfo;
    write_setting = "SoapySDRDevice_writeSetting": unsafe extern "C" fn(Handle, *const c_char, *const c_char) -> c_int;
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
    /// It is never unloaded, as its modules may leave threads running.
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
        // SAFETY: it returns `count` strings, which are copied before they are freed.
        unsafe {
            let mut paths = (self.list_modules)(&raw mut count);
            let copies = list(paths, count).iter().map(|&path| text(path)).collect();
            (self.clear_strings)(&raw mut paths, count);
            copies
        }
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

    pub fn open(&'static self, arguments: &str) -> Result<Device> {
        let arguments = CString::new(arguments)?;
        // SAFETY: the string outlives the call.
        let handle = NonNull::new(unsafe { (self.make)(arguments.as_ptr()) }).ok_or_else(|| self.error())?;
        let mut in_use = open_devices();
        if in_use.contains(&handle.addr().get()) {
            // SAFETY: this gives back only the reference that `make` has just added.
            unsafe { (self.unmake)(handle.as_ptr()) };
            bail!("the radio is still open, and its driver has not let go of it");
        }
        in_use.push(handle.addr().get());
        Ok(Device { soapy: self, handle, channel: 0, stream: None })
    }

    fn error(&self) -> anyhow::Error {
        // SAFETY: it returns this thread's last message, which stays until the next call.
        anyhow!(unsafe { text((self.last_error)()) })
    }

    fn check(&self, status: c_int, action: &str) -> Result<()> {
        if status == 0 { Ok(()) } else { Err(self.error().context(format!("the radio refused {action}"))) }
    }
}

/// The library hands out one device again for the same arguments, so those that have a `Device` are listed.
fn open_devices() -> MutexGuard<'static, Vec<usize>> {
    static ADDRESSES: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    ADDRESSES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// An open radio. Its stream, if any, is active.
pub struct Device {
    soapy: &'static Soapy,
    handle: NonNull<c_void>,
    /// One that the device has, as modules use it as an index unchecked.
    channel: usize,
    /// With the bytes of one sample.
    stream: Option<(NonNull<c_void>, usize)>,
}

// SAFETY: a SoapySDR device belongs to no thread, and `open` makes only one `Device` of each.
unsafe impl Send for Device {}

pub enum Read {
    Bytes(usize),
    Overflow,
}

impl Device {
    fn get<T>(&self, function: Get<T>) -> T {
        // SAFETY: the device is open, and `function` is one of the library's getters.
        unsafe { function(self.handle.as_ptr(), RX, self.channel) }
    }

    fn set<T>(&self, function: Set<T>, value: T, action: &str) -> Result<()> {
        // SAFETY: the device is open, and `function` is one of the library's setters. Its one caller that passes
        // a pointer keeps the string alive.
        self.soapy.check(unsafe { function(self.handle.as_ptr(), RX, self.channel, value) }, action)
    }

    fn names(&self, function: Names) -> Vec<String> {
        let mut count = 0;
        // SAFETY: the device is open, and `function` returns `count` strings, which are copied before they are freed.
        unsafe {
            let mut names = function(self.handle.as_ptr(), RX, self.channel, &raw mut count);
            let copies = list(names, count).iter().map(|&name| text(name)).collect();
            (self.soapy.clear_strings)(&raw mut names, count);
            copies
        }
    }

    /// What its module calls itself, as in `RTLSDR`.
    pub fn driver(&self) -> String {
        // SAFETY: the device is open, and the name is copied before it is freed.
        unsafe {
            let name = (self.soapy.driver)(self.handle.as_ptr());
            let copy = text(name);
            (self.soapy.free)(name.cast());
            copy
        }
    }

    /// The name of its own type, and the value that is full scale in it.
    pub fn native_format(&self) -> (String, f64) {
        let mut full_scale = 0.0;
        // SAFETY: the device is open, and the name is copied before it is freed.
        unsafe {
            let name = (self.soapy.native_format)(self.handle.as_ptr(), RX, self.channel, &raw mut full_scale);
            let copy = text(name);
            (self.soapy.free)(name.cast());
            (copy, full_scale)
        }
    }

    pub fn channels(&self) -> usize {
        // SAFETY: the device is open.
        unsafe { (self.soapy.channels)(self.handle.as_ptr(), RX) }
    }

    pub fn channel(&self) -> usize {
        self.channel
    }

    /// Stops the stream, which belongs to the old channel.
    pub fn set_channel(&mut self, channel: usize) -> Result<()> {
        ensure!(channel < self.channels(), "the radio has no such channel");
        self.stop();
        self.channel = channel;
        Ok(())
    }

    pub fn antennas(&self) -> Vec<String> {
        self.names(self.soapy.antennas)
    }

    pub fn antenna(&self) -> String {
        let name = self.get(self.soapy.antenna);
        // SAFETY: the name is null or a string that is ours, and is copied before it is freed.
        unsafe {
            let copy = text(name);
            (self.soapy.free)(name.cast());
            copy
        }
    }

    pub fn set_antenna(&self, name: &str) -> Result<()> {
        let name = CString::new(name)?;
        self.set(self.soapy.set_antenna, name.as_ptr(), "that antenna")
    }

    pub fn bandwidths(&self) -> Vec<RangeInclusive<f64>> {
        self.ranges(self.soapy.bandwidth_ranges)
    }

    /// Returns the bandwidth that it chose.
    pub fn set_bandwidth(&self, hertz: f64) -> Result<f64> {
        self.set(self.soapy.set_bandwidth, hertz, "that bandwidth").map(|()| self.get(self.soapy.bandwidth))
    }

    pub fn rates(&self) -> Vec<RangeInclusive<f64>> {
        self.ranges(self.soapy.rate_ranges)
    }

    fn ranges(&self, function: Ranges) -> Vec<RangeInclusive<f64>> {
        let mut count = 0;
        // SAFETY: the device is open, and the `count` ranges are copied before they are freed.
        unsafe {
            let ranges = function(self.handle.as_ptr(), RX, self.channel, &raw mut count);
            let copies = list(ranges, count).iter().map(|range| range.minimum..=range.maximum).collect();
            (self.soapy.free)(ranges.cast());
            copies
        }
    }

    pub fn gains(&self) -> RangeInclusive<f64> {
        let range = self.get(self.soapy.gain_range);
        range.minimum..=range.maximum
    }

    pub fn gain_stages(&self) -> Vec<String> {
        self.names(self.soapy.gain_stages)
    }

    /// One amplifier's gain, and its range.
    pub fn stage_gain(&self, name: &str) -> Result<(f64, RangeInclusive<f64>)> {
        let (name, device) = (CString::new(name)?, self.handle.as_ptr());
        // SAFETY: the device is open, and the name outlives the call.
        let gain = unsafe { (self.soapy.stage_gain)(device, RX, self.channel, name.as_ptr()) };
        // SAFETY: the device is open, and the name outlives the call.
        let range = unsafe { (self.soapy.stage_range)(device, RX, self.channel, name.as_ptr()) };
        Ok((gain, range.minimum..=range.maximum))
    }

    pub fn set_stage_gain(&self, name: &str, gain: f64) -> Result<()> {
        let name = CString::new(name)?;
        // SAFETY: the device is open, and the name outlives the call.
        let status =
            unsafe { (self.soapy.set_stage_gain)(self.handle.as_ptr(), RX, self.channel, name.as_ptr(), gain) };
        self.soapy.check(status, "that gain")
    }

    /// Returns the rate that it chose.
    pub fn set_rate(&self, rate: f64) -> Result<f64> {
        self.set(self.soapy.set_rate, rate, "that rate").map(|()| self.get(self.soapy.rate))
    }

    /// Returns the frequency that it chose. The correction stays as it is.
    pub fn set_frequency(&self, frequency: f64) -> Result<f64> {
        let parts = self.names(self.soapy.frequency_parts).into_iter().map(CString::new);
        let (correction, parts): (Vec<_>, Vec<_>) = parts.flatten().partition(|part| part.as_c_str() == CORRECTION);
        let (mut key, mut value) = (CORRECTION.as_ptr().cast_mut(), c"IGNORE".as_ptr().cast_mut());
        let options = Kwargs { size: correction.len().min(1), keys: &raw mut key, values: &raw mut value };
        // SAFETY: the device is open. The table has at most its one pair, outlives the call, and is only read.
        let status = unsafe {
            (self.soapy.set_frequency)(self.handle.as_ptr(), RX, self.channel, frequency, &raw const options)
        };
        self.soapy.check(status, "that frequency")?;
        // SAFETY: the device is open, and the name outlives the call.
        let hertz = |part: &CString| unsafe {
            (self.soapy.frequency_part)(self.handle.as_ptr(), RX, self.channel, part.as_ptr())
        };
        Ok(if correction.is_empty() { self.get(self.soapy.frequency) } else { parts.iter().map(hertz).sum() })
    }

    pub fn can_correct(&self) -> bool {
        self.get(self.soapy.has_correction)
    }

    pub fn set_correction(&self, ppm: f64) -> Result<()> {
        self.set(self.soapy.set_correction, ppm, "that correction")
    }

    /// Says whether the radio has automatic gain at all.
    pub fn set_automatic_gain(&self, is_on: bool) -> Result<bool> {
        let has_automatic = self.get(self.soapy.has_automatic_gain);
        if has_automatic {
            self.set(self.soapy.set_automatic_gain, is_on, "that gain mode")?;
        }
        Ok(has_automatic)
    }

    /// That of all its amplifiers together.
    pub fn gain(&self) -> f64 {
        self.get(self.soapy.gain)
    }

    pub fn set_gain(&self, gain: f64) -> Result<()> {
        self.set(self.soapy.set_gain, gain, "that gain")
    }

    pub fn setting_keys(&self) -> Vec<String> {
        let mut count = 0;
        // SAFETY: the device is open, and the `count` keys are copied before they are freed.
        unsafe {
            let settings = (self.soapy.settings)(self.handle.as_ptr(), &raw mut count);
            let keys = list(settings, count).iter().map(|setting| text(setting.key)).collect();
            (self.soapy.clear_arg_infos)(settings, count);
            keys
        }
    }

    pub fn write_setting(&self, key: &str, value: &CStr) -> Result<()> {
        let name = CString::new(key)?;
        // SAFETY: the device is open, and both strings outlive the call.
        self.soapy
            .check(unsafe { (self.soapy.write_setting)(self.handle.as_ptr(), name.as_ptr(), value.as_ptr()) }, key)
    }

    pub fn is_streaming(&self) -> bool {
        self.stream.is_some()
    }

    /// The samples that its stream delivers at a time, or 0 if it has none.
    pub fn buffer_samples(&self) -> usize {
        // SAFETY: the stream is this device's, and open.
        self.stream.map_or(0, |(stream, _)| unsafe { (self.soapy.buffer_size)(self.handle.as_ptr(), stream.as_ptr()) })
    }

    /// `format` is a complex type such as `CS16`, whose digits give the bits of each half.
    pub fn start(&mut self, format: &str) -> Result<()> {
        self.stop();
        let bits: usize = format.trim_start_matches(char::is_alphabetic).parse()?;
        let (name, device, no_options) = (
            CString::new(format)?,
            self.handle.as_ptr(),
            Kwargs { size: 0, keys: std::ptr::null_mut(), values: std::ptr::null_mut() },
        );
        // SAFETY: the device is open, and the name, the one channel and the empty table outlive the call.
        let stream =
            unsafe { (self.soapy.setup)(device, RX, name.as_ptr(), &raw const self.channel, 1, &raw const no_options) };
        let stream = NonNull::new(stream).ok_or_else(|| self.soapy.error().context("the radio will not stream"))?;
        self.stream = Some((stream, (2 * bits).div_ceil(8).max(1)));
        // SAFETY: the stream is this device's, and open.
        let started = self.soapy.check(unsafe { (self.soapy.activate)(device, stream.as_ptr(), 0, 0, 0) }, "to start");
        started.inspect_err(|_| self.stop())
    }

    pub fn stop(&mut self) {
        if let Some((stream, _)) = self.stream.take() {
            // SAFETY: the stream is this device's, and is not used again.
            unsafe {
                (self.soapy.deactivate)(self.handle.as_ptr(), stream.as_ptr(), 0, 0);
                (self.soapy.close)(self.handle.as_ptr(), stream.as_ptr());
            }
        }
    }

    /// `room` is words so that it is aligned for any type.
    pub fn read(&mut self, room: &mut [u64], patience: Duration) -> Result<Read> {
        let (stream, size) = self.stream.context("the radio is not streaming")?;
        let (buffers, count) = ([room.as_mut_ptr().cast()], size_of_val(room) / size);
        let (mut flags, mut time, wait) = (0, 0, patience.as_micros() as c_long);
        // SAFETY: the stream is active and has one channel, whose buffer holds `count` samples of its type.
        let status = unsafe {
            (self.soapy.read)(
                self.handle.as_ptr(),
                stream.as_ptr(),
                buffers.as_ptr(),
                count,
                &raw mut flags,
                &raw mut time,
                wait,
            )
        };
        match status {
            0.. => Ok(Read::Bytes((status as usize).min(count) * size)),
            TIMEOUT => Ok(Read::Bytes(0)),
            OVERFLOW | CORRUPTION => Ok(Read::Overflow),
            // SAFETY: it returns a static string for any code.
            _ => bail!("the radio stopped ({}). Check its cable", unsafe { text((self.soapy.code_name)(status)) }),
        }
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        self.stop();
        open_devices().retain(|&address| address != self.handle.addr().get());
        // SAFETY: the device is open, has no stream, and is not used again.
        unsafe { (self.soapy.unmake)(self.handle.as_ptr()) };
    }
}
