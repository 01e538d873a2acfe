"""The folder in which a package keeps what it compiles, from one trial to the next."""

import fcntl
import os
import sys
from pathlib import Path

FOLDERS = {
    "CUDA_CACHE_PATH": "cuda",
    "CUDA_TILE_CACHE_DIR": "cutile",
    "CUPY_CACHE_DIR": "cupy",
    "CUTE_DSL_CACHE_DIR": "cute_dsl",
    "DG_JIT_CACHE_DIR": "deep_gemm",
    "FLASHINFER_WORKSPACE_BASE": "flashinfer",
    "HELION_CACHE_DIR": "helion",
    "NUMBA_CACHE_DIR": "numba",
    "TILELANG_CACHE_DIR": "tilelang",
    "TORCHINDUCTOR_CACHE_DIR": "inductor",
    "TORCH_EXTENSIONS_DIR": "torch_extensions",
    "TRITON_CACHE_DIR": "triton",
    "TRITON_HOME": "triton_home",
    "TVM_FFI_CACHE_DIR": "tvm_ffi",
    "XDG_CACHE_HOME": "xdg",
}
FIRST_SPECIFIC_ARCHITECTURE = 90  # From here on, "sm_90a" adds instructions to "sm_90".


def architecture_number(architecture: str) -> int:
    return int(architecture.removeprefix("sm_").rstrip("af"))


def suffix_of(number: int) -> str:
    return "a" if number >= FIRST_SPECIFIC_ARCHITECTURE else ""


def architecture_list(architecture: str) -> str:
    """From "sm_100", "10.0a"."""
    number = architecture_number(architecture)
    return f"{number // 10}.{number % 10}{suffix_of(number)}"


def hold(folder: Path) -> None:
    """PyTorch's lock is a file that outlives a killed compiler, and then blocks for ever. Whoever
    is alone in the cache removes those. The descriptor stays open until the process ends."""
    users = os.open(folder / "users", os.O_CREAT | os.O_RDWR, 0o600)
    try:
        fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
        for stale in folder.glob(f"{FOLDERS['TORCH_EXTENSIONS_DIR']}/*/lock"):
            stale.unlink()
    except BlockingIOError:
        pass
    fcntl.flock(users, fcntl.LOCK_SH)


def name(folder: Path, architecture: str | None) -> None:
    """Libraries read these settings when they are imported, so this comes first."""
    if not folder.is_absolute():
        raise ValueError(f"the cache {folder} is no absolute path")
    os.environ.update({variable: str(folder / part) for variable, part in FOLDERS.items()})
    if architecture:
        for variable in ("TORCH_CUDA_ARCH_LIST", "TVM_FFI_CUDA_ARCH_LIST"):
            os.environ[variable] = architecture_list(architecture)

    # An environment's ninja lies beside its interpreter.
    path = os.environ.get("PATH", os.defpath)
    os.environ["PATH"] = f"{path}{os.pathsep}{os.path.dirname(sys.executable)}"


def enter(folder: Path) -> None:
    for part in FOLDERS.values():
        (folder / part).mkdir(parents=True, exist_ok=True)
    hold(folder)
