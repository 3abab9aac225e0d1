/* The loops for AVX-512. */
#ifdef __x86_64__
#include "loops.h"

#include <immintrin.h>

#include "instruction_sets.h"

#define TARGET __attribute__((target("avx512bw,avx512dq,avx512vl")))
#define FMA_TARGET __attribute__((target("avx512bw,avx512dq,avx512vl,fma")))
#define X86(intrinsic) _mm512_##intrinsic

typedef __m512i Vector;
typedef __m256i HalfVector;

TARGET INLINE Vector join(HalfVector low, HalfVector high)
{
    return _mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
}

TARGET INLINE HalfVector low_half(Vector vector) { return _mm512_castsi512_si256(vector); }
TARGET INLINE HalfVector high_half(Vector vector) { return _mm512_extracti64x4_epi64(vector, 1); }
TARGET INLINE Vector each_128(__m128i lane) { return _mm512_broadcast_i32x4(lane); }
TARGET INLINE bool has_any(Vector bits) { return _mm512_test_epi64_mask(bits, bits); }
TARGET INLINE void stream_vector(char *at, Vector bits) { _mm512_stream_si512((void *)at, bits); }

TARGET INLINE Vector blend(Vector if_clear, Vector if_set, Vector mask)
{
    return (if_clear & ~mask) | (if_set & mask);
}

/* Packing and unpacking work within each 128 bits. These undo the disorder. */
TARGET INLINE Vector after_one_pack(Vector lanes)
{
    return _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), lanes);
}

TARGET INLINE Vector before_unpack(Vector lanes)
{
    return _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 4, 1, 5, 2, 6, 3, 7), lanes);
}

TARGET INLINE Vector after_two_packs(Vector lanes)
{
    Vector order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    return _mm512_permutexvar_epi32(order, lanes);
}

#include "loops_x86.h"
#include "scaling_x86.h"

static bool is_supported(void)
{
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq")
           && __builtin_cpu_supports("avx512vl");
}

const InstructionSet AVX512 = {"avx512", is_supported, any_job, faster_loop_for, scale_bytes};
#endif
