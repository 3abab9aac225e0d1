"""One function of one library: binding its arguments, and applying its rules to them."""

import functools
import inspect
import operator
import re
from collections.abc import Mapping
from typing import Any

from typeir import shapes
from typeir._sizes.shapes import optional_shape
from typeir._support.caches import Cache, memoized
from typeir._support.errors import (
    InvalidTypeError,
    PromotionError,
    TypeIRError,
    UnsupportedTypeError,
    brief,
    suggestion,
)
from typeir._types.numbers import Number
from typeir._types.objects import Tuple
from typeir._types.tensors import Tensor, make_tensor
from typeir.ops._arguments import AUXILIARY, READERS, plain, read
from typeir.ops._declaration import Rule
from typeir.ops._system import Mix, why_not
from typeir.ops._unknowns import joined
from typeir.ops._use import NotKnownError, Use
from typeir.shapes._sizes import Sizes, checked_sizes


class Entry:
    """A declared function, as one library has it. `apply` gives the result and the casts."""

    def __init__(self, name: str, library: Any) -> None:
        system, rules, f = library._system, library.rules, library._system.functions[name]
        self.name, self.library, self.system, self.rules = name, library.name, system, rules
        self.keys, self.quirks = f.keys, system.quirks_of(f.keys)
        self.computes_by = system.computes_by or rules
        self.plain = {t for t in rules.types if "narrows" not in self.quirks or t.bits == 32}
        """Elements that need no more reading."""
        self.places, self.parameters = f.parameters, system.parameters(name)
        """One that the system lacks keeps its place, where it takes None, as JAX's `out` does."""
        own = rules._operators.can_store if rules._operators else operator.is_
        self.can_store = [*system.find("stores", f.keys), own][0]
        rule = [*system.find("shapes", f.keys), f.rule][0]
        self._rules = list(map(_with_wants, [*system.find("checks", f.keys), rule]))
        self._is_elementwise = "UFUNC" in f.keys[-2:] and rule is f.rule and f.keys[1] != "OUTER"
        self._memo: Cache[tuple[Any, ...], Any] = Cache(4096)
        self.find = functools.cache(self._find)

    def _find(self, table: str, role: str = "") -> Any:
        keys = (*[f"{key}.{role}" for key in self.keys], role) if role else self.keys
        return self.system.find(table, keys)[0]

    def taken(self, t: Number, role: str = "") -> Number:
        """Return a type, or raise `PromotionError` if the table `takes` does not list it."""
        if cause := why_not(self.find("takes", role), self.rules._stand_in(t), role):
            raise PromotionError(cause)
        return t

    def narrowed(self, t: Number) -> Any:
        return self.rules.try_promote(t) or t if "narrows" in self.quirks else t

    def mix(self, op: Use) -> Mix:
        promoted = [x for x in op.operands if x[2] not in AUXILIARY]
        return Mix(self, tuple([x[0] for x in promoted]), "".join([x[1] for x in promoted]))

    def apply(self, args: tuple[Any, ...], kwargs: Mapping[str, Any], sizes: Sizes | None) -> Any:
        memo, like = self._memo, None
        if self._is_elementwise and not kwargs and sizes is None and 0 < len(args) < 3:
            a, b = args[0], args[-1]  # The commonest call: arrays of one shape.
            is_alike = type(a) is Tensor is type(b) and a.shape == b.shape and a.shape
            if is_alike and (known := memo.get(like := (a.element, b.element, len(args)))):
                return make_tensor(known[0], a.shape, None), known[1]
        key = len(args), *kwargs
        plan = memo.get(key) or memo.keep(key, self._plan(len(args), kwargs))
        try:
            try:
                if sizes is not None:
                    with checked_sizes(sizes):
                        return self._apply(Use(self, sizes), plan, args, kwargs)
                result, casts = self._apply(Use(self, None), plan, args, kwargs)
            except NotKnownError:
                return joined(sizes, lambda *use: self._apply(Use(self, *use), plan, args, kwargs))
        except TypeIRError as error:
            given = (f"{p.name}={_text((kwargs if type(k) is str else args)[k])}" for p, k in plan)
            cause = re.sub(r"^\w+: |Dim\('(.*?)'\)", r"\1", str(error))  # A rule's name, or a repr.
            error.args = (f"{self.name}({', '.join(given)}) in {self.library}: {cause}",)
            raise error from None
        if like and type(result) is Tensor and "IN_PLACE" not in self.keys:
            memo.keep(like, (result.element, casts))
        return result, casts

    def _plan(self, count: int, kwargs: Mapping[str, Any]) -> list[Any]:
        """Return each parameter that is given, with its position or its name."""
        plan, names = [], {p.name: p.name for p in self.parameters if not p.is_variadic}
        for name in sorted(kwargs.keys() - {p.name for p in self.places if not p.is_variadic}):
            hint = suggestion(name, names) or f"; it takes {', '.join(names)}"
            raise UnsupportedTypeError(f"{self.name} has no parameter {brief(name)}{hint}")
        at = 0
        for p in self.places:
            place: Any = p.name if p.name in kwargs else None
            if p.is_variadic:
                place, at = slice(at, None), max(count, at)
            elif at < count and (p.is_positional or "keywords only" not in self.quirks):
                if place:
                    raise InvalidTypeError(f"{self.name} got {p.name} twice")
                place, at = at, at + 1
            if place is not None:
                plan.append((p if p in self.parameters else p._replace(kind="lacked"), place))
            elif not p.is_optional:
                raise InvalidTypeError(f"{self.name} needs the argument {p.name}")
        if at < count:
            cause = f"takes at most {at} arguments by position, got {count}"
            raise UnsupportedTypeError(f"{self.name} {cause}; it has {', '.join(names)}")
        return plan

    def _apply(self, op: Use, plan: list[Any], args: Any, kwargs: Mapping[str, Any]) -> Any:
        required, values = [], op.values
        for (name, kind, _, is_variadic, is_optional, _), place in plan:
            x = plain(kwargs[place] if type(place) is str else args[place])
            if x is None and is_optional and name not in ("axis", "axes"):
                continue  # It is as good as left out.
            if kind == "lacked":
                raise UnsupportedTypeError(f"it has no parameter {name}; leave that out")
            reader = READERS[kind]
            values[name] = [reader(op, kind, k) for k in x] if is_variadic else reader(op, kind, x)
            if not is_optional:
                required.append(values[name])
        key = values.get("dtype"), *op.operands
        elements = self._memo.get(key) or self._memo.keep(key, self._elements(op), len(key))
        op.casts, op.computed, op.element = elements
        for rule, count, names in self._rules:
            options = {name: values[name] for name in names if name in values} if names else {}
            result = rule(op, *required[:count], **options)
        result = _type(op, result)
        if "out" in values:
            result = _stored(op, result, values["out"])
        elif "IN_PLACE" in self.keys and not op.rebinds:
            result = _stored(op, result, args[0] if args else kwargs["a"])
        return result, op.casts

    def _elements(self, op: Use) -> Any:
        mix, forms = self.mix(op), "".join([x[1] for x in op.operands]).replace("z", "a")
        if not re.fullmatch(self.find("scalars"), forms):
            wrong = "a Python scalar here; use asarray" if "s" in forms else "an array for a scalar"
            raise PromotionError(f"it does not take {wrong}")
        for t, form, kind in op.operands:
            if kind in AUXILIARY:
                self.taken(t, kind)
            elif form != "s" and t not in self.plain:
                self.rules.promote(t)  # It raises if the rules lack the type.
        mix.dtype = op.values.get("dtype")
        computed, result = mix.outcome()
        rest = iter(computed)
        casts = [mix.concrete(t if kind in AUXILIARY else next(rest)) for t, _, kind in op.operands]
        return tuple(casts), computed, result


