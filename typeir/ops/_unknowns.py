"""Typing a call that leaves something open, by trying each case and joining the results."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from typeir._support.errors import InferenceError, PromotionError, UnsupportedTypeError
from typeir._types.rewriting import substitute
from typeir.inference import join
from typeir.shapes import Condition, Sizes


def joined(given: Sizes | None, apply: Callable[..., Any]) -> Any:
    """Join what `apply(sizes, guess)` gives for each pair of guesses. Any more copy the second."""
    sizes, cases = given or Sizes(), [(0, 0)]
    answers, needs, errors = [], [], []
    counts: dict[int, int] = {}

    def guess(options: Sequence[Any]) -> Any:
        counts[turn := next(turns)] = len(options)
        return options[case[min(turn, 1)] % len(options)]

    for case in cases:  # noqa: B007
        turns, older = itertools.count(), sizes._ledger.facts.fresh.copy()
        with sizes.trial(rigid=False) as required:
            try:
                result, casts = apply(sizes, guess)
                hidden = sizes._ledger.facts.fresh - older  # These become unknown sizes again.
                answers.append((substitute(result, dict.fromkeys(hidden)), *casts))
                needs.append((required, hidden))
            except (InferenceError, PromotionError) as error:
                errors.append(error)
        grid = itertools.product(range(counts.get(0, 1)), range(counts.get(1, 1)))
        cases += sorted(set(grid).difference(cases))
    if not answers:
        raise errors[-1] if len(counts) < 3 else UnsupportedTypeError("too much is unknown")
    first, hidden = needs[0]  # What every case requires of the caller's own names is sure.
    sure = [c for c in first if isinstance(c, Condition) and hidden.isdisjoint(c.symbols)]
    sure = [c for c in sure if all(c in required for required, _ in needs)]
    with sizes:
        for condition in sure:
            sizes._require(condition)
    if errors or any(r != sure for r, _ in needs):
        sizes.drop("a size or a rank is unknown")
    result, *casts = (join(*set(column)) for column in zip(*answers, strict=True))
    return result, tuple(casts)
