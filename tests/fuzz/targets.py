"""What the fuzzer calls. Each takes any bytes, and may raise nothing but a `TypeIRError`."""

import ast
import contextlib
import functools
import io
import linecache
import pickle
import struct
import sys
import tempfile
import warnings
from pathlib import Path

import typeir as ti
from tests import user_types  # noqa: F401  Their names are then words of the parser.
from typeir import quant
from typeir._checkpoints.safetensors import parse_header
from typeir._formats.float_format import SPECIALS
from typeir.buffers import convert, loss, pack, unpack
from typeir.buffers._storage import encoding_of
from typeir.cli import main
from typeir.dialects import mlir
from typeir.inference import Overloads, Signature
from typeir.passes import python

ARGUMENTS = ti.parse("Tuple[Tensor[f32,(N,4)], Tensor[f32,(4,6)], WeakInt, Tuple[i8,i8]]").elements
BLOCK_FORMATS = [t for t in vars(quant).values() if isinstance(t, quant.Blocked)]
SEEDS = {
    "checkpoint": [
        '{"__metadata__":{"format":"pt"},"w":{"dtype":"F32","shape":[1,32],"data_offsets":[0,128]}}\n'
        + "ab?" * 42
        + "ab",
        '{"b":{"dtype":"F4","shape":[2],"data_offsets":[8,9]},'
        '"a":{"dtype":"I64","shape":[],"data_offsets":[0,8]},'
        '"c":{"dtype":"BF16","shape":[0,16],"data_offsets":[9,9]}}\n123456789',
    ],
    "types": [
        "Tensor[f32,(N,(2*M+1)//3,?,'a b'),NCHW]",
        "Func[(Ref[Tensor[bf16]], Vector[f16,4]), Tuple[i8*3,Dynamic List[element: Any]]]",
        "Dictionary[[a,b,],[Keyword[k: Class[Net]],Slice[i64 : None : JT[c64]]]]",
        "List[TypeVar[T: (Int,Float)],COOTensor[i8,],MapTensor[i8, e4m3fn],Object:RefKey]",
        "Tuple[Tensor[mxfp4,(N,32)],Affine[i4,f16,scale=((0.5,2),),zero_point=1,axis=1,block=2]]",
        "Tuple[Box[(1,-2.5e3,b'x',{True,?},nan)],Pointer[i8,Space.SHARED],Quantized[i8,0.5]]",
        "Struct[(p: kernel.Pointer[Index,shared] | None, 'a b': Literal[2.5]),name=P,packed=True]",
        "Tuple[Opaque[mlir,'!tt.ptr<f32>'],Literal[Dim[N+1]],Optional[Literal['sum']]]",
    ],
    "signatures": [
        "(Tensor[T,(*B,M,K)], Tensor[T,(*B,K,N)]) -> Tensor[T,(*B,M,N)]",
        "(Tensor[U,(2*N,M*N)], Tensor, Real) -> Tuple[Real,Tensor[U,((N+M)//2)]]",
        "(Func[(T), U], Dynamic List[element: T], Pointer[T1], Tuple[T*2]) -> Box[(U,3)]",
        "(p: Tensor[kernel.Pointer[T,A],(...S)], m: Tensor[Bool,(...S)] | None = None) -> T | None",
        "(*xs: Tensor[elem,(*B)], k: Literal[N] = Literal[2]) -> Tensor[elem,(*B,N,min(N,K))] "
        "where elem: Float | Int8, new K",
        "(Vector[T,L], s: Struct[(x: T),name=A], Opaque[tt,O] = Opaque[tt,'A']) -> Literal[A]",
    ],
    "sizes": [
        "min(N, 512) * (M - 3) // (2*K + 1) + (-N) % 32 - max('a b', N^2)",
        "CeilToInt(IntTrueDiv(N, 8)) + floor(N/2 + M/3) + TruncToInt(1.5*ToFloat(Mod(N, M)))",
    ],
    "mlir": [
        "tuple<!quant.uniform<u8<1:255>:f16:0, {0.5:3,2.0:1}>, tensor<1x3x!quant.uniform<i4:f32:"
        "{0:1, 1:2}, {{1.0e-05, 0x3FB99999A0000000:-1}}>>>",
        "(tensor<?x3xf32>, vector<4xsi8>) -> (i1, tuple<bf16, none>)",
        "tuple<tensor<*xcomplex<f16>>, () -> ((ui4) -> f8E4M3FN), tensor<2xvector<2xf64>>>",
        "(memref<?x3xindex>, tensor<4x!tt.ptr<f32, 1>>, vector<[4]x2xf80>) -> tuple<si8, i128>",
        'tuple<memref<2xcomplex<i8>, strided<[?]>, 1>, tensor<2xf32, #a.b<{c = ">", (d) -> e}>>>',
    ],
    # Text in ONNX's syntax, as changes to it give more graphs than changes to a model's bytes.
    "onnx": [
        "(float[N,4,H] x, int64[2] k) => (float[] y) {s = Shape<start=1>(x) r = Reshape(x, k)"
        " p, i = MaxPool<kernel_shape=[3], strides=[2], pads=[1,0]>(x) w = ConstantOfShape(s)"
        " a = Constant<value_ints=[0,-1]>() t = Slice(x, a, s) y = Concat<axis=-1>(p, x, x)}",
        "(float[N,M] x, bool c, int64 n) => (float[] y) {y = If(c) <then_branch = t () =>"
        " (float[] a) {a = Transpose<perm=[1,0]>(x)}, else_branch = e () => (float[] b) {b ="
        " Loop(n, c, x) <body = l (int64 i, bool g, float[] v) => (bool g, float[] u) {u ="
        " Concat<axis=0>(v, x)}>}>}",
        "(float[B,6] x, seq(float[]) q) => (float[] y) {a, b = Split<axis=1, num_outputs=2>(x)"
        ' e = Einsum<equation="ij,kj->ik">(a, b) z = NonZero(e) r = SequenceInsert(q, e)'
        " y = ConcatFromSequence<axis=0>(r) o = my.Odd(y) g = Gemm<transB=1>(o, x, e)}",
    ],
    "python": [
        "y = np.zeros((n, 2))\nfor i in range(len(x)):\n if x[i, 0] > 0 and i < n: continue\n"
        " y = np.concatenate([y, x[i:, :2]], axis=0)\nreturn y.T @ y, x.sum(-1)[::2]",
        "a, b = x.shape\nparts = {'k': [r * 2 for r in x], 1: (lambda v, k=3: v[k:])(x)}\n"
        "while b > 1: b //= 2\nassert a % 2 == 0\nx[x > 0] += 1\n"
        "return x.reshape(a // 2, -1), parts",
        "class C:\n def f(s, v): s.v = v; return s\nc = C().f(x.astype('f2'))\n"
        "for i, (p, *q) in enumerate(zip(x, map(abs, x))): c.v = np.where(p > i, p, max(n, 1))\n"
        "return np.random.rand(int(n / 2), 3).mean(axis=0), f'{n}', np.finfo(x.dtype).eps, c.v",
    ],
    "options": [
        "arg=x=Tensor[f32,(B,2*S)]\narg= k = -1.5e3\ndim=B=1..8\ndim=S=4*h",
        "arg=x=Tensor[i8]\narg=k=N//2\ndim=x=[3,N]\ndim=x:-1=M\ndim=M=0..",
        "arg=x=List[Tensor[f32,(N)]*2]\narg=k=(1, 'same', [None])",
        "value=k=2,-1\ndim=x:0=6\ndim=M=1..512",
        "value= k = [3, 4]\ndim=x=(12,1)",
    ],
    "native": ["\0" * 64, "\x0e\x0d\x01" * 100],
}


