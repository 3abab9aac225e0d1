"""PyTorch's functions, called by the standard's names and arguments.

What PyTorch's function lacks, such as `keepdims`, is made up for so that the type is right.
"""

import functools
import operator
from typing import Any, Final

from typeir.ops._declaration import STANDARD

_NAMES: Final = {
    "bitwise_invert": "bitwise_not", "equal": "eq", "max": "amax", "min": "amin", "clip": "clamp",
    "astype": "Tensor.to", "broadcast_arrays": "broadcast_tensors", "permute_dims": "permute",
    "repeat": "repeat_interleave", "unstack": "unbind", "unique_values": "unique",
    "vecdot": "linalg.vecdot", "linalg.outer": "outer",
}  # fmt: skip
_KEYWORDS: Final = {"axis": "dim", "axes": "dim", "keepdims": "keepdim", "k": "diagonal"}


def in_torch(torch: Any, name: str) -> Any:
    adapter: Any = _ADAPTERS.get(name.removeprefix("linalg."))
    own = None if adapter else operator.attrgetter(_NAMES.get(name, name))(torch)
    f, parameters = own or functools.partial(adapter, torch), STANDARD[name].parameters

    def call(*args: Any, **named: Any) -> Any:
        if not parameters[0].is_variadic:  # PyTorch has other names and another order.
            named |= zip([p.name for p in parameters[: len(args)]], args, strict=True)
            args = tuple([named.pop(p.name, None) for p in parameters if p.is_positional])
        return f(*args, **{_KEYWORDS.get(key, key): x for key, x in named.items()})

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
