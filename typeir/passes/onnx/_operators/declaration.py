"""How a built-in rule is declared.

A rule takes a `Node` and the `Value` of each input. For each output it gives a shape, an `Output`
or a `Value`, in a list if they differ. It ignores what may be unknown: reading a rank or an item
that is not known raises `NotKnownError`, and the engine then gives tensors of unknown shape.

It requires all that onnxruntime checks of the sizes, or else leaves a gap. The engine does
that for it if a rank or a size of a result is unknown, or an input that it does not take has
several items.
"""

from collections.abc import Callable, Sequence
from typing import Any, Final, NamedTuple, TypeVar

from typeir.passes.onnx._call import UNCHECKED, Node

Function = TypeVar("Function", bound=Callable[..., Any])


class Rule(NamedTuple):
    """A rule, and what the engine must know of it."""

    function: Callable[..., Any]
    takes: Sequence[int] | None = None
    """The places of the inputs that it is passed, if not all. One that is omitted is None."""
    keeps_rank: bool = False
    """Whether each output has the rank of the first input, even if nothing else is known."""
    keeps_items: bool = False
    """Whether its result is its first input, the very same, whenever their types are equal."""
    is_random: bool = False
    """Whether two runs on the same values may differ."""
    is_partial: bool = False
    """Whether onnxruntime checks more of the sizes than it requires, or cannot be asked."""
    needs_items: bool = False
    """Whether it is partial only for an input that is empty."""
    has_graphs: bool = False
    """Whether it enters subgraphs, for which it takes the `Scope` as its first argument."""
    schema: Callable[[], Any] | None = None
    """What gives the `Schema` of an operator that ONNX does not define."""


RULES: Final[dict[tuple[str, str], Rule]] = {}


def rule(names: str, *, domain: str = "", **traits: Any) -> Callable[[Function], Function]:
    """Declare the rule of the operators that `names` lists, with spaces between them."""

    def declare(function: Function) -> Function:
        RULES.update({(domain, name): Rule(function, **traits) for name in names.split()})
        return function

    return declare


def partial_if(call: Node, is_unusual: object) -> None:
    """Leave a gap at one node, as `is_partial` does at each."""
    if is_unusual:
        call.sizes.drop(UNCHECKED)
