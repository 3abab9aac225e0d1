/* The scalar kernel that serves every pair of encodings, in integer arithmetic alone. */
#pragma once

#include "conversion.h"

typedef struct {
    uint64_t code;
    bool out_of_range; /* The target has no room for the value. */
} Encoded;

/* Whether the kernels are defined for this conversion. */
bool conversion_is_valid(const Conversion *conversion);

Encoded convert_exactly(const Conversion *conversion, uint64_t code);
void convert_each_exactly(Conversion conversion, const char *source, char *out, size_t count);
