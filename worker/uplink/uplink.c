#include "worker/uplink/uplink.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "proto/progress.h"

enum {
    NAME_BYTES_MAX = 64,
    SILENT_BEATS = 3,
    WARNING_GAP_MS = 60000,
    LINGER_MS = 1000,
    UNREAD_BYTES_MAX = 16 * CHUNK_BYTES,
    CATCHING_UP_MS = 3000, /* More patience, while a full window is under way. */
    HELLO_BYTES_PER_MS =
        10, /* The slowest link that a hello, which has no pieces, gets time for. */
    HANDSHAKE_EXTRA_MS = 2000,
    EXTRA_FIRST_MS = 250,
    DROPS_MAX = 64 /* From one address in one call, so that a flood cannot hold the loop. */
};

/* Each may last for hours, and is worth a line a minute. */
enum complaint {
    COMPLAINT_SILENCE,
    COMPLAINT_ADDRESS,
    COMPLAINT_REJECT,
    COMPLAINT_NONSENSE,
    COMPLAINT_TWIN,
    COMPLAINT_COUNT
};

struct uplink_socket {
    char *endpoint;
    struct link *link; /* NULL while it is closed. */
    bool ipv6;         /* The family that is tried, for a host name. */
};

/* The data of logs and results that the coordinator is not known to have read. */
struct unread {
    size_t bytes;
    size_t stamped_bytes; /* Of those, what went before the heartbeat with this stamp. */
    int64_t stamp;
    bool is_full;
};

struct uplink {
    const struct settings *settings;
    const struct link_keys *keys;
    const struct inventory *inventory;
    struct nonce session;
    char name[NAME_BYTES_MAX + 1];
    LIST(struct uplink_socket) lines;
    struct uplink_socket *joined; /* Then the only one that is open; or NULL. */
    struct steps waiting;         /* For a message to carry them. */
    bool announcing;
    bool expects_answer;
    int64_t heartbeat_ms;
    int64_t beat_at_ms;
    int64_t give_up_at_ms;
    int64_t hello_at_ms;
    int64_t hello_ms; /* What the last one takes on a slow link. */
    int64_t extra_ms; /* Of patience. It grows with each call that goes unanswered. */
    int64_t read_until_ms;
    struct unread unread;
    struct window send_window;
    struct window fetch_window;
    int64_t quiet_until_ms[COMPLAINT_COUNT];
};

struct uplink *uplink_new(const struct settings *settings, const struct link_keys *keys,
                          const struct inventory *inventory)
{
    struct uplink *uplink = xcalloc(1, sizeof(*uplink));

    *uplink = (struct uplink){settings,
                              keys,
                              inventory,
                              nonce_make(),
                              .heartbeat_ms = HEARTBEAT_MS,
                              .send_window = window_make(UNREAD_BYTES_MAX),
                              .fetch_window = window_make(CHUNK_BYTES)};
    uplink_readdress(uplink);
    return uplink;
}

static void close_line(struct uplink_socket *line, int linger_ms)
{
    link_close(line->link, linger_ms);
    line->link = NULL;
}

static void forget_lines(struct uplink *uplink, int linger_ms)
{
    EACH (line, uplink->lines) {
        close_line(line, linger_ms);
        free(line->endpoint);
    }
    uplink->lines.count = 0;
    uplink->joined = NULL;
}

void uplink_destroy(struct uplink *uplink)
{
    if (!uplink)
        return;
    forget_lines(uplink, uplink_send(uplink, &(struct message){MESSAGE_BYE}) ? LINGER_MS : 0);
    free(uplink->lines.items);
    free(uplink->waiting.items);
    free(uplink);
}

void uplink_readdress(struct uplink *uplink)
{
    forget_lines(uplink, 0);
    EACH (endpoint, uplink->settings->coordinators)
        *LIST_ADD(&uplink->lines) = (struct uplink_socket){xstrdup(*endpoint)};
    uplink->expects_answer = false;
    uplink->give_up_at_ms = 0;
    uplink->extra_ms = 0;
}

static void restart_patience(struct uplink *uplink)
{
    const int64_t beat_ms =
        uplink->heartbeat_ms > HEARTBEAT_MS ? uplink->heartbeat_ms : HEARTBEAT_MS;

    uplink->give_up_at_ms = clock_ms() + SILENT_BEATS * beat_ms;
}

/* A heartbeat's answer waits for all that went before it. */
static int64_t give_up_at_ms(const struct uplink *uplink)
{
    if (!uplink->joined)
        return uplink->give_up_at_ms + uplink->extra_ms;
    return uplink->give_up_at_ms + (uplink->unread.is_full ? CATCHING_UP_MS : 0) +
           (uplink->announcing ? uplink->hello_ms : 0);
}

