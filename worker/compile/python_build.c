#include "worker/compile/python_build.h"

#include "common/base/clock.h"
#include "common/rerun/order.h"

enum {
    ANSWER_BYTES_MAX = 256 << 10,
    TAIL_BYTES = 1500
};

/* clang-format off */
static const struct json_schema answer_schema = {FIELDS(
    MAY("status", ONE_OF("passed", "compile_error", "invalid_reference")),
    MAY("detail", &schema_text),
    MAY("fault", &schema_text)),
    .open = true};
/* clang-format on */

struct python_build python_build_make(struct child *front)
{
    return (struct python_build){front, clock_ms() + BUILD_TIMEOUT_MS};
}

static enum build_state explain_end(const struct child *front, struct error *why)
{
    AUTO_FREE char *how = child_describe(front);
    AUTO_FREE char *tail = transcript_last(&front->output, TAIL_BYTES);

    error_set(why, ERROR_FAILED, "the build %s%s%s", how, *tail ? "\n" : "", tail);
    /* The front answers even when a compiler or an import crashes, so its silence is a fault. */
    return front->passed == LIMIT_NONE ? BUILD_FAULT : BUILD_FAILED;
}

static enum build_state conclude(const struct python_build *build, enum run_status *status,
                                 struct error *why)
{
    const struct child *front = build->front;
    json_auto_t *answer = json_doc_parse(buffer_text(&front->events), front->events.size, 1, why);

    *status = RUN_COMPILE_ERROR;
    if (build->timed_out) {
        error_set(why, ERROR_KERNEL, "the build did not end within %s",
                  text_span(BUILD_TIMEOUT_MS).text);
        return BUILD_FAILED;
    }
    if (front->passed != LIMIT_NONE || !answer ||
        json_schema_check(answer, &answer_schema, "", why) < 0)
        return explain_end(front, why);
    if (!json_doc_text(answer, "status")) {
        error_set(why, ERROR_FAILED, "%s",
                  json_doc_text_or(answer, "fault", "the build said nothing"));
        return BUILD_FAULT;
    }
    *status = (enum run_status)text_index(run_status_names, json_doc_text(answer, "status"));
    if (*status == RUN_PASSED)
        return BUILD_DONE;
    error_set(why, ERROR_KERNEL, "%s", json_doc_text_or(answer, "detail", "the build failed"));
    return build_shows_fault(json_doc_text_or(answer, "detail", "")) ? BUILD_FAULT : BUILD_FAILED;
}

enum build_state python_build_advance(struct python_build *build, struct loop *loop,
                                      enum run_status *status, struct error *why)
{
    if (child_advance(build->front, loop)) {
        const enum build_state state = conclude(build, status, why);

        return state == BUILD_FAILED && child_is_excused(build->front, why) ? BUILD_FAULT : state;
    }
    build->timed_out |= clock_ms() >= build->deadline_ms;
    if (build->timed_out || build->front->events.size > ANSWER_BYTES_MAX)
        child_kill(build->front);
    else
        loop_wake_at(loop, build->deadline_ms);
    return BUILD_RUNNING;
}
