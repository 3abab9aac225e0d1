"""What all the graphs of one model share: its operators, and what it declares."""

import re
from collections.abc import Mapping
from typing import Any, Final, NamedTuple

import onnx

from typeir import Dim, InferenceError, Tensor, Type, dialects, substitute
from typeir.passes._names import names_in
from typeir.passes.onnx._constants import Constants
from typeir.passes.onnx._errors import quoted
from typeir.passes.onnx._graphs import opsets_of, standard_domain
from typeir.passes.onnx._operator import Operator, UserRule
from typeir.passes.onnx._values import UNKNOWN, Value, shapeless, without
from typeir.shapes import Sizes

_OLDEST_ONNX: Final = (1, 24)


class Options(NamedTuple):
    """The arguments of `infer`, and the folder of the model's file."""

    inputs: Mapping[str, Type]
    sizes: Sizes
    rules: Mapping[tuple[str, str], UserRule] = {}
    trust_declared: bool = False
    directory: str | None = None
    values: Mapping[str, Any] = {}


def input_types(model: Any) -> dict[str, Type]:
    """Return the declared type of each input."""
    # Before version 4 every initializer was listed as an input. Since then, one that is listed is
    # only a default, which a run may replace.
    weights = {tensor.name for tensor in model.graph.initializer} if model.ir_version < 4 else ()
    return {x.name: dialects.from_onnx(x) for x in model.graph.input if x.name not in weights}


class Model:
    """One run's view of a `ModelProto`."""

    def __init__(self, proto: Any, options: Options, is_unsorted: bool) -> None:
        if not proto.HasField("graph"):
            raise InferenceError("the model holds no graph")
        self.opsets, self.is_unsorted = opsets_of(proto), is_unsorted
        _check_versions(proto, self.opsets)
        declared = input_types(proto)
        if strangers := {*options.inputs, *options.values} - declared.keys():
            known = quoted(list(declared))
            raise InferenceError(f"the model has no input {quoted(min(strangers))}; it has {known}")
        self.inputs = {**declared, **options.inputs}
        self.constants = Constants(options.directory)
        self.unknown: dict[str, None] = {}
        self.skipped: set[str] = set()
        """The names in subgraphs that never run, which a sibling may share."""
        self.declarations = Declarations(declared, self.inputs, options.trust_declared)
        self.operators: dict[tuple[Any, ...], dict[Any, Operator]] = {}
        """For each set of opsets, the operators that were met."""
        self._functions = {
            (standard_domain(f.domain), f.name, f.overload): f for f in proto.functions
        }
        self._rules = {(standard_domain(d), name): f for (d, name), f in options.rules.items()}

    def operator(self, node: Any, opsets: dict[str, int]) -> Operator:
        """Return what a node's operator means under some opsets."""
        domain, name = standard_domain(node.domain), node.op_type
        function = self._functions.get((domain, name, node.overload))
        return Operator(domain, name, opsets.get(domain), self._rules.get((domain, name)), function)


def _check_versions(model: Any, opsets: dict[str, int]) -> None:
    """Refuse to guess what the installed `onnx` does not know."""
    too_old = f"onnx {onnx.__version__} is too old for {{}}: pip install --upgrade onnx"
    if tuple(map(int, onnx.__version__.split(".")[:2])) < _OLDEST_ONNX:
        raise InferenceError(too_old.format("typeir, which needs {}.{}".format(*_OLDEST_ONNX)))
    for what, version, newest in (
        ("IR version", model.ir_version, onnx.IR_VERSION),
        ("opset", opsets.get("", 0), onnx.defs.onnx_opset_version()),
        ("ai.onnx.ml opset", opsets.get("ai.onnx.ml", 0), onnx.defs.onnx_ml_opset_version()),
    ):
        if version > newest:
            raise InferenceError(too_old.format(f"this model, which has {what} {version}"))


class Declarations:
    """The types in `value_info`. Their shapes are often stale, and are used only if trusted."""

    def __init__(self, old: Mapping[str, Type], new: Mapping[str, Type], is_trusted: bool) -> None:
        """Take the types of the inputs, as they are declared and as they are given."""
        self._is_trusted, self._names = is_trusted, set(names_in(*old.values()))
        self._renamed: dict[str, Any] = {}
        self._is_stale = False
        """Whether a size that the model took for a constant is now another."""
        for name in old if is_trusted else ():
            before, after = Value(old[name]).dims or (), Value(new[name]).dims or ()
            self._is_trusted &= len(before) in (0, len(after))
            for a, b in zip(before, after, strict=False):
                expected = self._renamed.setdefault(min(a.symbols), b) if isinstance(a, Dim) else a
                self._is_stale |= expected not in (None, b)

    def type_of(self, info: Any, is_nested: bool) -> Type:
        """Return the type in a `ValueInfoProto`, which is nested in a subgraph or a function."""
        t = UNKNOWN if info is None else dialects.from_onnx(info, self._names)
        if not self._is_trusted or self._is_stale:
            has_rank = self._is_trusted and isinstance(t, Tensor) and t.shape is not None
            return Tensor(Value(t).element, [None] * Value(t).rank) if has_rank else shapeless(t)
        # Another name may stand for a new size in each iteration, or be taken as a fresh one.
        others = set(names_in(t)) - self._names
        t = without(t, {name for name in others if is_nested or re.fullmatch(r"_\d+", name)})
        return substitute(t, self._renamed)
