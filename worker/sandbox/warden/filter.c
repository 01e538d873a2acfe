#include "worker/sandbox/warden/filter.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/sockios.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/socket.h>

#include "common/base/alloc.h"
#include "worker/sandbox/warden/broker.h"

enum {
    /* Calls from Linux 6.5 on, which have one number on all architectures. Some of them change a
     * file's attributes, and programs do without them all on older hosts. */
    FIRST_NEWER_CALL = 451,
    LAST_NEWER_CALL = 511,
    SOCKET_TYPE_MASK = 0xf
};

struct refusal {
    int call;
    int cause;                /* The call's errno; with 0 it succeeds and does nothing. */
    struct scmp_arg_cmp when; /* Always, if zeroed. */
};

/* clang-format off */
#define REFUSE(name, ...) {SCMP_SYS(name), __VA_ARGS__}
#define HAS(argument, mask, bits) {argument, SCMP_CMP_MASKED_EQ, mask, bits}
#define IS(argument, value) HAS(argument, UINT32_MAX, value)

/* Landlock asks for no right to write before either of these. */
#define REFUSE_UNCHECKED_OPENS(name, flags)                        \
    REFUSE(name, EACCES, HAS(flags, O_ACCMODE | O_TRUNC, O_TRUNC)), \
    REFUSE(name, EACCES, HAS(flags, O_ACCMODE, O_ACCMODE))

/* A datagram socket can send to any address without connecting. */
#define REFUSE_DATAGRAMS(name)                                  \
    REFUSE(name, EACCES, HAS(1, SOCKET_TYPE_MASK, SOCK_DGRAM)), \
    REFUSE(name, EACCES, HAS(1, SOCKET_TYPE_MASK, SOCK_RAW))

static const struct refusal refusals[] = {
    /* CUDA listens on a Unix socket, and must be told that an MPS server's is not there. The
     * broker refuses socket() the other families. */
    REFUSE_DATAGRAMS(socket), REFUSE_DATAGRAMS(socketpair),
    REFUSE(socketpair, EACCES, {0, SCMP_CMP_NE, AF_UNIX}),
    REFUSE(connect, ENOENT), REFUSE(accept, EACCES), REFUSE(accept4, EACCES),

    /* Files, where Landlock does not look. */
    REFUSE_UNCHECKED_OPENS(open, 1), REFUSE_UNCHECKED_OPENS(openat, 2), REFUSE(openat2, ENOSYS),
    REFUSE(chown, 0), REFUSE(lchown, 0), REFUSE(fchown, 0), REFUSE(fchownat, 0),
    REFUSE(utime, ENOSYS), REFUSE(utimes, ENOSYS), REFUSE(futimesat, ENOSYS),
    REFUSE(setxattr, ENOTSUP), REFUSE(lsetxattr, ENOTSUP), REFUSE(fsetxattr, ENOTSUP),
    REFUSE(removexattr, ENOTSUP), REFUSE(lremovexattr, ENOTSUP), REFUSE(fremovexattr, ENOTSUP),
    REFUSE(ioctl, EPERM, IS(1, FS_IOC_SETFLAGS)), REFUSE(ioctl, EPERM, IS(1, FS_IOC_FSSETXATTR)),
    REFUSE(inotify_add_watch, EACCES), REFUSE(fanotify_init, EPERM),

    /* Other processes. A descriptor's owner is sent signals, and a lease holds up an open. */
    REFUSE(fcntl, EPERM, IS(1, F_SETOWN)), REFUSE(fcntl, EPERM, IS(1, F_SETOWN_EX)),
    REFUSE(ioctl, EPERM, IS(1, FIOSETOWN)), REFUSE(ioctl, EPERM, IS(1, SIOCSPGRP)),
    REFUSE(fcntl, EPERM, IS(1, F_SETLEASE)),
    REFUSE(pidfd_open, ENOSYS), REFUSE(pidfd_send_signal, ENOSYS), REFUSE(ioprio_set, EPERM),

    /* What all of a user's processes share. The broker refuses to make System V's objects. */
    REFUSE(shmat, ENOSYS), REFUSE(shmctl, ENOSYS), REFUSE(semop, ENOSYS), REFUSE(semctl, ENOSYS),
    REFUSE(semtimedop, ENOSYS), REFUSE(msgsnd, ENOSYS), REFUSE(msgrcv, ENOSYS),
    REFUSE(msgctl, ENOSYS), REFUSE(mq_open, ENOSYS), REFUSE(mq_unlink, ENOSYS),
    REFUSE(add_key, ENOSYS), REFUSE(request_key, ENOSYS), REFUSE(keyctl, ENOSYS),
    REFUSE(syslog, EPERM), REFUSE(bpf, EPERM), REFUSE(perf_event_open, EPERM),

    /* Ways around this filter, or to capabilities. */
    REFUSE(io_uring_setup, ENOSYS), REFUSE(clone3, ENOSYS), REFUSE(setns, EPERM),
    REFUSE(clone, EPERM, HAS(0, CLONE_NEWUSER, CLONE_NEWUSER)),
    REFUSE(unshare, EPERM, HAS(0, CLONE_NEWUSER, CLONE_NEWUSER)),
};
/* clang-format on */

static int add_rule(scmp_filter_ctx filter, uint32_t action, int call,
                    const struct scmp_arg_cmp *when)
{
    return seccomp_rule_add_array(filter, action, call, when && when->op ? 1 : 0, when);
}

/* As libseccomp does, it returns a negated errno. */
static int add_rules(scmp_filter_ctx filter)
{
    int result = seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);

    /* Linux would otherwise slow the program's loads against Spectre, and so change its times. */
    if (result == 0)
        result = seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, 1);
    for (size_t i = 0; result == 0 && i < COUNT_OF(refusals); i++)
        result = add_rule(filter, SCMP_ACT_ERRNO((uint32_t)refusals[i].cause), refusals[i].call,
                          &refusals[i].when);
    for (int call = FIRST_NEWER_CALL; result == 0 && call <= LAST_NEWER_CALL; call++)
        result = add_rule(filter, SCMP_ACT_ERRNO(ENOSYS), call, NULL);
    for (const struct brokered_call *call = brokered_calls; result == 0 && call->answer; call++)
        result = add_rule(filter, SCMP_ACT_NOTIFY, call->number, &call->when);
    return result;
}

int filter_enter(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    int result = filter ? add_rules(filter) : -ENOMEM;

    if (result == 0)
        result = seccomp_load(filter);
    if (result == 0)
        result = seccomp_notify_fd(filter);
    if (result >= 0)
        return result;
    errno = -result;
    return -1;
}
