/* Refuses to compile without strict IEEE 754 arithmetic. */

/* The loops round by adding, and tell NaN by comparing, so they need IEEE 754 arithmetic as written.
 * The flags in `pyproject.toml` undo fast math. Under what they cannot undo, there is no module. */
#pragma once

#if defined __FAST_MATH__ || __FINITE_MATH_ONLY__ || (defined __GCC_IEC_559 && !__GCC_IEC_559)
#error "typeir needs IEEE 754 arithmetic: compile it without fast math"
#endif

/* 16 differs from 0 only for _Float16. */
#if __FLT_EVAL_METHOD__ != 0 && __FLT_EVAL_METHOD__ != 16
#error "typeir needs each result rounded to its own type: on x86, compile with -msse2 -mfpmath=sse"
#endif
