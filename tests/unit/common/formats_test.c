/* Packages as SOL-ExecBench, FlashInfer-Bench and KernelBot publish them. */
#include <string.h>
#include <unistd.h>

#include "common/package/package.h"
#include "tests/unit/support/sample.h"

#define FILE_INPUT(path) "{'type': 'safetensors', 'path': '" path "', 'tensor_key': 'k'}"

static void write_json(const char *name, const char *text, const char *edits)
{
    sample_write(name, sample_canonical(sample_edit(sample_json(text), edits)));
}

static void write_package(const char *definition_edits, const char *workload,
                          const char *solution_edits)
{
    write_json("p/definition.json",
               "{'name': 'add', 'axes': {'n': {'type': 'var'}}, 'reference': 'def run(): pass',"
               " 'inputs': {'a': {'shape': ['n'], 'dtype': 'float32', 'description': 'a mask'},"
               " 'b': {'shape': [], 'dtype': 'float32'}},"
               " 'outputs': {'y': {'shape': null, 'dtype': 'float32'}}}",
               definition_edits);
    sample_write(
        "p/workload.jsonl",
        sample_quote(*workload ? workload : "{'uuid': 'u', 'axes': {'n': 3}, 'inputs': {}}"));
    write_json("p/solution.json",
               "{'name': 's', 'definition': 'add', 'spec': {'languages': ['pytorch'],"
               " 'entry_point': 'k.py::run'}, 'sources': [{'path': 'k.py', 'content': 'pass'},"
               " {'path': 'k.cpp', 'content': '//'}]}",
               solution_edits);
}

static void destroy_package(void *package)
{
    package_folder_free(package);
}

static struct package_folder *read_package(const char *folder, struct error *err)
{
    struct package_folder *package = arena_calloc(sample_arena(), 1, sizeof(*package));

    arena_take_with(sample_arena(), package, destroy_package);
    return package_folder_read(sample_path(folder), NULL, package, err) < 0 ? NULL : package;
}

/* As a worker gets it. */
static struct package_folder *shipped(const char *folder)
{
    struct error err;
    struct package_folder *package = read_package(folder, &err);

    assert_done(MADE(package));
    struct problem *read = package->problem;
    package->problem = problem_unpack(read->packed.data, read->packed.size, &err);
    assert_done(MADE(package->problem));
    assert_string_equal(package->problem->digest.text, read->digest.text);
    problem_destroy(read);

    struct solution *solution = package->solutions.items[0];
    package->solutions.items[0] =
        solution_unpack(solution->packed.data, solution->packed.size, &err);
    assert_done(MADE(package->solutions.items[0]));
    solution_destroy(solution);
    return package;
}

static const char *needs_of(const struct package_folder *package)
{
    AUTO(strings_free) struct strings names = {0};
    const char *text = program_kind_names[package->solutions.items[0]->program.kind];

    if (program_runs_on(&package->solutions.items[0]->program, DEVICE_HOST))
        strings_add(&names, "anywhere");
    package_toolchains(package->problem, package->solutions.items[0], &names);
    package_libraries(package->problem, package->solutions.items[0], &names);
    EACH (name, names)
        text = sample_text("%s %s", text, *name);
    return text;
}

TEST(a_line_is_read_as_leniently_as_its_source_reads_it)
{
    write_package("",
                  "{'uuid': 'u', 'axes': {'n': 0, 'extra': 2}, 'note': 1, 'tolerance': {'new': 1},"
                  " 'inputs': {'b': {'type': 'scalar', 'value': 0.5}}}",
                  "");

    const struct problem *problem = shipped("p")->problem;
    const struct problem_case *only = problem->cases.items;
    assert_int_equal(problem->format, FORMAT_SOL);
    assert_true(only->inputs.items[0].source == INPUT_RANDOM && only->inputs.items[0].count == 0);
    assert_string_equal(only->inputs.items[0].description, "a mask");
    assert_true(only->inputs.items[1].scalar && only->inputs.items[1].value == 0.5);
    assert_true(!only->outputs.items[0].scalar && only->outputs.items[0].count == 1);
    assert_int_equal(json_doc_integer(only->axes, "extra", 0), 2);
    assert_true(only->tolerance.matched_ratio == 0.99);
}

#define TRACE(name) \
    "{'definition': '" name "', 'workload': {'uuid': 'u', 'axes': {'n': 3}, 'inputs': {}}}"

