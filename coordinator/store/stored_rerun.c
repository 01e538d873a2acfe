#include "coordinator/store/stored_rerun.h"

int stored_rerun_open(const struct stored_rerun *rerun, struct rerun *opened, struct error *err)
{
    struct public_key key;

    if (!hex_decode(key.bytes, sizeof(key.bytes), rerun->signing_key))
        return FAIL(err, "its signing key is not 64 hex digits");
    return rerun_open(rerun->envelope.data, rerun->envelope.size, &key, opened, err);
}
