/* Whether `run` would start in a worker's folder. Nothing in it is changed. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "worker/doctor/doctor.h"

static char *quote_for_shell(const char *text)
{
    struct buffer quoted = {0};

    buffer_puts(&quoted, "'");
    for (; *text; text++)
        if (*text == '\'')
            buffer_puts(&quoted, "'\\''");
        else
            buffer_append(&quoted, text, 1);
    buffer_puts(&quoted, "'");
    return buffer_release(&quoted);
}

static bool check_settings(const char *folder, struct settings *settings, json_t *problems)
{
    static const char remedy[] = "Correct the file; `reprise-worker init --help` has the settings.";
    AUTO_FREE char *quoted = quote_for_shell(folder);
    struct error err;

    if (settings_read(folder, settings, &err) == 0) {
        if (settings_check(settings, &err) == 0)
            return true;
        doctor_problem(problems, "bad_settings", remedy, SETTINGS_FILE ": %s", err.text);
    } else if (err.code == ERROR_NOT_FOUND) {
        doctor_suggest(doctor_problem(problems, "not_initialised",
                                      "`time` works without one. To join a fleet:",
                                      "there is no " SETTINGS_FILE " in the folder"),
                       "reprise-worker init --dir %s --coordinator tcp://HOST:PORT "
                       "--coordinator-key='KEY'",
                       quoted);
    } else {
        doctor_problem(problems, "bad_settings", remedy, "%s", err.text);
    }
    return false;
}

bool doctor_check_folder(const char *folder, struct settings *settings, json_t *problems)
{
    struct worker_keys keys;
    struct error err;

    if (!check_settings(folder, settings, problems))
        return false;
    if (settings_load_keys(folder, &keys, &err) < 0)
        doctor_problem(problems, "bad_keys",
                       "Restore the key. Or remove it, run `reprise-worker init` for a new one, "
                       "and approve the new identity.",
                       "%s", err.text);
    else if (access(folder, W_OK) < 0)
        doctor_problem(problems, "not_writable", "Run the worker as the folder's owner.",
                       "cannot write to the folder: %s", strerror(errno));
    else
        return true;
    return false;
}

bool doctor_folder_is_in_use(const char *folder)
{
    AUTO_FREE char *path = xasprintf("%s/lock", folder);
    const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    if (fd < 0)
        return false;

    const bool held = flock(fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;
    close(fd);
    return held;
}
