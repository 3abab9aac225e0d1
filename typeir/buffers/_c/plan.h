/* The stages that carry out a conversion. */
#pragma once

#include "instruction_sets.h"

/* As from float16 to complex32 in a directed mode: two stages to float64, one to round, two back,
 * and one to make pairs. */
#define MAX_STAGES 6

/* Its stages point into it, so it must not be moved. */
typedef struct {
    const InstructionSet *set;
    Conversion conversion;
    int from_parts, to_parts; /* 2 for a complex type, and else 1. */
    int stage_count;
    Stage stages[MAX_STAGES];
    uint64_t table[256];
    Stage range_check; /* Flags each value that may be out of range. */
} Plan;

/* Fill in a plan whose set, conversion and parts are given. Only with `tuned` are the vector
 * loops used. Two parts can become one only as a bool. */
void choose_stages(Plan *plan, bool tuned);
