#include "common/rerun/need.h"

/* clang-format off */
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

#define LACKS(lack, ...) ((lack) ? buffer_printf(lack, __VA_ARGS__) : (void)0, false)

int need_decode(json_t *document, struct need *need, struct error *err)
{
    if (json_schema_check(document, &need_schema, "need", err) < 0)
        return -1;
    *need = (struct need){
        .document = document,
        .kind = device_kind_at(document, "kind"),
        .product = json_doc_text(document, "product"),
        .devices = {json_doc_at(document, "devices")},
        .clocks = clocks_decode(json_doc_at(document, "clocks")),
        .toolchains = {json_doc_at(document, "toolchains")},
        .libraries = {json_doc_at(document, "libraries")},
        .prefers = {json_doc_at(document, "prefers")},
        .inputs = {json_doc_at(document, "inputs")},
    };
    return 0;
}

json_t *need_encode(const struct need *need)
{
    /* clang-format off */
    return json_pack("{ss ss sO so sO sO sO* sO*}",
        "kind", device_kind_names[need->kind],
        "product", need->product,
        "devices", need->devices.list,
        "clocks", clocks_encode(&need->clocks),
        "toolchains", need->toolchains.list,
        "libraries", need->libraries.object,
        "inputs", need->inputs.list,
        "prefers", versions_count(need->prefers) ? need->prefers.object : NULL);
    /* clang-format on */
}

bool need_is_python(const struct need *need)
{
    return text_list_has(need->toolchains, TOOLCHAIN_PYTHON);
}

static bool has_libraries(const struct need *need, const struct software *software,
                          struct buffer *lack)
{
    EACH_VERSION (name, need->libraries) {
        const char *wanted = versions_get(need->libraries, name);
        const char *has = software_version(software, name);

        if (text_equal(wanted, NEED_ANY_VERSION)) {
            if (!has)
                return LACKS(lack, "needs %s, and has none", name);
        } else if (!version_has_minor(has, wanted)) {
            return LACKS(lack, "needs %s %s, and has %s", name, wanted,
                         has ? version_minor(has).text : "none");
        }
    }
    return true;
}

/* A Python environment names a compiler only if the slot's does not fit it. */
static struct software with_compiler(struct software software, const struct slot_info *slot)
{
    software.nvcc = software.nvcc ? software.nvcc : slot->software.nvcc;
    return software;
}

/* Another PyTorch brings other versions of Triton, cuBLAS and cuDNN, so it outweighs the rest. */
static int distance_of(const struct need *need, const struct slot_info *slot,
                       struct software software)
{
    int distance = 0;

    software = with_compiler(software, slot);
    EACH_VERSION (name, need->prefers)
        distance +=
            (text_equal(name, "pytorch") ? 8 : 1) *
            version_distance(software_version(&software, name), versions_get(need->prefers, name));
    return distance;
}

struct slot_python need_choose_python(const struct need *need, const struct slot_info *slot)
{
    struct slot_python best = {0};
    struct slot_python python;

    for (size_t i = 0; (python = slot_python(slot, i)).document; i++)
        if ((!best.document ||
             distance_of(need, slot, python.software) < distance_of(need, slot, best.software)) &&
            has_libraries(need, &python.software, NULL))
            best = python;
    return best;
}

int need_distance(const struct need *need, const struct slot_info *slot)
{
    return distance_of(need, slot,
                       need_is_python(need) ? need_choose_python(need, slot).software
                                            : slot->software);
}

bool need_has_other_software(const struct need *need, const struct slot_info *slot)
{
    struct software software =
        need_is_python(need) ? need_choose_python(need, slot).software : slot->software;

    software = with_compiler(software, slot);
    return software_differs(&software, need->prefers);
}

struct digest need_environment_key(const struct need *need, const struct slot_info *slot)
{
    if (!need_is_python(need))
        return slot->environment.digest;

    json_auto_t *parts =
        json_pack("[s O?]", slot->environment.digest.text,
                  json_doc_at(need_choose_python(need, slot).document, "software"));
    return json_doc_digest(parts);
}

bool need_meets_environment(const struct need *need, const struct slot_info *slot,
                            const struct digest *key)
{
    return !*key->text || text_equal(need_environment_key(need, slot).text, key->text);
}

static bool has_python(const struct need *need, const struct slot_info *slot, struct buffer *lack)
{
    struct slot_python python;

    if (need_choose_python(need, slot).document)
        return true;
    if (!slot_python(slot, 0).document)
        return LACKS(lack, "needs a Python environment");
    for (size_t i = 0; lack && (python = slot_python(slot, i)).document; i++) {
        buffer_puts(lack, i ? "; " : "");
        has_libraries(need, &python.software, lack);
        buffer_printf(lack, " in the Python environment %s", python.name);
    }
    return false;
}

static bool has_inputs(const struct need *need, const struct slot_info *slot, struct buffer *lack)
{
    const size_t count = text_list_count(need->inputs);
    size_t missing = 0;

    for (size_t i = 0; i < count; i++)
        missing += !slot_has_input(slot, text_list_at(need->inputs, i));
    return missing == 0 || LACKS(lack, "needs %zu input file%s, and its data folder lacks %zu",
                                 count, text_plural((int64_t)count), missing);
}

bool need_fits(const struct need *need, const struct slot_info *slot, struct buffer *lack)
{
    if (slot->kind != need->kind || !text_list_has(need->devices, slot->name))
        return LACKS(lack, "needs the %s device %s, and has the %s device %s",
                     device_kind_names[need->kind], need->product, device_kind_names[slot->kind],
                     slot->name);
    if (slot->mig)
        return LACKS(lack, "needs a whole GPU, and has a MIG slice");
    if (!clocks_match(&slot->clocks, &need->clocks))
        return LACKS(lack, "needs %s, and has %s", clocks_describe(&need->clocks).text,
                     clocks_describe(&slot->clocks).text);
    for (size_t i = 0; i < text_list_count(need->toolchains); i++)
        if (!text_list_has(slot->toolchains, text_list_at(need->toolchains, i)))
            return LACKS(lack, "needs the %s toolchain", text_list_at(need->toolchains, i));
    return (need_is_python(need) ? has_python(need, slot, lack)
                                 : has_libraries(need, &slot->software, lack)) &&
           has_inputs(need, slot, lack);
}

char *need_describe(const struct need *need)
{
    const int64_t inputs = (int64_t)text_list_count(need->inputs);
    const char *before = " (preferably ";
    struct buffer text = {0};

    if (!device_traits[need->kind]->has_clocks)
        buffer_printf(&text, "the %s %s", device_traits[need->kind]->noun, need->product);
    else
        buffer_printf(&text, "%s, %s", need->product, clocks_describe(&need->clocks).text);
    for (size_t i = 0; i < text_list_count(need->toolchains); i++)
        buffer_printf(&text, ", %s toolchain", text_list_at(need->toolchains, i));
    EACH_VERSION (name, need->libraries) {
        buffer_printf(&text, ", %s", name);
        if (!text_equal(versions_get(need->libraries, name), NEED_ANY_VERSION))
            buffer_printf(&text, " %s", versions_get(need->libraries, name));
    }
    if (inputs > 0)
        buffer_printf(&text, ", %s input file%s", text_count(inputs).text, text_plural(inputs));
    EACH_VERSION (name, need->prefers) {
        buffer_printf(&text, "%s%s %s", before, name, versions_get(need->prefers, name));
        before = ", ";
    }
    buffer_puts(&text, versions_count(need->prefers) ? ")" : "");
    return buffer_release(&text);
}
