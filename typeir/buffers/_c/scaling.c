/* Carries out a task of quantizing a chunk at a time, so that the data crosses memory once. */

#ifndef __clang__
/* Or GCC will not work out both sides of a choice between floats. Clang always does. */
#pragma GCC optimize("no-trapping-math")
#endif

#if defined __SANITIZE_ADDRESS__ && !defined __clang__
/* Its checks leave nothing to vectorize, and trying makes the build several times as long. */
#pragma GCC optimize("O1")
#endif

#include <string.h>

#include "float_environment.h"
#include "run.h"
#include "scaling_loops.h"

#define GRAINS (CHUNK / GRAIN)

/* A place in a grid. */
typedef struct {
    size_t lane, in_run, in_row, first_scale;
} Cursor;

/* Elements that share a scale, or in a wide grid have consecutive ones. */
typedef struct {
    size_t scale, length;
} Piece;

/* Move past the next piece, of at most `limit` elements. */
INLINE Piece next_piece(Cursor *at, Grid grid, size_t scale_count, size_t limit)
{
    const size_t row = grid.row, run = grid.run, width = grid.width;
    const size_t left = width > 1 ? width - at->lane : MIN(run - at->in_run, row - at->in_row);
    const Piece piece = {at->first_scale + at->lane, MIN(left, limit)};
    size_t lines = piece.length;
    if (width > 1) {
        lines = piece.length == left;
        at->lane = lines ? 0 : at->lane + piece.length;
    }
    at->in_run += lines, at->in_row += lines;
    if (at->in_run == run || at->in_row == row) {
        at->in_run = 0;
        at->in_row = at->in_row == row ? 0 : at->in_row;
        at->first_scale = at->first_scale + width == scale_count ? 0 : at->first_scale + width;
    }
    return piece;
}

/* Give each of the next `count` places in a grid its scale, and its zero point. */
INLINE void spread(const Task *task, Grid grid, Cursor *cursor, size_t count, Chunk *factors,
                   Chunk *zero_points)
{
    const size_t scale_count = task->scale_count;
    const char *scales = task->scales;
    const char *points = task->zero_point_count > 1 ? task->zero_points : NULL;
    Cursor at = *cursor;
    for (size_t done = 0; done < count;) {
        const Piece piece = next_piece(&at, grid, scale_count, count - done);
        if (grid.width == 1) {
            fill(factors->bits + done, piece.length, load(scales, piece.scale, 4));
            if (points)
                fill(zero_points->bits + done, piece.length, load(points, piece.scale, 4));
        } else {
            memcpy(factors->bits + done, scales + 4 * piece.scale, 4 * piece.length);
            if (points)
                memcpy(zero_points->bits + done, points + 4 * piece.scale, 4 * piece.length);
        }
        done += piece.length;
    }
    *cursor = at;
}

INLINE void invert(Chunk *factors, size_t count)
{
    for (size_t i = 0; i < count; i++)
        factors->bits[i] = float_bits(1 / float_of(factors->bits[i]));
}

/* From an item for each block of a chunk to one for each grain, of which a block has 1 or 2. */
INLINE void spread_blocks(const void *restrict items, Chunk *restrict grains, int per_block)
{
    if (per_block == 1)
        memcpy(grains, items, 4 * GRAINS);
    else
        for (size_t i = 0; i < GRAINS / 2; i++)
            grains->bits[2 * i] = grains->bits[2 * i + 1] = load(items, i, 4);
}

/* Store the scales of the blocks of a chunk, and give each element its reciprocal. */
INLINE void scale_blocks(const Task *task, const char *values, size_t start, size_t count,
                         Chunk *factors)
{
    const Blocks blocks = task->blocks;
    const size_t scale_size = block_scale_size(blocks.recipe);
    Chunk peaks;
    char stored[4 * CHUNK / 32];
    WITH_FLAG(blocks.recipe == Q4_0, find_peaks, values, blocks.size, &peaks);
    if (blocks.recipe < NVFP4)
        mx_scales(blocks, peaks.bits, stored);
    else if (blocks.recipe == NVFP4)
        nvfp4_scales(blocks, peaks.bits, stored);
    else
        gguf_scales(blocks, peaks.bits, stored);
    spread_blocks(peaks.bits, factors, blocks.size / GRAIN);
    char *first = task->scales + start / blocks.size * scale_size;
    memcpy(first, stored, count / blocks.size * scale_size);
}

