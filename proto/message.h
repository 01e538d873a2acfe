/* The wire messages, and their msgpack form. docs/reference/protocol.md is their contract. */
#pragma once

#include "common/json/json_doc.h"
#include "proto/steps.h"

enum {
    PROTOCOL_VERSION = 1,
    FRAME_BYTES_MAX = 1 << 20,
    CHUNK_BYTES = 512 << 10,
    HEARTBEAT_MS = 1000,
    LEASE_MS = 30000,
    LOG_BYTES_MAX = 1 << 20,
    LOG_HEAD_BYTES = LOG_BYTES_MAX / 2, /* What follows is sent when the attempt ends. */
    /* Of our worker: the next travel while the last are being stored. Those of 1,000 workers must
     * fit the coordinator's inbox. */
    RESULTS_UNDER_WAY_MAX = 4,
};

#define LEFT_MS_MAX (INT64_C(366) * 24 * 60 * 60 * 1000)

enum message_type {
    /* From a worker. */
    MESSAGE_HELLO,
    MESSAGE_HEARTBEAT,
    MESSAGE_FETCH,
    MESSAGE_PROGRESS,
    MESSAGE_LOG,
    MESSAGE_RESULT,
    MESSAGE_RELEASE,
    MESSAGE_BYE,
    MESSAGE_ENROL,
    MESSAGE_RETIRE,
    /* From the coordinator. */
    MESSAGE_WELCOME,
    MESSAGE_REJECT,
    MESSAGE_REJOIN,
    MESSAGE_ALIVE,
    MESSAGE_JOB,
    MESSAGE_BLOB,
    MESSAGE_CANCEL,
    MESSAGE_ACK,
    MESSAGE_REFUSE,
    MESSAGE_ENROLLED,
    /* From a later version. */
    MESSAGE_UNKNOWN,
};

enum phase {
    PHASE_FETCHED,
    PHASE_BUILT,
    PHASE_STARTED,
    PHASE_CASE,
    PHASE_TRIAL
};

extern const char *const message_type_names[];
extern const char *const phase_names[];

/* Each type uses some of the fields. A message to send borrows them, and a decoded one holds
 * them until message_free(). */
struct message {
    enum message_type type;
    int64_t version;
    int64_t attempt;
    int64_t offset;
    int64_t total;
    int64_t limit; /* The most bytes that a blob is to hold; 0 for CHUNK_BYTES. */
    int64_t stamp; /* A heartbeat's, which its answer repeats; or 0. */
    int64_t sequence;
    int64_t trial;
    int64_t case_index;
    int64_t heartbeat_ms;
    int64_t lease_ms;
    int64_t resumes; /* How often an operator has resumed the worker. */
    double latency_ns;
    int64_t left_ms; /* Until the worker hands back what it has not finished; 0 for never. */
    bool fault;
    bool stopping;
    bool packed; /* Results may come packed. */
    bool twin;   /* A second process with the worker's keys is being turned away. */
    const char *session;
    const char *host;
    const char *boot;
    const char *software;
    const char *name;
    const char *link_key;
    const char *signing_key;
    const char *lifetime; /* "pilot", "rental", or NULL if it runs until it is stopped. */
    const char *digest;
    const char *phase;
    const char *status;
    const char *reason;
    json_t *slots;    /* For slot_decode(). */
    json_t *order;    /* For order_decode(). */
    json_t *attempts; /* Integers. */
    json_t *paused;   /* Integers. */
    json_t *reasons;  /* A text for each of `paused`. */
    json_t *ahead;    /* For each slot, how many jobs it asks to hold ahead. */
    json_t *hardware; /* Names of devices. */
    const void *data;
    size_t data_size;
    struct steps steps; /* Earlier progress, of any attempts. */

    json_t *held_document;
    void *held_data; /* What `data` lies in, or NULL. */
    void (*release_data)(void *held_data);
};

void message_encode(const struct message *message, struct buffer *frame);

/* The caller frees the message either way. Its data stays in the frame. A hello of another version
 * is left with only its version, so that the peer can be told. */
MUST_CHECK int message_decode(const void *frame, size_t size, struct message *message,
                              struct error *err);
void message_free(struct message *message);

bool message_takes_steps(enum message_type type);
struct step_report message_step(const struct message *progress);

bool message_lists(const json_t *list, int64_t value);
