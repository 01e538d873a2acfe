#include "common/rerun/slot.h"

#include <string.h>

#include "common/rerun/software.h"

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

const struct json_schema need_schema = {FIELDS(
    MUST("kind", NAME_FROM(device_kind_names)),
    MUST("product", &schema_text),
    MUST("devices", LIST_OF(&schema_text, 1, 0)),
    MAY("clocks", &clocks_schema),
    MUST("toolchains", LIST_OF(&schema_line, 0, 0)),
    MUST("libraries", MAP_OF(&schema_text, &schema_text)),
    MAY("prefers", MAP_OF(&schema_text, &schema_text)),
    MAY("inputs", LIST_OF(&schema_line, 0, SLOT_INPUTS_MAX))),
    .open = true};
/* clang-format on */

static enum device_kind kind_of(const json_t *document)
{
    return (enum device_kind)text_index(device_kind_names, json_doc_text(document, "kind"));
}

int slot_decode(json_t *document, struct slot_info *slot, struct error *err)
{
    if (json_schema_check(document, &slot_schema, "slot", err) < 0)
        return -1;
    *slot = (struct slot_info){
        .document = document,
        .index = (int)json_doc_integer(document, "index", 0),
        .kind = kind_of(document),
        .id = json_doc_text(document, "id"),
        .mig = json_doc_flag(document, "mig"),
        .clocks = clocks_decode(json_doc_at(document, "clocks")),
    };
    if (manifest_check(json_object_get(document, "environment"), "slot.environment",
                       &slot->environment, err) < 0)
        return -1;
    if (slot->environment.kind != MANIFEST_ENVIRONMENT)
        return FAIL(err, "slot.environment.kind: expected ExecutionEnvironment");
    slot->name = json_doc_text(slot->environment.spec, "hardware.product");
    return 0;
}

static void keep_python(json_t *document, const json_t *pythons, const char *name)
{
    static const char *const keys[] = {"framework", "libraries", "cudaToolkit"};
    json_t *software = json_doc_at(document, "environment.spec.software");
    size_t index;
    json_t *python;

    json_array_foreach (pythons, index, python) {
        if (!text_equal(json_doc_text(python, "name"), name))
            continue;
        json_object_set_new(document, "pythons", json_pack("[O]", python));
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            json_object_set_new(
                software, keys[i],
                json_deep_copy(json_doc_at(json_doc_at(python, "software"), keys[i])));
    }
}

int slot_narrow(const struct slot_info *slot, const char *python_name, json_t *marks,
                struct slot_info *narrowed, struct error *err)
{
    json_t *document = json_copy(slot->document);
    AUTO(strings_free) struct strings sorted = {0};

    narrowed->document = document;
    json_object_set_new(document, "environment",
                        json_deep_copy(json_doc_at(document, "environment")));
    json_object_del(document, "pythons");
    json_object_del(document, "inputs");
    keep_python(document, json_doc_at(slot->document, "pythons"), python_name);
    json_doc_to_strings(marks, &sorted);
    strings_sort(&sorted);
    if (sorted.count > 0)
        json_object_set_new(document, "inputs", json_doc_from_strings(&sorted));
    return slot_decode(document, narrowed, err);
}

static void add_library(json_t *libraries, const char *name, const char *version)
{
    if (!name || !version)
        return;

    const char *major = version + (*version == 'v');
    size_t length = strspn(major, "0123456789");
    if (length > 0 && major[length] == '.')
        length += 1 + strspn(major + length + 1, "0123456789");
    json_object_set_new(libraries, name,
                        length > 0 ? json_stringn(major, length) : json_string(version));
}

json_t *slot_libraries(const json_t *environment_spec)
{
    const json_t *software = json_doc_at(environment_spec, "software");
    json_t *libraries = json_object();
    const char *name;
    json_t *version;

    json_object_foreach (json_doc_at(software, "libraries"), name, version)
        add_library(libraries, name, json_string_value(version));
    add_library(libraries, json_doc_text(software, "framework.name"),
                json_doc_text(software, "framework.version"));
    add_library(libraries, "cuda", json_doc_text(software, "cudaToolkit"));
    return libraries;
}

