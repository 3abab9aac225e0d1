"""Random signatures, concrete calls that mostly fit them, and the same calls with less known."""

import typeir as ti
from tests.user_types import Pointer
from typeir import Dim, Function, List, Ref, Tensor, Tuple, TypeVar, Vector, kernel
from typeir.inference import Signature, is_subtype, join

M, N = Dim("M"), Dim("N")
GENERICS = [ti.Number(), ti.Int(), ti.UInt(), ti.Float(), ti.BFloat(), ti.Complex(), ti.AnyType()]
BOUNDS = [None] * 6 + [ti.Float(), ti.Number(), (ti.int8, ti.float32), (ti.UInt(), Tensor())]
LITERALS = [ti.weak_int, ti.weak_float, ti.weak_complex]
_AXES = [M, N, M, N, 2, None, 2 * N, M + N, M * N, N + 1]
_EXTRAS = ["T | None = None", "T = Literal[0]", "Tensor[T,(*C)] = Float16"]


def signature(random, count=None):
    """Return one to three parameters, and a result that shows what became of their variables."""
    variables = [TypeVar(name, random.choice(BOUNDS)) for name in "TU"]

    def pattern(depth):
        def tensor(cls=Tensor):
            batch = random.choice([[], ["*B"], ["*B"]])
            shape = batch + random.choices(_AXES, k=random.choice([0, 0, 1, 2]))
            return cls(pattern(0), None if random.random() < 0.1 else shape)

        if depth == 0:
            return random.choices([*variables, ti.float32, ti.Int()], [12, 3, 1, 1])[0]
        return random.choice([
            *[tensor] * 5,
            *[lambda: pattern(0)] * 2,
            *[lambda: random.choice([Tuple, List])(repeated=pattern(depth - 1))] * 2,
            lambda: Tuple([pattern(depth - 1), pattern(depth - 1)]),
            lambda: Function([pattern(0)], pattern(0)),
            lambda: random.choice([tensor(Ref), Pointer(pattern(0))]),
            lambda: kernel.Pointer(pattern(0), random.choice([None, "space", "space"])),
            lambda: random.choice([kernel.Optional(pattern(depth - 1)), kernel.Literal(M)]),
            lambda: random.choice([Vector(pattern(0), 77), kernel.Struct({"x": pattern(0)})]),
            lambda: Tensor(kernel.Pointer(pattern(0)), ["*B"]),
        ])()  # fmt: skip

    parameters = [pattern(2) for _ in range(count or random.choice([1, 2, 2, 2, 3, 3]))]
    sized = [Tensor(ti.int8, shape) for shape in (["*B"], [M], [N], [M + N])]
    results = [t for t in (*variables, *sized) if _is_bound(t, parameters)]
    if any("space" in str(t) for t in parameters):
        results.append(kernel.Pointer(ti.int8, "space"))
    result = Tuple([*results, Function(results, ti.NoneType())])
    # The rest can be said only in text.
    text = str(Signature(Function(parameters, result))).replace("space", "A")
    text = text.replace(",77]", random.choice([",M]", ",2]"]))
    if random.random() < 0.3:
        text = text.replace("*B", "...B")
    if random.random() < 0.2 and not count:
        text = f"(*xs: {text[1:]}" if len(parameters) == 1 else text
    if random.random() < 0.2 and not count:
        text = text.replace(") -> ", f", extra: {random.choice(_EXTRAS)}) -> ")
    if random.random() < 0.1:
        text = text.replace("-> Tuple[", "-> Tuple[Tensor[Bool,(K,2*K)],")
        text += ", new K" if " where " in text else " where new K"
    return Signature.parse(text)


def try_infer(signature, arguments, rules):
    try:
        return signature.infer(*arguments, rules=rules)
    except ti.InferenceError:
        return None


def _is_bound(result, parameters):
    try:
        return bool(Signature(Function(parameters, result)))
    except ti.InvalidTypeError:
        return False


