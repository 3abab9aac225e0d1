"""Each limit, at each way in. `python -m tests.limits` tries them all under a cap of 1 GB.

It fails if a size at a limit is refused or one past it is not, and prints how long refusals took.
"""

import functools
import json
import resource
import time

import typeir as ti
from tests.user_types import Box
from typeir import Dim, List, Tensor, Tuple, int8, parse, type_of
from typeir.dialects import mlir
from typeir.inference import Signature

TEXT = 16 << 20


def nested(wrap, depth, start=int8):
    return functools.reduce(lambda inner, _: wrap(inner), range(depth), start)


def doubled(depth):
    return nested(lambda t: Tuple([t, List([t])]), depth)


def shared_tuples(depth):
    return nested(lambda value: (value, value), depth, 1)


def long_lists(empty, count):
    length = 900_000 if count > 4 * 10**6 else 9
    return ",".join([f"{empty[:-1]}{'i8,' * length}i8{empty[-1]}"] * 5)


def terms(count):
    return "+".join(f"N{index}" for index in range(count))


# By the limit's words: the greatest size that is allowed, and each way to reach it. A way takes
# the size, and gives a function and its arguments, which are built before the clock starts.
LIMITS = {
    "64 levels": (64, {
        "constructor": lambda n: (Tuple, [nested(lambda t: Tuple([t]), n - 1)]),
        "parse": lambda n: (parse, "List[" * n + "i8" + "]" * n),
        "mlir": lambda n: (mlir.read, "tuple<" * n + "i8" + ">" * n),
        "signature": lambda n: (Signature.parse, f"(T) -> {'List[' * (n - 1)}T{']' * (n - 1)}"),
        "type_of": lambda n: (type_of, nested(lambda x: [x], n, 1)),
    }),
    "64": (64, {
        "constructor": lambda n: (Tensor, int8, [1] * n),
        "parse": lambda n: (parse, f"Tensor[i8,({'1,' * n})]"),
        "mlir": lambda n: (mlir.read, f"tensor<{'1x' * n}i8>"),
    }),
    "1,000,000 elements": (10**6, {
        "constructor": lambda n: (List, [int8] * n),
        "parse, as a run": lambda n: (parse, f"List[i8*{n}]"),
        "parse, with a last comma": lambda n: (parse, f"Tuple[Class[','],List[{'i8,' * n} ]]"),
        "mlir": lambda n: (mlir.read, f"tuple<{'i8,' * (n - 1)}i8>"),
        "type_of": lambda n: (type_of, [1] * n),
        "a user's field": lambda n: (Box, (1,) * n),
        "a user's field, shared": lambda n: (Box, shared_tuples(18 if n <= 10**6 else 40)),
    }),
    "4,000,000 elements": (4 * 10**6, {
        "parse": lambda n: (parse, f"Tuple[{'List[i8*799999],' * 4}List[i8*{n - 3_200_001}]]"),
        # Only the refusal is at full size: reading so many takes a quarter of a minute.
        "parse, one by one": lambda n: (parse, f"Tuple[{long_lists('List[]', n)}]"),
        "mlir": lambda n: (mlir.read, f"tuple<{long_lists('tuple<>', n)}>"),
    }),
    "16 MB": (TEXT, {
        "parse": lambda n: (parse, "i8".rjust(n)),
        "mlir": lambda n: (mlir.read, "i8".rjust(n)),
        "signature": lambda n: (Signature.parse, "() -> i8".rjust(n)),
        "pretty": lambda n: (ti.pretty, Box(("x" * 9999,) * (9 if n <= TEXT else 10**5))),
        "str": lambda n: (str, ti.Class("x" * (n - len("Class[]")))),
        **{
            f"{f.__name__}, shared": lambda n, f=f: (f, doubled(12 if n <= TEXT else 32))
            for f in (str, repr, ti.pretty)
        },
    }),
    "2**63 - 1": (2**63 - 1, {
        "constructor": lambda n: (Tensor, int8, [n]),
        "a Dim": lambda n: (Tensor, int8, [Dim("N") + n]),
        "parse": lambda n: (parse, f"Tensor[i8,({n})]"),
        "mlir": lambda n: (mlir.read, f"tensor<{n}xi8>"),
    }),
    "1,024 terms": (1024, {
        "arithmetic": lambda n: (Dim("M").__add__, parse(f"Tensor[i8,({terms(n - 1)})]").size),
        "parse": lambda n: (parse, f"Tensor[i8,({terms(n)})]"),
    }),
}  # fmt: skip


def seconds_to_refuse(limit, function, *arguments):
    start = time.process_time()
    try:
        function(*arguments)
    except ti.TypeIRError as error:
        if f"past the limit of {limit}" in str(error):
            return time.process_time() - start
        raise
    raise AssertionError(f"{function} took what is past the limit of {limit}")


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
    times = {}
    for limit, (size, ways) in LIMITS.items():
        for name, way in ways.items():
            function, *arguments = way(size)
            function(*arguments)
            times[f"{limit}, {name}"] = seconds_to_refuse(limit, *way(size + 1))
    print(json.dumps(times))
