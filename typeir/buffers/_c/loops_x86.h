/* Loops in the intrinsics of AVX2 and AVX-512. */

/* Loops written by hand, where a compiler's are far from the speed of memory. They use what plain
 * C cannot ask for: F16C, saturating packs and byte shuffles. The bfloat16 instructions of newer
 * processors are of no use, since they flush subnormals.
 *
 * They serve vectors of any width. `set_avx2.c` and `set_avx512.c` each define what differs, and
 * then include this. */
#pragma once

/* Define a `Loop`. Its body has a `stage`, and `work` with a constant `streams`. */
#define VECTOR_LOOP(name)                                                                         \
    TARGET INLINE void name##_body(const Stage *stage, Work work);                                \
    TARGET static void name(const Stage *stage, const char *restrict source, char *restrict out, \
                            size_t groups, bool streams)                                          \
    {                                                                                             \
        if (streams)                                                                              \
            name##_body(stage, (Work){source, out, groups * GROUP, true});                        \
        else                                                                                      \
            name##_body(stage, (Work){source, out, groups * GROUP, false});                       \
    }                                                                                             \
    TARGET INLINE void name##_body(const Stage *stage __attribute__((unused)), Work work)

TARGET static void any_job(const Stage *stage, const char *restrict source, char *restrict out,
                           size_t groups, bool streams)
{
    (void)streams;
    do_job(stage, source, out, groups);
}

/* How many values of a size fill a vector. */
#define LANES(size) (sizeof(Vector) / (size))

typedef int8_t Int8s __attribute__((vector_size(sizeof(Vector))));
typedef int16_t Int16s __attribute__((vector_size(sizeof(Vector))));
typedef int32_t Int32s __attribute__((vector_size(sizeof(Vector))));
typedef float Floats __attribute__((vector_size(sizeof(Vector))));
typedef double Doubles __attribute__((vector_size(sizeof(Vector))));
typedef float HalfFloats __attribute__((vector_size(sizeof(HalfVector))));
typedef Vector __attribute__((aligned(1), may_alias)) UnalignedVector;
typedef HalfVector __attribute__((aligned(1), may_alias)) UnalignedHalfVector;

TARGET INLINE Vector each_8(uint64_t lane) { return X86(set1_epi8)((char)lane); }
TARGET INLINE Vector each_16(uint64_t lane) { return X86(set1_epi16)((short)lane); }
TARGET INLINE Vector each_32(uint32_t lane) { return X86(set1_epi32)((int)lane); }
TARGET INLINE Vector each_64(uint64_t lane) { return (Vector){0} + (long long)lane; }

/* A source large enough to stream is not in the cache, and the processor's own prefetching falls
 * behind. A prefetch is only a hint, so it may point past the end. */
INLINE const void *source_at(Work work, size_t offset)
{
    if (work.streams)
        __builtin_prefetch((void *)((uintptr_t)work.source + offset + 4096));
    return work.source + offset;
}

TARGET INLINE Vector get(Work work, size_t offset)
{
    return *(const UnalignedVector *)source_at(work, offset);
}

TARGET INLINE HalfVector get_half(Work work, size_t offset)
{
    return *(const UnalignedHalfVector *)source_at(work, offset);
}

TARGET INLINE void put(Work work, size_t offset, Vector results)
{
    if (work.streams)
        stream_vector(work.out + offset, results);
    else
        *(UnalignedVector *)(work.out + offset) = results;
}

/* A comparison sets every bit of the lanes where it holds. */
TARGET INLINE Vector equal_16(Vector a, Vector b) { return (Vector)((Int16s)a == (Int16s)b); }
TARGET INLINE Vector greater_16(Vector a, Vector b) { return (Vector)((Int16s)a > (Int16s)b); }
TARGET INLINE Vector greater_32(Vector a, Vector b) { return (Vector)((Int32s)a > (Int32s)b); }

/* The hardware's conversions lack only the rules for overflow and NaN: they make a NaN quiet and
 * keep its sign, but also its payload. So the NaN that we want is the least of its sign: a signed
 * minimum finds the positive one, and an unsigned minimum the negative one. */
