"""`reprise report`, and what its page shows in a real browser."""

import base64
import json
import re
import statistics

import pytest
from browser import Browser, find_chromium
from mixed_campaign import HOSTILE, MARKUP, mixed_site  # noqa: F401 (a fixture)
from posing_fleet import PairedFleet
from samples import bundle, finish_job, locked_b200, package

CONTENT = '(?<=id="content">).*?(?=</script>)'
SHOWN = HOSTILE.replace("\x1b", "\ufffd").replace("\u202e", "???")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not find_chromium():
        pytest.skip("there is no chromium on PATH")
    browser = Browser(tmp_path_factory.mktemp("browser"))
    yield browser
    browser.close()


def write(site, campaign="mixed"):
    path = site.folder / "report.html"
    site.cli("report", campaign, "--out", path)
    return path


def content_of(path):
    return json.loads(re.search(CONTENT, path.read_text())[0])


def link_to(site, name):
    (digest,) = site.column("SELECT run_digest FROM reprise.records WHERE name = %s", name)
    return f"#record={digest.removeprefix('sha256:')[:12]}"


def names(browser):
    return browser.texts("#records tbody a")


def test_paired_groups_show_their_order_with_reversals_first(site, browser):
    site.start_coordinator()
    fleet = PairedFleet(site)
    fleet.group({"a": (10_000, 10_000), "b": (10_010, 10_000), "c": (9_000, "runtime_error")})
    fleet.group({"first": (10_000, 10_000), "second": (10_100, 9_800)})
    fleet.join("b200", proven=True)
    fleet.finish("c", "--paired")
    browser.open(write(site, "c"))

    assert "Of 2 paired groups: 1 reversed, 1 tied." in browser.texts(".answer > p")[0]
    assert [row[:3] + row[4:5] for row in browser.rows("#ranks")] == [
        ["1", "2", "first", "0.0%"],
        ["2", "1", "second", "−2.0%"],
        ["1", "–", "c", "–"],
        ["2", "=1", "a", "0.0%"],
        ["3", "=1", "b", "0.0%"],
    ]
    assert len(browser.each("#ranks .strip", "node.tagName")) == 4
    assert browser.complaints() == []


def test_page_gives_the_answer_and_asks_for_nothing_else(mixed, browser):
    path = write(mixed)
    browser.open(path)

    assert browser.texts(".answer h2") == ["3 of 7 records that could run are verified"]
    assert browser.texts(".answer > p")[0].startswith("2 other records were blocked.")
    assert [tile.split()[:2] for tile in browser.texts(".tiles a")] == [
        ["3", "verified"],
        ["2", "disputed"],
        ["1", "unsettled"],
        ["1", "pending"],
        ["2", "blocked"],
    ]
    assert browser.rows("#levels")[1::2] == [
        ["verified", "0", "3", "+3", ""],
        ["reported", "9", "6", "−3", ""],
    ]
    assert browser.texts("#measured .badge") == [
        "4 match",
        "3 slower",
        "1 inconclusive",
        "band of 5%",
    ]
    (device,) = browser.rows("#devices")
    assert dict(zip(browser.texts("#devices th")[2:-2], device[2:-2], strict=True)) == {
        "match": "4",
        "slower": "2",
        "incorrect": "1",
        "inconclusive": "1",
        "failed": "1",
        "stopped counting": "1",
    }
    assert device[0] == "NVIDIA B200 b200, slot 0 unchecked"
    assert "of a budget of 3 h 10 min" in browser.texts("#time p")[0]
    outcomes = "SELECT outcome, count(*)::text FROM reprise.attempts GROUP BY 1 ORDER BY 1"
    assert sorted((row[0], row[1]) for row in browser.rows("#time")) == mixed.sql(outcomes)
    content = content_of(path)
    assert sum(row["seconds"] for row in content["time"]) == pytest.approx(
        content["campaign"]["spent_seconds"], abs=0.01
    )
    assert browser.rows("#busy") == [
        ["making inputs", "5 min 0 s", "75%", ""],
        ["flushing", "1 min 30 s", "23%", ""],
        ["samples", "10.0 s", "3%", ""],
    ]
    assert browser.texts("#idle p")[0].startswith("Slots stood idle for ")
    assert browser.texts("#blocked dt") == ["2 records no_package", "1 record no_source"]
    assert browser.texts("#blocked code")[0] == "reprise package add PATH"
    assert browser.requests() == [path.as_uri()]


