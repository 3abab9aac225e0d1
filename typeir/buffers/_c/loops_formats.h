/* Loops between float32 and a "small" float, which may have any sign, bias and specials. */

/* They round to nearest even, and take about twice the work of `loops_float.h`. */
#pragma once

#include "loops_float.h"

/* The nearest power of two that is a normal float32. Two such factors can scale any float32 past
 * either end of the range. */
INLINE int normal_exponent(int exponent) { return CLAMP(exponent, FLOAT32.min_exponent, 127); }
INLINE float float_power(int exponent) { return float_of(float_power_bits(exponent)); }

/* A code is NaN if its bits under `mask` are one of the `count` numbers from `first`. */
typedef struct {
    uint32_t mask, first, count;
} NanCodes;

INLINE NanCodes nan_codes_of(const Encoding *encoding)
{
    if (nan_is_sign_bit(encoding))
        return (NanCodes){low_bits(encoding->bits), encoding->sign_bit, 1};
    const uint32_t last_number = MAX(encoding->max_code, encoding->infinity_code);
    const uint32_t mask = magnitude_mask(encoding);
    return (NanCodes){mask, last_number + 1, mask - last_number};
}

/* A value is a whole number times a power of two. The multiplier rounds what a float32 lacks. */
INLINE void small_to_float(const Conversion *conversion, Work work, int from_size)
{
    const Encoding from = conversion->from;
    const NanCodes nans = nan_codes_of(&from);
    const uint32_t mask = magnitude_mask(&from), sign = from.sign_bit ? FLOAT32.sign_bit : 0;
    const int32_t infinity_code = from.infinity_code ? (int32_t)from.infinity_code : -1;
    const int32_t ceiling = overflow_code(conversion);
    for (size_t i = 0; i < work.count; i++) {
        uint32_t code = load(work.source, i, from_size);
        int32_t magnitude = code & mask;
        int32_t binade = MAX((magnitude >> from.mantissa_bits) - from.has_zero, 0);
        int32_t units = magnitude + !from.has_zero - (binade << from.mantissa_bits);
        int32_t exponent = binade + least_exponent(&from), first = normal_exponent(exponent);
        float value = units * float_power(first) * float_power(normal_exponent(exponent - first));
        int32_t bits = float_bits(value);
        bits = magnitude == infinity_code ? ceiling : MIN(bits, ceiling);
        bits = (code & nans.mask) - nans.first < nans.count ? (int32_t)FLOAT32.nan_code : bits;
        store(work.out, i, 4, bits | (code << (32 - from.bits) & sign));
    }
}

/* How to round the magnitude of a float32 to a normal code, as an integer. */
typedef struct {
    int lowest_exponent; /* Of the first binade that is normal in the target and can be given. */
    uint32_t lowest_code;
    int shift;
    uint32_t push, odd_push; /* Added before the shift; the second only to an odd code. */
} NormalRounding;

INLINE NormalRounding normal_rounding(const Encoding *to, int least_given_exponent)
{
    const int lowest = CLAMP(to->min_exponent, least_given_exponent, 128);
    const uint64_t binades_below = MAX(lowest - to->min_exponent, 0) + to->has_zero;
    const uint32_t lowest_code = MIN(binades_below << to->mantissa_bits, to->max_code + 1);
    const int shift = FLOAT32.mantissa_bits - to->mantissa_bits;
    const bool ties_to_even = to->mantissa_bits > 0; /* Or else to the larger value. */
    const uint32_t push = (1 << (shift - 1)) - ties_to_even;
    return (NormalRounding){lowest, lowest_code, shift, push, ties_to_even};
}

INLINE void float_to_small(const Conversion *conversion, Work work, int to_size)
{
    const Encoding to = conversion->to;
    /* Magnitudes are normalized, with the exponent field raised by this much to make room. */
    const uint32_t unit = 1 << FLOAT32.mantissa_bits, raised = float_bits(unit);
    const NormalRounding normal = normal_rounding(&to, least_exponent(&FLOAT32));
    const uint32_t lowest = float_power_bits(normal.lowest_exponent) + raised;
    const int first = normal_exponent(-least_exponent(&to));
    const float scale = to.has_zero ? float_power(first) : 0;
    const float second_scale = float_power(normal_exponent(-least_exponent(&to) - first));

    const uint32_t infinity = FLOAT32.infinity_code, ceiling = overflow_code(conversion);
    const uint32_t sign_bit = to.sign_bit, nan_code = to.nan_code;
    const uint32_t too_low = conversion->saturate ? 0 : nan_code;
    const uint32_t negative_zero = least_negative_code(&to), nan_sign = nan_code ? sign_bit : 0;
    const uint32_t lacks_zero = !to.has_zero, lacks_sign = !sign_bit;
    for (size_t i = 0; i < work.count; i++) {
        uint32_t bits = load(work.source, i, 4), magnitude = bits & INT32_MAX, negative = bits >> 31;
        uint32_t normalized = float_bits((int32_t)MIN(magnitude, unit)) + MAX(magnitude, unit);
        uint32_t push = normal.push + (normalized >> normal.shift & normal.odd_push);
        uint32_t code = ((normalized - lowest + push) >> normal.shift) + normal.lowest_code;
        /* Adding 2**23 rounds to a whole number, and leaves it in the low bits. */
        uint32_t subnormal = float_bits(float_of(magnitude) * scale * second_scale + unit) - raised;
        code = normalized < lowest ? subnormal : code;
        code = magnitude == infinity ? ceiling : MIN(code, ceiling);
        code |= -negative & (code ? sign_bit : negative_zero);
        code = (magnitude ? negative & lacks_sign : lacks_zero) ? too_low : code;
        store(work.out, i, to_size, magnitude > infinity ? nan_code | (-negative & nan_sign) : code);
    }
}
