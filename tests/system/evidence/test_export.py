"""What `reprise export` writes, and what it keeps back."""

import base64
import csv
import json
import socket

import jsonschema
import nacl.signing
import yaml
from exports import (
    SECRETS,
    UUID,
    answer,
    contents,
    lines,
    readable,
    statement_in,
    story,  # noqa: F401 (a fixture)
    verify,
)
from harness import run, write_json
from posing_worker import make_slot
from samples import B200_LOCK, bundle, digest, locked_b200, package, run_digest, sha256
from signed import stored_envelopes

# ruff: noqa: F811 (tests name the imported fixture)

SCHEMAS = {
    "run": "benchmark-run",
    "protocol": "benchmark-protocol",
    "environment": "execution-environment",
}
HELD = {"sm_mhz": [B200_LOCK[0]] * 2, "memory_mhz": [B200_LOCK[1]] * 2}
STANDINGS = (
    "SELECT run_digest, evidence_level, disputed, reproduced_by_kernelindex,"
    " independent_replication_count FROM reprise.records ORDER BY 1"
)


def runs_of(folder, name="bundle.yaml"):
    return yaml.load((folder / name).read_text(), yaml.CSafeLoader)["runs"]


def standings(folder):
    columns = ("record", "level", "disputed", "reproduced_by_kernelindex")
    columns += ("independent_replication_count",)
    return [tuple(row[name] for name in columns) for row in lines(folder / "levels.jsonl")]


def export(site, name, *arguments):
    """Export the campaign c, and see that it verifies and has the database's levels."""
    folder = site.folder / name
    assert site.json("export", "c", "--out", folder, *arguments)["differing"] == []
    assert standings(folder) == site.sql(STANDINGS)
    return folder, verify(folder, folder / "keys.json")


def start(site, *published, options=()):
    site.cli("import", "-", input="\n".join(map(json.dumps, published)))
    site.cli("package", "add", package(site.folder / "package"), *options)
    site.start_coordinator()


def test_export_has_the_databases_levels_and_every_rerun(story):
    assert standings(story.plain) == story.site.sql(STANDINGS)
    assert {row["name"]: row["level"] for row in lines(story.plain / "levels.jsonl")} == {
        "good": "replicated",
        "mended": "verified",
        "vouched": "verified",
        "blocked": "reproducible",
        **dict.fromkeys(("slow", "wrong", "broken"), "reported"),
    }
    rows = lines(story.plain / "verdicts.jsonl")
    assert sorted((row["rerun"], row["verdict"], row["counted"]) for row in rows) == story.site.sql(
        "SELECT id, verdict, counted FROM reprise.reruns ORDER BY id"
    )
    assert {row["why_not"] for row in rows} == {None, "voided", "failed"}
    assert {row["campaign"] for row in rows} == {"c", "again"}


def test_manifests_fit_kernelindexs_schemas_and_name_their_originals(story, data):
    schemas = {
        part: json.loads((data / f"schemas/{name}.v1alpha1.schema.json").read_text())
        for part, name in SCHEMAS.items()
    }
    validators = {part: jsonschema.validators.validator_for(s)(s) for part, s in schemas.items()}
    originals = {digest(document): document for document in lines(story.full / "originals.jsonl")}
    rows = [row for row in lines(story.full / "verdicts.jsonl") if row["verdict"] == "match"]
    for entry, row in zip(runs_of(story.full), rows, strict=True):
        for part, validator in validators.items():
            validator.validate(entry[part])
        spec, original = entry["run"]["spec"], originals[row["record"]]["spec"]
        assert spec["sourceNative"]["source"] == "reprise-rerun"
        assert spec["sourceNative"]["externalId"] == row["record"]
        assert spec["protocolDigest"] == digest(entry["protocol"])
        assert spec["environmentDigest"] == digest(entry["environment"])
        assert all(spec[key] == original[key] for key in ("workloadDigest", "implementationDigest"))
        (artifact,) = spec["evidence"].values()
        assert sha256((story.full / artifact["uri"]).read_bytes()) == artifact["digest"]
        signed = statement_in(story.full / artifact["uri"])["predicate"]["slot"]["environment"]
        assert spec["environmentDigest"] == digest(signed)
        assert (spec["status"], spec["timing"]["latencyNs"]) == ("passed", {"mean": 10_000})


