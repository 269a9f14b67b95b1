"""Reading values and the `quorate_` variables."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import pytest
from hypothesis import given, strategies as st

from plugins.plugin_utils._input import settings as _settings, values
from tests.fuzz import fuzz, pieced

Reader = Callable[[Any], Any]
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=4,
)
MOUNT = {"name": "a", "hostPath": "/a", "mountPath": "/a", "readOnly": True, "pathType": ""}
GOOD: list[tuple[Reader, list[tuple[Any, Any]]]] = [
    (values.text, [(" a ", "a"), (5, "5")]),
    (values.boolean, [(True, True), ("Yes", True), (" off", False), (0, False)]),
    (values.count, [(0, 0), (" 12 ", 12)]),
    (values.duration, [(0, 0), ("1.5", 1.5), ("1h 30M", 5400), ("30d", 2592000)]),
    (values.positive_duration, [("5m", 300)]),
    (values.absolute_path, [("/a/b/", "/a/b"), ("/", "/"), ("/a..b", "/a..b")]),
    (values.one_of("apt", "dnf"), [("APT", "apt")]),
    (values.names, [("a, b", ("a", "b")), ('["a", "b"]', ("a", "b")), ([" a"], ("a",)), ("[]", ())]),
    (values.names, [("a b", ("a", "b")), ("a\nb;c,", ("a", "b", "c")), ("'a b', c", ("a b", "c"))]),
    (values.password, [(" 0123 ", " 0123 ")]),
    (values.mapping, [('{"a": 1}', {"a": 1}), ({1: 2}, {"1": 2})]),
    (values.duration_or_all, [(" ALL", math.inf), ("2d", 172800)]),
    (values.versions, [("v1.33.4", ((1, 33, 4),)), ("[1.9.0, '1.10.0']", ((1, 9, 0), (1, 10, 0)))]),
    (values.batch, [(3, "3"), ("20 %", "20%"), ("100%", "100%")]),
    (values.percentage, [(0, 0), ("25 %", 25), ("100%", 100)]),
    (values.restore_source, [("survivor", "survivor"), ("a.quorate", "a.quorate"), ("/a/b/", "/a/b")]),
    (values.flags, [({"--v": 4, "a": False, "b": None}, {"v": ["4"], "a": ["false"], "b": []})]),
    (values.flags, [('{"a": ["x", 1], "b": ""}', {"a": ["x", "1"], "b": [""]})]),
    (values.mounts, [({"a": None}, {"a": None}), ({"a": {"hostPath": "/a/"}}, {"a": MOUNT})]),
    (values.files, [({"/a": "x", "/b": None, "/c": {"k": 1}}, {"/a": "x", "/b": None, "/c": '{"k": 1}'})]),
    (
        values.components,
        [("kubelet, Controller_Manager,etcd", ("etcd", "kube-controller-manager", "kubelet"))],
    ),
    (values.certificate_names, [("*.A.org, FD00:0::1, 10.0.0.1", ("*.a.org", "fd00::1", "10.0.0.1"))]),
]
BAD: list[tuple[Reader, list[Any]]] = [
    (values.text, [["a"], {}, True]),
    (values.boolean, ["maybe", 2]),
    (values.count, [-1, 1.5, True, "1e3"]),
    (values.duration, [-1, "5x", "m", "1m30", "nan", True, "1 30", "1 .5m"]),
    (values.positive_duration, [0, "0s"]),
    (values.absolute_path, ["a/b", "/a/../b", "~/a"]),
    (values.one_of("apt", "dnf"), ["zypper"]),
    (values.names, [1234, ["a", 1e10], ["a", " "], {"a": 1}]),
    (values.mapping, ["a=1", "[1]", ["a"], "[" * 2000]),
    (values.password, [83, 1.3, True, ["a"]]),
    (values.duration_or_all, ["every"]),
    (values.versions, [1.33, "1.33", "1.33.4-rc.1", "1.34.1,1.33.4", "1.33.4,v1.33.4"]),
    (values.batch, [0, "0%", "101%", 1.5, True, "1 0"]),
    (values.percentage, [101, -1, "half"]),
    (values.restore_source, ["latest", "/a/../b"]),
    (values.flags, ["--v=4", {"v=4": None}, {"--": 1}, {"a": {"b": 1}}]),
    (
        values.mounts,
        [{"A": None}, {"a": {}}, {"a": {"hostPath": "a"}}, {"a": {"hostPath": "/a", "path": "/b"}}],
    ),
    (values.mounts, [{"a": {"hostPath": "/a", "pathType": "Folder"}}]),
    (
        values.files,
        [{"a": "x"}, {"/etc/kubernetes/manifests/a": "x"}, {"/etc/kubernetes//./manifests/a": "x"}],
    ),
    (values.components, ["proxy", []]),
    (values.certificate_names, ["https://a", "a:6443", "10.0.0.256", "a..b"]),
]


@pytest.mark.parametrize(
    ("read", "value", "typed"), [(read, *pair) for read, pairs in GOOD for pair in pairs]
)
def test_a_good_value_is_made_typed(read: Reader, value: Any, typed: Any) -> None:
    assert read(value) == typed


@pytest.mark.parametrize(("read", "value"), [(read, value) for read, bad in BAD for value in bad])
def test_a_bad_value_is_answered_with_the_way_out(read: Reader, value: Any) -> None:
    with pytest.raises(ValueError, match=r"(^|; )(give|choose|name|put|write) |must be"):
        read(value)


def test_plain_strips_subclasses_at_every_depth() -> None:
    tagged, number = type("Tagged", (str,), {}), type("Number", (int,), {})
    ((key, items),) = values.plain({tagged("k"): (tagged("{{ x }}"), number(1), True, None)}).items()
    assert [key, *items] == ["k", "{{ x }}", 1, True, None]
    assert list(map(type, [key, *items])) == [str, str, int, bool, type(None)]


def test_null_and_empty_text_mean_the_default_but_zero_does_not() -> None:
    found = {
        "quorate_timeout": None,
        "quorate_backup_dir": "",
        "quorate_max_steps": 0,
        "quorate_lb_settle": 0,
    }
    assert _settings.read(found) == (_settings.Settings(max_steps=0, lb_settle=0), [])


def test_every_problem_is_named_and_no_structure_is_quoted() -> None:
    _, problems = _settings.read({"quorate_timeout": "soon", "quorate_install_urls": ["https://me:secret@x"]})
    assert [problem.partition(":")[0] for problem in problems] == [
        "quorate_timeout ('soon') will not do",
        "quorate_install_urls will not do",
    ]


@given(st.sampled_from(_settings.VARIABLES), ANYTHING)
def test_any_value_is_read_or_named_as_a_problem(name: str, value: Any) -> None:
    settings, problems = _settings.read({name: value})
    assert not problems or (settings == _settings.Settings() and problems[0].startswith(name))


def test_a_misspelt_variable_gets_a_suggestion() -> None:
    assert _settings.misspellings(
        ["quorate_max_step", "quorate_zzzzzzzzzzzz", "quorate_address", "other"]
    ) == [
        "There is no variable quorate_max_step. Did you mean quorate_max_steps?",
        "There is no variable quorate_zzzzzzzzzzzz. Rename it: that prefix is the collection's.",
    ]


@pytest.mark.parametrize("name", ["qourate_timeout", "quorat_timeout", "QUORATE_TIMEOUT", "quorate-timeout"])
def test_a_slip_in_the_prefix_gets_a_suggestion(name: str) -> None:
    assert _settings.misspellings([name]) == [f"There is no variable {name}. Did you mean quorate_timeout?"]


def test_other_peoples_variables_are_left_alone() -> None:
    theirs = ["vault_quorate_backup_password", "quorum_timeout", "corporate_files", "_quorate_x", "timeout"]
    assert _settings.misspellings(theirs) == []


def test_a_group_given_as_a_variable_is_named_as_one() -> None:
    assert "That is a group" in _settings.misspellings(["quorate_remove"])[0]


def test_neither_a_password_nor_text_that_was_meant_as_a_structure_is_quoted() -> None:
    _, problems = _settings.read(
        {"quorate_backup_password": 4711, "quorate_install_urls": "https://a:4711@b"}
    )
    assert len(problems) == 2 and "4711" not in "".join(problems)


@fuzz
@given(st.lists(st.integers(0, 999), min_size=4, max_size=4), st.sampled_from(["", " "]))
def test_a_duration_is_what_the_standard_library_makes_of_its_parts(parts: list[int], blank: str) -> None:
    text = blank.join(f"{amount}{blank}{unit}" for amount, unit in zip(parts, "dhms", strict=True))
    days, hours, minutes, seconds = parts
    assert values.duration(text) == timedelta(days, seconds, minutes=minutes, hours=hours).total_seconds()


@fuzz
@given(st.lists(st.text("ab1.-:*", min_size=1, max_size=5), max_size=4))
def test_a_list_is_the_same_however_it_is_typed(names: list[str]) -> None:
    spellings = (names, json.dumps(names), repr(names), ",".join(names), ", ".join(names), " ".join(names))
    assert {values.names(each) for each in spellings} == {tuple(names)}


NEARLY_VALUES = st.recursive(
    st.none() | st.integers() | pieced(*"1.sm%,/[]' \n\x1f", "1.33.4", "true", "\u0663", most=4),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["a", "/a", "hostPath", "readOnly", "pathType"]), inner, max_size=2)
    ),
    max_leaves=3,
)


@fuzz
@given(NEARLY_VALUES)
def test_every_problem_comes_with_the_way_out(value: Any) -> None:
    _, problems = _settings.read(dict.fromkeys(_settings.VARIABLES, value))
    assert [p for p in problems if not re.search(r"[:;] (give|choose|name|put|write) |must be", p)] == []
