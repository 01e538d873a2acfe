"""FlashInfer's modules, compiled once for an environment. worker/compile/shared_modules.h says why
no package can alter one for another.

A recipe has the module's build.ninja and the sources that FlashInfer generated for it, by their
paths in its workspace, for which WORKSPACE stands in their texts."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import ModuleType
from typing import Any

from .warden import tell_package_begins

MODULE = "flashinfer.jit.core"
WORKSPACE = "@WORKSPACE@"


def recipe_of(spec: Any, workspace: Path) -> bytes:
    spec.write_ninja()
    folders = {Path(source).parent for source in spec.sources}
    folders |= {Path(folder) for folder in spec.extra_include_dirs or ()}
    paths = [path for one in folders if one.is_relative_to(workspace) for path in one.rglob("*")]
    files = {
        str(path.relative_to(workspace)): path.read_text().replace(str(workspace), WORKSPACE)
        for path in (spec.ninja_path, *paths)
        if path.is_file()
    }
    ninja = str(spec.ninja_path.relative_to(workspace))
    return json.dumps({"name": spec.name, "ninja": ninja, "files": files}, sort_keys=True).encode()


def amend(module: ModuleType, shared: Path, outbox: Path) -> None:
    """FlashInfer looks for a module that was built ahead of time at its `aot_path`."""
    kind = getattr(module, "JitSpecNvcc", None) or getattr(module, "JitSpec", None)
    installed = getattr(getattr(kind, "aot_path", None), "fget", None)
    if not kind or not installed:
        return
    workspace = Path(os.environ["FLASHINFER_WORKSPACE_BASE"])

    def aot_path(spec: Any) -> Any:
        if installed(spec).exists():
            return installed(spec)
        try:
            recipe = recipe_of(spec, workspace)
            name = hashlib.sha256(recipe).hexdigest()
            if (shared / f"{name}.so").exists():
                return shared / f"{name}.so"
            (outbox / f"{name}.recipe").write_bytes(recipe)
        except (OSError, ValueError, AttributeError):  # The package then compiles it as usual.
            pass
        return installed(spec)

    kind.aot_path = property(aot_path)


def build(recipe_path: str, module_path: str) -> None:
    tell_package_begins()
    recipe = json.loads(Path(recipe_path).read_bytes())
    os.environ["PATH"] += os.pathsep + os.path.dirname(sys.executable)
    with tempfile.TemporaryDirectory() as workspace:
        for name, text in recipe["files"].items():
            path = Path(workspace, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text.replace(WORKSPACE, workspace))
        ninja = Path(workspace, recipe["ninja"])
        subprocess.run(["ninja", "-f", ninja], cwd=ninja.parent, check=True)
        shutil.copyfile(next(Path(workspace).rglob(f"{recipe['name']}.so")), module_path)
