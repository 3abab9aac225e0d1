/* What a conversion is. These mirror `encodings.py` and `rounding.py` in `typeir/_formats`. */
#pragma once

#include "items.h"

typedef enum { BOOL, INTEGER, FLOAT, KIND_COUNT } Kind;

typedef enum {
    NEAREST_EVEN,
    NEAREST_AWAY,
    TOWARD_ZERO,
    TOWARD_POSITIVE,
    TOWARD_NEGATIVE,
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

INLINE bool is_ieee(const Encoding *encoding, int bits, int mantissa_bits)
{
    return encoding->kind == FLOAT && encoding->size * 8 == bits && encoding->infinity_code
           && encoding->mantissa_bits == mantissa_bits
           && encoding->min_exponent == 2 - (1 << (bits - mantissa_bits - 2));
}

INLINE bool is_half(const Encoding *encoding) { return is_ieee(encoding, 16, 10); }
INLINE bool is_float(const Encoding *encoding) { return is_ieee(encoding, 32, 23); }
INLINE bool is_double(const Encoding *encoding) { return is_ieee(encoding, 64, 52); }
INLINE bool is_real(const Encoding *encoding) { return is_float(encoding) || is_double(encoding); }

/* Whether a float is the top half of a float32, as bfloat16 is. */
INLINE bool is_top_half(const Encoding *encoding)
{
    return encoding->kind == FLOAT && encoding->size == 2
           && encoding->infinity_code == FLOAT32.infinity_code >> 16;
}

/* Whether the mode rounds every value of this sign towards zero. */
INLINE bool truncates(int rounding, bool negative)
{
    return rounding == TOWARD_ZERO || rounding == (negative ? TOWARD_POSITIVE : TOWARD_NEGATIVE);
}
