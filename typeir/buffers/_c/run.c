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

/* Take at most a block, in whole groups, through every stage. */
static void run_stages(const Plan *plan, const char *source, char *out, size_t count)
{
    Block between[2];
    for (int index = 0; index < plan->stage_count; index++) {
        const Stage *stage = &plan->stages[index];
        char *results = index == plan->stage_count - 1 ? out : between[index % 2].bytes;
        stage->loop(stage, source, results, count / GROUP * stage->parts);
        source = results;
    }
}

/* Convert less than a group, through padded copies. */
static void run_padded(const Plan *plan, const char *source, char *out, size_t count)
{
    if (!count)
        return;
    Block padded, results;
    memset(padded.bytes, 0, GROUP * source_element_size(plan));
    memcpy(padded.bytes, source, count * source_element_size(plan));
    run_stages(plan, padded.bytes, results.bytes, GROUP);
    memcpy(out, results.bytes, count * out_element_size(plan));
}

static void run_blocks(const Plan *plan, const char *source, char *out, size_t count)
{
    const size_t from_size = source_element_size(plan), to_size = out_element_size(plan);
    /* Reach an aligned address first: a store across two cache lines costs double. */
    size_t done = MIN(-(uintptr_t)out % CACHE_LINE / to_size, count);
    run_padded(plan, source, out, done);

    bool streams = plan->set->stream && (uintptr_t)out % to_size == 0
                   && count * (from_size + to_size) >= STREAMING_TRAFFIC;
    while (count - done >= GROUP) {
        size_t length = MIN((count - done) / GROUP * GROUP, BLOCK);
        if (streams) {
            Block results;
            run_stages(plan, source + done * from_size, results.bytes, length);
            plan->set->stream(out + done * to_size, results.bytes, length * to_size);
        } else {
            run_stages(plan, source + done * from_size, out + done * to_size, length);
        }
        done += length;
    }
    run_padded(plan, source + done * from_size, out + done * to_size, count - done);
}

/* The loops need the default floating-point environment, whatever the caller's is. */
void run_plan(const Plan *plan, const char *source, char *out, size_t count)
{
#ifdef __x86_64__
    /* Far cheaper than <fenv.h>, which also saves the unused x87 state. */
    unsigned int callers = _mm_getcsr();
    _mm_setcsr(_MM_MASK_MASK);
    run_blocks(plan, source, out, count);
    _mm_sfence(); /* Streamed stores are not ordered without it. */
    _mm_setcsr(callers);
#else
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    run_blocks(plan, source, out, count);
    fesetenv(&callers);
#endif
}

size_t find_offender(const Plan *plan, const char *source, size_t count)
{
    const int size = plan->conversion.from.size;
    const size_t values = count * plan->from_parts;
    char flags[4096];
    for (size_t start = 0; start < values; start += sizeof flags) {
        size_t length = MIN(values - start, sizeof flags), screened = length / GROUP * GROUP;
        plan->screen.loop(&plan->screen, source + start * size, flags, length / GROUP);
        memset(flags + screened, true, length - screened);
        for (char *flag = flags; (flag = memchr(flag, true, flags + length - flag)); flag++) {
            size_t index = start + (flag - flags);
            if (convert_exactly(&plan->conversion, load(source, index, size)).offends)
                return index / plan->from_parts;
        }
    }
    return count;
}
