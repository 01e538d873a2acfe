#include "common/textfile/config.h"

#include <string.h>

#include "common/textfile/lines.h"
#include "common/textfile/spaces.h"
#include "common/textfile/suggest.h"

enum {
    CONFIG_BYTES_MAX = 1 << 20,
    VALUE_BYTES_MAX = 4096
};

static bool is_comment(const char *text)
{
    return *text == '#' || *text == ';';
}

/* A key in Z85 may start with # or hold one, but never holds a space. */
static size_t plain_length(const char *value)
{
    const char *c = value;

    if (*c == ';' || (*c == '#' && (!c[1] || spaces_skip(c + 1) > c + 1)))
        return 0;
    while (*c) {
        const char *next = spaces_skip(c);

        if (next > c && is_comment(next))
            break;
        c = next > c ? next : c + 1;
    }
    return (size_t)(c - value);
}

static int store_value(const struct config_setting *setting, const char *value, struct error *err)
{
    const bool quoted = *value == '"' || *value == '\'';
    const char *end = quoted ? strchr(value + 1, *value) : value + plain_length(value);

    if (text_starts_with(value, "“") || text_starts_with(value, "‘"))
        return FAIL(err, "%s has curly quotes; use straight ones, or none", setting->name);
    if (!end)
        return FAIL(err, "%s lacks its closing quote", setting->name);
    if (quoted && end[1] && !is_comment(spaces_skip(end + 1)))
        return FAIL(err, "%s has more after its closing quote", setting->name);

    const size_t length = (size_t)(end - value) - quoted;
    if (length == 0)
        return FAIL(err, "%s has no value", setting->name);
    if (length > VALUE_BYTES_MAX)
        return FAIL(err, "longer than the limit of %d bytes for a value", VALUE_BYTES_MAX);
    strings_add_take(setting->values, xmemdup(value + quoted, length));
    return 0;
}

static int read_line(const char *line, const struct config_setting *settings, struct error *err)
{
    const size_t name_length = strcspn(line, "=:");
    AUTO_FREE char *name = spaces_trim(line, name_length);
    AUTO(strings_free) struct strings names = {0};

    if (*line == '[')
        return FAIL(err, "this file has no sections; remove %.100s", line);
    if (!line[name_length] || !*name)
        return FAIL(err, "expected name = value");
    for (; settings->name && !text_equal(settings->name, name); settings++)
        strings_add(&names, settings->name);
    if (!settings->name)
        return FAIL(err, "unknown setting %.100s%s", name, suggest(name, &names).text);
    if (!settings->repeats && settings->values->count > 0)
        return FAIL(err, "%s is set twice", name);
    return store_value(settings, spaces_skip(line + name_length + 1), err);
}

int config_read(const char *path, const struct config_setting *settings, struct error *err)
{
    AUTO(strings_free) struct strings lines = {0};

    if (lines_read(path, CONFIG_BYTES_MAX, &lines, err) < 0)
        return -1;
    for (size_t i = 0; i < lines.count; i++)
        if (*lines.items[i] && !is_comment(lines.items[i]) &&
            read_line(lines.items[i], settings, err) < 0)
            return FAIL_WRAP(err, "%s: line %zu", path, i + 1);
    for (; settings->name; settings++)
        if (settings->required && settings->values->count == 0)
            return FAIL(err, "%s: the setting %s is missing", path, settings->name);
    return 0;
}
