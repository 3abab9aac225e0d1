"""The results of earlier calls, so that most nodes run no rule."""

from collections.abc import Hashable
from typing import Final

from typeir._support.caches import Cache
from typeir.passes.onnx._values import Value

_MOST_CALLS: Final = 4096
"""Few models have as many that differ, and each slows every run of the garbage collector."""


class Memo:
    """Results by what is known of a call's inputs, or by which inputs they are.

    As a rule, inputs of the same types and items give the same results. But `NonZero` of two
    tensors of one type finds two counts. So a result with a fresh name is stored under the call's
    value number, which two calls share only if they apply one operator to the very same values.
    """

    def __init__(self, outer: "Memo | None" = None) -> None:
        self.numbers: dict[Hashable, int] = outer.numbers if outer else {}
        """The value number of each operator with its attributes and the numbers of its inputs."""
        self.by_values: Cache[Hashable, list[Value]] = Cache(_MOST_CALLS)
        self.by_number: dict[int, list[Value]] = {}
        self.shared = 0
        """How often a result with a fresh name was used again."""

    def recall(self, number: int) -> list[Value] | None:
        """Return the results that have a value number, if they took a fresh name."""
        self.shared += number in self.by_number
        return self.by_number.get(number)

    def store(self, call: Hashable, number: int, results: list[Value], is_fresh: bool) -> None:
        """Keep the results of a call."""
        if is_fresh:
            self.by_number[number] = results
        else:
            self.by_values.keep(call, results)
