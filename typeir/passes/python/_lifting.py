"""The values that stand for the caller's own, which are read and never changed."""

import contextlib
import functools
import inspect
import sys
from collections import OrderedDict
from collections.abc import Mapping
from types import MemberDescriptorType
from typing import Any, Final

import typeir as ti
from typeir._reflect.values import is_a
from typeir.kernel import Literal, Optional
from typeir.passes.python import _values as v
from typeir.passes.python._contents import holding, new_array
from typeir.passes.python._machine import Machine, Table
from typeir.passes.python._values import UNKNOWN, Box, Value

_SCALARS: Final = {ti.type_of(cls()): cls for cls in (bool, int, float, complex, str)}
_LIBRARIES: Final = ("numpy", "jax.numpy", "array_api_strict", "array_api_compat.numpy")
_MODELS: Final = Table()
"""What stands for a function of another package, by that package's name and its own."""
_MODELS["array_api_compat", "array_namespace"] = lambda m, /, *arrays, **_: v.Namespace("")
_MODELS["tqdm", "trange"] = lambda m, *ends, **_: m.call(iter, m.call(range, *ends))


@_MODELS.under(("tqdm", "tqdm"), ("tqdm", "tqdm_asyncio"), ("tqdm", "tqdm_notebook"))
def _progress_bar(m: Machine, iterable: Value = None, *_: Value, **options: Value) -> Value:
    return UNKNOWN if iterable is None or v.scalar_class(iterable) else m.call(iter, iterable)


class Lifter:
    """Gives the value for an argument or a global, and the same one each time."""

    def __init__(self, m: Machine) -> None:
        self._m = m
        self._values: dict[int, tuple[object, Value]] = {}
        self._scopes: dict[int, tuple[object, Box]] = {}

    def __call__(self, x: Any) -> Value:
        cls = type(x)  # `isinstance` could run the program's `__class__` or `__getattribute__`.
        if issubclass(cls, ti.Dim):
            return self._size(x)
        if issubclass(cls, ti.Tensor):
            array = new_array(self._m, ti.Tensor(x.element, x.shape and map(self._size, x.shape)))
            array.is_given = True
            return array
        if issubclass(cls, ti.Type):
            return x if isinstance(x, ti.Number) and x not in _SCALARS else self.any_of(x)
        if cls is tuple or v.is_concrete(x):
            return tuple(map(self, x)) if cls is tuple else x
        if id(x) not in self._values:
            if cls in (list, dict, OrderedDict):
                box = Box(cls, {})
                self._values[id(x)] = x, box  # Its items may hold it.
                box.slots[v.ITEMS] = self((*x,)) if cls is list else {k: self(x[k]) for k in x}
            else:
                self._values[id(x)] = x, self._object(x)
        return self._values[id(x)][1]

    def _size(self, size: Any) -> Any:
        if isinstance(size, ti.Dim):
            size = self._m.sizes.simplify(size)  # So that no fresh name is one of these.
            self._m.born.update(dict.fromkeys(getattr(size, "symbols", ()), -1))
        return size

    def any_of(self, t: Any) -> Value:
        """Return what stands for every value of a type, or for a size."""
        if isinstance(t, ti.Dim | ti.Tensor | Literal):
            return self(getattr(t, "value", t))
        if t in _SCALARS:
            return v.Scalar(_SCALARS[t])
        if isinstance(t, ti.Number):
            return v.Array(ti.Tensor(t, ()), is_scalar=True)
        if isinstance(t, ti.Tuple | ti.List) and t.elements is not None:
            items = tuple(map(self.any_of, t.elements))
            return items if isinstance(t, ti.Tuple) else Box(list, {v.ITEMS: items})
        if isinstance(t, ti.Dictionary) and t.entries is not None:
            return Box(dict, {v.ITEMS: {key: self.any_of(item) for key, item in t.entries}})
        if isinstance(t, Optional):
            return v.Either((None, *v.options_of(self.any_of(t.element))))
        return None if t is ti.NoneType() else UNKNOWN

    def scope(self, owner: Any, variables: Mapping[str, Any] | None = None) -> Box:
        """Return the box of a module's variables, or a class's, a function's or a cell's."""
        variables = getattr(owner, "__dict__", {}) if variables is None else variables
        owner = variables if inspect.ismodule(owner) else owner
        return self._scopes.setdefault(id(owner), (owner, Box(object, {}, host=variables)))[1]

    def _object(self, x: Any) -> Value:
        cls, slots = type(x), _slots_of(x, "__dict__")
        own: Any = slots.pop("__dict__", {})
        if issubclass(cls, tuple):
            return Box(cls, {v.ITEMS: self(tuple(tuple.__iter__(x)))}, host=slots or None)
        if self._m.sources.has(cls):
            return x if issubclass(cls, type) else Box(cls, {}, host={**slots, **own})
        if cls is set:
            return frozenset(x) if v.is_concrete(frozenset(x)) else UNKNOWN
        if hasattr(cls, "shape") and hasattr(cls, "dtype"):
            return UNKNOWN if is_a(x, "numpy.matrix") else self._array(x)  # It has other rules.
        if cls is functools.partial:
            named = {name: self(value) for name, value in x.keywords.items()}
            return self._m.bound(self(x.func), *self(x.args), **named)
        if inspect.ismethod(x) and inspect.isfunction(x.__func__) and not _library_of(x):
            return self._m.bound(self(x.__func__), self(x.__self__))
        if cls.__module__.startswith(("functools", "numba")) and "__wrapped__" in own:
            return self(x.__wrapped__)  # A cache, or a compiled form, computes the same.
        is_named = inspect.isfunction(x) or inspect.isclass(x)
        if is_named and (model := _MODELS.get((home_of(x).partition(".")[0], x.__name__))):
            return v.Builtin(model, born=-1)
        if library := _library_of(x):
            return _of_library(x, home_of(x).removeprefix(library).split(".")[1:], library)
        if inspect.isfunction(x) and (node := self._m.sources.definition(x)):
            return self._closure(x, node)
        if inspect.isroutine(x) or inspect.isclass(x) or inspect.ismodule(x):
            return x
        return Box(cls, {}, host={**slots, **own})

    def _closure(self, function: Any, node: Any) -> v.Closure:
        code, variables = function.__code__, function.__globals__
        frame = v.Frame(self.scope(variables, variables), code.co_filename)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            contents = dict(zip([name], _slots_of(cell, "cell_contents").values(), strict=False))
            frame = v.Frame(self.scope(cell, contents), frame.file, frame, {name})
        positional = reversed(code.co_varnames[: code.co_argcount])
        defaults = dict(zip(positional, reversed(function.__defaults__ or ()), strict=False))
        defaults |= function.__kwdefaults__ or {}
        closure = v.Closure(node, frame, {name: self(value) for name, value in defaults.items()})
        self.scope(closure, vars(function))
        return closure

    def _array(self, x: Any) -> Value:
        try:
            t = ti.type_of(x)
        except ti.TypeIRError:
            return UNKNOWN
        if isinstance(t, ti.Tensor):
            return self(t)
        return holding(self._m, v.Array(ti.Tensor(t, ()), is_scalar=True), x.item())


