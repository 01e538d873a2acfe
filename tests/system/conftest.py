import fcntl
import itertools
import json
import os
import signal
import subprocess
import tempfile

import psycopg
import pytest
from harness import DATA, Site, run
from own_postgres import own_postgres
from postgres_programs import postgres_programs
from standin import standin  # noqa: F401 (a fixture)


def pytest_configure():
    """A script's background job ignores Ctrl-C, and the programs under test would inherit that."""
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("REPRISE_TEST_NO_SKIPS") and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """No test reaches the user's own fleet, cache or database, or KernelIndex."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("REPRISE_DATABASE_URL", f"host={tmp_path}/no-database")
    monkeypatch.setenv("KI_API", "unused://")
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.delenv("KI_API_KEY", raising=False)
    monkeypatch.delenv("REPRISE_LOCAL_DIR", raising=False)


@pytest.fixture(scope="session")
def data():
    if not (DATA / "catalog.jsonl.zst").exists():
        pytest.skip(f"KernelIndex's data is not in {DATA}; set REPRISE_TEST_DATA")
    return DATA


class Cluster:
    def __init__(self, url):
        self.url = url
        self.numbers = itertools.count()

    def create(self, template):
        name = f"test_{next(self.numbers)}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return name

    def url_of(self, name):
        return self.url.replace("/reprise?", f"/{name}?")


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    # `reprise local` takes the installed version.
    if "REPRISE_TEST_POSTGRES" in os.environ:
        with own_postgres() as (folder, url):
            with psycopg.connect(url, autocommit=True) as connection:
                connection.execute("CREATE ROLE reprise LOGIN SUPERUSER")
                connection.execute("CREATE DATABASE reprise OWNER reprise")
            yield Cluster(f"postgresql:///reprise?user=reprise&host={folder}")
        return
    folder = tmp_path_factory.mktemp("cluster")
    run("reprise", "local", "up", "--dir", folder, "--workers", "0")
    variables = json.loads(run("reprise", "local", "env", "--dir", folder, "--json").stdout)
    # No test crashes this server, and syncing and vacuuming its many databases takes long.
    with psycopg.connect(variables["REPRISE_DATABASE_URL"], autocommit=True) as connection:
        for setting in "fsync", "full_page_writes", "autovacuum":
            connection.execute(f"ALTER SYSTEM SET {setting} = off")
        connection.execute("SELECT pg_reload_conf()")
    yield Cluster(variables["REPRISE_DATABASE_URL"])
    run("reprise", "local", "down", "--dir", folder)


@pytest.fixture(scope="session")
def empty_template(cluster):
    name = cluster.create("template0")
    run("reprise", "migrate", "--database", cluster.url_of(name))
    return name


@pytest.fixture(scope="session")
def catalog_template(cluster, empty_template, data, tmp_path_factory):
    """Of several test processes, one imports it and the others restore its dump."""
    folder = tmp_path_factory.getbasetemp()
    dump = (folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder) / "catalog.dump"
    with dump.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if dump.stat().st_size == 0:
            name = cluster.create(empty_template)
            files = [data / "catalog.jsonl.zst", *sorted(data.glob("run-pages/*.txt"))]
            run("reprise", "import", *files, "--database", cluster.url_of(name))
            dumping = [postgres_programs() / "pg_dump", "-Fc", "-Z0", cluster.url_of(name)]
            subprocess.run(dumping, stdout=file, check=True)
            return name
    name = cluster.create("template0")
    restoring = [postgres_programs() / "pg_restore", "-1", "-d", cluster.url_of(name), dump]
    subprocess.run(restoring, check=True)
    with psycopg.connect(cluster.url_of(name), autocommit=True) as connection:
        connection.execute("ANALYZE")
    return name


@pytest.fixture
def make_site(cluster, empty_template, tmp_path):
    sites = []
    with tempfile.TemporaryDirectory(dir="/tmp") as sockets:

        def make(template=empty_template):
            name = cluster.create(template)
            (tmp_path / name).mkdir()
            sites.append(Site(cluster.url_of(name), tmp_path / name, sockets))
            return sites[-1]

        yield make
        for site in sites:
            site.close()


@pytest.fixture
def site(make_site):
    return make_site()


@pytest.fixture
def catalog(make_site, catalog_template):
    """A site that holds the real catalog and the five run pages."""
    return make_site(catalog_template)
