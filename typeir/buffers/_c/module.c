/* The module `typeir.buffers._native`, which `_native.pyi` describes. */
#include "module.h"

#include <fenv.h>

static PyModuleDef MODULE = {
    PyModuleDef_HEAD_INIT,
    .m_name = "typeir.buffers._native",
    .m_slots =
        (PyModuleDef_Slot[]){
            {Py_mod_exec, add_dlpack},
            {Py_mod_exec, add_kernel},
            {Py_mod_exec, add_packing},
            {Py_mod_exec, add_scaler},
#ifdef Py_GIL_DISABLED
            /* A kernel never changes, and the one shared variable, in `dlpack.c`, is atomic. */
            {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
            {0},
        },
};

/* Under flags such as -ffast-math and -mpc32, the linker adds a constructor that changes the
 * floating-point environment of whoever loads us. Ours runs first, so that this can be undone. */
static _Thread_local fenv_t before_loading;
static _Thread_local bool is_loading;

__attribute__((constructor(101))) static void save_environment(void)
{
    is_loading = fegetenv(&before_loading) == 0;
}

PyMODINIT_FUNC PyInit__native(void)
{
    if (is_loading)
        fesetenv(&before_loading);
    is_loading = false;
    return PyModuleDef_Init(&MODULE);
}
