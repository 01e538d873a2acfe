#include "coordinator/audit/folder.h"
#include "coordinator/cli/cli.h"
#include "coordinator/environments/recipe_files.h"

enum {
    UNSERVED_SHOWN_MAX = 5
};

static const struct field unserved_fields[] =
    TABLE_OF(FIELD(unserved_record, record), FIELD(unserved_record, reason));

static json_t *to_json(struct recipe *recipe)
{
    json_t *environments = json_array();

    EACH (environment, recipe->environments) {
        json_t *records = json_array();

        EACH (plan, environment->plans)
            json_array_append_new(records, json_string((*plan)->record->digest));
        /* clang-format off */
        json_array_append_new(environments, json_pack("{ss ss? ss? so so so}",
            "name", environment->name,
            "torch_backend", environment->backend,
            "toolkit", environment->toolkit,
            "requirements", json_doc_from_strings(&environment->requirements),
            "left_out", json_doc_from_strings(&environment->unlisted),
            "records", records));
    }
    return json_pack("{so ss sI sI sI sI so}",
        "environments", environments,
        "base_image", recipe_base_image(recipe),
        "other_toolkit", (json_int_t)recipe->other_toolkit,
        "without_package", (json_int_t)recipe->without_package,
        "without_python", (json_int_t)recipe->without_python,
        "impossible", (json_int_t)recipe->impossible,
        "unserved", fields_list_to_json(unserved_fields, &recipe->unserved));
    /* clang-format on */
}

static void print_environments(const struct recipe *recipe)
{
    struct table table;

    table_start(&table, "ENVIRONMENT|>RECORDS|LIBRARIES");
    EACH (environment, recipe->environments) {
        AUTO(buffer_free) struct buffer libraries = {0};

        for (size_t i = 0; i < PYTHON_LIBRARY_COUNT; i++) {
            const struct want *want = &environment->wants.of[i];

            if (!want->listed)
                continue;
            buffer_join(&libraries, ", ", python_libraries[i].name);
            buffer_printf(&libraries, "%s%s", *want->version ? " " : "", want->version);
        }
        table_cell(&table, "%s", environment->name);
        table_cell(&table, "%s", text_count((int64_t)environment->plans.count).text);
        table_cell(&table, "%s", buffer_text(&libraries));
    }
    table_finish(&table);
}

static void print_count(const char *what, int64_t records, const char *more)
{
    if (records > 0)
        command_say("", "%s: %s record%s.%s", what, text_count(records).text, text_plural(records),
                    more);
}

static void print(const struct recipe *recipe, const char *folder)
{
    print_environments(recipe);
    command_print("%s", recipe->environments.count > 0 ? "\n" : "");
    print_count("Without a package yet", recipe->without_package,
                " Run this again after `package add`, for the libraries that they import.");
    print_count("Not known to need Python", recipe->without_python, "");
    print_count("Left out, since nothing can rerun them", recipe->impossible, "");
    print_count("Served by no environment", (int64_t)recipe->unserved.count, "");
    for (size_t i = 0; i < recipe->unserved.count && i < UNSERVED_SHOWN_MAX; i++)
        command_print("  %s: %s\n", digest_short(recipe->unserved.items[i].record).text,
                      recipe->unserved.items[i].reason);
    if (recipe->toolkits.count > 0) {
        AUTO_FREE char *toolkits = strings_join(&recipe->toolkits, " and ");

        command_say("", "The image has nvcc %s.", toolkits);
    }
    print_count("Measured with another nvcc", recipe->other_toolkit,
                " A refutation of these would dispute nothing.");
    EACH (environment, recipe->environments) {
        AUTO_FREE char *names = strings_join(&environment->unlisted, ", ");

        if (*names)
            command_say("", "For you to look at, in %s/requirements.txt: %s.", environment->name,
                        names);
    }
    command_say(
        "",
        "Wrote %s. Copy reprise-worker.tar.gz into it. Then build its Containerfile, or run "
        "its `install` on the host.",
        folder);
}

static int run(const struct arguments *arguments, struct error *err)
{
    const char *folder = argument_text(arguments, "out");
    const bool stated_only =
        argument_flag(arguments, "stated-only") || argument_flag(arguments, "any-libraries");
    AUTO(catalog_close) struct catalog catalog = {0};
    AUTO(folder_discard) struct draft_folder draft = {0};
    AUTO(recipe_free) struct recipe recipe = {0};
    struct plans plans;

    if (!folder)
        return FAIL_AS(err, ERROR_USAGE, "missing --out DIR");
    if (folder_draft(&draft, folder, err) < 0 || cli_open_catalog(arguments, &catalog, err) < 0 ||
        cli_plan_selection(arguments, &catalog, &plans, err) < 0 ||
        recipe_make(&recipe, &plans, &catalog.sources, stated_only, err) < 0)
        return -1;
    if (recipe.impossible == (int64_t)plans.count)
        return FAIL(err, "no selected record can be rerun; see `reprise plan`");
    if (recipe_write(&recipe, draft.path, err) < 0 || folder_publish(&draft, err) < 0)
        return -1;
    if (argument_flag(arguments, "json"))
        return cli_print_take(to_json(&recipe));
    print(&recipe, folder);
    return EXIT_DONE;
}

const struct command environments_command = {
    .name = "environments",
    .operands = "",
    .summary = "Write the fewest Python environments that serve the records, and an image of them",
    .details =
        "Each has pinned requirements for uv, and the list of its records. They have the\n"
        "versions that a record states, that its code pins, or that its source had on its date.",
    .options = {OPTIONS({"out", "DIR", "a new or empty folder"},
                        {"stated-only", NULL, "add no environment for the versions of a date"}),
                cli_selector_options, cli_libraries_option, cli_database_option,
                command_json_option},
    .run = run,
};
