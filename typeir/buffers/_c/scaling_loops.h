/* The loops of quantizing, in plain C. Each takes one whole chunk. */
#pragma once

#include <math.h>

#include "scaling.h"

/* 32 bits for each element: a float32, or a zero point. */
typedef struct {
    _Alignas(CACHE_LINE) Unaligned32 bits[CHUNK + GRAIN];
} Chunk;

INLINE float float_at(const void *items, size_t index) { return float_of(load(items, index, 4)); }
INLINE int32_t magnitude_of(uint32_t bits) { return bits & INT32_MAX; }
INLINE bool is_finite(uint32_t bits) { return magnitude_of(bits) < (int32_t)FLOAT32.infinity_code; }
INLINE float quiet_nan(void) { return float_of(FLOAT32.nan_code); }

/* It may write up to GRAIN - 1 items too many. */
INLINE void fill(Unaligned32 *items, size_t count, uint32_t bits)
{
    typedef uint32_t Items __attribute__((vector_size(4 * GRAIN), aligned(1), may_alias));
    for (size_t i = 0; i < count; i += GRAIN)
        *(Items *)(items + i) = (Items){0} + bits;
}

/* The factors and zero points of a group, if they are coarse. They stay in registers. */
typedef struct {
    Unaligned32 factors[GROUP], zero_points[GROUP];
} Group;

INLINE void begin_group(Scaling work, size_t start, bool is_coarse, Group *group)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < GROUP; i += GRAIN) {
        __builtin_prefetch((void *)(work.ahead + 4 * (start + i)));
        if (is_coarse) {
            fill(group->factors + i, GRAIN, work.factors[(start + i) / GRAIN]);
            fill(group->zero_points + i, GRAIN, work.zero_points[(start + i) / GRAIN]);
        }
    }
}

#ifdef __clang__
#define HAS_NO_OVERLAP /* It checks for itself, and warns of a hint that it cannot use. */
#else
#define HAS_NO_OVERLAP _Pragma("GCC ivdep")
#endif

/* Run the statements for each index `i` of a chunk, with its `factor` and `zero_point`. */
#define FOR_EACH_ELEMENT(work, is_coarse, ...)                                                    \
    for (size_t start = 0; start < CHUNK; start += GROUP) {                                       \
        Group group;                                                                              \
        begin_group(work, start, is_coarse, &group);                                              \
        HAS_NO_OVERLAP for (size_t lane = 0; lane < GROUP; lane++) {                              \
            const size_t i = start + lane;                                                        \
            const float factor = float_of(is_coarse ? group.factors[lane] : work.factors[i]);     \
            const int32_t zero_point = is_coarse ? group.zero_points[lane] : work.zero_points[i]; \
            __VA_ARGS__                                                                           \
        }                                                                                         \
    }

/* The float32 that a formula rounds. */
INLINE float unrounded(int formula, float x, float factor, float zero_point)
{
    switch (formula) {
    case FUSED_SUM_EVEN: return fmaf(x, factor, zero_point);
    case SUM_EVEN: return x * factor + zero_point;
    case SUM_HALF_UP: return x * factor + (zero_point + 0.5f);
    case SIXTY_FOURTHS: return x * factor * 64;
    default: return divides(formula) ? x / factor : x * factor;
    }
}

INLINE float clamp_float(float value, float low, float high)
{
    value = value > low ? value : low;
    return value < high ? value : high;
}

/* A vector holds twice as many of these as of int32s. */
INLINE int16_t clamp_short(int16_t value, int16_t low, int16_t high)
{
    value = MAX(value, low);
    return MIN(value, high);
}

/* To integers of up to 16 bits, whose every step a float32 holds. */
INLINE void to_small_integers(const Task *task, Scaling work, int formula, int size, bool is_coarse)
{
    const int32_t low = task->coding.low, high = task->coding.high;
    const uint32_t mask = low_bits(task->writer->conversion.to.bits);
    /* Adding the ruler rounds to even, and leaves the result in the low bits. */
    const float ruler = 0x1.8p23f, under_half = 0x1.fffffep-2f, far = high - low + 1;
    FOR_EACH_ELEMENT(work, is_coarse, {
        float value = unrounded(formula, float_at(work.values, i), factor, zero_point);
        value = value == value ? value : sums(formula) ? zero_point : 0;
        value = sums(formula) ? clamp_float(value, low, high) : clamp_float(value, -far, far);
        uint32_t code = float_bits(value + ruler) - float_bits(ruler);
        if (ties_away(formula))
            code = (int32_t)(value + copysignf(under_half, value));
        else if (formula == SUM_HALF_UP)
            code = (int32_t)value;
        if (!sums(formula)) {
            const int32_t sum = code + zero_point;
            code = size == 1 ? clamp_short(sum, low, high) : CLAMP(sum, low, high);
        }
        store(work.out, i, size, code & mask);
    })
}

