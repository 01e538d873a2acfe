#include "common/device/kind.h"

#include <assert.h>

#define NAME_OF_KIND(ID, name, ...) #name,
#define NAME_OF_TIMER(ID, name) #name,
#define TRAITS_OF(ID, name, ...) &name##_traits,
#define TIMERS_OF(ID, name, ...) 0 __VA_ARGS__,
#define OR_TIMER(ID, name) | 1U << TIMER_##ID

const struct device_traits *const device_traits[] = {EACH_DEVICE_KIND(TRAITS_OF)};
const char *const device_kind_names[] = {EACH_DEVICE_KIND(NAME_OF_KIND) NULL};
const char *const timer_names[] = {EACH_TIMER(NAME_OF_TIMER) NULL};

bool device_kind_find(const char *name, enum device_kind *kind)
{
    const int index = text_index(device_kind_names, name);

    if (index >= 0)
        *kind = (enum device_kind)index;
    return index >= 0;
}

enum device_kind device_kind_at(const json_t *document, const char *path)
{
    const int index = text_index(device_kind_names, json_doc_text(document, path));

    assert(index >= 0);
    return (enum device_kind)index;
}

bool device_kind_has_timer(enum device_kind kind, enum timer timer)
{
    static const unsigned timers[] = {DEVICE_TABLE(TIMERS_OF, OR_TIMER)};

    return timers[kind] & 1U << timer;
}

static bool is_of_kind(const json_t *hardware, const struct device_traits *traits)
{
    return (traits->architectures &&
            text_index(traits->architectures, json_doc_text(hardware, "architecture")) >= 0) ||
           (traits->vendor && text_equal(json_doc_text(hardware, "vendor"), traits->vendor));
}

bool environment_device_kind(const json_t *environment, enum device_kind *kind)
{
    const json_t *hardware = json_doc_at(environment, "hardware");

    FOR_DEVICE_KINDS (each) {
        *kind = each;
        if (is_of_kind(hardware, device_traits[each]))
            return json_doc_integer(hardware, "count", 1) == 1;
    }
    *kind = DEVICE_USUAL_GPU;
    return false;
}
