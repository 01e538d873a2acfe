#include "coordinator/campaign/plan.h"

#include <string.h>

#include "coordinator/binding/differences.h"
#include "coordinator/catalog/record_key.h"

const char *const block_names[] = {
    "not_passed", "unsupported_hardware", "no_profile", "no_workload",
    "no_source",  "no_package",           NULL};

/* What the records with one key share. The plan has a package's problem, cases and need if the
 * first step of binding holds. */
struct shared_plan {
    bool made;
    struct plan plan;
    struct bound bound;
};

#define BLOCK(catalog, plan, reason, ...) \
    ((plan)->causes[reason] = arena_printf(&(catalog)->arena, __VA_ARGS__))

static void find_blocks(struct catalog *catalog, const struct record_key *key,
                        const struct record_facts *facts, struct plan *plan)
{
    const json_t *environment = facts->environment;
    enum device_kind kind;

    if (key->texts.withdrawn)
        BLOCK(catalog, plan, BLOCK_NOT_PASSED, "it was %s at its source", key->texts.withdrawn);
    else if (!facts->passed)
        BLOCK(catalog, plan, BLOCK_NOT_PASSED, "its status at its source is %s", key->texts.status);
    if (!environment)
        BLOCK(catalog, plan, BLOCK_UNSUPPORTED_HARDWARE,
              "its environment is known only by its digest");
    else if (!environment_device_kind(environment, &kind))
        BLOCK(catalog, plan, BLOCK_UNSUPPORTED_HARDWARE, "it was measured on %.0f × %s",
              json_doc_number(environment, "hardware.count", 1),
              json_doc_text(environment, "hardware.product"));
    if (!key->texts.operation_digest)
        BLOCK(catalog, plan, BLOCK_NO_WORKLOAD,
              "its workload or operation is known only by its digest");
    if (!facts->match.profile)
        BLOCK(catalog, plan, BLOCK_NO_PROFILE, "%s", facts->no_profile.text);
}

static void add_mark(const struct input_file *file, struct strings *marks)
{
    const struct label mark = slot_input_mark(&file->digest);

    if (file->place == INPUT_OUTSIDE && !strings_has(marks, mark.text))
        strings_add(marks, mark.text);
}

/* A record that reads an outside file needs all those of its problem. With only its own, each
 * case would have a lane and a job to itself. */
static json_t *need_inputs(const struct problem *problem, const struct case_list *cases)
{
    AUTO(strings_free) struct strings own = {0};
    AUTO(strings_free) struct strings all = {0};

    EACH (index, *cases)
        EACH (input, problem->cases.items[*index].inputs)
            if (input->source == INPUT_FILE)
                add_mark(problem_input_file(problem, input), &own);
    if (own.count == 0)
        return NULL;
    EACH (file, problem->input_files)
        add_mark(file, &all);

    struct strings *marks = all.count <= SLOT_INPUTS_MAX ? &all : &own;
    strings_sort(marks);
    return json_doc_from_strings(marks);
}

/* Before there is a package, a source says what its records are known to need. */
static void list_software(const struct record_key *key, const struct source *source,
                          struct strings *toolchains, struct strings *libraries)
{
    if (key->traits) {
        json_doc_to_strings(key->traits->toolchains.list, toolchains);
        json_doc_to_strings(key->traits->libraries.list, libraries);
    } else if (source && text_list_count(source->libraries) > 0) {
        strings_add(toolchains, TOOLCHAIN_PYTHON);
        json_doc_to_strings(source->libraries.list, libraries);
    }
    strings_sort(toolchains);
    strings_sort(libraries);
}

static json_t *need_libraries(const struct software *stated, struct text_list not_libraries,
                              const struct strings *imported)
{
    json_t *libraries = software_minors(stated);

    for (size_t i = 0; i < text_list_count(not_libraries); i++)
        json_object_del(libraries, text_list_at(not_libraries, i));
    EACH (library, *imported)
        if (!json_object_get(libraries, *library))
            json_object_set_new(libraries, *library, json_string(NEED_ANY_VERSION));
    return libraries;
}

