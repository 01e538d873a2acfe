/* What the trial and the Python front say to each other. reprise_front/bridge.py mirrors it.
 *
 * The library is called with Python's global lock held, and keeps it. So no Python thread runs
 * between two steps: not while inputs are copied in, nor while outputs are copied aside. */
#pragma once

#include "worker/trial/call_tensors.h"

#define EXPORTED __attribute__((visibility("default")))

/* Each with its arguments, and the pieces of its reply. `call` counts a sample's calls. */
enum step {
    STEP_LOAD,    /* code */
    STEP_WATCH,   /* */
    STEP_OPEN,    /* case, the largest shift, whether calls on one seed share their arguments;
                     one piece if the inputs are fixed */
    STEP_STREAM,  /* the stream of a capture, or 0 */
    STEP_MAKE,    /* call, seed: the staged pieces, if they can take what was made quietly */
    STEP_STAGE,   /* call, shift, enum staging: inputs, then given outputs */
    STEP_CALL,    /* call, whether the result is dropped */
    STEP_COLLECT, /* call, whether they are kept: the call's outputs */
    STEP_RESTORE, /* call: room for each kept output */
    STEP_CHECK,   /* call, enum question, seed: the outputs to compare */
    STEP_EXAMINE, /* call, seed */
    STEP_SAVE,    /* call: a piece whose name describes the kept outputs */
    STEP_RECALL,  /* call, the address of such a name: the outputs, with only their sizes */
    STEP_FREE,    /* */
    STEP_COUNT
};

enum staging {
    STAGING_AGAIN,
    STAGING_NEW,     /* What was made last, in new objects. */
    STAGING_QUIETLY, /* What was made last, behind the old objects. */
};

/* Memory that a tensor lies in. */
struct piece {
    void *address;
    const void *model; /* What an input is to hold, or what an output should equal; or NULL. */
    size_t bytes;
    const char *name;
    const char *dtype; /* Of an output to reset or to compare. */
    bool on_host;      /* Though the device is a GPU. */
    bool read_only;
    bool changed_inputs; /* The reference that made the model wrote to its inputs. */
};

struct pieces {
    const struct piece *items;
    size_t count;
};

/* Python owns what it points at, until the same step is next taken for the same call. */
struct reply {
    const char *status; /* A run status, or "fault". */
    const char *detail;
    struct pieces pieces;
    bool narrowly; /* A check that failed would pass at twice its tolerance. */
};

typedef void step_function(uint64_t first, uint64_t second, uint64_t third);

struct bridge {
    struct front front;
    step_function *steps[STEP_COUNT];
    struct reply *reply;
    void *usual_stream;
    void *stream; /* As Python was last told. */
};

/* Fails as the steps of call_tensors.h do. */
MUST_CHECK int bridge_step(struct bridge *bridge, enum step step, const uint64_t arguments[3],
                           enum run_status *status, struct error *err);

/* Runs a trial, with its events on descriptor 3. True when it went through all of its cases. */
EXPORTED bool reprise_run(const char *request_path, step_function *const *steps,
                          struct reply *reply);

/* Writes a package's sources and packed input files into the two folders, and describes it as JSON;
 * or returns {"fault": ...}. The text lasts as long as the process. */
EXPORTED char *reprise_unpack(const char *problem_path, const char *solution_path,
                              const char *problem_folder, const char *solution_folder);
