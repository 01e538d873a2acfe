#include "common/manifest/rules.h"

#include <string.h>
#include <strings.h>

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"

static bool is_token(const char *text)
{
    return text_made_of(text, LOWER DIGITS "_") && strchr(LOWER, *text);
}

static bool is_slug(const char *text)
{
    return text_made_of(text, LOWER DIGITS "-") && *text != '-';
}

static bool is_name(const char *text)
{
    return text_made_of(text, LOWER DIGITS "._-") && strchr(LOWER DIGITS, *text);
}

static bool is_commit(const char *text)
{
    return strlen(text) == 40 && text_made_of(text, HEX_DIGITS);
}

static bool is_url(const char *text)
{
    return strncasecmp(text, "https://", 8) == 0 && text[8];
}

static bool is_expression(const char *text)
{
    return text_made_of(text, LOWER DIGITS "_+-*%/() ");
}

/* Exact decimal arithmetic: in binary, 0.0041 ms is not a whole number of nanoseconds. */
static int parse_duration(const char *text, json_t **nanoseconds, struct error *err)
{
    static const char *const units[] = {"ns", "us", "µs", "ms", "s", NULL};
    static const size_t places[] = {0, 3, 3, 6, 9};
    const size_t whole = strspn(text, DIGITS);
    const char *fraction = text + whole + (text[whole] == '.');
    const size_t decimals = strspn(fraction, DIGITS);
    const char *gap = fraction + decimals;
    const size_t gap_bytes = text_starts_with(gap, "\u00a0") ? 2 : *gap == ' ' || *gap == '\t';
    const int unit = text_index(units, gap + gap_bytes);
    double value = 0;

    if (whole == 0 || (text[whole] == '.' && decimals == 0) || unit < 0)
        return FAIL(err, "expected a number and ns, us, µs, ms or s, found \"%.60s\"", text);
    for (size_t i = 0; i < whole; i++)
        value = value * 10 + (text[i] - '0');
    for (size_t i = 0; i < places[unit]; i++)
        value = value * 10 + (i < decimals ? fraction[i] - '0' : 0);
    if (decimals > places[unit] && strspn(fraction + places[unit], "0") < decimals - places[unit])
        return FAIL(err, "ambiguous duration: %.60s is not a whole number of nanoseconds", text);
    if (value > JSON_DOC_INTEGER_MAX)
        return FAIL(err, "the duration %.60s is over the limit of 2^53 nanoseconds", text);
    *nanoseconds = json_integer((json_int_t)value);
    return 0;
}

static int refine_duration(json_t *value, json_t **replacement, struct error *err)
{
    if (json_is_string(value))
        return parse_duration(json_string_value(value), replacement, err);
    return json_schema_check(value, &schema_natural, "", err);
}

static int refine_dimension(json_t *value, json_t **replacement, struct error *err)
{
    (void)replacement;
    if (json_is_string(value))
        return is_token(json_string_value(value)) ? 0 : FAIL(err, "expected a lowercase axis name");
    return json_schema_check(value, &schema_natural, "", err);
}

static int refine_set(json_t *list, json_t **replacement, struct error *err)
{
    AUTO(strings_free) struct strings items = {0};

    (void)err;
    json_doc_to_strings(list, &items);
    if (items.count > 1)
        qsort(items.items, items.count, sizeof(char *), json_doc_compare_utf16);
    *replacement = json_array();
    for (size_t i = 0; i < items.count; i++)
        if (i == 0 || !text_equal(items.items[i - 1], items.items[i]))
            json_array_append_new(*replacement, json_string(items.items[i]));
    return 0;
}

static int refine_axis(json_t *axis, json_t **replacement, struct error *err)
{
    (void)replacement;
    if (text_equal(json_doc_text(axis, "role"), "constant") && !json_doc_at(axis, "value"))
        return FAIL(err, "a constant axis needs a value");
    if (text_equal(json_doc_text(axis, "role"), "derived") && !json_doc_at(axis, "expression"))
        return FAIL(err, "a derived axis needs an expression");
    return 0;
}

static int refine_argument(json_t *argument, json_t **replacement, struct error *err)
{
    (void)replacement;
    if (!json_doc_at(argument, "tensor") == !json_doc_at(argument, "scalar"))
        return FAIL(err, "an argument needs either tensor or scalar");
    return 0;
}

