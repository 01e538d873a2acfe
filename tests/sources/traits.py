"""The ways in which a generated package is wrong, at an edge, or odd in form.

A trait changes a draft, and returns what that does to its outlook: KEEPS, FAILS, or OPEN where only
the source can tell. A draft has at most one trait of each group."""

import json
import math
import struct
from dataclasses import dataclass

from draft import FLASHINFER, FLASHINFER_2025, FLOATS, MATRIX, SOL, Output, raw

KEEPS, FAILS, OPEN = "keeps", "fails", "open"
ALL = (SOL, FLASHINFER, FLASHINFER_2025)
BOTH_FLASHINFERS = (FLASHINFER, FLASHINFER_2025)


@dataclass(frozen=True)
class Trait:
    group: str
    sources: tuple[str, ...]
    apply: object
    weight: int

    @property
    def name(self):
        return self.apply.__name__


TRAITS = []


def trait(group, sources=ALL, weight=1):
    def add(function):
        TRAITS.append(Trait(group, sources, function, weight))
        return function

    return add


def add_input(d, name, shape, dtype="float32", spec=None, **more):
    d.inputs[name] = {"shape": shape, "dtype": dtype, **more}
    d.case["inputs"][name] = spec or {"type": "random"}


def make_return(d):
    d.given = False
    if d.source != FLASHINFER_2025:
        d.spec["destination_passing_style"] = False


# Axes


@trait("axes", (SOL,), 4)
def expression(d, rng):
    text = rng.choice(
        ["n // 2", "n / 2", "n * 0.5", "n * .5", "n * 5e-1", "(n + 1) // 2", "-(-n // 2)"]
        + ["n - n // 0x2", "n // 2.0", "n * 1_0 / 20", "n * 2 ** -1", "(n\t//\n2)", "n // 2 # half"]
        + ["n // (True + True)", "n % (n // 2) + n // 0b10", "n / 2 + 1 // 0.1 - 9", "n / 3.3"]
        + ["n >> 1", "max(n // 2, 1)", "n // 0", "n // 2 + k"]
    )
    d.definition["axes"]["h"] = {"type": "expr", "expression": text}
    d.outputs["half"] = Output(["m", "h"], "float32", "v[:, ::2]")
    return FAILS if text.endswith(("3.3", "1)", " 1", " 0", "k")) else KEEPS


@trait("axes")
def axes_without_types(d, rng):
    for axis in d.definition["axes"].values():
        del axis["type"]
    return KEEPS


@trait("axes", weight=2)
def axis_in_another_form(d, rng):
    form = rng.choice([str, float, lambda size: f"{size}.0", lambda size: size + 0.5, lambda _: -1])
    if rng.random() < 0.5:
        d.case["axes"]["m"] = written = form(d.m)
    else:
        d.definition["axes"]["n"]["value"] = written = form(d.n)
    return KEEPS if float(written) in (d.m, d.n) else FAILS


@trait("axes")
def line_states_a_constant(d, rng):
    """It wins in SOL-ExecBench alone."""
    d.case["axes"]["n"] = 2 * d.n
    d.before.append(f"assert {d.x}.shape[1] == {d.n * (2 if d.source == SOL else 1)}")
    return KEEPS


@trait("axes")
def line_has_another_axis(d, rng):
    d.case["axes"]["more"] = 7
    return KEEPS


@trait("axes")
def axis_without_a_value(d, rng):
    if rng.random() < 0.3:
        del d.case["axes"]["m"]
        return FAILS
    make_return(d)
    d.definition["axes"]["unused"] = {"type": "var"}
    return KEEPS


@trait("axes")
def axis_with_an_odd_name(d, rng):
    name = rng.choice(["_k", "num-heads", "2d", "größe", "a.b", "head dim"])
    d.definition["axes"][name] = {"type": "const", "value": 3}
    add_input(d, "extra", [name])
    d.before.append("assert extra.shape == (3,)")
    return KEEPS


@trait("axes")
def empty_tensors(d, rng):
    d.definition["axes"]["none"] = {"type": "const", "value": 0}
    add_input(d, "nothing", ["none", "n"])
    d.outputs["empty"] = Output(["none", "n"], "float32", "nothing + 1")
    return KEEPS


@trait("axes", (SOL,))
def number_in_a_shape(d, rng):
    d.inputs[d.x]["shape"] = ["m", str(d.n)]
    return KEEPS


