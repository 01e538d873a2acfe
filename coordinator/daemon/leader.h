/* One coordinator: it stands by until it can lead, and then runs turns. Whatever goes wrong with
 * the database, it forgets all and starts again from what was committed. */
#pragma once

#include "coordinator/daemon/activity.h"
#include "proto/link.h"

struct leader_settings {
    const char *database_url;
    const struct strings *endpoints;
    struct link_keys keys;
    int64_t lease_ms;
    int64_t keep_logs_ms;    /* And progress, after an attempt's end; 0 for ever. */
    const char *veto_folder; /* With NULL, no copies are kept. */
};

enum leader_role {
    ROLE_OFFLINE, /* The database has not answered lately. */
    ROLE_STANDBY,
    ROLE_LEADING
};

/* It holds until the next step. */
struct leader_status {
    enum leader_role role;
    int64_t epoch;
    const char *complaint;       /* The last error, or empty. */
    const char *storing_failure; /* Why the leader, whichever it is, cannot store; or empty. */
    const struct fleet *fleet;   /* NULL unless it leads. */
    struct leader_activity activity;
};

struct leader;

/* The settings must outlive the leader. */
struct leader *leader_open(const struct leader_settings *settings, struct error *err);

/* Does what can be done without waiting, and tells the loop what to wait for. Returns 1 to go on,
 * 0 once it has stopped as the loop asked, or -1 when the schema is not this program's. */
MUST_CHECK int leader_step(struct leader *leader, struct loop *loop, struct error *err);

/* Makes it connect to the database anew, once no batch is under way. */
void leader_reconnect(struct leader *leader);

struct leader_status leader_status(const struct leader *leader);

void leader_close(struct leader *leader); /* Accepts NULL. */
