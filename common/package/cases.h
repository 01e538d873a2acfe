/* A definition's axes and tensors, resolved by one line of workload.jsonl into a concrete case. */
#pragma once

#include "common/json/json_schema.h"
#include "common/package/dtype.h"
#include "common/package/tolerance.h"

enum {
    OPERAND_RANK_MAX = 8,
    OPERANDS_MAX = 64 /* Inputs, and as many outputs. */
};

enum input_source {
    INPUT_RANDOM, /* Outputs have this one too. */
    INPUT_SCALAR,
    INPUT_FILE,   /* A tensor in a safetensors file. */
    INPUT_CUSTOM, /* Made by the function that the definition names. */
};

/* An input or an output. Its texts are borrowed from the definition and the case. */
struct operand {
    const char *name;
    const char *description; /* Or NULL. */
    enum input_source source;
    const char *file_path; /* Of INPUT_FILE: see problem_input_file(). */
    const char *file_key;
    enum dtype dtype;
    bool scalar;
    bool read_only; /* Of an input: a solution may not change it. */
    double value;   /* Of a scalar. */
    int rank;
    int64_t shape[OPERAND_RANK_MAX];
    size_t count; /* Only a Python problem's may be 0. */
};

extern const struct tolerance tolerance_default;

struct problem_case {
    char *uuid;
    json_t *line; /* The workload's own words; for a task, the arguments of generate_input(). */
    json_t *axes; /* Every axis with its value, constant and derived ones too. */
    LIST(struct operand) inputs; /* A task's case has neither inputs nor outputs. */
    LIST(struct operand) outputs;
    struct tolerance tolerance;
    struct digest identity; /* Equal for cases that differ only in their uuid. */
};

/* Checks a definition's name, axes, inputs and outputs. */
MUST_CHECK int cases_check_definition(json_t *definition, struct error *err);

/* The definition must outlive the case, which the caller frees either way. `usual` is the
 * tolerance where the line states none. With a Python reference, the line is read as leniently as
 * its source reads it: unknown keys are ignored, and an input that it leaves out is random. */
MUST_CHECK int cases_resolve(json_t *definition, json_t *line, const struct tolerance *usual,
                             struct problem_case *resolved, struct error *err);
void cases_free(struct problem_case *resolved);

/* "batch_size=7", from the variable axes. The caller frees it. */
char *cases_describe(const json_t *definition, const struct problem_case *resolved);

size_t operand_bytes(const struct operand *operand);
