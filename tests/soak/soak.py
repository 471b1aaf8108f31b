"""Changes the viewer's size, source and mode at random, and checks that what it holds stays flat.

After each round the viewer is brought back to one state, and is measured there.
"""

import argparse
import json
import random
import shutil
import signal
import socket
import statistics
import sys
import tempfile
import threading
import time
import wave
from collections import Counter
from pathlib import Path

from viewer import Viewer, becomes_true, wait_for, xdotool

ACTIONS_IN_A_ROUND = 20
# Each list of the View page: its usual entry, and the entries to try.
LISTS = {
    "FFT size": ("4096", ["256", "1024", "4096", "16384", "65536"]),
    "Window": ("hann", ["rect", "hann", "hamming", "blackman", "blackman-harris", "flat-top"]),
    "Overlap": ("50%", ["0%", "25%", "50%", "75%"]),
}
TABS = {"2": "ripple", "3": "quantum", "4": "turbulence", "5": "", "6": "coral.cl"}
TROUBLES = ["reset", "watchdog", "no-memory", "no-acquire", "memory-over:0"]
# These depend on the moment or on what was last used, and the program bounds them.
CEILINGS = {"cl_events": 2048, "cl_programs": 128}
# Between the middle third of the rounds and the last.
MEMORY_TOLERANCE = 1.05


class Soak:
    def __init__(self, viewer: Viewer, sources: list[str], seed: int, has_troubles: bool) -> None:
        self.viewer, self.sources, self.dice = viewer, sources, random.Random(seed)
        self.actions = [self.resize, self.change_source, self.change_framing, self.change_framing, self.change_tab]
        self.actions += [self.explore, self.change_trigger, self.export, *[self.fail] * has_troubles]
        self.done: Counter[str] = Counter()

    def click(self, *names: str) -> None:
        """Goes to the analyser first. A miss is counted, as the device may be away."""
        self.viewer.press("Escape", "1")
        self.done["missed clicks"] += not all(map(self.viewer.click, names))

    def open(self, source: str) -> None:
        def has_opened() -> bool:
            # A busy window can miss the start of the typing.
            self.viewer.press("Escape")
            self.viewer.answer("ctrl+l", "Path or address", source)
            return becomes_true(lambda: self.viewer.title().startswith(source), seconds=30)

        wait_for(source, has_opened)

    def resize(self) -> None:
        self.viewer.resize(self.dice.randrange(800, 1200), self.dice.randrange(640, 800))

    def change_source(self) -> None:
        self.open(self.dice.choice(self.sources))

    def change_framing(self) -> None:
        name = self.dice.choice(["FFT size", *LISTS])
        self.click("View", name, self.dice.choice(LISTS[name][1]))

    def change_tab(self) -> None:
        self.viewer.press(self.dice.choice(list(TABS)), *self.dice.sample(["space", "space", "r", "s"], 2))

    def explore(self) -> None:
        keys = ["space", "plus", "plus", "minus", "Left", "Up", "Down", "0", "Home", "p", "m", "f", "r", "l"]
        self.viewer.press("1", *self.dice.choices(keys, k=5))

    def change_trigger(self) -> None:
        self.click("Trigger", self.dice.choice(["Off", "Level"]))

    def export(self) -> None:
        self.viewer.press("1")
        key = self.dice.choice(["ctrl+p", "ctrl+t", "ctrl+g"])
        self.viewer.answer(key, "File name", f"export{self.done['export']}")
        self.viewer.press("Escape")

    def fail(self, how: str | None = None) -> None:
        trouble = self.viewer.folder / "trouble"
        trouble.write_text(how or self.dice.choice(TROUBLES))
        self.dice.choice([self.resize, self.change_tab])()
        trouble.write_text("")
        # A still picture finds out only when it next needs the device.
        for _ in range(2):
            self.viewer.press("r")
            time.sleep(1)
            wait_for("the device", lambda: not self.viewer.title().startswith("The device has failed"))

    def come_home(self) -> None:
        self.viewer.resize(920, 644)
        self.viewer.press("Escape")
        for source in ["picture.png", "coral.cl"]:
            self.open(source)
        for key, title in TABS.items():
            self.viewer.press(key)
            self.viewer.wait_for_title(title)
        self.open("demo")
        for name, (usual, _) in LISTS.items():
            self.click("View", name, usual)
        # Afresh, and with time for what is leaving to go.
        self.open("demo")
        xdotool("mousemove", 0, 0, "sleep", 4)

    def round(self) -> dict[str, int]:
        for action in self.dice.choices(self.actions, k=ACTIONS_IN_A_ROUND):
            action()
            self.done[action.__name__] += 1
        if self.fail in self.actions:
            # PoCL's compiler goes with its context, so every round is measured on a new one.
            self.open("demo")
            self.fail("reset")
        self.come_home()
        return self.viewer.holdings()


