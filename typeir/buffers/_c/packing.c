/* `repack`: between a bit stream and codes in 1, 2, 4 or 8 bytes each. */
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

/* A stream's words are little-endian. Its last one may be cut short by `end`. */
INLINE uint64_t little_endian(uint64_t word)
{
    return __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? __builtin_bswap64(word) : word;
}

INLINE uint64_t read_word(const char *stream, size_t at, size_t end)
{
    uint64_t word = 0;
    if (end - at >= sizeof word)
        word = load(stream + at, 0, sizeof word);
    else
        memcpy(&word, stream + at, end - at);
    return little_endian(word);
}

/* These two take 9 to 63 bits. `word` holds the `held` bits that are on their way. */
INLINE void pack_wide(const char *codes, char *stream, size_t count, int bits, int size)
{
    uint64_t word = 0;
    int held = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t code = load(codes, i, size) & low_bits(bits);
        word |= code << held;
        held += bits;
        if (held >= 64) {
            store(stream, 0, sizeof word, little_endian(word));
            stream += sizeof word, held -= 64;
            word = code >> (bits - held);
        }
    }
    word = little_endian(word);
    memcpy(stream, &word, (held + 7) / 8);
}

INLINE void unpack_wide(const char *stream, char *codes, size_t count, int bits, int size)
{
    const size_t end = bytes_for(count, bits);
    uint64_t word = 0;
    int held = 0;
    for (size_t i = 0, at = 0; i < count; i++, held -= bits) {
        uint64_t code = word;
        word >>= bits;
        if (held < bits) {
            const uint64_t next = read_word(stream, at, end);
            code |= next << held;
            word = next >> (bits - held);
            at += sizeof word, held += 64;
        }
        store(codes, i, size, code & low_bits(bits));
    }
}

static void repack_any(const void *source, void *out, size_t count, bool packs, int bits)
{
    switch (bits) { /* With a constant width, the loops unroll and vectorize. */
    case 1: repack_width(source, out, count, packs, 1); break;
    case 2: repack_width(source, out, count, packs, 2); break;
    case 4: repack_width(source, out, count, packs, 4); break;
    case 6: repack_width(source, out, count, packs, 6); break;
    default:
        if (bits < 8)
            repack_width(source, out, count, packs, bits);
        else if (packs)
            pack_wide(source, out, count, bits, storage_size(bits));
        else
            unpack_wide(source, out, count, bits, storage_size(bits));
    }
}

static PyObject *repack(PyObject *Py_UNUSED(module), PyObject *args)
{
    Py_buffer source, out;
    int from_bits, to_bits;
    if (!PyArg_ParseTuple(args, "y*iw*i:repack", &source, &from_bits, &out, &to_bits))
        return NULL;

    const bool packs = from_bits > to_bits;
    const int bits = MIN(from_bits, to_bits), size = storage_size(bits);
    const size_t codes_size = packs ? source.len : out.len, count = codes_size / size;
    const size_t stream_size = packs ? out.len : source.len;
    const bool valid = 0 < bits && bits < 8 * size && MAX(from_bits, to_bits) == 8 * size
                       && codes_size % size == 0 && stream_size == bytes_for(count, bits);
    if (valid && count) {
        PyThreadState *released = release_gil_if_large(count);
        repack_any(source.buf, out.buf, count, packs, bits);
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
