"""Measures the delay from a socket to PulseAudio, and counts dropouts, with the window open.

It sends a station over loopback in real time, whose 1 kHz tone changes its level every second, and records a null
sink of a PulseAudio server of its own. It needs NumPy, pulseaudio, parec and a display, such as xvfb-run's.
"""

import argparse
import os
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from timing import check

CENTER = 100e6
SOUND_RATE = 48_000
# One cycle of the tone.
MILLISECOND = SOUND_RATE // 1000
PIECES_PER_SECOND = 200
# The sound is judged from this many seconds after it begins, when the window has started.
SETTLING = 15.0


def station(rate: int, mode: str) -> bytes:
    """Two seconds of cu8 that join up, an eighth of the rate above the centre: a loud one, then a quiet one."""
    t = np.arange(2 * rate) / rate
    tone = np.where(t < 1, 0.8, 0.4) * np.sin(2 * np.pi * 1e3 * t)
    hertz = 75e3 * (0.9 * tone + 0.09 * np.sin(2 * np.pi * 19e3 * t)) if mode == "wfm" else 2.5e3 * tone
    noise = np.random.default_rng(1).normal(0, 0.01, 4 * rate)
    others = {"am": 0.8 + 0.8 * tone, "usb": np.where(t < 1, 0.8, 0.4) * np.exp(2j * np.pi * 1e3 * t)}
    carrier = 0.5 * np.exp(2j * np.pi * rate / 8 * t) * others.get(mode, np.exp(2j * np.pi * np.cumsum(hertz) / rate))
    return bytes(np.round(127.5 + 127.5 * (carrier.view(np.float64) + noise)).astype(np.uint8))


@dataclass
class Sender:
    # When each change of level was handed to the socket.
    steps: list[float] = field(default_factory=list)
    # When each piece was sent, and how late that was.
    lateness: list[tuple[float, float]] = field(default_factory=list)

    def run(self, server: socket.socket, samples: bytes) -> None:
        size = len(samples) // (2 * PIECES_PER_SECOND)
        with server.accept()[0] as client:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            started = time.monotonic()
            for piece in range(1 << 60):
                due = started + piece / PIECES_PER_SECOND
                time.sleep(max(0.0, due - time.monotonic()))
                self.lateness.append((time.monotonic(), time.monotonic() - due))
                if piece % PIECES_PER_SECOND == 0:
                    self.steps.append(time.monotonic())
                start = piece * size % len(samples)
                try:
                    client.sendall(samples[start : start + size])
                except OSError:
                    return


@contextmanager
def running(command: list[str], environment: dict[str, str]) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, bufsize=0) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate()