static bool may_complain(struct uplink *uplink, enum complaint complaint)
{
    if (clock_ms() < uplink->quiet_until_ms[complaint])
        return false;
    uplink->quiet_until_ms[complaint] = clock_ms() + WARNING_GAP_MS;
    return true;
}

/* Calls every address at once, since only the leader answers, and any of the others may be silent
 * for ever. A line that is open stays so. */
static void seek(struct uplink *uplink)
{
    struct error err;

    EACH (line, uplink->lines) {
        if (!line->link)
            line->link = link_connect(line->endpoint, uplink->keys,
                                      uplink->settings->coordinator_key.items[0], line->ipv6, &err);
        if (!line->link && may_complain(uplink, COMPLAINT_ADDRESS))
            log_warning("%s", err.text);
    }
    uplink->joined = NULL;
    uplink->expects_answer = true;
    uplink->hello_at_ms = 0;
    uplink->heartbeat_ms = HEARTBEAT_MS;
    restart_patience(uplink);
    uplink_hurry(uplink);
}

static void on_welcome(struct uplink *uplink, struct uplink_socket *from,
                       const struct message *welcome)
{
    log_info("joined the coordinator at %s as %s", from->endpoint, welcome->name);
    EACH (line, uplink->lines)
        if (line != from)
            close_line(line, 0);
    uplink->joined = from;
    TEXT_COPY(uplink->name, welcome->name);
    uplink->heartbeat_ms = welcome->heartbeat_ms;
    uplink->quiet_until_ms[COMPLAINT_SILENCE] = 0;
    uplink->extra_ms = 0;
    uplink->unread = (struct unread){0};
    restart_patience(uplink);
    uplink_hurry(uplink);
}

static void on_reject(struct uplink *uplink, const struct uplink_socket *from, const char *reason)
{
    if (may_complain(uplink, COMPLAINT_REJECT))
        log_error("the coordinator at %s rejects this worker (reprise-worker " REPRISE_VERSION
                  ", protocol version %d): %s; trying on",
                  from->endpoint, PROTOCOL_VERSION, reason);
    uplink->joined = NULL;
    uplink->expects_answer = false;
}

/* A coordinator that repeats no stamp is taken to have read everything. */
static void on_alive(struct uplink *uplink, int64_t stamp)
{
    struct unread *unread = &uplink->unread;

    uplink->read_until_ms = stamp ? stamp : clock_ms();
    if (!unread->stamp || uplink->read_until_ms < unread->stamp)
        return;
    window_learn(&uplink->send_window, unread->is_full, clock_ms() - unread->stamp);
    *unread = (struct unread){unread->bytes - unread->stamped_bytes};
}

/* Returns whether the message is for the caller. */
static bool on_message(struct uplink *uplink, struct uplink_socket *from,
                       const struct message *message)
{
    if (uplink->joined)
        restart_patience(uplink);
    switch (message->type) {
    case MESSAGE_REJECT:
        on_reject(uplink, from, message->reason);
        return false;
    case MESSAGE_REJOIN:
        if (uplink->joined)
            seek(uplink);
        return false;
    case MESSAGE_WELCOME:
        uplink->announcing = false;
        /* Each hello that queued up while we connected is answered. */
        if (uplink->joined)
            return false;
        on_welcome(uplink, from, message);
        return true;
    case MESSAGE_ALIVE:
        on_alive(uplink, message->stamp);
        if (message->twin && may_complain(uplink, COMPLAINT_TWIN))
            log_warning("another live worker has the same keys as this one, and the coordinator "
                        "turns it away; is it a copy of this worker's folder?");
        return true;
    default:
        return true;
    }
}

static bool receive_from(struct uplink *uplink, struct uplink_socket *line, struct message *message)
{
    for (int drops = 0; line->link && drops < DROPS_MAX; drops++) {
        struct error err;
        const int received = link_receive(line->link, NULL, message, &err);

        if (received == 0)
            break;
        if (received > 0 && on_message(uplink, line, message))
            return true;
        if (received < 0 && may_complain(uplink, COMPLAINT_NONSENSE))
            log_warning("dropped a message from %s: %s", line->endpoint, err.text);
        message_free(message);
    }
    return false;
}

bool uplink_receive(struct uplink *uplink, struct message *message)
{
    EACH (line, uplink->lines)
        if (receive_from(uplink, line, message))
            return true;
    return false;
}

