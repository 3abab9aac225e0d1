"""Running a call in a real namespace, on small arrays that suit it."""

import contextlib
import functools
import operator
import sys
import warnings
from collections.abc import Iterator, Mapping
from typing import Any, Final

import attrs

from typeir._sizes.dims import Dim
from typeir._support.errors import InvalidTypeError, UnsupportedTypeError
from typeir._types import number_table as n
from typeir._types.numbers import Number
from typeir._types.objects import Tuple
from typeir._types.tensors import Tensor
from typeir.ops._arguments import by_kind, leaves, plain
from typeir.ops._declaration import STANDARD, is_in

_SCALARS: Final = {n.weak_int: 1, n.weak_float: 1.0, n.weak_complex: 1j, n.bool_: True}
_INDICES: Final = "indices", "key", "sorter", "condition"
_WEAK: Final = {"i": n.weak_int, "f": n.weak_float, "c": n.weak_complex}
_BY_NAME: Final = {t.name: t for t in n.NUMBER_TYPES}
_TORCH_NAMES: Final = {
    "bitwise_invert": "bitwise_not", "equal": "eq", "max": "amax", "min": "amin", "clip": "clamp",
    "astype": "Tensor.to", "broadcast_arrays": "broadcast_tensors", "permute_dims": "permute",
    "repeat": "repeat_interleave", "unstack": "unbind", "unique_values": "unique",
    "vecdot": "linalg.vecdot", "linalg.outer": "outer",
}  # fmt: skip
_TORCH_KEYWORDS: Final = {"axis": "dim", "axes": "dim", "keepdims": "keepdim", "k": "diagonal"}


class LackError(UnsupportedTypeError):
    """A namespace has no such function or dtype."""


def looked_up(xp: Any, name: str) -> Any:
    """Return a function or a dtype of a namespace, by the standard's name."""
    if name in ("getitem", "setitem") or is_in(name, "IN_PLACE"):
        return _store if name == "setitem" else getattr(operator, name)
    try:
        is_torch = getattr(xp, "__name__", None) == "torch" and name in STANDARD
        return _in_torch(xp, name) if is_torch else operator.attrgetter(name)(xp)
    except AttributeError:
        raise LackError(f"{getattr(xp, '__name__', 'the namespace')} has no {name}") from None


@attrs.frozen
class Translated:
    """A namespace, or one of its extensions, under the standard's names."""

    xp: Any
    prefix: str = ""

    def __getattr__(self, name: str) -> Any:
        path = self.prefix + name
        is_extension = path in ("linalg", "fft")
        return Translated(self.xp, f"{path}.") if is_extension else looked_up(self.xp, path)


def _store(a: Any, key: Any, value: Any) -> Any:
    if hasattr(a, "at"):  # JAX's arrays cannot be changed.
        return a.at[key].set(value)
    a[key] = value
    return a


def real_value(xp: Any, kind: str, x: Any) -> Any:
    """Return what stands for a type in an argument of this kind. Any other value is itself."""
    if isinstance(x := plain(x), slice):
        return slice(*[real_value(xp, "count", end) for end in (x.start, x.stop, x.step)])
    if isinstance(x, Number) and kind == "dtype":
        return looked_up(xp, x.name)
    if isinstance(x, Number) and x in _SCALARS:
        return 0 if x is n.weak_int and kind in _INDICES else _SCALARS[x]
    if not isinstance(x, Tensor | Number | Dim):
        return x
    t, shape = (x.element, x.shape) if isinstance(x, Tensor) else (x, ())
    if not isinstance(t, Number) or shape is None or {*map(type, shape)} - {int}:
        raise InvalidTypeError(f"to run, each element type and size must be fixed, got {x}")

    def items(*index: int) -> Any:
        if len(index) < len(shape):
            return [items(*index, k) for k in range(shape[len(index)])]  # type: ignore[arg-type]
        if kind in ("matrices", "square"):
            value = int(index[-2:] == index[-1:] * 2)
        elif kind in _INDICES:
            value = (sum(index) + 1) % 2 if t is n.bool_ and kind != "indices" else 0
        else:
            value = 1 + (sum(index) % 3 if kind in ("array", "arrays", "finite") else 0)
        return bool(value) if t is n.bool_ else value

    if t.weak:
        return xp.full(shape, _SCALARS[t])
    dtype = looked_up(xp, t.name)
    return xp.zeros(shape, dtype=dtype) if 0 in shape else xp.asarray(items(), dtype=dtype)


def run(xp: Any, name: str, args: Any, kwargs: Mapping[str, Any], proven: Any = None) -> Any:
    """For JAX, pass the set of kernels that are `proven` to run. A call of those is only traced."""
    function = looked_up(xp, name)
    with warnings.catch_warnings(action="ignore"):  # Such as that the mean of nothing is NaN.
        args, kwargs = by_kind(name, args, kwargs, functools.partial(real_value, xp))
        if proven is not None:
            # The arrays are constants of the trace, since JAX reads the values of some.
            jitted = (jax := sys.modules["jax"]).jit(lambda: function(*args, **kwargs))
            with contextlib.suppress(Exception):  # The eager call may yet work.
                if new := set(_kernels((traced := jitted.trace()).jaxpr)) - proven:
                    jax.block_until_ready(jitted())
                    proven |= new
                return traced.out_info
        return function(*args, **kwargs)


def _kernels(jaxpr: Any) -> Iterator[Any]:
    """Yield each innermost primitive, with its arrays' dtypes and whether they are empty."""
    for step in jaxpr.eqns:
        inner = [k for x in leaves(step.params) if hasattr(x, "eqns") for k in _kernels(x)]
        arrays = [(x.aval.dtype, x.aval.size == 0) for x in (*step.invars, *step.outvars)]
        yield from inner or [(step.primitive, *arrays)]


