#include "coordinator/binding/fit.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "common/package/expression.h"

enum {
    UUID_DIGITS_IN_NAME = 8
};

/* KernelIndex writes names in lower case. */
static json_t *get_any_case(const json_t *object, const char *name)
{
    const char *key;
    json_t *value;

    json_object_foreach ((json_t *)object, key, value)
        if (strcasecmp(key, name) == 0)
            return value;
    return NULL;
}

/* A manifest's name starts with a letter. */
static bool is_operand_name(const char *written, const char *own)
{
    const bool prefixed = !isalpha((unsigned char)*own) && text_starts_with(written, "x_");

    return strcasecmp(written + (prefixed ? strlen("x_") : 0), own) == 0;
}

static int fit_signature(const json_t *arguments, const struct operand *operands, size_t count,
                         const char *role, struct error *err)
{
    if (json_array_size(arguments) != count)
        return FAIL(err, "the operation has %zu %s%s, and the problem has %zu",
                    json_array_size(arguments), role,
                    text_plural((int64_t)json_array_size(arguments)), count);
    for (size_t i = 0; i < count; i++) {
        const json_t *argument = json_array_get(arguments, i);
        const char *name = json_doc_text(argument, "name");
        const char *dtype =
            json_doc_text_or(argument, "tensor.dtype", json_doc_text(argument, "scalar.dtype"));
        const char *layout = json_doc_text_or(argument, "tensor.layout", "contiguous");

        if (!is_operand_name(name, operands[i].name))
            return FAIL(err, "the operation's %s %zu is %s, and the problem's is %s", role, i + 1,
                        name, operands[i].name);
        if (!text_equal(dtype, dtype_manifest_names[operands[i].dtype]))
            return FAIL(err, "the operation's %s is %s, and the problem's is %s", name, dtype,
                        dtype_manifest_names[operands[i].dtype]);
        /* KernelIndex takes a tensor of rank 0 for a scalar. */
        if (json_doc_at(argument, "tensor") ? operands[i].scalar : operands[i].rank > 0)
            return FAIL(err, "%s is a scalar on one side, and a tensor on the other", name);
        if (!text_equal(layout, "contiguous") && !text_equal(layout, "row_major"))
            return FAIL(err, "the operation's %s is %s, and a problem's tensors are row-major",
                        name, layout);
    }
    return 0;
}

static int fit_axes(const json_t *operation, const struct problem_case *any, struct error *err)
{
    const char *name;
    json_t *axis;

    json_object_foreach (json_doc_at(operation, "axes"), name, axis) {
        const json_t *value = get_any_case(any->axes, name);

        if (!value && text_equal(json_doc_text(axis, "role"), "variable"))
            return FAIL(err, "the operation has the axis %s, and the problem does not", name);
    }
    return 0;
}

/* The axes of one of the record's cases: those it states, constant ones, and derived ones. */
static json_t *record_axes(const json_t *operation, const json_t *stated)
{
    json_t *defined = json_doc_at(operation, "axes");
    json_t *axes = json_deep_copy(stated);
    struct error ignored;
    const char *name;
    json_t *axis;
    int64_t value;

    for (size_t known = SIZE_MAX; known != json_object_size(axes);) {
        known = json_object_size(axes);
        json_object_foreach (defined, name, axis) {
            if (json_object_get(axes, name))
                continue;
            if (text_equal(json_doc_text(axis, "role"), "constant"))
                json_object_set(axes, name, json_doc_at(axis, "value"));
            else if (json_doc_text(axis, "expression") &&
                     expression_evaluate(json_doc_text(axis, "expression"), axes, &value,
                                         &ignored) == 0)
                json_object_set_new(axes, name, json_integer(value));
        }
    }
    return axes;
}

static bool has_axes(const struct problem_case *candidate, json_t *axes)
{
    const char *name;
    json_t *value;

    json_object_foreach (axes, name, value)
        if (get_any_case(candidate->axes, name) &&
            !fit_has_number(candidate->axes, name, json_number_value(value)))
            return false;
    return true;
}

/* A manifest writes a tensor of rank 0 as [1]. */
static bool has_shape(const struct operand *operand, const json_t *shape, const json_t *axes,
                      const struct problem_case *candidate)
{
    if (json_array_size(shape) != (size_t)(operand->rank ? operand->rank : 1))
        return false;
    for (size_t i = 0; i < json_array_size(shape); i++) {
        const json_t *size = json_array_get(shape, i);
        const char *axis = json_string_value(size);
        const int64_t own = operand->rank ? operand->shape[i] : 1;

        if (json_doc_integer(axis ? json_object_get(axes, axis) : size, "", -1) != own &&
            !(axis && fit_has_number(candidate->axes, axis, (double)own)))
            return false;
    }
    return true;
}

