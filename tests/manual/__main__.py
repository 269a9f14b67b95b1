"""Rewrite docs/reference.md: `python -m tests.manual`."""

from . import reference

reference.PAGE.write_text(reference.text())
