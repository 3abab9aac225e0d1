/* The functions of `quant/_reference.py`. They check a task, and `scaling.c` does it. */
#include "module.h"

#include <string.h>

#include "kernel.h"
#include "run.h"
#include "scaling.h"

typedef struct {
    Py_buffer source, scales, zero_points, out;
} Buffers;

#define GRID(task) &task.grid.row, &task.grid.run, &task.grid.width
#define CODING(task) &task.coding.formula, &task.coding.low, &task.coding.high

static bool has_one_part(const Plan *plan)
{
    return plan->from_parts == 1 && plan->to_parts == 1;
}

static int as_reader(PyObject *kernel, const Plan **plan)
{
    *plan = plan_in(kernel);
    if (*plan && has_one_part(*plan) && is_float(&(*plan)->conversion.to))
        return true;
    PyErr_SetString(PyExc_ValueError, "a reader is a Kernel to float32");
    return false;
}

static int as_writer(PyObject *kernel, const Plan **plan)
{
    *plan = plan_in(kernel);
    if (*plan && has_one_part(*plan) && is_float(&(*plan)->conversion.from))
        return true;
    PyErr_SetString(PyExc_ValueError, "a writer is a Kernel from float32");
    return false;
}

static bool coding_is_valid(Coding coding, const Encoding *to)
{
    if (coding.formula == QUOTIENT || coding.formula == PRODUCT)
        return to->kind == FLOAT;
    const bool is_affine = coding.formula <= SUM_EVEN && coding.formula != PRODUCT_AWAY;
    return 0 <= coding.formula && coding.formula < QUOTIENT && to->kind == INTEGER
           && (to->size == 1 || (is_affine && to->size <= 4)) && coding.low <= coding.high
           && coding.low >= (to->size < 4 ? INT16_MIN : INT32_MIN)
           && coding.high <= (to->size < 4 ? UINT16_MAX : INT32_MAX);
}

static bool blocks_are_valid(const Task *task, size_t scales_size)
{
    const Blocks blocks = task->blocks;
    return 0 <= blocks.recipe && blocks.recipe < RECIPE_COUNT
           && blocks.size == block_size(blocks.recipe) && task->count % blocks.size == 0
           && scales_size == task->count / blocks.size * block_scale_size(blocks.recipe)
           && 0 <= blocks.mantissa_bits && blocks.mantissa_bits < FLOAT32.mantissa_bits;
}

static bool grid_is_valid(Grid grid, size_t scale_count)
{
    return grid.row > 0 && grid.run > 0 && grid.width > 0 && scale_count > 0
           && scale_count % grid.width == 0;
}

/* Give a task its buffers, and say whether all of it fits together. */
static bool complete(Task *task, const Buffers *given)
{
    task->scales = given->scales.buf, task->scale_count = given->scales.len / 4;
    if (task->verb == CHOOSE_SCALES)
        return true;
    const size_t size = source_element_size(task->reader);
    task->source = given->source.buf, task->count = given->source.len / size;
    if (given->source.len % size)
        return false;
    if (task->verb == FIND_LARGEST)
        return grid_is_valid(task->grid, task->scale_count)
               && !overlap(&given->source, &given->scales);

    const Encoding *from = &task->reader->conversion.from, *to = &task->writer->conversion.to;
    task->out = given->out.buf;
    if (given->out.len % to->size || (size_t)given->out.len / to->size != task->count
        || overlap(&given->source, &given->out))
        return false;
    if (task->verb == DEQUANTIZE ? from->size == 4 && from->kind != INTEGER
                                 : !coding_is_valid(task->coding, to))
        return false;
    if (task->verb == QUANTIZE_BLOCKS) {
        static const int32_t zero = 0, eight = 8;
        task->zero_points = (const char *)(task->blocks.recipe == Q4_0 ? &eight : &zero);
        return blocks_are_valid(task, given->scales.len);
    }
    task->zero_points = given->zero_points.buf, task->zero_point_count = given->zero_points.len / 4;
    return grid_is_valid(task->grid, task->scale_count)
           && (task->zero_point_count == 1 || task->zero_point_count == task->scale_count);
}

static PyObject *refuse(void)
{
    return PyErr_Format(PyExc_ValueError, "the parameters or lengths are not valid");
}

static PyObject *finish(Task *task, Buffers *given)
{
    const bool is_valid = complete(task, given);
    if (is_valid) {
        PyThreadState *released = release_gil_if_large(task->count);
        run_task(task);
        restore_gil(released);
    }
    PyBuffer_Release(&given->source), PyBuffer_Release(&given->scales);
    PyBuffer_Release(&given->zero_points), PyBuffer_Release(&given->out);
    return is_valid ? none() : refuse();
}

static PyObject *find_largest(PyObject *Py_UNUSED(module), PyObject *args)
{
    Task task = {.verb = FIND_LARGEST};
    Buffers given = {0};
    if (!PyArg_ParseTuple(args, "O&y*(nnn)w*", as_reader, &task.reader, &given.source, GRID(task),
                          &given.scales))
        return NULL;
    return finish(&task, &given);
}

