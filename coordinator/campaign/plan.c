#include "coordinator/campaign/plan.h"

#include <string.h>

#include "coordinator/binding/binding.h"
#include "coordinator/binding/convention.h"
#include "coordinator/binding/fit.h"

const char *const block_names[] = {
    "not_passed", "unsupported_hardware", "no_profile", "no_workload",
    "no_source",  "no_package",           NULL};

struct planning {
    struct catalog *catalog;
    const struct record *record;
    struct protocol_match match;
    struct clocks clocks;
    struct bound bound;
    struct plan *plan;
};

#define BLOCK(planning, reason, ...) \
    ((planning)->plan->causes[reason] = arena_printf(&(planning)->catalog->arena, __VA_ARGS__))

static void check_record(struct planning *planning)
{
    const struct record *record = planning->record;
    enum device_kind kind;

    if (record->withdrawn)
        BLOCK(planning, BLOCK_NOT_PASSED, "it was %s at its source", record->withdrawn);
    else if (!text_equal(record->status, run_status_names[RUN_PASSED]))
        BLOCK(planning, BLOCK_NOT_PASSED, "its status at its source is %s", record->status);
    if (!planning->plan->environment)
        BLOCK(planning, BLOCK_UNSUPPORTED_HARDWARE, "its environment is known only by its digest");
    else if (!environment_device_kind(planning->plan->environment, &kind))
        BLOCK(planning, BLOCK_UNSUPPORTED_HARDWARE, "it was measured on %.0f × %s",
              json_doc_number(planning->plan->environment, "hardware.count", 1), record->hardware);
    if (!record->operation_digest)
        BLOCK(planning, BLOCK_NO_WORKLOAD, "its workload or operation is known only by its digest");
}

/* `why_not` comes from catalog_match(). */
static int find_profile(struct planning *planning, struct error *why_not)
{
    const struct record *record = planning->record;
    const struct profile *profile = planning->match.profile;
    enum device_kind kind;

    if (record->is_rerun)
        return FAIL(why_not, "it is a rerun that Reprise exported, and no claim of its own; rerun "
                             "the record that it is about");
    if (!profile)
        return -1;
    if (environment_device_kind(planning->plan->environment, &kind) &&
        (kind != profile->device || !profile_clocks(profile, record->hardware, &planning->clocks)))
        return FAIL(why_not, "the profile %s does not cover %s", profile->name, record->hardware);
    if (record->claimed_ns <= 0 && !planning->plan->causes[BLOCK_NOT_PASSED])
        return FAIL(why_not, "it claims no latency");
    planning->plan->profile = profile;
    planning->plan->not_libraries = planning->match.not_libraries;
    return 0;
}

static void name_package(struct plan *plan, const struct candidate *package, enum binding binding)
{
    plan->package = package->id;
    plan->candidate = package;
    plan->order.record = digest_from_text(plan->record->digest);
    plan->order.binding = binding;
}

static int find_package(struct planning *planning, struct error *err)
{
    const struct record *record = planning->record;
    struct bound *bound = &planning->bound;
    struct plan *plan = planning->plan;
    bool vouched = false;
    bool explained = false;

    plan->causes[BLOCK_NO_PACKAGE] = "no package is bound to it";
    EACH (package, record->packages) {
        vouched = vouched || package->vouched;
        if (binding_check(planning->catalog, record, package, bound, err) < 0)
            return -1;
        if (bound->holds) {
            plan->causes[BLOCK_NO_PACKAGE] = NULL;
            plan->problem = bound->problem;
            plan->tolerance = bound->tolerance;
            plan->order.cases = bound->cases;
            name_package(plan, package, bound->binding);
            break;
        }
        if (package == record->packages.items ||
            (!explained && bound->cause != UNBOUND_OTHER_PROBLEM))
            BLOCK(planning, BLOCK_NO_PACKAGE, "%s", bound->why_not.text);
        explained = explained || bound->cause != UNBOUND_OTHER_PROBLEM;
    }
    if (!record->source_digest && !vouched)
        plan->causes[BLOCK_NO_SOURCE] =
            "it has no published source, and nobody has vouched for one";
    return 0;
}

