"""Tells in the job's log that something was compiled, and whether the process had the device."""

import os


def tell(what):
    has_device = os.environ.get("CUDA_VISIBLE_DEVICES") != ""
    print(f"compiled {what} {'with the device' if has_device else 'ahead'}")
