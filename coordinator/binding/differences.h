/* How the environment of a rerun differs from the one that its record states. */
#pragma once

#include "common/json/text_list.h"
#include "common/rerun/software.h"

/* A list of {field, record, rerun} for two environments' specs; rerun is null where it states
 * nothing. What the record leaves open is no difference, nor are the libraries in the list
 * `not_libraries`. */
json_t *differences_find(const json_t *stated, const json_t *ran, struct text_list not_libraries);

/* Adds the versions of the record's date that the rerun did not have, marked as `dated`. */
void differences_add_dated(struct versions dated, const json_t *ran, json_t *found);

/* A new spec: the slot's environment as a kernel saw it. `python`, one of the slot's pythons or
 * NULL, brings its own libraries in place of the slot's. */
json_t *differences_environment(const json_t *slot_spec, const json_t *python);

/* A new object with the major and minor version of each library that the environment states. */
json_t *differences_stated_versions(const json_t *stated, struct text_list not_libraries);
