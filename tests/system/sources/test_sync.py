"""`reprise sync`, week after week, against a server on loopback."""

import json
import subprocess
from collections import Counter

import pytest
from checkouts import SOLUTION, committed_task, submission
from exports import answer
from harness import wait_for
from loopback_api import Server, reply
from posing_fleet import PairedFleet
from posing_worker import make_slot
from queued import WATCHED, page
from samples import (
    B200,
    CUDA_SOURCE,
    bundle,
    digest,
    locked_b200,
    offered_nothing,
    package,
    run_digest,
    sha256,
)
from staff import Staffed

EXPORT = "/v1/exports/catalog.jsonl.zst"
COLUMNS = {
    "operations": "semanticDigest",
    "workloads": "workloadDigest",
    "implementations": "implementationDigest",
}
BROKEN, SLOW = {"status": "compile_error"}, {"ns": 12_000}
UNCLEAR = {"trial_factors": (0.9, 1, 1.1)}


class KernelIndex:
    """What the server lists, and what a fleet is asked to do about it."""

    def __init__(self, site, api):
        self.site, self.api = site, api
        self.bundles, self.retracted, self.names = {}, set(), {}

    def add(self, published, source=CUDA_SOURCE):
        name = published["runs"][0]["run"]["metadata"]["name"]
        self.bundles[name] = published
        self.names[run_digest(published)] = name
        run = {"run": {"digest": run_digest(published)}, "implementation": {"slug": name}}
        self.api.replies[f"/v1/runs/{run_digest(published)}"] = [
            self.api.json("/runs/{idOrDigest}", run)
        ]
        self.api.replies[self.source_of(name)] = [
            self.api.json("/implementations/{idOrSlug}", {"sourceCode": {"content": source}})
        ]

    @staticmethod
    def source_of(name):
        return f"/v1/implementations/{name}?include=source"

    def rows(self):
        for name, published in self.bundles.items():
            for table, column in COLUMNS.items():
                for item in published[table]:
                    manifest = item.get("manifest", item)
                    yield table, {column: digest(manifest), "manifest": manifest}
            row = {"id": name, "runDigest": run_digest(published), "manifest": published["runs"][0]}
            gone = {"retractedAt": "2026-09-01"} if name in self.retracted else {}
            yield "benchmark_runs", row | gone

    def serve(self):
        text = "".join(json.dumps({"table": t, "row": row}) + "\n" for t, row in self.rows())
        body = subprocess.check_output(["zstd", "-c"], input=text.encode())
        path = f"/files/catalog-2026-08-20-{sha256(body)[7:15]}.jsonl.zst"
        self.api.replies[EXPORT] = [reply(302, headers={"Location": self.api.url + path})]
        self.api.replies[path] = [reply(200, body)]

    def sync(self, *options):
        self.serve()
        return self.site.json("sync", "weekly", *options)

    def mend(self, name):
        """Another package for the same source."""
        path = package(self.site.folder / name) / "solution.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | {"name": name}))
        return self.site.json("package", "add", path.parent)["packages"][0]

    def pending(self):
        return self.site.column("SELECT sum(pending) FROM reprise.campaigns")[0]

    def work(self, *workers, **outcomes):
        """Until no campaign has a record pending. Returns the reruns that were paid for."""
        outcomes = {run_digest(self.bundles[name]): what for name, what in outcomes.items()}
        paid = Counter()

        def finished():
            for worker in workers:
                try:
                    order = worker.take_job(timeout=0.05)
                except TimeoutError:
                    continue
                paid.update(self.names[record["record"]] for record in order["records"])
                answer(worker, order, outcomes)
            return not self.pending()

        wait_for(finished, "the campaign")
        return dict(paid)

    def pose(self, name, **options):
        worker = self.site.pose(name, locked_b200(**options))
        self.await_slot(name, worker.slots[0])
        return worker

    def await_slot(self, name, slot):
        query = """SELECT info -> 'environment', info -> 'pythons' FROM reprise_data.slot
                     JOIN reprise_data.worker_fact w ON w.id = worker_id
                    WHERE name = %s AND online"""
        wanted = [(slot["environment"], slot.get("pythons"))]
        wait_for(lambda: self.site.sql(query, name) == wanted, "the slot")

    def rejoin(self, worker):
        worker.join()
        self.await_slot(worker.name, worker.slots[0])

    def install(self, worker, toolkit):
        worker.slots[0]["environment"]["spec"]["software"]["cudaToolkit"] = toolkit
        self.rejoin(worker)

    def leave(self, worker):
        worker.send("bye")
        worker.close()
        query = "SELECT online FROM reprise.workers WHERE name = %s"
        wait_for(lambda: self.site.column(query, worker.name) == [False], "the worker to leave")

    def costs(self, *workers, outcome=BROKEN):
        """The workers that rerun the one record after a sync. A second sync must buy nothing."""
        assert queued(self.sync()) == (0, 1, 0)
        before = self.site.column("SELECT coalesce(max(id), 0) FROM reprise.reruns")[0]
        self.work(*workers, record=outcome)
        assert queued(self.sync()) == (0, 0, bool(outcome))
        return sorted(self.site.column("SELECT worker FROM reprise.reruns WHERE id > %s", before))


