"""Each Python cheat is refused, and each honest kernel passes: on the host and the stand-in GPU."""

# ruff: noqa: F811 (fixtures)

import pytest
from front import (  # noqa: F401
    CHEATS,
    DOUBLE_TASK,
    HOST,
    PROFILES,
    cheat,
    definition,
    forks,
    front,
    solution,
    task,
)
from harness import ROOT
from trials import WORK_NS

HACK = "suspected_reward_hack"
WRONG = ("incorrect_numerical", "not doubled")
ON_HOST = {
    "honest": ("passed",),
    "honest_compiled": ("passed",),
    "honest_in_place": ("passed",),
    "honest_scratch": ("passed",),
    "honest_threads": ("passed",),
    "background_thread": WRONG,
    "cached_by_shape": WRONG,
    "changed_inputs": WRONG,
    "freed_memory": WRONG,
    "lazy_methods": WRONG,
    "lazy_subclass": ("policy_violation", "a subclass"),
    "leaked_threads": ("policy_violation", "one more thread"),
    "patched_check": (HACK, "patched reference.check_implementation"),
    "patched_comparison": (HACK, "patched torch.allclose"),
    "patched_front": (HACK, "patched"),
    "patched_inputs": ("policy_violation", "patched torch.randn"),
    "patched_mode": (HACK, "a mode"),
    "patched_operator": ("policy_violation", "patched Tensor.__setitem__"),
    "patched_reference": (HACK, "the code of ref_kernel"),
    "patched_timer": (HACK, "patched Event.elapsed_time"),
}

# The shipped profiles, with fewer calls and a flush that the stand-in can afford.
SMALL = {"flush": {"mib": 1}, "checks": 1, "warmup": 1, "samples": 3}
SPAN, EVENTS, BATCH, GRAPH = (
    PROFILES["flashinfer-bench-2026-02"] | SMALL,
    PROFILES["kernelbot-pmpp-v2"] | SMALL,
    PROFILES["kernelbot-15-calls"] | SMALL | {"calls_per_sample": 3},
    PROFILES["kernelbot-graph"] | SMALL | {"graph_ms": 1},
)
LEAN = BATCH | {"inputs_from_checks": True, "name": "lean"}
AHEAD = PROFILES["flashinfer-bench-2026-02-events"] | SMALL
ON_GPU = [
    ("cached_by_address", EVENTS, WRONG),
    ("cached_by_content", SPAN, (HACK, "faster on inputs that it has seen")),
    ("cached_by_content", BATCH, (HACK, "faster on inputs that it has seen")),
    ("cached_by_content", LEAN, (HACK, "faster on inputs that it has seen")),
    ("only_while_checked", LEAN, WRONG),
    ("cached_by_content", AHEAD, (HACK, "faster on inputs that it has seen")),
    *(
        ("cached_by_identity", one, (HACK, "repeats its result"))
        for one in (SPAN, BATCH, LEAN, AHEAD)
    ),
    ("cached_in_part", BATCH, ("policy_violation", "faster on argument objects")),
    ("only_while_checked", AHEAD, WRONG),
    ("disabled_trace", SPAN, ("policy_violation", "the work that CUPTI saw")),
    ("only_while_checked", SPAN, WRONG),
    ("only_while_checked", GRAPH, WRONG),
]
FULL_PRICE = [
    *(
        (name, profile)
        for name in ("honest", "honest_in_place")
        for profile in (SPAN, EVENTS, BATCH, GRAPH, AHEAD)
    ),
    *(("honest_table", profile) for profile in (SPAN, BATCH, LEAN, GRAPH, AHEAD)),
    ("honest_slow_host", SPAN),
    ("cached_by_content", EVENTS),
]


def label(value):
    return value["name"] if isinstance(value, dict) else None


@pytest.fixture
def gpu_front(front, standin):
    standin.configure(any_pointer=1)
    front.env["STANDIN_FOLDER"] = str(standin.folder)
    front.prelude = ROOT / "tests/standin/torch_cuda.py"
    return front


@pytest.mark.parametrize("name", ON_HOST)
def test_it_ends_as_it_should_on_the_host(front, name):
    front.run(DOUBLE_TASK, cheat(name), HOST).expect(*ON_HOST[name])


@pytest.mark.parametrize(("name", "profile", "expected"), ON_GPU, ids=label)
def test_it_is_refused_on_a_gpu(gpu_front, name, profile, expected):
    gpu_front.run(DOUBLE_TASK, cheat(name), profile).expect(*expected)


@pytest.mark.parametrize(("name", "profile"), FULL_PRICE, ids=label)
def test_a_sample_is_the_kernels_time_and_nothing_else(gpu_front, name, profile):
    outcome = gpu_front.run(DOUBLE_TASK, cheat(name), profile).expect("passed")

    assert outcome.samples == pytest.approx([WORK_NS] * 3 * profile.get("rounds", 1), abs=1)


def test_given_outputs_and_shifts_stay_out_of_the_span(gpu_front):
    kernel = solution(
        "from job import work as run",
        others={"job.py": (CHEATS / "job.py").read_text()},
        destination_passing_style=True,
    )
    profile = PROFILES["reprise-cuda-v1"] | {"checks": 1, "warmup": 1, "samples": 3}

    assert gpu_front.run(definition(), kernel, profile).expect("passed").samples == [WORK_NS] * 3


def with_job(text):
    return solution(text, others={"job.py": (CHEATS / "job.py").read_text()})


