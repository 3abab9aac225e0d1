/* `repack`: between a bit stream and one code a byte. */
#include "module.h"

#include <string.h>

#include "items.h"

/* Eight codes fill as many bytes as each has bits. */
INLINE void repack_eight(const uint8_t *source, int from_bits, uint8_t *out, int to_bits)
{
    uint64_t given = 0, result = 0;
    for (int byte = 0; byte < from_bits; byte++)
        given |= (uint64_t)source[byte] << 8 * byte;
    for (int code = 0; code < 8; code++)
        result |= (given >> code * from_bits & low_bits(MIN(from_bits, to_bits))) << code * to_bits;
    for (int byte = 0; byte < to_bits; byte++)
        out[byte] = (uint8_t)(result >> 8 * byte);
}

INLINE size_t bytes_for(size_t count, int bits)
{
    return count / 8 * bits + (count % 8 * bits + 7) / 8;
}

INLINE void repack_all(const uint8_t *restrict source, int from_bits, uint8_t *restrict out,
                       int to_bits, size_t count)
{
    for (size_t eights = count / 8; eights; eights--, source += from_bits, out += to_bits)
        repack_eight(source, from_bits, out, to_bits);

    uint8_t padded[8] = {0}, results[8];
    memcpy(padded, source, bytes_for(count % 8, from_bits));
    repack_eight(padded, from_bits, results, to_bits);
    memcpy(out, results, bytes_for(count % 8, to_bits));
}

INLINE void repack_width(const void *source, void *out, size_t count, bool packs, int bits)
{
    if (packs)
        repack_all(source, 8, out, bits, count);
    else
        repack_all(source, bits, out, 8, count);
}

static PyObject *repack(PyObject *Py_UNUSED(module), PyObject *args)
{
    Py_buffer source, out;
    int from_bits, to_bits;
    if (!PyArg_ParseTuple(args, "y*iw*i:repack", &source, &from_bits, &out, &to_bits))
        return NULL;

    bool packs = from_bits == 8;
    int bits = packs ? to_bits : from_bits;
    size_t count = packs ? source.len : out.len, stream_size = packs ? out.len : source.len;
    bool valid = (packs || to_bits == 8) && 0 < bits && bits < 8
                 && stream_size == bytes_for(count, bits);
    if (valid && count) {
        PyThreadState *released = release_gil_if_large(count);
        switch (bits) { /* With a constant width, the loops unroll and vectorize. */
        case 2: repack_width(source.buf, out.buf, count, packs, 2); break;
        case 4: repack_width(source.buf, out.buf, count, packs, 4); break;
        case 6: repack_width(source.buf, out.buf, count, packs, 6); break;
        default: repack_width(source.buf, out.buf, count, packs, bits);
        }
        restore_gil(released);
    }
    PyBuffer_Release(&source);
    PyBuffer_Release(&out);
    return valid ? none() : PyErr_Format(PyExc_ValueError, "the widths or lengths are not valid");
}

static PyMethodDef FUNCTIONS[] = {
    {"repack", repack, METH_VARARGS, "repack(source, from_bits, out, to_bits, /)\n--\n\n"},
    {0},
};

int add_packing(PyObject *module) { return PyModule_AddFunctions(module, FUNCTIONS); }
