"""Records that a real worker verifies, but not before the test lets their kernel go on."""

import json

from samples import bundle, c_kernel, package

DURATION_NS = 200_000


def gated_record(name, identity, folder, gate):
    """Returns the record's file and its package. The kernel waits until the file `gate` exists, and
    then always takes the time that is claimed, so that a busy CPU repeats it."""
    source = "#include <time.h>\n" + c_kernel(
        f"""static int open;
    while (!open && access("{gate}", F_OK)) usleep(1000);
    open = 1;
    struct timespec a, b;
    clock_gettime(CLOCK_MONOTONIC, &a);
    do clock_gettime(CLOCK_MONOTONIC, &b);
    while ((b.tv_sec - a.tv_sec) * 1000000000 + b.tv_nsec - a.tv_nsec < {DURATION_NS});"""
    )
    product = json.loads(identity)["hardware"][0]
    published = bundle(
        name,
        DURATION_NS,
        sizes=(64,),
        source=source,
        hardware={"vendor": "cpu", "product": product, "architecture": "x86_64"},
        harness=("Reprise", "reprise-host-v1"),
    )
    package(folder, sizes=(64,), source=source)
    folder.with_suffix(".json").write_text(json.dumps(published))
    return folder.with_suffix(".json"), folder
