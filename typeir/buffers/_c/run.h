/* Running a plan over whole buffers. Counts are in elements. */
#pragma once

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

/* The buffers must not overlap. */
void run_plan(const Plan *plan, const char *source, char *out, size_t count);

/* The index of the first element that the target has no room for, or `count`. */
size_t find_out_of_range(const Plan *plan, const char *source, size_t count);
