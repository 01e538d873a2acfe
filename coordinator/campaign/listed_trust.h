/* The rows of the views `doubts` and `devices`, as the commands read them. */
#pragma once

#include "coordinator/evidence/doubt.h"
#include "coordinator/store/fields.h"

struct listed_doubt {
    int64_t id;
    enum doubt_kind kind;
    const char *subject, *title, *reason;
    json_t *reruns;
    const char *raised_at;
    bool lifted;
    const char *lifted_by, *lifted_at, *lift_reason;
};

struct listed_doubts {
    struct listed_doubt *items;
    size_t count;
};

struct listed_device {
    const char *device_hash, *device_name, *worker;
    int64_t slot, doubt_id, compared;
    enum trust trust;
    double bias;
};

struct listed_devices {
    struct listed_device *items;
    size_t count;
};

extern const struct field listed_doubt_fields[], listed_device_fields[];
