"""Holds `wavefall demod` against multimon-ng and GNU Radio. It needs Debian's gnuradio, multimon-ng and sox.

/usr/bin/python3 benches/reception.py target/release/wavefall POCSAG.flac

POCSAG.flac is multimon-ng's own sample of POCSAG at 1200 baud, or any other recording of a discriminator.
"""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from gnuradio import analog, blocks, gr
from gnuradio.filter import firdes, freq_xlating_fir_filter_ccf
from numpy.typing import NDArray

RATE = 960_000
SOUND_RATE = 48_000
CARRIER = 200_000
WIDTH = 12_500

Real = NDArray[np.float64]


def run(*command: str, given: bytes = b"") -> bytes:
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True, env=dict(os.environ)).stdout


def transmit(deviations: Real, over_noise: float, path: Path) -> None:
    """Writes FM whose carrier is `over_noise` decibels over the noise in its channel."""
    carrier = np.exp(2j * np.pi * np.cumsum(deviations + CARRIER) / RATE)
    noise = np.random.default_rng(1).normal(size=2 * carrier.size).view(np.complex128)
    (0.01 * (carrier + noise * np.sqrt(RATE / WIDTH / 2 / 10 ** (over_noise / 10)))).astype(np.complex64).tofile(path)


def demod(wavefall: str, path: Path, *options: str) -> bytes:
    return run(wavefall, "demod", str(path), f"--rate={RATE}", f"--at={CARRIER}", "--mode=nfm", "-o", "-", *options)


def pages(wav: bytes) -> list[str]:
    raw = run("sox", "-V1", "-t", "wav", "-", "-t", "raw", "-r", "22050", "-e", "signed", "-b", "16", "-", given=wav)
    return run("multimon-ng", "-q", "-a", "POCSAG1200", "-t", "raw", "-", given=raw).decode().splitlines()


def multimon_reads_it(wavefall: str, recording: str, path: Path) -> bool:
    # The noise after a recording's last page may decode as an address with no text.
    expected = [page for page in pages(run("sox", recording, "-t", "wav", "-")) if "Alpha" in page]
    sound = np.frombuffer(run("sox", "-V1", "-v", "0.5", recording, "-t", "f64", "-r", str(RATE), "-"))
    deviations = np.pad(4500 * sound / np.quantile(abs(sound), 0.75), RATE // 2)
    is_read = bool(expected)
    for over_noise, mistuning, squelch in [(30, 0, "off"), (10, 0, "off"), (15, 1000, "off"), (15, 0, "auto")]:
        transmit(deviations + mistuning, over_noise, path)
        found = pages(demod(wavefall, path, f"--squelch={squelch}"))
        count = sum(page in found for page in expected)
        print(f"POCSAG {over_noise} dB over noise, {mistuning} Hz off, squelch {squelch}: {count} of {len(expected)}")
        is_read &= count == len(expected)
    return is_read


def gnu_radio(path: Path) -> Real:
    """Its translating filter is flat over the same width as ours, and has the same slope."""
    taps = firdes.low_pass_2(1, RATE, WIDTH * 9 / 16, WIDTH / 8, 90, 5)
    channel = freq_xlating_fir_filter_ccf(RATE // SOUND_RATE, taps, CARRIER, RATE)
    with contextlib.redirect_stdout(io.StringIO()):
        receiver = analog.nbfm_rx(SOUND_RATE, SOUND_RATE, tau=75e-6)
    graph, sink = gr.top_block(), blocks.vector_sink_f()
    graph.connect(blocks.file_source(gr.sizeof_gr_complex, str(path), False), channel, receiver, sink)
    graph.run()
    return np.array(sink.data())


def sinad(sound: Real, low: float, high: float) -> float:
    """Of a tone of 1 kHz, between `low` and `high` hertz."""
    steady = sound[SOUND_RATE // 4 : -SOUND_RATE // 4]
    powers = abs(np.fft.rfft(steady * np.hanning(steady.size))) ** 2
    hertz = np.fft.rfftfreq(steady.size, 1 / SOUND_RATE)
    within = (hertz >= low) & (hertz <= high)
    return float(10 * np.log10(powers[within].sum() / powers[within & (abs(hertz - 1000) > 3)].sum()))


def weak_nfm_is_as_good(wavefall: str, path: Path) -> bool:
    print("SINAD in dB. Over noise; ours and GNU Radio's from 300 to 3,000 Hz; ours and GNU Radio's in all")
    is_as_good = True
    for over_noise in (4, 6, 8, 10, 14, 20):
        transmit(2500 * np.cos(2 * np.pi * 1000 * np.arange(4 * RATE) / RATE), over_noise, path)
        ours = np.frombuffer(demod(wavefall, path, "--deemphasis=75us"), np.int16, offset=44).astype(np.float64)
        sounds = ours, gnu_radio(path)
        figures = [sinad(sound, *band) for band in [(300, 3000), (0, SOUND_RATE)] for sound in sounds]
        print(f"{over_noise:3}", *(f"{figure:6.1f}" for figure in figures))
        is_as_good &= figures[0] > figures[1] - 1 and figures[2] > figures[3] - 1
    return is_as_good


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        wavefall, path = sys.argv[1], Path(folder) / "air.cf32"
        sys.exit(not all([multimon_reads_it(wavefall, sys.argv[2], path), weak_nfm_is_as_good(wavefall, path)]))


if __name__ == "__main__":
    main()
