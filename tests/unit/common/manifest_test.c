/* Manifests, and the forms of file in which they arrive. */
#include <string.h>
#include <zstd.h>

#include "coordinator/import/intake.h"
#include "tests/unit/support/sample.h"

#define ZEROS "'sha256:0000000000000000000000000000000000000000000000000000000000000000'"
#define PROJECT_YAML                                                \
    "apiVersion: kernelindex.dev/v1alpha1\nkind: SoftwareProject\n" \
    "metadata: {name: sample}\nspec: {name: no}\n"
#define TRIPLE "BenchmarkProtocol ExecutionEnvironment BenchmarkRun"

static struct digest digest_for(json_t *document)
{
    struct manifest manifest;
    struct error err;

    assert_done(manifest_check(document, "", &manifest, &err));
    return manifest.digest;
}

static int check(json_t *document, const char *edits, struct error *err)
{
    struct manifest manifest;

    return manifest_check(sample_edit(document, edits), "", &manifest, err);
}

static json_t *protocol(void)
{
    return sample_manifest(
        "BenchmarkProtocol",
        "{'harness': {'name': 'h'}, 'measurement': {'timer': 't', 'primaryStatistic': 'mean'}}");
}

static json_t *environment(void)
{
    return json_doc_at(sample_slot(""), "environment");
}

static json_t *run(void)
{
    return sample_manifest(
        "BenchmarkRun",
        sample_text(
            "{'implementationDigest': " ZEROS ", 'workloadDigest': " ZEROS
            ", 'protocolDigest': '%s',"
            " 'environmentDigest': '%s', 'status': 'passed', 'observedAt': '2026-08-01T12:00:00Z',"
            " 'timing': {'primaryStatistic': 'mean', 'latencyNs': {'mean': 4100, 'median': 4000}}}",
            digest_for(protocol()).text, digest_for(environment()).text));
}

static const char *triple(const char *edits)
{
    json_t *whole =
        json_pack("{sO sO sO}", "run", run(), "protocol", protocol(), "environment", environment());

    return sample_canonical(sample_edit(sample_take(whole), edits));
}

