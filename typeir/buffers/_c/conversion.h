/* What a conversion is. These mirror `rounding.py` in `typeir/_formats`. */
#pragma once

#include "items.h"

typedef enum { BOOL, INTEGER, FLOAT } Kind;

typedef enum {
    NEAREST_EVEN,
    NEAREST_AWAY,
    TOWARD_ZERO,
    TOWARD_POSITIVE,
    TOWARD_NEGATIVE,
    ODD,
    STOCHASTIC,
    ROUNDING_COUNT
} Rounding;

typedef struct {
    int kind;
    int size;
    int bits;
    unsigned long long sign_bit;
    unsigned long long max_code;
    unsigned long long infinity_code;
    unsigned long long nan_code;
    int mantissa_bits;
    int min_exponent;
    int has_zero;
    int has_negative_zero;
} Encoding;

typedef struct {
    Encoding from;
    Encoding to;
    int rounding;
    int saturate;
} Conversion;

/* The floats that processors have. Longer conversions pass through the last two. */
static const Encoding FLOAT16 = {
    FLOAT, 2, 16, 1 << 15, 0x7bff, 0x7c00, 0x7e00, 10, -14, true, true};
static const Encoding FLOAT32 = {
    FLOAT, 4, 32, 1ull << 31, 0x7f7fffff, 0x7f800000, 0x7fc00000, 23, -126, true, true};
static const Encoding FLOAT64 = {
    FLOAT, 8, 64, 1ull << 63, (0x7ffull << 52) - 1, 0x7ffull << 52, 0xfffull << 51, 52, -1022,
    true,  true};
/* The top half of a float32. */
static const Encoding BFLOAT16 = {FLOAT, 2, 16, 1 << 15, 0x7f7f, 0x7f80, 0x7fc0, 7, -126, true, true};

INLINE Encoding integer_encoding(int bits, bool is_signed)
{
    const uint64_t all = low_bits(bits), max = all >> is_signed;
    return (Encoding){INTEGER, storage_size(bits), bits, all - max, max, .has_zero = true};
}

INLINE bool are_equal(const Encoding *a, const Encoding *b)
{
    return a->kind == b->kind && a->size == b->size && a->bits == b->bits
           && a->sign_bit == b->sign_bit && a->max_code == b->max_code
           && a->infinity_code == b->infinity_code && a->nan_code == b->nan_code
           && a->mantissa_bits == b->mantissa_bits && a->min_exponent == b->min_exponent
           && a->has_zero == b->has_zero && a->has_negative_zero == b->has_negative_zero;
}

INLINE bool is_half(const Encoding *encoding) { return are_equal(encoding, &FLOAT16); }
INLINE bool is_top_half(const Encoding *encoding) { return are_equal(encoding, &BFLOAT16); }
INLINE bool is_float(const Encoding *encoding) { return are_equal(encoding, &FLOAT32); }
INLINE bool is_double(const Encoding *encoding) { return are_equal(encoding, &FLOAT64); }
INLINE bool is_real(const Encoding *encoding) { return is_float(encoding) || is_double(encoding); }

/* Whether an integer or a bool has no spare bits. */
INLINE bool is_whole_bytes(const Encoding *encoding)
{
    return encoding->kind != FLOAT && encoding->bits == 8 * encoding->size;
}

INLINE uint64_t magnitude_mask(const Encoding *encoding)
{
    return low_bits(encoding->bits) & ~encoding->sign_bit;
}

/* The exponent of the step between the smallest values. */
INLINE int least_exponent(const Encoding *encoding)
{
    return encoding->min_exponent - encoding->mantissa_bits;
}

/* The power of two of a float's largest value. */
INLINE int max_exponent(const Encoding *encoding)
{
    const int field = (int)(encoding->max_code >> encoding->mantissa_bits);
    return encoding->min_exponent + field - encoding->has_zero;
}

INLINE bool nan_is_sign_bit(const Encoding *encoding)
{
    return encoding->nan_code && encoding->nan_code == encoding->sign_bit;
}

/* The code of a negative value whose magnitude has the code 0. Where that pattern is NaN, it is
 * +0, or in a format with no zero the next negative value. */
INLINE uint64_t least_negative_code(const Encoding *encoding)
{
    if (!nan_is_sign_bit(encoding))
        return encoding->sign_bit;
    return encoding->has_zero ? 0 : encoding->sign_bit | 1;
}

/* Whether the mode rounds every value of this sign towards zero. */
INLINE bool truncates(int rounding, bool negative)
{
    return rounding == TOWARD_ZERO || rounding == (negative ? TOWARD_POSITIVE : TOWARD_NEGATIVE);
}

/* Whether a finite value of this sign stops at the largest float, however large it is. */
INLINE bool stays_finite(int rounding, bool negative)
{
    return rounding == ODD || truncates(rounding, negative);
}
