//! An open radio, as safe calls. One channel is received at a time.

use std::ffi::{CStr, CString, c_int, c_long, c_void};
use std::ops::RangeInclusive;
use std::ptr::NonNull;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;

use super::{Get, Key, Kwargs, Names, Ranges, Set, Soapy, list, text};

const RX: c_int = 1;
const TIMEOUT: c_int = -1;
const CORRUPTION: c_int = -3;
const OVERFLOW: c_int = -4;

/// The part of a frequency that is the correction. It is in ppm, but the library treats it as hertz like the others.
const CORRECTION: &CStr = c"CORR";

/// The addresses of the open devices. The library returns the same device again for the same arguments.
static OPEN_DEVICES: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// An open radio. Its stream, if any, is active.
pub struct SoapyDevice {
    soapy: &'static Soapy,
    handle: NonNull<c_void>,
    /// Always a channel that the device has, as modules use it as an index unchecked.
    channel: usize,
    /// The stream, with the bytes in one of its samples.
    stream: Option<(NonNull<c_void>, usize)>,
}

// SAFETY: a SoapySDR device belongs to no thread, and `open` makes only one `SoapyDevice` of each.
unsafe impl Send for SoapyDevice {}

pub enum Read {
    Bytes(usize),
    Overflow,
}

impl SoapyDevice {
    pub fn open(soapy: &'static Soapy, arguments: &str) -> Result<Self> {
        let arguments = CString::new(arguments)?;
        // SAFETY: the string outlives the call.
        let handle = NonNull::new(unsafe { (soapy.make)(arguments.as_ptr()) }).ok_or_else(|| soapy.error())?;
        let mut in_use = OPEN_DEVICES.lock();
        if in_use.contains(&handle.addr().get()) {
            // SAFETY: this gives back only the reference that `make` has just added.
            unsafe { (soapy.unmake)(handle.as_ptr()) };
            bail!("the radio is still open, and its driver has not let go of it");
        }
        in_use.push(handle.addr().get());
        Ok(Self { soapy, handle, channel: 0, stream: None })
    }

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
        // SAFETY: the device is open, and `function` returns `count` strings that are ours to free.
        unsafe { self.soapy.take_texts(function(self.handle.as_ptr(), RX, self.channel, &raw mut count), count) }
    }

    /// The name of its module, as in `RTLSDR`.
    pub fn driver(&self) -> String {
        self.key(self.soapy.driver)
    }

    /// The model, or for an RTL-SDR the tuner chip, as in `R820T`.
    pub fn hardware(&self) -> String {
        self.key(self.soapy.hardware)
    }

    fn key(&self, function: Key) -> String {
        // SAFETY: the device is open, and the name is ours to free.
        unsafe { self.soapy.take_text(function(self.handle.as_ptr())) }
    }

    /// The name of its native sample type, and the value that is full scale in it.
    pub fn native_format(&self) -> (String, f64) {
        let mut full_scale = 0.0;
        // SAFETY: the device is open, and the name is ours to free.
        unsafe {
            let name = (self.soapy.native_format)(self.handle.as_ptr(), RX, self.channel, &raw mut full_scale);
            (self.soapy.take_text(name), full_scale)
        }
    }

    pub fn channels(&self) -> usize {
        // SAFETY: the device is open.
        unsafe { (self.soapy.channels)(self.handle.as_ptr(), RX) }
    }

    pub fn channel(&self) -> usize {
        self.channel
    }

    /// Changes channel and stops the old channel's stream. It fails if there is no such channel.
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
        // SAFETY: the name is ours to free.
        unsafe { self.soapy.take_text(self.get(self.soapy.antenna)) }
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

    pub fn frequencies(&self) -> Vec<RangeInclusive<f64>> {
        self.ranges(self.soapy.frequency_ranges)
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

    /// Switches automatic gain, and returns whether the radio has it at all.
    pub fn set_automatic_gain(&self, is_on: bool) -> Result<bool> {
        let has_automatic = self.get(self.soapy.has_automatic_gain);
        if has_automatic {
            self.set(self.soapy.set_automatic_gain, is_on, "that gain mode")?;
        }
        Ok(has_automatic)
    }

    /// The gain of all its amplifiers together, in dB.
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

    /// Starts a stream. `format` is a complex type such as `CS16`, whose digits give the bits of each half.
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

    /// Reads what arrives within `timeout`. `buffer` is made of words, so that it is aligned for any sample type.
    pub fn read(&mut self, buffer: &mut [u64], timeout: Duration) -> Result<Read> {
        let (stream, size) = self.stream.context("the radio is not streaming")?;
        let (buffers, count) = ([buffer.as_mut_ptr().cast()], size_of_val(buffer) / size);
        let (mut flags, mut time, wait) = (0, 0, timeout.as_micros() as c_long);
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

impl Drop for SoapyDevice {
    fn drop(&mut self) {
        self.stop();
        OPEN_DEVICES.lock().retain(|&address| address != self.handle.addr().get());
        // SAFETY: the device is open, has no stream, and is not used again.
        unsafe { (self.soapy.unmake)(self.handle.as_ptr()) };
    }
}
