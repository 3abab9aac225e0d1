/* The loops, once for each kind of processor. */
#pragma once

#include "stage.h"

struct Scaling;
struct Task;

typedef struct {
    const char *name;
    bool (*is_supported)(void);
    Loop *any_job;
    /* A loop written by hand for a job, or NULL. The function may itself be NULL. */
    Loop *(*faster_loop_for)(Job job, const Conversion *conversion);
    /* Try a chunk of `scaling.h` whose codes are bytes. It needs FMA too, and may be NULL. */
    bool (*scale_bytes)(const struct Task *task, const struct Scaling *work);
} InstructionSet;

extern const InstructionSet AVX512, AVX2, PORTABLE;

/* Fastest first. */
static const InstructionSet *const INSTRUCTION_SETS[] = {
#ifdef __x86_64__
    &AVX512, &AVX2,
#endif
    &PORTABLE, NULL};
