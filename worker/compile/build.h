/* Compiles a solution or a reference into a shared library, unless the cache has it intact. */
#pragma once

#include "common/package/program.h"
#include "worker/installed/toolchain.h"
#include "worker/sandbox/child.h"
#include "worker/storage/cache.h"

struct build_spec {
    const struct program *program;
    const struct toolchains *toolchains;
    const char *architecture;   /* Of the device, as "sm_90". */
    const char *cache_folder;   /* Absolute; other processes may share it. */
    const char *scratch_folder; /* Absolute; the build makes it, and removes it. */
    struct transcript *log;
    const struct sandbox *sandbox;
};

enum build_state {
    BUILD_RUNNING,
    BUILD_DONE,
    BUILD_FAILED, /* The program is at fault. */
    BUILD_FAULT,  /* The machine is. */
};

struct build;

/* Of the spec, only the log must outlive the build. */
struct build *build_start(const struct build_spec *spec);

/* Never waits. In any state but BUILD_RUNNING, the compiler is gone. */
enum build_state build_advance(struct build *build, struct loop *loop);

void build_kill(struct build *build);    /* It then ends as BUILD_FAILED, unless it was done. */
void build_destroy(struct build *build); /* Accepts NULL. */

/* Whether what a compiler printed shows that the machine is at fault. */
bool build_shows_fault(const char *output);

const char *build_detail(const struct build *build);           /* Why it is not done. */
const struct child *build_compiler(const struct build *build); /* NULL if none was started. */

/* Once it is done, hands the library over for the caller to close, so that it outlasts the build.
 */
struct cache_entry build_take_library(struct build *build);
