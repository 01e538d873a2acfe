#include "common/cli/help.h"

#include <string.h>
#include <unistd.h>

#include "common/cli/release.h"
#include "common/terminal/terminal.h"

enum {
    DETAILS_COLUMNS = 90 /* Details come broken into lines for about this width. */
};

const struct option help_option = {"help", NULL, "print this help"};
const struct option help_version_option = {
    "version", NULL, "print the release, its commit, and its protocol and schema versions"};

static void print_details(const char *details)
{
    const size_t columns = terminal_of(STDOUT_FILENO).columns;
    AUTO_FREE char *joined = xstrdup(details);

    if (columns == 0 || columns >= DETAILS_COLUMNS) {
        printf("\n%s\n", details);
        return;
    }
    for (char *end = joined; (end = strchr(end, '\n'));)
        *end = ' ';
    printf("\n");
    command_say("", "%s", joined);
}

static void print_option(const struct option *option)
{
    AUTO_FREE char *form = xasprintf("--%s %s", option->name, option->value ? option->value : "");
    AUTO_FREE char *lead = xasprintf("  %-24s ", form);

    command_say(lead, "%s%s", option->help, option->repeats ? " (may repeat)" : "");
}

void help_print_command(const char *program, const struct command *command)
{
    printf("Usage: %s%s%s%s%s [OPTIONS]\n\n", program, *command->name ? " " : "", command->name,
           *command->operands ? " " : "", command->operands);
    command_say("", "%s.", command->summary);
    if (command->details)
        print_details(command->details);
    printf("\nOptions:\n");
    for (size_t group = 0; group < COUNT_OF(command->options); group++)
        for (const struct option *option = command->options[group]; option && option->name;
             option++)
            print_option(option);
    if (release_is_known() && !*command->name)
        print_option(&help_version_option);
    print_option(&help_option);
}

static bool has_first_word(const struct command *command, const char *word)
{
    return text_starts_with(command->name, word) && strchr(" ", command->name[strlen(word)]);
}

static bool is_listed(const struct help_order *order, const struct command *command)
{
    EACH (entry, *order)
        if (entry->command == command)
            return true;
    return false;
}

/* Of the commands not listed yet, those with this first word, or all for NULL. The title is set
 * above the first one, and then forgotten. */
static void list_commands(struct help_order *order, const struct command *const *commands,
                          const char *word, const char **title)
{
    for (; *commands; commands++) {
        if ((word && !has_first_word(*commands, word)) || is_listed(order, *commands))
            continue;
        *LIST_ADD(order) = (struct help_entry){*title, *commands};
        *title = NULL;
    }
}

struct help_order help_order(const struct command *const *commands,
                             const struct command_section *sections, const char *group)
{
    struct help_order order = {0};
    const char *last_title = sections && !group ? "Other commands" : "Commands";

    for (; !group && sections && sections->title; sections++) {
        const char *title = sections->title;

        for (size_t i = 0; i < COUNT_OF(sections->words) && sections->words[i]; i++)
            list_commands(&order, commands, sections->words[i], &title);
    }
    list_commands(&order, commands, group, &last_title);
    return order;
}

void help_print_list(FILE *out, const char *program, const char *summary,
                     const struct command *const *commands, const struct command_section *sections,
                     const char *group)
{
    const struct terminal terminal = terminal_of(fileno(out));
    const struct help_order order = help_order(commands, sections, group);
    AUTO(buffer_free) struct buffer text = {0};
    AUTO_FREE char *sentence = xasprintf("%s.", summary);

    terminal_paragraph(&terminal, "", sentence, &text);
    EACH (entry, order) {
        AUTO_FREE char *lead = xasprintf("  %-17s ", entry->command->name);

        if (entry->title) {
            buffer_puts(&text, "\n");
            terminal_paint(&terminal, TONE_HEADING, entry->title, &text);
            buffer_puts(&text, ":\n");
        }
        terminal_paragraph(&terminal, lead, entry->command->summary, &text);
    }
    free(order.items);
    fprintf(out, "Usage: %s COMMAND [OPTIONS]\n\n%s\n`%s COMMAND --help` describes a command.\n",
            program, text.data, program);
    if (release_is_known() && !group)
        fprintf(out, "`%s --version` names the release.\n", program);
}
