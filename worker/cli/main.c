#include "worker/cli/commands.h"

int main(int argc, char **argv)
{
    static const struct command *const commands[] = {
        &worker_init_command,          &worker_run_command,
        &worker_join_command,          &worker_doctor_command,
        &worker_data_command,          &worker_time_command,
        &worker_trim_command,          &worker_clocks_lock_command,
        &worker_clocks_unlock_command, NULL};

    return command_main("reprise-worker", "Check and time kernels on this machine's devices",
                        commands, argc, argv);
}
