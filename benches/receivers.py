"""Other programs' banks of narrow FM channels. Each must find a tone's frequency before it is timed."""

import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from timing import TONE_FREQUENCY, Rate, Samples, check, fastest, measure

# The channels of `wavefall bench --only channels/`, in hertz.
RATE = 25e6
WIDTH = 12.5e3
OFFSET = 1e3
DECIMATION = 1024
# A channel takes SLICE bins of each spectrum, and discards MARGIN samples at each end of a frame.
SLICE = 512
MARGIN = 64


def middles(count: int) -> NDArray[np.float64]:
    """The test signal's tone is OFFSET from the first."""
    return ((TONE_FREQUENCY + np.arange(count) / count + 0.5) % 1 - 0.5) * RATE - OFFSET


def check_tone(who: str, radians: float) -> None:
    hertz = radians / (2 * np.pi) * RATE / DECIMATION
    check(abs(hertz - OFFSET) < 20, f"{who} read a tone at {OFFSET} Hz as {hertz:.0f} Hz")


def cupy_bank(samples: Samples, count: int) -> Rate:
    """Overlap-save on cuFFT with Wavefall's frames and filter, from ci16 on the device, as array operations."""
    import cupy

    length, hop = SLICE * DECIMATION, (SLICE - 2 * MARGIN) * DECIMATION
    frames = (len(samples) - length) // hop + 1
    stored = cupy.asarray((samples.view(np.float32) * 32768).astype(np.int16))
    framed = cupy.lib.stride_tricks.as_strided(stored, (frames, 2 * length), (4 * hop, 2))
    places = middles(count) / RATE * length
    nearest = np.round(places).astype(np.int32)
    bins = cupy.asarray((nearest[:, None] + np.fft.fftfreq(SLICE, 1 / SLICE).astype(np.int32)) % length)
    remainders = cupy.asarray((2 * np.pi * (places - nearest) / SLICE).astype(np.float32)[:, None])
    taps = np.sinc(np.arange(1 - MARGIN, MARGIN) * 1.125 * WIDTH * DECIMATION / RATE) * np.kaiser(2 * MARGIN - 1, 12)
    gains = cupy.asarray(np.abs(np.fft.fft(taps / taps.sum(), SLICE)).astype(np.float32))

    def work() -> "cupy.ndarray":
        spectra = cupy.fft.fft(framed.astype(np.float32).view(np.complex64))
        narrow = cupy.fft.ifft(cupy.take(spectra, bins, axis=1) * gains)
        turns = cupy.angle(narrow[..., MARGIN:-MARGIN] * narrow[..., MARGIN - 1 : -MARGIN - 1].conj()) - remainders
        cupy.cuda.Device().synchronize()
        return turns

    check_tone("CuPy", float(work()[-1, 0, -1]))
    return measure(frames * hop, work)


def gnu_radio_bank(samples: Samples, count: int) -> Rate:
    """A translating filter, a sharp filter and a discriminator for each channel, from cf32 in memory."""
    from gnuradio import analog, blocks, gr
    from gnuradio import filter as filters

    def flow_graph(first: int) -> Callable[[], float]:
        """`first` is the translating filter's share of the decimation."""
        between, kaiser = RATE / first, (filters.window.WIN_KAISER, 9.0)
        wide = filters.firdes.low_pass_2(1, RATE, between / 2, between - 1.25 * WIDTH, 90, *kaiser)
        sharp = filters.firdes.low_pass_2(1, between, 0.5625 * WIDTH, 0.125 * WIDTH, 90, *kaiser)
        graph, source = gr.top_block(), blocks.vector_source_c(samples[: 1 << 20], True)
        head, sinks = blocks.head(gr.sizeof_gr_complex, len(samples)), [blocks.vector_sink_f() for _ in range(count)]
        graph.connect(source, head)
        for middle, sink in zip(middles(count), sinks, strict=True):
            translate = filters.freq_xlating_fir_filter_ccf(first, wide, middle, RATE)
            narrow = filters.fir_filter_ccf(DECIMATION // first, sharp)
            graph.connect(head, translate, narrow, analog.quadrature_demod_cf(1), sink)

        def run() -> float:
            head.reset()
            started = time.perf_counter()
            graph.run()
            seconds = time.perf_counter() - started
            check_tone("GNU Radio", float(np.median(sinks[0].data())))
            return seconds

        return run

    def rate(run: Callable[[], float]) -> Rate:
        lowest, median, highest = sorted(len(samples) / run() for _ in range(3))
        return Rate(median, lowest, highest)

    return fastest([rate(flow_graph(first)) for first in (64, 128, 256)])
