"""Sites on which the commands and the coordinator have only their own roles' rights."""

import contextlib

import psycopg
import pytest
from harness import wait_for
from samples import bundle, package


def login(site, role):
    """The site's address for a user who has this role and nothing else."""
    with contextlib.suppress(psycopg.errors.DuplicateObject):
        site.sql(f"CREATE ROLE a_{role} LOGIN IN ROLE reprise_{role}")
    return site.url.replace("user=reprise&", f"user=a_{role}&")


class Staffed:
    """Stands for the site as an operator sees it. `owner` is the site itself."""

    def __init__(self, site):
        self.owner = site
        self.urls = {role: login(site, role) for role in ("operator", "coordinator", "dashboard")}

    def __getattr__(self, name):
        return getattr(self.acting_as("operator"), name)

    def acting_as(self, role):
        view = object.__new__(type(self.owner))
        view.__dict__.update(vars(self.owner), url=self.urls[role])
        return view

    def start_coordinator(self, *arguments, **options):
        return self.acting_as("coordinator").start_coordinator(*arguments, **options)

    def levels(self):
        query = "SELECT name, evidence_level, disputed FROM reprise.records"
        rows = self.acting_as("dashboard").sql(query)
        return {name: level + " disputed" * disputed for name, level, disputed in rows}

    def await_reviews(self):
        wait_for(lambda: not self.sql("SELECT 1 FROM reprise_data.review LIMIT 1"), "the reviews")

    def events(self):
        self.await_reviews()
        return self.sql("SELECT cause, level_after FROM reprise.evidence_events ORDER BY id")

    def outcomes(self, campaign="c"):
        return [result["outcome"] for result in self.json("status", campaign)["results"]]


@pytest.fixture
def staffed(site, tmp_path):
    """With a runnable record that claims 10,000 ns."""
    staffed = Staffed(site)
    staffed.publish(bundle("record"))
    staffed.cli("package", "add", package(tmp_path / "package"))
    return staffed
