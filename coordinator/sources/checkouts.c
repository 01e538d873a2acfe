#include "coordinator/sources/checkouts.h"

#include "coordinator/sources/flashinfer.h"
#include "coordinator/sources/kernelbot.h"

static const struct checkout_layout layouts[] = {
    {flashinfer_is_at, flashinfer_import, flashinfer_read_package},
    {kernelbot_is_at, kernelbot_import, kernelbot_read_package},
};

const struct checkout_layout *checkouts_find(const char *root)
{
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i].is_at(root))
            return &layouts[i];
    return NULL;
}

int checkouts_import(struct checkout_import *checkout, struct error *err)
{
    const struct checkout_layout *layout = checkouts_find(checkout->root);
    struct store *store = checkout->catalog->store;
    struct error ignored;

    if (!layout)
        return FAIL(err, "it is no checkout of flashinfer-trace or of reference-kernels");
    if (store_do(store, err, SQL_BEGIN) == 0 && layout->import(checkout, err) == 0)
        return store_do(store, err, SQL_COMMIT);
    (void)!store_do(store, &ignored, SQL_ROLLBACK);
    return -1;
}
