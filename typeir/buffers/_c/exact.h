/* The scalar kernel that serves every pair of encodings, in integer arithmetic alone. */
#pragma once

#include "conversion.h"

typedef struct {
    uint64_t code;
    bool out_of_range; /* The target has no room for the value. */
} Encoded;

/* Whether the kernels are defined for this conversion. */
bool conversion_is_valid(const Conversion *conversion);

/* Only stochastic rounding looks at the random bits. `words` has those of each value, or is NULL. */
Encoded convert_with_random(const Conversion *conversion, uint64_t code, uint32_t random);
void convert_each_exactly(Conversion conversion, const char *source, char *out, size_t count,
                          const char *words);

/* Stochastic rounding goes as far from zero here as it can. */
INLINE Encoded convert_exactly(const Conversion *conversion, uint64_t code)
{
    return convert_with_random(conversion, code, UINT32_MAX);
}