static void add_mark(const struct input_file *file, struct strings *marks)
{
    const struct label mark = slot_input_mark(&file->digest);

    if (file->place == INPUT_OUTSIDE && !strings_has(marks, mark.text))
        strings_add(marks, mark.text);
}

/* A record that reads an outside file needs all those of its problem. With only its own, each
 * case would have a lane and a job to itself. */
static json_t *need_inputs(const struct bound *bound)
{
    AUTO(strings_free) struct strings own = {0};
    AUTO(strings_free) struct strings all = {0};

    EACH (index, bound->cases)
        EACH (input, bound->problem->cases.items[*index].inputs)
            if (input->source == INPUT_FILE)
                add_mark(problem_input_file(bound->problem, input), &own);
    if (own.count == 0)
        return NULL;
    EACH (file, bound->problem->input_files)
        add_mark(file, &all);

    struct strings *marks = all.count <= SLOT_INPUTS_MAX ? &all : &own;
    strings_sort(marks);
    return json_doc_from_strings(marks);
}

/* Before there is a package, these two sources' records are known to need PyTorch. */
static void list_software(const struct planning *planning, struct strings *toolchains,
                          struct strings *libraries)
{
    if (planning->plan->candidate) {
        json_doc_to_strings(json_doc_at(planning->plan->candidate->traits, "toolchains"),
                            toolchains);
        json_doc_to_strings(json_doc_at(planning->plan->candidate->traits, "libraries"), libraries);
    } else if (convention_is(planning->match.format, FORMAT_FLASHINFER) ||
               convention_is(planning->match.format, FORMAT_KERNELBOT)) {
        strings_add(toolchains, TOOLCHAIN_PYTHON);
        strings_add(libraries, "pytorch");
    }
    strings_sort(toolchains);
    strings_sort(libraries);
}

/* The versions of the record's date that it does not state, as far as they bear on its code. */
static json_t *find_preferred(const struct planning *planning, const struct strings *imported)
{
    const struct software stated = software_of(planning->plan->environment);
    json_t *preferred = json_object();
    const char *name;
    json_t *version;

    json_object_foreach ((json_t *)planning->match.software, name, version)
        if (!software_version(&stated, name) &&
            (strings_has(imported, name) || text_equal(name, "cuda") || text_equal(name, "nvcc")))
            json_object_set(preferred, name, version);
    return preferred;
}

static int make_need(struct planning *planning, bool any_libraries, struct error *err)
{
    struct plan *plan = planning->plan;
    const char *product = planning->record->hardware;
    json_t *listed = json_object_get(planning->catalog->products, product);
    const struct software stated = software_of(plan->environment);
    json_auto_t *libraries = any_libraries ? json_object() : software_minors(&stated);
    AUTO(strings_free) struct strings toolchains = {0};
    AUTO(strings_free) struct strings imported = {0};
    size_t index;
    json_t *name;

    json_array_foreach (plan->not_libraries, index, name)
        json_object_del(libraries, json_string_value(name));
    list_software(planning, &toolchains, &imported);
    EACH (library, imported)
        if (!json_object_get(libraries, *library))
            json_object_set_new(libraries, *library, json_string(NEED_ANY_VERSION));

    /* A product that the table lacks is taken as a device's exact name. */
    json_auto_t *devices = listed ? json_incref(listed) : json_pack("[s]", product);
    json_auto_t *tools = json_doc_from_strings(&toolchains);
    json_auto_t *preferred = find_preferred(planning, &imported);
    json_auto_t *inputs = plan->package ? need_inputs(&planning->bound) : NULL;
    json_auto_t *need = need_encode(&(struct need){NULL,
                                                   plan->profile->device,
                                                   product,
                                                   {devices},
                                                   planning->clocks,
                                                   {tools},
                                                   {libraries},
                                                   {preferred},
                                                   {inputs}});
    AUTO_FREE char *text = json_doc_canonical_text(need);
    json_t **shared = memo_at_text(&planning->catalog->needs, text, sizeof(json_t *));
    if (!*shared)
        *shared = arena_take_json(&planning->catalog->arena, json_incref(need));
    return need_decode(*shared, &plan->need, err);
}

static int plan_afresh(struct catalog *catalog, const struct record *record, bool any_libraries,
                       struct plan *plan, struct error *err)
{
    struct planning planning = {.catalog = catalog, .record = record, .plan = plan};

