#include "worker/uplink/uplink.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "proto/progress.h"

enum {
    NAME_BYTES_MAX = 64,
    SILENT_BEATS = 3,
    WARNING_GAP_MS = 60000,
    LINGER_MS = 1000,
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
    int64_t quiet_until_ms[COMPLAINT_COUNT];
};

struct uplink *uplink_new(const struct settings *settings, const struct link_keys *keys,
                          const struct inventory *inventory)
{
    struct uplink *uplink = xcalloc(1, sizeof(*uplink));

    *uplink =
        (struct uplink){settings, keys, inventory, nonce_make(), .heartbeat_ms = HEARTBEAT_MS};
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
}

static void restart_patience(struct uplink *uplink)
{
    const int64_t beat_ms =
        uplink->heartbeat_ms > HEARTBEAT_MS ? uplink->heartbeat_ms : HEARTBEAT_MS;

    uplink->give_up_at_ms = clock_ms() + SILENT_BEATS * beat_ms;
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
                                      uplink->settings->coordinator_key.items[0], &err);
        if (!line->link && may_complain(uplink, COMPLAINT_ADDRESS))
            log_warning("%s", err.text);
    }
    uplink->joined = NULL;
    uplink->expects_answer = true;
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
    /* A socket that was refused stays dead. */
    EACH (line, uplink->lines)
        close_line(line, 0);
    seek(uplink);
}

static void beat(struct uplink *uplink, const struct message *heartbeat)
{
    struct message hello = *heartbeat;

    hello.type = MESSAGE_HELLO;
    hello.version = PROTOCOL_VERSION;
    hello.session = uplink->session.text;
    hello.host = uplink->inventory->host;
    hello.boot = *uplink->inventory->boot ? uplink->inventory->boot : NULL;
    hello.software = "reprise-worker " REPRISE_VERSION;
    hello.slots = uplink->inventory->documents;
    EACH (line, uplink->lines)
        if (line->link && (!uplink->joined || uplink->announcing))
            link_send(line->link, NULL, &hello);
    uplink_send(uplink, heartbeat);
    uplink->beat_at_ms = clock_ms() + uplink->heartbeat_ms;
}

void uplink_advance(struct uplink *uplink, const struct message *heartbeat, struct loop *loop)
{
    if (clock_ms() >= uplink->give_up_at_ms)
        give_up(uplink);
    if (clock_ms() >= uplink->beat_at_ms)
        beat(uplink, heartbeat);
    loop_wake_at(loop, uplink->beat_at_ms);
    loop_wake_at(loop, uplink->give_up_at_ms);
}

void uplink_announce(struct uplink *uplink)
{
    uplink->announcing = true;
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
    /* Heartbeats queue behind it, and their answers come that much later. */
    uplink->give_up_at_ms += (int64_t)(message->data_size / UPLINK_BYTES_PER_MS);
    return true;
}

void uplink_tell_progress(struct uplink *uplink, const struct message *progress)
{
    progress_tell(uplink->joined ? uplink->joined->link : NULL, &uplink->waiting, progress);
}

void uplink_watch(struct uplink *uplink, struct loop *loop)
{
    EACH (line, uplink->lines)
        if (line->link)
            link_watch(line->link, true, loop);
}
