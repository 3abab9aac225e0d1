/* Running a plan over whole buffers. Counts are in elements. */
#pragma once

#include <string.h>

#include "plan.h"

/* From a source of this many bytes, results would leave the cache before they were used, and
 * only evict the source on their way. The loops that can do so stream them past it. */
#define STREAMING_SOURCE (12 << 20)

INLINE size_t source_element_size(const Plan *plan)
{
    return plan->conversion.from.size * plan->from_parts;
}

INLINE size_t out_element_size(const Plan *plan)
{
    return plan->conversion.to.size * plan->to_parts;
}

/* `out` must overlap neither the source nor the random words, of which there are `count` or none. */
void run_plan_with_random(const Plan *plan, const char *source, char *out, size_t count,
                          Random random);

INLINE void run_plan(const Plan *plan, const char *source, char *out, size_t count)
{
    run_plan_with_random(plan, source, out, count, (Random){NULL, 0});
}

/* The elements that are read as reals and worked on together, while in the nearest cache. */
#define CHUNK 1024

/* A whole chunk of a reader's reals: `count` from `start` on, and then zeros. */
INLINE const char *read_chunk(const Plan *reader, const char *source, size_t start, size_t count,
                              void *room)
{
    const size_t size = reader->conversion.to.size;
    source += start * source_element_size(reader);
    if (count == CHUNK && are_equal(&reader->conversion.from, &reader->conversion.to))
        return source;
    run_plan(reader, source, room, count);
    memset((char *)room + size * count, 0, size * (CHUNK - count));
    return room;
}

/* Add values and their results to the totals. Both readers lead to the same real. */
void run_comparison(const Plan *value_reader, const char *values, const Plan *result_reader,
                    const char *results, size_t count, Totals *totals);

/* The elements that the target has no room for. */
typedef struct {
    size_t count;
    size_t last; /* The index of the last one found, or the number of elements. */
} Misfits;

/* It stops at the first, unless it `counts_all`. */
Misfits find_out_of_range(const Plan *plan, const char *source, size_t count, Random random,
                          bool counts_all);
