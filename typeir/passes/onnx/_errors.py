"""The pass's refusals, each one line that names the cause and the node."""

from collections.abc import Mapping
from typing import Any, Final

from typeir import InferenceError, TypeIRError

MAX_DEPTH: Final = 64
_INPUTS_SHOWN: Final = 6


class MalformedError(TypeIRError):
    """The model breaks ONNX's own rules, so it is refused even in a branch that may not run."""


class UndefinedError(MalformedError):
    """A node reads a name that has no value, or none yet."""


def quoted(name: object) -> str:
    """Return a name from a model as a short line of plain text."""
    text = repr(name)
    return text if len(text) <= 200 else f"{text[:200]}..."


def check_text(*names: str | bytes) -> None:
    """Refuse a name that is no UTF-8, which protobuf gives as bytes."""
    if bytes in map(type, names):
        name = next(name for name in names if isinstance(name, bytes))
        raise MalformedError(f"the name {quoted(name)} is not UTF-8")


def check_depth(depth: int) -> None:
    """Refuse graphs and calls that nest too deep."""
    if depth > MAX_DEPTH:
        raise MalformedError(f"graphs and functions nest past the limit of {MAX_DEPTH} levels")


def place(node: Any) -> str:
    """Return the words for a node, which are the origin of all that it requires."""
    operator = node.op_type if str(node.op_type).isidentifier() else quoted(node.op_type)
    return f"{operator} node {quoted(node.name or ', '.join(map(str, node.output[:])))}"


def placed(error: TypeIRError, node: Any, values: Mapping[str, Any]) -> TypeIRError:
    """Return an error that names the node, and its inputs if they are the cause."""
    if hasattr(error, "has_place"):  # The innermost node says the most.
        return error
    text = f"{place(node)}: {error}"
    if isinstance(error, InferenceError):
        names = [name for name in node.input if values[name]][:_INPUTS_SHOWN]
        shown = ", ".join(f"{quoted(name)} is {values[name].type}" for name in names)
        error = InferenceError(f"{text}; {shown}" if shown else text)
    else:
        error = (UndefinedError if isinstance(error, UndefinedError) else MalformedError)(text)
    vars(error).update(has_place=True, origin=place(node))
    return error
