/* The capsules and the deleter of a DLPack export. */

/* Exporting through DLPack. This is C because a consumer may call the deleter from any thread, and
   after the interpreter has gone. */
#include "module.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

#define MAX_RANK 64
#define DEVICE_CPU 1
#define MAIN_INTERPRETER 0
#define LEGACY_NAME "dltensor"
#define VERSIONED_NAME "dltensor_versioned"

/* The layouts of DLTensor, DLManagedTensor and DLManagedTensorVersioned. */
typedef struct {
    void *data;
    int32_t device_type, device_id, rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} Tensor;

typedef struct Legacy {
    Tensor tensor;
    void *context;
    void (*deleter)(struct Legacy *);
} Legacy;

typedef struct Versioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct Versioned *);
    uint64_t flags;
    Tensor tensor;
} Versioned;

/* One allocation holds all. The consumer's pointer is to its start. */
typedef struct Export {
    union {
        Legacy legacy;
        Versioned versioned;
    };
    Py_buffer memory; /* Held, so that its owner cannot move or free it. */
    int64_t interpreter;
    struct Export *next;
    int64_t shape_and_strides[];
} Export;

/* The caller holds the GIL of the export's interpreter. */
static void release(Export *export)
{
    PyBuffer_Release(&export->memory);
    free(export);
}

/* Exports that were given back where their interpreter's GIL could not be taken. */
static _Atomic(Export *) waiting;

static void release_later(Export *export)
{
    export->next = atomic_load(&waiting);
    while (!atomic_compare_exchange_weak(&waiting, &export->next, export))
        continue;
}

static void release_waiting(int64_t interpreter)
{
    for (Export *next, *export = atomic_exchange(&waiting, NULL); export; export = next) {
        next = export->next;
        if (export->interpreter == interpreter)
            release(export);
        else
            release_later(export);
    }
}

/* The interpreter that PyGILState_Ensure would enter. On 3.11 it is the first that this thread ran,
   so in any other the call would wait for a GIL that the thread holds. */
static int64_t interpreter_of_this_thread(void)
{
    PyThreadState *state = PyGILState_GetThisThreadState();
    return state ? PyInterpreterState_GetID(PyThreadState_GetInterpreter(state)) : MAIN_INTERPRETER;
}

static void give_back(Export *export)
{
    if (!Py_IsInitialized()) {
        free(export);
    } else if (export->interpreter == interpreter_of_this_thread()) {
        PyGILState_STATE state = PyGILState_Ensure();
        release(export);
        PyGILState_Release(state);
    } else {
        release_later(export);
    }
}

static void delete_legacy(Legacy *legacy) { give_back(legacy->context); }

static void delete_versioned(Versioned *versioned) { give_back(versioned->context); }

/* A consumer that takes the tensor renames the capsule, and calls the deleter itself. */
static void release_if_unused(PyObject *capsule)
{
    if (PyCapsule_IsValid(capsule, LEGACY_NAME) || PyCapsule_IsValid(capsule, VERSIONED_NAME))
        release(PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)));
}

static int read_integers(PyObject *tuple, int64_t *integers, Py_ssize_t count)
{
    for (Py_ssize_t i = 0; i < count; i++) {
        integers[i] = PyLong_AsLongLong(PyTuple_GetItem(tuple, i));
        if (integers[i] == -1 && PyErr_Occurred())
            return -1;
    }
    return 0;
}

static PyObject *export_dlpack(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *memory, *shape, *strides;
    Py_ssize_t start;
    unsigned int major, minor;
    unsigned long long flags;
    Tensor tensor = {.device_type = DEVICE_CPU};
    if (!PyArg_ParseTuple(args, "On(bbH)O!O!(II)K:export_dlpack", &memory, &start, &tensor.code,
                          &tensor.bits, &tensor.lanes, &PyTuple_Type, &shape, &PyTuple_Type,
                          &strides, &major, &minor, &flags))
        return NULL;
    Py_ssize_t rank = PyTuple_Size(shape);
    if (rank > MAX_RANK || rank != PyTuple_Size(strides))
        return PyErr_Format(PyExc_ValueError, "the shape and the strides must have one valid rank");

    const int64_t interpreter = PyInterpreterState_GetID(PyInterpreterState_Get());
    release_waiting(interpreter);

    Export *export = calloc(1, sizeof(Export) + 2 * rank * sizeof(int64_t));
    if (!export)
        return PyErr_NoMemory();
    export->interpreter = interpreter;
    tensor.rank = (int32_t)rank;
    tensor.shape = export->shape_and_strides;
    tensor.strides = export->shape_and_strides + rank;
    if (read_integers(shape, tensor.shape, rank) || read_integers(strides, tensor.strides, rank)
        || PyObject_GetBuffer(memory, &export->memory, PyBUF_SIMPLE)) {
        free(export);
        return NULL;
    }
    if (start < 0 || start > export->memory.len) {
        release(export);
        return PyErr_Format(PyExc_ValueError, "the start is outside the memory");
    }
    tensor.data = export->memory.len ? (char *)export->memory.buf + start : NULL;
    if (major)
        export->versioned = (Versioned){major, minor, export, delete_versioned, flags, tensor};
    else
        export->legacy = (Legacy){tensor, export, delete_legacy};

    PyObject *capsule =
        PyCapsule_New(export, major ? VERSIONED_NAME : LEGACY_NAME, release_if_unused);
    if (!capsule)
        release(export);
    return capsule;
}

int add_dlpack(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"export_dlpack", export_dlpack, METH_VARARGS,
         "export_dlpack(memory, start, data_type, shape, strides, version, flags, /)\n--\n\n"},
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
