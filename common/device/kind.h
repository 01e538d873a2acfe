/* The kinds of device, and what sets each apart. */
#pragma once

#include "common/json/json_doc.h"

/* A row for each kind, with its timers. The row of a kind NAME makes the programs look for these,
 * so the build fails until all four are there:
 *
 *   NAME_traits    common/device/NAME.c    what it is like
 *   NAME_support   worker/support/NAME.c   how its code is compiled, and let at the device
 *   NAME_advice    worker/doctor/NAME.c    what `doctor` checks and suggests
 *   NAME_backend   worker/timing/NAME/     how it is probed, opened and timed
 *
 * The host comes first. `--device auto` tries the others in this order. */
/* clang-format off */
#define DEVICE_TABLE(KIND, TIMER)                                                                  \
    KIND(HOST, host, TIMER(HOST_CLOCK, host_clock))                                                \
    KIND(CUDA, cuda, TIMER(CUPTI_SPAN, cupti_span) TIMER(CUDA_EVENTS, cuda_events)                 \
                     TIMER(CUDA_GRAPH, cuda_graph))
/* clang-format on */

#define DEVICE_NOTHING(...)
#define DEVICE_TIMERS_ONLY(ID, name, ...) __VA_ARGS__
#define EACH_DEVICE_KIND(DO) DEVICE_TABLE(DO, DEVICE_NOTHING) /* DO(ID, name, nothing) */
#define EACH_TIMER(DO) DEVICE_TABLE(DEVICE_TIMERS_ONLY, DO)   /* DO(ID, name) */

#define DEVICE_ENUMERATOR(ID, ...) DEVICE_##ID,
#define TIMER_ENUMERATOR(ID, name) TIMER_##ID,

enum device_kind {
    EACH_DEVICE_KIND(DEVICE_ENUMERATOR) DEVICE_KIND_COUNT,

    /* The GPU that the published formats are written for, and that is meant when none is named. */
    DEVICE_USUAL_GPU = DEVICE_CUDA
};
enum timer {
    EACH_TIMER(TIMER_ENUMERATOR)
};

#define FOR_DEVICE_KINDS(kind) \
    for (enum device_kind kind = DEVICE_HOST; (kind) < DEVICE_KIND_COUNT; (kind)++)

struct device_traits {
    const char *noun;        /* As in "the GPU NVIDIA B200". */
    const char *own_profile; /* Among the shipped ones; it is used when none is named. */

    /* An environment's hardware is of the first kind that has its architecture or its vendor. */
    const char *const *architectures; /* Or NULL. */
    const char *vendor;               /* Or NULL. */

    bool has_clocks;        /* They can be locked, so slots, profiles and needs state them. */
    bool has_flush;         /* A profile may have its cache flushed. */
    bool has_health_checks; /* It is calibrated and watched around trials. */
    bool runs_python;       /* The Python front can put tensors on it. */

    /* For estimates, until reruns have been measured. */
    double assumed_bytes_per_s;
    double assumed_start_s; /* Of a process that uses it, with its end. */

    /* Its native code. */
    const char *language;        /* As a solution's `languages` has it. */
    const char *language_title;  /* As a person writes it. */
    const char *toolchain;       /* As slots and needs name the compiler. */
    const char *compiler;        /* The program. */
    const char *const *suffixes; /* Of the sources that it is given. */
    const char *flags_key;       /* Which of a solution's compile_options it is given. */
    int dlpack_type;             /* The DLDeviceType of the tensors. */
    int out_of_memory_status;    /* What the code returns when the device is full; 0 for none. */
};

#define DEVICE_DECLARE_TRAITS(ID, name, ...) extern const struct device_traits name##_traits;
EACH_DEVICE_KIND(DEVICE_DECLARE_TRAITS)

extern const struct device_traits *const device_traits[DEVICE_KIND_COUNT];
extern const char *const device_kind_names[];
extern const char *const timer_names[];

/* ", host, cuda", as a literal for help and messages. */
#define DEVICE_AFTER_COMMA(ID, name, ...) ", " #name
#define DEVICE_KINDS_TEXT EACH_DEVICE_KIND(DEVICE_AFTER_COMMA)

/* False when no kind has the name, which may be NULL. */
bool device_kind_find(const char *name, enum device_kind *kind);

/* The kind that a document names, once it has passed NAME_FROM(device_kind_names) there. */
enum device_kind device_kind_at(const json_t *document, const char *path);

bool device_kind_has_timer(enum device_kind kind, enum timer timer);

/* The kind of device that an environment's spec describes. False for hardware that no worker has;
 * one of no known kind is given as DEVICE_USUAL_GPU. */
bool environment_device_kind(const json_t *environment, enum device_kind *kind);