def test_reruns_import_again_with_their_digests_and_are_never_scheduled(story, site):
    exported = {digest(entry["run"]) for entry in runs_of(story.full)}
    site.cli("import", story.full / "originals.jsonl", story.full / "bundle.yaml")
    site.cli("package", "add", package(site.folder / "package"))

    found = site.column("SELECT run_digest FROM reprise.records WHERE source = 'reprise-rerun'")
    assert set(found) == exported
    plan = site.json("plan")
    assert (plan["runnable"], plan["blocked"]["no_profile"]) == (5, 0)
    plan = site.json("plan", "--source", "reprise-rerun")
    assert (plan["runnable"], plan["blocked"]["no_profile"]) == (0, len(exported))

    # The harness alone is enough, should a source's name ever be lost.
    entry = next(entry for entry in runs_of(story.full) if "timing" in entry["run"]["spec"])
    record = write_json(site.folder / "rerun.json", entry)
    refusal = run("reprise", "judge", record, "--trials", record, status=1).stderr
    assert "it is a rerun that Reprise exported" in refusal


def test_envelopes_are_the_stored_bytes_and_pass_an_independent_dsse_check(story):
    stored = stored_envelopes(story.site)
    keys = {
        entry["signing_key"] for entry in json.loads((story.full / "keys.json").read_text())["keys"]
    }
    exported = contents(story.full / "envelopes").values()
    assert len(exported) == len(stored)
    for content in stored:
        envelope = json.loads(content)
        if envelope.pop("messages", None):
            assert envelope in map(json.loads, exported)
        else:
            assert content in exported
    assert keys == {worker.identity()["signing_key"] for worker in story.workers}
    for content in contents(story.full / "envelopes").values():
        envelope = json.loads(content)
        kind, payload = envelope["payloadType"].encode(), base64.b64decode(envelope["payload"])
        (signature,) = envelope["signatures"]
        assert signature["keyid"] in keys
        nacl.signing.VerifyKey(bytes.fromhex(signature["keyid"])).verify(
            b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload),
            base64.b64decode(signature["sig"]),
        )


def test_names_and_source_stay_out_unless_asked_for(story):
    secrets = [*SECRETS, f"@{socket.gethostname()}"]
    assert [secret for secret in secrets if secret in readable(story.plain)] == []
    assert [secret for secret in secrets if secret not in readable(story.full)] == []
    assert contents(story.plain / "envelopes") == contents(story.full / "envelopes")
    assert runs_of(story.plain) == runs_of(story.full)


def test_messages_stay_out_and_their_reruns_are_judged_all_the_same(site):
    text = f"on NODE9, {UUID}"
    outcomes = {
        "match": {"detail": text},
        "incorrect": {"status": "incorrect_shape", "detail": text},
        "unclean-fault": {"status": "incorrect_shape", "health": {"hardware_fault": text}},
        "unclean-calibration": {"health": {"calibration": text, **HELD}},
        "unclean-unread": {"health": {"unread": text, **HELD}},
    }
    start(site, *map(bundle, outcomes))
    worker = site.pose("node", locked_b200())
    site.cli("enqueue", "c")
    digests = {run_digest(bundle(name)): name for name in outcomes}
    answer(worker, worker.take_job(), {key: outcomes[name] for key, name in digests.items()})

    folder, report = export(site, "plain")
    assert "NODE9" not in readable(folder) and UUID not in readable(folder)
    assert {row["record"]: row["verdict"] for row in report["reruns"]} == {
        key: name.split("-")[0] for key, name in digests.items()
    }
    told = export(site, "full", "--with-names")[1]["reruns"]
    assert sum(text in (row["reason"] or "") for row in told) == 4


