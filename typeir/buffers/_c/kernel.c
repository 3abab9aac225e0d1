/* `Kernel`: a plan, as a Python object. */
#include "module.h"

#include <string.h>

#include "exact.h"
#include "kernel.h"
#include "run.h"

typedef struct {
    PyObject_HEAD
    Plan plan;
} Kernel;

static const Plan *plan_of(PyObject *kernel) { return &((Kernel *)kernel)->plan; }

/* The supported set of that name, or without a name the fastest. */
static const InstructionSet *find_instruction_set(const char *name)
{
    for (const InstructionSet *const *set = INSTRUCTION_SETS; *set; set++)
        if ((!name || !strcmp(name, (*set)->name)) && (*set)->is_supported())
            return *set;
    return NULL;
}

static bool parts_are_valid(const Plan *plan)
{
    const Encoding *to = &plan->conversion.to;
    int from_parts = plan->from_parts, to_parts = plan->to_parts;
    return (from_parts == 1 || from_parts == 2) && (to_parts == 1 || to_parts == 2)
           && (from_parts <= to_parts || to->kind == BOOL);
}

#define ENCODING_FORMAT "(OiiiKKKKiipp)"
#define ENCODING_FIELDS(name, e)                                                               \
    &name, &e.kind, &e.size, &e.bits, &e.sign_bit, &e.max_code, &e.infinity_code, &e.nan_code, \
        &e.mantissa_bits, &e.min_exponent, &e.has_zero, &e.has_negative_zero

static PyObject *kernel_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    static char *names[] = {"", "", "", "", "", "instruction_set", "tuned", NULL};
    Plan plan = {0};
    PyObject *unused_name;
    const char *set_name = NULL;
    int tuned = true;
    if (!PyArg_ParseTupleAndKeywords(
            args, keywords, ENCODING_FORMAT ENCODING_FORMAT "ip(ii)|$zp:Kernel", names,
            ENCODING_FIELDS(unused_name, plan.conversion.from),
            ENCODING_FIELDS(unused_name, plan.conversion.to), &plan.conversion.rounding,
            &plan.conversion.saturate, &plan.from_parts, &plan.to_parts, &set_name, &tuned))
        return NULL;
    if (!conversion_is_valid(&plan.conversion) || !parts_are_valid(&plan))
        return PyErr_Format(PyExc_ValueError, "an encoding, the mode or the parts are not valid");
    if (!(plan.set = find_instruction_set(set_name)))
        return PyErr_Format(PyExc_ValueError, "this processor has no instruction set %s", set_name);

    Kernel *kernel = (Kernel *)PyType_GenericAlloc(type, 0);
    if (kernel) {
        kernel->plan = plan;
        choose_stages(&kernel->plan, tuned);
    }
    return (PyObject *)kernel;
}

const Plan *plan_in(PyObject *object)
{
    const bool is_kernel = PyType_GetSlot(Py_TYPE(object), Py_tp_new) == (void *)kernel_new;
    return is_kernel ? plan_of(object) : NULL;
}

/* Read a seed, or a buffer of words. Release `view` afterwards, which may be empty. */
static bool get_random(PyObject *given, Py_buffer *view, Random *random)
{
    *view = (Py_buffer){0};
    const bool is_seed = given && PyLong_Check(given);
    if (given && !is_seed && PyObject_GetBuffer(given, view, PyBUF_SIMPLE) < 0)
        return false;
    *random = (Random){view->buf, is_seed ? PyLong_AsUnsignedLongLongMask(given) : 0};
    return true;
}

static bool has_words_for(const Py_buffer *view, Py_ssize_t count)
{
    return !view->obj || view->len / 4 >= count;
}

/* Convert `count` elements, or for -1 all of them, unless the buffers do not suit. */
static bool convert_buffers(const Plan *plan, const Py_buffer *source, const Py_buffer *out,
                            Py_ssize_t count, PyObject *seed_or_words)
{
    Py_ssize_t from_size = source_element_size(plan), to_size = out_element_size(plan);
    Py_ssize_t available = source->len / from_size, room = out->len / to_size;
    if (count == -1 && available == room && source->len % from_size + out->len % to_size == 0)
        count = available;
    Py_buffer words;
    Random random;
    if (count < 0 || count > MIN(available, room) || overlap(source, out)
        || !get_random(seed_or_words, &words, &random))
        return false;
    const bool suits = has_words_for(&words, count) && !overlap(&words, out);
    if (suits && count) {
        PyThreadState *released = release_gil_if_large(count);
        run_plan_with_random(plan, source->buf, out->buf, count, random);
        restore_gil(released);
    }
    PyBuffer_Release(&words);
    return suits;
}

static PyObject *kernel_try_convert(PyObject *self, PyObject *const *args, Py_ssize_t arg_count)
{
    if (arg_count != 3 && arg_count != 4)
        return PyErr_Format(PyExc_TypeError, "try_convert takes source, out, count and random");
    Py_ssize_t count = PyNumber_AsSsize_t(args[2], NULL);
    if (count == -1 && PyErr_Occurred())
        return NULL;

    bool converted = false;
    Py_buffer source, out;
    if (PyObject_GetBuffer(args[0], &source, PyBUF_SIMPLE) == 0) {
        if (PyObject_GetBuffer(args[1], &out, PyBUF_WRITABLE) == 0) {
            PyObject *random = arg_count == 4 ? args[3] : NULL;
            converted = convert_buffers(plan_of(self), &source, &out, count, random);
            PyBuffer_Release(&out);
        }
        PyBuffer_Release(&source);
    }
    PyErr_Clear(); /* The caller looks into a refusal, to word it well. */
    return PyBool_FromLong(converted);
}

