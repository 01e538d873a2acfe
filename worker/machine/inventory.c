#include "worker/machine/inventory.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/process.h"
#include "common/json/json_schema.h"
#include "proto/message.h"
#include "worker/installed/installation.h"

#define BOOT_ID "/proc/sys/kernel/random/boot_id"
/* All who cannot tell their kernel tell this one, and so share a host until they are named. */
#define HIDDEN_BOOT "00000000-0000-0000-0000-000000000000"

enum {
    CONTAINER_ID_DIGITS = 12,
    PROBE_TIMEOUT_MS = 5 * 60 * 1000,
    HELLO_SPARE_BYTES = 64 << 10 /* For all in a hello but its slots. */
};

/* clang-format off */
static const struct json_schema probe_schema = {FIELDS(
    MUST("devices", LIST_OF(OPEN_OBJECT(
        MUST("kind", NAME_FROM(device_kind_names)),
        MUST("id", &schema_line),
        MUST("environment", &schema_any)), 0, 0)),
    MAY("absent", &schema_text),
    MAY("not_ready", &schema_flag)),
    .open = true};
/* clang-format on */

bool inventory_read_device(const char *text, enum device_kind *kind, const char **number)
{
    const size_t length = strcspn(text, ":");
    AUTO_FREE char *name = xmemdup(text, length);
    int64_t ordinal;

    *number = text[length] ? text + length + 1 : NULL;
    return device_kind_find(name, kind) &&
           (!*number ||
            (*kind != DEVICE_HOST && text_to_integer(*number, &ordinal) && ordinal >= 0));
}

bool inventory_is_device(const char *text)
{
    enum device_kind kind;
    const char *number;

    return text_equal(text, "auto") || inventory_read_device(text, &kind, &number);
}

/* `choice` is a further word for the probe, or NULL. */
static json_t *probe(enum device_kind kind, const char *choice, struct error *err)
{
    AUTO_FREE char *program = installation_path(TRIAL_PROGRAM);
    AUTO(buffer_free) struct buffer output = {0};
    const char *const argv[] = {program, "probe", device_kind_names[kind], choice, NULL};
    const struct process_spec spec = {argv, .error_fd = STDERR_FILENO, .answers_on_extra_fd = true};
    json_auto_t *answer = process_run(&spec, PROBE_TIMEOUT_MS, &output, err) < 0
                              ? NULL
                              : json_doc_parse(buffer_text(&output), output.size, 1, err);

    if (answer && json_schema_check(answer, &probe_schema, "", err) == 0)
        return json_incref(answer);
    error_wrap(err, "cannot probe for %s devices", device_kind_names[kind]);
    return NULL;
}

/* Sets what all slots have alike. */
static json_t *equip(const struct inventory *inventory, json_t *slot)
{
    const struct toolchains *found = &inventory->toolchains;
    const struct slot_info device = {.kind = device_kind_at(slot, "kind"),
                                     .id = json_doc_text(slot, "id")};
    json_t *toolchains = json_array();
    json_auto_t *pythons = json_array();

    FOR_DEVICE_KINDS (kind)
        if (found->of_kind[kind].path)
            json_array_append_new(toolchains, json_string(device_traits[kind]->toolchain));
    EACH (python, inventory->pythons)
        json_array_append_new(
            pythons, json_pack("{ss sO}", "name", python->name, "software", python->software));
    if (inventory->pythons.count > 0 && device_traits[device.kind]->runs_python) {
        json_array_append_new(toolchains, json_string(TOOLCHAIN_PYTHON));
        if (found->cxx.path)
            json_array_append_new(toolchains, json_string("c++"));
        json_object_set(slot, "pythons", pythons);
    }
    json_object_set_new(slot, "toolchains", toolchains);
    if (inventory->takes_ahead)
        json_object_set_new(slot, "ahead", json_integer(1));
    if (inventory->input_marks)
        json_object_set(slot, "inputs", inventory->input_marks);
    if (inventory->has_sandbox)
        json_object_set_new(slot, "sandbox", sandbox_describe(&inventory->sandbox, &device));
    return slot;
}

