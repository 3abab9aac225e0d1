/* The scalar kernel: decodes a value exactly, and rounds it once. */
#include "exact.h"

typedef enum { FINITE, INFINITE, NOT_A_NUMBER } ValueKind;

/* A finite value is magnitude * 2**exponent. */
typedef struct {
    ValueKind category;
    bool negative;
    uint64_t magnitude;
    int exponent;
} Exact;

/* Without a branch, which random signs would defeat. */
INLINE uint64_t negate_if(bool negative, uint64_t value)
{
    return (value ^ -(uint64_t)negative) + negative;
}

INLINE int bit_length(uint64_t nonzero) { return 64 - __builtin_clzll(nonzero); }

INLINE Exact decode(uint64_t code, const Encoding *from)
{
    code &= low_bits(from->bits);
    bool negative = code & from->sign_bit;
    if (from->kind == BOOL)
        return (Exact){FINITE, false, code != 0, 0};
    if (from->kind == INTEGER)
        return (Exact){FINITE, negative, negate_if(negative, code) & low_bits(from->bits), 0};

    uint64_t unsigned_code = code & ~from->sign_bit;
    if (unsigned_code > from->max_code) {
        bool infinite = unsigned_code == from->infinity_code;
        return (Exact){infinite ? INFINITE : NOT_A_NUMBER, negative, 0, 0};
    }
    if (code == from->nan_code && code)
        return (Exact){NOT_A_NUMBER, negative, 0, 0};

    /* Count codes from zero, whether or not the format has it. */
    unsigned_code += !from->has_zero;
    uint64_t field = unsigned_code >> from->mantissa_bits;
    uint64_t binade = field - (field != 0);
    return (Exact){FINITE, negative, unsigned_code - (binade << from->mantissa_bits),
                   from->min_exponent + (int)binade - from->mantissa_bits};
}

/* The magnitude in units of 2**quantum, rounded, plus `base`. It must fit 64 bits. */
INLINE uint64_t round_to_units(Exact value, int quantum, uint64_t base, int rounding,
                               uint32_t random)
{
    const uint64_t half = UINT64_C(1) << 63;
    int shift = quantum - value.exponent;
    if (shift <= 0)
        return base + (value.magnitude << -shift);

    uint64_t units = shift < 64 ? value.magnitude >> shift : 0;
    /* What was shifted out, as a fraction of 2**64. */
    uint64_t rest = shift <= 64 ? value.magnitude << (64 - shift)
                                : value.magnitude >> MIN(shift - 64, 63) | 1;
    const uint64_t below = base + units;
    switch (rounding) {
    case NEAREST_EVEN: return below + (rest > half - (units & 1));
    case NEAREST_AWAY: return below + (rest >= half);
    case ODD: return below | (rest != 0);
    case STOCHASTIC: return below + (((rest >> 32) + random) >> 32);
    default: return below + ((rest != 0) & !truncates(rounding, value.negative));
    }
}

INLINE Encoded encode_integer(Exact value, const Conversion *conversion, uint32_t random)
{
    const Encoding *to = &conversion->to;
    if (value.category == NOT_A_NUMBER)
        return (Encoded){0, true};
    if (value.category == FINITE && value.magnitude == 0)
        return (Encoded){0, false};

    /* The lowest value's code is also its magnitude. */
    uint64_t limit = value.negative ? to->sign_bit : to->max_code;
    if (value.category == INFINITE || bit_length(value.magnitude) + value.exponent > 64)
        return (Encoded){limit, true};

    uint64_t units = round_to_units(value, 0, 0, conversion->rounding, random);
    bool wraps = conversion->from.kind != FLOAT && !conversion->saturate;
    if (!wraps && units > limit)
        return (Encoded){limit, true};
    return (Encoded){negate_if(value.negative, units) & low_bits(to->bits), units > limit};
}

