"""What to install for a selection, and what `plan` says of code that needs its source's machine."""

import itertools
import os
import random
import subprocess
import tarfile

from checkouts import (
    RANDOM,
    SOLUTION,
    committed_task,
    submission,
    trace,
    write,
    write_definition,
    write_solution,
)
from samples import B200, run_digest

MODAL = {"vendor": "nvidia", "product": B200, "architecture": "sm_100", "formFactor": "runner:B200"}
PIP = 'subprocess.check_call([sys.executable, "-m", "pip", "install", %s])'
CUTE_PIN = "nvidia-cutlass-dsl==4.4.0.dev0"

# What the code installs, pins and names.
TIES = {
    PIP % f'"-q",\n  "{CUTE_PIN}"': (["nvidia-cutlass-dsl"], [CUTE_PIN], []),
    f'for p in ["A_b", "c[x]>=1"]:\n    {PIP % "p"}': (["a-b", "c"], [], []),
    f'ALL = ("d==1.2",)\nfor p in ALL:\n    {PIP % "p"}': (["d"], ["d==1.2"], []),
    f'def get(p):\n    {PIP % "p"}\nget("e==2")': (["?", "e"], ["e==2"], []),
    "os.system(f\"{sys.executable} -m pip install -U 'f==3.*' && ls x\")": (["f"], ["f==3"], []),
    'os.system("uv pip install -r needs.txt")': (["?"], [], []),
    'assert triton.__version__.startswith("3.5")': ([], ["triton==3.5"], []),
    'f = ["-I/opt/cutlass/include", r"/home/me/a.so"]': ([], [], ["/opt/cutlass", "/home/me"]),
    's = """\n#include "/usr/local/mine/a.h"\n"""': ([], [], ["/usr/local/mine"]),
    '"""pip install g, into /opt/h"""\n# os.system("pip install i==1")': None,
    'print("Please pip install j==1", "https://example.com/data/k", "/usr/local/cuda/lib")': None,
    'fast = torch.__version__ == "2.9.1"\nx = "never closed': None,
}


def add_submissions(site, sources):
    task = committed_task(site.folder / "reference-kernels")
    published = {
        name: submission(name, source=source, hardware=MODAL) for name, source in sources.items()
    }
    site.publish(*published.values())
    for name, source in sources.items():
        site.cli("package", "add", task, "--solution", write(site.folder / f"{name}.py", source))
    return {run_digest(bundle): name for name, bundle in published.items()}


def environments(site, *options):
    folder = site.folder / f"out-{len(list(site.folder.glob('out-*')))}"
    report = site.json("environments", *options, "--out", folder)
    for each in report["environments"]:
        lines = (folder / each["name"] / "requirements.txt").read_text().splitlines()
        assert [line for line in lines if line and line[0] != "#"] == each["requirements"]
        listed = (folder / each["name"] / "records.txt").read_text().splitlines()
        assert [line.split()[0] for line in listed] == each["records"]
    return report, folder


def test_plan_names_the_packages_that_install_pin_or_name_a_path(site):
    cases = {f"r{number}": code for number, code in enumerate(TIES)}
    names = add_submissions(site, {name: f"{SOLUTION}{code}\n" for name, code in cases.items()})

    found = {
        cases[names[entry["first_record"]]]: (entry["installs"], entry["pins"], entry["paths"])
        for entry in site.json("plan")["tied_packages"]
    }
    assert found == {code: ties for code, ties in TIES.items() if ties}
    assert f"installs nvidia-cutlass-dsl; pins {CUTE_PIN}" in site.cli("plan").stdout


def test_a_pin_gets_its_own_environment_and_a_strangers_package_is_not_installed(site):
    cute = "import cutlass\n" + SOLUTION
    installs = PIP % f'"{CUTE_PIN}", "apache-tvm-ffi", "anything==6.6"'
    names = add_submissions(site, {"plain": SOLUTION, "cute": cute, "pins": f"{cute}{installs}\n"})
    report, folder = environments(site)

    of = {names[record]: each for each in report["environments"] for record in each["records"]}
    assert len(report["environments"]) == 2 and len(of) == 3
    assert {"torch==2.9.1", "nvidia-cutlass-dsl==4.3.5"} <= set(of["cute"]["requirements"])
    assert {"torch==2.9.1", CUTE_PIN, "apache-tvm-ffi==0.1.9"} <= set(of["pins"]["requirements"])
    assert of["pins"]["left_out"] == ["anything", "anything==6.6"]
    assert not [line for line in of["pins"]["requirements"] if "anything" in line]
    assert "cuda:13.1.0-devel" in (folder / "Containerfile").read_text()
    assert "is in the way" in site.cli("environments", "--out", folder, status=1).stderr


