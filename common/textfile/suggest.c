#include "common/textfile/suggest.h"

#include <ctype.h>
#include <string.h>

enum {
    NAME_BYTES_MAX = 200,
    PART_BYTES_MIN = 3,
    SLIPS_MAX = 3
};

static bool alike(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b) ||
           (strchr("-_ ", a) && strchr("-_ ", b));
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* How many letters were added, dropped, changed or swapped with the next. */
static size_t count_slips(const char *a, const char *b)
{
    const size_t length = strlen(b);
    size_t rows[3][NAME_BYTES_MAX + 1] = {{0}};
    size_t i = 0;

    for (size_t j = 0; j <= length; j++)
        rows[0][j] = j;
    for (; a[i]; i++) {
        const size_t *older = rows[(i + 2) % 3];
        const size_t *old = rows[i % 3];
        size_t *row = rows[(i + 1) % 3];

        row[0] = i + 1;
        for (size_t j = 0; j < length; j++) {
            row[j + 1] = least(least(row[j], old[j + 1]) + 1, old[j] + !alike(a[i], b[j]));
            if (i > 0 && j > 0 && alike(a[i], b[j - 1]) && alike(a[i - 1], b[j]))
                row[j + 1] = least(row[j + 1], older[j - 1] + 1);
        }
    }
    return rows[i % 3][length];
}

const char *suggest_nearest(const char *word, const struct strings *names)
{
    const size_t length = strlen(word);
    const size_t allowed = least((length + 1) / 3, SLIPS_MAX);
    const char *nearest = NULL;
    size_t fewest = SIZE_MAX;

    EACH (name, *names) {
        if (length > NAME_BYTES_MAX || strlen(*name) > NAME_BYTES_MAX)
            continue;

        const size_t slips = count_slips(word, *name);
        if (slips < fewest &&
            (slips <= allowed || (length >= PART_BYTES_MIN && strcasestr(*name, word)))) {
            nearest = *name;
            fewest = slips;
        }
    }
    return nearest;
}

struct suggestion suggest(const char *word, const struct strings *names)
{
    const char *nearest = suggest_nearest(word, names);
    struct suggestion suggestion = {""};

    if (nearest)
        TEXT_FORMAT(suggestion.text, "; did you mean %s?", nearest);
    return suggestion;
}
