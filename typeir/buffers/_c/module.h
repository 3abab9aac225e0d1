/* What the files that face Python share. */
#pragma once

#define Py_LIMITED_API 0x030b0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

/* Adds its file's names to the module, and returns -1 on failure. */
int add_dlpack(PyObject *module);