static int refine_latency(json_t *latency, json_t **replacement, struct error *err)
{
    (void)replacement;
    if (!json_doc_at(latency, "median") && !json_doc_at(latency, "mean"))
        return FAIL(err, "needs a median or a mean");
    return 0;
}

/* clang-format off */
static const struct json_schema token = {
    SCHEMA_TEXT, .accepts = is_token, .expected = "a lowercase word of letters, digits and _"};
static const struct json_schema slug = {
    SCHEMA_TEXT, 0, 100, .accepts = is_slug, .expected = "lowercase letters, digits and -"};
static const struct json_schema name = {
    SCHEMA_TEXT, 0, 200, .accepts = is_name, .expected = "lowercase letters, digits and . _ -"};
static const struct json_schema commit = {
    SCHEMA_TEXT, .accepts = is_commit, .expected = "a commit of 40 lowercase hex digits"};
static const struct json_schema url = {
    SCHEMA_TEXT, 0, 2000, .accepts = is_url, .expected = "an https URL"};
static const struct json_schema duration = {SCHEMA_ANY, .refine = refine_duration};
static const struct json_schema axis_values = {SCHEMA_MAP, .key = &token, .item = &schema_integer};
static const struct json_schema artifact = {FIELDS(
    MUST("uri", TEXT_UP_TO(2000)),
    MUST("digest", &schema_digest))};

#define SET_OF(item_shape) SCHEMA(SCHEMA_LIST, .item = (item_shape), .refine = refine_set)

const struct json_schema rules_metadata = {FIELDS(
    MUST("name", &name),
    MAY("title", TEXT_UP_TO(200)),
    MAY("description", TEXT_UP_TO(2000)),
    MAY("labels", MAP_OF(&token, TEXT_UP_TO(200))),
    MAY("authors", LIST_OF(OBJECT(
        MAY("name", TEXT_UP_TO(200)),
        MAY("github", TEXT_UP_TO(100))), 0, 0)),
    MAY("sourceRefs", LIST_OF(OBJECT(MUST("url", &url)), 0, 0)))};

static const struct json_schema project = {FIELDS(
    MUST("name", TEXT_UP_TO(200)),
    MAY("kind", ONE_OF("library", "individual", "vendor")),
    MAY("repository", &url),
    MAY("homepage", &url),
    MAY("host", OBJECT(
        MUST("kind", ONE_OF("github", "huggingface", "gitlab", "other")),
        MUST("id", TEXT_UP_TO(200)))),
    MAY("packages", LIST_OF(OBJECT(
        MUST("ecosystem", &token),
        MUST("name", TEXT_UP_TO(200))), 0, 0)))};

static const struct json_schema axis = {FIELDS(
    MUST("role", ONE_OF("variable", "constant", "derived")),
    MUST("type", ONE_OF("integer")),
    MAY("value", &schema_integer),
    MAY("minimum", &schema_integer),
    MAY("maximum", &schema_integer),
    MAY("expression", SCHEMA(SCHEMA_TEXT, 0, 200, .accepts = is_expression,
                            .expected = "arithmetic on lowercase axis names"))),
    .refine = refine_axis};

static const struct json_schema argument = {FIELDS(
    MUST("name", &token),
    MAY("tensor", OBJECT(
        MUST("shape", LIST_OF(SCHEMA(SCHEMA_ANY, .refine = refine_dimension), 1, 0)),
        MUST("dtype", &token),
        MAY("layout", ONE_OF("row_major", "col_major", "contiguous", "strided")))),
    MAY("scalar", OBJECT(MUST("dtype", &token)))),
    .refine = refine_argument};

static const struct json_schema operation = {FIELDS(
    MUST("family", &slug),
    MUST("axes", MAP_OF(&token, &axis)),
    MUST("inputs", LIST_OF(&argument, 1, 0)),
    MUST("outputs", LIST_OF(&argument, 1, 0)),
    MUST("semantics", OBJECT(
        MAY("expression", TEXT_UP_TO(2000)),
        MUST("mutation", ONE_OF("none", "in_place", "destination")),
        MUST("determinism", ONE_OF("deterministic", "nondeterministic", "unspecified")))),
    MAY("reference", OBJECT(MUST("language", &token), MAY("artifact", &artifact))))};

