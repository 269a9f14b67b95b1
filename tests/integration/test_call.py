"""The module that carries the roles' calls, run as Ansible runs it: a script on Python's standard input."""

import json
import shutil
import subprocess
import sys

import pytest

from plugins.action._call import arguments_for, code_of
from plugins.module_utils._contract import operations as ops
from tests.lab.shell import REPOSITORY

SCRIPT = (REPOSITORY / "plugins/modules/_call.py").read_text()
REAL = code_of(REPOSITORY / "plugins/module_utils")


@pytest.fixture
def launch(tmp_path):
    def run(code, call=None, **from_ansible):
        arguments = json.dumps({**arguments_for(call or {}, code), **from_ansible})
        script = SCRIPT.replace("<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>", arguments)
        done = subprocess.run([sys.executable], input=script, capture_output=True, text=True, cwd=tmp_path)
        assert not done.stderr, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture
def saying(tmp_path_factory):
    """Code that gives its word and the call back."""

    def make(word):
        directory = tmp_path_factory.mktemp("code")
        (directory / "deep").mkdir()
        (directory / "deep/word.py").write_text(f"WORD = {word!r}")
        (directory / "_dispatch.py").write_text(
            "from .deep.word import WORD\ndef perform(**call): return {'word': WORD, **call}"
        )
        return code_of(directory)

    return make


def test_text_arrives_as_it_was_written(launch, saying):
    text = "\"\"\" ''' \\ \\n \n é {{ 1 }} syslog.LOG_USER <<ANSIBLE_VERSION>>"
    assert launch(saying("one"), {"text": text})["text"] == text


@pytest.mark.parametrize(("no_log", "facility"), [(False, "LOG_LOCAL0"), (True, None)])
def test_ansibles_settings_for_the_syslog_hold(launch, saying, no_log, facility):
    result = launch(saying("one"), _ansible_no_log=no_log, _ansible_syslog_facility="LOG_LOCAL0")
    assert result["facility"] == facility


def test_nothing_is_imported_from_the_login_directory(launch, saying, tmp_path):
    for name in ("json", "__future__", "contextlib", "typing"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('imported from the login directory')")
    assert launch(saying("one"))["word"] == "one"


def call(operation, check_mode=False):
    return {
        "name": type(operation).__name__,
        "fields": vars(operation),
        "run_id": None,
        "check_mode": check_mode,
    }


def test_check_mode_leaves_a_change_out(launch):
    assert launch(REAL, call(ops.Clean(True, 1), check_mode=True))["skipped"]


def test_an_error_is_a_result_that_quotes_no_secret(launch, tmp_path):
    code = shutil.copytree(REPOSITORY / "plugins/module_utils", tmp_path / "code")
    (code / "_upgrade/foresight.py").write_text("raise KeyError('hunter2')")
    foresee = ops.Foresee("1.33.4", {}, [], {"urls": {"kubeadm": "hunter2"}, "repository": ""})
    result = launch(code_of(code), call(foresee))
    assert result["failed"] and "KeyError: '********'" in result["msg"]
    assert "in perform" in result["exception"] and "hunter2" not in json.dumps(result)
