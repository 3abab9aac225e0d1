/* Chooses the stages of a conversion from the parameters of its two formats. */

/* Every conversion to or from a float passes through a float32 or a float64, its carrier. The way
 * there is exact or rounds to odd, so that the way on is the only rounding that counts. */
#include "plan.h"

#include <stdlib.h>

#include "exact.h"

/* Whether `loops_float.h` serves a float. With few exponents, it has room to work in float32's. */
static bool is_narrow(const Encoding *encoding)
{
    bool is_short = encoding->mantissa_bits <= 10 && encoding->bits - encoding->mantissa_bits <= 7
                    && abs(encoding->min_exponent) <= 32;
    return encoding->kind == FLOAT && encoding->size <= 2 && encoding->sign_bit
           && encoding->has_zero && (is_short || is_top_half(encoding));
}

/* Whether `loops_formats.h` serves a float. Its codes must leave room in an int32. */
static bool is_small(const Encoding *encoding)
{
    return encoding->kind == FLOAT && encoding->bits <= 24
           && encoding->mantissa_bits < FLOAT32.mantissa_bits;
}

/* Whether a float is all exponent, and its values and the next are normal in a float64. */
static bool is_scale(const Encoding *encoding)
{
    return encoding->kind == FLOAT && encoding->size == 1 && !encoding->sign_bit
           && !encoding->has_zero && encoding->nan_code
           && encoding->min_exponent >= FLOAT64.min_exponent
           && max_exponent(encoding) < max_exponent(&FLOAT64);
}

/* Whether a real holds every value of an encoding. */
static bool holds(const Encoding *real, const Encoding *encoding)
{
    if (encoding->kind != FLOAT)
        return encoding->size < real->size;
    return encoding->mantissa_bits <= real->mantissa_bits
           && least_exponent(encoding) >= least_exponent(real)
           && max_exponent(encoding) <= max_exponent(real);
}

static Loop *faster_loop(const Plan *plan, Job job, Conversion conversion)
{
    return plan->set->faster_loop_for ? plan->set->faster_loop_for(job, &conversion) : NULL;
}

/* Whether one loop takes a float other than a float32 to a narrow one, to nearest even. */
static bool narrows_directly(const Plan *plan, Conversion rest)
{
    return is_narrow(&rest.to)
           && ((is_top_half(&rest.from) && rest.to.size == 1)
               || faster_loop(plan, FLOAT_TO_NARROW, rest));
}

static Stage *add_stage(Plan *plan, Job job, Conversion conversion)
{
    Loop *faster = faster_loop(plan, job, conversion);
    Stage *stage = &plan->stages[plan->stage_count++];
    *stage = (Stage){faster ? faster : plan->set->any_job, job, conversion, plan->from_parts, {0}};
    return stage;
}

static Conversion between(Encoding from, Encoding to)
{
    return (Conversion){from, to, NEAREST_EVEN, false};
}

/* To a real, to nearest even. */
static void add_stages_to_real(Plan *plan, Conversion rest)
{
    if (rest.from.kind != FLOAT) {
        add_stage(plan, INTEGER_TO_REAL, rest);
        return;
    }
    Job job = is_real(&rest.from)     ? REAL_TO_REAL
              : is_narrow(&rest.from) ? NARROW_TO_FLOAT
                                      : SMALL_TO_FLOAT;
    if (job != REAL_TO_REAL && is_double(&rest.to)) {
        add_stage(plan, job, between(rest.from, FLOAT32));
        rest.from = FLOAT32, job = REAL_TO_REAL;
    }
    add_stage(plan, job, rest);
}

static void add_stages_through_carrier(Plan *plan, Conversion rest)
{
    bool loops_have_mode = rest.rounding == NEAREST_EVEN || is_scale(&rest.to)
                           || (rest.rounding == TOWARD_ZERO && rest.to.kind == INTEGER);
    bool float_serves = holds(&FLOAT32, &rest.from) && loops_have_mode && !is_scale(&rest.to);
    Encoding carrier = float_serves ? FLOAT32 : FLOAT64;

    if (!holds(&carrier, &rest.from))
        add_stage(plan, INTEGER_TO_ODD_DOUBLE, between(rest.from, carrier));
    else if (float_serves && narrows_directly(plan, rest))
        carrier = rest.from;
    else if (!are_equal(&rest.from, &carrier))
        add_stages_to_real(plan, between(rest.from, carrier));
    rest.from = carrier;

    if (!loops_have_mode)
        add_stage(plan, ROUND_DOUBLE, rest);
    if (is_narrow(&rest.to) && !float_serves && !narrows_directly(plan, rest)) {
        add_stage(plan, DOUBLE_TO_ODD_FLOAT, between(FLOAT64, FLOAT32));
        rest.from = FLOAT32;
    }
    Job job = rest.to.kind == INTEGER ? REAL_TO_INTEGER
              : is_real(&rest.to)     ? REAL_TO_REAL
              : is_scale(&rest.to)    ? DOUBLE_TO_SCALE
                                      : FLOAT_TO_NARROW;
    add_stage(plan, job, rest);
}

/* Whether a source of one byte takes so little arithmetic that vectors beat a table. */
static bool beats_table(const Plan *plan)
{
    const Encoding *from = &plan->conversion.from, *to = &plan->conversion.to;
    if (is_whole_bytes(from))
        return to->kind != FLOAT || is_real(to);
    if (!is_float(to))
        return false;
    if (from->kind != FLOAT || is_narrow(from))
        return true;
    return plan->conversion.rounding == NEAREST_EVEN
           && faster_loop(plan, SMALL_TO_FLOAT, plan->conversion);
}

