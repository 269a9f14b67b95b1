"""The manual names every variable and no other, its reference is current, and its links lead somewhere."""

import re

import pytest

from plugins.plugin_utils._conditions.output import metrics
from plugins.plugin_utils._input.inventory import HOST_VARIABLES
from plugins.plugin_utils._input.settings import PREFIX, VARIABLES
from tests.lab.shell import REPOSITORY
from tests.manual import reference, sample

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/**/*.md"))]
SETTABLE = {*VARIABLES, *(n for names in HOST_VARIABLES.values() for n in names if n.startswith(PREFIX))}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def _names(text):
    return set(re.findall(rf"\b{PREFIX}\w+", text))


def _prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def _anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", _prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_what_is_generated_is_current():
    assert reference.PAGE.read_text() == reference.text(), "Run `python -m tests.manual`."
    for page in sample.PAGES:
        assert "<!-- sample:" in page.read_text()
        assert page.read_text() == sample.text(page), "Run `python -m tests.manual`."


def test_every_variable_is_documented():
    assert SETTABLE - _names(reference.PAGE.read_text()) == set()


@each_page
def test_no_unknown_variable_is_named(page):
    groups_and_facts = {"quorate_remove", "quorate_spare", "quorate_hook", "quorate_request"}
    assert _names(page.read_text()) - SETTABLE - groups_and_facts - _names(metrics([], {}, 0)) == set()


@each_page
def test_relative_links_resolve(page):
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", _prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in _anchors(target), link
