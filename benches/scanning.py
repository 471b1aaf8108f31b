#!/usr/bin/env python3
"""Times receivers on a whole band of narrow FM channels, in which calls come and go."""

import argparse
import contextlib
import json
import socket
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

from programs import output_of
from timing import check

STEP = 25_000
PIECES_PER_SECOND = 200


def busy_band(rate: int, speaking: range) -> bytes:
    """A second of ci16 that joins up. Each of these channels, numbered from the centre, speaks for half of it."""
    random, t = np.random.default_rng(1), np.arange(STEP) / STEP
    spectrum, bins = np.zeros(rate, np.complex64), np.fft.fftfreq(STEP, 1 / STEP).astype(int)
    for channel in speaking:
        keyed = np.clip(20 * np.sin(2 * np.pi * (t - random.uniform(0, 0.2) - 0.1)), 0, 1)
        call = keyed * np.exp(2j * np.sin(2 * np.pi * random.integers(400, 1200) * t) + 7j * random.random())
        spectrum[channel * STEP + bins] = np.fft.fft(call) * (100 * rate / STEP)
    values = np.fft.ifft(spectrum).astype(np.complex64).view(np.float32)
    return (values + 100 * random.standard_normal(len(values), np.float32)).round().astype("<i2").tobytes()


def send(server: socket.socket, second: bytes) -> None:
    size = len(second) // PIECES_PER_SECOND
    with server.accept()[0] as client, contextlib.suppress(OSError):
        started = time.monotonic()
        for piece in range(1 << 60):
            time.sleep(max(0.0, started + piece / PIECES_PER_SECOND - time.monotonic()))
            client.sendall(memoryview(second)[piece % PIECES_PER_SECOND * size :][:size])


def time_demod(wavefall: str, options: list[str], second: bytes, seconds: int, calls: int, folder: Path) -> None:
    with (folder / "band").open("wb") as file:
        file.writelines([second] * seconds)
    times = []
    # The first run compiles the kernels.
    for run in range(4):
        started = time.perf_counter()
        rows = output_of([wavefall, "demod", str(folder / "band"), *options, "-o", f"{folder}/{run}/"]).splitlines()[1:]
        times.append(time.perf_counter() - started)
        check(len(rows) == calls, f"{len(rows)} calls were recorded, not {calls}")
    slowest, median, fastest = sorted(seconds / each for each in times[1:])
    print(f"{calls} calls, at {median:.2f} times real time ({slowest:.2f} to {fastest:.2f})")


def watch_window(wavefall: str, options: list[str], second: bytes, seconds: int, folder: Path) -> None:
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=send, args=(server, second), daemon=True).start()
        address, stats = f"tcp://127.0.0.1:{server.getsockname()[1]}", folder / "stats.json"
        command = [wavefall, address, *options, "--frames", str(60 * seconds), "--stats", str(stats)]
        # Standard error tells of any samples that the receivers missed.
        subprocess.run(command, check=True)
    found = json.loads(stats.read_text())
    speed = f"{found['frames'] / found['seconds']:.1f} frames and {found['samples_in'] / found['seconds']:.3g} samples"
    print(f"{speed} a second on the {found['interop']} path, with {found['samples_dropped']} dropped")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wavefall", help="the program, built with --release")
    parser.add_argument("--rate", type=int, default=30_000_000, help="samples a second, in whole thousands")
    parser.add_argument("--channels", type=int, default=622)
    parser.add_argument("--every", type=int, default=1, help="calls are made on one channel in this many")
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument("--window", action="store_true", help="stream to the viewer over loopback, in place of `demod`")
    given, others = parser.parse_known_args()

    channels = range(-(given.channels // 2), given.channels - given.channels // 2)
    speaking = channels[:: given.every]
    options = ["--format=ci16", f"--rate={given.rate}", "--center=450M", "--mode=nfm", *others]
    options.append(f"--at={450_000_000 + channels[0] * STEP}:{450_000_000 + channels[-1] * STEP}:{STEP}")
    second = busy_band(given.rate, speaking)
    with tempfile.TemporaryDirectory() as folder:
        if given.window:
            watch_window(given.wavefall, options, second, given.seconds, Path(folder))
        else:
            time_demod(given.wavefall, options, second, given.seconds, given.seconds * len(speaking), Path(folder))


if __name__ == "__main__":
    main()
