/* Reading and writing the items of a buffer, which may be unaligned. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arithmetic.h"

/* Inlining is what specializes the code: each caller brings its sizes and its instruction set. */
#define INLINE static inline __attribute__((always_inline))

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(value, low, high) MIN(MAX(value, low), high)

typedef uint16_t __attribute__((aligned(1), may_alias)) Unaligned16;
typedef uint32_t __attribute__((aligned(1), may_alias)) Unaligned32;
typedef uint64_t __attribute__((aligned(1), may_alias)) Unaligned64;

INLINE uint64_t load(const void *items, size_t index, int size)
{
    switch (size) {
    case 1: return ((const uint8_t *)items)[index];
    case 2: return ((const Unaligned16 *)items)[index];
    case 4: return ((const Unaligned32 *)items)[index];
    default: return ((const Unaligned64 *)items)[index];
    }
}

INLINE void store(void *items, size_t index, int size, uint64_t code)
{
    switch (size) {
    case 1: ((uint8_t *)items)[index] = (uint8_t)code; break;
    case 2: ((Unaligned16 *)items)[index] = (uint16_t)code; break;
    case 4: ((Unaligned32 *)items)[index] = (uint32_t)code; break;
    default: ((Unaligned64 *)items)[index] = code;
    }
}

/* The bytes in which a value of 1 to 64 bits is stored. */
INLINE int storage_size(int bits) { return bits <= 8 ? 1 : bits <= 16 ? 2 : bits <= 32 ? 4 : 8; }

/* A mask of 1 to 64 bits. */
INLINE uint64_t low_bits(int count) { return UINT64_MAX >> (64 - count); }

#define BIT_CAST(From, To, value) ((union { From from; To to; }){value}.to)

INLINE float float_of(uint32_t bits) { return BIT_CAST(uint32_t, float, bits); }
INLINE double double_of(uint64_t bits) { return BIT_CAST(uint64_t, double, bits); }
INLINE uint32_t float_bits(float value) { return BIT_CAST(float, uint32_t, value); }
INLINE uint64_t double_bits(double value) { return BIT_CAST(double, uint64_t, value); }
