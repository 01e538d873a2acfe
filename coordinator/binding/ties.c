#include "coordinator/binding/ties.h"

#include <ctype.h>
#include <string.h>

#include "common/package/libraries.h"
#include "coordinator/binding/python_tokens.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define WORD_CHARACTERS ALPHANUMERIC "._-"

enum {
    TIES_MAX = 32, /* Of each kind. */
    WORD_BYTES_MAX = 80,
    LOOKUPS_MAX = 64 /* Of variables, in one file. */
};

const char *const tie_names[] = {"installs", "pins", "paths", NULL};

struct tie_search {
    struct python_tokens tokens;
    struct ties *ties;
    int requirements; /* How many it has read. */
    int lookups;
};

static void add(struct ties *ties, enum tie tie, const char *text)
{
    if (ties->of[tie].count < TIES_MAX && !strings_has(&ties->of[tie], text))
        strings_add(&ties->of[tie], text);
}

bool ties_is_version(const char *text)
{
    return isdigit((unsigned char)*text) && text_made_of(text, ALPHANUMERIC ".") &&
           strlen(text) <= WORD_BYTES_MAX;
}

static void add_pin(struct ties *ties, const char *name, const char *text)
{
    AUTO_FREE char *version = xmemdup(text, strspn(text, ALPHANUMERIC "."));

    if (text_ends_with(version, "."))
        version[strlen(version) - 1] = '\0';

    AUTO_FREE char *pin = xasprintf("%s==%s", name, version);
    if (ties_is_version(version))
        add(ties, TIE_PINS, pin);
}

/* Of a requirement such as Name_X[extra]==1.2, adds the pin, and returns name-x. Else NULL. */
static char *read_requirement(struct ties *ties, const char *text)
{
    const size_t length = strspn(text, WORD_CHARACTERS);
    const char *rest = text + length;

    if (*rest == '[' && strchr(rest, ']'))
        rest = strchr(rest, ']') + 1;
    rest += strspn(rest, " ");
    if (!isalpha((unsigned char)*text) || length > WORD_BYTES_MAX || !strchr("=<>~!", *rest))
        return NULL;

    char *name = xmemdup(text, length);
    for (char *c = name; *c; c++)
        *c = (char)(strchr("._", *c) ? '-' : tolower((unsigned char)*c));
    if (text_starts_with(rest, "=="))
        add_pin(ties, name, rest + 2 + strspn(rest + 2, " "));
    return name;
}

static void add_install(struct tie_search *search, const char *text)
{
    AUTO_FREE char *name =
        text_ends_with(text, ".txt") ? NULL : read_requirement(search->ties, text);

    if (name)
        add(search->ties, TIE_INSTALLS, name);
    search->requirements += name != NULL;
}

static bool is(const struct python_token *token, enum python_token_kind kind, const char *text)
{
    return token->kind == kind && text_equal(token->text, text);
}

/* Adds the strings after each `NAME =` or `NAME in`. Returns a variable that it is set from. */
static const char *look_up(struct tie_search *search, const char *name)
{
    const char *other = NULL;

    if (search->lookups++ >= LOOKUPS_MAX)
        return NULL;
    for (const struct python_token *at = search->tokens.items;
         at < search->tokens.items + search->tokens.count; at++) {
        if (!is(at, PYTHON_NAME, name) ||
            !(is(at + 1, PYTHON_NAME, "in") || is(at + 1, PYTHON_MARK, "=")))
            continue;
        other = at[2].kind == PYTHON_NAME ? at[2].text : other;
        for (at += 2;
             at->kind == PYTHON_STRING || (at->kind == PYTHON_MARK && strchr("([,", *at->text));
             at++)
            if (at->kind == PYTHON_STRING)
                add_install(search, at->text);
    }
    return other;
}

static void add_variable(struct tie_search *search, const char *name)
{
    const char *list = look_up(search, name);

    if (list)
        look_up(search, list);
}

static bool is_pip(const char *word)
{
    const char *name = strrchr(word, '/') ? strrchr(word, '/') + 1 : word;

    return text_equal(name, "pip") || text_equal(name, "pip3");
}

/* [sys.executable, "-m", "pip", "install", ...], from "pip" on. */
static bool read_listed_command(struct tie_search *search, const struct python_token *at)
{
    if (!is_pip(at->text) || !is(at + 1, PYTHON_MARK, ",") || !is(at + 2, PYTHON_STRING, "install"))
        return false;
    for (at += 3; at->kind != PYTHON_END && !is(at, PYTHON_MARK, "]") && !is(at, PYTHON_MARK, ")");
         at++) {
        if (at->kind == PYTHON_STRING)
            add_install(search, at->text);
        else if (at->kind == PYTHON_NAME)
            add_variable(search, at->text);
    }
    return true;
}