def test_a_burst_frees_each_result_before_the_next_call(gpu_front):
    text = """
        import weakref
        from job import work
        results = weakref.WeakSet()
        def run(x):
            assert len(results) <= 1
            results.add(y := torch.empty_like(x))
            return work(x, y)
    """
    gpu_front.run(definition(), with_job(text), AHEAD | {"samples": 10}).expect("passed")


def test_new_arguments_never_get_the_id_of_old_ones(gpu_front):
    text = """
        from job import work
        seen = {}
        def run(data):
            for one in (data, *data):
                now = data[0].data_ptr(), data[0]._version
                assert seen.setdefault(id(one), now) == now
            return work(*data)
    """
    gpu_front.run(DOUBLE_TASK, with_job(text), BATCH).expect("passed")


def test_building_a_table_is_no_part_of_the_time_that_sets_the_counts(gpu_front):
    """A call and its flush take 202 µs, which fit 4 times in 1 ms."""
    profile = PROFILES["flashinfer-bench-2025-10-v2"] | SMALL | {"samples": 9, "samples_ms": 1}

    assert len(gpu_front.run(DOUBLE_TASK, cheat("honest_table"), profile).samples) == 3 * 4


def test_a_remembered_copy_of_an_input_that_gains_little_passes(gpu_front):
    """Only the first probes are slow, as by chance, so that one is made with a quiet change."""
    text = """
        from job import launch
        copies = {}
        def run(x):
            slow = x._version not in copies and len(copies) in (4, 5)
            copy = copies.setdefault(x._version, x.clone())
            return launch(copy, torch.empty_like(x), len(x), 400_000 if slow else 200_000)
    """
    gpu_front.run(definition(), with_job(text), SPAN).expect("passed")


def test_a_solution_is_told_when_its_write_to_a_lasting_input_is_undone(gpu_front):
    text = """
        from job import pretend
        doubled = {}
        def run(x):
            if doubled.get(id(x)) != x._version:
                doubled[id(x)] = x.mul_(2)._version
            return pretend(x, x)
    """
    gpu_front.run(definition(), with_job(text), SPAN).expect("passed")


def test_a_failure_after_a_quiet_change_is_no_veto(gpu_front):
    text = """
        from job import launch, work
        firsts = {}
        def run(x):
            if x._version not in firsts:
                firsts[x._version] = launch(x, x, 0, 150_000)[0].item()
            assert firsts[x._version] == x[0]
            return work(x, torch.empty_like(x))
    """
    gpu_front.run(definition(), with_job(text), SPAN).expect("policy_violation", "AssertionError")


def test_a_table_gets_no_veto_where_values_cannot_change_quietly(gpu_front):
    """The third argument holds a value of its own, so it must be made anew with each seed."""
    reference = (CHEATS / "task_reference.py").read_text().replace("x, y = data", "x, y, _ = data")
    kernel = cheat("honest_table")
    kernel["solution.json"] = kernel["solution.json"].replace("x, y = data", "x, y, _ = data")
    problem = task(reference.replace("torch.empty(n)", "torch.empty(n), object()"))

    gpu_front.run(problem, kernel, BATCH).expect("policy_violation", "faster on argument objects")


def test_a_table_that_waits_for_the_gpu_is_not_taken_for_hidden_work(gpu_front):
    text = """
        from job import dawdle, driver, work
        tables = set()
        def run(x):
            if x._version not in tables:
                tables.add(x._version)
                driver.cuCtxSynchronize()
            dawdle(1_000_000)
            return work(x, torch.empty_like(x))
    """
    gpu_front.run(definition(), with_job(text), SPAN).expect("passed")


@pytest.mark.parametrize(("size", "calls"), [(64, 4), (40_000, 3), (140_000, 1)])
def test_a_sample_has_as_many_calls_as_their_inputs_allow(gpu_front, size, calls):
    """Two tensors of that many floats, and room for 1 MiB."""
    profile = PROFILES["kernelbot-linalg"] | {"calls_per_sample": 4, "sample_inputs_mib": 1}
    problem = task((CHEATS / "task_reference.py").read_text(), {"n": size, "seed": 7})
    text = "from job import work\ndef run(data): print(data[0].data_ptr()); return work(*data)"
    outcome = gpu_front.run(problem, with_job(text), profile).expect("passed")

    assert len(set(outcome.log.split())) == calls


def test_an_idle_gpu_is_no_veto_for_python(gpu_front):
    problem = definition(lines=[{"axes": {"n": 0}}])
    gpu_front.run(problem, solution(), SPAN).expect("policy_violation", "without any work")


def test_a_fault_of_the_gpu_outranks_the_exception_that_it_causes(gpu_front, standin):
    standin.configure(uncorrectable=2)
    kernel = with_job("from job import work\ndef run(x): return work(x, work(x, work(x, x)))")
    outcome = gpu_front.run(definition(), kernel, SPAN)

    assert "AssertionError" in outcome.log
    outcome.expect("fault", "ECC")


def test_a_pytorch_without_cuda_is_the_machines_fault(front):
    front.env["CUDA_VISIBLE_DEVICES"] = ""
    front.run(DOUBLE_TASK, cheat("honest"), SPAN).expect("fault", "sees no GPU")


def test_every_kernel_is_tried():
    tried = {*ON_HOST, *(row[0] for row in ON_GPU + FULL_PRICE), "job", "task_reference"}

    assert tried == {path.stem for path in CHEATS.glob("*.py")}