INLINE void find_largest(const Task *task)
{
    Chunk room;
    Cursor at = {0};
    for (size_t start = 0; start < task->count; start += CHUNK) {
        const size_t count = MIN(task->count - start, CHUNK);
        const char *values = read_chunk(task->reader, task->source, start, count, &room);
        for (size_t done = 0; done < count;) {
            const Piece piece = next_piece(&at, task->grid, task->scale_count, count - done);
            WITH_FLAG(task->grid.width == 1, raise_largest, values + 4 * done, piece.length,
                      task->scales + 4 * piece.scale);
            done += piece.length;
        }
    }
}

INLINE void choose_scales(char *scales, size_t count, float high, float least)
{
    for (size_t i = 0; i < count; i++) {
        const float largest = float_at(scales, i), scale = largest / high;
        store(scales, i, 4, float_bits(largest == 0 ? 1 : MAX(scale, least)));
    }
}

/* A float32 may not hold a wide code, so the zero point is subtracted first. */
static void subtract_from_int32s(const char *codes, size_t count, Scaling *work, Chunk *room)
{
    static const Chunk zeros;
    for (size_t i = 0; i < count; i++) {
        const double steps = (double)(int32_t)load(codes, i, 4) - (int32_t)work->zero_points[i];
        room->bits[i] = float_bits((float)steps);
    }
    work->zero_points = zeros.bits;
}

/* Gives each chunk in turn its factors and zero points. */
typedef struct {
    Chunk factors, zero_points;
    size_t grain; /* The elements for each item of those. */
    Grid grid;    /* In grains. */
    Cursor at;
    bool inverts;
    bool has_plain_blocks; /* Each block has 1 or 2 grains, and the next scale. */
} Spreader;

INLINE void begin_spreading(const Task *task, Spreader *self)
{
    const Grid grid = task->grid;
    const Encoding *codes = task->verb == DEQUANTIZE ? &task->reader->conversion.from
                                                     : &task->writer->conversion.to;
    const bool has_whole_grains = grid.width == 1 && (grid.run | grid.row) % GRAIN == 0;
    const bool is_coarse = task->verb == QUANTIZE_BLOCKS
                           || (has_whole_grains && (codes->size == 1 || codes->kind == FLOAT));
    self->grain = is_coarse ? GRAIN : 1;
    self->grid = (Grid){grid.row / self->grain, grid.run / self->grain, grid.width};
    self->at = (Cursor){0};
    self->inverts = task->verb == QUANTIZE_AFFINE && !divides(task->coding.formula);
    self->has_plain_blocks = is_coarse && (grid.run == GRAIN || grid.run == 2 * GRAIN)
                             && grid.row % grid.run == 0
                             && task->scale_count * grid.run == task->count;
    fill(self->factors.bits, CHUNK, float_bits(1));
    fill(self->zero_points.bits, CHUNK, load(task->zero_points, 0, 4));
}

INLINE void spread_next(const Task *task, Spreader *self, size_t count, Scaling *work)
{
    const Grid grid = self->grid;
    const bool has_points = task->zero_point_count > 1;
    if (self->has_plain_blocks && count == CHUNK) {
        const size_t offset = 4 * self->at.first_scale;
        spread_blocks(task->scales + offset, &self->factors, grid.run);
        if (has_points)
            spread_blocks(task->zero_points + offset, &self->zero_points, grid.run);
        self->at.first_scale += GRAINS / grid.run;
    } else if (!self->inverts && grid.width - self->at.lane >= CHUNK) { /* They need no copy. */
        const size_t first = next_piece(&self->at, grid, task->scale_count, CHUNK).scale;
        work->factors = (const Unaligned32 *)task->scales + first;
        if (has_points)
            work->zero_points = (const Unaligned32 *)task->zero_points + first;
    } else {
        const size_t grains = self->grain == 1 ? count : (count + GRAIN - 1) / GRAIN;
        spread(task, grid, &self->at, grains, &self->factors, &self->zero_points);
    }
    if (self->inverts)
        invert(&self->factors, self->grain == 1 ? CHUNK : GRAINS);
}

