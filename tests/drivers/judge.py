"""Makes the inputs for commands.sh, and holds its results against known answers.

judge.py prepare DRIVER   in an empty folder
judge.py judge DRIVER     after commands.sh has run there
"""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

SHARING_DRIVERS = {"zink"}
# The doctor must find exactly these. docs/drivers.md says why each is the driver's fault.
KNOWN_FAULTS = {
    "rusticl": {"compute/struct-swap", "compute/vector-struct-swap"},
    "zink": {f"object/{kind}{more}" for kind in ["array", "3d", "cube"] for more in ["", "-formats"]}
    | {"object/image-queries"},
}
STATUS_BAR_HEIGHT = 40

Y, X = np.mgrid[:64, :64] * 2 * np.pi / 64
WAVE = np.exp(1j * (5 * X - 2 * Y))
VORTEX = 2 * np.sin(X) * np.sin(Y)
# Two bodies at rest, 3 apart, whose masses are 2 and 1.
PAIR = np.array([[-1.5, 0, 0, 0, 0, 0, 2], [1.5, 0, 0, 0, 0, 0, 1]])


class Wrong(Exception):
    pass


def require(holds: bool, finding: str) -> str:
    if not holds:
        raise Wrong(finding)
    return finding


def shapes(driver: str) -> list[str]:
    """Mesa's llvmpipe would compile `lanes` for a quarter of an hour, so Wavefall never takes it there."""
    return ["groups"] if driver in {"rusticl", "zink"} else ["groups", "lanes"]


def prepare(driver: str) -> None:
    Path("shapes").write_text(" ".join(shapes(driver)))
    (0.5 * np.exp(2j * np.pi * 300 * np.arange(16384) / 4096)).astype("<c8").tofile("tone.cf32")
    np.random.default_rng(1).normal(0, 0.1, 2 * 32000).astype("<f4").tofile("noise.cf32")
    np.save("wave.npy", WAVE)
    np.save("vortex.npy", VORTEX)
    np.save("pair.npy", PAIR)


def succeeded(step: str, wanted: int = 0) -> str:
    status = int(Path(f"{step}.status").read_text())
    require(status == wanted, f"{step} exited {status}, not {wanted}: {Path(f'{step}.err').read_text().strip()}")
    return Path(f"{step}.out").read_text()


def columns(csv: str) -> np.ndarray:
    return np.loadtxt(csv.splitlines()[1:], delimiter=",", unpack=True)


def devices() -> str:
    return succeeded("devices").splitlines()[0]


def tone() -> str:
    frequencies, levels = columns(succeeded("tone"))
    peak, level = frequencies[levels.argmax()], levels.max()
    return require(peak == 300 and abs(level + 6.0206) < 0.002, f"{level} dBFS at {peak} Hz")


