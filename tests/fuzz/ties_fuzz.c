/* A package's Python source. What is found in it goes into a file of requirements, so it must be
 * one word that is no option. */
#include "coordinator/binding/ties.h"
#include "tests/fuzz/fuzz.h"

int fuzz_one(const char *data, size_t size)
{
    AUTO(program_free) struct program program = {0};
    AUTO(ties_free) struct ties ties = {0};
    struct error err;

    if (files_add(&program.sources, "kernel.py", data, size, &err) < 0 ||
        files_add(&program.sources, "kernel.cu", data, size, &err) < 0)
        return -1;
    ties_find(&program, &ties);
    for (enum tie tie = 0; tie < TIE_COUNT; tie++)
        EACH (text, ties.of[tie])
            assert(**text != '-' &&
                   text_made_of(*text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                       "0123456789._-=/" TIES_UNNAMED));
    return 0;
}
