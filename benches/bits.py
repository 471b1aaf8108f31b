"""Counts what `wavefall bits` loses and misreads, with no hints, in made-up signals and Gaussian noise. Needs NumPy."""

import argparse
import json
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from modulations import READ, UNREAD, Bits, Levels, Random, Wave, quadrature
from programs import output_of

Row = dict[str, Any]
Reader = Callable[[Wave], list[Row]]
# The loss in dB over a packet, whose times run from 0 to 1.
Loss = Callable[[Random, Levels], Levels]


def dip(random: Random, times: Levels) -> Levels:
    return random.uniform(0, 20) * np.exp(-(((times - random.random()) / random.uniform(0.065, 0.25)) ** 2))


SCENES: dict[str, tuple[float, Loss]] = {
    "steady": (16, lambda _, times: 0 * times),
    "weaker": (48, lambda random, times: 0 * times + random.uniform(0, 25)),
    "fading": (42, lambda random, times: random.uniform(0, 20) * (times if random.random() < 0.5 else 1 - times)),
    "dipping": (42, dip),
}


@dataclass(frozen=True)
class Sent:
    middle: float
    bits: Bits


def on_air(random: Random, wave: Wave, noise: float) -> Wave:
    """On a random carrier, in noise of that power."""
    carrier = np.exp(2j * np.pi * (random.uniform(-0.25, 0.25) * np.arange(len(wave)) + random.random()))
    return 0.1 * (wave * carrier + random.normal(0, np.sqrt(noise / 2), 2 * len(wave)).view(np.complex128))


def wrong_bits(sent: Bits, row: Row) -> int:
    """At the best alignment and phase. A bit that is missing or extra counts as wrong."""
    read = np.array([int(bit) for bit in row["bits"]])
    readings, size = [read, 1 - read] if row["modulation"] == "bpsk" else [read], 1
    if row["modulation"] == "qpsk":
        readings, size = [((quadrature(read) * 1j**turn).view(np.float64) > 0).astype(int) for turn in range(4)], 2

    def misses(reading: Bits, shift: int) -> int:
        ours, theirs = reading[max(shift, 0) :], sent[max(-shift, 0) :]
        shared = min(len(ours), len(theirs))
        return int(np.sum(ours[:shared] != theirs[:shared])) + len(reading) + len(sent) - 2 * shared

    return min(misses(reading, size * shift) for reading in readings for shift in range(-8, 9))


def random_bits(random: Random, name: str, symbols: int) -> Bits:
    bits = random.integers(2, size=symbols * (2 if name == "qpsk" else 1))
    # OOK's zeros cannot be seen at its ends, and eight of them are a pause.
    bits[[0, -1]] = 1
    for index in range(6, len(bits) if name == "ook" else 0):
        bits[index] |= not bits[index - 6 : index].any()
    return bits


def scored(sent: Bits, name: str, row: Row | None) -> Counter[str]:
    wrong = wrong_bits(sent, row) if row and row["modulation"] == name else len(sent)
    is_lost = wrong > max(3, len(sent) / 30)
    return Counter({"packets": 1, "lost": 1} if is_lost else {"packets": 1, "wrong bits": wrong, "bits": len(sent)})


def try_packets(random: Random, read: Reader, kind: str, decibels: float, loss: Loss) -> Counter[str]:
    name, modulate = READ[kind]
    size, period, shape = 2 if name == "qpsk" else 1, 4 * 50 ** random.random(), random.random()
    parts, sent = [np.zeros(int(300 * period), np.complex128)], []
    for _ in range(random.integers(1, 5)):
        bits = random_bits(random, name, int(random.integers(40, 401)))
        wave = modulate(bits, period, shape)
        sent.append(Sent(sum(map(len, parts)) + len(wave) / 2, bits))
        parts.append(wave * 10 ** (-loss(random, np.linspace(0, 1, len(wave))) / 20))
        parts.append(np.zeros(int(random.uniform(12, 300) * period), np.complex128))
    # OOK is on for half of its bits.
    energy = period / size / (2 if name == "ook" else 1)
    rows, counts = read(on_air(random, np.concatenate(parts), energy / 10 ** (decibels / 10))), Counter[str]()
    for packet in sent:
        row = next((row for row in rows if row["start_samples"] <= packet.middle <= row["end_samples"]), None)
        counts.update(scored(packet.bits, name, row))
        rows = [other for other in rows if other is not row]
    counts.update({"extra rows": len(rows)})
    return counts


def try_pair(random: Random, read: Reader, kind: str) -> Counter[str]:
    """A packet, and a shorter and weaker one of any kind that is on with it."""
    period, depth, side = 30 * 4 ** random.random(), random.uniform(0, 20), random.choice([-1, 1])
    places = [(kind, 400, 0.0, 0.0), (random.choice(list(READ)), 120, side * random.uniform(4, 12) / period, depth)]
    signal, sent = np.zeros(int(1000 * period), np.complex128), []
    for own, symbols, frequency, loss in places:
        name, modulate = READ[own]
        bits, start = random_bits(random, name, symbols), int((300 + random.uniform(0, 400 - symbols)) * period)
        wave = modulate(bits, period, random.uniform(0, 0.2))
        wave = wave * 10 ** (-loss / 20) / np.sqrt(np.mean(np.abs(wave) ** 2))
        signal[start : start + len(wave)] += wave * np.exp(2j * np.pi * frequency * np.arange(len(wave)))
        sent.append((bits, name, len(wave)))
    rows, counts = read(on_air(random, signal, period / 10 ** ((depth + 25) / 10))), Counter[str]()
    for bits, name, length in sent:
        row = next((row for row in rows if abs((row["end_samples"] - row["start_samples"]) / length - 1) < 0.3), None)
        counts.update(scored(bits, name, row))
        rows = [other for other in rows if other is not row]
    counts.update({"extra rows": len(rows)})
    return counts


def try_other(random: Random, read: Reader, kind: str) -> Counter[str]:
    period = 4 * 10 ** random.random()
    wave = UNREAD[kind](random, int(random.integers(100, 401)), period)
    wave = np.pad(wave / np.sqrt(np.mean(np.abs(wave) ** 2)), len(wave) // 2)
    rows = read(on_air(random, wave, period / 10 ** (random.uniform(25, 45) / 10)))
    return Counter({"signals": 1, "with bits": int(any(row["bits"] for row in rows)), "with no row": int(not rows)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wavefall", help="the program")
    parser.add_argument("scenes", nargs="*", default=[*SCENES, "pairs", "others"])
    parser.add_argument("--files", type=int, default=216, help="for each scene")
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()

    def read(wave: Wave) -> list[Row]:
        with tempfile.TemporaryDirectory() as folder:
            wave.astype(np.complex64).tofile(path := Path(folder, "signal.cf32"))
            return list(json.loads(output_of([given.wavefall, "bits", str(path), "--json"]))["packets"])

    for scene in given.scenes:
        total = Counter[str]()
        for index, kind in enumerate(islice(cycle(UNREAD if scene == "others" else READ), given.files)):
            random = np.random.default_rng([given.seed, index, *scene.encode()])
            if scene in SCENES:
                found = try_packets(random, read, kind, *SCENES[scene])
            else:
                found = {"pairs": try_pair, "others": try_other}[scene](random, read, kind)
            if found["lost"] or found["extra rows"] or found["with bits"] or found["with no row"]:
                print(f"  {scene} {index}, {kind}: {dict(+found)}")
            total.update(found)
        print(f"{scene}: {dict(sorted(total.items()))}", flush=True)


if __name__ == "__main__":
    main()
