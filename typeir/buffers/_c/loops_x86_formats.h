/* The loops of `loops_formats.h` by hand, for floats of one or two bytes. */

/* They do what they can in lanes of 16 bits. `loops_x86.h` includes this. */
#pragma once

TARGET INLINE __m128i by(int bits) { return _mm_cvtsi32_si128(bits); }

TARGET INLINE Vector normal_exponents(Vector exponents)
{
    exponents = X86(max_epi16)(exponents, each_16(normal_exponent(INT16_MIN)));
    return X86(min_epi16)(exponents, each_16(normal_exponent(INT16_MAX)));
}

/* The top halves of the float32 powers of two. */
TARGET INLINE Vector powers_of(Vector exponents)
{
    Vector fields = X86(add_epi16)(exponents, each_16(1 - FLOAT32.min_exponent));
    return X86(slli_epi16)(fields, FLOAT32.mantissa_bits - 16);
}

/* Unless `is_extreme`, one factor scales each value, and no result needs clamping. */
TARGET INLINE void widen_small(const Conversion *conversion, Work work, int from_size,
                               bool is_extreme)
{
    const Encoding from = conversion->from;
    const NanCodes nan_codes = nan_codes_of(&from);
    const Vector zero = {0}, mask = each_16(magnitude_mask(&from));
    const Vector sign = each_16(from.sign_bit ? INT16_MIN : 0);
    const Vector infinity = each_16(from.infinity_code ? FLOAT32.infinity_code >> 16 : 0);
    /* Flipping the top bits makes a signed comparison an unsigned one. */
    const Vector first_nan = each_16(nan_codes.first ^ 0x8000);
    const Vector nan_count = each_16(nan_codes.count ^ 0x8000);
    const Floats ceiling = X86(set1_ps)(float_of(overflow_code(conversion)));
    for (size_t i = 0; i < work.count; i += LANES(2)) {
        Vector codes = from_size == 1 ? X86(cvtepu8_epi16)(get_half(work, i)) : get(work, 2 * i);
        codes = before_unpack(codes);
        Vector magnitudes = codes & mask;
        Vector fields = X86(srl_epi16)(magnitudes, by(from.mantissa_bits));
        Vector binades = X86(subs_epu16)(fields, each_16(from.has_zero));
        Vector units = X86(sub_epi16)(magnitudes, X86(sll_epi16)(binades, by(from.mantissa_bits)));
        units |= each_16(!from.has_zero);
        Vector exponents = X86(add_epi16)(binades, each_16(least_exponent(&from)));
        Vector firsts = is_extreme ? normal_exponents(exponents) : exponents;
        Vector seconds = powers_of(normal_exponents(X86(sub_epi16)(exponents, firsts)));

        /* The factor also brings the sign, and is itself infinite or NaN for such a code. */
        Vector nans = greater_16(nan_count, X86(sub_epi16)(codes & each_16(nan_codes.mask), first_nan));
        Vector specials = (nans & each_16(FLOAT32.nan_code >> 16))
                          | (equal_16(magnitudes, each_16(from.infinity_code)) & infinity);
        Vector factors = X86(max_epi16)(powers_of(firsts), specials);
        factors |= X86(sll_epi16)(codes, by(16 - from.bits)) & sign;
        for (int part = 0; part < 2; part++) {
#define UNPACK(low, high) (part ? X86(unpackhi_epi16)(low, high) : X86(unpacklo_epi16)(low, high))
            Floats floats = X86(cvtepi32_ps)(UNPACK(units, zero)) * (Floats)UNPACK(zero, factors);
            if (is_extreme) {
                floats *= (Floats)UNPACK(zero, seconds);
                floats = X86(min_ps)(ceiling, X86(max_ps)(-ceiling, floats));
            }
#undef UNPACK
            put(work, 4 * (i + LANES(4) * part), (Vector)floats);
        }
    }
}

VECTOR_LOOP(small_floats_to_floats)
{
    const Conversion *conversion = &stage->conversion;
    const Encoding *from = &conversion->from;
    const bool is_extreme = least_exponent(from) < FLOAT32.min_exponent
                            || max_exponent(from) > max_exponent(&FLOAT32)
                            || (conversion->saturate && from->infinity_code);
    if (from->size == 1)
        WITH_FLAG(is_extreme, widen_small, conversion, work, 1);
    else
        WITH_FLAG(is_extreme, widen_small, conversion, work, 2);
}

/* The largest step to which adding a float32 can round. */
#define MAX_RULER_STEP (127 - FLOAT32.mantissa_bits)

/* Each magnitude is rounded both as a normal value, by integer arithmetic, and as a subnormal, by
 * adding a ruler. The smaller code is the right one. If `is_extreme`, the target's smallest values
 * are past an end of float32's normal range. If `is_partial`, it lacks a sign or a zero. */
