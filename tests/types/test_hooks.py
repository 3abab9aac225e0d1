"""A class says where it stands in the lattice and how large it is, and nothing else need know."""

from typing import ClassVar

import pytest

import typeir as ti
from typeir import Dim, Float, Tensor, float16, float32, int8, storage_size
from typeir._types.base import Role
from typeir.inference import is_subtype, join, meet


@ti.define_type
class Channel(ti.Object):
    takes: ti.Type
    holds: ti.Type
    device: str | None = None

    _roles: ClassVar = {"takes": Role.CONTRAVARIANT, "holds": Role.UNPROMOTED, "device": Role.OPEN}

    def _bytes(self, count, sizer):
        return sizer.bytes_of(self.holds, 3 * count)


@ti.define_type
class Word(ti.Object):
    text: str

    def _supertype(self):
        return ti.String()


def test_roles():
    a, b = Channel(Float(), float16, "cpu"), Channel(float32, float32, "gpu")
    assert join(a, b) is join(a, b, rules="numpy") is Channel(float32, Float())
    assert meet(a, Channel(int8, Float())) is Channel(ti.Number(), float16, "cpu")
    assert is_subtype(a, Channel(float16, float16))


def test_a_supertype_of_another_class():
    assert is_subtype(Word("a"), ti.String())
    assert join(Word("a"), Word("b")) is ti.String()
    assert meet(ti.String(), Word("a")) is Word("a")
    assert meet(Word("b"), Word("a")) is ti.Never()


def test_sizes():
    t = Tensor(Channel(int8, ti.int4), ["N"])
    assert storage_size(t) == 3 * Dim("N")
    assert storage_size(t, packed=True) == (3 * Dim("N") + 1) // 2
    with pytest.raises(ti.InvalidTypeError, match="Float has no width"):
        storage_size(Channel(int8, Float()))
