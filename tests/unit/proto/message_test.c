#include "proto/message.h"

#include <string.h>

#include "proto/pack.h"
#include "tests/unit/support/sample.h"

#define DIGEST "'sha256:0000000000000000000000000000000000000000000000000000000000000000'"
#define FRAME(bytes)             \
    {                            \
        bytes, sizeof(bytes) - 1 \
    }

/* One of each type, with every key that docs/reference/protocol.md gives it. */
static const struct example {
    const char *map;
    const char *data;
} examples[MESSAGE_UNKNOWN] = {
    {"{'type': 'hello', 'left_ms': 5, 'stopping': false, 'lifetime': 'rental',"
     " 'version': 1, 'session': 's', 'host': 'h', 'boot': 'b', 'software': 'é',"
     " 'slots': [{'index': 0, 'clocks': null, 'x': [-1, 0.5, true]}], 'attempts': [3]}"},
    {"{'type': 'heartbeat', 'stamp': 9, 'left_ms': 5, 'stopping': true,"
     " 'attempts': [1, 5000000000], 'paused': [0], 'reasons': ['r'], 'ahead': [7, 1]}"},
    {"{'type': 'fetch', 'digest': " DIGEST ", 'offset': 524288, 'limit': 2048}"},
    {"{'type': 'progress', 'attempt': 1, 'sequence': 2, 'phase': 'case', 'trial': 3, 'case': 4,"
     " 'status': 'passed', 'latency_ns': 5.5}"},
    {"{'type': 'log', 'attempt': 1, 'offset': 2}", "\xff\n"},
    {"{'type': 'result', 'attempt': 1, 'offset': 2, 'total': 3}", "x"},
    {"{'type': 'release', 'attempt': 1, 'reason': 'r', 'fault': true}"},
    {"{'type': 'bye'}"},
    {"{'type': 'enrol', 'name': 'n', 'link_key': '0000000000000000000000000000000000000000', "
     "'hardware': ['h'],"
     " 'signing_key': '0000000000000000000000000000000000000000000000000000000000000000'}"},
    {"{'type': 'retire'}"},
    {"{'type': 'welcome', 'version': 1, 'name': 'n', 'heartbeat_ms': 2, 'lease_ms': 3, 'packed': "
     "true}"},
    {"{'type': 'reject', 'reason': 'r'}"},
    {"{'type': 'rejoin'}"},
    {"{'type': 'alive', 'stamp': 9, 'resumes': 2, 'twin': true}"},
    {"{'type': 'job', 'order': {'attempt': 1, 'records': []}}"},
    {"{'type': 'blob', 'digest': " DIGEST ", 'offset': 1, 'total': 2}", "x"},
    {"{'type': 'cancel', 'attempt': 1, 'reason': 'r'}"},
    {"{'type': 'ack', 'attempt': 1}"},
    {"{'type': 'refuse', 'attempt': 1, 'reason': 'r'}"},
    {"{'type': 'enrolled', 'name': 'n'}"},
};

static struct buffer frame_of(enum message_type type, const char *edits)
{
    const struct example *example = &examples[type];
    struct buffer frame = {0};

    pack_write(sample_edit(sample_json(example->map), edits),
               &(struct pack_apart){example->data, example->data ? strlen(example->data) : 0},
               &frame);
    arena_take(sample_arena(), frame.data);
    return frame;
}

/* The message's type, or -1. The frame is copied so that ASan sees a read past its end. */
static int type_of(struct buffer frame, struct error *err)
{
    AUTO_FREE char *exact = memcpy(xcalloc(frame.size, 1), frame.data, frame.size);
    AUTO(message_free) struct message message;

    return message_decode(exact, frame.size, &message, err) < 0 ? -1 : (int)message.type;
}

