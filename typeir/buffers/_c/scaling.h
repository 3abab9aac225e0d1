/* What a task of quantizing is. These mirror `_scaling.py`, which explains them. */
#pragma once

#include "plan.h"

typedef enum {
    QUOTIENT_EVEN,
    QUOTIENT_AWAY,
    PRODUCT_EVEN,
    PRODUCT_AWAY,
    FUSED_SUM_EVEN,
    SUM_EVEN,
    SUM_HALF_UP,
    SIXTY_FOURTHS,
    /* These two give floats. */
    QUOTIENT,
    PRODUCT,
    FORMULA_COUNT
} Formula;

typedef enum { MX_FLOOR, MX_CEIL, MX_RCEIL, MX_EVEN, NVFP4, Q8_0, Q4_0, RECIPE_COUNT } Recipe;

typedef struct {
    ptrdiff_t row, run, width;
} Grid;

typedef struct {
    int formula;
    double low, high;
} Coding;

typedef struct {
    int recipe, size;
    double largest;
    int mantissa_bits;
    double tensor_scale;
} Blocks;

INLINE int block_size(int recipe) { return recipe == NVFP4 ? 16 : 32; }
INLINE int block_scale_size(int recipe) { return recipe >= Q8_0 ? 4 : 1; }

typedef struct {
    enum { FIND_LARGEST, CHOOSE_SCALES, QUANTIZE_AFFINE, QUANTIZE_BLOCKS, DEQUANTIZE } verb;
    const Plan *reader, *writer;
    const char *source;
    char *out;
    size_t count;
    Grid grid;
    char *scales; /* Only read by QUANTIZE_AFFINE and DEQUANTIZE. */
    const char *zero_points;
    size_t scale_count, zero_point_count;
    Coding coding;
    Blocks blocks;
    double factor;
} Task;

/* It uses the reader's instruction set, and trusts every field. */
void run_task(const Task *task);
