"""The manual's links, pictures and mentions of source files all lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def links(page):
    """Yield the file and the anchor of each link that stays in the project."""
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path if path else page).resolve(), anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    broken = [
        f"{file.name}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]

    assert broken == []


def test_every_page_and_picture_is_linked_to():
    linked = {file for page in PAGES for file, _ in links(page)}

    assert {*ROOT.glob("docs/*.md"), *ROOT.glob("docs/*.png")} - linked == set()


def test_every_source_file_that_is_named_exists():
    named = r"`((?:harweb|pipeline|recognition|devices|tests|docker|static)/[\w/]+\.\w+)`"
    files = {file for page in PAGES for file in re.findall(named, prose(page))}

    assert files
    assert [file for file in files if not (ROOT / file).exists()] == []
