"""Text as people type it, and the errors for text that is no type."""

import contextlib

import pytest
from hypothesis import given, settings, strategies as st

import typeir as ti
from tests.strategies import NUMBERS, types
from typeir import Dim, ParseError, Tensor, float32, parse

N = Dim("N")


@pytest.mark.parametrize("t", NUMBERS, ids=str)
def test_numbers_by_name_in_any_case(t):
    assert parse(t.name) is parse(repr(t).upper()) is parse(str(t).lower()) is t


@pytest.mark.parametrize(
    ("text", "t"),
    [
        ("f32", float32),
        ("fp16", ti.float16),
        ("BF16", ti.bfloat16),
        ("i8", ti.int8),
        ("u8", ti.uint8),
        ("c64", ti.complex64),
        ("f8E4M3FN", ti.float8_e4m3fn),
        ("e5m2", ti.float8_e5m2),
        (" tensor [ F32 ,\t( N , 3 , ) ,\r\n nchw ]\n", Tensor(float32, (N, 3), "NCHW")),
        ("Tensor[f32,\u00a0(None, ?, n)]", Tensor(float32, (None, None, "n"))),
        ('Tensor[f32,("a b", größe)]', Tensor(float32, ("a b", "größe"))),
        ("Tensor[f32,(2 * (N + 1) // 4, 3*4)]", Tensor(float32, ((N + 1) // 2, 12))),
        ("dynamic  tuple[ELEMENT:i8]", ti.Tuple(repeated=ti.int8)),
        ("Function[(i8*2), NoneType]", ti.Function([ti.int8] * 2, ti.NoneType())),
        ("Tensor[f32, None]", Tensor(float32)),
        ("object : refkey", ti.RefKey()),
        ("List[i8, i8,]", ti.List([ti.int8] * 2)),
    ],
)
def test_other_spellings(text, t):
    assert parse(text) is t


def test_an_error_shows_a_caret_and_the_nearest_name():
    with pytest.raises(ParseError) as caught:
        parse("Tuple[\n  Int8, Flaot32]")
    assert caught.value.position == 15
    assert str(caught.value).splitlines() == [
        "line 2, column 9: unknown type 'Flaot32'; did you mean Float32?",
        "    Int8, Flaot32]",
        "          ^",
    ]


@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ("^", "expected a type, got the end of the text"),
        ("^int128", "an integer has 1 to 64 bits"),
        ("^float8", "use Float8E3M4, Float8E4M3, Float8E4M3FN, "),
        ("^double", "did you mean Float64?"),
        ("Tensor^(f32)", "are in square brackets: Tensor[...]"),
        ("^qqqq", "a type is like f32 or Tensor[f32,(2,N)]"),
        ("^torch.float16", "a dialect reads another system's text"),
        ("Tensor[^jax.numpy.bfloat16]", "a dialect reads another system's text"),
        ("f32^[8,3]", "a type is like f32 or Tensor[f32,(2,N)]"),
        ("tensor^<4x?xf32>", "a dialect reads another system's text"),
        ("f32 ^f32", "expected the end of the text, got 'f32'"),
        ("Tensor[f32^", "expected ']' or ',', got the end of the text"),
        ("Tensor[f32,^3]", "expected a shape such as (2,N), or a layout (NCHW, NHWC, "),
        ("Tensor[f32,(2,^-1)]", "cannot be negative, got -1; an unknown dimension is None, or ?"),
        ("Tensor[f32,(^2.5)]", "expected a dimension, such as 3, N or ?, got '2.5'"),
        ("Tensor[f32,(N^/2)]", "divide with //"),
        ("Tensor[f32,(^N//0)]", "cannot divide a size by 0"),
        ("Tensor[f32,(2*^?)]", "an unknown dimension takes no arithmetic"),
        ("Tensor[f32,(2 ^3)]", "expected ',' or ')', got '3'"),
        ("Tensor[f32,(),^NCWH]", "NWC or NCW), got 'NCWH'"),
        ("List[^Vector[f32,0]]", "the lanes of a Vector must be an integer from 1"),
        ("Dictionary[[a,b],^[i8]]", "expected one type for each of 2 keys, got 1"),
        ("Class[^'abc]", "this quote is not closed"),
        (r"Class['a^\q']", "unknown escape"),
        ("Pointer[i8,Space.^LOCAL]", "expected GLOBAL or SHARED, got 'LOCAL'"),
        ("Pointer[i8,^Color.RED]", "has no field annotated with an enum named 'Color'"),
    ],
)
def test_errors(marked, message):
    with pytest.raises(ParseError) as caught:
        parse(marked.replace("^", ""))
    assert message in str(caught.value)
    assert caught.value.position == marked.index("^")


def test_an_error_is_short_and_printable():
    with pytest.raises(ParseError) as caught:
        parse(f"Tuple[{'i8,' * 1000}\x1b[2J{'i8,' * 1000}]")
    assert all(len(line) < 120 and line.isprintable() for line in str(caught.value).split("\n"))


def test_only_strings_are_read():
    with pytest.raises(ParseError, match="parse reads a string, got b'f32'"):
        parse(b"f32")


@settings(max_examples=300)
@given(types, st.data())
def test_damaged_text_is_a_type_or_a_parse_error(t, data):
    text = str(t)
    start = data.draw(st.integers(0, len(text)))
    end = start + data.draw(st.integers(0, 3))
    patch = data.draw(st.text("[](){},:*/-?'\\.b0² ", max_size=2))
    with contextlib.suppress(ParseError):
        other = parse(text[:start] + patch + text[end:])
        assert parse(str(other)) is other


@pytest.mark.parametrize("text", ["F8_E4M3", "e4m3", "Tensor[fp8_e4m3,(2)]", "Tuple[i8, f8E4M3]"])
def test_e4m3_is_ambiguous(text):
    with pytest.raises(ti.ParseError, match=r"ambiguous: write float8_e4m3fn .* or float8_e4m3 "):
        parse(text)


def test_no_other_word_means_one_type_here_and_another_in_a_model_file_or_in_cuda():
    words = {ti.dialects.safetensors.spell(t): t for t in ti.dialects.safetensors.types}
    words |= {ti.dialects.cuda.spell(t).removeprefix("__nv_"): t for t in ti.dialects.cuda.types}
    for word, t in words.items():
        if word.isidentifier() and isinstance(t, ti.Float) and t.bits <= 16:
            with contextlib.suppress(ti.ParseError):
                assert parse(word) is t
    assert parse("float8_e4m3") is parse("Float8E4M3") is ti.float8_e4m3
