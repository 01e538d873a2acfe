"""The manual's links and paths lead somewhere."""

import re

from harness import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("tests/*/README.md")]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def find_all(pattern):
    found = [(page, text) for page in PAGES for text in re.findall(pattern, prose(page))]
    assert found
    return found


def test_every_link_has_its_page_and_heading():
    links = find_all(r"\]\((?!https:)([^)]+)\)")
    assert [(page.name, link) for page, link in links if not leads_somewhere(page, link)] == []


def test_every_path_in_the_checkout_exists():
    paths = find_all(r"`((?:common|coordinator|deploy|proto|tests|worker)/[\w./-]+)")
    assert [(page.name, path) for page, path in paths if not (ROOT / path).exists()] == []
