/* Answers the inquiries, and so proves devices and raises doubts. */
#include "coordinator/schedule/trust.h"

/* Each device has at most one such decision in a turn. */
static struct decision *set_device(struct turn *turn, const struct device_state *device)
{
    EACH (decision, turn->decisions)
        if (decision->kind == DECISION_SET_DEVICE && decision->device.state == device)
            return decision;
    return turn_add(turn, (struct decision){DECISION_SET_DEVICE, .device = {device}});
}

/* A device that nothing has checked so far may still earn a better title. */
static void prove(struct turn *turn, struct device_state *device, enum trust trust,
                  const struct inquiry_answer *answer)
{
    if (device->trust >= TRUST_AGREED || device->trust >= trust)
        return;

    struct decision *decision = set_device(turn, device);
    decision->device.proven_now |= device->trust == TRUST_UNPROVEN;
    decision->device.proof = answer;
    device->trust = trust;
}

static void raise_doubt(struct turn *turn, struct doubt doubt, const struct inquiry_answer *answer)
{
    doubt.cause = answer->cause;
    *LIST_ADD(&turn->fleet->doubts) = doubt;
    fleet_apply_doubts(turn->fleet);
    turn_add(turn, (struct decision){DECISION_RAISE_DOUBT, .doubt = {doubt, answer}});
}

static bool has_measured_peer(const struct fleet *fleet, const struct device_state *device,
                              struct text_list names)
{
    for (const struct device_state *other = fleet->devices; other; other = other->hh.next)
        if (other != device && other->measured && !other->doubted &&
            text_list_has(names, other->name))
            return true;
    return false;
}

/* Nothing says that a pilot or a rental will come back, or that a new worker will come at all. */
static bool is_expected(const struct fleet_worker *worker)
{
    return worker->session || (worker->last_session && !worker->has_lifetime);
}

/* A worker that is approved for such a device, and is away or drained, may yet check this one.
 * While its first job runs, the wait is free, and even those that are not expected have a chance.
 */
static bool awaits_peer(const struct fleet *fleet, const struct device_state *device, bool is_free)
{
    EACH (worker, fleet->workers) {
        bool is_own = false;

        EACH (slot, (*worker)->slots)
            is_own |= slot->state == device;
        if (is_own || !(*worker)->admitted || (*worker)->doubted ||
            ((*worker)->session && (*worker)->takes_jobs) || (!is_free && !is_expected(*worker)))
            continue;
        EACH (name, (*worker)->device_names)
            if (text_equal(*name, device->name))
                return true;
    }
    return false;
}

bool trust_note_attempt(struct turn *turn, struct device_state *device, int64_t attempt)
{
    if (device->first_attempt != 0)
        return false;
    device->first_attempt = attempt;
    set_device(turn, device);
    return true;
}

void trust_note_lease(struct turn *turn, struct device_state *device, const struct need *need)
{
    const bool is_new = trust_note_attempt(turn, device, turn->fleet->last_attempt);
    struct next elsewhere = {STEP_RERUN};

    if (device->trust != TRUST_UNPROVEN || device->measured)
        return;
    exclusion_add_device(&elsewhere.exclusion, &device->hash);
    if (fleet_has_slot(turn->fleet, need, &elsewhere, turn->now_ms) ||
        has_measured_peer(turn->fleet, device, need->devices) ||
        awaits_peer(turn->fleet, device, true))
        return;
    prove(turn, device, TRUST_LONE, NULL);
    /* It has no rerun yet that would have to be reviewed. */
    set_device(turn, device)->device.proven_now &= !is_new;
}

void trust_note_measurement(struct turn *turn, struct device_state *device)
{
    if (device->measured)
        return;
    device->measured = true;
    set_device(turn, device);
}

static void destroy_answer(void *answer)
{
    inquiry_answer_free(answer);
    free(answer);
}

static const struct inquiry_answer *keep(struct turn *turn, struct inquiry_answer answer)
{
    return arena_take_with(&turn->arena, xmemdup(&answer, sizeof(answer)), destroy_answer);
}

