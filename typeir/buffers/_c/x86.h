/* What x86-64 can do that plain C cannot ask for. */
#pragma once

#include <cpuid.h>
#include <immintrin.h>

#include "loops_float.h"

#define AVX2 __attribute__((target("avx2,f16c")))
#define AVX512 __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi")))

static bool has_avx2(void)
{
    /* Not every compiler's __builtin_cpu_supports knows "f16c". */
    unsigned int eax, ebx, ecx, edx;
    return __builtin_cpu_supports("avx2") && __get_cpuid(1, &eax, &ebx, &ecx, &edx)
           && ecx & bit_F16C;
}

/* The first processors with AVX-512 lack VBMI, and slow down for the rest. They take AVX2. */
static bool has_avx512(void)
{
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw")
           && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")
           && __builtin_cpu_supports("avx512vbmi");
}

/* F16C lacks only the rules for overflow and NaN: it makes a NaN quiet, but keeps its payload.
 * The bfloat16 instructions are of no use, since they flush subnormals. */

AVX2 static void f16c_widen(const Stage *stage, const char *restrict source, char *restrict out,
                            size_t groups)
{
    const __m256 max = _mm256_set1_ps(float_of(overflow_code(&stage->conversion))), min = -max;
    for (size_t i = 0; i < groups * GROUP; i += 8) {
        __m256 floats = _mm256_cvtph_ps(_mm_loadu_si128((const void *)(source + 2 * i)));
        /* These return their second operand if it is NaN. */
        floats = _mm256_min_ps(max, _mm256_max_ps(min, floats));
        __m256i nans = (__m256i)_mm256_cmp_ps(floats, floats, _CMP_UNORD_Q);
        __m256i payloads = _mm256_srli_epi32(nans, 32 - 22);
        _mm256_storeu_si256((void *)(out + 4 * i), ~payloads & (__m256i)floats);
    }
}

AVX2 static void f16c_narrow(const Stage *stage, const char *restrict source, char *restrict out,
                             size_t groups)
{
    const Encoding *to = &stage->conversion.to;
    const __m256i sign = _mm256_set1_epi16(to->sign_bit), nan = _mm256_set1_epi16(to->nan_code);
    const __m256i infinity = _mm256_set1_epi16(to->infinity_code);
    const __m256i ceiling = _mm256_set1_epi16(overflow_code(&stage->conversion));
    for (size_t i = 0; i < groups * GROUP; i += 16) {
        __m256 low = (__m256)_mm256_loadu_si256((const void *)(source + 4 * i));
        __m256 high = (__m256)_mm256_loadu_si256((const void *)(source + 4 * (i + 8)));
        __m256i halves = _mm256_set_m128i(_mm256_cvtps_ph(high, _MM_FROUND_TO_NEAREST_INT),
                                          _mm256_cvtps_ph(low, _MM_FROUND_TO_NEAREST_INT));
        __m256i magnitudes = halves & ~sign, nans = _mm256_cmpgt_epi16(magnitudes, infinity);
        magnitudes = _mm256_blendv_epi8(_mm256_min_epi16(magnitudes, ceiling), nan, nans);
        _mm256_storeu_si256((void *)(out + 2 * i), magnitudes | (halves & sign));
    }
}

/* Look up each byte of the results in a table of its own, which four vectors hold. Then shuffle
 * the bytes together, as one does cards. */
AVX512 INLINE void look_up_planes(const Table *table, Work work, int size)
{
    uint8_t alternating[GROUP];
    for (int lane = 0; lane < GROUP; lane++)
        alternating[lane] = lane / 2 + lane % 2 * GROUP;
    const __m512i riffle_low = _mm512_loadu_si512(alternating);
    const __m512i riffle_high = _mm512_add_epi8(riffle_low, _mm512_set1_epi8(GROUP / 2));
    for (size_t i = 0; i < work.count; i += GROUP) {
        __m512i codes = _mm512_loadu_si512(work.source + i), bytes[8], before[8];
        for (int byte = 0; byte < size; byte++) {
            const __m512i_u *plane = (const void *)table->planes[byte];
            bytes[byte] = _mm512_mask_blend_epi8(
                _mm512_movepi8_mask(codes), _mm512_permutex2var_epi8(plane[0], codes, plane[1]),
                _mm512_permutex2var_epi8(plane[2], codes, plane[3]));
        }
        for (int joined = 1; joined < size; joined *= 2) {
            for (int byte = 0; byte < size; byte++)
                before[byte] = bytes[byte];
            for (int byte = 0; byte < size; byte++)
                bytes[byte] = _mm512_permutex2var_epi8(
                    before[byte / 2], byte % 2 ? riffle_high : riffle_low, before[(byte + size) / 2]);
        }
        for (int byte = 0; byte < size; byte++)
            _mm512_storeu_si512(work.out + i * size + byte * GROUP, bytes[byte]);
    }
}

AVX512 static void vbmi_look_up(const Stage *stage, const char *restrict source, char *restrict out,
                                size_t groups)
{
    const Work work = {source, out, groups * GROUP};
    WITH_SIZE(stage->conversion.to.size, look_up_planes, stage->table, work);
}

AVX2 static void stream_lines(char *out, const char *source, size_t size)
{
    for (size_t done = 0; done < size; done += sizeof(__m256i))
        _mm256_stream_si256((void *)(out + done), _mm256_load_si256((const void *)(source + done)));
}
