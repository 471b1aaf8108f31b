//! The queue before a sound card, on simulated clocks.

use std::f64::consts::TAU;

use wavefall::audio::{Pacing, SoundQueue};

/// A low rate keeps hours cheap. The queue's own figures are all in seconds.
const RATE: f64 = 3000.0;
const PULL: usize = 50;
const TONE: f64 = 10.0;

/// A source of a tone, and a card.
struct Bench {
    queue: SoundQueue,
    /// The source's clock over the card's.
    speed: f64,
    /// In seconds: what one delivery holds, and how late it may be.
    burst: f64,
    jitter: f64,
    random: fastrand::Rng,
    now: f64,
    deliveries: f64,
    due: f64,
    /// The part of a frame that the resampler has left over, and the tone's phase.
    owed: f64,
    phase: f64,
    last: f32,
}

#[derive(Debug, Default)]
struct Heard {
    /// Between two frames, as a multiple of the tone's own largest.
    largest_step: f64,
    longest_wait: f64,
}

impl Bench {
    fn new(ppm: f64, burst: f64, jitter: f64) -> Self {
        let (queue, speed, random) = (SoundQueue::new(RATE), 1.0 + ppm * 1e-6, fastrand::Rng::with_seed(1));
        Self {
            queue,
            speed,
            burst,
            jitter,
            random,
            now: 0.0,
            deliveries: 0.0,
            due: 0.0,
            owed: 0.0,
            phase: 0.0,
            last: 0.0,
        }
    }

    fn deliver(&mut self, pacing: Pacing) {
        let ratio = self.queue.ratio();
        self.owed += self.burst * RATE * ratio;
        let frame = |_| {
            self.phase += TAU * TONE / RATE / ratio;
            [self.phase.cos() as f32; 2]
        };
        self.queue.push(&(0..self.owed as usize).map(frame).collect::<Vec<_>>(), pacing);
        self.owed = self.owed.fract();
        self.deliveries += 1.0;
        self.due = self.deliveries * self.burst / self.speed + self.jitter * self.random.f64();
    }

    fn run(&mut self, seconds: f64, pacing: Pacing) -> Heard {
        let (end, mut heard) = (self.now + seconds, Heard::default());
        while self.now < end {
            while self.due <= self.now && self.queue.time_until_room(pacing) == 0.0 {
                self.deliver(pacing);
            }
            heard.longest_wait = heard.longest_wait.max(self.queue.waiting());
            for [value, _] in self.queue.pull(PULL) {
                let step = f64::from(value - std::mem::replace(&mut self.last, value)).abs();
                heard.largest_step = heard.largest_step.max(step / (TAU * TONE / RATE));
            }
            self.now += PULL as f64 / RATE;
        }
        heard
    }
}

/// A fade over 12 frames steps by 4 times the tone's most, and a cut by 48 times.
const FADED: f64 = 9.0;

#[test]
fn hours_pass_without_a_click_between_clocks_200_ppm_apart() {
    for (ppm, burst, jitter, pacing) in
        [(200.0, 0.01, 0.015, Pacing::Live), (-200.0, 0.027, 0.02, Pacing::Live), (200.0, 0.11, 0.02, Pacing::Pipe)]
    {
        let mut bench = Bench::new(ppm, burst, jitter);
        assert!(bench.run(1.0, pacing).largest_step < FADED);
        // Unsteered, the queue would gain or lose 1.4 s.
        let heard = bench.run(2.0 * 3600.0, pacing);
        assert_eq!(bench.queue.dropouts(), 0, "{ppm}");
        assert!(heard.largest_step < 1.01 && heard.longest_wait < 0.06 + burst + jitter, "{ppm}: {heard:?}");
    }
}

#[test]
fn a_spare_cushion_hides_even_the_first_hold_up() {
    for (spare, dropouts) in [(0.0, 1), (0.06, 0)] {
        let mut bench = Bench::new(0.0, 0.01, 0.0);
        bench.queue.set_spare_cushion(spare);
        bench.run(30.0, Pacing::Live);
        bench.due += 0.05;
        bench.run(1.0, Pacing::Live);
        assert_eq!(bench.queue.dropouts(), dropouts);
    }
}

#[test]
fn the_cushion_grows_until_hold_ups_are_not_heard() {
    let (mut bench, mut counts) = (Bench::new(0.0, 0.01, 0.0), Vec::new());
    for _ in 0..8 {
        assert!(bench.run(60.0, Pacing::Live).largest_step < FADED);
        counts.push(bench.queue.dropouts());
        bench.due += 0.085;
    }
    assert_eq!(counts, [0, 1, 2, 3, 3, 3, 3, 3]);
}

#[test]
fn after_a_long_stall_live_sound_catches_up_and_counts_one_dropout() {
    let mut bench = Bench::new(0.0, 0.01, 0.0);
    bench.run(30.0, Pacing::Live);
    bench.due += 2.0;
    assert!(bench.run(10.0, Pacing::Live).largest_step < FADED);
    assert!(bench.run(30.0, Pacing::Live).longest_wait < 0.09);
    assert_eq!(bench.queue.dropouts(), 1);
}

#[test]
fn a_busy_start_leaves_no_lasting_delay() {
    let mut bench = Bench::new(0.0, 0.01, 0.0);
    for _ in 0..4 {
        bench.run(1.0, Pacing::Live);
        bench.due += 0.5;
    }
    bench.run(8.0, Pacing::Live);
    assert!(bench.run(5.0, Pacing::Live).longest_wait < 0.07 && bench.queue.dropouts() > 0);
}

#[test]
fn a_pause_is_no_dropout() {
    let mut bench = Bench::new(0.0, 0.01, 0.0);
    bench.run(1.0, Pacing::Live);
    bench.queue.end_stretch();
    (bench.due, bench.deliveries) = (bench.due + 1.0, bench.deliveries + 100.0);
    assert!(bench.run(3.0, Pacing::Live).largest_step < FADED);
    assert_eq!(bench.queue.dropouts(), 0);
}

#[test]
fn a_source_that_is_always_ready_is_paced_by_the_card() {
    for (pacing, tolerance) in [(Pacing::File, 0.25), (Pacing::Pipe, 1.0)] {
        let mut bench = Bench::new(1e9, 0.01, 0.0);
        bench.run(200.0, pacing);
        assert!((bench.deliveries * 0.01 - 200.0).abs() < tolerance && bench.queue.dropouts() == 0, "{pacing:?}");
    }
}