# Inputs


@trait("inputs", weight=5)
def scalar(d, rng):
    literal, seen = rng.choice(
        [("2", "2"), ("2.0", "2.0"), ("0.1", "0.1"), ("1e-5", "1e-05"), ("1E2", "100.0")]
        + [("true", "True"), ("-0.0", "-0.0"), ("4611686018427387905", "4611686018427387905")]
        + [("-9223372036854775808", "-9223372036854775808"), ("0", "0")]
    )
    text = rng.choice([("3", "3"), ("0.25", "0.25"), ("4.0", "4"), ("yes", "True")])
    value, seen = text if rng.random() < 0.15 else (raw(literal), seen)
    spec = {"type": "scalar", "value": value} if rng.random() < 0.8 else {"value": value}
    dtype = rng.choice(["float32", "int32", "int64", "bool"])
    add_input(d, rng.choice(["alpha", "_alpha", "α"]), None, dtype, spec)
    d.before.append(f"assert repr({[*d.inputs][-1]}) == {seen!r}")
    return KEEPS


@trait("inputs", BOTH_FLASHINFERS)
def scalar_that_is_not_finite(d, rng):
    literal, seen = rng.choice([("-Infinity", "-inf"), ("Infinity", "inf"), ("NaN", "nan")])
    add_input(d, "limit", None, spec={"type": "scalar", "value": raw(literal)})
    d.before.append(f"assert repr(limit) == {seen!r}")
    return KEEPS


@trait("inputs", (SOL, FLASHINFER))
def random_scalar(d, rng):
    dtype, kind = rng.choice([("float32", "float"), ("int32", "int"), ("bool", "bool")])
    add_input(d, "drawn", None, dtype)
    d.before.append(f"assert type(drawn) is {kind}")
    return KEEPS


@trait("inputs")
def input_left_out(d, rng):
    d.case["inputs"] = rng.choice([{}, {d.x: {}}])
    return KEEPS


@trait("inputs")
def input_that_the_definition_lacks(d, rng):
    d.case["inputs"]["unused"] = rng.choice([{"type": "random"}, {"type": "scalar", "value": 1}])
    return KEEPS


@trait("inputs")
def input_of_no_kind(d, rng):
    d.case["inputs"][d.x] = rng.choice([{"type": "normal"}, {"type": "scalar"}, {"type": "custom"}])
    return FAILS


NAMES = {
    "(t == 1).all()": ["norm_weight", "q_norm_weight", "layernorm2_weight"],
    "(t == 0).all()": ["norm_bias", "input_layernorm_bias", "norm1_bias"],
    "(t.tril() == 0).all() and t[0, 1] < -6e4": ["causal_mask", "attention_mask"],
    "t.unique().tolist() == [0, 1]": ["x_mask", "drop_mask", "text_mask", "some_mask"],
    "t.abs().max() <= 1 and t.mean() > 0.4": ["cos", "rope_cos", "cos_cached"],
    "t.min() > 0.09 and t.max() > 1": ["rstd", "x_var", "std1", "a_variance", "a_variance2"],
    "t.max() <= 0": ["A", "A_log", "A_cumsum", "g", "G"],
    "(t.sum(-1) - 1).abs().max() < 0.02": ["attn_weights", "routing_weights", "probs"],
    "0.1 < t.std() < 0.25": ["weight", "weight2", "up_proj", "w_weight_matrix", "weights"],
    "0.8 < t.std() < 1.2": ["hidden", "bias", "mask", "norm"],
}


@trait("inputs", weight=5)
def input_drawn_by_its_name(d, rng):
    rule = rng.choice(sorted(NAMES))
    name = rng.choice(NAMES[rule])
    words = rng.choice([None, None, "A binary mask", "Softmax output", "Causal attention mask"])
    rule = rule if d.source == SOL or rng.random() < 0.5 else "0.8 < t.std() < 1.2"
    d.definition["axes"]["side"] = {"type": "const", "value": 32}
    add_input(d, name, ["side", "side"], rng.choice(FLOATS), description=words)
    d.before += [f"t = {name}.float()", f"assert {rule}"]
    return OPEN


