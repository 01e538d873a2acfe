#include "worker/cli/account.h"

#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/file.h"
#include "worker/machine/settings.h"

static bool is_units(const char *folder)
{
    AUTO_FREE char *real = file_absolute(SETTINGS_UNIT_FOLDER);

    return text_equal(folder, real);
}

static int become_units_user(const char *folder, struct error *err)
{
    const struct passwd *user = getpwnam(SETTINGS_UNIT_USER);

    if (!user)
        return FAIL(err,
                    "%s is for the user " SETTINGS_UNIT_USER ", who does not exist; "
                    "`systemd-sysusers` makes it from the installed files",
                    folder);

    const uid_t uid = user->pw_uid;
    const gid_t gid = user->pw_gid;
    if (file_make_folder(folder, 0700, err) < 0)
        return -1;
    if (chown(folder, uid, gid) < 0 || chmod(folder, 0700) < 0)
        return FAIL_ERRNO(err, "cannot give %s to the user " SETTINGS_UNIT_USER, folder);
    if (initgroups(SETTINGS_UNIT_USER, gid) < 0 || setgid(gid) < 0 || setuid(uid) < 0)
        return FAIL_ERRNO(err, "cannot become the user " SETTINGS_UNIT_USER);
    /* As in the unit. A process that has changed its user is otherwise shut out of /proc/self. */
    (void)prctl(PR_SET_DUMPABLE, 1);
    umask(077);
    return setenv("HOME", folder, 1) < 0 ? FAIL_ERRNO(err, "cannot set HOME") : 0;
}

char *account_enter_folder(const struct arguments *arguments, struct error *err)
{
    char *folder = settings_folder(argument_text(arguments, "dir"));

    if (geteuid() != 0 || !is_units(folder) || become_units_user(folder, err) == 0)
        return folder;
    free(folder);
    return NULL;
}

void account_advise(const struct arguments *arguments, const char *folder)
{
    if (is_units(folder))
        fputs("On the worker's host, start it with: sudo systemctl enable --now reprise-worker\n",
              stderr);
    else if (!argument_text(arguments, "dir") && getpwnam(SETTINGS_UNIT_USER))
        fputs("This worker is in a folder of yours, for `reprise-worker run`. The one that systemd "
              "starts needs `sudo reprise-worker init`.\n",
              stderr);
}