static void equip_all(struct inventory *inventory)
{
    EACH (slot, inventory->slots) {
        equip(inventory, slot->document);
        slot_read_equipment(slot);
    }
}

static json_t *describe_slot(const struct inventory *inventory, size_t index, const json_t *device)
{
    const struct compiler *compiler =
        &inventory->toolchains.of_kind[device_kind_at(device, "kind")];
    json_t *environment = json_deep_copy(json_object_get(device, "environment"));
    json_t *software = json_doc_at(environment, "spec.software");

    if (*compiler->summary)
        json_object_set_new(software, "compiler", json_string(compiler->summary));
    if (*compiler->cuda_toolkit)
        json_object_set_new(software, "cudaToolkit", json_string(compiler->cuda_toolkit));
    return equip(inventory, json_pack("{sI sO sO sb sO* so}", "index", (json_int_t)index, "kind",
                                      json_doc_at(device, "kind"), "id", json_doc_at(device, "id"),
                                      "mig", json_doc_flag(device, "mig"), "clocks",
                                      json_doc_at(device, "clocks"), "environment", environment));
}

static int add_slot(struct inventory *inventory, const json_t *device, struct error *err)
{
    struct slot_info slot;

    EACH (earlier, inventory->slots)
        if (text_equal(earlier->id, json_doc_text(device, "id")))
            return 0;
    if (inventory->slots.count == SLOTS_MAX)
        return FAIL(err, "a worker may have at most %d devices", SLOTS_MAX);

    json_t *document = describe_slot(inventory, inventory->slots.count, device);
    json_array_append_new(inventory->documents, document);
    if (slot_decode(document, &slot, err) < 0)
        return FAIL_WRAP(err, "the device %s", json_doc_text(device, "id"));
    *LIST_ADD(&inventory->slots) = slot;
    return 0;
}

/* Returns how many devices the probe found. With none, `absent` says why. */
static int add_found(struct inventory *inventory, enum device_kind kind, const char *choice,
                     struct buffer *absent, struct error *err)
{
    json_auto_t *answer = probe(kind, choice, err);
    const json_t *devices = json_doc_at(answer, "devices");
    size_t index;
    json_t *device;

    if (!answer)
        return -1;
    json_array_foreach (devices, index, device)
        if (add_slot(inventory, device, err) < 0)
            return -1;
    if (json_array_size(devices) > 0)
        return (int)json_array_size(devices);

    const char *why = json_doc_text_or(answer, "absent", "none was found");
    if (json_doc_flag(answer, "not_ready"))
        return FAIL_AS(err, ERROR_NOT_READY, "the %s is not ready: %s", device_traits[kind]->noun,
                       why);
    buffer_join(absent, "; ", why);
    return 0;
}

static int add_named(struct inventory *inventory, const char *wanted, const char *choice,
                     struct error *err)
{
    AUTO(buffer_free) struct buffer absent = {0};
    enum device_kind kind;
    const char *number;

    if (!inventory_read_device(wanted, &kind, &number))
        return FAIL(err, "there is no device %s", wanted);

    const int found = add_found(inventory, kind, number ? number : choice, &absent, err);
    if (found != 0)
        return found < 0 ? -1 : 0;
    if (number)
        return FAIL(err, "there is no device %s: %s", wanted, buffer_text(&absent));
    return FAIL(err, "there is no %s device: %s", wanted, buffer_text(&absent));
}

static int add_automatic(struct inventory *inventory, const char *choice, struct error *err)
{
    AUTO(buffer_free) struct buffer absent = {0};

    FOR_DEVICE_KINDS (kind) {
        const int found =
            kind == DEVICE_HOST ? 0 : add_found(inventory, kind, choice, &absent, err);

        if (found != 0)
            return found < 0 ? -1 : 0;
    }
    TEXT_COPY(inventory->no_gpu, buffer_text(&absent));
    return add_named(inventory, device_kind_names[DEVICE_HOST], choice, err);
}

