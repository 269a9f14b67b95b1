"""Putting things into words."""

from collections.abc import Iterable


def listing(names: Iterable[object], most: int = 8) -> str:
    """Such as `a, b and c`, or `a, b and 12 more`."""
    words = [str(name) for name in names]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))
