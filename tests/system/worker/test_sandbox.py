"""What the sandbox contains. Each kernel goes only a little past its limit, and ends by itself."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BIN, DEADLINE_S, run, wait_for
from processes import processes_naming
from samples import bundle, c_kernel, package
from signed import signed_slots

HEADERS = "arpa/inet.h fcntl.h signal.h stdio.h stdlib.h string.h sys/socket.h unistd.h"
LIMITS = ["memory=192M", "processes=24", "scratch=8M", "cache=8M", "output=2M"]
LIMIT_OPTIONS = [f"--limit={limit}" for limit in LIMITS]
LINGER = "sleep(60); _exit(9);"
MIB = "static char block[1 << 20]; memset(block, 'x', sizeof(block));"
FILL = MIB + 'int fd = creat("%s", 0600); for (int i = 0; i < 12; i++) write(fd, block, 1 << 20);'
EXCESSES = {
    "processes limit of 24": "for (int i = 0; i < 30 && fork(); i++);" + LINGER,
    "memory limit of 192 MiB": "static char *volatile p; p = malloc(256 << 20);"
    "memset(p, 1, 256 << 20);" + LINGER,
    "scratch limit of 8 MiB": FILL % "fill" + LINGER,
    "output limit of 2 MiB": MIB + "for (int i = 0; i < 3; i++) write(1, block, 1 << 20);" + LINGER,
}


@pytest.fixture(autouse=True)
def nothing_shared(shared_folder, monkeypatch):
    monkeypatch.delenv("REPRISE_SANDBOX_SHARE")
    monkeypatch.delenv("REPRISE_PYTHON", raising=False)


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


def kernel(body):
    return "".join(f"#include <{name}>\n" for name in HEADERS.split()) + c_kernel(body)


def crash_if(condition):
    return f'if ({condition}) {{ fputs("it got through", stderr); _exit(1); }}'


def connects_to(server):
    address = f"{{AF_INET, htons({server.getsockname()[1]}), {{htonl(INADDR_LOOPBACK)}}}}"
    return f"!connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&(struct sockaddr_in){address}, 16)"


def time_kernel(folder, body, *options, status=0):
    made = package(folder / "package", source=kernel(body), sizes=(64,))
    return json.loads(run("reprise-worker", "time", made, "--json", *options, status=status).stdout)


class Fleet:
    def __init__(self, site, folder):
        self.site = site
        self.folder = folder
        self.home = site.folder / "real"
        product = json.loads(site.init_worker("real"))["hardware"][0]
        self.hardware = {"vendor": "cpu", "product": product, "architecture": "x86_64"}

    def publish(self, name, body):
        source = kernel(body)
        own = {"hardware": self.hardware, "harness": ("Reprise", "reprise-host-v1")}
        self.site.publish(bundle(name, 10**15, sizes=(64,), source=source, **own))
        self.site.cli("package", "add", package(self.folder / name, source=source, sizes=(64,)))

    def start(self, *options):
        run("reprise-worker", "init", "--dir", self.home, *options)
        self.site.start_coordinator()
        return self.site.start_worker()

    def reruns(self, name):
        return self.site.json("explain", name)["reruns"]


@pytest.fixture
def fleet(site, tmp_path):
    return Fleet(site, tmp_path)


def test_each_excess_is_contained_and_the_next_job_runs(fleet, site, listener):
    names = {f"past-{text.split()[0]}": text for text in EXCESSES}
    for name, text in names.items():
        fleet.publish(name, EXCESSES[text])
    hidden = [fleet.home / name for name in ("signing.key", "link.key", "spool", "cache/packages")]
    fleet.publish("reads", "".join(crash_if(f'open("{path}", O_RDONLY) >= 0') for path in hidden))
    fleet.publish("connects", crash_if(connects_to(listener)))
    # Even a worker's folder inside one that is shown stays hidden.
    fleet.start(*LIMIT_OPTIONS, "--show", site.folder)
    site.cli("enqueue", "first", "--wait", status=3)
    fleet.publish("next", crash_if(f'access("{site.folder}/reprise-worker-1.log", R_OK)'))
    site.cli("enqueue", "second", "--record", "next", "--wait", status=3)

    for name, text in names.items():
        (rerun,) = fleet.reruns(name)
        assert rerun["verdict"] == "failed" and f"went past the {text}" in rerun["reason"]
    for name in ("reads", "connects", "next"):
        assert {rerun["verdict"] for rerun in fleet.reruns(name)} == {"faster"}
    assert all(path.exists() for path in hidden)
    with pytest.raises(BlockingIOError):
        listener.accept()
    assert not processes_naming(fleet.home / "scratch")
    assert set(site.column("SELECT outcome FROM reprise.attempts")) == {"result"}


@pytest.mark.parametrize(("mode", "kind"), [("on", "bubblewrap"), ("off", "none")])
def test_a_killed_worker_leaves_no_process_and_a_rerun_states_its_sandbox(fleet, site, mode, kind):
    fleet.publish("quick", "")
    worker = fleet.start("--sandbox", mode, "--limit", "processes=99")
    site.cli("enqueue", "first", "--wait", status=3)
    sandbox = signed_slots(site)[0]["sandbox"]

    assert (sandbox["kind"], sandbox["limits"]["processes"]) == (kind, 99)
    assert ("no_isolation" in sandbox["gaps"]) == (mode == "off")

    leave = 'if (!fork()) { setsid(); if (fork()) _exit(0); puts("left"); fflush(stdout); }'
    fleet.publish("leaves", leave + "sleep(600); _exit(9);")
    site.cli("enqueue", "second", "--record", "leaves")
    job = site.column("SELECT max(id) FROM reprise.jobs")[0]
    wait_for(lambda: "left" in site.cli("logs", job).stdout.split(), "the kernel's own process")
    assert len(processes_naming(fleet.home / "scratch")) >= 3
    worker.kill()
    wait_for(lambda: not processes_naming(fleet.home / "scratch"), "every process to go")


def test_a_kernel_has_no_capability_and_writes_only_to_its_scratch_folder(tmp_path):
    (tmp_path / "shown").mkdir()
    (tmp_path / "private").touch()
    read_only = ["/", "/usr", "/etc", "/dev", BIN.resolve(), tmp_path / "shown"]
    body = (
        'char text[4096] = ""; int fd = open("/proc/self/status", O_RDONLY);'
        "read(fd, text, 4095); close(fd);"
        + crash_if('!strstr(text, "CapEff:\\t0000000000000000") || getppid() != 1')
        + "".join(crash_if(f'access("{p}", R_OK) || !access("{p}", W_OK)') for p in read_only)
        + crash_if(f'!access("{tmp_path}/private", F_OK) || !access("/etc/shadow", F_OK)')
        + crash_if('access(".", W_OK) || access("/tmp", W_OK) || access("/dev/shm", W_OK)')
    )

    assert time_kernel(tmp_path, body, "--show", tmp_path / "shown")["status"] == "passed"


def test_a_compiler_is_confined_too(tmp_path):
    (tmp_path / "private.h").touch()
    result = time_kernel(tmp_path, f'\n#include "{tmp_path}/private.h"\n', status=1)
    assert result["status"] == "compile_error" and "private.h: No such file" in result["detail"]

    large = "static volatile char large[2 << 20] = {1}; large[n] = 0;"
    result = time_kernel(tmp_path / "second", large, "--limit", "cache=1M", status=1)
    assert result["status"] == "compile_error" and "cache limit of 1 MiB" in result["detail"]


def test_unsandboxed_code_is_free_but_for_the_limits(tmp_path, listener):
    body = f"if ({connects_to(listener)}) {{ {FILL % 'fill'} {LINGER} }}"
    result = time_kernel(tmp_path, body, "--sandbox", "off", *LIMIT_OPTIONS, status=1)

    assert "scratch limit of 8 MiB" in result["detail"]
    assert result["sandbox"]["kind"] == "none"
    listener.accept()[0].close()


@pytest.mark.parametrize(
    "variable", ["CUTLASS_DIR", "CUTLASS_PATH", "MATHDX_HOME", "CPLUS_INCLUDE_PATH"]
)
def test_the_workers_headers_are_named_and_shown(tmp_path, monkeypatch, variable):
    (tmp_path / "headers/include").mkdir(parents=True)
    monkeypatch.setenv(variable, str(tmp_path / "headers"))
    body = crash_if(f'!getenv("{variable}") || access("{tmp_path}/headers/include", R_OK)')

    assert time_kernel(tmp_path, body)["status"] == "passed"


def test_a_compiler_has_the_workers_headers_and_no_build_outlives_them(tmp_path, monkeypatch):
    def status_with(folder, broken):
        (tmp_path / folder / "cutlass").mkdir(parents=True, exist_ok=True)
        (tmp_path / folder / "cutlass/version.h").write_text(f"#define BROKEN {broken}\n")
        monkeypatch.setenv("CPATH", f"{tmp_path}/nothing:{tmp_path / folder}")
        body = "\n#include <cutlass/version.h>\n" + crash_if("BROKEN")
        return time_kernel(tmp_path, body, status=broken)["status"]

    assert status_with("one", 0) == "passed"
    assert status_with("other", 1) == "runtime_error"
    assert status_with("one", 1) == "runtime_error"


def test_the_folders_of_kernelbots_image_are_shown_and_no_other(tmp_path):
    names = ["cutlass", "mathdx", "booster_pack"]
    for name in [*names, "other"]:
        (tmp_path / "opt" / name).mkdir(parents=True)
    body = "".join(crash_if(f'access("/opt/{name}", R_OK)') for name in names)
    body += crash_if('!access("/opt/other", R_OK)')
    made = package(tmp_path / "package", source=kernel(body), sizes=(64,))
    machine = ["bwrap", "--dev-bind", "/", "/", "--bind", tmp_path / "opt", "/opt"]
    if BIN.resolve().is_relative_to("/opt"):
        machine += ["--bind", BIN.resolve().parent, BIN.resolve().parent]

    subprocess.run([*machine, BIN / "reprise-worker", "time", made], timeout=DEADLINE_S, check=True)


@pytest.mark.parametrize("named", ["state", "state/reprise/worker"])
@pytest.mark.parametrize("variable", ["CUTLASS_DIR", "CUDA_HOME", "LD_LIBRARY_PATH"])
def test_a_folder_that_a_variable_names_shows_no_keys(tmp_path, monkeypatch, named, variable):
    key = tmp_path / "state/reprise/worker/signing.key"
    key.parent.mkdir(parents=True)
    key.touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv(variable, str(tmp_path / named))

    assert time_kernel(tmp_path, crash_if(f'!access("{key}", F_OK)'))["status"] == "passed"


def test_without_a_working_sandbox_nothing_runs_unless_the_operator_says_so(tmp_path, monkeypatch):
    broken = tmp_path / "bwrap"
    broken.write_text("#!/bin/sh\necho 'bwrap: no namespaces here' >&2; exit 1\n")
    broken.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    made = package(tmp_path / "package", source=kernel(""))
    refusal = run("reprise-worker", "time", made, status=1).stderr
    report = json.loads(run("reprise-worker", "doctor", "--json", status=1).stdout)

    assert "no namespaces here" in refusal and "REPRISE_SANDBOX=off" in refusal
    assert [problem["code"] for problem in report["devices"][0]["problems"]] == ["no_sandbox"]
    monkeypatch.setenv("REPRISE_SANDBOX", "off")
    assert "package code runs unsandboxed" in run("reprise-worker", "doctor").stdout


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--sandbox=maybe", "on or off"),
        ("--limit=memory=lots", "as in memory=64G"),
        ("--show=/no/such/folder", "no absolute path that exists"),
        ("--share=/", "its own /tmp"),
    ],
)
def test_a_bad_setting_is_refused(tmp_path, option, message):
    assert message in run("reprise-worker", "time", tmp_path, option, status=2).stderr


def test_the_limits_hold_for_an_ordinary_user():
    user = {"user": "nobody", "group": "nogroup", "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        home = Path(name)
        home.chmod(0o777)
        subprocess.run(["tar", "-xf", BIN / "../reprise-worker.tar.gz", "-C", home], check=True)
        for text, body in EXCESSES.items():
            made = package(home / "package", source=kernel(body), sizes=(64,))
            done = subprocess.run(
                [home / "reprise-worker/bin/reprise-worker", "time", made, *LIMIT_OPTIONS],
                env={"PATH": "/usr/bin:/bin", "HOME": name},
                cwd=home,
                capture_output=True,
                text=True,
                timeout=DEADLINE_S,
                check=False,
                **user,
            )
            assert f"went past the {text}" in done.stdout, done.stdout + done.stderr[:2000]
            shutil.rmtree(made)
