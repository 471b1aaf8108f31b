//! What became of the samples that came in.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub samples_in: u64,
    pub samples_analysed: u64,
    /// In, but not yet a whole frame.
    pub samples_waiting: u64,
    /// Of a simulation.
    pub steps: u64,
}

impl Counts {
    pub fn plus(self, other: Self) -> Self {
        Self {
            samples_in: self.samples_in + other.samples_in,
            samples_analysed: self.samples_analysed + other.samples_analysed,
            samples_waiting: self.samples_waiting + other.samples_waiting,
            steps: self.steps + other.steps,
        }
    }

    pub fn samples_dropped(&self) -> u64 {
        self.samples_in - self.samples_analysed - self.samples_waiting
    }
}
