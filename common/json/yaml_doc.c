#include "common/json/yaml_doc.h"

#include <math.h>
#include <string.h>
#include <yaml.h>

#define DIGITS "0123456789"

enum {
    ALIASED_BYTES_MAX = 16 << 20, /* Aliases can multiply a small text into a huge value. */
    VALUES_MAX = JSON_DOC_VALUES_MAX / 2,
    EVENT_BYTES_MAX = 4 << 20, /* libyaml holds several copies of a value before we see it. */
    TAG_DIRECTIVES_MAX = 100,  /* It compares each with all the others. */
};

struct yaml_reader {
    yaml_parser_t parser;
    yaml_event_t event;
    const char *text;
    size_t size;
    size_t given_bytes;
    size_t event_bytes; /* Given to the parser since its last event. */
    size_t first_line;
    json_t *anchors;
    size_t aliased_bytes;
    size_t values;
    size_t cost;
    struct error *err;
};

static json_t *refuse(struct yaml_reader *reader, const char *cause, const char *subject)
{
    error_set(reader->err, ERROR_FAILED, "line %zu: %s%.100s",
              reader->event.start_mark.line + reader->first_line, cause, subject);
    return NULL;
}

static bool has_room(struct yaml_reader *reader, size_t values, size_t cost)
{
    reader->values += values;
    reader->cost += cost;
    if (reader->values > VALUES_MAX)
        return refuse(reader,
                      "more than the limit of 250,000 values, with those that aliases repeat", "");
    return reader->cost <= JSON_DOC_COST_MAX || refuse(reader, JSON_DOC_TOO_COSTLY, "");
}

static bool has_room_for_copy(struct yaml_reader *reader, const json_t *value)
{
    const bool holder = json_is_object(value) || json_is_array(value);
    const char *key;
    json_t *child;

    json_object_foreach ((json_t *)value, key, child)
        if (!has_room(reader, 0, JSON_DOC_KEY_COST + JSON_DOC_BYTE_COST * strlen(key)) ||
            !has_room_for_copy(reader, child))
            return false;
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!has_room_for_copy(reader, json_array_get(value, i)))
            return false;
    return has_room(reader, 1,
                    holder ? JSON_DOC_HOLDER_COST
                           : JSON_DOC_SCALAR_COST + JSON_DOC_BYTE_COST * json_string_length(value));
}

static int give_text(void *context, unsigned char *buffer, size_t room, size_t *size)
{
    struct yaml_reader *reader = context;
    const size_t left = reader->size - reader->given_bytes;

    *size = left < room ? left : room;
    memcpy(buffer, reader->text + reader->given_bytes, *size);
    reader->given_bytes += *size;
    reader->event_bytes += *size;
    return reader->event_bytes <= EVENT_BYTES_MAX;
}

static int advance(struct yaml_reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    const size_t last_line = reader->event.end_mark.line + reader->first_line;

    yaml_event_delete(&reader->event);
    reader->event_bytes = 0;
    if (yaml_parser_parse(&reader->parser, &reader->event))
        return 0;
    if (reader->event_bytes > EVENT_BYTES_MAX)
        return FAIL(reader->err,
                    "line %zu: more than the limit of 4 MiB before the next value ends", last_line);

    size_t line = parser->problem_mark.line + reader->first_line;
    /* An encoding error has an offset and no mark. */
    for (size_t i = 0; parser->error == YAML_READER_ERROR && i < parser->problem_offset; i++)
        line += reader->text[i] == '\n';

    const int culprit =
        parser->error == YAML_SCANNER_ERROR && parser->buffer.pointer < parser->buffer.last
            ? *parser->buffer.pointer
            : 0;
    if (culprit == '\t')
        return FAIL(reader->err, "line %zu: invalid YAML: a tab; indent with spaces", line);
    if (culprit == '`')
        return FAIL(
            reader->err,
            "line %zu: invalid YAML: a backtick; remove a Markdown fence, or quote the value",
            line);
    return FAIL(reader->err, "line %zu: invalid YAML: %s%s%s", line,
                parser->problem ? parser->problem : "out of memory", parser->context ? " " : "",
                parser->context ? parser->context : "");
}

