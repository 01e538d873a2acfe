"""`reprise setup` against a PostgreSQL that asks for TLS and passwords, as a remote one does."""

import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest
from harness import Daemon, run, wait_for
from postgres_programs import postgres_programs
from psycopg.conninfo import conninfo_to_dict
from samples import bundle

ADMISSIONS = """local all postgres trust
hostssl all shut_out 127.0.0.1/32 reject
hostssl all all 127.0.0.1/32 scram-sha-256
"""


def certify(folder, name):
    names = "subjectAltName=IP:127.0.0.1,DNS:127.0.0.1"  # The libpq of 14 reads only the second.
    subprocess.run(
        ["openssl", "req", "-x509", "-nodes", "-subj", "/CN=db", "-newkey", "ec"]
        + ["-pkeyopt", "ec_paramgen_curve:prime256v1", "-addext", names]
        + ["-keyout", folder / f"{name}.key", "-out", folder / f"{name}.crt"],
        check=True,
        capture_output=True,
    )


class Server:
    def __init__(self, folder):
        self.folder, self.log, self.numbers = folder, folder / "log", itertools.count()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        certify(folder, "server")
        owner = {"user": "postgres"} if os.geteuid() == 0 else {}
        for path in (folder, folder / "server.key") if owner else ():
            shutil.chown(path, **owner)
        programs, data = postgres_programs(), folder / "data"
        initdb = [programs / "initdb", "-D", data, "-U", "postgres", "--no-sync", "--no-locale"]
        initdb += ["--encoding", "UTF8"]
        subprocess.run(initdb, check=True, capture_output=True, cwd=folder, **owner)
        (data / "pg_hba.conf").write_text(ADMISSIONS)
        settings = ["fsync=off", "ssl=on", "listen_addresses=127.0.0.1", "log_statement=all"]
        settings += [f"ssl_cert_file={folder}/server.crt", f"ssl_key_file={folder}/server.key"]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [programs / "postgres", "-D", data, "-k", folder, "-p", str(self.port)]
                + [f"--{setting}" for setting in settings],
                stderr=log,
                cwd=folder,
                **owner,
            )

    def sql(self, query, database="postgres"):
        address = {"host": str(self.folder), "port": self.port, "user": "postgres"}
        with psycopg.connect(**address, dbname=database, autocommit=True) as connection:
            cursor = connection.execute(query)
            return [row[0] for row in cursor] if cursor.description else None

    def url(self, database, user="admin", authority=None):
        return (
            f"postgresql://{user}:a%20secret@127.0.0.1:{self.port}/{database}"
            f"?sslmode=verify-full&sslrootcert={authority or self.folder / 'server.crt'}"
        )


@pytest.fixture(scope="module")
def server():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        made = Server(Path(folder))
        try:
            wait_for(lambda: "ready to accept" in made.log.read_text(), "PostgreSQL")
            made.sql("CREATE ROLE admin LOGIN CREATEDB CREATEROLE PASSWORD 'a secret'")
            yield made
        finally:
            made.process.send_signal(signal.SIGQUIT)
            made.process.wait()


class Fleet:
    def __init__(self, server, folder):
        self.server, self.folder = server, folder
        self.name = f"fleet{next(server.numbers)}"
        self.operator = f"op.{self.name}"

    def setup(self, *more, url=None, folder=None, **options):
        return run(
            "reprise",
            *("setup", "--database", url or self.server.url(self.name)),
            *("--dir", folder or self.folder, "--operator", self.operator, *more),
            **options,
        )

    def url(self, name):
        return (self.folder / f"{name}.url").read_text().strip()

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}

    def cli(self, *arguments, **options):
        url = self.url(f"operator-{self.operator}")
        return run("reprise", *arguments, "--database", url, **options)


@pytest.fixture
def fleet(server, tmp_path):
    return Fleet(server, tmp_path / "etc")


