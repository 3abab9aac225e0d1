/* Loops written by hand, where a compiler's are far from the speed of memory. They use what plain
 * C cannot ask for: F16C, saturating packs and byte shuffles. The bfloat16 instructions of newer
 * processors are of no use, since they flush subnormals. */
#pragma once

#include <immintrin.h>

#include "loops_float.h"
#include "loops_integer.h"

#define AVX2 __attribute__((target("avx2,f16c")))
#define AVX2_LOOP(name)                                                                         \
    AVX2 static void name(const Stage *stage, const char *restrict source, char *restrict out, \
                          size_t groups)

typedef __m256i Vector;

AVX2 INLINE Vector load_vector(const char *at) { return _mm256_loadu_si256((const void *)at); }
AVX2 INLINE __m128i load_half_vector(const char *at) { return _mm_loadu_si128((const void *)at); }
AVX2 INLINE void store_vector(char *at, Vector vector) { _mm256_storeu_si256((void *)at, vector); }
AVX2 INLINE Vector each_8(uint64_t lane) { return _mm256_set1_epi8((char)lane); }
AVX2 INLINE Vector each_16(uint64_t lane) { return _mm256_set1_epi16((short)lane); }

/* Packing works within each half of a vector. These undo the disorder of one pack, and of two. */
AVX2 INLINE Vector after_one_pack(Vector packed) { return _mm256_permute4x64_epi64(packed, 0xd8); }

