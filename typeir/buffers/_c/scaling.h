/* What a task of quantizing is. These mirror `quant/_systems.py`, which explains them. */
#pragma once

#include "run.h"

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

INLINE bool divides(int formula) { return formula <= QUOTIENT_AWAY || formula == QUOTIENT; }
INLINE bool sums(int formula) { return FUSED_SUM_EVEN <= formula && formula <= SUM_HALF_UP; }
INLINE bool ties_away(int formula) { return formula == QUOTIENT_AWAY || formula == PRODUCT_AWAY; }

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

typedef struct Task {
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

/* The items that `fill` writes at once, and the elements that share a coarse factor. */
#define GRAIN 16

/* What the loops between values and codes work on. */
typedef struct Scaling {
    const char *values;
    const Unaligned32 *factors, *zero_points;
    bool is_coarse; /* Those have one item for each GRAIN elements, and not one for each. */
    char *out;
    /* The float32s of a later chunk are fetched from here meanwhile. It may be past their end. */
    uintptr_t ahead;
} Scaling;

/* It uses the reader's instruction set, and trusts every field. */
void run_task(const Task *task);
