"""Records GNU Radio's numbered datagrams through a relay that loses, repeats and delays some, and checks the result.

Each sample holds its own number, so the recording shows whether every one is where its `core:global_index` says.
"""

import json
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from gnuradio import blocks, gr, network

HEADERS = {"sequence": (1, 8), "sequence-size": (2, 16)}
PAYLOAD_BYTES = 1472
# So few fit in any socket's buffer.
DATAGRAMS = 80
# A repeat, a loss of 20, one that is overtaken, and two from the distant past.
ORDER = [0, 0, *range(1, 10), *range(30, 40), 41, 40, *range(42, 76), 3, 4, *range(76, DATAGRAMS)]
LOST = 21


def datagrams_from_gnu_radio(header_type: int, samples_each: int) -> list[bytes]:
    with socket.socket(type=socket.SOCK_DGRAM) as relay:
        relay.bind(("127.0.0.1", 0))
        relay.settimeout(20)
        ramp = blocks.vector_source_c(np.arange(DATAGRAMS * samples_each).astype(np.complex64).tolist())
        # With a size in its header, the sink of 3.10.5 crashes at its second call, so it gets everything in one.
        ramp.set_min_output_buffer(1 << 16)
        sink = network.udp_sink(gr.sizeof_gr_complex, 1, *relay.getsockname(), header_type, PAYLOAD_BYTES, True)
        graph = gr.top_block()
        graph.connect(ramp, sink)
        graph.start()
        received = [relay.recv(1 << 16) for _ in range(DATAGRAMS)]
        graph.wait()
        return received


def check(wavefall: str, header: str, options: list[str]) -> None:
    header_type, header_bytes = HEADERS[header]
    size = (PAYLOAD_BYTES - header_bytes) // gr.sizeof_gr_complex
    datagrams = datagrams_from_gnu_radio(header_type, size)
    with tempfile.TemporaryDirectory() as folder, socket.socket(type=socket.SOCK_DGRAM) as relay:
        # While the relay holds its port on 127.0.0.1, the same port on 127.0.0.2 is free.
        relay.bind(("127.0.0.1", 0))
        port = relay.getsockname()[1]
        command = [wavefall, "spectrum", f"udp://127.0.0.2:{port}", "--format", "cf32", "--rate", str(size), *options]
        command += ["--duration", str(DATAGRAMS - LOST), "--record", f"{folder}/x"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as listener:
            while listener.poll() is None and not Path(folder, "x.sigmf-meta").exists():
                time.sleep(0.05)
            for index in ORDER:
                relay.sendto(datagrams[index], ("127.0.0.2", port))
                time.sleep(0.001)
            errors = listener.communicate()[1]
        assert f"{LOST * size} samples" in errors, errors
        samples = np.fromfile(f"{folder}/x.sigmf-data", np.complex64)
        captures = json.loads(Path(folder, "x.sigmf-meta").read_text())["captures"]
    pieces = np.split(samples, [capture["core:sample_start"] for capture in captures[1:]])
    assert len(pieces) == 3 and len(samples) == (DATAGRAMS - LOST) * size, captures
    for capture, piece in zip(captures, pieces, strict=True):
        assert np.array_equal(piece, capture["core:global_index"] + np.arange(len(piece))), capture
    print(f"{header}, {'named' if options else 'recognised'}: {LOST * size} samples lost, and the rest in their places")


if __name__ == "__main__":
    for name in HEADERS:
        check(sys.argv[1], name, ["--header", name])
        check(sys.argv[1], name, [])
