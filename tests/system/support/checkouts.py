"""Checkouts of our own in the published layouts, with records shaped as KernelIndex shapes them."""

import json
import os
import subprocess

from samples import bundle, digest, manifest, operation, sha256

PYTORCH_28 = {"framework": {"name": "pytorch", "version": "2.8.0+cu128"}}
VECTOR = {"shape": ["N"], "dtype": "float32"}
RANDOM = {"type": "random"}
SOLUTION = "import torch\n\ndef run(x):\n    return x + x\n"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def commit(root, date="2026-01-01T00:00:00Z"):
    def git(*arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        environment = {**os.environ, "GIT_COMMITTER_DATE": date}
        return subprocess.check_output([*command, *arguments], cwd=root, env=environment, text=True)

    git("init", "-q")
    git("add", ".")
    git("commit", "--allow-empty", "-qm", "a change")
    return git("rev-parse", "HEAD").strip()


def merged(*bundles):
    return {key: [item for each in bundles for item in each[key]] for key in bundles[0]}


def with_workload(published, kind, spec):
    spec = {"operationSpecDigest": digest(operation()), "correctness": {"comparator": "c"}, **spec}
    published["workloads"] = [manifest(kind, "workload", spec)]
    published["runs"][0]["run"]["spec"]["workloadDigest"] = digest(published["workloads"][0])
    return published


def lfs_pointer(content):
    return f"version https://git-lfs.github.com/spec/v1\noid {sha256(content)}\nsize 5000000\n"


def from_file(name):
    return {"type": "safetensors", "path": f"./blob/{name}.safetensors", "tensor_key": "x"}


def write_definition(root, name, cases, workloads="workloads", **line):
    """y = 2x. `cases` maps a uuid to its size and its input."""
    definition = {
        "name": name,
        "op_type": "scale",
        "tags": [],
        "axes": {"N": {"type": "var"}},
        "inputs": {"X": VECTOR},
        "outputs": {"Y": VECTOR},
        "reference": "def run(x):\n    return 2 * x\n",
    }
    cases = [
        {"uuid": uuid, "axes": {"N": size}, "inputs": {"X": given}, **line}
        for uuid, (size, given) in cases.items()
    ]
    lines = "".join(json.dumps({"definition": name, "workload": case}) + "\n" for case in cases)
    write(root / f"definitions/scale/{name}.json", definition)
    write(root / f"{workloads}/scale/{name}.jsonl", lines)


def write_solution(root, definition, source=SOLUTION, name="mine", **others):
    solution = {
        "name": f"{name}_{definition}",
        "definition": definition,
        "spec": {"language": "python", "entry_point": "main.py::run"},
        "sources": [
            {"path": f"{path}.py", "content": text}
            for path, text in {"main": source, **others}.items()
        ],
    }
    return write(root / f"solutions/baseline/scale/{definition}/{name}.json", solution)


def trace(definition, uuid, size=64, generator="random", source=SOLUTION, **options):
    published = bundle(
        f"{definition}-{uuid[:8]}",
        source=source,
        harness=("flashinfer-bench", "any"),
        software=PYTORCH_28,
        sourceNative={"source": "flashinfer-bench", "benchmark": definition},
        **options,
    )
    tensor = {"shape": [size], "dtype": "fp32", "data": {"generator": generator}}
    return with_workload(published, "WorkloadCase", {"axes": {"n": size}, "tensors": {"x": tensor}})


def write_task(root, name="trimul", benchmarks=({"N": 64, "seed": 1},), ranking="geom", note=""):
    task = {
        "lang": "py",
        "files": [
            {"name": "submission.py", "source": "@SUBMISSION@"},
            {"name": "reference.py", "source": "reference.py"},
            {"name": "utils.py", "source": "../utils.py"},
        ],
        "benchmarks": benchmarks,
        "ranking_by": ranking,
    }
    folder = root / f"problems/set/{name}_py"
    write(
        root / f"problems/{name}.yaml",
        {"problems": [{"directory": f"set/{name}_py", "name": name}]},
    )
    write(folder / "task.yml", task)
    write(folder / "reference.py", "from utils import check_implementation, generate_input\n")
    write(folder.parent / "utils.py", f"# {note}\n")
    return folder


def committed_task(root, *arguments, **options):
    """In a history that reaches back before any record."""
    folder = write_task(root, *arguments, **options)
    commit(root, "2025-01-01T00:00:00Z")
    return folder


def submission(
    name, date="2026-02-01T00:00:00Z", task="trimul", cases=None, source=SOLUTION, **options
):
    """`cases` maps an id to its axes."""
    published = bundle(
        name,
        source=source,
        harness=("reference-kernels eval.py", "any"),
        observedAt=date,
        sourceNative={"source": "gpumode-kernelbot", "benchmark": task},
        **options,
    )
    cases = cases or {"0": {"n": 64, "seed": 1}}
    suite = {
        "cases": [{"externalId": key, "axes": axes} for key, axes in cases.items()],
        "aggregation": {"metric": "score", "statistic": "unspecified"},
    }
    return with_workload(published, "WorkloadSuite", suite)


def store_source(site, source=SOLUTION):
    """What `fetch sources` leaves behind."""
    content = source.encode()
    site.sql("INSERT INTO reprise_data.blob VALUES (%s, %s)", sha256(content), content)


def unbound(report):
    return {entry["cause"]: entry["records"] for entry in report["unbound"]}
