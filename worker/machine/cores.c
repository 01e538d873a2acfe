#include "worker/machine/cores.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/base/digest.h"
#include "common/base/file.h"
#include "worker/sandbox/allotment.h"
#include "worker/support/support.h"

enum {
    SPARE_EVERY = 4,
    LIST_BYTES_MAX = 64 << 10
};

/* A physical core, whose threads would slow each other and so go to one owner. */
struct unit {
    cpu_set_t threads;
    size_t first;
    enum {
        UNIT_FREE,
        UNIT_SPARE,
        UNIT_TAKEN
    } use;
};

struct units {
    struct unit *items;
    size_t count;
};

static bool overlap(const cpu_set_t *a, const cpu_set_t *b)
{
    cpu_set_t both;

    CPU_AND(&both, a, b);
    return CPU_COUNT(&both) > 0;
}

/* A file such as "0-3,8-11". What cannot be read is empty. */
static cpu_set_t read_list(const char *path)
{
    AUTO(buffer_free) struct buffer text = {0};
    struct error ignored;
    cpu_set_t set;

    CPU_ZERO(&set);
    if (file_read(path, LIST_BYTES_MAX, &text, &ignored) < 0)
        return set;
    for (char *at = text.data; at && *at >= '0' && *at <= '9'; at += *at == ',') {
        const size_t first = strtoul(at, &at, 10);
        const size_t last = *at == '-' ? strtoul(at + 1, &at, 10) : first;

        for (size_t cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            CPU_SET(cpu, &set);
    }
    return set;
}

/* With a NULL root, each thread is a unit. */
static void list_units(const char *root, const cpu_set_t *allowed, struct units *units)
{
    cpu_set_t left = *allowed;

    units->count = 0;
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &left))
            continue;

        struct unit *unit = LIST_ADD(units);
        *unit = (struct unit){.first = cpu};
        if (root) {
            AUTO_FREE char *path = xasprintf(
                "%s/sys/devices/system/cpu/cpu%zu/topology/thread_siblings_list", root, cpu);
            const cpu_set_t siblings = read_list(path);

            CPU_AND(&unit->threads, &siblings, &left);
        }
        CPU_SET(cpu, &unit->threads);
        CPU_XOR(&left, &left, &unit->threads);
    }
}

static void set_spare_aside(struct units *units, size_t slot_count)
{
    const size_t spare = (units->count + SPARE_EVERY - 1) / SPARE_EVERY;
    const size_t step = units->count >= spare + slot_count ? SPARE_EVERY : units->count;

    for (size_t i = 0; i < units->count; i += step)
        units->items[i].use = UNIT_SPARE;
}

static cpu_set_t threads_of(const struct units *units, unsigned use)
{
    cpu_set_t set;

    CPU_ZERO(&set);
    EACH (unit, *units)
        if (unit->use == use)
            CPU_OR(&set, &set, &unit->threads);
    return set;
}

/* The name of an abstract socket is known to the whole machine, and dies with its holder. */
static bool claim(const char *scope, const struct unit *unit, int fd)
{
    AUTO_FREE char *name = xasprintf("reprise-core-%zu%s", unit->first, scope);
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    text_copy(address.sun_path + 1, sizeof(address.sun_path) - 1, name);
    return bind(fd, (const struct sockaddr *)&address, sizeof(address)) == 0;
}

static struct unit *choose_for_host(const char *root, struct units *units, int claim_fd)
{
    for (unsigned use = UNIT_FREE; use <= UNIT_SPARE; use++)
        for (size_t i = units->count; i-- > 0;)
            if (units->items[i].use == use && claim(root, &units->items[i], claim_fd))
                return &units->items[i];
    return &units->items[(size_t)getpid() % units->count];
}

/* One core, whatever the machine has: a record names only the CPU's model. */
static void serve_host(const char *root, struct units *units, int slot, struct cores *cores)
{
    cores->claim_fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    struct unit *unit = choose_for_host(root, units, cores->claim_fd);
    unit->use = UNIT_TAKEN;
    CPU_SET(unit->first, &cores->of_slot[slot]);
}