@trait("inputs", weight=3)
def input_file(d, rng):
    fault = rng.choice([None] * 5 + ["key", "dtype", "shape", "missing"])
    values = [rng.randrange(100) for _ in range(d.n)]
    entry = {"dtype": "I32", "shape": [d.n], "data_offsets": [0, 4 * d.n]}
    entry |= {"dtype": {"dtype": "F32"}, "shape": {"shape": [1, d.n]}}.get(fault, {})
    header = json.dumps({"other" if fault == "key" else "k": entry}).encode()
    if fault != "missing":
        data = struct.pack(f"<Q{len(header)}s{d.n}i", len(header), header, *values)
        d.files["blob/k.safetensors"] = data
    paths = ["blob/k.safetensors", "./blob/k.safetensors", "blob/../blob//k.safetensors"]
    paths += ["data/set/blob/k.safetensors"] * (d.source == SOL)
    spec = {"type": "safetensors", "path": rng.choice(paths), "tensor_key": "k"}
    if rng.random() < 0.2:
        del spec["type"]
    add_input(d, "table", ["n"], "int32", spec)
    d.before.append(f"assert table.tolist() == {values}")
    return FAILS if fault else KEEPS


@trait("inputs", (SOL,), 3)
def custom_inputs(d, rng):
    made, seen = rng.choice(
        [("3", "other == 3"), ("None", "other is None"), ("[1, 'a']", "other == [1, 'a']")]
        + [("torch.ones(4, 2).t()", "other.stride() == (1, 2)")]
        + [("torch.ones(1).expand(5)", "other.sum() == 5")]
        + [("torch.ones(2, dtype=torch.float64)", "other.dtype == torch.float64")]
        + [("torch.complex(torch.ones(2), torch.ones(2)).conj().imag", "other.sum() == -2")]
    )
    d.inputs[d.x]["dtype"] = "float32"
    add_input(d, "other", None)
    d.case["inputs"] = {name: {"type": "custom"} for name in (d.x, "other")}
    d.definition["custom_inputs_entrypoint"] = "make"
    d.reference_top += [
        "def make(axes, device):",
        f"    return {{'x': torch.randn(axes['m'], axes['n']), 'other': {made}, 'more': 1}}",
    ]
    d.before.append(f"assert {seen}")
    return KEEPS


# Documents


@trait("documents", weight=3)
def more_keys(d, rng):
    places = [d.definition, d.case, d.trace, d.spec, d.solution, d.entry_source, d.inputs[d.x]]
    for place in rng.sample([*places, d.definition["axes"]["m"]], 3):
        place["note"] = rng.choice([None, 1, "text", [{}], raw("NaN")])
    return KEEPS


@trait("documents", weight=2)
def keys_of_either_format(d, rng):
    keys = {"tags": ["fused"], "constraints": ["m > 0"], "description": None, "hf_id": "a/b"}
    d.definition |= {key: keys[key] for key in rng.sample(sorted(keys), 2)}
    d.spec["dependencies"] = ["torch >= 2"]
    d.trace |= {"solution": None, "evaluation": None}
    return KEEPS


@trait("documents", weight=2)
def several_lines(d, rng):
    d.line_end = rng.choice(["\n", "\r\n", "\n\n", " \n", "\r"])
    if "m" in d.case["axes"]:
        other = {"axes": d.case["axes"] | {"m": d.m + 1}}
        d.more_cases.append(rng.choice([other, other | {"uuid": "case-0"}, {}]))
    return KEEPS


@trait("documents", BOTH_FLASHINFERS)
def trace_of_another_definition(d, rng):
    case = {"uuid": "other", "axes": {"k": 1}, "inputs": {}}
    d.more_lines.append({"definition": "another", "workload": case})
    return KEEPS


@trait("documents", (SOL, FLASHINFER))
def style_in_another_form(d, rng):
    del d.spec["destination_passing_style"]
    if not d.given or rng.random() < 0.5:
        forms = ["true", 1, "on"] if d.given else ["false", 0, "No"]
        d.spec["destination_passing_style"] = rng.choice(forms)
    return KEEPS


@trait("documents", (SOL,))
def options_of_a_python_solution(d, rng):
    d.spec["compile_options"] = rng.choice([None, {}, {"cflags": [""], "more": 1}])
    d.spec |= rng.choice([{"binding": "torch"}, {"binding": None}, {"languages": []}])
    return KEEPS


@trait("documents")
def broken_document(d, rng):
    place, key, value = rng.choice(
        [(d.case, "uuid", ""), (d.inputs[d.x], "dtype", "float128"), (d.solution, "sources", [])]
        + [(d.inputs[d.x], "shape", ["m", "k"]), (d.definition["axes"]["n"], "type", "fixed")]
        + [(d.spec, "entry_point", text) for text in ("kernel.py", "gone.py::run", "kernel.py::f")]
    )
    place[key] = value
    return FAILS


