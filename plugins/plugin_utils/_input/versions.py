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

    @classmethod
    def of(cls, text: object) -> Version | None:
        """For what others have written, such as an image's tag or a virtual kubelet's version."""
        try:
            return cls.parse(str(text))
        except ValueError:
            return None

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}"