INLINE Encoded encode_float(Exact value, const Conversion *conversion, uint32_t random)
{
    const Encoding *to = &conversion->to;
    uint64_t sign = to->sign_bit & -(uint64_t)value.negative;
    if (value.category == NOT_A_NUMBER)
        return to->nan_code ? (Encoded){sign | to->nan_code, false} : (Encoded){0, true};

    bool zero = value.category == FINITE && value.magnitude == 0;
    if (zero ? !to->has_zero : !to->sign_bit && value.negative)
        return (Encoded){conversion->saturate ? 0 : to->nan_code, true};

    uint64_t code = 0;
    if (value.category == FINITE && !zero) {
        int top = value.exponent + bit_length(value.magnitude) - 1;
        int binade = top > to->min_exponent ? top - to->min_exponent : 0;
        int quantum = to->min_exponent + binade - to->mantissa_bits;
        /* A mantissa that rounds up to the next power of two carries into the exponent. */
        uint64_t base = ((uint64_t)binade << to->mantissa_bits) - !to->has_zero;
        code = round_to_units(value, quantum, base, conversion->rounding, random);
        code += code == UINT64_MAX; /* It was rounded to a zero that the format lacks. */
    }
    if (value.category == FINITE && code <= to->max_code)
        return (Encoded){code || !sign ? sign | code : least_negative_code(to), false};

    uint64_t beyond = to->infinity_code ? to->infinity_code : to->nan_code;
    bool clamps = conversion->saturate || !beyond
                  || (value.category == FINITE && stays_finite(conversion->rounding, value.negative));
    bool out_of_range = value.category == FINITE || !to->infinity_code;
    return (Encoded){sign | (clamps ? to->max_code : beyond), out_of_range};
}

INLINE Encoded convert_code(const Conversion *conversion, uint64_t code, uint32_t random)
{
    Exact value = decode(code, &conversion->from);
    switch (conversion->to.kind) {
    case BOOL: return (Encoded){value.category != FINITE || value.magnitude != 0, false};
    case INTEGER: return encode_integer(value, conversion, random);
    default: return encode_float(value, conversion, random);
    }
}

Encoded convert_with_random(const Conversion *conversion, uint64_t code, uint32_t random)
{
    return convert_code(conversion, code, random);
}

void convert_each_exactly(Conversion conversion, const char *source, char *out, size_t count,
                          const char *words)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t code = load(source, i, conversion.from.size);
        uint32_t random = words ? load(words, i, 4) : 0;
        store(out, i, conversion.to.size, convert_code(&conversion, code, random).code);
    }
}

static bool within(int value, int low, int high) { return low <= value && value <= high; }

/* Whether the codes past the largest value are those of one of the five kinds of specials. */
static bool specials_are_valid(const Encoding *encoding)
{
    const uint64_t top = magnitude_mask(encoding), binade = UINT64_C(1) << encoding->mantissa_bits;
    const uint64_t max = encoding->max_code, infinity = encoding->infinity_code;
    const uint64_t nan = encoding->nan_code;
    if (infinity && (infinity != max + 1 || !encoding->has_zero))
        return false;
    if (nan_is_sign_bit(encoding)) /* fnuz and p3109. */
        return max == top - (infinity != 0);
    if (infinity) /* ieee. */
        return max == top - binade && nan == infinity + binade / 2;
    return nan ? nan == top && max == top - 1 : max == top; /* fn and finite. */
}

/* Whether a float has a normal value, and all its values are those of a float64. */
static bool float_is_valid(const Encoding *encoding)
{
    const int mantissa_bits = encoding->mantissa_bits, has_zero = encoding->has_zero;
    const int least = FLOAT64.min_exponent - FLOAT64.mantissa_bits, most = max_exponent(&FLOAT64);
    const bool has_sign = encoding->sign_bit;
    return within(mantissa_bits, 0, FLOAT64.mantissa_bits)
           && within(encoding->bits - has_sign - mantissa_bits, 1, 11)
           && has_zero == (mantissa_bits > 0) && specials_are_valid(encoding)
           && encoding->has_negative_zero == (has_sign && has_zero && !nan_is_sign_bit(encoding))
           && within(encoding->min_exponent, least + mantissa_bits, most)
           && within(max_exponent(encoding), encoding->min_exponent, most);
}

/* The loops rely on each field agreeing with the others. */
static bool encoding_is_valid(const Encoding *encoding)
{
    const int kind = encoding->kind, size = encoding->size, bits = encoding->bits;
    const uint64_t sign_bit = encoding->sign_bit;
    if (!within(bits, 1, 64) || size != storage_size(bits)
        || (sign_bit && sign_bit != UINT64_C(1) << (bits - 1)))
        return false;
    if (kind == FLOAT)
        return float_is_valid(encoding);
    const Encoding boolean = {BOOL, 1, 8, .max_code = 1, .has_zero = true};
    const Encoding integer = integer_encoding(bits, sign_bit);
    return are_equal(encoding, kind == BOOL ? &boolean : &integer);
}

bool conversion_is_valid(const Conversion *conversion)
{
    return encoding_is_valid(&conversion->from) && encoding_is_valid(&conversion->to)
           && within(conversion->rounding, 0, ROUNDING_COUNT - 1);
}
