"""The order of MindSpore's `type_priority_map`: the highest operand wins."""

from typeir._mindspore import PRIORITY_ORDER
from typeir._types.number_table import float32, int64, weak_float, weak_int
from typeir.promotion._rule_set import RuleSet

RULES = RuleSet.from_priority("priority", PRIORITY_ORDER, {weak_int: int64, weak_float: float32})
