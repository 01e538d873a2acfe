#include "common/package/package.h"

#include <string.h>
#include <unistd.h>

#include "common/package/expression.h"
#include "common/rerun/bundle.h"
#include "coordinator/import/intake.h"
#include "tests/unit/support/sample.h"

#define INPUTS "'inputs': {'X': {'type': 'random'}, 'scale': {'type': 'scalar', 'value': 2}}"

static void write_json(const char *name, const char *text, const char *edits)
{
    sample_write(name, sample_canonical(sample_edit(sample_json(text), edits)));
}

static void write_solution(const char *name, const char *edits)
{
    write_json(
        name,
        "{'name': 'Fast Scale', 'definition': 'scale', 'sources': [{'path': 'src/k.c'}],"
        " 'spec': {'binding': 'reprise', 'languages': ['c'], 'entry_point': 'src/k.c::run'}}",
        edits);
}

/* Three cases, of which the first and the last are twins. The edits apply to the second. */
static void write_package(const char *definition_edits, const char *case_edits)
{
    json_t *second = sample_json("{'uuid': 'u1', 'axes': {'N': 5}, " INPUTS "}");

    write_json("p/definition.json",
               "{'name': 'scale', 'axes': {'A': {'type': 'expr', 'expression': 'B + 1'},"
               " 'B': {'type': 'expr', 'expression': 'N * W'}, 'N': {'type': 'var'},"
               " 'W': {'type': 'const', 'value': 4}},"
               " 'inputs': {'X': {'shape': ['N', 'W'], 'dtype': 'bfloat16'},"
               " 'scale': {'shape': null, 'dtype': 'int32'}},"
               " 'outputs': {'y': {'shape': ['A'], 'dtype': 'float32'}},"
               " 'reference': {'languages': ['c'], 'entry_point': 'r.c::run',"
               " 'sources': [{'path': 'r.c', 'content': 'reference'}]}}",
               definition_edits);
    sample_write("p/workload.jsonl",
                 sample_quote(sample_text("{'uuid': 'u0', 'axes': {'N': 3}, " INPUTS "}\r\n\n%s\n"
                                          "{'uuid': 'u2', 'axes': {'N': 3, 'W': 4}, " INPUTS "}",
                                          sample_canonical(sample_edit(second, case_edits)))));
    sample_write("p/src/k.c", "kernel");
    write_solution("p/solution.json", "");
}

static void destroy_package(void *package)
{
    package_folder_free(package);
}

static struct package_folder *read_package(struct error *err)
{
    struct package_folder *package = arena_calloc(sample_arena(), 1, sizeof(*package));

    arena_take_with(sample_arena(), package, destroy_package);
    return package_folder_read(sample_path("p"), NULL, package, err) < 0 ? NULL : package;
}

static struct package_folder *valid_package(void)
{
    struct error err;
    struct package_folder *package = read_package(&err);

    assert_done(MADE(package));
    return package;
}

TEST(expressions_follow_pythons_arithmetic)
{
    static const struct {
        const char *text;
        int64_t value;
    } values[] = {{" 1 + n * 2 ", 15}, {"(1 + n) * 2", 16}, {"n - 2 - 1", 4},
                  {"-n // 2", -4},     {"-n % 3", 2},       {"2 ** 3 ** 2", 512},
                  {"-2 ** 2", -4},     {"n / 2 * 4", 14},   {"(n + 1) * .5", 4},
                  {"n * 1e+1", 70},    {"0x1e-n", 23},      {"1_0 + 0b11 + 0o10", 21},
                  {"1 // 0.1", 9},     {"n % -2.", -1},     {"(n\t+\nTrue) # odd", 8}};
    static const char *const refusals[][2] = {
        {"n / 2", "not a usable integer"},
        {"n // 0", "not a usable integer"},
        {"n % 0", "not a usable integer"},
        {"2 ** 53", "not a usable integer"},
        {"m + 1", "no axis m"},
        {"(n", "unexpected end"},
        {"1.2.3", "unexpected 1.2.3"},
        {"2n", "unexpected 2n"},
        {"n n", "unexpected n"},
        {"", "unexpected end"},
    };
    const json_t *axes = sample_json("{'n': 7}");
    struct error err;
    int64_t value = 0;

    EACH (row, ROWS(values)) {
        assert_done(expression_evaluate(row->text, axes, &value, &err));
        assert_int_equal(value, row->value);
    }
    EACH (row, ROWS(refusals))
        assert_refused(expression_evaluate((*row)[0], axes, &value, &err), (*row)[1]);
    assert_refused(expression_evaluate(sample_repeat("(", 201), axes, &value, &err),
                   "limit of 200");
}

