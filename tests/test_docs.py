"""The docs' shell sessions, links and tables. pytest runs their Python as doctests."""

import doctest
import json
import os
import pkgutil
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from docs import api_reference, dialect_tables
from tests.reference import SOURCE_TABLES
from typeir import NUMBER_TYPES, Float
from typeir.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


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


@pytest.mark.parametrize("script", [api_reference, dialect_tables], ids=lambda s: s.__name__)
def test_what_is_written_from_the_code_is_current(script):
    if script is api_reference:
        pytest.importorskip("onnx")  # The page lists the names of the ONNX pass.
    is_current = script.PAGE.read_text("utf-8") == script.current_page()
    assert is_current, f"run python -m {script.__name__}"


def test_the_porting_table_names_what_exists_and_all_that_was_recorded():
    paths = re.findall(r"`(typeir\.[\w.]+)`", (ROOT / "docs/porting.md").read_text("utf-8"))
    for path in paths:
        pkgutil.resolve_name(path)
    systems = ("mindspore", "mindspore_buffers", "micro", "tflite_gpu", "oneflow")
    recorded = {name for system in systems for name in SOURCE_TABLES[system]}
    notes = {"type_ids", "type_id_label_note", "bits_to_type_id", "logged", "vec_size", "otherwise"}
    assert recorded - {path.rpartition(".")[2] for path in paths} == notes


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
