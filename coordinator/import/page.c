#include "coordinator/import/page.h"

#include <string.h>

#include "common/textfile/spaces.h"

#define MANIFEST_HEADING "Canonical manifest"
#define CLAIM_HEADING "Primary measurement"

/* What a browser or a converter puts around a heading. */
#define ORNAMENTS " \t#*_"

enum {
    PRINTED_DIGITS_MIN = 12,
    PAGE_BYTES_MAX = 8 << 20,
};

int page_check_size(const char *text, struct error *err)
{
    return strlen(text) > PAGE_BYTES_MAX ? FAIL(err, "larger than the limit of 8 MiB for a page")
                                         : 0;
}

/* The first line that holds only these words, or NULL. Styles may have changed their case. */
static const char *find_heading(const char *text, const char *words)
{
    for (const char *line = text; *line; line = text_next_line(line)) {
        const char *start = line + strspn(line, ORNAMENTS);

        if (strncasecmp(start, words, strlen(words)) == 0) {
            const char *rest = start + strlen(words);

            if (strchr("\n", rest[strspn(rest, ORNAMENTS)]))
                return line;
        }
    }
    return NULL;
}

bool page_recognize(const char *text)
{
    AUTO(buffer_free) struct buffer plain = {0};

    spaces_mend_all(text, strlen(text), &plain);
    return find_heading(plain.data, MANIFEST_HEADING) || find_heading(plain.data, CLAIM_HEADING);
}

static const char *object_start(const char *text)
{
    const char *heading = find_heading(text, MANIFEST_HEADING);

    return heading ? strchr(heading, '{') : NULL;
}

/* A page prints the start of its run's digest, which is the only check on an edited claim. Of the
 * digests that it prints, that one is the longest. */
static int check_printed_digest(const char *text, const struct digest *run, struct error *err)
{
    const char *end = object_start(text);
    const char *printed = NULL;
    size_t printed_length = 0;

    for (const char *line = text; line < end; line = text_next_line(line)) {
        const char *start = line + strspn(line, " \t`");

        if (!text_starts_with(start, DIGEST_PREFIX))
            continue;
        const size_t digits = strspn(start + strlen(DIGEST_PREFIX), HEX_DIGITS);
        const size_t length = strlen(DIGEST_PREFIX) + digits;
        if (digits < PRINTED_DIGITS_MIN || digits > 64)
            continue;
        if (strncmp(start, run->text, length) == 0)
            return 0;
        if (length >= printed_length) {
            printed = start;
            printed_length = length;
        }
    }
    if (!printed)
        return FAIL(err,
                    "line %zu: no run digest is printed above this manifest, so its claim "
                    "cannot be checked; save the whole page",
                    text_line_number(text, end));
    return FAIL(err,
                "line %zu: the page prints the run digest %.*s…, but its manifest has %s; "
                "it was edited, so save the page again",
                text_line_number(text, printed), (int)printed_length, printed, run->text);
}

/* Whether a line above the claim starts so. */
static bool has_notice(const char *text, const char *words)
{
    const char *end = find_heading(text, CLAIM_HEADING);

    for (const char *line = text; end && line < end; line = text_next_line(line))
        if (text_starts_with(line + strspn(line, ORNAMENTS), words))
            return true;
    return false;
}

/* The object, if every digest holds. The triple borrows from it. */
static json_t *read_object(struct intake_reader *reader, const char *plain, const char *start,
                           struct triple *triple)
{
    AUTO(buffer_free) struct buffer mended = {0};

    spaces_mend_json(start, (size_t)(json_doc_value_end(start) - start), &mended);

    json_auto_t *object = json_doc_parse_pasted(
        mended.data, mended.size, text_line_number(plain, object_start(plain)), reader->err);
    if (!object || intake_reader_check_triple(reader, object, "", triple) < 0 ||
        check_printed_digest(plain, &triple->run.digest, reader->err) < 0)
        return NULL;
    return json_incref(object);
}

/* The same brace in the text as it was before its spaces were mended. */
static const char *original_start(const char *text, const char *plain, const char *start)
{
    const char *original = strchr(text, '{');

    for (const char *c = strchr(plain, '{'); c < start; c = strchr(c + 1, '{'))
        original = strchr(original + 1, '{');
    return original;
}

/* The digests tell whether the non-breaking spaces in values are meant, or come from pasting. */
static json_t *read_either_way(struct intake_reader *reader, const char *text, const char *plain,
                               struct triple *triple)
{
    const char *start = object_start(plain);
    const char *original = original_start(text, plain, start);
    const char *odd = spaces_find_odd(original);
    json_t *object = read_object(reader, plain, original, triple);

    if (object || !odd || odd >= json_doc_value_end(original))
        return object;
    object = read_object(reader, plain, start, triple);
    if (!object)
        error_wrap(reader->err, "with its non-breaking spaces as with plain ones");
    return object;
}

int page_take(struct intake_reader *reader, const char *text)
{
    AUTO(buffer_free) struct buffer mended = {0};
    struct triple triple;

    if (page_check_size(text, reader->err) < 0)
        return -1;
    spaces_mend_all(text, strlen(text), &mended);

    const char *plain = mended.data;
    const char *start = object_start(plain);
    if (!start)
        return FAIL(reader->err,
                    "line %zu: this run page ends without its manifest; it is cut off, or \"Show "
                    "manifest\" was not open when it was saved",
                    text_line_number(plain, plain + mended.size));

    const char *second = object_start(json_doc_value_end(start));
    if (second)
        return FAIL(reader->err, "line %zu: a second run page; save each in a file of its own",
                    text_line_number(plain, second));
    if (has_notice(plain, "Example data."))
        return FAIL(reader->err, "KernelIndex marks this run as made up");
    /* A withdrawal is stored under the run's id, of which a page shows only the start. */
    if (has_notice(plain, "Retracted 2") || has_notice(plain, "Superseded by a corrected run"))
        return FAIL(reader->err, "the page says that this run is retracted or superseded; to "
                                 "store that, import the API's JSON for it");

    json_auto_t *object = read_either_way(reader, text, plain, &triple);
    return object ? intake_reader_give_triple(reader, &triple, NULL) : -1;
}
