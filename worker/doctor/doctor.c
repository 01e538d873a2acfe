#include "worker/doctor/doctor.h"

#include <inttypes.h>

#include "common/base/file.h"
#include "worker/cli/account.h"
#include "worker/cli/commands.h"

static int probe(const char *device, struct inventory *inventory, struct error *err)
{
    AUTO(strings_free) struct strings devices = {0};

    strings_add(&devices, device);
    return inventory_probe(&devices, false, inventory, err);
}

/* With none named, all are. */
static bool is_named(const struct strings *named, enum device_kind kind, const char *gpu)
{
    return named->count == 0 || strings_has(named, "auto") ||
           strings_has(named, device_kind_names[kind]) || strings_has(named, gpu);
}

static json_t *examine_gpu(const struct doctor_bench *bench, enum device_kind kind,
                           const char *device, const struct strings *named, bool in_use)
{
    AUTO(inventory_free) struct inventory gpu = {0};
    json_auto_t *problems = json_array();
    struct error err;

    if (in_use)
        doctor_problem(problems, "in_use",
                       "Ask `reprise workers list` about it, or stop it and ask again.",
                       "a worker runs in the folder, and a probe would make its reruns unclean");
    else if (!is_named(named, kind, device))
        doctor_problem(problems, "not_named", "To have it examined, name it with --device.",
                       "it was not asked for, and a probe would disturb whoever uses it");
    else if (probe(device, &gpu, &err) < 0)
        device_advice[kind]->explain_probe(&err, problems);
    return doctor_examine(bench, device, kind, gpu.slots.items, problems);
}

static void examine_gpus(const struct doctor_bench *bench, enum device_kind kind,
                         const struct strings *named, bool in_use, json_t *devices)
{
    json_auto_t *shared = json_array();
    const int64_t count = device_advice[kind]->count(shared);

    if (json_array_size(shared) > 0) {
        json_array_append_new(devices,
                              doctor_examine(bench, device_kind_names[kind], kind, NULL, shared));
        return;
    }
    for (int64_t ordinal = 0; ordinal < count && bench->loop->stop_requests == 0; ordinal++) {
        AUTO_FREE char *device = xasprintf("%s:%" PRId64, device_kind_names[kind], ordinal);

        json_array_append_new(devices, examine_gpu(bench, kind, device, named, in_use));
    }
}

/* `run` refuses to start unless every device that its settings name is there. */
static void check_named_devices(const struct settings *settings, const json_t *devices,
                                json_t *problems)
{
    EACH (wanted, settings->devices) {
        AUTO_FREE char *numbered = xasprintf("%s:", *wanted);
        bool found = text_equal(*wanted, "auto");
        size_t index;
        json_t *device;

        json_array_foreach (devices, index, device) {
            const char *handle = json_doc_text(device, "device");

            found |= json_doc_text(device, "name") &&
                     (text_equal(handle, *wanted) || text_starts_with(handle, numbered));
        }
        if (!found)
            doctor_problem(problems, "no_such_device",
                           "Mend the device, or choose others with `reprise-worker init --device`.",
                           SETTINGS_FILE " names the device %s, which is not usable here", *wanted);
    }
}

static json_t *list_verifying(const json_t *devices)
{
    json_t *handles = json_array();
    size_t index;
    size_t place;
    json_t *device;
    json_t *profile;

    json_array_foreach (devices, index, device) {
        bool any = false;

        json_array_foreach (json_doc_at(device, "profiles"), place, profile)
            any |= json_doc_flag(profile, "verifiable");
        if (any)
            json_array_append(handles, json_doc_at(device, "device"));
    }
    return handles;
}

static json_t *make_report(const char *folder, const struct strings *asked, struct inventory *host,
                           struct loop *loop)
{
    AUTO(settings_free) struct settings settings = {0};
    AUTO_FREE char *user_cache = file_user_folder("XDG_CACHE_HOME", ".cache");
    AUTO_FREE char *cache = file_absolute(user_cache);
    json_auto_t *shipped = profile_load_shipped();
    json_auto_t *none = json_array();
    json_t *devices = json_array();
    json_t *problems = json_array();
    const bool ready = doctor_check_folder(folder, &settings, problems);
    const bool in_use = doctor_folder_is_in_use(folder);
    const struct settings *usable = ready ? &settings : &(struct settings){0};
    json_auto_t *no_sandbox = doctor_check_sandbox(usable, folder, host);
    const struct doctor_bench bench = {ready ? folder : cache,
                                       shipped,
                                       &host->toolchains,
                                       host->has_sandbox ? &host->sandbox : NULL,
                                       no_sandbox,
                                       loop};
    json_t *pythons = host->has_sandbox ? doctor_check_pythons(usable, host) : json_array();

    json_array_append_new(devices,
                          doctor_examine(&bench, "host", DEVICE_HOST, host->slots.items, none));
    FOR_DEVICE_KINDS (kind)
        if (kind != DEVICE_HOST && loop->stop_requests == 0)
            examine_gpus(&bench, kind, asked->count > 0 ? asked : &usable->devices, in_use,
                         devices);
    if (ready && !in_use && asked->count == 0)
        check_named_devices(&settings, devices, problems);
    return json_pack("{so so so s{so sb so}}", "verifying", list_verifying(devices), "devices",
                     devices, "pythons", pythons, "folder", "path", json_doc_clean_text(folder),
                     "in_use", in_use, "problems", problems);
}

static int read_devices(const struct arguments *arguments, struct strings *devices,
                        struct error *err)
{
    argument_list(arguments, "device", devices);
    EACH (device, *devices)
        if (!inventory_is_device(*device))
            return FAIL_AS(err, ERROR_USAGE, "--device must be %s, not %s", INVENTORY_DEVICES_TEXT,
                           *device);
    return 0;
}

static int run(const struct arguments *arguments, struct error *err)
{
    AUTO_FREE char *folder = account_enter_folder(arguments, err);
    AUTO(inventory_free) struct inventory host = {0};
    AUTO(loop_close) struct loop loop = {0};
    AUTO(strings_free) struct strings asked = {0};

    if (!folder || read_devices(arguments, &asked, err) < 0 || probe("host", &host, err) < 0 ||
        loop_open(&loop, err) < 0)
        return -1;

    json_auto_t *report = make_report(folder, &asked, &host, &loop);
    if (loop.stop_requests > 0)
        return FAIL(err, "stopped by a signal");
    if (argument_flag(arguments, "json"))
        json_doc_print(report);
    else
        doctor_print(report);
    return json_array_size(json_doc_at(report, "verifying")) > 0 ? EXIT_DONE : EXIT_FAILED;
}

const struct command worker_doctor_command = {
    .name = "doctor",
    .operands = "",
    .summary = "Say what this host can verify, and for the rest why not and what to do",
    .details = "Compiles and times a tiny kernel on each device, and changes no setting. Exits\n"
               "with 1 when nothing can be verified.",
    .options = {OPTIONS({"dir", "D", WORKER_DIR_HELP},
                        {"device", "DEVICE",
                         "open no GPU but this (default those of the settings, else all)", true}),
                command_json_option},
    .run = run,
};
