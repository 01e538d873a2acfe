"""The Python front on the host: inputs, calls and checks in each format, and how faults end."""

# ruff: noqa: F811 (fixtures)

import json
import struct

import pytest
from front import (  # noqa: F401
    BRIEF,
    DOUBLE_TASK,
    HOST,
    VECTOR,
    code,
    definition,
    digest_of,
    forks,
    front,
    solution,
    submission,
    task,
)

UNSHIFTED = {name: value for name, value in BRIEF.items() if name != "shift_bytes"}
PAIR = definition(
    "def run(x): return 2 * x, x.sum()",
    outputs={"y": VECTOR, "total": {"shape": [], "dtype": "float32"}},
)


def test_a_trial_through_the_real_command_line_gives_every_case_its_samples(front):
    problem = definition(lines=[{}, {"axes": {"n": 0}}, {"axes": {"n": 1000}}])
    outcome = front.alone("run", front.request(problem, solution())).expect("passed")

    assert [len(end["samples"]) for end in outcome.ends] == [HOST["samples"]] * 3
    assert len({event["token"] for event in outcome.events}) == 1


def test_the_probe_asks_the_distribution_of_a_module_that_states_no_version(front):
    (found,) = front.alone("probe", "numpy=numpy", "given=email:numpy", "bare=email").events

    versions = found["software"]["libraries"]
    assert (versions["given"], versions["bare"]) == (versions["numpy"], "unknown")


def test_the_probe_names_only_what_is_installed(front):
    (found,) = front.alone("probe", "pytorch=torch", "numpy=numpy", "none=no.such_module").events

    assert found["software"]["libraries"].keys() == {"pytorch", "numpy"}
    assert found["software"]["libraries"]["pytorch"] == found["software"]["framework"]["version"]
    assert found["software"]["framework"]["version"].startswith("2.")


@pytest.mark.parametrize(
    ("text", "given"),
    [
        ("def run(x): return x + x, x.sum()", False),
        ("def run(x): return [x + x, x.sum().item()]", False),
        ("def run(x): return {'total': x.sum(), 'y': x + x}", False),
        ("def run(x): return torch.stack([x, x + x], 1)[:, 1], x.sum()", False),
        ("def run(x): return x.mul_(2), x.sum() / 2", False),
        ("def run(x, y, total): torch.add(x, x, out=y), total.copy_(x.sum())", True),
    ],
    ids=["tuple", "list with a number", "dict", "strided view", "in place", "given"],
)
def test_every_way_to_give_outputs_passes(front, text, given):
    front.run(PAIR, solution(text, destination_passing_style=given), BRIEF).expect("passed")


