"""`reprise verify` against an operator who edits an export, and who may hold the workers' keys."""

import base64
import datetime
import json
import os
import random
import shutil

import nacl.signing
import pytest
from exports import answer, lines, notes, statement_in, story, verify  # noqa: F401 (a fixture)
from harness import run, write_json
from queued import enqueue_one
from samples import CUDA_SOURCE, bundle, finish_job, locked_b200, package, run_digest, sha256

# ruff: noqa: F811 (tests name the imported fixture)


class Forgery:
    """A copy of the export that has every envelope and package."""

    def __init__(self, story, folder):
        self.story, self.folder = story, shutil.copytree(story.full, folder)
        self.facts = json.loads((folder / "export.json").read_text())

    def record(self, name):
        return next(r for r in self.facts["records"] if r["record"] == self.story.digests[name])

    def reruns(self, name):
        return self.record(name)["reruns"]

    @staticmethod
    def path(entry):
        return f"envelopes/{entry['envelope'][7:]}.json"

    def put(self, entry, envelope):
        entry["envelope"] = sha256(envelope)
        (self.folder / self.path(entry)).write_bytes(envelope)
        return self.path(entry)

    def statement(self, entry):
        return statement_in(self.folder / self.path(entry))

    def sign_again(self, entry, change, key=None):
        """What a worker signs when the operator has changed its order or its machine."""
        statement = self.statement(entry)
        change(statement["predicate"])
        (self.folder / self.path(entry)).unlink()
        keys = {worker.identity()["signing_key"]: worker for worker in self.story.workers}
        return self.put(entry, keys[entry["signing_key"]].seal(statement, key))

    def replace(self, file, old, new):
        text = (self.folder / file).read_bytes().decode()
        assert old in text
        (self.folder / file).write_bytes(text.replace(old, new).encode())

    def problems(self, keys=None):
        write_json(self.folder / "export.json", self.facts)
        report = verify(self.folder, keys or self.story.keys, status=1)
        assert report.keys() == {"holds", "problems"}
        assert not report["holds"]
        return report["problems"]

    def fails(self, file, words, keys=None):
        problems = self.problems(keys)
        assert any(p["file"] == file and words in p["problem"] for p in problems), problems


@pytest.fixture
def forgery(story, tmp_path):
    return Forgery(story, tmp_path / "export")


def test_honest_export_holds_and_shows_what_rests_on_the_operator(story):
    report = verify(story.plain, story.keys)
    assert report["records"] == lines(story.plain / "levels.jsonl")
    levels = {
        row["name"]: (row["level"], row["level_without_voids"], row["level_without_word"])
        for row in report["records"]
    }
    assert levels["good"] == ("replicated",) * 3
    assert levels["mended"] == ("verified", "reported", "reported")
    assert levels["vouched"] == ("verified", "verified", "reported")

    def kinds(report):
        return sorted(note["kind"] for note in report["operators_word"])

    always = ["complete", "hosts", "set_aside", "unchecked", "unchecked", "vouch"]
    assert kinds(report) == sorted([*always, "packages"])
    assert kinds(verify(story.full, story.keys)) == always
    assert "keys" in kinds(verify(story.full, story.full / "keys.json"))


def test_any_changed_byte_of_an_envelope_fails_and_names_its_file(forgery):
    chance = random.Random(5)
    files = {path: path.read_bytes() for path in sorted(forgery.folder.glob("envelopes/*"))}
    for turn in range(24):
        for path, content in files.items():
            if turn % 2:
                changed = bytearray(content)
                changed[chance.randrange(len(changed))] ^= 1 << chance.randrange(8)
            else:
                payload = json.loads(content)["payload"]
                signed = bytearray(base64.b64decode(payload))
                signed[chance.randrange(len(signed))] ^= chance.randrange(1, 256)
                changed = content.replace(payload.encode(), base64.b64encode(signed))
            path.write_bytes(changed)
        problems = forgery.problems()
        assert sorted(p["file"] for p in problems) == [f"envelopes/{path.name}" for path in files]
        assert turn % 2 or all("signature does not hold" in p["problem"] for p in problems)

    told = run("reprise", "verify", forgery.folder, "--keys", forgery.story.keys, status=1)
    assert all(path.name in told.stderr for path in files)
    assert told.stdout == ""


