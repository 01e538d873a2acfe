"""What every command promises, and the commands that need no database."""

import json
import re

import pytest
from harness import ROOT, run, write_json
from samples import bundle, locked_b200, run_digest
from saved_forms import export_row, saved


@pytest.mark.parametrize("program", ["reprise", "reprise-worker"])
def test_every_command_has_help(program):
    commands = re.findall(r"^  (\w+(?: \w+)?)  +\w", run(program, "--help").stdout, re.MULTILINE)

    assert len(commands) >= 3
    for command in commands:
        assert run(program, *command.split(), "--help").stdout.startswith(
            f"Usage: {program} {command}"
        )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "Usage"),
        ("plann", "unknown command plann; did you mean plan?"),
        ("workers aprove", "did you mean approve?"),
        ("approve", "did you mean workers approve?"),
        ("plan --hardwear x", "unknown option --hardwear; did you mean --hardware?"),
        ("plan -json", "did you mean --json?"),
        ("judge - --trials -", "only one of the two files"),
        ("plan --sauce x", "unknown option --sauce"),
        ("status --watch --json", "has no end"),
        ("logs first", "a JOB is a number"),
        ("explain", "missing RECORD"),
        ("enqueue c --target reported", "verified or replicated"),
        ("enqueue c --budget soon", "such as 90s"),
        ("package add . --vouch mine", "--vouch needs --for"),
    ],
)
def test_wrong_usage_exits_with_2(arguments, cause):
    assert cause in run("reprise", *arguments.split(), status=2).stderr


def test_help_follows_a_day_and_the_manual_has_every_command():
    text = run("reprise", "--help").stdout
    firsts = re.findall(r"^  (\w+)(?: \w+)?  +\w", text, re.MULTILINE)
    day = ["local", "import", "package", "plan", "enqueue", "status", "explain", "export"]
    manual = (ROOT / "docs/reference/commands.md").read_text()

    assert sorted(day, key=firsts.index) == day
    assert [word for word in firsts if not re.search(rf"^\| `(\w+\\\|)*{word}", manual, re.M)] == []
    assert run("reprise", "help", "plan").stdout == run("reprise", "plan", "--help").stdout


@pytest.mark.parametrize("command", ["plan", "status"])
def test_unreachable_database_says_where_it_was_named(command, tmp_path, monkeypatch):
    def failure(*more):
        return run("reprise", command, *more, status=1).stderr

    assert "cannot connect to PostgreSQL" in failure()
    assert "that REPRISE_DATABASE_URL names" in failure()
    named = failure("--database", f"host={tmp_path} password=hunter2")
    assert ("that --database names" in named, "hunter2" in named) == (True, False)
    monkeypatch.delenv("REPRISE_DATABASE_URL")
    monkeypatch.delenv("PGHOSTADDR", raising=False)
    monkeypatch.delenv("PGSERVICE", raising=False)
    monkeypatch.setenv("PGHOST", str(tmp_path))
    assert "libpq takes by default" in failure()
    assert "reprise local up" in failure()


def test_selection_that_matches_nothing_names_the_selector_at_fault(site):
    def said(*selectors, status=0):
        return site.cli("plan", *selectors, status=status).stderr

    assert "the catalog is empty" in said()
    h100 = {"vendor": "nvidia", "product": "NVIDIA H100", "architecture": "sm_90"}
    native = {"source": "sol-execbench", "benchmark": "fused_rmsnorm"}
    site.publish(bundle("first", sourceNative=native), bundle("second", hardware=h100))

    assert "'B20' matches no record; did you mean 'B200'?" in said("--hardware", "B20")
    assert "did you mean 'sol-execbench'?" in said("--source", "sol-execbnech")
    assert "did you mean '*rmsnorm*'?" in said("--operation", "rmsnrom")
    assert "the catalog has reported" in said("--level", "verified")
    assert "did you mean second?" in said("--record", "secnod", status=1)
    assert "--hardware leaves none of the 1 record selected by --source" in said(
        "--source", "sol-execbench", "--hardware", "H100"
    )
    assert "did you mean 'H100'?" in said("--hardware", "B200", "--hardware", "H10")
    assert said("--hardware", "B200", "--hardware", "H100") == ""


