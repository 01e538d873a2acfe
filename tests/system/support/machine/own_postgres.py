"""A PostgreSQL that a test starts in its own way, on a Unix socket alone."""

import contextlib
import os
import pwd
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg
from harness import DEADLINE_S, wait_for
from postgres_programs import postgres_programs


def answers(url):
    with contextlib.suppress(psycopg.OperationalError), psycopg.connect(url):
        return True


@contextlib.contextmanager
def own_postgres(programs=None, wrap=lambda folder: [], settings=()):
    """Yields its folder and the superuser's address. `wrap` gives the words before the server's."""
    programs = programs or postgres_programs()
    user = pwd.getpwnam("postgres") if os.geteuid() == 0 else None
    account = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []} if user else {}
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = Path(name)
        folder.chmod(0o777)
        options = {"cwd": "/", "stdout": subprocess.DEVNULL, **account}
        initdb = ["--username=boss", "--auth=trust", "--no-sync", "--no-locale", "--encoding=UTF8"]
        subprocess.run([programs / "initdb", *initdb, folder / "data"], check=True, **options)
        settings = ["listen_addresses=", "fsync=off", "autovacuum=off", *settings]
        server = subprocess.Popen(
            [*wrap(folder), programs / "postgres", "-D", folder / "data", "-k", folder]
            + [f"--{setting}" for setting in settings],
            **options,
        )
        url = f"postgresql:///postgres?user=boss&host={folder}"
        try:
            wait_for(lambda: server.poll() is not None or answers(url), "PostgreSQL")
            assert server.poll() is None
            yield folder, url
        finally:
            with contextlib.suppress(FileNotFoundError):
                pid = (folder / "data/postmaster.pid").read_text().split()[0]
                os.kill(int(pid), signal.SIGQUIT)
            server.wait(DEADLINE_S)
