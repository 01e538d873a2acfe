#include "worker/runner/job_resources.h"

#include "common/base/clock.h"
#include "proto/message.h"
#include "tests/unit/support/sample.h"
#include "worker/storage/data_index.h"
#include "worker/storage/package_cache.h"

TEST(two_users_of_one_package_get_a_cache_each_and_the_next_gets_the_first_again)
{
    AUTO(package_cache_close) struct package_cache first = {0};
    AUTO(package_cache_close) struct package_cache second = {0};
    const struct digest key = digest_of("package", 7);
    struct error err;

    assert_done(package_cache_open(&first, sample_path("cache"), &key, &err));
    assert_done(package_cache_open(&second, sample_path("cache"), &key, &err));
    assert_string_not_equal(first.folder, second.folder);

    const char *folder = sample_text("%s", first.folder);
    package_cache_close(&first);
    assert_done(package_cache_open(&first, sample_path("cache"), &key, &err));
    assert_string_equal(first.folder, folder);
}

static size_t check_hello(int slots)
{
    AUTO(inventory_free) struct inventory inventory = {.documents = json_array()};
    AUTO(buffer_free) struct buffer frame = {0};
    json_auto_t *attempts = json_array();
    json_auto_t *paused = json_array();
    json_t *marks = json_array();
    struct message decoded;
    struct error err;

    for (int i = 0; i < slots; i++) {
        json_t *slot = sample_slot(sample_text("index=%d", i));

        json_array_append(inventory.documents, slot);
        assert_done(slot_decode(slot, LIST_ADD(&inventory.slots), &err));
    }

    const size_t most = inventory_inputs_max(&inventory);
    for (size_t i = 0; i < most; i++)
        json_array_append_new(marks, json_string(sample_text("%016zx", i)));
    for (json_int_t i = 0; i < 4096; i++)
        json_array_append_new(attempts, json_integer((1LL << 40) + i));
    inventory_set_inputs_take(&inventory, marks);
    message_encode(&(struct message){.type = MESSAGE_HELLO,
                                     .version = PROTOCOL_VERSION,
                                     .session = nonce_make().text,
                                     .host = "host",
                                     .software = "worker",
                                     .slots = inventory.documents,
                                     .attempts = attempts,
                                     .paused = paused},
                   &frame);
    assert_in_range(frame.size, most * (size_t)slots * INPUT_MARK_DIGITS, FRAME_BYTES_MAX);
    assert_done(message_decode(frame.data, frame.size, &decoded, &err));
    message_free(&decoded);
    return most;
}

TEST(a_hello_with_all_the_marks_that_it_may_have_fits_in_a_frame)
{
    assert_int_equal(check_hello(8), SLOT_INPUTS_MAX);
    assert_in_range(check_hello(SLOTS_MAX), 500, 1000);
}

TEST(a_rerun_states_only_the_environment_and_the_inputs_that_ran)
{
    json_t *document =
        sample_slot("toolchains=['cuda','python']; inputs=['a','b','c']; pythons=["
                    "{'name':'new','software':{'libraries':{'triton':'3.5.1'}}},"
                    "{'name':'old','software':{'libraries':{'triton':'3.4.0'},'cudaToolkit':'12.8',"
                    "'framework':{'name':'pytorch','version':'2.8.0'}}}]");
    const struct need need =
        sample_need("toolchains=['python']; libraries={'triton':'3.4'}; inputs=['c','a']");
    const char *before = sample_canonical(document);
    struct slot_info slot;
    struct slot_info narrowed;
    struct error err;

    assert_done(slot_decode(document, &slot, &err));
    assert_done(slot_narrow(&slot, "old", need.inputs, &narrowed, &err));
    sample_take(narrowed.document);
    assert_true(need_fits(&need, &narrowed, NULL));
    assert_int_equal(json_array_size(json_doc_at(narrowed.document, "pythons")), 1);
    assert_string_equal(sample_canonical(json_doc_at(narrowed.document, "inputs")),
                        "[\"a\",\"c\"]");
    assert_string_equal(sample_canonical(sample_take(software_minors(&narrowed.software))),
                        sample_quote("{'cuda':'12.8','pytorch':'2.8','triton':'3.4'}"));
    assert_string_equal(sample_canonical(document), before);

    /* The toolkit of the slot's nvcc is not that of a PyTorch for the CPU. */
    assert_done(slot_narrow(&slot, "new", need.inputs, &narrowed, &err));
    sample_take(narrowed.document);
    assert_non_null(slot.software.cuda);
    assert_null(narrowed.software.cuda);
}

TEST(an_environments_own_compiler_counts_in_place_of_the_slots)
{
    json_t *document = sample_slot(
        "toolchains=['cuda','python']; environment.spec.software.compiler='nvcc 12.8.93'; pythons=["
        "{'name':'old','software':{}}, {'name':'new','software':{'compiler':'nvcc 13.1.80'}}]");
    const struct need need =
        sample_need("toolchains=['python']; libraries={}; prefers={'nvcc':'13.1'}");
    struct slot_info slot;
    struct slot_info narrowed;
    struct error err;

    assert_done(slot_decode(document, &slot, &err));
    assert_string_equal(need_choose_python(&need, &slot).name, "new");
    assert_done(slot_narrow(&slot, "new", need.inputs, &narrowed, &err));
    sample_take(narrowed.document);
    assert_string_equal(narrowed.software.nvcc, "13.1.80");
    assert_false(need_has_other_software(&need, &narrowed));

    assert_done(slot_narrow(&slot, "old", need.inputs, &narrowed, &err));
    sample_take(narrowed.document);
    assert_true(need_has_other_software(&need, &narrowed));
}

TEST(an_input_file_that_changes_during_a_job_is_found_out)
{
    AUTO(job_resources_free) struct job_resources resources = {.entries = json_object()};
    size_t unsettled;
    struct error err;

    sample_write("data/file", "before");
    while (json_object_size(resources.entries) == 0) {
        clock_sleep_ms(50);
        assert_done(data_index_refresh(resources.entries, sample_path("data"), sample_path("index"),
                                       &unsettled, &err));
    }
    assert_done(job_resources_check(&resources, &err));
    sample_write("data/file", "after!");
    assert_refused(job_resources_check(&resources, &err), "changed while the job ran");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(two_users_of_one_package_get_a_cache_each_and_the_next_gets_the_first_again),
        RUN(a_hello_with_all_the_marks_that_it_may_have_fits_in_a_frame),
        RUN(a_rerun_states_only_the_environment_and_the_inputs_that_ran),
        RUN(an_environments_own_compiler_counts_in_place_of_the_slots),
        RUN(an_input_file_that_changes_during_a_job_is_found_out),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
