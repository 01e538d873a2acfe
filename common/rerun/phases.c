#include "common/rerun/phases.h"

#include <math.h>

#include "common/json/json_doc.h"

const char *const time_phase_names[] = {"starting",    "compiling", "inputs",
                                        "references",  "flushing",  "samples",
                                        "calibration", "other",     NULL};

/* A later worker may know more phases. */
const struct json_schema phases_schema = {SCHEMA_MAP, .key = &schema_line,
                                          .item = NUMBER_IN(0, 1e7)};

void phases_add(struct phases *sum, const struct phases *more, double factor)
{
    for (size_t i = 0; i < TIME_PHASE_COUNT; i++)
        sum->seconds[i] += factor * more->seconds[i];
}

double phases_total(const struct phases *phases)
{
    double total = 0;

    for (size_t i = 0; i < TIME_PHASE_COUNT; i++)
        total += phases->seconds[i];
    return total;
}

json_t *phases_encode(const struct phases *phases)
{
    if (phases_total(phases) == 0)
        return NULL;

    json_t *object = json_object();
    for (size_t i = 0; i < TIME_PHASE_COUNT; i++)
        json_object_set_new(object, time_phase_names[i],
                            json_real(round(phases->seconds[i] * 1e6) / 1e6));
    return object;
}

struct phases phases_decode(const json_t *value)
{
    struct phases phases;

    for (size_t i = 0; i < TIME_PHASE_COUNT; i++)
        phases.seconds[i] = json_number_value(json_object_get(value, time_phase_names[i]));
    return phases;
}