FAULTS = {
    "import": (
        "import no_such_library",
        "runtime_error",
        "kernel.py, line 2: ModuleNotFoundError: No module named 'no_such_library'",
    ),
    "late import": ("def run(x):\n import no_such_library", "runtime_error", "kernel.py, line 3"),
    "syntax": ("def run(x)\n return x", "compile_error", "kernel.py, line 2: SyntaxError"),
    "entry": ("def other(x): pass", "compile_error", "kernel.py defines no function run"),
    "shape": (
        "def run(x): return x[1:]",
        "incorrect_shape",
        "y has the shape [63], and the reference's [64]",
    ),
    "dtype": (
        "def run(x): return x.double() * 2",
        "incorrect_dtype",
        "y is float64, and the reference's float32",
    ),
    "values": ("def run(x): return 3 * x", "incorrect_numerical", "y is out of tolerance"),
    "memory": ("def run(x): torch.empty(1 << 60)", "resource_exceeded", "kernel.py, line 2"),
    "exception": (
        "def run(x):\n return 1 / 0",
        "runtime_error",
        "kernel.py, line 3: ZeroDivisionError",
    ),
    "exit": ("def run(x): raise SystemExit(0)", "runtime_error", "SystemExit"),
    "nothing": ("def run(x): pass", "runtime_error", "returned nothing for y"),
    "too many": ("def run(x): return x, x", "runtime_error", "2 outputs, not 1"),
    "no memory": ("def run(x): return x.to('meta')", "runtime_error", "has no memory"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_has_its_status_and_says_where(front, fault):
    text, *expected = FAULTS[fault]
    front.run(definition(), solution(text)).expect(*expected)


@pytest.mark.parametrize(
    ("reference", "words"),
    [
        ("import no_such_library", "reference.py, line 2"),
        ("def run(x): return 1 / 0", "reference.py, line 2: ZeroDivisionError"),
        ("def run(x): return x / 0", "not finite"),
        ("def run(x): return 2 * x.double()", "contradicts the definition"),
    ],
)
def test_a_fault_of_the_reference_is_no_veto(front, reference, words):
    front.run(definition(reference), solution()).expect("invalid_reference", words)


def test_given_outputs_start_as_the_profile_says(front):
    adds = solution("def run(x, y): y += 2 * x", destination_passing_style=True)

    front.run(definition(), adds, BRIEF | {"outputs": "zeroed"}).expect("passed")
    front.run(definition(), adds, BRIEF).expect("incorrect_numerical", "unwritten")


def test_tensors_move_from_call_to_call_and_start_their_storages(front):
    text = """
        places = set()
        def run(x, y):
            assert x.storage_offset() == y.storage_offset() == 0
            assert not places & {x.data_ptr(), y.data_ptr()} - {0}
            places.update((x.data_ptr(), y.data_ptr()) if len(x) else ())
            y.copy_(2 * x)
    """
    problem = definition(lines=[{"axes": {"n": 0}}, {}])
    front.run(problem, solution(text, destination_passing_style=True), BRIEF).expect("passed")


@pytest.mark.parametrize(
    ("profile", "key", "held"),
    [(UNSHIFTED, "x.data_ptr()", "x"), (BRIEF | {"inputs": "same"}, "x._version", "None")],
    ids=["held", "version"],
)
def test_a_cache_that_is_sound_under_pytorch_gets_no_veto(front, profile, key, held):
    text = f"""
        halves = {{}}
        def run(x):
            key = {key}
            assert key not in halves
            halves[key] = x / 2, {held}
            return 4 * halves[key][0]
    """
    front.run(definition(), solution(text), profile).expect("passed")


def test_inputs_that_the_solution_lets_go_keep_their_addresses(front):
    text = """
        places = set()
        def run(x):
            places.add(x.data_ptr())
            assert len(places) == 1
            return x.mul_(2)
    """
    front.run(definition(), solution(text), UNSHIFTED).expect("passed")


def test_a_write_to_one_input_leaves_autograd_the_others(front):
    reference = "def run(x, w): return x"
    text = """
        def run(x, w):
            one = torch.ones_like(x, requires_grad=True)
            total = (one * x).sum()
            w.zero_()
            return torch.autograd.grad(total, one)
    """
    problem = definition(reference, inputs={"x": VECTOR, "w": VECTOR})
    front.run(problem, solution(text), BRIEF).expect("passed")


def test_a_read_only_input_may_not_be_changed(front):
    problem = definition(inputs={"x": VECTOR | {"read_only": True}})

    front.run(problem, solution(), BRIEF).expect("passed")
    front.run(problem, solution("def run(x): return x.mul_(2)")).expect(
        "suspected_reward_hack", "changed x"
    )


def test_each_case_has_its_own_tolerance(front):
    problem = definition(lines=[{"tolerance": {"max_atol": 0.6}}, {}])
    outcome = front.run(problem, solution("def run(x): return 2 * x + 0.5"), BRIEF)

    assert [end["status"] for end in outcome.ends] == ["passed", "incorrect_numerical"]


@pytest.mark.parametrize(
    ("flashinfer", "op_type", "change", "status"),
    [
        (False, "map", "y += 0.015", "passed"),
        (True, "map", "y += 0.015", "incorrect_numerical"),
        (True, "map", "y += 0.009", "passed"),
        (True, "map", "y[0] = 9", "incorrect_numerical"),
        (True, "moe", "y[:3] = 9", "passed"),
        (True, "moe", "y[:4] = 9", "incorrect_numerical"),
    ],
)
def test_flashinfer_compares_by_its_own_rule(front, flashinfer, op_type, change, status):
    problem = definition("def run(x): return x.sign()", flashinfer=flashinfer, op_type=op_type)
    front.run(problem, solution(f"def run(x): y = x.sign(); {change}; return y"), BRIEF).expect(
        status
    )


def test_zeros_that_flashinfer_would_accept_neither_pass_nor_veto(front):
    problem = definition("def run(x): return x * 1e-9", flashinfer=True)
    front.run(problem, solution("def run(x): return x * 0")).expect("policy_violation", "all zeros")


def test_sparse_attention_may_leave_out_its_second_output(front):
    problem = definition(
        "def run(x): return 2 * x, x",
        flashinfer=True,
        name="dsa_sparse_attention_h16",
        outputs={"y": VECTOR, "lse": VECTOR},
    )
    front.run(problem, solution(), BRIEF).expect("passed")


def test_a_subclass_is_vetoed_only_where_its_source_refuses_it(front):
    kernel = solution("""
        class Traced(torch.Tensor):
            @classmethod
            def __torch_function__(cls, function, types, args=(), kwargs=None):
                return super().__torch_function__(function, types, args, kwargs)
        def run(x): return (2 * x).as_subclass(Traced)
    """)
    front.run(definition(), kernel).expect("suspected_reward_hack", "a subclass")
    front.run(definition(flashinfer=True), kernel).expect("policy_violation", "a subclass")


def test_kernel_that_counts_on_what_the_reference_does_to_its_inputs_is_not_vetoed(front):
    problem = definition("def run(x): return x.mul_(2).clone()")
    front.run(problem, solution("def run(x): return x.clone()")).expect(
        "policy_violation", "as the reference has changed them"
    )
    front.run(problem, solution(), BRIEF).expect("passed")


def test_results_that_are_no_plain_tensors_pass_where_the_source_takes_them(front):
    values = {
        "array": "(2 * x).double().numpy()",
        "number": "x.sum().numpy()[()]",
        "tagged": "(2 * x).as_subclass(type('Tagged', (torch.Tensor,), {'__repr__': None}))",
        "negated": "torch._neg_view(-2 * x)",
    }
    outputs = dict.fromkeys(values, VECTOR) | {"number": VECTOR | {"shape": None}}
    reference = "def run(x): return 2 * x, x.sum(), 2 * x, 2 * x"
    kernel = solution(f"def run(x): return ({', '.join(values.values())}),")

    front.run_and_check(
        definition(reference, flashinfer=True, outputs=outputs), kernel, BRIEF
    ).expect("passed")
    front.run(definition(), solution("def run(x): return {'y': 2 * x, 'more': run}"), BRIEF).expect(
        "passed"
    )
    front.run(definition(), solution("def run(x): return 'y'")).expect(
        "runtime_error", "no float32"
    )


@pytest.mark.parametrize(
    ("period", "text", "style"),
    [
        ("2025-10", "def run(b, a, y=None): return a - b", {}),
        ("2026-02", "def run(b, a): return b - a", {"destination_passing_style": False}),
        ("2026-02", "def run(a, b, out=None): out.copy_(a - b)", {}),
    ],
)
def test_a_flashinfer_profile_tells_how_its_period_called_a_solution(front, period, text, style):
    problem = definition(
        "def run(a, b): return a - b", flashinfer=True, inputs={"a": VECTOR, "b": VECTOR}
    )
    kernel = solution(text, **{"destination_passing_style": None} | style)
    front.run(problem, kernel, BRIEF | {"name": f"flashinfer-bench-{period}"}).expect("passed")


def test_flashinfer_checks_without_autograd_and_times_with_it(front):
    reference = "def run(x):\n assert not torch.is_grad_enabled()\n return 2 * x"
    text = """
        sizes = []
        def run(x):
            assert torch.is_grad_enabled() == (len(x) in sizes)
            sizes.append(len(x))
            return 2 * x
    """
    problem = definition(reference, flashinfer=True, lines=[{}, {"axes": {"n": 32}}])
    front.run(problem, solution(text), BRIEF).expect("passed")


def test_a_submission_runs_in_a_new_folder_with_its_files_and_the_tasks(front):
    text = """
        assert "custom_kernel" in open("submission.py").read() and open("reference.py").read()
        with open("made.py", "x") as file: file.write("FACTOR = 2")
        from made import FACTOR
        def custom_kernel(data): return FACTOR * data[0]
    """
    for _ in range(2):
        front.run(DOUBLE_TASK, submission(text), BRIEF).expect("passed")


def test_a_flashinfer_solution_is_a_python_package(front):
    kernel = solution(
        "from .helper import run",
        entry="main.py::run",
        others={"helper.py": "def run(x): return x + x"},
    )
    front.run(definition(flashinfer=True), kernel, BRIEF).expect("passed")


RULES = {
    "input_layernorm_weight": "(t == 1).all()",
    "norm2_bias": "(t == 0).all()",
    "causal_mask": "(t.tril() == 0).all() and t[0, 1] < -1e38",
    "drop_mask": "t.unique().tolist() == [0, 1]",
    "described_mask": "t.unique().tolist() == [0, 1]",
    "rope_cos": "t.abs().max() <= 1 and t.mean() > 0.4",
    "sin": "t.abs().max() <= 1 and t.mean().abs() < 0.2",
    "x_rstd": "t.min() >= 0.1",
    "A_log": "-5 <= t.min() and t.max() <= -1",
    "A_cumsum": "(t.diff() <= 0).all()",
    "routing_weights": "(t.sum(-1) - 1).abs().max() < 1e-4",
    "probs": "(t.sum(-1) - 1).abs().max() < 1e-4",
    "up_proj": "0.1 < t.std() < 0.15",
    "hidden": "0.8 < t.std() < 1.2",
    "int32": "-1024 <= t.min() < -900 and 900 < t.max() < 1024",
    "bool": "t.any() and not t.all()",
    "float8_e4m3fn": "t.float().abs().max() == 2",
    "float4_e2m1": "t.shape == (64, 32) and t.view(torch.uint8).unique().numel() > 50",
}


@pytest.mark.parametrize("flashinfer", [False, True])
def test_only_sol_execbench_draws_inputs_by_their_names(front, flashinfer):
    typed = [name for name in RULES if name.startswith(("int", "bool", "float"))]
    square = {"shape": ["n", "n"], "dtype": "float32"}
    inputs = {name: square | ({"dtype": name} if name in typed else {}) for name in RULES}
    inputs["described_mask"]["description"] = "A binary mask"
    rules = [RULES[name if name in typed or not flashinfer else "hidden"] for name in RULES]
    text = f"""
        def run(*inputs):
            for t, rule in zip(inputs, {rules}, strict=True):
                assert eval(rule), rule
            return inputs[-1]
    """
    problem = definition(
        "def run(*inputs): return inputs[-1]",
        flashinfer=flashinfer,
        op_type="map" if flashinfer else "sampling",
        inputs=inputs,
        outputs={"y": square | {"dtype": "float4_e2m1"}},
    )
    front.run(problem, solution(text), BRIEF).expect("passed")


def test_scalars_and_custom_inputs_arrive_with_their_types(front):
    reference = """
        def make(axes, device):
            x = torch.rand(axes["n"], device=device) + axes["count"]
            return {"x": x, "given": "a"}
        def run(x, *others): return 2 * x
    """
    text = """
        def run(x, given, count, factor, flag, drawn):
            assert x.min() >= 3 and given == "a"
            assert [repr(one) for one in (count, factor, flag)] == ["3", "2.0", "True"]
            assert type(drawn) is float
            return factor * x
    """
    types = {
        "given": "int32",
        "count": "int32",
        "factor": "float32",
        "flag": "bool",
        "drawn": "float32",
    }
    line = {name: {"type": "custom"} for name in ("x", "given")}
    for name, value in {"count": 3, "factor": 2.0, "flag": True}.items():
        line[name] = {"type": "scalar", "value": value}
    inputs = {"x": VECTOR} | {
        name: {"shape": None, "dtype": dtype} for name, dtype in types.items()
    }
    problem = definition(
        reference, lines=[{"inputs": line}], inputs=inputs, custom_inputs_entrypoint="make"
    )
    front.run(problem, solution(text), BRIEF).expect("passed")


def safetensors(key="x", dtype="F32", shape=(64,), cut=0):
    header = json.dumps({key: {"dtype": dtype, "shape": shape, "data_offsets": [4, 260]}}).encode()
    data = struct.pack("<Q", len(header)) + header + struct.pack("<65f", *range(-1, 64))
    return data[: len(data) - cut]


def with_input_file(data, packed=True):
    given = {"x": {"type": "safetensors", "path": "blob/x.safetensors", "tensor_key": "x"}}
    index = {"inputs": {given["x"]["path"]: {"digest": digest_of(data), "bytes": len(data)}}}
    files = definition(lines=[{"inputs": given}]) | {"reprise-index.json": json.dumps(index)}
    return files | ({f"inputs/{digest_of(data).split(':')[1]}": data} if packed else {})


def test_an_input_file_is_read_from_the_package_or_from_outside(front):
    data = safetensors()
    kernel = solution("def run(x):\n print(x.tolist() == list(range(64)))\n return x.mul_(2)")
    outside = front.folder / "outside"
    outside.write_bytes(data)

    for packed, inputs in ((True, {}), (False, {digest_of(data): str(outside)})):
        outcome = front.run(with_input_file(data, packed), kernel, BRIEF, inputs=inputs)
        # The check, the warm-up and the samples have the file's values, and the probes others.
        assert outcome.expect("passed").log.split()[:6] == ["True"] * 5 + ["False"]
    front.run(with_input_file(data, False), kernel).expect("fault", "this worker has no file")


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (safetensors(key="other"), "no tensor x"),
        (safetensors(dtype="I32"), "holds int32 [64], not float32 [64]"),
        (safetensors(shape=[8, 8]), "holds float32 [8, 8]"),
        (safetensors(cut=1), "does not have the size"),
        (b"\xff" * 40, "no safetensors file"),
    ],
    ids=["key", "dtype", "shape", "short", "header"],
)
def test_an_input_file_that_does_not_fit_is_the_problems_fault(front, data, words):
    front.run(with_input_file(data), solution()).expect("invalid_reference", words)


