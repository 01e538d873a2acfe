#include "tests/sim/delivery/workers.h"

#include <string.h>

#include "tests/sim/delivery/checks.h"
#include "tests/sim/delivery/fixtures.h"
#include "tests/sim/delivery/network.h"
#include "tests/sim/delivery/tables.h"
#include "tests/sim/delivery/tally.h"

enum {
    HELD_MAX = 32,
    RECONNECT_MS = 3000,
    REPEAT_MS = 2000,
};

enum stage {
    STAGE_FREE,
    STAGE_WAITING,
    STAGE_RUNNING,
    STAGE_SPOOLED
};

struct held {
    enum stage stage;
    int package;
    int64_t due_ms; /* Of its next fetch, the end of its trials, or its next delivery. */
    int64_t deadline_ms;
    struct model_result result;
};

/* Its times are by its own clock. */
static struct model {
    int index;
    int starts;
    int coordinator;
    int used; /* Of `held`, at most. */
    int64_t offset_ms;
    int64_t wake_ms; /* By the world's. */
    int64_t heard_ms;
    int64_t beat_ms;
    int64_t paused_until_ms[WORKER_SLOTS_MAX];
    struct held held[HELD_MAX];
    bool up;
    bool welcomed;
    bool cached[PACKAGES];
    bool seen[ATTEMPTS_MAX + 1];
} models[WORKERS_MAX];

#define EACH_HELD(entry, model)                                                          \
    for (struct held * (entry) = (model)->held; (entry) < (model)->held + (model)->used; \
         (entry)++)                                                                      \
        if ((entry)->stage != STAGE_FREE)

static int64_t now_ms(const struct model *model)
{
    return world.now_ms + model->offset_ms;
}

static struct held *find(struct model *model, int64_t attempt)
{
    EACH_HELD (held, model)
        if (held->result.attempt == attempt)
            return held;
    return NULL;
}

static void beat(struct model *model)
{
    static const char *const sessions[] = {"s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7"};
    const struct host_shape *shape = &world.workers[model->index];
    json_auto_t *attempts = json_array();
    json_auto_t *slots = json_array();
    json_auto_t *ahead = shape->ahead > 1 ? json_array() : NULL;

    EACH_HELD (held, model)
        json_array_append_new(attempts, json_integer(held->result.attempt));
    for (int slot = 0; slot < shape->slots; slot++)
        if (!model->welcomed)
            json_array_append(slots, fixtures_slot(model->index, slot)->document);
        else if (now_ms(model) < model->paused_until_ms[slot])
            json_array_append_new(slots, json_integer(slot));
    for (int slot = 0; ahead && slot < shape->slots; slot++)
        json_array_append_new(ahead, json_integer(chance(800) ? shape->ahead : 1));
    network_send(model->index,
                 model->welcomed
                     ? (struct message){MESSAGE_HEARTBEAT, .attempts = attempts, .paused = slots,
                                        .ahead = ahead}
                     : (struct message){MESSAGE_HELLO, PROTOCOL_VERSION, .host = shape->host,
                                        .session = sessions[model->starts % 8], .slots = slots,
                                        .attempts = attempts, .ahead = ahead});
    model->beat_ms = now_ms(model) + (model->welcomed ? HEARTBEAT_MS : REPEAT_MS);
}

static void connect_to(struct model *model, int coordinator)
{
    model->coordinator = coordinator % world.coordinator_count;
    model->welcomed = false;
    model->heard_ms = model->beat_ms = now_ms(model);
    network_connect(model->index, model->coordinator);
}

static void release(struct model *model, struct held *held, bool fault)
{
    network_send(model->index, (struct message){MESSAGE_RELEASE, .attempt = held->result.attempt,
                                                .fault = fault, .reason = "handed back"});
    held->stage = STAGE_FREE;
}

static void start_trials(struct model *model, struct held *held)
{
    const int trial_ms = world.packages[held->package].trial_ms;

    if (world.weather == WEATHER_SICK_WORKER ? model->index == 0
                                             : world.faulty && chance(world.loss_permille)) {
        release(model, held, true);
        return;
    }
    held->stage = STAGE_RUNNING;
    held->due_ms = now_ms(model) + draw_between(trial_ms / 2, trial_ms);
    network_send(model->index, (struct message){MESSAGE_PROGRESS, .attempt = held->result.attempt,
                                                .sequence = 1, .phase = "started", .trial = 1});
}

