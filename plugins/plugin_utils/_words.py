"""Putting things into words."""

from collections.abc import Iterable


def listing(names: Iterable[object], most: int = 8) -> str:
    """Such as `a, b and c`, or `a, b and 12 more`."""
    words = [str(name) for name in names]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def span(seconds: float) -> str:
    """In the largest unit of which it has two."""
    for size, unit in ((86400, "days"), (3600, "hours"), (60, "minutes")):
        if seconds >= 2 * size:
            return f"{seconds // size:.0f} {unit}"
    return f"{seconds:.0f} s"
