#include "coordinator/import/intake.h"

#include <string.h>

#include "common/base/file.h"
#include "common/textfile/spaces.h"
#include "coordinator/import/html.h"
#include "coordinator/import/page.h"
#include "coordinator/import/stream.h"
#include "coordinator/import/yaml_file.h"

/* A bundle holds many manifests, and is read whole. */
enum {
    DOCUMENT_BYTES_MAX = 64 << 20
};

/* The export's first tables, in its order. Nothing from the last one on is imported. */
static const char *const export_tables[] = {
    "sources",   "projects",        "operations",     "operation_aliases",
    "workloads", "implementations", "benchmark_runs", "measurements",
};

struct json_lines {
    size_t tables; /* How many of export_tables have begun, in their order. */
    bool strayed;  /* From that order, so this is a selection of someone's own. */
};

static const char *skip_space(const char *text)
{
    while (*(text = spaces_skip(text)) == '\n')
        text++;
    return text;
}

/* Also past the lines that part YAML's documents, since JSON is YAML too. */
static const char *skip_separators(const char *text)
{
    while (text_starts_with(text = skip_space(text), "---\n"))
        text += strlen("---");
    return text;
}

static void follow_tables(struct json_lines *lines, const char *table)
{
    if (lines->tables < COUNT_OF(export_tables) && text_equal(table, export_tables[lines->tables]))
        lines->tables++;
    else if (lines->tables == 0 || !text_equal(table, export_tables[lines->tables - 1]))
        lines->strayed = true;
}

static int check_export_end(struct intake_reader *reader, const struct json_lines *lines,
                            size_t line)
{
    if (lines->strayed || lines->tables < 2 || lines->tables == COUNT_OF(export_tables))
        return 0;
    error_set(reader->err, ERROR_FAILED,
              "line %zu: the export is cut off in its table %s; get it again", line,
              export_tables[lines->tables - 1]);
    return intake_reader_leave(reader);
}

static bool is_fence(const char *text)
{
    return text_starts_with(text, "```") || text_starts_with(text, "~~~");
}

static int refuse_fence(struct intake_reader *reader, size_t line)
{
    return FAIL(reader->err,
                "line %zu: a Markdown fence; save what is inside it, without the text around it",
                line);
}

static int take_line(struct intake_reader *reader, struct json_lines *lines, const char *text,
                     size_t size, size_t number)
{
    const char *start = spaces_skip(text);

    if (start == text + size || *start == '\n' || text_starts_with(start, "---\n"))
        return 0;
    if (is_fence(start)) {
        (void)refuse_fence(reader, number);
        return intake_reader_leave(reader);
    }

    json_auto_t *value =
        json_doc_parse_pasted(text, size - (text[size - 1] == '\n'), number, reader->err);
    if (!value)
        return intake_reader_leave(reader);
    follow_tables(lines, json_doc_text(value, "table"));
    return intake_reader_take(reader, value, "line", number);
}

/* Takes the lines in text, and then the stream's. */
static int take_lines(struct intake_reader *reader, struct stream *stream, struct buffer *text)
{
    struct json_lines lines = {0};
    size_t number = 1;
    int more;

    for (const char *line = text->data, *end = line + text->size; line < end; number++) {
        const char *newline = memchr(line, '\n', (size_t)(end - line));
        const char *next = newline ? newline + 1 : end;

        if (take_line(reader, &lines, line, (size_t)(next - line), number) < 0)
            return -1;
        line = next;
    }
    do {
        buffer_truncate(text, 0);
        more = stream_read_line(stream, DOCUMENT_BYTES_MAX, text, reader->err);
    } while (more > 0 && take_line(reader, &lines, text->data, text->size, stream->line) == 0);
    return more == 0 ? check_export_end(reader, &lines, stream->line) : -1;
}

/* One value, or several in a row as jq prints them. */
static int take_json(struct intake_reader *reader, const char *text)
{
    const char *start = skip_space(text);
    size_t line = text_line_number(text, start);

    for (size_t number = 1; *start; number++) {
        const char *end = json_doc_value_end(start);
        const char *next = skip_separators(end);
        json_auto_t *value = json_doc_parse_pasted(start, (size_t)(end - start), line, reader->err);

        /* Nothing tells where the next value starts after one that is broken. */
        if (!value && number > 1 && reader->observer->leave)
            error_wrap(reader->err, "all from line %zu on", line);
        if (!value)
            return intake_reader_leave(reader);
        if (intake_reader_take(reader, value, "document", number > 1 || *next ? number : 0) < 0)
            return -1;
        line += text_line_number(start, next) - 1;
        start = next;
    }
    return 0;
}

static bool starts_json(const char *text)
{
    return *skip_space(text) == '{' || *skip_space(text) == '[';
}

