#include "coordinator/cli/view/checkout_view.h"

#include "coordinator/sources/flashinfer.h"
#include "coordinator/sources/kernelbot.h"
#include "coordinator/sources/task_history.h"

enum {
    LINES_SHOWN_MAX = 5
};

bool checkout_is_at(const char *root)
{
    return flashinfer_is_at(root) || task_history_is_at(root);
}

static void print_rest(size_t count, const char *what)
{
    if (count > LINES_SHOWN_MAX)
        command_print("  … and %zu more %s%s, which --json lists.\n", count - LINES_SHOWN_MAX, what,
                      text_plural((int64_t)(count - LINES_SHOWN_MAX)));
}

static void print_cause(const json_t *cause)
{
    const int64_t records = json_doc_integer(cause, "records", 0);
    size_t shown = 0;
    const char *name;
    json_t *problem;

    command_print("\nNot bound, %s: %s record%s\n", json_doc_text(cause, "cause"),
                  text_count(records).text, text_plural(records));
    json_object_foreach (json_doc_at(cause, "problems"), name, problem) {
        const json_t *digests = json_doc_at(problem, "records");

        if (shown++ < LINES_SHOWN_MAX)
            command_print("  %s (%s, such as %s): %s\n", name,
                          text_count((int64_t)json_array_size(digests)).text,
                          digest_short(json_string_value(json_array_get(digests, 0))).text,
                          json_doc_text(problem, "reason"));
    }
    print_rest(shown, "problem");
    command_print("  Remedy: %s.\n", json_doc_text(cause, "remedy"));
}

static void print_count(const json_t *report, const char *key, const char *what)
{
    if (json_doc_integer(report, key, 0) > 0)
        command_print("%s: %s.\n", what, text_count(json_doc_integer(report, key, 0)).text);
}

static void print_report(const json_t *report)
{
    const json_t *skipped = json_doc_at(report, "skipped");
    const int64_t problems = (int64_t)json_object_size(json_doc_at(report, "bound"));
    const int64_t packages = json_doc_integer(report, "packages", 0);
    size_t index;
    json_t *entry;

    command_print(
        "Bound %s of %s records from %s, over %s problem%s, with %s package%s (%s new).\n",
        text_count(json_doc_integer(report, "bound_records", 0)).text,
        text_count(json_doc_integer(report, "records", 0)).text, json_doc_text(report, "source"),
        text_count(problems).text, text_plural(problems), text_count(packages).text,
        text_plural(packages), text_count(json_doc_integer(report, "new_packages", 0)).text);
    print_count(
        report, "bound_without_history",
        "Bound to a task as it is now, since the checkout has no history of it for their date");
    print_count(
        report, "left_out",
        "Records left out, since they did not pass, have no source or are of other hardware");
    print_count(report, "solutions_without_record",
                "Solutions not added, since no record has them");
    json_array_foreach (json_doc_at(report, "unbound"), index, entry)
        print_cause(entry);
    if (json_array_size(skipped) > 0)
        command_print("\nFiles that cannot be read: %zu\n", json_array_size(skipped));
    json_array_foreach (skipped, index, entry)
        if (index < LINES_SHOWN_MAX)
            command_print("  %s\n", json_doc_text(entry, "reason"));
    print_rest(json_array_size(skipped), "file");
}

int checkout_add(const struct arguments *arguments, const char *root, struct error *err)
{
    AUTO(catalog_close) struct catalog catalog = {0};
    AUTO_FREE char *actor = cli_actor();
    AUTO(checkout_import_free)
    struct checkout_import checkout = {.catalog = &catalog, .root = root, .actor = actor};

    if (cli_open_catalog(arguments, &catalog, err) < 0 ||
        store_do(catalog.store, err, SQL_BEGIN) < 0 ||
        (flashinfer_is_at(root) ? flashinfer_import(&checkout, err)
                                : kernelbot_import(&checkout, err)) < 0 ||
        store_do(catalog.store, err, SQL_COMMIT) < 0)
        return -1;
    checkout_import_finish(&checkout);
    if (!cli_print_json(arguments, checkout.report))
        print_report(checkout.report);
    return json_doc_integer(checkout.report, "bound_records", 0) > 0 ? EXIT_DONE : EXIT_FAILED;
}
