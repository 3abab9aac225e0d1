"""Calls of any function, made from the kinds of its parameters."""

import contextlib
import functools
import inspect
import random
from collections.abc import Callable, Sequence
from typing import Any, Final

from typeir._sizes.dims import Dim
from typeir._support.errors import InferenceError, PromotionError, TypeIRError
from typeir._types import number_table as n
from typeir._types.numbers import Number
from typeir._types.tensors import Tensor
from typeir.inference import Signature
from typeir.ops._arguments import AUXILIARY, CHOICES, by_kind, leaves, replaced
from typeir.ops._declaration import KINDS, Parameter
from typeir.ops._functions.layout import with_size
from typeir.ops._library import Call, Library
from typeir.ops._systems import USERS
from typeir.shapes import Condition, Sizes

PYTHON_SCALARS: Final = (1, 1.0, True, 1j)
_COMMON: Final = (
    n.bool_, n.int8, n.uint8, n.int16, n.uint16, n.int32, n.uint32, n.int64, n.uint64,
    n.float16, n.bfloat16, n.float32, n.float64, n.complex64, n.complex128,
)  # fmt: skip
_UNUSABLE: Final = Number(), n.complex32
_CONSTANTS: Final[dict[str, Sequence[Any]]] = CHOICES | {
    "copy": (True,),  # Whether a copy can be avoided depends on the strides.
    "order": ("C", "F"),
    "outside": ("raise", "clip", "fill"),  # NumPy never returns from wrapping around no items.
    "integer": (0, 1, -1, 2, -3),
    "real": (1,),
    "tolerance": (0.5,),
    "step": (1, 0.5),
    "number": (1, 4, 0, 2.5, -2),
    "ord": (2, 1, 0, -1, float("inf"), float("-inf")),
    "sections": (1, 2, 3, [1], [1, 3]),
    "bins": (1, 3),
    "fraction": (0.5, 1),
    "widths": (1, (0, 2), ((1, 0), (0, 2)), 0),
    "contraction": (1, 0, 2, ((0,), (0,)), ((-1, 0), (-1, 0))),
    "equation": ("i->", "...i,...i", "ij,jk", "ij,j->ji", "i...,i..."),
}


def parts_of(result: Any) -> Sequence[Any]:
    return getattr(result, "elements", None) or [result]


def types_of(library: Library) -> list[Number]:
    """Return the common element types, simplest first, or else all of a user's rules."""
    own = [t for t in library.rules.types if not t.weak and library._system is USERS]
    return list(dict.fromkeys([t for t in _COMMON if t in library.rules.types] + own))


def parameters_of(library: Library, name: str) -> Sequence[Parameter]:
    """A user's new function has those that it requires, each an array unless NumPy names it."""
    if name not in library._added or name in library._system.functions:
        lacks = library._system.undrawn.split()
        return [p for p in library._entry(name).parameters if f"{name}.{p.name}" not in lacks]
    f = getattr(library._added[name], "signatures", [library._added[name]])[0]
    if isinstance(f, Signature):
        return [Parameter("x", "array")] * len(f.function.parameters or ())
    given = inspect.signature(f).parameters.values()
    names = [p.name for p in given if p.default is p.empty and p.kind <= p.VAR_POSITIONAL]
    return [Parameter(name, KINDS.get(name, name)) for name in names if name != "sizes"]


