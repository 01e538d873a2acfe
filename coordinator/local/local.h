/* A whole fleet on one machine, kept in one folder. */
#pragma once

#include "common/json/json_doc.h"

#define COORDINATOR_SERVICE "coordinator"

struct local {
    char *folder;
    char *sockets_folder;
    char *database_url;
    char *endpoint;
    char *key_path;
    int lock_fd;
};

/* Names the paths; with `create` it makes the folder too. folder may be NULL for the default. The
 * caller closes the fleet either way, which stops nothing. */
MUST_CHECK int local_open(struct local *local, const char *folder, bool create, struct error *err);
void local_close(struct local *local);

/* Starts whatever is not running, and waits until the workers have joined. With workers below 0,
 * there are as many as last time. A fleet that was down is down again after a failure. */
MUST_CHECK int local_up(struct local *local, int workers, const char *actor, struct error *err);
MUST_CHECK int local_down(struct local *local, struct error *err);

json_t *local_variables(const struct local *local, struct error *err);
