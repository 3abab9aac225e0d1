import collections
import typing
from collections.abc import Callable
from typing import Annotated, Any, Literal

import pytest

import typeir as ti
from typeir import Tensor, UnsupportedTypeError, float32, from_annotation


class Point(typing.NamedTuple):
    x: "float"
    y: Annotated[float, float32]


class Options(typing.TypedDict):
    axis: typing.Required[int]


class Partial(typing.TypedDict, total=False):
    axis: int


class Node(typing.NamedTuple):
    children: "list[Node]"


class Broken(typing.NamedTuple):
    x: "Missing"  # noqa: F821


@pytest.mark.parametrize(
    ("annotation", "text"),
    [
        (tuple[int, float], "Tuple[WeakInt,WeakFloat]"),
        (tuple[bool, complex, str, None], "Tuple[Bool,WeakComplex,String,None]"),
        (tuple[()], "Tuple[]"),
        (tuple[float32, ...], "Dynamic Tuple[element: Float32]"),
        (list[Any], "Dynamic List[element: Any]"),
        (typing.List[object], "Dynamic List[element: Any]"),  # noqa: UP006
        (typing.Tuple, "Tuple"),  # noqa: UP006
        (list, "List"),
        (dict[str, int], "Dictionary"),
        (Callable[[int, ti.Int], typing.NoReturn], "Func[(WeakInt, Int), Never]"),
        (typing.Callable[[], None], "Func[(), None]"),
        (Callable[..., int], "Func"),
        (type[int], "TypeType"),
        (Literal[1, 2], "WeakInt"),
        (typing.Union[int, Literal[3]], "WeakInt"),  # noqa: UP007
        (typing.Final[int], "WeakInt"),
        (typing.NewType("Axis", int), "WeakInt"),
        (Annotated[int, "a note"], "WeakInt"),
        (Annotated[set, ti.int8, Tensor(float32), "a note"], "Tensor[Float32]"),
        (typing.TypeVar("T"), "TypeVar[T]"),
        (typing.TypeVar("T", bound=ti.Float), "TypeVar[T: Float]"),
        (typing.TypeVar("T", int, float), "TypeVar[T: (WeakInt, WeakFloat)]"),
        (Point, "Tuple[WeakFloat,Float32]"),
        (collections.namedtuple("Pair", "a b"), "Tuple[Any*2]"),
        (Options, "Dictionary[[axis,],[WeakInt]]"),
    ],
)
def test_annotations(annotation, text):
    assert from_annotation(annotation) is ti.parse(text)


@pytest.mark.parametrize(
    ("annotation", "cause"),
    [
        (int | str, "no unions"),
        (Literal[1, "a"], "no unions"),
        (list["int"], "get_type_hints"),
        (set, "Annotated"),
        (3, "Annotated"),
        ([int], "Annotated"),
        (set[int], "generic classes"),
        (list[int, int], "generic classes"),
        (tuple[int, *tuple[int, ...]], "generic classes"),
        (dict[int, int], "keys"),
        (Partial, "optional keys"),
        (Broken, "Missing"),
    ],
)
def test_what_has_no_type(annotation, cause):
    with pytest.raises(UnsupportedTypeError, match=cause):
        from_annotation(annotation)


def test_a_class_that_contains_itself():
    with pytest.raises(ti.InvalidTypeError, match="this Node contains itself"):
        from_annotation(Node)


def test_a_shared_annotation_is_visited_once():
    annotation, t = int, ti.weak_int
    for _ in range(64):
        annotation, t = tuple[annotation, annotation], ti.Tuple([t, t])
    assert from_annotation(annotation) is t


def test_numpy():
    np, npt = pytest.importorskip("numpy"), pytest.importorskip("numpy.typing")
    assert from_annotation(np.float32) is float32
    assert from_annotation(npt.NDArray[np.float32]) is Tensor(float32)
    ranked = np.ndarray[tuple[int, Literal[3]], np.dtype[np.float32]]
    assert from_annotation(ranked) is Tensor(float32, (None, 3))
    for vague in (np.ndarray, npt.NDArray, npt.NDArray[Any]):
        assert from_annotation(vague) is Tensor()
    assert from_annotation(npt.NDArray[np.floating[Any]]) is Tensor(ti.Float())
    assert from_annotation(np.ndarray[tuple[int], np.dtype[np.integer]]) is Tensor(
        ti.Number(), [None]
    )
    for shape in (tuple[*typing.TypeVarTuple("S"), int], tuple[int, *tuple[int, ...]]):
        assert from_annotation(np.ndarray[shape, np.dtype[np.float32]]) is Tensor(float32)
    with pytest.raises(UnsupportedTypeError, match="no unions"):
        from_annotation(npt.NDArray[np.float32 | np.float64])


def test_a_field_whose_text_cannot_be_evaluated():
    class Pair(typing.NamedTuple):
        a: "typing.Nope"

    with pytest.raises(UnsupportedTypeError, match="no attribute 'Nope'"):
        from_annotation(Pair)


def test_generic_aliases():
    alias = getattr(typing, "TypeAliasType", None)
    alias = alias or pytest.importorskip("typing_extensions").TypeAliasType
    a, b, many = typing.TypeVar("A"), typing.TypeVar("B"), typing.TypeVarTuple("Many")
    swapped = alias("Swapped", tuple[b, a], type_params=(a, b))
    assert from_annotation(swapped[int, bool]) is ti.Tuple([ti.bool_, ti.weak_int])
    assert from_annotation(alias("Same", a, type_params=(a,))[bool]) is ti.bool_
    with pytest.raises(UnsupportedTypeError, match="one plain type variable for each"):
        from_annotation(alias("All", tuple[*many], type_params=(many,))[int])


def test_typing_extensions():
    extensions = pytest.importorskip("typing_extensions")

    class Options(extensions.TypedDict):
        axis: extensions.ReadOnly[int]

    assert from_annotation(Options) is ti.Dictionary({"axis": ti.weak_int})


def test_torch_and_jax():
    torch, jax = pytest.importorskip("torch"), pytest.importorskip("jax")
    assert from_annotation(torch.Tensor) is from_annotation(jax.Array) is Tensor()


@pytest.mark.parametrize("scalar", [bool, int, float, complex])
def test_a_class_of_python_is_the_dtype_that_numpy_takes_it_for(scalar):
    np = pytest.importorskip("numpy")
    annotation = np.ndarray[tuple[()], np.dtype[scalar]]
    assert from_annotation(annotation) is ti.type_of(np.zeros((), scalar))
