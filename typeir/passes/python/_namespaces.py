"""The constants and the functions of the array library's modules."""

import functools
import itertools
import math
import types
from collections.abc import Callable
from typing import Any, Final

import typeir as ti
from typeir import Complex, Dim, Float, Int, Number, Tensor, UInt, ops, shapes
from typeir._support.caches import memoized
from typeir.inference import is_subtype
from typeir.ops._functions.layout import with_size
from typeir.passes.python import _arrays as arrays, _indexing as indexing, _values as v
from typeir.passes.python._calls import takes, unknown_call
from typeir.passes.python._containers import items_of
from typeir.passes.python._contents import fact, holding, item_of, new_array, note, overwrite
from typeir.passes.python._machine import Machine, Table, handles
from typeir.passes.python._scalars import as_ratio, rounded
from typeir.passes.python._values import UNKNOWN, Array, Namespace, Value

_CONSTANTS: Final[dict[str, Value]] = {
    **{name: getattr(math, name) for name in ("pi", "e", "inf", "nan")},
    **{"newaxis": None, "floating": Float(), "complexfloating": Complex(), "number": Number()},
    **dict.fromkeys(["int", "float", "complex"], UNKNOWN),  # NumPy has dropped these.
}
_KINDS: Final[dict[object, tuple[Number, ...]]] = {
    **dict.fromkeys(["integral", Namespace("integer", True)], (Int(), UInt())),
    **dict.fromkeys(["numeric", Number()], (Int(), UInt(), Float(), Complex())),
    **{"real floating": (Float(),), "complex floating": (Complex(),)},
    **dict.fromkeys(["signed integer", Namespace("signedinteger", True)], (Int(),)),
    **dict.fromkeys(["unsigned integer", Namespace("unsignedinteger", True)], (UInt(),)),
    Namespace("inexact", True): (Float(), Complex()),
}
_RANDOM: Final = {
    **dict.fromkeys(["rand", "randn", "random", "random_sample", "standard_normal"], (0, float)),
    **dict.fromkeys(["normal", "uniform", "beta", "gamma", "laplace", "lognormal"], (2, float)),
    **dict.fromkeys(["randint", "integers", "binomial"], (2, int)),
    **{"exponential": (1, float), "poisson": (1, int)},
}
"""Each distribution's number of parameters before `size`, and its class of number."""
_ON_SIZES: Final[dict[str, Callable[..., Value]]] = {
    **dict.fromkeys(["min", "minimum"], Dim.min),
    **dict.fromkeys(["max", "maximum"], Dim.max),
    **{"prod": lambda *sizes: math.prod(sizes), "sum": lambda *sizes: sum(sizes)},
}
_FOLDED: Final = (*_ON_SIZES, "floor", "ceil", "trunc", "sqrt", "log", "log2", "log10")
"""The functions whose value is worked out, since programs compute sizes with them."""
_SPECIAL: Final = Table()
"""The functions that are no array operation. Each takes its name after the machine."""
_special: Final = _SPECIAL.under


@memoized()
def member(namespace: Namespace, name: str) -> Value:
    """Return an attribute of the library, or of a part of it."""
    if name.startswith("__"):
        return UNKNOWN
    if not namespace.path and name in _CONSTANTS:
        return _CONSTANTS[name]
    may_be_dtype = not namespace.path and name not in ops.numpy.names  # A refusal is slow to word.
    if may_be_dtype and (dtype := arrays.as_dtype(name)) is not name:
        return dtype
    path = "" if namespace.path == "lib.stride_tricks" else namespace.path
    return Namespace(f"{path}.{name}".lstrip("."), namespace.is_numpy)


@handles(Namespace)
def _call(m: Machine, function: Namespace, args: Any, kwargs: Any) -> Value:
    name, library = function.path, m.library
    if name in _SPECIAL and takes(_SPECIAL[name], 2 + len(args), *kwargs):
        return m.each(lambda *args: _SPECIAL[name](m, name, *args, **kwargs), *args)
    # In code for another system, NumPy itself may still compute a constant.
    is_constant = name in _FOLDED and not any(type(x) is Array and x.type.shape for x in args)
    if function.is_numpy and (is_constant or name not in library.names):
        library = ops.numpy
    if name not in library.names:
        return unknown_call(m, f"{'numpy' if function.is_numpy else 'xp'}.{name}", args, kwargs)
    result = arrays.apply(m, name, *args, library=library, **kwargs)
    return holding(m, result, _folded(m, name, args)) if is_constant else result