static bool is_contiguous(const struct operand *operand, const json_t *strides)
{
    int64_t stride = 1;

    for (int i = operand->rank - 1; strides && i >= 0; stride *= operand->shape[i--])
        if (operand->shape[i] > 1 &&
            json_doc_integer(json_array_get(strides, (size_t)i), "", 0) != stride)
            return false;
    return true;
}

/* Whether a trial's inputs, which are standard normal in floats, are what `data` asks for.
 * KernelIndex calls random whatever does not come from a file. */
static bool has_data(const struct operand *operand, const json_t *data)
{
    const char *generator = json_doc_text_or(data, "generator", "random");
    const json_t *parameters = json_doc_at(data, "parameters");
    const size_t standard = (json_doc_number(parameters, "mean", 1) == 0 ? 1U : 0U) +
                            (json_doc_number(parameters, "stddev", 0) == 1 ? 1U : 0U);

    if (operand->source == INPUT_FILE)
        return !data || (text_equal(generator, "safetensors") && !json_doc_at(data, "artifact"));
    if (text_equal(generator, "normal") && operand->source == INPUT_RANDOM &&
        operand->dtype < DTYPE_INT64)
        return json_object_size(parameters) == standard && !json_doc_at(data, "artifact");
    return text_equal(generator, "random") && !json_object_size(parameters) &&
           !json_doc_at(data, "artifact");
}

static int fit_operand(const struct operand *operand, const json_t *argument,
                       const json_t *workload, const json_t *axes,
                       const struct problem_case *candidate, struct error *err)
{
    const json_t *tensor = get_any_case(json_doc_at(workload, "tensors"), operand->name);
    const json_t *scalar = get_any_case(json_doc_at(workload, "scalars"), operand->name);

    if (scalar && operand->source != INPUT_SCALAR)
        return FAIL(err, "the record states the value of %s, and the problem does not",
                    operand->name);
    if (scalar && json_doc_number(scalar, "value", 0) != operand->value)
        return FAIL(err, "the record's %s is %g, and the problem's is %g", operand->name,
                    json_doc_number(scalar, "value", 0), operand->value);
    if (!json_doc_at(argument, "tensor"))
        return 0;
    if (!has_shape(operand, json_doc_at(argument, "tensor.shape"), axes, candidate) ||
        (tensor &&
         (!has_shape(operand, json_doc_at(tensor, "shape"), axes, candidate) ||
          !text_equal(json_doc_text(tensor, "dtype"), dtype_manifest_names[operand->dtype]) ||
          !is_contiguous(operand, json_doc_at(tensor, "strides")))))
        return FAIL(err, "%s differs in shape, strides or type", operand->name);
    if (!has_data(operand, json_doc_at(tensor, "data")))
        return FAIL(err, "the record's %s is %s data of its own, and the problem's is %s",
                    operand->name, json_doc_text(tensor, "data.generator"),
                    operand->source == INPUT_FILE ? "from a file" : "random");
    return 0;
}

bool fit_tolerance_is_within(const struct tolerance *own, const json_t *workload,
                             const struct tolerance *unless_stated)
{
    const json_t *stated = json_doc_at(workload, "correctness");

    return own->absolute <= json_doc_number(stated, "maxAbsoluteError", unless_stated->absolute) &&
           own->relative <= json_doc_number(stated, "maxRelativeError", unless_stated->relative) &&
           own->matched_ratio >=
               json_doc_number(stated, "requiredMatchedRatio", unless_stated->matched_ratio);
}

static int fit_case(const struct problem_case *candidate, const json_t *operation,
                    const json_t *workload, const json_t *axes, struct error *err)
{
    const struct tolerance *own = &candidate->tolerance;

    for (size_t i = 0; i < candidate->inputs.count; i++)
        if (fit_operand(&candidate->inputs.items[i],
                        json_array_get(json_doc_at(operation, "inputs"), i), workload, axes,
                        candidate, err) < 0)
            return -1;
    for (size_t i = 0; i < candidate->outputs.count; i++)
        if (fit_operand(&candidate->outputs.items[i],
                        json_array_get(json_doc_at(operation, "outputs"), i), workload, axes,
                        candidate, err) < 0)
            return -1;
    if (own->matched_ratio <= 0)
        return FAIL(err, "the problem's required_matched_ratio of 0 lets any output pass");
    if (!fit_tolerance_is_within(own, workload, own))
        return FAIL(err, "the problem's tolerance is looser than the record's");
    return 0;
}

