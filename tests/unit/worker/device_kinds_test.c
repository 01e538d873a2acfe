/* The linker sees to it that each kind has its four parts, and these that the parts agree. */
#include "tests/unit/support/sample.h"
#include "worker/doctor/advice.h"
#include "worker/support/support.h"
#include "worker/timing/backends.h"

TEST(every_kind_says_what_it_is_like)
{
    FOR_DEVICE_KINDS (kind) {
        const struct device_traits *traits = device_traits[kind];

        assert_true(traits->noun && traits->language && traits->language_title);
        assert_true(traits->toolchain && traits->compiler && traits->suffixes && traits->flags_key);
        assert_true(traits->architectures || traits->vendor);
        assert_int_not_equal(traits->dlpack_type, 0);
        assert_int_equal(sample_profile(traits->own_profile).device, kind);
    }
}

TEST(every_kind_has_the_functions_that_its_traits_call_for)
{
    FOR_DEVICE_KINDS (kind) {
        const struct device_traits *traits = device_traits[kind];
        const struct device_backend *backend = device_backends[kind];
        const struct device_advice *advice = device_advice[kind];

        assert_true(device_support[kind]->missing_compiler && device_support[kind]->add_flags);
        assert_true(backend->open && backend->probe);
        assert_true(advice->ask_for_compiler && advice->kernel_remedy);
        assert_true(kind == DEVICE_HOST || (advice->count && advice->explain_probe));
        assert_true(!traits->has_clocks || (advice->check_slot && advice->check_clocks));
        assert_true(!traits->has_health_checks ||
                    (backend->calibrate && backend->watch && advice->judge_health));
    }
}

static const char *kind_of(const char *hardware)
{
    enum device_kind kind;

    return environment_device_kind(sample_json(sample_text("{'hardware': {%s}}", hardware)), &kind)
               ? device_kind_names[kind]
               : "none";
}

TEST(hardware_is_known_by_its_architecture_before_its_vendor)
{
    assert_string_equal(kind_of("'vendor': 'nvidia', 'architecture': 'sm_90'"), "cuda");
    assert_string_equal(kind_of("'vendor': 'nvidia', 'architecture': 'aarch64'"), "host");
    assert_string_equal(kind_of("'vendor': 'nvidia', 'count': 8"), "none");
    assert_string_equal(kind_of("'vendor': 'unheard-of'"), "none");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(every_kind_says_what_it_is_like),
        RUN(every_kind_has_the_functions_that_its_traits_call_for),
        RUN(hardware_is_known_by_its_architecture_before_its_vendor),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
