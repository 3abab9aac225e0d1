"""Random nested structs, and the source that asks a compiler where their fields lie."""

import random

from typeir import Tensor
from typeir.kernel import Struct


def random_structs(leaves, count):
    """Return a struct that pads each leaf, and `count` random ones, each after its parts."""
    rng = random.Random(0)
    structs = [Struct({"a": leaves[0], "b": leaf}) for leaf in leaves]

    def member(depth):
        t = struct(depth - 1) if depth and rng.random() < 0.3 else rng.choice(leaves)
        shape = [rng.choice([0, 1, 2, 3, 3, 5]) for _ in range(rng.choice([0, 0, 0, 1, 2]))]
        return Tensor(t, shape) if shape else t

    def struct(depth):
        fields = {f"f{index}": member(depth) for index in range(rng.randrange(6))}
        structs.append(Struct(fields, packed=rng.random() < 0.2))
        return structs[-1]

    while len(structs) < len(leaves) + count:
        struct(3)
    return list(dict.fromkeys(structs))


class Program:
    """The `declarations` of structs, and the `conditions` that hold if `layout` is right."""

    def __init__(self, dialect, structs, alignof="_Alignof"):
        self.names = {t: f"struct s{index}" for index, t in enumerate(structs)}
        self.declarations, self.conditions = "", []
        for t, name in self.names.items():
            body = "".join(self._member(dialect, *field) for field in t.fields)
            pragma = "#pragma pack(1)\n" if t.packed else ""
            self.declarations += f"{pragma}{name} {{ {body}}};\n#pragma pack()\n"
            layout = dialect.layout(t)
            self.conditions += [
                f"sizeof({name}) == {layout.size}",
                f"{alignof}({name}) == {layout.alignment}",
                *(f"__builtin_offsetof({name}, {f}) == {at}" for f, at in layout.offsets.items()),
            ]

    def _member(self, dialect, name, t):
        element, shape = (t.element, t.shape) if isinstance(t, Tensor) else (t, ())
        sizes = "".join(f"[{size}]" for size in shape)
        return f"{self.names.get(element) or dialect.spell(element)} {name}{sizes}; "
