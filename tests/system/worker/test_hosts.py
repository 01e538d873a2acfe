"""Real workers that share a machine, or a folder's keys."""

import os
import shutil

import pytest
from harness import BIN, run, wait_for
from test_worker import publish  # noqa: F401 (a fixture)

# ruff: noqa: F811

PRIVATE = ["--mount", "--uts", *(["--map-root-user"] if os.geteuid() else [])]


def start_in_container(site, name, script):
    """The script runs first, with mounts and a host name of its own."""
    site.cli("workers", "approve", "-", input=site.init_worker(name))
    worker = (BIN / "reprise-worker", "run", "--dir", site.folder / name, "--metrics", "off")
    words = (*PRIVATE, "sh", "-c", f'{script} && exec "$@"', "sh", *worker)
    return site.start(shutil.which("unshare"), *words)


def hosts(site):
    query = """SELECT count(DISTINCT host_hash), count(DISTINCT device_hash),
                      count(DISTINCT boot_hash)
                 FROM reprise_data.worker JOIN reprise_data.slot ON worker_id = id
               HAVING count(*) = 2"""
    return wait_for(lambda: site.sql(query), "both workers")[0]


def test_containers_without_a_machine_id_are_one_host(site, publish, tmp_path):
    (tmp_path / "empty").touch()
    empty = f"(! test -e /etc/machine-id || mount --bind {tmp_path}/empty /etc/machine-id)"
    publish("modest", "")
    site.start_coordinator()
    for name in "ab":
        start_in_container(site, name, f"{empty} && echo {name} > /proc/sys/kernel/hostname")

    assert hosts(site) == (2, 2, 1)
    site.cli("enqueue", "c")
    signed = "SELECT r.boot_hash = w.boot_hash FROM reprise_data.rerun r, reprise_data.worker w"
    assert set(wait_for(lambda: site.column(signed), "a rerun")) == {True}


@pytest.mark.parametrize("named, expected", [(False, (2, 2, 1)), (True, (2, 2, 0))])
def test_containers_with_boot_ids_of_their_own_are_one_host_until_named(site, named, expected):
    site.start_coordinator()
    for name in "ab":
        (site.folder / f"{name}.id").write_text(name * 32 + "\n")
        site.init_worker(name)
        if named:
            run("reprise-worker", "init", "--dir", site.folder / name, "--host-id", name)
        covers = ("/proc/sys/kernel/random/boot_id", "/etc/machine-id")
        script = " && ".join(f"mount --bind {site.folder}/{name}.id {path}" for path in covers)
        start_in_container(site, name, script)

    assert hosts(site) == expected


def test_containers_that_docker_has_named_go_by_the_firmware(site, tmp_path):
    (tmp_path / "empty").touch()
    script = f"""mount --bind {tmp_path}/empty /etc/machine-id && mount -t tmpfs none /sys/class &&
        mkdir -p /sys/class/dmi/id && echo 4c4c4544-0042 > /sys/class/dmi/id/product_uuid"""
    site.start_coordinator()
    for name in "ab":
        start_in_container(site, name, f"{script} && echo {name * 12} > /proc/sys/kernel/hostname")

    assert hosts(site)[0] == 1


def test_host_id_stands_for_the_machine_id(site):
    site.start_coordinator()
    for name in "ab":
        site.init_worker(name)
        run("reprise-worker", "init", "--dir", site.folder / name, "--host-id", f"rack-{name}")
        site.start_worker(name)

    assert hosts(site) == (2, 2, 1)
    refusal = run("reprise-worker", "init", "--dir", site.folder / "a", "--host-id=a b", status=2)
    assert 'host_id "a b"' in refusal.stderr


def test_copy_of_a_folder_is_turned_away_and_all_logs_say_so(site, publish):
    publish("modest", "")
    shutil.copytree(site.folder / "real", site.folder / "copy")
    run("reprise-worker", "init", "--dir", site.folder / "copy", "--host-id", "elsewhere")
    coordinator = site.start_coordinator()
    first = site.start_worker()
    first.wait_for_log("joined the coordinator")
    twin = site.start("reprise-worker", "run", "--dir", site.folder / "copy", "--metrics", "off")
    site.cli("enqueue", "c")

    for daemon in twin, first, coordinator:
        daemon.wait_for_log("another live worker has the same keys")
    wait_for(lambda: site.json("workers", "list")[0]["has_twin"], "the list")
    wait_for(lambda: site.json("status", "c")["state"] == "done", "the campaign's end")
    assert set(site.column("SELECT verdict FROM reprise.reruns")) <= {"faster", "unclean"}
    assert set(site.column("SELECT outcome FROM reprise.attempts")) == {"result"}
    assert "joined the coordinator" not in twin.log.read_text()