static void add_table(Plan *plan)
{
    for (int code = 0; code < 256; code++)
        plan->table[code] = convert_exactly(&plan->conversion, code).code;
    add_stage(plan, LOOK_UP, plan->conversion)->table = plan->table;
}

/* From an integer of whole bytes, a real, or a small float. Return whether there is a way. */
static bool add_arithmetic_stages(Plan *plan, Conversion rest)
{
    const Encoding *from = &rest.from, *to = &rest.to;
    const bool is_nearest = rest.rounding == NEAREST_EVEN, fits_float = holds(&FLOAT32, from);
    /* The loops read a small float only as a float32. That may round it only for a float32. */
    if (from->kind == FLOAT && !is_real(from)
        && !(is_small(from) && (fits_float || (is_float(to) && is_nearest))))
        return false;

    /* A scale's loop has the modes of IEEE 754 alone. Rounding to odd on the way to a carrier
     * would lose bits that stochastic rounding looks at. */
    const bool is_stochastic = rest.rounding == STOCHASTIC;
    const bool carrier_serves = !(is_scale(to) && (is_stochastic || rest.rounding == ODD))
                                && !(is_stochastic && !holds(&FLOAT64, from));

    if (from->kind == INTEGER && to->kind == INTEGER) {
        add_stage(plan, INTEGER_TO_INTEGER, rest);
    } else if (is_real(to) && (is_nearest || holds(to, from))) {
        add_stages_to_real(plan, rest);
    } else if (fits_float
               && (is_stochastic ? is_top_half(to) : is_nearest && is_small(to) && !is_narrow(to))) {
        if (!is_float(from))
            add_stages_to_real(plan, between(*from, FLOAT32));
        rest.from = FLOAT32;
        add_stage(plan, is_stochastic ? FLOAT_TO_RANDOM_TOP_HALF : FLOAT_TO_SMALL, rest);
    } else if (carrier_serves
               && (to->kind == INTEGER || is_float(to) || is_narrow(to) || is_scale(to))) {
        add_stages_through_carrier(plan, rest);
    } else {
        return false;
    }
    return true;
}

/* Return whether the loops can do the conversion. */
static bool add_tuned_stages(Plan *plan)
{
    Conversion rest = plan->conversion;
    const Encoding from = rest.from;
    if (from.size == 1 && rest.rounding != STOCHASTIC && !beats_table(plan)) {
        add_table(plan);
        return true;
    }
    if (rest.to.kind == BOOL) {
        add_stage(plan, TEST_NONZERO, rest);
        return from.has_zero;
    }
    if (from.kind == BOOL || (from.kind == INTEGER && !is_whole_bytes(&from))) {
        rest.from = integer_encoding(8 * from.size, from.sign_bit);
        add_stage(plan, from.kind == BOOL ? TEST_NONZERO : FILL_SPARE_BITS, between(from, rest.from));
    }
    return add_arithmetic_stages(plan, rest);
}

/* The codes that are in range, among the `steps` + 1 that lead away from zero at `start`. Past
 * the first, which may be a zero that the target lacks, larger values leave it sooner. */
static Span span_in_range(const Conversion *conversion, uint64_t start, int direction,
                          uint64_t steps)
{
    uint64_t nearest = convert_exactly(conversion, start).out_of_range;
    if (convert_exactly(conversion, start + direction * nearest).out_of_range)
        return (Span){1, 0};
    uint64_t farthest = nearest;
    while (farthest < steps) {
        uint64_t middle = steps - (steps - farthest) / 2;
        if (convert_exactly(conversion, start + direction * middle).out_of_range)
            steps = middle - 1;
        else
            farthest = middle;
    }
    uint64_t a = start + direction * nearest, b = start + direction * farthest;
    return (Span){MIN(a, b), MAX(a, b)};
}

static Stage range_check_for(const Plan *plan)
{
    const Conversion *conversion = &plan->conversion;
    const Encoding *from = &conversion->from;
    Span positive = span_in_range(conversion, 0, 1, from->max_code), negative = positive;
    if (from->sign_bit && from->kind == FLOAT)
        negative = span_in_range(conversion, from->sign_bit, 1, from->max_code);
    else if (from->sign_bit)
        negative = span_in_range(conversion, low_bits(from->bits), -1, from->max_code);
    Span special = {1, 0};
    /* Past the largest value come infinity, if there is one, and then the NaNs. The span serves
     * both signs, and a target that takes a negative one takes the positive one too. */
    const uint64_t top = magnitude_mask(from), first = from->max_code + 1, sign = from->sign_bit;
    if (from->kind == FLOAT && from->max_code < top
        && !convert_exactly(conversion, sign | top).out_of_range)
        special = (Span){first + convert_exactly(conversion, sign | first).out_of_range, top};
    return (Stage){plan->set->any_job, CHECK_RANGE, *conversion, 1,
                   .in_range = {positive, negative, special}};
}

void choose_stages(Plan *plan, bool tuned)
{
    plan->stage_count = 0;
    if (!tuned || !add_tuned_stages(plan)) {
        plan->stage_count = 0;
        add_stage(plan, CONVERT_EXACTLY, plan->conversion);
    }

    const Encoding *to = &plan->conversion.to;
    if (plan->from_parts < plan->to_parts)
        add_stage(plan, PAIR_WITH_ZERO, between(*to, *to));
    if (plan->from_parts > plan->to_parts) /* Two bools are one 16-bit integer. */
        add_stage(plan, TEST_NONZERO, between(integer_encoding(16, false), *to))->parts = 1;
    plan->range_check = range_check_for(plan);
}
