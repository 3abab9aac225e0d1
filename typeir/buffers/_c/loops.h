/* Gathers the loops in plain C for one instruction set. */

/* Every loop in plain C, without branches. The compiler vectorizes a copy for each instruction
 * set that includes this, which must come before any other header. */
#pragma once

#ifndef __clang__
/* Or GCC will not work out both sides of a choice between floats. Clang always does. */
#pragma GCC optimize("no-trapping-math")
#endif

#include "exact.h"
#include "loops_any.h"
#include "loops_float.h"
#include "loops_formats.h"
#include "loops_integer.h"

INLINE void do_job(const Stage *stage, const char *source, char *out, size_t groups)
{
    const Conversion *conversion = &stage->conversion;
    const int from_size = conversion->from.size, to_size = conversion->to.size;
    const Work work = {source, out, groups * GROUP, false};
    switch (stage->job) {
    case CONVERT_EXACTLY:
        convert_each_exactly(*conversion, source, out, work.count, stage->words);
        break;
    case LOOK_UP: WITH_SIZE(to_size, look_up, stage->table, work); break;
    case TEST_NONZERO: WITH_SIZE(from_size, test_nonzero, &conversion->from, work); break;
    case PAIR_WITH_ZERO: WITH_SIZE(to_size, pair_with_zero, work); break;
    case CHECK_RANGE:
        WITH_SIZE(from_size, check_range, stage->in_range, ~conversion->from.sign_bit, work);
        break;
    case GENERATE_RANDOM: generate_random(work); break;
    case FILL_SPARE_BITS: WITH_SIZE(from_size, fill_spare_bits, &conversion->from, work); break;
    case INTEGER_TO_INTEGER: WITH_SIZE(from_size, integer_to_integer, conversion, work); break;
    case INTEGER_TO_REAL: WITH_SIZE(from_size, integer_to_real, conversion, work); break;
    case INTEGER_TO_ODD_DOUBLE:
        WITH_FLAG(conversion->from.sign_bit, integer_to_odd_double, work);
        break;
    case REAL_TO_INTEGER: WITH_SIZE(to_size, real_to_integer, conversion, work); break;
    case REAL_TO_REAL: WITH_FLAG(from_size == 8, real_to_real, conversion, work); break;
    case DOUBLE_TO_ODD_FLOAT: real_to_float(conversion, work, 8, true); break;
    case NARROW_TO_FLOAT: narrow_to_float(conversion, work); break;
    case FLOAT_TO_NARROW: float_to_narrow(conversion, work); break;
    case DOUBLE_TO_SCALE: double_to_scale(conversion, work); break;
    case ROUND_DOUBLE: WITH_FLAG(stage->words, round_double, conversion, work, stage->words); break;
    case FLOAT_TO_RANDOM_TOP_HALF: keep_top_half(conversion, work, stage->words, true); break;
    case COMPARE: WITH_FLAG(to_size == 8, compare, stage->results, work, (Totals *)out); break;
    case SMALL_TO_FLOAT: WITH_SMALL_SIZE(from_size, small_to_float, conversion, work); break;
    case FLOAT_TO_SMALL: WITH_SMALL_SIZE(to_size, float_to_small, conversion, work); break;
    }
}
