"""Makes the test data of a release: what its programs leave behind after a short history.

The worker is real, and runs on the stand-in GPU, so its times say nothing about any GPU.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg

sys.path.append(str(Path(__file__).resolve().parents[1] / "system/support"))
from exports import answer  # noqa: E402
from harness import Site, run, wait_for, write_json  # noqa: E402
from samples import B200, bundle, locked_b200, package, run_digest  # noqa: E402
from standin import StandIn  # noqa: E402

KERNEL = """/* Doubles x in 200 µs on the stand-in GPU. */
#include <cuda.h>
#include <reprise/kernel.h>
REPRISE_KERNEL int run(const DLTensor *in, const DLTensor *out, void *stream)
{
    static CUmodule module;
    static CUfunction kernel;
    uint64_t span_ns = 200000;
    void *parameters[] = {(void *)&in->data, (void *)&out->data, in->shape, &span_ns};

    if (!kernel && (cuModuleLoadData(&module, ".entry") ||
                    cuModuleGetFunction(&kernel, module, "test_double")))
        return 1;
    return cuLaunchKernel(kernel, 1, 1, 1, 256, 1, 1, 0, stream, parameters, NULL);
}
"""


def flashinfer(name, timer, claim_ns=200_000):
    """A mean of CUPTI's medians is a whole number of sixths of a nanosecond."""
    latency_ms = claim_ns / 1e6 + (0 if timer == "cupti" else 2.98e-9)
    return bundle(
        name,
        claim_ns,
        source=KERNEL,
        harness=("flashinfer-bench", "any"),
        observedAt="2025-10-20T00:00:00Z" if timer == "october" else "2026-03-28T00:00:00Z",
        sourceNative={"source": "flashinfer-bench", "metrics": {"latency_ms": latency_ms}},
    )


def standin_package(folder):
    """The stand-in for nvcc compiles C alone."""
    package(folder, source=KERNEL)
    (folder / "kernel.cu").rename(folder / "kernel.c")
    solution = json.loads((folder / "solution.json").read_text().replace("kernel.cu", "kernel.c"))
    solution["spec"]["compile_options"] = {"cuda_cflags": ["--cudart=none"], "ld_flags": ["-lcuda"]}
    write_json(folder / "solution.json", solution)
    return folder


def enqueue(site, campaign, names, *options):
    site.cli("enqueue", campaign, *(f"--record={name}" for name in names), *options)


def pose_history(site):
    """SOL-ExecBench records, with what a healthy worker would not give."""
    health = {"sm_mhz": [1500, 1500], "memory_mhz": [3996, 3996]}
    outcomes = {
        "good": {},
        "slow": {"ns": 12_000},
        "voided": {"status": "incorrect_numerical", "detail": "y[3] is 1"},
        "braked": {"health": health | {"throttle_reasons": 0x80}},
        "capped": {"health": health | {"sm_mhz": [1492, 1500], "throttle_reasons": 0x04}},
    }
    published = {name: bundle(name) for name in outcomes}
    site.publish(*published.values(), bundle("vouched", source=None))
    folder = package(site.folder / "posed")
    site.cli("package", "add", folder, "--for", "vouched", "--vouch", "from its author")
    poser = site.pose("poser", locked_b200())
    enqueue(site, "posed", [*outcomes, "vouched"])
    answer(poser, poser.take_job(), {run_digest(published[n]): outcomes[n] for n in outcomes})
    answer(poser, poser.take_job(), {run_digest(published["slow"]): outcomes["slow"]})
    (veto,) = site.column("SELECT id FROM reprise.reruns WHERE verdict = 'incorrect'")
    site.cli("void", veto, "--reason", "a test of voids")
    poser.send("bye")
    return poser.identity()


def real_history(site, folder, coordinator):
    """It ends with a result in the spool, and with jobs that no coordinator has seen."""
    stages = {"done": [], "spooled": [], "queued": []}
    for stage, names in stages.items():
        for timer in ("cupti", "events", "october"):
            names.append(f"{stage}-{timer}")
            site.publish(flashinfer(names[-1], timer))
    site.publish(flashinfer("refuted-events", "events", 260_000))
    site.cli("package", "add", standin_package(site.folder / "real"))
    identity = run(
        *("reprise-worker", "init", "--dir", folder, "--name", "gpu", "--device", "cuda"),
        *("--coordinator", site.endpoint, f"--coordinator-key={site.key}", "--metrics", "off"),
    ).stdout
    site.cli("workers", "approve", "-", input=identity)
    worker = site.start("reprise-worker", "run", "--dir", folder)
    site.cli("enqueue", "done", *(f"--record={n}" for n in [*stages["done"], "refuted-events"]))
    site.cli("status", "done", "--watch", status=(0, 1, 3))
    wait_for(lambda: not list(folder.glob("spool/*")), "the acknowledgements")
    with psycopg.connect(site.url) as connection:
        connection.execute("LOCK reprise_data.rerun IN SHARE MODE")
        enqueue(site, "spooled", stages["spooled"][:2])
        wait_for(lambda: list(folder.glob("spool/[!.]*")), "a result in the spool")
        coordinator.kill()
        # Its last transaction is with the server, and would go on.
        connection.execute(
            "SELECT pg_terminate_backend(backend_pid, 9000) FROM reprise_data.leader"
        )
    worker.stop()
    enqueue(site, "queued", stages["queued"])
    return json.loads(identity)


def make(url, top, scratch):
    site = Site(url, scratch, scratch)
    site.endpoint = "ipc://@reprise-release"
    site.cli("migrate")
    coordinator = site.start_coordinator()
    try:
        keys = [pose_history(site), real_history(site, top / "worker", coordinator)]
    finally:
        site.close()
    write_json(top / "keys.json", keys)
    shutil.copy(site.key_file, top)
    records = [f"--record={name}" for name in site.column("SELECT name FROM reprise.records")]
    site.cli("export", *records, "--out", top / "export", "--with-source")
    subprocess.run(["pg_dump", "--no-owner", "--file", top / "database.sql", url], check=True)


def main(output):
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        scratch = Path(name)
        top = scratch / "release"
        top.mkdir()
        standin = StandIn(scratch / "standin")
        standin.configure(name=B200)
        os.environ.update(standin.env, XDG_CACHE_HOME=name, XDG_STATE_HOME=name)
        local = ("--dir", scratch / "local")
        run("reprise", "local", "up", *local, "--workers", "0")
        try:
            url = json.loads(run("reprise", "local", "env", *local, "--json").stdout)
            url = url["REPRISE_DATABASE_URL"]
            subprocess.run(["psql", "-qc", "CREATE DATABASE released", url], check=True)
            make(url.replace("/reprise?", "/released?"), top, scratch)
        finally:
            run("reprise", "local", "down", *local)
        # What was compiled there belongs to the machine that made it.
        shutil.rmtree(top / "worker/cache/builds")
        tar = ["tar", "--sort=name", "--owner=0", "--group=0", "--numeric-owner", "-C", top]
        subprocess.run([*tar, "-czf", Path(output).resolve(), "."], check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