class Sampler:
    """Tries to make calls of a library. `pick` chooses among options, simplest first."""

    def __init__(self, library: Library, pick: Callable[..., Any] = random.choice) -> None:
        self.library, self.pick = library, pick
        self.types = [t for t in types_of(library) if t.name not in library._system.undrawn.split()]
        self.sizes: Sequence[Any] = (1, 2, 3, 0, 4)
        self.scalars: Sequence[Any] = PYTHON_SCALARS
        self.is_users = False
        """Whether a user made the function up. It may not be ready for a scalar."""
        self.first: Any = None
        """The call's first array. The other arguments are made to suit it."""
        self.needs: list[Any] = []
        """What the last valid call requires of sizes."""

    def valid(self, name: str, sizes: Sizes, has_options: bool = True) -> Call | None:
        """Return a call that is sure to run if its `needs` are met. `sizes` is left as it is."""
        every = parameters_of(self.library, name)
        self.is_users = name not in self.library._system.functions
        args, kwargs = self.arguments([p for p in every if has_options or not p.is_optional])
        own: Any = getattr(self.first, "element", None)
        start = self.types.index(own) if own in self.types else 0
        # If the elements are refused, each type in turn is tried for all the arrays.
        for t in *self.types[start:], *self.types[: start + 1]:
            try:
                with contextlib.suppress(PromotionError), sizes.trial() as self.needs:
                    call = self.library.resolve(name, *args, sizes=sizes, **kwargs)
                    if getattr(parts_of(call.result)[0], "element", 0) not in _UNUSABLE:
                        break
            except TypeIRError:
                return None
            args, kwargs = by_kind(name, args, kwargs, functools.partial(_retyped, t))
        else:
            return None
        return call if all(type(c) is Condition and self.is_known(c) for c in self.needs) else None

    def is_known(self, size: Any) -> bool:
        """Whether a size or a condition has no name that depends on data."""
        return all(Dim(name) in self.sizes for name in getattr(size, "symbols", ()))

    def invalid(self, name: str) -> Call | None:
        """Return a call that is refused, for one change to a valid one.

        That has no empty or optional array, and no scalar for its first, since systems skip some
        checks on those.
        """
        self.sizes = 2, 3, 1
        call = self.valid(name, Sizes())
        if not call or (not self.first and parameters_of(self.library, name)[0].kind == "array"):
            return None
        given = call.args, {key: x for key, x in call.kwargs.items() if not isinstance(x, Tensor)}
        places = [(k, x) for k, x in enumerate(leaves(given)) if type(x) in (int, Tensor)]
        place, x = self.pick(places or [(-1, 0)])
        args, kwargs = replaced(given, {place: self.spoiled(x)})
        try:
            self.library.resolve(name, *args, **kwargs)
        except TypeIRError as error:
            if isinstance(error, InferenceError | PromotionError):
                return Call(name, args, kwargs)
        return None

    def arguments(self, parameters: Sequence[Parameter]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Return the required arguments, and some of the optional ones."""
        args: list[Any] = []
        self.first, kwargs = None, {}
        known = [p for p in parameters if p.kind in _MAKERS or p.kind in _CONSTANTS]
        odds = [False] * max(sum(p.is_optional for p in known) // 2, 1) + [True]
        for position, p in enumerate(parameters):
            is_paired = p.name == "a_max" and len(args) == position  # NumPy needs both bounds.
            if p.is_optional and not (is_paired or (p in known and self.pick(odds))):
                continue
            if p.is_variadic or (p.is_positional and position == len(args)):
                args += [self.value(p) for _ in range(self.pick((1, 2)) if p.is_variadic else 1)]
            elif not p.is_positional or p.name == "max":
                kwargs[p.name] = self.value(p)
        return tuple(args), kwargs

    def spoiled(self, x: Any) -> Any:
        """Return an integer that is out of range, or an array of another element or shape."""
        if not isinstance(x, Tensor):
            return self.pick((5, 7) if self.first else (-4,))
        shape, self.sizes = x.shape or (), (2, 3, 1, 0, 4)
        resized = self.resized(shape)
        other = self.pick([resized, shape[1:] or (2, 2), (*shape, 2), None, resized])
        return Tensor(self.pick(self.types), shape) if other is None else Tensor(x.element, other)

    def value(self, p: Parameter) -> Any:
        make = _MAKERS.get(p.kind, Sampler.array)
        return self.pick(_CONSTANTS[p.kind]) if p.kind in _CONSTANTS else make(self, p)

    @property
    def shape(self) -> Any:
        return self.first.shape if self.first else ()

    def new_shape(self, ranks: Sequence[int] = (1, 2, 0, 3, 2)) -> Any:
        return tuple([self.pick(self.sizes) for _ in range(self.pick(ranks))])

    def resized(self, shape: Any) -> Any:
        return with_size(shape, self.pick(range(len(shape) or 1)), self.pick(self.sizes))

    def related(self) -> Any:
        x = self.shape if self.first else self.new_shape()
        shape = self.pick((x, x[-1:], self.resized, x[::-1], (), x[-1:] * 2, self.resized))
        return shape(x) if callable(shape) else shape

    def tensor(self, p: Parameter) -> Any:
        """Return the first array, or one that suits it."""
        if self.first:
            element = self.pick(self.types) if self.pick((0, 0, 1)) else self.first.element
            return Tensor(element, self.related()[-1 if p.kind == "vector" else 0 :])
        ranks = {"vector": (1,), "matrices": (2, 3), "square": (2, 3)}.get(p.kind)
        shape = self.new_shape(ranks) if ranks else self.new_shape()
        is_tied = p.kind == "square" and type(shape[-1]) is int
        return Tensor(self.pick(self.types), (*shape[:-1], shape[-2]) if is_tied else shape)

    def array(self, p: Parameter) -> Any:
        may_be_scalar = self.scalars and p.kind in ("array", "positive") and not self.is_users
        if may_be_scalar and self.pick(range(5 if self.first else 12)) == 4:
            return self.pick(self.scalars)
        t = self.tensor(p)
        self.first = self.first or t
        return t

    def indices(self, p: Parameter) -> Any:
        shape = self.related() if self.pick((0, 1)) else self.new_shape((1,))
        t = Tensor(n.int64 if n.int64 in self.types else n.int32, shape)
        self.first = self.first or t
        return t

    def count(self, p: Parameter) -> Any:
        return self.pick([*(x for x in self.sizes if type(x) is int), *self.shape])

    def lengths(self, p: Parameter) -> Any:
        return tuple([self.count(p) for _ in range(self.pick((1, 2, 1, int(p.name == "s"))))])

    def axis(self, p: Parameter) -> Any:
        rank = len(self.shape) + (p.kind == "places") or 1
        return self.pick([*range(rank), *range(-rank, 0), *[None] * (p.name == p.kind == "axis")])

    def permutation(self, p: Parameter) -> Any:
        rest = list(range(len(self.shape)))
        return tuple([rest.pop(self.pick(range(len(rest)))) for _ in self.shape])

    def axes(self, p: Parameter) -> Any:
        is_many = self.pick((0, 1)) or p.name == "axes"
        return self.permutation(p)[: self.pick((1, 2, 0, 3))] if is_many else self.axis(p)

    def key(self, p: Parameter) -> Any:
        key: list[Any] = []
        for size in self.shape[: self.pick(range(len(self.shape), -1, -1))]:
            end = self.pick((None, 1, -1, 3, 0, *self.shape))
            slices = slice(end), slice(end, None), slice(None, end, 2), slice(end, 0, -1)
            item = self.pick((0, *slices, -2, self.indices, Tensor(n.bool_, (size,))))
            key.append(item(p) if callable(item) else item)
        key[(place := self.pick(range(len(key) + 1))) : place] = self.pick(([], [...], [None], []))
        return key[0] if len(key) == 1 else tuple(key)


_MAKERS: Final[dict[str, Callable[[Sampler, Parameter], Any]]] = {
    "array": Sampler.array, "positive": Sampler.array, "vector": Sampler.array, "key": Sampler.key,
    "indices": Sampler.indices, "count": Sampler.count, "lengths": Sampler.lengths,
    "axis": Sampler.axis, "axes": Sampler.axes, "places": Sampler.axes,
    "permutation": Sampler.permutation, "dtype": lambda s, p: s.pick(s.types),
    "arrays": lambda s, p: [s.array(p) for _ in range(s.pick((1, 2, 2, 3)))],
    **dict.fromkeys(("where", "condition"), lambda s, p: Tensor(n.bool_, s.related())),
    "repeats": lambda s, p: s.pick((s.count, s.count, s.indices))(p),
    "integers": lambda s, p: s.pick((s.count, s.count, s.lengths))(p),
    "shape": lambda s, p: s.lengths(p) + s.pick(((), s.shape)),
    "reshape": lambda s, p: s.pick([(-1,), s.shape[::-1], (-1, s.count(p)), (1, *s.shape), (2, 2)]),
}  # fmt: skip


def _retyped(t: Number, kind: str, x: Any) -> Any:
    if isinstance(x, Tensor) and kind not in (*AUXILIARY, "key", "where"):
        return Tensor(t, x.shape)
    return t if kind == "dtype" else x
