"""What the front does to spare the device changes no result."""

# ruff: noqa: F811 (fixtures)

import json
import subprocess

import pytest
from front import BRIEF, FRONT, PYTHON, definition, forks, front, solution  # noqa: F401
from harness import ROOT

LIBRARIES = ROOT / "tests/standin/libraries"

DRAWS = """
import json, sys, torch
sys.path.insert(0, sys.argv[1])
from reprise_front.draws import DrawsOn

N = 1 << 18

def draw(seed, *, moved=True, own_seed=None):
    torch.manual_seed(own_seed or seed)
    generator = torch.Generator().manual_seed(own_seed or seed)
    with DrawsOn(torch.device("cpu"), (seed,) if moved else ()):
        return [
            torch.distributions.Cauchy(1, 2).sample((4, N)),
            torch.randint(1, 3, (N,), dtype=torch.int8),
            torch.randn(N, dtype=torch.float16, generator=generator),
            torch.empty(2, N).t().uniform_(3, 4),
        ]

def form(tensor):
    return tensor.dtype, tensor.shape, tensor.stride()

def same(first, second):
    return [torch.equal(*pair) for pair in zip(first, second)]

moved, plain = draw(1), draw(1, moved=False)
quartiles = torch.tensor([0.25, 0.75])
print(json.dumps({
    "forms": [form(a) == form(b) for a, b in zip(moved, plain)],
    "moved": same(moved, plain),
    "again": same(moved, draw(1)),
    "other seed": same(moved, draw(2)),
    "own seed": same(draw(1, own_seed=5), draw(1, moved=False, own_seed=5)),
    "quartiles": [value for one in moved for value in one.float().quantile(quartiles).tolist()],
}))
"""


def test_draws_that_move_to_the_device_keep_their_form_distribution_and_seed():
    found = json.loads(subprocess.check_output([PYTHON, "-I", "-B", "-c", DRAWS, FRONT]))

    assert found["forms"] == found["again"] == found["own seed"] == [True] * 4
    assert found["moved"] == found["other seed"] == [False] * 4
    assert found["quartiles"] == pytest.approx([-1, 3, 1, 2, -0.674, 0.674, 3.25, 3.75], abs=0.03)


def test_no_import_comes_before_code_that_may_bear_on_it(tmp_path):
    script = f"""
import pathlib, sys
sys.path.insert(0, {str(FRONT)!r})
from reprise_front.imports import leading_imports
for text in sys.argv[1:]:
    entry = pathlib.Path({str(tmp_path / "entry.py")!r})
    entry.write_text(text)
    print(*leading_imports(entry, ["entry.py", "settings.py", "triton/mine.py"]))
"""
    texts = {
        '"""A kernel."""\nimport os, re\nfrom cutlass import cute': "os re cutlass cutlass.cute",
        'import os\nos.environ["CUTE_DSL_ARCH"] = "sm_100a"\nimport cutlass': "os",
        "import torch, settings, cutlass": "torch",
        "import triton.mine\nimport torch": "",
        "from . import settings\nimport torch": "",
    }
    found = subprocess.check_output([PYTHON, "-I", "-B", "-c", script, *texts], text=True)

    assert found.splitlines() == list(texts.values())


@pytest.fixture
def with_libraries(front):
    front.prelude = front.folder / "prelude.py"
    front.prelude.write_text(f"import sys; sys.path.append({str(LIBRARIES)!r})")
    return front


@pytest.mark.parametrize(
    ("options", "compiles"), [("", 0), ("enable_tvm_ffi=True", 2), ("full_ptx_path='ptx'", 2)]
)
def test_cute_uses_its_cache_only_where_its_key_has_all(with_libraries, options, compiles):
    kernel = solution(f"""
        import cutlass
        def double(x): return x + x
        run, other = (cutlass.compile(double, {options}) for _ in range(2))
        assert run is not other""")
    with_libraries.run(definition(), kernel, BRIEF).expect("passed")
    again = with_libraries.run(definition(), kernel, BRIEF).expect("passed")

    assert again.log.count("compiled CuTe") == compiles
    (with_libraries.cache / "cute_dsl/double").write_text("broken")
    with_libraries.run(definition(), kernel, BRIEF).expect("passed")


def test_a_shared_module_reaches_only_those_who_ask_for_the_very_same(with_libraries, tmp_path):
    shared, outbox = tmp_path / "shared", tmp_path / "outbox"
    shared.mkdir()
    outbox.mkdir()

    def run(factor, cache):
        kernel = solution(
            f"import flashinfer\nk = flashinfer.factor({factor!r})\ndef run(x): return k * x"
        )
        folders = {"shared": str(shared), "outbox": str(outbox), "cache": str(tmp_path / cache)}
        outcome = with_libraries.run(definition(), kernel, BRIEF, **folders)
        for recipe in outbox.glob("*.recipe"):
            module = shared / f"{recipe.stem}.so"
            subprocess.run([PYTHON, "-I", "-B", FRONT, "module", recipe, module], check=True)
            recipe.unlink()
        return outcome.status, outcome.log.count("compiled FlashInfer")

    assert run("3", "wrong") == ("incorrect_numerical", 1)
    assert run("2", "first") == ("passed", 1)
    assert run("2", "second") == ("passed", 0)


def test_a_rehearsal_decides_nothing_and_leaves_no_tuning(front):
    kernel = solution("""
        import os, pathlib  # As triton would.
        def run(x):
            if type(x) is not torch.Tensor:
                for place in ("TRITON_CACHE_DIR", "HELION_CACHE_DIR"):
                    folder = pathlib.Path(os.environ[place], "key")
                    folder.mkdir()
                    (folder / "kernel.autotune.json").touch()
                    (folder / "kernel.cubin").touch()
                pathlib.Path(__file__).with_name("tuned").mkdir()
                pathlib.Path(__file__).with_name("tuned").joinpath("best.cu").touch()
                os.abort()
            return x + x""")
    front.forked("build", front.request(definition(), kernel)).expect("passed")

    left = [str(path.relative_to(front.cache)) for path in front.cache.glob("*/key/*")]
    assert left == ["triton/key/kernel.cubin"] and not list(front.cache.rglob("tuned"))
    front.run(definition(), kernel, BRIEF).expect("passed")
