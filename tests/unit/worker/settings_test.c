#include "worker/machine/settings.h"

#include <sys/stat.h>

#include "common/base/file.h"
#include "tests/unit/support/sample.h"

#define KEY "0#:=-0000000000000000000000000000000000="
#define REQUIRED "coordinator = tcp://127.0.0.1:7411\ncoordinator_key = " KEY "\n"

static int load(const char *text, struct settings *settings, struct error *err)
{
    sample_write("worker/" SETTINGS_FILE, text);
    if (settings_read(sample_path("worker"), settings, err) < 0)
        return -1;
    return settings_check(settings, err);
}

TEST(what_is_written_is_read_back_whatever_the_key_holds)
{
    const char *keys[] = {"#0-:=0000000000000000000000000000000000#",
                          "=0000:0000#0000000000000000000000000000="};

    EACH (key, ROWS(keys)) {
        AUTO(settings_free) struct settings written = {0};
        AUTO(settings_free) struct settings read = {0};
        struct error err;

        strings_add(&written.coordinators, "tcp://[::1]:7411");
        strings_add(&written.coordinators, "ipc:///run/a folder/#socket");
        strings_add(&written.coordinator_key, *key);
        assert_done(file_make_folder(sample_path("worker"), 0700, &err));
        assert_done(settings_write(sample_path("worker"), &written, &err));
        assert_done(settings_read(sample_path("worker"), &read, &err));
        assert_string_equal(read.coordinator_key.items[0], *key);
        assert_int_equal(read.coordinators.count, 2);
        assert_string_equal(read.coordinators.items[1], "ipc:///run/a folder/#socket");
    }
}

TEST(name_and_device_have_defaults)
{
    AUTO(settings_free) struct settings settings = {0};
    struct error err;

    assert_done(load(REQUIRED, &settings, &err));
    assert_int_equal(settings.name.count, 1);
    assert_string_equal(settings.devices.items[0], "auto");
}

TEST(a_bad_setting_is_refused_by_name)
{
    struct {
        const char *text;
        const char *message;
    } rows[] = {
        {"coordinator_key = " KEY, "address is missing"},
        {"coordinator = tcp://127.0.0.1:7411", "key is missing"},
        {"coordinator = tcp://127.0.0.1:7411\ncoordinator_key = short", "40 characters of Z85"},
        {REQUIRED "coordinator = 127.0.0.1:7411", "\"127.0.0.1:7411\" is not tcp://"},
        {REQUIRED "coordinator = tcp://127.0.0.1", "is not tcp://"},
        {REQUIRED "coordinator = tcp://127.0.0.1:65536", "is not tcp://"},
        {sample_text(REQUIRED "coordinator = ipc://%s", sample_repeat("x", 175)), "180 bytes"},
        {REQUIRED "coordinator = 'ipc:///run/a #b'", "is not tcp://"},
        {REQUIRED "cache_size = much", "the cache_size \"much\""},
        {REQUIRED "name = two words", "the name \"two words\""},
        {sample_text(REQUIRED "name = %s", sample_repeat("x", 65)), "1 to 64"},
        {REQUIRED "device = cuda:-1", "the device \"cuda:-1\""},
        {REQUIRED "devices = host", "line 3: unknown setting devices"},
    };

    EACH (row, ROWS(rows)) {
        AUTO(settings_free) struct settings settings = {0};
        struct error err;

        assert_refused(load(row->text, &settings, &err), row->message);
    }
}

TEST(keys_are_made_once_and_for_their_owner_alone)
{
    const char *folder = sample_path("worker");
    struct worker_keys first;
    struct worker_keys second;
    struct stat status;
    struct error err;

    assert_done(file_make_folder(folder, 0700, &err));
    assert_done(settings_make_keys(folder, &err));
    assert_done(settings_load_keys(folder, &first, &err));
    assert_done(settings_make_keys(folder, &err));
    assert_done(settings_load_keys(folder, &second, &err));
    assert_string_equal(first.link.secret_key.text, second.link.secret_key.text);
    assert_memory_equal(&first.signing, &second.signing, sizeof(first.signing));
    assert_int_equal(stat(sample_path("worker/signing.key"), &status), 0);
    assert_int_equal(status.st_mode & 077, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(what_is_written_is_read_back_whatever_the_key_holds),
        RUN(name_and_device_have_defaults),
        RUN(a_bad_setting_is_refused_by_name),
        RUN(keys_are_made_once_and_for_their_owner_alone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
