"""A running viewer, driven with xdotool and a screen reader, and what it holds."""

import json
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from screen_reader import ScreenReader

PATIENCE_SECONDS = 120


def becomes_true(is_ready: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not is_ready():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


def wait_for(what: str, is_ready: Callable[[], object]) -> None:
    if not becomes_true(is_ready, PATIENCE_SECONDS):
        raise SystemExit(f"gave up waiting for {what}")


def xdotool(*words: object) -> str:
    return subprocess.run(["xdotool", *map(str, words)], capture_output=True, text=True, check=False).stdout.strip()


class Viewer:
    def __init__(self, program: Path, arguments: list[str], folder: Path, layer: Path | None) -> None:
        self.folder, self.has_layer = folder, layer is not None
        self.reader = ScreenReader(folder)
        wait_for("the accessibility bus", self.reader.connect)
        variables = {"WAVEFALL_CONFIG_DIR": folder, "WAVEFALL_SOAPY_LIBRARY": "none", "ALSA_CONFIG_PATH": os.devnull}
        variables |= {"PULSE_SERVER": f"unix:{folder}/none", "DBUS_SESSION_BUS_ADDRESS": self.reader.address}
        # PoCL's compiler stays in memory from its first use. With empty caches, that is before the first round.
        variables |= {"WAVEFALL_CACHE_DIR": folder / "cache", "POCL_CACHE_DIR": folder / "cache"}
        if layer:
            variables |= {"OPENCL_LAYERS": layer, "WAVEFALL_LAYER_CENSUS": folder / "census"}
            variables |= {"WAVEFALL_LAYER_TROUBLE": folder / "trouble"}
        self.process = subprocess.Popen([program, *arguments], cwd=folder, env={**os.environ, **variables})
        search = ["search", "--onlyvisible", "--pid", self.process.pid]
        wait_for("the window", lambda: xdotool(*search))
        self.window = xdotool(*search)
        self.resize(920, 644)

    def title(self) -> str:
        if self.process.poll() is not None:
            raise SystemExit(f"the viewer ended with status {self.process.returncode}")
        return xdotool("getwindowname", self.window)

    def wait_for_title(self, start: str) -> None:
        wait_for(f"the title {start}", lambda: self.title().startswith(start))

    def resize(self, width: int, height: int) -> None:
        xdotool("windowsize", self.window, width, height, "sleep", 0.5)

    def press(self, *keys: str) -> None:
        for key in keys:
            xdotool("windowfocus", self.window, "key", key, "sleep", 0.3)

    def has(self, name: str) -> bool:
        """Waits a little, as what the soak asks for at random may never come."""
        return becomes_true(lambda: self.reader.middle_of(name), seconds=10)

    def click(self, name: str) -> bool:
        """Says whether it was there."""
        middle = self.has(name) and self.reader.middle_of(name)
        if middle:
            xdotool("mousemove", *middle, "sleep", 0.3, "click", 1, "sleep", 0.3)
        return bool(middle)

    def answer(self, key: str, field: str, text: str) -> None:
        """Opens a dialog, and types into its field."""
        self.press(key)
        if self.has(field):
            xdotool("type", text)
            self.press("Return")

    def holdings(self) -> dict[str, int]:
        """Taken while a picture is moving, as the layer counts at an acquire."""
        process = Path(f"/proc/{self.process.pid}")
        status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
        counts = {"resident_mib": int(status["VmRSS"].split()[0]) >> 10, "threads": int(status["Threads"])}
        counts["open_files"] = len(list((process / "fd").iterdir()))
        if self.has_layer:
            census = self.folder / "census"
            census.unlink(missing_ok=True)
            wait_for("a census", census.exists)
            counts |= json.loads(census.read_text())
        return counts
