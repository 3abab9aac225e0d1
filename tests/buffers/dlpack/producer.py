"""A DLPack producer that says whatever a test tells it to, and counts its deleter's calls."""

import ctypes
import struct
from ctypes import c_char_p, c_void_p, py_object

import pytest

from typeir.buffers import backend

CAN_EXPORT = backend() == "native"


def _function(name, *types):
    return ctypes.PYFUNCTYPE(*types)((f"PyCapsule_{name}", ctypes.pythonapi))


new_capsule = _function("New", py_object, c_void_p, c_char_p, c_void_p)
capsule_name = _function("GetName", c_char_p, py_object)
capsule_pointer = _function("GetPointer", c_void_p, py_object, c_char_p)
rename_capsule = _function("SetName", ctypes.c_int, py_object, c_char_p)
Deleter = ctypes.CFUNCTYPE(None, c_void_p)

# The layouts in dlpack.h.
TENSOR = "PiiiBBHPPQ"
LEGACY = struct.Struct(f"{TENSOR}PP")
VERSIONED = struct.Struct(f"IIPPQ{TENSOR}")

# A view that outlives its test still calls its producer's deleter.
_producers = []


class Producer:
    def __init__(self, data=bytes(8), dtype=(1, 8, 1), shape=(8,), strides=None, **fields):
        _producers.append(self)
        self.deleted = []
        self.kept = [Deleter(self.deleted.append)]
        self.memory = None if data is None else ctypes.create_string_buffer(data, len(data))
        tensor = (
            0 if data is None else ctypes.addressof(self.memory),
            *(fields.get("device", 1), 0, fields.get("rank", len(shape or ()))),
            *(*dtype, self.integers(shape), self.integers(strides), fields.get("offset", 0)),
        )
        deleter = fields.get("deleter", ctypes.cast(self.kept[0], c_void_p).value)
        version = fields.get("version", (1, 0))
        if version:
            packed = VERSIONED.pack(*version, 0, deleter, fields.get("flags", 0), *tensor)
        else:
            packed = LEGACY.pack(*tensor, 0, deleter)
        self.address = self.keep(packed)
        self.name = b"dltensor_versioned" if version else b"dltensor"
        self.capsule = new_capsule(self.address, self.name, None)

    def keep(self, data):
        self.kept.append(ctypes.create_string_buffer(data))
        return ctypes.addressof(self.kept[-1])

    def integers(self, values):
        return self.keep(struct.pack(f"{len(values)}q", *values)) if values else 0

    def __dlpack__(self, max_version=None):
        return self.capsule


def export_or_refusal(consume, view):
    """Return what a consumer makes of a view, or None once the Python backend has refused."""
    if CAN_EXPORT:
        return consume(view)
    with pytest.raises(BufferError, match="needs the C module"):
        consume(view)
    return None