def test_any_changed_byte_of_a_derived_file_or_a_package_names_it(forgery):
    chance = random.Random(5)
    derived = ["bundle.yaml", "evidence.sql", "profiles.json"]
    derived += [f"{table}.{form}" for table in ("levels", "verdicts") for form in ("csv", "jsonl")]
    derived += [f"records/{path.name}" for path in forgery.folder.glob("records/*")]
    packages = [f"packages/{path.name}" for path in forgery.folder.glob("packages/*")]
    for names in [derived] * 4 + [[name] for name in packages]:
        for name in names:
            changed = bytearray((forgery.story.full / name).read_bytes())
            changed[chance.randrange(len(changed))] ^= chance.randrange(1, 256)
            (forgery.folder / name).write_bytes(changed)
        assert {problem["file"] for problem in forgery.problems()} == set(names)
        for name in names:
            shutil.copy(forgery.story.full / name, forgery.folder / name)


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("originals.jsonl", '"mean":10000', '"mean":12000', "record is missing or was changed"),
        ("originals.jsonl", '"version":"v1.1"', '"version":"v1.0"', "the protocol of the record"),
        ("originals.jsonl", "NVIDIA B200", "NVIDIA H100", "the environment of the record"),
        ("profiles.json", '"band": 0.05', '"band": 0.5', "the evidence gives"),
        ("bundle.yaml", "mean: 10000", "mean: 9000", "gives `mean: 10000`"),
        ("levels.csv", '"verified"', '"replicated"', "the evidence gives"),
        ("evidence.sql", "false, 0", "true, 1", "false, 0"),
    ],
)
def test_edited_claim_band_statistic_table_or_sql_fails(forgery, file, old, new, words):
    forgery.replace(file, old, new)
    forgery.fails(file, words)


def set_product(predicate):
    predicate["slot"]["environment"]["spec"]["hardware"]["product"] = "NVIDIA GB200"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda p: p.update(profile="sha256:" + "2" * 64), "another profile than sol-execbench"),
        (set_product, "has the cuda device NVIDIA GB200"),
        (lambda p: p["slot"]["clocks"].update(sm_mhz=1965), "needs clocks locked at 1500/3996"),
        (lambda p: p["health"].update(foreign_processes=1), "gives unclean"),
        (lambda p: p["cases"].pop(), "1 of the record's 2 cases"),
        (lambda p: p["cases"][1].update(index=0), "stands for cases that differ"),
        (lambda p: p["cases"][1].update(index=7), "case 7, which is not the record's"),
        (lambda p: p["cases"][0]["trials"][0].pop(), "case 0"),
        (lambda p: p.update(binding="vouched"), "shows none for its solution"),
    ],
)
def test_match_signed_under_other_terms_fails(forgery, change, words):
    forgery.fails(forgery.sign_again(forgery.reruns("good")[0], change), words)


def test_other_code_cannot_pass_for_the_records(forgery):
    entry = forgery.reruns("good")[0]
    solution = forgery.statement(entry)["predicate"]["solution"]
    packed = (forgery.folder / "packages" / solution[7:]).read_bytes()
    other = packed.replace(CUDA_SOURCE.encode(), CUDA_SOURCE.upper().encode())
    (forgery.folder / "packages" / sha256(other)[7:]).write_bytes(other)
    file = forgery.sign_again(entry, lambda p: p.update(solution=sha256(other)))
    forgery.fails(file, "not the record's source")

    file = forgery.sign_again(forgery.reruns("vouched")[0], lambda p: p.update(binding="digest"))
    forgery.fails(file, "shows no source digest")


def test_refutation_cannot_be_relabelled_or_blamed_on_a_key(forgery):
    entry = forgery.reruns("slow")[0]
    entry["verdict"] = "match"
    forgery.fails(forgery.path(entry), "listed as match, but what was signed gives slower")
    entry["verdict"] = "failed"
    forgery.fails(forgery.path(entry), "listed as failed, but what was signed gives slower")
    (forgery.folder / forgery.path(entry)).rename(forgery.folder / "away")
    forgery.fails(forgery.path(entry), "cannot open")
    (forgery.folder / "away").rename(forgery.folder / forgery.path(entry))
    entry.update(verdict="slower", set_aside={"why": "revoked"})
    forgery.fails("export.json", "its key is not")
    entry["set_aside"] = {"why": "contradicted"}
    forgery.fails(forgery.path(entry), "takes a vouch")


