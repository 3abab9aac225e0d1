"""What is known of the sizes where some nodes run, and the results that follow from it."""

from typing import Any

from typeir import Dim, InferenceError, Tensor, Type
from typeir.passes.onnx._values import Items, Output, Size, Span, Value, small_count
from typeir.shapes import Sizes


class Context:
    """A `Sizes` and its caches. A subgraph that may not run has a copy of its own."""

    def __init__(self, sizes: Sizes, names: list[str] | None = None) -> None:
        self.sizes = sizes
        self.names = [] if names is None else names
        """Every fresh name that the run has taken, in order."""
        self.results: dict[tuple[Any, ...], list[Value]] = {}
        """By operator, attributes and values; only those that took no fresh name."""
        self.named_results: dict[int, list[Value]] = {}
        """Those that did, by the number of the computation."""
        self.reuses = 0
        self._values: dict[tuple[Any, ...], Value] = {}
        self._current: dict[Value, Value] = {}
        self._simple: dict[Dim, Size] = {}
        self._learnt = len(sizes.conditions)

    @property
    def name_uses(self) -> int:
        """A count that rises whenever a result takes a fresh name, or shares one."""
        return len(self.names) + self.reuses

    def copy(self) -> "Context":
        """Return a context that can learn without changing this one."""
        return Context(self.sizes.copy(), self.names)

    def fresh(self, low: Size = 0, high: Size | None = None) -> Dim:
        """Return a new name for a size that depends on data."""
        name = self.sizes.fresh(low, high)
        self.names.extend(name.symbols)
        return name

    def refresh(self) -> None:
        """Drop the caches if `sizes` has learnt something."""
        if (learnt := len(self.sizes.conditions)) != self._learnt:
            self._learnt = learnt
            self.results.clear()
            self._current.clear()
            self._simple.clear()

    def simplify(self, item: Any) -> Any:
        """Return a size or an item, in the light of all that is known."""
        if type(item) is not Dim:
            return item
        simple = self._simple.get(item)
        if simple is None:
            simple = self._simple[item] = self.sizes.simplify(item)
        return simple

    def current(self, value: Value) -> Value:
        """Return a value simplified and interned, with a fresh name for each unknown size."""
        result = self._current.get(value)
        if result is None:
            t = value.type
            if isinstance(t, Tensor):
                result = self.tensor(Output(t.shape, value.known, value.span), value.element)
                if t.shape and None in t.shape:
                    return result
            else:
                known = value.known and tuple(map(self.simplify, value.known))
                result = self._intern((self.sizes.simplify(t),), known, None)
            self._current[value] = result
        return result

    def tensor(self, output: Output, element: Type) -> Value:
        """Return the value of what a rule gave."""
        shape: Any = output.shape
        known, span = None, None
        if shape is not None:
            simplify = self.simplify
            shape = tuple([self.fresh() if size is None else simplify(size) for size in shape])
            for size in shape:
                if type(size) is int and size < 0:
                    raise InferenceError(f"a size of its result would be {size}")
            if output.items is not None and small_count(shape) is not None:
                known = tuple(map(simplify, output.items))
                known = None if known and known.count(None) == len(known) else known
        if output.span and known is None:
            span = simplify(output.span[0]), simplify(output.span[1])
        return self._intern((element, shape), known, span)

    def _intern(self, parts: tuple[Any, ...], known: Items | None, span: Span | None) -> Value:
        key = parts, known, span
        value = self._values.get(key)
        if value is None:
            t = Tensor(*parts) if len(parts) > 1 else parts[0]
            value = self._values[key] = Value(t, known, span)
        self._current[value] = value
        return value
