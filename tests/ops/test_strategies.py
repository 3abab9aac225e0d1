"""Drawn calls and programs, against the real systems and against libraries with seeded faults."""

import functools

import pytest
from hypothesis import HealthCheck, Phase, find, given, settings, strategies as st

import typeir as ti
from tests.ops.peers import MODULES, SKIPPED, agree, efforts, namespace, theirs
from tests.ops.test_shapes import fits
from tests.passes.python.running import Program as Source
from typeir import Tensor, ops
from typeir.ops._running import Translated, type_in
from typeir.shapes import Sizes
from typeir.strategies import calls, programs, size_values


def drawn(strategy, count):
    found = []
    test = given(strategy)(lambda x: found.append(x))
    settings(max_examples=count, phases=[Phase.generate])(test)()
    return found


@efforts(60, 600, 2000, jax=20)
def test_a_valid_call_runs_with_the_foretold_type(system, count):
    found = drawn(calls(library := ops.LIBRARIES[system]), count)
    with namespace(system) as xp:
        reals = [theirs(xp, call.name, call.args, call.kwargs) for call in found]
    assert [(c, x) for c, x in zip(found, reals, strict=True) if not agree(c.result, x)] == []
    assert len(found) == count
    assert count < 2000 or len({call.name for call in found}) >= 0.9 * len(library.names)


@efforts(30, 200, 500, jax=10)
def test_an_invalid_call_raises(system, count):
    found = drawn(calls(ops.LIBRARIES[system], valid=False), count)
    assert {call.result for call in found} == {None}
    with namespace(system) as xp:
        assert [
            c for c in found if theirs(xp, c.name, c.args, c.kwargs) not in (None, SKIPPED)
        ] == []


@st.composite
def runs(draw, library):
    """Draw a program, sizes that meet its conditions, and if it can, sizes that do not."""
    program = draw(programs(library))
    bad = size_values(program.sizes, valid=False)
    return program, draw(size_values(program.sizes)), None if bad.is_empty else draw(bad)


def outcome(xp, program, values):
    try:
        return type_in(xp, program.run(xp, values))
    except Exception:
        return None


@efforts(10, 100, 500, jax=10)
def test_a_program_runs_exactly_at_the_sizes_that_meet_its_conditions(system, count):
    found, wrong = drawn(runs(ops.LIBRARIES[system]), count), []
    with namespace(system) as xp:
        for program, good, bad in found:
            program.sizes.check(good)
            if not fits(program.result, good, program.sizes, real := outcome(xp, program, good)):
                wrong.append((program, good, real))
            if bad and (real := outcome(xp, program, bad)):
                wrong.append((program, bad, real))
    assert wrong == []
    assert count < 100 or sum(bool(bad) for _, _, bad in found) >= count / 5


def test_pytorch_s_isin_takes_a_transposed_array():
    torch = pytest.importorskip("torch")
    x = torch.arange(4).reshape(2, 2)
    assert Translated(torch).isin(x + 2, x.mT).tolist() == [[True, True], [False, False]]


@efforts(10, 150, 1000)
def test_the_python_pass_gives_a_program_its_own_types(system, count):
    xp = pytest.importorskip(MODULES["array_api" if system == "torch" else system])
    for program in drawn(programs(library := ops.LIBRARIES[system]), count):
        source = Source(program.source, "program")
        result = source.infer(xp, *program.inputs.values(), library=library)
        is_list = isinstance(result.result, ti.List)  # `ops` gives a tuple for any sequence.
        found = ti.Tuple(result.result.elements) if is_list else result.result
        assert program.sizes.simplify(found) is program.result  # Equal sizes may have either name.


@pytest.mark.parametrize("name", ["allclose", "array_equal", "linalg.matrix_rank", "real"])
def test_a_program_gives_an_array_where_numpy_gives_a_python_scalar(name):
    np = pytest.importorskip("numpy")
    for program in drawn(programs(ops.numpy, [name], max_calls=1), 10):
        real = program.run(np, program.sizes.example({"N": 2, "M": 2, "K": 2}))
        result = Source(program.source, "program").infer(np, *program.inputs.values()).result
        assert ti.type_of(real).element is result.element is program.result.element


def test_programs_pass_the_default_health_checks():
    slow = [HealthCheck.too_slow]  # It depends on the machine.

    @settings(max_examples=30, suppress_health_check=slow)
    @given(programs(ops.numpy, max_calls=3))
    def test(program):
        assert 1 <= len(program.calls) <= 3
        assert str(program) == program.source
        assert program.sizes.complete

    test()


def test_sizes_on_both_sides_of_each_condition():
    sizes = Sizes({"N": (2, 100)})
    ti.shapes.reshape(("N", "M"), (-1, 4, "M"), sizes=sizes)
    sizes.require("M", "<=", 512)
    for values in drawn(size_values(sizes), 30):
        assert (values["N"] % 4, 2 <= values["N"] <= 100, 1 <= values["M"] <= 512) == (0, 1, 1)
    bad = drawn(size_values(sizes, valid=False), 60)
    assert all(values["N"] % 4 or not 1 <= values["M"] <= 512 for values in bad)
    assert 513 in {values["M"] for values in bad}
    assert size_values(Sizes(), valid=False).is_empty


