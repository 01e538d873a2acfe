/* An exhibit: the seed and the outputs of one timed call, which a trial leaves for the independent
 * check. It is a file named after its case. The trial tells the daemon its digest, which the daemon
 * puts beside it, so that the package cannot mend it later. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/digest.h"

#define EXHIBIT_DIGEST_SUFFIX ".digest"

/* Starts the exhibit anew. The call's tensors then append their outputs. */
void exhibit_begin(struct buffer *exhibit, uint64_t seed);

MUST_CHECK int exhibit_write(const struct buffer *exhibit, const char *folder, size_t case_index,
                             struct digest *digest, struct error *err);

/* Leaves the outputs in the buffer. Fails with ERROR_KERNEL unless they are as the trial wrote
 * them.
 */
MUST_CHECK int exhibit_read(const char *folder, size_t case_index, uint64_t *seed,
                            struct buffer *outputs, struct error *err);