TARGET INLINE void narrow_small(const Stage *stage, Work work, int to_size, bool is_extreme,
                                bool is_partial)
{
    const Encoding to = stage->conversion.to;
    const NormalRounding normal = normal_rounding(&to, FLOAT32.min_exponent);
    const uint32_t lowest = float_power_bits(normal.lowest_exponent);
    const int step = MIN(least_exponent(&to), MAX_RULER_STEP);
    const Floats scale = X86(set1_ps)(float_power(MAX(step - least_exponent(&to), -32)));
    /* A target that reaches lower has no subnormal that a normal float32 gives, and needs no ruler. */
    const bool reaches_lower = to.min_exponent < FLOAT32.min_exponent;
    const uint32_t ruler = reaches_lower ? 0 : float_power_bits(step + FLOAT32.mantissa_bits);
    const Vector origin = each_32(ruler - (to.has_zero ? 0 : 1 << 16));
    const Vector zero = {0}, infinity = each_32(FLOAT32.infinity_code);
    const Vector sign_bit = each_16(to.sign_bit), ceiling = each_16(overflow_code(&stage->conversion));
    const Vector negative_zero = each_16(least_negative_code(&to));
    const Vector too_low = each_16(stage->conversion.saturate ? 0 : to.nan_code);
    const Vector lacks_sign = each_16(-!to.sign_bit), lacks_zero = each_16(-!to.has_zero);

    for (size_t group = 0; group < work.count; group += GROUP) {
        Vector least_below = ~zero, previous = zero;
#pragma GCC unroll 4
        for (size_t at = 0; at < GROUP; at += LANES(2)) {
            const size_t i = group + at;
            Vector bits[2], magnitudes[2], halves[2];
            for (int part = 0; part < 2; part++) {
                bits[part] = get(work, 4 * (i + LANES(4) * part));
                magnitudes[part] = bits[part] & each_32(INT32_MAX);
                Vector raised = X86(max_epi32)(magnitudes[part], each_32(lowest));
                Vector odd = X86(srlv_epi32)(raised, each_32(normal.shift)) & each_32(normal.odd_push);
                raised = X86(add_epi32)(X86(add_epi32)(raised, each_32(normal.push - lowest)), odd);
                Vector normals = X86(add_epi32)(X86(srlv_epi32)(raised, each_32(normal.shift)),
                                                each_32(normal.lowest_code));
                Floats values = (Floats)magnitudes[part];
                Floats sums = (is_extreme ? values * scale : values) + (Floats)each_32(ruler);
                halves[part] = X86(min_epu32)(normals, X86(sub_epi32)((Vector)sums, origin));
                least_below = X86(min_epu32)(least_below, X86(add_epi32)(magnitudes[part], ~zero));
            }
            Vector codes = X86(min_epu16)(X86(packus_epi32)(halves[0], halves[1]), ceiling);
            Vector negatives = X86(srai_epi16)(X86(packs_epi32)(bits[0], bits[1]), 15);
            codes |= negatives & blend(sign_bit, negative_zero, equal_16(codes, zero));
            Vector zeros = equal_16(X86(packs_epi32)(magnitudes[0], magnitudes[1]), zero);
            Vector lacking = blend(negatives & lacks_sign, lacks_zero, zeros);
            if (is_partial)
                codes = blend(codes, too_low, lacking);

            const Vector max = each_32(FLOAT32.max_code);
            Vector largest = X86(max_epi32)(magnitudes[0], magnitudes[1]);
            if (__builtin_expect(has_any(greater_32(largest, max)), false)) {
                Vector specials = X86(packs_epi32)(greater_32(magnitudes[0], max),
                                                   greater_32(magnitudes[1], max));
                Vector nans = X86(packs_epi32)(greater_32(magnitudes[0], infinity),
                                               greater_32(magnitudes[1], infinity));
                Vector signs = negatives & sign_bit;
                codes = blend(codes, ceiling | signs, specials & ~lacking);
                signs &= each_16(to.nan_code ? UINT16_MAX : 0);
                codes = blend(codes, each_16(to.nan_code) | signs, nans);
            }
            if (to_size == 2)
                put(work, 2 * i, after_one_pack(codes));
            else if (at / LANES(2) % 2)
                put(work, i - LANES(2), after_two_packs(X86(packus_epi16)(previous, codes)));
            previous = codes;
        }
        /* Only such a target tells subnormal float32s apart. They are rare, and left to plain C. */
        const Vector subnormals = ~greater_32(X86(srli_epi32)(least_below, FLOAT32.mantissa_bits), zero);
        if (is_extreme && reaches_lower && has_any(subnormals))
            any_job(stage, work.source + 4 * group, work.out + to_size * group, 1, false);
    }
}

TARGET INLINE void narrow_to_size(const Stage *stage, Work work, int to_size)
{
    const Encoding *to = &stage->conversion.to;
    const bool is_partial = !to->sign_bit || !to->has_zero;
    if (to->min_exponent < FLOAT32.min_exponent || least_exponent(to) > MAX_RULER_STEP)
        WITH_FLAG(is_partial, narrow_small, stage, work, to_size, true);
    else
        WITH_FLAG(is_partial, narrow_small, stage, work, to_size, false);
}

VECTOR_LOOP(floats_to_small_floats)
{
    if (stage->conversion.to.size == 1)
        narrow_to_size(stage, work, 1);
    else
        narrow_to_size(stage, work, 2);
}