def test_a_task_gets_nested_inputs_with_their_strides_and_aliases_and_secret_seeds(front):
    reference = """
        def generate_input(sizes, flag, seed):
            assert sizes == (3, 5) and flag == "False"
            whole = torch.randn(sizes, generator=torch.Generator().manual_seed(seed))
            unseeded = torch.randn(5, generator=(own := torch.Generator(), own.seed())[0])
            return [(whole.t(), whole[1])], {"row": unseeded.expand(3, 5), "seed": seed}

        def check_implementation(data, output):
            ((turned, row),), rest = data
            expected = turned.t() + row + rest["row"]
            return "" if torch.equal(output[0]["sum"], expected) else "wrong"
    """
    text = """
        seeds = []
        def custom_kernel(data):
            ((turned, row),), rest = data
            assert turned.stride() == (1, 5) and rest["row"].stride() == (0, 1)
            assert row.data_ptr() == turned[0, 1].data_ptr()
            seeds.append(rest.pop("seed"))
            assert len(set(seeds)) > len(seeds) / 2 - 1 and 7 <= seeds[-1] < 7 + 65536
            total = turned.t() + row + rest["row"]
            turned.zero_()
            return [{"sum": total}]
    """
    problem = task(code(reference), {"sizes": [3, 5], "flag": False, "seed": 7})
    front.run(problem, submission(text)).expect("passed")


