"""Sends a complex tone from GNU Radio, 25 kHz above the centre at half of full scale and 200 kS/s."""

import sys

import pmt
from gnuradio import analog, blocks, gr, network, zeromq

RATE = 200_000
SIZE = gr.sizeof_gr_complex
TCP_SERVER = 2


def make_sink(kind: str, port: int) -> gr.basic_block:
    address = f"tcp://127.0.0.1:{port}"
    if kind == "zmq":
        return zeromq.pub_sink(SIZE, 1, address)
    if kind == "zmq-tags":
        return zeromq.pub_sink(SIZE, 1, address, 100, True, -1, "key")
    if kind == "udp":
        return network.udp_sink(SIZE, 1, "127.0.0.1", port, 0, 1472, False)
    return network.tcp_sink(SIZE, 1, "127.0.0.1", port, TCP_SERVER)


def main(kind: str, port: int) -> None:
    value = pmt.to_pmt({"time": (1, 2.5), "name": "burst", "gain": 1j, "on": True})
    value = pmt.dict_add(value, pmt.intern("taps"), pmt.init_f32vector(3, [1, 2, 3]))
    tagged_zeros = blocks.tags_strobe(SIZE, value, 1000, pmt.intern("note"))
    tone, total = analog.sig_source_c(RATE, analog.GR_COS_WAVE, 25_000, 0.5), blocks.add_cc()
    throttle, sink = blocks.throttle(SIZE, RATE), make_sink(kind, port)
    graph = gr.top_block()
    graph.connect(tone, total, throttle, sink)
    graph.connect(tagged_zeros, (total, 1))
    graph.run()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