/* Those of `offered` on the GPU's NUMA node, or all of them if none is known to be. */
static cpu_set_t near_to(const char *root, const struct slot_info *slot, const cpu_set_t *offered)
{
    const struct device_support *support = device_support[slot->kind];
    AUTO_FREE char *bus = support->find_bus ? support->find_bus(root, slot->id) : NULL;

    if (!bus)
        return *offered;

    AUTO_FREE char *path = xasprintf("%s/sys/bus/pci/devices/%s/local_cpulist", root, bus);
    cpu_set_t near = read_list(path);
    CPU_AND(&near, &near, offered);
    return CPU_COUNT(&near) > 0 ? near : *offered;
}

static void serve_gpus(const char *root, struct units *units, const struct slot_info *slots,
                       size_t slot_count, struct cores *cores)
{
    const cpu_set_t offered = threads_of(units, UNIT_FREE);
    cpu_set_t near[SLOTS_MAX] = {0};

    for (size_t i = 0; i < slot_count; i++)
        if (slots[i].kind != DEVICE_HOST)
            near[i] = near_to(root, &slots[i], &offered);
    EACH (unit, *units) {
        cpu_set_t *poorest = NULL;

        for (size_t i = 0; i < slot_count; i++) {
            cpu_set_t *own = &cores->of_slot[slots[i].index];

            if (overlap(&near[i], &unit->threads) &&
                (!poorest || CPU_COUNT(own) < CPU_COUNT(poorest)))
                poorest = own;
        }
        if (poorest)
            CPU_OR(poorest, poorest, &unit->threads);
        if (unit->use == UNIT_FREE)
            unit->use = poorest ? UNIT_TAKEN : UNIT_SPARE;
    }
    for (size_t i = 0; i < slot_count; i++)
        if (CPU_COUNT(&cores->of_slot[slots[i].index]) == 0)
            cores->of_slot[slots[i].index] = near[i];
}

/* The GPUs' own cores first. Containers cannot see each other's claims, so each starts at a place
 * that its first device decides. */
static void order_for_container(const char *root, const cpu_set_t *allowed,
                                const struct slot_info *slots, size_t slot_count,
                                struct units *units)
{
    const struct digest name = digest_of(slots->id, strlen(slots->id));
    AUTO_FREE char *digits = xmemdup(digest_hex(&name), 7);
    const size_t start = strtoul(digits, NULL, 16);
    struct units ordered = {0};
    cpu_set_t near[SLOTS_MAX];
    cpu_set_t left = *allowed;

    for (size_t i = 0; i < slot_count; i++)
        near[i] = near_to(root, &slots[i], allowed);
    for (size_t turn = 0; ordered.count < units->count; turn++) {
        const cpu_set_t *own = &near[turn % slot_count];
        const cpu_set_t *wanted = overlap(own, &left) ? own : allowed;

        for (size_t i = 0; i < units->count; i++) {
            const struct unit *unit = &units->items[(start + i) % units->count];

            if (overlap(&unit->threads, &left) && overlap(&unit->threads, wanted)) {
                *LIST_ADD(&ordered) = *unit;
                CPU_XOR(&left, &left, &unit->threads);
                break;
            }
        }
    }
    free(units->items);
    *units = ordered;
}

/* Workers keep out of each other's way, as long as there are cores enough. */
static cpu_set_t choose_share(const char *root, const struct units *units, int64_t count,
                              struct cores *cores)
{
    AUTO_FREE char *scope = xasprintf("-share%s", root);
    cpu_set_t share;

    CPU_ZERO(&share);
    for (size_t i = 0; i < 2 * units->count && CPU_COUNT(&share) < count; i++) {
        const struct unit *unit = &units->items[i % units->count];
        const int fd = i < units->count ? socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0) : -1;