static const struct json_schema workload_case = {FIELDS(
    MUST("operationSpecDigest", &schema_digest),
    MUST("axes", &axis_values),
    MUST("tensors", MAP_OF(&token, OBJECT(
        MUST("shape", LIST_OF(&schema_natural, 1, 0)),
        MUST("dtype", &token),
        MAY("strides", LIST_OF(&schema_integer, 0, 0)),
        MAY("alignmentBytes", &schema_counting),
        MAY("data", OBJECT(
            MUST("generator", &token),
            MAY("seed", &schema_natural),
            MAY("parameters", MAP_OF(&token, &schema_number)),
            MAY("artifact", &artifact)))))),
    MAY("scalars", MAP_OF(&token, OBJECT(MUST("dtype", &token), MUST("value", &schema_number)))),
    MUST("correctness", OBJECT(
        MUST("comparator", &token),
        MAY("maxAbsoluteError", &schema_not_negative),
        MAY("maxRelativeError", &schema_not_negative),
        MAY("requiredMatchedRatio", NUMBER_IN(0, 1)),
        MAY("nanPolicy", ONE_OF("reject", "exact_match", "ignore")),
        MAY("infinityPolicy", ONE_OF("reject", "exact_match", "ignore")))))};

static const struct json_schema workload_suite = {FIELDS(
    MUST("operationSpecDigest", &schema_digest),
    MUST("cases", LIST_OF(OBJECT(
        MUST("externalId", TEXT_UP_TO(200)),
        MUST("axes", &axis_values)), 1, 0)),
    MUST("correctness", OBJECT(MUST("comparator", &token), MAY("description", TEXT_UP_TO(500)))),
    MUST("aggregation", OBJECT(MUST("metric", &token), MUST("statistic", &token))))};

static const struct json_schema implementation = {FIELDS(
    MUST("projectRevision", OBJECT(
        MAY("repository", &url),
        MAY("commit", &commit),
        MAY("version", TEXT_UP_TO(100)),
        MAY("treeDigest", &schema_digest))),
    MUST("operation", OBJECT(MUST("specDigest", &schema_digest))),
    MUST("callable", OBJECT(
        MUST("language", &token),
        MAY("path", TEXT_UP_TO(500)),
        MAY("symbol", TEXT_UP_TO(200)),
        MAY("interface", &token))),
    MUST("support", OBJECT(
        MUST("hardwareArchitectures", SET_OF(&token)),
        MAY("productsTested", SET_OF(TEXT_UP_TO(100))),
        MAY("axes", SET_OF(TEXT_UP_TO(200))),
        MUST("dtypes", SET_OF(&token)),
        MAY("layouts", SET_OF(TEXT_UP_TO(50))))),
    MAY("source", OBJECT(
        MUST("contentDigest", &schema_digest),
        MAY("fileName", TEXT_UP_TO(200)),
        MAY("sizeBytes", &schema_counting))),
    MAY("buildVariants", LIST_OF(OBJECT(
        MUST("name", &name),
        MUST("install", OBJECT(
            MUST("kind", ONE_OF("git", "pip", "package", "container", "source")),
            MAY("repository", &url),
            MAY("commit", &commit),
            MAY("package", TEXT_UP_TO(200)),
            MAY("version", TEXT_UP_TO(100)),
            MAY("command", TEXT_UP_TO(1000)))),
        MAY("requirements", MAP_OF(&token, TEXT_UP_TO(200)))), 0, 0)),
    MUST("licensing", OBJECT(
        MAY("declared", TEXT_UP_TO(200)),
        MAY("concluded", TEXT_UP_TO(200)),
        MAY("evidence", OBJECT(MUST("path", TEXT_UP_TO(500)), MAY("digest", &schema_digest))))))};

static const struct json_schema protocol = {FIELDS(
    MUST("harness", OBJECT(
        MUST("name", TEXT_UP_TO(200)),
        MAY("version", TEXT_UP_TO(100)),
        MAY("repository", &url),
        MAY("commit", &commit))),
    MUST("measurement", OBJECT(
        MUST("timer", &token),
        MAY("synchronization", &token),
        MAY("compileIncluded", &schema_flag),
        MAY("setupIncluded", &schema_flag),
        MAY("warmupIterations", &schema_natural),
        MAY("warmupDuration", &duration),
        MAY("measuredIterations", &schema_counting),
        MAY("samples", &schema_counting),
        MAY("inputRegeneration", &token),
        MAY("outlierPolicy", TEXT_UP_TO(500)),
        MUST("primaryStatistic", &token))),
    MAY("correctness", OBJECT(MUST("reference", TEXT_UP_TO(500)), MUST("comparator", &token))),
    MAY("devicePolicy", OBJECT(
        MAY("clocksLocked", &schema_flag),
        MAY("powerLimitWatts", &schema_positive),
        MAY("persistenceMode", &schema_flag))),
    MAY("comparability", OBJECT(MUST("family", &token), MAY("notes", TEXT_UP_TO(1000)))))};

