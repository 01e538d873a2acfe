"""`reprise fetch`, against servers on loopback."""

import json
import subprocess

import pytest
from loopback_api import Server, ranged, reply
from samples import bundle, run_digest, sha256
from screen import shown
from staff import Staffed

RUN_ID = "01a0352c-0000-7000-8000-000000000001"
EXPORT = "/v1/exports/catalog.jsonl.zst"


@pytest.fixture
def site(site):
    """With only an operator's rights."""
    return Staffed(site)


@pytest.fixture
def servers(data, monkeypatch):
    openapi = json.loads((data / "schemas/openapi.json").read_text())
    both = Server(openapi), Server(openapi)
    monkeypatch.setenv("KI_API", f"{both[0].url}/v1/")
    monkeypatch.setenv("KI_API_KEY", "secret")
    yield both
    for server in both:
        server.close()


@pytest.fixture
def api(servers):
    return servers[0]


def dossier(api, published, **given):
    run = {"id": RUN_ID, "digest": run_digest(published)}
    slug = published["runs"][0]["run"]["metadata"]["name"]
    given = {
        "run": run,
        "implementation": {"slug": slug},
        "manifest": published["runs"][0],
        **given,
    }
    return api.json("/runs/{idOrDigest}", given)


def names(site):
    return site.column("SELECT name FROM reprise.records ORDER BY 1")


def serve_export(servers, make_replies, digits=None):
    """The API redirects to the other server. Returns the file's path there."""
    rows = [
        {"id": name, "runDigest": run_digest(bundle(name)), "manifest": bundle(name)["runs"][0]}
        for name in ("one", "two")
    ]
    text = "".join(json.dumps({"table": "benchmark_runs", "row": row}) + "\n" for row in rows)
    body = subprocess.check_output(["zstd", "-c"], input=text.encode())
    path = f"/catalog-2026-08-20-{digits or sha256(body)[7:15]}.jsonl.zst"
    servers[0].replies[EXPORT] = [reply(302, headers={"Location": servers[1].url + path})]
    servers[1].replies[path] = make_replies(body)
    return path


def test_export_is_downloaded_once_and_the_key_stays_with_the_api(site, servers):
    path = serve_export(servers, lambda body: [reply(200, body)])

    assert "Downloading the export" in shown(site, "fetch", "export")
    assert site.json("fetch", "export")["new_records"] == 0
    assert names(site) == ["one", "two"]
    assert [headers["Authorization"] for headers in servers[1].asked(path)] == [None]
    assert [headers["Authorization"] for headers in servers[0].asked(EXPORT)] == [
        "Bearer secret"
    ] * 2


def test_export_that_the_api_serves_itself_is_asked_for_with_the_key(site, servers):
    path = serve_export(servers, lambda body: [reply(200, body)])
    servers[0].replies[EXPORT] = servers[1].replies[path]

    assert site.json("fetch", "export")["new_records"] == 2
    assert {headers["Authorization"] for headers in servers[0].asked(EXPORT)} == {"Bearer secret"}


def test_the_key_does_not_follow_a_download_that_leaves_the_api(site, servers):
    path = serve_export(servers, lambda body: [reply(200, body)])
    servers[0].replies[f"/v1{path}"] = servers[0].replies[EXPORT]
    servers[0].replies[EXPORT] = [reply(302, headers={"Location": f"{servers[0].url}/v1{path}"})]

    assert site.json("fetch", "export")["new_records"] == 2
    assert [h["Authorization"] for h in servers[0].asked(f"/v1{path}")] == ["Bearer secret"]
    assert [h["Authorization"] for h in servers[1].asked(path)] == [None]


def test_cut_download_is_continued_by_the_next_command(site, servers):
    refusal = servers[1].problem(429, "spent", {"Retry-After": 3600})
    path = serve_export(servers, lambda body: [reply(200, body, cut_at=100), refusal, ranged(body)])

    assert "asks to wait 1 h 0 min: HTTP 429" in site.cli("fetch", "export", status=1).stderr
    assert names(site) == []
    site.cli("fetch", "export")
    assert [h["Range"] for h in servers[1].asked(path)] == [None, "bytes=100-", "bytes=100-"]
    assert names(site) == ["one", "two"]


def test_download_starts_anew_where_ranges_are_ignored(site, servers):
    serve_export(servers, lambda body: [reply(200, body, cut_at=100), reply(200, body)])
    site.cli("fetch", "export")
    assert names(site) == ["one", "two"]


