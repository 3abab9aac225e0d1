/* The loops for AVX2 with F16C. */
#ifdef __x86_64__
#include "loops.h"

#include <cpuid.h>
#include <immintrin.h>

#include "instruction_sets.h"

#define TARGET __attribute__((target("avx2,f16c")))
#define FMA_TARGET __attribute__((target("avx2,f16c,fma")))
#define X86(intrinsic) _mm256_##intrinsic

typedef __m256i Vector;
typedef __m128i HalfVector;

TARGET INLINE Vector join(HalfVector low, HalfVector high) { return _mm256_set_m128i(high, low); }
TARGET INLINE HalfVector low_half(Vector vector) { return _mm256_castsi256_si128(vector); }
TARGET INLINE HalfVector high_half(Vector vector) { return _mm256_extracti128_si256(vector, 1); }
TARGET INLINE Vector each_128(__m128i lane) { return _mm256_broadcastsi128_si256(lane); }
TARGET INLINE bool has_any(Vector bits) { return !_mm256_testz_si256(bits, bits); }
TARGET INLINE void stream_vector(char *at, Vector bits) { _mm256_stream_si256((void *)at, bits); }

TARGET INLINE Vector blend(Vector if_clear, Vector if_set, Vector mask)
{
    return _mm256_blendv_epi8(if_clear, if_set, mask);
}

/* Packing and unpacking work within each 128 bits. These undo the disorder. */
TARGET INLINE Vector after_one_pack(Vector lanes) { return _mm256_permute4x64_epi64(lanes, 0xd8); }
TARGET INLINE Vector before_unpack(Vector lanes) { return after_one_pack(lanes); }

TARGET INLINE Vector after_two_packs(Vector lanes)
{
    return _mm256_permutevar8x32_epi32(lanes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

#include "loops_x86.h"
#include "scaling_x86.h"

static bool is_supported(void)
{
    /* Not every compiler's __builtin_cpu_supports knows "f16c". */
    unsigned int eax, ebx, ecx, edx;
    return __builtin_cpu_supports("avx2") && __get_cpuid(1, &eax, &ebx, &ecx, &edx)
           && ecx & bit_F16C;
}

const InstructionSet AVX2 = {"avx2", is_supported, any_job, faster_loop_for, scale_bytes};
#endif
