#include "worker/compile/build.h"

#include <string.h>

#include "common/base/file.h"
#include "common/package/package.h"
#include "tests/unit/support/sample.h"

#define EXAMPLE REPRISE_SOURCE_DIR "/deploy/examples/fused-add-rmsnorm/solution.json"

struct built {
    enum build_state state;
    bool compiled;
    const char *text; /* The library's path, or why there is none. */
};

static struct built build_with(const struct toolchains *toolchains, const struct program *program,
                               const char *architecture)
{
    AUTO(transcript_free) struct transcript log = {0};
    AUTO(loop_close) struct loop loop = {0};
    AUTO(sandbox_free) struct sandbox sandbox = {0};
    struct built built = {0};
    struct error err;

    assert_done(loop_open(&loop, &err));
    assert_done(sandbox_open(&(struct sandbox_settings){0}, NULL, toolchains, &sandbox, &err));

    struct build *build =
        build_start(&(struct build_spec){program, toolchains, architecture, sample_path("cache"),
                                         sample_path("scratch"), &log, &sandbox});
    built.compiled = file_exists(sample_path("scratch"));
    while ((built.state = build_advance(build, &loop)) == BUILD_RUNNING)
        loop_wait(&loop);

    struct cache_entry library = build_take_library(build);
    built.text = sample_text("%s", built.state == BUILD_DONE ? library.path : build_detail(build));
    cache_entry_close(&library);
    build_destroy(build);
    assert_false(file_exists(sample_path("scratch")));
    return built;
}

static struct built build_text(const struct toolchains *toolchains, const char *path,
                               const char *text, const char *flag)
{
    AUTO(program_free)
    struct program program = {.device = text_ends_with(path, ".cu") ? DEVICE_CUDA : DEVICE_HOST};
    struct error err;

    assert_done(files_add(&program.sources, path, text, strlen(text), &err));
    if (flag)
        strings_add(&program.ld_flags, flag);
    return build_with(toolchains, &program, "sm_90");
}

TEST(only_what_is_new_is_compiled)
{
    AUTO(toolchains_free) struct toolchains toolchains;
    const char *text = "#include <reprise/kernel.h>\nDLTensor tensor;\n";

    toolchains_find(&toolchains);

    const struct built first = build_text(&toolchains, "a.c", text, NULL);
    assert_int_equal(first.state, BUILD_DONE);
    assert_true(first.compiled && file_exists(first.text));
    assert_false(build_text(&toolchains, "a.c", text, NULL).compiled);
    assert_true(build_text(&toolchains, "a.c", "int other;\n", NULL).compiled);
    assert_true(build_text(&toolchains, "a.c", text, "-s").compiled);
    toolchains.cpu = digest_of("another", 7);
    assert_true(build_text(&toolchains, "a.c", text, NULL).compiled);
    toolchains.of_kind[DEVICE_HOST].version[0]++;
    assert_true(build_text(&toolchains, "a.c", text, NULL).compiled);
}

TEST(a_failure_is_told_from_its_first_error)
{
    AUTO(toolchains_free) struct toolchains toolchains;

    toolchains_find(&toolchains);

    struct built built = build_text(
        &toolchains, "a.c",
        sample_text("#warning noise\n#error cause\n%s", sample_repeat("#error effect\n", 200)),
        NULL);
    assert_int_equal(built.state, BUILD_FAILED);
    assert_contains(built.text, "a.c:2:2: error:");
    assert_null(strstr(built.text, "noise"));

    built = build_text(&toolchains, "a.c", "int a;\n", "-lno-such-library");
    assert_int_equal(built.state, BUILD_FAILED);
    assert_contains(built.text, "no-such-library");
}

TEST(a_missing_compiler_or_an_unusable_cache_is_a_fault)
{
    AUTO(toolchains_free) struct toolchains toolchains = {0};
    const struct built built = build_text(&toolchains, "a.cu", "", NULL);

    assert_int_equal(built.state, BUILD_FAULT);
    assert_contains(built.text, "nvcc is missing");
    toolchains_find(&toolchains);
    sample_write("cache", "a file in the place of the folder");
    assert_int_equal(build_text(&toolchains, "a.c", "int a;\n", NULL).state, BUILD_FAULT);
}

static void need_nvcc(struct toolchains *toolchains)
{
    toolchains_find(toolchains);
    if (!toolchains->of_kind[DEVICE_CUDA].path) {
        toolchains_free(toolchains);
        skip();
    }
}

TEST(the_cuda_example_compiles_for_hopper_and_blackwell)
{
    AUTO(toolchains_free) struct toolchains toolchains;
    struct error err;

    need_nvcc(&toolchains);

    struct solution *solution = solution_read(EXAMPLE, &err);
    assert_done(MADE(solution));

    const struct built hopper = build_with(&toolchains, &solution->program, "sm_90");
    const struct built blackwell = build_with(&toolchains, &solution->program, "sm_100");
    solution_destroy(solution);
    assert_contains(hopper.text, "/cache/builds/");
    assert_contains(blackwell.text, "/cache/builds/");
    assert_string_not_equal(hopper.text, blackwell.text);
}

TEST(a_kernel_may_use_the_instructions_of_its_own_architecture)
{
    AUTO(toolchains_free) struct toolchains toolchains;
    const char *text = "__global__ void k() { asm volatile(\"wgmma.fence.sync.aligned;\"); }\n";

    need_nvcc(&toolchains);
    assert_contains(build_text(&toolchains, "a.cu", text, NULL).text, "/cache/builds/");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(only_what_is_new_is_compiled),
        RUN(a_failure_is_told_from_its_first_error),
        RUN(a_missing_compiler_or_an_unusable_cache_is_a_fault),
        RUN(the_cuda_example_compiles_for_hopper_and_blackwell),
        RUN(a_kernel_may_use_the_instructions_of_its_own_architecture),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
