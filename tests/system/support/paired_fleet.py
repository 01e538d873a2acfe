"""Groups of records with kernels of their own, and posing workers that run their rounds."""

import json
import math
import random
from dataclasses import dataclass, field

from posing_fleet import PosingFleet
from samples import bundle, package, run_digest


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
    noise: float = 0  # between reruns
    names: dict = field(default_factory=dict)  # by digest
    truths: dict = field(default_factory=dict)  # by name: a time, or the status of every rerun
    ran: list = field(default_factory=list)  # (worker, record) by name, in order
    chance: random.Random = field(default_factory=lambda: random.Random(20))

    def group(self, times, **options):
        """Add a group, from a (claim, truth) for each name."""
        self.problems += 1
        claims = {name: claim for name, (claim, _) in times.items()}
        self.names |= entries(self.site, claims, sizes=(64, 256 + self.problems), **options)
        self.truths |= {name: truth for name, (_, truth) in times.items()}

    def answer(self, worker, order):
        (record,) = order["records"]
        name = self.names[record["record"]]
        truth = self.truths[name]
        failure = {"status": truth, "detail": "as posed"} if isinstance(truth, str) else {}
        ns = (
            1
            if failure
            else truth * self.habits[worker] * math.exp(self.chance.gauss(0, self.noise))
        )
        statement = worker.statement(order, record, [ns] * len(record["cases"]), **failure)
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
