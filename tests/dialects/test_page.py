import runpy
from pathlib import Path


def test_the_tables_in_the_docs_are_current():
    script = runpy.run_path(str(Path(__file__).parents[2] / "docs/dialect_tables.py"))
    is_current = script["PAGE"].read_text("utf-8") == script["current_page"]()
    assert is_current, "run python docs/dialect_tables.py"
