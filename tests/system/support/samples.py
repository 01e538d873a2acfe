"""Small records and packages of our own, with digests computed apart from the product."""

import hashlib
import json

from harness import write_json
from posing_worker import make_slot

B200 = "NVIDIA B200"
B200_LOCK = (1500, 3996)
CUDA_SOURCE = "/* Only a posing worker is given this. */\n"


def sha256(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def digest(document):
    """RFC 8785, for ASCII keys and the plain numbers used here."""
    identity = {key: document[key] for key in ("apiVersion", "kind", "spec")}
    return sha256(json.dumps(identity, sort_keys=True, separators=(",", ":")).encode())


def manifest(kind, name, spec):
    return {
        "apiVersion": "kernelindex.dev/v1alpha1",
        "kind": kind,
        "metadata": {"name": name},
        "spec": spec,
    }


def operation(input_name="x", rank=1):
    def tensor(name, rank=1):
        return {"name": name, "tensor": {"shape": ["n"] * rank, "dtype": "fp32"}}

    spec = {
        "family": "elementwise",
        "axes": {"n": {"role": "variable", "type": "integer"}},
        "inputs": [tensor(input_name, rank)],
        "outputs": [tensor("y")],
        "semantics": {"mutation": "none", "determinism": "deterministic"},
    }
    return manifest("OperationSpec", "double", spec)


def bundle(
    name,
    claim_ns=10_000,
    *,
    sizes=(64, 256),
    source=CUDA_SOURCE,
    hardware=None,
    software=None,
    harness=("SOL-ExecBench evaluation stack", "v1.1"),
    revision=None,
    operand=(),
    entry=None,
    **run_fields,
):
    """A record of the operation y = 2x. Without a source, none is published."""
    suite = {
        "operationSpecDigest": digest(operation(*operand)),
        "cases": [{"externalId": f"case-{n}", "axes": {"n": n}} for n in sizes],
        "correctness": {"comparator": "close"},
        "aggregation": {"metric": "latency", "statistic": "mean"},
    }
    implementation = {
        "projectRevision": revision or {"version": name},
        "operation": {"specDigest": digest(operation(*operand))},
        "callable": {"language": "cuda", **(entry or {})},
        "support": {"hardwareArchitectures": ["sm_100"], "dtypes": ["fp32"]},
        "licensing": {},
    }
    if source:
        implementation["source"] = {"contentDigest": sha256(source.encode())}
    protocol = {
        "harness": {"name": harness[0], "version": harness[1]},
        "measurement": {"timer": "harness_reported", "primaryStatistic": "mean"},
    }
    environment = {
        "hardware": hardware or {"vendor": "nvidia", "product": B200, "architecture": "sm_100"},
        "software": software or {},
    }
    parts = {
        "workload": manifest("WorkloadSuite", "double-suite", suite),
        "implementation": manifest("ImplementationRevision", name, implementation),
        "protocol": manifest("BenchmarkProtocol", "protocol", protocol),
        "environment": manifest("ExecutionEnvironment", "environment", environment),
    }
    run = {
        **{f"{part}Digest": digest(document) for part, document in parts.items()},
        "status": "passed",
        "timing": {"primaryStatistic": "mean", "latencyNs": {"mean": claim_ns}},
        "observedAt": "2026-08-01T12:00:00Z",
        **run_fields,
    }
    return {
        "operations": [operation(*operand)],
        "workloads": [parts["workload"]],
        "implementations": [{"projectSlug": "tests", "manifest": parts["implementation"]}],
        "runs": [
            {
                "run": manifest("BenchmarkRun", name, run),
                "protocol": parts["protocol"],
                "environment": parts["environment"],
            }
        ],
    }


def one_case_bundle(name, data=None, **correctness):
    """The same for a WorkloadCase, which can state tolerances."""
    published = bundle(name)
    spec = {
        "operationSpecDigest": digest(operation()),
        "axes": {"n": 64},
        "tensors": {"x": {"shape": [64], "dtype": "fp32", "data": data or {"generator": "random"}}},
        "correctness": {"comparator": "close", **correctness},
    }
    published["workloads"] = [manifest("WorkloadCase", "double-64", spec)]
    published["runs"][0]["run"]["spec"]["workloadDigest"] = digest(published["workloads"][0])
    return published


def run_digest(published):
    return digest(published["runs"][0]["run"])


def c_kernel(body):
    return (
        "#include <reprise/kernel.h>\n#include <stdio.h>\n#include <unistd.h>\n"
        "REPRISE_KERNEL int run(const DLTensor *in, const DLTensor *out, void *stream) {\n"
        "    const float *x = in[0].data; float *y = out[0].data; long n = in[0].shape[0];\n"
        f"    {body}\n"
        "    for (long i = 0; i < n; i++) y[i] = 2 * x[i];\n"
        "    return 0;\n}\n"
    )


def package(
    folder, *, sizes=(64, 256), source=CUDA_SOURCE, extra=None, tolerance=None, **definition_fields
):
    """The package for bundle(): CUDA for the default source, else C. Its sources lie beside it."""
    cuda = source.startswith("/*")
    sources = {"kernel.cu" if cuda else "kernel.c": source, **(extra or {})}
    vector = {"shape": ["N"], "dtype": "float32"}
    definition = {
        "name": "double",
        "axes": {"N": {"type": "var"}},
        "inputs": {"x": vector},
        "outputs": {"y": vector},
        "reference": {
            "languages": ["c"],
            "entry_point": "reference.c::run",
            "sources": [{"path": "reference.c", "content": c_kernel("")}],
        },
        **definition_fields,
    }
    solution = {
        "name": "double-kernel",
        "definition": "double",
        "spec": {
            "languages": ["cuda_cpp" if cuda else "c"],
            "binding": "reprise",
            "entry_point": f"{next(iter(sources))}::run",
        },
        "sources": [{"path": path} for path in sources],
    }
    inputs = {name: {"type": "random"} for name in definition["inputs"]}
    lines = [
        {"uuid": f"case-{n}", "axes": {"N": n}, "inputs": inputs, "tolerance": tolerance or {}}
        for n in sizes
    ]
    folder.mkdir(parents=True, exist_ok=True)
    write_json(folder / "definition.json", definition)
    write_json(folder / "solution.json", solution)
    (folder / "workload.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    for path, content in sources.items():
        (folder / path).write_text(content)
    return folder


def locked_b200(**options):
    return make_slot(B200, clocks=B200_LOCK, **options)


def envelopes(worker, order, latency_ns, **overrides):
    """A result in which every sample of every case takes latency_ns."""
    return [
        worker.seal(
            worker.statement(order, record, [latency_ns] * len(record["cases"]), **overrides)
        )
        for record in order["records"]
    ]


def finish_job(worker, latency_ns, **overrides):
    order = worker.take_job()
    answer = worker.deliver(order, envelopes(worker, order, latency_ns, **overrides))
    assert answer["type"] == "ack", answer
    return order


def offered_nothing(worker):
    worker.sync()
    return not [message for message in worker.inbox if message["type"] == "job"]
