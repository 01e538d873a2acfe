/* What this machine has: its compilers, sandbox and Python environments, and a slot for each device
 * that was asked for. */
#pragma once

#include "common/rerun/slot.h"
#include "worker/machine/python.h"

#define TRIAL_PROGRAM "reprise-trial"

struct inventory {
    struct toolchains toolchains;
    struct sandbox sandbox;
    bool has_sandbox;
    bool takes_ahead; /* Each slot asks for a job ahead. */
    LIST(struct python) pythons;
    json_t *input_marks; /* Or NULL. */
    json_t *documents;   /* The slots, as a hello lists them. */
    LIST(struct slot_info) slots;
    char host[200];   /* Names the machine, and stays the same. */
    char boot[40];    /* Names its running kernel, also in a container; or empty. */
    char no_gpu[512]; /* Why there is no GPU, if one was looked for. */
};

/* "host, cuda or cuda:N" */
#define INVENTORY_DEVICES_TEXT (&(DEVICE_KINDS_TEXT " or cuda:N")[2])

/* Reads a kind's name, or for any kind but the host NAME:N. *number is that N, or NULL. */
bool inventory_read_device(const char *text, enum device_kind *kind, const char **number);
bool inventory_is_device(const char *text); /* One of those, or auto. */

/* Probes the devices, waits for that, and opens no other. A kind's name is all its devices, and
 * `auto` all of the first kind of GPU that has any, else the host; with `only_first`, both stop at
 * one. Success means at least one slot, and ERROR_NOT_READY that a GPU may yet come. The caller
 * frees it either way. */
MUST_CHECK int inventory_probe(const struct strings *devices, bool only_first,
                               struct inventory *inventory, struct error *err);

/* Gives the machine, and so its CPU, another name than its machine id. */
void inventory_name_host(struct inventory *inventory, const char *name);
void inventory_free(struct inventory *inventory);

/* These add to every slot's description. The first two wait, and go in this order. */
MUST_CHECK int inventory_open_sandbox(struct inventory *inventory,
                                      const struct sandbox_settings *settings,
                                      const char *worker_folder, struct error *err);
MUST_CHECK int inventory_add_python(struct inventory *inventory, const char *name,
                                    const char *interpreter, struct error *err);
void inventory_set_inputs_take(struct inventory *inventory, json_t *marks);
void inventory_set_ahead(struct inventory *inventory);
MUST_CHECK int inventory_set_limits(struct inventory *inventory, const struct strings *texts,
                                    struct error *err);

/* How many marks each slot may have, if a hello is to fit in a frame. */
size_t inventory_inputs_max(const struct inventory *inventory);

/* False for a GPU whose probe could not tell whether its clocks are locked. Its slot's `clocks`
 * then mean nothing, and it may run no job. */
bool inventory_knows_lock(const struct slot_info *slot);
struct label inventory_describe_clocks(const struct slot_info *slot);

#define INVENTORY_LOCK_UNKNOWN                                                                   \
    "it is unknown whether the GPU's clocks are locked, since power or heat holds them back or " \
    "NVML does not give them"

/* `device` is a later description of the slot's device, as a probe gives it. Appends how its
 * clocks, MIG mode, driver or settings differ, if they do. */
void inventory_find_change(const struct slot_info *slot, const json_t *device,
                           struct buffer *change);

/* Describes the slot anew, in place. Nothing may be using what it pointed to before. */
MUST_CHECK int inventory_update(struct inventory *inventory, int index, const json_t *device,
                                struct error *err);
