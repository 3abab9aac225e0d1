"""Calls of the array library: values go in as types, and types come back as values."""

import contextlib
from typing import Any, Final

import attrs

import typeir as ti
from typeir import Dim, Number, Tensor, ops, shapes
from typeir.passes.python import _positions as positions, _scalars as scalars, _values as v
from typeir.passes.python._machine import Machine
from typeir.passes.python._values import UNKNOWN, Array, Box, Size, Test, Value

_FILLERS: Final = ("zeros", "ones", "empty", "ndarray", "full")
_SIZES: Final = {
    **dict.fromkeys([*_FILLERS, "hanning", "hamming"], (0,)),
    **dict.fromkeys(["reshape", "broadcast_to", "repeat", "tile", "pad", "histogram"], (1,)),
    **dict.fromkeys(["fft.fft", "fft.ifft", "fft.rfft", "fft.irfft"], (1,)),
    **dict.fromkeys(["linspace", "logspace"], (2,)),
    **dict.fromkeys(["eye", "identity", "arange", "tri"], (0, 1, 2)),
}
"""The positions of the arguments that are sizes."""
_SIZE_KEYWORDS: Final = ("shape", "num", "repeats", "reps", "n", "minlength", "bins")
_MAKERS: Final = *_FILLERS, "array", "asarray", "astype", "reshape", "copy", "squeeze", "broadcast"
"""How the names of functions start that take a dtype, or whose result is never a NumPy scalar."""
_FINDERS: Final = ("getitem", "nonzero", "flatnonzero", "argwhere", "where")
"""The functions whose result has one item for each true one of a mask."""
_LISTS: Final = {
    "numpy": ("split",),
    **dict.fromkeys(["jax", "jax32"], ("split", "meshgrid", "broadcast_arrays")),
}
"""How the names of functions end whose results come in a list, and not in a tuple."""
_DTYPES: Final = {bool: ti.bool_, int: ti.int64, float: ti.float64, complex: ti.complex128}


class _UndecidedError(Exception):
    """An argument is one of several values, is a list of symbolic length, or is unknown."""


def is_numpy(library: ops.Library) -> bool:
    """Whether a library is NumPy's, or extends it."""
    return library.rules is ops.numpy.rules


def kind_of(x: Array) -> type:
    """Return which arrays a store into this one may change: `real` is a view of complex numbers."""
    element = x.type.element
    return bool if element is ti.bool_ else int if isinstance(element, ti.Int | ti.UInt) else float


def is_mask(x: Value) -> bool:
    """Whether a value is an array of bools."""
    return type(x) is Array and x.type.element is ti.bool_


def number_of(m: Machine, x: Array) -> object:
    """Return what two arrays share only if their contents are equal now."""
    return x.number if x.is_scalar else (x.number, m.epochs.slots[kind_of(x).__name__])


def overwrite(m: Machine, *arrays: Array) -> None:
    """Forget the contents of these arrays, or of all, and of those that may share memory."""
    for kind in [kind_of(x).__name__ for x in arrays] or list(m.epochs.slots):
        m.write(m.epochs, kind, v.Scalar(int))


def item_of(m: Machine, x: Value) -> Value:
    """Return the Python number that an array of rank 0 holds, and anything else as it is."""
    if type(x) is not Array or x.type.shape != ():
        return x
    if not getattr(x.type.element, "bits", None):
        return UNKNOWN
    cls = complex if isinstance(x.type.element, ti.Complex) else kind_of(x)
    return m.recall(("item", number_of(m, x)), lambda: v.Scalar(cls))


def holding(m: Machine, x: Value, item: Value) -> Value:
    """Note the number that an array of rank 0 holds, if its element is as wide as Python's."""
    if type(x) is Array and x.type is Tensor(_DTYPES.get(v.scalar_class(item), ti.Never()), ()):
        m.write(m.known, ("item", number_of(m, x)), item)
    return x


def new_array(m: Machine, t: Tensor, is_scalar: bool = False, key: object = None) -> Array:
    """Return an array with a name for each unknown size. Equal keys give equal contents."""
    if t.shape and None in t.shape:
        t = Tensor(t.element, [m.fresh() if size is None else size for size in t.shape])
    x = Array(t, is_scalar and t.shape == (), scope=m.scope)
    x.number = (
        m.recall((key, m.epochs.slots[kind_of(x).__name__]), v.new_number) if key else x.number
    )
    return x


