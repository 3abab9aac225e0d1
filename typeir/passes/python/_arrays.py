"""Calls of the array library: values go in as types, and types come back as values.

A list of symbolic length N has no type in `ops`. A function that joins its items, as `stack` does,
is called on one item and on two, and the step between the results is repeated. Any other function
gets the array that `asarray` makes of the list in that way.
"""

import contextlib
import itertools
import re
import sys
from typing import Any, Final

import attrs

import typeir as ti
from typeir import Dim, Number, Tensor, ops, shapes
from typeir._support.limits import MAX_RANK
from typeir.ops._declaration import NUMPY, is_in
from typeir.passes.python import _contents as contents, _scalars as scalars, _values as v
from typeir.passes.python._contents import DTYPES, is_mask, item_of, kind_of, new_array
from typeir.passes.python._machine import Machine
from typeir.passes.python._values import UNKNOWN, Array, Box, Test, Value

_PARAMETERS: Final = {
    name: {parameter.name: parameter.kind for parameter in function.parameters}
    for name, function in NUMPY.items()
    if not any(parameter.is_variadic for parameter in function.parameters)
}
_INTEGERS: Final = {
    *("shape", "reshape", "lengths", "widths", "sections", "integers"),
    *("axes", "places", "permutation", "contraction"),
}
"""The kinds of parameter that take several integers, where a list or a vector is no operand."""
_SIZES: Final = ("shape", "reshape", "count", "repeats", "widths", "bins")
"""The kinds that take sizes."""
_MAKERS: Final = re.compile(
    r"(zeros|ones|empty|ndarray|full|array|asarray|asanyarray|from_dlpack|copy|broadcast"
    r"|expand_dims|pad|roll|tile|where|isin|unique|cov|cross|tensordot|linalg\.tensordot|fft)(\b|_)"
)
"""The first word in the name of each function whose result is never a NumPy scalar."""
_VIEWS: Final = (
    *("astype", "reshape", "squeeze", "transpose", "permute_dims", "moveaxis", "real", "imag"),
)
"""The functions that give a NumPy scalar only for one."""
_MAY_KEEP: Final = ("as", "atleast", "broadcast_arrays", "conj", "diff", "real", "squeeze")
"""How the names of functions start that may give back the very array that they were given."""
_FINDERS: Final = ("getitem", "nonzero", "flatnonzero", "argwhere")
"""The functions whose result has one item for each true one of a mask."""
_LISTS: Final = {
    "numpy": ("split",),
    **dict.fromkeys(["jax", "jax32"], ("split", "meshgrid", "broadcast_arrays")),
}
"""How the names of functions end whose results come in a list, and not in a tuple."""


class _UndecidedError(Exception):
    """A part of an argument is one of several values, has a symbolic length, or is unknown.

    Its `args` are the part, its items if it has any, and whether the function joins them.
    """


def as_dtype(x: Value) -> Value:
    """Return the dtype that NumPy reads a value as, or else the value."""
    with contextlib.suppress(ti.TypeIRError):
        if isinstance(x, str):
            return ti.dialects.numpy.read(x)
    return DTYPES.get(x, x) if isinstance(x, type) else x


def cast(m: Machine, element: Number, x: Value = 0) -> Value:
    """Call a dtype, as in `np.float32(x)`."""
    result = apply(m, "asarray", x, dtype=element, library=ops.numpy)
    if type(result) is not Array or result.type.shape != ():
        return result
    item = item_of(m, x)
    if kind_of(result) is int and scalars.as_ratio(item):
        item = scalars.rounded(m, "trunc", item)
    return contents.holding(m, new_array(m, result.type, is_scalar=True), item)


def apply(m: Machine, name: str, /, *args: Value, library: Any = None, **kwargs: Value) -> Value:
    """Call one of the library's functions."""
    return _Call(m, library or m.library, name, args, kwargs, {}).result()


