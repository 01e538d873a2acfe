/* The report, for people. */
#include <string.h>

#include "common/cli/command.h"
#include "worker/doctor/doctor.h"

enum {
    LABEL_COLUMNS = 17,
    TEXT_COLUMNS = 83
};

/* Where to end a line: at a newline, else at the last space that fits, else after a long word. */
static size_t line_length(const char *text)
{
    const size_t whole = strcspn(text, "\n");

    if (whole <= TEXT_COLUMNS)
        return whole;

    const char *space = memrchr(text, ' ', TEXT_COLUMNS + 1);
    return space ? (size_t)(space - text) : strcspn(text, " \n");
}

static void print_field(const char *label, const char *text)
{
    while (*text) {
        const size_t length = line_length(text);

        command_print("  %-*s%.*s\n", LABEL_COLUMNS - 2, label, (int)length, text);
        text += length + (text[length] != '\0');
        label = "";
    }
}

static void print_problems(const json_t *problems)
{
    size_t index;
    size_t place;
    json_t *problem;
    json_t *command;

    json_array_foreach (problems, index, problem) {
        print_field("  why", json_doc_text(problem, "why"));
        print_field("  what to do", json_doc_text(problem, "remedy"));
        json_array_foreach (json_doc_at(problem, "commands"), place, command)
            command_print("%*s  %s\n", LABEL_COLUMNS, "", json_string_value(command));
    }
}

/* Names the profiles whose own problems are these, unless an earlier one has them too. */
static char *name_group(const json_t *profiles, size_t first)
{
    const json_t *problems = json_doc_at(json_array_get(profiles, first), "problems");
    struct buffer names = {0};
    size_t index;
    json_t *profile;

    json_array_foreach (profiles, index, profile) {
        if (!json_equal(json_doc_at(profile, "problems"), problems))
            continue;
        if (index < first)
            break;
        buffer_join(&names, ", ", json_doc_text(profile, "name"));
    }
    return buffer_release(&names);
}

static void print_groups(const json_t *device, bool with_own_problems)
{
    const json_t *profiles = json_doc_at(device, "profiles");
    size_t index;
    json_t *profile;

    json_array_foreach (profiles, index, profile) {
        const json_t *problems = json_doc_at(profile, "problems");
        AUTO_FREE char *names = name_group(profiles, index);

        if (!*names || (json_array_size(problems) > 0) != with_own_problems)
            continue;
        print_field(with_own_problems ? "cannot verify" : "can verify", names);
        print_problems(problems);
    }
}

static void print_heading(const json_t *device)
{
    const char *handle = json_doc_text(device, "device");
    const char *name = json_doc_text(device, "name");
    const struct clocks clocks = clocks_decode(json_doc_at(device, "clocks"));
    enum device_kind kind = DEVICE_HOST;
    const char *number;

    inventory_read_device(handle, &kind, &number);

    const char *noun = device_traits[kind]->noun;
    if (!name && number)
        command_print("%s: not examined\n", handle);
    else if (!name)
        command_print("%s: There is no usable %s\n", handle, noun);
    else if (!device_traits[kind]->has_clocks)
        command_print("%s: the %s %s, for records measured on that %s\n", handle, noun, name, noun);
    else
        command_print("%s: %s, driver %s, %s\n", handle, name,
                      json_doc_text_or(device, "driver", "unknown"),
                      json_doc_flag(device, "clocks_known") ? clocks_describe(&clocks).text
                                                            : "unknown clocks");
}

static void print_sandbox(const json_t *sandbox)
{
    AUTO(buffer_free) struct buffer text = {0};
    struct limits limits;
    size_t index;
    json_t *gap;

    buffer_printf(&text, "%s; limits:", json_doc_text(sandbox, "kind"));
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        limits.most[limit] =
            json_doc_integer(json_doc_at(sandbox, "limits"), limit_names[limit], 0);
        buffer_printf(&text, "%s %s %s", limit ? "," : "", limit_names[limit],
                      limit_describe(&limits, limit).text);
    }
    print_field("sandbox", text.data);
    json_array_foreach (json_doc_at(sandbox, "gaps"), index, gap)
        print_field("  but", sandbox_explain_gap(json_string_value(gap)));
}

static void print_pythons(const json_t *pythons)
{
    size_t index;
    json_t *python;

    if (json_array_size(pythons) == 0)
        command_print("python: none, so no Python kernel can be verified; name one with "
                      "`reprise-worker init --python`\n\n");
    json_array_foreach (pythons, index, python) {
        command_print("python %s: %s\n", json_doc_text(python, "name"),
                      json_doc_text(python, "interpreter"));
        print_field("has", json_doc_text_or(python, "summary", ""));
        print_problems(json_doc_at(python, "problems"));
        command_print("\n");
    }
}

static void print_device(const json_t *device)
{
    const double latency_ns = json_doc_number(device, "test_kernel_ns", 0);
    const json_t *problems = json_doc_at(device, "problems");
    const size_t count = json_array_size(json_doc_at(device, "profiles"));

    print_heading(device);
    if (latency_ns > 0) {
        AUTO_FREE char *text = xasprintf("passed in %s, built by %s", text_latency(latency_ns).text,
                                         json_doc_text(device, "compiler"));
        print_field("test kernel", text);
    }
    if (json_doc_at(device, "sandbox"))
        print_sandbox(json_doc_at(device, "sandbox"));
    if (json_array_size(problems) > 0) {
        AUTO_FREE char *all = xasprintf("any of the %zu profiles for it", count);

        print_field("cannot verify", count == 1 ? "anything" : all);
        print_problems(problems);
    } else {
        print_groups(device, false);
    }
    print_groups(device, true);
    command_print("\n");
}

void doctor_print(const json_t *report)
{
    const json_t *problems = json_doc_at(report, "folder.problems");
    AUTO(buffer_free) struct buffer able = {0};
    size_t index;
    json_t *device;

    json_array_foreach (json_doc_at(report, "devices"), index, device)
        print_device(device);
    print_pythons(json_doc_at(report, "pythons"));
    command_print("folder: %s is %s\n", json_doc_text(report, "folder.path"),
                  json_doc_flag(report, "folder.in_use") ? "in use by a worker"
                  : json_array_size(problems) > 0        ? "not ready for `reprise-worker run`"
                                                         : "ready for `reprise-worker run`");
    print_problems(problems);
    json_array_foreach (json_doc_at(report, "verifying"), index, device)
        buffer_join(&able, ", ", json_string_value(device));
    command_print("\nThis host can verify %s%s.\n", able.size > 0 ? "records on: " : "nothing",
                  buffer_text(&able));
}