def test_marks_lie_in_the_band_only_when_they_are_near_the_claim(mixed, browser):
    browser.open(write(mixed))

    def heights(selector):
        (box,) = browser.each(f"figure {selector}", "node.getBoundingClientRect().toJSON()")
        return box["top"], box["bottom"]

    top, bottom = heights("rect.band")
    assert top < statistics.mean(heights(".match")) < bottom
    assert heights(".slower:not(.hollow)")[1] < top
    assert heights(".slower.hollow")[1] < top


def test_list_is_searched_sorted_and_opened_by_keyboard(mixed, browser):
    browser.open(write(mixed))
    assert names(browser)[:3] == [SHOWN, "slow", "broken"]

    browser.click("#records th:nth-child(7) button")
    assert names(browser)[:4] == ["noisy", "voided", "honest", "slow"]
    browser.click("#records th:nth-child(7) button")
    assert names(browser)[:4] == ["slow", "honest", "voided", "noisy"]
    browser.click('#blocked a[href$="no_source"]')
    assert names(browser) == ["closed"]
    browser.click('.tiles a[href$="target"]')
    assert names(browser) == ["honest", "voided", "noisy"]

    browser.press("/")
    browser.type("b200 HONEST")
    assert [row[1:] for row in browser.rows("#records")] == [
        ["verified", "reported → verified", "match", "7.26 µs", "7.40 µs", "+1.9%"]
    ]
    for _ in range(9):  # The filter, and seven headings.
        browser.press("Tab")
    browser.press("Enter")
    browser.wait_until_shown("#detail")
    assert browser.texts("#detail h2:focus") == ["honest"]
    assert [row[:2] for row in browser.rows(".cases")] == [
        ["N=64", "3.70 µs"],
        ["N=256", "14.8 µs"],
    ]

    browser.press("Escape")
    browser.wait_until_shown("#overview")
    assert browser.texts("a:focus") == ["honest"]
    browser.press("/")
    browser.type("nothing-like-it")
    assert browser.texts("[role=status]") == ["No record matches."]
    assert browser.complaints() == []


def test_reruns_that_do_not_count_say_so(mixed, browser):
    path = write(mixed)
    browser.open(path, link_to(mixed, "voided"))
    assert [row[1] for row in browser.rows("#reruns")] == [
        "slower does not count: an operator voided it",
        "match confirming",
        "match confirming",
    ]
    assert browser.each("#reruns .plot .mark", "node.matches('.hollow')") == [True, False, False]
    assert MARKUP in browser.texts(".notice")[0]

    browser.open(path, link_to(mixed, "noisy"))
    assert browser.rows("#reruns")[0][1] == "inconclusive does not count"


def test_later_campaign_shows_the_reruns_behind_a_level_but_not_as_its_own(mixed, browser):
    mixed.cli("enqueue", "later", "--record", "honest", "--record", "closed")
    path = write(mixed, "later")
    browser.open(path)
    assert browser.texts(".answer h2") == ["1 of 1 record that could run is verified"]
    assert browser.texts(".answer p")[0].startswith("1 other record was blocked. No level has")
    assert browser.texts("#devices") == []

    browser.open(path, link_to(mixed, "honest"))
    assert browser.texts("#reruns .name small") == ["from the campaign mixed"]
    link = link_to(mixed, "closed")
    browser.open(path, link)
    assert f"--for {link[-12:]} --vouch" in browser.texts("#causes code")[0]
    browser.open(path, link_to(mixed, "slow"))
    assert browser.texts("#detail h2") == ["The link names 0 records of this campaign"]


