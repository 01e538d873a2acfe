"""The versions of an environment's libraries, found without importing them."""

import importlib.metadata
import importlib.util
import platform
import re
from pathlib import Path


def locate(module: str) -> Path | None:
    """The file or folder of a module."""
    top, *parts = module.split(".")
    spec = importlib.util.find_spec(top)
    if spec is None:
        return None
    places = [
        Path(place, *parts) for place in spec.submodule_search_locations or [str(spec.origin)]
    ]
    return next((place for place in places if place.exists()), None)


def assigned(path: Path, name: str) -> str | None:
    """The text that a Python file plainly assigns to a name."""
    try:
        text = path.read_text(errors="replace")
    except OSError:
        return None
    match = re.search(rf"""^{name}\b(?:.*=)\s*["']([^"']+)["']\s*$""", text, re.MULTILINE)
    return match[1] if match else None


def version_of(name: str, library: str) -> str | None:
    """The library is MODULE, or MODULE:DISTRIBUTION."""
    module, _, installed_as = library.partition(":")
    place = locate(module)
    if place is None:
        return None
    for file in ("version.py", "_version.py", "_build_meta.py", "__init__.py"):
        if version := assigned(place / file, "__version__"):
            return version
    for distribution in (installed_as or module, module, name):
        try:
            return importlib.metadata.version(distribution)
        except importlib.metadata.PackageNotFoundError:
            continue
    return "unknown"


def describe(libraries: dict[str, str]) -> dict[str, object]:
    torch = locate("torch")
    if torch is None:
        return {"absent": f"Python {platform.python_version()} has no PyTorch"}
    versions = {name: version_of(name, library) for name, library in libraries.items()}
    software: dict[str, object] = {
        "framework": {"name": "pytorch", "version": version_of("pytorch", "torch")},
        "libraries": {name: version for name, version in versions.items() if version},
    }
    if toolkit := assigned(torch / "version.py", "cuda"):
        software["cudaToolkit"] = toolkit
    return {"python": platform.python_version(), "software": software}
