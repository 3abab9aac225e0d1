/* What x86-64 can do that plain C cannot ask for. */
#pragma once

#include <cpuid.h>
#include <immintrin.h>

#include "loops_float.h"

#define AVX2 __attribute__((target("avx2,f16c")))

static bool has_avx2(void)
{
    /* Not every compiler's __builtin_cpu_supports knows "f16c". */
    unsigned int eax, ebx, ecx, edx;
    return __builtin_cpu_supports("avx2") && __get_cpuid(1, &eax, &ebx, &ecx, &edx)
           && ecx & bit_F16C;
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

AVX2 static void stream_lines(char *out, const char *source, size_t size)
{
    for (size_t done = 0; done < size; done += sizeof(__m256i))
        _mm256_stream_si256((void *)(out + done), _mm256_load_si256((const void *)(source + done)));
}