def _slots_of(x: object, *names: str) -> dict[str, object]:
    """Return the attributes in an object's slots, and some others, if they are set."""
    values = {}
    members = [item for cls in type(x).__mro__ for item in vars(cls).items()]
    for name in (*(name for name, raw in members if type(raw) is MemberDescriptorType), *names):
        with contextlib.suppress(AttributeError, ValueError):
            values[name] = object.__getattribute__(x, name)
    return values


def home_of(x: Any) -> str:
    """Return the name of the module that something is, or comes from."""
    if inspect.ismodule(x):
        return x.__name__
    if inspect.isroutine(x) or inspect.isclass(x):
        return getattr(x, "__module__", None) or type(getattr(x, "__self__", x)).__module__
    return str(getattr(x, "__dict__", {}).get("__module__", type(x).__module__))


def _library_of(x: Any) -> str | None:
    if is_a(x, "numpy.ufunc") and vars(sys.modules["numpy"]).get(x.__name__) is not x:
        return None  # SciPy's `log1p` is of NumPy's class, but has other rules.
    return next((name for name in _LIBRARIES if f"{home_of(x)}.".startswith(f"{name}.")), None)


def _of_library(x: Any, path: list[str], library: str) -> Value:
    parts = [part for part in path[:1] if part in ("linalg", "fft", "random")]
    if inspect.ismodule(x) or (parts == ["random"] and not callable(x)):
        return v.Namespace(".".join(parts or path), library == "numpy")
    with contextlib.suppress(ti.TypeIRError):
        if isinstance(dtype := ti.from_annotation(x), ti.Number):
            return dtype
    name = getattr(x, "__name__", type(x).__name__.lower().removesuffix("class"))
    if vars(sys.modules[".".join([library, *parts])]).get(name, x) is not x:
        parts = path  # It only shares a name, as `numpy.emath.sqrt` does.
    return v.Namespace(".".join([*parts, name]), library == "numpy")