static void end_trials(struct model *model, struct held *held)
{
    const enum nature own = world.workers[model->index].nature;

    EACH_RECORD (record, held->result.records) {
        const enum nature usual = own != NATURE_TRUE ? own : world.natures[record];

        held->result.natures[record] = (uint8_t)(chance(850) ? (int)usual : draw(NATURE_INCORRECT));
    }
    held->result.serial = draw(1 << 30);
    if (world.faulty && chance(world.loss_permille / 2)) {
        tally(TALLY_BAD_RESULT);
        held->result.key = 0;
    }
    held->stage = STAGE_SPOOLED;
    held->due_ms = now_ms(model);
}

static void deliver(struct model *model, struct held *held)
{
    const size_t size = sizeof(held->result);
    const size_t chunk = chance(200) ? size / 2 : size;

    for (size_t offset = 0; offset < size; offset += chunk)
        network_send(model->index,
                     (struct message){MESSAGE_RESULT, .attempt = held->result.attempt,
                                      .offset = (int64_t)offset, .total = (int64_t)size,
                                      .data = (const char *)&held->result + offset,
                                      .data_size = chunk});
    held->due_ms = now_ms(model) + REPEAT_MS;
}

/* A slot runs its attempts one at a time, in the order of their ids. */
static void run_slot(struct model *model, int slot)
{
    struct held *next = NULL;

    EACH_HELD (held, model) {
        if (held->result.slot != slot || held->stage == STAGE_SPOOLED)
            continue;
        if (held->stage == STAGE_RUNNING)
            return;
        if (!next || held->result.attempt < next->result.attempt)
            next = held;
    }
    if (next && now_ms(model) < model->paused_until_ms[slot])
        release(model, next, false);
    else if (next && model->cached[next->package])
        start_trials(model, next);
    if (next && next->stage == STAGE_FREE)
        model->wake_ms = world.now_ms + 1;
}

static void tend(struct model *model, struct held *held)
{
    if (held->stage != STAGE_SPOOLED && now_ms(model) >= held->deadline_ms)
        release(model, held, true);
    if (now_ms(model) < held->due_ms)
        return;
    if (held->stage == STAGE_RUNNING && world.packages[held->package].deadly) {
        worker_crash(model->index, 500);
        return;
    }
    if (held->stage == STAGE_RUNNING)
        end_trials(model, held);
    held->due_ms = now_ms(model) + REPEAT_MS;
    if (held->stage == STAGE_SPOOLED && model->welcomed)
        deliver(model, held);
    if (held->stage == STAGE_WAITING && !model->cached[held->package])
        network_send(
            model->index,
            (struct message){MESSAGE_FETCH, .digest = fixtures.packages[held->package].text});
}

static void wake_by(struct model *model, int64_t own_ms)
{
    if (own_ms - model->offset_ms < model->wake_ms)
        model->wake_ms = own_ms - model->offset_ms;
}

void worker_step(int index)
{
    struct model *model = &models[index];

    model->wake_ms = NEVER;
    if (!model->up) {
        model->up = true;
        model->starts++;
        connect_to(model, draw(world.coordinator_count));
    }
    if (now_ms(model) >= model->heard_ms + RECONNECT_MS)
        connect_to(model, model->coordinator + 1);
    if (now_ms(model) >= model->beat_ms)
        beat(model);
    EACH_HELD (held, model)
        if (model->up)
            tend(model, held);
    if (!model->up)
        return;
    for (int slot = 0; slot < world.workers[index].slots; slot++)
        run_slot(model, slot);
    wake_by(model, model->beat_ms);
    wake_by(model, model->heard_ms + RECONNECT_MS);
    EACH_HELD (held, model)
        wake_by(model, held->due_ms);
}

