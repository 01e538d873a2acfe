#include "common/profile/profile.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "common/json/json_schema.h"
#include "embedded/profiles.h"

const char *const statistic_names[] = {"median", "mean", NULL};
const char *const aggregate_names[] = {"geomean", "mean", "last", NULL};
static const char *const input_names[] = {"same", "fresh", NULL};
static const char *const output_names[] = {"zeroed", "poisoned", NULL};

/* clang-format off */
const struct json_schema clocks_schema = {FIELDS(
    MUST("sm_mhz", INTEGER_IN(1, 100000)),
    MUST("memory_mhz", INTEGER_IN(1, 100000))),
    .open = true};

static const struct json_schema profile_schema = {FIELDS(
    MUST("name", &schema_line),
    MUST("device", NAME_FROM(device_kind_names)),
    MUST("timer", NAME_FROM(timer_names)),
    MAY("trace_api", &schema_flag),
    MAY("run_ahead", &schema_flag),
    MUST("inputs", NAME_FROM(input_names)),
    MUST("outputs", NAME_FROM(output_names)),
    MAY("flush", OBJECT(
        MAY("l2_multiple", INTEGER_IN(1, 16)),
        MAY("mib", INTEGER_IN(1, 65536)),
        MAY("random", &schema_flag),
        MAY("reset_persisting", &schema_flag))),
    MAY("shift_bytes", LIST_OF(INTEGER_IN(PROFILE_SHIFT_STEP_BYTES, 65536), 2, 2)),
    MUST("checks", INTEGER_IN(1, 100)),
    MAY("later_checks", INTEGER_IN(0, 100)),
    MAY("inputs_from_checks", &schema_flag),
    MAY("rounds", INTEGER_IN(1, 10)),
    MUST("warmup", INTEGER_IN(0, 1000)),
    MUST("samples", INTEGER_IN(1, PROFILE_SAMPLES_MAX)),
    MAY("warmup_ms", INTEGER_IN(1, 10000)),
    MAY("samples_ms", INTEGER_IN(1, 10000)),
    MAY("adaptive", OBJECT(
        MUST("samples_min", INTEGER_IN(2, PROFILE_SAMPLES_MAX)),
        MUST("error", NUMBER_IN(0, 1)),
        MUST("timed_ms_max", &schema_counting),
        MAY("wall_ms_min", &schema_natural),
        MUST("wall_ms_max", &schema_counting))),
    MAY("calls_per_sample", INTEGER_IN(1, PROFILE_CALLS_PER_SAMPLE_MAX)),
    MAY("sample_inputs_mib", INTEGER_IN(1, 65536)),
    MAY("graph_ms", INTEGER_IN(1, 10000)),
    MUST("statistic", NAME_FROM(statistic_names)),
    MUST("aggregate", NAME_FROM(aggregate_names)),
    MAY("clocks", MAP_OF(&schema_line, &clocks_schema)),
    MUST("band", NUMBER_IN(0.001, 1)))};
/* clang-format on */

static size_t size_at(const json_t *document, const char *path)
{
    return (size_t)json_doc_integer(document, path, 0);
}

static int choice_at(const json_t *document, const char *path, const char *const *names)
{
    return text_index(names, json_doc_text(document, path));
}

static int check_device(const struct profile *profile, struct error *err)
{
    const struct device_traits *traits = device_traits[profile->device];
    const char *name = device_kind_names[profile->device];

    if (!device_kind_has_timer(profile->device, profile->timer))
        return FAIL(err, "profile.timer: %s does not time a %s device", timer_names[profile->timer],
                    name);
    if ((!traits->has_flush && json_doc_at(profile->document, "flush")) ||
        (!traits->has_clocks && json_doc_at(profile->document, "clocks")))
        return FAIL(err, "profile: a %s device has %s", name,
                    traits->has_flush    ? "no clocks"
                    : traits->has_clocks ? "no flush"
                                         : "neither a flush nor clocks");
    return 0;
}

