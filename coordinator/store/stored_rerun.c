#include "coordinator/store/stored_rerun.h"

#include "common/rerun/packed_envelope.h"

int stored_rerun_open(const struct stored_rerun *rerun, struct rerun *opened, struct error *err)
{
    AUTO(buffer_free) struct buffer envelope = {0};
    struct public_key key;

    if (!hex_decode(key.bytes, sizeof(key.bytes), rerun->signing_key))
        return FAIL(err, "its signing key is not 64 hex digits");
    if (envelope_unpack(&rerun->envelope, &envelope, err) < 0)
        return -1;
    return rerun_open(envelope.data, envelope.size, &key, opened, err);
}