static void take_job(struct model *model, const json_t *order)
{
    const int64_t attempt = json_doc_integer(order, "attempt", 0);
    struct held *held = model->held;

    if (attempt > ATTEMPTS_MAX || model->seen[attempt] || find(model, attempt))
        return;
    model->seen[attempt] = true;
    while (held < model->held + HELD_MAX - 1 && held->stage != STAGE_FREE)
        held++;
    if (held->stage != STAGE_FREE)
        fail("worker %d was given more than %d attempts", model->index + 1, HELD_MAX);
    model->used += held == model->held + model->used;
    memset(held, 0, sizeof(*held)); /* A result's padding is among its bytes. */
    held->stage = STAGE_WAITING;
    held->package = fixtures_package(json_doc_text(order, "solution"));
    held->deadline_ms = now_ms(model) + json_doc_integer(order, "deadline_ms", 0);
    held->result.key = (uint8_t)(model->index + 1);
    held->result.worker = (uint8_t)model->index;
    held->result.slot = (uint8_t)json_doc_integer(order, "slot", 0);
    held->result.records = (uint8_t)fixtures_records(json_doc_at(order, "records"));
    held->result.attempt = (int32_t)attempt;
    TEXT_COPY(held->result.nonce.text, json_doc_text(order, "nonce"));
}

void worker_receive(int index, const struct message *message)
{
    struct model *model = &models[index];
    struct held *held = find(model, message->attempt);

    if (!model->up)
        return;
    model->heard_ms = now_ms(model);
    if (message->type == MESSAGE_ALIVE)
        return;
    model->wake_ms = world.now_ms;
    if (message->type == MESSAGE_WELCOME || message->type == MESSAGE_REJOIN) {
        model->welcomed = message->type == MESSAGE_WELCOME;
        model->beat_ms = now_ms(model);
    } else if (message->type == MESSAGE_JOB) {
        take_job(model, message->order);
    } else if (message->type == MESSAGE_BLOB) {
        model->cached[fixtures_package(message->digest)] = true;
    } else if (held && (message->type == MESSAGE_CANCEL) == (held->stage != STAGE_SPOOLED)) {
        /* A cancel drops all but a result, which only an answer does. */
        held->stage = STAGE_FREE;
    }
}

void worker_crash(int index, int64_t down_ms)
{
    struct model *model = &models[index];

    TRACE("w%d is down for %d ms", index + 1, (int)down_ms);
    EACH_HELD (held, model) {
        if (held->stage == STAGE_SPOOLED)
            tally(TALLY_SPOOLED);
        else
            held->stage = STAGE_FREE;
    }
    memset(model->seen, 0, sizeof(model->seen));
    model->up = false;
    model->wake_ms = world.now_ms + down_ms;
}

void worker_stop(int index, int64_t down_ms)
{
    EACH_HELD (held, &models[index])
        if (held->stage != STAGE_SPOOLED)
            release(&models[index], held, false);
    if (models[index].up)
        network_send(index, (struct message){MESSAGE_BYE});
    worker_crash(index, down_ms);
}

void worker_jump(int index, int64_t span_ms)
{
    models[index].offset_ms += span_ms;
    if (models[index].up)
        models[index].wake_ms = world.now_ms;
}

bool worker_hang(int index)
{
    EACH_HELD (held, &models[index]) {
        if (held->stage == STAGE_RUNNING) {
            held->due_ms = held->deadline_ms = NEVER / 2;
            return true;
        }
    }
    return false;
}

bool workers_hang(void)
{
    for (int i = 0; i < world.worker_count; i++)
        EACH_HELD (held, &models[i])
            if (held->stage == STAGE_RUNNING && held->due_ms == NEVER / 2)
                return true;
    return false;
}

void worker_pause(int index, int slot, int64_t span_ms)
{
    models[index].paused_until_ms[slot] = now_ms(&models[index]) + span_ms;
}

void workers_start(void)
{
    for (int i = 0; i < world.worker_count; i++)
        models[i] = (struct model){i, .wake_ms = world.now_ms + draw(500)};
}

int64_t worker_due_ms(int index)
{
    return models[index].wake_ms;
}

bool worker_has_started(int index, int64_t attempt)
{
    const struct held *held = find(&models[index], attempt);

    return held && held->stage != STAGE_WAITING;
}

bool worker_is_empty(int index)
{
    EACH_HELD (held, &models[index])
        return false;
    return true;
}

const struct model_result *worker_result(int index, int64_t attempt)
{
    const struct held *held = find(&models[index], attempt);

    return held && held->stage == STAGE_SPOOLED ? &held->result : NULL;
}
