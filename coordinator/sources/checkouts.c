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
