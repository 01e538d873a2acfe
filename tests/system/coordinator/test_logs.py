"""What is kept of what an attempt printed, and for how long."""

from harness import run, wait_for
from queued import queued  # noqa: F401 (a fixture)
from samples import envelopes, locked_b200
from staff import staffed  # noqa: F401 (a fixture)

# ruff: noqa: F811


def log_of(site):
    return site.json("logs", 1)["attempts"][0]["log"]


def test_lost_piece_is_marked_until_it_comes_again_even_after_the_end(queued):
    queued.start_coordinator()
    worker = queued.pose("b200", locked_b200())
    order = worker.take_job()
    other = queued.pose("other", locked_b200())
    worker.send("log", attempt=1, offset=0, data=b"one\n")
    worker.send("log", attempt=1, offset=8, data=b"three\n")
    worker.deliver(order, envelopes(worker, order, 10_000))
    assert log_of(queued) == "one\n\n[4 bytes did not arrive]\nthree\n"

    other.send("log", attempt=1, offset=4, data=b"not\n")
    other.sync()
    worker.send("log", attempt=1, offset=0, data=b"ONE\ntwo\nTHREE\nfour\n")
    wait_for(lambda: "four" in log_of(queued), "the log")
    assert log_of(queued) == "one\ntwo\nthree\nfour\n"


def test_head_whose_tail_never_came_is_marked(queued):
    queued.start_coordinator()
    worker = queued.pose("b200", locked_b200())
    order = worker.take_job()
    worker.send("log", attempt=1, offset=0, data=b"x" * (512 << 10))
    worker.deliver(order, envelopes(worker, order, 10_000))
    assert log_of(queued).endswith("x\n[the rest did not arrive]\n")


def test_old_progress_and_logs_are_pruned_and_evidence_is_not(staffed):
    def kept():
        query = "SELECT DISTINCT attempt_id FROM reprise_data.{} ORDER BY 1"
        return [staffed.column(query.format(table)) for table in ("progress", "attempt_log")]

    staffed.cli("enqueue", "c", "--target", "replicated")
    coordinator = staffed.start_coordinator()
    for name in "first", "second":
        worker = staffed.pose(name, locked_b200())
        order = worker.take_job()
        worker.progress(order, "built")
        worker.send("log", attempt=order["attempt"], offset=0, data=b"printed")
        worker.deliver(order, envelopes(worker, order, 10_000))
    coordinator.stop()
    # More than one turn prunes are older still.
    staffed.owner.sql(
        """UPDATE reprise_data.attempt SET ended_at = now() - (33 - 2 * id) * interval '1 day';
           INSERT INTO reprise_data.attempt (id, job_id, worker_id, slot_index, epoch, nonce,
                       host_hash, device_hash, run_digests, state, outcome, deadline_at, ended_at)
           SELECT n, 2, 1, 0, 1, '', '', '', '[]', 'ended', 'released', now(),
                  now() - n * interval '1 day' FROM generate_series(100, 400) n"""
    )
    forever = staffed.start_coordinator("--keep-logs", "forever")
    worker.join()
    forever.stop()
    assert kept() == [[1, 2], [1, 2]]

    coordinator = staffed.start_coordinator()
    wait_for(lambda: kept() == [[2], [2]], "the pruning", 30)
    assert "were pruned" in staffed.cli("logs", 1).stdout
    assert "printed" in staffed.cli("logs", 2).stdout
    coordinator.stop()
    staffed.start_coordinator("--keep-logs", "7d")
    wait_for(lambda: kept() == [[], []], "the pruning", 30)
    assert staffed.column("SELECT count(*) FROM reprise.reruns") == [2]
    assert staffed.standing("record") == ("replicated", False)


def test_time_to_keep_logs_is_checked(site):
    done = run("reprise-coordinator", "--key", site.key_file, "--keep-logs", "30", status=2)
    assert "--keep-logs takes a time such as 12h or 90d, or forever" in done.stderr