TEST(traces_make_a_problem_flashinfers_and_no_key_of_the_definition_does)
{
    write_package("", TRACE("mul") "\n" TRACE("add"), "");
    assert_int_equal(shipped("p")->problem->format, FORMAT_FLASHINFER);
    assert_int_equal(shipped("p")->problem->cases.count, 1);
    assert_true(shipped("p")->problem->cases.items->tolerance.matched_ratio == 1);
    write_package("op_type='moe'", TRACE("add"), "");
    assert_true(shipped("p")->problem->cases.items->tolerance.matched_ratio == 0.95);
    write_package("tags=[]; constraints=['n > 0']", "", "");
    assert_int_equal(shipped("p")->problem->format, FORMAT_SOL);
}

TEST(a_problem_in_the_other_format_is_another_problem_and_stays_so_when_shipped)
{
    struct error err;

    write_package("", "", "");
    const struct problem *given = shipped("p")->problem;
    struct problem *other = problem_in_format(given, FORMAT_FLASHINFER, &err);
    assert_done(MADE(other));
    struct problem *unpacked = problem_unpack(other->packed.data, other->packed.size, &err);
    assert_done(MADE(unpacked));

    assert_string_not_equal(other->digest.text, given->digest.text);
    assert_int_equal(unpacked->format, FORMAT_FLASHINFER);
    assert_int_equal(unpacked->cases.items->tolerance.rule, TOLERANCE_FLASHINFER);
    problem_destroy(other);
    problem_destroy(unpacked);
}

TEST(a_scalar_is_passed_as_its_line_writes_it)
{
    static const char *const rows[][2] = {
        {"2", "2"},
        {"2.0", "2.0"},
        {"4611686018427387905", "4611686018427387905"},
        {"-1e-3", "-1e-3"},
        {"true", "true"},
        {"-Infinity", "-Infinity"},
        {"NaN", "NaN"},
        {"'7'", "7"},
        {"'0.5'", "5.00000000000000000e-01"},
        {"'inf'", "Infinity"},
        {"'no'", "false"},
    };

    EACH (row, ROWS(rows)) {
        write_package(
            "inputs.b.dtype='int32'",
            sample_text("{'uuid': '1 NaN', 'axes': {'n': 3}, 'inputs': {'b': {'value': %s}}}",
                        (*row)[0]),
            "");
        assert_string_equal(shipped("p")->problem->cases.items->inputs.items[1].literal, (*row)[1]);
    }
}

TEST(axes_are_resolved_as_each_source_resolves_them)
{
    static const char *const axes = "axes={'n': {}, 'a.b': {'value': '4'}, 'unused': {},"
                                    " 'rows': {'expression': '(n\\t*\\n1.0)'}}; "
                                    "inputs.a.shape=['rows', 'a.b']";

    write_package(axes, "{'uuid': 'u', 'axes': {'n': '3', 'a.b': 5}, 'inputs': {'z': {}}}", "");
    assert_int_equal(shipped("p")->problem->cases.items->inputs.items->count, 15);
    write_package(axes, "{'workload': {'uuid': 'u', 'axes': {'n': 3.0, 'a.b': 5}, 'inputs': {}}}",
                  "");
    assert_int_equal(shipped("p")->problem->cases.items->inputs.items->count, 12);
}

TEST(a_solution_may_have_more_keys_and_roundabout_paths)
{
    write_package("", "",
                  "sources.0.path='./a//k.py'; sources.0.note=1; spec.entry_point='a/./k.py::run'; "
                  "spec.compile_options={'cflags': [''], 'more': 1}; "
                  "spec.destination_passing_style='false'; spec.languages=[]");

    const struct program *program = &shipped("p")->solutions.items[0]->program;
    assert_string_equal(program->entry_file, "a/k.py");
    assert_true(program->returns && program->kind == PROGRAM_PYTHON);
}

TEST(flashinfers_cuda_solutions_of_2025_are_built_through_pytorch_and_return)
{
    write_package("", "",
                  "spec.languages=; spec.language='cuda'; spec.entry_point='k.cpp::run'; "
                  "sources.1.content='PYBIND11_MODULE(TORCH_EXTENSION_NAME, m)'");

    const struct program *program = &shipped("p")->solutions.items[0]->program;
    assert_true(program->returns && program->kind == PROGRAM_TORCH);
}

