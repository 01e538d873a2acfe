/* Python source as names, strings and marks, without its comments and docstrings. Any text is
 * taken: this is for finding things in code, and decides nothing about running it. */
#pragma once

#include "common/base/arena.h"

enum python_token_kind {
    PYTHON_NAME,   /* Or a number. */
    PYTHON_STRING, /* As it is written between its quotes. */
    PYTHON_MARK,   /* One character. */
    PYTHON_END     /* Of a statement. The last token is one. */
};

struct python_token {
    enum python_token_kind kind;
    const char *text;
};

struct python_tokens {
    struct python_token *items;
    size_t count;
};

struct python_tokens python_tokens_read(const char *source, struct arena *arena);
