#include "common/json/json_fast.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    KEY_BYTES_MAX = 127,
    NUMBER_BYTES_MAX = 63
};

bool json_fast_text(struct json_fast *fast, const char *text)
{
    const size_t length = strlen(text);

    if ((size_t)(fast->end - fast->at) < length || memcmp(fast->at, text, length) != 0)
        return false;
    fast->at += length;
    return true;
}

/* Returns how many there were. The value means nothing once it has more than DBL_DIG. */
static inline size_t read_digits(struct json_fast *fast, uint64_t *value)
{
    const char *const start = fast->at;
    const char *at = start;
    uint64_t sum = *value;

    for (; at < fast->end && *at >= '0' && *at <= '9'; at++)
        sum = sum * 10 + (uint64_t)(*at - '0');
    fast->at = at;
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

bool json_fast_number(struct json_fast *fast, double *number)
{
    static const double powers[DBL_DIG + 1] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                               1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    const char *const start = fast->at;
    const bool negative = json_fast_character(fast, '-');
    uint64_t digits = 0;
    const size_t whole = read_digits(fast, &digits);
    size_t decimals = 0;

    if (whole == 0 || (whole > 1 && start[negative] == '0') ||
        (json_fast_character(fast, '.') && (decimals = read_digits(fast, &digits)) == 0))
        return false;
    if (json_fast_character(fast, 'e') || json_fast_character(fast, 'E')) {
        if (!json_fast_character(fast, '-'))
            json_fast_character(fast, '+');
        return read_digits(fast, &digits) > 0 && convert_slowly(start, fast->at, number);
    }
    if (whole + decimals > DBL_DIG)
        return convert_slowly(start, fast->at, number);

    /* Both are exact as doubles, so their quotient is rounded only once. */
    const double size = (double)(int64_t)digits / powers[decimals];
    *number = negative ? -size : size;
    return true;
}

/* Nearly all are small whole numbers, which need none of the above. */
size_t json_fast_numbers(struct json_fast *fast, double *numbers, size_t most, bool *more)
{
    size_t count = 0;

    do {
        struct json_fast ahead = {fast->at, fast->end};
        uint64_t value = 0;
        const size_t digits = read_digits(&ahead, &value);

        if (digits > 0 && digits <= DBL_DIG && *fast->at != '0' &&
            json_fast_character(&ahead, ',')) {
            numbers[count] = (double)(int64_t)value;
            fast->at = ahead.at;
            *more = true;
        } else if (json_fast_number(fast, &numbers[count])) {
            *more = json_fast_character(fast, ',');
        } else {
            return 0;
        }
    } while (++count < most && *more);
    return count;
}

static void pass_space(struct json_fast *fast)
{
    while (fast->at < fast->end &&
           (*fast->at == ' ' || *fast->at == '\n' || *fast->at == '\t' || *fast->at == '\r'))
        fast->at++;
}

static bool read_mark(struct json_fast *fast, char mark)
{
    pass_space(fast);
    return json_fast_character(fast, mark);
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
static const char *read_string(struct json_fast *fast, size_t *length)
{
    const char *start = fast->at;
    const char *quote = memchr(start, '"', (size_t)(fast->end - start));

    if (!quote)
        return NULL;
    *length = (size_t)(quote - start);
    fast->at = quote + 1;
    return is_plain(start, *length) ? start : NULL;
}

static json_t *read_value(struct json_fast *fast, int levels, const char *const *path);

static bool read_member(struct json_fast *fast, json_t *object, int levels, const char *const *path)
{
    const size_t members = json_object_size(object);
    char key[KEY_BYTES_MAX + 1];
    size_t length = 0;
    const char *start = read_mark(fast, '"') ? read_string(fast, &length) : NULL;

    if (!start || length > KEY_BYTES_MAX || !read_mark(fast, ':'))
        return false;
    memcpy(key, start, length);
    key[length] = '\0';

    json_t *value = read_value(fast, levels, path && text_equal(*path, key) ? path + 1 : NULL);
    /* A repeated key adds no member. */
    return json_object_set_new_nocheck(object, key, value) == 0 &&
           json_object_size(object) > members;
}

/* Takes the empty object or list, from behind its opening bracket. */
static json_t *fill(struct json_fast *fast, json_t *holder, int levels, const char *const *path)
{
    const char closing = json_is_object(holder) ? '}' : ']';
    bool good = levels > 0;

    if (good && read_mark(fast, closing))
        return holder;
    while (good) {
        good = json_is_object(holder)
                   ? read_member(fast, holder, levels - 1, path)
                   : json_array_append_new(holder, read_value(fast, levels - 1, NULL)) == 0;
        if (good && !read_mark(fast, ','))
            break;
    }
    if (good && json_fast_character(fast, closing))
        return holder;
    json_decref(holder);
    return NULL;
}

static json_t *read_value(struct json_fast *fast, int levels, const char *const *path)
{
    size_t length = 0;
    double number = 0;

    pass_space(fast);
    if (path && !*path)
        return fast->take(fast, fast->context) ? json_true() : NULL;
    if (json_fast_character(fast, '"')) {
        const char *start = read_string(fast, &length);

        return start ? json_stringn_nocheck(start, length) : NULL;
    }
    if (json_fast_character(fast, '{'))
        return fill(fast, json_object(), levels, path);
    if (json_fast_character(fast, '['))
        return fill(fast, json_array(), levels, NULL);
    if (json_fast_text(fast, "true"))
        return json_true();
    if (json_fast_text(fast, "false"))
        return json_false();
    if (json_fast_text(fast, "null"))
        return json_null();
    return json_fast_number(fast, &number) ? json_real(number) : NULL;
}

json_t *json_fast_document(struct json_fast *fast)
{
    json_t *value = read_value(fast, JSON_DOC_DEPTH_MAX, fast->path);

    pass_space(fast);
    if (fast->at == fast->end && (json_is_object(value) || json_is_array(value)))
        return value;
    json_decref(value);
    return NULL;
}
