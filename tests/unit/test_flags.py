"""Command lines and Go's durations, however they are spelt."""

import pytest
from hypothesis import given, strategies as st

from plugins.module_utils._contract import flags as _flags
from tests.fuzz import fuzz, pieced

NAMES = st.sampled_from(["v", "a-b", "etcd-servers"])
APART = st.sampled_from(["", "x", "a=b", "a, b", "-", "-1", "-.5"])
UNITS = {"h": 3600, "m": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "\u00b5s": 1e-6, "ns": 1e-9}


@st.composite
def flags(draw):
    """A name, its value, and the items that spell them."""
    name, value, dashes = draw(NAMES), draw(APART), draw(st.sampled_from(["-", "--"]))
    return draw(
        st.sampled_from(
            [
                (name, value, [f"{dashes}{name}={value}"]),
                (name, value, [dashes + name, value]),
                (name, "--x", [f"{dashes}{name}=--x"]),
                (name, "true", [dashes + name]),
            ]
        )
    )


@fuzz
@given(st.lists(flags(), max_size=6), st.dictionaries(NAMES, st.lists(APART, max_size=2)))
def test_the_spelling_changes_neither_what_is_read_nor_what_an_edit_gives(spelt, changes):
    argv = ["etcd", *(item for _, _, items in spelt for item in items)]
    clean = ["etcd", *(f"--{name}={value}" for name, value, _ in spelt)]
    assert _flags.parse(argv) == {name: [v for n, v, _ in spelt if n == name] for name, _, _ in spelt}
    assert _flags.parse(_flags.edit(argv, changes)) == _flags.parse(_flags.edit(clean, changes))


@fuzz
@given(st.lists(pieced("-", "--", "=", "a", "1", " ", "\n", most=4), max_size=6))
def test_a_new_flag_leaves_any_command_line_as_it_was(argv):
    edited = _flags.edit(argv, {"new": "x"})
    assert edited == [*argv, "--new=x"]
    assert _flags.parse(edited) == {**_flags.parse(argv), "new": ["x"]}


def test_a_dash_and_a_negative_number_are_values():
    argv = ["kube-apiserver", "--audit-log-path", "-", "--limit", "-1", "--profiling", "-v", "2"]
    assert _flags.parse(argv) == {"audit-log-path": ["-"], "limit": ["-1"], "profiling": ["true"], "v": ["2"]}
    assert _flags.edit(argv, {"audit-log-path": None, "limit": "5"})[:3] == [argv[0], "--limit=5", argv[5]]


@fuzz
@given(st.lists(st.tuples(st.sampled_from(["0", "15", "1.5", ".5", "2.", "010"]), st.sampled_from([*UNITS]))))
def test_a_duration_is_the_sum_of_its_parts(parts):
    expected = sum(float(number) * UNITS[unit] for number, unit in parts)
    assert _flags.seconds("".join(map("".join, parts))) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "seconds"), [("1m30s", 90), (".5s", 0.5), ("2.s", 2), ("-5s", 0), ("0", 0), ("", 0), ("soon", 0)]
)
def test_a_duration(text, seconds):
    assert _flags.seconds(text) == seconds


@pytest.mark.parametrize("given", [{"emulated-version": 1.30}, {"any": 1.10}, {"any": ["a", 1.10]}])
def test_a_number_that_may_have_lost_a_zero_is_not_passed_on(given):
    with pytest.raises(ValueError, match=f"{next(iter(given))} in quotes"):
        _flags.from_user(given)


def test_one_flag_under_two_spellings_is_not_halved():
    with pytest.raises(ValueError, match="give v once"):
        _flags.from_user({"v": 1, "--v": 2})
