/* What other files may know of a `Kernel`. */
#pragma once

#include "module.h"
#include "plan.h"

/* The plan of a Kernel, or NULL for any other object. */
const Plan *plan_in(PyObject *object);