TEST(no_path_leaves_the_package)
{
    static const char *const paths[] = {"",    "/a",   "../a", "a/../../b", "a/..",
                                        "./a", "a//b", "a/",   "a\nb"};
    AUTO(files_free) struct files files = {0};
    struct error err;

    EACH (path, ROWS(paths))
        assert_refused(files_add(&files, *path, "", 0, &err), "must be relative");
    assert_done(files_add(&files, "..a/b..", "", 0, &err));

    /* The neighbour's name starts with the folder's. */
    assert_false(symlink(sample_write("p/real", "x"), sample_path("p/inside")));
    assert_false(symlink(sample_write("p2/real", "x"), sample_path("p/outside")));
    assert_done(files_load(&files, sample_path("p"), "inside", &err));
    assert_refused(files_load(&files, sample_path("p"), "outside", &err), "leaves the package");
}

TEST(a_package_ends_at_its_limits)
{
    AUTO(files_free) struct files files = {0};
    const char *zeros = arena_calloc(sample_arena(), PACKAGE_BYTES_MAX, 1);
    struct error err;

    assert_refused(files_add(&files, sample_repeat("0", 201), "", 0, &err), "limit of 200 bytes");
    assert_done(files_add(&files, sample_repeat("0", 200), zeros, PACKAGE_BYTES_MAX, &err));
    assert_refused(files_add(&files, "a", "x", 1, &err), "limit of 64 MiB");
    for (int i = 1; i < PACKAGE_FILES_MAX; i++)
        assert_done(files_add(&files, sample_text("%04d", i), "", 0, &err));
    assert_refused(files_add(&files, "a", "", 0, &err), "at most 4,096 files");
}

TEST(files_have_one_packed_form_and_a_damaged_one_is_refused)
{
    static const char wanted[] = "reprise-files 1\n0 a b\n3 z/y\n\n\0x";
    static const char *const damaged[][2] = {
        {"5 a\nxxxx", "damaged"},
        {"-1 a\n", "damaged"},
        {"1\nx", "damaged"},
        {"0 a", "damaged"},
        {"0 ../a\n", "must be relative"},
        {"0 a\n0 a\n", "listed twice"},
    };
    AUTO(files_free) struct files files = {0};
    AUTO(buffer_free) struct buffer packed = {0};
    struct error err;

    assert_done(files_add(&files, "z/y", "\n\0x", 3, &err));
    assert_done(files_add(&files, "a b", "", 0, &err));
    files_pack(&files, &packed);
    assert_int_equal(packed.size, sizeof(wanted) - 1);
    assert_memory_equal(packed.data, wanted, packed.size);
    EACH (row, ROWS(damaged)) {
        const char *text = sample_text("reprise-files 1\n%s", (*row)[0]);

        files_free(&files);
        assert_refused(files_unpack(text, strlen(text), &files, &err), (*row)[1]);
    }
    assert_refused(files_unpack("reprise-files 2\n", 16, &files, &err), "version 1");
}

TEST(a_case_resolves_every_axis_and_knows_its_twin)
{
    write_package("", "tolerance={'max_atol': 0.5}");

    const struct problem *problem = valid_package()->problem;
    const struct problem_case *second = &problem->cases.items[1];
    assert_string_equal(sample_canonical(second->axes),
                        sample_quote("{'A':21,'B':20,'N':5,'W':4}"));
    assert_int_equal(operand_bytes(&second->inputs.items[0]), 5 * 4 * 2);
    assert_int_equal(operand_bytes(&second->outputs.items[0]), 21 * 4);
    assert_true(second->inputs.items[1].scalar && second->inputs.items[1].value == 2);
    assert_true(second->tolerance.absolute == 0.5 && second->tolerance.relative == 0.01);
    assert_int_equal(problem_first_twin(problem, 1), 1);
    assert_int_equal(problem_first_twin(problem, 2), 0);

    write_package("", "axes.N=3; inputs.scale.value=3");
    assert_int_equal(problem_first_twin(valid_package()->problem, 1), 1);
}

TEST(a_bad_package_is_refused_with_the_file_and_the_place)
{
    static const char *const rows[][4] = {
        {"reference='def run(): pass'", "", "", "a Python reference, which cannot check"},
        {"axes.W.value=", "", "", "axes.W: a constant axis needs a value"},
        {"axes.B.expression='A'", "", "", "there is no axis"},
        {"outputs.y.shape=null", "", "", "an output is a tensor"},
        {"reference.languages=['cuda_cpp']", "", "", "has no C reference"},
        {"", "axes={}", "", "workload.jsonl: line 3: axes.N: this variable axis needs a value"},
        {"", "axes.W=5", "", "axes.W: the definition makes it 4"},
        {"", "axes.Z=5", "", "no such axis"},
        {"", "axes.N=0", "", "from 1 to 10^12 elements"},
        {"", "axes.N=250000000001", "", "from 1 to 10^12 elements"},
        {"", "uuid='u0'", "", "an earlier case is also u0"},
        {"", "inputs.X=", "", "inputs.X: this input is missing"},
        {"", "inputs.scale.value=0.5", "", "expected an integer"},
        {"", "inputs.scale.type='random'", "", "expected scalar"},
        {"", "", "definition='other'", "is for the definition other"},
        {"", "", "spec.binding=", "solution.json: spec.languages: c runs only with the binding"},
        {"", "", "spec.binding=; spec.languages=['cuda_cpp']", "native code has the binding"},
        {"", "inputs.X.type='custom'", "", "inputs.X.type"},
        {"", "", "spec.entry_point='k.c::run'", "k.c is not among the sources"},
        {"", "", "sources.0.path='../k.c'", "sources[0]: the path"},
        {"", "", "sources.0.path='gone.c'", "gone.c: No such file"},
    };
    struct error err;

    EACH (row, ROWS(rows)) {
        write_package((*row)[0], (*row)[1]);
        write_solution("p/solution.json", (*row)[2]);
        assert_refused(MADE(read_package(&err)), (*row)[3]);
    }
}

