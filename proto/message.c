#include "proto/message.h"

#include <stddef.h>

#include "common/json/json_schema.h"
#include "proto/identity.h"
#include "proto/pack.h"

const char *const message_type_names[] = {
    "hello", "heartbeat", "fetch",  "progress", "log",    "result",   "release",
    "bye",   "enrol",     "retire", "welcome",  "reject", "rejoin",   "alive",
    "job",   "blob",      "cancel", "ack",      "refuse", "enrolled", NULL,
};

const char *const phase_names[] = {"fetched", "built", "started", "case", "trial", NULL};

enum {
    TEXT_LENGTH_MAX = 4096
};

static const struct json_schema integers = {SCHEMA_LIST, 0, 4096, .item = &schema_natural};
static const struct json_schema reason = {SCHEMA_TEXT, 0, TEXT_LENGTH_MAX};

#define BODY(...) OPEN_OBJECT(__VA_ARGS__)
#define NO_BODY BODY(MAY("type", &schema_text))
#define ATTEMPT MUST("attempt", &schema_counting)
#define STAMP MAY("stamp", &schema_natural)
#define HOLDINGS                                                                               \
    MUST("attempts", &integers), MAY("paused", &integers),                                     \
        MAY("reasons", LIST_OF(&reason, 0, 4096)), MAY("left_ms", INTEGER_IN(0, LEFT_MS_MAX)), \
        MAY("stopping", &schema_flag), MAY("ahead", &integers)

/* clang-format off */
static const struct body {
    const struct json_schema *schema;
    bool has_data;
} bodies[MESSAGE_UNKNOWN] = {
    [MESSAGE_HELLO] = {BODY(
        MUST("version", &schema_counting),
        MUST("session", &schema_line),
        MUST("host", &schema_line),
        MAY("boot", &schema_line),
        MAY("software", &schema_line),
        MAY("lifetime", &schema_line),
        MUST("slots", LIST_OF(&schema_any, 0, 0)),
        HOLDINGS)},
    [MESSAGE_HEARTBEAT] = {BODY(HOLDINGS, STAMP)},
    [MESSAGE_FETCH] = {BODY(MUST("digest", &schema_digest),
                            MUST("offset", INTEGER_IN(0, 1 << 30)),
                            MAY("limit", INTEGER_IN(0, CHUNK_BYTES)))},
    [MESSAGE_PROGRESS] = {BODY(
        ATTEMPT,
        MUST("sequence", INTEGER_IN(1, STEP_NUMBER_MAX)),
        MUST("phase", &schema_line),
        MAY("trial", INTEGER_IN(0, STEP_NUMBER_MAX)),
        MAY("case", INTEGER_IN(0, STEP_NUMBER_MAX)),
        MAY("status", &schema_line),
        MAY("latency_ns", NUMBER_IN(0, STEP_LATENCY_NS_MAX)))},
    [MESSAGE_LOG] = {BODY(ATTEMPT, MUST("offset", INTEGER_IN(0, LOG_BYTES_MAX))), true},
    [MESSAGE_RESULT] = {BODY(ATTEMPT, MUST("offset", &schema_natural),
                             MUST("total", &schema_natural)), true},
    [MESSAGE_RELEASE] = {BODY(ATTEMPT, MUST("reason", &reason), MAY("fault", &schema_flag))},
    [MESSAGE_BYE] = {NO_BODY},
    [MESSAGE_ENROL] = {&identity_schema},
    [MESSAGE_RETIRE] = {NO_BODY},
    [MESSAGE_WELCOME] = {BODY(
        MUST("version", &schema_counting),
        MUST("name", &schema_line),
        MUST("heartbeat_ms", INTEGER_IN(1, 3600000)),
        MUST("lease_ms", &schema_counting),
        MAY("packed", &schema_flag))},
    [MESSAGE_REJECT] = {BODY(MUST("reason", &reason))},
    [MESSAGE_REJOIN] = {NO_BODY},
    [MESSAGE_ALIVE] = {BODY(MAY("resumes", &schema_natural), MAY("twin", &schema_flag), STAMP)},
    [MESSAGE_JOB] = {BODY(MUST("order", BODY(ATTEMPT)))},
    [MESSAGE_BLOB] = {BODY(
        MUST("digest", &schema_digest),
        MUST("offset", &schema_natural),
        MUST("total", &schema_natural)), true},
    [MESSAGE_CANCEL] = {BODY(ATTEMPT, MUST("reason", &reason))},
    [MESSAGE_ACK] = {BODY(ATTEMPT)},
    [MESSAGE_REFUSE] = {BODY(ATTEMPT, MUST("reason", &reason))},
    [MESSAGE_ENROLLED] = {BODY(MUST("name", &schema_line))},
};
/* clang-format on */

