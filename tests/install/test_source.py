"""An install from a clone, which is then deleted."""

import json
import subprocess

from first_campaign import run_first_campaign
from root import CHECKOUT


def test_an_install_from_a_clone_outlives_it(root):
    subprocess.run(
        ["git", "clone", "-q", "--bare", CHECKOUT, root / "/srv/reprise.git"], check=True
    )
    root.sh(
        """apt-get install -y --no-install-recommends git
        git clone file:///srv/reprise.git /srv/checkout && cd /srv/checkout
        deploy/install-dependencies
        cmake -B build && cmake --build build --parallel "$(nproc)"
        cmake --install build --prefix /opt/reprise
        cp build/install_manifest.txt /root/"""
    )
    commit = root.sh("git -C /srv/checkout rev-parse HEAD")[:12]
    root.sh("rm -rf /srv/checkout /srv/reprise.git")
    files = [path for path in (root / "/opt/reprise").rglob("*") if path.is_file()]

    run_first_campaign(root, "/opt/reprise")
    assert not [path for path in files if b"/srv/checkout" in path.read_bytes()]
    assert ".debug_info" in root.sh("readelf -S /opt/reprise/bin/reprise")
    assert json.loads(root.sh("/opt/reprise/bin/reprise --version --json"))["commit"] == commit
    assert "no_backend" in root.sh("/opt/reprise/bin/reprise-worker doctor --json")
    unit = root / "/opt/reprise/lib/systemd/system/reprise-worker.service"
    assert "/opt/reprise/bin/reprise-worker" in unit.read_text()

    root.sh("xargs -d '\\n' rm <install_manifest.txt")
    assert not [path for path in (root / "/opt/reprise").rglob("*") if path.is_file()]
