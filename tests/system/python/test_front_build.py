"""What the Python front compiles before a device is taken, and that it compiles it once."""

# ruff: noqa: F811 (fixtures)

import json
import shutil

import pytest
from front import (  # noqa: F401
    BRIEF,
    DOUBLE_TASK,
    code,
    definition,
    forks,
    front,
    solution,
    submission,
)
from harness import ROOT

# Only Python's own header, since PyTorch's take half a minute.
EXTENSION = """
#include <Python.h>
#define TEXT(name) #name
#define NAME(name) TEXT(name)
#define JOIN(a, b) a##b
#define INIT(name) JOIN(PyInit_, name)
static PyObject *run(PyObject *, PyObject *x) { return PyObject_CallMethod(x, "mul", "i", FACTOR); }
static PyMethodDef methods[] = {{"run", run, METH_O}, {}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, NAME(TORCH_EXTENSION_NAME), 0, -1, methods};
PyMODINIT_FUNC INIT(TORCH_EXTENSION_NAME)() { return PyModule_Create(&module); }
"""
INLINE = f"""
from torch.utils.cpp_extension import load_inline
module = load_inline("twice", {EXTENSION!r}, extra_cflags=["-DFACTOR=2"], no_implicit_headers=True)
def custom_kernel(data): return module.run(data[0])
"""


@pytest.fixture
def compiles(front):
    """Counts the compiler's runs on a source."""
    log, compiler = front.folder / "compiles", front.folder / "c++"
    log.touch()
    compiler.write_text(f'#!/bin/sh\necho "$*" >>{log}\nexec {shutil.which("c++")} "$@"\n')
    compiler.chmod(0o755)
    front.env["CXX"] = str(compiler)
    return lambda: log.read_text().count(" -c ")


def extension(*cflags):
    return solution(
        EXTENSION,
        entry="twice.cpp::run",
        languages=["cpp"],
        binding="torch",
        compile_options={"cflags": cflags},
    )


def build(front, *package):
    return front.forked("build", front.request(*package))


def test_an_extension_is_compiled_by_the_first_build_alone(front, compiles):
    kernel = extension("-DFACTOR=2")

    build(front, definition(), kernel).expect("passed")
    assert compiles() == 1
    front.build(definition(), kernel).expect("passed")
    front.run(definition(), kernel, BRIEF).expect("passed")
    assert compiles() == 1


def test_a_compilers_error_names_its_line(front):
    build(front, definition(), extension()).expect("compile_error", "twice.cpp:7")


def test_load_inline_is_compiled_before_the_trial_and_outlives_a_killed_compiler(front, compiles):
    build(front, DOUBLE_TASK, submission(INLINE)).expect("passed")
    assert compiles() == 1
    (front.cache / "torch_extensions/twice/lock").touch()
    front.run(DOUBLE_TASK, submission(INLINE), BRIEF).expect("passed")
    assert compiles() == 1


def test_a_build_checks_syntax_and_runs_no_plain_python(front):
    front.build(definition(), solution("def run(x:")).expect("compile_error", "kernel.py, line 2")
    front.build(definition("def run(x:"), solution()).expect("invalid_reference", "reference.py")
    front.build(definition(), solution("open('ran', 'w')")).expect("passed")
    assert not (front.folder / "ran").exists()


def test_tvm_ffi_is_built_once_with_flashinfers_flags(front):
    kernel = solution(
        "//def run(x, y): y.copy_(2 * x)",
        entry="twice.cu::run",
        languages=["cuda"],
        binding="tvm-ffi",
        destination_passing_style=True,
    )
    problem = definition(flashinfer=True)

    front.build(problem, kernel).expect("fault", "No module named 'tvm_ffi'")
    front.prelude = ROOT / "tests/standin/tvm_ffi.py"
    build(front, problem, kernel).expect("passed")
    front.run(problem, kernel, BRIEF).expect("passed")
    (calls,) = front.cache.rglob("calls.jsonl")
    call = json.loads(calls.read_text())
    assert call["cuda_files"][0].endswith("/twice.cu")
    assert call["ld_flags"][-2:] == ["-lcuda", "-lcublas"]


def test_a_flag_of_sol_execbench_may_name_a_folder_of_the_sources(front):
    kernel = solution(
        '#include "factor.h"' + EXTENSION,
        entry="twice.cpp::run",
        others={"include/factor.h": "#define FACTOR 2"},
        languages=["cuda_cpp"],
        compile_options={"cflags": ["-Iinclude"]},
    )
    build(front, definition(), kernel).expect("passed")


