#include "coordinator/campaign/shapes.h"

#include <fnmatch.h>
#include <math.h>

#include "common/package/dtype.h"
#include "common/package/expression.h"

enum {
    UNKNOWN_BYTES = 30000000,
    UNKNOWN_REFERENCE_NS = 2000000,
    UNKNOWN_ELEMENT_BYTES = 1 /* The types that no table names are the narrow ones. */
};

static const char *const compiler_names[] = {"usual", "cute", "helion", "flashinfer", NULL};

/* Or NULL. */
static const json_t *entry_for(const struct plan *plan)
{
    const char *operation = plan->record->operation ?: "";
    size_t index;
    json_t *entry;

    json_array_foreach (plan->source ? plan->source->shapes : NULL, index, entry)
        if (fnmatch(json_doc_text_or(entry, "operation", "*"), operation, FNM_EXTMATCH) == 0)
            return entry;
    return NULL;
}

/* A record may lack the axes that its task usually has. */
static double value_of(const json_t *entry, const char *key, const json_t *axes, double otherwise)
{
    const char *expression = json_doc_text(entry, key);
    struct error ignored;
    int64_t value;

    return expression && expression_evaluate(expression, axes, &value, &ignored) == 0 && value > 0
               ? (double)value
               : otherwise;
}

static struct case_shape shape_of_axes(const json_t *entry, const json_t *stated, size_t index,
                                       double unknown_bytes)
{
    json_auto_t *axes = json_object();

    json_object_update(axes, json_array_get(json_doc_at(entry, "cases"), index));
    json_object_update(axes, json_doc_at(stated, "axes"));
    return (struct case_shape){
        .bytes = value_of(entry, "bytes", axes, unknown_bytes),
        .host_bytes = value_of(entry, "host_bytes", axes, 0),
        .inputs_s = value_of(entry, "inputs_ns", axes, 0) / 1e9,
        .reference_s = value_of(entry, "reference_ns", axes,
                                json_doc_at(entry, "bytes") ? 0 : UNKNOWN_REFERENCE_NS) /
                       1e9,
    };
}

static double bytes_of_tensors(json_t *tensors)
{
    double sum = 0;
    const char *name;
    json_t *tensor;

    json_object_foreach (tensors, name, tensor) {
        const int dtype = text_index(dtype_manifest_names, json_doc_text_or(tensor, "dtype", ""));
        const json_t *shape = json_doc_at(tensor, "shape");
        double bytes = dtype < 0 ? UNKNOWN_ELEMENT_BYTES : (double)dtype_bytes((enum dtype)dtype);

        for (size_t i = 0; i < json_array_size(shape); i++)
            bytes *= json_number_value(json_array_get(shape, i));
        sum += bytes;
    }
    return isfinite(sum) ? fmax(sum, 1) : UNKNOWN_BYTES;
}

/* A suite has one claim. Its cases are taken to share that as they do the bytes. */
static void add_suite(const struct plan *plan, const json_t *entry, const json_t *cases,
                      struct shapes *shapes)
{
    const size_t count = json_array_size(cases);
    const size_t first = plan->runs_last_case ? count - 1 : 0;
    const size_t before = shapes->cases.count;
    const double bytes_max = /* That a call can read in its time. */
        plan->record->claimed_ns / 1e9 * device_traits[plan->profile->device]->assumed_bytes_per_s;
    double logs = 0;

    for (size_t i = first; i < count; i++) {
        struct case_shape *shape = LIST_ADD(&shapes->cases);

        *shape = shape_of_axes(entry, json_array_get(cases, i), i,
                               fmin(fmax(bytes_max, 1), UNKNOWN_BYTES));
        logs += log(shape->bytes);
    }

    const double usual_bytes = exp(logs / (double)(count - first));
    for (size_t i = before; i < shapes->cases.count; i++)
        shapes->cases.items[i].call_s =
            plan->record->claimed_ns / 1e9 * shapes->cases.items[i].bytes / usual_bytes;
}

int shapes_add(struct catalog *catalog, const struct plan *plan, struct shapes *shapes,
               struct error *err)
{
    const struct record *record = plan->record;
    const json_t *entry = entry_for(plan);
    const json_t *workload;

    if (catalog_spec(catalog, record->workload_digest, MANIFEST_CASE, &workload, err) < 0)
        return -1;
    shapes->is_task = plan->source && plan->source->convention.format == FORMAT_KERNELBOT;
    shapes->compiler = (enum late_compiler)text_index(compiler_names,
                                                      json_doc_text_or(entry, "compiler", "usual"));
    if (json_array_size(json_doc_at(workload, "cases")) > 0) {
        add_suite(plan, entry, json_doc_at(workload, "cases"), shapes);
        return 0;
    }
    *LIST_ADD(&shapes->cases) = (struct case_shape){
        .bytes = bytes_of_tensors(json_doc_at(workload, "tensors")),
        .call_s = record->claimed_ns / 1e9,
        .reference_s =
            record->reference_ms > 0 ? record->reference_ms / 1e3 : record->claimed_ns / 1e9,
    };
    return 0;
}