def test_list_of_records_is_read_with_care(site, tmp_path):
    one = bundle("one", 1)
    site.publish(one, bundle("two", 2), bundle("three", 3))
    path = tmp_path / "list.txt"

    path.write_text(f"\ufeff# chosen\r\n {run_digest(one)[:20]} \r\n\r\ntwo")
    assert site.json("plan", "--from", path)["records"] == 2
    path.write_text("one\rtwo\rthree", encoding="utf-16")
    assert site.json("plan", "--from", path)["records"] == 3
    path.write_text('sep=,\n"one",,\n,,\n\u00a0two\t# the second\n')
    assert site.json("plan", "--from", path)["records"] == 2
    path.write_text("one,two\n")
    assert "line 1: expected one RECORD" in site.cli("plan", "--from", path, status=1).stderr
    path.write_text("one\nfour\n")
    assert "line 2: there is no record four" in site.cli("plan", "--from", path, status=1).stderr
    path.write_text("\n")
    assert "names no record" in site.cli("enqueue", "c", "--from", path, status=1).stderr
    assert site.json("plan", "--operation", "DOU*")["records"] == 3
    assert "No record matches" in site.cli("plan", "--operation", "gemm*").stdout


def test_a_pages_address_names_its_record(site):
    site.cli("import", "-", input=export_row(bundle("one"), id="01a0-one"))
    page = "https://index.invalid/runs/01a0-one?tab=cases#top"

    assert site.json("explain", page)["name"] == "one"
    assert site.json("plan", "--from", "-", input=f"{page}\n")["records"] == 1
    other = site.cli("explain", page.replace("one", "two"), status=1).stderr
    assert ("no record 01a0-two;" in other, "`reprise fetch run URL`" in other) == (True, True)


def test_hardware_is_named_alike_in_every_command(site):
    def table():
        return {row["product"]: row["devices"] for row in site.json("hardware", "list")}

    before = table()
    assert "did you mean H100?" in site.cli("hardware", "add", "H1000", "X", status=1).stderr
    site.cli("hardware", "add", "h100", "X")
    assert table() == {**before, "NVIDIA H100": [*before["NVIDIA H100"], "X"]}

    site.start_coordinator()
    worker = site.pose("gpu-7", locked_b200(), hardware="b200")
    assert site.column("SELECT hardware FROM reprise.workers") == [["NVIDIA B200"]]
    again = ["workers", "approve", "-", "--hardware", "B2000"]
    assert "did you mean B200?" in site.cli(*again, input=json.dumps(worker.identity())).stderr


def judge(tmp_path, trials, cases=2, status=0):
    record = write_json(tmp_path / "record.json", bundle("record", 10_000))
    samples = {"cases": [{"trials": [[ns, ns, 10 * ns] for ns in trials]}] * cases}
    path = write_json(tmp_path / "trials.json", samples)
    return run("reprise", "judge", record, "--trials", path, "--json", status=status)


@pytest.mark.parametrize(
    ("trials", "verdict"),
    [
        ([10_499] * 3, "match"),
        ([10_501] * 3, "slower"),
        ([9_524] * 3, "match"),
        ([9_523] * 3, "faster"),
        ([10_300, 10_450, 10_600], "inconclusive"),
    ],
)
def test_judge_holds_the_interval_against_the_band(tmp_path, trials, verdict):
    assert json.loads(judge(tmp_path, trials).stdout)["verdict"] == verdict


def test_judge_reads_trials_however_they_were_saved(tmp_path):
    clean = judge(tmp_path, [10_000] * 3).stdout
    path = tmp_path / "trials.json"
    forms = saved(path.read_text())

    for form in ("bom", "cr", "little", "big", "pasted"):
        path.write_bytes(forms[form])
        done = run("reprise", "judge", tmp_path / "record.json", "--trials", path, "--json")
        assert done.stdout == clean

    path.write_bytes(forms["big"][2:])
    done = run("reprise", "judge", tmp_path / "record.json", "--trials", path, status=1)
    assert "UTF-16 without a byte order mark" in done.stderr


def test_judge_refuses_trials_that_cannot_carry_a_verdict(tmp_path):
    assert "needs at least 3" in judge(tmp_path, [10_000] * 2, status=1).stderr
    assert "cases[0].trials[1][0]" in judge(tmp_path, [1, 0, 1], status=1).stderr
    assert (
        "has 1 case, and the record has 2"
        in judge(tmp_path, [10_000] * 3, cases=1, status=1).stderr
    )
