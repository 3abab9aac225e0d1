/* Loops between floats. A magnitude is a code without its sign; magnitudes sort as values do. */
#pragma once

#include <math.h>

#include "exact.h"
#include "stage.h"

/* Two more than any narrow float has, and few enough to survive as a subnormal float32. */
#define ODD_MANTISSA_BITS 12

INLINE uint32_t float_power_bits(int exponent)
{
    return (uint32_t)(exponent - FLOAT32.min_exponent + 1) << FLOAT32.mantissa_bits;
}

INLINE uint64_t double_power_bits(int exponent)
{
    return (uint64_t)(exponent - FLOAT64.min_exponent + 1) << FLOAT64.mantissa_bits;
}

/* The magnitude of a result past the range. Infinity, or else NaN, follows the largest value. */
INLINE uint64_t overflow_code(const Conversion *conversion)
{
    const Encoding *to = &conversion->to;
    return to->max_code + (to->nan_code && !conversion->saturate);
}

/* Between float32 and float64, to nearest even. The hardware's result lacks only the rules for
 * overflow and NaN. C does not promise that a cast keeps the sign of a NaN. */

/* From a float64, a float32, or the top half of a float32. */
INLINE void real_to_float(const Conversion *conversion, Work work, int from_size, bool to_odd)
{
    const int32_t ceiling = overflow_code(conversion);
    for (size_t i = 0; i < work.count; i++) {
        uint64_t code = load(work.source, i, from_size);
        if (to_odd)
            code = ROUND_TO_ODD(code, low_bits(FLOAT64.mantissa_bits - ODD_MANTISSA_BITS));
        uint32_t top = from_size == 2 ? (uint32_t)code << 16 : from_size == 4 ? code : code >> 32;
        int32_t magnitude = (from_size == 8 ? float_bits((float)double_of(code)) : top) & INT32_MAX;
        int32_t clamped = MIN(magnitude, ceiling);
        clamped = magnitude > (int32_t)FLOAT32.infinity_code ? (int32_t)FLOAT32.nan_code : clamped;
        store(work.out, i, 4, clamped | (top & (uint32_t)FLOAT32.sign_bit));
    }
}

INLINE void real_to_double(const Conversion *conversion, Work work, int from_size)
{
    const double ceiling = double_of(overflow_code(conversion)), nan = double_of(FLOAT64.nan_code);
    for (size_t i = 0; i < work.count; i++) {
        uint64_t code = load(work.source, i, from_size);
        double magnitude = fabs(from_size == 4 ? float_of(code) : double_of(code));
        uint64_t sign = code << (64 - 8 * from_size) & FLOAT64.sign_bit;
        double clamped = MIN(magnitude, ceiling);
        store(work.out, i, 8, sign | double_bits(magnitude == magnitude ? clamped : nan));
    }
}

INLINE void real_to_real(const Conversion *conversion, Work work, bool from_double)
{
    if (conversion->to.size == 8)
        real_to_double(conversion, work, from_double ? 8 : 4);
    else
        real_to_float(conversion, work, from_double ? 8 : 4, false);
}

INLINE void widen(const Conversion *conversion, Work work, int from_size)
{
    const Encoding *from = &conversion->from;
    const int shift = FLOAT32.mantissa_bits - from->mantissa_bits, sign_shift = 32 - from->bits;
    const int32_t code_mask = low_bits(from->bits), mask = magnitude_mask(from);
    const int32_t max_code = from->max_code;
    const int32_t infinity_code = from->infinity_code ? (int32_t)from->infinity_code : -1;
    const int32_t nan_code = from->has_negative_zero ? -1 : (int32_t)from->nan_code;
    const uint32_t rebias = float_power_bits(from->min_exponent - 1);
    const float smallest_normal = float_of(float_power_bits(from->min_exponent));
    const uint32_t infinity = overflow_code(conversion), nan = FLOAT32.nan_code;
    for (size_t i = 0; i < work.count; i++) {
        int32_t code = load(work.source, i, from_size) & code_mask, magnitude = code & mask;
        float normal = float_of(((uint32_t)magnitude << shift) + rebias);
        /* A subnormal was read with a leading 1 that it lacks, and at half its scale. */
        float subnormal = normal - smallest_normal + normal;
        uint32_t bits = float_bits(MIN(normal, subnormal));
        bits = ((magnitude > max_code) | (code == nan_code)) ? nan : bits;
        bits = magnitude == infinity_code ? infinity : bits;
        store(work.out, i, 4, bits | ((uint32_t)code << sign_shift & (uint32_t)FLOAT32.sign_bit));
    }
}

INLINE void narrow_to_float(const Conversion *conversion, Work work)
{
    if (is_top_half(&conversion->from))
        real_to_float(conversion, work, 2, false);
    else if (conversion->from.size == 2)
        widen(conversion, work, 2);
    else
        widen(conversion, work, 1);
}