    *plan = (struct plan){.record = record, .runnable = true};
    if (catalog_spec(catalog, record->environment_digest, MANIFEST_ENVIRONMENT, &plan->environment,
                     err) < 0 ||
        catalog_match(catalog, record, &planning.match, err) < 0)
        return -1;
    check_record(&planning);
    if (find_profile(&planning, err) < 0)
        BLOCK(&planning, BLOCK_NO_PROFILE, "%s", err->text);
    if (find_package(&planning, err) < 0)
        return -1;
    for (size_t i = 0; i < BLOCK_COUNT; i++)
        plan->runnable = plan->runnable && !plan->causes[i];
    plan->has_need = plan->profile && !plan->causes[BLOCK_NOT_PASSED] &&
                     !plan->causes[BLOCK_UNSUPPORTED_HARDWARE];
    return plan->has_need ? make_need(&planning, any_libraries, err) : 0;
}

/* Where the plan of records like this one is kept. They are alike in all that plan_afresh() reads,
 * if `package` is their first and is their code, or if they have none. */
static struct plan *plan_of_the_like(struct catalog *catalog, const struct record *record,
                                     const struct candidate *package, bool any_libraries)
{
    const uintptr_t numbers[] = {
        any_libraries,
        record->is_rerun,
        record->claimed_ns > 0,
        record->source_digest != NULL,
        protocols_era(&catalog->protocols, record->observed_at),
        protocols_event_timed(record->latency_ms),
        package && package->other_task,
        package && package->edited,
        package && package->vouched,
        package ? (uintptr_t)package->traits : 0,
    };
    const char *const texts[] = {
        record->status,
        record->withdrawn,
        record->operation,
        record->workload_digest,
        record->protocol_digest,
        record->environment_digest,
        record->dated_problem,
        package ? fit_uuid_in_name(record->name) : NULL,
        package ? package->problem : NULL,
    };
    AUTO(buffer_free) struct buffer key = {0};

    buffer_append(&key, numbers, sizeof(numbers));
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        buffer_append(&key, texts[i] ? "+" : "-", 1);
        buffer_append(&key, texts[i], texts[i] ? strlen(texts[i]) + 1 : 0);
    }
    return memo_at(&catalog->plans, key.data, key.size, sizeof(struct plan));
}

int plan_record(struct catalog *catalog, const struct record *record, bool any_libraries,
                struct plan *plan, struct error *err)
{
    const struct candidate *first = record->packages.count ? record->packages.items : NULL;
    enum binding binding = BINDING_DIGEST;

    if (first && !binding_is_code(record, first, &binding))
        return plan_afresh(catalog, record, any_libraries, plan, err);

    struct plan *like = plan_of_the_like(catalog, record, first, any_libraries);
    if (like->record) {
        *plan = *like;
        plan->record = record;
        if (first)
            name_package(plan, first, binding);
        return 0;
    }
    if (plan_afresh(catalog, record, any_libraries, plan, err) < 0)
        return -1;
    /* Why there is no profile, or why a package is not bound, is told in the record's own terms. */
    if (plan->profile && plan->candidate == first)
        *like = *plan;
    return 0;
}

char *plan_remedy(enum block block, const char *record)
{
    switch (block) {
    case BLOCK_NOT_PASSED:
        return xstrdup("none: there is no claim to verify");
    case BLOCK_UNSUPPORTED_HARDWARE:
        return xstrdup("none: workers time one NVIDIA GPU, or a CPU");
    case BLOCK_NO_PROFILE:
        return xstrdup("none until Reprise has a profile for the harness; for an exported rerun, "
                       "select the original");
    case BLOCK_NO_WORKLOAD:
        return xstrdup("reprise import the catalog export, or a bundle with it");
    case BLOCK_NO_SOURCE:
        return xasprintf("reprise package add PATH --for %s --vouch \"where the code came from\"",
                         record);
    default:
        return xstrdup("reprise package add PATH");
    }
}

json_t *plan_reasons(const struct plan *plan)
{
    json_t *reasons = json_array();

    for (size_t i = 0; i < BLOCK_COUNT; i++)
        if (plan->causes[i])
            json_array_append_new(reasons, json_string(block_names[i]));
    return reasons;
}
