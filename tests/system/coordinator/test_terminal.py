"""What an operator sees: on a terminal, in a pipe, and while following work."""

import json
import re
import signal
import subprocess

import psycopg
import pytest
from harness import BIN, write_json
from queued import WATCHED, page
from samples import bundle, envelopes, finish_job, locked_b200, package, run_digest
from screen import Screen, shown

LONG = "a-record-with-a-name-that-is-far-too-long-for-a-narrow-terminal-7168"
COLOUR = re.compile(r"\x1b\[\d+m")
PLAIN = "<b>x</b> =1+1 '); DROP TABLE record; --"
CONTROLS = "\x1b]0;x\x07\x1b[2J\x9b2J\x7f\r\x08\u202e\u2066\u200f\u061c\u2028"


@pytest.fixture
def ready(site, tmp_path):
    site.publish(bundle(LONG))
    site.cli("package", "add", package(tmp_path / "package"))
    site.start_coordinator()
    return site


def start(site, *arguments):
    return site.start("reprise", *arguments, "--database", site.url)


def test_status_fits_the_terminal_and_is_whole_and_plain_elsewhere(ready):
    ready.cli("enqueue", "nightly")
    finish_job(ready.pose("b200", locked_b200()), 10_000)

    for columns in (60, 80):
        text = shown(ready, "status", "nightly", columns=columns)
        assert "\x1b[32mverified" in text
        assert run_digest(bundle(LONG))[7:19] in text
        assert max(map(len, COLOUR.sub("", text).splitlines())) <= columns
    ready.publish(bundle("closed", source=None))
    assert max(map(len, shown(ready, "plan", NO_COLOR="1").split("\x1b[K")[-1].splitlines())) <= 80
    assert LONG in shown(ready, "status", "nightly", columns=160)
    piped = ready.cli("status", "nightly").stdout
    assert (LONG in piped, "\x1b" in piped) == (True, False)
    assert "\x1b" not in shown(ready, "status", "nightly", NO_COLOR="1")
    assert "\x1b" not in shown(ready, "status", "nightly", "--watch", TERM="dumb")
    for command in (["status"], ["status", "--watch"], ["pause"]):
        assert "did you mean nightly?" in ready.cli(*command, "nihgtly", status=1).stderr


def test_watch_redraws_every_slot_within_the_screen_and_ctrl_c_leaves_the_campaign(ready):
    ready.pose("a-idle", *(locked_b200(toolchains=("c",)) for _ in range(8)))
    worker = ready.pose("b200", locked_b200())
    with Screen(ready, "enqueue", "c", "--wait", columns=60, rows=8, NO_COLOR="1") as screen:
        order = worker.take_job()
        worker.progress(order, "started", trial=1)
        screen.wait_for("trial 1")
        screen.process.send_signal(signal.SIGINT)

        assert screen.wait() == -signal.SIGINT
        *_, frame, last = screen.text().split("A\r")
    frame = frame[frame.rindex("\x1b[?7l") :]  # The first one follows other lines.
    lines = [re.sub(r"\x1b\[[?\d]*[a-zA-Z]?|\r", "", line) for line in frame.split("\n")]
    assert frame.endswith(f"\x1b[{len(lines) - 1}"), "the cursor returns to the first line"
    assert len(lines) < 8
    assert max(map(len, lines)) <= 60
    assert "about" in " ".join(lines[:2]), "the heading has an estimate, and takes two lines"
    assert re.fullmatch(r"a-idle/0 +idle", lines[3])
    assert re.fullmatch(r"b200/0 +1 +c +[\d.]+ s +trial 1", lines[-2])
    assert lines[-1].startswith("… and 6 more")
    assert last.endswith("Campaign c goes on. To look again: reprise status c --watch\n")
    worker.deliver(order, envelopes(worker, order, 10_000))
    assert ready.json("status", "c")["at_target"] == 1


def test_watch_in_a_pipe_says_each_change_once_and_outlasts_the_database(ready, cluster):
    def admit(allowed):
        name = psycopg.conninfo.conninfo_to_dict(ready.url)["dbname"]
        with psycopg.connect(cluster.url, autocommit=True) as connection:
            connection.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS {allowed}")
            connection.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                " WHERE application_name = 'watcher' AND datname = %s AND NOT %s",
                (name, allowed),
            )

    worker = ready.pose("b200", locked_b200())
    url = f"{ready.url}&application_name=watcher"
    watching = ready.start("reprise", "status", "--watch", "--database", url)
    watching.wait_for_log("b200/0: idle")
    admit(False)
    watching.wait_for_log("Waiting for the database")
    admit(True)
    watching.wait_for_log("The database is back")
    ready.cli("enqueue", "c")
    order = worker.take_job()
    watching.wait_for_log("job 1 on b200/0: fetching (campaign c)")
    worker.deliver(order, envelopes(worker, order, 10_000))
    watching.wait_for_log(f"{LONG}: match")
    watching.kill()

    text = watching.log.read_text()
    assert "\x1b" not in text
    assert text.count("fetching") == text.count(": match") == 1