INLINE void keep_top_half(const Conversion *conversion, Work work, const char *words,
                          bool is_stochastic)
{
    const int32_t ceiling = overflow_code(conversion) << 16, infinity = FLOAT32.infinity_code;
    for (size_t i = 0; i < work.count; i++) {
        uint32_t bits = load(work.source, i, 4);
        int32_t magnitude = bits & INT32_MAX, clamped = MIN(magnitude, ceiling);
        clamped += is_stochastic ? (int32_t)((uint32_t)load(words, i, 4) >> 16)
                                 : 0x7fff + (clamped >> 16 & 1);
        clamped = magnitude > infinity ? (int32_t)FLOAT32.nan_code : clamped;
        store(work.out, i, 2, (clamped | (bits & (uint32_t)FLOAT32.sign_bit)) >> 16);
    }
}

/* The adder does the rounding. The value is added to a "ruler": a float32 so much larger that its
 * last bit is worth one step of the target. The ruler's low bits start as the code of the binade,
 * so the sum's low bits are the result. */
INLINE void narrow(const Conversion *conversion, Work work, int from_size, int to_size)
{
    const Encoding *to = &conversion->to;
    const int shift = FLOAT32.mantissa_bits - to->mantissa_bits, sign_shift = 32 - to->bits;
    const int32_t lowest_binade = float_power_bits(to->min_exponent);
    const uint32_t to_ruler = (shift << FLOAT32.mantissa_bits) - (lowest_binade >> shift);
    const int32_t ceiling =
        (overflow_code(conversion) << shift) + float_power_bits(to->min_exponent - 1);
    const int32_t infinity = FLOAT32.infinity_code;
    const uint32_t sign_bit = to->sign_bit, nan_code = to->nan_code;
    /* Outside these magnitudes, the result is +0: the format has no -0, or no NaN. */
    const uint32_t half_step = float_power_bits(to->min_exponent - to->mantissa_bits - 1);
    const uint32_t least = to->has_negative_zero ? 0 : half_step + 1;
    const uint32_t most = nan_code ? INT32_MAX : infinity;
    for (size_t i = 0; i < work.count; i++) {
        uint32_t bits = load(work.source, i, from_size) << (32 - 8 * from_size);
        int32_t magnitude = bits & INT32_MAX, clamped = MIN(magnitude, ceiling);
        uint32_t binade = MAX(clamped & infinity, lowest_binade);
        float ruler = float_of(binade + to_ruler + (binade >> shift));
        uint32_t code = float_bits(ruler + float_of(clamped));
        code = (magnitude > infinity ? nan_code : code) | (bits >> sign_shift & sign_bit);
        store(work.out, i, to_size, code & -(uint32_t)(magnitude - least <= most - least));
    }
}

/* To nearest even. For a target of one byte, the source may be the top half of a float32. */
INLINE void float_to_narrow(const Conversion *conversion, Work work)
{
    if (is_top_half(&conversion->to))
        keep_top_half(conversion, work, NULL, false);
    else if (conversion->to.size == 2)
        narrow(conversion, work, 4, 2);
    else if (conversion->from.size == 2)
        narrow(conversion, work, 2, 1);
    else
        narrow(conversion, work, 4, 1);
}

/* To a byte that is all exponent, with no sign and no zero, in any mode. */
INLINE void double_to_scale(const Conversion *conversion, Work work)
{
    const Encoding *to = &conversion->to;
    const bool down = truncates(conversion->rounding, false);
    const uint64_t unit = UINT64_C(1) << FLOAT64.mantissa_bits;
    const uint64_t push = down ? 0 : conversion->rounding == TOWARD_POSITIVE ? unit - 1 : unit / 2;
    const uint64_t first = double_power_bits(to->min_exponent);
    const uint64_t nan_code = to->nan_code, infinity = overflow_code(conversion);
    const uint64_t too_low = conversion->saturate ? 0 : nan_code;
    const double low = double_of(first);
    const double high = double_of(first + (down ? to->max_code : infinity) * unit);
    for (size_t i = 0; i < work.count; i++) {
        double value = double_of(load(work.source, i, 8)), raised = MAX(value, low);
        uint64_t code = (double_bits(MIN(raised, high)) + push - first) / unit;
        code = value == INFINITY ? infinity : code;
        code = value <= 0 ? too_low : code;
        store(work.out, i, 1, value == value ? code : nan_code);
    }
}

/* The fraction of a step that a magnitude must pass, to be rounded up. */
INLINE double rounding_threshold(int rounding, bool negative)
{
    const double under_half = double_of(double_bits(0.5) - 1);
    return rounding == NEAREST_AWAY ? under_half : truncates(rounding, negative) ? 1 : 0;
}

/* The same for stochastic rounding, where it is enough to reach 1 - word / 2**32. */
INLINE double random_threshold(uint32_t word)
{
    const double from_one_to_two = double_of(double_bits(1) | (uint64_t)word << 20);
    return double_of(double_bits(2 - from_one_to_two) - 1);
}

/* Round to a value of the target, but leave it a float64. This gives every other mode to the
 * loops that round to nearest even, since they then have nothing to round. */
