/* Progress that travels in other messages, under their key "steps". */
#pragma once

#include <stdint.h>

#include "common/base/alloc.h"
#include "common/base/error.h"

enum {
    MESSAGE_STEPS_MAX = 256, /* In one message. */
    STEP_NUMBER_MAX = 100000,
};

#define STEP_LATENCY_NS_MAX 1e15

/* What a `progress` message would say. */
struct step_report {
    int64_t attempt;
    int32_t sequence;
    int32_t trial;
    int32_t case_index;
    char phase[12];
    char status[24]; /* Or empty. */
    double latency_ns;
};

struct steps {
    struct step_report *items;
    size_t count;
};

struct msgpack_object;
struct msgpack_packer;

void steps_write(const struct steps *steps, struct msgpack_packer *packer);

/* Appends them. The caller frees the items either way. */
MUST_CHECK int steps_read(const struct msgpack_object *list, struct steps *steps,
                          struct error *err);

/* Cuts the two words to their room, and puts `_` for all but ASCII letters and digits. They need no
 * escapes then, in JSON or on a terminal. The status may be NULL. */
void step_set_words(struct step_report *step, const char *phase, const char *status);
