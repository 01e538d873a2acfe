"""What a build tells the sandbox's warden, as worker/sandbox/warden/warden.h has it."""

import contextlib
import os

PACKAGE_BEGINS = -7001


def tell_package_begins() -> None:
    """What the environment was refused so far is not the package's doing."""
    with contextlib.suppress(OSError):
        os.open("", os.O_PATH, dir_fd=PACKAGE_BEGINS)
