/* Chooses the stages of a conversion from the parameters of its two formats. */

/* Every conversion to or from a float passes through a float32 or a float64, its carrier. The way
 * there is exact or rounds to odd, so that the way on is the only rounding that counts. */
#include "plan.h"

#include <stdlib.h>

#include "exact.h"

static const Encoding UINT8 = {.kind = INTEGER, .size = 1, .bits = 8, .max_code = UINT8_MAX};
static const Encoding UINT16 = {.kind = INTEGER, .size = 2, .bits = 16, .max_code = UINT16_MAX};

static bool is_narrow(const Encoding *encoding)
{
    /* With few exponents, the loops have room to work in float32's. */
    bool is_short = encoding->mantissa_bits <= 10 && encoding->bits - encoding->mantissa_bits <= 7
                    && abs(encoding->min_exponent) <= 32;
    return encoding->kind == FLOAT && encoding->size <= 2 && encoding->sign_bit
           && encoding->has_zero && (is_short || is_top_half(encoding));
}

static bool is_scale(const Encoding *encoding)
{
    return encoding->kind == FLOAT && encoding->size == 1 && !encoding->sign_bit
           && !encoding->has_zero && encoding->nan_code;
}

static bool is_whole_bytes(const Encoding *encoding)
{
    return encoding->kind != FLOAT && encoding->bits == 8 * encoding->size;
}

/* Whether a real holds every value of an encoding. */
static bool holds(const Encoding *real, const Encoding *encoding)
{
    return encoding->kind == FLOAT ? encoding->size <= real->size : encoding->size < real->size;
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
    if (is_narrow(&rest.from) && is_double(&rest.to)) {
        add_stage(plan, NARROW_TO_FLOAT, between(rest.from, FLOAT32));
        rest.from = FLOAT32;
    }
    Job job = rest.from.kind != FLOAT ? INTEGER_TO_REAL
              : is_real(&rest.from)   ? REAL_TO_REAL
                                      : NARROW_TO_FLOAT;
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
    else if (rest.from.kind != FLOAT || rest.from.size != carrier.size)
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
static bool beats_table(const Encoding *from, const Encoding *to)
{
    if (is_whole_bytes(from))
        return to->kind != FLOAT || is_real(to);
    return is_narrow(from) && is_float(to);
}

static void add_table(Plan *plan)
{
    for (int code = 0; code < 256; code++)
        plan->table[code] = convert_exactly(&plan->conversion, code).code;
    add_stage(plan, LOOK_UP, plan->conversion)->table = plan->table;
}

/* Add nothing if the loops cannot do the conversion. */
static void add_tuned_stages(Plan *plan)
{
    Conversion rest = plan->conversion;
    const Encoding *from = &rest.from, *to = &rest.to;
    if (from->size == 1 && !beats_table(from, to)) {
        add_table(plan);
        return;
    }
    if (!(is_whole_bytes(from) || is_real(from) || is_narrow(from))
        || !(to->kind != FLOAT || is_real(to) || is_narrow(to) || is_scale(to)))
        return;
    if (from->kind == BOOL && to->kind != BOOL) {
        add_stage(plan, TEST_NONZERO, between(*from, UINT8));
        rest.from = UINT8;
    }

    if (to->kind == BOOL)
        add_stage(plan, TEST_NONZERO, rest);
    else if (from->kind == INTEGER && to->kind == INTEGER)
        add_stage(plan, INTEGER_TO_INTEGER, rest);
    else if (is_real(to) && (rest.rounding == NEAREST_EVEN || holds(to, from)))
        add_stages_to_real(plan, rest);
    else if (!is_double(to))
        add_stages_through_carrier(plan, rest);
}

/* The codes that do not offend, among the `steps` + 1 that lead away from zero at `start`. Past
 * the first, which may be a zero that the target lacks, larger values offend sooner. */
static Span innocent_span(const Conversion *conversion, uint64_t start, int direction,
                          uint64_t steps)
{
    uint64_t nearest = convert_exactly(conversion, start).offends;
    if (convert_exactly(conversion, start + direction * nearest).offends)
        return (Span){1, 0};
    uint64_t farthest = nearest;
    while (farthest < steps) {
        uint64_t middle = steps - (steps - farthest) / 2;
        if (convert_exactly(conversion, start + direction * middle).offends)
            steps = middle - 1;
        else
            farthest = middle;
    }
    uint64_t a = start + direction * nearest, b = start + direction * farthest;
    return (Span){MIN(a, b), MAX(a, b)};
}

static Stage screen_for(const Plan *plan)
{
    const Conversion *conversion = &plan->conversion;
    const Encoding *from = &conversion->from;
    Span positive = innocent_span(conversion, 0, 1, from->max_code), negative = positive;
    if (from->sign_bit && from->kind == FLOAT)
        negative = innocent_span(conversion, from->sign_bit, 1, from->max_code);
    else if (from->sign_bit)
        negative = innocent_span(conversion, low_bits(from->bits), -1, from->max_code);
    Span special = {1, 0};
    /* Past the largest value come infinity, if there is one, and then the NaNs. */
    const uint64_t top = low_bits(from->bits) & ~from->sign_bit, first = from->max_code + 1;
    if (from->kind == FLOAT && first <= top && !convert_exactly(conversion, top).offends)
        special = (Span){first + convert_exactly(conversion, first).offends, top};
    return (Stage){plan->set->any_job, FLAG_SUSPECTS, *conversion, 1,
                   .innocent = {positive, negative, special}};
}

void choose_stages(Plan *plan, bool tuned)
{
    plan->stage_count = 0;
    if (tuned)
        add_tuned_stages(plan);
    if (!plan->stage_count)
        add_stage(plan, CONVERT_EXACTLY, plan->conversion);

    const Encoding *to = &plan->conversion.to;
    if (plan->from_parts < plan->to_parts)
        add_stage(plan, PAIR_WITH_ZERO, between(*to, *to));
    if (plan->from_parts > plan->to_parts) /* Two bools are one 16-bit integer. */
        add_stage(plan, TEST_NONZERO, between(UINT16, *to))->parts = 1;
    plan->screen = screen_for(plan);
}