def test_signed_device_id_stops_the_export(site):
    start(site, record := bundle("record"))
    worker = site.pose("node", locked_b200(device_id=UUID))
    site.cli("enqueue", "c")
    answer(worker, worker.take_job(), {run_digest(record): {"own_key": f"on {UUID}"}})

    out = site.folder / "out"
    assert "--with-names" in site.cli("export", "c", "--out", out, status=1).stderr
    assert not out.exists()
    assert not list(site.folder.glob(".export-*"))
    export(site, "out", "--with-names")


def test_export_says_where_the_database_has_another_level(site):
    start(site, record := bundle("record"))
    worker = site.pose("node", locked_b200())
    site.cli("enqueue", "c")
    answer(worker, worker.take_job(), {run_digest(record): {"ns": 12_000}})
    answer(worker, worker.take_job())
    site.daemons[0].stop()
    site.cli("void", 1, "--reason", "a backup ran")

    told = site.cli("export", "c", "--out", site.folder / "out").stdout
    assert "is exported as verified, and stored as reported" in told


def test_titles_and_reasons_stay_plain_text(story):
    for name in ("levels", "verdicts"):
        with (story.plain / f"{name}.csv").open(newline="") as file:
            rows = list(csv.DictReader(file))
        twins = lines(story.plain / f"{name}.jsonl")
        for row, twin in zip(rows, twins, strict=True):
            assert row.keys() == twin.keys()
            assert all(cell.isprintable() and cell[:1] not in set("=+-@") for cell in row.values())
        column, start = (
            ("title", '=HYPERLINK("x"), <b>') if name == "levels" else ("operator_reason", "@SUM")
        )
        assert any(row[column].startswith("'" + start) for row in rows)
    assert "DROP TABLE" not in (story.plain / "evidence.sql").read_text()
    shown = run("reprise", "verify", story.plain, "--keys", story.keys).stdout
    assert "@SUM(A1) the fan of [hidden] with [hidden] stood still" in shown
    assert shown.replace("\n", "").isprintable()


