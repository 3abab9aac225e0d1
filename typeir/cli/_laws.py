"""`typeir laws`."""

import argparse

from typeir import Number
from typeir.cli._command import Report, aligned
from typeir.cli._rule_options import add_rules_flag, read_rules, result_text
from typeir.promotion import RuleSet, check_laws, explain

add_arguments = add_rules_flag


def run(arguments: argparse.Namespace) -> Report:
    rules = read_rules(arguments.rules)
    report = check_laws(rules)
    rows = dict.fromkeys(report.counterexamples, "holds")
    for law, cases in report.counterexamples.items():
        if cases:
            # A case without literals is the easiest to follow.
            case = min(cases, key=lambda operands: sum(t.weak for t in operands))
            count = f"{len(cases):,} of {len(rules.types) ** len(case):,} cases"
            rows[law] = "\n".join([f"fails in {count}:", *_evidence(law, case, rules)])
    facts = {"rules": rules.name, "ok": report.ok, "counterexamples": report.counterexamples}
    return Report(aligned(rows), facts)


def _evidence(law: str, case: tuple[Number, ...], rules: RuleSet) -> list[str]:
    def add(a: Number | None, b: Number | None) -> Number | None:
        return None if a is None or b is None else rules.try_promote(a, b)

    a, b = case[0], case[-1]
    sums = {f"{a} + {b}": add(a, b)}
    if law == "commutative":
        sums[f"{b} + {a}"] = add(b, a)
    elif law == "associative":
        a, b, c = case
        sums = {f"({a} + {b}) + {c}": add(add(a, b), c), f"{a} + ({b} + {c})": add(a, add(b, c))}
    lines = [f"{expression} is {result_text(result)}" for expression, result in sums.items()]
    if law == "lossless":
        lines += [str(cast) for cast in explain(a, b, rules=rules).casts if not cast.lossless]
    return lines