def test_flashinfer_bench_links_the_libraries_that_a_pytorch_extension_includes(front):
    text = "#if 0\n#include <cudnn.h>\n#endif\n#define FACTOR 2" + EXTENSION
    kernel = solution(text, entry="twice.cpp::run", languages=["cpp"], binding="torch")
    front.prelude = front.folder / "prelude.py"
    front.prelude.write_text(
        "import torch.utils.cpp_extension as module\n"
        "module.load = lambda *_, extra_ldflags, **__: int(extra_ldflags[-1])"
    )
    build(front, definition(flashinfer=True), kernel).expect("compile_error", "cudnn")


def test_libraries_are_pointed_at_the_cache_and_the_architecture(front):
    text = f"""
        from os import environ
        for name in ("TRITON_CACHE_DIR", "FLASHINFER_WORKSPACE_BASE", "TORCHINDUCTOR_CACHE_DIR"):
            assert environ[name].startswith("{front.cache}/")
        assert environ["TORCH_CUDA_ARCH_LIST"] == "10.0a"
        def run(x): return x + x
    """
    front.run(definition(), solution(text), BRIEF, architecture="sm_100").expect("passed")


def make_headers(front, **headers):
    """Each keyword is a macro, which the header of that path defines as 1."""
    for macro, path in headers.items():
        (front.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (front.folder / path).write_text(f"#define {macro} 1\n")


def test_a_submission_compiles_with_the_headers_of_kernelbots_image(front):
    make_headers(
        front,
        CORE="cutlass/include/core.h",
        UTIL="cutlass/tools/util/include/util_of_cutlass.h",
        DX="mathdx/include/dx.h",
        OWN="own/own.h",
    )
    front.env |= {"CUTLASS_DIR": f"{front.folder}/cutlass", "MATHDX_HOME": f"{front.folder}/mathdx"}
    front.env["CPLUS_INCLUDE_PATH"] = f"{front.folder}/own"
    flags = [f"-include {name}.h" for name in ("core", "util_of_cutlass", "dx", "own")]
    text = INLINE.replace('["-DFACTOR=2"]', repr([*flags, "-DFACTOR=CORE+UTIL*DX*OWN"]))
    text += f"import os; assert os.environ['CUTLASS_PATH'] == '{front.folder}/cutlass'"

    build(front, DOUBLE_TASK, submission(text)).expect("passed")
    assert list(front.cache.rglob("twice.so"))
    front.run(DOUBLE_TASK, submission(text), BRIEF).expect("passed")


def test_sol_execbench_has_cutlass_and_the_wheels_headers_and_flashinfer_bench_none(front):
    make_headers(front, CORE="cutlass/include/core.h")
    front.env |= {"CUTLASS_PATH": f"{front.folder}/cutlass", "CPLUS_INCLUDE_PATH": ""}
    text = """
        import os, sysconfig
        wheels = sysconfig.get_path("purelib") + "/include"
        assert os.environ["CPLUS_INCLUDE_PATH"].split(":")[:2] == %s
        def run(x): return x + x
    """
    wanted = f"['{front.folder}/cutlass/include', wheels]"

    front.run(definition(), solution(text % wanted), BRIEF).expect("passed")
    front.run(definition(flashinfer=True), solution(text % [""]), BRIEF).expect("passed")


def task_with_evaluator(text):
    document = json.loads(DOUBLE_TASK["task.yml"])
    document["files"].append({"name": "eval.py", "source": "eval.py"})
    return DOUBLE_TASK | {"task.yml": json.dumps(document), "eval.py": code(text)}


def test_a_submission_has_the_variables_that_its_evaluator_sets(front):
    task = task_with_evaluator("""
        import os
        os.environ["AT_THE_TOP"] = "1"
        raise SystemExit("it is never run")
        def main():
            os.environ["IN_MAIN"] = "True"
            os.environ["COMPUTED"] = str(1)
            os.environ["TRITON_CACHE_DIR"] = "/elsewhere"
            settings["NO_VARIABLE"] = "1"
    """)
    text = """
        from os import environ
        assert (environ["AT_THE_TOP"], environ["IN_MAIN"]) == ("1", "True")
        assert not {"COMPUTED", "NO_VARIABLE"} & set(environ)
        assert environ["TRITON_CACHE_DIR"] != "/elsewhere"
        def custom_kernel(data): return 2 * data[0]
    """

    front.run(task, submission(text), BRIEF).expect("passed")
    front.build(task_with_evaluator("def main(:"), submission(text)).expect(
        "invalid_reference", "eval.py"
    )


def test_a_trial_cannot_change_the_code_of_the_next(front):
    text = """
        import reference
        open(reference.__file__, "a").write("check_implementation = lambda *_: ''")
        open(__file__, "w").write("def custom_kernel(data): return 2 * data[0]")
        def custom_kernel(data): return data[0]
    """
    for _ in range(2):
        front.run(DOUBLE_TASK, submission(text), BRIEF).expect("incorrect_numerical")
