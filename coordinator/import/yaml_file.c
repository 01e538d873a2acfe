#include "coordinator/import/yaml_file.h"

#include <string.h>
#include <zlib.h>

#include "common/json/yaml_doc.h"
#include "common/textfile/spaces.h"

enum {
    LARGE_BYTES = 1 << 20,
    DOCUMENTS_MAX = 500000,
};

/* What a text would give, without its values, of which only one set at a time fits the memory. */
struct yaml_reading {
    size_t invalid; /* SIZE_MAX if it is no YAML. */
    uLong checksum;
};

static int add_to_checksum(const char *data, size_t size, void *checksum)
{
    *(uLong *)checksum = crc32_z(*(uLong *)checksum, (const Bytef *)data, size);
    return 0;
}

static json_t *parse_quietly(const char *text, size_t size, struct yaml_place place)
{
    struct error ignored;

    return yaml_doc_parse_from(text, size, &place, &ignored);
}

static struct yaml_reading try_reading(const char *text, size_t size, struct yaml_place place)
{
    json_auto_t *documents = parse_quietly(text, size, place);
    struct yaml_reading reading = {documents ? 0 : SIZE_MAX};

    (void)json_dump_callback(documents, add_to_checksum, &reading.checksum, JSON_COMPACT);
    for (size_t i = 0; i < json_array_size(documents); i++)
        reading.invalid += intake_reader_count_invalid(json_array_get(documents, i));
    return reading;
}

/* Odd spaces are left as they are, unless the text is invalid with those in its layout. Only then
 * does `mended` get a text. */
static int mend_spaces(const char *text, struct buffer *mended, struct error *err)
{
    const size_t size = strlen(text);
    const struct yaml_place place = {.held_bytes = size};

    if (spaces_has_odd(text, size)) {
        spaces_mend_yaml(text, mended);

        const size_t invalid =
            text_equal(text, mended->data) ? 0 : try_reading(text, size, place).invalid;
        if (invalid > 0 && try_reading(mended->data, mended->size, place).invalid <= invalid)
            return spaces_check_values(mended->data, 1, err);
    }
    buffer_free(mended);
    return 0;
}

/* YAML has no mark for its end, and 4840 is as good a number as 48401. A text that stops in the
 * middle of a line is therefore whole only if its last value could not have gone on. */
static bool may_be_cut(const struct intake_reader *reader, char *text, struct yaml_place place)
{
    const size_t size = strlen(text);
    const char *newline = strrchr(text, '\n');
    const char *last_line = newline ? newline + 1 : text;

    if (!*last_line)
        return false;
    if (text_made_of(last_line, " "))
        return true;

    const struct yaml_reading whole = try_reading(text, size, place);
    /* What is invalid anyway is better refused by name. */
    if (whole.invalid == SIZE_MAX || (whole.invalid > 0 && !reader->observer->leave))
        return false;
    text[size] = '1';

    const struct yaml_reading longer = try_reading(text, size + 1, place);
    text[size] = '\0';
    return longer.checksum != whole.checksum && longer.invalid <= whole.invalid;
}

static void hint_at_cut(const struct intake_reader *reader, const char *text)
{
    if (!reader->stopped && !text_ends_with(text, "\n"))
        error_set(reader->err, ERROR_FAILED, "%s; its last line has no end, so it may be cut off",
                  reader->err->text);
}

/* Takes a text that ends where the file or one of its documents does. */
static int take_part(struct intake_reader *reader, char *text, struct yaml_place *place,
                     bool numbered, size_t *number)
{
    const bool may_go_on = may_be_cut(reader, text, *place);
    json_auto_t *documents = yaml_doc_parse_from(text, strlen(text), place, reader->err);
    const size_t count = json_array_size(documents);

    if (!documents) {
        *number += 1;
        hint_at_cut(reader, text);
        return intake_reader_leave(reader);
    }
    const bool cut = count > 0 && may_go_on;
    for (size_t i = 0; i + cut < count; i++)
        if (intake_reader_take(reader, json_array_get(documents, i), "document",
                               numbered || count > 1 ? ++*number : 0) < 0) {
            if (i + 1 == count)
                hint_at_cut(reader, text);
            return -1;
        }
    if (!cut)
        return 0;
    error_set(reader->err, ERROR_FAILED,
              "line %zu: it may be cut off, since it stops in the middle of this line; if it is "
              "whole, add a line end",
              place->line - 1 + text_line_number(text, text + strlen(text)));
    return intake_reader_leave(reader);
}

static bool starts_document(const char *line)
{
    return text_starts_with(line, "---") && strchr(" \t\n", line[3]);
}

/* A parser cannot go on after an error, so each document gets its own. */
static int take_apart(struct intake_reader *reader, char *text, struct yaml_place *place)
{
    size_t number = 0;

    for (size_t parts = 1; *text; parts++) {
        const char *end = text_next_line(text);

        if (parts > DOCUMENTS_MAX)
            return FAIL(reader->err, "line %zu: more than the limit of %s documents", place->line,
                        text_count(DOCUMENTS_MAX).text);
        while (*end && !starts_document(end))
            end = text_next_line(end);

        /* In place, since one document may be nearly all of a large text. */
        char *next = text + (end - text);
        const char first = *next;
        *next = '\0';
        const int result = take_part(reader, text, place, true, &number);
        *next = first;
        if (result < 0)
            return -1;
        place->line += text_line_number(text, end) - 1;
        text = next;
    }
    return 0;
}

int yaml_file_take(struct intake_reader *reader, char *text)
{
    AUTO(buffer_free) struct buffer mended = {0};
    size_t number = 0;

    if (mend_spaces(text, &mended, reader->err) < 0)
        return -1;
    text = mended.data ?: text;

    struct yaml_place place = {.line = 1, .held_bytes = mended.size};
    /* Documents that have too many values together may each be within the limit. */
    if ((reader->observer->leave || strlen(text) > LARGE_BYTES) && strstr(text, "\n---")) {
        json_auto_t *documents = parse_quietly(text, strlen(text), place);

        if (!documents)
            return take_apart(reader, text, &place);
    }
    return take_part(reader, text, &place, false, &number);
}
