import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._envfile import edit, parse


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A=1\n\n# B=2\n ; C=3\nnonsense\nD=", {"A": "1", "D": ""}),
        ("\ufeffA=1\r\nB=2\r\n", {"A": "1", "B": "2"}),
        ("  export A = 1  \n", {"A": "1"}),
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
        ("export A='1'\n", {"A": "2"}, 'export A="2"\n'),
        ("A=1\nB=2\nA=3\n", {"A": "4"}, "B=2\nA=4\n"),
        ("A=1\nB=2\nA=3\n", {"A": None, "C": None}, "B=2\n"),
        ("A=one,\\\ntwo\nB=2\n", {"A": "one"}, "A=one\nB=2\n"),
        ("A = '1'\nA = '2'", {"A": "2"}, "A = '1'\nA = '2'"),
        ("A=1", {"B": "two words"}, 'A=1\nB="two words"\n'),
        ("A=1\\\n", {"B": "2"}, "A=1\\\n\nB=2\n"),
    ],
)
def test_edit(text, changes, expected):
    assert edit(text, changes) == expected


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