def as_dtype(x: Value) -> Value:
    """Return the dtype that NumPy reads a value as, or else the value."""
    with contextlib.suppress(ti.TypeIRError):
        if isinstance(x, str):
            return ti.dialects.numpy.read(x)
    return _DTYPES.get(x, x) if isinstance(x, type) else x


def cast(m: Machine, element: Number, x: Value = 0) -> Value:
    """Call a dtype, as in `np.float32(x)`."""
    result = apply(m, "asarray", x, dtype=element, library=ops.numpy)
    if type(result) is not Array or result.type.shape != ():
        return result
    item = item_of(m, x)
    if kind_of(result) is int and scalars.as_ratio(item):
        item = scalars.rounded(m, "trunc", item)
    return holding(m, new_array(m, result.type, is_scalar=True), item)


def apply(m: Machine, name: str, /, *args: Value, library: Any = None, **kwargs: Value) -> Value:
    """Call one of the library's functions."""
    return _Call(m, library or m.library, name, args, kwargs).result({})


@attrs.define
class _Call:
    m: Machine
    library: ops.Library
    name: str
    args: tuple[Value, ...]
    kwargs: dict[str, Value]
    chosen: dict[int, Value] = attrs.field(init=False)
    """By id, what some of the arguments' parts are taken to be."""
    types: list[object] = attrs.field(init=False)
    numbers: list[object] = attrs.field(init=False)
    has_unknown_option: bool = False

    def result(self, chosen: dict[int, Value]) -> Value:
        m, name, places = self.m, self.name, _SIZES.get(self.name, ())
        self.chosen, self.types, self.numbers = chosen, [self.library, name, *self.kwargs], []
        try:
            args = [self._lowered(x, n in places) for n, x in enumerate(self.args)]
            kwargs = {k: self._lowered(x, k in _SIZE_KEYWORDS) for k, x in self.kwargs.items()}
        except _UndecidedError as error:
            return self._undecided(chosen, *error.args)
        numbers = (types := tuple(self.types)), *self.numbers
        # The same types give the same result again, unless that depends on the data.
        if not (call := m.recall(types) or m.recall(("call", numbers))):
            try:
                call, is_from_data = self._resolved(args, kwargs)
            except ti.TypeIRError as error:
                if not self._may_run(error):
                    raise
                return self._unknown(str(error))
            m.write(m.known, ("call", numbers) if is_from_data else types, call)
        m.names_used += not m.recall(types)
        m.log.append((m.frame.file, m.node, call))
        if name in ("take", "take_along_axis"):
            positions.check_take(m, name, self.args, self.kwargs)
        may_be_out = len(args) > len(call.operands) > 0 and args[-1] is call.result
        has_out = may_be_out and m.recall(("out", types), lambda: self._takes_out(*args, **kwargs))
        if type(out := self.args[-1] if has_out else self.kwargs.get("out")) is Array:
            overwrite(m, out)
            return out
        return self._raised(call.result, not name.startswith(("empty", "ndarray")) and numbers)

    def _takes_out(self, /, *args: Any, **kwargs: Any) -> bool:
        """Whether the last argument is `out`, as in `exp(x, y)`, but not in `take(x, y)`."""
        with contextlib.suppress(ti.TypeIRError):
            return bool(self.library.infer(self.name, *args[:-1], **kwargs | {"out": args[-1]}))
        return False

    def _may_run(self, error: Exception) -> bool:
        """Whether a refused call may yet run, as one on text or along an unknown axis does."""
        if isinstance(error, ti.PromotionError) and self.name.startswith((*_MAKERS, "setitem")):
            return str in self.types or type(None) in self.types
        if isinstance(error, ti.InvalidTypeError):
            return self.has_unknown_option or type(self.kwargs.get("dtype")) in (Box, str)
        return isinstance(error, ti.UnsupportedTypeError)

    def _resolved(self, args: Any, kwargs: Any) -> tuple[ops.Call, bool]:
        m, time = self.m, v.new_number()
        args = list(map(as_dtype, args)) if self.name.startswith(_MAKERS) else args
        kwargs = {k: as_dtype(x) if k == "dtype" else x for k, x in kwargs.items()}
        with m.sizes.at(m.origin):
            call = self.library.resolve(self.name, *args, sizes=m.sizes, **kwargs)
        tensors = getattr(call.result, "elements", None) or [call.result]
        sizes = [size for t in tensors for size in getattr(t, "shape", None) or ()]
        new = {name for size in sizes for name in m.names_since(time, size)}
        m.born.update(dict.fromkeys(new, time))
        masks = list(filter(is_mask, _flat(self.args[self.name == "getitem" :])))
        if len(masks) == len(new) == 1 and self.name in _FINDERS:
            count = m.recall(("count", number_of(m, masks[0])), lambda: Dim(*new))
            m.sizes.assume(Dim(*new), "==", count)
            call = attrs.evolve(call, result=m.sizes.simplify(call.result))
        return call, bool(new)

    def _raised(self, t: Any, key: object, place: int = 0) -> Value:
        first: Value = next(iter(self.args), None)
        m, name = self.m, self.name
        if isinstance(t, ti.Tuple) and t.elements is not None:
            items = tuple([self._raised(x, key and (key, n), n) for n, x in enumerate(t.elements)])
            is_list = name.endswith(_LISTS.get(self.library.rules.name, ()))
            return m.new_list(items) if is_list else items
        if not isinstance(t, Tensor):
            return UNKNOWN
        is_array = name.startswith(_MAKERS) or (name == "getitem" and ... in _flat(self.args))
        x = new_array(m, t, is_numpy(self.library) and not is_array, key)
        if type(first) is Array and first.type is t and name.startswith(("as", "atleast", "sque")):
            x.scope = first.scope = None  # It may be the very same object.
        if name in ("sum", "count_nonzero") and t.shape == () and is_mask(first):
            count = m.recall(("count", number_of(m, first)), lambda: m.fresh(0, first.type.size))
            holding(m, x, m.sizes.simplify(count))
        if kind_of(x) is int:
            positions.follow(m, x, place, name, self.args, self.kwargs)
        ends = [item_of(m, end) for end in self.args] if name == "arange" else ()
        if ends and all(map(v.is_size, ends)) and not self.kwargs:
            m.write(m.known, ("span", number_of(m, x)), span_of(*ends))
        return x

    def _lowered(self, x: Value, is_size: bool) -> Any:
        """Return what `ops` takes for a value, and note its type and its number."""
        x, m = self.chosen.get(id(x), x), self.m
        if is_size:
            x = self._as_size(item_of(m, x))
        elif type(x) in (Dim, v.Scalar, Test):
            self.has_unknown_option = True
        if type(x) is Array:
            self.numbers.append(number_of(m, x))
            x = x.type
        elif type(x) is Box and (cls := v.class_of(x)) in (list, tuple):
            if not isinstance(items := self.chosen.get(-id(x), m.read(x)), tuple):
                raise _UndecidedError(x, items)
            self.types.append(cls)
            return cls(self._lowered(items, is_size))
        elif isinstance(x, tuple | slice):
            parts = x if isinstance(x, tuple) else (x.start, x.stop, x.step)
            self.types += type(x), len(parts)
            lowered = [self._lowered(part, is_size) for part in parts]
            return tuple(lowered) if isinstance(x, tuple) else slice(*lowered)
        elif type(x) is v.Span:
            self.numbers.append(x)
            x = Tensor(ti.int64, (length_of(m, x),))
        elif type(x) in (v.Scalar, v.Ratio, Test) and (cls := v.scalar_class(x)) is not str:
            self.numbers.append(x)
            x = Tensor(ti.bool_, ()) if cls is bool else ti.type_of(cls())
        elif not (v.is_concrete(x) or isinstance(x, Dim | Number) or x in _DTYPES):
            raise _UndecidedError(x)
        self.types += type(x), x
        return x

    def _as_size(self, x: Value) -> Value:
        if v.scalar_class(x) is float and self.name not in ("arange", "histogram"):
            return scalars.as_size(self.m, x)  # It raises.
        if type(x) is not v.Scalar or x.cls is not int:
            return x
        if self.name == "arange":
            return scalars.as_integer(self.m, x)
        self.m.drop("a size is not known, and may be negative")
        return None if self.name == "reshape" else scalars.as_size(self.m, x)  # There it may be -1.

    def _unknown(self, reason: str) -> Value:
        self.m.drop(reason)
        overwrite(self.m)
        return UNKNOWN

    def _undecided(self, chosen: dict[int, Value], x: Value, items: Value = None) -> Value:
        def taking(*items: Value) -> Value:
            return self.result(chosen | {-id(x): items})

        def several() -> Value:
            # Each item adds as much to the result as the second does.
            time = v.new_number()
            first, second = m.one_of(items.item), m.one_of(items.item)
            one = taking(first)
            more = lambda: m.each(extended, time, one, taking(first, second))  # noqa: E731
            return m.fork(Test(items.count, ">=", 2), more, lambda: one)

        def extended(time: int, one: Value, two: Value) -> Value:
            if not (type(one) is type(two) is Array and one.type.rank == two.type.rank is not None):
                return UNKNOWN
            pairs: Any = zip(one.type.shape, two.type.shape, strict=True)  # type: ignore[arg-type]
            shape = [a + (b - a) * (items.count - 1) for a, b in pairs]
            sizes = [None if m.names_since(time, size) else size for size in shape]
            return new_array(m, Tensor(two.type.element, sizes), two.is_scalar)

        m = self.m
        if type(x) is v.Either:
            return m.each(lambda option: self.result(chosen | {id(x): option}), x)
        if type(items) is v.Many:
            return m.fork(Test(items.count, ">=", 1), several, taking)
        return self._unknown(f"an argument of {self.name} is unknown")