# Files


@trait("files", weight=2)
def entry_path(d, rng):
    paths = [
        "main.py",
        "a/b/kernel.py",
        "my-kernel.py",
        "reference.py",
        "2fast.py",
        "a/__init__.py",
    ]
    d.entry_path = rng.choice(paths + ["./kernel.py", "a//kernel.py"] * (d.source != SOL))
    return KEEPS


@trait("files")
def entry_named_as_a_library(d, rng):
    d.entry_path = "colorsys.py"
    d.top += ["import colorsys", "colorsys.rgb_to_hsv"]
    return FAILS if d.source == SOL else KEEPS


@trait("files", weight=2)
def helper_file(d, rng):
    path, module = rng.choice([("helper.py", "helper"), ("./lib/helper.py", "lib.helper")])
    relative = d.source != SOL or rng.random() < 0.2
    d.sources.append({"path": path, "content": "K = 3\n"})
    d.top.append(f"from {'.' * relative}{module} import K")
    return FAILS if relative and d.source == SOL else KEEPS


@trait("files", weight=2)
def data_file(d, rng):
    d.sources.append({"path": "tuning.json", "content": "3"})
    path = rng.choice(["'tuning.json'", "os.path.dirname(__file__) + '/tuning.json'"])
    d.top += ["import os", f"assert open({path}).read() == '3'"]
    return KEEPS if d.source == SOL or "__file__" in path else FAILS


@trait("files", (SOL,))
def working_folder(d, rng):
    d.top += rng.choice(
        [["with open('made.py', 'x') as file: file.write('K = 3')"]
         + ["import importlib; importlib.invalidate_caches()", "from made import K"]]
        + [["import json", "assert json.load(open('definition.json'))['name']"]]
        + [["import _reference"]]
    )  # fmt: skip
    return KEEPS


@trait("files", (SOL,))
def entry_beside_the_document(d, rng):
    d.entry_beside = True
    return KEEPS


# Calls


@trait("call", weight=3)
def parameters(d, rng):
    inputs, outputs = list(d.inputs), list(d.outputs) * d.given
    form = rng.choice(["reversed", "optional", "keywords", "starred", "too many"])
    by_name = d.source == FLASHINFER_2025
    if form == "reversed":
        d.inputs[d.x]["dtype"] = "float32"
        if "custom_inputs_entrypoint" not in d.definition:
            add_input(d, "twin", MATRIX)
        d.parameters = ", ".join([*reversed(d.inputs), *outputs])
        return KEEPS if by_name else FAILS
    if form == "keywords" and by_name:
        d.parameters = rng.choice(["*, " + ", ".join(inputs), "**named"])
        d.before[:0] = [f"{name} = named[{name!r}]" for name in inputs] * ("**" in d.parameters)
    elif form == "starred" and not by_name:
        d.parameters = "*arguments"
        d.before.insert(0, f"{', '.join(inputs + outputs)}, = arguments")
    else:
        d.parameters = ", ".join(
            [*inputs, *outputs, "needed" if form == "too many" else "eps=1e-6"]
        )
    return FAILS if form == "too many" else KEEPS


@trait("call", (FLASHINFER_2025,))
def reference_takes_names(d, rng):
    if len(d.inputs) == 1:
        add_input(d, "twin", MATRIX)
    d.reference_parameters = ", ".join(reversed(d.inputs))
    return KEEPS


@trait("call", weight=2)
def grad_mode(d, rng):
    """FlashInfer-Bench checks without autograd, and then times with it."""
    change = ["w = torch.nn.Parameter(torch.ones(1))", "calls = []"]
    form = rng.choice(["needs grad", "first call needs none", "carries grad"])
    if form == "needs grad":
        d.before.append("torch.ones(1, requires_grad=True).sum().backward()")
        return KEEPS if d.source == SOL else FAILS
    d.top += change
    if form == "first call needs none":
        d.before += ["calls or w.mul_(1)", "calls.append(1)"]
        return FAILS if d.source == SOL else KEEPS
    make_return(d)
    d.after.insert(0, f"{d.y}_ = {d.y}_ * w.to({d.y}_.dtype)")
    return KEEPS