def test_refutation_is_not_contradicted_while_its_code_is_the_records(forgery):
    entry = forgery.reruns("slow")[0]
    entry["set_aside"] = {"why": "contradicted"}
    file = forgery.sign_again(entry, lambda predicate: predicate.update(binding="vouched"))
    forgery.fails(file, "its code agrees with the record")


def test_message_must_be_the_signed_one(forgery):
    forgery.reruns("wrong")[0]["messages"]["detail"] = "the harness was at fault"
    forgery.fails("export.json", "not the text whose digest was signed")


def test_envelope_counts_once_and_for_its_own_record(forgery):
    entry = forgery.reruns("mended")[1]
    again = {**entry, "id": 99}
    file = forgery.put(again, (forgery.folder / forgery.path(entry)).read_bytes() + b" ")
    forgery.reruns("mended").append(again)
    forgery.fails(file, "repeats another rerun")

    forgery.reruns("broken").append(forgery.reruns("mended").pop())
    forgery.fails(file, "it was signed for the record")

    forgery.facts["records"].append(forgery.record("good"))
    forgery.fails("export.json", "twice")


@pytest.mark.parametrize("field", ["host", "device"])
def test_two_keys_on_one_host_or_device_do_not_replicate(forgery, field):
    first, second = forgery.reruns("good")
    same = {field: forgery.statement(first)["predicate"][field]}
    forgery.sign_again(second, lambda predicate: predicate.update(same))
    forgery.fails("evidence.sql", "true, 1,")


@pytest.mark.parametrize("fleets", [("1", "2"), ("1", None), (None, None)])
def test_reruns_replicate_only_under_one_salt(forgery, fleets):
    for entry, digit in zip(forgery.reruns("good"), fleets, strict=True):
        fleet = digit and "sha256:" + digit * 64
        forgery.sign_again(entry, lambda predicate, fleet=fleet: predicate.update(fleet=fleet))
    forgery.fails("evidence.sql", "true, 1,")


def test_auditor_decides_whose_keys_count_and_which_are_one_host(forgery, tmp_path):
    first, second = (worker.identity() for worker in forgery.story.workers)
    entry = forgery.reruns("good")[1]

    def keys(value):
        return write_json(tmp_path / "keys.json", value)

    forgery.fails(forgery.path(entry), "not among those that you named", keys(first))
    forgery.fails(forgery.path(entry), "is revoked", keys([first, {**second, "revoked": True}]))
    one_host = keys([{**identity, "host": "h"} for identity in (first, second)])
    forgery.fails("evidence.sql", "true, 1,", one_host)

    own = nacl.signing.SigningKey.generate()
    file = forgery.sign_again(entry, lambda predicate: None, own)
    forgery.fails(file, "signature does not hold")
    entry["signing_key"] = bytes(own.verify_key).hex()
    forgery.replace("keys.json", second["signing_key"], entry["signing_key"])
    forgery.fails(file, "not among those that you named")

    refusal = run("reprise", "verify", forgery.folder, "--keys", keys([{}]), status=1).stderr
    assert "keys.json: keys[0].signing_key" in refusal


def test_dropped_refutation_shows_against_the_files_or_another_export(story, forgery):
    dropped = forgery.reruns("slow").pop()
    forgery.fails(forgery.path(dropped), "nothing in export.json accounts for")

    verify(story.plain, story.keys, "--earlier", story.stale)
    verify(story.stale, story.keys)
    problems = verify(story.stale, story.keys, "--earlier", story.plain, status=1)["problems"]
    assert any(f"leaves out the slower rerun {dropped['id']} " in p["problem"] for p in problems)


def test_record_that_is_gone_since_an_earlier_export_is_named(story, tmp_path):
    kept = [f"--record={name}" for name in story.digests if name not in ("slow", "blocked")]
    story.site.cli("export", *kept, "--out", tmp_path / "later")
    (found,) = verify(tmp_path / "later", story.keys, "--earlier", story.plain, status=1)[
        "problems"
    ]
    assert f"leaves out the record {story.digests['slow']}," in found["problem"]
    assert found["problem"].endswith("with 2 reruns, 2 against it")

    story.site.cli("export", *kept, "--record=slow", "--out", tmp_path / "whole")
    report = verify(tmp_path / "whole", story.keys, "--earlier", story.plain)
    assert story.digests["blocked"] in notes(report, "left_out")[0]


