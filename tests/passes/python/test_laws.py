"""Both laws on random programs with loops and branches, against real runs at sizes from 0."""

from random import Random

import pytest
from hypothesis import example, given, settings, strategies as st

from tests.passes.python.running import check_everywhere
from typeir import Dim, Tensor, float32, int64

ARGUMENTS = Tensor(float32, ("N",)), Tensor(float32, ("M",)), Tensor(int64, ("N", "M")), Dim("K")


class Writer:
    """Writes `f(x, y, a, k)`. The variables x, y and z hold vectors, and c and k integers."""

    def __init__(self, random):
        self.random, self.indices = random, []

    def pick(self, *options):
        option = self.random.choice(options)
        return option() if callable(option) else option

    def name(self):
        return self.pick("x", "y", "z")

    def integer(self):
        turns = [text for i in self.indices for text in (i, i, f"{i} + 1", f"k - {i}")]
        return self.pick(
            *turns, "0", "1", "2", "-1", "k", "c", lambda: f"len({self.name()})", "len(xs)"
        )

    def vector(self):
        name, n = self.name, self.integer
        return self.pick(
            name,
            lambda: f"{name()} + {name()}",
            lambda: f"{name()} * {self.pick('2', 's', 's', 'np.sqrt(2)')}",
            lambda: f"{name()}[{n()}:]",
            lambda: f"{name()}[:{n()}]",
            lambda: f"{name()}[::2]",
            lambda: "{0}[{0} > 0]".format(name()),
            lambda: f"np.concatenate([{name()}, {name()}[:2]])",
            lambda: f"np.concatenate([{name()}, y[:1]])",
            lambda: f"np.zeros({n()}, np.float32)",
            lambda: self.pick(f"a[{n()}]", f"a[:, {n()}]", f"a @ {name()}", "a.sum(0)"),
            lambda: self.pick(f"xs[{n()}]", "xs[-1]", "box['v']", f"g({name()}, {n()})"),
            lambda: f"np.array([{name()}[j] for j in range({n()})])",
        )

    def test(self):
        relation = self.pick("<", ">", "==", "!=", "<=")
        sizes = lambda: f"{self.integer()} {relation} {self.integer()}"  # noqa: E731
        return self.pick(
            *[sizes] * 4,
            lambda: f"{self.name()}.sum() > 0",
            lambda: f"{self.test()} {self.pick('and', 'or')} {self.test()}",
        )

    def simple(self):
        name, n = self.name, self.integer
        jumps = ["break", "continue"] if self.indices else []
        return self.pick(
            *[lambda: f"{name()} = {self.vector()}"] * 6,
            lambda: f"{name()}[{n()}] = 1",
            lambda: f"{name()}[:] = {self.vector()}",
            lambda: f"s = s + {name()}[{n()}]",
            lambda: self.pick("c += 1", f"c = {n()}", "c += 2", "c -= 1"),
            lambda: f"{self.pick('xs', 'ys')}.append({name()})",
            lambda: self.pick("ys = xs", "ys = [z]", f"box['v'] = {name()}", "x, y = y, x"),
            lambda: self.pick(f"assert {self.test()}", f"if {self.test()}: raise ValueError"),
            lambda: f"if {self.test()}: {self.pick(*jumps * 2, 'return x')}",
        )

    def block(self, depth):
        lines = [line for _ in range(self.random.randint(1, 3)) for line in self.statement(depth)]
        return [f"    {line}" for line in lines]

    def statement(self, depth):
        kind = (
            "simple"
            if depth == 3
            else self.pick("simple", "simple", "simple", "if", "for", "while")
        )
        if kind == "simple":
            return [self.simple()]
        if kind == "if":
            other = ["else:", *self.block(depth + 1)] if self.random.random() < 0.5 else []
            return [f"if {self.test()}:", *self.block(depth + 1), *other]
        i = f"i{depth}"
        ends = self.pick("k", "k", "len(a)", "2", "1, k", "k - 1, -1, -1", *self.indices)
        head = [f"for {i} in range({ends}):"]
        if kind == "while":
            head = [f"{i} = 0", f"while {i} < {self.pick('k', 'len(a)')}:", f"    {i} += 1"]
        self.indices.append(i)
        body = self.block(depth + 1)
        self.indices.pop()
        return head + body

    def program(self):
        start = "z = x", "c = 0", "s = 0.0", "xs = [x]", "ys = [y]", "box = {'v': y}"
        lines = ["def g(v, n):", "    if n > len(v):", "        return v", "    return v[n:]"]
        lines += ["def f(x, y, a, k):", *(f"    {line}" for line in start)]
        end = ["    w = xs[-1]", "    u = box['v']", "    q = np.zeros(len(ys))", "    return z"]
        return "\n".join([*lines, *self.block(0), *self.block(0), *end])


def check_program(seed):
    source = Writer(Random(seed)).program()
    print(source)
    result = check_everywhere(source, *ARGUMENTS, values=(0, 1, 2, 4))
    return result and result.sizes.complete


@settings(max_examples=25)
@given(st.integers(0))
@example(237)  # A size is negative where no run gets to.
@example(250)  # Neither arm of a branch can be reached.
def test_both_laws_hold(seed):
    check_program(seed)


@pytest.mark.large
def test_both_laws_hold_on_many_programs():
    results = list(map(check_program, range(200)))
    assert results.count(True) >= 80
