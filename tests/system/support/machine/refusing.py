"""Runs a program under a seccomp filter such as a rented container has."""

import ctypes
import errno
import os
import sys

ALLOW, FAIL_WITH, MASKED_EQUAL = 0x7FFF0000, 0x00050000, 7
NAMESPACES = [0x00020000, *(1 << bit for bit in range(25, 31))]
RULES = {
    "namespaces": [
        *((call, errno.EPERM, flag) for call in ("clone", "unshare") for flag in NAMESPACES),
        *((call, errno.EPERM, 0) for call in ("setns", "mount", "pivot_root")),
        ("clone3", errno.ENOSYS, 0),
    ],
    "landlock": [("landlock_create_ruleset", errno.ENOSYS, 0)],
}


class Comparison(ctypes.Structure):
    _fields_ = (
        ("argument", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("mask", ctypes.c_uint64),
        ("bits", ctypes.c_uint64),
    )


def refusing(*names):
    """The words that go before the program's."""
    return [sys.executable, "-I", __file__, ",".join(names)]


def main(names, *argv):
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(seccomp.seccomp_init(ALLOW))
    for name in names.split(","):
        for call, cause, flag in RULES[name]:
            number = seccomp.seccomp_syscall_resolve_name(call.encode())
            when = ctypes.byref(Comparison(0, MASKED_EQUAL, flag, flag))
            assert not seccomp.seccomp_rule_add_array(
                context, FAIL_WITH | cause, number, int(flag > 0), when
            )
    assert not seccomp.seccomp_load(context)
    os.execvp(argv[0], argv)


if __name__ == "__main__":
    main(*sys.argv[1:])
