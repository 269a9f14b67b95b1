import subprocess

import pytest
from hypothesis import given, strategies as st

from plugins.module_utils._contract.errors import Refused
from plugins.module_utils._etcd import definition
from plugins.module_utils._system import units
from plugins.module_utils._system.envfile import edit, parse
from tests.fuzz import fuzz, pieced


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A=1\n\n# B=2\n ; C=3\nnonsense\nD=", {"A": "1", "D": ""}),
        ("\ufeffA=1\r\nB=2\r\n", {"A": "1", "B": "2"}),
        ("  A = 1  \n", {"A": "1"}),
        ("A=1\nexport A=2\n  export B = 'x\nC=3'\n", {"A": "1"}),
        ("export ETCD_NAME=a\nexport ETCDCTL_KEY=b\n", {"ETCDCTL_KEY": "b"}),
        ("A=1\nA=2\n", {"A": "2"}),
        ("A=m1=https://h:2380,m2=https://i:2380\n", {"A": "m1=https://h:2380,m2=https://i:2380"}),
        ('A="x \\"y\\" \\n"  \nB=\'$z \\\'\n', {"A": 'x "y" \\n', "B": "$z \\"}),
        ("A=it's # no comment\nB=o'clock\n", {"A": "it's # no comment", "B": "o'clock"}),
        ("A=one,\\\ntwo,\\\r\nthree\nB=2\n", {"A": "one,two,three", "B": "2"}),
        ('A="one\nB=two"\n', {"A": "one\nB=two"}),
    ],
)
def test_parse(text, expected):
    assert parse(text) == expected


@pytest.mark.parametrize(
    ("text", "changes", "expected"),
    [
        ("# A=0\nA=1\n\nB=2\n", {"A": "3"}, "# A=0\nA=3\n\nB=2\n"),
        ("\ufeffA=1\r\n", {"A": "2", "B": "3"}, "\ufeffA=2\r\nB=3\r\n"),
        ("export A='1'\n", {"A": "1"}, "export A='1'\nA=1\n"),
        ("A=1\nexport A=2\n", {"A": "2"}, "A=2\nexport A=2\n"),
        ("A=1\nB=2\nA=3\n", {"A": "4"}, "B=2\nA=4\n"),
        ("A=1\nB=2\nA=3\n", {"A": None, "C": None}, "B=2\n"),
        ("A=one,\\\ntwo\nB=2\n", {"A": "one"}, "A=one\nB=2\n"),
        ("A = '1'\nA = '2'", {"A": "2"}, "A = '1'\nA = '2'"),
        ("A=1", {"B": "two words"}, 'A=1\nB="two words"\n'),
        ("E_A=1\nexport E_B=2\n", {"E_B": "3", "E_C": "4"}, "E_A=1\nexport E_B=2\nE_B=3\nE_C=4\n"),
        ("export ETCDCTL_A=2\n", {"ETCDCTL_A": "3"}, "export ETCDCTL_A=3\n"),
        ("export ETCDCTL_A=2\n", {"ETCDCTL_B": "4"}, "export ETCDCTL_A=2\nexport ETCDCTL_B=4\n"),
        ("A=1\\\n", {"B": "2"}, "A=1\\\n\nB=2\n"),
    ],
)
def test_edit(text, changes, expected):
    assert edit(text, changes) == expected