def _folded(m: Machine, name: str, args: Any) -> Value:
    if name in _ON_SIZES and not name.endswith("imum"):
        args = items_of(m, args[0]) if len(args) == 1 else None
    numbers = [item_of(m, x) for x in args] if isinstance(args, tuple) else []
    if not numbers or not all(map(as_ratio, numbers)):
        return None
    if name in _ON_SIZES:
        return _ON_SIZES[name](*numbers) if all(map(v.is_size, numbers)) else None
    if name in ("floor", "ceil", "trunc"):
        return x if v.is_size(x := numbers[0]) else v.Ratio(rounded(m, name, x), 1)
    return getattr(math, name)(x) if v.is_concrete(x := numbers[0]) and x > 0 else None


@_special("shape", "ndim", "size")
def measure(m: Machine, name: str, x: Value, axis: int | None = None) -> Value:
    x = x if type(x) is Array else arrays.apply(m, "asarray", x)
    if type(x) is not Array or x.type.shape is None:
        return UNKNOWN
    shape = m.sizes.simplify(x.type.shape)
    if name == "size":
        return shapes.count(shape) if axis is None else shape[shapes.axis(axis, len(shape))]
    return shape if name == "shape" else len(shape)


@_special("dtype")
def _dtype(m: Machine, name: str, x: Value) -> Value:
    return dtype if isinstance(dtype := arrays.as_dtype(x), Number) else UNKNOWN


@_special("issubdtype", "isdtype")
def _is_of_kind(m: Machine, name: str, dtype: Value, kind: Value) -> Value:
    kinds = [k for x in v.as_tuple(kind) for k in _KINDS.get(x, [x])]
    own, *others = map(arrays.as_dtype, [dtype, *kinds])
    is_known = all(isinstance(t, Number) for t in (own, *others)) and own.bits
    return any(is_subtype(own, t) for t in others) if is_known else v.Scalar(bool)


@_special("iscomplexobj", "isrealobj", "isscalar")
def _is_of_sort(m: Machine, name: str, x: Value) -> Value:
    if name == "isscalar" and x is not UNKNOWN:
        return bool(x.is_scalar if type(x) is Array else v.scalar_class(x))
    if type(x) is not Array or not getattr(x.type.element, "bits", None):
        return v.Scalar(bool)
    return isinstance(x.type.element, Complex) == (name == "iscomplexobj")


def _element_of(x: Value) -> Value:
    return x.type.element if type(x) is Array else arrays.as_dtype(x)


@_special("finfo", "iinfo")
def _info(m: Machine, name: str, x: Value) -> Value:
    if not (isinstance(t := _element_of(x), Int | UInt | Float) and t.bits):
        return UNKNOWN
    if isinstance(t, Float) != (name == "finfo"):
        raise ti.InferenceError(f"ValueError: {name} does not take {t}")
    facts = {k: getattr(t, k) for k in ("min", "max", "eps", "smallest_normal") if hasattr(t, k)}
    if name == "finfo" and m.is_numpy:
        facts = {k: Array(Tensor(t, ()), is_scalar=True) for k in [*facts, "tiny"]}
    return m.box(types.SimpleNamespace, facts | {"bits": t.bits, "dtype": t})


@_special("random.default_rng", "random.RandomState", "random.seed", "errstate", "seterr")
def _setting(m: Machine, name: str, *args: Value, **kwargs: Value) -> Value:
    return Namespace("random", True) if name.endswith(("rng", "State")) else UNKNOWN


@_special(*(f"random.{name}" for name in _RANDOM))
def _random(m: Machine, name: str, *args: Value, **kwargs: Value) -> Value:
    count, cls = _RANDOM[name.removeprefix("random.")]
    args = (args or None,) if name.endswith((".rand", ".randn")) else args
    kwargs |= zip(("size", "dtype", "endpoint"), args[count:], strict=False)
    size, dtype = kwargs.pop("size", None), kwargs.pop("dtype", None)
    args = *args[:count], *(kwargs.pop(end) for end in ("low", "high") if end in kwargs)
    given = [x for x in (*args, *kwargs.values()) if not v.scalar_class(item_of(m, x))]
    if size is None and (given or dtype):
        return unknown_call(m, f"numpy.{name}")
    result = None if size is None else arrays.unlogged(m, "empty", size, dtype or cls)
    for parameter in filter(None, given):
        arrays.unlogged(m, "broadcast_to", parameter, size)
    if "int" in name and not kwargs and all(map(v.is_size, ends := [item_of(m, x) for x in args])):
        low, high = (0, *ends)[-2:]
        with m.sizes.branch(result.type.size if type(result) is Array else 1, ">=", 1):
            m.require(low, "<", high)
        note(m, result, "limit", high if m.sizes.proves(low, ">=", 0) else None)
    if result is not None:
        return result
    return Array(Tensor(ti.int64, ()), True) if name.endswith("integers") else v.Scalar(cls)


