#include "coordinator/store/address.h"

#include <ctype.h>
#include <libpq-fe.h>
#include <string.h>

#include "common/base/buffer.h"
#include "common/textfile/lines.h"

enum {
    FILE_BYTES_MAX = 64 << 10
};

bool address_is_valid(const char *address)
{
    PQconninfoOption *options = PQconninfoParse(address, NULL);
    const bool valid = options;

    PQconninfoFree(options);
    return valid;
}

bool address_is_socket(const char *address)
{
    AUTO_FREE char *named = address_get(address, "host");
    AUTO_FREE char *number = address_get(address, "hostaddr");
    const char *host = named ? named : getenv("PGHOST");

    return !number && !getenv("PGHOSTADDR") && (!host || !*host || *host == '/');
}

char *address_read(const char *path, struct error *err)
{
    AUTO(strings_free) struct strings lines = {0};
    const char *found = NULL;
    size_t count = 0;

    if (lines_read(path, FILE_BYTES_MAX, &lines, err) < 0)
        return NULL;
    EACH (line, lines) {
        found = **line ? *line : found;
        count += **line != '\0';
    }
    if (count == 1 && address_is_valid(found))
        return xstrdup(found);
    error_set(err, ERROR_FAILED, "%s does not hold one line with a database's URL", path);
    return NULL;
}

char *address_get(const char *address, const char *key)
{
    PQconninfoOption *options = PQconninfoParse(address, NULL);
    char *value = NULL;

    for (const PQconninfoOption *option = options; option && option->keyword && !value; option++)
        if (text_equal(option->keyword, key) && option->val)
            value = xstrdup(option->val);
    PQconninfoFree(options);
    return value;
}

static void add_pair(struct buffer *url, const char *key, const char *value)
{
    if (!value || !*value)
        return;
    buffer_printf(url, "%s%s=", text_ends_with(buffer_text(url), "?") ? "" : "&", key);
    for (const unsigned char *c = (const unsigned char *)value; *c; c++)
        buffer_printf(url, isalnum(*c) || strchr("/._-,", *c) ? "%c" : "%%%02X", *c);
}

char *address_change(const char *address, const char *const (*changes)[2])
{
    PQconninfoOption *options = PQconninfoParse(address, NULL);
    AUTO(strings_free) struct strings changed = {0};
    struct buffer url = {0};

    buffer_puts(&url, "postgresql://?");
    for (; (*changes)[0]; changes++) {
        strings_add(&changed, (*changes)[0]);
        add_pair(&url, (*changes)[0], (*changes)[1]);
    }
    for (const PQconninfoOption *option = options; option && option->keyword; option++)
        if (!strings_has(&changed, option->keyword))
            add_pair(&url, option->keyword, option->val);
    PQconninfoFree(options);
    return buffer_release(&url);
}
