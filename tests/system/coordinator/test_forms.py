"""Files as people have them give the result of the clean file, or a message with the cause."""

import bz2
import gzip
import io
import json
import lzma
import os
import pty
import re
import subprocess
import tarfile
import zipfile

import pytest
import yaml
from harness import BIN, DEADLINE_S, run, write_json
from samples import bundle, digest, run_digest
from saved_forms import NBSP, dossier, export_row, page_html, page_text, pretty, saved, zstd
from screen import Screen
from volume import is_sanitized, peak_mb

RECORD = bundle("one")
RECORD["runs"][0]["run"]["metadata"]["title"] = "<b> & 'µ' \"\U0001f600\" {"
TRIPLE = [RECORD["runs"][0][part] for part in ("protocol", "environment", "run")]
ALL = [*RECORD["operations"], *RECORD["workloads"], RECORD["implementations"][0]["manifest"]]
ALL += TRIPLE


def as_yaml(*documents):
    return yaml.safe_dump_all(documents, allow_unicode=True, sort_keys=False)


def write_all(folder, files):
    for name, data in files.items():
        (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return folder


def digests(*arguments, status=0, **options):
    done = run("reprise", "digest", *arguments, status=status, **options)
    return [line.split()[0] for line in done.stdout.splitlines()], done.stderr


def refusals(folder, files):
    """Why each file is refused, of which nothing may be taken."""
    found, errors = digests(write_all(folder, files), status=1)
    assert found == []
    lines = [line.split(": ", 2) for line in errors.splitlines()]
    return {os.path.basename(path): cause for _, path, cause in lines}


TEXTS = {
    "page": (page_text(RECORD), TRIPLE),
    "html": (page_html(RECORD), TRIPLE),
    "highlighted": (page_html(RECORD, highlighted=True), TRIPLE),
    "api": (json.dumps(dossier(RECORD)), TRIPLE),
    "api-in-browser": (f"<html><body><pre>{pretty(dossier(bundle('one')))}</pre></html>", TRIPLE),
    "manifest-json": (pretty(TRIPLE[2]), TRIPLE[2:]),
    "manifest-yaml": (as_yaml(TRIPLE[2]), TRIPLE[2:]),
    "bundle-json": (pretty(RECORD), ALL),
    "bundle-yaml": (as_yaml(RECORD), ALL),
    "documents": (as_yaml(*ALL), ALL),
    "yaml-list": (as_yaml(ALL), ALL),
    "lines": ("".join(json.dumps(manifest) + "\n" for manifest in ALL), ALL),
    "jq": ("\n".join(map(pretty, ALL)), ALL),
}


@pytest.mark.parametrize("form", TEXTS)
def test_every_ordinary_form_gives_the_same_digests(tmp_path, form):
    text, manifests = TEXTS[form]
    files = saved(text)
    found, _ = digests(write_all(tmp_path, files))
    assert found == [digest(manifest) for manifest in manifests] * len(files)


def test_standard_input_may_be_compressed_too(tmp_path):
    path = write_all(tmp_path, saved(page_html(RECORD))) / "gzip-little"
    with path.open("rb") as file:
        assert digests("-", stdin=file)[0][-1] == run_digest(RECORD)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("status: passed", "rank: 1", "spec.rank: unknown field"),
        ("mean: 10000", "mean: 10,000", "spec.timing.latencyNs.mean: "),
        ("mean: 10000", "mean: 0.5 ns", "spec.timing.latencyNs.mean: "),
        ("status: passed", "status: passed\n  status: timeout", "duplicate key status"),
    ],
)
def test_unknown_and_ambiguous_values_are_refused_by_name_in_every_form(tmp_path, old, new, cause):
    files = saved(as_yaml(TRIPLE[2]).replace(old, new))
    causes = refusals(tmp_path, files)
    assert [name for name in files if cause not in causes[name]] == []