INLINE void round_double(const Conversion *conversion, Work work, const char *words,
                         bool is_stochastic)
{
    const Encoding *to = &conversion->to;
    const bool to_float = to->kind == FLOAT;
    const double all_whole = double_of(double_power_bits(FLOAT64.mantissa_bits));
    const double epsilon = to_float ? double_of(double_power_bits(-to->mantissa_bits)) : 0;
    const double least_step = double_of(double_power_bits(to->min_exponent - to->mantissa_bits));
    /* From here up there is nothing to round: a value is whole, or far past any narrower float. */
    const double huge = to_float ? 0x1p512 : all_whole;
    const Conversion widening = {*to, FLOAT64, NEAREST_EVEN, false};
    const double max =
        to_float ? double_of(convert_exactly(&widening, to->max_code).code) : INFINITY;
    const double positive_ceiling = stays_finite(conversion->rounding, false) ? max : INFINITY;
    const double negative_ceiling = stays_finite(conversion->rounding, true) ? max : INFINITY;
    const double positive_threshold = rounding_threshold(conversion->rounding, false);
    const double negative_threshold = rounding_threshold(conversion->rounding, true);
    const uint64_t stays_if_odd = conversion->rounding == ODD;
    for (size_t i = 0; i < work.count; i++) {
        uint64_t bits = load(work.source, i, 8);
        double value = double_of(bits), magnitude = fabs(value);
        double normal_step = double_of(bits & FLOAT64.infinity_code) * epsilon;
        double step = MAX(normal_step, least_step), ruler = step * all_whole;
        double nearest = magnitude + ruler - ruler;
        double below = nearest > magnitude ? nearest - step : nearest;
        double threshold = value < 0 ? negative_threshold : positive_threshold;
        /* This puts 1 in place of round to odd's 0. The sum's last bit is that of the code. */
        threshold += double_of(-(double_bits(below + ruler) & stays_if_odd) & double_bits(1));
        if (is_stochastic)
            threshold = random_threshold(load(words, i, 4));
        double rounded = magnitude - below > threshold * step ? below + step : below;
        rounded = magnitude < huge ? rounded : magnitude;
        double ceiling = value < 0 ? negative_ceiling : positive_ceiling;
        double clamped = MIN(rounded, ceiling);
        rounded = magnitude < INFINITY ? clamped : magnitude;
        store(work.out, i, 8, double_bits(rounded) | (bits & FLOAT64.sign_bit));
    }
}

INLINE double real_at(const char *reals, size_t index, int size)
{
    return size == 4 ? float_of(load(reals, index, 4)) : double_of(load(reals, index, 8));
}

/* Float32s are counted in their own lanes, which are twice as many. If any is not finite, this
 * adds nothing, and returns false. */
INLINE bool compare_finite_floats(const char *results, Work work, Totals *restrict totals)
{
    int32_t inexact = 0, nonzero = 0, zeroed = 0, largest = 0, farthest = 0;
    for (size_t i = 0; i < work.count; i++) {
        const uint32_t value = load(work.source, i, 4), result = load(results, i, 4);
        const int32_t size = value & INT32_MAX;
        const int32_t distance = float_bits(float_of(value) - float_of(result)) & INT32_MAX;
        const int32_t is_nonzero = MIN(size, 1);
        inexact += MIN(distance, 1);
        nonzero += is_nonzero;
        zeroed += result & INT32_MAX ? 0 : is_nonzero;
        largest = MAX(largest, size);
        farthest = MAX(farthest, distance);
    }
    if (farthest >= (int32_t)FLOAT32.infinity_code)
        return false;
    totals->inexact[0] += inexact, totals->nonzero[0] += nonzero, totals->zeroed[0] += zeroed;
    totals->largest[0] = MAX(totals->largest[0], float_of(largest));
    for (size_t group = 0; group < work.count; group += GROUP) {
        for (size_t i = 0; i < GROUP; i++) {
            const double value = real_at(work.source, group + i, 4);
            const double error = fabs(value - real_at(results, group + i, 4));
            totals->max_error[i] = MAX(totals->max_error[i], error);
            totals->squared_errors[i] += error * error;
            totals->squares[i] += value * value;
        }
    }
    return true;
}

INLINE void compare(const char *results, Work work, Totals *restrict totals, bool are_doubles)
{
    if (!are_doubles && compare_finite_floats(results, work, totals))
        return;
    for (size_t group = 0; group < work.count; group += GROUP) {
        for (size_t i = 0; i < GROUP; i++) {
            double value = real_at(work.source, group + i, are_doubles ? 8 : 4);
            double result = real_at(results, group + i, are_doubles ? 8 : 4);
            double error = fabs(value - result), size = fabs(value);
            error = error == error ? error : INFINITY;
            error = value == result ? 0 : error;
            error = ((value != value) & (result != result)) ? 0 : error;
            size = size < INFINITY ? size : 0;
            double nonzero = value != 0 ? 1 : 0;
            totals->inexact[i] += error != 0 ? 1.0 : 0.0;
            totals->nonzero[i] += nonzero;
            totals->zeroed[i] += result == 0 ? nonzero : 0;
            totals->max_error[i] = MAX(totals->max_error[i], error);
            totals->largest[i] = MAX(totals->largest[i], size);
            totals->squared_errors[i] += error * error;
            totals->squares[i] += size * size;
        }
    }
}