def read_back(read, text):
    """Read what typeir wrote. A refusal here is a fault, which `attempt` must not pass over."""
    try:
        return read(text)
    except ti.TypeIRError as error:
        raise AssertionError(f"cannot read back {text!r}") from error


def types(data):
    t = ti.parse(data.decode(errors="surrogateescape"))
    assert read_back(ti.parse, str(t)) is read_back(ti.parse, ti.pretty(t, 20)) is t


def signatures(data):
    signature = Signature.parse(data.decode(errors="surrogateescape"), {"Real": ti.Float()})
    assert read_back(Signature.parse, str(signature)) == signature
    assert read_back(pickle.loads, pickle.dumps(signature)) == signature
    overloads = Overloads(signature, signature)
    parameters = signature.function.parameters
    for arguments in (ARGUMENTS[: len(parameters)], parameters[::-1]):
        for rules in (None, "torch"):
            with contextlib.suppress(ti.InferenceError):
                signature.infer(*arguments, rules=rules)
            with contextlib.suppress(ti.InferenceError):
                overloads.infer(*arguments[1:], named={"k": ARGUMENTS[2]}, rules=rules)


def sizes(data):
    size = ti.Dim.parse(data.decode(errors="surrogateescape"))
    assert read_back(ti.Dim.parse, str(size)) == pickle.loads(pickle.dumps(size)) == size
    if isinstance(size, ti.Dim):
        values = {name: len(data) * i % 13 for i, name in enumerate(sorted(size.symbols), 1)}
        assert ti.substitute(size, values) == size.evaluate(values)


