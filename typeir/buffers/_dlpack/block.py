"""Where the elements of a tensor are in memory."""

import math
import sys
from typing import cast

import attrs

from typeir._formats.float_format import bytes_for
from typeir._support.limits import MAX_DIMENSION
from typeir._types.numbers import Number
from typeir._types.tensors import Tensor, Vector
from typeir.buffers._backends import active_backend
from typeir.buffers._dlpack.protocol import ExchangeError
from typeir.dialects import dlpack


@attrs.frozen
class Geometry:
    """The shape, the strides and the type of the elements, which together place each one."""

    type: Tensor
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    number: Number  # The element, or each of its lanes.
    lanes: int
    element_bits: int  # The room that one element takes.
    padded: bool  # Whether values have spare bits between them, as in `convert`.
    is_packed: bool  # Whether they must be unpacked for `convert`.

    @classmethod
    def of(cls, t: Tensor, strides: tuple[int, ...] | None, padded: bool) -> "Geometry":
        """Describe a tensor, which is in C order if it has no strides."""
        number, lanes, shape = t.element, 1, cast(tuple[int, ...], t.shape)
        if isinstance(number, Vector):
            lanes = dlpack.spell(number)[2]
            number = number.element
        assert isinstance(number, Number)
        if strides is None:
            # An empty tensor's other dimensions can multiply to more than a stride can hold.
            steps = (math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
            strides = tuple(step if 0 < step <= MAX_DIMENSION else 1 for step in steps)
        stored = 8 * bytes_for(number.bits)
        bits, has_spare_bits = (stored if padded else number.bits) * lanes, number.bits < stored
        padded, is_packed = has_spare_bits and padded, has_spare_bits and not padded
        return cls(t, shape, strides, number, lanes, bits, padded, is_packed)

    @property
    def shape_with_lanes(self) -> tuple[int, ...]:
        """The shape, with one more axis if the elements are vectors."""
        return (*self.shape, self.lanes) if isinstance(self.type.element, Vector) else self.shape

    @property
    def is_contiguous(self) -> bool:
        """Whether the elements are in C order, without gaps. A stride never taken can be any."""
        expected = 1
        for size, stride in zip(reversed(self.shape), reversed(self.strides), strict=True):
            if size != 1 and stride != expected:
                return 0 in self.shape
            expected *= size
        return True

    def extent(self) -> tuple[int, int]:
        """Return how many bytes lie before the first element, and how many there are in all."""
        if 0 in self.shape:
            return 0, 0
        reaches = [(size - 1) * step for size, step in zip(self.shape, self.strides, strict=True)]
        lowest = sum(reach for reach in reaches if reach < 0)
        highest = sum(reach for reach in reaches if reach > 0)
        before = (-lowest * self.element_bits + 7) // 8
        return before, before + ((highest + 1) * self.element_bits + 7) // 8


@attrs.frozen(eq=False)
class Block:
    """A tensor's bytes, from its lowest to its highest. They keep their owner alive."""

    geometry: Geometry
    memory: memoryview
    from_legacy_capsule: bool = False  # Then its producer could not say whether it may be written.

    def unpacked(self) -> "Block":
        """Return the values in C order, as `convert` stores them. It copies only if need be."""
        block = self if self.geometry.is_contiguous else self.copied()
        if not self.geometry.is_packed:
            return block
        padded, bits = Geometry.of(self.geometry.type, None, True), self.geometry.number.bits
        values = memoryview(bytearray(padded.extent()[1]))
        active_backend().repack(block.memory, bits, values, 8 * bytes_for(bits))
        return Block(padded, values)

    def copied(self) -> "Block":
        """Return a writable copy in C order."""
        old = self.geometry
        new = Geometry.of(old.type, None, old.padded)
        if old.is_contiguous:
            return Block(new, memoryview(bytearray(self.memory)))
        item_size, odd_bits = divmod(old.element_bits, 8)
        if odd_bits:
            raise ExchangeError(
                "a tensor that is both packed and strided cannot be read; make it contiguous first"
            )
        if (size := new.extent()[1]) > sys.maxsize:
            raise ExchangeError("this broadcast tensor has more bytes than one copy can hold")
        from typeir.buffers._abi import gather  # Late, as it needs ctypes.

        out = memoryview(bytearray(size))
        gather(self.memory[old.extent()[0] :], item_size, old.shape, old.strides, out)
        return Block(new, out)
