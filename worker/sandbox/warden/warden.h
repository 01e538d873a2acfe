/* How the worker talks to reprise-warden, which starts a compiler or a trial, holds it and all that
 * it starts to the limits, and ends them all. Inside bubblewrap it is process 1.
 *
 *     reprise-warden MEMORY PROCESSES SCRATCH CACHE FOLDER FOLDER [GRANT...] -- PROGRAM
 * [ARGUMENT...]
 *
 * The scratch folder is TMPDIR, and CACHE limits the two FOLDERs together; either may be empty. The
 * end of input on its socket asks it to kill them. Once none of them is left, it writes its report
 * there and exits.
 *
 * A GRANT is one of the words below and a path that has no link in its folder. Given any, the
 * warden itself confines the program, with Landlock and seccomp. */
#pragma once

#include "common/base/process.h"
#include "worker/sandbox/limit.h"

#define WARDEN_PROGRAM "reprise-warden"
#define WARDEN_READ "--read"
#define WARDEN_WRITE "--write"
#define WARDEN_DEVICE "--device"
#define WARDEN_LINK "--link" /* It grants nothing, but bubblewrap would show it. */

enum {
    WARDEN_SOCKET_FD = PROCESS_EXTRA_FD + 1,
    /* An openat() in this folder says that package code runs from here on. What was refused before
     * was refused to every package alike. */
    WARDEN_PACKAGE_BEGINS = -7001,
    /* Two more enclose a case's samples, and the second has their number as its flags. */
    WARDEN_SAMPLES_BEGIN = -7002,
    WARDEN_SAMPLES_END = -7003,
    /* And two a reading of the device's health among them, whose calls are ours. */
    WARDEN_READING_BEGINS = -7004,
    WARDEN_READING_ENDS = -7005,
    WARDEN_FOLDERS = 2,
    WARDEN_LIMITS = LIMIT_OUTPUT /* It keeps those before this one. */
};

struct warden_report {
    int wait_status;
    enum limit passed; /* Or LIMIT_NONE. */

    /* The last thing that a program was refused under Landlock, and that bubblewrap would have
     * given, or refused otherwise; or empty. A path in it is the program's own text. */
    char lack[200];
    bool is_blind; /* It could not read a call's arguments, and so cannot tell that. */
};