TARGET INLINE Vector apply_float_rules(Floats floats, bool saturate)
{
    const Floats max = (Floats)each_32(FLOAT32.max_code);
    if (saturate) /* These return their second operand if it is NaN. */
        floats = X86(min_ps)(max, X86(max_ps)(-max, floats));
    Vector codes = X86(min_epi32)((Vector)floats, each_32(FLOAT32.nan_code));
    return X86(min_epu32)(codes, each_32(FLOAT32.nan_code | FLOAT32.sign_bit));
}

TARGET INLINE void widen_halves(Work work, bool saturate)
{
#pragma GCC unroll 2
    for (size_t i = 0; i < work.count; i += LANES(4))
        put(work, 4 * i, apply_float_rules(X86(cvtph_ps)(get_half(work, 2 * i)), saturate));
}

VECTOR_LOOP(halves_to_floats) { WITH_FLAG(stage->conversion.saturate, widen_halves, work); }

/* The rules for floats of 16 bits, whose NaNs need not be quiet. */
TARGET INLINE Vector apply_short_rules(Vector codes, const Encoding *encoding, Vector ceiling)
{
    const Vector sign = each_16(1 << 15);
    Vector magnitudes = codes & ~sign;
    Vector nans = greater_16(magnitudes, each_16(encoding->infinity_code));
    magnitudes = X86(min_epi16)(magnitudes, ceiling);
    return blend(magnitudes, each_16(encoding->nan_code), nans) | (codes & sign);
}

TARGET INLINE Floats narrow_doubles(Vector low, Vector high)
{
    return (Floats)join((HalfVector)X86(cvtpd_ps)((Doubles)low),
                        (HalfVector)X86(cvtpd_ps)((Doubles)high));
}

/* Round float64s to odd, so that a float32 holds them. It is quickest to let its last bit stand
 * for their bottom halves, but a subnormal float32 would lose that bit. */
TARGET INLINE Vector odd_doubles(Vector doubles, bool has_subnormals)
{
    const Vector dropped = each_64(low_bits(FLOAT64.mantissa_bits - ODD_MANTISSA_BITS));
    if (has_subnormals)
        return ROUND_TO_ODD(doubles, dropped);
    return X86(sllv_epi32)(X86(min_epu32)(doubles, each_64(~low_bits(32) | 1)),
                           each_64(FLOAT64.mantissa_bits - FLOAT32.mantissa_bits));
}

/* Read float16, float32 or float64 on the way to a narrow float. A NaN may keep its payload. */
TARGET INLINE Floats read_floats(Work work, size_t index, int from_size, bool has_subnormals)
{
    const size_t at = index * from_size;
    if (from_size < 8)
        return from_size == 4 ? (Floats)get(work, at) : (Floats)X86(cvtph_ps)(get_half(work, at));
    return narrow_doubles(odd_doubles(get(work, at), has_subnormals),
                          odd_doubles(get(work, at + sizeof(Vector)), has_subnormals));
}

/* Call `function(conversion, work, from_size)`, with the size of one of those as a constant. */
#define WITH_FLOAT_SIZE(function, conversion, work)              \
    ((conversion)->from.size == 2   ? function(conversion, work, 2) \
     : (conversion)->from.size == 4 ? function(conversion, work, 4) \
                                    : function(conversion, work, 8))

TARGET INLINE void narrow_to_halves(const Conversion *conversion, Work work, int from_size)
{
    const bool saturate = conversion->saturate;
    const Vector ceiling = each_16(FLOAT16.max_code);
    for (size_t i = 0; i < work.count; i += LANES(2)) {
        Floats low = read_floats(work, i, from_size, false);
        Floats high = read_floats(work, i + LANES(4), from_size, false);
        Vector halves = join(X86(cvtps_ph)(low, _MM_FROUND_TO_NEAREST_INT),
                             X86(cvtps_ph)(high, _MM_FROUND_TO_NEAREST_INT));
        if (saturate) {
            put(work, 2 * i, apply_short_rules(halves, &FLOAT16, ceiling));
        } else { /* As in `apply_float_rules`. */
            halves = X86(min_epi16)(halves, each_16(FLOAT16.nan_code));
            put(work, 2 * i, X86(min_epu16)(halves, each_16(FLOAT16.nan_code | FLOAT16.sign_bit)));
        }
    }
}

