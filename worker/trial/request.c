#include "worker/trial/request.h"

#include "common/base/file.h"

enum {
    REQUEST_BYTES_MAX = 1 << 20,
};

/* clang-format off */
static const struct json_schema request_schema = {FIELDS(
    MUST("device", NAME_FROM(device_kind_names)),
    MUST("problem", &schema_text),
    MUST("solution", &schema_any),
    MUST("reference", OPEN_OBJECT(MUST("device", NAME_FROM(device_kind_names)))),
    MAY("cache", &schema_text),
    MAY("shared", &schema_text),
    MAY("outbox", &schema_text),
    MAY("architecture", &schema_text),
    MAY("exhibits_to", &schema_text),
    MAY("exhibits_from", &schema_text),
    MAY("later", &schema_flag),
    MAY("inputs", &schema_any),
    MUST("profile", &schema_any),
    MUST("cases", LIST_OF(&schema_natural, 1, PROBLEM_CASES_MAX)))};
/* clang-format on */

static int decode_devices(struct trial_request *request, struct error *err)
{
    const enum device_kind device = device_kind_at(request->document, "device");

    request->reference_device = device_kind_at(request->document, "reference.device");
    if (request->profile.device != device)
        return FAIL(err, "device: the profile %s does not time a %s device", request->profile.name,
                    device_kind_names[device]);
    if (request->reference_device != device && request->reference_device != DEVICE_HOST)
        return FAIL(err, "reference.device: only a C reference can check on the host");
    return 0;
}

struct problem *request_read_problem(const char *packed_path, struct error *err)
{
    AUTO(buffer_free) struct buffer packed = {0};

    if (file_read(packed_path, PACKED_BYTES_MAX, &packed, err) < 0)
        return NULL;
    return problem_unpack(buffer_text(&packed), packed.size, err);
}

static int decode_cases(struct trial_request *request, struct error *err)
{
    size_t place;
    json_t *value;

    request->problem = request_read_problem(json_doc_text(request->document, "problem"), err);
    if (!request->problem)
        return -1;
    json_array_foreach (json_doc_at(request->document, "cases"), place, value) {
        const size_t index = (size_t)json_doc_integer(value, "", 0);

        if (index >= request->problem->cases.count)
            return FAIL(err, "cases[%zu]: the problem has no case %zu", place, index);
        *LIST_ADD(&request->cases) = index;
    }
    return 0;
}

int request_read(const char *path, struct trial_request *request, struct error *err)
{
    *request = (struct trial_request){.document = json_doc_read(path, REQUEST_BYTES_MAX, err)};
    if (!request->document)
        return -1;
    if (json_schema_check(request->document, &request_schema, "", err) < 0 ||
        profile_decode(json_object_get(request->document, "profile"), &request->profile, err) < 0 ||
        decode_devices(request, err) < 0 || decode_cases(request, err) < 0)
        return FAIL_WRAP(err, "%s", path);
    request->is_later = json_doc_flag(request->document, "later");
    request->is_check = json_doc_at(request->document, "exhibits_from");
    request->exhibits_folder =
        json_doc_text(request->document, request->is_check ? "exhibits_from" : "exhibits_to");

    /* The checker times nothing, and a flush's memory can be a third of the device's. */
    if (request->is_check)
        request->profile.flush_bytes = request->profile.flush_l2_multiple = 0;
    return 0;
}

void request_free(struct trial_request *request)
{
    json_decref(request->document);
    problem_destroy(request->problem);
    free(request->cases.items);
}