static bool is_decimal(const char *text)
{
    text += *text == '-' || *text == '+';
    size_t digits = strspn(text, DIGITS);

    text += digits;
    if (*text == '.') {
        digits += strspn(text + 1, DIGITS);
        text += 1 + strspn(text + 1, DIGITS);
    }
    if (digits > 0 && (*text == 'e' || *text == 'E'))
        return text_made_of(text + 1 + (text[1] == '-' || text[1] == '+'), DIGITS);
    return digits > 0 && !*text;
}

static json_t *read_plain(struct yaml_reader *reader, const char *text)
{
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL", NULL};
    static const char *const flags[] = {"true", "True", "TRUE", "false", "False", "FALSE", NULL};
    static const char *const unbounded[] = {".inf", ".Inf", ".INF", ".nan", ".NaN", ".NAN", NULL};
    double number;

    if (text_index(nulls, text) >= 0)
        return json_null();
    if (text_index(flags, text) >= 0)
        return json_boolean(text_index(flags, text) < 3);
    if (text_index(unbounded, text + (*text == '-' || *text == '+')) >= 0)
        number = INFINITY;
    else if (text_starts_with(text, "0o") && text_made_of(text + 2, "01234567"))
        number = (double)strtoull(text + 2, NULL, 8);
    else if (is_decimal(text) ||
             (text_starts_with(text, "0x") && text_made_of(text + 2, DIGITS "abcdefABCDEF")))
        number = strtod(text, NULL);
    else
        return json_string(text);
    return isfinite(number) ? json_real(number) : refuse(reader, "not a finite number: ", text);
}

static json_t *read_scalar(struct yaml_reader *reader, bool is_key)
{
    const char *text = (const char *)reader->event.data.scalar.value;
    const char *tag = (const char *)reader->event.data.scalar.tag;

    if (!has_room(reader, 0,
                  (is_key ? JSON_DOC_KEY_COST : JSON_DOC_SCALAR_COST) +
                      JSON_DOC_BYTE_COST * reader->event.data.scalar.length))
        return NULL;
    if (tag && !text_equal(tag, YAML_STR_TAG))
        return refuse(reader, "tags are not allowed: ", tag);
    if (strlen(text) != reader->event.data.scalar.length)
        return refuse(reader, "text may not hold a NUL character", "");
    if (!tag && !is_key && reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE)
        return read_plain(reader, text);
    json_t *value = json_string(text);
    return value ? value : refuse(reader, "text is not valid UTF-8", "");
}

static json_t *read_alias(struct yaml_reader *reader, int depth)
{
    const char *anchor = (const char *)reader->event.data.alias.anchor;
    const json_t *value = json_object_get(reader->anchors, anchor);

    if (!value)
        return refuse(reader, "unknown alias *", anchor);
    if (!json_doc_within_depth(value, JSON_DOC_DEPTH_MAX - depth))
        return refuse(reader, "nested deeper than the limit of 64 levels", "");
    if (reader->aliased_bytes <= ALIASED_BYTES_MAX)
        reader->aliased_bytes += json_dumpb(value, NULL, 0, JSON_COMPACT | JSON_ENCODE_ANY);
    if (reader->aliased_bytes > ALIASED_BYTES_MAX)
        return refuse(reader, "aliases expand to more than the limit of 16 MiB", "");
    return has_room_for_copy(reader, value) ? json_deep_copy(value) : NULL;
}

/* Reads the node that the current event starts, and stops on its last event. */
static json_t *read_node(struct yaml_reader *reader, int depth);

static json_t *read_sequence(struct yaml_reader *reader, int depth)
{
    json_auto_t *list = json_array();

    while (advance(reader) == 0) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT)
            return json_incref(list);
        if (json_array_append_new(list, read_node(reader, depth + 1)) < 0)
            break;
    }
    return NULL;
}