def unlogged(m: Machine, name: str, *args: Value, library: Any = ops.numpy) -> Value:
    """Use a function's rule, where the program does not call it."""
    calls, result = len(m.log), apply(m, name, *args, library=library)
    del m.log[calls:]
    return result


@attrs.define
class _Call:
    m: Machine
    library: ops.Library
    name: str
    args: tuple[Value, ...]
    kwargs: dict[str, Value]
    chosen: dict[int, Value]
    """By id, what each part of the arguments that was undecided is taken to be."""
    given: dict[Any, Value] = attrs.field(init=False, factory=dict)
    types: list[object] = attrs.field(init=False, factory=list)
    numbers: list[object] = attrs.field(init=False, factory=list)
    has_unknown_option: bool = attrs.field(init=False, default=False)

    def result(self) -> Value:
        m, name, given = self.m, self.name, self.given
        names = itertools.chain(_PARAMETERS.get(name, ()), itertools.count())
        try:
            args = list(map(self._argument, names, self.args))
            kwargs = {key: self._argument(key, x) for key, x in self.kwargs.items()}
        except _UndecidedError as error:
            return self._in_each_case(*error.args)
        if name == "where" and len(given) == 1:
            self.name = "nonzero"
        types = self.library, name, *kwargs, *self.types
        try:
            # The same types give the same result again, unless that depends on the data.
            call = m.recall(types) or self._resolved(name, args, kwargs, types)
        except ti.TypeIRError as error:
            if not self._may_run(error):
                raise
            return self._unknown(str(error))
        m.record(call)
        first = next(iter(given.values())) if args else None
        if name in ("take", "take_along_axis") and given.get("mode", "raise") == "raise":
            contents.check_index(m, given.get("indices"), contents.extent(name, first, given))
        if type(out := given.get("out")) is Array:
            contents.overwrite(m, out)
            return out
        key = None if name.startswith(("empty", "ndarray")) else (types, *self.numbers)
        return self._raised(call.result, first, key)

    def _resolved(self, name: str, args: Any, kwargs: Any, types: object) -> ops.Call:
        m, time, key = self.m, v.new_number(), ("call", types, *self.numbers)
        call: ops.Call = m.recall(key)
        if call:
            m.names_used += 1
            return call
        with m.sizes.at(m.origin):
            call = self.library.resolve(name, *args, sizes=m.sizes, **kwargs)
        tensors = getattr(call.result, "elements", None) or [call.result]
        sizes = [size for t in tensors for size in getattr(t, "shape", None) or ()]
        new = {symbol for size in sizes for symbol in m.names_since(time, size)}
        m.born.update(dict.fromkeys(new, time))
        m.names_used += len(new)
        if len(new) == 1 and self.name in _FINDERS:
            masks = list(filter(is_mask, v.as_tuple([*self.given.values()][-1])))
            if len(masks) == 1:
                count = contents.fact(m, masks[0], "count", lambda: Dim(*new))
                m.sizes.assume(Dim(*new), "==", count)
                call = attrs.evolve(call, result=m.sizes.simplify(call.result))
        m.write(m.known, key if new else types, call)
        return call

    def _may_run(self, error: Exception) -> bool:
        """Whether a refused call may yet run, as one on text or along an unknown axis does."""
        name, has_text = self.name, str in self.types
        if isinstance(error, ti.PromotionError):
            if _MAKERS.match(name) or name in (*_VIEWS, "setitem", "equal", "not_equal"):
                return has_text or type(None) in self.types
            return has_text and not is_in(name, "UFUNC")
        if isinstance(error, ti.InvalidTypeError):
            return self.has_unknown_option or type(self.given.get("dtype")) in (Box, str)
        return isinstance(error, ti.UnsupportedTypeError)

    def _raised(self, t: Any, first: Value, key: object, place: int = 0) -> Value:
        """Return the value of a result, or of the one at a place among several."""
        m, name, given = self.m, self.name, self.given
        if isinstance(t, ti.Tuple) and t.elements is not None:
            items = tuple([self._raised(x, first, (key, n), n) for n, x in enumerate(t.elements)])
            is_list = name.endswith(_LISTS.get(self.library.rules.name, ()))
            return m.new_list(items) if is_list else items
        if not isinstance(t, Tensor):
            return UNKNOWN
        form = self._form(first) if t.shape == () else "array"
        x = new_array(m, t, form != "array", key)
        if form == "Python's":
            return item_of(m, x)
        for y in given.values() if name.startswith(_MAY_KEEP) or "copy" in given else ():
            if type(y) is Array and y.type is t:
                x.scope = y.scope = None
        contents.follow(m, x, name, first, {"axis": place} if name == "nonzero" else given)
        # A function that could write to `out` gives no view.
        bases = () if "out" in _PARAMETERS.get(name, ()) else given.values()
        shared = (y for y in bases if type(y) is Array and not y.is_apart)
        x.is_apart = not x.is_given and kind_of(x) not in map(kind_of, shared)
        ends = [item_of(m, end) for end in self.args] if name == "arange" else ()
        if ends and all(map(v.is_size, ends)) and not self.kwargs:
            contents.note(m, x, "span", v.span_of(*ends))
        return x

    def _form(self, first: Value) -> str:
        """Tell whether a result of rank 0 is an array, or a scalar of NumPy's or of Python's."""
        name, is_array = self.name, type(first) is Array
        if not self.m.is_numpy:
            return "array"
        # The part of an array, and the rank of a matrix, are still NumPy's.
        is_vector = first.type.rank in (0, 1) if is_array else v.scalar_class(first)
        is_own = (is_array and name in _VIEWS) or (not is_vector and is_in(name, "LINALG"))
        if is_in(name, "TO_PYTHON") and not is_own:
            return "Python's"
        if name in _VIEWS:
            return "NumPy's" if is_array and first.is_scalar else "array"
        is_kept = _MAKERS.match(name) or ... in v.as_tuple(self.given.get("key"))
        return "array" if is_kept else "NumPy's"

    def _argument(self, parameter: Any, x: Value) -> Any:
        self.given[parameter] = x = self._taken(x)
        kind = _PARAMETERS.get(self.name, {}).get(parameter, "array")
        is_joined = kind == "arrays" or (self.name == "asarray" and kind == "array")
        if is_joined and type(rows := self._rows(x, kind)) is v.Many:
            raise _UndecidedError(x, rows, is_joined)
        lowered = self._lowered(x, kind)
        return _dtype(lowered) if kind == "dtype" else lowered

    def _rows(self, x: Value, kind: str) -> Value:
        """Return the items of a sequence, as a list holds them, or None."""
        if type(x) is v.Span:
            return v.Many(v.Scalar(int), length_of(self.m, x))
        if type(x) is Array and kind == "arrays" and (self.m.is_numpy or self.m.is_jax):
            count, *row = x.type.shape or [0]
            return v.Many(Array(Tensor(x.type.element, row)), count) if type(count) is Dim else None
        return self.m.read(x) if type(x) is Box and v.class_of(x) in (list, tuple) else None

    def _taken(self, x: Value) -> Value:
        while id(x) in self.chosen:
            x = self.chosen[id(x)]
        return x

    def _lowered(self, x: Value, kind: str) -> Any:
        """Return what `ops` takes for a value, and note its type and its number."""
        x, m = self._taken(x), self.m
        if kind in _SIZES or self.name == "arange":
            x = self._as_size(item_of(m, x))
        elif type(x) in (Dim, v.Scalar, Test):
            self.has_unknown_option = True
        if kind in _INTEGERS and type(x) is Array and x.type.rank and kind_of(x) is int:
            if x.type.rank > 1 or type(count := x.type.size) is not int or count > MAX_RANK:
                raise _UndecidedError(x)
            return self._lowered(tuple([v.Scalar(int) for _ in range(count)]), kind)
        if type(x) is Array:
            self.numbers.append(contents.number_of(m, x))
            x = x.type
        elif type(x) is Box and (cls := v.class_of(x)) in (list, tuple):
            if not isinstance(items := m.read(x), tuple):
                raise _UndecidedError(x, None if kind in _INTEGERS else items)
            self.types.append(cls)
            return cls(self._lowered(items, kind))
        elif isinstance(x, tuple | slice):
            parts = x if isinstance(x, tuple) else v.ends_of(x)
            self.types += type(x), len(parts)
            lowered = [self._lowered(part, kind) for part in parts]
            return tuple(lowered) if isinstance(x, tuple) else slice(*lowered)
        elif type(x) is v.Span:
            if kind not in ("key", "indices"):  # Elsewhere an empty range holds floats.
                raise _UndecidedError(x, None if kind in _INTEGERS else self._rows(x, kind))
            self.numbers.append(x)
            x = Tensor(ti.int64, (length_of(m, x),))
        elif type(x) in (v.Scalar, v.Ratio, Test) and (cls := v.scalar_class(x)) is not str:
            self.numbers.append(x)
            x = Tensor(ti.bool_, ()) if cls is bool else ti.type_of(cls())
        elif not (v.is_concrete(x) or isinstance(x, Dim | Number) or x in DTYPES):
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
        contents.overwrite(self.m)
        return UNKNOWN

    def _in_each_case(self, x: Value, items: Value = None, is_joined: bool = False) -> Value:
        """Call again for each option of an `Either`, or for a `Many` that is empty or is not."""

        def taking(value: Value) -> Value:
            return attrs.evolve(self, chosen=self.chosen | {id(x): value}).result()

        def with_items(*row: Value) -> Value:
            return taking(Box(list, {v.ITEMS: row}))

        def with_array() -> Value:
            return taking(unlogged(m, "asarray", x, library=self.library))

        def with_some() -> Value:
            time, first, second = v.new_number(), m.one_of(items.item), m.one_of(items.item)
            one = with_items(first)

            def with_more() -> Value:
                return m.each(_extended, m, time, items.count, one, with_items(first, second))

            return m.fork(Test(items.count, ">=", 2), with_more, lambda: one)

        m = self.m
        if type(x) is v.Either:
            return m.each(taking, x)
        takes_lists = self.library.rules is ops.numpy.rules or self.name in ("array", "asarray")
        if type(items) is v.Many and (is_joined or takes_lists):
            if type(x) is Box and m.stored(x, v.ITEMS).count is None:
                m.drop("lists that a loop made may differ in length")
            filled = with_some if is_joined else with_array
            return m.fork(Test(items.count, ">=", 1), filled, with_items)
        return self._unknown(f"an argument of {self.name} is unknown")


def _dtype(x: Value) -> Value:
    """Only NumPy can tell a misspelt dtype from one that is no number, such as `U3`."""
    if isinstance(x := as_dtype(x), str) and x.isidentifier() and "numpy" in sys.modules:
        scalars.computed(sys.modules["numpy"].dtype, x)
    return x


def _extended(m: Machine, time: int, count: v.Size, one: Value, two: Value) -> Value:
    """Return the result for so many items, of which each adds as much as the second does."""
    if not (type(one) is type(two) is Array and one.type.rank == two.type.rank is not None):
        return UNKNOWN
    pairs: Any = zip(one.type.shape or (), two.type.shape or (), strict=True)
    shape = [a + (b - a) * (count - 1) for a, b in pairs]
    sizes = [None if m.names_since(time, size) else size for size in shape]
    return new_array(m, Tensor(two.type.element, sizes), two.is_scalar)


def length_of(m: Machine, span: v.Span | range) -> Any:
    with m.sizes.at(m.origin):
        return shapes.arange(span.start, span.stop, span.step, sizes=m.sizes)