json_t *need_encode_take(enum device_kind kind, const char *product, const struct clocks *clocks,
                         json_t *devices, json_t *toolchains, json_t *libraries)
{
    return json_pack("{ss ss so so so so}", "kind", device_kind_names[kind], "product", product,
                     "devices", devices, "clocks", clocks_encode(clocks), "toolchains", toolchains,
                     "libraries", libraries);
}

int need_decode(json_t *document, struct need *need, struct error *err)
{
    if (json_schema_check(document, &need_schema, "need", err) < 0)
        return -1;
    *need = (struct need){
        .document = document,
        .kind = kind_of(document),
        .product = json_doc_text(document, "product"),
        .clocks = clocks_decode(json_doc_at(document, "clocks")),
    };
    return 0;
}

bool need_accepts_device(const struct need *need, const char *device_name)
{
    return json_doc_has_text(json_doc_at(need->document, "devices"), device_name);
}

#define LACKS(lack, ...) ((lack) ? buffer_printf(lack, __VA_ARGS__) : (void)0, false)

/* The holder is an environment's spec or one of a slot's pythons: both have `software`. */
static bool has_libraries(const struct need *need, const json_t *holder, struct buffer *lack)
{
    json_t *wanted = json_doc_at(need->document, "libraries");
    json_auto_t *found = json_object_size(wanted) ? slot_libraries(holder) : NULL;
    const char *name;
    json_t *version;

    json_object_foreach (wanted, name, version) {
        const json_t *has = json_object_get(found, name);

        if (text_equal(json_string_value(version), NEED_ANY_VERSION)) {
            if (!has)
                return LACKS(lack, "needs %s, and has none", name);
        } else if (!json_equal(has, version)) {
            return LACKS(lack, "needs %s %s, and has %s", name, json_string_value(version),
                         has ? json_string_value(has) : "none");
        }
    }
    return true;
}

/* The libraries are the holder's, and the compiler is the slot's. Another PyTorch brings other
 * versions of Triton, cuBLAS and cuDNN, so it outweighs the rest. */
static int distance_of(const struct need *need, const struct slot_info *slot, const json_t *holder)
{
    int distance = 0;
    const char *name;
    json_t *wanted;

    json_object_foreach (json_doc_at(need->document, "prefers"), name, wanted) {
        const json_t *owner = text_equal(name, "nvcc") ? slot->environment.spec : holder;

        distance += (text_equal(name, "pytorch") ? 8 : 1) *
                    version_distance(software_version(json_doc_at(owner, "software"), name),
                                     json_string_value(wanted));
    }
    return distance;
}

json_t *need_choose_python(const struct need *need, const struct slot_info *slot)
{
    json_t *best = NULL;
    size_t index;
    json_t *python;

    json_array_foreach (json_doc_at(slot->document, "pythons"), index, python)
        if ((!best || distance_of(need, slot, python) < distance_of(need, slot, best)) &&
            has_libraries(need, python, NULL))
            best = python;
    return best;
}

int need_distance(const struct need *need, const struct slot_info *slot)
{
    const bool python =
        json_doc_has_text(json_doc_at(need->document, "toolchains"), TOOLCHAIN_PYTHON);

    return distance_of(need, slot,
                       python ? need_choose_python(need, slot) : slot->environment.spec);
}

static bool has_python(const struct need *need, const struct slot_info *slot, struct buffer *lack)
{
    const json_t *pythons = json_doc_at(slot->document, "pythons");
    size_t index;
    json_t *python;

    if (need_choose_python(need, slot))
        return true;
    if (json_array_size(pythons) == 0)
        return LACKS(lack, "needs a Python environment");
    json_array_foreach (lack ? pythons : NULL, index, python) {
        buffer_puts(lack, index ? "; " : "");
        has_libraries(need, python, lack);
        buffer_printf(lack, " in the Python environment %s", json_doc_text(python, "name"));
    }
    return false;
}