/* Whether the file's first line is an id, which then goes into the text. */
static bool read_id(const char *path, char *id, size_t size)
{
    AUTO(buffer_free) struct buffer text = {0};
    struct error ignored;

    if (file_read(path, size - 1, &text, &ignored) == 0)
        buffer_truncate(&text, strcspn(buffer_text(&text), "\n"));
    if (!text_made_of(buffer_text(&text), HEX_DIGITS "-"))
        return false;
    memcpy(id, text.data, text.size + 1);
    return true;
}

static void identify_host(struct inventory *inventory)
{
    char name[sizeof(inventory->host)] = "";
    struct statfs mount;

    if (!read_id("/etc/machine-id", name, sizeof(name))) {
        if (gethostname(name, sizeof(name) - 1) < 0 || !*name)
            TEXT_COPY(name, "localhost");
        /* Docker names a container by its own id, which says nothing of the machine. */
        if (strlen(name) == CONTAINER_ID_DIGITS && text_made_of(name, HEX_DIGITS))
            (void)read_id("/sys/class/dmi/id/product_uuid", name, sizeof(name));
    }
    TEXT_COPY(inventory->host, name);

    /* LXC and systemd-nspawn cover the kernel's with one of each container's own. */
    if (statfs(BOOT_ID, &mount) < 0 || mount.f_type != PROC_SUPER_MAGIC ||
        !read_id(BOOT_ID, inventory->boot, sizeof(inventory->boot)))
        TEXT_COPY(inventory->boot, HIDDEN_BOOT);
}

void inventory_name_host(struct inventory *inventory, const char *name)
{
    if (text_equal(inventory->boot, HIDDEN_BOOT))
        *inventory->boot = '\0';
    TEXT_COPY(inventory->host, name);
    EACH (slot, inventory->slots) {
        if (slot->kind != DEVICE_HOST)
            continue;
        json_object_set_new(slot->document, "id", json_sprintf("cpu:%s", name));
        slot->id = json_doc_text(slot->document, "id");
    }
}

int inventory_probe(const struct strings *devices, bool only_first, struct inventory *inventory,
                    struct error *err)
{
    const char *choice = only_first ? "--first" : NULL;

    *inventory = (struct inventory){.documents = json_array()};
    toolchains_find(&inventory->toolchains);
    identify_host(inventory);
    EACH (device, *devices)
        if ((text_equal(*device, "auto") ? add_automatic(inventory, choice, err)
                                         : add_named(inventory, *device, choice, err)) < 0)
            return -1;
    return inventory->slots.count > 0 ? 0 : FAIL(err, "no device was named");
}

int inventory_open_sandbox(struct inventory *inventory, const struct sandbox_settings *settings,
                           const char *worker_folder, struct error *err)
{
    if (sandbox_open(settings, worker_folder, &inventory->toolchains, &inventory->sandbox, err) < 0)
        return -1;
    inventory->has_sandbox = true;
    equip_all(inventory);
    return 0;
}

int inventory_add_python(struct inventory *inventory, const char *name, const char *interpreter,
                         struct error *err)
{
    struct python python;

    if (python_probe(name, interpreter, &inventory->sandbox, &inventory->toolchains, &python, err) <
        0) {
        python_free(&python);
        return FAIL_WRAP(err, "the Python %s is unusable", interpreter);
    }
    *LIST_ADD(&inventory->pythons) = python;
    equip_all(inventory);
    return 0;
}

void inventory_set_inputs_take(struct inventory *inventory, json_t *marks)
{
    json_decref(inventory->input_marks);
    inventory->input_marks = marks;
    equip_all(inventory);
}