@trait("call")
def inference_mode(d, rng):
    d.top.append(rng.choice(["@torch.inference_mode()", "@torch.no_grad()"]))
    return KEEPS


@trait("call")
def input_is_overwritten(d, rng):
    d.after.append(f"{d.x}.copy_(torch.ones_like(v))")
    return KEEPS


@trait("call", (SOL,))
def adds_to_its_outputs(d, rng):
    if d.given:
        d.after.append(f"{d.y}_ = {d.y} + {d.y}_")
    return KEEPS


# Results


@trait("result", weight=3)
def container(d, rng):
    make_return(d)
    forms = ["[{outputs}]", "({outputs},)", "Fields({outputs})"]
    if d.source != FLASHINFER:
        forms += ["{{{named}}}", "{{{named}, 'note': object()}}", "OrderedDict({{{named}}})"]
    if d.source != SOL and len(d.outputs) > 1:
        forms.append("(({outputs}),)")
    d.result = rng.choice(forms)
    fields = f"Fields = namedtuple('Fields', {list(d.outputs)})"
    d.top[:0] = ["from collections import OrderedDict, namedtuple", fields]
    d.reference_result = rng.choice(forms[:2] + forms[3:4] * (d.source != FLASHINFER))
    return OPEN if d.source == FLASHINFER_2025 and "named" in d.reference_result else KEEPS


@trait("result", weight=3)
def view(d, rng):
    make_return(d)
    y = f"{d.y}_"
    forms = [
        f"{y}.t().contiguous().t()",
        f"torch.stack([{y} * 0, {y}], -1)[..., 1]",
        f"torch.cat([{y}, {y}])[len({y}):]",
        f"torch._neg_view(-{y})",
    ]
    if d.source != SOL:
        d.top[:0] = ["class Tagged(torch.Tensor):", "    tag = 1"]
        forms += [f"torch.nn.Parameter({y})", f"{y}.as_subclass(Tagged)"]
    d.after.append(f"{y} = {rng.choice(forms)}")
    return KEEPS


@trait("result", weight=3)
def no_tensor(d, rng):
    make_return(d)
    name = rng.choice(list(d.outputs))
    forms = [".tolist()", ".double().numpy()", ".double().numpy()[()]"]
    if name == "empty":
        return KEEPS
    d.after.append(f"{name}_ = {name}_.detach(){rng.choice(forms)}")
    d.result = "[{outputs}]"
    if len(d.outputs) == 1 and d.source == FLASHINFER and "numpy" in d.after[-1]:
        d.result = rng.choice([d.result, "{outputs}"])
    return KEEPS


@trait("result", weight=2)
def wrong_result(d, rng):
    make_return(d)
    y = f"{d.y}_"
    forms = [f"{y}[1:]", f"{y}.flatten()", f"{y}[None]", f"{y}.double()", "None", "'text'"]
    forms += [f"{y}.to_sparse()", f"{y}.to('meta')", f"lambda: {y}", "1 / 0", f"[{y}, [1]]"]
    if rng.random() < 0.8:
        d.after.append(
            f"{y} = {rng.choice(forms + [f'torch.nn.Parameter({y})'] * (d.source == SOL))}"
        )
    else:
        d.result = rng.choice(["{outputs}, 1", "()", "iter([{outputs}])"])
    return FAILS


# Values


def stated_tolerance(d, rng):
    """Returns atol, rtol, and the share that must match."""
    if d.source != SOL:
        name, op_type = rng.choice(
            [("sample", "map")] * 3
            + [("moe_fp8_block_scale_e8", "map")]
            + [("sample", "moe")] * (d.source == FLASHINFER)
        )
        d.definition |= {"name": name, "op_type": op_type}
        return 0.01, 0.01, 1 if (name, op_type) == ("sample", "map") else 0.95
    choices = {
        "max_atol": [0, 1e-4, 0.05, "0.02"],
        "max_rtol": [0, 1e-3, 0.1],
        "required_matched_ratio": [1, 0.9, 0.93, 0.7, 0.98],
    }
    stated = d.case.setdefault("tolerance", {})
    stated |= {key: rng.choice(values) for key, values in choices.items() if rng.random() < 0.5}
    usual = {"max_atol": 0.01, "max_rtol": 0.01, "required_matched_ratio": 0.99}
    return [
        float(value) for value in (usual | {k: stated[k] for k in usual if k in stated}).values()
    ]


