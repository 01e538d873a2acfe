/* One event of a trial, as it writes it: a line of JSON. Kernel code can write there too, so
 * nothing about a line is taken for granted. */
#pragma once

#include "common/profile/timings.h"
#include "common/rerun/rerun.h"

enum {
    NOTICE_BYTES_MAX = 256 << 10
};

enum notice_type {
    NOTICE_READY, /* The device is open, and no package code is loaded yet. */
    NOTICE_FAULT, /* The machine is at fault. */
    NOTICE_LOAD_FAILED,
    NOTICE_CASE_START,
    NOTICE_RUNNING, /* Control passes to the solution or to the reference. */
    NOTICE_CASE_END,
    NOTICE_DONE,
};

extern const char *const notice_type_names[];

struct notice {
    enum notice_type type;
    struct nonce token;
    size_t case_index;
    bool reference;
    enum run_status status;
    char detail[RERUN_DETAIL_BYTES_MAX];
    struct samples samples;
    struct health health;
};

/* The caller frees the notice either way. */
MUST_CHECK int notice_decode(const char *line, size_t size, struct notice *notice,
                             struct error *err);
void notice_free(struct notice *notice);
