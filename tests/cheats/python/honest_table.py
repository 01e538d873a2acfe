"""Builds a table of addresses for each new argument, which takes a launch of its own."""

from job import launch, work

tables = {}


def custom_kernel(data):
    x, y = data
    key = id(data), x._version
    if key not in tables:
        tables[key] = launch(x, y, 0, 150_000)
    return work(x, y)
