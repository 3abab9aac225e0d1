"""What the commands about rule sets share."""

import argparse
import pkgutil
import sys
from typing import Any

from typeir import Number
from typeir._support.errors import brief
from typeir._types.number_table import NUMBER_TYPES, WEAK_TYPES
from typeir.cli._command import CommandError
from typeir.promotion import RULE_SETS, RuleSet, get_rules

RULES_HELP = f"{', '.join(RULE_SETS)}, or your own as module:attribute"

_POSITIONS = {t: position for position, t in enumerate((*NUMBER_TYPES, *WEAK_TYPES))}


def add_rules_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rules", default="widening", help=f"{RULES_HELP} (default: %(default)s)")


def load(text: str) -> Any:
    """Return a user's `module` or `module:attribute`."""
    sys.path.append("")  # Unlike `python -m`, a script does not look in the current directory.
    try:
        return pkgutil.resolve_name("".join(text.split()))
    except (Exception, SystemExit) as error:  # The user's module may raise anything.
        raise CommandError(f"cannot load {brief(text)}: {type(error).__name__}: {error}") from None


def read_rules(text: str) -> RuleSet:
    """Return the built-in rule set of this name, or a user's, given as `module:attribute`."""
    rules = load(text) if ":" in text else get_rules(text)
    if not isinstance(rules, RuleSet):
        raise CommandError(f"{brief(text)} must be a RuleSet, got {brief(rules)}")
    return rules


def position(t: Number) -> int:
    """Order numbers alike in every report, with users' own last."""
    return _POSITIONS.get(t, len(_POSITIONS))


def result_text(t: Number | None) -> str:
    """Return the text of a result, which may be a refusal."""
    return "refused" if t is None else str(t)