/* Quantize or dequantize. */
INLINE void scale(const Task *task, const InstructionSet *set)
{
    const Encoding *from = &task->reader->conversion.from, *to = &task->writer->conversion.to;
    const bool decodes = task->verb == DEQUANTIZE;
    const bool needs_writer = decodes ? !is_float(to) : to->kind != INTEGER;
    /* The side of the wider numbers takes the longer to reach. */
    const uintptr_t wide = (uintptr_t)(decodes ? task->out : task->source);
    const size_t wide_size = decodes ? to->size : from->size;
    Chunk room, results;
    Spreader spreader;
    begin_spreading(task, &spreader);
    for (size_t start = 0; start < task->count; start += CHUNK) {
        const size_t count = MIN(task->count - start, CHUNK);
        char *out = task->out + start * to->size;
        const bool is_direct = !needs_writer && count == CHUNK;
        const bool reads_bytes = decodes && is_byte_integer(from) && count == CHUNK;
        Scaling work = {
            .values = reads_bytes ? task->source + start
                                  : read_chunk(task->reader, task->source, start, count, &room),
            .factors = spreader.factors.bits,
            .zero_points = spreader.zero_points.bits,
            .is_coarse = spreader.grain > 1,
            .out = is_direct ? out : (char *)results.bits,
            .ahead = wide + (start + 4 * CHUNK) * wide_size,
        };
        if (task->verb == QUANTIZE_BLOCKS)
            scale_blocks(task, work.values, start, count, &spreader.factors);
        else if (task->scale_count > 1 || !start)
            spread_next(task, &spreader, count, &work);

        if (decodes && from->size == 4)
            subtract_from_int32s(task->source + 4 * start, count, &work, &room);
        const bool has_bytes = decodes ? reads_bytes : is_byte_integer(to);
        if (!(has_bytes && set->scale_bytes && set->scale_bytes(task, &work))) {
            if (!decodes)
                encode(task, work);
            else if (reads_bytes)
                WITH_FLAG(work.is_coarse, decode, task, work, true);
            else
                WITH_FLAG(work.is_coarse, decode, task, work, false);
        }

        if (needs_writer)
            run_plan(task->writer, work.out, out, count);
        else if (!is_direct)
            memcpy(out, work.out, count * to->size);
    }
}

INLINE void do_task(const Task *task, const InstructionSet *set)
{
    if (task->verb == FIND_LARGEST)
        find_largest(task);
    else
        scale(task, set);
}

/* A compiler may move arithmetic across a change of environment, but not a call. */
#define OPAQUE __attribute__((noinline))

OPAQUE static void portably(const Task *task)
{
    if (task->verb == CHOOSE_SCALES)
        choose_scales(task->scales, task->scale_count, task->coding.high, task->coding.low);
    else
        do_task(task, &PORTABLE);
}

#ifdef __x86_64__
#define TARGET(sets) OPAQUE __attribute__((target(sets ",fma")))

TARGET("avx2") static void with_avx2(const Task *task) { do_task(task, &AVX2); }

TARGET("avx512bw,avx512dq,avx512vl") static void with_avx512(const Task *task)
{
    do_task(task, &AVX512);
}
#endif

void run_task(const Task *task)
{
    void (*run)(const Task *) = portably;
#ifdef __x86_64__
    const InstructionSet *set = task->reader ? task->reader->set : &PORTABLE;
    if (set != &PORTABLE && __builtin_cpu_supports("fma"))
        run = set == &AVX512 ? with_avx512 : with_avx2;
#endif
    const FloatEnvironment callers = enter_default_environment();
    run(task);
    restore_environment(callers);
}
