"""What is known where some nodes run: the sizes, the values, and the results of earlier calls."""

from collections.abc import Hashable
from typing import Any, Final

from typeir import Dim, InferenceError, Tensor, Type
from typeir._support.caches import Cache
from typeir.passes._names import names_in
from typeir.passes.onnx._values import Item, Items, Output, Size, Span, Spans, Value, small_count
from typeir.shapes import Sizes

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


class Context:
    """A `Sizes` and its caches. A subgraph that may not run has caches of its own."""

    def __init__(self, sizes: Sizes, outer: "Context | None" = None) -> None:
        self.sizes = sizes
        self.memo: Memo = Memo(outer.memo if outer else None)
        self.names: dict[str, None] = outer.names if outer else {}
        """Every name that a value has had, in order. A call that adds one took a fresh name."""
        self.axes: dict[Dim, None] = outer.axes if outer else {}
        self.revision = sizes.revision
        self._values: dict[tuple[Any, ...], Value] = {}
        self._current: dict[Value, Value] = {}
        self._simple: dict[Dim, Size] = {}

    def refresh(self) -> None:
        """Drop the caches if `sizes` has learnt something."""
        if self.sizes.revision != self.revision:
            self.revision = self.sizes.revision
            for cache in self.memo.by_values, self._current, self._simple:
                cache.clear()

    def current(self, value: Value) -> Value:
        """Return a value simplified and interned, with a fresh name for each unknown size."""
        result = self._current.get(value)
        if result is None:
            t = value.type
            if isinstance(t, Tensor):
                output = Output(t.shape, value.known, value.span or value.columns)
                result = self.tensor(output, value.element)
                if t.shape and None in t.shape:
                    return result
            else:
                self.names.update(dict.fromkeys(names_in(t := self.sizes.simplify(t))))
                known = value.known and tuple(map(self._simplify, value.known))
                result = self._intern((t,), known, None)
            self._current[value] = result
        return result

    def tensor(self, output: Output, element: Type) -> Value:
        """Return the value of what a rule gave."""
        shape: Any = output.shape
        known = None
        if shape is not None:
            shape = tuple([n if type(n) is int and n >= 0 else self._size(n) for n in shape])
            if output.items is not None and small_count(shape) is not None:
                known = tuple([n if type(n) is int else self._simplify(n) for n in output.items])
                known = None if known and known.count(None) == len(known) else known
        span = output.span and self._simplify(output.span) if known is None else None
        return self._intern((element, shape), known, span)

    def _simplify(self, item: Item) -> Item:
        if type(item) is not Dim:
            return Span(*map(self._simplify, item)) if type(item) is Span else item
        simple = self._simple.get(item)
        if simple is None:
            simple = self._simple[item] = self.sizes.shorten(self.sizes.simplify(item))
            self.names.update(dict.fromkeys(getattr(simple, "symbols", ())))
        return simple

    def _size(self, size: Size | None) -> Item:
        simple = self._simplify(self.sizes.fresh() if size is None else size)
        if type(simple) is int and simple < 0:
            raise InferenceError(f"a size of its result would be {simple}")
        return simple

    def _intern(self, parts: tuple[Any, ...], known: Items | None, span: Spans) -> Value:
        key = *parts, known, span
        value = self._values.get(key)
        if value is None:
            t = Tensor(*parts) if len(parts) > 1 else parts[0]
            value = self._values[key] = Value(t, known, span)
        self._current[value] = value
        return value
