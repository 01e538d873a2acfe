#include "coordinator/publish/publication.h"

#include <math.h>
#include <string.h>

#define SCHEME "https://"
#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-:[]"

enum {
    ADDRESS_BYTES_MAX = 1000
};

/* A rerun that its own device has outvoted does not speak for that device. */
static bool speaks(const struct history *history, const struct evidence *rerun)
{
    const enum weight weight = level_weight(history, rerun);
    const bool confirms = level_vote(history, &rerun->witness.device).level == LEVEL_VERIFIED;

    return weight != WEIGHT_NOTHING && confirms == (weight == WEIGHT_CONFIRMING);
}

/* The devices that speak with this verdict, or with any if it is NULL. */
static int count_devices(const struct history *history, const enum verdict *verdict)
{
    AUTO(strings_free) struct strings devices = {0};

    EACH (rerun, history->reruns)
        if ((!verdict || rerun->verdict == *verdict) &&
            !strings_has(&devices, rerun->witness.device.text) && speaks(history, rerun))
            strings_add(&devices, rerun->witness.device.text);
    return (int)devices.count;
}

static struct attestation attest(const struct history *history, enum verdict verdict)
{
    struct attestation made = {count_devices(history, &verdict), .verdict = verdict};
    double logarithms = 0;
    int reruns = 0;

    made.other_devices = count_devices(history, NULL) - made.devices;
    EACH (rerun, history->reruns) {
        if (rerun->verdict != verdict || !speaks(history, rerun))
            continue;
        if (reruns++ == 0)
            made.first = (size_t)(rerun - history->reruns.items);
        if (verdict_is_timed(verdict))
            logarithms += log(rerun->measured_ns);
    }
    if (reruns > 0 && verdict_is_timed(verdict))
        made.observed_ns = exp(logarithms / reruns);
    return made;
}

struct attestation publication_attest(const struct history *history,
                                      const struct standing *standing)
{
    static const enum verdict gravest_first[] = {VERDICT_INCORRECT, VERDICT_SLOWER, VERDICT_FASTER};

    if (standing->level >= LEVEL_VERIFIED)
        return attest(history, VERDICT_MATCH);
    for (size_t i = 0; standing->disputed && i < COUNT_OF(gravest_first); i++)
        if (count_devices(history, &gravest_first[i]) >= PUBLICATION_DISPUTING_DEVICES_MIN)
            return attest(history, gravest_first[i]);
    return (struct attestation){0};
}

bool publication_lists(const struct history *history, const struct standing *standing,
                       const struct evidence *rerun)
{
    return standing->level >= LEVEL_VERIFIED && level_confirms(history, rerun);
}

bool publication_is_address(const char *url)
{
    if (!text_starts_with(url, SCHEME) || strlen(url) > ADDRESS_BYTES_MAX)
        return false;

    const char *host = url + strlen(SCHEME);
    const char *path = host + strspn(host, HOST_CHARACTERS);
    return path > host &&
           (!*path || (*path == '/' && text_made_of(path, HOST_CHARACTERS "/_~%@+=,")));
}
