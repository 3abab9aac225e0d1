/* The kernels without Python, for an emulator. It reads cases until its input ends: a header of
 * 64-bit integers, then the source. For each it writes the results, then the first misfit. */
#include <stdio.h>
#include <stdlib.h>

#include "run.h"

static int64_t next(void)
{
    int64_t value;
    if (fread(&value, sizeof value, 1, stdin) != 1)
        exit(0);
    return value;
}

static void read_encoding(Encoding *e)
{
    e->kind = next(), e->size = next(), e->bits = next(), e->sign_bit = next();
    e->max_code = next(), e->infinity_code = next(), e->nan_code = next();
    e->mantissa_bits = next(), e->min_exponent = next();
    e->has_zero = next(), e->has_negative_zero = next();
}

int main(void)
{
    static char source[1 << 16], out[1 << 19];
    for (;;) {
        Plan plan = {.set = &PORTABLE, .from_parts = 1, .to_parts = 1};
        read_encoding(&plan.conversion.from);
        read_encoding(&plan.conversion.to);
        plan.conversion.rounding = next(), plan.conversion.saturate = next();
        size_t count = fread(source, source_element_size(&plan), next(), stdin);
        choose_stages(&plan, true);
        run_plan(&plan, source, out, count);
        uint64_t misfit = find_out_of_range(&plan, source, count, (Random){NULL, 0}, false).last;
        fwrite(out, out_element_size(&plan), count, stdout);
        fwrite(&misfit, sizeof misfit, 1, stdout);
    }
}
