#include "common/rerun/slot.h"

#include <string.h>

/* clang-format off */
static const struct json_schema slot_schema = {FIELDS(
    MUST("index", INTEGER_IN(0, SLOTS_MAX - 1)),
    MUST("kind", NAME_FROM(device_kind_names)),
    MAY("id", &schema_line),
    MAY("mig", &schema_flag),
    MAY("clocks", &clocks_schema),
    MUST("toolchains", LIST_OF(&schema_line, 0, 64)),
    MAY("pythons", LIST_OF(OPEN_OBJECT(
        MUST("name", &schema_line),
        MUST("software", OPEN_OBJECT(MAY("libraries", MAP_OF(&schema_line, &schema_line))))),
        0, SLOT_PYTHONS_MAX)),
    MAY("inputs", LIST_OF(&schema_line, 0, SLOT_INPUTS_MAX)),
    MAY("sandbox", OPEN_OBJECT(
        MUST("kind", &schema_line),
        MAY("limits", MAP_OF(&schema_line, &schema_counting)),
        MUST("gaps", LIST_OF(&schema_line, 0, 64)))),
    MUST("environment", &schema_any)),
    .open = true};
/* clang-format on */

void slot_read_equipment(struct slot_info *slot)
{
    slot->takes_ahead = json_doc_integer(slot->document, "ahead", 0) >= 1;
    slot->toolchains.list = json_doc_at(slot->document, "toolchains");
    slot->inputs.list = json_doc_at(slot->document, "inputs");
    slot->sandbox = json_doc_at(slot->document, "sandbox");
    slot->is_unsandboxed = text_equal(json_doc_text(slot->sandbox, "kind"), SLOT_NO_SANDBOX);
    slot->has_landlock = text_equal(json_doc_text(slot->sandbox, "kind"), SLOT_LANDLOCK);
    slot->sandbox_gaps.list = json_doc_at(slot->sandbox, "gaps");
    slot->pythons = json_doc_at(slot->document, "pythons");
}

int slot_decode(json_t *document, struct slot_info *slot, struct error *err)
{
    if (json_schema_check(document, &slot_schema, "slot", err) < 0)
        return -1;
    *slot = (struct slot_info){
        .document = document,
        .index = (int)json_doc_integer(document, "index", 0),
        .kind = device_kind_at(document, "kind"),
        .id = json_doc_text(document, "id"),
        .mig = json_doc_flag(document, "mig"),
        .clocks = clocks_decode(json_doc_at(document, "clocks")),
    };
    slot_read_equipment(slot);
    if (manifest_check(json_object_get(document, "environment"), "slot.environment",
                       &slot->environment, err) < 0)
        return -1;
    if (slot->environment.kind != MANIFEST_ENVIRONMENT)
        return FAIL(err, "slot.environment.kind: expected ExecutionEnvironment");
    slot->name = json_doc_text(slot->environment.spec, "hardware.product");
    slot->software = software_of(slot->environment.spec);
    return 0;
}

struct slot_python slot_python(const struct slot_info *slot, size_t index)
{
    json_t *document = json_array_get(slot->pythons, index);

    return (struct slot_python){document, json_doc_text(document, "name"), software_of(document)};
}

static void keep_python(json_t *document, const struct slot_info *slot, const char *name)
{
    static const char *const keys[] = {"framework", "libraries", "cudaToolkit"};
    json_t *software = json_doc_at(document, "environment.spec.software");
    size_t index;
    json_t *python;

    json_array_foreach (slot->pythons, index, python) {
        if (!text_equal(json_doc_text(python, "name"), name))
            continue;
        json_object_set_new(document, "pythons", json_pack("[O]", python));
        if (slot->software.nvcc && software_of(python).nvcc)
            json_object_set(software, "compiler", json_doc_at(python, "software.compiler"));
        for (size_t i = 0; i < COUNT_OF(keys); i++) {
            json_object_del(software, keys[i]);
            json_object_set_new(
                software, keys[i],
                json_deep_copy(json_doc_at(json_doc_at(python, "software"), keys[i])));
        }
    }
}

int slot_narrow(const struct slot_info *slot, const char *python_name, struct text_list marks,
                struct slot_info *narrowed, struct error *err)
{
    json_t *document = json_copy(slot->document);
    AUTO(strings_free) struct strings sorted = {0};

    narrowed->document = document;
    json_object_set_new(document, "environment",
                        json_deep_copy(json_doc_at(document, "environment")));
    json_object_del(document, "pythons");
    json_object_del(document, "inputs");
    keep_python(document, slot, python_name);
    json_doc_to_strings(marks.list, &sorted);
    strings_sort(&sorted);
    if (sorted.count > 0)
        json_object_set_new(document, "inputs", json_doc_from_strings(&sorted));
    return slot_decode(document, narrowed, err);
}

struct label slot_input_mark(const struct digest *digest)
{
    struct label mark;

    text_copy(mark.text, INPUT_MARK_DIGITS + 1, digest->text + strlen("sha256:"));
    return mark;
}

bool slot_has_input(const struct slot_info *slot, const char *mark)
{
    const size_t count = text_list_count(slot->inputs);
    size_t low = 0;

    for (size_t high = count; low < high;) {
        const size_t middle = (low + high) / 2;

        if (strcmp(text_list_at(slot->inputs, middle), mark) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && text_equal(text_list_at(slot->inputs, low), mark);
}
