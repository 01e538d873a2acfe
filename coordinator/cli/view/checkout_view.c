#include "coordinator/cli/view/checkout_view.h"

#include "common/cli/command.h"

enum {
    LINES_SHOWN_MAX = 5
};

/* clang-format off */
static const struct {
    const char *name;
    const char *remedy;
} causes[UNBOUND_COUNT] = {
    [UNBOUND_OTHER_PROBLEM] = {"other_problem", "check out the revision that the record names"},
    [UNBOUND_MISFIT] = {"misfit",
        "none, unless another revision of the checkout has the problem that the record states"},
    [UNBOUND_CONTRADICTED] = {"contradicted", "check out the revision that the record names"},
    [UNBOUND_OTHER_COMMIT] = {"other_commit",
        "fetch that commit into the checkout; "
        "or add it with --solution FILE --for RECORD --vouch TEXT"},
    [UNBOUND_ALTERED] = {"altered",
        "undo the change, or check out the commit that the record names; "
        "or add the package with --for RECORD --vouch TEXT"},
    [UNBOUND_NO_HISTORY] = {"no_history",
        "git pull, with --unshallow in a shallow clone, and add the checkout again"},
    [UNBOUND_NO_INPUT_FILE] = {"no_input_file",
        "check out the input files, or their Git LFS pointers, and add the checkout again"},
    [UNBOUND_NO_PROBLEM] = {"no_problem", "mend or update the checkout, and add it again"},
    [UNBOUND_NO_SOLUTION] = {"no_solution", "check out the revision that the record names"},
    [UNBOUND_NOT_FETCHED] = {"not_fetched",
        "reprise fetch sources --source gpumode-kernelbot, and add the checkout again"},
    [UNBOUND_REMOVED] = {"removed", "if that was a mistake, add it alone, with --solution FILE"},
};
/* clang-format on */

struct problem_records {
    const char *name;
    const char *reason; /* That of the first. */
    struct strings digests;
};

/* Some records, by their problems in the order of first appearance. */
struct by_problem {
    int64_t records;
    LIST(struct problem_records) problems;
};

static void by_problem_free(struct by_problem *group)
{
    EACH (problem, group->problems)
        strings_free(&problem->digests);
    free(group->problems.items);
}

/* Those that are not bound for this cause, or with UNBOUND_COUNT those that are bound. */
static struct by_problem group_records(const struct checkout_import *checkout, enum unbound cause)
{
    struct by_problem group = {0};

    EACH (entry, checkout->entries) {
        const char *name =
            entry->record.operation ? entry->record.operation : "an unknown operation";
        size_t place = 0;

        if ((entry->bound ? UNBOUND_COUNT : entry->cause) != cause)
            continue;
        while (place < group.problems.count && !text_equal(group.problems.items[place].name, name))
            place++;
        if (place == group.problems.count)
            *LIST_ADD(&group.problems) = (struct problem_records){name, entry->reason};
        strings_add(&group.problems.items[place].digests, entry->record.digest);
        group.records++;
    }
    return group;
}

static json_t *unbound_json(const struct checkout_import *checkout)
{
    json_t *list = json_array();

    for (enum unbound cause = 0; cause < UNBOUND_COUNT; cause++) {
        AUTO(by_problem_free) struct by_problem group = group_records(checkout, cause);
        json_auto_t *problems = json_object();

        EACH (problem, group.problems)
            json_object_set_new(problems, problem->name,
                                json_pack("{so so}", "reason", json_doc_clean_text(problem->reason),
                                          "records", json_doc_from_strings(&problem->digests)));
        if (group.records > 0)
            json_array_append_new(list, json_pack("{ss sI ss sO}", "cause", causes[cause].name,
                                                  "records", (json_int_t)group.records, "remedy",
                                                  causes[cause].remedy, "problems", problems));
    }
    return list;
}