def test_a_users_new_functions_are_drawn():
    def head(x, k, sizes):
        return ops.numpy.infer("getitem", x, slice(k), sizes=sizes)

    relu = ti.inference.Signature.parse("(Tensor[T,(*B)]) -> Tensor[T,(*B)] where T: Float")
    library = ops.Library("c").extend("mine", {"relu": relu, "head": head})
    for call in drawn(calls(library, ["relu"]), 5):
        assert call.args == (call.result,)
    for call in drawn(calls(library, ["head"]), 5):
        assert list(map(type, call.args)) == [Tensor, int]
    assert len(drawn(programs(library, ["relu", "head", "add"]), 5)) == 5


def test_a_store_runs_in_jax():
    with namespace("jax32") as xp:
        for program in drawn(programs(ops.jax32, ["setitem"], max_calls=1), 2):
            values = dict.fromkeys("NMK", 1) | program.sizes.example()
            assert outcome(xp, program, values) is ti.substitute(program.result, values)


def test_a_run_leaves_a_ufunc_and_its_methods_as_they_were():
    names = ["add", "add.reduce"]
    with namespace("numpy") as xp:
        for program in drawn(programs(ops.numpy, names), 20):
            values = dict.fromkeys("NMK", 1) | program.sizes.example()
            assert fits(program.result, values, program.sizes, outcome(xp, program, values))
        assert "reduce" not in getattr(xp.add, "__dict__", ())


def test_a_call_runs_only_at_fixed_sizes():
    x, one = Tensor(ti.int8, (1,)), ti.kernel.Literal(1)
    with namespace("numpy") as xp:
        assert ops.numpy.resolve("getitem", x, slice(one)).run(xp).shape == (1,)
        assert ops.numpy.resolve("getitem", x, ti.weak_int).run(xp).shape == ()
        with pytest.raises(ti.InvalidTypeError, match="must be fixed"):
            ops.numpy.resolve("zeros", (ti.Dim("N"),)).run(xp)


def test_an_unknown_name_is_refused_at_once():
    for strategy in calls, programs:
        with pytest.raises(ti.UnsupportedTypeError, match="did you mean matmul"):
            strategy(ops.numpy, ["matmull"])
        with pytest.raises(ti.InvalidTypeError, match="must be a string"):
            strategy(ops.numpy, 3)
        with pytest.raises(ti.InvalidTypeError, match="at least one"):
            strategy(ops.numpy, [])


def retyped(old, new):
    def fault(name, args, kwargs, sizes):
        t = ops.numpy.infer(name, *args, sizes=sizes, **kwargs)
        return Tensor(new, t.shape) if t.element is old else t

    return fault


def reshaped(change):
    def fault(name, args, kwargs, sizes):
        t = ops.numpy.infer(name, *args, sizes=sizes, **kwargs)
        return Tensor(t.element, change(t.shape))

    return fault


def ignoring(keyword):
    def fault(name, args, kwargs, sizes):
        rest = {key: x for key, x in kwargs.items() if key != keyword}
        return ops.numpy.infer(name, *args, sizes=sizes, **rest)

    return fault


def unguarded(name, args, kwargs, sizes):
    return ops.numpy.infer(name, *args, sizes=sizes and sizes.copy(), **kwargs)


def too_strict(name, args, kwargs, sizes):
    for size in getattr(args[0], "shape", ()):
        sizes.require(size, ">=", 1)
    return ops.numpy.infer(name, *args, sizes=sizes, **kwargs)


FAULTS = {
    "sum": retyped(ti.uint64, ti.int64),
    "mean": retyped(ti.float32, ti.float64),
    "square": retyped(ti.int8, ti.bool_),
    "sqrt": retyped(ti.float16, ti.float32),
    "argmin": retyped(ti.int64, ti.int32),
    "divide": retyped(ti.float64, ti.float32),
    "fft.fft": retyped(ti.complex64, ti.complex128),
    "stack": reshaped(lambda shape: shape[::-1]),
    "diff": reshaped(lambda shape: tuple(size + 1 for size in shape)),
    "outer": reshaped(lambda shape: shape[::-1]),
    "tile": reshaped(lambda shape: shape[:2]),
    "prod": ignoring("keepdims"),
    "concat": ignoring("axis"),
    "diagonal": ignoring("offset"),
    "max": unguarded,
    "matmul": unguarded,
    "add": unguarded,
    "linalg.inv": unguarded,
    "cumsum": too_strict,
    "flip": too_strict,
}


def misleads(xp, program):
    """Whether a run departs from the types, at any sizes from 0 to 2 that are all alike but one."""
    names = sorted(
        {name for t in program.inputs.values() for name in getattr(t.size, "symbols", ())}
    )
    cases = [dict.fromkeys("NMKLPQ", 2) | {name: n} for name in names or "N" for n in (0, 1, 3)]
    return not all(
        fits(program.result, values, program.sizes, outcome(xp, program, values))
        for values in cases
    )


@pytest.mark.parametrize(
    "name", [pytest.param(k, marks=[pytest.mark.large] * (k != "max")) for k in FAULTS]
)
def test_a_seeded_fault_is_found_and_shrinks_to_one_call(name):
    def function(*args, sizes, **kwargs):
        return FAULTS[name](name, args, kwargs, sizes)

    library = ops.numpy.extend("faulty", {name: function})
    strategy = programs(library, [name, "negative", "multiply", "expand_dims"], max_calls=4)
    with namespace("numpy") as xp:
        program = find(
            strategy, functools.partial(misleads, xp), settings=settings(max_examples=500)
        )
    assert [call.name for call in program.calls] == [name]
