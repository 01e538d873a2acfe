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

ADMISSIONS = """local all postgres trust
hostssl all shut_out 127.0.0.1/32 reject
hostssl all all 127.0.0.1/32 scram-sha-256
"""


def certify(folder, name):
    subprocess.run(
        ["openssl", "req", "-x509", "-nodes", "-subj", "/CN=db", "-newkey", "ec"]
        + ["-pkeyopt", "ec_paramgen_curve:prime256v1", "-addext", "subjectAltName=IP:127.0.0.1"]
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
