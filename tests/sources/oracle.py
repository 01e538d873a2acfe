"""Judges packages with a source's own code, on the CPU: oracle.py SOURCE CHECKOUT.

For each folder named on its input it prints a status, from a fork of its own. Only what needs a GPU
is replaced: waiting for the device, and the timer, which here makes one call."""

import importlib
import json
import os
import pickle
import runpy
import sys
import traceback
import types
from pathlib import Path
from unittest import mock

import torch


def absent(*names):
    for name in names:
        sys.modules[name] = mock.MagicMock(name=name)


def in_a_fork(function, result_path):
    """Returns what the function returns, or None if it fails."""
    if not (child := os.fork()):
        try:
            result_path.write_bytes(pickle.dumps(function()))
        except BaseException:
            traceback.print_exc()
        os._exit(0)
    os.waitpid(child, 0)
    return pickle.loads(result_path.read_bytes()) if result_path.exists() else None


def first_failure(statuses):
    return next((status for status in statuses if status != "PASSED"), "PASSED")


def open_sol(checkout):
    sys.path.insert(0, str(checkout / "src"))
    absent("cupti")
    importlib.import_module("torch.utils.cpp_extension")
    cli, timing, io, config, driver = (
        importlib.import_module(f"sol_execbench.{name}")
        for name in (
            "cli.main",
            "core.bench.timing",
            "core.bench.io",
            "core.bench.config",
            "driver",
        )
    )

    def call_once(function, inputs, outputs, *_, **__):
        function(*io.ShiftingMemoryPoolAllocator(inputs, outputs, 1).get_unique_args())
        return 1.0

    timing.time_runnable = call_once

    def judge(folder, scratch):
        os.environ["FLASHINFER_TRACE_DIR"] = str(folder)
        workloads = cli._load_workloads(folder / "workload.jsonl")
        packager = driver.ProblemPackager(
            cli._load_definition(folder / "definition.json"),
            workloads,
            cli._load_solution(folder / "solution.json"),
            config.BenchmarkConfig(),
            scratch / "staging",
            keep_output_dir=True,
        )
        script = packager.execute()[-1]
        os.chdir(packager.output_dir)
        os.dup2(os.open(scratch / "traces", os.O_WRONLY | os.O_CREAT), 1)
        runpy.run_path(script, run_name="__main__")
        traces = [json.loads(line) for line in (scratch / "traces").read_text().splitlines()]
        assert len(traces) == len(workloads)
        print(*(trace["evaluation"]["log"] for trace in traces), file=sys.stderr)
        return first_failure(trace["evaluation"]["status"] for trace in traces)

    return judge


def open_flashinfer(checkout):
    def call_once(fn, input_args=(), **_):
        fn(*input_args)
        return [1.0]

    # Its top module would import its tools for serving and tracing too.
    top = sys.modules["flashinfer_bench"] = types.ModuleType("flashinfer_bench")
    top.__path__ = [str(checkout / "flashinfer_bench")]
    absent("flashinfer", "flashinfer.testing", "triton", "triton.testing")
    sys.modules["flashinfer.testing"].bench_gpu_time_with_cupti = call_once
    sys.modules["triton.testing"].do_bench = lambda fn, **_: call_once(fn)[0]
    torch.cuda.synchronize = torch.cuda.device = mock.MagicMock()
    data, compiler, config, evaluators = (
        importlib.import_module(f"flashinfer_bench.{name}")
        for name in ("data", "compile", "bench.config", "bench.evaluators")
    )
    del sys.modules["triton"]
    registry = (
        getattr(compiler, "get_builder_registry", None) or compiler.BuilderRegistry.get_instance
    )
    settings = getattr(config.BenchmarkConfig, "default", config.BenchmarkConfig)()

    def judge(folder, scratch):
        os.environ["FIB_CACHE_PATH"] = str(scratch / "cache")
        os.chdir(scratch)
        definition = data.load_json_file(data.Definition, folder / "definition.json")
        solution = data.load_json_file(data.Solution, folder / "solution.json")
        traces = data.load_jsonl_file(data.Trace, folder / "workload.jsonl")
        evaluator = evaluators.resolve_evaluator(definition)
        resolved = getattr(settings, "resolve_eval_config", lambda _: settings)(definition)

        # The reference runs in another process than the solution.
        baselines = [
            evaluator.build_baseline(definition, trace.workload, resolved, "cpu", folder)
            for trace in traces
            if trace.definition == definition.name
        ]

        def evaluate():
            runnable = registry().build(definition, solution)
            return first_failure(
                evaluator.evaluate(
                    definition, runnable, one.inputs, one.outputs, 1.0, resolved, "", "cpu"
                ).status.value
                for one in baselines
            )

        return in_a_fork(evaluate, scratch / "evaluated")

    return judge


def main(source, checkout):
    torch.set_num_threads(1)
    judge = (open_sol if source == "sol-execbench" else open_flashinfer)(Path(checkout).resolve())
    print("ready", flush=True)
    for line in sys.stdin:
        folder = Path(line.rstrip("\n"))
        scratch = folder.with_name(folder.name + "-at-source")
        scratch.mkdir()

        def logged(folder=folder, scratch=scratch):
            log = os.open(scratch / "log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
            os.dup2(log, 1)
            os.dup2(log, 2)
            return judge(folder, scratch)

        print(in_a_fork(logged, scratch / "status") or "EXCEPTION", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