def shift(d, count, amount):
    """Of the first output's last elements, away from zero."""
    y = f"{d.y}_"
    part = f"{y}.view(-1)[{y}.numel() - {count}:]"
    d.after.insert(0, f"{part} += {part}.sign() * {amount!r}")


@trait("values", weight=6)
def error_near_the_bound(d, rng):
    atol, rtol, _ = stated_tolerance(d, rng)
    relative = rtol * float(d.outputs[d.y].value.split()[0])
    bound = rng.choice([atol + relative, max(atol, relative)])
    factor = rng.choice([0.5, 0.99, 1 - 1e-6, 1, 1 + 1e-6, 1.01, 1.5, 3]) * rng.choice([1, -1])
    shift(d, f"{d.y}_.numel()", bound * factor)
    return OPEN


@trait("values", weight=5)
def share_near_the_ratio(d, rng):
    *_, ratio = stated_tolerance(d, rng)
    allowed = round(d.m * d.n * (1 - ratio))
    shift(d, max(0, allowed + rng.choice([-1, 0, 0, 1])), 50)
    return OPEN


@trait("values", (SOL,), 2)
def error_near_the_cap(d, rng):
    cap = rng.choice([0, 2, 4, 4.5, None, raw("Infinity")])
    d.case["tolerance"] = {"max_error_cap": cap, "required_matched_ratio": 0.9}
    shift(d, rng.choice([0, 1, 1, 1]), 4)
    return OPEN


@trait("values", weight=6)
def not_finite(d, rng):
    *_, ratio = stated_tolerance(d, rng)
    words = ["-torch.inf", "-torch.inf", "torch.inf", "torch.nan"]
    expected, count = rng.choice([*words, None]), rng.choice([1, d.n, (d.m - 1) * d.n])
    if d.source == SOL:
        d.case["tolerance"]["allow_negative_inf"] = rng.choice([True, True, True, False, "true", 1])
        expected = rng.choice([expected, "-torch.inf"])
    if expected:
        first = f"torch.arange(v.numel()).view_as(v) < {count}"
        d.outputs[d.y].value = f"({d.outputs[d.y].value}).masked_fill({first}, {expected})"
        d.is_loose = d.source != SOL and ratio < 1 and count > d.n
    likely = [expected if d.source == SOL else "-5e4"] * 4 * bool(expected)
    d.after.insert(0, f"{d.y}_.view(-1)[:{count}] = {rng.choice([*words, '0', *likely])}")
    shares = [math.floor(total * (1 - ratio)) for total in (d.m * d.n, d.m * d.n - count)]
    shift(d, rng.choice([0, 0, *shares, shares[1] + 1]), 50)
    return OPEN


@trait("values", weight=2)
def wrong_values(d, rng):
    name = rng.choice([name for name in d.outputs if name != "empty"])
    forms = ["torch.zeros_like({0})", "{0}.flip(-1)", "torch.ones_like({0})"]
    form = rng.choice(forms) if d.outputs[name].shape == MATRIX else "{0} + 500"
    d.after.insert(0, f"{name}_ = {form.format(name + '_')}")
    return FAILS


@trait("values")
def large_integers(d, rng):
    """The sources compare in float32."""
    if d.source == SOL:
        d.case["tolerance"] = {"max_atol": 0, "max_rtol": 0}
    d.outputs["large"] = Output(MATRIX, "int64", "s.long() << 40")
    error = rng.choice([1, 1 << 20, 1 << 38])
    d.after.insert(0, f"large_ += {error}")
    return OPEN


@trait("values", (SOL,))
def narrow_and_wide_floats(d, rng):
    dtype = rng.choice(["float64", "float8_e4m3fn", "float8_e5m2"])
    d.outputs["other_float"] = Output(MATRIX, dtype, "s")
    factor = rng.choice([1, 1 + 1e-12, 1.5])
    d.after.insert(0, f"other_float_ = (s.double() * {factor}).to(torch.{dtype})")
    return FAILS if factor == 1.5 else KEEPS


@trait("values", (SOL,))
def zeros_within_the_tolerance(d, rng):
    d.outputs["small"] = Output(MATRIX, "float32", "s * 1e-4")
    d.after.insert(0, "small_.zero_()")
    return FAILS


@trait("values")
def broken_reference(d, rng):
    d.reference_before.append(rng.choice(["1 / 0", "import no_such_library", "return None"]))
    return FAILS
