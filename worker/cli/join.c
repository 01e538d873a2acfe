#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/file.h"
#include "worker/cli/account.h"
#include "worker/cli/commands.h"
#include "worker/cli/options.h"
#include "worker/cli/serving.h"
#include "worker/cli/setup.h"

#define VARIABLE "REPRISE_INVITE"

/* Afterwards no child inherits it, and /proc no longer shows it. */
static int take_token(char *text, size_t size, struct token *token, struct error *err)
{
    const int result = token_decode(text, size, token, err);

    explicit_bzero(text, size);
    unsetenv(VARIABLE);
    return result;
}

static int read_token(struct token *token, struct error *err)
{
    AUTO(buffer_free) struct buffer input = {0};
    char *text = getenv(VARIABLE);

    if (text && *text)
        return take_token(text, strlen(text), token, err) < 0 ? FAIL_WRAP(err, VARIABLE) : 0;
    if (isatty(STDIN_FILENO))
        buffer_puts(&input, getpass("Paste the token, which will not be shown: ") ?: "");
    else if (file_read("-", TOKEN_TEXT_BYTES_MAX, &input, err) < 0)
        return -1;
    if (input.size == 0)
        return FAIL_AS(err, ERROR_USAGE,
                       "missing the token of `reprise workers invite`; put it in " VARIABLE
                       " or on standard input");
    return take_token(input.data, input.size, token, err) < 0 ? FAIL_WRAP(err, "standard input")
                                                              : 0;
}

static int run(const struct arguments *arguments, struct error *err)
{
    AUTO(token_free) struct token token = {0};
    AUTO(settings_free) struct settings settings = {0};
    struct lifetime lifetime = {0};

    /* The usual error would quote it. */
    if (arguments->operands.count > 0)
        return FAIL_AS(err, ERROR_USAGE,
                       "join takes no operand, since others can read a command line; put the token "
                       "in " VARIABLE " or on standard input");
    if (serving_read_lifetime(arguments, &lifetime, err) < 0)
        return -1;
    lifetime.is_rental = lifetime_name(&lifetime) != NULL;

    AUTO_FREE char *folder =
        read_token(&token, err) < 0 ? NULL : account_enter_folder(arguments, err);
    /* Someone at a terminal can mend such a mistake. */
    if (!folder || setup_gather(arguments, folder, &token, &settings, err) < 0 ||
        file_make_folder(folder, 0700, err) < 0)
        return isatty(STDERR_FILENO) ? -1 : serving_end(arguments, -1, err);
    return serving_run(arguments, (struct service_spec){folder, &settings, .lifetime = &lifetime},
                       &token, err);
}

const struct command worker_join_command = {
    .name = "join",
    .operands = "",
    .operands_max = -1,
    .summary = "Make keys, enrol with an invitation, and run",
    .details =
        "The token of `reprise workers invite` comes from $" VARIABLE " or standard input, and\n"
        "names the coordinator. After --for or --idle the worker retires. In a folder that has\n"
        "enrolled and not retired, it goes on as the same worker.",
    .options = {folder_options, serving_options, setup_options, sandbox_options},
    .run = run,
};
