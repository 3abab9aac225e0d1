/* The 32 random bits of each element, for stochastic rounding. This mirrors `rounding.py`. */
#pragma once

#include "items.h"

#define SPLITMIX_STEP UINT64_C(0x9e3779b97f4a7c15)

/* The caller's words, or without them SplitMix64 from a seed. */
typedef struct {
    const char *words;
    uint64_t seed;
} Random;

/* The top half of the generator's output number `index`. */
INLINE uint32_t seeded_word(uint64_t seed, size_t index)
{
    uint64_t mixed = seed + (index + 1) * SPLITMIX_STEP;
    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return (mixed ^ mixed >> 31) >> 32;
}

INLINE uint32_t random_word(Random random, size_t index)
{
    return random.words ? load(random.words, index, 4) : seeded_word(random.seed, index);
}

/* The bits of the elements from `index` on. */
INLINE Random random_from(Random random, size_t index)
{
    return (Random){random.words ? random.words + 4 * index : NULL,
                    random.seed + index * SPLITMIX_STEP};
}
