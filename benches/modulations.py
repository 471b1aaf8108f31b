"""Made-up transmissions at 0 Hz: the kinds that `wavefall bits` reads, and others that it must leave unread."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Wave = NDArray[np.complex128]
Levels = NDArray[np.float64]
Bits = NDArray[np.int64]
Random = np.random.Generator

ROLL_OFF = 0.35
# A shaped pulse is cut off this many symbols from its middle.
REACH = 6


def held(values: NDArray[Any], period: float) -> Wave:
    return np.asarray(values[(np.arange(int(len(values) * period)) / period).astype(int)], np.complex128)


def shaped(values: NDArray[Any], period: float) -> Wave:
    """Root-raised-cosine pulses."""
    # The small shift avoids the formula's poles.
    times = np.arange(int(len(values) * period)) / period - 0.5 + 1e-6
    padded = np.pad(values.astype(np.complex128), REACH + 1)
    wave = np.zeros(len(times), np.complex128)
    for lag in range(-REACH, REACH + 1):
        symbol = np.rint(times).astype(int) + lag
        t = times - symbol
        top = np.sin(np.pi * t * (1 - ROLL_OFF)) + 4 * ROLL_OFF * t * np.cos(np.pi * t * (1 + ROLL_OFF))
        wave += padded[symbol + REACH + 1] * top / (np.pi * t * (1 - (4 * ROLL_OFF * t) ** 2))
    return wave


def fm(frequencies: Wave | Levels) -> Wave:
    return np.asarray(np.exp(2j * np.pi * np.cumsum(frequencies.real)), np.complex128)


def gaussian(wave: Wave, period: float) -> Wave:
    """Filtered with a bandwidth-time product of 0.5."""
    taps = np.exp(-0.5 * (np.arange(-int(period), int(period) + 1) / (0.265 * period)) ** 2)
    return np.convolve(wave, taps / taps.sum(), "same").astype(np.complex128)


def quadrature(bits: Bits) -> Wave:
    return np.asarray((2.0 * bits - 1).view(np.complex128) / np.sqrt(2), np.complex128)


# Each has the name that the command gives it, and makes a wave from bits, a period and a number from 0 to 1.
READ: dict[str, tuple[str, Callable[[Bits, float, float], Wave]]] = {
    "OOK": ("ook", lambda bits, period, _: held(bits, period)),
    "narrow FSK": ("fsk", lambda bits, period, x: fm(held(bits - 0.5, period) * (0.5 + 0.5 * x) / period)),
    "wide FSK": ("fsk", lambda bits, period, x: fm(held(bits - 0.5, period) * min((1 + 7 * x) / period, 0.3))),
    "GFSK": ("fsk", lambda bits, period, x: fm(gaussian(held(bits - 0.5, period), period) * (0.5 + 0.5 * x) / period)),
    "BPSK": ("bpsk", lambda bits, period, _: held(2 * bits - 1, period)),
    "shaped BPSK": ("bpsk", lambda bits, period, _: shaped(2 * bits - 1, period)),
    "QPSK": ("qpsk", lambda bits, period, _: held(quadrature(bits), period)),
    "shaped QPSK": ("qpsk", lambda bits, period, _: shaped(quadrature(bits), period)),
}


def pulses(random: Random, values: NDArray[Any], period: float) -> Wave:
    return (held if random.random() < 0.5 else shaped)(values, period)


def four_tones(random: Random, count: int, period: float) -> Wave:
    return fm(pulses(random, random.integers(4, size=count) - 1.5, period) * random.uniform(0.27, 1) / period)


def eight_phases(random: Random, count: int, period: float) -> Wave:
    return pulses(random, np.exp(0.25j * np.pi * random.integers(8, size=count)), period)


def eighth_turns(random: Random, count: int, period: float) -> Wave:
    return pulses(random, np.exp(0.25j * np.pi * np.cumsum(2 * random.integers(4, size=count) + 1)), period)


def qam(random: Random, count: int, period: float) -> Wave:
    return pulses(random, (random.integers(4, size=2 * count) - 1.5).view(np.complex128), period)


def four_levels(random: Random, count: int, period: float) -> Wave:
    return held(random.integers(4, size=count), period)


def chirps(random: Random, count: int, period: float) -> Wave:
    """As LoRa has them, with 128 chips of `period` samples each."""
    starts = np.concatenate([np.zeros(8), random.integers(128, size=count // 10)])
    chips = held(starts, 128 * period).real
    return fm(((chips + np.arange(len(chips)) / period) % 128 / 128 - 0.5) / period)


def ofdm(random: Random, count: int, period: float) -> Wave:
    length = int(48 * period)
    bins = np.zeros((count // 10, length), np.complex128)
    bins[:, np.arange(-24, 24)] = quadrature(random.integers(2, size=96 * len(bins))).reshape(-1, 48)
    symbols = np.fft.ifft(bins)
    return np.hstack([symbols[:, -length // 4 :], symbols]).ravel()


def tune(random: Random, count: int, period: float) -> Levels:
    """Notes within an octave, of about 60 cycles each."""
    return fm(held(2 ** random.random(count // 20) / (4 * period), 160 * period)).imag


UNREAD: dict[str, Callable[[Random, int, float], Wave]] = {
    "4FSK": four_tones,
    "8PSK": eight_phases,
    "π/4 QPSK": eighth_turns,
    "16-QAM": qam,
    "4ASK": four_levels,
    "chirps": chirps,
    "OFDM": ofdm,
    "a tune on FM": lambda random, count, period: fm(tune(random, count, period) * random.uniform(0.2, 1) / period),
    "a tune on AM": lambda random, count, period: (1 + 0.9 * tune(random, count, period)).astype(np.complex128),
}