def test_what_it_makes_runs_a_fleet_over_tls(fleet, server, tmp_path):
    endpoint = f"ipc://{server.folder}/coordinator"
    report = json.loads(fleet.setup("--listen", endpoint, "--json", umask=0o077).stdout)
    modes = {path.name: path.stat().st_mode & 0o777 for path in fleet.folder.iterdir()}
    assert modes == {
        **dict.fromkeys(["coordinator.key", "coordinator.url"], 0o600),
        f"operator-{fleet.operator}.url": 0o600,
        **dict.fromkeys(["coordinator.pub", "coordinator.conf", "database-ca.crt"], 0o644),
    }

    coordinator = Daemon(
        tmp_path / "log",
        "reprise-coordinator",
        *("--config", fleet.folder / "coordinator.conf", "--metrics", "off"),
        *("--key", fleet.folder / "coordinator.key"),
        *("--database-file", fleet.folder / "coordinator.url"),
    )
    try:
        coordinator.wait_for_log("leading, in epoch")
        assert Path(endpoint.removeprefix("ipc://")).is_socket()
        query = "SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE usename = '%s'"
        assert set(server.sql(query % fleet.name)) == {True}

        before = fleet.files()
        assert "nothing was changed" in fleet.setup().stdout
        assert fleet.files() == before
    finally:
        coordinator.stop()

    identity = run(
        "reprise-worker",
        *("init", "--device", "host", "--coordinator", report["coordinator"]),
        f"--coordinator-key={report['coordinator_key']}",
    ).stdout
    fleet.cli("workers", "approve", "-", input=identity)
    owners = "SELECT DISTINCT tableowner FROM pg_tables WHERE schemaname = 'reprise_data'"
    assert server.sql(owners, fleet.name) == [f"{fleet.name}_owner"]
    with (
        psycopg.connect(fleet.url(f"operator-{fleet.operator}")) as connection,
        pytest.raises(psycopg.errors.InsufficientPrivilege),
    ):
        connection.execute("UPDATE reprise_data.leader SET epoch = 9")
    assert conninfo_to_dict(fleet.url("coordinator"))["password"] not in server.log.read_text()
    assert not any(b"secret" in text for name, text in before.items() if name.endswith(".url"))

    (fleet.folder / "coordinator.key").unlink()
    assert "the key that they trust is not at" in fleet.setup(status=1).stderr
    assert not (fleet.folder / "coordinator.key").exists()


def test_second_host_cannot_lock_the_first_out_unless_told_to(fleet, server, tmp_path):
    fleet.setup()
    refusal = fleet.setup(folder=tmp_path / "second", status=1).stderr
    assert "copy the first coordinator's folder" in refusal
    assert not list((tmp_path / "second").iterdir())
    assert "another server, database or user" in fleet.setup(url=server.url("x"), status=1).stderr
    assert "x" not in server.sql("SELECT datname FROM pg_database")

    old = fleet.url("coordinator")
    psycopg.connect(old).close()
    with (fleet.folder / "coordinator.conf").open("a") as settings:
        settings.write("lease = 1m\n")
    fleet.setup("--new-password", fleet.name, "--listen", "tcp://127.0.0.1:9")
    psycopg.connect(fleet.url("coordinator")).close()
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        psycopg.connect(old)
    lines = (fleet.folder / "coordinator.conf").read_text().splitlines()
    assert [line for line in lines if line[0] != "#"] == [
        "lease = 1m",
        "listen = tcp://127.0.0.1:9",
    ]


def test_user_who_exists_keeps_the_password(fleet, server):
    server.sql(f"CREATE ROLE \"{fleet.operator}\" LOGIN PASSWORD 'mine'")
    assert "cannot log in" in fleet.setup().stderr
    fleet.cli("status", env={**os.environ, "PGPASSWORD": "mine"})


def test_run_that_the_server_turns_away_says_so_and_can_be_repeated(fleet):
    for _ in range(2):
        refusal = fleet.setup("--coordinator-user", "shut_out", status=1).stderr
        assert "shut_out cannot log in" in refusal and "pg_hba.conf" in refusal


def test_refusals_name_their_cause_and_make_nothing(fleet, server, tmp_path):
    server.sql("CREATE ROLE weak LOGIN PASSWORD 'a secret'")
    certify(tmp_path, "stranger")
    stranger = server.url(fleet.name, authority=tmp_path / "stranger.crt")
    for words, url, status, cause in [
        ((), server.url(fleet.name, "weak"), 1, "may not create databases and roles"),
        ((), stranger, 1, "certificate verify failed"),
        ((), server.url("a;b"), 2, "the database's name"),
        ((), "postgresql://a secret@[", 2, "is no URL"),
        (("--coordinator-user", "weak"), None, 1, "is not a coordinator's"),
        (("--operator", "../x"), None, 2, "letters, digits"),
        (("--operator", fleet.name), None, 2, "named twice"),
        (("--new-password", "weak"), None, 2, "neither"),
        (("--listen", "7411"), None, 2, "tcp://ADDRESS:PORT"),
    ]:
        refusal = fleet.setup(*words, url=url, status=status).stderr
        assert cause in refusal and "secret" not in refusal
    assert not fleet.files() and fleet.name not in server.sql("SELECT datname FROM pg_database")