def test_pasted_spaces_are_mended_and_a_meant_one_is_kept(tmp_path):
    # json.dumps() escapes the space, where RFC 8785 does not, so the product gives this digest.
    published = bundle("meant", sourceNative={"source": "lab", "benchmark": f"10{NBSP}k rows"})
    manifest = published["runs"][0]["run"]
    meant = digests("-", input=json.dumps(manifest))[0][0]
    page = page_text(published).replace(run_digest(published)[:30], meant[:30])

    assert digests("-", input=pretty(manifest).replace(NBSP, " "))[0] != [meant]
    for text in (pretty(manifest), as_yaml(manifest), page, page.replace("  ", NBSP * 2)):
        assert digests("-", input=text)[0][-1] == meant
    assert digests("-", input=page_text(RECORD).replace(" ", NBSP))[0][-1] == run_digest(RECORD)

    unclear = {"json": pretty(manifest), "yaml": as_yaml(manifest), "page": page}
    causes = refusals(tmp_path, {name: text.replace(" ", NBSP) for name, text in unclear.items()})
    assert [name for name in unclear if "non-breaking spaces" not in causes[name]] == []


def test_a_file_that_is_not_utf8_or_marked_utf16_is_told_what_to_become(tmp_path):
    text = page_text(bundle("one"))
    data = text.encode()
    archive, tape = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("page.txt", data)
    with tarfile.open(fileobj=tape, mode="w:gz") as writer:
        writer.addfile(tarfile.TarInfo("page.txt"))
    unmarked = "UTF-16 without a byte order mark"
    files = {
        "zip": (archive.getvalue(), "an archive"),
        "tar": (tape.getvalue(), "an archive"),
        "xz": (lzma.compress(data, preset=0), "an archive"),
        "bzip2": (bz2.compress(data), "binary file"),
        "twice": (zstd(gzip.compress(data)), "an archive"),
        "pdf": (b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n", "binary file"),
        "cp1252": (text.encode("cp1252"), "Windows-1252"),
        "utf-32": (text.encode("utf-32"), "UTF-32"),
        "little": (text.encode("utf-16-le"), unmarked),
        "big": (text.encode("utf-16-be"), unmarked),
        "lines": (TEXTS["lines"][0].encode("utf-16-le"), unmarked),
        "large": (zstd(("{}\n" + " " * 999).encode("utf-16-le") * 34_000), unmarked),
    }
    causes = refusals(tmp_path, {name: content for name, (content, _) in files.items()})
    assert [name for name, (_, cause) in files.items() if cause not in causes[name]] == []
    assert [name for name in files if "save it as UTF-8" not in causes[name]] == []


def test_a_utf16_character_may_lie_across_two_of_the_readers_blocks(tmp_path):
    text = pretty(TRIPLE[2])
    padded = " " * (32766 - text.index("\U0001f600")) + text
    data = padded.encode("utf-16")
    assert data[65534:65538].decode("utf-16") == "\U0001f600"
    assert digests(write_all(tmp_path, {"long": data}))[0] == [run_digest(RECORD)]


def test_damage_to_compressed_data_is_noticed_even_where_the_text_would_pass(tmp_path):
    data = as_yaml(TRIPLE[2]).encode()
    stored, second = gzip.compress(data, compresslevel=0), gzip.compress(b"---\n" + data)
    packed = zstd(data)
    files = {
        "gzip data is damaged: incorrect data check": stored.replace(b"n: 10000", b"n: 90000"),
        "gzip data is damaged: incorrect header": stored + b"\0" + second[1:],
        "gzip data is damaged": stored + b"garbage",
        "gzip data is cut off": stored + second[:6],
        "zstd data is damaged: Restored data": packed[:-1] + bytes([packed[-1] ^ 1]),
        "zstd data is damaged": packed + b"garbage",
    }
    causes = refusals(tmp_path, {str(at): content for at, content in enumerate(files.values())})
    assert [cause for at, cause in enumerate(files) if cause not in causes[str(at)]] == []


def test_text_that_holds_no_record_to_take_is_refused_with_the_cause(tmp_path):
    files = {
        "Markdown fence": "```yaml\nkind: x\n```\n",
        "indent with spaces": "spec:\n\tstatus: passed\n",
        "no run page": "<html><body>Sign in</body></html>",
        "Run not found": json.dumps(
            {"title": "Not Found", "status": 404, "detail": "Run not found"}
        ),
        "made up": page_text(RECORD, "Example data. Every number on this page is fictional"),
        "retracted": page_text(RECORD, "Retracted 2026-09-01: wrong clocks"),
        "superseded": page_text(RECORD, "Superseded by a corrected run; preserved"),
        "it was edited": page_html(RECORD).replace("10000", "1000"),
    }
    causes = refusals(tmp_path, files)
    assert [name for name in files if name not in causes[name]] == []


def test_a_markdown_fence_is_named_wherever_it_stands(tmp_path):
    text = pretty(TRIPLE[2])
    files = {
        "prose": f"The manifest is below.\n```json\n{text}\n```\n",
        "colon": f"Here it is:\n\n```json\n{text}\n```\n",
        "link": f"[The run](page)\n~~~\n{text}\n~~~\n",
        "listed": f"1. Save this\n   ```\n{text}\n   ```\n",
        "after": f"{text}\n```\n",
        "lines": f"{json.dumps(TRIPLE[2])}\n```\n",
    }
    causes = refusals(tmp_path, files)
    assert [name for name in files if "Markdown fence" not in causes[name]] == []
    assert causes["prose"].startswith("line 2: ")

    titled = as_yaml(TRIPLE[0]).replace("metadata:\n", "metadata:\n  description: |\n    ```\n")
    assert digests("-", input=titled)[0] == [digest(TRIPLE[0])]


ALIASES = "a0: &a0 [{}, {}, {}, {}]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}, *a{n}]\n" for n in range(12)
)