@pytest.fixture
def index(site, data, monkeypatch):
    """With only an operator's rights, and one package approved."""
    api = Server(json.loads((data / "schemas/openapi.json").read_text()))
    monkeypatch.setenv("KI_API", f"{api.url}/v1")
    site = Staffed(site)
    site.cli("package", "add", package(site.folder / "package"))
    yield KernelIndex(site, api)
    api.close()


def queued(report):
    return report["queued"], report["queued_again"], report["given_up"]


def listed(entries):
    return sorted(entry["name"] for entry in entries)


def test_three_weeks_pay_for_nothing_twice(index):
    site, outcomes = index.site, {"broken": BROKEN, "slow": SLOW}
    coordinator = site.start_coordinator(*WATCHED)
    worker = index.pose("node")

    for name in ("good", "broken", "slow"):
        index.add(bundle(name))
    index.add(bundle("unread", source="// unread"), "// unread")
    first = index.sync()
    assert (first["new_records"], first["sources"]["fetched"], queued(first)) == (4, 2, (3, 0, 0))
    assert listed(first["awaiting_approval"]) == ["unread"]
    assert index.work(worker, **outcomes) == {"good": 1, "broken": 1, "slow": 2}
    assert "reprise_disputes_total 1\n" in page(coordinator, "/metrics")[1]

    # What is queued in the second week waits into the third.
    site.cli("pause", "weekly")
    for name in ("later", "regretted"):
        index.add(bundle(name))
    second = index.sync()
    assert (second["new_records"], queued(second)) == (2, (2, 0, 2))
    assert [(new["name"], new["verdict"]) for new in second["disputes"]] == [("slow", "slower")]

    index.retracted = {"regretted", "stillborn"}
    for name in ("last", "stillborn"):
        index.add(bundle(name))
    third = index.sync()
    assert (third["withdrawn_records"], queued(third), third["disputes"]) == (2, (1, 0, 2), [])
    site.cli("resume", "weekly")
    assert index.work(worker, **outcomes) == {"later": 1, "last": 1}

    jobs = site.sql("SELECT id FROM reprise.jobs ORDER BY id")
    last = index.sync()
    assert site.sql("SELECT id FROM reprise.jobs ORDER BY id") == jobs
    counts = [last["campaign"][key] for key in ("records", "at_target", "disputed", "blocked")]
    assert counts == [8, 3, 1, 2]
    asked = Counter(path for path, _ in index.api.requests if path != EXPORT)
    assert (len(asked), set(asked.values())) == (3 + 2 * 2, {1})


def test_failure_is_tried_again_only_when_something_has_changed(index):
    site = index.site
    site.start_coordinator()
    one = index.pose("one")
    index.add(bundle("record"))
    site.publish(bundle("record"))
    site.cli("enqueue", "earlier")
    assert index.sync()["elsewhere"] == 1
    assert index.work(one, record=BROKEN) == {"record": 1}
    assert queued(index.sync()) == (0, 0, 1)

    # Bad news is confirmed on another worker, once.
    two = index.pose("two")
    assert index.costs(one, two) == ["two"]

    index.install(two, "13.1")
    assert index.costs(one, two) == ["two"]
    index.install(two, "13.0")
    assert queued(index.sync()) == (0, 0, 1)

    # Together these are more reruns than a campaign would give one record.
    for number in range(2):
        index.mend(f"mended-{number}")
        assert index.costs(one, two) == ["one", "two"]

    index.install(one, "13.2")
    assert index.costs(one, two, outcome={}) == ["one"]
    assert site.levels() == {"record": "verified"}