enum member_type {
    MEMBER_INTEGER,
    MEMBER_NUMBER,
    MEMBER_FLAG,
    MEMBER_TEXT,
    MEMBER_JSON
};

/* Where each key of the wire lives in struct message. */
static const struct member {
    const char *key;
    enum member_type type;
    size_t offset;
} members[] = {
    {"version", MEMBER_INTEGER, offsetof(struct message, version)},
    {"attempt", MEMBER_INTEGER, offsetof(struct message, attempt)},
    {"offset", MEMBER_INTEGER, offsetof(struct message, offset)},
    {"total", MEMBER_INTEGER, offsetof(struct message, total)},
    {"limit", MEMBER_INTEGER, offsetof(struct message, limit)},
    {"stamp", MEMBER_INTEGER, offsetof(struct message, stamp)},
    {"sequence", MEMBER_INTEGER, offsetof(struct message, sequence)},
    {"trial", MEMBER_INTEGER, offsetof(struct message, trial)},
    {"case", MEMBER_INTEGER, offsetof(struct message, case_index)},
    {"heartbeat_ms", MEMBER_INTEGER, offsetof(struct message, heartbeat_ms)},
    {"lease_ms", MEMBER_INTEGER, offsetof(struct message, lease_ms)},
    {"latency_ns", MEMBER_NUMBER, offsetof(struct message, latency_ns)},
    {"fault", MEMBER_FLAG, offsetof(struct message, fault)},
    {"left_ms", MEMBER_INTEGER, offsetof(struct message, left_ms)},
    {"stopping", MEMBER_FLAG, offsetof(struct message, stopping)},
    {"packed", MEMBER_FLAG, offsetof(struct message, packed)},
    {"twin", MEMBER_FLAG, offsetof(struct message, twin)},
    {"session", MEMBER_TEXT, offsetof(struct message, session)},
    {"host", MEMBER_TEXT, offsetof(struct message, host)},
    {"boot", MEMBER_TEXT, offsetof(struct message, boot)},
    {"software", MEMBER_TEXT, offsetof(struct message, software)},
    {"name", MEMBER_TEXT, offsetof(struct message, name)},
    {"link_key", MEMBER_TEXT, offsetof(struct message, link_key)},
    {"signing_key", MEMBER_TEXT, offsetof(struct message, signing_key)},
    {"lifetime", MEMBER_TEXT, offsetof(struct message, lifetime)},
    {"digest", MEMBER_TEXT, offsetof(struct message, digest)},
    {"phase", MEMBER_TEXT, offsetof(struct message, phase)},
    {"status", MEMBER_TEXT, offsetof(struct message, status)},
    {"reason", MEMBER_TEXT, offsetof(struct message, reason)},
    {"slots", MEMBER_JSON, offsetof(struct message, slots)},
    {"order", MEMBER_JSON, offsetof(struct message, order)},
    {"attempts", MEMBER_JSON, offsetof(struct message, attempts)},
    {"resumes", MEMBER_INTEGER, offsetof(struct message, resumes)},
    {"reasons", MEMBER_JSON, offsetof(struct message, reasons)},
    {"paused", MEMBER_JSON, offsetof(struct message, paused)},
    {"hardware", MEMBER_JSON, offsetof(struct message, hardware)},
    {"ahead", MEMBER_JSON, offsetof(struct message, ahead)},
};

static const struct member *find_member(const char *key)
{
    for (const struct member *member = members; member < members + COUNT_OF(members); member++)
        if (*member->key == *key && text_equal(member->key, key))
            return member;
    return NULL;
}

/* The receiver would drop a whole message for one long reason. */
static json_t *encode_text(const char *text)
{
    char cut[TEXT_LENGTH_MAX + 1];

    if (!text)
        return NULL;
    TEXT_COPY(cut, text);
    return json_doc_clean_text(cut);
}

