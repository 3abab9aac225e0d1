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

/* The magnitude in units of 2**quantum, rounded. It must fit 64 bits. */
INLINE uint64_t round_to_units(Exact value, int quantum, int rounding)
{
    const uint64_t half = UINT64_C(1) << 63;
    int shift = quantum - value.exponent;
    if (shift <= 0)
        return value.magnitude << -shift;

    uint64_t units = shift < 64 ? value.magnitude >> shift : 0;
    /* What was shifted out, as a fraction of 2**64. */
    uint64_t rest = shift <= 64 ? value.magnitude << (64 - shift) : 1;
    if (rounding == NEAREST_EVEN)
        return units + (rest > half - (units & 1));
    if (rounding == NEAREST_AWAY)
        return units + (rest >= half);
    return units + ((rest != 0) & !truncates(rounding, value.negative));
}

INLINE Encoded encode_integer(Exact value, const Conversion *conversion)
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

    uint64_t units = round_to_units(value, 0, conversion->rounding);
    bool wraps = conversion->from.kind != FLOAT && !conversion->saturate;
    if (!wraps && units > limit)
        return (Encoded){limit, true};
    return (Encoded){negate_if(value.negative, units) & low_bits(to->bits), units > limit};
}

INLINE Encoded encode_float(Exact value, const Conversion *conversion)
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
        code = (uint64_t)binade << to->mantissa_bits;
        code += round_to_units(value, quantum, conversion->rounding);
        code -= !to->has_zero && code;
    }
    if (value.category == FINITE && code <= to->max_code)
        return (Encoded){code || to->has_negative_zero ? sign | code : 0, false};

    uint64_t beyond = to->infinity_code ? to->infinity_code : to->nan_code;
    bool clamps = conversion->saturate || !beyond
                  || (value.category == FINITE && truncates(conversion->rounding, value.negative));
    bool offends = value.category == FINITE || !to->infinity_code;
    return (Encoded){sign | (clamps ? to->max_code : beyond), offends};
}

INLINE Encoded convert_code(const Conversion *conversion, uint64_t code)
{
    Exact value = decode(code, &conversion->from);
    switch (conversion->to.kind) {
    case BOOL: return (Encoded){value.category != FINITE || value.magnitude != 0, false};
    case INTEGER: return encode_integer(value, conversion);
    default: return encode_float(value, conversion);
    }
}

Encoded convert_exactly(const Conversion *conversion, uint64_t code)
{
    return convert_code(conversion, code);
}

void convert_each_exactly(Conversion conversion, const char *source, char *out, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t code = load(source, i, conversion.from.size);
        store(out, i, conversion.to.size, convert_code(&conversion, code).code);
    }
}

static bool within(int value, int low, int high) { return low <= value && value <= high; }

/* Whether the special codes agree with the width and with each other. */
static bool codes_are_valid(const Encoding *encoding)
{
    const uint64_t all = low_bits(encoding->bits), magnitudes = all >> (encoding->sign_bit != 0);
    if (encoding->sign_bit != all - magnitudes)
        return false;
    if (encoding->kind != FLOAT)
        return encoding->max_code == (encoding->kind == BOOL ? 1 : magnitudes);
    return encoding->max_code <= magnitudes && encoding->nan_code <= all
           && (!encoding->infinity_code || encoding->infinity_code == encoding->max_code + 1);
}

static bool encoding_is_valid(const Encoding *encoding)
{
    const int max_exponent_bits = 15;
    int size = encoding->size;
    return within(encoding->kind, 0, KIND_COUNT - 1)
           && (size == 1 || size == 2 || size == 4 || size == 8)
           && (size == 1 || encoding->kind != BOOL)
           && within(encoding->bits, 8 * size - 7, 8 * size) && codes_are_valid(encoding)
           && within(encoding->mantissa_bits, 0, encoding->bits - 1)
           && within(encoding->min_exponent, -(1 << max_exponent_bits), 1 << max_exponent_bits)
           && (encoding->kind != FLOAT
               || encoding->max_code >> encoding->mantissa_bits >> max_exponent_bits == 0);
}

bool conversion_is_valid(const Conversion *conversion)
{
    return encoding_is_valid(&conversion->from) && encoding_is_valid(&conversion->to)
           && within(conversion->rounding, 0, ROUNDING_COUNT - 1);
}
