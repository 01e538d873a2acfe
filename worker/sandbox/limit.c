#include "worker/sandbox/limit.h"

#include <string.h>
#include <unistd.h>

#include "worker/sandbox/allotment.h"

#define UNITS "KMGT"
#define AMOUNT_MAX (INT64_C(1) << 50)

const char *const limit_names[] = {"memory", "processes", "scratch", "cache", "output", NULL};

static bool read_amount(const char *text, bool bytes, int64_t *amount)
{
    AUTO_FREE char *digits = xmemdup(text, strspn(text, "0123456789"));
    const char *rest = text + strlen(digits);
    const char *unit = bytes && strlen(rest) == 1 ? strchr(UNITS, *rest) : NULL;
    const int shift = unit ? 10 * (int)(strlen(UNITS) + 1 - strlen(unit)) : 0;

    if ((*rest && !unit) || !text_to_integer(digits, amount) || *amount < 1 ||
        *amount > AMOUNT_MAX >> shift)
        return false;
    *amount <<= shift;
    return true;
}

bool limit_read_bytes(const char *text, int64_t *bytes)
{
    return read_amount(text, true, bytes);
}

static int64_t lower(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

struct limits limits_default(const char *root)
{
    const struct allotment allotment = allotment_read(root);
    const int64_t memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);

    return (struct limits){{
        [LIMIT_MEMORY] = (lower(memory_bytes, allotment.memory_bytes) >> 21) << 20,
        [LIMIT_PROCESSES] = lower(4096, allotment.processes / 2),
        [LIMIT_SCRATCH] = INT64_C(8) << 30,
        [LIMIT_CACHE] = INT64_C(16) << 30,
        [LIMIT_OUTPUT] = 256 << 20,
    }};
}

int limits_read(const struct strings *texts, struct limits *limits, struct error *err)
{
    *limits = limits_default("");
    EACH (text, *texts) {
        AUTO_FREE char *name = xmemdup(*text, strcspn(*text, "="));
        const char *rest = *text + strlen(name);
        const int limit = text_index(limit_names, name);

        if (limit < 0 || !*rest ||
            !read_amount(rest + 1, limit != LIMIT_PROCESSES, &limits->most[limit]))
            return FAIL(err,
                        "the limit \"%s\" is not processes=N, or memory, scratch, cache or output "
                        "with a size of up to 1024T, as in memory=64G",
                        *text);
    }
    return 0;
}

struct label limit_describe(const struct limits *limits, enum limit limit)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    int64_t amount = limits->most[limit];
    size_t unit = 0;
    struct label label;

    if (limit == LIMIT_PROCESSES)
        return text_count(amount);
    for (; amount % 1024 == 0 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1024;
    TEXT_FORMAT(label.text, "%s %s", text_count(amount).text, units[unit]);
    return label;
}