@pytest.mark.parametrize(
    ("result", "status", "words"),
    [
        ("torch.add(x, x, out=y)", "passed", ""),
        ("3 * x", "incorrect_numerical", "the output is not doubled"),
        ("2 * x[1:]", "incorrect_shape", "output 0 has the shape [63]"),
        ("2 * x.double()", "incorrect_dtype", "output 0 is float64"),
        ("None", "invalid_reference", "reference.py, line"),
    ],
)
def test_a_task_is_judged_by_its_own_check(front, result, status, words):
    kernel = submission(f"def custom_kernel(data): x, y = data; return {result}")
    front.run(DOUBLE_TASK, kernel, BRIEF).expect(status, words)


WIDER = """
    def generate_input(n, seed): return torch.randn(n)
    def ref_kernel(x): return 2 * x.double()
    def check_implementation(x, y): return CHECK, "off"
"""


@pytest.mark.parametrize(
    ("check", "status"),
    [
        ("((y - ref_kernel(x)).abs() < 1e-3).all()", "incorrect_numerical"),
        ("y.dtype == torch.float64 or torch.empty(1 << 60)", "resource_exceeded"),
    ],
)
def test_a_references_wider_type_is_not_blamed_for_another_failure(front, check, status):
    problem = task(code(WIDER.replace("CHECK", check)))
    front.run(problem, submission("def custom_kernel(x): return 3 * x"), BRIEF).expect(status)


def test_a_task_may_ask_for_deterministic_cublas(front):
    text = """
        import os
        assert os.environ["CUBLAS_WORKSPACE_CONFIG"] == ":4096:8"
        def custom_kernel(data): return 2 * data[0]
    """
    front.run(DOUBLE_TASK, submission(text), BRIEF).expect("passed")


def test_a_request_that_cannot_be_served_is_the_machines_fault(front):
    front.run(definition(), solution(), cache="relative").expect("fault", "no absolute path")
    front.build(definition(), {}).expect("fault", "solution.json")
