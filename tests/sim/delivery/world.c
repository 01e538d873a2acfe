#include "tests/sim/delivery/world.h"

#include <stdarg.h>
#include <stdio.h>

#include "tests/sim/delivery/checks.h"
#include "tests/sim/delivery/coordinators.h"
#include "tests/sim/delivery/database.h"
#include "tests/sim/delivery/faults.h"
#include "tests/sim/delivery/fixtures.h"
#include "tests/sim/delivery/network.h"
#include "tests/sim/delivery/workers.h"

enum {
    START_MS = 1000000,
    JOINING_MS = 7000, /* By then, every worker has tried every address. */
    TROUBLE_MS = 16000,
    FINISH_MS = 600000,
    CALM_MS = 20000, /* After the last fault, one leader has settled in by then. */
    STEPS_MAX = 200000,
};

struct world world;

int draw(int below)
{
    world.random = world.random * 6364136223846793005U + 1442695040888963407U;
    return (int)((world.random >> 32) * (uint64_t)below >> 32);
}

int draw_between(int low, int high)
{
    return low + draw(high - low + 1);
}

bool chance(int permille)
{
    return draw(1000) < permille;
}

void fail(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (!*world.failure)
        (void)vsnprintf(world.failure, sizeof(world.failure), format, arguments);
    va_end(arguments);
}

void trace_line(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    printf("%8.3f  ", (double)(world.now_ms - START_MS) / 1000);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
}

const struct witness *world_witness(const struct digest *device)
{
    for (int worker = 0; worker < world.worker_count; worker++)
        for (int slot = 0; slot < world.workers[worker].slots; slot++)
            if (digest_equal(&world.workers[worker].witnesses[slot].device, device))
                return &world.workers[worker].witnesses[slot];
    return NULL;
}

bool world_fits(int worker, int slot, int product, const struct witness *unlike)
{
    const struct host_shape *shape = &world.workers[worker];

    return shape->product == product &&
           (!unlike || !digest_equal(&unlike->host, &shape->witnesses[slot].host));
}

static void shape_worker(int index)
{
    struct host_shape *shape = &world.workers[index];

    shape->slots = chance(250) ? WORKER_SLOTS_MAX : 1;
    shape->product = index > 0 && chance(200);
    shape->ahead = chance(250) ? 0 : chance(300) ? 1 : draw_between(2, RECORDS);
    shape->host = fixtures.names[chance(150) ? 0 : index];
    for (int slot = 0; slot < shape->slots; slot++)
        shape->witnesses[slot] =
            (struct witness){index + 1, order_salted(&fixtures.salt, shape->host),
                             order_salted(&fixtures.salt, fixtures_slot(index, slot)->id)};
    TRACE("w%d: %d slots of product %d on the host %s, %d jobs ahead", index + 1, shape->slots,
          shape->product, shape->host, shape->ahead);
}

static void shape_world(void)
{
    static const enum weather weathers[] = {WEATHER_CALM,  WEATHER_SICK_WORKER, WEATHER_CENTRE,
                                            WEATHER_STORM, WEATHER_STORM,       WEATHER_STORM,
                                            WEATHER_STORM};

    world.weather = weathers[draw(COUNT_OF(weathers))];
    world.lease_ms = world.weather == WEATHER_STORM ? draw_between(3000, 8000) : LEASE_MS;
    world.loss_permille = world.weather == WEATHER_STORM ? draw(80) : 0;
    world.coordinator_count = draw_between(2, COORDINATORS_MAX);
    world.worker_count = chance(500) ? 2 : draw_between(3, WORKERS_MAX);
    TRACE("weather %d, leases of %d ms", (int)world.weather, (int)world.lease_ms);
    for (int i = 0; i < world.worker_count; i++)
        shape_worker(i);
    for (int i = 0; i < PACKAGES; i++) {
        world.packages[i].product = chance(150);
        world.packages[i].trial_ms = chance(200) ? 8000 : draw_between(20, 2500);
        world.packages[i].deadly = world.weather == WEATHER_STORM && chance(30);
    }
    for (int i = 0; i < RECORDS; i++)
        world.natures[i] = chance(700) ? NATURE_TRUE : (enum nature)draw(NATURE_CRASHING + 1);
    world.proven = chance(400);
    world.one_problem = chance(100);
    if (world.one_problem)
        world.natures[0] = chance(500) ? NATURE_CRASHING : NATURE_SLOWER;
    for (int i = 1; world.one_problem && i < RECORDS; i++)
        world.natures[i] = world.natures[0];
    if (chance(300))
        world.workers[draw(world.worker_count)].nature = (enum nature)draw(NATURE_CRASHING + 1);
    /* Two new devices that disagree, between which only the claims can decide, are rare by chance.
     */
    if (world.worker_count == 2 && !world.proven && !world.one_problem && chance(200)) {
        world.workers[0].nature = NATURE_TRUE;
        world.workers[1].nature = NATURE_SLOWER;
        world.workers[0].slots = world.workers[1].slots = 1;
        for (int i = 0; i < RECORDS; i++)
            world.natures[i] = NATURE_TRUE;
    }
}

