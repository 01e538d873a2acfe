"""The Debian packages, in a root that has nothing else."""

import json
import re

from first_campaign import run_first_campaign
from root import CHECKOUT

PROGRAMS = ["reprise", "reprise-coordinator", "reprise-worker"]


def files_of(root, packages):
    paths = [root / line for line in root.sh(f"dpkg-query -L {packages}").splitlines()]
    return [path for path in paths if path.is_file()]


def test_the_worker_alone_needs_no_libpq_and_nothing_of_nvidia(root):
    root.sh("apt-get install -y --no-install-recommends /packages/reprise-worker_*.deb")
    timed = root.sh(
        "reprise-worker time /usr/share/reprise-worker/examples/steady --json 2>/dev/null",
        user="operator1",
    )
    report = json.loads(root.sh("reprise-worker doctor --json 2>/dev/null", user="operator1"))
    devices = {device["device"]: device for device in report["devices"]}

    assert not [name for name in root.installed() if re.search("libpq|postgres|nvidia|cuda", name)]
    assert json.loads(timed)["status"] == "passed"
    assert devices["host"]["problems"] == []
    assert {"no_driver", "no_backend"} & {p["code"] for p in devices["cuda"]["problems"]}
    assert all(problem["remedy"] for problem in devices["cuda"]["problems"])


def test_the_operators_package_alone_checks_records_and_says_what_a_local_fleet_lacks(root):
    root.sh("apt-get install -y --no-install-recommends /packages/reprise_*.deb")

    assert not {"bubblewrap", "gcc", "postgresql"} & root.installed()
    assert "protocol" in root.sh("reprise-coordinator --version")
    assert "PostgreSQL" in root.sh("reprise local up", user="operator1", status=1)


def test_both_pull_in_what_a_campaign_needs_and_leave_only_state_behind(root):
    root.sh("apt-get install -y /packages/*.deb")
    files = files_of(root, "reprise reprise-worker")

    run_first_campaign(root, "/usr")
    assert not [path for path in files if bytes(CHECKOUT) in path.read_bytes()]
    assert root.sh("dpkg --verify reprise reprise-worker") == ""
    assert not list((root / "/etc/systemd").rglob("reprise*"))
    root.sh("cc -fsyntax-only /usr/share/reprise/examples/steady/steady.c")
    for user in ["reprise", "reprise-worker"]:
        assert root.sh(f"getent passwd {user}").strip().endswith("/nologin")

    root.sh("apt-get install -y --no-install-recommends man-db bash-completion zsh")
    for program in PROGRAMS:
        assert "--version" in root.sh(f"man {program}")
        root.sh(
            f"""bash -c '. /usr/share/bash-completion/bash_completion; _completion_loader {program}
                         complete -p {program}' | grep _reprise
            zsh -c 'autoload compinit; compinit -D; echo $_comps[{program}]' | grep _reprise"""
        )

    kept = [
        root.write("/etc/reprise/coordinator.key", "secret"),
        root.write("/var/lib/reprise-worker/signing.key", "secret"),
        root.write("/var/lib/reprise-worker/spool/7.jsonl", "a result"),
    ]
    cached = root.write("/var/lib/reprise-worker/cache/builds/a", "a library")
    root.sh("apt-get remove -y reprise reprise-worker")
    assert not [path for path in files if path.exists()]
    assert all(path.exists() for path in [*kept, cached])

    said = root.sh("apt-get purge -y reprise reprise-worker")
    assert all(path.exists() for path in kept) and not cached.exists()
    assert "Kept /etc/reprise," in said and "Kept /var/lib/reprise-worker," in said
    assert not list((root / "/usr").rglob("*reprise*"))


def test_the_apparmor_profile_is_linked_only_for_apparmor_4(root):
    link = root / "/etc/apparmor.d/reprise-worker"
    install = (
        "apt-get install -y --reinstall --no-install-recommends /packages/reprise-worker_*.deb"
    )

    root.write("/etc/apparmor.d/abi/3.0", "")
    root.sh(install)
    assert not link.is_symlink()

    root.write("/etc/apparmor.d/abi/4.0", "")
    root.sh(install)
    assert "userns" in root.sh("cat /etc/apparmor.d/reprise-worker")
    root.sh("apt-get remove -y reprise-worker")
    assert not link.is_symlink()

    link.write_text("the operator's own")
    root.sh(f"{install} && apt-get purge -y reprise-worker")
    assert link.read_text() == "the operator's own"