VECTOR_LOOP(floats_to_halves) { WITH_FLOAT_SIZE(narrow_to_halves, &stage->conversion, work); }

VECTOR_LOOP(top_halves_to_floats)
{
    const Encoding from = stage->conversion.from;
    const Vector infinity = each_16(from.infinity_code);
    /* The largest float32 is the one result with any bits in its bottom half. */
    const Vector ceiling = each_16(overflow_code(&stage->conversion) >> 16);
    const Vector bottom = each_16(overflow_code(&stage->conversion));
    for (size_t i = 0; i < work.count; i += LANES(2)) {
        Vector codes = before_unpack(get(work, 2 * i));
        Vector tops = apply_short_rules(codes, &from, ceiling);
        Vector bottoms = equal_16(codes & each_16(INT16_MAX), infinity) & bottom;
        put(work, 4 * i, X86(unpacklo_epi16)(bottoms, tops));
        put(work, 4 * (i + LANES(4)), X86(unpackhi_epi16)(bottoms, tops));
    }
}

TARGET INLINE void narrow_to_floats(Work work, bool saturate)
{
    for (size_t i = 0; i < work.count; i += LANES(4)) {
        Vector low = get(work, 8 * i);
        Vector high = get(work, 8 * (i + LANES(8)));
        put(work, 4 * i, apply_float_rules(narrow_doubles(low, high), saturate));
    }
}

VECTOR_LOOP(doubles_to_floats) { WITH_FLAG(stage->conversion.saturate, narrow_to_floats, work); }

TARGET INLINE void widen_floats(double max, Work work, bool saturate)
{
    const Doubles ceiling = X86(set1_pd)(max);
    const Vector payload = each_64(low_bits(FLOAT64.mantissa_bits - 1));
#pragma GCC unroll 2
    for (size_t i = 0; i < work.count; i += LANES(8)) {
        Doubles doubles = X86(cvtps_pd)((HalfFloats)get_half(work, 4 * i));
        Vector nans = (Vector)(doubles != doubles);
        if (saturate)
            doubles = X86(min_pd)(ceiling, X86(max_pd)(-ceiling, doubles));
        put(work, 8 * i, ~(nans & payload) & (Vector)doubles);
    }
}

VECTOR_LOOP(floats_to_doubles)
{
    WITH_FLAG(stage->conversion.saturate, widen_floats, double_of(FLOAT64.max_code), work);
}

/* Two vectors as one of their lanes' top halves and one of their bottom halves, in the order that
 * one pack leaves. Twice as many values then share each instruction. */
typedef struct {
    Vector tops, bottoms;
} Split;

TARGET INLINE Split split_int64s(Work work, size_t index)
{
    Floats a = (Floats)get(work, 8 * index), b = (Floats)get(work, 8 * index + sizeof a);
    return (Split){(Vector)X86(shuffle_ps)(a, b, 0xdd), (Vector)X86(shuffle_ps)(a, b, 0x88)};
}

/* A lane is not zero if its int64 is outside the range of an int32. */
TARGET INLINE Vector misfits(Split int64s)
{
    return int64s.tops ^ X86(srai_epi32)(int64s.bottoms, 31);
}

/* AVX2 cannot convert a vector of int64, but most fit an int32, for which it can. */
VECTOR_LOOP(int64s_to_floats)
{
    for (size_t i = 0; i < work.count; i += GROUP) {
        Vector large = {0};
        for (size_t j = i; j < i + GROUP; j += LANES(4))
            large |= misfits(split_int64s(work, j));
        if (has_any(large)) {
            const Work group = {work.source + 8 * i, work.out + 4 * i, GROUP, false};
            cast_integers(group, 8, true, false);
            continue;
        }
        for (size_t j = i; j < i + GROUP; j += LANES(4)) {
            Vector bottoms = split_int64s(work, j).bottoms;
            put(work, 4 * j, after_one_pack((Vector)X86(cvtepi32_ps)(bottoms)));
        }
    }
}

