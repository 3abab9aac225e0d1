"""`typeir promote`."""

import argparse

from typeir.cli._command import Report, read_type
from typeir.cli._rule_options import add_rules_flag, read_rules
from typeir.promotion import explain

_CAST_FACTS = "source", "target", "witness", "lossless"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("types", nargs="+", metavar="TYPE", help="a number, tensor or vector type")
    add_rules_flag(parser)
    parser.add_argument("--explain", action="store_true", help="show each cast and what it loses")


def run(arguments: argparse.Namespace) -> Report:
    rules = read_rules(arguments.rules)
    operands = [read_type(text) for text in arguments.types]
    result = rules.promote(*operands)
    facts = {"rules": rules.name, "operands": operands, "result": result}
    if not arguments.explain:
        return Report(str(result), facts)
    explanation = explain(*operands, rules=rules)
    casts = [{fact: getattr(cast, fact) for fact in _CAST_FACTS} for cast in explanation.casts]
    return Report(str(explanation), facts | {"casts": casts})
