/* The Python face of the kernels, and the one place that checks buffers. See `_native.pyi`. */
#include "module.h"

#include <string.h>

#include "exact.h"
#include "loops.h"

/* Below this many elements, handing the GIL over and back can cost more than the work. */
#define LARGE_COUNT 16384

typedef struct {
    PyObject_HEAD
    Conversion conversion;
    const Loop *loop;            /* NULL where the exact kernel serves. */
    const char *instruction_set; /* The loop's. */
} Kernel;

static PyThreadState *release_gil_if_large(size_t count)
{
    return count >= LARGE_COUNT ? PyEval_SaveThread() : NULL;
}

static void restore_gil(PyThreadState *released)
{
    if (released)
        PyEval_RestoreThread(released);
}

/* Take the first loop that does the conversion, from the named instruction set or from any. */
static void choose_loop(Kernel *kernel, const char *from_name, const char *to_name,
                        const char *only)
{
    for (const InstructionSet *const *set = INSTRUCTION_SETS; *set; set++) {
        const Loop *loop = find_loop(*set, from_name, to_name, &kernel->conversion);
        if (loop && (!only || !strcmp(only, (*set)->name)) && (*set)->is_supported()) {
            kernel->loop = loop;
            kernel->instruction_set = (*set)->name;
            return;
        }
    }
}

#define ENCODING_FORMAT "(siiiKKKKiipp)"
#define ENCODING_FIELDS(name, e)                                                               \
    &name, &e.kind, &e.size, &e.bits, &e.sign_bit, &e.max_code, &e.infinity_code, &e.nan_code, \
        &e.mantissa_bits, &e.min_exponent, &e.has_zero, &e.has_negative_zero

static PyObject *kernel_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    static char *names[] = {"", "", "", "", "instruction_set", NULL};
    Conversion conversion;
    const char *from_name, *to_name, *instruction_set = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, ENCODING_FORMAT ENCODING_FORMAT "ip|$z:Kernel",
                                     names, ENCODING_FIELDS(from_name, conversion.from),
                                     ENCODING_FIELDS(to_name, conversion.to), &conversion.rounding,
                                     &conversion.saturate, &instruction_set))
        return NULL;
    /* The names are borrowed, and only a tuple is sure to keep its items alive. */
    if (!PyTuple_Check(PyTuple_GetItem(args, 0)) || !PyTuple_Check(PyTuple_GetItem(args, 1))
        || !conversion_is_valid(&conversion))
        return PyErr_Format(PyExc_ValueError, "an encoding or the rounding mode is not valid");

    Kernel *kernel = (Kernel *)PyType_GenericAlloc(type, 0);
    if (kernel) {
        kernel->conversion = conversion;
        choose_loop(kernel, from_name, to_name, instruction_set);
    }
    return (PyObject *)kernel;
}

static PyObject *kernel_convert(PyObject *self, PyObject *args)
{
    const Kernel *kernel = (Kernel *)self;
    Py_buffer source, out;
    if (!PyArg_ParseTuple(args, "y*w*:convert", &source, &out))
        return NULL;

    int from_size = kernel->conversion.from.size, to_size = kernel->conversion.to.size;
    Py_ssize_t count = source.len / from_size;
    bool sizes_agree =
        source.len % from_size == 0 && out.len % to_size == 0 && out.len / to_size == count;
    if (sizes_agree && count) {
        PyThreadState *released = release_gil_if_large(count);
        if (kernel->loop)
            run_loop(kernel->loop, source.buf, out.buf, count);
        else
            convert_exactly(kernel->conversion, source.buf, out.buf, count);
        restore_gil(released);
    }
    PyBuffer_Release(&source);
    PyBuffer_Release(&out);
    if (!sizes_agree)
        return PyErr_Format(PyExc_ValueError,
                            "the buffers must hold the same number of whole elements");
    return Py_NewRef(Py_None); /* Newer headers' Py_RETURN_NONE is not safe on 3.11. */
}

static PyObject *kernel_find_offender(PyObject *self, PyObject *args)
{
    const Kernel *kernel = (Kernel *)self;
    Py_buffer source;
    if (!PyArg_ParseTuple(args, "y*:find_offender", &source))
        return NULL;

    size_t count = source.len / kernel->conversion.from.size;
    PyThreadState *released = release_gil_if_large(count);
    size_t index = find_offender(kernel->conversion, source.buf, count);
    restore_gil(released);
    PyBuffer_Release(&source);
    return index < count ? PyLong_FromSize_t(index) : Py_NewRef(Py_None);
}

static PyObject *kernel_instruction_set(PyObject *self, void *Py_UNUSED(closure))
{
    return Py_BuildValue("z", ((Kernel *)self)->instruction_set);
}

static PyObject *may_overlap(PyObject *Py_UNUSED(module), PyObject *args)
{
    Py_buffer a, b;
    if (!PyArg_ParseTuple(args, "y*y*:may_overlap", &a, &b))
        return NULL;
    uintptr_t a_start = (uintptr_t)a.buf, b_start = (uintptr_t)b.buf;
    bool overlap = a_start < b_start + b.len && b_start < a_start + a.len;
    PyBuffer_Release(&a);
    PyBuffer_Release(&b);
    return PyBool_FromLong(overlap);
}

static PyMethodDef KERNEL_METHODS[] = {
    {"convert", kernel_convert, METH_VARARGS, "convert($self, source, out, /)\n--\n\n"},
    {"find_offender", kernel_find_offender, METH_VARARGS,
     "find_offender($self, source, /)\n--\n\n"},
    {0},
};

static PyGetSetDef KERNEL_PROPERTIES[] = {
    {.name = "instruction_set", .get = kernel_instruction_set}, {0}};

static PyType_Spec KERNEL_SPEC = {
    .name = "typeir.buffers._native.Kernel",
    .basicsize = sizeof(Kernel),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE,
    .slots =
        (PyType_Slot[]){
            {Py_tp_doc,
             "Kernel(source, target, rounding, saturate, /, *, instruction_set=None)\n--\n\n"},
            {Py_tp_new, kernel_new},
            {Py_tp_methods, KERNEL_METHODS},
            {Py_tp_getset, KERNEL_PROPERTIES},
            {0},
        },
};

static int add_kernel_type(PyObject *module)
{
    PyObject *type = PyType_FromSpec(&KERNEL_SPEC);
    int status = PyModule_AddObjectRef(module, "Kernel", type);
    Py_XDECREF(type);
    return status;
}

static PyModuleDef MODULE = {
    PyModuleDef_HEAD_INIT,
    .m_name = "typeir.buffers._native",
    .m_methods =
        (PyMethodDef[]){
            {"may_overlap", may_overlap, METH_VARARGS, "may_overlap(a, b, /)\n--\n\n"},
            {0},
        },
    .m_slots = (PyModuleDef_Slot[]){{Py_mod_exec, add_kernel_type}, {Py_mod_exec, add_dlpack}, {0}},
};

PyMODINIT_FUNC PyInit__native(void) { return PyModuleDef_Init(&MODULE); }
