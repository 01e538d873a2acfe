"""A record's story, as `reprise explain` tells it."""

import json
import os
import pty
import subprocess
import termios

from harness import BIN
from samples import bundle, finish_job, locked_b200
from staff import staffed  # noqa: F401 (a fixture)

# ruff: noqa: F811


def on_terminal(site, columns, *arguments):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (50, columns))
    with subprocess.Popen([BIN / "reprise", *arguments, "--database", site.url], stdout=theirs):
        os.close(theirs)
        shown = b""
        try:
            while chunk := os.read(ours, 4096):
                shown += chunk
        except OSError:  # The terminal's other side has closed.
            pass
    os.close(ours)
    return shown.decode().splitlines()


def test_story_draws_each_rerun_and_says_why_it_counts_or_not(staffed):
    staffed.publish(bundle("story", software={"cudaToolkit": "13.0.2"}))
    staffed.start_coordinator()
    staffed.cli("enqueue", "c", "--record", "story", "--target", "replicated")
    assert staffed.json("explain", "story")["next"] == "one match makes it verified"
    first = staffed.pose("gpu-7", locked_b200())
    finish_job(first, 11_000, trial_factors=(0.99, 1, 1.01))
    assert staffed.json("explain", "story")["next"].startswith("two matches make it verified")
    finish_job(first, 10_400, trial_factors=(0.98, 1, 1.02))
    finish_job(first, 9_900, trial_factors=(0.99, 1, 1.01))
    finish_job(first, 5_000, health={"foreign_processes": 1})
    staffed.cli("void", 1, "--reason", "the host was being backed up, which nobody had announced")
    staffed.cli("workers", "drain", "gpu-7")
    staffed.cli("enqueue", "d", "--record", "story", "--target", "replicated")
    finish_job(staffed.pose("gpu-8", locked_b200()), 10_100)
    staffed.cli("workers", "revoke", "gpu-8", "--reason", "its key leaked")

    for columns in (80, 120):
        lines = on_terminal(staffed, columns, "explain", "story")
        print("\n".join(lines))
        assert max(map(len, lines)) <= columns and len(lines) <= 35
        heading = next(line for line in lines if line.startswith("RERUN"))
        low, high = heading.index("["), heading.index("]")
        slower, unsure, match, unclean, revoked = (line for line in lines if line[:1].isdigit())
        assert (slower.index("["), slower.index("]")) == (low, high) and high < slower.index("━")
        assert unsure.index("━") < high < unsure.rindex("━")
        assert low < match.index("━") < match.index("●") < match.rindex("━") < high
        assert "<" in unclean
        assert [row.split()[-1] for row in (match, revoked)] == ["confirming", "nothing"]

    story = staffed.cli("explain", "story").stdout
    (actor,) = staffed.column("SELECT DISTINCT actor FROM reprise.acts")
    assert f"voided by {actor} on" in story and '"the host was being backed up' in story
    assert f"its worker was revoked by {actor} on" in story and '"its key leaked"' in story
    assert 'cudaToolkit was "13.0", where the record has "13.0.2" (reruns 1, 2, 3, 4, 5)' in story
    assert "a match from another worker, host and device makes it replicated" in story


def test_differences_are_those_of_the_python_environment_that_ran(staffed, tmp_path):
    source = "def run(x):\n    return 2 * x\n"
    software = {
        "framework": {"name": "pytorch", "version": "2.8.0"},
        "libraries": {"triton": "3.4.0"},
    }
    staffed.publish(bundle("python", source=source, software=software))
    folder = tmp_path / "package"
    definition = json.loads((folder / "definition.json").read_text())
    (folder / "definition.json").write_text(json.dumps({**definition, "reference": source}))
    solution = json.loads((folder / "solution.json").read_text())
    solution["spec"] = {"languages": ["pytorch"], "entry_point": "kernel.py::run"}
    solution["sources"] = [{"path": "kernel.py", "content": source}]
    (folder / "solution.json").write_text(json.dumps(solution))
    staffed.cli("package", "add", folder)
    pythons = [
        {"name": "old", "software": {"libraries": {"pytorch": "2.4.0", "triton": "3.0.0"}}},
        {"name": "new", "software": {"libraries": {"pytorch": "2.8.0", "triton": "3.4.1"}}},
    ]
    staffed.start_coordinator()
    staffed.cli("enqueue", "c", "--record", "python")
    slot = {**locked_b200(toolchains=("c", "cuda", "python")), "pythons": pythons}
    finish_job(staffed.pose("b200", slot), 10_000)

    (rerun,) = staffed.json("explain", "python")["reruns"]
    assert rerun["differences"] == [
        {"field": "software.libraries.triton", "record": "3.4.0", "rerun": "3.4.1"}
    ]
    assert "Python environment new" in staffed.cli("explain", "python").stdout


def test_story_has_the_sandboxs_gaps_and_the_start_of_a_failures_message(staffed):
    staffed.start_coordinator()
    staffed.cli("enqueue", "c")
    sandbox = {"kind": "none", "gaps": ["no_isolation"]}
    worker = staffed.pose("b200", {**locked_b200(), "sandbox": sandbox})
    staffed.cli("workers", "approve", "-", "--unsandboxed", input=json.dumps(worker.identity()))
    message = "\n".join(f"line {n}\x1b[2J" + " x" * 100 for n in range(1, 8))
    finish_job(
        worker, 10_000, status="runtime_error", detail="lost", health={"hardware_fault": "Xid 79"}
    )
    finish_job(worker, 10_000, status="compile_error", detail=message)

    story = staffed.cli("explain", "record").stdout
    assert "Sandbox  had the gap no_isolation (reruns 1, 2)" in story
    assert "Xid 79\n         lost\n" in story
    assert [story.count(f"line {n}") for n in range(1, 6)] == [1, 1, 1, 1, 0]
    assert "and 3 more" in story and "\x1b" not in story
    failed = staffed.json("explain", "record")["reruns"][1]
    assert (failed["message"], failed["sandbox"]) == (message, sandbox)

    staffed.owner.sql("ALTER TABLE reprise_data.rerun DISABLE TRIGGER USER")
    staffed.owner.sql("UPDATE reprise_data.rerun SET envelope = '{}' WHERE id = 1")
    assert staffed.cli("explain", "record").stdout.count("its envelope is damaged") == 1
