"""Where Reprise means to differ from a source. docs/reference/packages.md lists them all."""

from draft import FLASHINFER, FLASHINFER_2025, MATRIX, SOL, Output
from traits import ALL, BOTH_FLASHINFERS, Trait, make_return

# With one of these, Reprise must say what the source says of the same package without it.
LENIENT = []

# With one of these the source passes a plain package, and Reprise neither passes nor vetoes it.
STRICT = []


def difference(kind, sources=ALL):
    def add(function):
        kind.append(Trait("difference", sources, function, 1))
        return function

    return add


@difference(LENIENT)
def key_that_only_the_source_needs(d, rng):
    place, key = rng.choice([(d.solution, "author"), (d.spec, "target_hardware")])
    del place[key]


@difference(LENIENT, (SOL,))
def reference_names_its_own_parameters(d, rng):
    d.reference_parameters = "*inputs"
    d.reference_before.insert(0, f"{', '.join(d.inputs)}, = inputs")


@difference(LENIENT, (FLASHINFER,))
def convention_of_the_other_period(d, rng):
    if not d.given and not d.parameters:
        del d.spec["destination_passing_style"]
    if not d.given and d.result == "{outputs}":
        d.result = "{{{named}}}"


@difference(LENIENT, (FLASHINFER, FLASHINFER_2025))
def absolute_import_of_a_helper(d, rng):
    d.sources.append({"path": "sibling.py", "content": "K = 3\n"})
    d.top.insert(0, "import sibling")


@difference(STRICT, BOTH_FLASHINFERS)
def zeros_within_the_tolerance(d, rng):
    d.outputs["small"] = Output(MATRIX, "float32", "s * 1e-4")
    d.after.append("small_.zero_()")


@difference(STRICT)
def constant_within_the_tolerance(d, rng):
    d.outputs = {"y": Output(MATRIX, "float32", "1e-3 + s * 1e-4")}
    d.after.append("y_.fill_(1e-3)")


@difference(STRICT)
def no_outputs(d, rng):
    make_return(d)
    d.outputs, d.result, d.reference_result = {}, "[]", "[]"


@difference(STRICT, (SOL,))
def negative_tolerance(d, rng):
    d.case["tolerance"] = {"max_atol": -1e-9}
    d.outputs = {"y": d.outputs["y"]}
