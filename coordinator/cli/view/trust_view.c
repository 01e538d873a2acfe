#include "coordinator/cli/view/trust_view.h"

#include <inttypes.h>
#include <math.h>

#include "common/cli/command.h"

enum {
    DOUBTS_SHOWN_MAX = 5
};

bool trust_view_is_unchecked(enum trust trust)
{
    return trust == TRUST_LONE || trust == TRUST_EARLIER;
}

const char *trust_view_word(enum trust trust)
{
    if (!trust_names[trust])
        return "-";
    return trust == TRUST_UNPROVEN          ? "unproven"
           : trust_view_is_unchecked(trust) ? "unchecked"
                                            : "proven";
}

struct label trust_view_bias(double bias)
{
    struct label label = {"-"};

    /* Adding 0 takes the sign from a negative zero. */
    if (!isnan(bias))
        TEXT_FORMAT(label.text, "%+.1f%%", round(1000 * bias) / 10 + 0.0);
    return label;
}

char *trust_view_describe_doubt(const struct listed_doubt *doubt)
{
    return xasprintf("%" PRId64 ", on the %s %s: %s", doubt->id, doubt_kind_names[doubt->kind],
                     doubt->title ?: doubt->subject, doubt->reason);
}

char *trust_view_describe_device(const struct listed_device *device)
{
    struct buffer text = {0};

    buffer_printf(&text, "%s %.6s is %s", device->device_name,
                  digest_short(device->device_hash).text,
                  device->doubt_id != NO_INTEGER ? "in doubt" : trust_view_word(device->trust));
    if (!isnan(device->bias))
        buffer_printf(&text, ", with a bias of %s on %s record%s",
                      trust_view_bias(device->bias).text, text_count(device->compared).text,
                      text_plural(device->compared));
    return buffer_release(&text);
}

void trust_view_print_doubts(const struct listed_doubts *doubts)
{
    if (doubts->count == 0)
        return;
    command_print("\n");
    for (size_t i = 0; i < doubts->count && i < DOUBTS_SHOWN_MAX; i++) {
        AUTO_FREE char *line = trust_view_describe_doubt(&doubts->items[i]);

        command_say("", "Doubt %s", line);
    }
    if (doubts->count > DOUBTS_SHOWN_MAX)
        command_say("", "… and %zu more, which `reprise doubts` lists.",
                    doubts->count - DOUBTS_SHOWN_MAX);
}
