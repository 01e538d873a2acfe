"""The real worker with the real coordinator, on the host. No test depends on a kernel's speed."""

import json
from signal import SIGINT, SIGKILL, SIGTERM

import pytest
from harness import wait_for
from samples import bundle, c_kernel, package

# Eleven days: every kernel is faster, however busy the machine.
TOO_SLOW_NS = 10**15


@pytest.fixture
def publish(site, tmp_path):
    """Publishes a record of this CPU for a C kernel, and adds its package."""
    product = json.loads(site.init_worker("real"))["hardware"][0]
    hardware = {"vendor": "cpu", "product": product, "architecture": "x86_64"}

    def add(name, body, claim_ns=TOO_SLOW_NS, sizes=(64, 256)):
        source = c_kernel(body)
        harness = ("Reprise", "reprise-host-v1")
        site.publish(
            bundle(name, claim_ns, sizes=sizes, source=source, hardware=hardware, harness=harness)
        )
        site.cli("package", "add", package(tmp_path / name, source=source))

    return add


def gated(path):
    """A kernel's body that waits until the test makes the file."""
    return f'while (access("{path}", F_OK)) usleep(1000);'


def verdicts(site):
    query = (
        "SELECT DISTINCT name, verdict, r.status"
        " FROM reprise.reruns r JOIN reprise.records USING (run_digest)"
    )
    return sorted(site.sql(query))


def wait_until_running(site):
    wait_for(lambda: site.column("SELECT state FROM reprise.attempts") == ["running"], "a trial")


def test_each_kind_of_kernel_gets_its_verdict(site, make_site, publish):
    publish("modest", "", TOO_SLOW_NS)
    publish("wrong", "for (long i = 0; i < n; i++) y[i] = 3 * x[i]; return 0;")
    publish("broken", "this is not C;")
    site.cli("workers", "approve", "-", input=site.init_worker("real"))
    backups = [make_site(site.sql("SELECT current_database()")[0][0]) for _ in range(2)]
    site.start_coordinator()
    site.start_worker(approve=False)
    site.cli("enqueue", "c", "--wait", status=3)

    assert verdicts(site) == [
        ("broken", "failed", "compile_error"),
        ("modest", "faster", "passed"),
        ("wrong", "incorrect", "incorrect_numerical"),
    ]
    assert "this" in site.json("explain", "broken")["reruns"][0]["reason"]

    # Nothing was exported, so only the worker's or the leader's copy can bring the veto back.
    for restored, keeper in zip(backups, (site.folder / "real", site.key_file.parent), strict=True):
        restored.cli("recover", keeper / "vetoes")
        assert verdicts(restored) == [("wrong", "incorrect", "incorrect_numerical")]


def test_crashing_case_fails_only_the_record_that_holds_it(site, publish):
    body = 'if (n == 64) { fputs("about to crash\\n", stderr); __builtin_trap(); }'
    publish("crashes", body, sizes=(64,))
    publish("survives", body, sizes=(256,))
    site.start_coordinator()
    site.start_worker()
    site.cli("enqueue", "c", "--wait", status=3)

    assert site.column("SELECT records FROM reprise.jobs ORDER BY id")[0] == 2
    assert verdicts(site) == [
        ("crashes", "failed", "runtime_error"),
        ("survives", "faster", "passed"),
    ]
    assert "about to crash" in site.cli("logs", 1).stdout


def test_worker_streams_each_phase_and_case(site, publish):
    publish("record", "")
    site.start_coordinator()
    site.start_worker()
    site.cli("enqueue", "c", "--wait", status=3)

    events = site.json("logs", 1)["attempts"][0]["progress"]
    trials = site.column("SELECT trials FROM reprise.reruns ORDER BY id")[0]
    phases = ["fetched", "built"] + ["started", "case", "case", "trial"] * trials
    assert [event["phase"] for event in events] == phases
    assert all(event["latency_ns"] > 0 for event in events if event["phase"] == "case")


def test_worker_started_before_its_approval_joins_afterwards(site):
    coordinator = site.start_coordinator()
    site.start_worker(approve=False)
    coordinator.wait_for_log("is not approved")
    site.cli("workers", "approve", "-", input=site.init_worker("real"))

    wait_for(lambda: site.column("SELECT state FROM reprise.slots") == ["idle"], "the slot")


def test_result_outlives_both_daemons(site, publish, tmp_path):
    publish("record", gated(tmp_path / "gate"))
    coordinator = site.start_coordinator()
    worker = site.start_worker()
    site.cli("enqueue", "c")
    wait_until_running(site)

    coordinator.kill()
    (tmp_path / "gate").touch()
    wait_for(lambda: list((site.folder / "real/spool").glob("[0-9]*")), "the spooled result")
    worker.kill()
    site.start_coordinator()
    site.start_worker()
    site.cli("status", "c", "--watch", status=3)

    assert site.column("SELECT outcome FROM reprise.attempts WHERE job_id = 1") == ["result"]


@pytest.mark.parametrize(
    ("signals", "outcome"),
    [((SIGINT, SIGTERM), "released"), ((SIGKILL,), "lost")],
    ids=["stop", "kill"],
)
def test_interrupted_attempt_is_run_again(site, publish, tmp_path, signals, outcome):
    publish("record", gated(tmp_path / "gate"))
    site.start_coordinator()
    worker = site.start_worker()
    site.cli("enqueue", "c")
    wait_until_running(site)

    for number in signals:
        worker.process.send_signal(number)
    assert worker.process.wait(120) in (0, -SIGKILL)
    (tmp_path / "gate").touch()
    site.start_worker()
    site.cli("status", "c", "--watch", status=3)

    query = "SELECT outcome FROM reprise.attempts WHERE job_id = 1 ORDER BY id"
    assert site.column(query) == [outcome, "result"]
