"""Published kernels run `pip install` on import. A sandbox has no network and cannot change its
environment, which may not even have a pip. So `install` only looks at what is there."""

import contextlib
import importlib
import pkgutil
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

# The modules of the environment's own pip follow ours.
__path__ = pkgutil.extend_path(__path__, __name__)
with contextlib.suppress(metadata.PackageNotFoundError):
    __version__ = metadata.version("pip")

# Of pip and of uv: each is followed by a value that names no requirement.
WITH_VALUE = {
    *("-i", "--index-url", "--extra-index-url", "--index", "--default-index", "--index-strategy"),
    *("-f", "--find-links", "--trusted-host", "--proxy", "--cert", "--timeout", "--retries"),
    *("-t", "--target", "--prefix", "--root", "--src", "--cache-dir", "--log", "-p", "--python"),
    *("-c", "--constraint", "-C", "--config-settings", "--no-binary", "--only-binary"),
    *("--upgrade-strategy", "--progress-bar", "--root-user-action", "--prerelease"),
    *("--default-timeout", "--torch-backend", "--link-mode"),
}
FROM_FILE = ("-r", "--requirement")
PARSERS = ("packaging", "pip._vendor.packaging", "setuptools._vendor.packaging")


class Absent(Exception):
    """Why an install would have had to change the environment."""


def operands(words: list[str]) -> list[str]:
    """The command and its requirements, with those of the files that it names."""
    found: list[str] = []
    rest = iter(words)
    for word in rest:
        option, _, value = word.partition("=")
        if option in FROM_FILE:
            lines = Path(value or next(rest, "")).read_text().splitlines()
            for line in filter(None, (line.split("#")[0].strip() for line in lines)):
                found += operands(line.split()) if line.startswith("-") else [line]
        elif word in WITH_VALUE:
            next(rest, None)
        elif not word.startswith("-"):
            found.append(word)
    return found


def parse(text: str) -> Any:
    for parser in PARSERS:
        with contextlib.suppress(ImportError):
            return importlib.import_module(f"{parser}.requirements").Requirement(text)
    raise Absent("this environment lacks `packaging`, which reads requirements")


def check(text: str) -> None:
    try:
        wanted = parse(text)
    except ValueError:
        wanted = None
    if wanted is None or wanted.url:
        raise Absent(f"{text} is a file or an address, and not a name and its versions")
    if wanted.marker and not wanted.marker.evaluate():
        return
    try:
        version = metadata.version(wanted.name)
    except metadata.PackageNotFoundError:
        # Many a kernel begins by upgrading pip itself.
        if wanted.name == "pip":
            return
        raise Absent(f"this environment lacks {text}") from None
    if not wanted.specifier.contains(version, prereleases=True):
        raise Absent(f"this environment has {wanted.name} {version}, and not {text}")
    print(f"Requirement already satisfied: {text} ({version})")


def main(args: list[str] | None = None) -> int:
    words = sys.argv[1:] if args is None else args
    try:
        command, *requirements = operands(words) or [""]
        if command == "install":
            for text in requirements:
                check(text)
            return 0
        return int(importlib.import_module("pip._internal.cli.main").main(words))
    except (Absent, ImportError, OSError) as error:
        print(f"ERROR: {error}. Nothing can be installed in Reprise's sandbox.", file=sys.stderr)
        return 1
