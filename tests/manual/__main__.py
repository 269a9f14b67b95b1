"""Rewrite docs/reference.md, and the manual's sample output: `python -m tests.manual`."""

from . import reference, sample

reference.PAGE.write_text(reference.text())
for page in sample.PAGES:
    page.write_text(sample.text(page))
