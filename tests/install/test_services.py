"""What apt does to the running services, under the root's own systemd."""

import json
from concurrent.futures import ThreadPoolExecutor

from root import wait_for

COORDINATOR, WORKER = "reprise-coordinator", "reprise-worker"
OPERATOR = "export REPRISE_DATABASE_URL=$(cat /etc/reprise/operator-root.url)\n"

# The example's kernel, made to wait while /srv/gate/open is missing.
PUBLISH = r"""
cp -r /usr/share/reprise/examples/steady /srv/gated
sed -i -e '1i #include <unistd.h>' \
    -e 's|(void)stream;|& while (access("/srv/gate/open", F_OK)) usleep(1000);|' /srv/gated/steady.c
touch /srv/gate/open
reprise-worker time /srv/gated --show /srv/gate --record record.json
rm /srv/gate/open
reprise import record.json
reprise package add /srv/gated
"""


def start_fleet(root):
    root.sh("apt-get install -y systemd /packages/*.deb")
    root.boot()
    root.sh(
        f"""systemctl start "postgresql@$(ls /etc/postgresql)-main"
        reprise setup --operator root
        systemctl enable --now {COORDINATOR}
        {OPERATOR}
        mkdir /srv/gate
        reprise-worker init --coordinator tcp://127.0.0.1:7411 --show /srv/gate \\
            --coordinator-key="$(cat /etc/reprise/coordinator.pub)" | reprise workers approve -
        systemctl enable --now {WORKER}"""
    )


def repack(root, package, suffix, change="true"):
    """The same package with a later version; `change` runs among its files."""
    root.sh(
        f"""mkdir -p /later{suffix} && dpkg-deb --raw-extract /packages/{package}_*.deb files
        (cd files && sed -i 's/^Version: .*/&{suffix}/' DEBIAN/control && {change})
        dpkg-deb -Znone --build files /later{suffix} && rm -r files"""
    )


def show(root, unit, name):
    return root.sh(f"systemctl show --value --property {name} {unit}").strip()


def column(root, query):
    return root.sh(f'{OPERATOR} psql "$REPRISE_DATABASE_URL" -Atc "{query}"').split()


def test_an_upgrade_loses_no_result_and_a_removal_no_state(root):
    start_fleet(root)
    first = {unit: show(root, unit, "MainPID") for unit in (COORDINATOR, WORKER)}
    program = (root / "/usr/bin/reprise-trial").stat().st_ino
    for package in ("reprise", "reprise-worker"):
        repack(root, package, "+1")
    root.sh(f"{OPERATOR}{PUBLISH} reprise enqueue first")
    wait_for(lambda: column(root, "SELECT state FROM reprise.attempts") == ["running"], "a trial")

    with ThreadPoolExecutor() as threads:
        upgrade = threads.submit(root.sh, "apt-get install -y /later+1/*.deb")
        try:
            wait_for(lambda: show(root, WORKER, "ActiveState") == "deactivating", "the drain")
            assert (root / "/usr/bin/reprise-trial").stat().st_ino == program
        finally:
            root.write("/srv/gate/open", "")
        assert "first finishes the jobs" in upgrade.result()
    root.sh(f"systemctl is-active {COORDINATOR} && systemctl is-active {WORKER}")
    assert all(show(root, unit, "MainPID") != pid for unit, pid in first.items())
    assert column(root, "SELECT outcome FROM reprise.attempts ORDER BY id LIMIT 1") == ["result"]

    def is_verified():
        status = json.loads(root.sh(f"{OPERATOR} reprise status first --json"))
        return [result["evidence_level"] for result in status["results"]] == ["verified"]

    wait_for(is_verified, "the record's level")

    # With a double for a coordinator of another schema, twice: the one that runs is what counts.
    old = show(root, COORDINATOR, "MainPID")
    root.write("/srv/other", "#!/bin/sh\necho 'x 9 (commit 0, protocol 1, schema 999)'\n")
    for suffix in ("+2", "+3"):
        repack(root, "reprise", suffix, "cp /srv/other usr/bin/reprise-coordinator")
        assert "reprise setup" in root.sh(f"apt-get install -y /later{suffix}/*.deb")
        assert show(root, COORDINATOR, "MainPID") == old

    root.sh("apt-get remove -y reprise reprise-worker")
    assert [show(root, unit, "MainPID") for unit in first] == ["0", "0"]
    root.sh("apt-get purge -y reprise reprise-worker")
    assert not list((root / "/etc/systemd").rglob("reprise*"))
    root.sh("test -s /etc/reprise/coordinator.key -a -s /var/lib/reprise-worker/signing.key")
    assert column(root, "SELECT evidence_level FROM reprise.records") == ["verified"]