def record(monitor: int, seconds: float) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The level of each millisecond of sound, and when it reached the monitor."""
    levels: list[float] = []
    times: list[float] = []
    pending, began, opened = b"", None, time.monotonic()
    while began is None or time.monotonic() < began + SETTLING + seconds:
        check(began is not None or time.monotonic() < opened + 300, "no sound came")
        arrived = os.read(monitor, 1 << 16)
        check(len(arrived) > 0, "parec has ended")
        pending, now = pending + arrived, time.monotonic()
        whole = len(pending) // (4 * MILLISECOND) * 4 * MILLISECOND
        new = np.frombuffer(pending[:whole], np.float32).reshape(-1, MILLISECOND).std(axis=1) if whole else np.zeros(0)
        pending = pending[whole:]
        if began is None and np.any(new > 0.01):
            began = now
        if began is not None and now >= began + SETTLING:
            levels.extend(new)
            times.extend([now] * len(new))
    return np.array(levels), np.array(times)


def report(levels: NDArray[np.float64], times: NDArray[np.float64], sender: Sender) -> bool:
    """Prints the figures, and says whether they meet the bars."""
    loud = np.percentile(levels, 80)
    broken = np.flatnonzero(levels < 0.3 * loud)
    dropouts = times[broken[np.diff(broken, prepend=-1000) > 100]]
    # A step is from a tenth of a second at one level to as long at the other.
    is_loud = levels > 0.75 * loud
    edges = [int(n) + 1 for n in np.flatnonzero(is_loud[1:] != is_loud[:-1]) if 100 <= n < len(levels) - 100]
    edges = [n for n in edges if levels[n - 100 : n + 100].min() > 0.3 * loud and is_loud[n - 50] != is_loud[n + 50]]
    check(len(edges) > 0, "the tone never changed its level")
    # Even steps are upwards, which tells delays apart up to two seconds.
    sent = [np.array(sender.steps[1::2]), np.array(sender.steps[::2])]
    delays = [1e3 * (times[n] - sent[int(is_loud[n])][sent[int(is_loud[n])] < times[n]][-1]) for n in edges]
    print(f"Delay: median {np.median(delays):.0f} ms, from {min(delays):.0f} to {max(delays):.0f} ms")
    print(f"Dropouts: {len(dropouts)} in {len(levels) / 1e3:.0f} s, {len(broken)} ms in all")
    # A machine that holds the sender up leaves nothing to play.
    for time_of_dropout in dropouts:
        late = max((late for at, late in sender.lateness if abs(at - time_of_dropout) < 0.5), default=0.0)
        print(f"At {time_of_dropout - times[0]:.0f} s, when the sender was {1e3 * late:.0f} ms late")
    return len(dropouts) == 0 and max(delays) < 150


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wavefall", help="the program, built with --release")
    parser.add_argument("--minutes", type=float, default=10.0)
    parser.add_argument("--mode", choices=["wfm", "nfm", "am", "usb"], default="wfm")
    parser.add_argument("--rate", type=int, default=2_400_000, help="samples a second, in whole thousands")
    parser.add_argument("--demod", action="store_true", help="play with `wavefall demod`, and open no window")
    options, others = parser.parse_known_args()

    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        own = {name: folder for name in ["PULSE_RUNTIME_PATH", "PULSE_STATE_PATH", "WAVEFALL_CONFIG_DIR"]}
        environment = os.environ | own | {"PULSE_SERVER": f"unix:{folder}/socket", "PULSE_COOKIE": f"{folder}/cookie"}
        pulse = ["pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no", "--log-level=0"]
        pulse += [f"--load=module-native-protocol-unix auth-anonymous=1 socket={folder}/socket"]
        pulse += [f"--load=module-null-sink sink_name=box rate={SOUND_RATE} channels=2 norewinds=1"]
        stack.enter_context(running(pulse, environment))
        samples, sender = station(options.rate, options.mode), Sender()
        for _ in range(100):
            sinks = subprocess.run(["pactl", "list", "sinks"], check=False, env=environment, capture_output=True)
            if b"box" in sinks.stdout:
                break
            time.sleep(0.1)
        parec = ["parec", "-d", "box.monitor", "--format=float32ne", "--channels=1", f"--rate={SOUND_RATE}"]
        monitor = stack.enter_context(running([*parec, "--latency-msec=5"], environment)).stdout
        assert monitor is not None

        server = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        threading.Thread(target=sender.run, args=(server, samples), daemon=True).start()
        command = [
            options.wavefall,
            *(["demod"] if options.demod else []),
            f"tcp://127.0.0.1:{server.getsockname()[1]}",
        ]
        command += ["--format", "cu8", "--rate", str(options.rate), "--center", str(CENTER)]
        command += ["--at", str(CENTER + options.rate / 8), "--mode", options.mode, *others]
        # AGC would level the steps out.
        command += [] if options.mode.endswith("fm") else ["--agc", "off"]
        stack.enter_context(running(command, environment))
        is_good = report(*record(monitor.fileno(), 60 * options.minutes), sender)
    raise SystemExit(0 if is_good else 1)


if __name__ == "__main__":
    main()
