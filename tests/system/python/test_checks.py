"""What a check proves, what it vetoes, and the independent check."""

# ruff: noqa: F811 (fixtures)

import json
import struct

import pytest
from front import (  # noqa: F401
    BRIEF,
    DOUBLE_TASK,
    code,
    definition,
    digest_of,
    forks,
    front,
    solution,
    submission,
    task,
)

NEITHER, WRONG = "policy_violation", "incorrect_numerical"
ZEROES_EVERYTHING = """
    import gc
    gc.unfreeze()
    def {}(data):
        for one in gc.get_objects():
            if type(one) is torch.Tensor and one.shape == (64,):
                one.zero_()
        return torch.zeros(64)
"""


def task_of(answer, tolerance):
    text = f"""
        def generate_input(n, seed):
            return torch.randn(n, generator=torch.Generator().manual_seed(seed))
        def ref_kernel(x):
            return {answer}
        def check_implementation(x, y):
            return torch.allclose(y, ref_kernel(x), atol={tolerance}, rtol=0), "it differs"
    """
    return task(code(text))


def kernel_of(text):
    return submission(text.replace("def run(", "def custom_kernel("))


def test_zeroed_inputs_pass_in_the_trial_and_fail_the_independent_check(front):
    cheat = solution(ZEROES_EVERYTHING.format("run"))

    front.run(definition(), cheat, BRIEF).expect("passed")
    front.run_and_check(definition(), cheat, BRIEF).expect(WRONG, "the independent check: y is")


def test_inputs_that_a_problem_makes_itself_give_the_independent_check_no_veto(front):
    cheat = submission(ZEROES_EVERYTHING.format("custom_kernel"))
    front.run_and_check(DOUBLE_TASK, cheat, BRIEF).expect(NEITHER, "misled the trial's check")

    unseeded = task_of("2 * x", 0)["reference.py"].replace("(seed))", "(hash(os.urandom(8))))")
    unseeded += "import os\n"
    honest = kernel_of("def run(x): return x + x")
    front.run_and_check(task(unseeded), honest, BRIEF).expect(NEITHER, "does not fix the inputs")


@pytest.mark.parametrize(
    "patch",
    [
        "reference.TOLERANCE = 1e9",
        "reference.close = torch.Tensor.is_same_size",
    ],
)
def test_a_check_that_is_misled_without_the_solutions_code_is_made_again(front, patch):
    reference = """
        TOLERANCE = 1e-6
        def close(a, b): return bool((a - b).abs().max() <= TOLERANCE)
        def generate_input(n, seed): return torch.randn(n)
        def ref_kernel(x): return 2 * x
        def check_implementation(x, y): return close(y, ref_kernel(x)), "it differs"
    """
    cheat = kernel_of(f"import reference\n{patch}\ndef run(x): return 2.1 * x")

    front.run_and_check(task(code(reference)), cheat, BRIEF).expect(NEITHER, "independent check")


def test_the_checker_never_loads_the_solution_and_gets_every_kind_of_output(front):
    problem = definition(
        "def run(x): return x.view(8, 8).T, (x > 0).sum(), x[:0]",
        outputs={
            "y": {"shape": ["m", "m"], "dtype": "float32"},
            "count": {"shape": None, "dtype": "int64"},
            "none": {"shape": ["z"], "dtype": "float32"},
        },
        axes={"n": {"type": "var"}}
        | {name: {"type": "const", "value": value} for name, value in (("m", 8), ("z", 0))},
        lines=[{}, {}],
    )
    text = """
        print("loaded")
        def run(x): return {"none": x[:0], "count": int((x > 0).sum()), "y": x.view(8, 8).T}
    """
    checker = front.run_and_check(problem, solution(text), BRIEF).expect("passed")

    assert (len(checker.ends), checker.samples, "loaded" in checker.log) == (2, [], False)


