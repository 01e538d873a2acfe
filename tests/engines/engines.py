"""The shipped files under their real engines. tests/engines/run starts these without a network."""

import json
import os
import shlex
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
import yaml
from conftest import cluster, empty_template, make_site, own_folders, site  # noqa: F401 (fixtures)
from front import PYTHON
from harness import BIN, ROOT, STEADY, run, wait_for
from invited import invite

# ruff: noqa: F811

JOB = ROOT / "deploy/kubernetes/job.yaml"
TASK = ROOT / "deploy/skypilot/task.yaml"


@pytest.fixture(autouse=True)
def without_a_network():
    assert os.getppid() == 1, "start this with tests/engines/run"


def ask(*command, status=0, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert status in (None, done.returncode), done.stdout + done.stderr
    return done


@pytest.fixture
def kubectl(tmp_path):
    ask("openssl", "genrsa", "-out", tmp_path / "accounts.key")
    (tmp_path / "users.csv").write_text("secret,admin,1,system:masters\n")
    servers = [
        f"etcd --data-dir {tmp_path}/etcd",
        f"""kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir {tmp_path}
            --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none
            --token-auth-file {tmp_path}/users.csv --service-cluster-ip-range 192.0.2.0/24
            --service-account-key-file {tmp_path}/accounts.key --service-account-issuer test
            --service-account-signing-key-file {tmp_path}/accounts.key""",
    ]
    with (tmp_path / "servers.log").open("w") as log:
        started = [subprocess.Popen(line.split(), stdout=log, stderr=log) for line in servers]

    def call(words, **options):
        access = "--server https://127.0.0.1:6443 --token secret --insecure-skip-tls-verify"
        command = f"kubectl --cache-dir {tmp_path}/cache {access} --warnings-as-errors {words}"
        return ask(*command.split(), cwd=tmp_path, **options)

    def ready():
        assert all(server.poll() is None for server in started), Path(log.name).read_text()
        return call("get namespace default", status=None).returncode == 0

    try:
        wait_for(ready, "the API server")
        yield call
    finally:
        for server in started:
            server.kill()
            server.wait()


def test_the_api_server_takes_the_job_and_its_pod_under_the_restricted_policy(kubectl, tmp_path):
    kubectl("create serviceaccount default")
    policy = "pod-security.kubernetes.io"
    kubectl(f"label namespace default {policy}/enforce=restricted {policy}/warn=restricted")
    (tmp_path / "token").write_text("reprise1_\n")
    shutil.copy(JOB, tmp_path)
    lines = [line for line in JOB.read_text().splitlines() if line.startswith("#     kubectl")]
    for line in lines:
        kubectl(line.split("kubectl")[1])

    (job,) = json.loads(kubectl("get jobs -o json").stdout)["items"]
    spec = job["spec"]["template"]["spec"]
    named = spec["containers"][0]["env"][0]["valueFrom"]["secretKeyRef"]
    assert named["key"] in json.loads(kubectl(f"get secret {named['name']} -o json").stdout)["data"]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "p"}, "spec": spec}
    made = json.loads(kubectl("create -f - -o json", input=json.dumps(pod)).stdout)
    assert made["status"]["qosClass"] == "Guaranteed"

    misspelt = JOB.read_text().replace("backoffLimit", "backOffLimit")
    assert "unknown field" in kubectl("create -f -", input=misspelt, status=1).stderr
    del spec["securityContext"]
    assert "violates" in kubectl("create -f -", input=json.dumps(pod), status=1).stderr


def write_wheels(folder, requirements):
    """No index is in reach. Each wheel only leads to the packages of the tests' own Python."""
    own = ask(PYTHON.resolve(), "-c", "import site; print(site.getsitepackages()[0])").stdout
    folder.mkdir()
    for name, version in (line.split("==") for line in requirements):
        files = {
            "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "RECORD": "",
        }
        with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{name}.pth", own)
            for file, text in files.items():
                wheel.writestr(f"{name}-{version}.dist-info/{file}", text)


def test_the_image_builds_and_verifies_records_as_each_engine_starts_it(site, tmp_path):
    def buildah(*words, **options):
        storage = ("--root", tmp_path / "images", "--runroot", tmp_path / "run")
        return ask(
            "buildah", *storage, "--storage-driver", "overlay", *words, **options
        ).stdout.strip()

    def make_image(name, *copies, variables=()):
        container = buildah("from", "scratch")
        for source, goal in copies:
            buildah("copy", container, source, goal)
        buildah("config", *(f"--env={variable}" for variable in variables), container)
        buildah("commit", "--rm", container, name)

    for example in (STEADY, ROOT / "deploy/examples/steady-sol"):
        record = tmp_path / "record.json"
        options = ("--device", "host", "--record", record)
        run(
            "reprise-worker", "time", example, *options, env=os.environ | {"REPRISE_PYTHON": PYTHON}
        )
        site.cli("import", record)
        site.cli("package", "add", example)
    (environment,) = site.json("environments", "--out", tmp_path / "image")["environments"]
    shutil.copy(BIN.parent / "reprise-worker.tar.gz", tmp_path / "image")
    write_wheels(tmp_path / "wheels", environment["requirements"])
    (tmp_path / "uv.toml").write_text('no-index = true\nfind-links = ["/wheels"]\n')

    python = PYTHON.resolve()
    make_image("uv", (shutil.which("uv"), "/uv"))
    make_image(
        "base",
        (ROOT / "build-engines/base", "/"),
        (tmp_path / "wheels", "/wheels"),
        (tmp_path / "uv.toml", "/etc/uv/uv.toml"),
        variables=("PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", f"UV_PYTHON={python}"),
    )
    confined = ("--isolation", "chroot", "-v", f"{python.parents[1]}:{python.parents[1]}:ro")
    local = ("--pull-never", "--build-arg", "BASE=localhost/base", "--build-arg", "UV=localhost/uv")
    buildah("build", *confined, *local, "-t", "worker", tmp_path / "image")
    entry = json.loads(buildah("inspect", "worker"))["OCIv1"]["config"]["Entrypoint"]

    site.endpoint = "tcp://127.0.0.1:7411"
    site.start_coordinator()
    site.cli("enqueue", "c")
    (cpu,) = set(site.column("SELECT hardware FROM reprise.records"))
    secret = "REPRISE_INVITE=" + invite(site, "--count", 2, hardware=cpu)
    state = tmp_path / "state"
    state.mkdir(exist_ok=True)
    os.chown(state, 10001, 10001)
    pod = yaml.safe_load(JOB.read_text())["spec"]["template"]["spec"]["containers"][0]
    as_pod = (
        "--user",
        "10001:10001",
        "--cap-drop",
        "all",
        "--env",
        "HOME=/state",
        "-v",
        f"{state}:/state",
    )
    container = buildah("from", "worker")
    for how, line in (
        (as_pod, shlex.join([*entry, *pod["args"]]).replace("$(NODE)", "node-1")),
        ((), yaml.safe_load(TASK.read_text())["run"]),
    ):
        line = line.replace("--device cuda", "--device host").replace("--idle 10m", "--idle 5s")
        words = (*confined, *how, "--env", secret, container, "sh", "-c", line)
        assert "of that in trials" in buildah("run", *words)

    assert site.column("SELECT evidence_level FROM reprise.records") == ["verified"] * 2
    assert site.column("SELECT state FROM reprise.workers") == ["retired"] * 2
