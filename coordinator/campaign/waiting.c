#include "coordinator/campaign/waiting.h"

char *waiting_reason(const json_t *slots, const struct need *need, const struct witness *unlike)
{
    AUTO(buffer_free) struct buffer nearest = {0};
    struct error ignored;
    struct slot_info slot;
    size_t index;
    json_t *row;

    json_array_foreach (slots, index, row) {
        AUTO(buffer_free) struct buffer lack = {0};
        const struct witness witness = {json_doc_integer(row, "worker_id", 0),
                                        json_doc_digest_at(row, "host_hash"),
                                        json_doc_digest_at(row, "device_hash")};

        if (slot_decode(json_doc_at(row, "info"), &slot, &ignored) < 0 || slot.kind != need->kind ||
            !text_list_has(need->devices, slot.name))
            continue;
        if (!json_doc_has_text(json_doc_at(row, "device_names"), slot.name))
            buffer_puts(&lack, "the worker is not approved for this device");
        else if (unlike && !witness_independent(&witness, unlike))
            buffer_puts(&lack, "replication needs another worker, host and device");
        else if (need_fits(need, &slot, &lack))
            return NULL;
        if (nearest.size == 0)
            buffer_printf(&nearest, "%s/%d does not fit: %s", json_doc_text(row, "worker"),
                          slot.index, lack.data);
    }
    return nearest.size ? buffer_release(&nearest)
                        : xstrdup("no worker with this device is online");
}