def serve_noise() -> str:
    """A quarter of a million cu8 samples a second, to whoever connects on loopback."""
    listener = socket.create_server(("127.0.0.1", 0))

    def talk() -> None:
        while True:
            with listener.accept()[0] as client:
                try:
                    while True:
                        client.sendall(random.randbytes(10_000))
                        time.sleep(0.02)
                except OSError:
                    continue

    threading.Thread(target=talk, daemon=True).start()
    return f"tcp://127.0.0.1:{listener.getsockname()[1]}"


def write_sources(folder: Path) -> list[str]:
    root = Path(__file__).resolve().parents[2]
    shutil.copy(root / "examples/coral.cl", folder)
    shutil.copy(root / "assets/performance.png", folder / "picture.png")
    with wave.open(str(folder / "sound.wav"), "wb") as sound:
        sound.setparams((2, 2, 48_000, 0, "NONE", ""))
        sound.writeframes(random.randbytes(4_000_000))
    (folder / "radio.sigmf-data").write_bytes(random.randbytes(16_000_000))
    described = {"global": {"core:datatype": "ci16_le", "core:sample_rate": 1e6}}
    (folder / "radio.sigmf-meta").write_text(json.dumps(described))
    return ["demo", "sound.wav", "radio.sigmf-meta", "picture.png", "coral.cl"]


def growth(rounds: list[dict[str, int]]) -> list[str]:
    """The first third is left out: drivers fill their caches in it."""
    third = len(rounds) // 3
    if third == 0:
        return ["there were too few rounds to judge"]
    faults = []
    for name in rounds[-1]:
        values = [counts.get(name, 0) for counts in rounds]
        middle, last = (statistics.median(part) for part in [values[third:-third], values[-third:]])
        allowed = CEILINGS.get(name, middle * MEMORY_TOLERANCE if name.endswith("_mib") else middle)
        print(f"{name:20} {min(values):>10} to {max(values):<10} middle {middle:<12} last {last}")
        faults += [f"{name} grew from {middle} to {last}"] * (last > allowed)
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--layer", type=Path, help="the test layer, which counts the OpenCL and OpenGL objects")
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--troubles", action="store_true", help="also make the device fail, through the layer")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, radio = Path(name), serve_noise()
        sources = [*write_sources(folder), radio]
        arguments = [radio, "--format", "cu8", "--rate", "250k", "--interop", "shared"]
        viewer = Viewer(options.program.resolve(), arguments, folder, options.layer and options.layer.resolve())
        try:
            soak, rounds = Soak(viewer, sources, options.seed, options.troubles), []
            soak.come_home()
            end = time.monotonic() + 60 * options.minutes
            while time.monotonic() < end:
                rounds.append(soak.round())
                print(json.dumps(rounds[-1]), flush=True)
        finally:
            viewer.process.terminate()
            viewer.reader.close()
        faults = growth(rounds) + ["the viewer did not close cleanly"] * (viewer.process.wait() != -signal.SIGTERM)
    print(f"{len(rounds)} rounds: {dict(soak.done)}")
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
