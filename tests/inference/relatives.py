"""Types that resemble each other. The bounds of unrelated ones are nearly always Any and Never."""

from hypothesis import strategies as st

import typeir as ti
from tests.strategies import types

_STAND_INS = [ti.AnyType(), ti.Never(), ti.Number(), ti.Float(), ti.float32, ti.int8, ti.weak_int]


def _changed(t, random, stand_ins):
    """Return a type like `t`, in which each part may be vaguer, sharper or another."""
    changes = [lambda: random.choice(stand_ins), lambda: type(t)()]
    if isinstance(t, ti.Tuple | ti.List):
        parts = t.children or (ti.int8,)
        changes += [
            lambda: type(t)(repeated=parts[0]),
            lambda: type(t)(parts[1:]),
            lambda: type(t)(parts),
        ]
    if isinstance(t, ti.Tensor):
        shape = [random.choice([size, size, None, 3, "N"]) for size in t.shape or ()]
        layout = random.choice([t.layout, None, "NC"])
        changes += [
            lambda: ti.Tensor(t.element, shape, layout),
            lambda: ti.Ref(t.element, shape, layout),
            lambda: type(t)(t.element),
        ]
    try:
        if random.random() < 0.3:
            return random.choice(changes)()
        return t.map_children(lambda child: _changed(child, random, stand_ins))
    except TypeError:  # The class has no such type.
        return t


def relatives(count, types=types, stand_ins=()):
    def family(t, random):
        return [_changed(t, random, [*_STAND_INS, *stand_ins]) for _ in range(count)]

    return st.builds(family, types, st.randoms(use_true_random=True)) | st.tuples(*[types] * count)