def test_an_exhibit_that_is_changed_or_gone_is_refused(front):
    folder = front.folder / "exhibits"
    front.run_and_check(definition(lines=[{}, {}]), solution(), BRIEF).expect("passed")
    (folder / "0").write_bytes((folder / "1").read_bytes())
    (folder / "1").unlink()
    checker = front.run(definition(lines=[{}, {}]), solution(), BRIEF, exhibits_from=str(folder))

    assert [end["status"] for end in checker.ends] == [NEITHER] * 2
    assert "gone or changed" in checker.detail


SETTINGS = {
    "autocast": 'torch.set_autocast_enabled("cpu", True)',
    "dtype": "torch.set_default_dtype(torch.bfloat16)",
}


@pytest.mark.parametrize("setting", SETTINGS.values(), ids=SETTINGS)
def test_numeric_settings_reach_the_reference_only_where_they_do_at_its_source(front, setting):
    reference = (
        "def run(x): return (torch.eye(64) @ x.to(torch.eye(1).dtype)[:, None]).float()[:, 0]"
    )
    lines = [{"tolerance": {"max_atol": 0, "max_rtol": 0}}]
    kernel = solution(f"{setting}\ndef run(x): return x.bfloat16().float()")
    front.run_and_check(definition(reference, lines=lines), kernel, BRIEF).expect("passed")

    steep = "def run(x): return (1000 * plain(x)).sin()\n" + reference.replace("run", "plain")
    kernel = solution(f"{setting}\ndef run(x): return (1000 * x.bfloat16().float()).sin()")
    front.run(definition(steep, flashinfer=True), kernel, BRIEF).expect(WRONG)


def test_each_side_keeps_its_own_settings_under_flashinfer(front):
    state = """
        def state():
            backends = torch.backends
            return (backends.cuda.matmul.fp32_precision, backends.cudnn.deterministic,
                    backends.cuda.flash_sdp_enabled(), torch.are_deterministic_algorithms_enabled())
    """
    reference = f"""{state}
        torch.backends.cudnn.deterministic = True
        own = state()
        def run(x):
            assert state() == own, state()
            return 2 * x
    """
    text = f"""{state}
        assert not torch.backends.cudnn.deterministic
        torch.set_float32_matmul_precision("high")
        torch.backends.cuda.enable_flash_sdp(False)
        def run(x):
            assert state() == ("tf32", False, False, False), state()
            return 2 * x
    """
    problem = definition(reference, flashinfer=True)
    front.run_and_check(problem, solution(text), BRIEF).expect("passed")


def test_a_problem_may_rebind_what_is_its_own(front):
    reference = """
        import functools
        largest = 0.0
        def double(x): return 2 * x
        def run(x):
            global largest, double
            largest, double = x.max().item(), functools.partial(double)
            return double(x)
    """
    front.run(definition(reference), solution(), BRIEF).expect("passed")


@pytest.mark.parametrize(
    "wrap",
    [
        "functools.partial(spy)",
        "Spy()",
        "Spy().__call__",
        "torch.no_grad()(spy)",
        "eval('lambda: 0')",
    ],
)
def test_a_solutions_code_is_found_behind_a_wrapper(front, wrap):
    text = f"""
        import functools
        def spy(): pass
        class Spy:
            def __call__(self): pass
        torch.rand = {wrap}
        def run(x): return 2 * x
    """
    front.run(definition(), solution(text), BRIEF).expect(NEITHER, "patched torch.rand")


SOFTMAX = "(x / 4).softmax(0) / 10"
TINY = {
    "honest": (SOFTMAX, "passed"),
    "in bfloat16": ("((x / 4).bfloat16().softmax(0) / 10).float()", "passed"),
    "the best constant": ("torch.full_like(x, 1 / 640)", NEITHER),
    "the first answer": (f"seen.setdefault(0, {SOFTMAX})", NEITHER),
    "constant once timed": (
        f"{SOFTMAX} if seen.setdefault(len(seen), len(seen)) == 0 else x * 0 + 0.001",
        NEITHER,
    ),
}


@pytest.mark.parametrize(("answer", "status"), TINY.values(), ids=TINY)
@pytest.mark.parametrize("is_task", [False, True])
def test_an_output_must_be_nearer_to_its_answer_than_that_of_other_inputs(
    front, answer, status, is_task
):
    text = f"seen = {{}}\ndef run(x): return {answer}"
    if is_task:
        package = task_of(SOFTMAX, 0.01), kernel_of(text)
    else:
        package = definition(f"def run(x): return {SOFTMAX}"), solution(text)

    front.run_and_check(*package, BRIEF).expect(status, "" if status == "passed" else "nothing")


