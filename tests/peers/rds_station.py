"""Writes an FM station with gr-rds's encoder and GNU Radio's modulator: PATH NAME TEXT, as cf32 at 380 kS/s."""

import math
import sys

import rds
from gnuradio import analog, blocks, digital, gr
from gnuradio import filter as filters

RATE = 380_000
SECONDS = 8
SAMPLES_A_CHIP = 160

path, name, text = sys.argv[1:]
graph = gr.top_block()


def sine(hertz: float, amplitude: float) -> analog.sig_source_f:
    return analog.sig_source_f(RATE, analog.GR_SIN_WAVE, hertz, amplitude)


shape = filters.firdes.root_raised_cosine(SAMPLES_A_CHIP, RATE, RATE / SAMPLES_A_CHIP, 1, 11 * SAMPLES_A_CHIP)
data, multiplex = blocks.multiply_ff(), blocks.add_ff()
graph.connect(
    rds.encoder(0, 14, True, name, 89.8e6, True, False, 13, 0, 147, text),
    digital.diff_encoder_bb(2),
    digital.map_bb([1, 2]),
    blocks.unpack_k_bits_bb(2),
    digital.chunks_to_symbols_bf([-1, 1]),
    filters.interp_fir_filter_fff(SAMPLES_A_CHIP, shape),
    (data, 0),
)
graph.connect(sine(57_000, 0.03), (data, 1))
for port, part in enumerate([data, sine(19_000, 0.09), sine(1000, 0.6)]):
    graph.connect(part, (multiplex, port))
graph.connect(
    multiplex,
    analog.frequency_modulator_fc(2 * math.pi * 75_000 / RATE),
    blocks.head(gr.sizeof_gr_complex, SECONDS * RATE),
    blocks.file_sink(gr.sizeof_gr_complex, path),
)
graph.run()
