"""The narrowest type that holds every value of every operand."""

from typeir._types.casting import can_cast
from typeir._types.number_table import NUMBER_TYPES
from typeir.promotion._rule_parts import BY_WIDTH, first_that_holds
from typeir.promotion._rule_set import RuleSet

RULES = RuleSet(name="exact", types=NUMBER_TYPES, rule=first_that_holds(BY_WIDTH, can_cast))