static void give_up(struct uplink *uplink)
{
    if (uplink->joined && may_complain(uplink, COMPLAINT_SILENCE))
        log_warning("the coordinator at %s fell silent; calling every address",
                    uplink->joined->endpoint);
    else if (uplink->expects_answer && may_complain(uplink, COMPLAINT_SILENCE))
        log_warning("no answer from %s%s: no coordinator leads, its key is another, or this "
                    "worker is not approved; trying on",
                    uplink->lines.items[0].endpoint,
                    uplink->lines.count > 1 ? " or any other address" : "");
    if (uplink->joined) {
        window_on_silence(&uplink->send_window);
        window_on_silence(&uplink->fetch_window);
    } else if (uplink->expects_answer) {
        const int64_t most_ms = HANDSHAKE_EXTRA_MS + uplink->hello_ms;
        const int64_t extra_ms = 2 * uplink->extra_ms + EXTRA_FIRST_MS;

        uplink->extra_ms = extra_ms < most_ms ? extra_ms : most_ms;
        EACH (line, uplink->lines)
            line->ipv6 = !line->ipv6;
    }
    /* A socket that was refused stays dead. */
    EACH (line, uplink->lines)
        close_line(line, 0);
    seek(uplink);
}

static void say_hello(struct uplink *uplink, const struct message *heartbeat)
{
    AUTO(buffer_free) struct buffer frame = {0};
    struct message hello = *heartbeat;

    hello.type = MESSAGE_HELLO;
    hello.version = PROTOCOL_VERSION;
    hello.session = uplink->session.text;
    hello.host = uplink->inventory->host;
    hello.boot = *uplink->inventory->boot ? uplink->inventory->boot : NULL;
    hello.software = "reprise-worker " REPRISE_VERSION;
    hello.slots = uplink->inventory->documents;
    EACH (line, uplink->lines)
        if (line->link)
            link_send(line->link, NULL, &hello);
    message_encode(&hello, &frame);
    uplink->hello_ms = (int64_t)frame.size / HELLO_BYTES_PER_MS;
    uplink->hello_at_ms = clock_ms() + uplink->hello_ms;
}

static void beat(struct uplink *uplink, struct message heartbeat)
{
    struct unread *unread = &uplink->unread;

    if ((!uplink->joined || uplink->announcing) && clock_ms() >= uplink->hello_at_ms)
        say_hello(uplink, &heartbeat);
    heartbeat.stamp = clock_ms();
    if (uplink_send(uplink, &heartbeat) && unread->bytes > 0 && !unread->stamp) {
        unread->stamp = heartbeat.stamp;
        unread->stamped_bytes = unread->bytes;
    }
    uplink->beat_at_ms = clock_ms() + uplink->heartbeat_ms;
}

void uplink_advance(struct uplink *uplink, const struct message *heartbeat)
{
    if (clock_ms() >= give_up_at_ms(uplink))
        give_up(uplink);
    if (clock_ms() >= uplink->beat_at_ms)
        beat(uplink, *heartbeat);
}

void uplink_announce(struct uplink *uplink)
{
    uplink->announcing = true;
    uplink->hello_at_ms = 0;
    uplink_hurry(uplink);
}

void uplink_hurry(struct uplink *uplink)
{
    uplink->beat_at_ms = 0;
}

struct log_subject uplink_subject(const struct uplink *uplink, int64_t job, int64_t attempt)
{
    return (struct log_subject){job, attempt, *uplink->name ? uplink->name : NULL};
}

const char *uplink_joined(const struct uplink *uplink)
{
    return uplink->joined ? uplink->joined->endpoint : NULL;
}

bool uplink_send(struct uplink *uplink, const struct message *message)
{
    if (!uplink->joined || !progress_send_with(uplink->joined->link, &uplink->waiting, message))
        return false;
    uplink->unread.bytes += message->data_size;
    return true;
}

size_t uplink_room(struct uplink *uplink, size_t left)
{
    struct unread *unread = &uplink->unread;
    const size_t window = uplink->send_window.bytes;
    const size_t chunk = left < CHUNK_BYTES ? left : CHUNK_BYTES;
    const size_t piece = chunk < window ? chunk : window;

    if (!uplink->joined)
        return 0;
    if (!unread->is_full && unread->bytes + piece > window) {
        unread->is_full = true;
        uplink_hurry(uplink);
    }
    return unread->is_full ? 0 : piece;
}

bool uplink_is_catching_up(const struct uplink *uplink)
{
    return uplink->joined && uplink->unread.is_full;
}

int64_t uplink_read_until_ms(const struct uplink *uplink)
{
    return uplink->read_until_ms;
}

struct window *uplink_fetch_window(struct uplink *uplink)
{
    return &uplink->fetch_window;
}

void uplink_tell_progress(struct uplink *uplink, const struct message *progress)
{
    progress_tell(uplink->joined ? uplink->joined->link : NULL, &uplink->waiting, progress);
}

void uplink_watch(struct uplink *uplink, struct loop *loop)
{
    loop_wake_at(loop, uplink->beat_at_ms);
    loop_wake_at(loop, give_up_at_ms(uplink));
    EACH (line, uplink->lines)
        if (line->link)
            link_watch(line->link, true, loop);
}
