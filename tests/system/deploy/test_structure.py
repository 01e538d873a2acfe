"""The code's shape, as the compiler and the linker see it."""

import graphlib
import json
import re
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

from harness import BIN, ROOT

PARTS = ("common", "proto", "coordinator", "worker")


def product_objects():
    commands = json.loads((BIN.resolve().parent / "compile_commands.json").read_text())
    for entry in commands:
        source = Path(entry["file"])
        if any(source.is_relative_to(ROOT / part) for part in PARTS):
            output = re.search(r" -o (\S+)", entry["command"])[1]
            yield source.relative_to(ROOT), Path(entry["directory"], output)


def test_no_files_call_each_other_in_a_circle():
    defined, used = defaultdict(set), defaultdict(set)
    sources = {str(compiled): source for source, compiled in product_objects()}
    for line in subprocess.check_output(["nm", "-gAP", *sources], text=True).splitlines():
        compiled, symbol = line.split(": ")
        name, kind = symbol.split()[:2]
        if kind == "T":
            defined[name].add(sources[compiled])
        elif kind == "U":
            used[sources[compiled]].add(name)

    def is_linked_with(caller, callee):
        return callee.parts[0] in (caller.parts[0], "common", "proto")

    calls = {
        caller: {c for name in names for c in defined[name] if is_linked_with(caller, c)}
        for caller, names in used.items()
    }
    assert sum(map(len, calls.values())) > 500
    graphlib.TopologicalSorter(calls).prepare()


def test_no_two_types_share_a_tag():
    sources = [path for part in PARTS for path in (ROOT / part).rglob("*.[ch]")]
    pattern = re.compile(r"\b(?:struct|enum|union) (\w+) \{")
    tags = Counter(tag for path in sources for tag in pattern.findall(path.read_text()))

    assert len(tags) > 100
    assert [tag for tag, count in tags.items() if count > 1] == []