def _flat(values: Any) -> list[Value]:
    return [x for each in values for x in (each if isinstance(each, tuple) else [each])]


def span_of(*ends: Size) -> v.Span:
    """Return what `range` would give for these integers."""
    return v.Span(*{1: (0, *ends, 1), 2: (*ends, 1)}.get(len(ends), ends))


def length_of(m: Machine, span: v.Span | range) -> Any:
    """Return the length of a range."""
    with m.sizes.at(m.origin):
        return shapes.arange(span.start, span.stop, span.step, sizes=m.sizes)


def index(m: Machine, x: Array, key: Value) -> Value:
    """Return `x[key]`."""
    key, spans = _with_sizes(m, x, key)
    result = apply(m, "getitem", x, key)
    for span, size in spans if type(result) is Array else ():
        last = span.start + (length_of(m, span) - 1) * span.step
        with m.sizes.at(m.origin), m.sizes.branch(result.type.size, ">=", 1):
            shapes.index((size,), [span.start, last], sizes=m.sizes)
    return result


def store(m: Machine, x: Array, key: Value, value: Value) -> None:
    """Do `x[key] = value`."""
    items, spans = _with_sizes(m, x, key)
    if spans or any(map(is_mask, _flat([items]))):
        # Only `index` knows how many items a mask picks, and the bounds of a range.
        calls = len(m.log)
        apply(m, "setitem", index(m, x, key), ..., value)
        del m.log[calls:]
        with m.sizes.trial():
            m.attempt(lambda: apply(m, "setitem", x, items, value))
    else:
        apply(m, "setitem", x, items, value)
    overwrite(m, x)


