/* What the warden and the library that it preloads agree on. Landlock cannot give a program folders
 * of its own, so the machine's /tmp and /dev/shm stay closed, and the library moves their paths
 * into the scratch folder. It confines nothing: a program that goes around it is refused by
 * Landlock. */
#pragma once

#define PRELOAD_FOLDER "../lib/reprise/preload" /* From our programs. */
#define PRELOAD_LIBRARY "libreprise-preload.so"

/* In the scratch folder, and named by the variable. A moved path is this followed by the path. */
#define PRELOAD_ROOT ".root"
#define PRELOAD_ROOT_VARIABLE "REPRISE_PRELOAD_ROOT"

/* A line for each entry of the moved folders that holds something granted, and so stays. */
#define PRELOAD_KEPT_VARIABLE "REPRISE_PRELOAD_KEPT"

/* A line for each granted path and link, as far as they fit. The folders above them can be found.
 */
#define PRELOAD_SHOWN_VARIABLE "REPRISE_PRELOAD_SHOWN"
#define PRELOAD_SHOWN_BYTES 16384

static const char *const preload_folders[] = {"/tmp", "/dev/shm"};

/* Among the flags of an openat() or a newfstatat(), or in the mode of a faccessat(), where Linux
 * ignores it, this spares the call its way through the broker. The library sets it only where the
 * broker would have nothing to say, and repeats an openat() that is refused without it. */
#define PRELOAD_UNWATCHED (1ULL << 62)