/* The other devices of its name that are in service, and those that have measured anything. */
struct peers_of_device {
    int count; /* It stops at PROOF_PEERS. */
    bool busy; /* One of them is at work, and may yet measure something. */
};

static struct peers_of_device find_peers(const struct fleet *fleet,
                                         const struct device_state *device, bool need_busy)
{
    struct peers_of_device peers = {0};

    for (const struct device_state *other = fleet->devices; other && peers.count < PROOF_PEERS;
         other = other->hh.next)
        peers.count += other != device && other->measured && !other->doubted &&
                       text_equal(other->name, device->name);
    EACH (worker, fleet->workers) {
        if (peers.count >= PROOF_PEERS && !need_busy)
            break;
        EACH (slot, (*worker)->slots) {
            if (slot->state == device || slot->state->doubted || (*worker)->doubted ||
                !(*worker)->takes_jobs || !text_equal(slot->state->name, device->name))
                continue;
            peers.count += !slot->state->measured;
            peers.busy |= fleet_slot_is_leased(*worker, slot);
        }
    }
    return peers;
}

static const struct slot *find_slot(const struct fleet *fleet, const struct device_state *device)
{
    EACH (worker, fleet->workers)
        EACH (slot, (*worker)->slots)
            if (slot->state == device && (*worker)->takes_jobs && !(*worker)->doubted &&
                !slot->paused)
                return slot;
    return NULL;
}

/* The cheapest probes that the slot fits. The first round takes one of each peer. */
static size_t choose_probes(const struct inquiry *inquiry, const struct slot *slot,
                            const struct probe *chosen[PROOF_RECORDS])
{
    size_t count = 0;

    for (int round = 0; round < 2; round++) {
        EACH (probe, inquiry->probes) {
            bool wanted = count < PROOF_RECORDS;

            for (size_t i = 0; wanted && i < count; i++)
                wanted = !digest_equal(&chosen[i]->record, &probe->record) &&
                         (round > 0 || !digest_equal(&chosen[i]->device, &probe->device));
            if (wanted && need_fits(&probe->need, &slot->info, NULL))
                chosen[count++] = probe;
        }
    }
    return count;
}

static void send_probe(struct turn *turn, const struct inquiry *inquiry, const struct probe *probe)
{
    json_t *records = arena_take_json(&turn->arena, json_pack("[s]", probe->record.text));

    turn_add(turn, (struct decision){DECISION_CHECK_DEVICE,
                                     .check = {inquiry->campaign,
                                               probe->job,
                                               {PURPOSE_PROBE, .device = inquiry->key},
                                               records}});
}

/* Whether another device has measured any of the records that this one was given. */
static bool has_been_compared(const struct inquiry *inquiry)
{
    EACH (record, inquiry->records)
        EACH (rerun, record->history.reruns)
            if (rerun->valid && !rerun->doubted && verdict_is_timed(rerun->verdict) &&
                !level_is_excused(rerun) && !digest_equal(&rerun->witness.device, &inquiry->key))
                return true;
    return false;
}

static void act_on_device(struct turn *turn, struct device_state *device,
                          const struct inquiry_answer *answer)
{
    struct device_state *peer = devices_find(turn->fleet->devices, &answer->peer);
    const bool peer_is_off = answer->conclusion == CONCLUSION_PEER_DOUBT;
    struct device_state *off = peer_is_off ? peer : device;
    struct device_state *sound = peer_is_off ? device : peer;

    if (answer->records > 0)
        set_device(turn, device)->device.answer = answer;
    if (answer->conclusion == CONCLUSION_AGREES)
        prove(turn, device, TRUST_AGREED, answer);
    if (answer->conclusion < CONCLUSION_DOUBT || !off)
        return;
    if (peer_is_off) {
        struct inquiry_answer *mirrored =
            arena_take(&turn->arena, xmemdup(answer, sizeof(*answer)));

        mirrored->bias = 1 / (1 + answer->bias) - 1;
        set_device(turn, off)->device.answer = mirrored;
    }
    raise_doubt(turn, (struct doubt){DOUBT_DEVICE, .key = off->hash}, answer);
    if (sound) {
        prove(turn, sound, TRUST_CLAIMS, answer);
        /* All that it was compared with is off. */
        set_device(turn, sound)->device.answer = keep(turn, (struct inquiry_answer){0});
    }
}