def noise(shape: str, size: int) -> str:
    _, levels = columns(succeeded(f"noise-{shape}-{size}"))
    window = np.hanning(size + 1)[:-1]
    frames = np.lib.stride_tricks.sliding_window_view(np.fromfile("noise.cf32", "<c8"), size)[:: size // 2]
    powers = np.mean(np.abs(np.fft.fft(frames * window) / window.sum()) ** 2, axis=0)
    error = np.abs(levels - 10 * np.log10(np.fft.fftshift(powers))).max()
    return require(error < 0.002, f"{error:.4f} dB from NumPy's, at worst")


def cut(shape: str) -> str:
    """The tone is 100 Hz from the band's middle, which leaves 512 samples a second."""
    succeeded(f"cut-{shape}")
    samples = np.fromfile(f"cut-{shape}.sigmf-data", "<c8")
    error = np.abs(samples - 0.5 * np.exp(2j * np.pi * 100 * np.arange(2048) / 512))[64:-64].max()
    return require(error < 1.5e-5, f"{error:.1e} from the shifted tone, at worst")


def ripple() -> str:
    succeeded("ripple")
    frequencies, levels = columns(Path("probe.csv").read_text())
    lowest_mode = frequencies[levels[frequencies < 0.9].argmax()]
    return require(abs(lowest_mode - np.sqrt(0.5)) < frequencies[1], f"a closed box rings at {lowest_mode}")


def last_state(simulation: str, expected: np.ndarray) -> str:
    succeeded(simulation)
    error = np.linalg.norm(np.load(f"{simulation}.npy") - expected) / np.linalg.norm(expected)
    return require(error < 1e-5, f"{error:.1e} from the exact solution")


def galaxy() -> str:
    """In a time of 0.1 each gains a speed of 0.1 m / r², where m is the other's mass."""
    succeeded("galaxy")
    error = np.abs(np.load("galaxy.npy")[:, 3] / np.array([0.1 / 9, -0.2 / 9]) - 1).max()
    return require(error < 0.02, f"{error:.1%} from Newton's")


def pictures(command: str, driver: str) -> str:
    """Both paths must draw the same waterfall."""
    drawn = []
    for path in ["copy", "auto"]:
        succeeded(f"{command}-{path}")
        picture = np.asarray(Image.open(f"{command}-{path}.png").convert("RGB"))
        drawn.append(picture[:-STATUS_BAR_HEIGHT] if command == "window" else picture)
    strong = np.sum((drawn[0][..., 0] > 200) & (drawn[0][..., 2] < 100))
    require(strong > 10_000, f"only {strong} pixels show a strong signal")
    if driver not in SHARING_DRIVERS:
        return f"{strong} pixels show a strong signal"
    unlike = np.any(drawn[0] != drawn[1], axis=2).sum()
    return require(unlike == 0, f"{unlike} pixels differ from the copy path's")


def chosen_path(driver: str) -> str:
    path = json.loads(Path("window-auto.json").read_text())["interop"]
    return require(path == ("shared" if driver in SHARING_DRIVERS else "copy"), path)


def doctor(driver: str) -> str:
    report, known = json.loads(Path("doctor.out").read_text()), KNOWN_FAULTS.get(driver, set())
    checks = [check for pairing in report["pairings"] for check in pairing["checks"]]
    failed = {check["name"] for check in checks if check["verdict"] == "fail"}
    require(failed == known, f"new failures: {sorted(failed - known)}; missed faults: {sorted(known - failed)}")
    succeeded("doctor", 1 if known else 0 if driver in SHARING_DRIVERS else 3)
    passes = sum(check["verdict"] == "pass" for check in checks)
    return require(passes > 0, f"{passes} checks pass, and {len(known)} known faults are found")


def judge(driver: str) -> bool:
    checks: dict[str, Callable[[], str]] = {
        "devices": devices,
        "levels": tone,
        **{f"fft {size} {shape}": partial(noise, shape, size) for shape in shapes(driver) for size in [256, 1000]},
        **{f"down-converter {shape}": partial(cut, shape) for shape in shapes(driver)},
        "ripple": ripple,
        # A plane wave turns by k²t/2, and the Taylor-Green vortex decays as exp(-2νt).
        "quantum": partial(last_state, "quantum", WAVE * np.exp(-0.5j * 29 * 0.02)),
        "turbulence": partial(last_state, "turbulence", VORTEX * np.exp(-2 * 0.1 * 0.2)),
        "galaxy": galaxy,
        "surface": partial(pictures, "surface", driver),
        "render": partial(pictures, "render", driver),
        "window": partial(pictures, "window", driver),
        "path": partial(chosen_path, driver),
        "doctor": partial(doctor, driver),
    }
    is_right = True
    for name, check in checks.items():
        try:
            print(f"ok    {name}: {check()}")
        except (Wrong, OSError, ValueError) as error:
            print(f"FAIL  {name}: {error}")
            is_right = False
    return is_right


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["prepare", driver]:
            prepare(driver)
        case ["judge", driver]:
            sys.exit(not judge(driver))
        case _:
            sys.exit(__doc__)