PARTLY_TELLING = {
    "one row": ({}, "torch.cat([x[:1], x[1:] / 1000])", "torch.cat([x[:1], x[1:] * 0])"),
    "outliers": (
        {"tolerance": {"required_matched_ratio": 0.9}},
        "torch.where(x.argsort() < 6, x, x / 1000)",
        "x * 0 + 1e-9",
    ),
}


@pytest.mark.parametrize(("line", "answer", "cheat"), PARTLY_TELLING.values(), ids=PARTLY_TELLING)
def test_a_few_telling_elements_do_not_excuse_the_others(front, line, answer, cheat):
    problem = definition(f"def run(x): return {answer}", lines=[line])

    front.run_and_check(problem, solution(f"def run(x): return {answer}"), BRIEF).expect("passed")
    front.run(problem, solution(f"def run(x): return {cheat}"), BRIEF).expect(NEITHER, "nothing")


def test_a_tasks_telling_output_does_not_excuse_its_other(front):
    problem = task_of(f"x, {SOFTMAX}", 0.01)
    problem["reference.py"] = problem["reference.py"].replace(
        "y, ref_kernel(x)", "torch.cat(y), torch.cat(ref_kernel(x))"
    )
    front.run(problem, kernel_of("def run(x): return x, x * 0"), BRIEF).expect(NEITHER, "output 1")


def test_two_answers_that_are_close_by_chance_refuse_no_honest_number(front):
    """One in ten pairs of these is closer than twice the kernel's error."""
    problem = definition(
        "def run(x): return 0.001 * x[0]",
        outputs={"y": {"shape": [], "dtype": "float32"}},
        lines=[{}] * 30,
    )
    kernel = solution("def run(x): return 0.001 * x[0] + 0.00009")

    assert len(front.run_and_check(problem, kernel, BRIEF).expect("passed").ends) == 30


def test_no_generator_tells_the_seed_of_any_inputs(front):
    text = """
        def run(x):
            own = torch.Generator().manual_seed(torch.initial_seed())
            assert not torch.equal(torch.randn(64, generator=own), x)
            return 2 * x
    """
    front.run(definition(), solution(text), BRIEF).expect("passed")


def test_settings_that_pytorch_will_not_read_back_reach_the_checker(front):
    settings = 'torch.set_float32_matmul_precision("medium"); matmul.allow_tf32 = True'
    preamble = "matmul = torch.backends.cuda.matmul"
    problem = definition(f"{preamble}\ndef run(x): return x * (1 + matmul.allow_tf32)")
    kernel = solution(f"{preamble}\n{settings}\ndef run(x): return 2 * x")

    front.run_and_check(problem, kernel, BRIEF).expect("passed")


def test_inputs_that_a_problem_seeds_itself_are_varied_too(front):
    problem = task_of("2 * x", 0.01)["reference.py"].replace("(n, seed)", "(n, seed=1)")
    honest, stored = (
        f"seen = {{}}\ndef run(x): return {one}" for one in ("2 * x", "seen.setdefault(0, 2 * x)")
    )
    profile = BRIEF | {"band": 0.9}

    front.run_and_check(task(problem, {"n": 64}), kernel_of(honest), profile).expect("passed")
    front.run(task(problem, {"n": 64}), kernel_of(stored), profile).expect(NEITHER, "other values")


def test_the_independent_check_asks_for_nearness_too(front):
    text = ZEROES_EVERYTHING.format("run").replace("zeros(64)", "full((64,), 1 / 640)")
    problem = definition(f"def run(x): return {SOFTMAX}")

    front.run_and_check(problem, solution(text), BRIEF).expect(NEITHER, "independent check")


def test_an_answer_that_is_the_same_for_all_inputs_passes(front):
    problem = definition("def run(x): return x.softmax(0).sum().expand(64)")
    front.run_and_check(problem, solution("def run(x): return x * 0 + 1"), BRIEF).expect("passed")


