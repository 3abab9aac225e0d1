"""Random programs of shape rules, loops and branches, to type and to run with NumPy."""

import contextlib
import operator

import numpy as np

from typeir import Dim, Tensor, broadcast_shapes, int64, shapes

NAMES = "N", "M", "K"
COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
SIZES = [
    "N",
    "M",
    "K",
    "N",
    "M",
    "K",
    "N",
    "M",
    "1",
    "1",
    "2",
    "3",
    "N+1",
    "2*M",
    "N*M",
    "K//2",
    "min(M,2)",
]


def _indices(*shape):
    return np.zeros(shape, int)


def _assigned(x, key, value):
    x[key] = value
    return x


REAL = {
    "broadcast": lambda a, b: a + b,
    "index": lambda x, key: np.asarray(x[key]),
    "assign": _assigned,
    "concat": lambda a, b, axis: np.concatenate([a, b], axis),
    "stack": lambda a, b, axis: np.stack([a, b], axis),
    "matmul": lambda a, b: np.asarray(a @ b),
    "reshape": lambda x, target: x.reshape(target),
    "broadcast_to": lambda x, target: np.broadcast_to(x, target).copy(),
    "squeeze": np.squeeze,
    "transpose": np.transpose,
    "reduce": lambda x, axis: np.asarray(x.sum(axis)),
    "split": lambda x, count: np.split(x, count)[0],
    "tile": np.tile,
    "new": np.zeros,
    "indices": _indices,
    "S": slice,
}


def typed(sizes):
    """Return the same functions, on shapes."""
    rules = {
        name: getattr(shapes, name) for name in REAL if name != "split" and hasattr(shapes, name)
    }
    rules |= {
        "broadcast": broadcast_shapes,
        "concat": lambda a, b, axis, sizes: shapes.concat([a, b], axis, sizes=sizes),
        "stack": lambda a, b, axis, sizes: shapes.stack([a, b], axis, sizes=sizes),
        "split": lambda x, count, sizes: shapes.split(x, count, sizes=sizes)[0],
    }
    bound = {name: lambda *x, rule=rule: rule(*x, sizes=sizes) for name, rule in rules.items()}
    plain = {"new": tuple, "indices": lambda *shape: Tensor(int64, shape), "S": slice}
    return bound | plain | {"min": Dim.min, "max": Dim.max} | {name: Dim(name) for name in NAMES}


def new(random, rank=None):
    rank = random.choice([1, 1, 2, 2, 3]) if rank is None else rank
    return f"new(({''.join(size + ',' for size in random.choices(SIZES, k=rank))}))"


def key(random, integers):
    def end():
        return random.choice([None, None, *integers])

    def item():
        return random.choice([
            *[f"S({end()}, {end()}, {random.choice([None, None, None, 2, -1])})"] * 3,
            *[random.choice(integers)] * 2,
            random.choice(["None", "...", "[0, 1]", f"indices({random.choice(SIZES)})"]),
        ])  # fmt: skip

    return f"({''.join(item() + ',' for _ in range(random.choice([1, 1, 2])))})"


def call(random, operands):
    """Return the text of a call on some of these operands."""
    a, b = (random.choice([*operands[-2:] * 2, *operands, new(random)]) for _ in range(2))
    integers = ["0", "1", "2", "-1", "-2", *NAMES, "N-1", "-M"]
    target = f"({random.choice(SIZES)}, {random.choice([*SIZES, *['-1'] * 20])})"
    axis = random.choice([0, 0, -1])
    return random.choice([
        *[f"broadcast({a}, {b})"] * 4,
        *[f"index({a}, {key(random, integers)})"] * 3,
        f"assign({a}, {key(random, integers)}, {b})",
        f"concat({a}, {b}, {axis})",
        f"stack({a}, {b}, {axis})",
        f"matmul({a}, {b})",
        f"reshape({a}, {target})",
        f"broadcast_to({a}, {new(random, 3)[3:]})",
        f"squeeze({a}, ({axis},))",
        f"transpose({a})",
        f"reduce({a}, ({axis},))",
        f"split({a}, 2)",
        f"tile({a}, 2)",
    ])  # fmt: skip


def nest(random, indices=(), depth=0):
    """Return statements: the text of a call, or a loop or a branch with its own statements."""
    integers = [*NAMES, "0", "1", "2", "N-1", "M+1"]
    for i in indices:
        integers += [i] * 4 + [f"{i}+1", f"{i}-1", f"2*{i}", f"N-{i}", f"{i}//2", f"-{i}"]
    a, b = random.choices(integers, k=2)
    if depth == 3 or (depth and random.random() < 0.45):
        x, y = new(random, 1), new(random, 1)
        return random.choice([
            *[f"index({x}, {a})"] * 4,
            f"index({x}, {a}+{b})",
            f"matmul(index({x}, S({a})), index({y}, S({random.choice([a, a, b])})))",
            f"broadcast(index({x}, S({a}, None)), {y})",
            f"broadcast({x}, {y})",
            f"matmul({x}, {y})",
        ])  # fmt: skip
    if random.random() < 0.4:
        head = "if", a, random.choice(list(COMPARISONS)), b
    else:
        start, step = random.choice([("0", 1)] * 4 + [(b, 1), (b, -1), ("0", 2), ("-2", 1)])
        indices = (*indices, f"i{depth}")
        head = indices[-1], start, a, str(step)
    return head, [nest(random, indices, depth + 1) for _ in range(random.choice([1, 1, 2]))]


def run_nest(statement, scope):
    if isinstance(statement, str):
        eval(statement, scope)
        return
    (name, a, b, c), body = statement
    if name == "if":
        turns = [None] * COMPARISONS[b](eval(a, scope), eval(c, scope))
    else:
        turns = range(*(eval(x, scope) for x in (a, b, c)))
    for scope[name] in turns:
        for inner in body:
            run_nest(inner, scope)


def type_nest(statement, scope, sizes):
    if isinstance(statement, str):
        eval(statement, scope)
        return
    (name, a, b, c), body = statement
    with contextlib.ExitStack() as stack:
        if name == "if":
            stack.enter_context(sizes.branch(eval(a, scope), b, eval(c, scope)))
        else:
            scope[name] = stack.enter_context(sizes.loop(*(eval(x, scope) for x in (a, b, c))))
        for inner in body:
            type_nest(inner, scope, sizes)
