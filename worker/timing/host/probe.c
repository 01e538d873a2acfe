#include "worker/timing/host/host.h"

#include <sys/utsname.h>

#include "common/base/file.h"
#include "worker/timing/description.h"

#define CPU_INFO "/proc/cpuinfo"

enum {
    MACHINE_ID_DIGITS = 32,
    MACHINE_ID_BYTES_MAX = 256
};

/* x86 names its vendor, and Arm gives a number. */
static const char *vendor_token(void)
{
    static const struct {
        const char *key;
        const char *value;
        const char *token;
    } vendors[] = {
        {"vendor_id", "GenuineIntel", "intel"}, {"vendor_id", "AuthenticAMD", "amd"},
        {"CPU implementer", "0x41", "arm"},     {"CPU implementer", "0x4e", "nvidia"},
        {"CPU implementer", "0x61", "apple"},   {"CPU implementer", "0xc0", "ampere"},
    };

    for (size_t i = 0; i < COUNT_OF(vendors); i++) {
        AUTO_FREE char *value = description_read_field(CPU_INFO, vendors[i].key);

        if (text_equal(value, vendors[i].value))
            return vendors[i].token;
    }
    return "unknown";
}

/* Linux gives no model name for most Arm CPUs. */
static char *product_name(const char *vendor, const char *architecture)
{
    char *model = description_read_field(CPU_INFO, "model name");
    AUTO_FREE char *part = description_read_field(CPU_INFO, "CPU part");

    return model ? model : xasprintf("%s %s %s", vendor, architecture, part ? part : "CPU");
}

static char *device_id(const char *host_name)
{
    AUTO(buffer_free) struct buffer machine = {0};
    struct error ignored;

    if (file_read("/etc/machine-id", MACHINE_ID_BYTES_MAX, &machine, &ignored) < 0 ||
        strspn(buffer_text(&machine), HEX_DIGITS) != MACHINE_ID_DIGITS)
        return xasprintf("cpu:%s", host_name);
    return xasprintf("cpu:%.*s", MACHINE_ID_DIGITS, machine.data);
}

int host_probe(const struct probe_choice *choice, json_t *devices, struct error *err)
{
    struct utsname names;

    (void)choice;
    if (uname(&names) < 0)
        return FAIL_ERRNO(err, "cannot read the machine's name");

    const char *vendor = vendor_token();
    AUTO_FREE char *product = product_name(vendor, names.machine);
    AUTO_FREE char *id = device_id(names.nodename);
    const struct description description = {
        .kind = DEVICE_HOST,
        .id = id,
        .vendor = vendor,
        .product = product,
        .architecture = names.machine,
    };
    return description_append(&description, devices, err);
}