TEST(a_digest_covers_the_canonical_form_without_metadata)
{
    json_t *project = sample_manifest("SoftwareProject", "{'name': 'x', 'kind': 'vendor'}");
    const char *covered =
        sample_quote("{'apiVersion':'kernelindex.dev/v1alpha1','kind':'SoftwareProject',"
                     "'spec':{'kind':'vendor','name':'x'}}");

    assert_string_equal(digest_for(project).text, digest_of(covered, strlen(covered)).text);
    assert_string_equal(digest_of("abc", 3).text,
                        "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(a_duration_is_exactly_its_nanoseconds)
{
    static const char *const spellings[] = {"4100.0",   "'4100ns'",    "'4.1 us'",
                                            "'4.1 µs'", "'0.0041 ms'", "'0.00000410000 s'"};

    EACH (spelling, ROWS(spellings)) {
        json_t *spelt = sample_edit(run(), sample_text("spec.timing.latencyNs.mean=%s", *spelling));

        assert_string_equal(digest_for(spelt).text, digest_for(run()).text);
    }
}

TEST(the_lists_under_support_are_sets)
{
    json_t *implementation = sample_manifest(
        "ImplementationRevision",
        "{'projectRevision': {}, 'operation': {'specDigest': " ZEROS "}, 'licensing': {},"
        " 'callable': {'language': 'c'}, 'support': {'hardwareArchitectures': ['b', 'a', 'b'],"
        " 'dtypes': [], 'layouts': ['y', 'X']}}");

    digest_for(implementation);
    assert_string_equal(
        sample_canonical(json_doc_at(implementation, "spec.support")),
        sample_quote("{'dtypes':[],'hardwareArchitectures':['a','b'],'layouts':['X','y']}"));
}

TEST(an_invalid_manifest_is_refused_with_its_path)
{
    static const char *const runs[][2] = {
        {"apiVersion='v2'", "apiVersion: expected"},
        {"kind='Run'", "kind: expected"},
        {"extra=1", "extra: unknown field"},
        {"metadata.name='Upper'", "metadata.name: expected"},
        {"spec.timing.extra=1", "spec.timing.extra: unknown field"},
        {"spec.status=", "spec.status: this field is required"},
        {"spec.workloadDigest='sha256:00'", "spec.workloadDigest: expected"},
        {"spec.timing.latencyNs={'p05': 1}", "needs a median or a mean"},
        {"spec.timing.latencyNs.mean='0.0001 us'", "spec.timing.latencyNs.mean: ambiguous"},
        {"spec.timing.latencyNs.mean=1.5", "expected an integer"},
        {"spec.timing.latencyNs.mean=-1", "at least 0"},
        {"spec.timing.latencyNs.mean='1 min'", "expected a number and"},
        {"spec.timing.latencyNs.mean='9007199254740992 ns'", "over the limit"},
    };
    static const char *const operations[][2] = {
        {"", "done"},
        {"spec.axes.n.role='constant'", "spec.axes.n: a constant axis needs a value"},
        {"spec.axes.n.role='derived'", "needs an expression"},
        {"spec.inputs.0.scalar=", "spec.inputs[0]: an argument needs either"},
        {"spec.outputs.0.scalar={'dtype': 'fp32'}", "an argument needs either"},
        {"spec.outputs.0.tensor.shape.1='N'", "spec.outputs[0].tensor.shape[1]"},
    };
    struct error err;

    EACH (row, ROWS(runs))
        assert_refused(check(run(), (*row)[0], &err), (*row)[1]);
    EACH (row, ROWS(operations)) {
        json_t *operation = sample_manifest(
            "OperationSpec",
            "{'family': 'f', 'axes': {'n': {'role': 'variable', 'type': 'integer'}},"
            " 'inputs': [{'name': 'x', 'scalar': {'dtype': 'fp32'}}],"
            " 'outputs': [{'name': 'y', 'tensor': {'shape': ['n', 2], 'dtype': 'fp32'}}],"
            " 'semantics': {'mutation': 'none', 'determinism': 'unspecified'}}");

        assert_refused(check(operation, (*row)[0], &err), (*row)[1]);
    }
}

TEST(a_manifest_ends_at_one_mebibyte)
{
    json_t *document = sample_edit(environment(), "spec.software.libraries={'a': '1'}");
    json_t *libraries = json_doc_at(document, "spec.software.libraries");
    const size_t room = MANIFEST_BYTES_MAX - strlen(sample_canonical(document));
    struct error err;

    json_object_set(libraries, sample_repeat("b", room - strlen(",'':'1'")),
                    json_doc_at(libraries, "a"));
    assert_int_equal(strlen(sample_canonical(document)), MANIFEST_BYTES_MAX);
    assert_done(check(document, "", &err));
    assert_refused(check(document, "metadata.name='samples'", &err), "limit of 1 MiB");
}

TEST(the_claim_is_the_primary_statistic_or_else_a_score_in_its_unit)
{
    static const struct {
        const char *edits;
        double ns;
    } rows[] = {
        {"", 4100},
        {"timing.primaryStatistic='median'", 4000},
        {"timing.primaryStatistic='geomean'; timing.latencyNs.median=", 4100},
        {"timing=; measurements=[{'metric': 'score', 'unit': 's', 'value': 0.25}]", 25e7},
        {"timing=; measurements=[{'metric': 'score', 'unit': 'points', 'value': 1}]", 0},
        {"timing=", 0},
    };

    EACH (row, ROWS(rows))
        assert_int_equal(manifest_claim_ns(sample_edit(json_doc_at(run(), "spec"), row->edits)),
                         row->ns);
}

static int note(void *notes, const struct manifest *manifest, const struct listing *listing,
                struct error *err)
{
    (void)err;
    buffer_join(notes, " ", manifest_kind_names[manifest->kind]);
    if (listing->id)
        buffer_printf(notes, " %s from %s%s", listing->id, listing->source ? listing->source : "?",
                      listing->retracted ? ", retracted" : "");
    return 0;
}

/* The kinds that the file holds, or why it was refused. */
static const char *take_bytes(const void *data, size_t size)
{
    AUTO(buffer_free) struct buffer notes = {0};
    struct intake intake = {note, &notes};
    struct error err;

    if (intake_file(sample_write_bytes("input", data, size), &intake, &err) < 0)
        return sample_text("%s", err.text);
    return sample_text("%s%s", notes.data, sample_repeat(" -", intake.skipped_rows));
}

static const char *take(const char *text)
{
    return take_bytes(text, strlen(text));
}

static const char *export_text(const char *edits)
{
    return sample_quote(sample_text(
        "{'table': 'sources', 'row': {'id': 's1', 'slug': 'lab'}}\n\n"
        "{'table': 'benchmark_runs', 'row': {'id': 'r1', 'runDigest': '%s', 'sourceId': 's1',"
        " 'supersedesId': null, 'retractedAt': 'then', 'manifest': %s}}\n",
        digest_for(run()).text, triple(edits)));
}

static const char *page_text(const char *edits)
{
    return sample_text(
        "A run\r\nsha256:0123456789abcdef…\r\n%.23s…\r\nCanonical manifest\r\n%s\r\nFooter }\r\n",
        digest_for(run()).text, triple(edits));
}

TEST(a_files_content_tells_its_form)
{
    const char *one = sample_canonical(protocol());

    assert_string_equal(take(one), "BenchmarkProtocol");
    assert_string_equal(take(sample_text("\xEF\xBB\xBF\n{\n%s", one + 1)), "BenchmarkProtocol");
    assert_string_equal(take(sample_text("[%s,\n%s]", one, triple(""))),
                        "BenchmarkProtocol " TRIPLE);
    assert_string_equal(take(sample_text("%s\r\n%s", one, triple(""))),
                        "BenchmarkProtocol " TRIPLE);
    assert_string_equal(take(PROJECT_YAML "---\n" PROJECT_YAML), "SoftwareProject SoftwareProject");
    assert_string_equal(take(sample_text("runs:\n- %s", triple(""))), TRIPLE);
    assert_string_equal(take(page_text("run.metadata.title='a \\'}\\' b'")), TRIPLE);
    assert_string_equal(take(export_text("")), TRIPLE " r1 from lab, retracted -");
}

TEST(no_stated_digest_is_trusted)
{
    static const char faster[] = "run.spec.timing.latencyNs.mean=41";

    assert_contains(take(triple("protocol.spec.harness.name='x'")),
                    "run.spec.protocolDigest: the digest does not hold");
    assert_contains(take(triple("environment.spec.software={}")),
                    "run.spec.environmentDigest: the digest does not hold");
    assert_contains(take(export_text(faster)),
                    "input: line 3: row.runDigest: the digest does not hold");
    assert_contains(take(page_text(faster)), "line 3: the page prints the run digest");
    assert_contains(take(strstr(page_text(""), "Canonical")), "no run digest is printed");
}

TEST(a_file_that_cannot_be_read_is_refused_with_the_place_and_the_cause)
{
    assert_contains(take(" \n"), "input: it is empty");
    assert_contains(take("# Nothing.\n"), "holds no manifest");
    assert_contains(take("Dear reader"), "expected a manifest");
    assert_contains(take("\xFF\xFE{"), "UTF-16");
    assert_contains(take("\x1F\x8B"), "gzip");
    assert_contains(take_bytes("a\0b", 3), "NUL bytes");
    assert_contains(take(PROJECT_YAML "---\n" PROJECT_YAML "x: 1"), "document 2: x: unknown field");
    assert_contains(take(sample_text("%s{\"table\":\n", export_text(""))), "line 4: invalid JSON");
    assert_contains(take(sample_text("projects:\n- %s", sample_canonical(run()))),
                    "projects[0].kind: a BenchmarkRun does not belong");
    assert_contains(take("A run\nPrimary measurement\n"), "ends without its manifest");
    assert_contains(take(sample_text("%.200s", page_text(""))), "line 5: invalid JSON, cut off");
    assert_contains(take(sample_repeat(page_text(""), 2)), "a second run page");
}

TEST(compressed_data_must_be_whole)
{
    /* The blank lines make it span several of the reader's blocks. */
    const char *text =
        sample_text("%s%s\n%s", export_text(""), sample_repeat(" \n", 200000), triple(""));
    char packed[8192];
    const size_t size = ZSTD_compress(packed, sizeof(packed), text, strlen(text), 1);

    assert_false(ZSTD_isError(size));
    assert_string_equal(take_bytes(packed, size), TRIPLE " r1 from lab, retracted " TRIPLE " -");
    assert_contains(take_bytes(packed, size - 1), "the zstd data is cut off");
    assert_contains(take_bytes(packed, 8), "the zstd data is cut off");
    memset(packed + size, 'x', 8);
    assert_contains(take_bytes(packed, size + 8), "the zstd data is damaged");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(a_digest_covers_the_canonical_form_without_metadata),
        RUN(a_duration_is_exactly_its_nanoseconds),
        RUN(the_lists_under_support_are_sets),
        RUN(an_invalid_manifest_is_refused_with_its_path),
        RUN(a_manifest_ends_at_one_mebibyte),
        RUN(the_claim_is_the_primary_statistic_or_else_a_score_in_its_unit),
        RUN(a_files_content_tells_its_form),
        RUN(no_stated_digest_is_trusted),
        RUN(a_file_that_cannot_be_read_is_refused_with_the_place_and_the_cause),
        RUN(compressed_data_must_be_whole),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
