"""The test signal, and how everything is timed."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.complex64]

TONE_FREQUENCY = 0.125
TONE_AMPLITUDE = 0.25


@dataclass(frozen=True)
class Rate:
    """In samples a second."""

    median: float
    lowest: float
    highest: float


def measure(samples: int, work: Callable[[], object], repeats: int = 15) -> Rate:
    """Times `work` by the clock. The caller has already run it once, to check its result."""
    rates = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        rates.append(samples / (time.perf_counter() - started))
    return Rate(statistics.median(rates), min(rates), max(rates))


def fastest(rates: list[Rate]) -> Rate:
    """A peer is given its best settings."""
    return max(rates, key=lambda rate: rate.median)


def noise_with_tones(count: int) -> Samples:
    n = np.arange(min(count, 1 << 20))
    noise = (np.random.default_rng(1).random(2 * len(n)) - 0.5).view(np.complex128) * 0.02
    tones = TONE_AMPLITUDE * np.exp(2j * np.pi * TONE_FREQUENCY * n) + 0.01 * np.exp(-2j * np.pi * 0.3071 * n)
    return np.resize((tones + noise).astype(np.complex64), count)


def check(condition: bool, failure: str) -> None:
    if not condition:
        raise SystemExit(f"error: {failure}")
