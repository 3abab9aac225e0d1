/* Loops that take integers and floats alike. */
#pragma once

#include "stage.h"

INLINE void look_up(const uint64_t *table, Work work, int to_size)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < work.count; i++)
        store(work.out, i, to_size, table[load(work.source, i, 1)]);
}

#define HAS_ANY(Type, code, mask) ((Type)((Type)(code) & (Type)(mask)) != 0)

/* The source must have a zero. */
INLINE void test_nonzero(const Encoding *from, Work work, int from_size)
{
    const uint64_t mask = from->has_negative_zero ? magnitude_mask(from) : low_bits(from->bits);
    for (size_t i = 0; i < work.count; i++) {
        uint64_t code = load(work.source, i, from_size);
        store(work.out, i, 1, IN_UNSIGNED(from_size, HAS_ANY, code, mask));
    }
}

/* Make complex numbers of real ones. */
INLINE void pair_with_zero(Work work, int size)
{
    for (size_t i = 0; i < work.count; i++) {
        store(work.out, 2 * i, size, load(work.source, i, size));
        store(work.out, 2 * i + 1, size, 0);
    }
}

/* The source is a seed. */
INLINE void generate_random(Work work)
{
    const uint64_t seed = load(work.source, 0, 8);
    for (size_t i = 0; i < work.count; i++)
        store(work.out, i, 4, seeded_word(seed, i));
}

#define IS_OUTSIDE(Type, code, span) \
    (((Type)(code) < (Type)(span).first) | ((Type)(code) > (Type)(span).last))
#define IS_IN_NO_SPAN(Type, code, spans, mask)                                        \
    (IS_OUTSIDE(Type, code, (spans).positive) & IS_OUTSIDE(Type, code, (spans).negative) \
     & IS_OUTSIDE(Type, (code) & (mask), (spans).special))

/* Whether the largest of some codes of 32 bits, less its sign, shows that all are in a span. */
INLINE bool are_all_small(CodesInRange in_range, uint32_t sign_mask, Work work)
{
    if (in_range.positive.first != 0 || in_range.negative.first != ~sign_mask)
        return false;
    uint32_t largest = 0;
    for (size_t i = 0; i < work.count; i++)
        largest = MAX(largest, (uint32_t)load(work.source, i, 4) & sign_mask);
    return largest <= MIN(in_range.positive.last, in_range.negative.last & sign_mask);
}

/* Write a byte for each code: 1 if it is in no span. */
INLINE void check_range(CodesInRange in_range, uint64_t sign_mask, Work work, int from_size)
{
    if (from_size == 4 && are_all_small(in_range, sign_mask, work)) {
        __builtin_memset(work.out, 0, work.count);
        return;
    }
    for (size_t i = 0; i < work.count; i++) {
        uint64_t code = load(work.source, i, from_size);
        store(work.out, i, 1, IN_UNSIGNED(from_size, IS_IN_NO_SPAN, code, in_range, sign_mask));
    }
}
