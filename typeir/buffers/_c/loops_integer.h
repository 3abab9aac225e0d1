/* Loops from and to integers. Only the first takes a source that has spare bits. */
#pragma once

#include "stage.h"

#define AS(Type, code) ((Type)(code))
#define CLAMPED(Type, code, low, high) \
    ((Type)MIN((Type)MAX((Type)(code), (Type)(low)), (Type)(high)))

/* Extend each value to all the bits of its storage. */
INLINE void fill_spare_bits(const Encoding *from, Work work, int size)
{
    const uint64_t mask = low_bits(from->bits), sign = from->sign_bit;
    for (size_t i = 0; i < work.count; i++)
        store(work.out, i, size, ((load(work.source, i, size) & mask) ^ sign) - sign);
}

INLINE void resize_integers(const Conversion *conversion, Work work, int from_size, bool is_signed,
                            bool clamps, int to_size)
{
    const Encoding *from = &conversion->from, *to = &conversion->to;
    const uint64_t low = -MIN(from->sign_bit, to->sign_bit);
    const uint64_t high = MIN(from->max_code, to->max_code);
    const uint64_t mask = low_bits(to->bits);
    for (size_t i = 0; i < work.count; i++) {
        uint64_t code = load(work.source, i, from_size);
        if (clamps)
            code = is_signed ? IN_SIGNED(from_size, CLAMPED, code, low, high)
                             : IN_UNSIGNED(from_size, CLAMPED, code, 0, high);
        else if (is_signed)
            code = IN_SIGNED(from_size, AS, code);
        store(work.out, i, to_size, code & mask);
    }
}

INLINE void wrap_or_clamp(const Conversion *conversion, Work work, int from_size, bool is_signed)
{
    const Encoding *from = &conversion->from, *to = &conversion->to;
    if (conversion->saturate && (from->sign_bit > to->sign_bit || from->max_code > to->max_code))
        WITH_SIZE(to->size, resize_integers, conversion, work, from_size, is_signed, true);
    else
        WITH_SIZE(to->size, resize_integers, conversion, work, from_size, is_signed, false);
}

INLINE void integer_to_integer(const Conversion *conversion, Work work, int from_size)
{
    WITH_FLAG(conversion->from.sign_bit, wrap_or_clamp, conversion, work, from_size);
}

/* Vector units convert best from and to int32, so whatever fits one goes through it. */
INLINE bool fits_int32(int size, bool is_signed) { return size < 4 || (size == 4 && is_signed); }

#define CAST_TO_REAL(Real, value, size, is_signed)               \
    (fits_int32(size, is_signed) ? (Real)(int32_t)(value)        \
     : size == 4                 ? (Real)(uint32_t)(value)       \
     : is_signed                 ? (Real)(int64_t)(value)        \
                                 : (Real)(value))

INLINE void cast_integers(Work work, int from_size, bool is_signed, bool to_double)
{
    for (size_t i = 0; i < work.count; i++) {
        uint64_t code = load(work.source, i, from_size);
        uint64_t value = is_signed ? IN_SIGNED(from_size, AS, code) : code;
        if (to_double)
            store(work.out, i, 8, double_bits(CAST_TO_REAL(double, value, from_size, is_signed)));
        else
            store(work.out, i, 4, float_bits(CAST_TO_REAL(float, value, from_size, is_signed)));
    }
}

/* To nearest even. */
INLINE void integer_to_real(const Conversion *conversion, Work work, int from_size)
{
    if (conversion->from.sign_bit)
        WITH_FLAG(conversion->to.size == 8, cast_integers, work, from_size, true);
    else
        WITH_FLAG(conversion->to.size == 8, cast_integers, work, from_size, false);
}

/* From 64 bits, on the way to a narrower float. */
INLINE void integer_to_odd_double(Work work, bool is_signed)
{
    const int digits = FLOAT64.mantissa_bits + 1;
    const uint64_t exact_below = UINT64_C(1) << digits, offset = is_signed ? exact_below : 0;
    for (size_t i = 0; i < work.count; i++) {
        uint64_t value = load(work.source, i, 8);
        uint64_t odd = ROUND_TO_ODD(value, low_bits(64 - digits));
        value = value + offset < exact_below + offset ? value : odd;
        store(work.out, i, 8, double_bits(CAST_TO_REAL(double, value, 8, is_signed)));
    }
}

/* The largest value that is no more than `limit`, in a float with that many digits. */
INLINE uint64_t keep_digits(uint64_t limit_of_all_ones, int digits)
{
    return limit_of_all_ones & ~(limit_of_all_ones >> digits);
}

/* Define a loop that clamps a `Real` to the target's range, and makes it whole. */
#define DEFINE_REAL_TO_INTEGER(name, Real, real_of, FORMAT)                                     \
    INLINE void name(const Encoding *to, Work work, int to_size, bool is_signed, bool nearest) \
    {                                                                                           \
        const uint64_t max = to->max_code, mask = low_bits(to->bits);                           \
        const Real low = -(Real)to->sign_bit, high = keep_digits(max, FORMAT.mantissa_bits + 1); \
        const Real all_whole = UINT64_C(1) << FORMAT.mantissa_bits;                             \
        for (size_t i = 0; i < work.count; i++) {                                               \
            Real given = real_of(load(work.source, i, FORMAT.size));                            \
            Real value = given == given ? given : 0;                                            \
            value = MAX(value, low);                                                            \
            value = MIN(value, high);                                                           \
            if (nearest) {                                                                      \
                Real shift = value < 0 ? -all_whole : all_whole;                                \
                value = value * value < all_whole * all_whole ? value + shift - shift : value;  \
            }                                                                                   \
            uint64_t code = fits_int32(to_size, is_signed) ? (uint64_t)(int32_t)value           \
                            : to_size == 4                 ? (uint64_t)(uint32_t)value          \
                            : is_signed                    ? (uint64_t)(int64_t)value           \
                                                           : (uint64_t)value;                   \
            if (to_size >= FORMAT.size)                                                         \
                code = given > high ? max : code;                                               \
            store(work.out, i, to_size, code & mask);                                           \
        }                                                                                       \
    }

DEFINE_REAL_TO_INTEGER(floats_to_integers, float, float_of, FLOAT32)
DEFINE_REAL_TO_INTEGER(doubles_to_integers, double, double_of, FLOAT64)

INLINE void reals_to_integers(const Conversion *conversion, Work work, int to_size, bool is_signed)
{
    const bool nearest = conversion->rounding == NEAREST_EVEN;
    if (conversion->from.size == 4)
        WITH_FLAG(nearest, floats_to_integers, &conversion->to, work, to_size, is_signed);
    else
        WITH_FLAG(nearest, doubles_to_integers, &conversion->to, work, to_size, is_signed);
}

/* To nearest even, or else towards zero. */
INLINE void real_to_integer(const Conversion *conversion, Work work, int to_size)
{
    WITH_FLAG(to_size < 4 || conversion->to.sign_bit, reals_to_integers, conversion, work, to_size);
}
