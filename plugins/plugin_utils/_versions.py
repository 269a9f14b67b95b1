"""Versions of Kubernetes and etcd."""

from __future__ import annotations

import re
from typing import NamedTuple


class Version(NamedTuple):
    major: int
    minor: int
    patch: int

    @classmethod
    def parse(cls, text: str) -> Version:
        """With or without the `v`. A suffix such as `-0` or `+vendor` is left out."""
        found = re.match(r"v?(\d+)\.(\d+)\.(\d+)(?![\d.])", text)
        if not found:
            raise ValueError(f"{text!r} is no version with three numbers")
        return cls(*map(int, found.groups()))

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}"