TEST(every_message_survives_decoding_and_encoding)
{
    for (enum message_type type = 0; type < MESSAGE_UNKNOWN; type++) {
        const struct buffer frame = frame_of(type, "from_a_later_version={'a': [1]}");
        AUTO(message_free) struct message message;
        AUTO(buffer_free) struct buffer again = {0};
        struct pack_apart apart = {0};
        struct error err;

        assert_done(message_decode(frame.data, frame.size, &message, &err));
        assert_int_equal(message.type, type);
        message_encode(&message, &again);
        const json_t *map = sample_take(pack_read(again.data, again.size, &apart, &err));
        assert_string_equal(sample_canonical(map),
                            sample_canonical(sample_edit(sample_json(examples[type].map),
                                                         apart.data ? "data=null" : "")));
        assert_int_equal(apart.data_size, examples[type].data ? strlen(examples[type].data) : 0);
        if (apart.data)
            assert_memory_equal(apart.data, examples[type].data, apart.data_size);
    }
}

static struct buffer frame_with_values(size_t count)
{
    json_auto_t *map = json_pack("{ss s[]}", "type", "bye", "later");
    struct buffer frame = {0};

    for (size_t values = 5; values < count; values++)
        json_array_append_new(json_object_get(map, "later"), json_true());
    pack_write(map, &(struct pack_apart){0}, &frame);
    arena_take(sample_arena(), frame.data);
    return frame;
}

TEST(a_frame_has_a_limit_on_its_values)
{
    struct error err;

    assert_int_equal(type_of(frame_with_values(PACK_VALUES_MAX), &err), MESSAGE_BYE);
    assert_int_equal(type_of(frame_with_values(PACK_VALUES_MAX + 1), &err), -1);
    assert_contains(err.text, "limit of 131072 values");
}

TEST(an_empty_chunk_still_has_its_data)
{
    AUTO(buffer_free) struct buffer frame = {0};
    struct error err;

    message_encode(&(struct message){MESSAGE_LOG, .attempt = 1}, &frame);
    assert_done(type_of(frame, &err));
}

TEST(a_long_reason_is_cut_so_that_its_message_arrives)
{
    AUTO(buffer_free) struct buffer frame = {0};
    struct error err;

    message_encode(
        &(struct message){MESSAGE_RELEASE, .attempt = 1, .reason = sample_repeat("x", 4097)},
        &frame);
    assert_done(type_of(frame, &err));
}

TEST(what_a_later_version_adds_is_no_error)
{
    /* An extension, a key that is not text, and a number that is not finite. */
    static const struct buffer odd = FRAME("\x84\xa4type\xa3"
                                           "bye\xa1x\xd4\1\1\7\7\xa1y\xca\x7f\x80\0\0");
    struct error err;

    assert_int_equal(type_of(odd, &err), MESSAGE_BYE);
    assert_int_equal(type_of(frame_of(MESSAGE_ACK, "type='later'"), &err), MESSAGE_UNKNOWN);
    assert_int_equal(type_of(frame_of(MESSAGE_HELLO, "version=2; host="), &err), MESSAGE_HELLO);
    assert_int_equal(type_of(frame_of(MESSAGE_HEARTBEAT, "paused=null"), &err), MESSAGE_HEARTBEAT);
}

TEST(a_malformed_message_is_refused)
{
    static const struct buffer broken[] = {
        FRAME("\xdd\xff\xff\xff\xff"), /* It declares 2^32 values. */
        FRAME("\xdf\xff\xff\xff\xff"),
        FRAME("\x81\xa1x\xc6\xff\xff\xff\xff"),
        FRAME(""),
        FRAME("\x80\x80"),
        FRAME("\x81\xa1x\xc1"),
    };
    char *deep = sample_text("\x81\1%s\1", sample_repeat("\x91", 100000));
    struct error err;

    EACH (frame, ROWS(broken))
        assert_refused(type_of(*frame, &err), "not one whole msgpack value");
    assert_refused(type_of((struct buffer){deep, strlen(deep)}, &err), "not one whole");
    assert_refused(type_of((struct buffer)FRAME("\x90"), &err), "not a msgpack map");
    assert_refused(type_of(frame_of(MESSAGE_ACK, "type="), &err), "no type");
    assert_refused(type_of(frame_of(MESSAGE_ACK, "attempt='1'"), &err), "ack.attempt");
    assert_refused(type_of(frame_of(MESSAGE_HELLO, "host=''"), &err), "hello.host");
    assert_refused(type_of(frame_of(MESSAGE_ACK, "type='log'; offset=0; data='x'"), &err),
                   "expected binary data");
}

