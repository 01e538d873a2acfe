/* What a terminal can show, and text measured in its columns. The text is as text_clean() leaves
 * it. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/text.h"

/* A zeroed one is a pipe or a file, where lines stay whole and plain. */
struct terminal {
    size_t columns;
    size_t rows;
    bool redraws; /* TERM is not dumb. */
    bool colours; /* Nor is NO_COLOR set. */
};

enum tone {
    TONE_PLAIN,
    TONE_HEADING,
    TONE_GOOD,
    TONE_WARNING,
    TONE_BAD
};

struct terminal terminal_of(int fd);

/* A wide character takes two columns and a combining one none, whatever the user's locale. */
size_t terminal_width(const char *text);

/* Appends the text, with an ellipsis for its middle if it is wider than `columns`. */
void terminal_shorten(const char *text, size_t columns, struct buffer *out);

/* Adds the text as lines of at most `columns`, broken between words; a longer word stays whole.
 * With 0 columns it is one line. */
void terminal_break(const char *text, size_t columns, struct strings *lines);

/* Appends the lead and the text, broken to fit, with later lines indented as far as the lead. */
void terminal_paragraph(const struct terminal *terminal, const char *lead, const char *text,
                        struct buffer *out);

void terminal_paint(const struct terminal *terminal, enum tone tone, const char *text,
                    struct buffer *out);
