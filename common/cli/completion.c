#include "common/cli/completion.h"

#include <stdio.h>
#include <string.h>

#include "common/base/buffer.h"
#include "common/cli/help.h"
#include "common/cli/release.h"

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

static bool has_any_word(const char *placeholder, const char *const *words)
{
    for (const char *at = placeholder; *(at += strcspn(at, CAPITALS));) {
        AUTO_FREE char *word = xmemdup(at, strspn(at, CAPITALS));

        if (text_index(words, word) >= 0)
            return true;
        at += strlen(word);
    }
    return false;
}

/* By what help calls the value, as in RECORD_FILE or [NAME=]PATH. */
static const char *kind_of(const char *placeholder)
{
    if (has_any_word(placeholder, (const char *[]){"FILE", "PATH", "OUT", "PACKAGE", NULL}))
        return "files";
    return has_any_word(placeholder, (const char *[]){"DIR", "D", NULL}) ? "folders" : "words";
}

/* What has no capital stands for itself, as in ADDRESS|off. */
static void print_values(const struct option *option)
{
    AUTO_FREE char *choices = xstrdup(option->value);

    printf("%s\t%s: %s\n", kind_of(option->value), option->value, option->help);
    for (char *rest = choices, *choice; (choice = strsep(&rest, "|"));)
        if (!strpbrk(choice, CAPITALS))
            printf("%s\t\n", choice);
}

static void print_option(const struct option *option)
{
    printf("--%s\t%s\n", option->name, option->help);
}

static bool is_given(const struct option *option, char **words)
{
    for (; words[1]; words++)
        if (text_starts_with(*words, "--") && text_starts_with(*words + 2, option->name) &&
            strchr("=", (*words)[2 + strlen(option->name)]))
            return true;
    return false;
}

static void print_options(const struct command *command, char **words)
{
    puts("words\t");
    for (size_t group = 0; group < COUNT_OF(command->options); group++)
        for (const struct option *option = command->options[group]; option && option->name;
             option++)
            if (option->repeats || !is_given(option, words))
                print_option(option);
    print_option(&help_option);
    if (!*command->name && !words[1])
        print_option(&help_version_option);
}

/* The words are those after the command's name. */
static void complete_command(const struct command *command, char **words)
{
    const struct option *awaiting = NULL;
    bool options_ended = false;
    char **word = words;

    for (; word[1]; word++) {
        options_ended |= text_equal(*word, "--");
        awaiting = !options_ended && text_starts_with(*word, "--")
                       ? command_find_option(command, *word + 2)
                       : NULL;
    }
    if (awaiting && awaiting->value)
        print_values(awaiting);
    else if (!options_ended && (**word == '-' || command->operands_max == 0))
        print_options(command, words);
    else
        printf("%s\t%s\n", kind_of(command->operands), command->operands);
}

/* A group, such as `workers`, is described by its commands. */
static void print_first_words(const struct command *const *commands)
{
    AUTO(strings_free) struct strings seen = {0};

    for (const struct command *const *first = commands; *first; first++) {
        AUTO_FREE char *word = xmemdup((*first)->name, strcspn((*first)->name, " "));
        AUTO(buffer_free) struct buffer members = {0};

        if (strings_has(&seen, word))
            continue;
        strings_add(&seen, word);
        for (const struct command *const *command = first; *command; command++)
            if (command_is_in_group(*command, word))
                buffer_join(&members, ", ", (*command)->name + strlen(word) + 1);
        printf("%s\t%s\n", word, members.size ? members.data : (*first)->summary);
    }
}

void completion_print(const struct command *const *commands, char **words)
{
    char *nothing_typed[] = {"", NULL};

    if (!words[0])
        words = nothing_typed;
    if (words[1] && text_equal(words[0], "--version")) {
        complete_command(&release_command, words + 1);
        return;
    }
    words += words[1] && text_equal(words[0], "help");

    int taken;
    const struct command *named = command_find(commands, words, &taken);
    if (named && words[taken]) {
        complete_command(named, words + taken);
        /* Its one word may also start the names of a group. */
        if (taken != 1)
            return;
    } else {
        puts("words\t");
    }
    if (!words[1] && words[0][0] == '-') {
        print_option(&help_option);
        print_option(&help_version_option);
    } else if (!words[1]) {
        print_first_words(commands);
    } else if (!words[2]) {
        for (; *commands; commands++)
            if (command_is_in_group(*commands, words[0]))
                printf("%s\t%s\n", (*commands)->name + strlen(words[0]) + 1, (*commands)->summary);
    }
}