static void to_int32s(const Task *task, Scaling work)
{
    const Coding coding = task->coding;
    for (size_t i = 0; i < CHUNK; i++) {
        const int32_t zero_point = work.zero_points[i];
        const float x = float_at(work.values, i), factor = float_of(work.factors[i]);
        double value = unrounded(coding.formula, x, factor, zero_point);
        value = ties_away(coding.formula) ? round(value) : rint(value);
        value = value != value ? zero_point : sums(coding.formula) ? value : value + zero_point;
        store(work.out, i, 4, (int32_t)CLAMP(value, coding.low, coding.high));
    }
}

INLINE void to_floats(const Task *task, Scaling work, int formula, bool is_coarse)
{
    const float low = task->coding.low, high = task->coding.high;
    FOR_EACH_ELEMENT(work, is_coarse, {
        float value = unrounded(formula, float_at(work.values, i), factor, zero_point);
        if (formula == PRODUCT) {
            value = value == value ? value : 0;
        } else {
            value = low > value ? low : value;
            value = high < value ? high : value;
        }
        store(work.out, i, 4, float_bits(value));
    })
}

/* To the writer's integers, or else to float32s for the writer to round. Integers of more than a
 * byte are never coarse, and blocks always are. */
INLINE void encode(const Task *task, Scaling work)
{
    const int size = task->writer->conversion.to.size;
#define AFFINE(formula)                                                              \
    case formula:                                                                    \
        return size == 4   ? to_int32s(task, work)                                   \
               : size == 2 ? to_small_integers(task, work, formula, 2, false)        \
                           : WITH_FLAG(work.is_coarse, to_small_integers, task, work, formula, 1);
#define BLOCKED(formula) \
    case formula: return to_small_integers(task, work, formula, 1, true);
    switch (task->coding.formula) {
        AFFINE(QUOTIENT_EVEN) AFFINE(QUOTIENT_AWAY) AFFINE(PRODUCT_EVEN)
        AFFINE(FUSED_SUM_EVEN) AFFINE(SUM_EVEN)
        BLOCKED(PRODUCT_AWAY) BLOCKED(SUM_HALF_UP) BLOCKED(SIXTY_FOURTHS)
    case QUOTIENT: return WITH_FLAG(work.is_coarse, to_floats, task, work, QUOTIENT);
    case PRODUCT: return to_floats(task, work, PRODUCT, true);
    }
}

INLINE bool is_byte_integer(const Encoding *codes)
{
    return codes->kind == INTEGER && codes->size == 1;
}

/* From integers of one byte, or else from the reader's float32s. */
INLINE void decode(const Task *task, Scaling work, bool from_bytes, bool is_coarse)
{
    const Encoding *from = &task->reader->conversion.from;
    const uint8_t mask = low_bits(from->bits), sign = from->sign_bit;
    const float unit = task->factor;
    FOR_EACH_ELEMENT(work, is_coarse, {
        const uint8_t biased = (load(work.values, i, 1) & mask) ^ sign;
        const float steps = from_bytes ? (int32_t)((uint32_t)biased - sign - zero_point)
                                       : float_at(work.values, i) - zero_point;
        const float value = steps * (factor * unit);
        store(work.out, i, 4, float_bits(value == value ? value : quiet_nan()));
    })
}

/* Raise one float32, or one for each value, to the largest finite magnitude. */
INLINE void raise_largest(const char *restrict values, size_t count, char *restrict largest,
                          bool is_one)
{
    int32_t top = load(largest, 0, 4);
    for (size_t i = 0; i < count; i++) {
        const uint32_t bits = load(values, i, 4);
        const int32_t magnitude = magnitude_of(bits) & -(int32_t)is_finite(bits);
        if (is_one)
            top = MAX(top, magnitude);
        else
            store(largest, i, 4, MAX((int32_t)load(largest, i, 4), magnitude));
    }
    if (is_one)
        store(largest, 0, 4, top);
}

/* Keep the larger in magnitude of each two that are `apart`, or else the first. NaN is the largest.
 * Unless it `is_signed`, only the magnitude is kept, and only the given values have a sign. */
