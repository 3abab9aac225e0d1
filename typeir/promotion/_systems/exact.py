"""The narrowest type that holds every value of every operand."""

from typeir._core.casting import can_cast
from typeir._core.number_table import NUMBER_TYPES
from typeir.promotion._rule_set import RuleSet
from typeir.promotion._rules import BY_WIDTH, first_that_holds

RULES = RuleSet(name="exact", types=NUMBER_TYPES, rule=first_that_holds(BY_WIDTH, can_cast))