json_t *checkout_view_json(const struct checkout_import *checkout)
{
    AUTO(by_problem_free) struct by_problem bound = group_records(checkout, UNBOUND_COUNT);
    const struct checkout_remark *remark = &checkout->remark;
    json_t *skipped = json_array();
    json_t *counts = json_object();

    EACH (file, checkout->skipped)
        json_array_append_new(skipped, json_pack("{so so}", "path", json_doc_clean_text(file->path),
                                                 "reason", json_doc_clean_text(file->reason)));
    EACH (problem, bound.problems)
        json_object_set_new(counts, problem->name,
                            json_integer((json_int_t)problem->digests.count));
    /* clang-format off */
    return json_pack("{ss sI so so* sI sI sI sI sI so so}",
        "source", checkout->source,
        "left_out", (json_int_t)checkout->left_out,
        "skipped", skipped,
        remark->key ? remark->key : "", remark->key ? json_integer(remark->count) : NULL,
        "records", (json_int_t)checkout->entries.count,
        "bound_records", (json_int_t)bound.records,
        "packages", (json_int_t)checkout->package_count,
        "new_packages", (json_int_t)checkout->new_packages,
        "other_problems", (json_int_t)checkout->other_problems,
        "bound", counts,
        "unbound", unbound_json(checkout));
    /* clang-format on */
}

static void print_rest(size_t count, const char *what)
{
    if (count > LINES_SHOWN_MAX)
        command_print("  … and %zu more %s%s, which --json lists.\n", count - LINES_SHOWN_MAX, what,
                      text_plural((int64_t)(count - LINES_SHOWN_MAX)));
}

static void print_cause(const struct checkout_import *checkout, enum unbound cause)
{
    AUTO(by_problem_free) struct by_problem group = group_records(checkout, cause);

    if (group.records == 0)
        return;
    command_print("\nNot bound, %s: %s record%s\n", causes[cause].name,
                  text_count(group.records).text, text_plural(group.records));
    for (size_t i = 0; i < group.problems.count && i < LINES_SHOWN_MAX; i++) {
        const struct problem_records *problem = &group.problems.items[i];

        command_print("  %s (%s, such as %s): %s\n", problem->name,
                      text_count((int64_t)problem->digests.count).text,
                      digest_short(problem->digests.items[0]).text, problem->reason);
    }
    print_rest(group.problems.count, "problem");
    command_print("  Remedy: %s.\n", causes[cause].remedy);
}

static void print_count(int64_t count, const char *what)
{
    if (count > 0)
        command_print("%s: %s.\n", what, text_count(count).text);
}

void checkout_view_print(const struct checkout_import *checkout)
{
    AUTO(by_problem_free) struct by_problem bound = group_records(checkout, UNBOUND_COUNT);
    const int64_t problems = (int64_t)bound.problems.count;

    command_print(
        "Bound %s of %s record%s from %s, over %s problem%s, with %s package%s (%s new).\n",
        text_count(bound.records).text, text_count((int64_t)checkout->entries.count).text,
        text_plural((int64_t)checkout->entries.count), checkout->source, text_count(problems).text,
        text_plural(problems), text_count(checkout->package_count).text,
        text_plural(checkout->package_count), text_count(checkout->new_packages).text);
    print_count(
        checkout->left_out,
        "Records left out, since they did not pass, have no source or are of other hardware");
    print_count(checkout->other_problems, "Records whose problem this replaces with another");
    print_count(checkout->remark.count, checkout->remark.words);
    for (enum unbound cause = 0; cause < UNBOUND_COUNT; cause++)
        print_cause(checkout, cause);
    if (checkout->skipped.count > 0)
        command_print("\nFiles that cannot be read: %zu\n", checkout->skipped.count);
    for (size_t i = 0; i < checkout->skipped.count && i < LINES_SHOWN_MAX; i++)
        command_print("  %s\n", checkout->skipped.items[i].reason);
    print_rest(checkout->skipped.count, "file");
}