def arguments(signature, numbers, random):
    """Return concrete arguments, and those by name. One choice in ten ignores the signature."""
    sizes = {name: random.choice([0, 1, 1, 2, 3]) for name in "MN"}
    batch = random.choices([1, 2, 3], k=random.randrange(3))
    usual = {name: random.choice(numbers) for name in "TU"}
    holds_tensors, holds_vectors = (random.random() < chance for chance in (0.25, 0.15))

    def shape(axes):
        for axis in ["*B"] if axes is None else axes:
            if axis in ("*B", Dim("*B"), Dim("*C")):
                yield from (random.choice([size, size, 1]) for size in batch[random.randrange(3) :])
            elif axis is None or random.random() < 0.1:
                yield random.randrange(4)
            else:
                yield ti.substitute(axis, sizes)

    def instance(pattern, is_element=False):
        match pattern:
            case TypeVar(name):
                options = [usual[name], *LITERALS, kernel.Literal(2), kernel.Index()]
                (number,) = random.choices([*options, random.choice(numbers)], weights)
                if holds_vectors and isinstance(number, ti.Number) and random.random() < 0.7:
                    return Vector(number, random.choice([2, 2, 2, 3]))
                return Tensor(number, shape(None)) if holds_tensors and not is_element else number
            case ti.Number():
                return random.choice([t for t in numbers if is_subtype(t, pattern)] + LITERALS[:1])
            case Tensor(element, axes):
                if random.random() < 0.1:
                    return instance(element, True)
                return random.choice([type(pattern)] * 9 + [Ref])(
                    instance(element, True), shape(axes)
                )
            case Tuple(None, item) | List(None, item):
                return type(pattern)(instance(item) for _ in range(random.randrange(4)))
            case Function([parameter], result):
                return Function([random.choice([instance(parameter), *GENERICS])], instance(result))
            case kernel.Optional(element):
                return random.choice([ti.NoneType(), instance(element)])
            case kernel.Pointer(element):
                return kernel.Pointer(instance(element, True), random.choice("aab"))
            case Vector(element):
                lane = instance(element, True)
                return Vector(lane if isinstance(lane, ti.Number) else ti.int8, 2)
            case kernel.Literal():
                return kernel.Literal(sizes["M"])
        return pattern.map_children(instance)

    weights = [random.choice([4, 30]), 1, 1, 0.3, 1, 0.5, 4]
    parameters, text = signature.function.parameters, str(signature)
    extras = parameters[-1:] if "extra: " in text else ()
    repeats = random.randrange(4) if text.startswith("(*") else 1
    positional = [instance(t) for t in parameters[: len(parameters) - len(extras)] * repeats]
    return positional, {"extra": instance(*extras)} if extras and random.random() < 0.7 else {}


def blurred(t, values, random):
    """Return a type above `t`, once the names that it adds to `values` are filled in."""

    def size(n):
        name = random.choice("AB") + str(value := random.randint(0, n))
        values[name] = value
        return random.choice([n, n, None, Dim(name) + (n - value)])

    if random.random() < 0.06:
        return ti.AnyType()
    if random.random() < 0.06:
        return kernel.Optional(random.choice([ti.int8, Tensor()]) if t is ti.NoneType() else t)
    if isinstance(t, kernel.Literal):
        value = size(t.value)
        return random.choice([kernel.Literal(t.value if value is None else value), ti.Int()])
    if isinstance(t, kernel.Pointer):
        return kernel.Pointer(blurred(t.element, values, random), random.choice([t.space, None]))
    if isinstance(t, ti.Number):
        return random.choice([t, random.choice([g for g in GENERICS[:-1] if is_subtype(t, g)])])
    if random.random() < 0.08 and not isinstance(t, Pointer | kernel.Struct):
        return type(t)()
    match t:
        case Tensor(element, shape):
            shape = None if random.random() < 0.2 else map(size, shape)
            return type(t)(blurred(element, values, random), shape)
        case Tuple(items) | List(items) if random.random() < 0.5:
            if len(set(map(type, items))) < 2 and not any(map(_hides_class, items)):
                item = join(*items) if items else random.choice([ti.int8, Tensor(ti.float32, [2])])
                return type(t)(repeated=item)
        case Vector(element, lanes):
            lane = random.choice([g for g in (element, *GENERICS) if is_subtype(element, g)])
            return Vector(random.choice([element, lane]), random.choice([lanes, lanes, None]))
        case Function(parameters, result):
            return Function(parameters, blurred(result, values, random))
    return t.map_children(lambda child: blurred(child, values, random))


def _hides_class(t):
    """Whether a join may turn a part into a type that is taken as written, as Tensor for Ref."""
    is_refined = isinstance(t, Ref | Function | kernel.Literal)
    return is_refined or any(map(_hides_class, t.children))