/* The versions of the record's date that it does not state, as far as they bear on its code. */
static json_t *need_prefers(const struct software *stated, struct versions dated,
                            const struct strings *imported)
{
    json_t *preferred = json_object();

    EACH_VERSION (name, dated)
        if (!software_version(stated, name) &&
            (strings_has(imported, name) || text_equal(name, "cuda") || text_equal(name, "nvcc")))
            json_object_set_new(preferred, name, json_string(versions_get(dated, name)));
    return preferred;
}

/* A product that the table lacks is taken as a device's exact name. */
static json_t *need_devices(const struct catalog *catalog, const char *product)
{
    EACH (listed, catalog->products)
        if (text_equal(listed->product, product))
            return json_incref(listed->devices);
    return json_pack("[s]", product);
}

static int make_need(struct catalog *catalog, const struct record_key *key,
                     const struct record_facts *facts, struct plan *plan, struct error *err)
{
    const char *product = json_doc_text(facts->environment, "hardware.product");
    const struct software stated = software_of(facts->environment);
    AUTO(strings_free) struct strings names = {0};
    AUTO(strings_free) struct strings imported = {0};

    list_software(key, facts->match.source, &names, &imported);

    json_auto_t *devices = need_devices(catalog, product);
    json_auto_t *toolchains = json_doc_from_strings(&names);
    json_auto_t *libraries = need_libraries(
        key->flags.any_libraries ? &(struct software){0} : &stated, plan->not_libraries, &imported);
    json_auto_t *prefers = need_prefers(&stated, facts->match.software, &imported);
    json_auto_t *waived = key->flags.any_libraries
                              ? need_libraries(&stated, plan->not_libraries, &(struct strings){0})
                              : json_object();

    /* A refutation under other versions than these disputes nothing. */
    json_object_update(prefers, waived);
    /* What the code installed for itself is what ran at its source, whatever that had then. */
    if (key->traits)
        EACH_VERSION (name, key->traits->pinned)
            if (!software_version(&stated, name))
                json_object_set_new(prefers, name,
                                    json_string(versions_get(key->traits->pinned, name)));

    json_auto_t *inputs = plan->problem ? need_inputs(plan->problem, &plan->order.cases) : NULL;
    json_auto_t *need = need_encode(&(struct need){
        .kind = plan->profile->device,
        .product = product,
        .devices = {devices},
        .clocks = facts->match.clocks,
        .toolchains = {toolchains},
        .libraries = {libraries},
        .prefers = {prefers},
        .inputs = {inputs},
    });
    AUTO_FREE char *text = json_doc_canonical_text(need);
    json_t **shared = memo_at_text(&catalog->needs, text, sizeof(json_t *));
    if (!*shared)
        *shared = arena_take_json(&catalog->arena, json_incref(need));
    return need_decode(*shared, &plan->need, err);
}

static int plan_of_key(struct catalog *catalog, const struct record_key *key,
                       struct shared_plan *shared, struct error *err)
{
    struct plan *plan = &shared->plan;
    struct record_facts facts;

    if (record_key_read(catalog, key, &facts, err) < 0)
        return -1;
    *shared = (struct shared_plan){
        true, {.environment = facts.environment, .profile = facts.match.profile}, facts.bound};
    plan->source = facts.match.source;
    plan->runs_last_case = plan->profile && protocols_runs_last_case(&facts.match);
    if (plan->profile && facts.match.source)
        plan->not_libraries = facts.match.source->not_libraries;
    if (facts.bound.holds) {
        plan->problem = facts.problem;
        plan->tolerance = facts.bound.tolerance;
        plan->order.cases = facts.bound.cases;
        if (plan->runs_last_case)
            plan->order.cases =
                (struct case_list){&facts.bound.cases.items[facts.bound.cases.count - 1], 1};
    }
    find_blocks(catalog, key, &facts, plan);
    plan->has_need = plan->profile && facts.passed && !plan->causes[BLOCK_UNSUPPORTED_HARDWARE];
    return plan->has_need ? make_need(catalog, key, &facts, plan, err) : 0;
}

