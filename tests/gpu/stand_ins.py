"""Puts a kit's stand-ins, and a Python that takes the CPU for their GPU, in the place of a GPU."""

import glob
import os
import shutil
import sys
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent


def are_needed(worker, gpu):
    """Never where there is a GPU that Reprise cannot use: that is a finding."""
    codes = {problem["code"] for problem in gpu["problems"]}
    has_none = codes & {"no_driver", "no_gpu"} and not glob.glob("/dev/nvidia[0-9]*")
    return has_none and (worker.top / "standin").is_dir()


def make_python(folder, libraries):
    """The worker starts Python with -I, so only a .pth file can run code first."""
    venv.create(folder, symlinks=True)
    site = next(folder.glob("lib/python*/site-packages"))
    for file in (HERE / "cpu_as_gpu.py", HERE.parent / "standin/torch_cuda.py"):
        shutil.copy(file, site)
    lines = [entry for entry in sys.path if entry != str(HERE)]
    lines.append(f"import cpu_as_gpu; cpu_as_gpu.install({str(libraries)!r})")
    (site / "stand_ins.pth").write_text("\n".join(lines) + "\n")
    return folder / "bin/python"


def install(worker, folder):
    libraries = folder / "standin"
    shutil.copytree(worker.top / "standin", libraries, symlinks=True)
    (libraries / "standin.conf").write_text("any_pointer = 1\n")
    environment = worker.environment
    for name in ("PATH", "LD_LIBRARY_PATH"):
        environment[name] = os.pathsep.join(filter(None, [str(libraries), environment.get(name)]))
    environment.pop("CUDA_VISIBLE_DEVICES", None)
    environment["REPRISE_PYTHON"] = str(make_python(folder / "python", libraries))
    worker.on_stand_ins = True
