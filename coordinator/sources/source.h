/* The table of sources: all that Reprise knows of how each one measured. A source is a JSON file in
 * this folder, whose keys are the fields of `struct source`, `struct convention` and `struct
 * period`.
 *
 * A released period never changes, since exports are audited under it. The table grows in editions.
 * An edition has the number of the migration that comes with it, which brings stored work up to
 * date; see upgrade.h. */
#pragma once

#include "common/base/arena.h"
#include "common/json/text_list.h"
#include "common/rerun/software.h"
#include "coordinator/binding/convention.h"

enum {
    SOURCES_EDITION = 2
};

struct periods {
    struct period *items;
    size_t count;
};

/* Some of a source's records, and what they had. A condition that is NULL holds for all. */
struct period {
    int64_t since;         /* The edition that added it. */
    const char *version;   /* Of the harness. */
    const char *operation; /* An extended glob. */
    const char *from;      /* These two are in UTC. */
    const char *before;
    bool event_timed; /* Only those records; see protocols_event_timed(). */

    const struct profile *profile;
    const char *why_not;  /* Without a profile. */
    struct periods later; /* What has replaced its profile, oldest first. */
    bool corrects;        /* Of a later one: those before it were wrong for the record. */
    struct versions versions;
};

struct source {
    const char *name; /* As KernelIndex has it. */
    const char *harness;
    struct convention convention;
    struct text_list libraries; /* What all its packages import. */
    /* What it lists among an environment's libraries, although that only says which harness ran. */
    struct text_list not_libraries;
    struct periods profiles;     /* The first that applies holds. */
    struct periods software;     /* The last that applies has the `versions` of a record's date, */
    const char *software_runner; /* if its environment's formFactor matches this extended glob. */

    /* For estimates. The first entry whose `operation` fits has expressions for a case's `bytes`,
     * `host_bytes`, `inputs_ns` and `reference_ns`, over its axes and those in `cases`; and a
     * `compiler`. See shapes.h. */
    json_t *shapes;
};

/* Empty when zeroed. */
struct sources {
    struct arena arena;
    json_t *shipped; /* The profiles' documents. */
    LIST(struct profile) profiles;
    LIST(struct source) all;
    LIST(const char *) dates; /* Every `from` and `before`. */
};

/* A fault in a file is our bug, and aborts. */
void sources_load(struct sources *sources);
void sources_free(struct sources *sources);

/* Each is NULL when there is none. */
const struct source *sources_by_harness(const struct sources *sources, const char *harness);
const struct profile *sources_profile_named(const struct sources *sources, const char *name);
const struct profile *sources_profile(const struct sources *sources, const struct digest *digest);
