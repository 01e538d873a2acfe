#include "worker/timing/xid.h"

#include <inttypes.h>

static const struct known_xid {
    int64_t xid;
    bool own_making;
    const char *meaning;
} known[] = {
    {13, true, "graphics engine exception"},
    {31, true, "memory page fault"},
    {43, true, "the GPU stopped processing"},
    {45, true, "clean-up after an error or a kill"},
    {68, true, "video decoder exception"},
    {69, true, "graphics engine class error"},
    {109, true, "context switch timeout"},
    {48, false, "double-bit ECC error"},
    {63, false, "a memory row is remapped"},
    {64, false, "a memory row cannot be remapped"},
    {74, false, "NVLink error"},
    {79, false, "the GPU has fallen off the bus"},
    {94, false, "contained memory error"},
    {95, false, "uncontained memory error"},
};

void xid_note(int64_t xid, struct health *health)
{
    const struct known_xid *found = NULL;

    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].xid == xid)
            found = &known[i];
    health_add_xid(health, xid);
    if ((!found || !found->own_making) && !*health->hardware_fault)
        TEXT_FORMAT(health->hardware_fault, "Xid %" PRId64 " (%s)", xid,
                    found ? found->meaning : "see NVIDIA's Xid catalog");
}