const char *fit_uuid_in_name(const char *run_name)
{
    const char *dash = strrchr(run_name, '-');

    return dash && strlen(dash + 1) == UUID_DIGITS_IN_NAME && text_made_of(dash + 1, HEX_DIGITS)
               ? dash + 1
               : NULL;
}

/* One of a record's cases, with what can tell it from others with the same axes. */
struct wanted {
    const json_t *operation;
    const json_t *workload;
    const json_t *entry;    /* One of a suite's cases, or the workload itself. */
    const char *uuid_start; /* Or NULL. */
    size_t place;           /* In a suite that is as long as the problem, else SIZE_MAX. */
};

static bool is_named(const struct problem_case *candidate, const struct wanted *wanted)
{
    return wanted->uuid_start
               ? text_starts_with(candidate->uuid, wanted->uuid_start)
               : text_equal(candidate->uuid, json_doc_text(wanted->entry, "externalId"));
}

static int find_case(const struct problem *problem, const struct wanted *wanted, struct error *err)
{
    json_auto_t *axes = record_axes(wanted->operation, json_doc_at(wanted->entry, "axes"));
    AUTO_FREE char *described = json_doc_canonical_text(axes);
    /* Another case with these axes may read other input files. */
    const bool only_named = wanted->uuid_start && problem->format != FORMAT_NATIVE;
    bool ambiguous = false;
    int found = -1;
    int in_place = -1;

    error_set(err, ERROR_NOT_FOUND, "the problem has no case with these axes%s%s",
              only_named ? " whose uuid starts with " : "", only_named ? wanted->uuid_start : "");
    for (size_t i = 0; i < problem->cases.count; i++) {
        const struct problem_case *candidate = &problem->cases.items[i];

        if ((only_named && !is_named(candidate, wanted)) || !has_axes(candidate, axes) ||
            fit_case(candidate, wanted->operation, wanted->workload, axes, err) < 0)
            continue;

        const int first = (int)problem_first_twin(problem, i);
        if (is_named(candidate, wanted))
            return first;
        ambiguous = ambiguous || (found >= 0 && found != first);
        found = first;
        in_place = i == wanted->place ? first : in_place;
    }
    if (ambiguous) {
        error_set(err, ERROR_FAILED, "several of the problem's cases fit, and no uuid tells which");
        found = in_place;
    }
    return found < 0 ? FAIL_WRAP(err, "the record's case %.300s", described) : found;
}

int fit_problem(const struct problem *problem, const json_t *operation, const json_t *workload,
                const char *uuid_start, struct case_list *cases, struct error *err)
{
    const struct problem_case *any = &problem->cases.items[0];
    const json_t *suite = json_doc_at(workload, "cases");

    if (problem->task)
        return fit_task(problem, workload, cases, err);
    if (fit_signature(json_doc_at(operation, "inputs"), any->inputs.items, any->inputs.count,
                      "input", err) < 0 ||
        fit_signature(json_doc_at(operation, "outputs"), any->outputs.items, any->outputs.count,
                      "output", err) < 0 ||
        fit_axes(operation, any, err) < 0)
        return FAIL_WRAP(err, "the problem %s does not fit the record's operation", problem->name);
    for (size_t i = 0; i < (suite ? json_array_size(suite) : 1); i++) {
        const struct wanted wanted = {
            .operation = operation,
            .workload = workload,
            .entry = suite ? json_array_get(suite, i) : workload,
            .uuid_start = suite ? NULL : uuid_start,
            .place = json_array_size(suite) == problem->cases.count ? i : SIZE_MAX,
        };
        const int found = find_case(problem, &wanted, err);

        if (found < 0)
            return FAIL_WRAP(err, "the problem %s does not fit the record's cases", problem->name);
        *LIST_ADD(cases) = (size_t)found;
    }
    return 0;
}

struct tolerance fit_tolerance(const struct problem *problem, const struct case_list *cases)
{
    struct tolerance loosest = {.matched_ratio = 1};

    EACH (index, *cases) {
        const struct tolerance *own = &problem->cases.items[*index].tolerance;

        loosest.absolute = fmax(loosest.absolute, own->absolute);
        loosest.relative = fmax(loosest.relative, own->relative);
        loosest.matched_ratio = fmin(loosest.matched_ratio, own->matched_ratio);
    }
    return loosest;
}

bool fit_names_problem(const json_t *workload)
{
    return strstr(json_doc_text_or(workload, "correctness.description", ""), DIGEST_PREFIX) != NULL;
}

bool fit_is_own_problem(const struct problem *problem, const json_t *workload)
{
    return text_ends_with(json_doc_text_or(workload, "correctness.description", ""),
                          problem->digest.text);
}
