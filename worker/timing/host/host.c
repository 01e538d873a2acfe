#include "worker/timing/host/host.h"

#include <sys/mman.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "worker/timing/host/loops.h"
#include "worker/timing/host/seal.h"

struct host {
    struct device device;
    size_t allocated_bytes;
    int64_t started_ns;
};

static struct host *host_of(struct device *device)
{
    return (struct host *)device;
}

static void *allocate(struct device *device, size_t size, struct error *err)
{
    const size_t physical_bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    struct host *host = host_of(device);
    void *memory = MAP_FAILED;

    /* Linux promises more memory than it has, and kills the process that then uses it. */
    if (size <= physical_bytes - host->allocated_bytes)
        memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        error_set(err, ERROR_NO_MEMORY, "the host has no room for %s more bytes",
                  text_count((int64_t)size).text);
        return NULL;
    }
    madvise(memory, size, MADV_HUGEPAGE); /* Advice only: it spares most page faults. */
    host->allocated_bytes += size;
    return memory;
}

static void release(struct device *device, void *memory, size_t size)
{
    if (!memory)
        return;
    munmap(memory, size);
    host_of(device)->allocated_bytes -= size;
}

static int copy(struct device *device, void *to, const void *from, size_t size, struct error *err)
{
    (void)device, (void)err;
    memcpy(to, from, size);
    return 0;
}

static int compare(struct device *device, const struct compare_task *task, struct comparison *found,
                   struct error *err)
{
    (void)device, (void)err;
    *found = loops_compare(task);
    return 0;
}

static int fill(struct device *device, const struct fill_task *task, struct error *err)
{
    (void)device, (void)err;
    loops_fill(task);
    return 0;
}

static int set(struct device *device, void *to, uint8_t byte, size_t size, struct error *err)
{
    (void)device, (void)err;
    memset(to, byte, size);
    return 0;
}

/* The host queues no work, and its profiles have no flush. */
static int nothing_to_do(struct device *device, struct error *err)
{
    (void)device, (void)err;
    return 0;
}

static int flush(struct device *device, bool briefly, struct error *err)
{
    (void)briefly;
    return nothing_to_do(device, err);
}

static int timer_arm(struct device *device, bool audit, struct error *err)
{
    (void)device, (void)audit, (void)err;
    return 0;
}

static int timer_start(struct device *device, struct error *err)
{
    (void)err;
    host_of(device)->started_ns = clock_ns();
    return 0;
}

static int timer_stop(struct device *device, struct timing *timing, struct error *err)
{
    const int64_t span_ns = clock_ns() - host_of(device)->started_ns;

    (void)err;
    *timing = (struct timing){span_ns > 0 ? span_ns : 1};
    return 0;
}

static int seal(struct device *device, void *memory, size_t size, struct error *err)
{
    (void)device;
    return seal_add(memory, size, err);
}

static int settle(struct device *device, bool *late, struct error *err)
{
    (void)device, (void)err;
    *late = seal_lift();
    return 0;
}

/* A CPU has no readings that would hold on a shared or virtual machine. */
static void read_health(struct device *device, struct health *health)
{
    (void)device, (void)health;
}

static void destroy(struct device *device)
{
    free(host_of(device));
}

static const struct device_operations operations = {
    .allocate = allocate,
    .release = release,
    .copy = copy,
    .upload = copy,
    .download = copy,
    .compare = compare,
    .timer_arm = timer_arm,
    .fill = fill,
    .set = set,
    .flush = flush,
    .timer_start = timer_start,
    .timer_stop = timer_stop,
    .seal = seal,
    .settle = settle,
    .wait = nothing_to_do,
    .read_health = read_health,
    .destroy = destroy,
};

struct device *host_open(void)
{
    struct host *host = xcalloc(1, sizeof(*host));

    host->device = (struct device){.operations = &operations, .kind = DEVICE_HOST};
    return &host->device;
}

static struct device *open_for(const struct profile *profile, struct error *err)
{
    (void)profile, (void)err;
    return host_open();
}

const struct device_backend host_backend = {.open = open_for, .probe = host_probe};
