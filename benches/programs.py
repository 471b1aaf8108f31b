"""Whole processes, from start to exit, with their files and compiled kernels cached."""

import io
import os
import subprocess
import sys
import wave
from pathlib import Path

import numpy as np

from timing import Rate, check, measure, noise_with_tones

REPEATS = 5
AUDIO_RATE = 48_000
WELCH_SAMPLES = 32 << 20
WELCH = """
import sys, numpy, scipy.signal
samples = numpy.fromfile(sys.argv[1], numpy.complex64)
_, powers = scipy.signal.welch(
    samples, nperseg=4096, noverlap=int(sys.argv[2]), detrend=False, scaling="spectrum", return_onesided=False
)
numpy.savetxt(sys.stdout, 10 * numpy.log10(numpy.fft.fftshift(powers)))
"""


def output_of(command: list[str]) -> str:
    # OpenCL's loader cuts its list of drivers short in this process's real environment, but not in Python's copy.
    done = subprocess.run(command, capture_output=True, text=True, check=False, env=dict(os.environ))
    check(done.returncode == 0, f"{command[0]} failed: {done.stderr}")
    return done.stdout


def time_command(samples: int, command: list[str]) -> Rate:
    return measure(samples, lambda: output_of(command), REPEATS)


def render_and_sox(wavefall: list[str], folder: Path) -> tuple[Rate, Rate]:
    """An hour of mono audio to a picture."""
    audio, picture = folder / "hour.wav", folder / "hour.png"
    minute = (noise_with_tones(60 * AUDIO_RATE).real * 32768).astype("<i2").tobytes()
    with wave.open(str(audio), "wb") as file:
        file.setparams((1, 2, AUDIO_RATE, 0, "NONE", ""))
        for _ in range(60):
            file.writeframes(minute)

    def time_picture(command: list[str]) -> Rate:
        picture.unlink(missing_ok=True)
        output_of([*command, "-o", str(picture)])
        width, height = np.frombuffer(picture.read_bytes()[16:24], ">u4")
        check(width >= 1600 and height >= 1025, f"{command[0]} drew {width} x {height}")
        return time_command(3600 * AUDIO_RATE, [*command, "-o", str(picture)])

    ours = [wavefall[0], "render", str(audio), "--fft", "2048", "--overlap", "0", "--size", "1600x1025", *wavefall[1:]]
    return time_picture(ours), time_picture(["sox", str(audio), "-n", "spectrogram", "-x", "1600", "-y", "1025"])


def spectrum_and_scipy(wavefall: list[str], folder: Path, overlap_percent: int) -> tuple[Rate, Rate]:
    """cf32 samples to their average spectrum, as text."""
    path = folder / "samples.cf32"
    noise_with_tones(WELCH_SAMPLES).tofile(path)
    ours = [wavefall[0], "spectrum", str(path), "--rate", "1M", "--overlap", str(overlap_percent), *wavefall[1:]]
    theirs = [sys.executable, "-c", WELCH, str(path), str(4096 * overlap_percent // 100)]
    levels = np.loadtxt(io.StringIO(output_of(ours)), delimiter=",", skiprows=1)[:, 1]
    difference = float(np.abs(levels - np.loadtxt(io.StringIO(output_of(theirs)))).max())
    check(difference < 0.01, f"spectrum and SciPy differ by {difference:.3f} dB")
    return time_command(WELCH_SAMPLES, ours), time_command(WELCH_SAMPLES, theirs)