def test_export_that_is_not_what_its_name_says_is_dropped(site, servers, tmp_path):
    serve_export(servers, lambda body: [reply(200, body)], digits="00000000")

    assert "its name says 00000000" in site.cli("fetch", "export", status=1).stderr
    assert names(site) == [] and not list(tmp_path.glob("cache/reprise/exports/catalog*"))


def test_run_is_fetched_by_page_url_id_or_digest_through_passing_faults(site, api):
    published = bundle("one")
    good = dossier(api, published)
    faults = [
        api.problem(503, "busy"),
        api.problem(429, "slow down", {"Retry-After": 1}),
        reply(502),
    ]
    api.replies[f"/v1/runs/{RUN_ID}"] = [*faults, good]
    api.replies[f"/v1/runs/{run_digest(published)}"] = [good]

    page = f"https://pages.invalid/runs/{RUN_ID}?tab=manifest"
    done = site.cli("fetch", "run", page, RUN_ID, run_digest(published))
    assert done.stderr.splitlines() == [
        "HTTP 503: busy; trying again in 0.5 s",
        "HTTP 429: slow down; trying again in 1.0 s",
        "HTTP 502; trying again in 2.0 s",
    ]
    assert site.json("explain", RUN_ID)["name"] == "one"


def test_run_that_does_not_hold_is_refused(site, api):
    edited = bundle("edited")
    stated = {"id": RUN_ID, "digest": run_digest(edited)}
    edited["runs"][0]["run"]["spec"]["timing"]["latencyNs"]["mean"] = 1
    for answer, cause in [
        (dossier(api, edited, run=stated), "run.digest: the digest does not hold"),
        (dossier(api, edited, run={**stated, "id": "another"}), "and got another"),
        (dossier(api, bundle("made-up"), illustrative=True), "made up"),
        (api.problem(404, "no such run"), "HTTP 404: no such run"),
        (reply(200, b"<html>"), "invalid JSON"),
    ]:
        api.replies[f"/v1/runs/{RUN_ID}"] = [answer]
        assert cause in site.cli("fetch", "run", RUN_ID, status=1).stderr
    assert "not a run's id" in site.cli("fetch", "run", "../me", status=1).stderr
    assert names(site) == [] and len(api.requests) == 5


def test_superseded_run_is_blocked(site, api):
    answer = dossier(api, bundle("old"), lifecycle={"supersededById": "newer"})
    api.replies[f"/v1/runs/{RUN_ID}"] = [answer]
    site.cli("fetch", "run", RUN_ID)
    assert "superseded at its source" in site.cli("explain", "old").stdout


def test_sources_are_checked_and_asked_for_once(site, api, tmp_path):
    served = {"good": "# é\n", "newer": "# a later revision\n", "withheld": None}
    for name, content in served.items():
        published = bundle(name, source="# é\n" if name == "good" else f"# {name}\n")
        site.publish(published)
        code = {"sourceCode": {"content": content}} if content else {}
        api.replies[f"/v1/runs/{run_digest(published)}"] = [dossier(api, published)]
        api.replies[f"/v1/implementations/{name}?include=source"] = [
            api.json("/implementations/{idOrSlug}", code)
        ]
    site.publish(bundle("secret", source=None))

    first = site.json("fetch", "sources", status=1)
    reasons = {entry["name"]: entry["reason"] for entry in first["unavailable"]}
    assert (first["fetched"], first["records_without_source"]) == (1, 1)
    assert "has the digest" in reasons["newer"] and "does not serve" in reasons["withheld"]
    assert site.column("SELECT content FROM reprise_data.blob") == ["# é\n".encode()]

    again = site.json("fetch", "sources", "--record", "good", "--out", tmp_path / "out")
    assert (again["stored_before"], len(api.requests)) == (1, 6)
    assert [file.read_text() for file in tmp_path.glob("out/*/*")] == ["# é\n"]
    assert site.json("plan")["runnable"] == 0


def test_only_the_first_unavailable_sources_are_printed(site, api):
    for number in range(22):
        site.publish(bundle(f"r{number}", source=f"# {number}\n"))

    *listed, more, total = site.cli("fetch", "sources", status=1).stdout.splitlines()
    assert (len(listed), more) == (20, "… and 2 more, which --json lists.")
    assert "22 unavailable" in total
