#include "coordinator/report/html.h"

#include <sodium.h>
#include <string.h>

#include "embedded/report_scripts.h"
#include "embedded/report_style.h"

struct source_hash {
    char text[sodium_base64_ENCODED_LEN(crypto_hash_sha256_BYTES, sodium_base64_VARIANT_ORIGINAL)];
};

static struct source_hash hash_for_policy(const char *source)
{
    uint8_t bytes[crypto_hash_sha256_BYTES];
    struct source_hash hash;

    crypto_hash_sha256(bytes, (const uint8_t *)source, strlen(source));
    sodium_bin2base64(hash.text, sizeof(hash.text), bytes, sizeof(bytes),
                      sodium_base64_VARIANT_ORIGINAL);
    return hash;
}

/* Masks control characters, and writes each of the `special` ones as its code between two texts. */
static void put_escaped(struct buffer *page, const char *text, const char *special,
                        const char *before, const char *after)
{
    AUTO_FREE char *clean = text_clean(text, strlen(text), "");

    for (const char *at = clean; *at;) {
        const size_t plain = strcspn(at, special);

        buffer_append(page, at, plain);
        at += plain;
        if (*at)
            buffer_printf(page, "%s%04x%s", before, (unsigned)*at++, after);
    }
}

static void put_text(struct buffer *page, const char *text)
{
    put_escaped(page, text, "<>&", "&#x", ";");
}

/* For previews that run no script. */
static void put_answer(struct buffer *page, const struct campaign *campaign)
{
    /* Another campaign may have raised a record that was blocked in this one. */
    const int64_t unblocked = campaign->records - campaign->blocked;
    const int64_t able = unblocked > campaign->at_target ? unblocked : campaign->at_target;

    buffer_puts(page, "<noscript><h1>");
    put_text(page, campaign->name);
    buffer_printf(
        page,
        "</h1><p>%s of %s record%s%s %s %s; %s disputed, %s blocked, %s pending.</p>"
        "<p>Open this file in a browser with JavaScript to see the rest.</p></noscript>\n",
        text_count(campaign->at_target).text, text_count(able).text, text_plural(able),
        able < campaign->records ? " that could run" : "", able == 1 ? "is" : "are",
        level_names[campaign->target], text_count(campaign->disputed).text,
        text_count(campaign->blocked).text, text_count(campaign->pending).text);
}

/* Without a '<', nothing in it can end the element or open a comment. */
static void put_json(struct buffer *page, const json_t *value, size_t skipped)
{
    AUTO_FREE char *json = json_doc_canonical_text(value);

    put_escaped(page, json + skipped, "<", "\\u", "");
}

void html_add_record(const json_t *record, struct buffer *records)
{
    buffer_puts(records, records->size ? "," : "");
    put_json(records, record, 0);
}

void html_write(const struct campaign *campaign, const json_t *content, struct buffer *records)
{
    AUTO(buffer_free) struct buffer head = {0};
    struct buffer *page = &head;
    const char *style = embedded_report_style[0].data;
    AUTO(buffer_free) struct buffer script = {0};

    for (size_t i = 0; i < COUNT_OF(embedded_report_scripts); i++)
        buffer_puts(&script, embedded_report_scripts[i].data);
    buffer_printf(page,
                  "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                  "script-src 'sha256-%s'; style-src 'sha256-%s'; base-uri 'none'; "
                  "form-action 'none'; require-trusted-types-for 'script'\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<meta name=\"color-scheme\" content=\"light dark\">\n<title>",
                  hash_for_policy(script.data).text, hash_for_policy(style).text);
    put_text(page, campaign->name);
    buffer_printf(page, " · Reprise</title>\n<style>%s</style>\n</head>\n<body>\n", style);
    put_answer(page, campaign);
    buffer_puts(page, "<script type=\"application/json\" id=\"content\">{\"records\":[");

    /* In place, since the records are most of the page. */
    const size_t size = records->size;
    (void)buffer_extend(records, head.size);
    memmove(records->data + head.size, records->data, size);
    memcpy(records->data, head.data, head.size);
    buffer_puts(records, "],");
    put_json(records, content, strlen("{"));
    buffer_printf(records, "</script>\n<script type=\"module\">%s</script>\n</body>\n</html>\n",
                  script.data);
}
