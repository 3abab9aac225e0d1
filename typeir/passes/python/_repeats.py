"""Calls that repeat an earlier one, as the layers of a network do, and so need not be run."""

from typing import Final

from typeir import Dim, Number
from typeir.passes.python import _arrays as arrays, _values as v
from typeir.passes.python._machine import Arm, Machine
from typeir.passes.python._values import Array, Box, Value

_MAX_PARTS: Final = 200


def once(m: Machine, closure: v.Closure, arguments: dict[str, Value], run: Arm) -> Value:
    """Run a call, unless one on the same types had no effect and learnt nothing from its data."""
    can_repeat = closure.born < 0 and not (m.nest or m.has_changed_inputs)
    if not (can_repeat and (outline := _outline(arguments))):
        return run()
    key = closure, *outline
    if earlier := m.recall(key):
        t, log, has_stores = earlier
        m.log += log
        if has_stores:
            arrays.overwrite(m)
        return arrays.new_array(m, t)
    mark, names = m.mark(), m.names_used
    result = run()
    written = m.written_since(mark) - {m.known}
    is_new = _is_plain(result) and result.scope is m.scope and result.born > mark[2]
    if is_new and names == m.names_used and written <= {m.epochs}:
        m.write(m.known, key, (result.type, m.log[mark[1] :], bool(written)))
    return result


def _is_plain(x: Value) -> bool:
    """Whether a value is an array of whose contents nothing is ever known."""
    return type(x) is Array and bool(x.type.rank) and arrays.kind_of(x) is float


def _outline(arguments: dict[str, Value]) -> list[object] | None:
    """Return all that a call can tell of some arguments, or None if that is much or not plain."""
    parts: list[Value] = [arguments]
    key: list[object] = []
    places: dict[int, int] = {}
    for x in parts:
        if _is_plain(x):
            key += x.type, places.setdefault(id(x), len(places))
        elif type(x) is Box and x.host is None and not x.is_summary:
            key += x.cls, places.setdefault(id(x), len(places))
            parts.append(x.slots)
        elif isinstance(x, tuple | dict) and len(parts) + len(x) < _MAX_PARTS:
            key += type(x), tuple(x) if isinstance(x, dict) else len(x)
            parts += x.values() if isinstance(x, dict) else x
        elif isinstance(x, Dim | Number | v.Namespace | int | float | str | None):
            key += type(x), x
        else:
            return None
    return key
