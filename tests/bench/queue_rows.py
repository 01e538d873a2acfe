"""The rows that set Reprise beside graphile-worker."""

import os
import time

import drain
import install
import psycopg
import simulated
import tables
from figures import comparison, per_job, percentile, require, steady_rate
from harness import write_json

PEER_STORED = """
    SELECT (SELECT count(*) FROM rerun WHERE verdict = 'match' AND jsonb_array_length(cases) = 16
                                         AND length(envelope) = ANY (%s)),
           (SELECT count(*) FROM event), (SELECT count(*) FROM standing WHERE level = 'verified'),
           (SELECT count(*) FROM graphile_worker.jobs)"""
PEER_ADD = "SELECT extract(epoch FROM now()) FROM graphile_worker.add_job('receipt')"
BEGAN = "SELECT extract(epoch FROM created_at) FROM reprise.campaigns WHERE name = %s"
RECEIPTS_UNTIMED = 2


def start_peer(stage, site, command, *operands):
    program = install.HERE / "peer/main.js"
    environment = {**os.environ, "NODE_PATH": str(install.PEER / "node_modules")}
    return simulated.Journaled(
        stage, "node", program, command, site.url, *operands, env=environment
    )


def peer_enqueue(stage, site, count):
    with stage.measuring("the peer's enqueue", "node") as cost:
        peer = start_peer(stage, site, "enqueue", count)
        peer.wait()
    require("the peer's jobs", site.column("SELECT count(*) FROM graphile_worker.jobs"), [count])
    [event] = peer.events("enqueued")
    return {"jobs_per_s": count * 1e9 / (event["at_ns"] - event["started_ns"]), **cost}


def peer_drain(stage, count, reruns):
    site = stage.site()
    peer_enqueue(stage, site, count)
    tables.vacuum(site)
    path = write_json(site.folder / "reruns.json", reruns)
    with stage.measuring("the peer", "node") as cost:
        peer = start_peer(stage, site, "work", path, count)
        peer.wait()
    stored = site.sql(PEER_STORED, [len(rerun["envelope"]) for rerun in reruns])
    require("the peer's reruns, events, levels and jobs left", stored, [(count, count, count, 0)])
    times_ns = [ack["at_ns"] for ack in peer.events("ack")]
    return {**per_job(cost, "node", len(times_ns)), "jobs_per_s": steady_rate(times_ns), **cost}


def jobs(stage):
    count, ours, peers = stage.sizes.jobs, [], []
    template = tables.queue(stage, count)
    for _ in stage.rounds():
        with stage.scope():
            figures, reruns = drain.drain(stage, stage.site(template), count)
            ours.append(figures)
        if not stage.alone:
            with stage.scope():
                peers.append(peer_drain(stage, count, reruns))
    measure = "CPU time a job, with a signed rerun verified, judged and stored, over the peer's"
    return [comparison(measure, "at most", 1, "cpu_ms", reprise=ours, peer=peers)]


def traffic(stage):
    count, sides = stage.sizes.jobs, {"real": [], "without": []}
    template = tables.queue(stage, count)
    for _ in stage.rounds():
        for side, rounds in sides.items():
            with stage.scope():
                rounds.append(drain.drain(stage, stage.site(template), count, side == "real")[0])
    measure = "CPU time a job with progress as real workers send it, over that without"
    return [comparison(measure, "at most", 1.25, "cpu_ms", **sides)]


def enqueue(stage):
    count, ours, peers = stage.sizes.enqueue, [], []
    template = tables.catalog(stage, count)
    for _ in stage.rounds():
        with stage.scope():
            site = stage.site(template)
            with stage.measuring("Reprise", "reprise") as cost:
                site.cli("enqueue", "bench")
            tables.require_queued(site, count)
            ours.append({"jobs_per_s": count / cost["wall_s"], **cost})
        if not stage.alone:
            with stage.scope():
                peers.append(peer_enqueue(stage, stage.site(), count))
    measure = f"Enqueue of {count:,} jobs, jobs/s over the peer's"
    return [comparison(measure, None, None, "jobs_per_s", reprise=ours, peer=peers)]


def time_receipt(worker, number, add_job):
    """add_job() gives the time of day at which its transaction began, as PostgreSQL saw it.
    Returns the milliseconds to the receipt from then, and from the call."""
    epoch_ns = time.time_ns() - time.monotonic_ns()
    called_ns = time.monotonic_ns()
    read_began_s = add_job()
    received_ns = worker.wait_for("ack", number + 1)[number]["received_ns"]
    began_ns = int(read_began_s() * 10**9) - epoch_ns
    require("the order of call, transaction and receipt", called_ns < began_ns < received_ns, True)
    return (received_ns - began_ns) / 1e6, (received_ns - called_ns) / 1e6


def reprise_receiver(stage, count):
    site = stage.site(tables.catalog(stage, max(count, stage.sizes.short_queue)))
    tables.approve(site, 1)
    stage.coordinator(site)
    worker = simulated.start(stage, site, 1, "--progress", "none", slots=1)  # So no spot check.
    worker.wait_for("welcome", 1)

    def time_one(number):
        name = f"record-{number}"

        def add_job():
            site.cli("enqueue", name, "--record", name)
            return lambda: site.column(BEGAN, name)[0]

        return time_receipt(worker, number, add_job)

    return site, worker, time_one


def peer_receiver(stage):
    site = stage.site()
    peer_enqueue(stage, site, 0)
    worker = start_peer(stage, site, "work", write_json(site.folder / "reruns.json", []), 0)
    worker.wait_for("welcome", 1)
    connection = stage.cleanup.enter_context(psycopg.connect(site.url, autocommit=True))

    def add_job():
        row = connection.execute(PEER_ADD, prepare=True).fetchone()
        return lambda: row[0]

    return lambda number: time_receipt(worker, number, add_job)


def receipt(stage):
    count = RECEIPTS_UNTIMED + stage.sizes.receipts
    site, worker, time_ours = reprise_receiver(stage, count)
    time_peer = None if stage.alone else peer_receiver(stage)
    ours, peers = [], []
    with stage.measuring("both", "reprise"):
        for number in range(count):
            ours.append(time_ours(number))
            if time_peer:
                peers.append(time_peer(number))
    worker.stop()
    drain.check(site, worker)

    def at(percent, times):
        columns = zip(*times[RECEIPTS_UNTIMED:], strict=True)
        values = [percentile(column, percent) for column in columns]
        return [{"ms": values[0], "from_the_call_ms": values[1]}] if times else []

    return [
        comparison(
            f"Enqueue to the worker's receipt, p{percent}, over the peer's",
            *(None, None, "ms"),
            reprise=at(percent, ours),
            peer=at(percent, peers),
        )
        for percent in (50, 99)
    ]
