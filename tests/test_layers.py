"""A layer imports only from those below it, and `import typeir` loads only attrs."""

import ast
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
    ["_mindspore", "_text"],
    ["dialects", "promotion"],
    ["_reflect", "buffers", "codegen", "inference"],
    ["__init__"],
    ["cli", "strategies"],
    ["__main__"],
]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}


# A type prints itself by a late import of these.
PRINTERS = {"typeir._text.printing", "typeir._text.reprs"}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if path.name == "base.py" and getattr(node, "module", None) in PRINTERS:
            continue
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, "a relative import would escape this check"
            modules = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for package, part, *_ in (f"{module}.".split(".") for module in modules):
            if package == "typeir":
                yield part if part in HEIGHT else "__init__"


@pytest.mark.parametrize(
    "part", sorted({path.stem for path in PACKAGE.glob("*")} - {"py", "__pycache__"})
)
def test_imports_go_down(part):
    paths = [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]
    used = {other for path in paths for other in imported_parts(path)} - {part}
    assert not {other for other in used if HEIGHT[other] >= HEIGHT[part]}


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
    lazy = ("buffers", "codegen", "dialects", "inference", "strategies")
    assert not {f"typeir.{name}" for name in lazy} & set(loaded.split())
    assert used == "onnx typeir.codegen.micro typeir.buffers"


def test_a_rule_set_loads_only_when_it_is_used():
    program = (
        "import sys, typeir; print(*sys.modules);"
        "typeir.promote(typeir.int8, typeir.uint8, rules='c'); print(*sys.modules)"
    )
    before, after = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()
    assert "typeir.promotion" not in before
    systems = [name for name in after.split() if name.startswith("typeir.promotion._systems.")]
    assert systems == ["typeir.promotion._systems.c"]


def test_every_rule_set_is_listed():
    modules = {path.stem for path in PACKAGE.glob("promotion/_systems/[!_]*.py")}
    assert modules == set(typeir.promotion.RULE_SETS)


def test_nothing_is_public_by_accident():
    public = {name for name in dir(typeir) if not name.startswith("_")}
    assert public - set(HEIGHT) == set(typeir.__all__)
