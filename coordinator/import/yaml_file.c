#include "coordinator/import/yaml_file.h"

#include <string.h>

#include "common/json/yaml_doc.h"
#include "common/textfile/spaces.h"

enum {
    LARGE_BYTES = 1 << 20
};

static json_t *parse_quietly(const char *text)
{
    struct error ignored;

    return yaml_doc_parse(text, strlen(text), &ignored);
}

static size_t count_invalid(const json_t *documents)
{
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(documents); i++)
        count += intake_reader_count_invalid(json_array_get(documents, i));
    return documents ? count : SIZE_MAX;
}

/* Odd spaces are left as they are, unless the text is invalid with those in its layout. Only then
 * does `mended` get a text. */
static int mend_spaces(const char *text, struct buffer *mended, struct error *err)
{
    if (spaces_find_odd(text)) {
        spaces_mend_yaml(text, mended);

        json_auto_t *before = parse_quietly(text);
        json_auto_t *after = parse_quietly(mended->data);
        const size_t invalid = count_invalid(before);
        if (invalid > 0 && count_invalid(after) <= invalid && !text_equal(text, mended->data))
            return spaces_check_values(mended->data, 1, err);
    }
    buffer_free(mended);
    return 0;
}

/* YAML has no mark for its end, and 4840 is as good a number as 48401. A text that stops in the
 * middle of a line is therefore whole only if its last value could not have gone on. */
static bool may_be_cut(const struct intake_reader *reader, const char *text,
                       const json_t *documents)
{
    const char *newline = strrchr(text, '\n');
    const char *last_line = newline ? newline + 1 : text;

    if (!*last_line)
        return false;
    if (text_made_of(last_line, " "))
        return true;

    AUTO_FREE char *longer_text = xasprintf("%s1", text);
    json_auto_t *longer = parse_quietly(longer_text);
    const size_t invalid = count_invalid(documents);
    /* What is invalid anyway is better refused by name. */
    return (invalid == 0 || reader->observer->leave) && !json_equal(longer, documents) &&
           count_invalid(longer) <= invalid;
}

static void hint_at_cut(const struct intake_reader *reader, const char *text)
{
    if (!reader->stopped && !text_ends_with(text, "\n"))
        error_set(reader->err, ERROR_FAILED, "%s; its last line has no end, so it may be cut off",
                  reader->err->text);
}

/* Takes a text that ends where the file or one of its documents does. */
static int take_part(struct intake_reader *reader, const char *text, size_t first_line,
                     bool numbered, size_t *number)
{
    json_auto_t *documents = yaml_doc_parse_from(text, strlen(text), first_line, reader->err);
    const size_t count = json_array_size(documents);

    if (!documents) {
        *number += 1;
        hint_at_cut(reader, text);
        return intake_reader_leave(reader);
    }
    const bool cut = count > 0 && may_be_cut(reader, text, documents);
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
              first_line - 1 + text_line_number(text, text + strlen(text)));
    return intake_reader_leave(reader);
}

static bool starts_document(const char *line)
{
    return text_starts_with(line, "---") && strchr(" \t\n", line[3]);
}

/* A parser cannot go on after an error, so each document gets its own. */
static int take_apart(struct intake_reader *reader, char *text)
{
    size_t number = 0;

    for (size_t line = 1; *text;) {
        const char *end = text_next_line(text);

        while (*end && !starts_document(end))
            end = text_next_line(end);

        /* In place, since one document may be nearly all of a large text. */
        char *next = text + (end - text);
        const char first = *next;
        *next = '\0';
        const int result = take_part(reader, text, line, true, &number);
        *next = first;
        if (result < 0)
            return -1;
        line += text_line_number(text, end) - 1;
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
    /* Documents that have too many values together may each be within the limit. */
    if ((reader->observer->leave || strlen(text) > LARGE_BYTES) && strstr(text, "\n---")) {
        json_auto_t *documents = parse_quietly(text);

        if (!documents)
            return take_apart(reader, text);
    }
    return take_part(reader, text, 1, false, &number);
}
