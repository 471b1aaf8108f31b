//! Where a module departs from what SoapySDR's interface suggests.

/// The default is a module with no quirks.
#[derive(Clone, Copy, Default)]
pub(super) struct Quirks {
    /// Its CS8 is the converter's unsigned code less 128, so silence is not 0. That would show as a carrier.
    pub has_offset_bytes: bool,
    /// It truncates a frequency correction to whole ppm.
    pub has_whole_ppm: bool,
    /// The samples in one of its buffers. Behind SoapyRemote, the stream tells only the size of a packet.
    pub buffered_samples: u64,
    /// It lists only round rates, and takes any from this one to its highest.
    pub any_rate_from: Option<f64>,
    /// It reads back any frequency that it was given, so only its list of ranges shows what it can reach. Other
    /// modules' lists may be too narrow, as a Pluto's is.
    pub repeats_frequency: bool,
    /// Its setting `direct_samp` takes librtlsdr's numbers. Other modules mean other things by that name.
    pub can_sample_directly: bool,
    /// One port both sends and receives, and its bias tee is named for sending.
    has_one_port: bool,
}

impl Quirks {
    /// `driver` is the key that an open device gives.
    pub fn of(driver: &str) -> Self {
        let none = Self::default();
        match driver.to_lowercase().as_str() {
            "rtlsdr" => Self {
                has_offset_bytes: true,
                has_whole_ppm: true,
                can_sample_directly: true,
                buffered_samples: 1 << 17,
                ..none
            },
            "hackrf" => Self {
                any_rate_from: Some(1e6),
                repeats_frequency: true,
                has_one_port: true,
                buffered_samples: 1 << 17,
                ..none
            },
            "sdrplay" => Self { any_rate_from: Some(2e6), repeats_frequency: true, ..none },
            "airspy" | "airspyhf" => Self { repeats_frequency: true, ..none },
            _ => none,
        }
    }

    /// Whether a setting powers the port that receives. DC on a port that transmits can harm what is plugged into it.
    pub fn is_bias_tee(&self, key: &str) -> bool {
        let key = key.to_lowercase();
        key.contains("bias") && (self.has_one_port || !key.contains("tx"))
    }
}

/// Whether these gain stages are all reductions, as SDRplay's `IFGR` and `RFGR` are. Their sum then runs backwards.
pub(super) fn are_reductions(stages: &[String]) -> bool {
    !stages.is_empty() && stages.iter().all(|stage| stage.ends_with("GR"))
}
