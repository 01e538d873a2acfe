#include "coordinator/import/html.h"

#include <ctype.h>
#include <libxml/HTMLparser.h>
#include <string.h>

#include "common/base/text.h"

/* libxml2 compares each end tag with all open ones, and each attribute with the tag's others. */
enum {
    DEPTH_MAX = 512,
    ATTRIBUTE_PAIRS_MAX = 100000000,
};

static const char *const unseen[] = {"script", "style", "template", "title", NULL};
static const char *const blocks[] = {
    "article", "br",      "dd",      "details", "div",    "dl", "dt",   "footer", "form",
    "h1",      "h2",      "h3",      "h4",      "header", "li", "main", "nav",    "p",
    "pre",     "section", "summary", "td",      "th",     "tr", NULL};

struct rendering {
    struct buffer *text;
    htmlParserCtxtPtr parser;
    int unseen_depth;
    int pre_depth;
    bool too_deep;
};

static void cross_tag(struct rendering *rendering, const xmlChar *tag, int step)
{
    const char *name = (const char *)tag;
    struct buffer *text = rendering->text;

    rendering->unseen_depth += text_index(unseen, name) >= 0 ? step : 0;
    rendering->pre_depth += text_equal(name, "pre") ? step : 0;
    if (text_index(blocks, name) >= 0 && text->size > 0 && text->data[text->size - 1] != '\n')
        buffer_puts(text, "\n");
}

static void on_start(void *context, const xmlChar *tag, const xmlChar **attributes)
{
    struct rendering *rendering = context;

    (void)attributes;
    cross_tag(rendering, tag, 1);
    rendering->too_deep |= rendering->parser->nameNr > DEPTH_MAX;
    if (rendering->too_deep)
        xmlStopParser(rendering->parser);
}

static void on_end(void *rendering, const xmlChar *tag)
{
    cross_tag(rendering, tag, -1);
}

static void on_text(void *context, const xmlChar *characters, int length)
{
    struct rendering *rendering = context;
    struct buffer *text = rendering->text;

    for (int i = 0; i < length && rendering->unseen_depth <= 0; i++) {
        /* Outside <pre>, a run of white space shows as one space. */
        if (rendering->pre_depth > 0 || !strchr(" \t\n", characters[i]))
            buffer_append(text, characters + i, 1);
        else if (text->size > 0 && !strchr(" \n", text->data[text->size - 1]))
            buffer_puts(text, " ");
    }
}

static bool has_too_many_attributes(const char *c)
{
    size_t pairs = 0;

    while (pairs <= ATTRIBUTE_PAIRS_MAX && (c = strchr(c, '<'))) {
        if (!isalpha((unsigned char)*++c))
            continue;
        for (size_t words = 0; *(c += strcspn(c, " \t\n\"'>")) && *c != '>'; pairs += words++) {
            if (c[-1] == '=' && (*c == '"' || *c == '\''))
                c = strchrnul(c + 1, *c);
            c += *c != '\0';
        }
    }
    return pairs > ATTRIBUTE_PAIRS_MAX;
}

int html_to_text(const char *html, struct buffer *text, struct error *err)
{
    if ((strcasestr(html, "<html") || strcasestr(html, "<!doctype")) &&
        !strcasestr(html, "</html>"))
        return FAIL(err, "this HTML page is cut off: it lacks </html>; save it again once it has "
                         "loaded, or save it as text");
    if (has_too_many_attributes(html))
        return FAIL(err, "its tags have thousands of attributes, which is past the limit");

    htmlParserCtxtPtr parser = htmlNewParserCtxt();
    struct rendering rendering = {text, parser};
    if (!parser)
        abort();
    *parser->sax = (htmlSAXHandler){.startElement = on_start,
                                    .endElement = on_end,
                                    .characters = on_text,
                                    .ignorableWhitespace = on_text,
                                    .cdataBlock = on_text};
    parser->userData = &rendering;
    buffer_puts(text, "");
    /* The text is UTF-8 by now, whatever its <meta> says. */
    xmlFreeDoc(htmlCtxtReadMemory(parser, html, (int)strlen(html), NULL, "UTF-8",
                                  HTML_PARSE_RECOVER | HTML_PARSE_NONET | HTML_PARSE_NOERROR |
                                      HTML_PARSE_NOWARNING | HTML_PARSE_IGNORE_ENC));
    htmlFreeParserCtxt(parser);
    return rendering.too_deep
               ? FAIL(err, "its tags are nested deeper than the limit of %d levels", DEPTH_MAX)
               : 0;
}
