"""Solutions in C++ or CUDA, built as their sources' harnesses build them."""

import contextlib
import importlib
import importlib.util
import os
import re
import shutil
import site
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..image import CUTLASS_FOLDERS, CUTLASS_VARIABLES, find
from ..package import SOL, Package

NAME = "benchmark_kernel"  # SOL-ExecBench's solutions may spell it out in PYBIND11_MODULE.
CPP_SUFFIXES = (".cpp", ".cc", ".cxx", ".c")
CUDA_LIBRARIES = {"cublas": ("cublas", "cublasLt"), "cudnn": ("cudnn",)}


def toolkit_link_flags() -> list[str]:
    """The stubs let a host link with -lcuda where the driver has only libcuda.so.1."""
    nvcc = shutil.which("nvcc")
    home = os.environ.get("CUDA_HOME") or (
        Path(nvcc).resolve().parents[1] if nvcc else "/usr/local/cuda"
    )
    folders = (Path(home, name) for name in ("lib64", "lib", "lib64/stubs", "lib/stubs"))
    return [f"-L{folder}" for folder in folders if folder.is_dir()]


def included_libraries(package: Package) -> tuple[list[str], list[str]]:
    """Include folders and link flags. In 2025 FlashInfer-Bench added those of the libraries that a
    solution includes, out of NVIDIA's wheels. Without a wheel, the toolkit's library is taken."""
    texts = [Path(path).read_bytes() for path in package.solution.paths("")]
    included = b"\n".join(re.findall(rb'#\s*include\s*[<"]\s*(\S+)', b"\n".join(texts))).lower()
    includes: list[str] = []
    links: list[str] = []
    for name, libraries in CUDA_LIBRARIES.items():
        if not re.search(b"(?m)^" + name.encode(), included):
            continue
        wheels = [Path(folder, "nvidia", name) for folder in site.getsitepackages()]
        includes += [str(wheel / "include") for wheel in wheels if wheel.is_dir()]
        for library in libraries:
            files = sorted(file for wheel in wheels for file in wheel.glob(f"lib/lib{library}.so*"))
            links += (
                [str(files[-1]), f"-Wl,-rpath,{files[-1].parent}"] if files else [f"-l{library}"]
            )
    if re.search(b"(?m)^cutlass/", included):
        cutlass = find("CUTLASS_DIR", CUTLASS_VARIABLES, CUTLASS_FOLDERS)
        includes += [f"{folder}/include" for folder in cutlass]
    return includes, links


def flags_of(package: Package) -> dict[str, list[str]]:
    solution = package.solution
    cuda = solution.needs_gpu
    includes = [solution.folder]
    options = {name: flags for name, flags in (solution.options or {}).items() if flags is not None}
    if package.format == SOL:
        cutlass = os.environ.get("CUTLASS_DIR", "/usr/local/cutlass")
        includes += [f"{cutlass}/include", f"{cutlass}/tools/util/include"]
        if solution.options is not None:
            options.setdefault("cuda_cflags", ["-O3", "--use_fast_math"])
        options.setdefault("ld_flags", ["-lcuda"] if cuda else [])
    elif solution.kind == "torch":
        folders, libraries = included_libraries(package)
        includes += folders
        options.setdefault("ld_flags", libraries)
    elif cuda:
        options.setdefault("ld_flags", ["-lcuda", "-lcublas"])
    links = options.get("ld_flags", [])
    return {
        "extra_cflags": options.get("cflags", []),
        "extra_cuda_cflags": options.get("cuda_cflags", []),
        "extra_ldflags": toolkit_link_flags() + links if links else [],
        "extra_include_paths": includes,
    }


def units_of(package: Package, *suffixes: str) -> list[str]:
    """SOL-ExecBench compiles nothing in a subfolder."""
    paths = package.solution.paths(*suffixes)
    if package.format != SOL:
        return paths
    return [path for path in paths if os.path.dirname(path) == package.solution.folder]


def link_sources(package: Package, folder: Path) -> None:
    """SOL-ExecBench compiles in the sources' folder, so a flag such as -Iinclude finds them."""
    for entry in Path(package.solution.folder).iterdir():
        with contextlib.suppress(FileExistsError):
            (folder / entry.name).symlink_to(entry)


def compile_library(package: Package, folder: Path, imported: Callable[[], None]) -> str:
    if package.format == SOL:
        link_sources(package, folder)
    cpp, cuda = units_of(package, *CPP_SUFFIXES), units_of(package, ".cu")
    flags = flags_of(package)
    if package.solution.kind == "tvm-ffi":
        build = importlib.import_module("tvm_ffi.cpp").build
        imported()
        return str(
            build(NAME, cpp_files=cpp, cuda_files=cuda, build_directory=str(folder), **flags)
        )
    load = importlib.import_module("torch.utils.cpp_extension").load
    imported()
    with_cuda = package.solution.needs_gpu or None
    return str(
        load(NAME, cpp + cuda, with_cuda=with_cuda, build_directory=str(folder), **flags).__file__
    )


def build(package: Package, imported: Callable[[], None] = lambda: None) -> Path:
    """The solution's library, compiled unless the cache has it. It calls `imported` before that."""
    folder = Path(os.environ["TORCH_EXTENSIONS_DIR"], NAME)
    done = folder / "done.so"
    if not done.exists():
        folder.mkdir(exist_ok=True)
        draft = folder / f"draft.{os.urandom(8).hex()}"
        draft.symlink_to(compile_library(package, folder, imported))
        draft.replace(done)
    return done.resolve()


def load(package: Package) -> Any:
    library = str(build(package))
    if package.solution.kind == "tvm-ffi":
        return importlib.import_module("tvm_ffi").load_module(library)
    spec = importlib.util.spec_from_file_location(NAME, library)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
