#include "worker/storage/cache.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/base/file.h"
#include "tests/unit/support/sample.h"

enum {
    ENTRY_BYTES = 1 << 20
};

static struct cache_entry open_entry(const char *kind, char name)
{
    const struct digest key = digest_of(&name, 1);
    struct cache_entry entry = {0};
    struct error err;

    assert_done(cache_entry_open(&entry, sample_path("cache"), kind, &key, "", &err));
    return entry;
}

static const char *add(const char *kind, char name, const char *inside, time_t used_s)
{
    struct cache_entry entry = open_entry(kind, name);
    const char *path = sample_text("%s", entry.path);
    struct error err;

    assert_done(file_write(sample_text("%s%s", path, inside), sample_repeat("x", ENTRY_BYTES),
                           ENTRY_BYTES, &err));
    cache_entry_close(&entry);
    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){{used_s}, {used_s}}, 0), 0);
    return path;
}

static void trim_to(int64_t entries)
{
    struct cache_usage usage;
    struct error err;

    assert_done(
        cache_trim(sample_path("cache"), entries * ENTRY_BYTES + ENTRY_BYTES / 2, &usage, &err));
}

TEST(the_longest_unused_goes_first_whatever_its_kind)
{
    const char *build = add(CACHE_BUILDS, 'b', "", 300);
    const char *python = add(CACHE_PYTHON, 'y', "/0/triton/kernel", 100);
    const char *package = add(CACHE_PACKAGES, 'p', "", 200);

    trim_to(3);
    assert_true(file_exists(python));
    trim_to(2);
    assert_true(!file_exists(python) && file_exists(package) && file_exists(build));
    cache_note_use(package);
    trim_to(1);
    assert_true(file_exists(package) && !file_exists(build));
}

TEST(an_entry_stays_until_its_last_user_has_closed_it)
{
    const char *used = add(CACHE_PYTHON, 'y', "/0/triton/kernel", 100);
    const char *other = add(CACHE_BUILDS, 'b', "", 200);
    struct cache_entry first = open_entry(CACHE_PYTHON, 'y');
    struct cache_entry second = open_entry(CACHE_PYTHON, 'y');

    cache_entry_close(&first);
    trim_to(0);
    assert_true(file_exists(used) && !file_exists(other));
    cache_entry_close(&second);
    trim_to(0);
    assert_false(file_exists(used));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(the_longest_unused_goes_first_whatever_its_kind),
        RUN(an_entry_stays_until_its_last_user_has_closed_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
