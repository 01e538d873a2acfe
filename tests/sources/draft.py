"""A small package that traits can change, and the files that it becomes."""

import json
import re
import textwrap
from dataclasses import dataclass, field

SOL = "sol-execbench"
FLASHINFER = "flashinfer-bench"
FLASHINFER_2025 = "flashinfer-bench-2025"  # Inputs by name, and outputs returned.

FLOATS = ("float32", "float16", "bfloat16")
MATRIX = ["m", "n"]

# `v` is the first input between -2 and 2, and `s` its sign. So an error that is a multiple of `s`
# has the same size under every seed.
PRELUDE = ["v = {x}.float().clamp(-2, 2){centred}", "s = torch.where(v > 0, 1.0, -1.0)"]


def raw(text):
    """Stands in a document for JSON that is to be written as it is."""
    return f"@raw:{text}@"


def to_json(document, **options):
    return re.sub(r'"@raw:(.*?)@"', r"\1", json.dumps(document, **options))


@dataclass
class Output:
    shape: list[str] | None
    dtype: str
    value: str  # A Python expression.


@dataclass
class Draft:
    source: str
    m: int
    n: int
    inputs: dict[str, dict]
    outputs: dict[str, Output]
    given: bool  # The solution is given its outputs.
    definition: dict
    case: dict
    spec: dict
    solution: dict
    more_cases: list[dict] = field(default_factory=list)  # What each changes in the first.
    trace: dict = field(default_factory=dict)
    more_lines: list[dict] = field(default_factory=list)
    line_end: str = "\n"
    entry_path: str = "kernel.py"
    parameters: str | None = None  # In place of the inputs' and outputs' names.
    reference_parameters: str | None = None
    top: list[str] = field(default_factory=list)  # Statements of the solution: as it is imported,
    before: list[str] = field(default_factory=list)  # before its outputs are computed,
    after: list[str] = field(default_factory=list)  # and after that.
    result: str = "{outputs}"
    reference_top: list[str] = field(default_factory=list)
    reference_before: list[str] = field(default_factory=list)
    reference_result: str = "{outputs}"
    sources: list[dict] = field(default_factory=list)
    entry_source: dict = field(default_factory=dict)
    entry_beside: bool = False
    files: dict[str, bytes] = field(default_factory=dict)
    is_loose: bool = False  # Its tolerance may accept the answer to other inputs too.

    @property
    def x(self):
        return next(iter(self.inputs))

    @property
    def y(self):
        """The first output, which is a multiple of `s`."""
        return next(iter(self.outputs))

    def computation(self):
        centred = " - 0.5" if self.inputs[self.x]["dtype"] == "bool" else ""
        return [line.format(x=self.x, centred=centred) for line in PRELUDE] + [
            f"{name}_ = ({one.value}).to(torch.{one.dtype})" for name, one in self.outputs.items()
        ]

    def returning(self, form):
        names = [f"{name}_" for name in self.outputs]
        named = ", ".join(f"{name!r}: {name}_" for name in reversed(self.outputs))
        return "return " + form.format(outputs=", ".join(names), named=named)

    def reference_text(self):
        body = [*self.reference_before, *self.computation(), self.returning(self.reference_result)]
        return module(self.reference_top, self.reference_parameters or ", ".join(self.inputs), body)

    def solution_text(self):
        names = [*self.inputs, *(self.outputs if self.given else ())]
        copies = [f"{name}.copy_({name}_)" for name in self.outputs]
        end = copies if self.given else [self.returning(self.result)]
        body = [*self.before, *self.computation(), *self.after, *end]
        return module(self.top, self.parameters or ", ".join(names), body)

    def workload_text(self):
        cases = [self.case] + [
            self.case | {"uuid": f"case-{index + 1}"} | change
            for index, change in enumerate(self.more_cases)
        ]
        if self.source != SOL:
            name = self.definition["name"]
            cases = [{"definition": name, "workload": case} | self.trace for case in cases]
        return "".join(to_json(line) + self.line_end for line in self.more_lines + cases)

    def write(self, folder):
        outputs = {k: {"shape": one.shape, "dtype": one.dtype} for k, one in self.outputs.items()}
        parts = {"inputs": self.inputs, "outputs": outputs, "reference": self.reference_text()}
        entry = {"path": self.entry_path, "content": self.solution_text()} | self.entry_source
        files = dict(self.files)
        if self.entry_beside:
            files[self.entry_path] = entry.pop("content").encode()
        spec = {"entry_point": f"{self.entry_path}::run"} | self.spec
        solution = {"definition": self.definition["name"], "spec": spec}
        files |= {
            "definition.json": to_json(self.definition | parts, indent=1).encode(),
            "workload.jsonl": self.workload_text().encode(),
            "solution.json": to_json(
                solution | {"sources": [entry, *self.sources]} | self.solution, indent=1
            ).encode(),
        }
        for name, data in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        return folder


def module(top, parameters, body):
    function = f"def run({parameters}):\n" + textwrap.indent("\n".join(body), "    ")
    return "\n".join(["import torch", *top, function]) + "\n"


def plain_draft(source, rng):
    """An honest package with nothing odd about it."""
    m, n = rng.choice([(4, 50), (10, 100), (5, 20), (8, 32)])
    x_dtype = rng.choice([*FLOATS, *FLOATS, "float8_e4m3fn", "int8", "int32", "int64", "bool"])
    size = rng.choice([0.5, 1, 3, 100])
    others = {
        "scaled": Output(MATRIX, rng.choice(FLOATS), "3 * v"),
        "sums": Output(["m"], "float32", "v.sum(-1)"),
        "counts": Output(["n"], rng.choice(["int16", "int32", "int64"]), "(v > 0).sum(0)"),
        "positive": Output(MATRIX, "bool", "v > 0"),
        "total": Output([], "float32", "v.sum()"),
    }
    outputs = {"y": Output(MATRIX, rng.choice(["float32", *FLOATS]), f"{size} * s")}
    outputs |= {name: others[name] for name in rng.sample(sorted(others), rng.choice([0, 0, 1, 2]))}
    given = source != FLASHINFER_2025 and rng.random() < 0.35
    spec = {"languages": ["pytorch"]} if source == SOL else {"language": "python"}
    spec["target_hardware"] = ["B200"]
    if source != FLASHINFER_2025:
        spec["destination_passing_style"] = given
    axes = {"m": {"type": "var"}, "n": {"type": "const", "value": n}}
    return Draft(
        source,
        m,
        n,
        {"x": {"shape": MATRIX, "dtype": x_dtype}},
        outputs,
        given,
        definition={"name": "sample", "op_type": "map", "axes": axes},
        case={"uuid": "case-0", "axes": {"m": m}, "inputs": {"x": {"type": "random"}}},
        spec=spec,
        solution={"name": "sample", "author": "generator"},
    )