@_special("random.permutation", "random.choice", "random.shuffle")
def _sample(m: Machine, name: str, a: Value, size: Value = None, *_: Value, **more: Value) -> Value:
    if "axis" in more or (name == "random.shuffle" and type(a) is not Array):
        return unknown_call(m, f"numpy.{name}", a)
    if name == "random.shuffle":
        limit = fact(m, a, "limit")
        overwrite(m, a, a)
        note(m, a, "limit", limit)
        return None
    is_count = v.scalar_class(item_of(m, a)) is int
    x = arrays.apply(m, "arange" if is_count else "asarray", a, library=ops.numpy)
    if type(x) is v.Either:  # An empty list holds floats.
        return m.call(Namespace(name, True), x, size, *_, **more)
    if type(x) is not Array:
        return UNKNOWN
    if _ or more.get("replace", True) is not True:
        m.drop("a sample needs enough items to choose from")
    length = measure(m, "size", x, 0) if x.type.shape is not None else m.fresh()
    if more.get("p") is not None:
        count = measure(m, "size", more["p"])
        m.require(None if count is UNKNOWN else count, "==", length)
    size = length if name == "random.permutation" else size
    key = arrays.unlogged(m, "empty", () if size is None else size, int)
    picked = indexing.index(m, x, note(m, key, "limit", length))
    # The old interface gives a Python int here, and the new one may too.
    return v.Either((picked, v.Scalar(int))) if is_count and size is None else picked


@_special("split")
def _split(m: Machine, name: str, x: Value, indices_or_sections: Value, axis: Value = 0) -> Value:
    """A count of parts that is symbolic gives a list of that length."""
    count = indices_or_sections
    is_symbolic = type(count) is Dim and type(axis) is int and m.is_numpy
    if not (is_symbolic and type(x) is Array and x.type.shape):
        return arrays.apply(m, name, x, count, axis)
    shape: list[Any] = list(x.type.shape)
    m.require(count, ">=", 1)
    m.require(shape[shapes.axis(axis, len(shape))] % count, "==", 0)
    shape[axis] //= count
    part = Tensor(x.type.element, m.sizes.simplify(shape))
    m.record(ops.Call(name, (x.type, count, axis), result=ti.Tuple(repeated=part)))
    return m.new_list(v.Many(Array(part), count))


@_special("insert", "delete")
def _spliced(m: Machine, name: str, arr: Value, obj: Value, *args: Value, **more: Value) -> Value:
    """Only one slice is followed, at a position that is an integer."""
    start, is_insert, position = len(m.log), name == "insert", item_of(m, obj)
    more |= zip(("values", "axis") if is_insert else ("axis",), args, strict=False)
    shape: Any = arr.type.shape if type(arr) is Array and m.is_numpy else None
    axis, values = more.get("axis", 0 if shape and len(shape) == 1 else None), more.get("values", 0)
    is_known = shape and v.scalar_class(position) is int
    if not (is_known and type(axis) is int and measure(m, "ndim", values) in range(len(shape))):
        return unknown_call(m, f"numpy.{name}")
    size = shape[n := shapes.axis(axis, len(shape))]
    shape = with_size(shape, n, size + 1 if is_insert else size - 1)
    # The longer of the two arrays has the slice, but a negative position counts in the old one.
    longer = Array(Tensor(arr.type.element, shape)) if is_insert else arr
    part = indexing.index(m, longer, (*[slice(None)] * n, obj, ...))
    m.require(position if v.is_size(position) else 0, ">=", -size)
    arrays.apply(m, "setitem", part, ..., values)
    del m.log[start:]
    place = position if v.is_size(position) else v.type_of(obj)
    operands = (place, v.type_of(values)) if is_insert else (place,)
    return _recorded(m, name, arr, shape, *operands, axis)


@_special("sliding_window_view")
def _windows(
    m: Machine, name: str, x: Value, window_shape: Value, axis: Value = None, **_: Value
) -> Value:
    widths = items_of(m, window_shape) or (window_shape,)
    is_known = isinstance(widths, tuple) and all(map(v.is_size, widths)) and v.is_concrete(axis)
    if not (is_known and type(x) is Array and x.type.shape):
        return unknown_call(m, f"numpy.{name}")
    shape: list[Any] = list(x.type.shape)
    axes = range(len(shape)) if axis is None else v.as_tuple(axis)
    m.require(len(widths), "==", len(axes))
    for each, width in zip(axes, widths, strict=True):
        m.require(width, ">=", 0)
        m.require(width, "<=", shape[shapes.axis(each, len(shape))])
        shape[each] -= width - 1
    return _recorded(m, name, x, (*shape, *widths), widths, axis)