static const struct shared_plan *cached_plan(struct catalog *catalog, const struct record_key *key,
                                             struct error *err)
{
    struct shared_plan *shared = record_key_memo(key, &catalog->plans, sizeof(*shared));

    return shared->made || plan_of_key(catalog, key, shared, err) == 0 ? shared : NULL;
}

static const struct shared_plan *find_plan(struct catalog *catalog, const struct record *record,
                                           const struct candidate *package, bool any_libraries,
                                           struct error *err)
{
    struct record_key key = record_key_of(record, package);

    key.flags.any_libraries = any_libraries;
    key.texts.date = protocols_era(&catalog->sources, record->observed_at);

    const struct shared_plan *shared = cached_plan(catalog, &key, err);
    if (!shared || shared->plan.profile)
        return shared;
    /* Why there is no profile is told with the record's own day. */
    key.texts.date =
        strcmp(record->observed_on, key.texts.date) > 0 ? record->observed_on : record->observed_at;
    return cached_plan(catalog, &key, err);
}

/* Returns 1 with the plan of the first package that binds. Otherwise *cause says why none does. */
static int find_package(struct catalog *catalog, const struct record *record, bool any_libraries,
                        struct plan *plan, const char **cause, struct error *err)
{
    bool explained = false;
    enum binding binding;

    EACH (package, record->packages) {
        const struct shared_plan *shared = find_plan(catalog, record, package, any_libraries, err);

        if (!shared)
            return -1;
        if (shared->bound.holds && binding_is_code(&record->code, package, &binding)) {
            *plan = shared->plan;
            plan->package = package->id;
            plan->candidate = package;
            plan->order.record = digest_from_text(record->digest);
            plan->order.binding = binding;
            return 1;
        }

        struct bound bound = shared->bound;
        binding_check_code(&record->code, package, &bound);
        if (package == record->packages.items ||
            (!explained && bound.cause != UNBOUND_OTHER_PROBLEM))
            *cause = arena_strdup(&catalog->arena, bound.why_not.text);
        explained = explained || bound.cause != UNBOUND_OTHER_PROBLEM;
    }
    return 0;
}

int plan_record(struct catalog *catalog, const struct record *record, bool any_libraries,
                struct plan *plan, struct error *err)
{
    const char *unbound = "no package is bound to it";
    const int found = find_package(catalog, record, any_libraries, plan, &unbound, err);
    const struct shared_plan *bare =
        found ? NULL : find_plan(catalog, record, NULL, any_libraries, err);
    bool has_source = record->code.source_digest != NULL;

    if (found <= 0 && !bare)
        return -1;
    if (bare) {
        *plan = bare->plan;
        plan->causes[BLOCK_NO_PACKAGE] = unbound;
    }
    EACH (package, record->packages)
        has_source = has_source || package->vouched;
    if (!has_source)
        plan->causes[BLOCK_NO_SOURCE] =
            "it has no published source, and nobody has vouched for one";
    plan->record = record;
    plan->runnable = true;
    for (size_t i = 0; i < BLOCK_COUNT; i++)
        plan->runnable = plan->runnable && !plan->causes[i];
    return 0;
}

bool plan_lacks_only_package(const struct plan *plan)
{
    for (size_t i = 0; i < BLOCK_COUNT; i++)
        if ((plan->causes[i] != NULL) != (i == BLOCK_NO_PACKAGE))
            return false;
    return true;
}

json_t *differences_from_plan(const struct plan *plan, const json_t *ran)
{
    json_t *found = differences_find(plan->environment, ran, plan->not_libraries);

    differences_add_dated(plan->need.prefers, ran, found);
    return found;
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
