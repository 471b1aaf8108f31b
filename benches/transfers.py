"""The two ceilings on a file's way to a GPU, in ci16 samples a second."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from timing import Rate, check, fastest, measure, noise_with_tones

SAMPLE_BYTES = 4
FILE_BYTES = 2 << 30
SHARE_BYTES = 4 << 20


def pinned_upload() -> Rate:
    import cupy
    import cupyx

    block = cupyx.empty_pinned(256 << 20, np.uint8)
    block[:] = noise_with_tones(len(block) // 8).view(np.uint8)
    target = cupy.empty(len(block), np.uint8)

    def work() -> None:
        target.set(block)
        cupy.cuda.Device().synchronize()

    work()
    check(np.array_equal(target.get(), block), "the upload changed its bytes")
    return measure(len(block) // SAMPLE_BYTES, work)


def parallel_reading() -> Rate:
    """From a cached file into pinned memory, on as many threads as is fastest."""
    import cupyx

    pattern = noise_with_tones(SHARE_BYTES // 8).tobytes()
    with tempfile.TemporaryFile(buffering=0) as file:
        for _ in range(FILE_BYTES // SHARE_BYTES):
            file.write(pattern)

        def time_threads(threads: int) -> Rate:
            blocks = cupyx.empty_pinned((threads, SHARE_BYTES), np.uint8)

            def share(thread: int) -> int:
                offsets = range(thread * SHARE_BYTES, FILE_BYTES, threads * SHARE_BYTES)
                return sum(os.preadv(file.fileno(), [blocks[thread]], offset) for offset in offsets)

            with ThreadPoolExecutor(threads) as pool:

                def work() -> int:
                    return sum(pool.map(share, range(threads)))

                check(work() == FILE_BYTES and blocks[-1].tobytes() == pattern, "the file read back wrong")
                return measure(FILE_BYTES // SAMPLE_BYTES, work, repeats=5)

        return fastest([time_threads(threads) for threads in (4, 8, 16)])