TEST(languages_bindings_and_imports_decide_what_a_slot_needs)
{
    static const char *const rows[][2] = {
        {"", "python anywhere python pytorch"},
        {"spec.languages=['triton']", "python python pytorch triton"},
        {"spec.languages=; spec.language='python'; sources.0.content='import flashinfer.norm as n'",
         "python anywhere python pytorch flashinfer"},
        {"sources.0.content='try:\\n import triton\\nimport tritonx\\nfrom cuda.tile import x'",
         "python anywhere python pytorch cutile"},
        {"sources.0.content='\\\"\\\"\\\"\\nimport triton\\n\\\"\\\"\\\"\\nimport helion # x'",
         "python anywhere python pytorch helion"},
        {"sources.0.content='load_inline(cuda_sources=x)'",
         "python anywhere python c++ cuda pytorch"},
        {"spec.languages=['cuda_cpp']; spec.entry_point='k.cpp::run'",
         "torch anywhere python c++ pytorch"},
        {"spec.languages=['cuda_cpp']; spec.entry_point='k.cpp::run'; sources.0.path='k.cu'",
         "torch python c++ cuda pytorch"},
        {"spec.languages=; spec.language='cuda'; spec.entry_point='k.cpp::run'",
         "tvm-ffi python c++ cuda pytorch tvm_ffi"},
        {"spec.languages=; spec.language='cpp'; spec.binding='torch'; "
         "spec.entry_point='k.cpp::run'",
         "torch anywhere python c++ pytorch"},
    };

    EACH (row, ROWS(rows)) {
        write_package("", "", (*row)[0]);
        assert_string_equal(needs_of(shipped("p")), (*row)[1]);
    }
}

TEST(an_empty_content_means_the_file_beside_if_there_is_one)
{
    write_package("", "", "sources.0.content=''; sources.1.content=''");
    sample_write("p/k.py", "beside");

    const struct program *program = &shipped("p")->solutions.items[0]->program;
    assert_string_equal(files_find(&program->sources, "k.py")->data, "beside");
    assert_int_equal(files_find(&program->sources, "k.cpp")->size, 0);
}

static const struct input_file *shipped_input(void)
{
    const struct problem *problem = shipped("p")->problem;

    return problem_input_file(problem, problem->cases.items->inputs.items);
}

TEST(a_small_input_file_is_packed_and_a_larger_one_or_its_pointer_is_known_by_digest)
{
    const size_t limit = INPUT_FILE_PACKED_BYTES_MAX;
    char *content = arena_calloc(sample_arena(), limit + 1, 1);
    struct error err;

    write_package(
        "", "{'uuid': 'u', 'axes': {'n': 3}, 'inputs': {'a': " FILE_INPUT("./p/blob/a") "}}", "");
    assert_int_equal(shipped_input()->place, INPUT_MISSING);

    content[8] = '{';
    sample_write_bytes("p/blob/a", content, limit);
    assert_int_equal(shipped_input()->place, INPUT_PACKED);
    assert_memory_equal(shipped_input()->data, content, limit);

    sample_write_bytes("p/blob/a", content, limit + 1);
    const struct digest whole = shipped("p")->problem->digest;
    assert_int_equal(shipped_input()->place, INPUT_OUTSIDE);
    assert_string_equal(shipped_input()->digest.text, digest_of(content, limit + 1).text);

    sample_write("p/blob/a",
                 sample_text("version https://git-lfs.github.com/spec/v1\noid %s\nsize %zu\n",
                             digest_of(content, limit + 1).text, limit + 1));
    assert_string_equal(shipped("p")->problem->digest.text, whole.text);

    sample_write("p/blob/a", "version https://git-lfs.github.com/spec/v1\noid sha256:12\nsize 1\n");
    assert_refused(MADE(read_package("p", &err)), "damaged Git LFS pointer");
    sample_write("p/blob/a", "a secret that a link leads to");
    assert_refused(MADE(read_package("p", &err)), "blob/a is not a safetensors file");
    sample_write_bytes("above", content, limit);
    AUTO_FREE char *roundabout = input_file_find(sample_path("p"), "blob/../blob/a");
    assert_non_null(roundabout);
    assert_null(input_file_find(sample_path("p"), "blob/../../above"));
}

TEST(a_bad_python_package_is_refused_with_the_place)
{
    static const char *const rows[][3] = {
        {"{'uuid': 'u', 'axes': {'n': 3}, 'inputs': {'a': {'type': 'custom'}}}", "",
         "line 1: inputs.a: it is custom, and the definition has no custom_inputs_entrypoint"},
        {"{'uuid': 'u', 'axes': {'n': 3}, 'inputs': {'a': {'type': 'safetensors'}}}", "",
         "needs a path and a tensor_key"},
        {"{'definition': 'mul', 'workload': {}}", "", "this case is for mul"},
        {"{'uuid': 'u', 'axes': {'n': 3}, 'inputs': {}}\n{'uuid': 'u', 'axes': {'n': 3}, 'inputs': "
         "{'b': {'value': 1}}}",
         "", "line 2: uuid: an earlier case is also u"},
        {"{'uuid': 'u', 'axes': {}, 'inputs': {}}", "", "axes.n: this variable axis needs a value"},
        {"{'uuid': 'u', 'axes': {'n': 3}, 'inputs': {'b': {'value': 'much'}}}", "",
         "inputs.b.value: expected a number"},
        {"", "sources.1.path='a/../../k.cpp'", "must be relative"},
        {"", "spec.languages=['rust']", "spec.languages: \"rust\" is none of"},
        {"", "spec.languages=", "spec.languages: this field is missing"},
        {"", "spec.languages=['triton', 'cuda_cpp']", "cannot be mixed"},
        {"", "spec.entry_point='k.cpp::run'", "k.cpp is no pytorch file"},
    };
    struct error err;

    EACH (row, ROWS(rows)) {
        write_package("", (*row)[0], (*row)[1]);
        assert_refused(MADE(read_package("p", &err)), (*row)[2]);
    }
}