def test_a_pin_gives_requirements_that_can_be_met(site):
    """PyTorch 2.9.1 requires Triton 3.5.1, and 2.0.0 has no build for this CUDA."""
    add_submissions(site, {"r": SOLUTION + PIP % '"torch==2.*", "triton==3.5.0"' + "\n"})
    report, folder = environments(site)

    assert report["environments"][0]["requirements"][0] == "torch==2.9.1"
    assert (folder / "torch2.9-cu130/overrides.txt").read_text() == "triton==3.5.0\n"


def test_a_pinned_pytorch_gets_a_cuda_that_it_has_wheels_for_and_a_compiler_of_that(site):
    pins = {"old": "2.8.0", "older": "2.4.1", "new": "2.12.0"}
    sources = {name: SOLUTION + PIP % f'"torch=={pin}"' + "\n" for name, pin in pins.items()}
    add_submissions(site, {"dated": SOLUTION, **sources})
    report, folder = environments(site)

    assert [(each["name"], each["toolkit"]) for each in report["environments"]] == [
        ("torch2.12-cu130", "13.1"),
        ("torch2.9-cu130", "13.1"),
        ("torch2.8-cu129", "12.9"),
        ("torch2.4", "13.1"),
    ]
    assert "cuda:13.1.0-devel" in report["base_image"] and report["other_toolkit"] == 1
    copied = "cuda:12.9.0-devel-ubuntu24.04 /usr/local/cuda-12.9 /usr/local/cuda-12.9\n"
    assert copied in (folder / "Containerfile").read_text()


def test_a_stated_cuda_gets_a_pytorch_that_has_wheels_for_it(site):
    site.publish(
        submission("cuda", software={"cudaToolkit": "12.8"}),
        submission("torch", software={"libraries": {"pytorch": "2.12.0"}}),
    )
    made = environments(site, "--stated-only")[0]["environments"]

    assert sorted(each["name"] for each in made) == ["torch2.11-cu128", "torch2.12-cu130"]


def test_every_requirement_is_pinned(site):
    modules = ["helion", "tvm_ffi", "tilelang", "cuda.tile", "cudnn", "cutlass", "flashinfer"]
    add_submissions(site, {module: f"import {module}\n{SOLUTION}" for module in modules})
    made = [each["requirements"] for each in environments(site)[0]["environments"]]
    lines = {line for requirements in made for line in requirements}

    assert all("==" in line for line in lines)
    assert {"helion==1.4.0", "tilelang==0.1.9", "cuda-tile==1.4.0"} <= lines
    assert "apache-tvm-ffi==0.1.9" in lines
    # FlashInfer brings the rest, within bounds of its own.
    (own,) = [str(each) for each in made if "flashinfer" in str(each)]
    assert not [name for name in ("tilelang", "ffi", "cudnn", "cutlass") if name in own]
    (alone,) = environments(site, "--record", "cudnn")[0]["environments"]
    assert "nvidia-cudnn-frontend==1.18.0" in alone["requirements"]


def test_helion_shares_any_pytorch_that_is_new_enough(site):
    source = "import helion\n" + SOLUTION
    stating = [
        submission(v, source=f"# {v}", software={"libraries": {"pytorch": v}})
        for v in ("2.8.0", "2.10.0")
    ]
    site.publish(submission("helion", source=source), *stating)
    task = committed_task(site.folder / "reference-kernels")
    site.cli("package", "add", task, "--solution", write(site.folder / "helion.py", source))

    def beside(name):
        made = environments(site, "--record", "helion", "--record", name)[0]["environments"]
        return [each["requirements"][0] for each in made]

    assert beside("2.10.0") == ["torch==2.10.0"]
    assert sorted(beside("2.8.0")) == ["torch==2.12.0", "torch==2.8.0"]


def test_install_reads_its_list_as_an_editor_leaves_it(site, tmp_path):
    add_submissions(site, {"r": SOLUTION})
    _, folder = environments(site)
    tarfile.open(folder / "reprise-worker.tar.gz", "w:gz").close()
    write(tmp_path / "bin/uv", '#!/bin/sh\n[ "$1" != venv ] || mkdir -pv "$5"\n').chmod(0o755)
    given = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}

    def install(text):
        (folder / "environments.txt").write_text(text)
        command = [folder / "install", tmp_path / "opt"]
        return subprocess.run(command, env=given, capture_output=True, text=True, check=False)

    assert install("\ufeff# torch2.8\r\n\r\n \r\ntorch2.9-cu130 cu130").returncode == 0
    assert os.listdir(tmp_path / "opt/environments") == ["torch2.9-cu130"]
    assert "names torch9, which is not here" in install("torch9\n").stderr


