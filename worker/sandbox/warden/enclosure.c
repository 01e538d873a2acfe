#include "worker/sandbox/warden/enclosure.h"

#include <linux/capability.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/file.h"
#include "worker/sandbox/preload/preload.h"
#include "worker/sandbox/warden/filter.h"
#include "worker/sandbox/warden/witness.h"

struct entrance {
    const void *argv;
    int rules_fd;
    int sockets[2]; /* Ours and the program's. */
};

/* What the program's process opens for us to keep. */
struct handover {
    int broker_fd;
    int folder_fd;
};

union handover_message {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(struct handover))];
};

/* In the program's process, before it execs. */
static int enter(void *context)
{
    const struct entrance *entrance = context;
    union handover_message control = {
        {CMSG_LEN(sizeof(struct handover)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    pid_t witness;
    const struct msghdr message = {.msg_iov = &(struct iovec){&witness, sizeof(witness)},
                                   .msg_iovlen = 1,
                                   .msg_control = &control,
                                   .msg_controllen = sizeof(control)};
    struct handover handover = {-1, landlock_enter(entrance->rules_fd)};

    if (handover.folder_fd < 0 || (handover.broker_fd = filter_enter(entrance->argv)) < 0 ||
        (witness = witness_start(entrance->sockets[1])) < 0)
        return -1;
    memcpy(CMSG_DATA(&control.header), &handover, sizeof(handover));
    return sendmsg(entrance->sockets[1], &message, 0) < 0 ? -1 : 0;
}

static int take_over(const struct entrance *entrance, struct broker *broker, struct error *err)
{
    union handover_message control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&broker->witness, sizeof(broker->witness)},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof(control)};
    struct handover handover;

    if (recvmsg(entrance->sockets[0], &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0 ||
        control.header.cmsg_len != CMSG_LEN(sizeof(handover)))
        return FAIL(err, "the program's process did not hand its filter over");
    memcpy(&handover, CMSG_DATA(&control.header), sizeof(handover));
    broker->fd = handover.broker_fd;
    broker->witness_fd = entrance->sockets[0];
    return 0;
}

/* Without new privileges, not even root gets them back by an exec. */
static int drop_capabilities(void)
{
    const struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    const struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ? -1
                                                      : (int)syscall(SYS_capset, &header, none);
}

static int move_folder(const char *folder, const struct grants *grants, struct strings *kept,
                       struct error *err)
{
    AUTO_FREE char *moved = xasprintf("%s/" PRELOAD_ROOT "%s", getenv("TMPDIR"), folder);
    const struct strings *lists[] = {&grants->read, &grants->write};

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        EACH (path, *lists[i]) {
            if (!file_holds(folder, *path) || text_equal(folder, *path))
                continue;

            const char *end = strchrnul(*path + strlen(folder) + 1, '/');
            AUTO_FREE char *top = xasprintf("%.*s", (int)(end - *path), *path);
            if (!strings_has(kept, top))
                strings_add(kept, top);
        }
    }
    return file_make_folder(moved, 0700, err);
}

static int set_shown(const struct grants *grants)
{
    const struct strings *lists[] = {&grants->links, &grants->write, &grants->read};
    AUTO(buffer_free) struct buffer lines = {0};

    for (size_t i = 0; i < COUNT_OF(lists); i++)
        EACH (path, *lists[i])
            if (lines.size < PRELOAD_SHOWN_BYTES)
                buffer_printf(&lines, "%s\n", *path);
    return setenv(PRELOAD_SHOWN_VARIABLE, buffer_text(&lines), 1);
}

static int set_preload(const struct grants *grants, struct error *err)
{
    AUTO_FREE char *folder = file_beside_program(PRELOAD_FOLDER);
    AUTO_FREE char *library = xasprintf("%s/" PRELOAD_LIBRARY, folder);
    AUTO_FREE char *root = xasprintf("%s/" PRELOAD_ROOT, getenv("TMPDIR"));
    AUTO(strings_free) struct strings kept = {0};
    AUTO(buffer_free) struct buffer lines = {0};
    const char *search = getenv("LD_LIBRARY_PATH");

    if (!file_exists(library))
        return FAIL(err, "%s is missing; install the worker again", library);
    for (size_t i = 0; i < COUNT_OF(preload_folders); i++)
        if (move_folder(preload_folders[i], grants, &kept, err) < 0)
            return -1;
    EACH (path, kept)
        buffer_printf(&lines, "%s\n", *path);

    /* LD_PRELOAD cannot hold a space, and the search path can. */
    const bool by_name = strchr(library, ' ');
    AUTO_FREE char *longer = search && *search ? xasprintf("%s:%s", search, folder) : NULL;
    if (setenv(PRELOAD_ROOT_VARIABLE, root, 1) < 0 || set_shown(grants) < 0 ||
        setenv(PRELOAD_KEPT_VARIABLE, buffer_text(&lines), 1) < 0 ||
        setenv("LD_PRELOAD", by_name ? PRELOAD_LIBRARY : library, 1) < 0 ||
        (by_name && setenv("LD_LIBRARY_PATH", longer ? longer : folder, 1) < 0))
        return FAIL_ERRNO(err, "cannot set a variable");
    return 0;
}

pid_t enclosure_start(struct process_spec spec, const struct grants *grants, struct broker *broker,
                      struct error *err)
{
    struct entrance entrance = {spec.argv, landlock_make_rules(grants, err)};

    if (entrance.rules_fd < 0 || set_preload(grants, err) < 0)
        return -1;
    if (drop_capabilities() < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, entrance.sockets) < 0)
        return FAIL_ERRNO(err, "cannot confine %s", spec.argv[0]);
    spec.before_exec = enter;
    spec.context = &entrance;
    broker->grants = grants;

    const pid_t pid = process_start(&spec, err);
    broker->program = pid;
    /* The broker sets sizes for the program, and must outlive one that is past the limit. */
    (void)signal(SIGXFSZ, SIG_IGN);
    return pid < 0 || take_over(&entrance, broker, err) < 0 ? -1 : pid;
}
