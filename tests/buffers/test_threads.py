"""Conversions and exchanges from many threads at once, and across a fork."""

import array
import os
import signal
import struct
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.buffers.dlpack.producer import CAN_EXPORT
from typeir import Tensor, float16, float32, float64, int16, int32
from typeir.buffers import TensorView, convert, from_dlpack

CODES = {float16: "e", float32: "f", float64: "d", int32: "i"}


def converts_rightly(values):
    buffer = array.array("h", values)
    source = TensorView(buffer, Tensor(int16, (len(values),)))
    if CAN_EXPORT:
        source = from_dlpack(source.__dlpack__())
    return all(
        bytes(convert(source, int16, t)) == struct.pack(f"={len(values)}{code}", *values)
        for t, code in CODES.items()
    )


def test_threads_share_kernels_and_tables():
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(converts_rightly, (range(-n, n) for n in range(1, 270))))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_converts_though_it_was_forked_beside_a_busy_thread():
    def keep_busy():
        while not is_done.is_set():
            converts_rightly(range(9))

    def status_of_a_child():
        if child := os.fork():
            return os.waitpid(child, 0)[1]
        try:
            signal.alarm(20)
            os._exit(not converts_rightly(range(9)))
        finally:
            os._exit(1)

    assert converts_rightly(range(9))
    is_done = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(keep_busy)
        try:
            assert not any(status_of_a_child() for _ in range(20))
        finally:
            is_done.set()
    busy.result()
