"""Other libraries' bare single-precision FFTs. Each is checked against NumPy before it is timed."""

import ctypes
import ctypes.util
import os
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from timing import Rate, Samples, check, fastest, measure

FFTW_FORWARD = -1
FFTW_MEASURE = 0
FFTW_BATCH_POINTS = 1 << 19


def check_transform(who: str, given: Samples, found: Samples, height: int = 1) -> None:
    exact = np.fft.fft2(given.astype(np.complex128).reshape(height, -1)).ravel()
    error = float(np.linalg.norm(found - exact) / np.linalg.norm(exact))
    check(error < 1e-5, f"{who} is off by {error:.1e} at {len(given)} points")


def address(array: Samples) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


def cufft(samples: Samples, lengths: list[int]) -> dict[int, Rate]:
    import cupy
    from cupy.cuda import cufft as library

    source, target = cupy.asarray(samples), cupy.empty(len(samples), np.complex64)

    def time_length(length: int) -> Rate:
        plan = library.Plan1d(length, library.CUFFT_C2C, len(samples) // length)
        count = len(samples) // length * length

        def work() -> None:
            plan.fft(source, target, library.CUFFT_FORWARD)
            cupy.cuda.Device().synchronize()

        work()
        check_transform("cuFFT", samples[count - length : count], target[count - length : count].get())
        return measure(count, work)

    return {length: time_length(length) for length in lengths}


class VkFft:
    def __init__(self, build: Path, device: str, samples: Samples) -> None:
        path = build / "libvkfft.so"
        if not path.exists():
            build.mkdir(parents=True, exist_ok=True)
            source, flags = Path(__file__).with_name("vkfft.c"), shlex.split(os.environ.get("CFLAGS", ""))
            command = ["cc", "-O1", "-shared", "-fPIC", *flags, str(source), "-o", str(path), "-lOpenCL", "-lm"]
            subprocess.run(command, check=True)
        self.library, self.samples = ctypes.CDLL(str(path.resolve())), samples
        number = self.library.vkfft_version()
        self.name = f"VkFFT {number // 10000}.{number // 100 % 100}.{number % 100}"
        self.call("vkfft_open", device.encode(), address(samples))

    def call(self, function: str, *arguments: object) -> None:
        widened = [ctypes.c_uint64(each) if isinstance(each, int) else each for each in arguments]
        status = getattr(self.library, function)(*widened)
        check(status == 0, f"{function} failed with {status}")

    def rate(self, width: int, height: int, one_at_a_time: bool) -> Rate:
        points = width * height
        count, rates = len(self.samples) // points, []
        calls = count if one_at_a_time else 1
        for tables in (0, 1):
            self.call("vkfft_plan", width, height, count // calls, calls, tables)
            self.call("vkfft_run")
            found = np.empty(points, np.complex64)
            self.call("vkfft_read_last", address(found), found.nbytes)
            check_transform(self.name, self.samples[(count - 1) * points :][:points], found, height)
            rates.append(measure(count * points, lambda: self.call("vkfft_run")))
            self.library.vkfft_forget_plan()
        return fastest(rates)


def fftw(samples: Samples, length: int, threads: int) -> Rate:
    """Each thread takes its own transforms, in place or not, whichever is faster."""
    library = ctypes.CDLL(ctypes.util.find_library("fftw3f") or "libfftw3f.so.3")
    library.fftwf_plan_many_dft.restype = ctypes.c_void_p

    batch = max(FFTW_BATCH_POINTS, length)

    def aligned() -> Samples:
        room = np.zeros(len(samples) + 8, np.complex64)
        return room[-room.ctypes.data % 64 // 8 :][: len(samples)]

    def time_layout(source: Samples, target: Samples) -> Rate:
        sides = [(address(side), None, 1, length) for side in (source, target)]
        shape = (1, ctypes.byref(ctypes.c_int(length)), batch // length)
        plan = ctypes.c_void_p(library.fftwf_plan_many_dft(*shape, *sides[0], *sides[1], FFTW_FORWARD, FFTW_MEASURE))
        source[:] = samples

        def share(thread: int) -> None:
            for start in range(thread * batch, len(samples), threads * batch):
                library.fftwf_execute_dft(plan, address(source[start:]), address(target[start:]))

        with ThreadPoolExecutor(threads) as pool:

            def work() -> None:
                list(pool.map(share, range(threads)))

            work()
            check_transform("FFTW", samples[-length:], target[-length:])
            return measure(len(samples), work)

    source = aligned()
    return fastest([time_layout(source, aligned()), time_layout(source, source)])
