#include "proto/link.h"

#include <czmq.h>

#include "common/base/clock.h"
#include "tests/unit/support/sample.h"

enum {
    PATIENCE_MS = 30000
};

struct coordinator {
    struct link *link;
    const char *endpoint;
    struct link_keys keys;
    struct link_keys worker; /* The one that it admits. */
    int refusals;
};

static struct link_keys make_keys(void)
{
    struct link_keys keys;
    struct error err;

    assert_done(link_keys_create(sample_path("key"), &err));
    assert_done(link_keys_load(sample_path("key"), &keys, &err));
    return keys;
}

static bool admits(void *context, const char *key)
{
    struct coordinator *coordinator = context;
    const bool known = text_equal(key, coordinator->worker.public_key.text);

    coordinator->refusals += !known;
    return known;
}

static void close_link(void *link)
{
    link_close(link, 0);
}

static struct coordinator *start(void)
{
    struct coordinator *coordinator = arena_calloc(sample_arena(), 1, sizeof(*coordinator));
    char *endpoint = sample_text("ipc://%s", sample_path("socket"));
    struct error err;

    *coordinator = (struct coordinator){NULL, endpoint, make_keys(), make_keys()};
    coordinator->link =
        link_listen(&(struct strings){&endpoint, 1}, &coordinator->keys, admits, coordinator, &err);
    assert_done(MADE(arena_take_with(sample_arena(), coordinator->link, close_link)));
    return coordinator;
}

static struct link *say_hello(const struct coordinator *coordinator, const struct link_keys *keys)
{
    struct error err;
    struct link *link =
        link_connect(coordinator->endpoint, keys, coordinator->keys.public_key.text, false, &err);

    assert_done(MADE(arena_take_with(sample_arena(), link, close_link)));
    assert_true(
        link_send(link, NULL, &(struct message){MESSAGE_HEARTBEAT, .attempts = sample_json("[]")}));
    return link;
}

static void wait_a_moment(int64_t since_ms)
{
    assert_true(clock_ms() - since_ms < PATIENCE_MS);
    clock_sleep_ms(1);
}

/* The type of the next message, or why it was dropped. */
static const char *receive(struct link *link, struct sender *sender)
{
    for (const int64_t since_ms = clock_ms();; wait_a_moment(since_ms)) {
        AUTO(message_free) struct message message = {0};
        struct error err;

        if (sender)
            link_admit(link);
        const int got = link_receive(link, sender, &message, &err);
        if (got != 0)
            return sample_text("%s", got < 0 ? err.text : message_type_names[message.type]);
    }
}

TEST(a_worker_is_known_by_its_key_and_answered_by_its_route)
{
    const struct coordinator *coordinator = start();
    struct link *worker = say_hello(coordinator, &coordinator->worker);
    const struct message blob = {MESSAGE_BLOB, .digest = sample_text("%s", digest_of("", 0).text),
                                 .data = sample_repeat("x", CHUNK_BYTES), .data_size = CHUNK_BYTES};
    struct sender sender;

    assert_string_equal(receive(coordinator->link, &sender), "heartbeat");
    assert_string_equal(sender.key.text, coordinator->worker.public_key.text);
    assert_false(link_send(coordinator->link, &(struct route){1, "?"}, &blob));
    assert_true(link_send(coordinator->link, &sender.route, &blob));
    assert_string_equal(receive(worker, NULL), "blob");
}

TEST(an_unknown_key_is_refused)
{
    struct coordinator *coordinator = start();
    const struct link_keys stranger = make_keys();
    struct sender sender;

    say_hello(coordinator, &stranger);
    for (const int64_t since_ms = clock_ms(); !coordinator->refusals; wait_a_moment(since_ms))
        link_admit(coordinator->link);
    assert_true(link_send(say_hello(coordinator, &coordinator->worker), NULL,
                          &(struct message){MESSAGE_BYE}));
    assert_string_equal(receive(coordinator->link, &sender), "heartbeat");
    assert_string_equal(sender.key.text, coordinator->worker.public_key.text);
    assert_string_equal(receive(coordinator->link, &sender), "bye");
}

TEST(a_deferred_connection_keeps_its_messages_and_an_older_one_loses_them)
{
    const struct coordinator *coordinator = start();
    struct link *worker = say_hello(coordinator, &coordinator->worker);
    AUTO(loop_close) struct loop loop = {0};
    struct sender sender;

    /* Nothing says when the handshake has begun to wait, so it is given many turns. */
    for (int turn = 0; turn < 100; turn++, clock_sleep_ms(1))
        link_defer(coordinator->link);
    assert_string_equal(receive(coordinator->link, &sender), "heartbeat");

    assert_true(link_send(worker, NULL, &(struct message){MESSAGE_BYE}));
    for (const int64_t since_ms = clock_ms();; wait_a_moment(since_ms)) {
        loop.wake_ms = INT64_MAX;
        link_admit(coordinator->link);
        link_watch(coordinator->link, true, &loop);
        if (loop.wake_ms == 0)
            break;
    }
    link_defer(coordinator->link);
    assert_true(link_send(worker, NULL, &(struct message){MESSAGE_REJOIN}));
    assert_string_equal(receive(coordinator->link, &sender), "rejoin");
}

static void close_socket(void *socket)
{
    zsock_destroy(&(zsock_t *){socket});
}

TEST(extra_frames_and_a_frame_past_the_limit_are_dropped)
{
    static const char bye[] = "\x81\xa4type\xa3"
                              "bye";
    const struct coordinator *coordinator = start();
    zsock_t *raw = arena_take_with(sample_arena(), zsock_new(ZMQ_DEALER), close_socket);
    struct sender sender;

    zsock_set_curve_publickey(raw, coordinator->worker.public_key.text);
    zsock_set_curve_secretkey(raw, coordinator->worker.secret_key.text);
    zsock_set_curve_serverkey(raw, coordinator->keys.public_key.text);
    assert_false(zsock_connect(raw, "%s", coordinator->endpoint));
    assert_false(zstr_sendx(raw, bye, bye, bye, NULL));
    assert_false(zstr_send(raw, sample_repeat("x", FRAME_BYTES_MAX + 1)));
    assert_false(zstr_send(raw, sample_repeat("x", FRAME_BYTES_MAX)));
    assert_false(zstr_send(raw, bye));
    assert_contains(receive(coordinator->link, &sender), "must be one frame");
    assert_contains(receive(coordinator->link, &sender), "at most 1 MiB");
    assert_contains(receive(coordinator->link, &sender), "not one whole msgpack value");
    assert_string_equal(receive(coordinator->link, &sender), "bye");
}

TEST(a_coordinator_can_listen_again_at_once)
{
    const struct link_keys keys = make_keys();
    struct error err;

    for (int round = 0; round < 100; round++) {
        char *endpoint = sample_text("ipc://%s-%d", sample_path("socket"), round);
        struct link *link = link_listen(&(struct strings){&endpoint, 1}, &keys, admits, NULL, &err);

        assert_done(MADE(link));
        link_close(link, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(a_worker_is_known_by_its_key_and_answered_by_its_route),
        RUN(an_unknown_key_is_refused),
        RUN(a_deferred_connection_keeps_its_messages_and_an_older_one_loses_them),
        RUN(extra_frames_and_a_frame_past_the_limit_are_dropped),
        RUN(a_coordinator_can_listen_again_at_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
