/* The loops between float32s and codes of one byte, in the intrinsics of AVX2 and AVX-512. */

/* They take half the instructions of `scaling_loops.h`, by leaving rare values to it: each returns
 * false if its chunk must be done again there. Each set includes this after `loops_x86.h`. */
#pragma once

#include <string.h>

#include "scaling.h"

typedef uint32_t UInt32s __attribute__((vector_size(sizeof(Vector))));

/* The factors or the zero points of the elements from `index` on. */
FMA_TARGET INLINE Vector items_at(const Unaligned32 *items, size_t index, bool is_coarse)
{
    return is_coarse ? X86(set1_epi32)(items[index / GRAIN])
                     : *(const UnalignedVector *)(items + index);
}

/* The result of a formula before its zero point, unless it sums. NaN or overflow is INT32_MIN. */
FMA_TARGET INLINE Vector steps_at(Scaling work, size_t index, int formula, bool is_coarse)
{
    if (index % GRAIN == 0)
        __builtin_prefetch((void *)(work.ahead + 4 * index));
    const Floats x = (Floats)(*(const UnalignedVector *)(work.values + 4 * index));
    const Floats factor = (Floats)items_at(work.factors, index, is_coarse);
    const Floats zero_point = X86(cvtepi32_ps)(items_at(work.zero_points, index, is_coarse));
    return X86(cvtps_epi32)(formula == QUOTIENT_EVEN  ? x / factor
                            : formula == PRODUCT_EVEN ? x * factor
                            : formula == SUM_EVEN     ? x * factor + zero_point
                                                      : (Floats)X86(fmadd_ps)(x, factor, zero_point));
}

FMA_TARGET INLINE bool to_bytes(const Task *task, Scaling work, int formula, bool is_coarse)
{
    const int32_t low = task->coding.low, high = task->coding.high;
    const Vector mask = each_8(low_bits(task->writer->conversion.to.bits));
    Vector least = {0};
    for (size_t i = 0; i < CHUNK; i += LANES(1)) {
        Vector above_low[2];
#pragma GCC unroll 2
        for (size_t half = 0; half < 2; half++) {
            const size_t first = i + half * LANES(2), second = first + LANES(4);
            const Vector steps = X86(packs_epi32)(steps_at(work, first, formula, is_coarse),
                                                  steps_at(work, second, formula, is_coarse));
            const Vector points = X86(packs_epi32)(items_at(work.zero_points, first, is_coarse),
                                                   items_at(work.zero_points, second, is_coarse));
            const Vector added = sums(formula) ? (Vector){0} : points;
            least = X86(min_epi16)(least, steps);
            above_low[half] = X86(adds_epi16)(steps, X86(sub_epi16)(added, each_16(low)));
        }
        Vector codes = X86(packus_epi16)(above_low[0], above_low[1]);
        codes = X86(add_epi8)(X86(min_epu8)(codes, each_8(high - low)), each_8(low));
        *(UnalignedVector *)(work.out + i) = after_two_packs(codes) & mask;
    }
    return !has_any(equal_16(least, each_16(INT16_MIN)));
}

FMA_TARGET INLINE bool from_bytes(const Task *task, Scaling work, bool is_coarse)
{
    const Encoding *from = &task->reader->conversion.from;
    const uint32_t mask = low_bits(from->bits), sign = from->sign_bit;
    Vector largest = {0};
    for (size_t i = 0; i < (is_coarse ? CHUNK / GRAIN : CHUNK); i += LANES(4)) {
        const Vector magnitudes = (Vector)((Int32s)items_at(work.factors, i, false) & INT32_MAX);
        largest = X86(max_epi32)(largest, magnitudes);
    }
    if (has_any(greater_32(largest, X86(set1_epi32)(FLOAT32.infinity_code - 1))))
        return false; /* Only such a factor can give NaN. */
#pragma GCC unroll 4
    for (size_t i = 0; i < CHUNK; i += LANES(4)) {
        if (i % GRAIN == 0)
            __builtin_prefetch((void *)(work.ahead + 4 * i));
        __m128i bytes = {0};
        memcpy(&bytes, work.values + i, LANES(4));
        const UInt32s biased = ((UInt32s)X86(cvtepu8_epi32)(bytes) & mask) ^ sign;
        const UInt32s steps = biased - sign - (UInt32s)items_at(work.zero_points, i, is_coarse);
        const Floats factor = (Floats)items_at(work.factors, i, is_coarse);
        *(UnalignedVector *)(work.out + 4 * i) = (Vector)(X86(cvtepi32_ps)((Vector)steps) * factor);
    }
    return true;
}

FMA_TARGET static bool scale_bytes(const Task *task, const Scaling *work)
{
    if (task->verb == DEQUANTIZE)
        return task->factor == 1 && WITH_FLAG(work->is_coarse, from_bytes, task, *work);
#define TO_BYTES(formula) \
    case formula: return WITH_FLAG(work->is_coarse, to_bytes, task, *work, formula);
    switch (task->coding.formula) {
        TO_BYTES(QUOTIENT_EVEN) TO_BYTES(PRODUCT_EVEN) TO_BYTES(FUSED_SUM_EVEN) TO_BYTES(SUM_EVEN)
    default: return false;
    }
}