void inventory_set_ahead(struct inventory *inventory)
{
    inventory->takes_ahead = true;
    equip_all(inventory);
}

int inventory_set_limits(struct inventory *inventory, const struct strings *texts,
                         struct error *err)
{
    if (limits_read(texts, &inventory->sandbox.limits, err) < 0)
        return -1;
    equip_all(inventory);
    return 0;
}

/* JSON takes more room than the wire does. */
size_t inventory_inputs_max(const struct inventory *inventory)
{
    AUTO(buffer_free) struct buffer others = {0};

    EACH (slot, inventory->slots) {
        json_auto_t *bare = json_copy(slot->document);

        json_object_del(bare, "inputs");
        json_doc_canonical(bare, &others);
    }
    if (others.size + HELLO_SPARE_BYTES > FRAME_BYTES_MAX)
        return 0;

    const size_t room = FRAME_BYTES_MAX - HELLO_SPARE_BYTES - others.size;
    const size_t marks = room / inventory->slots.count / (1 + INPUT_MARK_DIGITS);
    return marks < SLOT_INPUTS_MAX ? marks : SLOT_INPUTS_MAX;
}

bool inventory_knows_lock(const struct slot_info *slot)
{
    return !device_traits[slot->kind]->has_clocks || clocks_locked(&slot->clocks) ||
           json_doc_at(slot->environment.spec, "settings.clocksLocked");
}

struct label inventory_describe_clocks(const struct slot_info *slot)
{
    return inventory_knows_lock(slot) ? clocks_describe(&slot->clocks)
                                      : (struct label){"clocks that may be locked"};
}

static void find_difference(const json_t *was, const json_t *is, const char *path,
                            struct buffer *change)
{
    const json_t *before = json_doc_at(was, path);
    const json_t *now = json_doc_at(is, path);
    AUTO_FREE char *before_text = before ? json_doc_canonical_text(before) : xstrdup("unknown");
    AUTO_FREE char *now_text = now ? json_doc_canonical_text(now) : xstrdup("unknown");

    if (change->size == 0 && !text_equal(before_text, now_text))
        buffer_printf(change, "the device's %s is %s, and was %s", path, now_text, before_text);
}

void inventory_find_change(const struct slot_info *slot, const json_t *device,
                           struct buffer *change)
{
    static const char *const paths[] = {"software.driver", "settings.powerLimitWatts",
                                        "settings.eccEnabled", "settings.persistenceMode"};
    const struct clocks clocks = clocks_decode(json_doc_at(device, "clocks"));

    if (!inventory_knows_lock(slot) || !clocks_match(&clocks, &slot->clocks))
        buffer_printf(change, "the device has %s, and had %s", clocks_describe(&clocks).text,
                      inventory_describe_clocks(slot).text);
    else if (json_doc_flag(device, "mig") != slot->mig)
        buffer_printf(change, "MIG has been turned %s", slot->mig ? "off" : "on");
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        find_difference(slot->environment.spec, json_doc_at(device, "environment.spec"), paths[i],
                        change);
}

int inventory_update(struct inventory *inventory, int index, const json_t *device,
                     struct error *err)
{
    json_auto_t *document = describe_slot(inventory, (size_t)index, device);
    struct slot_info slot;

    if (slot_decode(document, &slot, err) < 0)
        return FAIL_WRAP(err, "the device %s", json_doc_text(device, "id"));
    inventory->slots.items[index] = slot;
    json_array_set(inventory->documents, (size_t)index, document);
    return 0;
}

void inventory_free(struct inventory *inventory)
{
    toolchains_free(&inventory->toolchains);
    sandbox_free(&inventory->sandbox);
    EACH (python, inventory->pythons)
        python_free(python);
    free(inventory->pythons.items);
    json_decref(inventory->input_marks);
    json_decref(inventory->documents);
    free(inventory->slots.items);
    *inventory = (struct inventory){0};
}
