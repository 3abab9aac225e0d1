"""`Entry`: one function of one library, which applies its rules to the arguments of a call."""

import functools
import inspect
import itertools
import operator
import re
from collections.abc import Mapping, Sequence
from typing import Any

from typeir._sizes.shapes import optional_shape
from typeir._support import errors
from typeir._support.caches import Cache, memoized
from typeir._support.errors import brief, suggestion
from typeir._types.numbers import Number
from typeir._types.objects import Tuple
from typeir._types.rewriting import substitute
from typeir._types.tensors import Tensor, make_tensor
from typeir.inference import join
from typeir.ops._arguments import AUXILIARY, READERS, plain, read
from typeir.ops._declaration import Rule
from typeir.ops._system import Mix, why_not
from typeir.ops._use import NotKnownError, Use
from typeir.shapes import Condition, broadcast_to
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
        firms = map(_firming, system.find("firms", f.keys)[:1])
        self._rules = [*map(_with_wants, system.find("checks", f.keys)), *firms, _with_wants(rule)]
        self._is_elementwise = "UFUNC" in f.keys[-2:] and rule is f.rule and f.keys[1] != "OUTER"
        self._memo: Cache[tuple[Any, ...], Any] = Cache(4096)
        self.find = functools.cache(self._find)

    def _find(self, table: str, role: str = "") -> Any:
        keys = (*[f"{key}.{role}" for key in self.keys], role) if role else self.keys
        return self.system.find(table, keys)[0]

    def taken(self, t: Number, role: str = "") -> Number:
        """Return a type, or raise `PromotionError` if the table `takes` does not list it."""
        if cause := why_not(self.find("takes", role), self.rules._stand_in(t), role):
            raise errors.PromotionError(cause)
        return t

    def narrowed(self, t: Number) -> Any:
        return self.rules.try_promote(t) or t if "narrows" in self.quirks else t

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
                return self._joined(sizes, plan, args, kwargs)
        except errors.TypeIRError as error:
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
            raise errors.UnsupportedTypeError(f"{self.name} has no parameter {brief(name)}{hint}")
        at = 0
        for p in self.places:
            place: Any = p.name if p.name in kwargs else None
            if p.is_variadic:
                place, at = slice(at, None), max(count, at)
            elif at < count and (p.is_positional or "keywords only" not in self.quirks):
                if place:
                    raise errors.InvalidTypeError(f"{self.name} got {p.name} twice")
                place, at = at, at + 1
            if place is not None:
                plan.append((p if p in self.parameters else p._replace(kind="lacked"), place))
            elif not p.is_optional:
                raise errors.InvalidTypeError(f"{self.name} needs the argument {p.name}")
        if at < count:
            cause = f"takes at most {at} arguments by position, got {count}"
            raise errors.UnsupportedTypeError(f"{self.name} {cause}; it has {', '.join(names)}")
        return plan

    def _apply(self, op: Use, plan: list[Any], args: Any, kwargs: Mapping[str, Any]) -> Any:
        required, values = [], op.values
        for (name, kind, _, is_variadic, is_optional, _), place in plan:
            x = plain(kwargs[place] if type(place) is str else args[place])
            if x is None and is_optional and name not in ("axis", "axes"):
                continue  # It is as good as left out.
            if kind == "lacked":
                raise errors.UnsupportedTypeError(f"it has no parameter {name}; leave that out")
            reader = READERS[kind]
            values[name] = [reader(op, kind, k) for k in x] if is_variadic else reader(op, kind, x)
            if not is_optional:
                required.append(values[name])
        key = values.get("dtype"), *op.operands
        elements = self._memo.get(key) or self._memo.keep(key, self._elements(op), len(key))
        op.mix, op.casts, op.computed, op.element = elements
        for rule, count, names in self._rules:
            options = {name: values[name] for name in names if name in values} if names else {}
            result = rule(op, *required[:count], **options)
        result = _type(op, result)
        if "out" in values:
            result = _stored(op, result, values["out"])
        elif "IN_PLACE" in self.keys and not op.rebinds:
            result = _stored(op, result, args[0] if args else kwargs["a"])
        return result, op.casts

    def _joined(self, given: Sizes | None, *call: Any) -> Any:
        """Type a call that leaves something open, by joining what each pair of guesses gives."""
        sizes, cases = given or Sizes(), [(0, 0)]
        answers, needs, failed = [], [], []
        counts: dict[int, int] = {}

        def guess(options: Sequence[Any]) -> Any:
            counts[turn := next(turns)] = len(options)
            return options[case[min(turn, 1)] % len(options)]  # Any more copy the second.

        for case in cases:  # noqa: B007  # They grow as guesses are asked for.
            turns, older = itertools.count(), sizes._ledger.facts.fresh.copy()
            with sizes.trial(rigid=False) as required:
                try:
                    result, casts = self._apply(Use(self, sizes, guess), *call)
                    hidden = sizes._ledger.facts.fresh - older  # These are unknown again.
                    answers.append((substitute(result, dict.fromkeys(hidden)), *casts))
                    needs.append((required, hidden))
                except (errors.InferenceError, errors.PromotionError) as error:
                    failed.append(error)
            grid = itertools.product(range(counts.get(0, 1)), range(counts.get(1, 1)))
            cases += sorted(set(grid).difference(cases))
        if not answers:
            too_open = errors.UnsupportedTypeError("too much is unknown")
            raise failed[-1] if len(counts) < 3 else too_open
        first, hidden = needs[0]  # What every case requires of the caller's own names is sure.
        sure = [c for c in first if isinstance(c, Condition) and hidden.isdisjoint(c.symbols)]
        sure = [c for c in sure if all(c in required for required, _ in needs)]
        with sizes:
            for condition in sure:
                sizes._require(condition)
        if failed or any(r != sure for r, _ in needs):
            sizes.drop("a size or a rank is unknown")
        result, *casts = (join(*set(column)) for column in zip(*answers, strict=True))
        return result, tuple(casts)

    def _elements(self, op: Use) -> Any:
        forms = "".join([form for _, form, _ in op.operands]).replace("z", "a")
        if not re.fullmatch(self.find("scalars"), forms):
            wrong = "a Python scalar here; use asarray" if "s" in forms else "an array for a scalar"
            raise errors.PromotionError(f"it does not take {wrong}")
        for t, form, kind in op.operands:
            if kind in AUXILIARY:
                self.taken(t, kind)
            elif form != "s" and t not in self.plain:
                self.rules.promote(t)  # It raises if the rules lack the type.
        promoted = [(t, form) for t, form, kind in op.operands if kind not in AUXILIARY]
        numbers, forms = tuple([t for t, _ in promoted]), "".join([form for _, form in promoted])
        mix = Mix(self, numbers, forms, op.values.get("dtype"))
        computed, result = mix.outcome()
        rest = iter(computed)
        casts = [mix.concrete(t if kind in AUXILIARY else next(rest)) for t, _, kind in op.operands]
        return mix, tuple(casts), computed, result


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


@functools.cache
def _firming(is_firm: Rule) -> tuple[Rule, int | None, list[str]]:
    def check(op: Use, *args: Any, **options: Any) -> None:
        if op.element.weak and is_firm(op, *args, **options):
            op.element = op.mix.concrete(op.element)

    return check, *_with_wants(is_firm)[1:]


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
        cause = f"{result.element} cannot be stored as {t}; cast it, or assign it"
        raise errors.PromotionError(cause)
    if "UFUNC" in op.entry.keys:
        op.by(broadcast_to, result.shape, shape)
    else:
        op.same(result.shape, shape, "in the target")
    return target if isinstance(target, Tensor) else Tensor(t, shape)
