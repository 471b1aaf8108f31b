//! A stretch of bins or samples, whose ends need not be whole.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Default for Interval {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Interval {
    pub const EMPTY: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY };

    pub fn new(low: impl Into<f64>, high: impl Into<f64>) -> Self {
        Self { low: low.into(), high: high.into() }
    }

    pub fn around(middle: f64, half: f64) -> Self {
        Self { low: middle - half, high: middle + half }
    }

    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub fn width(self) -> f64 {
        self.high - self.low
    }

    pub fn middle(self) -> f64 {
        f64::midpoint(self.low, self.high)
    }

    pub fn widened(self, by: f64) -> Self {
        Self { low: self.low - by, high: self.high + by }
    }

    pub fn shifted(self, by: f64) -> Self {
        Self { low: self.low + by, high: self.high + by }
    }

    pub fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The width that they share, which is negative if they lie apart.
    pub fn overlap(self, other: Self) -> f64 {
        self.high.min(other.high) - self.low.max(other.low)
    }

    pub fn contains(self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    pub fn holds(self, other: Self) -> bool {
        self.hull(other) == self
    }

    /// The bins that it touches, out of `count`. With `wraps`, the second range is the part that wraps round an end.
    pub fn bins(self, count: usize, wraps: bool) -> [std::ops::Range<usize>; 2] {
        let (first, end, count) = (self.low.floor() as i64, (self.high.floor() as i64).saturating_add(1), count as i64);
        let inside = |shift: i64| {
            let [first, end] = [first, end].map(|bin| bin.saturating_add(shift).clamp(0, count) as usize);
            first..end.max(first)
        };
        [inside(0), if wraps { inside(if first < 0 { count } else { -count }) } else { 0..0 }]
    }
}