def mlir_types(data):
    text = data.decode(errors="surrogateescape")
    read = functools.partial(mlir.read, opaque=True)
    t = read(text)
    assert read_back(read, read_back(mlir.spell, t)) is read_back(ti.parse, str(t)) is t
    with contextlib.suppress(ti.UnsupportedTypeError):
        t = mlir.read(text)
        assert read_back(mlir.read, read_back(mlir.spell, t)) is t


def onnx_models(data):
    """Take the bytes as a graph's text. Those after a NUL, in pairs, then change its encoding."""
    import onnx
    from google.protobuf.message import DecodeError

    from typeir.passes.onnx import infer

    text, _, changes = data.partition(b"\0")
    try:
        header = '<ir_version: 10, opset_import: ["": 21, "my": 1]> g '
        stored = bytearray(onnx.parser.parse_model(header + text.decode()).SerializeToString())
        for place, byte in zip(changes[::2], changes[1::2], strict=False):
            stored[place * len(stored) // 256] = byte
        model = onnx.load_from_string(bytes(stored))
    except (onnx.parser.ParseError, DecodeError, IndexError, RuntimeError, ValueError):
        return
    result = infer(model)
    for t in result.types.values():
        assert read_back(ti.parse, str(t)) is t
    result.annotate(model)


def python_programs(data):
    """Take the bytes as the body of a function, which is defined and never run."""
    import numpy

    body = "".join(f" {line}\n" for line in data.decode(errors="replace").split("\n"))
    source, scope = f"def f(x, n):\n{body}", {"np": numpy, "__name__": "program"}
    try:
        with warnings.catch_warnings(action="ignore"):
            (definition,) = ast.parse(source).body
            exec(compile(ast.Module([definition], []), "<fuzzed>", "exec"), scope)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    linecache.cache["<fuzzed>"] = len(source), None, source.splitlines(True), "<fuzzed>"
    with warnings.catch_warnings(action="ignore"):
        result = python.infer(scope["f"], ARGUMENTS[0], ti.Dim("K"))
    assert read_back(ti.parse, str(result.result)) is result.result
    str(result.sizes.conditions)


@functools.cache
def _small_files():
    import onnx

    folder = tempfile.TemporaryDirectory()
    Path(folder.name, "small.py").write_text("def f(x, k):\n    return x[0] * k\n")
    graph = "g (float[N,M] x, int64[2] k) => (float[] y) {y = Reshape(x, k)}"
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21]> {graph}')
    onnx.save(model, Path(folder.name, "small.onnx"))
    return folder


