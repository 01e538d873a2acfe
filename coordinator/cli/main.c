#include "command_list.h"
#include "common/cli/command.h"

#define DECLARE(name) extern const struct command name;
#define ADDRESS(name) &(name),

EACH_COMMAND(DECLARE)

int main(int argc, char **argv)
{
    static const struct command *const commands[] = {EACH_COMMAND(ADDRESS) NULL};
    static const struct command_section sections[] = {
        {"Set up", {"local", "setup", "migrate", "recover", "workers", "hardware"}},
        {"Bring in records and their code", {"fetch", "import", "package"}},
        {"Rerun them", {"plan", "environments", "enqueue", "sync", "status", "logs"}},
        {"Steer a campaign", {"pause", "resume", "adjust", "retry", "cancel"}},
        {"Read and hand on the evidence",
         {"explain", "board", "report", "void", "doubts", "export"}},
        {"Check, without a database", {"digest", "judge", "verify"}},
        {0},
    };

    return command_main_in_sections("reprise",
                                    "Rerun published GPU kernel timings, and raise their levels",
                                    commands, sections, argc, argv);
}
