"""Rewrite docs/reference.md, and the plan in the README: `python -m tests.manual`."""

from . import reference, sample

for page in (reference, sample):
    page.PAGE.write_text(page.text())
