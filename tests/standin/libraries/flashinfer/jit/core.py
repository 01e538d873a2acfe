import ctypes
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from compilers import tell

WORKSPACE = Path(os.environ["FLASHINFER_WORKSPACE_BASE"], ".cache/flashinfer")


@dataclass
class JitSpec:
    name: str
    sources: list
    extra_include_dirs: list | None = None

    @property
    def ninja_path(self):
        return WORKSPACE / "cached_ops" / self.name / "build.ninja"

    @property
    def aot_path(self):
        return Path(__file__).with_name(f"{self.name}.so")

    def write_ninja(self):
        self.ninja_path.parent.mkdir(parents=True, exist_ok=True)
        rule = "rule cc\n  command = cc -shared -fPIC $in -o $out\n"
        self.ninja_path.write_text(f"{rule}build {self.name}.so: cc {self.sources[0]}\n")

    def build_and_load(self):
        if self.aot_path.exists():
            return ctypes.CDLL(str(self.aot_path))
        self.write_ninja()
        if b"no work" not in subprocess.check_output(["ninja"], cwd=self.ninja_path.parent):
            tell("FlashInfer")
        return ctypes.CDLL(str(self.ninja_path.with_name(f"{self.name}.so")))
