"""The docs' shell sessions, links and tables, and the docstrings. pytest runs the pages' Python."""

import ast
import doctest
import importlib
import json
import os
import pkgutil
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from docs import dialect_tables, operator_tables
from tests.public_api import MODULES, public_names
from tests.reference import SOURCE_TABLES
from typeir import NUMBER_TYPES, Float
from typeir.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page):
    return re.findall(r"^```console\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_shell_sessions(page, tmp_path):
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks(page)), re.M):
        printed = subprocess.run(
            command,
            shell=True,
            cwd=tmp_path,
            env=os.environ | {"PATH": path, "COLUMNS": "100"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        ).stdout
        assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_shows_the_function_that_it_types():
    (shown,) = re.findall(r"^```python\n(def attention.*?)^```", PAGES[0].read_text(), re.M | re.S)
    assert (ROOT / "docs/examples/attention.py").read_text().endswith(shown)


@pytest.mark.parametrize("tables", [dialect_tables, operator_tables])
def test_the_written_tables_are_current(tables):
    is_current = tables.PAGE.read_text("utf-8") == tables.current_page()
    assert is_current, f"run python -m {tables.__name__}"


@pytest.mark.parametrize("module", MODULES)
def test_every_public_name_is_in_the_api_reference(module):
    text = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/api/*.md"))
    entries = re.findall(r"^::: (.*)", text, re.M)
    missing = [
        name
        for name, value in public_names(module).items()
        if not {module, f"{module}.{name}"}.intersection(entries)
        and (isinstance(value, type) or f"`{name}`" not in text)
    ]
    assert missing == []


def examples():
    """Yield the docstring of each class and function of the package that has a `>>>`."""
    for path in sorted(ROOT.glob("typeir/**/*.py")):
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        source = path.read_text("utf-8")
        if ">>> " in source:
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.ClassDef | ast.FunctionDef):
                    text = ast.get_docstring(node) or ""
                    if ">>> " in text:
                        yield pytest.param(module, text, id=f"{module}.{node.name}")


@pytest.mark.parametrize(("module", "docstring"), list(examples()))
def test_the_examples_in_docstrings(module, docstring):
    """An example may use the names of its own module without importing them."""
    if ".onnx." in module:
        pytest.importorskip("onnx")
    names = vars(importlib.import_module(module.removesuffix(".__init__")))
    test = doctest.DocTestParser().get_doctest(docstring, names, module, None, 0)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test).failed == 0


def test_the_porting_table_names_what_exists_and_all_that_was_recorded():
    paths = re.findall(r"`(typeir\.[\w.]+)`", (ROOT / "docs/porting.md").read_text("utf-8"))
    for path in paths:
        pkgutil.resolve_name(path)
    systems = ("mindspore", "mindspore_buffers", "micro", "tflite_gpu", "oneflow")
    recorded = {name for system in systems for name in SOURCE_TABLES[system]}
    notes = {"type_ids", "type_id_label_note", "bits_to_type_id", "logged", "vec_size", "otherwise"}
    assert recorded - {path.rpartition(".")[2] for path in paths} == notes


def test_the_manual_has_the_parameters_of_each_constant():
    page = (ROOT / "docs/types.md").read_text("utf-8")
    rows = re.findall(r"^\| `(\w+)` \| `(Float.of.*)` \|$", page, re.MULTILINE)
    built = {name: eval(source) for name, source in rows}
    assert built == {t.name: t for t in NUMBER_TYPES if isinstance(t, Float)}


def test_the_table_of_float_formats():
    ml_dtypes, np = pytest.importorskip("ml_dtypes"), pytest.importorskip("numpy")
    page = (ROOT / "docs/buffers.md").read_text("utf-8")
    for name in (t.name for t in NUMBER_TYPES if isinstance(t, Float)):
        facts = ml_dtypes.finfo(name)
        sizes = (facts.max, facts.smallest_normal, facts.smallest_subnormal)
        specials = {"infinities": "inf", "NaN": "nan", "\N{MINUS SIGN}0": "-0.0"}
        kept = [word for word, x in specials.items() if str(float(np.array(float(x), name))) == x]
        cells = [facts.nexp, facts.nmant, *(f"{float(x):.6g}" for x in sizes), ", ".join(kept)]
        assert f"| `{name}` | {' | '.join(map(str, cells))} |" in page


@pytest.mark.parametrize("rules", ["numpy", "torch", "jax"])
def test_the_diagrams_are_current(rules, capsys):
    """To redraw one: `typeir graph --rules NAME | dot -Tsvg > docs/images/NAME.svg`."""
    main(["graph", "--rules", rules, "--json"])
    edges = {"->".join(edge) for edge in json.loads(capsys.readouterr().out)["edges"]}
    drawing = ElementTree.parse(ROOT / f"docs/images/{rules}.svg")
    assert {title.text for title in drawing.iterfind(".//*[@class='edge']/{*}title")} == edges