def type_in(xp: Any, value: Any) -> Any:
    """Return the type of a namespace's result, in which a scalar has rank 0."""
    if isinstance(value, list | tuple):
        return Tuple([type_in(xp, item) for item in value])
    value = value if hasattr(value, "dtype") else xp.asarray(value)
    if (name := str(value.dtype).rpartition(".")[2]) not in _BY_NAME:  # It may have any name.
        name = next(k for k in _BY_NAME if getattr(xp, k, None) == value.dtype)
    is_weak = getattr(value, "weak_type", False) and name[0] in _WEAK
    return Tensor(_WEAK[name[0]] if is_weak else _BY_NAME[name], tuple(value.shape))


def _in_torch(torch: Any, name: str) -> Any:
    """Give PyTorch's function the standard's arguments, and make up for any that it lacks."""
    adapter: Any = _ADAPTERS.get(name.removeprefix("linalg."))
    own = None if adapter else operator.attrgetter(_TORCH_NAMES.get(name, name))(torch)
    f, parameters = own or functools.partial(adapter, torch), STANDARD[name].parameters

    def call(*args: Any, **named: Any) -> Any:
        if not parameters[0].is_variadic:  # PyTorch has other names and another order.
            named |= zip([p.name for p in parameters[: len(args)]], args, strict=True)
            args = tuple([named.pop(p.name, None) for p in parameters if p.is_positional])
        return f(*args, **{_TORCH_KEYWORDS.get(key, key): x for key, x in named.items()})

    return call


def _arange(t: Any, start: Any, stop: Any, step: Any, **named: Any) -> Any:
    ends = (0, start) if stop is None else (start, stop)
    return t.arange(*ends, 1 if step is None else step, **named)


def _many(dim: Any) -> Any:
    return (dim,) if isinstance(dim, int) else dim


def _prod(t: Any, x: Any, dim: Any = None, keepdim: bool = False, **named: Any) -> Any:
    result = t.prod(x, dim, keepdim, **named) if isinstance(dim, int) else t.prod(x, **named)
    return result.expand(x.bool().any(dim, keepdim=keepdim).shape)


def _count_nonzero(t: Any, x: Any, dim: Any = None, keepdim: bool = False) -> Any:
    return t.count_nonzero(x, dim).reshape(x.bool().sum(dim, keepdim=keepdim).shape)


def _scan(f: Any, t: Any, x: Any, dim: Any = None, include_initial: Any = 0, **named: Any) -> Any:
    y = getattr(t, f)(x, dim := 0 if dim is None and x.ndim < 2 else dim, **named)
    return t.cat([y.sum(dim, True, dtype=y.dtype), y], dim) if include_initial else y


def _expand_dims(t: Any, x: Any, dim: Any) -> Any:
    places = sorted(range(x.ndim + len(_many(dim)))[k] for k in _many(dim))
    return functools.reduce(t.unsqueeze, places, x.view(x.shape))


def _take(t: Any, x: Any, indices: Any, dim: Any = None) -> Any:
    wide = indices.long() if indices.dtype is t.int32 else indices
    return t.take(x, wide) if dim is None else t.index_select(x, dim, indices)


def _unique(*wanted: int) -> Any:
    return lambda t, x: operator.itemgetter(*wanted)(t.unique(x, True, True, True))


_ADAPTERS: Final[dict[str, Any]] = {
    "prod": _prod, "count_nonzero": _count_nonzero, "expand_dims": _expand_dims, "take": _take,
    "arange": _arange, "cumulative_sum": functools.partial(_scan, "cumsum"),
    "cumulative_prod": functools.partial(_scan, "cumprod"),
    "unique_all": _unique(0, 2, 1, 2), "unique_counts": _unique(0, 2),
    "unique_inverse": _unique(0, 1),
    "concat": lambda t, xs, dim=0: t.cat([*map(t.ravel, xs)] if dim is None else xs, dim or 0),
    "eye": lambda t, n, m=None, diagonal=0, **named: t.eye(n, n if m is None else m, **named),
    "flip": lambda t, x, dim=None: t.flip(x, [*range(x.ndim)] if dim is None else _many(dim)),
    "full": lambda t, shape, value, **named: t.full(_many(shape), value, **named),
    "isin": lambda t, x, y, **named: t.isin(x, y.contiguous() if t.is_tensor(y) else y, **named),
    "linspace": lambda t, *args, endpoint=True, **named: t.linspace(*args, **named),
    "matrix_transpose": lambda t, x: x.mT,
    "mean": lambda t, x, dim=None, **named: t.mean(x, dim, **named),
    "meshgrid": lambda t, *xs, indexing="xy": t.meshgrid(*xs, indexing=indexing),
    "moveaxis": lambda t, x, *pair: t.moveaxis(x, *map(_many, pair)),
    "nonzero": lambda t, x: t.nonzero(x, as_tuple=True),
    "reshape": lambda t, x, shape, copy=None: t.reshape(x, shape),
    "roll": lambda t, x, shift, dim=None: t.roll(x, shift, () if dim is None else dim),
    "sort": lambda t, x, stable=True, **named: t.sort(x, stable=stable, **named).values,
    "sum": lambda t, x, dim=None, **named: t.sum(x, dim, **named),
    "take_along_axis": lambda t, x, indices, dim=-1: t.take_along_dim(x, indices, dim + 0),
    "tensordot": lambda t, a, b, dim=2: t.tensordot(a, b, dim),
    "trace": lambda t, x, offset=0, **named: t.linalg.diagonal(x, offset=offset).sum(-1, **named),
}  # fmt: skip