AVX2 INLINE Vector after_two_packs(Vector packed)
{
    return _mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

/* The hardware's conversions lack only the rules for overflow and NaN: they make a NaN quiet and
 * keep its sign, but also its payload. */
AVX2 INLINE __m256 apply_float_rules(__m256 floats, __m256 ceiling)
{
    /* These return their second operand if it is NaN. */
    floats = _mm256_min_ps(ceiling, _mm256_max_ps(-ceiling, floats));
    Vector nans = (Vector)_mm256_cmp_ps(floats, floats, _CMP_UNORD_Q);
    return (__m256)(~_mm256_srli_epi32(nans, 32 - (FLOAT32.mantissa_bits - 1)) & (Vector)floats);
}

AVX2 INLINE __m256 float_ceiling(const Stage *stage)
{
    return _mm256_set1_ps(float_of(overflow_code(&stage->conversion)));
}

AVX2_LOOP(halves_to_floats)
{
    const __m256 ceiling = float_ceiling(stage);
#pragma GCC unroll 2
    for (size_t i = 0; i < groups * GROUP; i += 8) {
        __m256 floats = _mm256_cvtph_ps(load_half_vector(source + 2 * i));
        store_vector(out + 4 * i, (Vector)apply_float_rules(floats, ceiling));
    }
}

/* The same for sixteen floats of 16 bits. */
AVX2 INLINE Vector apply_short_rules(Vector codes, const Encoding *encoding, Vector ceiling)
{
    const Vector sign = each_16(1 << 15);
    Vector magnitudes = codes & ~sign;
    Vector nans = _mm256_cmpgt_epi16(magnitudes, each_16(encoding->infinity_code));
    magnitudes = _mm256_min_epi16(magnitudes, ceiling);
    return _mm256_blendv_epi8(magnitudes, each_16(encoding->nan_code), nans) | (codes & sign);
}

AVX2_LOOP(floats_to_halves)
{
    const Vector ceiling = each_16(overflow_code(&stage->conversion));
    for (size_t i = 0; i < groups * GROUP; i += 16) {
        read_ahead(source + 4 * i);
        __m256 low = (__m256)load_vector(source + 4 * i);
        __m256 high = (__m256)load_vector(source + 4 * (i + 8));
        Vector halves = _mm256_set_m128i(_mm256_cvtps_ph(high, _MM_FROUND_TO_NEAREST_INT),
                                         _mm256_cvtps_ph(low, _MM_FROUND_TO_NEAREST_INT));
        store_vector(out + 2 * i, apply_short_rules(halves, &FLOAT16, ceiling));
    }
}

AVX2_LOOP(top_halves_to_floats)
{
    const Encoding from = stage->conversion.from;
    const Vector infinity = each_16(from.infinity_code);
    /* The largest float32 is the one result with any bits in its bottom half. */
    const Vector ceiling = each_16(overflow_code(&stage->conversion) >> 16);
    const Vector bottom = each_16(overflow_code(&stage->conversion));
    for (size_t i = 0; i < groups * GROUP; i += 16) {
        Vector codes = after_one_pack(load_vector(source + 2 * i));
        Vector tops = apply_short_rules(codes, &from, ceiling);
        Vector bottoms = _mm256_cmpeq_epi16(codes & each_16(INT16_MAX), infinity) & bottom;
        store_vector(out + 4 * i, _mm256_unpacklo_epi16(bottoms, tops));
        store_vector(out + 4 * (i + 8), _mm256_unpackhi_epi16(bottoms, tops));
    }
}

AVX2 INLINE __m256 narrow_doubles(Vector low, Vector high)
{
    return _mm256_set_m128(_mm256_cvtpd_ps((__m256d)high), _mm256_cvtpd_ps((__m256d)low));
}

AVX2_LOOP(doubles_to_floats)
{
    const __m256 ceiling = float_ceiling(stage);
    for (size_t i = 0; i < groups * GROUP; i += 8) {
        Vector low = load_vector(source + 8 * i), high = load_vector(source + 8 * (i + 4));
        store_vector(out + 4 * i, (Vector)apply_float_rules(narrow_doubles(low, high), ceiling));
    }
}

/* A NaN may keep its payload, which the next stage drops. */
AVX2_LOOP(doubles_to_odd_floats)
{
    (void)stage;
    const Vector dropped = _mm256_set1_epi64x(low_bits(FLOAT64.mantissa_bits - ODD_MANTISSA_BITS));
    for (size_t i = 0; i < groups * GROUP; i += 8) {
        Vector low = load_vector(source + 8 * i), high = load_vector(source + 8 * (i + 4));
        store_vector(out + 4 * i, (Vector)narrow_doubles(ROUND_TO_ODD(low, dropped),
                                                         ROUND_TO_ODD(high, dropped)));
    }
}

AVX2 INLINE void widen_floats(double max, Work work, bool saturate)
{
    const __m256d ceiling = _mm256_set1_pd(max);
    const Vector payload = _mm256_set1_epi64x(low_bits(FLOAT64.mantissa_bits - 1));
#pragma GCC unroll 2
    for (size_t i = 0; i < work.count; i += 4) {
        __m256d doubles = _mm256_cvtps_pd((__m128)load_half_vector(work.source + 4 * i));
        Vector nans = (Vector)_mm256_cmp_pd(doubles, doubles, _CMP_UNORD_Q);
        if (saturate)
            doubles = _mm256_min_pd(ceiling, _mm256_max_pd(-ceiling, doubles));
        store_vector(work.out + 8 * i, ~(nans & payload) & (Vector)doubles);
    }
}

AVX2_LOOP(floats_to_doubles)
{
    const Work work = {source, out, groups * GROUP};
    WITH_FLAG(stage->conversion.saturate, widen_floats, double_of(FLOAT64.max_code), work);
}

/* No instruction converts a vector of int64, but most fit an int32, for which one does. */
AVX2_LOOP(int64s_to_floats)
{
    (void)stage;
    for (size_t i = 0; i < groups * GROUP; i += GROUP) {
        Vector misfits = _mm256_setzero_si256();
        for (size_t j = i; j < i + GROUP; j += 8) {
            __m256 a = (__m256)load_vector(source + 8 * j);
            __m256 b = (__m256)load_vector(source + 8 * (j + 4));
            Vector bottoms = (Vector)_mm256_shuffle_ps(a, b, 0x88);
            misfits |= (Vector)_mm256_shuffle_ps(a, b, 0xdd) ^ _mm256_srai_epi32(bottoms, 31);
            store_vector(out + 4 * j, after_one_pack((Vector)_mm256_cvtepi32_ps(bottoms)));
        }
        if (!_mm256_testz_si256(misfits, misfits))
            cast_integers((Work){source + 8 * i, out + 4 * i, GROUP}, 8, true, false);
    }
}

/* To an integer of one byte, towards zero. */
AVX2_LOOP(floats_to_bytes)
{
    const Encoding *to = &stage->conversion.to;
    const __m256 low = _mm256_set1_ps(-(int)to->sign_bit), high = _mm256_set1_ps((int)to->max_code);
    const Vector mask = each_16(low_bits(to->bits));
    for (size_t i = 0; i < groups * GROUP; i += 32) {
        read_ahead(source + 4 * i);
        read_ahead(source + 4 * i + CACHE_LINE);
        Vector wholes[4];
        for (int part = 0; part < 4; part++) {
            /* A NaN gets through as INT32_MIN, which the mask makes zero. */
            __m256 floats = (__m256)load_vector(source + 4 * (i + 8 * part));
            floats = _mm256_min_ps(high, _mm256_max_ps(low, floats));
            wholes[part] = _mm256_cvttps_epi32(floats);
        }
        Vector first = _mm256_packs_epi32(wholes[0], wholes[1]) & mask;
        Vector second = _mm256_packs_epi32(wholes[2], wholes[3]) & mask;
        store_vector(out + i, after_two_packs(_mm256_packus_epi16(first, second)));
    }
}

/* Sixteen float32 as two vectors of 16-bit lanes, in the order that one pack leaves. Twice as many
 * values then share each instruction. */
typedef struct {
    Vector tops, bottoms;
} Split;

AVX2 INLINE Split split_floats(const char *source)
{
    const Vector apart = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
    read_ahead(source);
    Vector a = _mm256_shuffle_epi8(load_vector(source), apart);
    Vector b = _mm256_shuffle_epi8(load_vector(source + sizeof a), apart);
    return (Split){_mm256_unpackhi_epi64(a, b), _mm256_unpacklo_epi64(a, b)};
}

AVX2 INLINE Vector odd_tops(Split floats)
{
    return floats.tops | _mm256_min_epu16(floats.bottoms, each_16(1));
}

/* A group with a value at the end of the range, or past it, is done again by the plain loop. */
AVX2_LOOP(floats_to_top_halves)
{
    const Vector sign = each_16(1 << 15), zero = _mm256_setzero_si256();
    const Vector safe = each_16(stage->conversion.to.max_code - 1);
    for (size_t i = 0; i < groups * GROUP; i += GROUP) {
        Vector largest = zero;
        for (size_t j = 0; j < GROUP; j += 16) {
            Split floats = split_floats(source + 4 * (i + j));
            /* An odd top makes a tie look like more than one. */
            Vector rests = (floats.bottoms | (floats.tops & each_16(1))) ^ sign;
            Vector rounded = _mm256_sub_epi16(floats.tops, _mm256_cmpgt_epi16(rests, zero));
            largest = _mm256_max_epi16(largest, floats.tops & ~sign);
            store_vector(out + 2 * (i + j), after_one_pack(rounded));
        }
        if (_mm256_movemask_epi8(_mm256_cmpgt_epi16(largest, safe)))
            keep_top_half(&stage->conversion, (Work){source + 4 * i, out + 2 * i, GROUP});
    }
}

AVX2_LOOP(int32s_to_int16s)
{
    const bool saturate = stage->conversion.saturate;
    for (size_t i = 0; i < groups * GROUP; i += 16) {
        read_ahead(source + 4 * i);
        Vector low = load_vector(source + 4 * i), high = load_vector(source + 4 * (i + 8));
        const Vector bottom = _mm256_set1_epi32(UINT16_MAX);
        Vector packed = saturate ? _mm256_packs_epi32(low, high)
                                 : _mm256_packus_epi32(low & bottom, high & bottom);
        store_vector(out + 2 * i, after_one_pack(packed));
    }
}

/* From a float32 or its top half to any narrow float of one byte. A top half that is rounded to
 * odd has bits enough. Each is multiplied by a power of two, less for a subnormal result, which
 * leaves the code in the lane's high byte and the fraction to round in its low byte. */
AVX2 INLINE void narrow_to_bytes(const Conversion *conversion, Work work, bool from_float)
{
    const Encoding *to = &conversion->to;
    const int top_bits = FLOAT32.mantissa_bits - 16, unit = 1 << top_bits;
    /* The first normal binade, counting from the last that is wholly rounded to zero. */
    const int normal = to->mantissa_bits + 2;
    const Vector origin = each_16(float_power_bits(to->min_exponent - normal) >> 16);
    const Vector ceiling = each_16((overflow_code(conversion) << (top_bits - to->mantissa_bits))
                                   + (float_power_bits(to->min_exponent - 1) >> 16));
    /* By binade: 0, 1, 2, 4 and so on. */
    const Vector powers = _mm256_broadcastsi128_si256(_mm_cvtsi64_si128(0x4020100804020100));
    const Vector infinity = each_16(FLOAT32.infinity_code >> 16), zero = _mm256_setzero_si256();
    const Vector sign_bit = each_8(to->sign_bit), nan_code = each_8(to->nan_code);
    /* The code that takes no sign. No magnitude is UINT8_MAX. */
    const Vector unsigned_zero = each_8(to->has_negative_zero ? UINT8_MAX : 0);
    const Vector nan_sign = to->nan_code ? sign_bit : zero;
    for (size_t i = 0; i < work.count; i += 32) {
        Vector tops[2], codes[2], nans[2];
        for (int part = 0; part < 2; part++) {
            size_t at = i + 16 * part;
            tops[part] = from_float ? odd_tops(split_floats(work.source + 4 * at))
                                    : load_vector(work.source + 2 * at);
            Vector magnitudes = tops[part] & each_16(INT16_MAX);
            nans[part] = _mm256_cmpgt_epi16(magnitudes, infinity);
            Vector lanes = _mm256_subs_epu16(_mm256_min_epi16(magnitudes, ceiling), origin);
            Vector binades = _mm256_min_epi16(_mm256_srli_epi16(lanes, top_bits), each_16(normal));
            lanes = _mm256_sub_epi16(lanes, _mm256_slli_epi16(binades, top_bits));
            lanes = _mm256_mullo_epi16(_mm256_add_epi16(lanes, each_16(unit)),
                                       _mm256_shuffle_epi8(powers, binades));
            lanes |= _mm256_srli_epi16(lanes, 8) & each_16(1); /* An odd code's tie goes up. */
            codes[part] = _mm256_srli_epi16(_mm256_add_epi16(lanes, each_16(0x7f)), 8);
        }
        Vector bytes = _mm256_packus_epi16(codes[0], codes[1]);
        Vector signs = _mm256_cmpgt_epi8(zero, _mm256_packs_epi16(tops[0], tops[1]));
        bytes |= signs & sign_bit & ~_mm256_cmpeq_epi8(bytes, unsigned_zero);
        bytes = _mm256_blendv_epi8(bytes, nan_code | (signs & nan_sign),
                                   _mm256_packs_epi16(nans[0], nans[1]));
        store_vector(work.out + i, from_float ? after_two_packs(bytes) : after_one_pack(bytes));
    }
}

AVX2_LOOP(floats_to_narrow_bytes)
{
    const Work work = {source, out, groups * GROUP};
    WITH_FLAG(stage->conversion.from.size == 4, narrow_to_bytes, &stage->conversion, work);
}

/* From a float of one byte that has no infinity, and fewer exponents than a half. Its fields are
 * moved into a half's, so that F16C sees to the subnormals; a multiplication corrects the bias. */
AVX2_LOOP(narrow_bytes_to_floats)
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
    const __m256 scale =
        _mm256_set1_ps(float_of(float_power_bits(from->min_exponent - FLOAT16.min_exponent)));
    for (size_t i = 0; i < groups * GROUP; i += 16) {
        Vector codes = _mm256_sll_epi16(_mm256_cvtepu8_epi16(load_half_vector(source + i)), to_top);
        Vector nans = _mm256_cmpeq_epi16(codes & nan_mask, nan_code);
        Vector halves = _mm256_blendv_epi8(_mm256_srl_epi16(codes & ~sign, to_half), nan, nans);
        halves |= codes & sign;
        __m256 low = _mm256_cvtph_ps(_mm256_castsi256_si128(halves));
        __m256 high = _mm256_cvtph_ps(_mm256_extracti128_si256(halves, 1));
        store_vector(out + 4 * i, (Vector)(low * scale));
        store_vector(out + 4 * (i + 8), (Vector)(high * scale));
    }
}