def _recorded(m: Machine, name: str, x: Array, shape: Any, *args: Value) -> Array:
    """Return an array like `x` in another shape, from a function that `ops` lacks."""
    t = Tensor(x.type.element, m.sizes.simplify(shape))
    m.record(ops.Call(name, (x.type, *args), result=t))
    return new_array(m, t)


@_special("add.at")
def _add_at(m: Machine, name: str, a: Value, indices: Value, b: Value) -> Value:
    if type(a) is not Array or not m.is_numpy:
        return unknown_call(m, f"numpy.{name}")
    indexing.update(m, a, indices, b, "at.add", a.type)
    return None


@_special("result_type", "promote_types")
def _result_type(m: Machine, name: str, *operands: Value) -> Value:
    rules, numbers = m.library.rules, (bool, int, float, complex)
    types: Any = [
        v.type_of(x) if v.scalar_class(x) in numbers else _element_of(x) for x in operands
    ]
    is_known = all(isinstance(t, Number) and (t.bits or t.weak) for t in types)
    return rules.concrete(ti.promote(*types, rules=rules)) if is_known else unknown_call(m, name)


@_special("ndindex")
def _indices(m: Machine, name: str, *sizes: Value) -> Value:
    sizes = sizes[0] if len(sizes) == 1 and isinstance(sizes[0], tuple) else sizes
    return m.call(itertools.product, *(m.call(range, size) for size in sizes))


_special("s_[]")(lambda m, name, key: key)


@_special("as_strided")
def _strided(m: Machine, name: str, x: Value, shape: Value, *_: Value, **more: Value) -> Value:
    view = arrays.unlogged(m, "empty", shape, x.type.element) if type(x) is Array else UNKNOWN
    return new_array(m, view.type) if type(view) is Array else UNKNOWN


@_special("mgrid[]", "ogrid[]")
def _grid(m: Machine, name: str, key: Value) -> Value:
    ends: Any = [v.ends_of(x) if isinstance(x, slice) else [UNKNOWN] for x in v.as_tuple(key)]
    if not all(end is None or v.is_size(end) for each in ends for end in each):
        return unknown_call(m, f"numpy.{name[:-2]}")
    ends = [(0 if a is None else a, b, 1 if c is None else c) for a, b, c in ends]
    vectors = [arrays.unlogged(m, "arange", *each) for each in ends]
    if not isinstance(key, tuple):
        return vectors[0]
    if name == "ogrid[]":
        return _mesh(m, name, *vectors)
    return _positions(m, name, tuple([-((a - b) // c) for a, b, c in ends]))


@_special("indices")
def _positions(m: Machine, name: str, dimensions: Value, dtype: Value = int) -> Value:
    sizes = items if isinstance(items := items_of(m, dimensions), tuple) else [UNKNOWN]
    return arrays.unlogged(m, "empty", (len(sizes), *sizes), dtype)


@_special("ix_")
def _mesh(m: Machine, name: str, *vectors: Value) -> Value:
    parts = [arrays.apply(m, "asarray", x, library=ops.numpy) for x in vectors]
    if not all(is_subtype(v.type_of(x), Tensor(Int(), [None])) for x in parts):
        return unknown_call(m, f"numpy.{name}")
    return arrays.apply(m, "meshgrid", *parts, indexing="ij", sparse=True, library=ops.numpy)


@_special("r_[]", "c_[]", "r[]", "c[]")  # Once imported, each is known by its class.
def _glued(m: Machine, name: str, key: Value) -> Value:
    if any(isinstance(x, slice) or v.scalar_class(x) is str for x in v.as_tuple(key)):
        return unknown_call(m, f"numpy.{name[0]}_")
    call = functools.partial(arrays.apply, m, library=ops.numpy)
    parts = [x if v.scalar_class(x) else call("asarray", x) for x in v.as_tuple(key)]
    dtype = m.call(Namespace("result_type"), *parts)  # Python's scalars are weak in it.
    parts = [call("array", x, dtype, ndmin=1) for x in parts]
    parts = [x if name[0] == "r" else call("column_stack", (x,)) for x in parts]
    return call("concat", tuple(parts), axis=0 if name[0] == "r" else -1)
