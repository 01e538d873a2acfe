#include "tests/unit/support/sample.h"

#include <string.h>

#include "common/base/file.h"

static struct arena arena;
static char *folder;

int sample_teardown(void **state)
{
    (void)state;
    if (folder)
        file_remove_tree(folder);
    folder = NULL;
    arena_clear(&arena);
    return 0;
}

struct arena *sample_arena(void)
{
    return &arena;
}

char *sample_repeat(const char *text, size_t times)
{
    struct buffer repeated = {0};

    for (size_t i = 0; i < times; i++)
        buffer_puts(&repeated, text);
    return arena_take(&arena, buffer_release(&repeated));
}

uint64_t sample_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return *seed >> 32;
}

char *sample_quote(const char *text)
{
    char *quoted = arena_strdup(&arena, text);

    for (char *c = strchr(quoted, '\''); c; c = strchr(c, '\''))
        *c = '"';
    return quoted;
}

json_t *sample_take(json_t *value)
{
    return arena_take_json(&arena, value);
}

json_t *sample_json(const char *text)
{
    json_error_t problem;
    json_t *value = json_loads(sample_quote(text), JSON_DECODE_ANY, &problem);

    if (!value)
        fail_msg("%s in %s", problem.text, text);
    return sample_take(value);
}

const char *sample_canonical(const json_t *value)
{
    return arena_take(&arena, json_doc_canonical_text(value));
}

static void edit(json_t *parent, char *path, json_t *value)
{
    const char *key = strsep(&path, ".");
    const size_t index = strtoul(key, NULL, 10);
    const bool list = json_is_array(parent);

    if (path)
        edit(list ? json_array_get(parent, index) : json_object_get(parent, key), path, value);
    else if (list)
        assert_false(value ? json_array_set(parent, index, value)
                           : json_array_remove(parent, index));
    else
        assert_false(value ? json_object_set(parent, key, value) : json_object_del(parent, key));
}

json_t *sample_edit(json_t *document, const char *edits)
{
    for (char *rest = arena_strdup(&arena, edits); rest && *rest;) {
        char *value = strsep(&rest, ";");
        char *path = strsep(&value, "=");

        edit(document, path + strspn(path, " "), value && *value ? sample_json(value) : NULL);
    }
    return document;
}

const char *sample_path(const char *name)
{
    if (!folder)
        folder = mkdtemp(arena_strdup(&arena, "/tmp/reprise-test-XXXXXX"));
    assert_non_null(folder);
    return sample_text("%s/%s", folder, name);
}

const char *sample_write_bytes(const char *name, const void *data, size_t size)
{
    const char *path = sample_path(name);
    struct error err;

    assert_done(file_write(path, data, size, &err));
    return path;
}

const char *sample_write(const char *name, const char *text)
{
    return sample_write_bytes(name, text, strlen(text));
}

json_t *sample_manifest(const char *kind, const char *spec)
{
    return sample_json(sample_text("{'apiVersion': 'kernelindex.dev/v1alpha1', 'kind': '%s',"
                                   " 'metadata': {'name': 'sample'}, 'spec': %s}",
                                   kind, spec));
}

struct profile sample_profile(const char *name)
{
    struct profile profile;
    struct error err;

    assert_done(profile_find(sample_take(profile_load_shipped()), name, &profile, &err));
    return profile;
}

json_t *sample_slot(const char *edits)
{
    json_t *slot =
        sample_json("{'index': 0, 'kind': 'cuda', 'id': 'GPU-0', 'toolchains': ['c', 'cuda'],"
                    " 'clocks': {'sm_mhz': 1500, 'memory_mhz': 3996}}");

    json_object_set(
        slot, "environment",
        sample_manifest(
            "ExecutionEnvironment",
            "{'hardware': {'vendor': 'nvidia', 'product': 'NVIDIA B200', 'architecture': 'sm_100'},"
            " 'software': {'cudaToolkit': '13.0.2'}}"));
    return sample_edit(slot, edits);
}

struct need sample_need(const char *edits)
{
    json_t *document =
        sample_json("{'kind': 'cuda', 'product': 'NVIDIA B200', 'devices': ['NVIDIA B200'],"
                    " 'clocks': {'sm_mhz': 1500, 'memory_mhz': 3996}, 'toolchains': ['cuda'],"
                    " 'libraries': {'cuda': '13.0'}}");
    struct need need;
    struct error err;

    assert_done(need_decode(sample_edit(document, edits), &need, &err));
    return need;
}

json_t *sample_statement(const struct order *order, size_t record, struct digest host,
                         struct digest device, double ns)
{
    const struct order_record *ordered = &order->records.items[record];
    const size_t count = order->profile.samples;
    const struct samples samples = {arena_calloc(&arena, count, sizeof(double)), count};
    AUTO(rerun_free)
    struct rerun rerun = {
        .record = ordered->record,
        .attempt = order->attempt,
        .nonce = order->nonce,
        .problem = order->problem,
        .solution = order->solution,
        .profile = order->profile.digest,
        .binding = ordered->binding,
        .fleet = order_salted(&order->salt, ""),
        .host = host,
        .device = device,
        .slot = {.document = sample_slot("")},
        .health = {.sm_mhz = {1500, 1500}, .memory_mhz = {3996, 3996}},
        .finished_at = {"2026-08-01T12:00:00Z"},
    };

    EACH (sample, samples)
        *sample = ns;
    EACH (index, ordered->cases) {
        struct case_timings *timings = LIST_ADD(&rerun.outcome.timings.cases);

        timings->index = *index;
        for (int trial = 0; trial < TRIALS_MIN; trial++)
            timings_add_trial(timings, &samples);
    }
    return sample_take(rerun_encode(&rerun));
}

struct signing_key sample_key(int64_t number)
{
    const uint8_t seed[32] = {(uint8_t)number};

    return signing_key_from_seed(seed);
}

const char *sample_seal(const json_t *statement, int64_t key_number)
{
    const struct signing_key key = sample_key(key_number);
    json_t *payload = sample_take(json_copy((json_t *)statement));
    AUTO(buffer_free) struct buffer envelope = {0};

    json_object_del(payload, MESSAGES_KEY);

    const char *text = sample_canonical(payload);
    envelope_seal(text, strlen(text), json_doc_at(statement, MESSAGES_KEY), &key, &envelope);
    return sample_text("%s\n", envelope.data);
}