static int check_sampling(const struct profile *profile, struct error *err)
{
    const bool events = profile->timer == TIMER_CUDA_EVENTS;

    if (profile->rounds * profile->samples > PROFILE_SAMPLES_MAX)
        return FAIL(err, "profile.samples: all rounds together may have %d", PROFILE_SAMPLES_MAX);
    if (profile->adaptive.samples_min > profile->samples ||
        (profile->adaptive.samples_min && (profile->rounds > 1 || profile->samples_ms)))
        return FAIL(err, "profile.adaptive: needs one round, no samples_ms, and at least "
                         "samples_min samples");
    if (!events && (profile->calls_per_sample > 1 || profile->warmup_ms || profile->samples_ms))
        return FAIL(err, "profile: calls_per_sample, warmup_ms and samples_ms need cuda_events");
    if (profile->run_ahead &&
        (!events || !profile_keeps_arguments(profile) || profile->calls_per_sample > 1 ||
         profile->adaptive.samples_min || profile->reset_persisting))
        return FAIL(err, "profile.run_ahead: needs cuda_events around one call on the same inputs, "
                         "and takes no shift_bytes, adaptive or reset_persisting");
    if ((profile->later_checks == 0 || profile->inputs_from_checks) &&
        (!events || profile->run_ahead || profile->warmup == 0 || profile->warmup_ms ||
         profile->samples_ms))
        return FAIL(err,
                    "profile: inputs_from_checks, and later_checks of 0, need cuda_events and a "
                    "warm-up, and take no run_ahead, warmup_ms or samples_ms");
    if ((profile->timer == TIMER_CUDA_GRAPH) != (profile->graph_ms > 0))
        return FAIL(err, "profile.graph_ms: the timer cuda_graph needs it, and no other takes it");
    if (profile->graph_ms && profile->reset_persisting)
        return FAIL(err, "profile.flush: a graph cannot reset persisting lines");
    if (profile->flush_bytes && profile->flush_l2_multiple)
        return FAIL(err, "profile.flush: expected mib or l2_multiple, and not both");
    return 0;
}

int profile_decode(json_t *document, struct profile *profile, struct error *err)
{
    if (json_schema_check(document, &profile_schema, "profile", err) < 0)
        return -1;
    *profile = (struct profile){
        .document = document,
        .digest = json_doc_digest(document),
        .name = json_doc_text(document, "name"),
        .device = device_kind_at(document, "device"),
        .timer = (enum timer)choice_at(document, "timer", timer_names),
        .trace_api = json_doc_flag(document, "trace_api"),
        .run_ahead = json_doc_flag(document, "run_ahead"),
        .inputs = (enum input_values)choice_at(document, "inputs", input_names),
        .outputs = (enum output_state)choice_at(document, "outputs", output_names),
        .flush_l2_multiple = size_at(document, "flush.l2_multiple"),
        .flush_bytes = size_at(document, "flush.mib") << 20,
        .flush_random = json_doc_flag(document, "flush.random"),
        .reset_persisting = json_doc_flag(document, "flush.reset_persisting"),
        .shift_bytes_min = size_at(json_array_get(json_doc_at(document, "shift_bytes"), 0), ""),
        .shift_bytes_max = size_at(json_array_get(json_doc_at(document, "shift_bytes"), 1), ""),
        .checks = size_at(document, "checks"),
        .later_checks =
            size_at(document, json_doc_at(document, "later_checks") ? "later_checks" : "checks"),
        .inputs_from_checks = json_doc_flag(document, "inputs_from_checks"),
        .rounds = (size_t)json_doc_integer(document, "rounds", 1),
        .warmup = size_at(document, "warmup"),
        .samples = size_at(document, "samples"),
        .warmup_ms = size_at(document, "warmup_ms"),
        .samples_ms = size_at(document, "samples_ms"),
        .adaptive = {.samples_min = size_at(document, "adaptive.samples_min"),
                     .error = json_doc_number(document, "adaptive.error", 0),
                     .timed_ms_max = json_doc_integer(document, "adaptive.timed_ms_max", 0),
                     .wall_ms_min = json_doc_integer(document, "adaptive.wall_ms_min", 0),
                     .wall_ms_max = json_doc_integer(document, "adaptive.wall_ms_max", 0)},
        .calls_per_sample = (size_t)json_doc_integer(document, "calls_per_sample", 1),
        .sample_input_bytes = size_at(document, "sample_inputs_mib") << 20,
        .graph_ms = size_at(document, "graph_ms"),
        .statistic = (enum statistic)choice_at(document, "statistic", statistic_names),
        .aggregate = (enum aggregate)choice_at(document, "aggregate", aggregate_names),
        .band = json_doc_number(document, "band", 0),
    };
    if (check_device(profile, err) < 0)
        return -1;
    if (profile->shift_bytes_min > profile->shift_bytes_max ||
        (profile->shift_bytes_min | profile->shift_bytes_max) % PROFILE_SHIFT_STEP_BYTES)
        return FAIL(err, "profile.shift_bytes: expected two rising multiples of %d",
                    PROFILE_SHIFT_STEP_BYTES);
    return check_sampling(profile, err);
}