_text_of_type = memoized()(brief)


def _text(x: Any, depth: int = 2) -> str:
    if type(x) is slice:
        ends = ("" if end is None else brief(end) for end in (x.start, x.stop, x.step))
        return ":".join(ends).removesuffix(":")
    if type(x) in (list, tuple) and depth:
        items = ", ".join([_text(k, depth - 1) for k in x[:6]] + ["..."] * (len(x) > 6))
        return f"[{items}]" if type(x) is list else f"({items}{',' * (len(x) == 1)})"
    return _text_of_type(x) if type(x) is Tensor else brief(x)


def _with_wants(rule: Rule) -> tuple[Rule, int | None, list[str]]:
    """Return a rule, how many required arguments it takes, and the optional ones that it names."""
    spec = inspect.getfullargspec(rule)
    count = len(spec.args) - len(spec.defaults or ())
    return rule, None if spec.varargs else count - 1, spec.args[count:]


def _type(op: Use, result: Any) -> Any:
    if type(result) is list:
        return Tuple([_type(op, part) for part in result])
    if type(result) is not tuple:
        return result if op._given is None else op.sizes.simplify(result)
    shape = optional_shape(result) if op._given is None else op.result(result)
    return make_tensor(op.element, shape, None)


def _stored(op: Use, result: Any, target: Any) -> Tensor:
    """Return a target, such as `out`, after checking that it can take a result."""
    target = target[0] if isinstance(target, tuple) and len(target) == 1 else target
    t, shape, form, _ = read(op, target)
    if form == "s" or not op.entry.can_store(result.element, t):
        raise PromotionError(f"{result.element} cannot be stored as {t}; cast it, or assign it")
    if "UFUNC" in op.entry.keys:
        op.by(shapes.broadcast_to, result.shape, shape)
    else:
        op.same(result.shape, shape, "in the target")
    return target if isinstance(target, Tensor) else Tensor(t, shape)