static PyObject *choose_scales(PyObject *Py_UNUSED(module), PyObject *args)
{
    Task task = {.verb = CHOOSE_SCALES};
    Buffers given = {0};
    if (!PyArg_ParseTuple(args, "w*dd", &given.scales, &task.coding.high, &task.coding.low))
        return NULL;
    return finish(&task, &given);
}

static PyObject *quantize_affine(PyObject *Py_UNUSED(module), PyObject *args)
{
    Task task = {.verb = QUANTIZE_AFFINE};
    Buffers given = {0};
    if (!PyArg_ParseTuple(args, "O&y*(nnn)y*y*(idd)O&w*", as_reader, &task.reader, &given.source,
                          GRID(task), &given.scales, &given.zero_points, CODING(task), as_writer,
                          &task.writer, &given.out))
        return NULL;
    return finish(&task, &given);
}

static PyObject *quantize_blocks(PyObject *Py_UNUSED(module), PyObject *args)
{
    Task task = {.verb = QUANTIZE_BLOCKS};
    Blocks *blocks = &task.blocks;
    Buffers given = {0};
    if (!PyArg_ParseTuple(args, "O&y*(iidid)w*(idd)O&w*", as_reader, &task.reader, &given.source,
                          &blocks->recipe, &blocks->size, &blocks->largest, &blocks->mantissa_bits,
                          &blocks->tensor_scale, &given.scales, CODING(task), as_writer,
                          &task.writer, &given.out))
        return NULL;
    return finish(&task, &given);
}

static PyObject *dequantize(PyObject *Py_UNUSED(module), PyObject *args)
{
    Task task = {.verb = DEQUANTIZE};
    Buffers given = {0};
    if (!PyArg_ParseTuple(args, "O&y*(nnn)y*y*dO&w*", as_reader, &task.reader, &given.source,
                          GRID(task), &given.scales, &given.zero_points, &task.factor, as_writer,
                          &task.writer, &given.out))
        return NULL;
    return finish(&task, &given);
}

#define GGUF_BLOCK 32

INLINE void move(void *stream, void *own, size_t size, bool packs)
{
    memmove(packs ? stream : own, packs ? own : stream, size);
}

INLINE void interleave_blocks(uint8_t *stream, uint8_t *codes, uint8_t *scales, size_t count,
                              int bits, bool packs)
{
    typedef uint8_t Half __attribute__((vector_size(GGUF_BLOCK / 2), aligned(1), may_alias));
    for (size_t block = 0; block < count; block++, stream += 2 + GGUF_BLOCK * bits / 8) {
        Half *halves = (Half *)(codes + block * GGUF_BLOCK), *pairs = (Half *)(stream + 2);
        move(stream, scales + 2 * block, 2, packs);
        if (bits == 8)
            for (int half = 0; half < 2; half++)
                move(pairs + half, halves + half, sizeof *halves, packs);
        else if (packs)
            *pairs = (halves[0] & 15) | halves[1] << 4;
        else
            halves[0] = *pairs & 15, halves[1] = *pairs >> 4;
    }
}

static PyObject *interleave(PyObject *Py_UNUSED(module), PyObject *args)
{
    Py_buffer stream, codes, scales;
    int bits, packs;
    if (!PyArg_ParseTuple(args, "y*y*y*ip", &stream, &codes, &scales, &bits, &packs))
        return NULL;
    const size_t count = codes.len / GGUF_BLOCK;
    const bool is_valid = (bits == 4 || bits == 8) && codes.len % GGUF_BLOCK == 0
                          && (size_t)scales.len == 2 * count
                          && (size_t)stream.len == count * (2 + GGUF_BLOCK * bits / 8)
                          && !(packs ? stream.readonly : codes.readonly || scales.readonly);
    if (is_valid)
        WITH_FLAG(packs, interleave_blocks, stream.buf, codes.buf, scales.buf, count, bits);
    PyBuffer_Release(&stream), PyBuffer_Release(&codes), PyBuffer_Release(&scales);
    return is_valid ? none() : refuse();
}

#define FUNCTION(name, parameters) {#name, name, METH_VARARGS, #name "(" parameters ", /)\n--\n\n"}

static PyMethodDef FUNCTIONS[] = {
    FUNCTION(find_largest, "reader, source, grid, out"),
    FUNCTION(choose_scales, "scales, high, least"),
    FUNCTION(quantize_affine, "reader, source, grid, scales, zero_points, coding, writer, out"),
    FUNCTION(quantize_blocks, "reader, source, blocks, scales, coding, writer, out"),
    FUNCTION(dequantize, "reader, source, grid, scales, zero_points, factor, writer, out"),
    FUNCTION(interleave, "stream, codes, scales, bits, packs"),
    {0},
};

int add_scaler(PyObject *module) { return PyModule_AddFunctions(module, FUNCTIONS); }
