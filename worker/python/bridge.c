#include "worker/python/bridge.h"

int bridge_step(struct bridge *bridge, enum step step, const uint64_t arguments[3],
                enum run_status *status, struct error *err)
{
    struct reply *reply = bridge->reply;

    *reply = (struct reply){"fault", "the Python front failed; see the log"};
    bridge->steps[step](arguments[0], arguments[1], arguments[2]);

    const int found = text_index(run_status_names, reply->status);
    if (found == RUN_PASSED)
        return 0;
    if (found < 0)
        return FAIL(err, "%s", reply->detail);
    *status = (enum run_status)found;
    return FAIL_AS(err, found == RUN_RESOURCE_EXCEEDED ? ERROR_NO_MEMORY : ERROR_KERNEL, "%s",
                   reply->detail);
}
