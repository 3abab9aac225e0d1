/* The module `typeir.buffers._native`, which `_native.pyi` describes. */
#include "module.h"

static PyModuleDef MODULE = {
    PyModuleDef_HEAD_INIT,
    .m_name = "typeir.buffers._native",
    .m_slots =
        (PyModuleDef_Slot[]){
            {Py_mod_exec, add_dlpack},
            {Py_mod_exec, add_kernel},
            {Py_mod_exec, add_packing},
            {0},
        },
};

PyMODINIT_FUNC PyInit__native(void) { return PyModuleDef_Init(&MODULE); }
