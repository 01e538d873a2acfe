/* How the environment of a rerun differs from the one that its record states. */
#pragma once

#include "coordinator/campaign/plan.h"

/* A list of {field, record, rerun} for two environments' specs; rerun is null where it states
 * nothing. What the record leaves open is no difference, nor are the libraries in the list
 * `not_libraries`. */
json_t *differences_find(const json_t *stated, const json_t *ran, const json_t *not_libraries);

/* The same for a record's plan. It adds the versions of the record's date that the rerun did not
 * have, which are marked `dated`. */
json_t *differences_from_plan(const struct plan *plan, const json_t *ran);

/* A new spec: the slot's environment as a kernel saw it. `python`, one of the slot's pythons or
 * NULL, brings its own libraries in place of the slot's. */
json_t *differences_environment(const json_t *slot_spec, const json_t *python);
