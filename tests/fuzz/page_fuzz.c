/* A run page, as text or HTML. One that is taken gives the same digests with CRLF line ends. */
#include "coordinator/import/html.h"
#include "coordinator/import/page.h"
#include "tests/fuzz/fuzz.h"

int fuzz_one(const char *data, size_t size)
{
    AUTO_FREE char *text = xmemdup(data, size);
    AUTO(buffer_free) struct buffer rendered = {0};
    AUTO(buffer_free) struct buffer windows = {0};
    AUTO(buffer_free) struct buffer digests = {0};
    AUTO(buffer_free) struct buffer again = {0};
    struct error err;

    if (html_to_text(text, &rendered, &err) == 0)
        assert(strlen(rendered.data) == rendered.size);
    if (!page_recognize(text) && !page_recognize(buffer_text(&rendered)))
        return -1;
    if (fuzz_intake(text, strlen(text), false, &digests) < 0)
        return -1;
    for (const char *c = text; *c; c++) {
        if (*c == '\n' && (c == text || c[-1] != '\r'))
            buffer_puts(&windows, "\r");
        buffer_append(&windows, c, 1);
    }
    assert(fuzz_intake(windows.data, windows.size, false, &again) == 0);
    assert(text_equal(digests.data, again.data));
    return 0;
}
