"""The rows on a database with a million jobs."""

import contextlib
import statistics
import time

import drain
import psycopg
import simulated
import tables
from dashboard_queries import expanded_queries
from figures import comparison, figure, require

SNAPSHOT_HELD = "SELECT backend_xmin IS NOT NULL FROM pg_stat_activity WHERE pid = %s"
LIMIT_S = 1
PANEL_TIMEOUT_S = 3


def large_site(stage):
    """It has room for the jobs that the row `backlog` takes."""
    sizes = stage.sizes
    if "large" not in stage.shared:
        each_round = sizes.short_queue + 2 * simulated.SLOTS * sizes.workers
        count = sizes.backlog + sizes.rounds * each_round
        stage.shared["large"] = tables.long_queue(stage, count, lasting=True), count
    return stage.shared["large"]


def backlog(stage):
    sizes, long, short = stage.sizes, [], []
    site, _ = large_site(stage)
    template = tables.queue(stage, sizes.short_queue)
    for _ in stage.rounds():
        long.append(drain.drain(stage, site, sizes.short_queue)[0])
        with stage.scope():
            short.append(drain.drain(stage, stage.site(template), sizes.short_queue)[0])
    measure = f"Jobs/s with {sizes.backlog:,} queued over that with {sizes.short_queue:,}"
    return [comparison(measure, "at least", 0.9, "jobs_per_s", long=long, short=short)]


def watch(workers, seconds):
    start_ns = time.monotonic_ns()
    time.sleep(seconds)
    workers.wait_for_more()
    return start_ns, time.monotonic_ns()


def watch_under_snapshot(site, workers, seconds):
    """As the database's owner, since a dashboard's own role would be cut off sooner."""
    with psycopg.connect(site.url) as connection:
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        connection.execute("SELECT count(*) FROM reprise.workers")
        window = watch(workers, seconds)
        require("a snapshot", site.column(SNAPSHOT_HELD, connection.info.backend_pid), [True])
    return window


def snapshot(stage):
    """One unbroken run, so that the times before and after bracket any drift. It fails if the
    queue runs dry. It takes most of that queue, and so has a copy of its own."""
    sizes = stage.sizes
    site = stage.site(large_site(stage)[0])
    site.acknowledged = getattr(large_site(stage)[0], "acknowledged", 0)
    coordinator = stage.coordinator(site)
    with stage.measuring("Reprise", "simulator", coordinator=coordinator) as cost:
        workers = drain.start(stage, site)
        workers.wait_for("ack", sizes.short_queue // 5)
        before = watch(workers, sizes.snapshot_s / 10)
        during = watch_under_snapshot(site, workers, sizes.snapshot_s)
        after = watch(workers, sizes.snapshot_s / 10)
        workers.stop()
    drain.check(site, workers)
    times_ns = [ack["at_ns"] for ack in workers.events("ack")]

    def rate(*windows):
        done = sum(start <= at < end for at in times_ns for start, end in windows)
        return done * 1e9 / sum(end - start for start, end in windows)

    last_fifth = (during[1] - (during[1] - during[0]) // 5, during[1])
    free = {"jobs_per_s": rate(before, after), "before": rate(before), "after": rate(after)}
    measure = f"Jobs/s while a snapshot is held for {sizes.snapshot_s} s over that without"
    return [
        figure(name, held / free["jobs_per_s"], "at least", 0.8, held={"jobs_per_s": held}, **more)
        for name, held, more in (
            (measure, rate(during), {"free": free, "cost": cost}),
            (f"{measure}, in the last {sizes.snapshot_s / 5:g} s", rate(last_fifth), {}),
        )
    ]


def seconds_of(stage, ask, *arguments):
    """The median of its rounds. An answer that is far too slow is not asked for again."""
    times = []
    while len(times) < stage.sizes.rounds and sum(times) < 2 * LIMIT_S:
        started = time.monotonic()
        ask(*arguments)
        times.append(time.monotonic() - started)
    return statistics.median(times)


def time_panels(stage, site):
    """A query that is cut off counts with the time that it had, which is above the limit."""
    stage.sql("ALTER ROLE reprise_dashboard LOGIN")
    with psycopg.connect(site.url, user="reprise_dashboard", autocommit=True) as connection:
        connection.execute(f"SET statement_timeout = '{PANEL_TIMEOUT_S}s'")

        def ask(query):
            with contextlib.suppress(psycopg.errors.QueryCanceled):
                connection.execute(query.sql, prepare=False).fetchall()

        return {query.name: seconds_of(stage, ask, query) for query in expanded_queries("bench")}


def time_answers(stage, site, jobs):
    commands = (["status"], ["status", "bench"])
    with stage.scope():
        stage.coordinator(site)
        with stage.measuring("status and panels", "reprise"):
            status = {" ".join(words): seconds_of(stage, site.cli, *words) for words in commands}
            panels = time_panels(stage, site)
    return [
        figure(f"{what} with {jobs}, seconds", max(each.values()), "at most", LIMIT_S, seconds=each)
        for what, each in (("The slower `reprise status`", status), ("The slowest panel", panels))
    ]


def status_queued(stage):
    site, _ = large_site(stage)
    return time_answers(stage, site, f"{stage.sizes.backlog:,} jobs queued")


def status_finished(stage):
    site, count = large_site(stage)
    if not hasattr(site, "acknowledged"):
        drain.drain(stage, site, stage.sizes.short_queue // 2)  # The others are copies of these.
    tables.finish(site, 0.5)
    half = time_answers(stage, site, f"{stage.sizes.backlog:,} jobs, half of them finished")
    tables.finish(site, 1)
    require("verified records", drain.require_verified(site), count)
    return half + time_answers(stage, site, f"{stage.sizes.backlog:,} jobs finished")
