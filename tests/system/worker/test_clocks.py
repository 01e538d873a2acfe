"""`reprise-worker clocks`, against a stand-in for nvidia-smi."""

import pytest
from harness import run
from posing_smi import B200, PosingSmi

PROFILE = ("--profile", "sol-execbench-v1.1")


@pytest.fixture
def smi(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}/smi:/usr/bin:/bin")
    return PosingSmi(tmp_path / "smi", B200, "NVIDIA H100 80GB HBM3", "NVIDIA L4")


def clocks(*arguments, **options):
    return run("reprise-worker", "clocks", *arguments, **options)


def test_each_chosen_gpu_gets_its_products_clocks_and_only_those_are_unlocked(smi, tmp_path):
    smi.put(2, "sm", "900")
    done = clocks("lock", *PROFILE, "--gpu", "0", "--gpu", "GPU-1", "--list", tmp_path / "list")
    assert "GPU 0, NVIDIA B200, has its clocks locked at 1500/3996 MHz" in done.stdout
    assert smi.locks() == [[1500, 3996], [1410, 1593], [900]]
    assert len(list(smi.folder.glob("*/persistent"))) == 2

    for _ in range(2):
        clocks("unlock", "--list", tmp_path / "list")
        assert smi.locks() == [[], [], [900]]
    clocks("unlock")
    assert smi.locks() == [[], [], []]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("--lock-gpu-clocks", "cannot lock GPU 1: --lock-gpu-clocks=1410,1410: nvidia-smi exited"),
        ("ignore--lock-memory-clocks", "GPU 1 did not hold: it runs at 1410/405 MHz"),
    ],
)
def test_one_gpu_that_fails_leaves_none_locked(smi, fault, cause):
    smi.put(1, fault)
    assert cause in clocks("lock", *PROFILE, "--gpu", "0", "--gpu", "1", status=1).stderr
    assert smi.locks() == [[], [], []]


def test_memory_clock_that_cannot_be_locked_may_be_right_anyway(smi):
    smi.put(1, "--lock-memory-clocks")
    smi.put(1, "free-memory", "1593")
    assert "warning" in clocks("lock", *PROFILE, "--gpu", "1").stderr
    assert smi.locks() == [[], [1410], []]


def test_gpu_that_stays_locked_stays_on_the_list(smi, tmp_path):
    clocks("lock", *PROFILE, "--gpu", "0", "--gpu", "1", "--list", tmp_path / "list")
    smi.put(0, "--reset-gpu-clocks")
    assert "1 of 2 GPUs" in clocks("unlock", "--list", tmp_path / "list", status=1).stderr
    assert smi.locks() == [[1500], [], []]
    assert "GPU-0" in (tmp_path / "list").read_text()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (PROFILE, "has no clocks for GPU 2, an NVIDIA L4"),
        ((*PROFILE, "--gpu", "0", "--gpu", "7"), "there is no GPU 7"),
        (("--profile", "reprise-cuda-v1"), "locks no clocks"),
        (("--profile", "fast"), "there is no profile fast"),
    ],
)
def test_wrong_choice_touches_no_gpu(smi, words, cause):
    assert cause in clocks("lock", *words, status=1).stderr
    assert smi.locks() == [[], [], []] and not list(smi.folder.glob("*/persistent"))


def test_missing_tool_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "no nvidia-smi on PATH" in clocks("lock", *PROFILE, status=1).stderr
