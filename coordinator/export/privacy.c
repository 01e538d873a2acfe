#include "coordinator/export/privacy.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum {
    /* A shorter id, such as "0", names no device and occurs everywhere. */
    DEVICE_ID_CHARACTERS_MIN = 12,
    UUID_FIRST_DIGITS = 8
};

void privacy_add_name(struct privacy *privacy, const char *name)
{
    const size_t first_part = strcspn(name, ".");

    strings_add(&privacy->names, name);
    if (name[first_part] && isalpha((unsigned char)*name))
        strings_add_take(&privacy->names, xmemdup(name, first_part));
}

void privacy_free(struct privacy *privacy)
{
    strings_free(&privacy->names);
    strings_free(&privacy->device_ids);
}

/* As NVIDIA's tools print one, which covers devices that the fleet no longer lists. */
static size_t uuid_length(const char *text)
{
    if (!(text_starts_with(text, "GPU-") || text_starts_with(text, "MIG-")) ||
        strspn(text + 4, HEX_DIGITS) != UUID_FIRST_DIGITS)
        return 0;
    return 4 + strspn(text + 4, HEX_DIGITS "-");
}

static size_t longest_word(const struct strings *words, const char *text, size_t longest)
{
    EACH (assumptions, *words) {
        const size_t length = strlen(*assumptions);

        if (length > longest && strncasecmp(text, *assumptions, length) == 0 &&
            !isalnum((unsigned char)text[length]))
            longest = length;
    }
    return longest;
}

static void hide(const struct privacy *privacy, const char *text, struct buffer *out)
{
    for (const char *c = text; *c;) {
        size_t length = 0;

        if (privacy->hides && (c == text || !isalnum((unsigned char)c[-1])))
            length = longest_word(&privacy->names, c,
                                  longest_word(&privacy->device_ids, c, uuid_length(c)));
        if (length > 0)
            buffer_puts(out, "[hidden]");
        else
            buffer_append(out, c, 1);
        c += length > 0 ? length : 1;
    }
}

json_t *privacy_text(const struct privacy *privacy, const char *text)
{
    AUTO(buffer_free) struct buffer shown = {0};

    if (!text)
        return NULL;
    hide(privacy, text, &shown);
    return json_doc_clean_text(buffer_text(&shown));
}

json_t *privacy_actor(const struct privacy *privacy, const char *actor)
{
    if (!actor)
        return NULL;

    AUTO_FREE char *shown = xmemdup(actor, strcspn(actor, privacy->hides ? "@" : ""));
    return json_doc_clean_text(shown);
}

bool privacy_forbids(const struct privacy *privacy, const struct rerun *rerun)
{
    if (!privacy->hides)
        return false;

    AUTO_FREE char *statement = json_doc_canonical_text(rerun->statement);
    EACH (id, privacy->device_ids)
        if (strlen(*id) >= DEVICE_ID_CHARACTERS_MIN && strstr(statement, *id))
            return true;
    return rerun->slot.id != NULL;
}