struct label slot_input_mark(const struct digest *digest)
{
    struct label mark;

    text_copy(mark.text, INPUT_MARK_DIGITS + 1, digest->text + strlen("sha256:"));
    return mark;
}

static int compare_marks(const json_t *list, size_t index, const json_t *mark)
{
    return strcmp(json_string_value(json_array_get(list, index)), json_string_value(mark));
}

bool slot_has_input(const struct slot_info *slot, const json_t *mark)
{
    const json_t *marks = json_doc_at(slot->document, "inputs");
    size_t low = 0;

    for (size_t high = json_array_size(marks); low < high;) {
        const size_t middle = (low + high) / 2;

        if (compare_marks(marks, middle, mark) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < json_array_size(marks) && compare_marks(marks, low, mark) == 0;
}

static bool has_inputs(const struct need *need, const struct slot_info *slot, struct buffer *lack)
{
    const json_t *wanted = json_doc_at(need->document, "inputs");
    size_t missing = 0;
    size_t index;
    json_t *mark;

    json_array_foreach (wanted, index, mark)
        missing += !slot_has_input(slot, mark);
    return missing == 0 ||
           LACKS(lack, "needs %zu input file%s, and its data folder lacks %zu",
                 json_array_size(wanted), text_plural((int64_t)json_array_size(wanted)), missing);
}

bool need_fits(const struct need *need, const struct slot_info *slot, struct buffer *lack)
{
    size_t index;
    json_t *toolchain;

    if (slot->kind != need->kind || !need_accepts_device(need, slot->name))
        return LACKS(lack, "needs the %s device %s, and has the %s device %s",
                     device_kind_names[need->kind], need->product, device_kind_names[slot->kind],
                     slot->name);
    if (slot->mig)
        return LACKS(lack, "needs a whole GPU, and has a MIG slice");
    if (!clocks_match(&slot->clocks, &need->clocks))
        return LACKS(lack, "needs %s, and has %s", clocks_describe(&need->clocks).text,
                     clocks_describe(&slot->clocks).text);
    json_array_foreach (json_doc_at(need->document, "toolchains"), index, toolchain)
        if (!json_doc_has_text(json_doc_at(slot->document, "toolchains"),
                               json_string_value(toolchain)))
            return LACKS(lack, "needs the %s toolchain", json_string_value(toolchain));
    return (json_doc_has_text(json_doc_at(need->document, "toolchains"), TOOLCHAIN_PYTHON)
                ? has_python(need, slot, lack)
                : has_libraries(need, slot->environment.spec, lack)) &&
           has_inputs(need, slot, lack);
}

char *need_describe(const struct need *need)
{
    const int64_t inputs = (int64_t)json_array_size(json_doc_at(need->document, "inputs"));
    struct buffer text = {0};
    const char *name;
    size_t index;
    json_t *value;

    if (need->kind == DEVICE_HOST)
        buffer_printf(&text, "the CPU %s", need->product);
    else
        buffer_printf(&text, "%s, %s", need->product, clocks_describe(&need->clocks).text);
    json_array_foreach (json_doc_at(need->document, "toolchains"), index, value)
        buffer_printf(&text, ", %s toolchain", json_string_value(value));
    json_object_foreach (json_doc_at(need->document, "libraries"), name, value) {
        buffer_printf(&text, ", %s", name);
        if (!text_equal(json_string_value(value), NEED_ANY_VERSION))
            buffer_printf(&text, " %s", json_string_value(value));
    }
    if (inputs > 0)
        buffer_printf(&text, ", %s input file%s", text_count(inputs).text, text_plural(inputs));
    index = 0;
    json_object_foreach (json_doc_at(need->document, "prefers"), name, value)
        buffer_printf(&text, "%s%s %s", index++ ? ", " : " (preferably ", name,
                      json_string_value(value));
    buffer_puts(&text, index ? ")" : "");
    return buffer_release(&text);
}