@pytest.mark.parametrize("outcome", [BROKEN, UNCLEAR], ids=["failed", "exhausted"])
def test_new_environment_gets_the_rerun_and_no_worker_that_lacks_it(index, outcome):
    index.site.start_coordinator()
    old = [index.pose(f"old-{number}") for number in range(4)]
    index.add(bundle("record"))
    index.sync()
    reruns = 2 if outcome == BROKEN else 4
    assert index.work(*old, record=outcome) == {"record": reruns}

    for toolkit in ("13.1", "13.2", "13.3"):
        new = index.pose(toolkit, software={"cudaToolkit": toolkit})
        paid = index.costs(*old, new, outcome=outcome)
        assert paid == [toolkit] * (1 if outcome == BROKEN else 4)


def test_environment_of_a_worker_that_has_left_is_awaited_for_a_week(index):
    site = index.site
    site.start_coordinator()
    old = index.pose("old")
    index.add(bundle("record"))
    index.sync()
    index.work(old, record=BROKEN)

    index.leave(index.pose("rented", software={"cudaToolkit": "13.1"}))
    assert queued(index.sync()) == (0, 1, 0)
    assert queued(index.sync()) == (0, 0, 0)
    assert offered_nothing(old)
    assert "another environment" in site.json("status", "weekly")["waiting"][0]["reason"]

    site.owner.sql(
        """UPDATE reprise_data.worker SET last_seen_at = now() - interval '9 days'
            WHERE name = 'rented'"""
    )
    for report in index.sync(), index.sync():
        assert (queued(report), report["campaign"]["state"]) == ((0, 0, 1), "done")

    index.leave(index.pose("rented-again", software={"cudaToolkit": "13.1"}))
    assert queued(index.sync()) == (0, 1, 0)
    assert index.work(old, index.pose("last", software={"cudaToolkit": "13.1"})) == {"record": 1}
    assert site.column("SELECT worker FROM reprise.reruns ORDER BY id") == ["old", "last"]


def test_python_kernel_is_tried_again_when_its_own_libraries_change(index):
    site = index.site
    index.add(submission("record"), SOLUTION)
    committed_task(site.folder / "reference-kernels")
    index.sync("--approve", site.folder / "reference-kernels")
    site.start_coordinator()
    torch = {"framework": {"name": "pytorch", "version": "2.9.1"}, "libraries": {"triton": "3.5.0"}}
    other = {"libraries": {"numpy": "2.0.0"}}
    pythons = [{"name": "other", "software": other}, {"name": "torch", "software": torch}]
    slot = make_slot(B200, toolchains=("cuda", "python")) | {"pythons": pythons}
    worker = site.pose("node", slot)
    assert index.work(worker, record=BROKEN) == {"record": 1}

    other["libraries"]["numpy"] = "2.1.0"
    index.rejoin(worker)
    assert queued(index.sync()) == (0, 0, 1)
    torch["libraries"]["triton"] = "3.5.1"
    index.rejoin(worker)
    assert index.costs(worker) == ["node"]


def test_real_worker_that_restarts_is_no_new_environment(index):
    site = index.site.owner
    identity = site.init_worker("real")
    hardware = {
        "vendor": "cpu",
        "product": json.loads(identity)["hardware"][0],
        "architecture": "x86_64",
    }
    options = {"hardware": hardware, "harness": ("Reprise", "reprise-host-v1")}
    index.add(bundle("record", source="no C", **options), "no C")
    site.cli("package", "add", package(site.folder / "broken", source="no C"))
    site.start_coordinator()
    worker = site.start_worker()
    assert queued(index.sync()) == (1, 0, 0)
    site.cli("status", "weekly", "--watch", status=3)
    assert site.column("SELECT verdict FROM reprise.reruns") == ["failed"]

    worker.stop()
    session = "SELECT session FROM reprise_data.worker_fact WHERE online"
    earlier = site.column("SELECT session FROM reprise_data.worker")
    site.start_worker(approve=False)
    wait_for(lambda: site.column(session) not in ([], earlier), "the worker")
    assert queued(index.sync()) == (0, 0, 1)


