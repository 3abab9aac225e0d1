"""What is known of the sizes where some nodes run, and the results that follow from it."""

from typing import Any, Final

from typeir import Dim, InferenceError, Tensor, Type
from typeir.passes.onnx._values import Item, Items, Output, Size, Span, Value, small_count
from typeir.shapes import Sizes

_MOST_CHOICES: Final = 12
_MOST_NAMES: Final = 64
_MOST_NAMES_IN_CHOICES: Final = 7


def _is_unwieldy(size: Size) -> bool:
    """Whether a formula is better given a name, before it grows with every node that follows."""
    if isinstance(size, int):
        return False
    text = str(size)
    choices = text.count("min(") + text.count("max(")
    names = len(size.symbols) + sum(name[0] == "_" for name in size.symbols)  # Fresh count twice.
    return choices > _MOST_CHOICES or names > (_MOST_NAMES_IN_CHOICES if choices else _MOST_NAMES)


class Context:
    """A `Sizes` and its caches. A subgraph that may not run has a copy of its own."""

    def __init__(self, sizes: Sizes, outer: "Context | None" = None) -> None:
        self.sizes = sizes
        self.axes: dict[Dim, None] = outer.axes if outer else {}
        self.names: list[str] = outer.names if outer else []
        """Every fresh name that the run has taken, in order."""
        self.results: dict[tuple[Any, ...], list[Value]] = {}
        """By operator, attributes and values; only those that took no fresh name."""
        self.named_results: dict[int, list[Value]] = {}
        """Those that did, by the number of the computation."""
        self.reuses = 0
        self._values: dict[tuple[Any, ...], Value] = {}
        self._current: dict[Value, Value] = {}
        self._simple: dict[Dim, Item] = {}
        self.learnt = len(sizes.conditions)

    @property
    def name_uses(self) -> int:
        """A count that rises whenever a result takes a fresh name, or shares one."""
        return len(self.names) + self.reuses

    def copy(self) -> "Context":
        """Return a context that can learn without changing this one."""
        return Context(self.sizes.copy(), self)

    def fresh(self, low: Size = 0, high: Size | None = None) -> Dim:
        """Return a new name for a size that depends on data."""
        name = self.sizes.fresh(low, high)
        self.names.extend(name.symbols)
        return name

    def refresh(self) -> None:
        """Drop the caches if `sizes` has learnt something."""
        if (learnt := len(self.sizes.conditions)) != self.learnt:
            self.learnt = learnt
            self.results.clear()
            self._current.clear()
            self._simple.clear()

    def simplify(self, item: Item) -> Item:
        """Return a size or an item in the light of all that is known, or None if it is unwieldy."""
        if type(item) is not Dim:
            return item
        simple = self._simple.get(item, self)
        if simple is self:
            simple = self.sizes.simplify(item)
            simple = self._simple[item] = None if _is_unwieldy(simple) else simple
        return simple

    def _size(self, size: Size | None) -> Size:
        simple = self.simplify(size)
        if simple is None:
            return self.fresh(int(self.sizes.proves(size, ">", 0)))
        if type(simple) is int and simple < 0:
            raise InferenceError(f"a size of its result would be {simple}")
        return simple  # type: ignore[no-any-return]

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
        known = None
        if shape is not None:
            shape = tuple([n if type(n) is int and n >= 0 else self._size(n) for n in shape])
            if output.items is not None and small_count(shape) is not None:
                known = tuple(map(self.simplify, output.items))
                known = None if known and known.count(None) == len(known) else known
        span: Any = output.span and tuple(map(self.simplify, output.span))
        span = span if span and known is None and None not in span else None
        return self._intern((element, shape), known, span)

    def _intern(self, parts: tuple[Any, ...], known: Items | None, span: Span | None) -> Value:
        key = parts, known, span
        value = self._values.get(key)
        if value is None:
            t = Tensor(*parts) if len(parts) > 1 else parts[0]
            value = self._values[key] = Value(t, known, span)
        self._current[value] = value
        return value