static json_t *read_mapping(struct yaml_reader *reader, int depth)
{
    json_auto_t *object = json_object();

    while (advance(reader) == 0) {
        if (reader->event.type == YAML_MAPPING_END_EVENT)
            return json_incref(object);
        if (reader->event.type != YAML_SCALAR_EVENT)
            return refuse(reader, "a key must be text", "");

        json_auto_t *key = read_scalar(reader, true);
        if (key && json_object_get(object, json_string_value(key)))
            return refuse(reader, "duplicate key ", json_string_value(key));
        if (!key || advance(reader) < 0 ||
            json_object_set_new(object, json_string_value(key), read_node(reader, depth + 1)) < 0)
            break;
    }
    return NULL;
}

static json_t *read_node(struct yaml_reader *reader, int depth)
{
    const yaml_event_t *event = &reader->event;
    const bool scalar = event->type == YAML_SCALAR_EVENT;
    const bool mapping = event->type == YAML_MAPPING_START_EVENT;

    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(reader, depth);

    const yaml_char_t *anchor = scalar    ? event->data.scalar.anchor
                                : mapping ? event->data.mapping_start.anchor
                                          : event->data.sequence_start.anchor;
    const yaml_char_t *tag =
        mapping ? event->data.mapping_start.tag : event->data.sequence_start.tag;
    const size_t anchor_cost = anchor ? JSON_DOC_KEY_COST + strlen((const char *)anchor) : 0;
    if (!has_room(reader, 1, anchor_cost + (scalar ? 0 : JSON_DOC_HOLDER_COST)))
        return NULL;
    if (!scalar && tag)
        return refuse(reader, "tags are not allowed: ", (const char *)tag);
    if (!scalar && depth >= JSON_DOC_DEPTH_MAX)
        return refuse(reader, "nested deeper than the limit of 64 levels", "");

    AUTO_FREE char *name = anchor ? xstrdup((const char *)anchor) : NULL;
    json_t *value = scalar    ? read_scalar(reader, false)
                    : mapping ? read_mapping(reader, depth)
                              : read_sequence(reader, depth);
    if (value && name)
        json_object_set(reader->anchors, name, value);
    return value;
}

static json_t *read_stream(struct yaml_reader *reader)
{
    json_auto_t *documents = json_array();

    while (advance(reader) == 0) {
        if (reader->event.type == YAML_STREAM_END_EVENT)
            return json_incref(documents);
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        json_object_clear(reader->anchors);

        json_auto_t *document = advance(reader) == 0 ? read_node(reader, 0) : NULL;
        if (!document)
            break;
        if (!json_is_null(document))
            json_array_append(documents, document);
    }
    return NULL;
}

json_t *yaml_doc_parse(const char *text, size_t size, struct error *err)
{
    return yaml_doc_parse_from(text, size, &(struct yaml_place){.line = 1}, err);
}

static bool has_many_tag_directives(const char *text, size_t size)
{
    const char *end = text + size;

    for (size_t count = 0; (text = memmem(text, (size_t)(end - text), "%TAG", 4)); text++)
        if (++count > TAG_DIRECTIVES_MAX)
            return true;
    return false;
}

json_t *yaml_doc_parse_from(const char *text, size_t size, struct yaml_place *place,
                            struct error *err)
{
    struct yaml_reader reader = {.text = text,
                                 .size = size,
                                 .first_line = place->line,
                                 .aliased_bytes = place->aliased_bytes,
                                 .cost = place->held_bytes,
                                 .err = err};

    if (has_many_tag_directives(text, size))
        return refuse(&reader, "tags are not allowed: ", "%TAG");
    if (!yaml_parser_initialize(&reader.parser))
        abort();
    yaml_parser_set_encoding(&reader.parser, YAML_UTF8_ENCODING);
    yaml_parser_set_input(&reader.parser, give_text, &reader);
    reader.anchors = json_object();

    json_t *documents = read_stream(&reader);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    json_decref(reader.anchors);
    place->aliased_bytes = reader.aliased_bytes;
    return documents;
}