/* A browser also wraps the API's JSON in HTML when it saves it. */
static int take_html(struct intake_reader *reader, const char *html)
{
    AUTO(buffer_free) struct buffer text = {0};

    if (page_check_size(html, reader->err) < 0 || html_to_text(html, &text, reader->err) < 0)
        return -1;

    const bool page = page_recognize(text.data);
    if (!page && !starts_json(text.data))
        return FAIL(reader->err, "it is HTML or XML, but no run page; save the page of one run");
    if ((page ? page_take(reader, text.data) : take_json(reader, text.data)) < 0)
        return FAIL_WRAP(reader->err, "in the page's text");
    return 0;
}

/* The first line of a Markdown fence, or NULL. An indented one may be text in a YAML block. */
static const char *find_fence(const char *text)
{
    const char *block = strpbrk(text, "|>");

    for (const char *line = text; *line; line = text_next_line(line)) {
        const char *start = block && block < line ? line : spaces_skip(line);

        if (is_fence(start))
            return line;
    }
    return NULL;
}

static int take_whole(struct intake_reader *reader, const struct buffer *text)
{
    if (encoding_check(text->data, text->size, 1, reader->err) < 0)
        return -1;
    if (*skip_space(text->data) == '<')
        return take_html(reader, text->data);
    if (page_recognize(text->data))
        return page_take(reader, text->data);

    const char *fence = find_fence(text->data);
    if (fence)
        return refuse_fence(reader, text_line_number(text->data, fence));
    if (text_starts_with(skip_space(text->data), "//") ||
        text_starts_with(skip_space(text->data), "/*"))
        return FAIL(reader->err, "line %zu: JSON has no comments; remove this one",
                    text_line_number(text->data, skip_space(text->data)));
    if (starts_json(text->data))
        return take_json(reader, text->data);
    if (yaml_file_take(reader, text->data) == 0)
        return 0;
    /* On its own, a parser's complaint about some README would send its reader the wrong way. */
    if (!strstr(text->data, "apiVersion"))
        return FAIL_WRAP(reader->err, "it is no run page, and no manifest; read as YAML");
    return -1;
}

/* Appends lines up to one that is not blank, and says where that starts. */
static int read_filled_line(struct stream *stream, struct buffer *text, size_t *start,
                            struct error *err)
{
    int more;

    do {
        *start = text->size;
        more = stream_read_line(stream, DOCUMENT_BYTES_MAX, text, err);
    } while (more > 0 && skip_space(text->data + *start) == text->data + text->size);
    return more;
}

static bool is_whole_object(const char *line)
{
    const char *start = spaces_skip(line);
    const char *end = *start == '{' ? json_doc_value_end(start) : NULL;

    return end && end[-1] == '}' && !memchr(start, '\n', (size_t)(end - start)) &&
           strchr("\n", *spaces_skip(end));
}

/* JSON Lines has an object on its first line, or on the second if the first is broken. */
static bool is_json_lines(const char *text, size_t first, size_t second)
{
    const char *last = text + second;

    if (is_whole_object(text + first))
        return true;
    while (last > text + first && strchr(" \t\n", *--last))
        continue;
    return *spaces_skip(text + first) == '{' && !strchr("[:,", *last) &&
           is_whole_object(text + second);
}

static int take_stream(struct intake_reader *reader, struct stream *stream)
{
    AUTO(buffer_free) struct buffer text = {0};
    size_t first;
    size_t second;
    int more = read_filled_line(stream, &text, &first, reader->err);

    if (more <= 0)
        return more < 0 ? -1 : FAIL(reader->err, "it is empty");
    if (read_filled_line(stream, &text, &second, reader->err) < 0)
        return -1;
    if (is_json_lines(text.data, first, second))
        return take_lines(reader, stream, &text);
    /* Already now, or a large file that is no text would be refused only for its size. */
    if (encoding_check(text.data, text.size, 1, reader->err) < 0)
        return -1;
    while (more > 0)
        more = stream_read_line(stream, DOCUMENT_BYTES_MAX, &text, reader->err);
    return more < 0 ? -1 : take_whole(reader, &text);
}

int intake_read(const struct intake_source *source, struct intake *intake, struct error *err)
{
    static const struct intake_observer nobody = {0};
    const struct intake_observer *observer = source->observer ? source->observer : &nobody;
    json_auto_t *sources = json_object();
    struct intake_reader reader = {intake, observer, file_title(source->name), err, sources};
    AUTO(stream_free) struct stream stream = {.observer = observer};

    if (!source->document && !(stream.unpack = unpack_open(source->name, err)))
        return FAIL_WRAP(err, "%s", reader.name);

    int result = source->document ? intake_reader_take(&reader, source->document, "", 0)
                                  : take_stream(&reader, &stream);
    if (result == 0 && reader.manifests + reader.left_out == 0)
        result = FAIL(err, "it holds no manifest");
    if (result < 0 && !reader.stopped && !(stream.unpack && unpack_state(stream.unpack).unreadable))
        err->code = ERROR_DATA;
    unpack_close(stream.unpack);
    intake->manifests = reader.manifests;
    return result < 0 ? FAIL_WRAP(err, "%s", reader.name) : 0;
}

int intake_file(const char *path, struct intake *intake, struct error *err)
{
    return intake_read(&(struct intake_source){path}, intake, err);
}
