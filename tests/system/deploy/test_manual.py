"""The manual is short, its links and paths lead somewhere, and each folder explains itself."""

import os
import re
from pathlib import Path

from harness import ROOT

WORDS_MAX = 10_000
FILES_MAX = 33  # About 30.
TOPS = ("cmake", "common", "coordinator", "deploy", "proto", "tests", "worker")
# These hold packages and data that a program takes whole. The README above each describes it.
NOT_SOURCE = (
    "deploy/dashboards/*",
    "deploy/examples/*",
    "tests/cases/*",
    "tests/cheats/*",
    "tests/fuzz/corpus",
    "tests/gpu/*",
    "tests/standin/libraries",
    "tests/system/support/machine",
    "worker/control/native",
    "worker/control/python",
    "worker/native/include",
)


def source_folders():
    """Maps each folder to the names of its files."""
    skipped = {path for pattern in NOT_SOURCE for path in ROOT.glob(pattern)}
    found = {}
    for top in TOPS:
        for folder, below, files in os.walk(ROOT / top):
            below[:] = [name for name in below if Path(folder, name) not in skipped]
            below[:] = [name for name in below if not name.startswith((".", "__pycache__"))]
            if files:
                found[Path(folder)] = set(files)
    return found


FOLDERS = source_folders()
READMES = [folder / "README.md" for folder, files in FOLDERS.items() if "README.md" in files]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *READMES]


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


def test_the_manual_can_be_read_through():
    assert sum(len(page.read_text().split()) for page in ROOT.glob("docs/*.md")) <= WORDS_MAX


def test_the_readme_lists_every_page():
    links = set(re.findall(r"\]\((docs/[^)#]+)", (ROOT / "README.md").read_text()))
    assert {str(page.relative_to(ROOT)) for page in ROOT.glob("docs/**/*.md")} - links == set()


def test_every_source_folder_says_what_lives_there():
    assert ROOT / "worker/sandbox/warden" in FOLDERS
    assert [folder for folder, files in FOLDERS.items() if "README.md" not in files] == []


def test_every_source_folder_can_be_taken_in_at_a_glance():
    sizes = {folder: len(files - {"README.md"}) for folder, files in FOLDERS.items()}
    assert {folder: size for folder, size in sizes.items() if size > FILES_MAX} == {}


def test_the_tours_of_the_code_find_each_function_in_its_file():
    stops = re.findall(r"`(\w+)\(\)`\s+in\s+`([\w./]+)`", prose(ROOT / "docs/contributing.md"))

    def has(name, path):
        file = ROOT / path if (ROOT / path).exists() else ROOT / "coordinator" / path
        return re.search(rf"^\w.*\b{name}\(", file.read_text(), re.M)

    assert len(stops) > 20
    assert [stop for stop in stops if not has(*stop)] == []
