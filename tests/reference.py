"""Facts recorded from real systems."""

import json
from pathlib import Path

DATA = Path(__file__).parent / "data"

SOURCE_TABLES = json.loads((DATA / "source_tables.json").read_bytes())
MINDSPORE_TEXT = json.loads((DATA / "mindspore_text.json").read_bytes())
PROMOTION = {path.stem: json.loads(path.read_bytes()) for path in DATA.glob("promotion/*.json")}
