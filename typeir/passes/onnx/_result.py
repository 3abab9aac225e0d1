"""What the pass found, and writing it into a model."""

from typing import Any

import attrs

from typeir import InvalidTypeError, Tensor, Type, TypeIRError, dialects
from typeir.passes.onnx._engine import NEVER, subgraphs
from typeir.passes.onnx._values import UNKNOWN
from typeir.shapes import Sizes


@attrs.frozen(eq=False, repr=False)
class Result:
    """What `infer` found.

    `types` has the type of every value by name, in subgraphs too. `sizes.conditions` are the
    conditions for the model to run. `unknown` names the operators that had no rule.
    """

    types: dict[str, Type]
    sizes: Sizes
    unknown: tuple[str, ...]
    _replaced: dict[str, Type]
    """The types that were given in the place of the declared ones."""
    _skipped: set[str]
    """The names in subgraphs that never run, where a sibling's types would be false."""

    def __repr__(self) -> str:
        counts = len(self.types), len(self.sizes.conditions), len(self.unknown)
        return "<Result: {} values, {} conditions, {} unknown operators>".format(*counts)

    def annotate(self, model: Any) -> Any:
        """Write the types into the `value_info` and the outputs of a `ModelProto`, and return it.

        An input whose type was replaced gets that type. Raises `InvalidTypeError` for anything
        but a `ModelProto`.
        """
        if type(model).__name__ != "ModelProto":
            raise InvalidTypeError(f"annotate takes a ModelProto, got {type(model).__name__}")
        protos = {t: _proto(t) for t in {*self.types.values(), *self._replaced.values()}}
        for info in model.graph.input:
            if proto := protos.get(self._replaced.get(info.name, NEVER)):
                info.type.CopyFrom(proto)
        types, graphs = self.types, [model.graph]
        inner_types = types | dict.fromkeys(self._skipped, NEVER)
        for graph in graphs:
            for info in graph.output:
                t = types.get(info.name, NEVER)
                # The checker wants a shape on each output, so an unknown rank erases nothing.
                if (proto := protos.get(t)) and not (_lacks_rank(t) and info.type.ByteSize()):
                    info.type.CopyFrom(proto)
                elif self._replaced:  # The declared sizes were those of other inputs.
                    for size in info.type.tensor_type.shape.dim:
                        size.Clear()
            outputs = {info.name for info in graph.output}
            del graph.value_info[:]
            for node in graph.node:
                graphs += subgraphs(node)
                for name in node.output:
                    if name not in outputs and (proto := protos.get(types.get(name, NEVER))):
                        graph.value_info.add(name=name, type=proto)
            types = inner_types
        return model


def _lacks_rank(t: Type) -> bool:
    return isinstance(t, Tensor) and t.shape is None


def _proto(t: Type) -> Any:
    """Return the `TypeProto`, or None where ONNX has none that its checker accepts."""
    parts = [t]
    for part in parts:
        parts += part.children
    try:
        return None if UNKNOWN in parts or NEVER in parts else dialects.to_onnx(t)
    except TypeIRError:
        return None