/* Lets the part that is due first take one step, unless that is after until_ms. */
static bool step(int64_t until_ms, struct target *target)
{
    int64_t due_ms[2 + COORDINATORS_MAX + WORKERS_MAX] = {network_due_ms(), database_due_ms()};
    const int first_worker = 2 + world.coordinator_count;
    int next = 0;

    for (int i = 2; i < first_worker + world.worker_count; i++)
        due_ms[i] = i < first_worker ? coordinator_due_ms(i - 2) : worker_due_ms(i - first_worker);
    for (int i = 1; i < first_worker + world.worker_count; i++)
        next = due_ms[i] < due_ms[next] ? i : next;
    if (due_ms[next] > world.now_ms)
        world.now_ms = due_ms[next] < until_ms ? due_ms[next] : until_ms;
    if (due_ms[next] > until_ms)
        return false;
    if (next == 0)
        network_step();
    else if (next == 1)
        database_step();
    else if (next < first_worker)
        coordinator_step(target->coordinator = next - 2);
    else
        worker_step(target->worker = next - first_worker);
    return true;
}

/* A fault may follow any step. */
static void run_for(int64_t span_ms, int fault_permille)
{
    const int64_t until_ms = world.now_ms + span_ms;
    struct target target = {database_leader(), draw(world.worker_count)};

    check_world();
    for (int steps = 0; !*world.failure && step(until_ms, &target); steps++) {
        if (world.faulty && chance(fault_permille))
            faults_strike(target);
        check_world();
        if (steps == STEPS_MAX)
            fail("the world spins, and its time stands still");
    }
}

static void run_trouble(void)
{
    const int64_t until_ms = world.now_ms + TROUBLE_MS;
    const int fault_permille = draw_between(2, 14);
    int campaigns = draw_between(1, CAMPAIGNS_MAX);

    world.faulty = world.weather >= WEATHER_CENTRE;
    while (world.now_ms < until_ms && !*world.failure) {
        if (campaigns > 0 && (tables_now()->campaign_count == 0 || chance(500))) {
            operator_enqueue();
            campaigns--;
        } else if (chance(300)) {
            operator_act();
        } else if (campaigns == 0 && !check_unfinished()) {
            break;
        }
        run_for(draw(2500), fault_permille);
    }
    world.faulty = false;
    TRACE("the faults stop");
    operator_relent();
}

static void run_to_the_end(void)
{
    const int64_t until_ms = world.now_ms + FINISH_MS;
    int64_t calm_ms = world.now_ms + CALM_MS;
    int64_t aged_epoch = 0;

    while (!*world.failure && check_unfinished()) {
        /* Each new leader gives a hung trial all its time again. */
        if (world.now_ms >= calm_ms && database_epoch() != aged_epoch && workers_hang()) {
            aged_epoch = database_epoch();
            calm_ms = world.now_ms + CALM_MS;
            faults_age_leader();
        }
        if (world.now_ms >= until_ms)
            fail("unfinished: %s", check_unfinished());
        run_for(500, 0);
    }
}

void world_run(uint64_t seed, bool tracing)
{
    const struct digest mixed = digest_of(&seed, sizeof(seed));

    world = (struct world){strtoull(digest_short(mixed.text).text, NULL, 16), tracing,
                           .now_ms = START_MS};
    shape_world();
    checks_start();
    database_start();
    network_start();
    coordinators_start();
    workers_start();
    run_for(world.weather == WEATHER_STORM ? draw(JOINING_MS) : JOINING_MS, 0);
    run_trouble();
    run_to_the_end();
    /* Most doubts and outcomes come only near the end, and an operator acts on them too. */
    if (chance(400)) {
        operator_act();
        operator_relent();
        run_to_the_end();
    }
    world.tracing = false;
    coordinators_stop();
    network_stop();
    database_stop();
}