static void answer_device(struct turn *turn, const struct inquiry *inquiry)
{
    struct device_state *device = devices_find(turn->fleet->devices, &inquiry->key);

    if (!device || device->doubted)
        return;

    const bool stranded = inquiry->stranded && device->trust == TRUST_UNPROVEN && !inquiry->probing;
    const struct peers_of_device peers = find_peers(turn->fleet, device, stranded);
    const struct slot *slot = stranded ? find_slot(turn->fleet, device) : NULL;
    const struct probe *probes[PROOF_RECORDS];
    const size_t probe_count = slot ? choose_probes(inquiry, slot, probes) : 0;
    const struct device_question question = {device->hash, device->trust != TRUST_UNPROVEN,
                                             peers.count, slot && probe_count == 0 && !peers.busy};

    const struct inquiry_answer *answer = keep(turn, inquire_device(&inquiry->records, &question));
    act_on_device(turn, device, answer);
    if (device->trust != TRUST_UNPROVEN || device->doubted)
        return;

    /* A few records of a peer that has left say less than the claims do. */
    const bool too_few = answer->records > 0 && answer->records < PROOF_RECORDS;
    if (question.exhausted && (!has_been_compared(inquiry) || (too_few && answer->fits_claims)) &&
        !awaits_peer(turn->fleet, device, false))
        prove(turn, device, TRUST_LONE, NULL);
    for (size_t i = 0; i < probe_count; i++)
        send_probe(turn, inquiry, probes[i]);
}

static void answer_worker(struct turn *turn, const struct inquiry *inquiry)
{
    /* The failures of a worker that is in doubt are not heard, so it gets no second one. */
    const struct inquiry_answer *answer =
        keep(turn, inquire_worker(&inquiry->records, inquiry->worker));

    if (answer->conclusion == CONCLUSION_DOUBT)
        raise_doubt(turn, (struct doubt){DOUBT_WORKER, .worker = inquiry->worker}, answer);
}

static void answer_problem(struct turn *turn, const struct inquiry *inquiry)
{
    struct problem_placement *problem = placement_problem(turn->placing, &inquiry->key);
    unsigned ruled_out = 0;

    EACH (doubt, turn->fleet->doubts)
        if (doubt->lifted && doubt->kind == DOUBT_PROBLEM &&
            digest_equal(&doubt->key, &inquiry->key))
            ruled_out |= 1U << doubt->cause;

    const struct inquiry_answer *answer =
        keep(turn, inquire_problem(&inquiry->records, &inquiry->key, ruled_out));
    problem->missed = answer->missed;
    if (answer->conclusion != CONCLUSION_DOUBT)
        return;
    problem->missed = problem->tried = 0;
    raise_doubt(turn,
                (struct doubt){DOUBT_PROBLEM, .key = inquiry->key, .package = answer->package},
                answer);
}

/* What a lifted doubt on a device or a worker covered does not raise another. */
static void forget_lifted(const struct doubts *doubts, struct history *history)
{
    EACH (lifted, *doubts) {
        struct doubt doubt = *lifted;

        doubt.lifted = false;
        EACH (rerun, history->reruns)
            if (lifted->lifted && doubt.kind != DOUBT_PROBLEM && rerun->id <= doubt.lifted_after &&
                doubt_covers(&doubt, rerun))
                rerun->valid = false;
    }
}

void trust_answer(struct turn *turn, struct inquiry *inquiry)
{
    EACH (record, inquiry->records) {
        fleet_mark_history(turn->fleet, &record->history);
        forget_lifted(&turn->fleet->doubts, &record->history);
    }
    if (inquiry->kind == DOUBT_DEVICE)
        answer_device(turn, inquiry);
    else if (inquiry->kind == DOUBT_WORKER)
        answer_worker(turn, inquiry);
    else
        answer_problem(turn, inquiry);
}
