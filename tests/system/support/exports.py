"""A fleet's short history and its exports, for the tests of `export` and `verify`."""

import base64
import json
import tempfile
from types import SimpleNamespace

import pytest
from harness import Site, run
from samples import CUDA_SOURCE, bundle, locked_b200, package, run_digest

HOST = "node7.example.invalid"
UUID = "GPU-5c1a9e02-77b1-4c1d-9a55-0123456789ab"
SOURCE_LINE = "y[i] = secret_trick(x[i]);"
TITLE = '=HYPERLINK("x"), <b>\'; DROP TABLE benchmark_runs; --\x1b[2J\r\nµ'
VOID_REASON = f"@SUM(A1) the fan of {HOST} with {UUID} stood still"
LOGS = {"uri": "logs.txt", "digest": "sha256:" + "1" * 64}
SECRETS = (HOST, "node7", "node8", UUID, SOURCE_LINE, CUDA_SOURCE.strip())


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def readable(folder):
    """Every file's text, and what its envelopes sign."""
    files = contents(folder)
    sealed = (json.loads(files[name]) for name in files if name.startswith("envelopes/"))
    payloads = [base64.b64decode(envelope["payload"]) for envelope in sealed]
    return b"\n".join([*files.values(), *payloads]).decode()


def statement_in(path):
    return json.loads(base64.b64decode(json.loads(path.read_bytes())["payload"]))


def notes(report, kind):
    return [note["text"] for note in report["operators_word"] if note["kind"] == kind]


def verify(folder, keys, *options, status=0):
    done = run("reprise", "verify", folder, "--keys", keys, "--json", *options, status=status)
    return json.loads(done.stdout)


def answer(worker, order, outcomes=None):
    """Deliver for each record what `outcomes` has under its digest, or else a match."""
    sealed = []
    for record in order["records"]:
        overrides = dict((outcomes or {}).get(record["record"], {}))
        case_ns = [overrides.pop("ns", 10_000)] * len(record["cases"])
        overrides.setdefault("trial_factors", (0.995, 1, 1.005))
        sealed.append(worker.seal(worker.statement(order, record, case_ns, **overrides)))
    assert worker.deliver(order, sealed)["type"] == "ack"


def tell_story(site):
    published = {name: bundle(name) for name in ("good", "slow", "mended", "wrong", "broken")}
    published["vouched"] = bundle("vouched", source=None)
    published["blocked"] = bundle("blocked", source="other", evidence={"logs": LOGS})
    published["good"]["runs"][0]["run"]["metadata"]["title"] = TITLE
    digests = {name: run_digest(document) for name, document in published.items()}
    site.cli("import", "-", input="\n".join(map(json.dumps, published.values())))
    kernel = package(site.folder / "package")
    site.cli("package", "add", kernel, "--for", "vouched", "--vouch", "from its author")
    site.start_coordinator()

    first = site.pose(HOST, locked_b200(device_id=UUID))
    site.cli("enqueue", "c")
    outcomes = {
        "slow": {"ns": 12_000},
        "mended": {"ns": 12_000},
        "wrong": {"status": "incorrect_numerical", "detail": "case 0: y[3] is 1\x1b[2J\x9b"},
        "broken": {"status": "compile_error", "detail": f"kernel.cu:3: {SOURCE_LINE}"},
    }
    answer(first, first.take_job(), {digests[name]: what for name, what in outcomes.items()})
    order = first.take_job()
    site.cli("export", "c", "--out", site.folder / "stale")
    (voided,) = site.column(
        "SELECT id FROM reprise.reruns WHERE run_digest = %s", digests["mended"]
    )
    site.cli("void", voided, "--reason", VOID_REASON)
    answer(first, order, {digests["slow"]: {"ns": 12_000}})

    site.cli("enqueue", "again", "--record", "good", "--target", "replicated")
    second = site.pose("node8", locked_b200())
    answer(second, second.take_job())
    site.cli("export", "c", "--out", site.folder / "plain")
    site.cli("export", "c", "--out", site.folder / "full", "--with-names", "--with-source")
    keys = site.folder / "trusted.json"
    keys.write_text(json.dumps([first.identity(), second.identity()]))
    return SimpleNamespace(
        site=site,
        digests=digests,
        workers=(first, second),
        keys=keys,
        **{name: site.folder / name for name in ("plain", "full", "stale")},
    )


@pytest.fixture(scope="module")
def story(cluster, empty_template, tmp_path_factory):
    """Tests read it, and change only copies."""
    with tempfile.TemporaryDirectory(dir="/tmp") as sockets:
        url = cluster.url_of(cluster.create(empty_template))
        site = Site(url, tmp_path_factory.mktemp("story"), sockets)
        try:
            told = tell_story(site)
        finally:
            site.close()
    return told