/* The number of elements that are out of range, or else the index of the first or None. */
static PyObject *search(const Plan *plan, PyObject *args, bool counts_all)
{
    Py_buffer source, words;
    PyObject *seed_or_words = NULL, *result = NULL;
    Random random;
    if (!PyArg_ParseTuple(args, "y*|O", &source, &seed_or_words))
        return NULL;
    const size_t count = source.len / source_element_size(plan);
    if (get_random(seed_or_words, &words, &random)) {
        if (has_words_for(&words, count)) {
            PyThreadState *released = release_gil_if_large(count);
            const Misfits found = find_out_of_range(plan, source.buf, count, random, counts_all);
            restore_gil(released);
            result = counts_all    ? PyLong_FromSize_t(found.count)
                     : found.count ? PyLong_FromSize_t(found.last)
                                   : none();
        } else {
            PyErr_SetString(PyExc_ValueError, "there are fewer random words than elements");
        }
        PyBuffer_Release(&words);
    }
    PyBuffer_Release(&source);
    return result;
}

static PyObject *kernel_find_out_of_range(PyObject *self, PyObject *args)
{
    return search(plan_of(self), args, false);
}

static PyObject *kernel_count_out_of_range(PyObject *self, PyObject *args)
{
    return search(plan_of(self), args, true);
}

static PyObject *kernel_instruction_set(PyObject *self, void *Py_UNUSED(closure))
{
    const Plan *plan = plan_of(self);
    return Py_BuildValue("z", plan->stages[0].job == CONVERT_EXACTLY ? NULL : plan->set->name);
}

static PyObject *instruction_sets(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    PyObject *names = PyList_New(0);
    for (const InstructionSet *const *set = INSTRUCTION_SETS; names && *set; set++) {
        PyObject *name = PyUnicode_FromString((*set)->name);
        if (!name || ((*set)->is_supported() && PyList_Append(names, name) < 0))
            Py_CLEAR(names);
        Py_XDECREF(name);
    }
    return names;
}

static double sum(const double *lanes)
{
    double total = 0;
    for (int i = 0; i < GROUP; i++)
        total += lanes[i];
    return total;
}

static double max(const double *lanes)
{
    double most = 0;
    for (int i = 0; i < GROUP; i++)
        most = MAX(most, lanes[i]);
    return most;
}

static bool reads_as(const Plan *plan, const Encoding *real)
{
    return plan && plan->to_parts == 1 && is_real(real) && are_equal(&plan->conversion.to, real);
}

/* The totals of the values that this kernel reads, and of the results that another does. */
static PyObject *kernel_compare(PyObject *self, PyObject *args)
{
    Py_buffer values, results;
    PyObject *other;
    if (!PyArg_ParseTuple(args, "y*Oy*:compare", &values, &other, &results))
        return NULL;
    const Plan *ours = plan_of(self), *theirs = plan_in(other);
    const Encoding *real = &ours->conversion.to;
    const bool is_valid = reads_as(ours, real) && reads_as(theirs, real);
    _Alignas(CACHE_LINE) Totals t = {0};
    if (is_valid) {
        const size_t count = MIN(values.len / source_element_size(ours),
                                 results.len / source_element_size(theirs));
        PyThreadState *released = release_gil_if_large(count);
        run_comparison(ours, values.buf, theirs, results.buf, count, &t);
        restore_gil(released);
    }
    PyBuffer_Release(&values);
    PyBuffer_Release(&results);
    if (!is_valid)
        return PyErr_Format(PyExc_ValueError, "both kernels must lead to float32, or to float64");
    return Py_BuildValue("nnndddd", (Py_ssize_t)sum(t.inexact), (Py_ssize_t)sum(t.nonzero),
                         (Py_ssize_t)sum(t.zeroed), max(t.max_error), max(t.largest),
                         sum(t.squared_errors), sum(t.squares));
}

static PyMethodDef METHODS[] = {
    {"try_convert", (PyCFunction)(void (*)(void))kernel_try_convert, METH_FASTCALL,
     "try_convert($self, source, out, count, random=0, /)\n--\n\n"},
    {"find_out_of_range", kernel_find_out_of_range, METH_VARARGS,
     "find_out_of_range($self, source, random=0, /)\n--\n\n"},
    {"compare", kernel_compare, METH_VARARGS, "compare($self, values, reader, results, /)\n--\n\n"},
    {"count_out_of_range", kernel_count_out_of_range, METH_VARARGS,
     "count_out_of_range($self, source, random=0, /)\n--\n\n"},
    {0},
};

static PyGetSetDef PROPERTIES[] = {{.name = "instruction_set", .get = kernel_instruction_set}, {0}};

static PyType_Spec SPEC = {
    .name = "typeir.buffers._native.Kernel",
    .basicsize = sizeof(Kernel),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE,
    .slots =
        (PyType_Slot[]){
            {Py_tp_doc, "Kernel(source, target, rounding, saturate, parts, /, *, "
                        "instruction_set=None, tuned=True)\n--\n\n"},
            {Py_tp_new, kernel_new},
            {Py_tp_methods, METHODS},
            {Py_tp_getset, PROPERTIES},
            {0},
        },
};

static PyMethodDef FUNCTIONS[] = {
    {"instruction_sets", instruction_sets, METH_NOARGS, "instruction_sets()\n--\n\n"},
    {0},
};

int add_kernel(PyObject *module)
{
    PyObject *type = PyType_FromSpec(&SPEC);
    bool failed = PyModule_AddObjectRef(module, "Kernel", type) < 0
                  || PyModule_AddFunctions(module, FUNCTIONS) < 0
                  || PyModule_AddIntMacro(module, STREAMING_SOURCE) < 0;
    Py_XDECREF(type);
    return failed ? -1 : 0;
}
