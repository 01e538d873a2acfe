/* Documents and digests that all worlds share, made once. */
#pragma once

#include "tests/sim/delivery/world.h"

struct fixtures {
    struct nonce salt;
    struct profile profile;
    struct need needs[PRODUCTS];
    struct slot_info slots[WORKERS_MAX][WORKER_SLOTS_MAX][PRODUCTS][2]; /* Last: takes one ahead. */
    struct digest records[RECORDS];
    struct digest packages[PACKAGES];
    struct digest problem_keys[PACKAGES][PRODUCTS]; /* Of both parts. */
    const char *names[WORKERS_MAX];                 /* Also the link keys. */
};

extern struct fixtures fixtures;

void fixtures_make(void);
void fixtures_free(void);
const struct slot_info *fixtures_slot(int worker, int slot); /* As this world has it. */
int fixtures_record(const char *digest);
int fixtures_package(const char *digest);

/* The records of an order, or of a follow-up, with a bit for each. */
unsigned fixtures_records(const json_t *list);