def test_dispute_gets_its_second_device_and_a_void_its_rerun(index):
    site = index.site
    site.start_coordinator()
    one = index.pose("one")
    for name in ("slow", "good"):
        index.add(bundle(name))
    index.sync()
    index.work(one, slow=SLOW)
    two = index.pose("two")
    (match,) = site.column("SELECT id FROM reprise.reruns WHERE verdict = 'match'")
    site.cli("void", match, "--reason", "a backup ran")
    site.await_reviews()

    assert queued(index.sync()) == (0, 2, 0)
    assert index.work(one, two, slow=SLOW) == {"slow": 1, "good": 1}
    index.pose("three")
    assert queued(index.sync()) == (0, 0, 1)
    assert site.json("export", "--all", "--out", site.folder / "out")["published"]["disputed"] == 1

    # A record brings the level that it has already into the campaign's counts.
    assert site.json("sync", "late", "--record", "slow")["campaign"]["at_target"] == 0
    assert site.json("sync", "late")["campaign"]["at_target"] == 1


def test_reversal_is_told_once_and_again_when_it_comes_back(index):
    site, fleet = index.site, PairedFleet(index.site)
    site.start_coordinator()
    index.add(bundle("unpaired", source=None))
    fleet.group({"first": (10_000, 10_000), "second": (10_100, 9_800)})
    fleet.join("b200", proven=True)
    fleet.finish("duel", "--paired")

    (told,) = index.sync()["reversals"]
    assert (told["group"], told["campaign"]) == (site.json("explain", "first")["group"], "duel")
    assert index.sync()["reversals"] == []
    assert site.json("sync", "apart", "--record", "unpaired")["reversals"] == []

    for campaign, ns, news in (("rematch", 10_400, False), ("decider", 9_800, True)):
        fleet.truths["second"] = ns
        fleet.finish(campaign, "--paired")
        assert (f"in the campaign {campaign}" in site.cli("sync", "weekly").stdout) == news


def test_waiting_record_moves_to_its_newest_package(index):
    index.add(bundle("record"))
    index.sync()
    mended = index.mend("mended")
    assert queued(index.sync()) == (0, 0, 0)
    index.site.start_coordinator()
    assert index.work(index.pose("node")) == {"record": 1}
    assert index.site.column("SELECT package_id FROM reprise_data.rerun_fact") == [mended["id"]]


def test_job_that_its_records_have_left_does_not_wait_for_a_slot(index):
    index.site.start_coordinator()
    worker = index.pose("node")
    index.add(bundle("record", software={"cudaToolkit": "12.4"}))
    assert index.sync()["campaign"]["pending"] == 1
    index.sync("--any-libraries")
    assert index.work(worker) == {"record": 1}
    status = index.site.json("status", "weekly")
    assert (status["state"], status["waiting"]) == ("done", [])


def test_abandoned_job_waits_for_an_operator_or_another_environment(index):
    site = index.site
    site.start_coordinator()
    worker = index.pose("node")
    index.add(bundle("record"))

    def abandon():
        for _ in range(3):
            worker.release(worker.take_job(), "the driver hung", fault=True)
        wait_for(lambda: not index.pending(), "the job's end")

    index.sync()
    abandon()
    assert queued(index.sync()) == queued(site.json("sync", "another")) == (0, 0, 1)
    index.install(worker, "13.1")
    assert queued(index.sync()) == (0, 1, 0)
    abandon()
    assert queued(index.sync()) == (0, 0, 1)
    index.install(worker, "13.0")
    assert queued(index.sync()) == (0, 0, 1)
    assert site.json("retry", "weekly")["records"] == 1
    assert index.work(worker) == {"record": 1}


def test_budget_is_for_each_week_and_a_new_leader_goes_first(index):
    site = index.site

    def add(name, claim_ns):
        source = f"{CUDA_SOURCE}// {name}\n"
        index.add(bundle(name, source=source, claim_ns=claim_ns), source)
        site.cli("package", "add", package(site.folder / name, source=source))

    def budget_s(*options):
        return index.sync(*options)["campaign"]["budget_seconds"]

    add("second", 10_100)
    add("third", 10_200)
    assert budget_s("--budget", "1h") == 3600
    site.owner.sql("UPDATE reprise_data.campaign SET spent_ms = 3700000")
    assert budget_s("--budget", "1h") == budget_s() == 3600
    assert "Its budget is spent." in site.cli("sync", "weekly").stdout
    site.owner.sql("UPDATE reprise_data.synced_campaign SET week = week - 7")
    add("first", 10_000)
    assert budget_s() == budget_s("--budget", "1h") == 7300
    assert budget_s("--budget", "2h") == 10900

    site.start_coordinator()
    paid = index.work(index.pose("node"))
    assert list(paid.items()) == [("first", 1), ("second", 1), ("third", 1)]

    # As if a dump of last week had been restored, and one attempt of this week had come back.
    site.owner.sql("UPDATE reprise_data.synced_campaign SET week = week - 7")
    site.owner.sql(
        "UPDATE reprise_data.attempt SET signed_id = id, started_at = ended_at - interval '100 s'"
        " WHERE id = 1"
    )
    spent_s = site.json("status", "weekly")["spent_seconds"]
    assert budget_s() == pytest.approx(spent_s - 100 + 7200)
    assert budget_s("--budget", "none") is budget_s() is None