def test_owner_of_a_database_needs_neither_createdb_nor_the_database_postgres(fleet, server):
    server.sql("CREATE ROLE tenant LOGIN CREATEROLE PASSWORD 'a secret'")
    server.sql(f"CREATE DATABASE {fleet.name} OWNER tenant")
    url = server.url(fleet.name, "tenant") + "&options=-c%20work_mem%3D5MB&connect_timeout=9"
    server.sql("ALTER DATABASE postgres RENAME TO elsewhere", "template1")
    try:
        as_second_administrator(fleet, url)
    finally:
        server.sql("ALTER DATABASE elsewhere RENAME TO postgres", "template1")

    fleet.cli("status")
    for name in "coordinator", f"operator-{fleet.operator}":
        kept = conninfo_to_dict(fleet.url(name))
        assert (kept["options"], kept["connect_timeout"]) == ("-c work_mem=5MB", "9")


def as_second_administrator(fleet, url):
    """From version 16 on that takes a grant, which is named before anything is made."""

    def made():
        query = "SELECT rolname FROM pg_roles UNION ALL SELECT datname FROM pg_database ORDER BY 1"
        return fleet.server.sql(query, "template1")

    before = made()
    done = fleet.setup(url=url, status=(0, 1))
    if done.returncode == 1:
        assert made() == before and "Nothing was changed" in done.stderr, done.stderr
        with psycopg.connect(fleet.server.url("template1"), autocommit=True) as first:
            first.execute(done.stderr.splitlines()[-1])
        fleet.setup(url=url)


def test_second_administrator_makes_a_fleet_or_joins_one_or_is_told_how(fleet, server, tmp_path):
    fleet.setup()
    server.sql("CREATE ROLE second LOGIN CREATEDB CREATEROLE PASSWORD 'a secret'")
    other = Fleet(server, tmp_path / "other")
    as_second_administrator(other, server.url(other.name, "second"))
    other.cli("status")
    fleet.operator += ".2"
    as_second_administrator(fleet, server.url(fleet.name, "second"))
    fleet.cli("status")


def test_missing_right_in_a_database_that_exists_is_named_and_nothing_is_made(fleet, server):
    server.sql("CREATE ROLE guest LOGIN PASSWORD 'a secret'")
    server.sql(f"CREATE DATABASE {fleet.name}")
    url = server.url(fleet.name, "guest")
    assert "may not create schemas in" in fleet.setup(url=url, status=1).stderr
    server.sql(f"ALTER DATABASE {fleet.name} OWNER TO guest")
    assert "CREATEROLE" in fleet.setup(url=url, status=1).stderr
    assert not fleet.files()
    assert server.sql("SELECT to_regnamespace('reprise')", fleet.name) == [None]


def test_operator_takes_the_backup_and_an_administrator_restores_it(fleet, server, tmp_path):
    fleet.setup()
    fleet.cli("import", "-", input=json.dumps(bundle("record")))
    files, dump = fleet.files(), tmp_path / "reprise.dump"
    url = fleet.url(f"operator-{fleet.operator}")
    subprocess.run([postgres_programs() / "pg_dump", "-Fc", "-f", dump, url], check=True)
    assert "holds a fleet already" in fleet.setup("--restore", dump, status=1).stderr

    server.sql(f"DROP DATABASE {fleet.name}")
    server.sql(f'DROP ROLE {fleet.name}, {fleet.name}_owner, "{fleet.operator}"')
    refusal = fleet.setup("--restore", fleet.folder / "coordinator.pub", status=1).stderr
    assert "cannot restore" in refusal
    assert fleet.name not in server.sql("SELECT datname FROM pg_database")
    fleet.setup("--restore", dump)

    fleet.cli("explain", "record")
    fleet.cli("import", "-", input=json.dumps(bundle("another")))
    for name, text in fleet.files().items():
        if name.endswith(".url"):
            assert conninfo_to_dict(text.decode().strip()) == conninfo_to_dict(
                files[name].decode().strip()
            )
    owners = "SELECT DISTINCT tableowner FROM pg_tables WHERE schemaname = 'reprise_data'"
    assert server.sql(owners, fleet.name) == [f"{fleet.name}_owner"]
    assert server.sql("SELECT attempt_floor > 1e12 FROM reprise_data.leader", fleet.name) == [True]


@pytest.mark.parametrize(
    ("option", "text", "cause"),
    [
        ("--config", "lisen = x", "did you mean listen?"),
        ("--config", "lease = 1s", "at least 3s"),
        ("--database-file", "", "one line with a database's URL"),
        ("--database-file", "a secret", "one line with a database's URL"),
    ],
)
def test_coordinator_names_the_file_that_is_wrong(option, text, cause, tmp_path):
    (tmp_path / "file").write_text(text)
    refusal = run("reprise-coordinator", "--key", "k", option, tmp_path / "file", status=1).stderr
    assert str(tmp_path / "file") in refusal and cause in refusal and "a secret" not in refusal
