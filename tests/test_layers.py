"""Imports go down the layers and form no circle, and `import typeir` loads only attrs."""

import ast
import graphlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

import typeir

PACKAGE = Path(typeir.__file__).parent
LAYERS = [
    ["_support"],
    ["_formats", "_sizes"],
    ["_types"],
    ["_mindspore", "_text", "kernel"],
    ["dialects", "shapes"],
    ["promotion"],
    ["_reflect", "buffers", "codegen", "inference"],
    ["ops", "quant"],
    ["__init__"],
    ["_checkpoints", "passes", "strategies"],
    ["cli"],
    ["__main__"],
]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}

MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}
# Imported at the time of a call: `str`, `repr`, `t | None`, unpickling a class, and a refusal.
LATE = {
    "base.py": {"typeir._text.printing", "typeir._types.meta_types"},
    "metaclass.py": {"typeir._types.user_types"},
    "_rule_set.py": {"typeir.promotion._refusals"},
}


def imported_modules(path):
    """Yield the modules of typeir that a file imports, also late or under TYPE_CHECKING."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in MODULES)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "a relative import would escape this check"
            is_exempt = node.module in LATE.get(path.name, ())
            if node.module.partition(".")[0] == "typeir" and not is_exempt:
                names = (f"{node.module}.{alias.name}" for alias in node.names)
                yield from (name if name in MODULES else node.module for name in names)


def imported_parts(path):
    return {f"{module}.__init__".split(".")[1] for module in imported_modules(path)}


@pytest.mark.parametrize(
    "part", sorted({path.stem for path in PACKAGE.glob("*")} - {"py", "__pycache__"})
)
def test_imports_go_down(part):
    paths = [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]
    used = {other for path in paths for other in imported_parts(path)} - {part}
    assert not {other for other in used if HEIGHT[other] >= HEIGHT[part]}


def test_there_is_no_import_circle():
    graph = {name: set(imported_modules(path)) for name, path in MODULES.items()}
    graphlib.TopologicalSorter(graph).prepare()  # Its error lists the circle.


def test_the_architecture_page_has_these_layers():
    page = (PACKAGE.parent / "docs/architecture.md").read_text("utf-8")
    rows = re.findall(r"^\| (\d+) \| `(\w+)` \|", page, re.MULTILINE)
    rooms = {name: height for name, height in HEIGHT.items() if not name.startswith("__")}
    rank = sorted(set(rooms.values())).index
    assert {name: int(n) for n, name in rows} == {name: rank(h) + 1 for name, h in rooms.items()}


def test_each_file_s_first_line_says_its_job():
    def says_its_job(path):
        first, second, *_ = [*path.read_text("utf-8").splitlines(), "", ""]
        if path.suffix == ".py":
            return re.fullmatch(r'""".+\."""', first) or (
                re.fullmatch(r'""".+\.', first) and not second
            )
        return re.fullmatch(r"/\* .+\. \*/", first) or (
            re.fullmatch(r"/\* .+\.", first) and second == " *"
        )

    sources = [path for path in PACKAGE.rglob("*") if path.suffix in (".py", ".c", ".h")]
    assert [str(path.relative_to(PACKAGE)) for path in sources if not says_its_job(path)] == []


def test_import_loads_only_attrs():
    program = (
        "import sys; before = set(sys.modules); import typeir, typeir.cli;"
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before})"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert set(loaded) - sys.stdlib_module_names == {"attr", "attrs", "typeir"}


def test_subpackages_load_when_they_are_used():
    program = (
        "import sys, typeir; typeir.type_of((1, b'x')); print(*sys.modules);"
        "print(typeir.dialects.onnx.name, typeir.codegen.micro.__name__, typeir.buffers.__name__)"
    )
    loaded, used = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()
    lazy = ("buffers", "codegen", "dialects", "inference", "ops", "strategies")
    assert not {f"typeir.{name}" for name in lazy} & set(loaded.split())
    assert used == "onnx typeir.codegen.micro typeir.buffers"


def test_the_quantized_types_load_without_their_codecs():
    program = (
        "import sys, typeir; typeir.parse('Tensor[mxfp4,(32)]'); print(*sys.modules);"
        "print(typeir.quant.quantize.__module__)"
    )
    loaded, home = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()
    assert "typeir.buffers" not in loaded
    assert home == "typeir.quant"


def test_a_rule_set_is_built_only_when_it_is_used():
    program = (
        "import sys, typeir; print(*sys.modules);"
        "typeir.promote(typeir.int8, typeir.uint8, rules='c');"
        "print(*typeir.promotion._registry._built)"
    )
    before, built = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()
    assert "typeir.promotion" not in before
    assert built == "c"


def test_what_loads_lazily_is_also_imported_for_pyinstaller():
    imported = set(imported_modules(PACKAGE / "__init__.py"))
    assert {f"typeir.{name}" for name in typeir._SUBPACKAGES} <= imported


def test_every_rule_set_is_listed():
    systems = re.findall(r"^def (\w+)\(\)", MODULES["typeir.promotion._systems"].read_text(), re.M)
    assert systems == [rules.name for rules in typeir.promotion.RULE_SETS.values()]


def test_nothing_is_public_by_accident():
    public = {name for name in dir(typeir) if not name.startswith("_")}
    assert public - set(HEIGHT) == set(typeir.__all__)
