#include "common/json/json_fast.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    KEY_BYTES_MAX = 127,
    NUMBER_BYTES_MAX = 63
};

bool skim_text(struct skim *skim, const char *text)
{
    const size_t length = strlen(text);

    if ((size_t)(skim->end - skim->at) < length || memcmp(skim->at, text, length) != 0)
        return false;
    skim->at += length;
    return true;
}

/* Returns how many there were. The value means nothing once it has more than DBL_DIG. */
static size_t read_digits(struct skim *skim, uint64_t *value)
{
    const char *const start = skim->at;
    const char *at = start;
    uint64_t sum = *value;

    for (; at < skim->end && *at >= '0' && *at <= '9'; at++)
        sum = sum * 10 + (uint64_t)(*at - '0');
    skim->at = at;
    *value = sum;
    return (size_t)(at - start);
}

static bool convert_slowly(const char *start, const char *end, double *number)
{
    char text[NUMBER_BYTES_MAX + 1];

    if (end - start > NUMBER_BYTES_MAX)
        return false;
    memcpy(text, start, (size_t)(end - start));
    text[end - start] = '\0';
    *number = strtod(text, NULL);
    return isfinite(*number);
}

bool skim_number(struct skim *skim, double *number)
{
    static const double powers[DBL_DIG + 1] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                               1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    const char *const start = skim->at;
    const bool negative = skim_character(skim, '-');
    uint64_t digits = 0;
    const size_t whole = read_digits(skim, &digits);
    size_t decimals = 0;

    if (whole == 0 || (whole > 1 && start[negative] == '0') ||
        (skim_character(skim, '.') && (decimals = read_digits(skim, &digits)) == 0))
        return false;
    if (skim_character(skim, 'e') || skim_character(skim, 'E')) {
        if (!skim_character(skim, '-'))
            skim_character(skim, '+');
        return read_digits(skim, &digits) > 0 && convert_slowly(start, skim->at, number);
    }
    if (whole + decimals > DBL_DIG)
        return convert_slowly(start, skim->at, number);

    /* Both are exact as doubles, so their quotient is rounded only once. */
    const double size = (double)(int64_t)digits / powers[decimals];
    *number = negative ? -size : size;
    return true;
}

static void pass_space(struct skim *skim)
{
    while (skim->at < skim->end &&
           (*skim->at == ' ' || *skim->at == '\n' || *skim->at == '\t' || *skim->at == '\r'))
        skim->at++;
}

static bool read_mark(struct skim *skim, char mark)
{
    pass_space(skim);
    return skim_character(skim, mark);
}

/* Eight bytes at a time, for the sake of an envelope's payload. A byte's top bit ends up set if it
 * is beyond ASCII, or borrows because it is a control or a backslash. */
static bool is_plain(const char *text, size_t length)
{
    const uint64_t ones = UINT64_MAX / 255;
    uint64_t odd = 0;
    uint64_t word;

    for (; length >= sizeof(word); text += sizeof(word), length -= sizeof(word)) {
        memcpy(&word, text, sizeof(word));
        odd |= word | (word - ones * ' ') | ((word ^ ones * '\\') - ones);
    }
    for (; length > 0; text++, length--)
        odd |= (unsigned char)*text < ' ' || *text == '\\' ? 0x80 : (unsigned char)*text;
    return (odd & ones * 0x80) == 0;
}

/* From behind its opening quote. Returns where it starts, or NULL. */
static const char *read_string(struct skim *skim, size_t *length)
{
    const char *start = skim->at;
    const char *quote = memchr(start, '"', (size_t)(skim->end - start));

    if (!quote)
        return NULL;
    *length = (size_t)(quote - start);
    skim->at = quote + 1;
    return is_plain(start, *length) ? start : NULL;
}

static json_t *read_value(struct skim *skim, int levels, const char *const *path);

static bool read_member(struct skim *skim, json_t *object, int levels, const char *const *path)
{
    const size_t members = json_object_size(object);
    char key[KEY_BYTES_MAX + 1];
    size_t length = 0;
    const char *start = read_mark(skim, '"') ? read_string(skim, &length) : NULL;

    if (!start || length > KEY_BYTES_MAX || !read_mark(skim, ':'))
        return false;
    memcpy(key, start, length);
    key[length] = '\0';

    json_t *value = read_value(skim, levels, path && text_equal(*path, key) ? path + 1 : NULL);
    /* A repeated key adds no member. */
    return json_object_set_new_nocheck(object, key, value) == 0 &&
           json_object_size(object) > members;
}

/* Takes the empty object or list, from behind its opening bracket. */
static json_t *fill(struct skim *skim, json_t *holder, int levels, const char *const *path)
{
    const char closing = json_is_object(holder) ? '}' : ']';
    bool good = levels > 0;

    if (good && read_mark(skim, closing))
        return holder;
    while (good) {
        good = json_is_object(holder)
                   ? read_member(skim, holder, levels - 1, path)
                   : json_array_append_new(holder, read_value(skim, levels - 1, NULL)) == 0;
        if (good && !read_mark(skim, ','))
            break;
    }
    if (good && skim_character(skim, closing))
        return holder;
    json_decref(holder);
    return NULL;
}

static json_t *read_value(struct skim *skim, int levels, const char *const *path)
{
    size_t length = 0;
    double number = 0;

    pass_space(skim);
    if (path && !*path)
        return skim->take(skim, skim->context) ? json_true() : NULL;
    if (skim_character(skim, '"')) {
        const char *start = read_string(skim, &length);

        return start ? json_stringn_nocheck(start, length) : NULL;
    }
    if (skim_character(skim, '{'))
        return fill(skim, json_object(), levels, path);
    if (skim_character(skim, '['))
        return fill(skim, json_array(), levels, NULL);
    if (skim_text(skim, "true"))
        return json_true();
    if (skim_text(skim, "false"))
        return json_false();
    if (skim_text(skim, "null"))
        return json_null();
    return skim_number(skim, &number) ? json_real(number) : NULL;
}

json_t *skim_document(struct skim *skim)
{
    json_t *value = read_value(skim, DOC_DEPTH_MAX, skim->path);

    pass_space(skim);
    if (skim->at == skim->end && (json_is_object(value) || json_is_array(value)))
        return value;
    json_decref(value);
    return NULL;
}
