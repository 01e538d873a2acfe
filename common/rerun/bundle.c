#include "common/rerun/bundle.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "common/base/clock.h"

#define NATIVE_INTERFACE "reprise_dlpack"
#define PYTHON_INTERFACE "reprise_python"

enum {
    COMMAND_BYTES_MAX = 900
};

/* The first failure is kept, and later manifests are made in vain. */
struct making {
    const struct measurement *measurement;
    struct error *err;
    bool failed;
};

static json_t *make_take(struct making *making, enum manifest_kind kind, const char *name,
                         const char *title, json_t *spec, struct digest *digest)
{
    json_t *document = manifest_make_take(kind, name, title, spec);
    struct manifest manifest = {0};

    if (!making->failed)
        making->failed =
            manifest_check(document, manifest_kind_names[kind], &manifest, making->err) < 0;
    *digest = manifest.digest;
    return document;
}

bool bundle_is_own_interface(const char *interface)
{
    return text_equal(interface, NATIVE_INTERFACE) || text_equal(interface, PYTHON_INTERFACE);
}

static const char *comparator_of(const struct problem *problem)
{
    return problem->task ? "check_implementation" : "elementwise_close";
}

/* KernelIndex writes the names of axes and tensors in lower case. */
static char *lower(const char *text)
{
    char *copy = xstrdup(text);

    for (char *c = copy; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return copy;
}

static json_t *describe_axes(json_t *definition)
{
    json_t *axes = json_object();
    const char *name;
    json_t *axis;

    json_object_foreach (json_doc_at(definition, "axes"), name, axis) {
        const bool constant = text_equal(json_doc_text(axis, "type"), "const");
        const bool derived = text_equal(json_doc_text(axis, "type"), "expr");
        AUTO_FREE char *key = lower(name);
        AUTO_FREE char *expression = derived ? lower(json_doc_text(axis, "expression")) : NULL;

        json_object_set_new(axes, key,
                            json_pack("{ss ss sO* ss*}", "role",
                                      constant  ? "constant"
                                      : derived ? "derived"
                                                : "variable",
                                      "type", "integer", "value",
                                      constant ? json_doc_at(axis, "value") : NULL, "expression",
                                      expression));
    }
    return axes;
}

/* A manifest's dimension is a number or an axis, so an expression becomes a derived axis. */
static json_t *describe_dimension(const char *written, json_t *axes)
{
    AUTO_FREE char *dimension = lower(written);
    AUTO_FREE char *name =
        xasprintf("derived_%s", digest_short(digest_of(dimension, strlen(dimension)).text).text);
    int64_t size;

    if (text_to_integer(dimension, &size))
        return json_integer(size);
    if (json_object_get(axes, dimension))
        return json_string(dimension);
    json_object_set_new(
        axes, name,
        json_pack("{ss ss ss}", "role", "derived", "type", "integer", "expression", dimension));
    return json_string(name);
}

/* A manifest has no tensors of rank 0: one element stands for such a tensor. */
static json_t *describe_shape(const json_t *dimensions, json_t *axes)
{
    json_t *shape = json_array_size(dimensions) ? json_array() : json_pack("[i]", 1);

    for (size_t i = 0; i < json_array_size(dimensions); i++)
        json_array_append_new(
            shape, describe_dimension(json_string_value(json_array_get(dimensions, i)), axes));
    return shape;
}

static json_t *describe_operands(json_t *operands, json_t *axes, json_t *dtypes)
{
    json_t *list = json_array();
    const char *name;
    json_t *spec;

    json_object_foreach (operands, name, spec) {
        AUTO_FREE char *key = lower(name);
        const json_t *shape = json_doc_at(spec, "shape");
        const char *dtype =
            dtype_manifest_names[text_index(dtype_package_names, json_doc_text(spec, "dtype"))];

        json_array_append_new(list, json_pack("{ss s{ss so*}}", "name", key,
                                              shape ? "tensor" : "scalar", "dtype", dtype, "shape",
                                              shape ? describe_shape(shape, axes) : NULL));
        json_array_append_new(dtypes, json_string(dtype));
    }
    return list;
}

/* A task declares no operands: it takes one value and returns one, of any structure. */
static json_t *describe_side(const struct problem *problem, const char *side, json_t *axes,
                             json_t *dtypes)
{
    if (!problem->task)
        return describe_operands(json_doc_at(problem->definition, side), axes, dtypes);
    json_array_append_new(dtypes, json_string("opaque"));
    return json_pack("[{ss s{ss}}]", "name", side, "scalar", "dtype", "opaque");
}

static json_t *operation_spec(const struct problem *problem, json_t *dtypes)
{
    AUTO_FREE char *family =
        lower(json_doc_text_or(problem->definition, "op_type", "uncategorized"));
    json_t *axes = describe_axes(problem->definition);

    for (char *c = family; *c; c++)
        if (!isalnum((unsigned char)*c))
            *c = '-';
    return json_pack("{ss so so so s{ss ss}}", "family", family, "axes", axes, "inputs",
                     describe_side(problem, "inputs", axes, dtypes), "outputs",
                     describe_side(problem, "outputs", axes, dtypes), "semantics", "mutation",
                     "none", "determinism", "unspecified");
}

static json_t *suite_spec(const struct measurement *measurement, const struct digest *operation)
{
    json_t *cases = json_array();

    EACH (resolved, measurement->problem->cases) {
        json_t *axes = json_object();
        const char *name;
        json_t *value;

        json_object_foreach (resolved->axes, name, value) {
            AUTO_FREE char *key = lower(name);

            json_object_set(axes, key, value);
        }
        json_array_append_new(cases,
                              json_pack("{ss so}", "externalId", resolved->uuid, "axes", axes));
    }
    return json_pack("{ss so s{ss ss+} s{ss ss}}", "operationSpecDigest", operation->text, "cases",
                     cases, "correctness", "comparator", comparator_of(measurement->problem),
                     "description", "The reference and the tolerances of the problem ",
                     measurement->problem->digest.text, "aggregation", "metric", "latency",
                     "statistic", aggregate_names[measurement->profile->aggregate]);
}

struct digest bundle_tree_digest(const struct program *program)
{
    AUTO(buffer_free) struct buffer packed = {0};

    files_pack(&program->sources, &packed);
    return digest_of(packed.data, packed.size);
}

char *bundle_build_command(const struct program *program)
{
    json_auto_t *options =
        json_pack("{so so so}", "cflags", json_doc_from_strings(&program->cflags), "cuda_cflags",
                  json_doc_from_strings(&program->cuda_cflags), "ld_flags",
                  json_doc_from_strings(&program->ld_flags));

    if (program->kind != PROGRAM_NATIVE)
        json_object_set_new(options, "call",
                            json_pack("{ss sb}", "binding", program_kind_names[program->kind],
                                      "returns", program->returns));

    AUTO_FREE char *text = json_doc_canonical_text(options);
    return xasprintf("compile_options %s",
                     strlen(text) <= COMMAND_BYTES_MAX ? text : json_doc_digest(options).text);
}

static json_t *implementation_spec(const struct measurement *measurement,
                                   const struct digest *operation, json_t *dtypes)
{
    const struct program *program = &measurement->solution->program;
    const json_t *hardware = json_doc_at(measurement->slot->environment.spec, "hardware");
    const bool native = program->kind == PROGRAM_NATIVE;
    AUTO_FREE char *command = bundle_build_command(program);

    /* clang-format off */
    return json_pack("{s{ss* ss} s{ss} s{ss ss ss ss} s{s[O] sO} s{ss ss sI} s[{ss s{ss ss}}] s{}}",
        "projectRevision", "commit", measurement->commit,
            "treeDigest", bundle_tree_digest(program).text,
        "operation", "specDigest", operation->text,
        "callable", "language", native ? program_toolchain(program) : program->languages.items[0],
            "path", program->entry_file, "symbol", program->symbol,
            "interface", native ? NATIVE_INTERFACE : PYTHON_INTERFACE,
        "support", "hardwareArchitectures", json_doc_at(hardware, "architecture"), "dtypes", dtypes,
        "source", "contentDigest", program_entry_digest(program).text,
            "fileName", program->entry_file,
            "sizeBytes", (json_int_t)files_find(&program->sources, program->entry_file)->size,
        "buildVariants", "name", "source", "install", "kind", "source", "command", command,
        "licensing");
    /* clang-format on */
}

/* A count that varies is only a limit, and is left out. */
static json_t *fixed_count(const struct profile *profile, size_t each_round, bool varies)
{
    return varies ? NULL : json_integer((json_int_t)profile->rounds * (json_int_t)each_round);
}

static json_t *protocol_spec(const struct measurement *measurement)
{
    const struct profile *profile = measurement->profile;

    /* clang-format off */
    return json_pack("{s{ss ss} s{ss sb so* so* ss ss} s{ss ss} s{sb}}",
        "harness", "name", BUNDLE_HARNESS, "version", profile->name,
        "measurement", "timer", timer_names[profile->timer], "compileIncluded", false,
            "warmupIterations", fixed_count(profile, profile->warmup, profile->warmup_ms > 0),
            "samples", fixed_count(profile, profile->samples,
                                   profile->samples_ms > 0 || profile->adaptive.samples_min > 0),
            "inputRegeneration", profile->inputs == INPUTS_FRESH ? "per_sample" : "per_trial",
            "primaryStatistic", aggregate_names[profile->aggregate],
        "correctness", "reference", "the problem's reference",
            "comparator", comparator_of(measurement->problem),
        "devicePolicy", "clocksLocked", clocks_locked(&measurement->slot->clocks));
    /* clang-format on */
}

static json_t *timing_spec(const struct measurement *measurement)
{
    const struct timings *timings = &measurement->outcome->timings;
    json_int_t samples = 0;

    if (measurement->outcome->status != RUN_PASSED)
        return NULL;
    EACH (trial, timings->cases.items[0].trials)
        samples += (json_int_t)trial->count;
    /* KernelIndex has no field for a geometric mean, and reads `mean` in its absence. */
    return json_pack("{ss sI s{sI}}", "primaryStatistic",
                     aggregate_names[measurement->profile->aggregate], "samples", samples,
                     "latencyNs", "mean",
                     llround(timings_estimate(timings, measurement->profile).measured_ns));
}

/* Every task's solution is called "submission". */
static const char *name_of(const struct measurement *measurement)
{
    return measurement->problem->task ? measurement->problem->name : measurement->solution->name;
}

static json_t *make_run(struct making *making, const struct digest *implementation,
                        const struct digest *workload, struct digest *digest)
{
    const struct measurement *measurement = making->measurement;
    const struct slot_info *slot = measurement->slot;
    struct digest protocol_digest;
    json_t *protocol = make_take(making, MANIFEST_PROTOCOL, measurement->profile->name, NULL,
                                 protocol_spec(measurement), &protocol_digest);
    AUTO_FREE char *title = xasprintf("%s · %s · %s", measurement->solution->name,
                                      measurement->problem->name, slot->name);

    /* clang-format off */
    json_t *spec = json_pack("{ss ss ss ss ss so* s{ss ss} ss}",
        "implementationDigest", implementation->text,
        "workloadDigest", workload->text,
        "protocolDigest", protocol_digest.text,
        "environmentDigest", slot->environment.digest.text,
        "status", run_status_names[measurement->outcome->status],
        "timing", timing_spec(measurement),
        "sourceNative", "source", "reprise", "benchmark", measurement->problem->name,
        "observedAt", clock_timestamp().text);
    /* clang-format on */
    return json_pack("{so so sO}", "run",
                     make_take(making, MANIFEST_RUN, name_of(measurement), title, spec, digest),
                     "protocol", protocol, "environment", slot->environment.document);
}

json_t *bundle_make(const struct measurement *measurement, struct digest *run_digest,
                    struct error *err)
{
    struct making making = {.measurement = measurement, .err = err};
    const char *problem = measurement->problem->name;
    const char *author = json_doc_text_or(measurement->solution->document, "author", "unknown");
    AUTO_FREE char *suite_name = xasprintf("%s-suite", problem);
    json_auto_t *dtypes = json_array();
    struct digest project_digest;
    struct digest operation_digest;
    struct digest suite_digest;
    struct digest implementation_digest;

    json_t *project = make_take(&making, MANIFEST_PROJECT, author, NULL,
                                json_pack("{ss}", "name", author), &project_digest);
    json_t *operation = make_take(&making, MANIFEST_OPERATION, problem, problem,
                                  operation_spec(measurement->problem, dtypes), &operation_digest);
    json_t *suite = make_take(&making, MANIFEST_SUITE, suite_name, NULL,
                              suite_spec(measurement, &operation_digest), &suite_digest);
    json_t *implementation = make_take(&making, MANIFEST_IMPLEMENTATION, name_of(measurement), NULL,
                                       implementation_spec(measurement, &operation_digest, dtypes),
                                       &implementation_digest);
    json_auto_t *bundle =
        json_pack("{s[o] s[o] s[o] s[{ss so}] s[o]}", "projects", project, "operations", operation,
                  "workloads", suite, "implementations", "projectSlug",
                  json_doc_text(project, "metadata.name"), "manifest", implementation, "runs",
                  make_run(&making, &implementation_digest, &suite_digest, run_digest));

    if (making.failed) {
        error_wrap(err, "the measurement cannot be written as a record");
        return NULL;
    }
    return json_incref(bundle);
}