INLINE void keep_peaks(const void *restrict pairs, void *restrict out, size_t count, size_t apart,
                       bool is_signed)
{
    const int32_t mask = is_signed || count == CHUNK / 2 ? INT32_MAX : -1;
#pragma GCC unroll 1
    for (size_t start = 0; start < count; start += apart) {
#pragma GCC unroll 1
        for (size_t i = start; i < start + apart; i++) {
            const uint32_t first = load(pairs, start + i, 4);
            const uint32_t second = load(pairs, start + i + apart, 4);
            const int32_t a = first & mask, b = second & mask;
            store(out, i, 4, is_signed ? (b > a ? second : first) : (uint32_t)MAX(a, b));
        }
    }
}

/* Leave the peak of each block of 16 or 32 at the start of `peaks`. */
INLINE void find_peaks(const char *values, int size, Chunk *peaks, bool is_signed)
{
    Chunk other;
    if (size == 32 && !is_signed) /* Halves of a block need no shuffle, but lose which was first. */
        keep_peaks(values, other.bits, CHUNK / 2, 16, false);
    else
        keep_peaks(values, other.bits, CHUNK / 2, 1, is_signed);
    keep_peaks(other.bits, peaks->bits, CHUNK / 4, 1, is_signed);
    keep_peaks(peaks->bits, other.bits, CHUNK / 8, 1, is_signed);
    Unaligned32 *sixteenths = size == 16 ? peaks->bits : peaks->bits + CHUNK / 2;
    keep_peaks(other.bits, sixteenths, CHUNK / 16, 1, is_signed);
    if (size == 32)
        keep_peaks(sixteenths, peaks->bits, CHUNK / 32, 1, is_signed);
}

/* These three turn each block's peak into its reciprocal scale, and store the scale. */

INLINE void mx_scales(Blocks blocks, Unaligned32 *restrict peaks, char *restrict stored)
{
    const bool is_ratio = blocks.recipe == MX_RCEIL;
    const float divisor = is_ratio ? blocks.largest : 1;
    const int32_t top = is_ratio ? 0 : (float_bits(blocks.largest) >> 23) - 127;
    /* Added to the bits of a size, this carries into the exponent of one that rounds up. */
    const int32_t push = blocks.recipe == MX_FLOOR  ? 0
                         : blocks.recipe == MX_EVEN ? 1 << (22 - blocks.mantissa_bits)
                                                    : (1 << 23) - 1;
    for (size_t i = 0; i < CHUNK / 32; i++) {
        const int32_t bits = magnitude_of(float_bits(float_of(peaks[i]) / divisor));
        /* The first binade of subnormals is given the exponent field 0, and the others less. */
        const uint32_t size = bits < 1 << 23 ? MAX(2 * (bits & 0x7fffff) - (1 << 23), 0) : bits;
        const int32_t exponent = (int32_t)((size + push) >> 23) - top;
        const int32_t code = CLAMP(exponent, 0, 254);
        const uint32_t reciprocal = code == 254 ? 1 << 22 : (254 - code) << 23;
        stored[i] = (char)(is_finite(peaks[i]) ? code : 255);
        peaks[i] = is_finite(peaks[i]) ? reciprocal : FLOAT32.nan_code;
    }
}

INLINE void nvfp4_scales(Blocks blocks, Unaligned32 *restrict peaks, char *restrict stored)
{
    const float largest = blocks.largest, whole = blocks.tensor_scale, inverse = 1 / whole;
    for (size_t i = 0; i < CHUNK / 16; i++) {
        float ratio = float_of(peaks[i]) / largest / whole;
        ratio = MAX(ratio, 0x1p-6f), ratio = MIN(ratio, 448);
        /* To e4m3fn, in whose normal range it is. */
        const uint32_t top = (float_bits(ratio) + 0x7ffff + (float_bits(ratio) >> 20 & 1)) >> 20;
        const float reciprocal = inverse / float_of(top << 20);
        stored[i] = (char)(is_finite(peaks[i]) ? top - ((127 - 7) << 3) : 0x7f);
        peaks[i] = is_finite(peaks[i]) ? float_bits(reciprocal) : FLOAT32.nan_code;
    }
}

INLINE void gguf_scales(Blocks blocks, Unaligned32 *restrict peaks, char *restrict stored)
{
    const float divisor = blocks.recipe == Q4_0 ? -blocks.largest : blocks.largest;
    for (size_t i = 0; i < CHUNK / 32; i++) {
        const float scale = (float_of(peaks[i]) + 0.0f) / divisor, reciprocal = 1 / scale;
        store(stored, i, 4, float_bits(scale == scale ? scale : quiet_nan()));
        peaks[i] = float_bits(fabsf(reciprocal) == INFINITY ? 0 : reciprocal);
    }
}