#define TASK "problems/set/sum_py"

static void write_task(const char *edits)
{
    write_json(TASK "/task.yml",
               "{'lang': 'py', 'files': [{'name': 'submission.py', 'source': '@SUBMISSION@'},"
               " {'name': 'utils.py', 'source': '../utils.py'},"
               " {'name': 'reference.py', 'source': 'reference.py'}],"
               " 'benchmarks': [{'n': 4, 'm': [1, 2], 'kind': 'x', 'seed': 7}, {'n': 8}]}",
               edits);
    sample_write("problems/set/utils.py", "shared");
    sample_write(TASK "/reference.py", "check");
    sample_write(TASK "/submission.py", "import triton\r\n");
}

TEST(a_task_brings_its_shared_files_and_is_named_after_its_leaderboard)
{
    write_task("");
    assert_string_equal(shipped(TASK)->problem->name, "sum_py");
    sample_write("problems/set.yaml", "problems:\n  - directory: set/sum_py\n    name: sum_v2\n");

    const struct package_folder *package = shipped(TASK);
    const struct problem *problem = package->problem;
    assert_string_equal(problem->name, "sum_v2");
    assert_string_equal(files_find(&problem->references.items->sources, "utils.py")->data,
                        "shared");
    assert_int_equal(problem->cases.count, 2);
    assert_string_equal(sample_canonical(problem->cases.items->axes), "{\"n\":4}");
    assert_string_equal(json_doc_text(problem->cases.items->line, "kind"), "x");
    assert_string_equal(program_entry_digest(&package->solutions.items[0]->program).text,
                        digest_of("import triton\r\n", 15).text);
    assert_string_equal(needs_of(package), "python anywhere python pytorch triton");
}

TEST(a_bad_task_is_refused_and_reads_nothing_but_python_from_outside_its_folder)
{
    static const char *const rows[][2] = {
        {"files.1.source='../../../far.py'", "files[1]: ../../../far.py leaves the task's folder"},
        {"files.1.source='../key'", "../key leaves the task's folder"},
        {"files.1.source='gone.py'", "gone.py: No such file"},
        {"files.1.name='../utils.py'", "must be relative"},
        {"files.2.name='other.py'", "needs a reference.py"},
        {"files.0.name='mine.py'", "must be named submission.py"},
        {"benchmarks=[]", "task.yml: benchmarks"},
        {"ranking_by='best'", "ranking_by"},
        {"multi_gpu=true", "a slot has one GPU"},
        {"lang='cu'", "lang"},
    };
    struct error err;

    sample_write("far.py", "far");
    sample_write("problems/set/key", "secret");
    EACH (row, ROWS(rows)) {
        write_task((*row)[0]);
        assert_refused(MADE(read_package(TASK, &err)), (*row)[1]);
    }
    write_task("");
    assert_false(unlink(sample_path(TASK "/submission.py")));
    assert_refused(MADE(read_package(TASK, &err)), "name a solution with --solution");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(a_line_is_read_as_leniently_as_its_source_reads_it),
        RUN(traces_make_a_problem_flashinfers_and_no_key_of_the_definition_does),
        RUN(a_problem_in_the_other_format_is_another_problem_and_stays_so_when_shipped),
        RUN(a_scalar_is_passed_as_its_line_writes_it),
        RUN(axes_are_resolved_as_each_source_resolves_them),
        RUN(a_solution_may_have_more_keys_and_roundabout_paths),
        RUN(flashinfers_cuda_solutions_of_2025_are_built_through_pytorch_and_return),
        RUN(languages_bindings_and_imports_decide_what_a_slot_needs),
        RUN(an_empty_content_means_the_file_beside_if_there_is_one),
        RUN(a_small_input_file_is_packed_and_a_larger_one_or_its_pointer_is_known_by_digest),
        RUN(a_bad_python_package_is_refused_with_the_place),
        RUN(a_task_brings_its_shared_files_and_is_named_after_its_leaderboard),
        RUN(a_bad_task_is_refused_and_reads_nothing_but_python_from_outside_its_folder),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