json_t *profile_load_shipped(void)
{
    json_t *shipped = json_array();
    struct error err;

    for (size_t i = 0; i < COUNT_OF(embedded_profiles); i++) {
        const struct embedded *file = &embedded_profiles[i];
        json_auto_t *list = json_doc_parse(file->data, file->size, 1, &err);

        assert(json_is_array(list));
        json_array_extend(shipped, list);
    }
    return shipped;
}

int profile_find(const json_t *shipped, const char *name, struct profile *profile,
                 struct error *err)
{
    AUTO(buffer_free) struct buffer names = {0};
    size_t index;
    json_t *document;

    json_array_foreach (shipped, index, document) {
        if (text_equal(json_doc_text(document, "name"), name))
            return profile_decode(document, profile, err);
        buffer_join(&names, ", ", json_doc_text(document, "name"));
    }
    return FAIL(err, "there is no profile %s; there are %s", name, buffer_text(&names));
}

bool profile_keeps_arguments(const struct profile *profile)
{
    return profile->inputs == INPUTS_SAME && profile->shift_bytes_max == 0;
}

const char *profile_own_name(enum device_kind device)
{
    return device_traits[device]->own_profile;
}

bool profile_clocks(const struct profile *profile, const char *product, struct clocks *clocks)
{
    json_t *table = json_doc_at(profile->document, "clocks");
    const char *name;
    json_t *value;

    *clocks = (struct clocks){0};
    json_object_foreach (table, name, value)
        if (text_starts_with(product, name) && strchr(" -", product[strlen(name)]))
            *clocks = clocks_decode(value);
    return !table || clocks_locked(clocks);
}

bool clocks_locked(const struct clocks *clocks)
{
    return clocks->sm_mhz > 0;
}

bool clocks_near(int64_t read_mhz, int64_t wanted_mhz)
{
    /* Half a percent: enough for rounding, and less than a GPU's step of 15 MHz. */
    return llabs(read_mhz - wanted_mhz) <= wanted_mhz / 200;
}

bool clocks_match(const struct clocks *found, const struct clocks *wanted)
{
    return clocks_near(found->sm_mhz, wanted->sm_mhz) &&
           clocks_near(found->memory_mhz, wanted->memory_mhz);
}

struct label clocks_describe(const struct clocks *clocks)
{
    struct label label = {"unlocked clocks"};

    if (clocks_locked(clocks))
        TEXT_FORMAT(label.text, "clocks locked at %" PRId64 "/%" PRId64 " MHz", clocks->sm_mhz,
                    clocks->memory_mhz);
    return label;
}

struct clocks clocks_decode(const json_t *value)
{
    return (struct clocks){json_doc_integer(value, "sm_mhz", 0),
                           json_doc_integer(value, "memory_mhz", 0)};
}

json_t *clocks_encode(const struct clocks *clocks)
{
    if (!clocks_locked(clocks))
        return json_null();
    return json_pack("{sI sI}", "sm_mhz", (json_int_t)clocks->sm_mhz, "memory_mhz",
                     (json_int_t)clocks->memory_mhz);
}
