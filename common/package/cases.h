/* A definition's axes and tensors, resolved by one line of workload.jsonl into a concrete case. */
#pragma once

#include "common/json/json_schema.h"
#include "common/package/dtype.h"
#include "common/package/tolerance.h"

enum {
    OPERAND_RANK_MAX = 8,
    OPERANDS_MAX = 64 /* Inputs, and as many outputs. */
};

/* Whose rules for inputs and checks apply. All but the first have a Python reference. */
enum problem_format {
    FORMAT_NATIVE,
    FORMAT_SOL,
    FORMAT_FLASHINFER,
    FORMAT_KERNELBOT, /* A task. */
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
    bool read_only;      /* Of an input: a solution may not change it. */
    double value;        /* Of a scalar. */
    const char *literal; /* The same for Python: see lenient_scalar(). */
    int rank;
    int64_t shape[OPERAND_RANK_MAX];
    size_t count; /* Only a Python problem's may be 0. */
};

extern const struct tolerance tolerance_default;

struct problem_case {
    char *uuid;
    json_t *line;     /* The workload's own words; for a task, the arguments of generate_input(). */
    json_t *axes;     /* Every axis with its value, constant and derived ones too. */
    json_t *literals; /* Of the scalars, by name. */
    LIST(struct operand) inputs; /* A task's case has neither inputs nor outputs. */
    LIST(struct operand) outputs;
    struct tolerance tolerance;
    struct digest identity; /* Equal for cases that differ only in their uuid. */
};

/* Checks a definition's name, axes, inputs and outputs. */
MUST_CHECK int cases_check_definition(json_t *definition, struct error *err);

struct case_source {
    json_t *definition; /* It must outlive the case. */
    enum problem_format format;
    struct tolerance usual; /* Where the line states none. */
    json_t *line;
    const json_t *literals; /* The line, out of lenient_parse_literals(). */
};

/* The caller frees the case either way. With a Python reference, the line is read as leniently as
 * its source reads it: unknown keys and inputs are ignored, and an input left out is random. */
MUST_CHECK int cases_resolve(const struct case_source *source, struct problem_case *resolved,
                             struct error *err);
void cases_free(struct problem_case *resolved);

/* "batch_size=7", from the variable axes. The caller frees it. */
char *cases_describe(const json_t *definition, const struct problem_case *resolved);

size_t operand_bytes(const struct operand *operand);
