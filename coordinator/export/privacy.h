/* Keeps the names of hosts and devices out of an export. */
#pragma once

#include "coordinator/evidence/verdict.h"

/* Zeroed, it hides nothing. */
struct privacy {
    bool hides;
    struct strings names;      /* Of workers, and of operators' hosts. */
    struct strings device_ids; /* Such as UUIDs. */
};

void privacy_add_name(struct privacy *privacy, const char *name); /* With its short form. */
void privacy_free(struct privacy *privacy);

/* New values, or NULL for NULL: an operator's text with "[hidden]" for each name, and an actor
 * without its host. */
json_t *privacy_text(const struct privacy *privacy, const char *text);
json_t *privacy_actor(const struct privacy *privacy, const char *actor);

/* Whether the statement names a device, as none of Reprise's worker does. Nothing can be taken out
 * of it, since it is signed. */
bool privacy_forbids(const struct privacy *privacy, const struct rerun *rerun);