@pytest.mark.parametrize(
    ("unit", "shell"),
    [
        ("", False),
        (units.ETCD_UNIT, False),
        ("EnvironmentFile=-/etc/etcd.env\nExecStart=/usr/local/bin/start-etcd", False),
        ("ExecStart=/usr/local/bin/start-etcd", True),
        (units.ETCD_UNIT + "[Service]\nEnvironmentFile=\n", True),
        (units.ETCD_UNIT.format(program="/bin/sh -c '. /etc/etcd.env; exec etcd'"), True),
    ],
)
def test_export_counts_only_where_the_unit_leaves_the_file_to_a_shell(tmp_path, monkeypatch, unit, shell):
    monkeypatch.setattr(units, "_DIRECTORIES", (tmp_path,))
    if unit:
        (tmp_path / "etcd.service").write_text(
            unit.replace("=-/etc", f"=-{tmp_path}").replace("=/etc", f"={tmp_path}")
        )
    text = "export E_A='1'\n"
    monkeypatch.setattr(definition, "ENV_FILE", tmp_path / "etcd.env")
    definition.ENV_FILE.write_text(text)
    found = definition.Definition()
    assert found.environment == ({"E_A": "1"} if shell else {})
    expected = 'export E_A="2"\nexport E_B=3\n' if shell else f"{text}E_A=2\nE_B=3\n"
    assert found.with_variables({"E_A": "2", "E_B": "3"}).changed == {definition.ENV_FILE: expected}


def test_a_key_that_would_not_read_back_is_rejected():
    with pytest.raises(ValueError, match="no name"):
        edit("", {"initial-cluster": "x"})


@given(st.dictionaries(st.sampled_from("ABC"), st.none() | st.text("ab =#'\"\\$`\n\r\té")))
def test_what_is_written_reads_back(changes):
    text = "# comment\nA=1\nexport B='2'\nA=3\nZ=kept"
    edited = edit(text, changes)
    assert parse(edited) == {
        key: value for key, value in {**parse(text), **changes}.items() if value is not None
    }
    assert edit(edited, changes) == edited


def test_an_open_quote_is_refused_since_systemd_would_swallow_the_rest():
    with pytest.raises(Refused, match=r"^/etc/etcd.env has a quote in line 2 that is never closed"):
        parse('A=1\nB="secret\nC=3\n', "/etc/etcd.env")


def test_a_comment_that_may_run_on_into_a_setting_is_refused():
    with pytest.raises(Refused, match="some versions of systemd skip line 3"):
        parse("A=1\n# B=2\\\nC=3\n")
    assert parse("# B=2,\\\n# 3\nC=3\n") == {"C": "3"}


def test_a_megabyte_of_blanks_is_read():
    value = f"a{' ' * (1 << 20)}b"
    assert parse(f"A={value} \n") == {"A": value}


# The spellings on which systemd and the shell agree.
VALUES = st.one_of(
    pieced("a", "=", "#", ",", "\\ ", "\\\\", "\\\n", "\\'", "é", most=5),
    pieced("a", " ", "#", "$", "\\", '"', "\n", most=5).map("'{}'".format),
    pieced("a", " ", "#", "\\$", "\\\\", '\\"', "\\n", "\\\n", "'", "\n", most=5).map('"{}"'.format),
)
LINES = st.sampled_from(["", "# A=0", "  # it's"]) | st.builds(
    "{}{}={}{}".format,
    st.sampled_from(["", "  ", "export "]),
    st.sampled_from("ABC"),
    VALUES,
    st.sampled_from(["", " \t"]),
)


@fuzz
@given(st.lists(LINES, max_size=5))
def test_a_shell_reads_the_same(lines):
    text = "".join(f"{line}\n" for line in lines)
    script = text + 'printf "%s\\0" "${A-unset}" "${B-unset}" "${C-unset}"'
    shown = subprocess.run(["/bin/sh"], input=script.encode(), env={}, capture_output=True, check=True).stdout
    assert [parse(text, shell=True).get(key, "unset") for key in "ABC"] == shown.decode().split("\0")[:3]


@fuzz
@given(
    pieced("A=", "B=", "export ", "a", " ", "#", "'", '"', "\\", "\n", "\r\n", "\ufeff"),
    st.dictionaries(st.sampled_from("ABC"), st.none() | st.sampled_from(["", "x", "'", "a b"])),
)
def test_any_text_is_refused_or_edited_in_nothing_but_what_was_asked(text, changes):
    try:
        before = parse(text)
    except Refused as refusal:
        assert "never closed" in str(refusal) or "ends in a backslash" in str(refusal)
        return
    expected = {key: value for key, value in {**before, **changes}.items() if value is not None}
    assert parse(edit(text, changes)) == expected
    assert edit(text, {}) == text