TEST(a_cut_frame_is_refused_and_a_damaged_one_never_crashes)
{
    uint64_t seed = 1;
    int accepted = 0;
    struct error err;

    for (enum message_type type = 0; type < MESSAGE_UNKNOWN; type++) {
        const struct buffer frame = frame_of(type, "");

        for (size_t size = 0; size < frame.size; size++)
            assert_refused(type_of((struct buffer){frame.data, size}, &err), "not one whole");
        for (int round = 0; round < 1000; round++) {
            AUTO_FREE char *damaged = xmemdup(frame.data, frame.size);

            for (int i = 0; i <= round % 3; i++) {
                const size_t at = (sample_random(&seed) * frame.size) >> 32;

                damaged[at] = (char)sample_random(&seed);
            }
            accepted += type_of((struct buffer){damaged, frame.size}, &err) >= 0;
        }
    }
    /* Otherwise the damage never gets past the first check. */
    assert_true(accepted > 500);
}

#define STEP "[7, 2, 'case', 3, 4, 'passed', 5.5, 'later']"

TEST(steps_travel_in_other_messages)
{
    const struct buffer frame = frame_of(MESSAGE_RESULT, "steps=[" STEP "]");
    AUTO(message_free) struct message message;
    AUTO(message_free) struct message again;
    AUTO(buffer_free) struct buffer written = {0};
    struct error err;

    assert_done(message_decode(frame.data, frame.size, &message, &err));
    message_encode(&message, &written);
    assert_done(message_decode(written.data, written.size, &again, &err));
    assert_int_equal(again.steps.count, 1);

    const struct step_report *step = again.steps.items;
    assert_string_equal(sample_text("%d %d %s %d %d %s %g", (int)step->attempt, step->sequence,
                                    step->phase, step->trial, step->case_index, step->status,
                                    step->latency_ns),
                        "7 2 case 3 4 passed 5.5");
}

TEST(steps_have_limits)
{
    static const char *const edits[] = {
        "steps=1",      "steps.0=[7, 2]", "steps.0.0=0",    "steps.0.1=100001", "steps.0.2=''",
        "steps.0.3=-1", "steps.0.4=0.5",  "steps.0.5=true", "steps.0.6=-1",     "steps.0.6=2e15",
    };
    AUTO(buffer_free) struct buffer list = {0};
    struct error err;

    EACH (edit, ROWS(edits))
        assert_refused(
            type_of(frame_of(MESSAGE_HEARTBEAT, sample_text("steps=[" STEP "]; %s", *edit)), &err),
            "steps");
    for (int i = 0; i < MESSAGE_STEPS_MAX; i++)
        buffer_join(&list, ",", STEP);
    assert_int_equal(type_of(frame_of(MESSAGE_LOG, sample_text("steps=[%s]", list.data)), &err),
                     MESSAGE_LOG);
    assert_refused(
        type_of(frame_of(MESSAGE_LOG, sample_text("steps=[%s," STEP "]", list.data)), &err),
        "at most 256");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(every_message_survives_decoding_and_encoding),
        RUN(a_frame_has_a_limit_on_its_values),
        RUN(an_empty_chunk_still_has_its_data),
        RUN(a_long_reason_is_cut_so_that_its_message_arrives),
        RUN(what_a_later_version_adds_is_no_error),
        RUN(a_malformed_message_is_refused),
        RUN(a_cut_frame_is_refused_and_a_damaged_one_never_crashes),
        RUN(steps_travel_in_other_messages),
        RUN(steps_have_limits),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