        if (fd >= 0 && !claim(scope, unit, fd)) {
            close(fd);
            continue;
        }
        if (fd >= 0)
            *LIST_ADD(&cores->share_fds) = fd;
        CPU_OR(&share, &share, &unit->threads);
    }
    return share;
}

/* A Slurm without task plugins counts a job's CPUs, and binds it to none. So does a container's
 * quota, past which Linux stops all its threads for a while, in the middle of a sample too. */
static cpu_set_t narrow(const char *root, const cpu_set_t *allowed, const struct slot_info *slots,
                        size_t slot_count, struct cores *cores)
{
    const char *given = getenv("SLURM_JOB_ID") ? getenv("SLURM_CPUS_ON_NODE") : NULL;
    const int64_t quota = allotment_read(root).cpus;
    cpu_set_t share = *allowed;
    struct units units = {0};
    int64_t count;

    list_units(root, allowed, &units);
    if (given && text_to_integer(given, &count) && count > 0 && units.count > (size_t)count &&
        count <= quota) {
        share = choose_share(root, &units, count, cores);
    } else if (quota < CPU_COUNT(allowed)) {
        if (slot_count > 0)
            order_for_container(root, allowed, slots, slot_count, &units);
        share = choose_share(root, &units, quota, cores);
    }
    for (size_t cpu = CPU_SETSIZE - 1; CPU_COUNT(&share) > quota; cpu--)
        CPU_CLR(cpu, &share);
    free(units.items);
    return share;
}

void cores_share_out(const char *root, const cpu_set_t *offered, const struct slot_info *slots,
                     size_t slot_count, struct cores *cores)
{
    struct units units = {0};
    bool has_gpu = false;

    *cores = (struct cores){0};

    const cpu_set_t allowed = narrow(root, offered, slots, slot_count, cores);
    list_units(root, &allowed, &units);
    if (units.count <= slot_count)
        list_units(NULL, &allowed, &units);
    set_spare_aside(&units, slot_count);
    for (size_t i = 0; i < slot_count; i++) {
        if (slots[i].kind == DEVICE_HOST)
            serve_host(root, &units, slots[i].index, cores);
        has_gpu |= slots[i].kind != DEVICE_HOST;
    }
    /* Without a GPU the free units stay unused, since other workers' hosts take theirs there. */
    if (has_gpu)
        serve_gpus(root, &units, slots, slot_count, cores);
    cores->spare = threads_of(&units, UNIT_SPARE);
    if (CPU_COUNT(&cores->spare) == 0)
        cores->spare = threads_of(&units, UNIT_FREE);
    if (CPU_COUNT(&cores->spare) == 0)
        cores->spare = allowed;
    for (size_t i = 0; i < slot_count; i++)
        if (CPU_COUNT(&cores->of_slot[slots[i].index]) == 0)
            cores->of_slot[slots[i].index] = cores->spare;
    free(units.items);
}

int cores_find(const struct slot_info *slots, size_t slot_count, struct cores *cores,
               struct error *err)
{
    cpu_set_t allowed;

    if (sched_getaffinity(0, sizeof(allowed), &allowed) < 0)
        return FAIL_ERRNO(err, "cannot tell which of at most %d cores it may use", CPU_SETSIZE);
    cores_share_out("", &allowed, slots, slot_count, cores);
    return 0;
}

void cores_free(struct cores *cores)
{
    if (cores->claim_fd > 0)
        close(cores->claim_fd);
    EACH (fd, cores->share_fds)
        close(*fd);
    free(cores->share_fds.items);
    *cores = (struct cores){0};
}

bool cores_are_apart(const struct cores *cores, int slot)
{
    return !overlap(&cores->spare, &cores->of_slot[slot]);
}

char *cores_describe(const cpu_set_t *set)
{
    struct buffer text = {0};

    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, set))
            buffer_printf(&text, "%s%zu", text.size ? "," : "", cpu);
    return buffer_release(&text);
}
