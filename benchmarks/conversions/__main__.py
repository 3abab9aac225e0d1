"""`python -m benchmarks.conversions CHART.svg`: print the tables, and draw the same run."""

import argparse
from pathlib import Path

from benchmarks.conversions import measure
from benchmarks.conversions.chart import chart
from benchmarks.conversions.common_pairs import times_at_4m
from benchmarks.report import table

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.conversions")
    parser.add_argument("chart", type=Path, metavar="CHART.svg")
    path = parser.parse_args().chart
    print(table(list(measure())))
    path.write_text(chart(times_at_4m()), "utf-8")
