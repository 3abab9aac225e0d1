"""The sizes past which typeir refuses, so that no input can exhaust the stack or memory."""

from typing import Final

MAX_DEPTH: Final = 64
MAX_RANK: Final = 64
MAX_ELEMENTS: Final = 1_000_000
MAX_PARSED_ELEMENTS: Final = 4_000_000
MAX_SCALES: Final = 1 << 26
MAX_TEXT: Final = 16 << 20
MAX_DIMENSION: Final = (1 << 63) - 1
MAX_TERMS: Final = 1024
MAX_FACTORS: Final = 256
MAX_TERM_PAIRS: Final = 1 << 16
# Room for the size of the largest tensor, yet below the 4,300 digits that Python will print.
MAX_INTEGER_BITS: Final = 8192

TOO_DEEP: Final = f"nesting is past the limit of {MAX_DEPTH} levels"
PAST_MAX_DIMENSION: Final = "past the limit of 2**63 - 1"
TOO_MANY_DIMENSIONS: Final = f"the rank is past the limit of {MAX_RANK}"
TOO_MANY_ELEMENTS: Final = f"the length is past the limit of {MAX_ELEMENTS:,} elements"
TOO_MANY_PARSED: Final = f"the text is past the limit of {MAX_PARSED_ELEMENTS:,} elements in all"
TOO_MANY_SCALES: Final = f"a type is past the limit of {MAX_SCALES:,} scales"
TOO_MUCH_TEXT: Final = f"the text is past the limit of {MAX_TEXT >> 20} MB"
TOO_MANY_TERMS: Final = f"a Dim is past the limit of {MAX_TERMS:,} terms"
TOO_MANY_FACTORS: Final = f"a Dim is past the limit of {MAX_FACTORS} factors in one term"
TOO_MANY_PAIRS: Final = f"a product of Dims is past the limit of {MAX_TERM_PAIRS:,} pairs of terms"
TOO_MANY_BITS: Final = f"an integer is past the limit of {MAX_INTEGER_BITS:,} bits"