def options(data):
    """Take each line as an option of `typeir infer`, for a function if one of them is `arg`."""
    pairs = [line.partition("=") for line in data.decode(errors="surrogateescape").split("\n")]
    flags = [f"--{key}={text}" for key, _, text in pairs if key in ("arg", "dim", "value")]
    name = "small.py:f" if any(flag.startswith("--arg") for flag in flags) else "small.onnx"
    printed, path = io.StringIO(), sys.path.copy()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
        main(["infer", str(Path(_small_files().name, name)), *flags])
    sys.path[:] = path
    assert printed.getvalue().replace("\n", "").isprintable()


def native(data):
    """Give the public functions any arguments, and then the C module itself."""
    from typeir.buffers import _native

    stream = io.BytesIO(data)

    def integer(size=1):
        return int.from_bytes(stream.read(size), signed=size > 1)

    def pick(*choices):
        return choices[integer() % len(choices)]

    def changed(encoding):
        field = pick(*encoding._fields[1:])
        return pick(encoding, encoding._replace(**{field: integer(pick(1, 2, 8))}))

    def any_float():
        widths = integer() % 11 + 1, integer() % pick(8, 24, 53)
        bias = pick(None, integer() - 64, integer(2) % 2200 - 1100)
        return ti.Float.of(*widths, bias=bias, signed=pick(True, False), specials=pick(*SPECIALS))

    def number():
        if integer() % 2:
            with contextlib.suppress(ti.InvalidTypeError):
                return any_float()
        return pick(pick(*ti.NUMBER_TYPES), pick(ti.Int, ti.UInt)(integer() % 64 + 1))

    if integer() % 2:
        scaling(stream, integer, pick, number)
        return
    source, target = number(), number()
    encodings = changed(encoding_of(source)), changed(encoding_of(target))
    mode, parts, offset = integer() % 8, (pick(1, 1, 2, 3), pick(1, 1, 2, 0)), integer() % 9
    count, instruction_set = pick(-1, integer(), integer(8)), pick(*_native.instruction_sets())
    widths = (pick(8, 16, 32, 64), integer() % 66)[:: pick(1, -1)]
    overflow, size = pick("default", "saturate", "error"), integer(2) % 5000
    rounding, seed, words_at = pick(None, "odd", "stochastic"), integer(8), integer(2) % 300
    shape, strides = ((integer(8),) * (integer() % 70) for _ in range(2))
    memory = memoryview(bytearray(stream.read() * 8))[offset:]
    out = pick(memoryview(bytearray(size + offset))[offset:], memory[size:])
    random = pick(
        seed,
        memory[words_at:],
        bytes(4 * size),
        memory[: 4 * (len(memory) // encoding_of(source).size)],
    )

    with contextlib.suppress(ti.ConversionError):
        options = {"rounding": rounding, "random": random if rounding == "stochastic" else None}
        loss(memory, source, target, **options)
        convert(memory, source, target, out=out, **options)
    with contextlib.suppress(ti.ConversionError):
        convert(memory, source, target, overflow=overflow)
        unpack(pack(memory, source), source, count)
        convert(memory, source, target, out=out)
    # The module is private, and refuses with Python's own errors.
    with contextlib.suppress(ValueError, OverflowError):
        saturate = overflow == "saturate"
        kernel = _native.Kernel(*encodings, mode, saturate, parts, instruction_set=instruction_set)
        kernel.compare(memory, kernel, out)
        kernel.try_convert(memory, out, count, random)
        kernel.find_out_of_range(memory)
        kernel.count_out_of_range(memory, random)
    with contextlib.suppress(ValueError):
        _native.repack(memory, widths[0], out, widths[1])
    with contextlib.suppress(ValueError):
        _native.export_dlpack(memory, count, (2, 8, 1), shape, strides, (mode % 2, 0), 0)


def scaling(stream, integer, pick, number):
    """The same for quantizing. Most lengths fit together, or little would get past the checks."""
    from typeir.buffers import _native

    def kernel(*ends):
        how = {"instruction_set": pick(*_native.instruction_sets())}
        return _native.Kernel(*map(encoding_of, ends), integer() % 7, True, (1, 1), **how)

    def size():
        return pick(1, 2, 16, 32, 1024, 1040, integer(), integer(2), integer(8))

    def real():
        return pick(-128, 127, 0, 6, integer(2), *struct.unpack("d", stream.read(8).ljust(8)))

    def memory(length):
        return bytearray(pattern * (length // len(pattern) + 2))[: length + (integer() == 255)]

    source = pick(ti.float32, ti.bfloat16, ti.int8, ti.int32, ti.float4_e2m1fn, number())
    target = pick(ti.float32, ti.int8, ti.int16, ti.int32, ti.float8_e4m3fn, number())
    grid, coding = (size(), size(), pick(1, size())), (integer() % 11, real(), real())
    count, recipe, bits = pick(32 * integer(), integer(2) % 5000), integer() % 8, pick(4, 8, 5)
    blocks = recipe, pick(32, 16), real(), integer() % 25, real()
    shape = pick(1, 3, 33), pick(32, 7, 1056)
    affine = {"axis": pick(None, 0, 1), "block": pick(None, 2, 16, 32)}
    pattern = stream.read(integer() + 1) or b"\1"
    data, out = (memory(count * ti.storage_size(t)) for t in (source, target))
    scales = memory(4 * (pick(1, 3, count // 16, count // 32) * abs(grid[2]) % 5000))
    points = memory(pick(4, len(scales)))
    reader, writer = kernel(source, ti.float32), kernel(ti.float32, target)
    block_scales = memory(count // blocks[1] * pick(1, 4))
    gguf = memory(count // 32 * (2 + 4 * bits)), memory(count), memory(count // 16)
    for function, *arguments in (
        (_native.find_largest, reader, data, grid, scales),
        (_native.quantize_affine, reader, data, grid, scales, points, coding, writer, out),
        (_native.quantize_blocks, reader, data, blocks, block_scales, coding, writer, out),
        (_native.dequantize, reader, data, grid, scales, points, real(), writer, out),
        (_native.choose_scales, scales, real(), real()),
        (_native.interleave, *gguf, bits, pick(True, False)),
    ):
        with contextlib.suppress(ValueError):
            function(*arguments)

    is_blocked = integer() % 2
    element = pick(*BLOCK_FORMATS) if is_blocked else quant.Affine(target, **affine)
    values = memory(4 * shape[0] * shape[1])
    q = quant.quantize(values, ti.Tensor(element, shape), rules=None if is_blocked else "onnx")
    quant.dequantize(quant.Quantized.frombytes(memory(len(q.tobytes())), q.type), source)


def checkpoint(data):
    """Read the bytes as they are, and then with the length of their first line put before them."""
    with contextlib.suppress(ti.TypeIRError):
        parse_header(io.BytesIO(data), len(data))
    header, _, rest = data.partition(b"\n")
    whole = len(header).to_bytes(8, "little") + header + rest
    _, entries, metadata = parse_header(io.BytesIO(whole), len(whole))
    printed = io.StringIO()
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.redirect_stdout(printed),
        contextlib.redirect_stderr(printed),
    ):
        path = Path(folder, "model.safetensors")
        path.write_bytes(whole)
        for command, *flags in (
            ["show"],
            ["loss", "--to=nvfp4"],
            ["convert", str(path), "--to=f16", "--overflow=default", "--allow-zeros"],
        ):
            status = main([command, str(path), *flags])
            assert status == 0 or "safetensors cannot" in printed.getvalue(), printed.getvalue()
        whole = path.read_bytes()
    assert printed.getvalue().replace("\n", "").isprintable()
    _, results, kept = read_back(lambda _: parse_header(io.BytesIO(whole), len(whole)), header)
    assert [(e.name, e.shape) for e in results] == [(e.name, e.shape) for e in entries]
    assert kept == metadata


TARGETS = {
    "checkpoint": checkpoint,
    "types": types,
    "signatures": signatures,
    "sizes": sizes,
    "mlir": mlir_types,
    "onnx": onnx_models,
    "python": python_programs,
    "options": options,
    "native": native,
}


def attempt(name, data):
    with contextlib.suppress(ti.TypeIRError):
        TARGETS[name](data)
