"""Posing workers that run whole campaigns, each with its own way of being right or wrong."""

import json
import math
import random
from dataclasses import dataclass, field

from harness import wait_for
from samples import bundle, locked_b200, package, run_digest


@dataclass
class PosingFleet:
    site: object
    true_ns: dict = field(default_factory=dict)  # by record
    false: set = field(default_factory=set)  # the records whose claims are
    habits: dict = field(default_factory=dict)  # by worker
    problems: int = 0

    def publish(self, name, times, packages, same_problem=False):
        """Add a record for each (claim, truth). They have a new problem, or else the last one."""
        sources = [f"/* {name} {i} */\n" for i in range(packages)]
        self.problems += not same_problem
        sizes = (64, 256 + self.problems)
        published = []
        for i, (claim, truth) in enumerate(times):
            source = sources[i % len(sources)]
            published.append(bundle(f"{name}-{i}", claim, source=source, sizes=sizes))
            self.true_ns[run_digest(published[-1])] = truth
            if claim != truth:
                self.false.add(run_digest(published[-1]))
        self.site.cli("import", "-", input="\n".join(map(json.dumps, published)))
        for i, source in enumerate(sources):
            folder = package(self.site.folder / f"{name}-{i}", source=source, sizes=sizes)
            self.site.cli("package", "add", folder)

    def join(self, name, habit=1, proven=False, **slot):
        """The habit is a factor on the true time, or the status of every rerun."""
        worker = self.site.pose(name, locked_b200(**slot), proven=proven)
        self.habits[worker] = habit
        return worker

    def join_host(self, name, habits):
        """A worker with a device for each habit."""
        worker = self.site.pose(name, *(locked_b200() for _ in habits), proven=False)
        self.habits[worker] = habits
        return worker

    def leave(self, worker):
        del self.habits[worker]
        worker.send("bye")
        worker.close()
        online = "SELECT online FROM reprise.workers WHERE name = %s"
        wait_for(lambda: self.site.column(online, worker.name) == [False], "it to leave")

    def answer(self, worker, order):
        habit, sealed = self.habits[worker], []
        habit = habit[order["slot"]] if isinstance(habit, list) else habit
        for record in order["records"]:
            failure = {"status": habit, "detail": "as posed"} if isinstance(habit, str) else {}
            ns = self.true_ns[record["record"]] * (1 if failure else habit)
            sealed.append(
                worker.seal(worker.statement(order, record, [ns] * len(record["cases"]), **failure))
            )
        assert worker.deliver(order, sealed)["type"] == "ack"

    def work(self, until):
        def step():
            for worker in self.habits:
                worker.sync()
                if any(message["type"] == "job" for message in worker.inbox):
                    self.answer(worker, worker.take_job())
            return until()

        wait_for(step, "the posing fleet's work")

    def finish(self, campaign="c", *options):
        """Run the campaign, enqueued now if it is new, until it is done."""
        state = "SELECT state FROM reprise.campaigns WHERE name = %s"
        if not self.site.column(state, campaign):
            self.site.cli("enqueue", campaign, *options)
        self.work(lambda: self.site.column(state, campaign) == ["done"])

    def standings(self):
        """How many true claims, and how many false ones, have each standing."""
        counts = {True: {}, False: {}}
        query = "SELECT run_digest, evidence_level, disputed FROM reprise.records"
        for record, level, disputed in self.site.sql(query):
            tally, name = counts[record not in self.false], "disputed" if disputed else level
            tally[name] = tally.get(name, 0) + 1
        return counts[True], counts[False]

    def false_ever_verified(self):
        query = "SELECT run_digest FROM reprise.evidence_events WHERE level_after <> 'reported'"
        return self.false & set(self.site.column(query))

    def reruns(self):
        return self.site.column("SELECT count(*) FROM reprise.reruns")[0]

    def doubts(self):
        """What is in doubt: a worker, the device of a worker, or a problem."""
        query = "SELECT device_hash, worker FROM reprise.devices"
        workers = dict(self.site.sql(query))
        return [
            (doubt["kind"], workers.get(doubt["subject"], doubt["subject"]))
            for doubt in self.site.json("doubts")
        ]

    def trust(self):
        return dict(self.site.sql("SELECT worker, trust FROM reprise.devices"))


def entries(site, claims, sizes=(64, 256), blocked=(), **options):
    """Add a record for each name, all of one group. Return the names by digest."""
    published = {
        name: bundle(name, claim, source=f"/* {name} */\n", sizes=sizes, **options)
        for name, claim in claims.items()
    }
    site.cli("import", "-", input="\n".join(map(json.dumps, published.values())))
    for name in claims:
        if name not in blocked:
            folder = package(site.folder / name, source=f"/* {name} */\n", sizes=sizes)
            site.cli("package", "add", folder)
    return {run_digest(record): name for name, record in published.items()}


@dataclass
class PairedFleet(PosingFleet):
    """Its records come in groups, and each has a kernel of its own."""

    noise: float = 0  # between reruns
    names: dict = field(default_factory=dict)  # by digest
    truths: dict = field(default_factory=dict)  # by name: a time, a status, or an iterator of those
    refused: set = field(default_factory=set)  # the names that Landlock refuses something
    ran: list = field(default_factory=list)  # (worker, record) by name, in order
    chance: random.Random = field(default_factory=lambda: random.Random(20))

    def group(self, times, same_problem=False, **options):
        """Add a group, from a (claim, truth) for each name."""
        self.problems += not same_problem
        claims = {name: claim for name, (claim, _) in times.items()}
        self.names |= entries(self.site, claims, sizes=(64, 256 + self.problems), **options)
        self.truths |= {name: truth for name, (_, truth) in times.items()}

    def answer(self, worker, order):
        (record,) = order["records"]
        name = self.names[record["record"]]
        truth = self.truths[name]
        truth = truth if isinstance(truth, int | str) else next(truth)
        failure = {"status": truth, "detail": "as posed"} if isinstance(truth, str) else {}
        ns = (
            1
            if failure
            else truth * self.habits[worker] * math.exp(self.chance.gauss(0, self.noise))
        )
        said = failure | ({"sandbox_refusal": True} if name in self.refused else {})
        statement = worker.statement(order, record, [ns] * len(record["cases"]), **said)
        assert worker.deliver(order, [worker.seal(statement)])["type"] == "ack"
        self.ran.append((worker.name, name))

    def board(self, *selectors):
        """For each group its order, and its measured ranks by name."""
        return [
            (
                group["order"],
                {record["name"]: record["measured_rank"] for record in group["records"]},
            )
            for group in sorted(
                self.site.json("board", *selectors), key=lambda g: g["records"][0]["name"]
            )
        ]

    def viewed(self):
        """The same from the views."""
        query = """SELECT measured_order, json_object_agg(name, measured_rank)
                     FROM reprise.groups JOIN reprise.ranks USING (group_key)
                    GROUP BY group_key, 1 ORDER BY min(name)"""
        return self.site.sql(query)
