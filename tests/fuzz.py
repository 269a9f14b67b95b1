"""What the parsers' property tests share. FUZZ_EXAMPLES asks for more inputs, and new ones each time."""

from __future__ import annotations

import os

from hypothesis import HealthCheck, settings, strategies as st

_EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 0))

fuzz = settings(
    max_examples=_EXAMPLES or 60,
    derandomize=not _EXAMPLES,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)


def pieced(*pieces: str, most: int = 12) -> st.SearchStrategy[str]:
    """Text of a format's own tokens, which gets further into a parser than random characters do."""
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


@st.composite
def damaged(draw: st.DrawFn, data: bytes) -> bytes:
    """With a few bytes replaced, inserted or removed."""
    result = bytearray(data)
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(result)))
        result[at : at + draw(st.integers(0, 2))] = draw(st.binary(max_size=2))
    return bytes(result)