static const struct json_schema environment = {FIELDS(
    MUST("hardware", OBJECT(
        MUST("vendor", &token),
        MUST("product", TEXT_UP_TO(200)),
        MUST("architecture", &token),
        MAY("formFactor", TEXT_UP_TO(100)),
        MAY("memoryBytes", &schema_counting),
        MAY("count", &schema_counting),
        MAY("interconnect", TEXT_UP_TO(200)))),
    MUST("software", OBJECT(
        MAY("operatingSystem", TEXT_UP_TO(200)),
        MAY("kernel", TEXT_UP_TO(200)),
        MAY("driver", TEXT_UP_TO(100)),
        MAY("cudaToolkit", TEXT_UP_TO(100)),
        MAY("compiler", TEXT_UP_TO(200)),
        MAY("framework", OBJECT(MUST("name", &token), MUST("version", TEXT_UP_TO(100)))),
        MAY("libraries", MAP_OF(&token, TEXT_UP_TO(100))))),
    MAY("settings", OBJECT(
        MAY("clocksLocked", &schema_flag),
        MAY("powerLimitWatts", &schema_positive),
        MAY("persistenceMode", &schema_flag),
        MAY("eccEnabled", &schema_flag),
        MAY("environmentVariables", MAP_OF(TEXT_UP_TO(200), TEXT_UP_TO(500))))),
    MAY("imageDigest", &schema_digest))};

static const struct json_schema latency = {FIELDS(
    MAY("median", &duration),
    MAY("mean", &duration),
    MAY("p05", &duration),
    MAY("p95", &duration),
    MAY("minimum", &duration),
    MAY("maximum", &duration),
    MAY("mad", &duration),
    MAY("confidence95", LIST_OF(&duration, 2, 2))),
    .refine = refine_latency};

static const struct json_schema run = {FIELDS(
    MUST("implementationDigest", &schema_digest),
    MUST("workloadDigest", &schema_digest),
    MUST("protocolDigest", &schema_digest),
    MUST("environmentDigest", &schema_digest),
    MUST("status", NAME_FROM(run_status_names)),
    MAY("correctness", OBJECT(
        MUST("comparator", &token),
        MAY("maximumAbsoluteError", &schema_not_negative),
        MAY("maximumRelativeError", &schema_not_negative),
        MAY("matchedRatio", NUMBER_IN(0, 1)))),
    MAY("timing", OBJECT(
        MUST("primaryStatistic", &token),
        MAY("samples", &schema_counting),
        MUST("latencyNs", &latency),
        MAY("rawSamples", &artifact))),
    MAY("measurements", LIST_OF(OBJECT(
        MUST("metric", &token),
        MUST("unit", &token),
        MUST("statistic", &token),
        MUST("value", &schema_number),
        MAY("sampleCount", &schema_counting)), 0, 0)),
    MAY("sourceNative", OBJECT(
        MUST("source", &slug),
        MAY("benchmark", TEXT_UP_TO(200)),
        MAY("externalId", TEXT_UP_TO(500)),
        MAY("metrics", MAP_OF(&token, &schema_number)))),
    MAY("evidence", OBJECT(
        MAY("logs", &artifact),
        MAY("rawSamples", &artifact),
        MAY("harness", OBJECT(MUST("repository", &url), MUST("commit", &commit))))),
    MUST("observedAt", &schema_instant))};
/* clang-format on */

const struct json_schema *rules_spec(enum manifest_kind kind)
{
    static const struct json_schema *const specs[] = {
        [MANIFEST_PROJECT] = &project,
        [MANIFEST_OPERATION] = &operation,
        [MANIFEST_CASE] = &workload_case,
        [MANIFEST_SUITE] = &workload_suite,
        [MANIFEST_IMPLEMENTATION] = &implementation,
        [MANIFEST_PROTOCOL] = &protocol,
        [MANIFEST_ENVIRONMENT] = &environment,
        [MANIFEST_RUN] = &run,
    };

    return specs[kind];
}
