"""`typeir infer`."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.passes.onnx import deployed
from tests.passes.onnx.graphs import SQUEEZE, model_of
from tests.passes.onnx.runtime import session_of
from typeir.cli import main

onnx = pytest.importorskip("onnx")
np = pytest.importorskip("numpy")

TABLE = np.arange(64, dtype="float32").reshape(16, 4)


def save(path, inputs, body, outputs="float[] y", **weights):
    model = model_of(inputs, body, outputs)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(w, n) for n, w in weights.items())
    onnx.save(model, path)
    return model


@pytest.fixture(autouse=True)
def model(shell):
    """It adds a table of 16 positions to its input."""
    body = "n = Shape<start=1, end=2>(x) p = Slice(table, zero, n) y = Add(x, p)"
    return save("m.onnx", "float[batch,seq,4] x", body, table=TABLE, zero=np.array([0]))


@pytest.fixture
def external(model):
    os.mkdir("in")
    os.mkdir("out")
    onnx.save(model, "in/m.onnx", save_as_external_data=True, location="data", size_threshold=0)


def section(text, title):
    return re.findall(r"  (.*)\n", re.search(rf"^{title}\n((  .*\n)*)", text, re.M)[1])


def runs(path):
    (y,) = session_of(path).run(None, {"x": np.zeros((2, 3, 4), "float32")})
    return (y == TABLE[:3]).all()


def test_the_report(shell):
    assert shell.output("infer m.onnx").splitlines() == [
        *("inputs", "  x  Tensor[Float32,(batch,seq,4)]"),
        *("outputs", "  y  Tensor[Float32,(batch,seq,4)]"),
        *("assumed", "  batch >= 1, seq >= 1"),
        *("conditions", "  seq <= 16  Add node 'y'"),
        *("complete", "  yes"),
        *(
            "memory",
            "  weights  264 bytes",
            "  peak     not known, as the size of 'x' has no bound",
        ),
    ]
    assert "p      Tensor[Float32,(seq,4)]" in section(shell.output("infer m.onnx --all"), "values")


def test_json(shell):
    facts = shell.facts("infer m.onnx")
    assert facts.pop("types")["p"] == "Tensor[Float32,(seq,4)]"
    assert facts == {
        **{"conditions": ["seq <= 16"], "origins": ["Add node 'y'"], "complete": True, "gaps": []},
        **{"unknown": [], "contradicted": {}, "peak_memory": None},
    }


@pytest.mark.parametrize(("flags", "length"), [("--dim seq=3", 3), ("--dim seq=1..9", 9), ("", 16)])
def test_the_peak_once_every_size_has_a_bound(shell, flags, length):
    command, size = f"infer m.onnx --dim batch=2 {flags}", (2 + 1 + 2) * length * 4 * 4
    assert shell.facts(command)["peak_memory"] == size
    assert (
        section(shell.output(command), "memory")[1] == f"peak     {size:,} bytes, at Add node 'y'"
    )


@pytest.mark.parametrize(
    ("settings", "shape"),
    [
        (["batch=8", "seq=2"], "8,2,4"),
        (["seq=2*h"], "batch,2*h,4"),
        (["batch=(H+1)//2"], "(H+1)//2,seq,4"),
        (["batch=(a)*(b)"], "a*b,seq,4"),
        (["x:0=N"], "N,seq,4"),
        (["X:0=N", "SEQ=2"], "N,2,4"),
        (["batch=n", "seq=N", "N=2"], "n,2,4"),
        (["x : -2 = 3"], "batch,3,4"),
        (["x=N,3,4"], "N,3,4"),
        ([" x = [N, 3, 4] "], "N,3,4"),
        (["x=(min(N,2),3,4)", "N=7"], "2,3,4"),
    ],
)
def test_setting_sizes(shell, settings, shape):
    flags = " ".join(f"--dim '{setting}'" for setting in settings)
    assert shell.facts(f"infer m.onnx {flags}")["types"]["y"] == f"Tensor[Float32,({shape})]"


@pytest.mark.parametrize(
    ("flags", "assumed", "condition"),
    [
        ("--dim seq=2..8", "batch >= 1, 2 <= seq <= 8", "none"),
        ("--dim 'x:1 = .. 8'", "batch >= 1, 1 <= seq <= 8", "none"),
        ("--dim n=0.. --dim batch=n", "seq >= 1", "seq <= 16  Add node 'y'"),
    ],
)
def test_bounding_sizes(shell, flags, assumed, condition):
    text = shell.output(f"infer m.onnx {flags}")
    assert (section(text, "assumed"), section(text, "conditions")) == ([assumed], [condition])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("absent", "cannot read 'absent': No such file"),
        (".", "cannot read '.': Is a directory"),
        ("text", "'text' is no ONNX model"),
        ("empty", "holds no graph, so 'empty' is no ONNX model"),
        ("huge", "'huge' is no ONNX model"),
        ("m.onnx --dim seq=17", "Add node 'y'"),
        ("m.onnx --dim seq=17..", "Add node 'y'"),
        ("m.onnx --dim N=1", "fits none of the inputs: 'x' Tensor[Float32,(batch,seq,4)]"),
        ("m.onnx --dim x=n,N,4 --dim N=1 --dim N=2", "fits none of the inputs"),
        ("m.onnx --dim x=ab,AB,4 --dim Ab=1", "fits none of the inputs"),
        ("m.onnx --dim N=1..", "fits none of the inputs"),
        ("m.onnx --dim batch", "is not like batch=8"),
        ("m.onnx --dim batch=-1", "cannot be negative"),
        ("m.onnx --dim batch=1.5", "expected a dimension"),
        ("m.onnx --dim batch=1,2", "gives 2 sizes for one"),
        ("m.onnx --dim x:3=1", "names no axis of"),
        ("m.onnx --dim x:2=1..", "an axis without a name"),
        ("m.onnx --dim seq=5..2", "an empty range"),
        ("m.onnx --dim seq=1..n", "no range like"),
        ("m.onnx --output absent/out.onnx", "cannot write 'absent/out.onnx': No such file"),
    ],
)
def test_refusals(shell, words, cause):
    Path("text").write_text("no model")
    Path("empty").touch()
    with open("huge", "wb") as file:
        file.truncate(1 << 31)
    assert cause in shell.refusal(f"infer {words}")


@pytest.mark.parametrize("declared", ["int64", "int64[1]"])
def test_a_number_is_no_shape_for_an_input_of_one_item(shell, declared):
    save("m.onnx", f"{declared} sr", "y = Cast<to=1>(sr)")
    assert "sets a shape, not a value" in shell.refusal("infer m.onnx --dim sr=16000")
    assert shell.facts("infer m.onnx --dim sr=[2]")["types"]["y"] == "Tensor[Float32,(2)]"


def test_a_number_is_for_the_size_that_shares_a_name_with_an_input(shell):
    save("m.onnx", "float[n,2] x, int64 n", "y = Neg(x)")
    types = shell.facts("infer m.onnx --dim n=5")["types"]
    assert (types["y"], types["n"]) == ("Tensor[Float32,(5,2)]", "Tensor[Int64,()]")


def test_declared_shapes_are_trusted_only_on_request(shell):
    save("m.onnx", "float[N,M] x", "y = my.Odd(x)", "float[N,8] y")
    assert shell.facts("infer m.onnx")["types"]["y"] == "Tensor[Float32]"
    facts = shell.facts("infer m.onnx --trust-declared --dim N=2 --dim M=3")
    assert facts["types"]["y"] == "Tensor[Float32,(2,8)]"


def test_nodes_in_any_order_have_the_same_memory(shell):
    save("b.onnx", "float[5] x", "y = Neg(a) a = Neg(x)")
    assert (
        section(shell.output("infer b.onnx"), "memory")[1] == "peak     40 bytes, at Neg node 'a'"
    )


def test_a_size_that_would_stop_the_model_from_loading_is_not_written(shell):
    save("m.onnx", "float[2,C] x", SQUEEZE.replace("AXIS", "1").replace("SOURCE", "x"))
    assert main(["infer", "m.onnx", "--dim", "C=4", "--output", "out.onnx"]) == 0
    assert "the input 'x' is written as Tensor[Float32,(2,?)]" in shell.capsys.readouterr().err
    (y,) = session_of("out.onnx", optimizes=True).run(None, {"x": np.ones((2, 4), "float32")})
    assert y.shape == (2, 4)


def test_a_model_that_its_types_would_make_too_large(shell, monkeypatch):
    before = Path("m.onnx").read_bytes()
    monkeypatch.setattr(onnx.checker, "MAXIMUM_PROTOBUF", len(before))
    assert "would pass 2 GB" in shell.refusal("infer m.onnx --output m.onnx")
    assert Path("m.onnx").read_bytes() == before


@pytest.mark.exhaustive
def test_a_model_just_under_2_gb(shell):
    model = save(
        "m.onnx", "float[N] x", " ".join(f"v{n} = Neg(x)" for n in range(99)) + " y = Neg(x)"
    )
    count = (1 << 31) - model.ByteSize() - 100
    model.graph.initializer.add(name="w", data_type=2, dims=[count], raw_data=bytes(count))
    onnx.save(model, "m.onnx")
    del model
    assert "would pass 2 GB" in shell.refusal("infer m.onnx --output out.onnx")
    assert os.listdir() == ["m.onnx"]


def test_only_the_strongest_condition_is_printed(shell):
    save("m.onnx", "float[1,1,?] x", "a = Conv(x, w) y = Conv(a, w)", w=np.ones((1, 1, 3), "f"))
    text = shell.output("infer m.onnx")
    assert section(text, "assumed") == ["_1 >= 1"]
    assert section(text, "conditions") == ["_1 >= 5  Conv node 'y'"]


def test_a_condition_on_data_is_not_complete(shell):
    body = "z = NonZero(x) k = Range(one, n, one) w = MatMul(z, k) y = Cast<to=1>(w)"
    save("m.onnx", "float[N] x, int64 n", body, one=np.array(1))
    assert shell.facts("infer m.onnx")["complete"] is False
    assert section(shell.output("infer m.onnx"), "complete") == [
        "no, because of",
        "MatMul node 'w': _1 == _2 rests on _1, which depends on data",
    ]


@pytest.mark.parametrize(
    ("flags", "nearest"),
    [
        ("--dim H=21", "--dim H=20"),
        ("--dim H=3..3", "--dim H=4"),
        ("--dim x=21,8", "--dim H=20"),
        ("--dim x:1=15 --dim H=4", "--dim x:1=16"),
    ],
)
def test_a_refused_size_comes_with_the_nearest_that_works(shell, flags, nearest):
    body = "a, b, c, d = Split(x) e, f, g, y = Split<axis=1>(a)"
    onnx.save(model_of("float[H,8] x", body, "float[] y", opset=13), "m.onnx")
    assert f"; the nearest that would do is {nearest}\n" in shell.refusal(f"infer m.onnx {flags}")
    assert shell.facts(f"infer m.onnx {nearest}")["complete"]


def test_an_empty_axis_that_works_is_left_alone(shell):
    save("m.onnx", "float[past,H] x", "a, y = Split<axis=1>(x, parts)", parts=np.array([1, 3]))
    for past in "0", "0..":
        refusal = shell.refusal(f"infer m.onnx --dim past={past} --dim H=5")
        assert refusal.endswith("would do is --dim H=4\n")


def test_no_size_is_suggested_where_none_works(shell):
    assert "nearest" not in shell.refusal("infer m.onnx --dim x=[5]")


def test_every_printed_name_of_an_axis_can_be_given(shell):
    model = save("m.onnx", "float[?,?,N] x", "y = Neg(x)")
    model.graph.input[0].type.tensor_type.shape.dim[2].dim_param = "time steps"
    onnx.save(model, "m.onnx")
    assert shell.facts("infer m.onnx")["types"]["x"] == "Tensor[Float32,(_1,_2,'time steps')]"
    flags = """--dim _1=3 --dim "'time steps'=5" --dim _2=1..4"""
    assert shell.facts(f"infer m.onnx {flags}")["types"]["y"] == "Tensor[Float32,(3,_2,5)]"
    for name in '"time steps"', "Time  Steps", "timesteps":
        assert shell.facts(f"infer m.onnx --dim '{name}=5'")["types"]["y"].endswith(",5)]")
    shell.output("infer m.onnx --output out.onnx")
    assert onnx.load("out.onnx").graph.input == model.graph.input


def test_static_shapes_let_onnxruntime_fold_the_model(shell):
    refusal = shell.refusal("infer m.onnx --static --dim batch=2 --output out.onnx")
    assert "the shape of 'x' is not static: it is Tensor[Float32,(2,seq,4)]" in refusal
    assert os.listdir() == ["m.onnx"]
    shell.output("infer m.onnx --static --dim x=2,3,4 --output out.onnx")
    folded = deployed.through(onnx.load("out.onnx"), [], "basic")
    assert [node.op_type for node in folded.graph.node] == ["Add"]


@pytest.mark.parametrize("body", ["y = NonZero(x)", "y = my.Odd(x)"])
def test_what_is_not_static_at_any_size(shell, body):
    save("m.onnx", "float[3] x", body)
    assert "the shape of 'y' is not static" in shell.refusal("infer m.onnx --static")


def test_the_values_of_small_inputs(shell):
    body = "n = Cast<to=7>(gain) s = Mul(shape, n) t = Where(flag, s, sr) y = ConstantOfShape(t)"
    save("m.onnx", "int64[K] shape, float[1] gain, bool flag, int64 sr", body)
    command = "infer m.onnx --static --value shape=1,3 --value gain=2.5 --value sr=16000"
    for flag, sizes in ("true", "2,6"), ("0", "16000,16000"):
        assert (
            shell.facts(f"{command} --value flag={flag}")["types"]["y"]
            == f"Tensor[Float32,({sizes})]"
        )
    other = "--value 'Shape = (1, 3)' --value gain=+2. --value SR=16_000 --value flag=TRUE"
    assert shell.facts(f"infer m.onnx {other}")["types"]["y"] == "Tensor[Float32,(2,6)]"
    for setting, cause in {
        "sr=1.5": "'sr' is Tensor[Int64,()], and cannot be 1.5",
        "sr=1,2": "cannot be [1, 2]",
        f"sr={2**63}": "cannot be",
        "sr=None": "is not like sr=16000",
        "sr={[]}": "is not like sr=16000",
        "sr={1}": "cannot be",
        "gain=1j": "is not like sr=16000",
        "flag=2": "cannot be 2",
        "rate=1": "has no input 'rate'",
        "sr": "is not like sr=16000",
        "sr=fast": "is not like sr=16000",
    }.items():
        assert cause in shell.refusal(f"infer m.onnx --value {setting}")


def test_a_user_s_rules(shell, monkeypatch):
    monkeypatch.setattr(sys, "path", [os.getcwd(), *sys.path])
    rule = "lambda call: call.delegate('Transpose', call.inputs)"
    Path("odd_rules.py").write_text(f"RULES = {{('my', 'Odd'): {rule}}}")
    save("m.onnx", "float[N,3] x", "y = my.Odd(x)")
    facts = shell.facts("infer m.onnx --rules odd_rules:RULES")
    assert (facts["types"]["y"], facts["unknown"]) == ("Tensor[Float32,(3,N)]", [])
    Path("faulty_rules.py").write_text("RULES = {('my', 'Odd'): lambda call: 1 // 0}")
    refusal = shell.refusal("infer m.onnx --rules faulty_rules:RULES")
    assert re.search("Odd node 'y': .*ZeroDivisionError at .*faulty_rules.py:1", refusal)
    assert "cannot load 'odd_rules:NONE'" in shell.refusal("infer m.onnx --rules odd_rules:NONE")
    assert "must map (domain, name)" in shell.refusal("infer m.onnx --rules os:sep")


@pytest.mark.parametrize(
    ("declared", "flags", "is_wrong"),
    [
        *((t, "", True) for t in ("int64[N,3]", "float[N]", "float[N,4]", "float[1,3]")),
        *((t, "", False) for t in ("float[N,3]", "float[rows,?]", "float[]")),
        ("seq(float[N,3])", "", True),
        ("float[N,3]", "--dim N=2", False),
        ("float[N,3]", "--dim x:1=5", False),
    ],
)
def test_a_declared_output_that_is_contradicted(shell, declared, flags, is_wrong):
    save("m.onnx", "float[N,3] x", "y = Neg(x)", f"{declared} y")
    assert [*shell.facts(f"infer m.onnx {flags}")["contradicted"]] == ["y"] * is_wrong
    assert ("y  is declared as" in shell.output(f"infer m.onnx {flags}")) == is_wrong


def test_without_the_extra(shell, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "pip install onnx" in shell.refusal("infer m.onnx")


def test_unknown_operators_and_sizes_that_depend_on_data(shell):
    save(
        "m.onnx",
        "float[N] x",
        "a = my.Odd(x) flat = Flatten(a) found = NonZero(x) y = Cast<to=1>(found)",
    )
    text = shell.output("infer m.onnx")
    assert (
        section(text, "unknown operators") == shell.facts("infer m.onnx")["unknown"] == ["my.Odd"]
    )
    assert section(text, "sizes that depend on data") == ["_3  first in found"]
    lost = section(text, "sizes that are unknown for want of a rule")
    assert lost == ["_1  first in flat", "_2  first in flat"]
    assert section(text, "complete") == ["no, because of", "Odd node 'a': my.Odd has no rule"]


def test_a_weight_counts_once_as_it_is_stored_and_also_in_a_subgraph(shell):
    body = """
        wide = DequantizeLinear(q, scale) tied = Transpose(wide) a = Add(x, wide) b = Add(a, tied)
        y = If(c) <
            then_branch = t () => (float[] sum) { sum = Add(b, inner) },
            else_branch = e () => (float[] same) { same = Identity(b) }
        >
    """
    weights = {"q": np.ones((4, 4), "int8"), "scale": np.array(1, "float32"), "inner": TABLE[0]}
    save("m.onnx", "float[4,4] x, bool c", body, **weights, unused=TABLE)
    assert section(shell.output("infer m.onnx"), "memory") == [
        f"weights  {sum(w.nbytes for w in weights.values())} bytes",
        f"peak     {4 * 64 + 1} bytes, at Add node 'a'",
    ]


@pytest.mark.parametrize("name", [b"a\x1b[2J\nb", b"a\x1b\xff\xfe!!b"])
def test_names_stay_text(shell, name):
    mark = "Q" * len(name)
    body = f"{mark}2 = my.{mark}({mark}1) {mark}3 = NonZero({mark}1)"
    model = model_of(f"float[{mark}] {mark}1", body, f"float[] {mark}2")
    Path("m.onnx").write_bytes(model.SerializeToString().replace(mark.encode(), name))
    for flags in (["--all"], ["--json"], ["--dim", "N=1"], ["--output", "out.onnx"]):
        main(["infer", "m.onnx", *flags])
        text = "".join(shell.capsys.readouterr())
        assert text.replace("\n", "").isprintable()
        assert "\nb" not in text


@pytest.mark.parametrize("out", ["out.onnx", "m.onnx"])
def test_the_annotated_model(shell, out):
    shell.output(f"infer m.onnx --dim batch=2 --output {out}")
    onnx.checker.check_model(out, full_check=True)
    graph = onnx.load(out).graph
    values = (*graph.input, *graph.value_info, *graph.output)
    assert list(map(onnx.helper.printable_value_info, values)) == [
        *("%x[FLOAT, 2xseqx4]", "%n[INT64, 1]", "%p[FLOAT, seqx4]", "%y[FLOAT, 2xseqx4]")
    ]
    assert runs(out)


def test_large_weights_are_written_whole(shell):
    weights = np.arange(100_000, dtype="float32")
    save("m.onnx", "float[N,1] x", "y = Add(x, w)", w=weights)
    assert "400,000 bytes" in shell.output("infer m.onnx")
    shell.output("infer m.onnx --output m.onnx")
    assert (onnx.numpy_helper.to_array(onnx.load("m.onnx").graph.initializer[0]) == weights).all()


@pytest.mark.large
def test_through_pipes(model):
    command = [sys.executable, "-m", "typeir", "infer", "-", "--output", "-"]
    done = subprocess.run(command, input=model.SerializeToString(), capture_output=True, check=True)
    assert len(onnx.load_from_string(done.stdout).graph.value_info) == 2
    assert b"seq <= 16" in done.stderr


@pytest.mark.usefixtures("external")
class TestExternalData:
    def test_small_tensors_are_read(self, shell):
        assert shell.facts("infer in/m.onnx")["conditions"] == ["seq <= 16"]

    def test_it_is_shared_in_the_same_folder(self, shell):
        shell.output("infer in/m.onnx --output out/../in/new.onnx")
        assert sorted(os.listdir("in")) == ["data", "m.onnx", "new.onnx"]
        assert runs("in/new.onnx")

    @pytest.mark.parametrize(("name", "copy"), [("new.onnx", "data"), ("data", "data.1")])
    def test_it_is_copied_once_to_another(self, shell, name, copy):
        for _ in range(2):
            shell.output(f"infer in/m.onnx --output out/{name}")
        assert set(os.listdir("out")) == {name, copy}
        os.remove("in/data")
        assert runs(f"out/{name}")

    def test_another_models_data_is_left_alone(self, shell):
        Path("out/data").write_text("theirs")
        shell.output("infer in/m.onnx --output out/new.onnx")
        assert Path("out/data").read_text() == "theirs"
        assert runs("out/new.onnx")

    def test_it_is_not_overwritten(self, shell):
        assert "holds the model's external data" in shell.refusal(
            "infer in/m.onnx --output in/data"
        )
        assert runs("in/m.onnx")

    def test_a_failure_leaves_nothing(self, shell, monkeypatch):
        Path("out/new.onnx").write_text("old")
        replace = os.replace

        def fail_on_the_model(draft, path):
            if str(path).endswith(".onnx"):
                raise OSError(28, "No space left on device")
            replace(draft, path)

        monkeypatch.setattr(os, "replace", fail_on_the_model)
        assert "No space left" in shell.refusal("infer in/m.onnx --output out/new.onnx")
        assert {p.name: p.read_text() for p in Path("out").iterdir()} == {"new.onnx": "old"}

    @pytest.mark.parametrize(
        "words", ["in/m.onnx --output out/m.onnx", "out/m.onnx --output in/m.onnx"]
    )
    def test_a_link_to_the_input_from_another_folder(self, shell, words):
        os.symlink("../in/m.onnx", "out/m.onnx")
        Path("out/data").write_bytes(Path("in/data").read_bytes().replace(b"\x80", b"\x81"))
        before = {path: path.read_bytes() for path in Path().glob("*/*")}
        assert "a link puts it in two folders" in shell.refusal(f"infer {words}")
        assert {path: path.read_bytes() for path in Path().glob("*/*")} == before

    @pytest.mark.parametrize("has_length", [True, False])
    def test_data_that_is_cut_short(self, shell, has_length):
        model = onnx.load("m.onnx")
        table = model.graph.initializer[0]
        Path("in/cut").write_bytes(table.raw_data[:-1])
        onnx.external_data_helper.set_external_data(
            table, "cut", length=256 if has_length else None
        )
        table.ClearField("raw_data")
        Path("in/m.onnx").write_bytes(model.SerializeToString())
        assert "'cut', is cut short" in shell.refusal("infer in/m.onnx --output out/new.onnx")
        assert os.listdir("out") == []

    def test_it_cannot_go_into_a_stream(self, shell):
        assert "needs a file" in shell.refusal("infer in/m.onnx --output /dev/null")

    def test_a_shape_that_needs_absent_data(self, shell):
        os.remove("in/data")
        assert re.search("Slice node 'p'.* 'zero'.* 'data'", shell.refusal("infer in/m.onnx"))

    @pytest.mark.parametrize(
        ("location", "cause"), [("gone", "is not beside"), ("../m.onnx", "is outside")]
    )
    def test_weights_that_are_absent_or_elsewhere(self, shell, location, cause):
        model = onnx.load("m.onnx")
        onnx.external_data_helper.set_external_data(model.graph.initializer[0], location)
        Path("in/m.onnx").write_bytes(model.SerializeToString())
        assert main(["infer", "in/m.onnx"]) == 0
        out, err = shell.capsys.readouterr()
        assert "seq <= 16" in out
        assert re.fullmatch(f"typeir: the external data of 'table', '{location}', {cause}.*\n", err)
        assert cause in shell.refusal("infer in/m.onnx --output out/new.onnx")
        assert os.listdir("out") == []
