"""What takes more than the installed PostgreSQL: its headers, a pooler, or another version."""

import contextlib
import os
import subprocess
from pathlib import Path

import psycopg
import pytest
from harness import Site, run, wait_for
from own_postgres import answers, own_postgres
from postgres_programs import postgres_programs
from queued import enqueue_one
from samples import envelopes, locked_b200

pytestmark = pytest.mark.skipif(
    "REPRISE_TEST_PGBOUNCER" not in os.environ, reason="tests/postgres/run fetches what these need"
)

REFUSES_HASHES = """
#include "postgres.h"
#include "commands/user.h"
#include "fmgr.h"
PG_MODULE_MAGIC;
static void check(const char *user, const char *password, PasswordType type, Datum until, bool null)
{
    if (type != PASSWORD_TYPE_PLAINTEXT)
        elog(ERROR, "only plaintext passwords are supported");
}
PGDLLEXPORT void _PG_init(void) { check_password_hook = check; }
"""


@pytest.fixture(scope="module")
def server():
    with own_postgres() as (folder, url):
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("CREATE ROLE admin LOGIN CREATEDB CREATEROLE")
        yield folder, url


def set_up(url, folder, **options):
    arguments = ("--database", url, "--dir", folder, "--operator", f"op-{folder.name}")
    return run("reprise", "setup", *arguments, **options)


def test_fleet_runs_where_hashed_passwords_are_refused(server, tmp_path):
    folder, url = server
    ask = [postgres_programs() / "pg_config", "--includedir-server", "--includedir"]
    headers = [f"-I{path}" for path in subprocess.check_output(ask, text=True).split()]
    (folder / "xlocale.h").touch()  # conda-forge builds with a glibc that still has it.
    compile = [
        "cc",
        "-shared",
        "-fPIC",
        f"-I{folder}",
        *headers,
        "-xc",
        "-",
        "-o",
        folder / "no.so",
    ]
    subprocess.run(compile, input=REFUSES_HASHES, text=True, check=True)
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"ALTER ROLE admin SET session_preload_libraries = '{folder}/no.so'")
    set_up(f"postgresql:///plain?user=admin&host={folder}", tmp_path / "a")

    operator = (tmp_path / "a/operator-op-a.url").read_text().strip()
    with contextlib.closing(Site(operator, tmp_path, folder)) as site:
        enqueue_one(site, tmp_path)
        site.start(
            *("reprise-coordinator", "--key", site.key_file, "--listen", site.endpoint),
            *("--database-file", tmp_path / "a/coordinator.url", "--metrics", "off"),
        )
        worker = site.pose("b200", locked_b200(), proven=False)
        order = worker.take_job()
        worker.send("log", attempt=order["attempt"], offset=0, data=b"printed")
        assert worker.deliver(order, envelopes(worker, order, 10_000))["type"] == "ack"
        assert site.standing("record") == ("verified", False)
        assert "printed" in site.cli("logs", 1).stdout
        site.cli("export", "c", "--out", tmp_path / "export")


@contextlib.contextmanager
def pooler(folder, mode):
    root = Path(os.environ["REPRISE_TEST_PGBOUNCER"])
    (folder / "users").write_text("".join(f'"{name}" ""\n' for name in ("boss", mode, "op-b")))
    (folder / "pooler.ini").write_text(
        f"[databases]\n* = host={folder}\n[pgbouncer]\nunix_socket_dir = {folder}\n"
        f"listen_port = 6432\npool_mode = {mode}\nauth_type = trust\nauth_file = {folder}/users\n"
    )
    process = subprocess.Popen(
        [root / "usr/sbin/pgbouncer", "-q", folder / "pooler.ini"],
        env={"LD_LIBRARY_PATH": str(next(root.glob("usr/lib/*-linux-*")))},
        user="postgres" if os.geteuid() == 0 else None,
    )
    try:
        wait_for(lambda: answers(f"host={folder} port=6432 user=boss dbname=postgres"), "PgBouncer")
        yield f"postgresql:///{mode}?user=boss&host={folder}&port=6432"
    finally:
        process.terminate()
        process.wait()


def test_transaction_pooler_is_named_and_a_session_pooler_works(server, tmp_path):
    with pooler(server[0], "transaction") as url:
        assert "transaction pooler" in set_up(url, tmp_path / "c", status=1).stderr
        assert not list((tmp_path / "c").iterdir())
        assert "Made the database" in set_up(url.replace("6432", "5432"), tmp_path / "c").stdout
        said = [run("reprise", "status", "--database", url, status=(0, 1)) for _ in range(2)]
        assert "transaction pooler" in said[1].stderr
    with pooler(server[0], "session") as url:
        set_up(url, tmp_path / "b")