def test_keys_that_would_be_misread_are_refused_with_the_cause(story, tmp_path):
    first, second = json.loads(story.keys.read_text())
    for text, cause in (
        (json.dumps([first, second | {"Revoked": True}]), "did you mean revoked?"),
        (json.dumps([first | {"hostname": "h"}, second]), "did you mean host?"),
        (f"```json\n{story.keys.read_text()}\n```\n", "Markdown fence"),
    ):
        (tmp_path / "keys.json").write_text(text)
        done = run("reprise", "verify", story.plain, "--keys", tmp_path / "keys.json", status=1)
        assert cause in " ".join(done.stderr.split())


def test_no_heading_says_that_a_level_needs_nobodys_word(story):
    shown = " ".join(run("reprise", "verify", story.plain, "--keys", story.keys).stdout.split())
    assert "without the operator's word" not in shown.lower()
    assert "That it has them all is the operator's word" in shown.split("RECORD")[0]


@pytest.mark.parametrize("signed", ["1970-01-01T00:00:09Z", "2099-01-01T00:00:00Z"])
def test_time_from_a_workers_wrong_clock_is_not_published(site, tmp_path, signed):
    enqueue_one(site, tmp_path).start_coordinator()
    finish_job(site.pose("b200", locked_b200()), 10_000, finished_at=signed)
    site.cli("export", "c", "--out", tmp_path / "export")
    report = verify(tmp_path / "export", tmp_path / "export/keys.json")

    stored = site.column("SELECT stored_at FROM reprise.reruns")[0].astimezone(
        datetime.timezone.utc
    )
    assert report["reruns"][0]["finished_at"].startswith(f"{stored:%Y-%m-%dT%H:%M:%S}")
    assert signed not in (tmp_path / "export/bundle.yaml").read_text()
    assert signed in notes(report, "time")[0]


def test_rerun_that_was_set_aside_cannot_count_again(story, forgery):
    forgery.reruns("good")[0]["set_aside"] = {"why": "voided"}
    write_json(forgery.folder / "export.json", forgery.facts)
    (found,) = verify(story.plain, story.keys, "--earlier", forgery.folder, status=1)["problems"]
    assert "no longer sets aside the match rerun" in found["problem"]


def test_refutation_that_is_called_incomparable_is_shown_as_overruled(site):
    site.publish(published := bundle("record"))
    site.cli("package", "add", package(site.folder / "package"))
    site.start_coordinator()
    worker = site.pose("node", locked_b200())
    site.cli("enqueue", "c")
    elsewhere = {"ns": 12_000, "device": "sha256:" + "3" * 64}
    answer(worker, worker.take_job(), {run_digest(published): elsewhere})
    answer(worker, worker.take_job())
    site.cli("export", "c", "--out", site.folder / "out")

    report = verify(site.folder / "out", site.folder / "out/keys.json")
    (record,) = report["records"]
    assert (record["level"], record["level_without_voids"]) == ("verified", "reported")
    assert notes(report, "overruled")[0].startswith("this slower rerun is incomparable: ")


def test_operators_words_cannot_steer_the_auditors_terminal(forgery):
    forgery.record("vouched")["vouches"][0]["reason"] = "mail\x1b[2J\x9b\nThe export holds"
    write_json(forgery.folder / "export.json", forgery.facts)
    shown = run("reprise", "verify", forgery.folder, "--keys", forgery.story.keys).stdout
    assert "mail?[2J???The export holds" in shown


def test_stray_missing_and_odd_files_and_other_versions_fail(forgery):
    (forgery.folder / "evidence-2.sql").write_text("UPDATE benchmark_runs SET x = 1")
    (forgery.folder / "levels.csv").unlink()
    (forgery.folder / "bundle.yaml").unlink()
    os.mkfifo(forgery.folder / "bundle.yaml")
    os.truncate(forgery.folder / "evidence.sql", (1 << 30) + 1)
    problems = {problem["file"]: problem["problem"] for problem in forgery.problems()}
    assert list(problems) == ["bundle.yaml", "levels.csv", "evidence.sql", "evidence-2.sql"]
    assert "the limit of 1024 MiB" in problems["evidence.sql"]

    for key in ("version", "rules_version", "edition"):
        forgery.facts[key] += 1
        forgery.fails("export.json", "use the release of Reprise that wrote it")
        forgery.facts[key] -= 1
