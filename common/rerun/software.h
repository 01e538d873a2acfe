/* The versions in an environment's `software`, and how near they are to those that are wanted. */
#pragma once

#include "common/json/json_doc.h"

/* Versions by name: a view of a checked object. Empty when zeroed. */
struct versions {
    json_t *object;
};

const char *versions_get(struct versions versions, const char *name); /* Or NULL. */
size_t versions_count(struct versions versions);

/* Visits each name, in the object's order. */
#define EACH_VERSION(name, versions)                                                             \
    for (const char *(name) = json_object_iter_key(json_object_iter((versions).object)); (name); \
         (name) = json_object_iter_key(                                                          \
             json_object_iter_next((versions).object, json_object_key_to_iter(name))))

/* A view too. What it does not state is NULL. */
struct software {
    const char *framework;
    const char *framework_version;
    const char *cuda; /* The toolkit that the libraries were built with. */
    const char *nvcc;
    struct versions libraries;
};

/* The holder is an environment's spec, or one of a slot's pythons. */
struct software software_of(const json_t *holder);

/* A library's version, wherever the software states it, or NULL. "cuda" and "nvcc" are names too.
 */
const char *software_version(const struct software *software, const char *name);

/* A new object such as {"pytorch": "2.8", "cuda": "12.8"}, as a need has its libraries. */
json_t *software_minors(const struct software *software);

/* Whether a version, which may be NULL, has this major and minor; or, if it starts with no number,
 * is this text. */
bool version_has_minor(const char *version, const char *minor);
struct label version_minor(const char *version);

/* Whether a version, which may be NULL, starts with all the parts of the wanted one: 2.9.1+cu130 is
 * 2.9 and 2.9.1, and 2.90 is neither. */
bool version_is(const char *version, const char *wanted);

/* 0 for the wanted version, 1 for another with its major and minor, and else 2. */
int version_distance(const char *version, const char *wanted);

/* Whether the software has another major or minor version of any of these. What it lacks altogether
 * cannot have run, and is no difference. */
bool software_differs(const struct software *software, struct versions wanted);