/* Towards zero. A NaN, or a value that does not fit, gives INT32_MIN. */
TARGET INLINE Vector read_as_int32s(Work work, size_t index, int from_size)
{
    if (from_size == 4)
        return X86(cvttps_epi32)((Floats)get(work, 4 * index));
    return join(X86(cvttpd_epi32)((Doubles)get(work, 8 * index)),
                X86(cvttpd_epi32)((Doubles)get(work, 8 * (index + LANES(8)))));
}

TARGET INLINE void truncate_reals(const Stage *stage, Work work, int from_size, bool to_int64s)
{
    const int to_size = to_int64s ? 8 : 4;
    const Vector least = X86(set1_epi32)(stage->conversion.to.sign_bit ? INT32_MIN : 0);
    for (size_t i = 0; i < work.count; i += GROUP) {
        Vector large = {0};
        for (size_t j = i; j < i + GROUP; j += LANES(4))
            large |= (Vector)((Int32s)read_as_int32s(work, j, from_size) == INT32_MIN);
        if (has_any(large)) {
            any_job(stage, work.source + from_size * i, work.out + to_size * i, 1, false);
            continue;
        }
        for (size_t j = i; j < i + GROUP; j += LANES(4)) {
            Vector wholes = X86(max_epi32)(read_as_int32s(work, j, from_size), least);
            put(work, to_size * j, to_int64s ? X86(cvtepi32_epi64)(low_half(wholes)) : wholes);
            if (to_int64s)
                put(work, 8 * (j + LANES(8)), X86(cvtepi32_epi64)(high_half(wholes)));
        }
    }
}

/* To an integer of 32 or 64 bits, towards zero. Here too, most values fit an int32. */
VECTOR_LOOP(reals_to_wide_integers)
{
    if (stage->conversion.from.size == 4)
        WITH_FLAG(stage->conversion.to.size == 8, truncate_reals, stage, work, 4);
    else
        WITH_FLAG(stage->conversion.to.size == 8, truncate_reals, stage, work, 8);
}

/* To an integer of one byte, towards zero. */
VECTOR_LOOP(floats_to_bytes)
{
    const Encoding *to = &stage->conversion.to;
    const Floats low = X86(set1_ps)(-(int)to->sign_bit), high = X86(set1_ps)((int)to->max_code);
    const Vector mask = each_16(low_bits(to->bits));
    for (size_t i = 0; i < work.count; i += LANES(1)) {
        Vector wholes[4];
        for (int part = 0; part < 4; part++) {
            /* A NaN gets through as INT32_MIN, which the mask makes zero. */
            Floats floats = (Floats)get(work, 4 * (i + LANES(4) * part));
            floats = X86(min_ps)(high, X86(max_ps)(low, floats));
            wholes[part] = X86(cvttps_epi32)(floats);
        }
        Vector first = X86(packs_epi32)(wholes[0], wholes[1]) & mask;
        Vector second = X86(packs_epi32)(wholes[2], wholes[3]) & mask;
        put(work, i, after_two_packs(X86(packus_epi16)(first, second)));
    }
}

