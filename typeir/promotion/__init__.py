"""Promotion: the type that mixed operands are computed in, under a set of rules."""

from typeir._support.publishing import publish as _publish
from typeir.promotion._explain import Cast, Explanation, explain
from typeir.promotion._laws import LawReport, check_laws, diff_rules
from typeir.promotion._registry import RULE_SETS, get_rules, promote
from typeir.promotion._result_type import result_type
from typeir.promotion._rule_set import RuleSet

__all__ = [
    "RULE_SETS", "Cast", "Explanation", "LawReport", "RuleSet", "check_laws", "diff_rules",
    "explain", "get_rules", "promote", "result_type",
]  # fmt: skip
_publish(globals())