def test_install_keeps_the_token_from_uv_and_names_what_it_cannot_install(site, tmp_path):
    add_submissions(site, {"r": SOLUTION})
    _, folder = environments(site)
    tarfile.open(folder / "reprise-worker.tar.gz", "w:gz").close()
    write(tmp_path / "bin/uv", '#!/bin/sh\nenv\n[ "$1" = venv ]\n').chmod(0o755)
    given = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "REPRISE_INVITE": "reprise1_secret"}
    command = [folder / "install", tmp_path / "opt"]
    done = subprocess.run(command, env=given, capture_output=True, text=True, check=False)

    assert "PATH=" in done.stdout and "secret" not in done.stdout
    assert done.returncode == 1 and "cannot install torch2.9-cu130" in done.stderr


def test_flashinfer_is_not_held_to_a_cute_dsl_that_it_may_refuse(site):
    source = "import flashinfer\n" + SOLUTION
    write_definition(site.folder / "trace", "scale", {"a" * 8: (64, RANDOM)})
    write_solution(site.folder / "trace", "scale", source)
    site.publish(trace("scale", "a" * 8, source=source, observedAt="2026-05-30T00:00:00Z"))
    site.cli("package", "add", site.folder / "trace")
    add_submissions(site, {"pins": f"{SOLUTION}{PIP % repr(CUTE_PIN)}\n"})

    made = [each["requirements"] for each in environments(site)[0]["environments"]]
    assert {"torch==2.8.0", "flashinfer-python==0.6.12"} <= set(made[1])
    relaxed = environments(site, "--any-libraries")[0]["environments"]
    assert sorted(CUTE_PIN in each["requirements"] for each in relaxed) == [False, True]


def test_no_fewer_environments_would_serve(site):
    def agree(group):
        return all(
            a.get(k, v) == v for a, b in itertools.combinations(group, 2) for k, v in b.items()
        )

    def fewest(wants):
        return next(
            count
            for count in itertools.count(1)
            for places in itertools.product(range(count), repeat=len(wants))
            if all(
                agree([w for w, p in zip(wants, places, strict=True) if p == i])
                for i in range(count)
            )
        )

    draw = random.Random(19)
    libraries = ("helion", "tilelang", "cutile", "tvm_ffi")
    rounds = [
        [{name: f"1.{draw.randrange(2)}.0" for name in draw.sample(libraries, 2)} for _ in range(7)]
        for _ in range(8)
    ]
    for number, wants in enumerate(rounds):
        bundles = [
            submission(f"r{number}-{place}", task="trimul", software={"libraries": want})
            for place, want in enumerate(wants)
        ]
        site.publish({key: [item for each in bundles for item in each[key]] for key in bundles[0]})
        selected = [word for each in bundles for word in ("--record", run_digest(each))]
        made = environments(site, *selected)[0]["environments"]
        assert len(made) == fewest(wants), wants
        assert sum(len(each["records"]) for each in made) == len(wants)


def test_a_records_text_cannot_add_a_requirement(site):
    versions = {"odd": {"cublas": "12.8"}, "bad": {"triton": "x --index-url y"}}
    versions["nightly"] = {"triton": "3.5.0a0 --index-url y"}
    site.publish(*(submission(name, software={"libraries": v}) for name, v in versions.items()))
    report, _ = environments(site)

    assert len(report["unserved"]) == 2
    assert report["environments"][0]["requirements"][:2] == ["torch==2.12.0", "triton==3.5.*"]


def test_the_catalogs_b200_records_get_the_versions_that_they_state(catalog):
    report, _ = environments(catalog, "--hardware", "B200", "--stated-only")
    assert [(e["torch_backend"], *e["requirements"][:2]) for e in report["environments"]] == [
        ("cu130", "torch==2.11.0", "triton==3.6.0"),
        ("cu128", "torch==2.9.1", "triton==3.5.1"),
        ("cu128", "torch==2.8.0", "triton==3.4.0"),
    ]
    dated = environments(catalog, "--hardware", "B200")[0]["environments"]
    assert (len(dated), sum(len(each["records"]) for each in dated)) == (6, 3287)
    assert all(each["toolkit"][:2] == each["torch_backend"][2:4] for each in dated)
    assert {each["toolkit"] for each in dated} == {"12.9", "13.1"}

    report, folder = environments(catalog, "--hardware", "GB200")
    assert (folder / "torch2.9-cu130/overrides.txt").read_text() == "triton==3.3.0\n"