TARGET INLINE Split split_floats(Work work, size_t index, int from_size)
{
    const Vector apart = each_128(
        _mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
    Vector a = (Vector)read_floats(work, index, from_size, true);
    Vector b = (Vector)read_floats(work, index + LANES(4), from_size, true);
    a = X86(shuffle_epi8)(a, apart), b = X86(shuffle_epi8)(b, apart);
    return (Split){X86(unpackhi_epi64)(a, b), X86(unpacklo_epi64)(a, b)};
}

TARGET INLINE Vector odd_tops(Split floats)
{
    return floats.tops | X86(min_epu16)(floats.bottoms, each_16(1));
}

/* Finish the top halves, of which those that `go_up` are rounded away from zero. */
TARGET INLINE Vector round_tops(Split floats, Vector go_up, Vector ceiling)
{
    const Vector sign = each_16(BFLOAT16.sign_bit);
    Vector nans = greater_16(odd_tops(floats) & ~sign, each_16(BFLOAT16.infinity_code));
    Vector rounded = X86(sub_epi16)(floats.tops & ~sign, go_up);
    Vector magnitudes = blend(X86(min_epi16)(rounded, ceiling), each_16(BFLOAT16.nan_code), nans);
    return after_one_pack(magnitudes | (floats.tops & sign));
}

TARGET INLINE void narrow_to_top_halves(const Conversion *conversion, Work work, int from_size)
{
    const Vector half = each_16(1 << 15), ceiling = each_16(overflow_code(conversion));
    for (size_t i = 0; i < work.count; i += LANES(2)) {
        Split floats = split_floats(work, i, from_size);
        /* An odd top makes a tie look like more than one. */
        Vector rests = (floats.bottoms | (floats.tops & each_16(1))) ^ half;
        put(work, 2 * i, round_tops(floats, greater_16(rests, each_16(0)), ceiling));
    }
}

VECTOR_LOOP(floats_to_top_halves)
{
    WITH_FLOAT_SIZE(narrow_to_top_halves, &stage->conversion, work);
}

/* A value goes up if its bottom half and the top half of its word carry when they are added. */
VECTOR_LOOP(floats_to_random_top_halves)
{
    const Vector half = each_16(1 << 15), ceiling = each_16(overflow_code(&stage->conversion));
    const Work words = {stage->words, NULL, work.count, work.streams};
    for (size_t i = 0; i < work.count; i += LANES(2)) {
        Split floats = split_floats(work, i, 4);
        Vector room = ~split_floats(words, i, 4).tops;
        put(work, 2 * i, round_tops(floats, greater_16(floats.bottoms ^ half, room ^ half), ceiling));
    }
}

VECTOR_LOOP(int32s_to_int16s)
{
    const bool saturate = stage->conversion.saturate;
    for (size_t i = 0; i < work.count; i += LANES(2)) {
        Vector low = get(work, 4 * i);
        Vector high = get(work, 4 * (i + LANES(4)));
        const Vector bottom = X86(set1_epi32)(UINT16_MAX);
        Vector packed = saturate ? X86(packs_epi32)(low, high)
                                 : X86(packus_epi32)(low & bottom, high & bottom);
        put(work, 2 * i, after_one_pack(packed));
    }
}

VECTOR_LOOP(int64s_to_int32s)
{
    const bool saturate = stage->conversion.saturate;
    for (size_t i = 0; i < work.count; i += LANES(4)) {
        Split int64s = split_int64s(work, i);
        Vector results = int64s.bottoms;
        if (saturate) {
            Vector limits = X86(srai_epi32)(int64s.tops, 31) ^ X86(set1_epi32)(INT32_MAX);
            results = blend(limits, results, (Vector)((Int32s)misfits(int64s) == 0));
        }
        put(work, 4 * i, after_one_pack(results));
    }
}

VECTOR_LOOP(int16s_to_int32s)
{
    for (size_t i = 0; i < work.count; i += LANES(4))
        put(work, 4 * i, X86(cvtepi16_epi32)(get_half(work, 2 * i)));
}

VECTOR_LOOP(int32s_to_int64s)
{
    for (size_t i = 0; i < work.count; i += LANES(8))
        put(work, 8 * i, X86(cvtepi32_epi64)(get_half(work, 4 * i)));
}

/* To any narrow float of one byte, by way of a float32's top half, which has bits enough when it is
 * rounded to odd. Each is multiplied by a power of two, less for a subnormal result, which leaves
 * the code in the lane's high byte and the fraction to round in its low byte. A `from_size` of 0
 * is for a source of top halves. */
TARGET INLINE void narrow_to_bytes(const Conversion *conversion, Work work, int from_size)
{
    const Encoding *to = &conversion->to;
    const int top_bits = FLOAT32.mantissa_bits - 16, unit = 1 << top_bits;
    /* The first normal binade, counting from the last that is wholly rounded to zero. */
    const int normal = to->mantissa_bits + 2;
    const Vector origin = each_16(float_power_bits(to->min_exponent - normal) >> 16);
    const Vector ceiling = each_16((overflow_code(conversion) << (top_bits - to->mantissa_bits))
                                   + (float_power_bits(to->min_exponent - 1) >> 16));
    /* By binade: 0, 1, 2, 4 and so on. */
    const Vector powers = each_128(_mm_cvtsi64_si128(0x4020100804020100));
    const Vector infinity = each_16(FLOAT32.infinity_code >> 16), zero = {0};
    const Vector sign_bit = each_8(to->sign_bit), nan_code = each_8(to->nan_code);
    /* The code that takes no sign. No magnitude is UINT8_MAX. */
    const Vector unsigned_zero = each_8(to->has_negative_zero ? UINT8_MAX : 0);
    const Vector nan_sign = to->nan_code ? sign_bit : zero;
    for (size_t i = 0; i < work.count; i += LANES(1)) {
        Vector tops[2], codes[2], nans[2];
        for (int part = 0; part < 2; part++) {
            size_t at = i + LANES(2) * part;
            tops[part] = from_size ? odd_tops(split_floats(work, at, from_size))
                                   : get(work, 2 * at);
            Vector magnitudes = tops[part] & each_16(INT16_MAX);
            nans[part] = greater_16(magnitudes, infinity);
            Vector lanes = X86(subs_epu16)(X86(min_epi16)(magnitudes, ceiling), origin);
            Vector binades = X86(min_epi16)(X86(srli_epi16)(lanes, top_bits), each_16(normal));
            lanes = X86(sub_epi16)(lanes, X86(slli_epi16)(binades, top_bits));
            lanes = X86(mullo_epi16)(X86(add_epi16)(lanes, each_16(unit)),
                                       X86(shuffle_epi8)(powers, binades));
            lanes |= X86(srli_epi16)(lanes, 8) & each_16(1); /* An odd code's tie goes up. */
            codes[part] = X86(srli_epi16)(X86(add_epi16)(lanes, each_16(0x7f)), 8);
        }
        Vector bytes = X86(packus_epi16)(codes[0], codes[1]);
        Vector signs = (Vector)((Int8s)X86(packs_epi16)(tops[0], tops[1]) < 0);
        bytes |= signs & sign_bit & (Vector)((Int8s)bytes != (Int8s)unsigned_zero);
        bytes = blend(bytes, nan_code | (signs & nan_sign),
                                   X86(packs_epi16)(nans[0], nans[1]));
        put(work, i, from_size ? after_two_packs(bytes) : after_one_pack(bytes));
    }
}

VECTOR_LOOP(floats_to_narrow_bytes) { WITH_FLOAT_SIZE(narrow_to_bytes, &stage->conversion, work); }
VECTOR_LOOP(top_halves_to_narrow_bytes) { narrow_to_bytes(&stage->conversion, work, 0); }

/* From a float of one byte that has no infinity, and fewer exponents than a half. Its fields are
 * moved into a half's, so that F16C sees to the subnormals; a multiplication corrects the bias. */
VECTOR_LOOP(narrow_bytes_to_floats)
{
    const Encoding *from = &stage->conversion.from;
    const int spare = 16 - from->bits, exponent_bits = from->bits - 1 - from->mantissa_bits;
    const __m128i to_top = _mm_cvtsi32_si128(spare);
    const __m128i to_half =
        _mm_cvtsi32_si128(FLOAT16.bits - 1 - FLOAT16.mantissa_bits - exponent_bits);
    /* Without a NaN, this is a pattern that no code gives. */
    const Vector nan_code = each_16(from->nan_code ? from->nan_code << spare : 1);
    const Vector nan_mask = each_16(from->has_negative_zero ? INT16_MAX : UINT16_MAX);
    const Vector sign = each_16(FLOAT16.sign_bit), nan = each_16(FLOAT16.nan_code);
    const Floats scale =
        X86(set1_ps)(float_of(float_power_bits(from->min_exponent - FLOAT16.min_exponent)));
    for (size_t i = 0; i < work.count; i += LANES(2)) {
        Vector codes = X86(sll_epi16)(X86(cvtepu8_epi16)(get_half(work, i)), to_top);
        Vector nans = equal_16(codes & nan_mask, nan_code);
        Vector halves = blend(X86(srl_epi16)(codes & ~sign, to_half), nan, nans);
        halves |= codes & sign;
        Floats low = X86(cvtph_ps)(low_half(halves));
        Floats high = X86(cvtph_ps)(high_half(halves));
        put(work, 4 * i, (Vector)(low * scale));
        put(work, 4 * (i + LANES(4)), (Vector)(high * scale));
    }
}

/* A table of sixteen bytes is one shuffle. */
VECTOR_LOOP(look_up_nibbles)
{
    uint8_t results[16];
    for (int code = 0; code < 16; code++)
        results[code] = (uint8_t)stage->table[code];
    const Vector table = each_128(_mm_loadu_si128((const void *)results));
    for (size_t i = 0; i < work.count; i += LANES(1))
        put(work, i, X86(shuffle_epi8)(table, get(work, i) & each_8(15)));
}

#include "loops_x86_formats.h"

/* The loop above that does a job, if any does. */
static Loop *faster_loop_for(Job job, const Conversion *conversion)
{
    const Encoding *from = &conversion->from, *to = &conversion->to;
    switch (job) {
    case LOOK_UP: return from->bits <= 4 && to->size == 1 ? look_up_nibbles : NULL;
    case NARROW_TO_FLOAT:
        if (from->size == 1 && !from->infinity_code && from->bits - from->mantissa_bits <= 5)
            return narrow_bytes_to_floats;
        return is_half(from)       ? halves_to_floats
               : is_top_half(from) ? top_halves_to_floats
                                   : small_floats_to_floats;
    case SMALL_TO_FLOAT: return from->size <= 2 ? small_floats_to_floats : NULL;
    case FLOAT_TO_NARROW: {
        const bool fits_bytes_loop = to->size == 1 && to->mantissa_bits <= 5;
        if (is_top_half(from))
            return fits_bytes_loop ? top_halves_to_narrow_bytes : NULL;
        if (!is_half(from) && !is_real(from))
            return NULL;
        return fits_bytes_loop   ? floats_to_narrow_bytes
               : is_half(to)     ? floats_to_halves
               : is_top_half(to) ? floats_to_top_halves
               : is_float(from)  ? floats_to_small_floats
                                 : NULL;
    }
    case FLOAT_TO_RANDOM_TOP_HALF: return floats_to_random_top_halves;
    case FLOAT_TO_SMALL: return to->size <= 2 ? floats_to_small_floats : NULL;
    case REAL_TO_REAL:
        if (from->size == to->size)
            return NULL;
        return to->size == 4 ? doubles_to_floats : floats_to_doubles;
    case INTEGER_TO_INTEGER:
        if (!from->sign_bit || !to->sign_bit || !is_whole_bytes(to))
            return NULL;
        if (from->size == 2 && to->size == 4)
            return int16s_to_int32s;
        if (from->size == 4)
            return to->size == 2 ? int32s_to_int16s : to->size == 8 ? int32s_to_int64s : NULL;
        return from->size == 8 && to->size == 4 ? int64s_to_int32s : NULL;
    case INTEGER_TO_REAL:
        return from->size == 8 && from->sign_bit && to->size == 4 ? int64s_to_floats : NULL;
    case REAL_TO_INTEGER:
        if (conversion->rounding != TOWARD_ZERO)
            return NULL;
        if (to->size >= 4) /* AVX-512 has an instruction for each of these. */
            return sizeof(Vector) < 64 && is_whole_bytes(to) ? reals_to_wide_integers : NULL;
        return from->size == 4 && to->size == 1 ? floats_to_bytes : NULL;
    default: return NULL;
    }
}
