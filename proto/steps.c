#include "proto/steps.h"

#include <msgpack.h>
#include <string.h>

/* A step is a list of these, to which a later version may add. */
enum step_place {
    ATTEMPT,
    SEQUENCE,
    PHASE,
    TRIAL,
    CASE,
    STATUS,
    LATENCY,
    PLACE_COUNT
};

static void write_word(msgpack_packer *packer, const char *word)
{
    msgpack_pack_str(packer, strlen(word));
    msgpack_pack_str_body(packer, word, strlen(word));
}

void steps_write(const struct steps *steps, msgpack_packer *packer)
{
    msgpack_pack_array(packer, steps->count);
    EACH (step, *steps) {
        msgpack_pack_array(packer, PLACE_COUNT);
        msgpack_pack_int64(packer, step->attempt);
        msgpack_pack_int32(packer, step->sequence);
        write_word(packer, step->phase);
        msgpack_pack_int32(packer, step->trial);
        msgpack_pack_int32(packer, step->case_index);
        write_word(packer, step->status);
        msgpack_pack_double(packer, step->latency_ns);
    }
}

static void copy_word(char *word, size_t room, const char *text, size_t length)
{
    for (size_t i = 0; i < length && i + 1 < room; i++) {
        const char c = text[i];
        const bool plain =
            (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');

        *word++ = (char)(plain ? c : '_');
    }
    *word = '\0';
}

void step_set_words(struct step_report *step, const char *phase, const char *status)
{
    copy_word(step->phase, sizeof(step->phase), phase, strlen(phase));
    copy_word(step->status, sizeof(step->status), status, status ? strlen(status) : 0);
}

static bool is_within(const msgpack_object *value, uint64_t least, uint64_t most)
{
    return value->type == MSGPACK_OBJECT_POSITIVE_INTEGER && value->via.u64 >= least &&
           value->via.u64 <= most;
}

/* Negative for what is no number. */
static double number_of(const msgpack_object *value)
{
    if (value->type == MSGPACK_OBJECT_POSITIVE_INTEGER)
        return (double)value->via.u64;
    return value->type == MSGPACK_OBJECT_FLOAT32 || value->type == MSGPACK_OBJECT_FLOAT64
               ? value->via.f64
               : -1;
}

static bool read_step(const msgpack_object *list, struct step_report *step)
{
    if (list->type != MSGPACK_OBJECT_ARRAY || list->via.array.size < PLACE_COUNT)
        return false;

    const msgpack_object *at = list->via.array.ptr;
    if (!is_within(&at[ATTEMPT], 1, INT64_MAX) || !is_within(&at[SEQUENCE], 1, STEP_NUMBER_MAX) ||
        !is_within(&at[TRIAL], 0, STEP_NUMBER_MAX) || !is_within(&at[CASE], 0, STEP_NUMBER_MAX) ||
        at[PHASE].type != MSGPACK_OBJECT_STR || at[STATUS].type != MSGPACK_OBJECT_STR)
        return false;
    *step = (struct step_report){at[ATTEMPT].via.i64, (int32_t)at[SEQUENCE].via.i64,
                                 (int32_t)at[TRIAL].via.i64, (int32_t)at[CASE].via.i64,
                                 .latency_ns = number_of(&at[LATENCY])};
    copy_word(step->phase, sizeof(step->phase), at[PHASE].via.str.ptr, at[PHASE].via.str.size);
    copy_word(step->status, sizeof(step->status), at[STATUS].via.str.ptr, at[STATUS].via.str.size);
    return *step->phase && step->latency_ns >= 0 && step->latency_ns <= STEP_LATENCY_NS_MAX;
}

int steps_read(const msgpack_object *list, struct steps *steps, struct error *err)
{
    if (list->type != MSGPACK_OBJECT_ARRAY ||
        steps->count + list->via.array.size > MESSAGE_STEPS_MAX)
        return FAIL(err, "steps: expected a list of at most %d", MESSAGE_STEPS_MAX);
    for (uint32_t i = 0; i < list->via.array.size; i++)
        if (!read_step(&list->via.array.ptr[i], LIST_ADD(steps)))
            return FAIL(err,
                        "steps[%u]: expected [attempt, sequence, phase, trial, case, status, "
                        "latency_ns], within the limits of `progress`",
                        i);
    return 0;
}
