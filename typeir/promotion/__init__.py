"""Promotion: the type that mixed operands are computed in, under a set of rules."""

from typeir._support.publishing import publish as _publish
from typeir.promotion._explain import Cast as Cast, Explanation as Explanation, explain as explain
from typeir.promotion._laws import (
    LawReport as LawReport,
    check_laws as check_laws,
    diff_rules as diff_rules,
)
from typeir.promotion._registry import (
    RULE_SETS as RULE_SETS,
    get_rules as get_rules,
    promote as promote,
)
from typeir.promotion._result_type import result_type as result_type
from typeir.promotion._rule_set import RuleSet as RuleSet

_publish(globals())
