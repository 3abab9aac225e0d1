/* The loops for any processor. */
#include "loops.h"

#include "instruction_sets.h"

static bool always(void) { return true; }

static void any_job(const Stage *stage, const char *restrict source, char *restrict out,
                    size_t groups, bool streams)
{
    (void)streams;
    do_job(stage, source, out, groups);
}

const InstructionSet PORTABLE = {"portable", always, any_job, NULL, NULL};