/* "pip install ...", after at most an interpreter or uv. A message starts with other words. */
static bool read_shell_command(struct tie_search *search, const char *text)
{
    AUTO_FREE char *copy = xstrdup(text);
    char *rest = NULL;
    const char *word = strtok_r(copy, " ", &rest);

    while (word && (text_equal(word, "uv") || text_equal(word, "-m") ||
                    text_starts_with(word, "python") || *word == '{'))
        word = strtok_r(NULL, " ", &rest);
    if (!word || !is_pip(word) || !text_equal(strtok_r(NULL, " ", &rest), "install"))
        return false;
    while ((word = strtok_r(NULL, " \"'\\", &rest)) && !strchr("&|;>", *word)) {
        AUTO_FREE char *variable = *word == '{' ? xmemdup(word + 1, strcspn(word + 1, "}")) : NULL;

        if (variable)
            add_variable(search, variable);
        else
            add_install(search, word);
    }
    return true;
}

/* assert MODULE.__version__ == "1.2", or .startswith("1.2") */
static void read_assertion(struct ties *ties, const struct python_token *at)
{
    if (!is(at, PYTHON_NAME, "assert") || at[1].kind != PYTHON_NAME ||
        !is(at + 2, PYTHON_MARK, ".") || !is(at + 3, PYTHON_NAME, "__version__"))
        return;

    const bool equals = is(at + 4, PYTHON_MARK, "=") && is(at + 5, PYTHON_MARK, "=");
    const bool starts = is(at + 4, PYTHON_MARK, ".") && is(at + 5, PYTHON_NAME, "startswith") &&
                        is(at + 6, PYTHON_MARK, "(");
    for (const struct python_library *library = python_libraries; library->name; library++)
        if ((equals || starts) && text_equal(library->module, at[1].text) &&
            at[6 + starts].kind == PYTHON_STRING)
            add_pin(ties, library->distribution, at[6 + starts].text);
}

static void find_paths(struct ties *ties, const char *text)
{
    static const char *const roots[] = {"/opt/",  "/home/",    "/root/",      "/mnt/",      "/srv/",
                                        "/data/", "/scratch/", "/workspace/", "/usr/local/"};

    for (const char *at = strchr(text, '/'); at; at = strchr(at + 1, '/')) {
        const bool follows_flag = at >= text + 2 && at[-2] == '-' && strchr("IL", at[-1]);

        if (at > text && !follows_flag && strchr(WORD_CHARACTERS "/}~", at[-1]))
            continue;
        for (size_t i = 0; i < COUNT_OF(roots); i++) {
            if (!text_starts_with(at, roots[i]))
                continue;

            const size_t length = strlen(roots[i]) + strspn(at + strlen(roots[i]), WORD_CHARACTERS);
            AUTO_FREE char *folder = xmemdup(at, length);
            if (length <= WORD_BYTES_MAX && !text_equal(folder, "/usr/local/cuda") &&
                !text_equal(folder, "/usr/local/bin"))
                add(ties, TIE_PATHS, folder);
        }
    }
}

static void find_in_python(const char *source, struct ties *ties)
{
    AUTO(arena_clear) struct arena arena = {0};
    struct tie_search search = {python_tokens_read(source, &arena), ties};
    bool unnamed = false;

    EACH (token, search.tokens) {
        const int before = search.requirements;

        read_assertion(ties, token);
        if (token->kind != PYTHON_STRING)
            continue;
        find_paths(ties, token->text);
        if (read_listed_command(&search, token) || read_shell_command(&search, token->text))
            unnamed |= search.requirements == before;
    }
    if (!unnamed)
        return;
    /* It is passed to a function, or made in another way. A pin can still be told by its look. */
    add(ties, TIE_INSTALLS, TIES_UNNAMED);
    EACH (token, search.tokens)
        if (token->kind == PYTHON_STRING && strstr(token->text, "==") && !strchr(token->text, ' '))
            add_install(&search, token->text);
}

static void find_in_includes(const char *source, struct ties *ties)
{
    for (const char *line = source; *line; line = text_next_line(line)) {
        if (!text_starts_with(line + strspn(line, " \t"), "#include"))
            continue;

        AUTO_FREE char *include = xmemdup(line, strcspn(line, "\n"));
        find_paths(ties, include);
    }
}

void ties_find(const struct program *program, struct ties *ties)
{
    const struct strings *const flags[] = {&program->cflags, &program->cuda_cflags,
                                           &program->ld_flags};

    EACH (file, program->sources.entries)
        (text_ends_with(file->path, ".py") ? find_in_python : find_in_includes)(file->data, ties);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        EACH (flag, *flags[i])
            find_paths(ties, *flag);
    EACH (dependency, program->dependencies)
        free(read_requirement(ties, *dependency));
}

void ties_free(struct ties *ties)
{
    for (size_t i = 0; i < TIE_COUNT; i++)
        strings_free(&ties->of[i]);
}
