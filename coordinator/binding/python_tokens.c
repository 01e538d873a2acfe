#include "coordinator/binding/python_tokens.h"

#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static void add(struct python_tokens *tokens, enum python_token_kind kind, const char *start,
                size_t length, struct arena *arena)
{
    *LIST_ADD(tokens) = (struct python_token){kind, arena_take(arena, xmemdup(start, length))};
}

/* Returns what follows the string. */
static const char *add_string(struct python_tokens *tokens, const char *quote, struct arena *arena)
{
    const size_t quotes = quote[1] == *quote && quote[2] == *quote ? 3 : 1;
    const char *end = quote + quotes;

    while (*end && strncmp(end, quote, quotes) != 0 && (quotes == 3 || *end != '\n'))
        end += *end == '\\' && end[1] ? 2 : 1;
    add(tokens, PYTHON_STRING, quote + quotes, (size_t)(end - quote) - quotes, arena);
    return *end == *quote ? end + quotes : end;
}

static void end_statement(struct python_tokens *tokens, size_t *start)
{
    if (tokens->count == *start + 1 && tokens->items[*start].kind == PYTHON_STRING)
        tokens->count--;
    *LIST_ADD(tokens) = (struct python_token){PYTHON_END, ""};
    *start = tokens->count;
}

struct python_tokens python_tokens_read(const char *source, struct arena *arena)
{
    struct python_tokens tokens = {0};
    size_t start = 0;
    int depth = 0;

    for (const char *at = source; *at;) {
        const size_t length = strspn(at, NAME_CHARACTERS);

        if (length == strspn(at, "rRbBfFuU") && (at[length] == '"' || at[length] == '\'')) {
            at = add_string(&tokens, at + length, arena);
        } else if (length > 0) {
            add(&tokens, PYTHON_NAME, at, length, arena);
            at += length;
        } else if (*at == '#') {
            at += strcspn(at, "\n");
        } else if (*at == '\\') {
            at += 1 + strspn(at + 1, "\r\n");
        } else {
            depth += (strchr("([{", *at) != NULL) - (depth > 0 && strchr(")]}", *at));
            if ((*at == '\n' || *at == ';') && depth == 0)
                end_statement(&tokens, &start);
            else if (!strchr(" \t\r\n", *at))
                add(&tokens, PYTHON_MARK, at, 1, arena);
            at++;
        }
    }
    end_statement(&tokens, &start);
    arena_take(arena, tokens.items);
    return tokens;
}
