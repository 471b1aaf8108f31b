#!/usr/bin/env python3
"""Measures what Wavefall loses of a fast ci16 stream over loopback. It needs Linux, a C compiler and a display.

`udp` and `vita` send to the window in real time, in datagrams of 8 KiB. `tcp` sends to it as fast as it reads, and then
to a reader that only discards. `detect` sends numbered datagrams to that command, and needs no display.
"""

import argparse
import json
import os
import re
import resource
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from timing import check

Process = subprocess.Popen[str]


@dataclass(frozen=True)
class Sent:
    samples: int
    seconds: float
    # The most by which a sender in real time fell behind, in seconds.
    lateness: float

    @staticmethod
    def parse(line: str) -> "Sent":
        check(len(line.split()) == 3, "the sender failed")
        samples, seconds, lateness = line.split()
        return Sent(int(samples), float(seconds), float(lateness))


def free_port(kind: socket.SocketKind) -> int:
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def running(command: list[str], folder: Path) -> Iterator[Process]:
    environment = os.environ | {"WAVEFALL_CONFIG_DIR": str(folder)}
    with (folder / "errors").open("a") as errors:
        process = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=errors, text=True)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def finish(wavefall: Process) -> float:
    """Lets it work off its backlog and ends it. Returns the processor time that it took."""
    time.sleep(1.0)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    wavefall.send_signal(signal.SIGINT)
    wavefall.communicate(timeout=120)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@dataclass(frozen=True)
class Bench:
    wavefall: list[str]
    peer: str
    rate: float
    seconds: float
    folder: Path
    records: bool

    def command(self, source: str, *first: str) -> list[str]:
        described = [] if source.startswith("vita") else ["--format", "ci16", "--rate", str(self.rate)]
        recorded = ["--record", str(self.folder / "stream")] if self.records else []
        return [self.wavefall[0], *first, source, *described, *recorded, *self.wavefall[1:]]

    def window(self, source: str) -> list[str]:
        return [*self.command(source), "--stats", str(self.folder / "stats.json")]

    def send_datagrams(self, kind: str, port: int, wavefall: Process) -> Sent:
        """Starts as soon as the port is open, so the time that Wavefall needs to get ready counts against it."""
        while f"0100007F:{port:04X} " not in Path("/proc/net/udp").read_text():
            check(wavefall.poll() is None, (self.folder / "errors").read_text())
            time.sleep(0.01)
        command = [self.peer, kind, str(port), str(self.rate), str(self.seconds)]
        return Sent.parse(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout)

    @contextmanager
    def server(self) -> Iterator[tuple[int, Process]]:
        port = free_port(socket.SOCK_STREAM)
        with running([self.peer, "serve", str(port), str(self.seconds)], self.folder) as server:
            assert server.stdout is not None
            server.stdout.readline()
            yield port, server

    def report(self, name: str, sent: Sent, analysed: int, processor_time: float) -> bool:
        """Prints the figures, and says whether every sample was analysed and recorded."""
        data = self.folder / "stream.sigmf-data"
        recorded = data.stat().st_size // 4 if data.exists() else 0
        print(
            f"{name}: {sent.samples / sent.seconds / 1e6:.1f} M for {sent.seconds:.1f} s, "
            f"{sent.samples - analysed} of {sent.samples} samples not analysed, "
            + (f"{sent.samples - recorded} not recorded, " if self.records else "")
            + f"{processor_time / sent.seconds:.2f} cores. The sender was at most {1e3 * sent.lateness:.0f} ms late"
        )
        if recorded:
            captures = json.loads(data.with_suffix(".sigmf-meta").read_text())["captures"][1:]
            for capture in captures[:10]:
                missing = capture["core:global_index"] - capture["core:sample_start"]
                print(f"  {missing} samples are missing by {capture['core:global_index'] / self.rate:.3f} s")
        print((self.folder / "errors").read_text(), end="", flush=True)
        return analysed == sent.samples and (recorded == sent.samples or not self.records)

    def report_window(self, name: str, sent: Sent, processor_time: float) -> bool:
        check((self.folder / "stats.json").exists(), (self.folder / "errors").read_text())
        stats = json.loads((self.folder / "stats.json").read_text())
        name += f" to the window on {stats['device']}, at {stats['frames'] / stats['seconds']:.0f} frames a second"
        return self.report(name, sent, stats["samples_in"] - stats["samples_dropped"], processor_time)

    def datagrams(self, kind: str) -> bool:
        port = free_port(socket.SOCK_DGRAM)
        with running(self.window(f"{kind}://127.0.0.1:{port}"), self.folder) as wavefall:
            sent = self.send_datagrams(kind, port, wavefall)
            return self.report_window(kind, sent, finish(wavefall))

    def tcp(self) -> bool:
        with self.server() as (port, server), running(self.window(f"tcp://127.0.0.1:{port}"), self.folder) as wavefall:
            sent = Sent.parse(server.communicate()[0])
            is_whole = self.report_window("tcp", sent, finish(wavefall))
        with self.server() as (port, server):
            subprocess.run([self.peer, "discard", str(port)], check=True)
            discarded = Sent.parse(server.communicate()[0])
        ours, theirs = (run.samples / run.seconds for run in (sent, discarded))
        print(f"tcp to a reader that discards: {theirs / 1e6:.1f} M. Wavefall takes {ours / theirs:.0%} of that")
        return is_whole

    def detect(self) -> bool:
        port = free_port(socket.SOCK_DGRAM)
        # The table goes to a pipe that nobody reads until the end, which is when it is written.
        with running([*self.command(f"udp://127.0.0.1:{port}", "detect"), "--above=-30"], self.folder) as wavefall:
            sent = self.send_datagrams("udp", port, wavefall)
            processor_time = finish(wavefall)
            check(wavefall.returncode == 0, (self.folder / "errors").read_text())
        dropped = re.search(r"(\d+) samples \(.*\) were dropped", (self.folder / "errors").read_text())
        return self.report("udp to detect", sent, sent.samples - int(dropped[1] if dropped else 0), processor_time)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wavefall", help="the program, built with --release")
    parser.add_argument("works", nargs="+", choices=["udp", "vita", "tcp", "detect"])
    parser.add_argument("--rate", type=float, default=250e6, help="samples a second")
    parser.add_argument("--seconds", type=float, default=30.0)
    parser.add_argument("--record", metavar="FOLDER", help="also record, to a temporary folder in this one")
    options, others = parser.parse_known_args()

    is_whole = True
    with tempfile.TemporaryDirectory() as build:
        source, peer = Path(__file__).with_suffix(".c"), f"{build}/network"
        subprocess.run(["cc", "-O2", str(source), "-o", peer, "-lm"], check=True)
        for work in options.works:
            with tempfile.TemporaryDirectory(dir=options.record) as folder:
                wavefall, records = [options.wavefall, *others], options.record is not None
                bench = Bench(wavefall, peer, options.rate, options.seconds, Path(folder), records)
                is_whole &= (
                    bench.tcp() if work == "tcp" else bench.detect() if work == "detect" else bench.datagrams(work)
                )
    raise SystemExit(0 if is_whole else 1)


if __name__ == "__main__":
    main()
