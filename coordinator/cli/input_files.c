#include "coordinator/cli/input_files.h"

#include <string.h>
#include <sys/stat.h>

#include "common/base/file.h"

const struct option input_files_skip_option[] = {
    {"skip-invalid", NULL, "take what is valid, and list what was left out"}, {0}};

void input_faults_add(struct input_faults *faults, const char *name, const struct error *why)
{
    *LIST_ADD(faults) = (struct input_fault){text_clean(name, strlen(name), "\n\t"),
                                             text_clean(why->text, strlen(why->text), "\n\t")};
}

json_t *input_faults_to_json(const struct input_faults *faults)
{
    static const struct field fields[] =
        TABLE_OF(FIELD(input_fault, name), FIELD(input_fault, error));

    return fields_list_to_json(fields, faults);
}

void input_faults_free(struct input_faults *faults)
{
    EACH (fault, *faults) {
        free(fault->name);
        free(fault->error);
    }
    free(faults->items);
}

int input_files_list(const struct arguments *arguments, struct strings *paths, struct error *err)
{
    EACH (operand, arguments->operands) {
        const size_t before = paths->count;

        if (cli_is_url(*operand))
            return FAIL(err, "%.200s is no file; `reprise fetch run URL` gets and imports a run",
                        *operand);
        if (text_equal(*operand, "-") || !file_is_folder(*operand))
            strings_add(paths, *operand);
        else if (file_list_tree(*operand, paths, err) < 0)
            return -1;
        if (paths->count == before)
            return FAIL(err, "the folder %s holds no file", *operand);
    }
    return 0;
}

static int64_t size_of(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
}

struct input_progress input_files_measure(const struct strings *paths)
{
    struct input_progress progress = {0};

    if (paths->count > 1 && !strings_has(paths, "-"))
        EACH (path, *paths)
            progress.total_bytes += size_of(*path);
    return progress;
}

static void show_progress(void *context, int64_t done, int64_t total)
{
    struct input_progress *all = ((struct input_watch *)context)->progress;

    meter_show(&all->meter, all->done_bytes + done, all->total_bytes ? all->total_bytes : total);
}

static void leave(void *context, const struct error *why)
{
    struct input_watch *watch = context;
    struct error line = *why;

    input_faults_add(watch->left_out, file_title(watch->name), why);
    meter_clear(&watch->progress->meter);
    error_wrap(&line, "left out");
    command_report(&line);
}

struct intake_source input_files_watch(const struct arguments *arguments,
                                       const struct intake_source *source,
                                       struct input_faults *left_out,
                                       struct input_progress *progress, struct input_watch *watch)
{
    *watch = (struct input_watch){
        .observer = {argument_flag(arguments, "skip-invalid") ? leave : NULL, show_progress, watch},
        .name = source->name,
        .progress = progress,
        .left_out = left_out,
    };
    if (progress->total_bytes > 0) {
        progress->meter.title = "All files";
        show_progress(watch, 0, 0);
    } else {
        progress->meter = (struct meter){file_title(source->name)};
    }
    return (struct intake_source){source->name, source->document, &watch->observer};
}

bool input_files_end(struct input_watch *watch, int result, const struct error *err)
{
    meter_clear(&watch->progress->meter);
    if (watch->progress->total_bytes > 0)
        watch->progress->done_bytes += size_of(watch->name);
    if (result == 0 || !watch->observer.leave || err->code != ERROR_DATA)
        return false;
    leave(watch, err);
    return true;
}

int input_files_sum_up(const struct input_faults *left_out, int64_t manifests)
{
    const int64_t count = (int64_t)left_out->count;
    struct error line;

    if (count == 0)
        return EXIT_DONE;
    error_set(&line, ERROR_FAILED, "left out %s invalid part%s%s", text_count(count).text,
              text_plural(count), manifests > 0 ? "" : ", and found nothing valid");
    command_report(&line);
    return manifests > 0 ? EXIT_DONE : EXIT_FAILED;
}
