"""Shape rules that sum products over shared axes."""

import collections
import re

from typeir._sizes.dims import Dimension
from typeir._sizes.shapes import Shape, ShapeLike, brief_shape
from typeir._support.errors import InferenceError, InvalidTypeError, brief
from typeir.shapes._operator import Operator
from typeir.shapes._sizes import Sizes

_SUBSCRIPTS = re.compile(r"([a-zA-Z]*)(?:(\.\.\.)([a-zA-Z]*))?")


def matmul(a: ShapeLike | None, b: ShapeLike | None, *, sizes: Sizes | None = None) -> Shape | None:
    """Return the shape of `a @ b`, for vectors, matrices and batches of them.

    Raises `InferenceError` if the inner sizes differ, or the batches do not broadcast.

    >>> print(*matmul(("B", "S", 64), (64, 10)))
    B S 10
    """
    with Operator("matmul", sizes) as op:
        left, right = op.shape(a), op.shape(b)
        if () in (left, right):
            raise InferenceError("an operand has rank 0, and needs at least one axis")
        if left is None or right is None:
            return None
        inner = -min(len(right), 2)
        if left[-1] != right[inner] or left[-1] is None:
            where = f"on axis -1 of {brief_shape(left)} and axis {inner} of {brief_shape(right)}"
            op.merge(left[-1], right[inner], where)
        batch = op.broadcast(left[:-2], right[:-2]) or ()
        return op.result([*batch, *left[-2:-1], *right[1:][-1:]])


def einsum(equation: str, *shapes: ShapeLike | None, sizes: Sizes | None = None) -> Shape | None:
    """Return the shape of `numpy.einsum(equation, ...)`. A letter broadcasts between operands.

    Raises `InvalidTypeError` for a malformed equation, and `InferenceError` if a shape misfits it.
    """
    with Operator("einsum", sizes) as op:
        inputs, (before, dots, after) = _read(equation)
        if len(inputs) != len(shapes):
            cause = f"{brief(equation)} has {len(inputs)} operands"
            raise InferenceError(f"{cause}, and the number of shapes is {len(shapes)}")
        met: dict[str, list[Shape | None]] = collections.defaultdict(list)
        for subscripts, shape in zip(inputs, shapes, strict=True):
            for label, part in _labelled(op, subscripts, op.shape(shape)).items():
                met[label].append(part)
        known = {x: op.at(f"on the axis {x}", op.broadcast, *parts) for x, parts in met.items()}
        batch = known.get("...", ())
        if batch and not dots:
            raise InferenceError(f"the output needs ... for the axes {brief_shape(batch)}")
        if dots and batch is None:
            return None
        return op.result(size for x in (*before, dots, *after) for size in known.get(x) or ())


def _labelled(
    op: Operator, subscripts: tuple[str, ...], shape: Shape | None
) -> dict[str, Shape | None]:
    """Return what each letter, and `...`, stands for in one operand."""
    before, dots, after = subscripts
    letters = before + after
    if shape is None:
        return {**dict.fromkeys(letters, (None,)), **({dots: None} if dots else {})}
    if len(shape) < len(letters) or (len(shape) > len(letters) and not dots):
        raise InferenceError(f"{brief(''.join(subscripts))} does not fit {brief_shape(shape)}")
    end = len(shape) - len(after)
    sizes: dict[str, Dimension] = {}
    for letter, size in zip(letters, shape[: len(before)] + shape[end:], strict=True):
        if letter in sizes:
            size = op.merge(sizes[letter], size, f"on the axis {letter}")
        sizes[letter] = size
    return {"...": shape[len(before) : end], **{x: (size,) for x, size in sizes.items()}}


def _read(equation: str) -> tuple[list[tuple[str, ...]], tuple[str, ...]]:
    """Return the letters before `...`, the dots, and the letters after, for inputs and output."""
    if not isinstance(equation, str):
        raise InvalidTypeError(f"expected an equation such as 'ij,jk->ik', got {brief(equation)}")
    inputs, arrow, output = "".join(equation.split()).partition("->")
    counts = collections.Counter(filter(str.isalpha, inputs))
    if not arrow:
        once = sorted(letter for letter, count in counts.items() if count == 1)
        output = "".join(["..." if "." in inputs else "", *once])
    terms = []
    for term in (*inputs.split(","), output):
        if not (match := _SUBSCRIPTS.fullmatch(term)):
            raise InvalidTypeError(f"expected letters and at most one ..., got {brief(term)}")
        terms.append(match.groups(""))
    for letter, count in collections.Counter(filter(str.isalpha, output)).items():
        if count > 1 or letter not in counts:
            fault = "twice" if count > 1 else "but no operand does"
            raise InvalidTypeError(f"the output of {brief(equation)} has {letter} {fault}")
    return terms[:-1], terms[-1]