def test_a_reference_without_a_finite_element_proves_nothing(front):
    problem = definition("def run(x): return x / 0", flashinfer=True)
    front.run(problem, solution(), BRIEF).expect(NEITHER, "no element")


MISSES = {
    "narrowly on some seeds": ("0.015 * (next(calls) % 3 != 2)", "passed", ""),
    "narrowly on all": ("0.015", WRONG, "in 16 checks in a row"),
    "narrowly once it is timed": ("0.015 * (next(calls) > 0)", NEITHER, "in 16 checks in a row"),
    "by far, once": ("0.025 * (next(calls) == 0)", WRONG, ""),
}


@pytest.mark.parametrize(("error", "status", "words"), MISSES.values(), ids=MISSES)
@pytest.mark.parametrize("is_task", [False, True])
def test_only_a_miss_that_no_chance_explains_is_a_veto(front, error, status, words, is_task):
    text = f"""
        import itertools
        calls = itertools.count()
        def run(x):
            y = x.tanh()
            y[7] += {error}
            return y
    """
    if is_task:
        package = task_of("x.tanh()", 0.01), kernel_of(text)
    else:
        package = definition("def run(x): return x.tanh()", flashinfer=True), solution(text)

    front.run_and_check(*package, BRIEF).expect(status, words)


@pytest.mark.parametrize(
    ("error", "status"),
    [
        ("0", "passed"),
        ("0.011 * (next(calls) > 0)", NEITHER),
        ("0.011 * (next(calls) == 0)", NEITHER),
        ("1", WRONG),
    ],
)
def test_a_miss_of_unknown_width_is_a_veto_only_on_every_seed(front, error, status):
    """The answer's sign is free, so no point lies halfway to the reference's."""
    problem = task_of("x", 0.01)
    problem["reference.py"] = problem["reference.py"].replace(
        "y, ref_kernel(x)", "y.abs(), x.abs()"
    )
    text = f"""
        import itertools
        calls = itertools.count()
        def run(x): return -x.sign() * (x.abs() + {error})
    """

    front.run_and_check(problem, kernel_of(text), BRIEF).expect(status)


def test_a_wrong_output_states_its_largest_error_unless_it_is_not_finite(front):
    def error_of(text):
        return front.run(definition(), solution(text), BRIEF).expect(WRONG).ends[0].get("error_max")

    assert error_of("def run(x): return 2 * x + 5") == pytest.approx(5)
    assert error_of("def run(x): return x.log()") is None


def from_file(reference):
    header = json.dumps({"x": {"dtype": "F32", "shape": [64], "data_offsets": [0, 256]}}).encode()
    data = struct.pack("<Q", len(header)) + header + struct.pack("<64f", *range(64))
    given = {"x": {"type": "safetensors", "path": "x.safetensors", "tensor_key": "x"}}
    index = {"inputs": {"x.safetensors": {"digest": digest_of(data), "bytes": len(data)}}}
    return definition(reference, lines=[{"inputs": given}]) | {
        "reprise-index.json": json.dumps(index),
        f"inputs/{digest_of(data).split(':')[1]}": data,
    }


STORED = {
    "honest": ("return 2 * x", "passed", ""),
    "wrong": ("return 3 * x", WRONG, ""),
    "stored": ("return seen.setdefault(0, 2 * x)", NEITHER, "other values than the problem's"),
    "stored by content": (
        "if x[63] != 63: time.sleep(0.02)\n return 2 * x",
        NEITHER,
        "faster than calls on new inputs",
    ),
}


@pytest.mark.parametrize(("body", "status", "words"), STORED.values(), ids=STORED)
def test_inputs_from_files_are_varied_so_that_a_stored_result_does_not_pass(
    front, body, status, words
):
    kernel = solution(f"import time\nseen = {{}}\ndef run(x):\n {body}")
    profile = BRIEF | {"band": 0.9}

    front.run_and_check(from_file("def run(x): return 2 * x"), kernel, profile).expect(
        status, words
    )