def test_hostile_text_stays_text(mixed, browser):
    # The commands refuse such names, which the page must not rely on.
    mixed.sql("UPDATE reprise_data.campaign SET name = %s", HOSTILE)
    mixed.sql("UPDATE reprise_data.worker SET name = %s", HOSTILE)
    path = write(mixed, HOSTILE)
    browser.open(path, link_to(mixed, "wrong"))

    assert browser.texts("h1") == [f"Reprise campaign {SHOWN}"]
    assert browser.texts("#detail h2")[0] == SHOWN
    assert SHOWN in browser.rows("#reruns")[0][0]
    assert "</script><img src=x onerror=alert(1)>" in browser.texts("#detail pre")[0]
    assert browser.evaluate("document.title").startswith("</script><img src=x")
    assert browser.each("img, script", "node.tagName") == ["SCRIPT", "SCRIPT"]
    assert browser.requests() == [path.as_uri()]
    assert "\x1b" not in path.read_text()
    assert "<img" not in path.read_text()


def test_policy_stops_a_script_that_is_not_the_reports_own(mixed, browser):
    path = write(mixed)
    path.write_text(path.read_text().replace("</body>", "<script>window.ran = 1</script></body>"))
    browser.navigate(path.as_uri())

    assert browser.evaluate("window.ran") is None
    assert "Content Security Policy" in str(browser.complaints())
    assert browser.texts(".answer h2") == ["3 of 7 records that could run are verified"]


def test_page_fits_a_narrow_screen_and_follows_the_dark_scheme(mixed, browser):
    path = write(mixed)
    for fragment in ("", link_to(mixed, "wrong"), link_to(mixed, "voided")):
        browser.open(path, fragment, width=360, scheme="dark")
        assert browser.evaluate("document.documentElement.scrollWidth") <= 360

    def brightness(name):
        (colour,) = browser.each("body", f"getComputedStyle(node).{name}")
        return statistics.mean(map(int, re.findall(r"\d+", colour)))

    assert brightness("backgroundColor") < 50 < 200 < brightness("color")


def test_long_list_is_paged_on_screen_and_whole_in_print(site, browser, tmp_path):
    bundles = [bundle(f"record-{n}", software={"cudaToolkit": "12.8"}) for n in range(70)]
    site.cli("import", "-", input="\n".join(map(json.dumps, bundles)))
    site.cli("package", "add", package(tmp_path / "package"))
    site.start_coordinator()
    worker = site.pose("b200", locked_b200())
    site.cli("enqueue", "long", "--any-libraries")
    while site.column("SELECT pending FROM reprise.campaigns") != [0]:
        finish_job(worker, 10_000)
    browser.open(write(site, "long"))

    assert browser.texts("#measured .badge")[0] == "70 match"
    assert names(browser) == [f"record-{number}" for number in range(50)]
    browser.click(".pages button:last-child")
    assert browser.texts("[role=status]") == ["51 to 70 of 70 records"]

    browser.evaluate(
        "addEventListener('beforeprint',"
        " () => (window.printed = document.querySelectorAll('#records tbody tr').length))"
    )
    assert base64.b64decode(browser.call("Page.printToPDF")["data"]).startswith(b"%PDF")
    assert browser.evaluate("window.printed") == 70
    assert len(names(browser)) == 20

    browser.click("#records tbody a")
    browser.wait_until_shown("#detail")
    (difference,) = browser.texts(".notice")
    assert difference.endswith('cudaToolkit was "13.0", where the record has "12.8".')