def test_same_facts_give_the_same_bytes_and_nothing_is_overwritten(story, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    story.site.cli("export", "c", "--out", f"{out}/", env={"TZ": "Asia/Tokyo"})
    assert contents(out) == contents(story.plain)
    for taken in (out, out / "keys.json"):
        assert "is in the way" in story.site.cli("export", "c", "--out", taken, status=1).stderr
    unknown = story.site.cli("export", "d", "--out", tmp_path / "new", status=1)
    assert "there is no campaign d" in unknown.stderr
    story.site.cli("export", "c", "--record", "good", "--out", tmp_path / "new", status=2)
    story.site.cli("export", "c", "--out", tmp_path / "new", "--bundle-kib", 32769, status=2)
    assert contents(out) == contents(story.plain)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_rotated_keys_stay_one_worker(site):
    start(site, bundle("record"))
    old = site.pose("rotating", locked_b200())
    site.cli("enqueue", "c")
    answer(old, old.take_job(), {run_digest(bundle("record")): {"ns": 8_000}})
    old.take_job()
    new = type(old)(old.name, site.endpoint, site.key, old.slots)
    site.posers.append(new)
    site.cli("workers", "rotate", "-", "--reason", "yearly", input=json.dumps(new.identity()))
    new.join()
    for _ in range(2):
        answer(new, new.take_job())

    folder, report = export(site, "out")
    assert [row["counted"] for row in report["reruns"]] == [True] * 3
    keys = json.loads((folder / "keys.json").read_text())["keys"]
    assert (len(keys), len({key["worker"] for key in keys})) == (2, 1)


def test_vouch_that_an_import_contradicts_no_longer_counts(site):
    published = bundle("record", source="another kernel")
    late = {"implementations": published.pop("implementations")}
    start(site, published, options=("--for", "record", "--vouch", "by mail"))
    worker = site.pose("node", locked_b200())
    site.cli("enqueue", "c")
    answer(worker, worker.take_job())
    assert "implementation" in {note["kind"] for note in export(site, "a")[1]["operators_word"]}

    site.publish(late)
    report = export(site, "b", "--with-source")[1]
    assert report["reruns"][0]["why_not"] == "contradicted"
    assert report["records"][0]["level"] == "reported"


def test_added_device_name_and_other_libraries_are_shown(site):
    start(site, bundle("record", software={"cudaToolkit": "12.8"}))
    site.cli("hardware", "add", "NVIDIA B200", "NVIDIA B200 NVL")
    worker = site.pose("node", make_slot("NVIDIA B200 NVL", clocks=B200_LOCK))
    site.cli("enqueue", "c", "--any-libraries")
    answer(worker, worker.take_job())

    report = export(site, "out")[1]
    (record,) = report["records"]
    assert (record["level"], record["level_without_word"]) == ("verified", "reported")
    assert [note["text"] for note in report["operators_word"] if "rerun" in note] == [
        "the device NVIDIA B200 NVL is the product NVIDIA B200",
        "cuda 13.0 may stand for the record's 12.8",
    ]


def test_verdict_that_was_edited_in_the_database_is_not_exported(site):
    start(site, record := bundle("record"))
    worker = site.pose("node", locked_b200())
    site.cli("enqueue", "c")
    answer(worker, worker.take_job(), {run_digest(record): {"ns": 12_000}})
    site.sql("ALTER TABLE reprise_data.rerun DISABLE TRIGGER USER")
    site.sql("UPDATE reprise_data.rerun SET verdict = 'match'")

    refusal = site.cli("export", "c", "--out", site.folder / "out", status=1).stderr
    assert "rerun 1 is listed as match, but what was signed gives slower" in refusal
    assert not (site.folder / "out").exists()


def test_verify_knows_every_device_name_that_a_new_database_has(site):
    products = site.column("SELECT product FROM reprise_data.product_device")
    hardware = [{"vendor": "nvidia", "product": name, "architecture": "x"} for name in products]
    published = [bundle(f"r{n}", hardware=each) for n, each in enumerate(hardware)]
    site.cli("import", "-", input="\n".join(map(json.dumps, published)))
    named = [f"--record=r{n}" for n in range(len(products))]
    site.cli("export", *named, "--out", site.folder / "out")
    assert json.loads((site.folder / "out/export.json").read_text())["added_device_names"] == {}


def test_bundle_of_the_default_size_has_no_more_values_than_import_reads(site):
    start(site, *(bundle(f"r{n}", sizes=(64,)) for n in range(64)))
    slot = locked_b200()
    slot["environment"]["metadata"]["labels"] = {f"k{n}": "v" for n in range(4000)}
    worker = site.pose("node", slot)
    site.cli("enqueue", "c")
    for _ in range(2):
        answer(worker, worker.take_job())

    site.cli("export", "c", "--out", site.folder / "out")
    assert site.json("import", *site.folder.glob("out/bundle*.yaml"))["new_records"] == 64


def test_many_reruns_are_split_into_bundles_that_each_import(site):
    count = 210  # More than an export reads at once.
    start(site, *(bundle(f"r{n}", sizes=(64,)) for n in range(count)))
    worker = site.pose("node", locked_b200())
    site.cli("enqueue", "c")
    for _ in range(-64, count, 64):  # The first job is split in two.
        answer(worker, worker.take_job())

    folder, report = export(site, "out", "--bundle-kib", 200)
    bundles = list(folder.glob("bundle*.yaml"))
    assert len(report["reruns"]) == count
    assert len(bundles) > 1
    assert all(path.stat().st_size <= 200 << 10 for path in bundles)
    site.cli("import", *bundles)
    assert site.column("SELECT count(*) FROM reprise.records") == [2 * count]
