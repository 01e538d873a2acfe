/* A pairing is a campaign's rounds for one group. */
#pragma once

#include "coordinator/ranking/ranking.h"
#include "coordinator/schedule/fleet.h"

struct paired_rerun {
    size_t place; /* In its record's history. */
    int round;
};

struct pairing_member {
    struct digest record;
    double claimed_ns;
    bool withdrawn;
    bool barred; /* Its package is gone, or a job of it was abandoned. */
    struct need need;
    struct history history;
    LIST(struct paired_rerun) reruns;
};

struct pairing {
    int64_t id;
    const char *campaign;
    struct digest group;
    struct digest device; /* Whose rounds count; empty until the first job has a result. */
    int round;            /* The newest, from 1. */
    bool opening;         /* That has only its first job, which may run on any device. */
    bool dropped;         /* A job of it has ended without a rerun or a fault. */
    bool due;             /* It is asked what comes next, and has no job left. */
    LIST(struct pairing_member) members; /* The best claim first. */
};

/* What a pairing goes on with. Without members, it is through. */
struct next_round {
    struct digest device;
    int number;
    bool opening;
    LIST(const struct pairing_member *) members; /* In their order; the caller frees the list. */
};

/* By the rounds on the device. The entrants are in the members' order. */
void pairing_rank(const struct pairing *pairing, const struct digest *device,
                  struct ranking *ranking);

/* Also fills the ranking. */
struct next_round pairing_next_round(const struct pairing *pairing, const struct fleet *fleet,
                                     struct ranking *ranking);

void pairing_free(struct pairing *pairing);