TEST(a_part_keeps_its_digest_when_unpacked_and_loses_it_with_a_source)
{
    struct error err;

    write_package("", "");
    const struct package_folder *package = valid_package();
    const struct solution *read = package->solutions.items[0];
    struct problem *problem =
        problem_unpack(package->problem->packed.data, package->problem->packed.size, &err);
    struct solution *solution = solution_unpack(read->packed.data, read->packed.size, &err);

    assert_done(MADE(problem && solution));
    assert_string_equal(problem->digest.text, package->problem->digest.text);
    assert_string_equal(solution->digest.text, read->digest.text);
    assert_string_equal(program_entry_digest(&solution->program).text, digest_of("kernel", 6).text);
    problem_destroy(problem);
    solution_destroy(solution);

    sample_write("p/src/k.c", "another");
    assert_string_not_equal(valid_package()->solutions.items[0]->digest.text, read->digest.text);
    assert_string_equal(valid_package()->problem->digest.text, package->problem->digest.text);
}

TEST(the_device_chooses_the_solution_unless_several_suit_it)
{
    struct error err;

    write_package("", "");
    assert_refused(package_folder_choose(valid_package(), DEVICE_CUDA, &err),
                   "needs a CUDA solution");
    write_solution("p/solution-a.json", "spec.languages=['cuda_cpp']");
    write_solution("p/solution-b.json", "");
    assert_int_equal(package_folder_choose(valid_package(), DEVICE_CUDA, &err), 0);
    assert_int_equal(package_folder_choose(valid_package(), DEVICE_HOST, &err), 2);
    write_solution("p/solution-b.json", "spec.languages=['cuda_cpp']");
    assert_refused(package_folder_choose(valid_package(), DEVICE_CUDA, &err), "several solutions");
}

static int keep(void *kept, const struct manifest *manifest, const struct listing *listing,
                struct error *err)
{
    (void)listing;
    (void)err;
    return json_object_set(kept, manifest->digest.text, manifest->spec);
}

TEST(a_bundle_passes_intake_and_holds_all_that_its_run_names)
{
    static const char *const links[] = {"implementationDigest", "workloadDigest", "protocolDigest",
                                        "environmentDigest"};
    const struct profile profile = sample_profile("reprise-cuda-v1");
    AUTO(outcome_free) struct outcome outcome = {RUN_PASSED};
    json_t *kept = sample_json("{}");
    struct slot_info slot;
    struct digest digest;
    struct error err;

    write_package("", "");
    const struct package_folder *package = valid_package();
    const struct measurement measurement = {
        package->problem, package->solutions.items[0], NULL, &profile, &slot, &outcome};
    assert_done(slot_decode(sample_slot(""), &slot, &err));
    assert_done(timings_decode(
        sample_json("[{'trials': [[10], [10], [10]]}, {'trials': [[80], [80], [80]]},"
                    " {'trials': [[10], [10], [10]]}]"),
        &outcome.timings, &err));

    const json_t *bundle = sample_take(bundle_make(&measurement, &digest, &err));
    assert_done(MADE(bundle));
    assert_done(intake_file(sample_write("bundle.json", sample_canonical(bundle)),
                            &(struct intake){keep, kept}, &err));
    const json_t *run = json_doc_at(kept, digest.text);
    assert_int_equal(manifest_claim_ns(run), 20);
    EACH (link, ROWS(links))
        assert_non_null(json_doc_at(kept, json_doc_text(run, *link)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(expressions_follow_pythons_arithmetic),
        RUN(no_path_leaves_the_package),
        RUN(a_package_ends_at_its_limits),
        RUN(files_have_one_packed_form_and_a_damaged_one_is_refused),
        RUN(a_case_resolves_every_axis_and_knows_its_twin),
        RUN(a_bad_package_is_refused_with_the_file_and_the_place),
        RUN(a_part_keeps_its_digest_when_unpacked_and_loses_it_with_a_source),
        RUN(the_device_chooses_the_solution_unless_several_suit_it),
        RUN(a_bundle_passes_intake_and_holds_all_that_its_run_names),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
