"""Progress is stored in few rows, and shown whole, however it travels."""

from harness import wait_for
from queued import queued  # noqa: F401 (a fixture)
from samples import envelopes, locked_b200

# ruff: noqa: F811

STEPS = [("fetched", 0, 0, None, None), ("built", 0, 0, None, None), ("started", 1, 0, None, None)]
STEPS += [("case", 1, case, "passed", 1000.25 + case) for case in range(45)]
KEYS = ("phase", "trial", "case", "status", "latency_ns")


def carried(order, steps, first=1):
    return [
        [order["attempt"], sequence, phase, trial, case, status or "", latency_ns or 0]
        for sequence, (phase, trial, case, status, latency_ns) in enumerate(steps, first)
    ]


def shown(site):
    return [
        tuple(step[key] for key in KEYS) for step in site.json("logs", 1)["attempts"][0]["progress"]
    ]


def take(site):
    coordinator = site.start_coordinator()
    worker = site.pose("b200", locked_b200())
    return coordinator, worker, worker.take_job()


def test_a_message_for_each_case_makes_no_row_for_each(queued):
    _, worker, order = take(queued)
    for step in STEPS:
        keys = {key: value for key, value in zip(KEYS, step, strict=True) if value}
        worker.progress(order, **keys)
    assert worker.deliver(order, envelopes(worker, order, 10_000))["type"] == "ack"

    assert shown(queued) == STEPS
    assert queued.column("SELECT count(*) FROM reprise_data.progress")[0] < len(STEPS) / 4
    in_order = "SELECT started_at BETWEEN leased_at AND ended_at FROM reprise.attempts"
    assert queued.column(in_order) == [True]


def test_steps_in_a_heartbeat_show_while_the_attempt_runs_and_count_once(queued):
    _, worker, order = take(queued)
    for _ in range(2):
        worker.send("heartbeat", attempts=[order["attempt"]], steps=carried(order, STEPS[:10]))
    latest = "SELECT state, phase, trial FROM reprise.attempts"
    wait_for(lambda: queued.sql(latest) == [("running", "case", 1)], "the progress")
    assert shown(queued) == STEPS[:10]

    [result] = envelopes(worker, order, 10_000)
    chunk = {"attempt": order["attempt"], "offset": 0, "total": len(result), "data": result}
    worker.send("result", **chunk, steps=carried(order, STEPS[5:], 6))
    worker.receive("ack")
    assert shown(queued) == STEPS


def test_steps_are_only_for_a_workers_own_attempts_and_hold_only_plain_words(queued):
    coordinator, worker, order = take(queued)
    other = queued.pose("other", locked_b200())
    other.send("heartbeat", attempts=[], steps=carried(order, STEPS))
    other.sync()
    odd = [('"\\\x1b', 0, 0, "é" * 99, 1e15), STEPS[1]]
    worker.send("release", attempt=order["attempt"], reason="r", steps=carried(order, odd))
    wait_for(lambda: shown(queued), "the release")
    assert shown(queued) == [("___", 0, 0, "_" * 23, 1e15), STEPS[1]]

    worker.send("heartbeat", attempts=[], steps=[[1, 0, "case", 1, 1, "passed", 1]])
    coordinator.wait_for_log("steps[0]: expected")