def _with_sizes(m: Machine, x: Array, key: Value) -> tuple[Value, list[tuple[v.Span, Any]]]:
    """Return a key in which a slice by data has a name for its length.

    With it come the ranges among its items, each with the size of its axis.
    """
    items = list(key) if isinstance(key, tuple) else [key]
    taken: list[Any] = [_axes_taken(m, item) for item in items]
    spans, shape = [], x.type.shape
    if shape is None or None in taken or sum(taken) > len(shape):
        for item in (item for item in items if not is_mask(item)):
            positions.check(m, item, None)
        return key, []
    for n, item in enumerate(items):
        size = shape[-sum(taken[n:]) if ... in items[:n] else sum(taken[:n])] if taken[n] else 0
        if isinstance(item, slice):
            ends = tuple([item_of(m, end) for end in (item.start, item.stop, item.step)])
            if any(type(end) is v.Scalar and end.cls is int for end in ends):
                ends = 0, m.recall((ends, size), lambda size=size: m.fresh(0, size))  # type: ignore[misc]
            items[n] = slice(*ends)
        elif type(item) is Array and not is_mask(item) and v.is_size(known := item_of(m, item)):
            items[n] = known
        elif not is_mask(item):
            span = m.recall(("span", number_of(m, item))) if type(item) is Array else item
            spans.append((span, size)) if type(span) is v.Span else positions.check(m, item, size)
    return tuple(items) if isinstance(key, tuple) else items[0], spans


def _axes_taken(m: Machine, item: Value) -> int | None:
    if type(item) is Box and isinstance(row := m.read(item), tuple):
        return 1 if all(_axes_taken(m, x) == 1 and not is_mask(x) for x in row) else None
    if type(item) is Array:
        return item.type.rank if is_mask(item) else 1
    if item is None or item is ... or v.scalar_class(item) is bool:
        return 0
    return 1 if isinstance(item, slice | range | v.Span) or v.scalar_class(item) else None