static json_t *encode_member(const void *place, enum member_type type)
{
    switch (type) {
    case MEMBER_INTEGER:
        return json_integer(*(const int64_t *)place);
    case MEMBER_NUMBER:
        return json_real(*(const double *)place);
    case MEMBER_FLAG:
        return json_boolean(*(const bool *)place);
    case MEMBER_TEXT:
        return encode_text(*(const char *const *)place);
    case MEMBER_JSON:
        break;
    }
    return json_incref(*(json_t *const *)place);
}

static void decode_member(json_t *value, void *place, enum member_type type)
{
    switch (type) {
    case MEMBER_INTEGER:
        *(int64_t *)place = json_integer_value(value);
        break;
    case MEMBER_NUMBER:
        *(double *)place = json_number_value(value);
        break;
    case MEMBER_FLAG:
        *(bool *)place = json_is_true(value);
        break;
    case MEMBER_TEXT:
        *(const char **)place = json_string_value(value);
        break;
    case MEMBER_JSON:
        *(json_t **)place = value;
        break;
    }
}

void message_encode(const struct message *message, struct buffer *frame)
{
    json_auto_t *document = json_pack("{ss}", "type", message_type_names[message->type]);
    const void *data = message->data ? message->data : "";

    for (const struct json_schema_field *field = bodies[message->type].schema->fields; field->name;
         field++) {
        const struct member *member = find_member(field->name);

        if (member)
            json_object_set_new_nocheck(
                document, member->key,
                encode_member((const char *)message + member->offset, member->type));
    }
    pack_write(document,
               &(struct pack_apart){bodies[message->type].has_data ? data : NULL,
                                    message->data_size, message->steps},
               frame);
}

/* Unknown keys are let go at once, since a message may wait for its turn. */
static void keep_members(struct message *message)
{
    json_auto_t *whole = message->held_document;

    message->held_document = json_array();
    for (const struct json_schema_field *field = bodies[message->type].schema->fields; field->name;
         field++) {
        const struct member *member = find_member(field->name);
        json_t *value = json_doc_at(whole, field->name);

        if (!member)
            continue;
        if (value && (member->type == MEMBER_TEXT || member->type == MEMBER_JSON))
            json_array_append(message->held_document, value);
        decode_member(value, (char *)message + member->offset, member->type);
    }
}

int message_decode(const void *frame, size_t size, struct message *message, struct error *err)
{
    struct pack_apart apart = {0};
    json_t *document = pack_read(frame, size, &apart, err);

    *message = (struct message){MESSAGE_UNKNOWN, .data = apart.data, .data_size = apart.data_size,
                                .steps = apart.steps, .held_document = document};
    if (!document)
        return -1;
    if (!json_doc_text(document, "type"))
        return FAIL(err, "the message has no type");

    const int type = text_index(message_type_names, json_doc_text(document, "type"));
    if (type < 0)
        return 0;
    message->type = (enum message_type)type;
    message->version = json_doc_integer(document, "version", PROTOCOL_VERSION);
    if (type == MESSAGE_HELLO && message->version != PROTOCOL_VERSION)
        return 0;
    if (json_schema_check(document, bodies[type].schema, message_type_names[type], err) < 0)
        return -1;
    if (bodies[type].has_data && !message->data)
        return FAIL(err, "%s.data: expected binary data", message_type_names[type]);
    if (!bodies[type].has_data) {
        message->data = NULL;
        message->data_size = 0;
    }
    if (!message_takes_steps(message->type))
        message->steps.count = 0;
    keep_members(message);
    return 0;
}

void message_free(struct message *message)
{
    json_decref(message->held_document);
    free(message->steps.items);
    if (message->held_data)
        message->release_data(message->held_data);
    *message = (struct message){.type = MESSAGE_UNKNOWN};
}

bool message_takes_steps(enum message_type type)
{
    return type == MESSAGE_HEARTBEAT || type == MESSAGE_PROGRESS || type == MESSAGE_LOG ||
           type == MESSAGE_RESULT || type == MESSAGE_RELEASE;
}

struct step_report message_step(const struct message *progress)
{
    struct step_report step = {progress->attempt, (int32_t)progress->sequence,
                               (int32_t)progress->trial, (int32_t)progress->case_index,
                               .latency_ns = progress->latency_ns};

    step_set_words(&step, progress->phase, progress->status);
    return step;
}

bool message_lists(const json_t *list, int64_t value)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_integer_value(json_array_get(list, i)) == value)
            return true;
    return false;
}