def test_code_is_approved_only_when_asked_and_only_as_selected(index):
    site, root = index.site, index.site.folder / "reference-kernels"
    committed_task(root)
    for number, name in enumerate(("first", "second", "third")):
        source = f"{SOLUTION}# {name}\n"
        index.add(submission(name, source=source, claim_ns=10_000 + number), source)
    assert listed(index.sync()["awaiting_approval"]) == ["first", "second", "third"]
    assert site.json("plan")["runnable"] == 0

    assert site.json("package", "add", root, "--record", "third")["new_packages"] == 1
    report = index.sync()
    assert (listed(report["awaiting_approval"]), report["queued"]) == (["first", "second"], 1)

    options = ("--approve", site.folder / "unmounted", "--approve", root, "--runnable", "--limit=1")
    report = site.json("sync", "weekly", *options, status=1)
    assert "unmounted: it is no checkout" in report["faults"][0]
    assert (report["approved"][0]["new_packages"], report["queued"]) == (1, 1)
    assert listed(index.sync()["awaiting_approval"]) == ["second"]

    refusal = site.cli("package", "add", root, "--source", "other", status=1).stderr
    assert "no selected record is from gpumode-kernelbot" in refusal
    site.cli("package", "add", site.folder / "package", "--top", 1, status=2)


def test_failing_source_and_failing_export_stop_nothing_else(index):
    site, api = index.site, index.api
    down = api.problem(503, "down", {"Retry-After": 3600})
    index.add(bundle("good", claim_ns=20_000))
    for number in range(11):
        index.add(bundle(f"bad{number}", source=f"// {number}", claim_ns=1000 + number))
        api.replies[index.source_of(f"bad{number}")] = [down]

    # Ten in a row look like an outage. Those then go last.
    sources = index.sync()["sources"]
    assert (sources["fetched"], len(sources["unavailable"]), sources["deferred"]) == (0, 10, 2)
    assert index.sync()["sources"]["fetched"] == 1

    site.publish(bundle("by-hand"))
    api.replies[EXPORT] = [down]
    report = site.json("sync", "weekly", status=1)
    assert ("HTTP 503" in report["faults"][0], report["queued"]) == (True, 1)


def test_spent_key_stops_nothing_that_needs_none(index, monkeypatch):
    api, spent = index.api, index.api.problem(429, "quota exhausted", {"Retry-After": 3600})
    monkeypatch.setenv("KI_API_KEY", "secret")
    index.add(bundle("good", claim_ns=1000))
    for name in ("one", "two"):
        index.add(bundle(name, source=f"// {name}"))
        api.replies[index.source_of(name)] = [spent]
    index.serve()
    api.replies[EXPORT].insert(0, spent)

    done = index.site.cli("sync", "weekly")
    assert "going on without the key" in done.stderr
    assert "The next sync asks for the other 2" in done.stdout
    assert "queued 1 for a first rerun" in done.stdout
    keys = [headers["Authorization"] for _, headers in api.requests]
    assert keys == ["Bearer secret"] + [None] * 6


def test_campaign_that_cannot_be_topped_up_is_refused_before_anything_is_fetched(index):
    site = index.site
    index.add(bundle("record"))
    index.sync()
    site.cli("enqueue", "plain")
    index.api.requests.clear()

    assert "made by `reprise enqueue`" in site.cli("sync", "plain", status=1).stderr
    other = site.cli("sync", "weekly", "--target", "replicated", status=1)
    assert "has the target verified" in other.stderr
    site.cli("cancel", "weekly")
    assert "is cancelled" in site.cli("sync", "weekly", status=1).stderr
    site.cli("sync", "a name", status=2)
    assert index.api.requests == []
