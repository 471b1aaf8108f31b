#!/usr/bin/env python3
"""Times Wavefall and its peers on the same device in one run, and prints the ratios."""

import argparse
import json
import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import programs
import receivers
import transfers
import transforms
from timing import Rate, check, noise_with_tones

ROOT = Path(__file__).resolve().parent.parent
GPU_SAMPLES = 1 << 27
CPU_SAMPLES = 1 << 25


@dataclass(frozen=True)
class Comparison:
    work: str
    ours: Rate
    peer: str
    theirs: Rate


class Wavefall:
    def __init__(self, program: str, device: str | None) -> None:
        self.command = [program, *(["--device", device] if device else [])]
        self.device = ""

    def bench(self, names: list[str]) -> dict[str, Rate]:
        command = [self.command[0], "bench", "--json", "--only", ",".join(names), *self.command[1:]]
        report = json.loads(programs.output_of(command))
        check(self.device in ("", report["device"]), f"the device changed from {self.device} to {report['device']}")
        self.device = report["device"]
        return {each["name"]: Rate(each["median"], each["lowest"], each["highest"]) for each in report["results"]}


def against_cufft(wavefall: Wavefall, _: Path) -> Iterator[Comparison]:
    ours = wavefall.bench(["analysis/", "persistence/"])
    lengths = {name: int(name.split("/")[1]) for name in ours}
    theirs = transforms.cufft(noise_with_tones(GPU_SAMPLES), sorted(set(lengths.values())))
    for name, length in lengths.items():
        yield Comparison(name, ours[name], "cuFFT", theirs[length])


def against_vkfft(wavefall: Wavefall, build: Path) -> Iterator[Comparison]:
    ours = wavefall.bench(["fft/"])
    peer = transforms.VkFft(build, wavefall.device, noise_with_tones(GPU_SAMPLES))
    for name, rate in ours.items():
        width, _, height = name.removeprefix("fft/").partition("x")
        size = int(width), int(height or 1)
        # Wavefall takes many lines in a call, but only one plane, as a simulation's step does.
        yield Comparison(name, rate, peer.name, peer.rate(*size, one_at_a_time=bool(height)))
        if height:
            yield Comparison(name, rate, f"{peer.name} batched", peer.rate(*size, one_at_a_time=False))


def against_cupy(wavefall: Wavefall, _: Path) -> Iterator[Comparison]:
    samples = noise_with_tones(GPU_SAMPLES)
    for name, rate in wavefall.bench(["channels/"]).items():
        yield Comparison(name, rate, "CuPy", receivers.cupy_bank(samples, int(name.split("/")[1])))


def against_gnu_radio(wavefall: Wavefall, _: Path) -> Iterator[Comparison]:
    ours = wavefall.bench(["channels/16"])["channels/16"]
    yield Comparison("channels/16", ours, "GNU Radio", receivers.gnu_radio_bank(noise_with_tones(CPU_SAMPLES), 16))


def against_the_bus(wavefall: Wavefall, _: Path) -> Iterator[Comparison]:
    ours = wavefall.bench(["file"])["file"]
    yield Comparison("file", ours, "parallel reading", transfers.parallel_reading())
    yield Comparison("file", ours, "pinned upload", transfers.pinned_upload())


def against_the_kernel(wavefall: Wavefall, _: Path) -> Iterator[Comparison]:
    ours = wavefall.bench(["analysis/4096", "file"])
    yield Comparison("file", ours["file"], "analysis/4096", ours["analysis/4096"])


def against_fftw(wavefall: Wavefall, _: Path) -> Iterator[Comparison]:
    samples, threads = noise_with_tones(CPU_SAMPLES), len(os.sched_getaffinity(0))
    for length in (1024, 4096, 65536, 1048576):
        name = f"analysis/{length}"
        yield Comparison(name, wavefall.bench([name])[name], "FFTW", transforms.fftw(samples, length, threads))


def against_sox(wavefall: Wavefall, _: Path) -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = programs.render_and_sox(wavefall.command, Path(folder))
    yield Comparison("render", ours, "sox", theirs)


def against_scipy(wavefall: Wavefall, _: Path) -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as folder:
        for overlap in (0, 50):
            ours, theirs = programs.spectrum_and_scipy(wavefall.command, Path(folder), overlap)
            yield Comparison(f"spectrum, {overlap}% overlap", ours, "SciPy", theirs)


PEERS: dict[str, Callable[[Wavefall, Path], Iterator[Comparison]]] = {
    "cufft": against_cufft,
    "vkfft": against_vkfft,
    "cupy": against_cupy,
    "gnuradio": against_gnu_radio,
    "bus": against_the_bus,
    "kernel": against_the_kernel,
    "fftw": against_fftw,
    "sox": against_sox,
    "scipy": against_scipy,
}


def describe(rate: Rate) -> str:
    return f"{rate.median / 1e9:#.4g} ({rate.lowest / 1e9:#.3g} to {rate.highest / 1e9:#.3g})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", nargs="+", choices=PEERS)
    parser.add_argument("--wavefall", default=str(ROOT / "target/release/wavefall"), help="the program to time")
    parser.add_argument("--device", help="passed on to it")
    parser.add_argument("--build", type=Path, default=ROOT / "target/peers", help="where VkFFT is compiled, once")
    parser.add_argument("--json", type=Path, help="also write the figures here, for plot.py")
    arguments = parser.parse_args()

    wavefall, rows = Wavefall(arguments.wavefall, arguments.device), []
    print("G samples a second: median (lowest to highest)")
    for peer in arguments.peers:
        for row in PEERS[peer](wavefall, arguments.build):
            ratio = row.ours.median / row.theirs.median
            print(
                f"{row.work:<23}{describe(row.ours):<28}{ratio:6.2f} x {row.peer:<22}{describe(row.theirs)}", flush=True
            )
            rows.append(asdict(row))
    if arguments.json:
        arguments.json.write_text(json.dumps({"device": wavefall.device, "comparisons": rows}, indent=2) + "\n")


if __name__ == "__main__":
    main()