@pytest.mark.parametrize(
    "head, part, mib, tail",
    [
        ("[", "{},", 6, "{}]"),
        ('{"spec": [', "0,", 63, "0]}\n"),
        ("Canonical manifest\n{", '"":{},', 6, "}"),
        ("<pre>[", "{},", 6, "{}]</pre>"),
        ("apiVersion:\n", "- {}\n", 6, ""),
        (ALIASES, "\n", 0, ""),
    ],
    ids=["objects", "numbers", "page", "html", "yaml", "aliases"],
)
def test_too_many_values_are_refused_in_little_memory(tmp_path, head, part, mib, tail):
    text = head + part * ((mib << 20) // len(part)) + tail
    said, peak = peak_mb("digest", write_all(tmp_path, {"big": zstd(text.encode())}), status=1)
    assert re.search("more than the limit of (500|250),000 values", said)
    assert peak < 200 or is_sanitized()


REPEATED = f"table: t\nrow: {{a: &a {'x' * 10_000}, b: [{'*a,' * 1000}]}}\n---\n"
COSTLY = {
    "text": (lambda: '{"a": "\\n' + "x" * (60 << 20) + '",}', "110 MB in memory"),
    "keys": (lambda: pretty({f"{n:060}": {} for n in range(300_000)}), "110 MB in memory"),
    "yaml-texts": (lambda: f"- {'x' * 4_000_000}\n" * 14, "110 MB in memory"),
    "yaml-text": (lambda: "a: " + "x" * (5 << 20), "4 MiB before the next value ends"),
    "documents": (lambda: "---\n" * 500_001, "limit of 500,000 documents"),
    "aliases": (lambda: REPEATED * 100, "limit of 16 MiB"),
    "directives": (lambda: "".join(f"%TAG !a{n}! x\n" for n in range(101)), "not allowed: %TAG"),
    "page": (lambda: "Canonical manifest\n" + " " * (8 << 20), "8 MiB for a page"),
    "html": (lambda: "<pre>" + " " * (8 << 20), "8 MiB for a page"),
    "tags": (lambda: "<b>" * 600, "limit of 512 levels"),
    "attributes": (lambda: "<a" + "".join(f' a{n}=">"' for n in range(9000)), "attributes"),
}


@pytest.mark.parametrize("name", COSTLY)
def test_what_else_would_take_much_memory_or_time_is_refused_by_its_limit(tmp_path, name):
    make, cause = COSTLY[name]
    said, peak = peak_mb("digest", write_all(tmp_path, {"big": make()}), status=1)
    assert cause in said
    assert peak < 200 or is_sanitized()


def test_the_limit_on_values_is_exact_and_holds_for_each_document(tmp_path):
    def listed(count):
        return json.dumps({"key": {"a:[": 'b",{', "c": []}, "list": [0] * (count - 5)})

    causes = refusals(tmp_path, {"at": listed(500_000), "over": listed(500_001)})
    assert "limit" not in causes["at"] and "limit" in causes["over"]
    rows = f"table: other\nrow: {{list: {[0] * 130_000}}}\n---\n" * 3
    assert digests("-", input=rows + as_yaml(TRIPLE[0]))[0] == [digest(TRIPLE[0])]


@pytest.mark.parametrize(
    "data",
    [
        pretty(RECORD).encode(),
        json.dumps(dossier(RECORD)).encode("utf-16"),
        page_html(RECORD).encode(),
        page_text(RECORD).removesuffix("\n\nPublished\n").encode(),
        gzip.compress(as_yaml(*ALL).encode()),
        zstd(as_yaml(*ALL).encode()),
    ],
    ids=["json", "utf-16", "html", "page", "gzip", "zstd"],
)
def test_a_cut_off_file_is_refused_wherever_the_cut_is(tmp_path, data):
    files = {str(size): data[:size] for size in [*range(1, len(data), 37), len(data) - 1]}
    causes = refusals(tmp_path, files)
    assert causes.keys() == files.keys()
    assert "cut off" in causes[str(len(data) - 1)]


def test_yaml_that_stops_within_a_line_is_taken_only_if_its_value_is_complete(tmp_path):
    manifest = json.loads(json.dumps(TRIPLE[2]))
    manifest["spec"]["timing"] = manifest["spec"].pop("timing")
    text = as_yaml(manifest)
    assert text.endswith("mean: 10000\n")

    causes = refusals(
        tmp_path,
        {
            str(size): text[:size]
            for size in range(1, len(text))
            if text[size - 1] != "\n" and size > text.index("timing")
        },
    )
    assert [cause for cause in causes.values() if "cut off" not in cause] == []
    assert digests("-", input=as_yaml(TRIPLE[2]).rstrip())[0] == [run_digest(RECORD)]


def test_the_export_is_refused_if_it_ends_before_its_records_do():
    def row(table):
        return json.dumps({"table": table, "row": {}}) + "\n"

    def checked(table, column, manifest):
        return json.dumps({"table": table, "row": {"manifest": manifest, column: digest(manifest)}})

    rows = [row("sources"), row("projects"), checked("operations", "semanticDigest", ALL[0]) + "\n"]
    rows += [row("operation_aliases"), checked("workloads", "workloadDigest", ALL[1]) + "\n"]
    rows += [checked("implementations", "implementationDigest", ALL[2]) + "\n"]
    rows += [export_row(RECORD, id="a"), row("measurements")]

    assert len(digests("-", input="".join(rows))[0]) == len(ALL)
    assert len(digests("-", input=rows[0] + rows[6])[0]) == len(TRIPLE)
    _, errors = digests("-", input="".join(rows[:-1]), status=1)
    assert "line 7: the export is cut off in its table benchmark_runs" in errors
    assert "line 8: invalid JSON, cut off" in digests("-", input="".join(rows)[:-9], status=1)[1]


def test_a_folder_is_read_in_order_and_each_folder_once(tmp_path):
    for name, manifest in zip(["z", "b/c/a", "a", "b/d", ".hidden"], ALL, strict=False):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        write_json(tmp_path / name, manifest)
    (tmp_path / "b/loop").symlink_to(tmp_path)
    (tmp_path / "empty").mkdir()
    os.mkfifo(tmp_path / "pipe")

    assert digests(tmp_path)[0] == [digest(ALL[index]) for index in (2, 1, 3, 0)]
    assert "holds no file" in digests(tmp_path / "empty", status=1)[1]


def test_skip_invalid_takes_the_rest_and_lists_what_it_left(site, tmp_path):
    mixed = bundle("a")
    mixed["runs"].insert(0, {**bundle("x")["runs"][0], "rank": 1})
    edited = export_row(bundle("y", harness=("other", "v1")), id="y").replace("10000", "1")
    files = {
        "1.json": pretty(mixed),
        "2.jsonl": '{"table": "ben\n' + export_row(bundle("b"), id="b") + edited,
        "3.yaml": "a: [\n---\n" + as_yaml(bundle("c")),
        "4.md": b"%PDF-\0",
        "5.gz": gzip.compress(export_row(bundle("z"), id="z").encode())[:-1],
    }
    (tmp_path / "in").mkdir()
    folder = write_all(tmp_path / "in", files)

    assert len(site.json("import", folder, status=1)["refused"]) == len(files)
    done = site.cli("import", folder, "--skip-invalid", "--json")
    left = [part["error"] for part in json.loads(done.stdout)["left_out"]]
    starts = [
        "1.json: runs[0].rank: unknown field",
        "2.jsonl: line 1: invalid JSON",
        "2.jsonl: line 3: row.runDigest",
        "3.yaml: line 2: invalid YAML",
        "4.md: line 1: it holds NUL bytes",
        "5.gz: the gzip data is cut off",
    ]
    for error, start in zip(left, starts, strict=True):
        assert error.startswith(f"{folder}/{start}")
        assert f"left out: {error}" in done.stderr
    assert site.column("SELECT name FROM reprise.records ORDER BY 1") == ["a", "b", "c"]
    assert site.sql("SELECT 1 FROM reprise_data.manifest WHERE spec::text LIKE '%other%'") == []


def test_skip_invalid_still_fails_for_a_missing_file_or_nothing_valid(tmp_path):
    good = write_json(tmp_path / "good", RECORD)
    assert "cannot open" in digests(good, tmp_path / "gone", "--skip-invalid", status=1)[1]
    assert "found nothing valid" in digests("-", "--skip-invalid", input="{}\n", status=1)[1]
    flood = json.dumps(RECORD) + "\n" + "{}\n" * 10_000
    assert len(digests("-", "--skip-invalid", input=flood)[0]) == len(ALL)
    found, errors = digests("-", "--skip-invalid", input=flood + "{}\n", status=1)
    assert (found, "limit of 10,000 invalid parts" in errors) == ([], True)


def test_progress_shows_on_a_terminal_and_nowhere_else(tmp_path):
    path = write_all(tmp_path, {"long": json.dumps(RECORD) + "\n" * 200_000}) / "long"
    screen, terminal = pty.openpty()
    subprocess.run(
        [BIN / "reprise", "digest", "long"],
        cwd=tmp_path,
        env={**os.environ, "TERM": "xterm"},
        stdout=subprocess.DEVNULL,
        stderr=terminal,
        timeout=DEADLINE_S,
        check=True,
    )
    shown = os.read(screen, 4096).decode()
    os.close(screen)
    os.close(terminal)

    assert shown.startswith(f"\r\x1b[Klong: {65536 * 100 // path.stat().st_size}%")
    assert shown.endswith("\r\x1b[K")
    assert digests(path)[1] == ""


def test_many_files_share_one_meter_and_end_with_a_sum(site, tmp_path):
    (tmp_path / "in").mkdir()
    files = {"1": pretty(bundle("a", 1)), "2": pretty(bundle("b", 2)), "3": "Note: see: below\n"}
    folder = write_all(tmp_path / "in", files)
    with Screen(site, "import", folder, columns=400) as screen:
        assert screen.wait() == 1
        text = screen.text()

    assert re.findall(r"All files: (\d+)%", text) == ["0", "49", "99"]
    assert "3: it is no run page, and no manifest" in text
    assert text.splitlines()[-2:] == [
        "In all, from 3 files: 2 records (2 new).",
        f"Refused: 1 file, such as {folder}/3. --skip-invalid takes what is valid in a file.",
    ]


def test_common_slips_are_told_how_to_mend():
    def refusal(text):
        return digests("-", input=text, status=1)[1]

    assert "line 2: JSON has no comments" in refusal("\n// mine\n" + pretty(RECORD))
    misspelt = pretty(RECORD).replace('"observedAt"', '"observed_at"')
    assert "spec.observed_at: unknown field; did you mean observedAt?" in refusal(misspelt)
    assert "`reprise fetch run URL`" in digests("https://index.invalid/runs/1", status=1)[1]