def test_page_says_what_its_limits_leave_out(mixed, browser):
    path = write(mixed)
    content = content_of(path)
    (honest,) = [record for record in content["records"] if record["name"] == "honest"]
    far = {**honest["reruns"][0], "measured_ns": 10**6, "high_ns": 10**6}
    content["records"] = [{**honest, "reruns": [{**far, "slot": n % 17}]} for n in range(1001)]
    path.write_text(re.sub(CONTENT, lambda _: json.dumps(content), path.read_text()))
    browser.open(path)

    assert "stand at the edge" in browser.texts("figcaption")[0]
    assert sum(browser.each("#devices tbody tr", "node.checkVisibility()")) == 16
    browser.click("#devices button")
    assert sum(browser.each("#devices tbody tr", "node.checkVisibility()")) == 17
    browser.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert browser.texts("[role=status]") == ["1 to 1,000 of 1,001 records"]


def test_campaign_with_nothing_to_show_says_so(mixed, browser):
    mixed.cli("enqueue", "stuck", "--record", "elsewhere", "--record", "closed")
    drop = (
        "DELETE FROM reprise_data.campaign_record r USING reprise_data.campaign c"
        " WHERE c.id = r.campaign_id AND c.name = 'stuck'"
    )
    mixed.sql(f"{drop} AND outcome IS NULL")
    browser.open(write(mixed, "stuck"))
    assert browser.texts(".answer h2") == ["No record could run"]
    assert browser.each("section[id]", "node.id") == ["levels", "time", "blocked", "records"]

    mixed.sql(drop)
    browser.open(write(mixed, "stuck"))
    assert browser.texts("section") == ["This campaign has no records"]


def test_samples_are_summarised_and_a_damaged_envelope_costs_only_its_own(site, tmp_path):
    site.publish(bundle("record", sizes=(64,)))
    site.cli("package", "add", package(tmp_path / "package", sizes=(64,)))
    site.start_coordinator()
    worker = site.pose("b200", locked_b200())
    site.cli("enqueue", "c")
    trials = [[9_000 + 40 * i + shift for i in range(49)] + [50_000] for shift in (-30, 0, 90)]
    finish_job(worker, 0, cases=[{"index": 0, "trials": trials}])

    def rerun():
        return content_of(write(site, "c"))["records"][0]["reruns"][0]

    ((index, samples, value, *deviations),) = rerun()["cases"]
    pooled = sum(trials, [])
    medians = [statistics.median(trial) for trial in trials]
    cuts = statistics.quantiles(pooled, n=20, method="inclusive")
    assert (index, samples) == (0, 150)
    assert value == pytest.approx(statistics.geometric_mean(medians), abs=0.1)
    assert [value * (1 + parts / 10_000) for parts in deviations] == pytest.approx(
        [min(pooled), *(cuts[i] for i in (0, 4, 9, 14, 18)), max(pooled), *medians], abs=1
    )

    site.sql(
        "ALTER TABLE reprise_data.rerun DISABLE TRIGGER append_only;"
        " UPDATE reprise_data.rerun SET envelope = substr(envelope, 1, 100)"
    )
    damaged = rerun()
    assert (damaged["verdict"], "cases" in damaged) == ("match", False)
    assert "cannot decompress the packed envelope" in damaged["unreadable"]


def test_command_names_its_file_and_keeps_the_old_one_when_it_fails(mixed):
    summary = mixed.json("report", "mixed", cwd=mixed.folder)
    path = mixed.folder / "mixed.html"
    before = path.read_bytes()
    assert summary == {"campaign": "mixed", "file": path.name, "records": 9, "bytes": len(before)}
    assert (
        "3 of 7 records that could run are verified"
        in mixed.cli("report", "mixed", "--out", "-").stdout
    )

    for arguments, status, message in [
        (["mixd", "--out", path], 1, "there is no campaign mixd; did you mean mixed?"),
        (["mixed", "--out", mixed.folder], 1, "is not a plain file"),
        (["mixed", "--out", mixed.folder / "absent/x.html"], 1, "cannot write into the folder"),
        (["mixed", "--out", "-", "--json"], 2, "both want standard output"),
    ]:
        assert message in mixed.cli("report", *arguments, status=status).stderr
    assert path.read_bytes() == before
