#include "common/package/cases.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/package/expression.h"
#include "common/package/lenient.h"

/* Far more than any device holds, and small enough that no size overflows. */
#define OPERAND_ELEMENTS_MAX 1e12

const struct tolerance tolerance_default = {0.01, 0.01, 0.99, INFINITY};

static const char *const input_source_names[] = {"random", "scalar", "safetensors", "custom", NULL};

static bool is_identifier(const char *text)
{
    return text_made_of(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") &&
           !strchr("0123456789_", *text);
}

static bool is_printable(const char *text)
{
    AUTO_FREE char *clean = text_clean(text, strlen(text), "\t\n\r\f");

    return text_equal(clean, text);
}

/* clang-format off */
static const struct json_schema expression_schema = {
    SCHEMA_TEXT, 1, 200, .accepts = is_printable, .expected = "an expression"};

static const struct json_schema identifier = {
    SCHEMA_TEXT, 1, 100, .accepts = is_identifier,
    .expected = "a letter, then letters, digits and _"};

static const struct json_schema operands_schema = {SCHEMA_MAP, 0, OPERANDS_MAX, .key = &schema_line,
    .item = OPEN_OBJECT(
    MAY("read_only", &schema_flag),
    MAY("description", &schema_text),
    MAY("shape", LIST_OF(&schema_line, 0, OPERAND_RANK_MAX)),
    MUST("dtype", NAME_FROM(dtype_package_names)))};

static const struct json_schema definition_schema = {FIELDS(
    MUST("name", &schema_line),
    MAY("op_type", &schema_line),
    MUST("axes", SCHEMA(SCHEMA_MAP, 0, 64, .key = &schema_line, .item = OPEN_OBJECT(
        MUST("type", ONE_OF("const", "var", "expr")),
        MAY("value", &schema_natural),
        MAY("expression", &expression_schema)))),
    MUST("inputs", &operands_schema),
    MUST("outputs", &operands_schema),
    MAY("custom_inputs_entrypoint", &schema_line),
    MUST("reference", &schema_any)),
    .open = true};

static const struct json_schema native_names_schema = {FIELDS(
    MUST("axes", MAP_OF(&identifier, &schema_any)),
    MUST("inputs", SCHEMA(SCHEMA_MAP, 1, .key = &identifier, .item = &schema_any)),
    MUST("outputs", MAP_OF(&identifier, &schema_any))),
    .open = true};

#define TOLERANCE_FIELDS                              \
    MAY("max_atol", &schema_not_negative),             \
    MAY("max_rtol", &schema_not_negative),             \
    MAY("required_matched_ratio", NUMBER_IN(0, 1)),   \
    MAY("max_error_cap", &schema_any),                 \
    MAY("allow_negative_inf", &schema_flag)

static const struct json_schema native_line_schema = {FIELDS(
    MUST("uuid", &schema_line),
    MUST("axes", MAP_OF(&identifier, &schema_natural)),
    MUST("inputs", MAP_OF(&identifier, OBJECT(
        MUST("type", ONE_OF("random", "scalar")),
        MAY("value", &schema_any)))),
    MAY("tolerance", OBJECT(TOLERANCE_FIELDS)))};

static const struct json_schema python_line_schema = {FIELDS(
    MUST("uuid", &schema_line),
    MUST("axes", MAP_OF(&schema_line, &schema_natural)),
    MUST("inputs", MAP_OF(&schema_line, OPEN_OBJECT(
        MUST("type", NAME_FROM(input_source_names)),
        MAY("value", &schema_any),
        MAY("path", SCHEMA(SCHEMA_TEXT, 1, 1000)),
        MAY("tensor_key", &schema_line)))),
    MAY("tolerance", OPEN_OBJECT(TOLERANCE_FIELDS))),
    .open = true};
/* clang-format on */

static bool has_type(const json_t *value, const char *type)
{
    return text_equal(json_doc_text(value, "type"), type);
}

static bool is_python(const json_t *definition)
{
    return json_doc_text(definition, "reference") != NULL;
}

int cases_check_definition(json_t *definition, struct error *err)
{
    const char *name;
    json_t *value;

    if (is_python(definition))
        lenient_definition(definition);
    if (json_schema_check(definition, &definition_schema, "", err) < 0 ||
        (!is_python(definition) &&
         json_schema_check(definition, &native_names_schema, "", err) < 0))
        return -1;
    if (json_object_size(json_doc_at(definition, "outputs")) == 0)
        return FAIL(err, "outputs: there is none, so nothing could be checked");
    json_object_foreach (json_doc_at(definition, "axes"), name, value) {
        if (has_type(value, "const") && !json_doc_at(value, "value"))
            return FAIL(err, "axes.%s: a constant axis needs a value", name);
        if (has_type(value, "expr") && !json_doc_at(value, "expression"))
            return FAIL(err, "axes.%s: this axis needs an expression", name);
    }
    json_object_foreach (json_doc_at(definition, "outputs"), name, value)
        if (!json_doc_at(value, "shape") && !is_python(definition))
            return FAIL(err, "outputs.%s.shape: an output is a tensor; write [] for one element",
                        name);
    return 0;
}

/* An expression may use another, in any order. */
static int derive_axes(json_t *defined, json_t *axes, struct error *err)
{
    for (size_t known = SIZE_MAX; known != json_object_size(axes);) {
        bool complete = true;
        const char *name;
        json_t *axis;
        int64_t value;

        known = json_object_size(axes);
        json_object_foreach (defined, name, axis) {
            if (!has_type(axis, "expr") || json_object_get(axes, name))
                continue;
            if (expression_evaluate(json_doc_text(axis, "expression"), axes, &value, err) == 0) {
                json_object_set_new(axes, name, json_integer(value));
            } else {
                error_wrap(err, "the axis %s", name);
                complete = false;
            }
        }
        if (complete)
            return 0;
    }
    return -1;
}

static bool is_dimension(json_t *operands, const char *axis)
{
    const char *name;
    json_t *spec;

    json_object_foreach (operands, name, spec)
        if (json_doc_has_text(json_doc_at(spec, "shape"), axis))
            return true;
    return false;
}

static int check_given_axes(json_t *given, const json_t *axes, struct error *err)
{
    const char *name;
    json_t *value;

    json_object_foreach (given, name, value) {
        const json_t *own = json_object_get(axes, name);

        if (!own)
            return FAIL(err, "axes.%s: the definition has no such axis", name);
        if (!json_equal(own, value))
            return FAIL(err, "axes.%s: the definition makes it %" PRId64, name,
                        json_doc_integer(own, "", 0));
    }
    return 0;
}

/* In SOL-ExecBench a line may replace a constant, and add axes for expressions and custom inputs.
 * FlashInfer-Bench ignores both. */
static int resolve_axes(const struct case_source *source, json_t *axes, struct error *err)
{
    json_t *defined = json_doc_at(source->definition, "axes");
    json_t *given = json_doc_at(source->line, "axes");
    const bool native = source->format == FORMAT_NATIVE;
    const char *name;
    json_t *value;

    json_object_foreach (defined, name, value) {
        json_t *stated = json_object_get(given, name);

        if (has_type(value, "const") && !(stated && source->format == FORMAT_SOL))
            json_object_set(axes, name, json_doc_at(value, "value"));
        else if (stated && !has_type(value, "expr"))
            json_object_set(axes, name, stated);
        else if (has_type(value, "var") &&
                 (native || is_dimension(json_doc_at(source->definition, "inputs"), name) ||
                  is_dimension(json_doc_at(source->definition, "outputs"), name)))
            return FAIL(err, "axes.%s: this variable axis needs a value", name);
    }
    json_object_foreach (given, name, value)
        if (!native && !json_object_get(defined, name))
            json_object_set(axes, name, value);
    if (derive_axes(defined, axes, err) < 0)
        return -1;
    return native ? check_given_axes(given, axes, err) : 0;
}

static int resolve_operand(const char *name, const json_t *spec, const json_t *axes,
                           int64_t size_min, struct operand *operand, struct error *err)
{
    const json_t *shape = json_doc_at(spec, "shape");
    double count = 1;

    *operand = (struct operand){
        .name = name,
        .description = json_doc_text(spec, "description"),
        .dtype = (enum dtype)text_index(dtype_package_names, json_doc_text(spec, "dtype")),
        .read_only = json_doc_flag(spec, "read_only"),
        .rank = (int)json_array_size(shape),
    };
    for (int i = 0; i < operand->rank; i++) {
        const char *dimension = json_string_value(json_array_get(shape, (size_t)i));
        const json_t *axis = json_object_get(axes, dimension);

        if (axis)
            operand->shape[i] = json_integer_value(axis);
        else if (expression_evaluate(dimension, axes, &operand->shape[i], err) < 0)
            return FAIL_WRAP(err, "the shape of %s", name);
        count *= (double)operand->shape[i];
        if (operand->shape[i] < size_min || count > OPERAND_ELEMENTS_MAX)
            return FAIL(err, "the shape of %s must have from %" PRId64 " to 10^12 elements", name,
                        size_min);
    }
    operand->count = (size_t)count;
    return 0;
}

static int resolve_scalar(const struct case_source *source, json_t *literals, struct operand *input,
                          struct error *err)
{
    const json_t *value =
        json_doc_at(json_object_get(json_doc_at(source->line, "inputs"), input->name), "value");
    const json_t *written =
        json_doc_at(json_object_get(json_doc_at(source->literals, "inputs"), input->name), "value");
    const bool native = source->format == FORMAT_NATIVE;
    AUTO_FREE char *literal = lenient_scalar(value, written);

    if (!literal || (native && json_is_string(value)))
        return FAIL(err, "inputs.%s.value: expected a number, true or false", input->name);
    input->value = text_equal(literal, "true") ? 1 : strtod(literal, NULL);
    if (native && input->dtype >= DTYPE_INT64 &&
        (input->value != trunc(input->value) || fabs(input->value) > JSON_DOC_INTEGER_MAX))
        return FAIL(err, "inputs.%s.value: expected an integer", input->name);
    if (!native) {
        json_object_set_new(literals, input->name, json_string(literal));
        input->literal = json_string_value(json_object_get(literals, input->name));
    }

    /* The sources pass the number itself, whatever shape and type the definition gives it. */
    input->scalar = true;
    input->rank = 0;
    input->count = 1;
    return 0;
}

static int resolve_input(const json_t *definition, const json_t *source, struct operand *input,
                         struct error *err)
{
    if (!source && !is_python(definition))
        return FAIL(err, "inputs.%s: this input is missing", input->name);
    input->source = (enum input_source)text_index(input_source_names,
                                                  json_doc_text_or(source, "type", "random"));
    if (!is_python(definition) && (input->source == INPUT_SCALAR) != input->scalar)
        return FAIL(err, "inputs.%s.type: expected %s", input->name,
                    input->scalar ? "scalar, as its shape is null" : "random, as it has a shape");
    if (input->source == INPUT_CUSTOM && !json_doc_at(definition, "custom_inputs_entrypoint"))
        return FAIL(err,
                    "inputs.%s: it is custom, and the definition has no "
                    "custom_inputs_entrypoint",
                    input->name);
    if (input->source == INPUT_FILE) {
        input->scalar = false;
        input->file_path = json_doc_text(source, "path");
        input->file_key = json_doc_text(source, "tensor_key");
        if (!input->file_path || !input->file_key)
            return FAIL(err, "inputs.%s: a safetensors input needs a path and a tensor_key",
                        input->name);
    }
    return 0;
}

static int resolve_operands(const struct case_source *source, struct problem_case *resolved,
                            struct error *err)
{
    json_t *definition = source->definition;
    json_t *sources = json_doc_at(source->line, "inputs");
    const int64_t size_min = is_python(definition) ? 0 : 1;
    const char *name;
    json_t *spec;

    json_object_foreach (sources, name, spec)
        if (!is_python(definition) && !json_object_get(json_doc_at(definition, "inputs"), name))
            return FAIL(err, "inputs.%s: the definition has no such input", name);
    json_object_foreach (json_doc_at(definition, "inputs"), name, spec) {
        struct operand *input = LIST_ADD(&resolved->inputs);

        if (resolve_operand(name, spec, resolved->axes, size_min, input, err) < 0)
            return -1;
        input->scalar = !json_doc_at(spec, "shape");
        if (resolve_input(definition, json_object_get(sources, name), input, err) < 0 ||
            (input->source == INPUT_SCALAR &&
             resolve_scalar(source, resolved->literals, input, err) < 0))
            return -1;
    }
    json_object_foreach (json_doc_at(definition, "outputs"), name, spec)
        if (resolve_operand(name, spec, resolved->axes, size_min, LIST_ADD(&resolved->outputs),
                            err) < 0)
            return -1;
    return 0;
}

int cases_resolve(const struct case_source *source, struct problem_case *resolved,
                  struct error *err)
{
    const bool native = source->format == FORMAT_NATIVE;
    const struct tolerance *usual = &source->usual;
    json_t *line = source->line;

    if (!native)
        lenient_case(line);
    if (json_schema_check(line, native ? &native_line_schema : &python_line_schema, "", err) < 0)
        return -1;

    const json_t *cap = json_doc_at(line, "tolerance.max_error_cap");
    if (cap && !(json_doc_number(cap, "", -1) >= 0))
        return FAIL(err, "tolerance.max_error_cap: expected a number from 0, or null");
    resolved->uuid = xstrdup(json_doc_text(line, "uuid"));
    resolved->line = json_incref(line);
    resolved->axes = json_object();
    resolved->literals = json_object();
    resolved->tolerance = (struct tolerance){
        .absolute = json_doc_number(line, "tolerance.max_atol", usual->absolute),
        .relative = json_doc_number(line, "tolerance.max_rtol", usual->relative),
        .matched_ratio =
            json_doc_number(line, "tolerance.required_matched_ratio", usual->matched_ratio),
        .error_cap = json_doc_number(cap, "", INFINITY),
        .allow_negative_infinity = json_doc_flag(line, "tolerance.allow_negative_inf"),
        .rule = usual->rule,
    };
    if (resolve_axes(source, resolved->axes, err) < 0 ||
        resolve_operands(source, resolved, err) < 0)
        return -1;

    json_auto_t *identity = json_copy(line);
    json_object_del(identity, "uuid");
    json_object_set(identity, "axes", resolved->axes);
    json_object_set(identity, "literals", resolved->literals);
    resolved->identity = json_doc_digest(identity);
    return 0;
}

void cases_free(struct problem_case *resolved)
{
    free(resolved->uuid);
    json_decref(resolved->line);
    json_decref(resolved->axes);
    json_decref(resolved->literals);
    free(resolved->inputs.items);
    free(resolved->outputs.items);
}

char *cases_describe(const json_t *definition, const struct problem_case *resolved)
{
    struct buffer text = {0};
    const char *name;
    json_t *axis;

    json_object_foreach (json_doc_at(definition, "axes"), name, axis)
        if (has_type(axis, "var") && json_object_get(resolved->axes, name))
            buffer_printf(&text, "%s%s=%" PRId64, text.size ? " " : "", name,
                          json_doc_integer(json_object_get(resolved->axes, name), "", 0));
    if (text.size == 0)
        buffer_puts(&text, resolved->uuid);
    return buffer_release(&text);
}

size_t operand_bytes(const struct operand *operand)
{
    return operand->count * dtype_bytes(operand->dtype);
}
