/* Reruns and exports name their profile by its digest, so a shipped profile never changes and is
 * never removed. A correction is a new profile, with a new row here. */
#include "common/profile/profile.h"

#include "tests/unit/support/check.h"

static const struct {
    const char *name;
    const char *digest;
} pins[] = {
    {"sol-execbench-v1.0",
     "sha256:b553a23421351a2b5799b34513e8897fb3ea54be016949680650d707eb97b0a4"},
    {"sol-execbench-v1.1",
     "sha256:157f0124a61deaaf194b0af55a6de8fb9eda396b4c8a3b14d2f08615ca6dfec6"},
    {"flashinfer-bench-2025-10",
     "sha256:53bda3812953ed6a92c84f008571b90add98807349cdb24225ed474bbd933b86"},
    {"flashinfer-bench-2026-02",
     "sha256:83327b23635cacbf7f078ed9b5d70abb181ba89b67dc50a0b3ad9e89e2704303"},
    {"kernelbot-pmpp-v2",
     "sha256:4721c7ec53a4a17389f26bf713b83f7f1b4dd00e171a54afbba0664d7ec64f0a"},
    {"kernelbot-nvfp4-gemv-2025-11-10",
     "sha256:cf051b5e7c78408892cf3741cf06f1ad15525e90faba46810c6a639c89907b23"},
    {"kernelbot-nvfp4-gemv-2025-11-11",
     "sha256:d39e6b1ef37a1ce2fdc5dd4d08f19b8a7732d9ac5240e534b33a6916dd632da1"},
    {"kernelbot-nvfp4-gemv",
     "sha256:be314e772ceda1345b3171364365f3923417400e4c76ce6c63063fe373a35df3"},
    {"kernelbot-no-flush",
     "sha256:1fae40609bcd06225f2c303adf59d80b59f11714820680d9d449410114520d1b"},
    {"kernelbot-50-calls-2025-11-30",
     "sha256:da43a68a13e1e383b17a093181f263942c5fa9fc8628eed77aa033e964a94f28"},
    {"kernelbot-50-calls-2025-12-02",
     "sha256:ce1cd63137325c2ce94bc2ccf30aaf4d2184e526bd7d4d78bf8a6a42dff2c74c"},
    {"kernelbot-50-calls",
     "sha256:d0a95b3e4d0ad761f63bbf2ffa59782f4a97538b12875a9f3bbc81eca27405ad"},
    {"kernelbot-group-gemm-2026-01-19",
     "sha256:a235841d5e144a593e19e1b15ab7b7d7f76f974a4e297ebb00c7946b2d440f40"},
    {"kernelbot-15-calls",
     "sha256:dc6f07c2d5eecbb6bc0dae01f2e8b699238be0d384530dbfa77bf91c76d7d408"},
    {"kernelbot-graph", "sha256:bba094833599ff07bfc7001f4dc25d907a840e3f02d550dd5805779d61b4eef4"},
    {"reprise-cuda-v1", "sha256:071999280fe40a19695f79b4d1a24bf154f043134b46f804b2b0f4fc3e74d67d"},
    {"reprise-host-v1", "sha256:0ff2d976b5d6f12891d35914412ac1d894f4a7d143f89192a78da21f9f3a4854"},
    {"flashinfer-bench-2025-10-v2",
     "sha256:bcea8148b0b1c5032ce832f0c456ce4864565dbe01393bf720745804d5152428"},
    {"flashinfer-bench-2026-02-events",
     "sha256:01994a3ab545688cd923840a594cd9a6cd45475cbc0b6c93fff44cc5cae7605b"},
    {"kernelbot-nvfp4-gemv-2025-11-10-v2",
     "sha256:907b4546a58cf59035d7a676dd3b4c3757d61e0d25afd045fe06f89c193798de"},
    {"kernelbot-nvfp4-gemv-2025-11-11-v2",
     "sha256:65bd1d13d6dce494492639bb4d50d19176ba40885c373c89299677779630505e"},
    {"kernelbot-nvfp4-gemv-v2",
     "sha256:f2ee057b0eee11ef603f9d632c273fbc8dc8676666a55d9355d83820828f4981"},
    {"kernelbot-50-calls-2025-11-30-v2",
     "sha256:7fd93d9859e014edf01613da0ca5be3abd492cab66526fe1cea04b935ee26a18"},
    {"kernelbot-50-calls-2025-12-02-v2",
     "sha256:51e7eeef3d22a4403add94e52637587b7ff9704a83893f138e9258bcd48c499b"},
    {"kernelbot-50-calls-v2",
     "sha256:ce917bea3ed45c9e0da0b12a6dcd29521b6ea7a0a799b670f12eb9466c0a382f"},
    {"kernelbot-15-calls-v2",
     "sha256:3d499c49f360ba78316ff55cfef6f7a5deaab6b54c5798700207262a47cada29"},
    {"kernelbot-linalg", "sha256:9ac6b7e86207426f4a9450916f6c62a2668082563c74d2a2e9c0f895392e3ee8"},
    {"reprise-cuda-v1-zeroed",
     "sha256:8cc0f0595a0da06c25e3bd464b7ee96a31cc09a569682151c3dac5842c2b3c1e"},
    {"reprise-host-v1-zeroed",
     "sha256:b7b7065bcab6e82fa7b537bf5e5920462799d0437b2eecedff074b89bc1487d3"},
    {"kernelbot-pmpp-v2-v2",
     "sha256:668a69c138d538f3438ef6b8f632f21b7d9f08b3372297b60288e69b24961cbe"},
    {"kernelbot-no-flush-v2",
     "sha256:136dd1b6199728bef1968d6bac6f935835fc7467f92891dd48181a369843501b"},
    {"kernelbot-group-gemm-2026-01-19-v2",
     "sha256:e89bbe005d868b030c9f0e0fcebfbc20467f6db87984d9bd5e95f647170c75a0"},
};

static void every_pinned_profile_is_shipped_unchanged(void **state)
{
    json_auto_t *shipped = profile_load_shipped();
    struct profile profile;
    struct error err;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(pins); i++) {
        assert_int_equal(profile_find(shipped, pins[i].name, &profile, &err), 0);
        if (!text_equal(profile.digest.text, pins[i].digest))
            fail_msg("the profile %s has changed; add a new version instead", pins[i].name);
    }
}

static void every_shipped_profile_is_pinned(void **state)
{
    json_auto_t *shipped = profile_load_shipped();
    json_t *document;
    size_t index;

    (void)state;
    json_array_foreach (shipped, index, document) {
        const struct digest digest = json_doc_digest(document);

        if (index >= COUNT_OF(pins) || !text_equal(digest.text, pins[index].digest))
            fail_msg("row %zu must pin %s to %s", index, json_doc_text(document, "name"),
                     digest.text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pinned_profile_is_shipped_unchanged),
        cmocka_unit_test(every_shipped_profile_is_pinned),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
