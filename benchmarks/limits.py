"""How soon what is past a limit is refused."""

import json
import subprocess
import sys
from collections.abc import Iterator

from benchmarks.harness import Duration


def measure() -> Iterator[Duration]:
    times = json.loads(subprocess.check_output([sys.executable, "-m", "tests.limits"]))
    for case in sorted(times, key=times.get, reverse=True)[:3]:
        yield Duration(f"refusing what is past {case}", times[case], 1)
