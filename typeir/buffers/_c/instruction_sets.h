/* The loops, once for each kind of processor. */
#pragma once

#include "stage.h"

typedef struct {
    const char *name;
    bool (*is_supported)(void);
    Loop *any_job;
    /* The rest are NULL where the processor has no such instructions. */
    Loop *(*faster_loop_for)(Job job, const Conversion *conversion); /* It may return NULL. */
    /* Copy whole cache lines to an aligned address, without going through the cache. */
    void (*stream)(char *out, const char *source, size_t size);
} InstructionSet;

/* Fastest first. Ends with a zeroed row. */
extern const InstructionSet INSTRUCTION_SETS[];
