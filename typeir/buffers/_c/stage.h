/* A stage is one pass of one loop over some values. `plan.c` chains stages into a conversion. */
#pragma once

#include "conversion.h"
#include "random.h"

/* Loops take whole groups of values, so that they need no scalar remainder. */
#define GROUP 64
#define CACHE_LINE 64

/* A "real" is a float32 or a float64, and `plan.c` says which floats are "narrow" and "small". */
typedef enum {
    CONVERT_EXACTLY,
    /* In `loops_any.h`. */
    LOOK_UP,
    TEST_NONZERO,
    PAIR_WITH_ZERO,
    CHECK_RANGE,
    GENERATE_RANDOM,
    /* In `loops_integer.h`. */
    FILL_SPARE_BITS,
    INTEGER_TO_INTEGER,
    INTEGER_TO_REAL,
    INTEGER_TO_ODD_DOUBLE,
    REAL_TO_INTEGER,
    /* In `loops_float.h`. */
    REAL_TO_REAL,
    DOUBLE_TO_ODD_FLOAT,
    NARROW_TO_FLOAT,
    FLOAT_TO_NARROW,
    DOUBLE_TO_SCALE,
    ROUND_DOUBLE,
    FLOAT_TO_RANDOM_TOP_HALF,
    COMPARE,
    /* In `loops_formats.h`. */
    SMALL_TO_FLOAT,
    FLOAT_TO_SMALL,
} Job;

/* Whether a job does the rounding, in a conversion that is stochastic. */
INLINE bool takes_words(Job job)
{
    return job == CONVERT_EXACTLY || job == ROUND_DOUBLE || job == FLOAT_TO_RANDOM_TOP_HALF;
}

/* The codes from `first` to `last`. */
typedef struct {
    uint64_t first, last;
} Span;

/* The codes that are known to be in the target's range. */
typedef struct {
    Span positive, negative;
    Span special; /* Infinity and NaN, without the sign. */
} CodesInRange;

/* What COMPARE adds to its `out`. Each place in a group has its own totals, so that no sum has to
 * be reordered to fill a vector. `Tally` in `_loss.py` says what they are. */
typedef struct {
    double inexact[GROUP], nonzero[GROUP], zeroed[GROUP], max_error[GROUP], largest[GROUP];
    double squared_errors[GROUP], squares[GROUP];
} Totals;

/* What a loop works on. */
typedef struct {
    const char *source;
    char *out;
    size_t count;
    bool streams; /* The loop may write past the cache: `out` is aligned to a cache line. */
} Work;

typedef struct Stage Stage;

typedef void Loop(const Stage *stage, const char *restrict source, char *restrict out,
                  size_t groups, bool streams);

struct Stage {
    Loop *loop;
    Job job;
    Conversion conversion;
    int parts; /* Values in each element of the source. */
    union {
        const uint64_t *table; /* For LOOK_UP: the result for each byte. */
        CodesInRange in_range; /* For CHECK_RANGE. */
        const char *words;     /* For a job that rounds stochastically: 32 bits for each value. */
        const char *results;   /* For COMPARE: a real for each of the source's. */
    };
};

/* Call `function(..., size)` with the size as a constant, to get a loop for each. */
#define WITH_SIZE(size, function, ...)      \
    ((size) == 1   ? function(__VA_ARGS__, 1) \
     : (size) == 2 ? function(__VA_ARGS__, 2) \
     : (size) == 4 ? function(__VA_ARGS__, 4) \
                   : function(__VA_ARGS__, 8))

/* The same for a size of at most 4. */
#define WITH_SMALL_SIZE(size, function, ...)  \
    ((size) == 1   ? function(__VA_ARGS__, 1) \
     : (size) == 2 ? function(__VA_ARGS__, 2) \
                   : function(__VA_ARGS__, 4))

/* The same for a condition. */
#define WITH_FLAG(flag, function, ...) \
    ((flag) ? function(__VA_ARGS__, true) : function(__VA_ARGS__, false))

/* Evaluate `formula(Type, ...)` with the C integer of a constant size. A vector holds more
 * values of a narrow type, and compilers do not narrow a comparison by themselves. */
#define IN_UNSIGNED(size, formula, ...)                      \
    ((size) == 1   ? (uint64_t)formula(uint8_t, __VA_ARGS__)  \
     : (size) == 2 ? (uint64_t)formula(uint16_t, __VA_ARGS__) \
     : (size) == 4 ? (uint64_t)formula(uint32_t, __VA_ARGS__) \
                   : (uint64_t)formula(uint64_t, __VA_ARGS__))
#define IN_SIGNED(size, formula, ...)                       \
    ((size) == 1   ? (uint64_t)formula(int8_t, __VA_ARGS__)  \
     : (size) == 2 ? (uint64_t)formula(int16_t, __VA_ARGS__) \
     : (size) == 4 ? (uint64_t)formula(int32_t, __VA_ARGS__) \
                   : (uint64_t)formula(int64_t, __VA_ARGS__))

/* Clear the low bits, and set the next one if any was set. A value that is rounded to odd like
 * this can be rounded again, to two or more bits fewer, as if that were the only rounding. */
#define ROUND_TO_ODD(bits, low_mask) (((bits) | (((bits) & (low_mask)) + (low_mask))) & ~(low_mask))
