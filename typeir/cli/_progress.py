"""A progress bar, shown only on a terminal."""

import contextlib
import sys
from collections.abc import Callable, Iterator

_BAR_WIDTH = 30


@contextlib.contextmanager
def progress_bar(total: int | None) -> Iterator[Callable[[int], None]]:
    """Give a function that counts more bytes as done. The bar is erased at the end."""
    shown, done = "", 0

    def show(size: int) -> None:
        nonlocal shown, done
        done = (done % total if total else done) + size  # After a dry run, it starts again.
        line = f"{done / 1e6:,.0f} MB"
        if total:
            fraction = min(done / total, 1)
            bar = "#" * int(fraction * _BAR_WIDTH)
            line = f"[{bar:<{_BAR_WIDTH}}] {fraction:4.0%}  {line} of {total / 1e6:,.0f} MB"
        if line != shown and sys.stderr and sys.stderr.isatty():
            shown = line
            print(f"\r{line}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if shown:
            print(f"\r{' ' * len(shown)}\r", end="", file=sys.stderr, flush=True)