/* The loop above that does a job, if any does. */
static Loop *avx2_loop_for(Job job, const Conversion *conversion)
{
    const Encoding *from = &conversion->from, *to = &conversion->to;
    switch (job) {
    case NARROW_TO_FLOAT:
        if (from->size == 1 && !from->infinity_code && from->bits - from->mantissa_bits <= 5)
            return narrow_bytes_to_floats;
        return is_half(from) ? halves_to_floats : is_top_half(from) ? top_halves_to_floats : NULL;
    case FLOAT_TO_NARROW:
        if (to->size == 1)
            return to->mantissa_bits <= 5 ? floats_to_narrow_bytes : NULL;
        return is_half(to) ? floats_to_halves : is_top_half(to) ? floats_to_top_halves : NULL;
    case DOUBLE_TO_ODD_FLOAT: return doubles_to_odd_floats;
    case REAL_TO_REAL:
        if (from->size == to->size)
            return NULL;
        return to->size == 4 ? doubles_to_floats : floats_to_doubles;
    case INTEGER_TO_INTEGER:
        if (from->size == 4 && to->size == 2 && from->sign_bit && to->sign_bit)
            return int32s_to_int16s;
        return NULL;
    case INTEGER_TO_REAL:
        return from->size == 8 && from->sign_bit && to->size == 4 ? int64s_to_floats : NULL;
    case REAL_TO_INTEGER:
        if (from->size == 4 && to->size == 1 && conversion->rounding == TOWARD_ZERO)
            return floats_to_bytes;
        return NULL;
    default: return NULL;
    }
}

AVX2 static void stream_lines(char *out, const char *source, size_t size)
{
    for (size_t done = 0; done < size; done += CACHE_LINE) {
        _mm256_stream_si256((void *)(out + done), load_vector(source + done));
        _mm256_stream_si256((void *)(out + done + 32), load_vector(source + done + 32));
    }
}