def test_logs_follow_prints_each_piece_once_over_attempts_and_ends_with_the_job(ready):
    worker = ready.pose("b200", locked_b200())
    ready.cli("enqueue", "c")
    order = worker.take_job()
    following = start(ready, "logs", 1, "--follow")
    printed = "first\n7 µs\n".encode()
    worker.send("log", attempt=order["attempt"], offset=0, data=printed[:9])
    following.wait_for_log("first")
    worker.send("log", attempt=order["attempt"], offset=9, data=printed[9:])
    worker.progress(order, "started", trial=1)
    worker.release(order, "stopping", False)
    finish_job(worker, 10_000)

    assert following.process.wait(120) == 0
    lines = following.log.read_text().splitlines()
    assert [lines.count(line) for line in ("first", "7 µs", "  trial 1 started")] == [1, 1, 1]
    assert "Attempt 1 ended: released: stopping" in lines
    assert any(line.startswith("Attempt 2 on b200/0") for line in lines)
    assert lines[-1] == "Job 1 of campaign c is done."
    assert "there is no job 9" in ready.cli("logs", 9, "--follow", status=1).stderr


def test_hostile_text_stays_plain_in_every_command(site, tmp_path):
    """A name can hold none of it, and is refused; a title, a source's words and a log can."""
    hostile = PLAIN + CONTROLS
    outputs = []

    def walk(*arguments, status=0, database=True):
        for form in ([], ["--json"]):
            where = ["--database", site.url] * database
            words = [word + "2" if form and word.endswith("-once") else word for word in arguments]
            # As bytes, since text mode would hide a carriage return.
            done = subprocess.run(
                [BIN / "reprise", *words, *form, *where], capture_output=True, check=False
            )
            assert done.returncode == status, done.stderr
            outputs.append((arguments, (done.stdout + done.stderr).decode()))
        return done.stdout

    def titled(name, claim_ns, **fields):
        native = {"source": "tests", "benchmark": hostile}
        published = bundle(name, claim_ns, sourceNative=native, **fields)
        published["runs"][0]["run"]["metadata"]["title"] = hostile
        return str(write_json(tmp_path / f"{claim_ns}.json", published))

    odd = {"vendor": "nvidia", "product": PLAIN + "\x1b[2J\r", "architecture": "sm_100"}
    files = [titled("one", 10_000), titled("twin", 1, hardware=odd), titled("twin", 2)]
    walk("import", titled(hostile, 3), status=1)
    walk("import", *files)
    walk("digest", *files, database=False)
    walk("package", "add", str(package(tmp_path / "package")))
    coordinator = site.start_coordinator(*WATCHED)
    worker = site.pose("b200", locked_b200())
    site.cli("enqueue", "c", "--record", "one")
    order = worker.take_job()
    watching = start(site, "status", "c", "--watch")
    watching.wait_for_log("job 1")
    worker.send("log", attempt=order["attempt"], offset=0, data=hostile.encode())
    worker.deliver(order, envelopes(worker, order, 1, status="compile_error", detail=hostile))
    assert watching.process.wait(120) == 3
    outputs.append((["watch"], watching.log.read_bytes().decode()))

    assert json.loads(walk("explain", "one"))["title"] == hostile
    walk("explain", "twin", status=1)
    walk("explain", hostile, status=1)
    walk("plan")
    walk("plan", "--hardware", "none", "--operation", "none")
    walk("enqueue", "all-once")
    worker.release(worker.take_job(), hostile + "\nerror: forged", fault=True)
    coordinator.wait_for_log("forged")
    walk("status", "c")
    walk("status", hostile, status=1)
    walk("logs", "1")
    walk("report", "c", "--out", str(tmp_path / "report.html"))
    walk("export", "c", "--out", str(tmp_path / "export-once"))
    keys = tmp_path / "export-once/keys.json"
    walk("verify", str(keys.parent), "--keys", str(keys), database=False)

    log = coordinator.log.read_bytes().decode()
    metrics = page(coordinator, "/metrics")[1]
    assert all(re.match(r"\d{4}-\S+Z \w+: ", line) for line in log.splitlines())
    assert "reprise_coordinator_leading 1" in metrics and "DROP" not in metrics
    outputs += [(["coordinator"], log), (["metrics"], metrics)]

    for command, text in outputs:
        assert not set(text) & set(CONTROLS) - set("[]0;x2J"), (command, text)
    printed = {command[0] for command, text in outputs if PLAIN in text}
    assert printed >= {"explain", "plan", "logs", "status", "watch", "coordinator"}


def test_blocked_records_are_no_progress_and_mistyped_names_get_the_nearest(ready, tmp_path):
    ready.publish(bundle("closed", 1, source=None))
    ready.pose("gpu-7", locked_b200(toolchains=("c",)))
    ready.cli("enqueue", "nightly")
    with Screen(ready, "status", "nightly", "--watch") as screen:
        screen.wait_for("nightly: 0 of 1 record settled, 0 verified; 1 more blocked")

    out = tmp_path / "out"
    assert "did you mean nightly?" in ready.cli("export", "nihgtly", "--out", out, status=1).stderr
    assert "did you mean gpu-7?" in ready.cli("workers", "drain", "gpu7", status=1).stderr
