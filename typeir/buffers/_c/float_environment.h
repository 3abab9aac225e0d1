/* The default floating-point environment, which the loops need whatever the caller's is. */
#pragma once

#include "items.h"

#ifdef __x86_64__
#include <xmmintrin.h>

/* Far cheaper than <fenv.h>, which also saves the unused x87 state. */
typedef unsigned int FloatEnvironment;

INLINE FloatEnvironment enter_default_environment(void)
{
    const FloatEnvironment callers = _mm_getcsr();
    _mm_setcsr(_MM_MASK_MASK);
    return callers;
}

INLINE void restore_environment(FloatEnvironment callers) { _mm_setcsr(callers); }
#else
#include <fenv.h>

typedef fenv_t FloatEnvironment;

INLINE FloatEnvironment enter_default_environment(void)
{
    FloatEnvironment callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    return callers;
}

INLINE void restore_environment(FloatEnvironment callers) { fesetenv(&callers); }
#endif
