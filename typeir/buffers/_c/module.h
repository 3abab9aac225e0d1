/* What the files that face Python share. Only they see buffers, so they check every length. */
#pragma once

#include <pyconfig.h>
#ifndef Py_GIL_DISABLED /* Free-threaded Python has no limited API. */
#define Py_LIMITED_API 0x030b0000
#endif
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>

/* Each adds its file's names to the module, and returns -1 on failure. */
int add_dlpack(PyObject *module);
int add_kernel(PyObject *module);
int add_packing(PyObject *module);
int add_scaler(PyObject *module);

/* Newer headers' Py_RETURN_NONE is not safe on 3.11. */
static inline PyObject *none(void) { return Py_NewRef(Py_None); }

static inline bool overlap(const Py_buffer *a, const Py_buffer *b)
{
    uintptr_t a_start = (uintptr_t)a->buf, b_start = (uintptr_t)b->buf;
    return a_start < b_start + b->len && b_start < a_start + a->len;
}

static inline PyThreadState *release_gil_if_large(size_t element_count)
{
    /* Below this, handing the GIL over and back can cost more than the work. */
    return element_count >= 16384 ? PyEval_SaveThread() : NULL;
}

static inline void restore_gil(PyThreadState *released)
{
    if (released)
        PyEval_RestoreThread(released);
}
