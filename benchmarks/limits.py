"""How soon what is past a limit is refused."""

import json
import subprocess
import sys
from collections.abc import Iterator

from benchmarks.harness import Comparison


def measure() -> Iterator[Comparison]:
    times = json.loads(subprocess.check_output([sys.executable, "-m", "tests.limits"]))
    for case in sorted(times, key=times.get, reverse=True)[:3]:
        yield Comparison(f"past {case}", times[case], "the most allowed", 1, 1)
