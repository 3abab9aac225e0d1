/* Runs the stages of a plan over whole buffers. */
#include "run.h"

#include <string.h>

#include "exact.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#else
#include <fenv.h>
#endif

/* Elements that pass through the stages together, while they are in the nearest cache. */
#define BLOCK 512
#define MAX_ELEMENT_SIZE 16

typedef struct {
    _Alignas(CACHE_LINE) char bytes[BLOCK * MAX_ELEMENT_SIZE];
} Block;

/* Take whole groups through every stage: at most a block, if there is more than one stage. */
static void run_stages(const Plan *plan, const char *source, char *out, size_t count, bool streams)
{
    Block between[2];
    for (int index = 0; index < plan->stage_count; index++) {
        const Stage *stage = &plan->stages[index];
        const bool is_last = index == plan->stage_count - 1;
        char *results = is_last ? out : between[index % 2].bytes;
        stage->loop(stage, source, results, count / GROUP * stage->parts, is_last && streams);
        source = results;
    }
}

/* Convert less than a group, through padded copies. */
static void run_padded(const Plan *plan, const char *source, char *out, size_t count)
{
    Block padded, results;
    memset(padded.bytes, 0, GROUP * source_element_size(plan));
    memcpy(padded.bytes, source, count * source_element_size(plan));
    run_stages(plan, padded.bytes, results.bytes, GROUP, false);
    memcpy(out, results.bytes, count * out_element_size(plan));
}

static void run_groups(const Plan *plan, const char *source, char *out, size_t count, bool streams)
{
    const size_t from_size = source_element_size(plan), to_size = out_element_size(plan);
    const size_t step = plan->stage_count == 1 ? count : BLOCK;
    for (size_t done = 0; done < count; done += step) {
        const size_t length = MIN(count - done, step);
        run_stages(plan, source + done * from_size, out + done * to_size, length, streams);
    }
#ifdef __x86_64__
    if (streams)
        _mm_sfence(); /* Streamed stores are not ordered without it. */
#endif
}

static void run_blocks(const Plan *plan, const char *source, char *out, size_t count)
{
    if (count < GROUP) {
        run_padded(plan, source, out, count);
        return;
    }
    /* The body starts at an aligned address, since a store across two cache lines costs double.
     * What is left at each end is done as a whole group, which overlaps the body. */
    const size_t from_size = source_element_size(plan), to_size = out_element_size(plan);
    const size_t head = -(uintptr_t)out % CACHE_LINE / to_size, last = count - GROUP;
    const size_t body = (count - head) / GROUP * GROUP;
    const bool streams = (uintptr_t)out % to_size == 0 && count * from_size >= STREAMING_SOURCE;
    if (head)
        run_stages(plan, source, out, GROUP, false);
    run_groups(plan, source + head * from_size, out + head * to_size, body, streams);
    if (head + body < count)
        run_stages(plan, source + last * from_size, out + last * to_size, GROUP, false);
}

/* The loops need the default floating-point environment, whatever the caller's is. */
void run_plan(const Plan *plan, const char *source, char *out, size_t count)
{
#ifdef __x86_64__
    /* Far cheaper than <fenv.h>, which also saves the unused x87 state. */
    unsigned int callers = _mm_getcsr();
    _mm_setcsr(_MM_MASK_MASK);
    run_blocks(plan, source, out, count);
    _mm_setcsr(callers);
#else
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    run_blocks(plan, source, out, count);
    fesetenv(&callers);
#endif
}

size_t find_out_of_range(const Plan *plan, const char *source, size_t count)
{
    const int size = plan->conversion.from.size;
    const size_t values = count * plan->from_parts;
    char flags[4096];
    for (size_t start = 0; start < values; start += sizeof flags) {
        size_t length = MIN(values - start, sizeof flags), checked = length / GROUP * GROUP;
        plan->range_check.loop(&plan->range_check, source + start * size, flags, length / GROUP, false);
        memset(flags + checked, true, length - checked);
        for (char *flag = flags; (flag = memchr(flag, true, flags + length - flag)); flag++) {
            size_t index = start + (flag - flags);
            if (convert_exactly(&plan->conversion, load(source, index, size)).out_of_range)
                return index / plan->from_parts;
        }
    }
    return count;
}
