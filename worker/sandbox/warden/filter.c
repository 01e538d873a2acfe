#include "worker/sandbox/warden/filter.h"

#include <errno.h>
#include <sched.h>
#include <seccomp.h>

#include "common/base/alloc.h"
#include "worker/sandbox/warden/broker.h"

enum {
    /* Calls from Linux 6.5 on, which have one number on all architectures. Some of them change a
     * file's attributes, and programs do without them all on older hosts. */
    FIRST_NEWER_CALL = 451,
    LAST_NEWER_CALL = 511
};

struct refusal {
    int call;
    int cause;                /* The call's errno; with 0 it succeeds and does nothing. */
    struct scmp_arg_cmp when; /* Always, if zeroed. */
};

/* clang-format off */
#define REFUSE(name, ...) {SCMP_SYS(name), __VA_ARGS__}
#define HAS(argument, mask, bits) {argument, SCMP_CMP_MASKED_EQ, mask, bits}

/* Programs do without these, or lack them inside bubblewrap too. The broker refuses the others,
 * and notes it. */
static const struct refusal refusals[] = {
    /* Files, where Landlock does not look. */
    REFUSE(fanotify_init, EPERM),
    REFUSE(chown, 0), REFUSE(lchown, 0), REFUSE(fchown, 0), REFUSE(fchownat, 0),
    REFUSE(setxattr, ENOTSUP), REFUSE(lsetxattr, ENOTSUP), REFUSE(fsetxattr, ENOTSUP),
    REFUSE(removexattr, ENOTSUP), REFUSE(lremovexattr, ENOTSUP), REFUSE(fremovexattr, ENOTSUP),

    /* What all of a user's processes share. The broker refuses to make System V's objects. */
    REFUSE(shmat, ENOSYS), REFUSE(shmctl, ENOSYS), REFUSE(semop, ENOSYS), REFUSE(semctl, ENOSYS),
    REFUSE(semtimedop, ENOSYS), REFUSE(msgsnd, ENOSYS), REFUSE(msgrcv, ENOSYS),
    REFUSE(msgctl, ENOSYS), REFUSE(mq_unlink, ENOSYS), REFUSE(syslog, EPERM), REFUSE(bpf, EPERM),

    /* Ways around this filter, or to capabilities. */
    REFUSE(clone3, ENOSYS), REFUSE(setns, EPERM),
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
static int add_rules(scmp_filter_ctx filter, const void *first_argv)
{
    const struct scmp_arg_cmp is_later = {1, SCMP_CMP_NE, (uintptr_t)first_argv};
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
        result = add_rule(filter, SCMP_ACT_NOTIFY, call->number,
                          call->number == SCMP_SYS(execve) ? &is_later : &call->when);
    return result;
}

int filter_enter(const void *first_argv)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    int result = filter ? add_rules(filter, first_argv) : -ENOMEM;

    if (result == 0)
        result = seccomp_load(filter);
    if (result == 0)
        result = seccomp_notify_fd(filter);
    if (result >= 0)
        return result;
    errno = -result;
    return -1;
}
