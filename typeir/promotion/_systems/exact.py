"""The narrowest type that holds every value of every operand."""

from typeir._types.number_table import NUMBER_TYPES
from typeir.promotion._rule_parts import Lossless
from typeir.promotion._rule_set import RuleSet

RULES = RuleSet(name="exact", types=NUMBER_TYPES, rule=Lossless(NUMBER_TYPES))
