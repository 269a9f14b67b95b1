"""What etcd.service starts etcd with, and how to change each setting where it is made.

A --config-file counts alone. Otherwise flags come before variables, and environment files before the unit.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import Mapping, Sequence

from .._contract import flags as _flags
from .._contract.errors import Refused
from .._system import envfile, unit_syntax, units
from .._system.files import read_text
from . import config_file

ENV_FILE = Path("/etc/etcd.env")
# It marks a member as out of service, as on a joining node. It holds what ENV_FILE did, if anything.
PARKED_ENV = ENV_FILE.with_name("etcd.env.quorate-parked")
_REFERENCE = re.compile(r"\$(?:\$|\{(\w+)\}|(\w+))")


def variable(flag: str) -> str:
    return "ETCD_" + flag.upper().replace("-", "_")


def settings_of(environment: Mapping[str, str], argv: Sequence[str]) -> dict[str, str]:
    """By flag name."""
    given = {
        key[5:].lower().replace("_", "-"): value
        for key, value in environment.items()
        if key.startswith("ETCD_")
    }
    return {**given, **{name: values[-1] for name, values in _flags.parse(argv).items()}}


def is_parked() -> bool:
    return PARKED_ENV.exists() and not ENV_FILE.exists()


class Definition:
    """`changed` holds texts that stand in for those on the disk."""

    def __init__(self, changed: Mapping[Path, str] | None = None) -> None:
        self.changed = dict(changed or {})
        self._units = {path: self.changed.get(path, text) for path, text in units.files_of("etcd").items()}
        self._commands = unit_syntax.in_force(self._units, "ExecStart")[-1:]
        command = self._words("ExecStart")[-1:] or [[]]
        self._program, self._arguments = _unwrapped(command[0])
        self._env_files: dict[Path, str] = {}
        self._origins: dict[str, Path] = {}
        self.environment: dict[str, str] = {}
        self._read_environment()
        argv = [part for word in self._arguments for part in self._expanded(word)]
        self._flags = _flags.parse(argv)
        self.settings = settings_of(self.environment, argv)
        self._config = Path(self.settings["config-file"]) if self.settings.get("config-file") else None
        if self._config:
            self.settings = config_file.settings(self._text(self._config), self._config)

    @property
    def has_flags(self) -> bool:
        return bool(self._flags) and not self._config

    @property
    def user(self) -> str:
        return next((words[0] for words in reversed(self._words("User"))), "root")

    @property
    def files(self) -> dict[Path, str]:
        """All that make this member what it is. A unit that only reads ENV_FILE is the same everywhere."""
        files = {**self._env_files, **({self._config: self._text(self._config)} if self._config else {})}
        places = {path for name, path in self._origins.items() if name.startswith("ETCD_")} | set(files)
        return files if places <= {ENV_FILE, PARKED_ENV} and not self._flags else {**self._units, **files}

    def with_settings(self, changes: Mapping[str, str | None]) -> Definition:
        """None removes one. The result is read back, so an edit that would mean something else is refused."""
        edited = self
        for name, value in changes.items():
            if edited.settings.get(name) != value:
                expected = {
                    key: each for key, each in {**edited.settings, name: value}.items() if each is not None
                }
                edited = Definition({**edited.changed, **edited._with_setting(name, value)})
                if edited.settings != expected:
                    files = ", ".join(map(str, self.files))
                    raise Refused(
                        f"etcd's {name} cannot be changed in the way that it is written in {files}. "
                        "Set it once, as a plain flag or variable."
                    )
        return edited

    def with_variables(self, changes: Mapping[str, str]) -> Definition:
        edited = self
        for name, value in changes.items():
            if edited.environment.get(name) != value:
                edited = Definition({**edited.changed, **edited._with_variable(name, value)})
        return edited

    def _read_environment(self) -> None:
        for path, directive in unit_syntax.in_force(self._units, "Environment"):
            for word in unit_syntax.words(directive[1], path):
                name, _equals, value = unit_syntax.with_specifiers(word, "etcd").partition("=")
                self.environment[name], self._origins[name] = value, path
        listed = [Path(words[0].lstrip("-")) for words in self._words("EnvironmentFile")]
        sourced = any(
            re.search(r"(\.|\bsource)[ \t]+/etc/etcd\.env\b", each[1]) for _path, each in self._commands
        )
        # A host without a unit gets ours. Behind a wrapper, only that is left to read the file.
        unlisted = ENV_FILE not in listed and (sourced or self._program != "etcd")
        self._shell = bool(self._commands) and (sourced or unlisted)
        for path in (*listed, *[ENV_FILE] * unlisted):
            path = PARKED_ENV if path == ENV_FILE and is_parked() else path
            text = self._text(path) if path.exists() else ""
            if text or (path.exists() and path != PARKED_ENV):
                self._env_files[path], found = text, envfile.parse(text, path, shell=self._shell)
                self.environment.update(found)
                self._origins.update(dict.fromkeys(found, path))

    def _with_setting(self, name: str, value: str | None) -> dict[Path, str]:
        if self._config:
            return {self._config: config_file.edit(self._text(self._config), self._config, name, value)}
        written = _flags.parse(self._arguments)
        reference = _REFERENCE.fullmatch(_flags.last(written, name))
        if reference and value is not None:
            return self._with_variable(reference[1] or reference[2], value)
        for word in self._arguments if name not in written else ():
            held = self.environment.get(word[1:], "").split() if word.startswith("$") else []
            if name in _flags.parse(held):
                return self._with_variable(word[1:], " ".join(_flags.edit(held, {name: value})))
        mostly_flags = 2 * len(written) > len(self.settings) and variable(name) not in self.environment
        for path, command in self._commands if name in written or mostly_flags else ():
            return {path: unit_syntax.with_flag(command, name, value)}
        return self._with_variable(variable(name), value)

    def _with_variable(self, name: str, value: str | None) -> dict[Path, str]:
        """A new one goes where most of the others are."""
        ours = [path for key, path in self._origins.items() if key.startswith("ETCD_")]
        path = self._origins.get(name) or max([*self._env_files, *self._units], key=ours.count)
        if path in self._env_files:
            return {path: envfile.edit(self._env_files[path], {name: value}, shell=self._shell)}
        return {path: unit_syntax.with_variable(self._units[path], name, value, path)}

    def _words(self, key: str) -> list[list[str]]:
        return [
            [unit_syntax.with_specifiers(word, "etcd") for word in unit_syntax.words(each[1], path)]
            for path, each in unit_syntax.in_force(self._units, key)
        ]

    def _expanded(self, word: str) -> list[str]:
        """`$NAME` on its own stands for several words."""
        text = _REFERENCE.sub(lambda m: "$" if m[0] == "$$" else self.environment.get(m[1] or m[2], ""), word)
        return text.split() if re.fullmatch(r"\$\w+", word) else [text]

    def _text(self, path: Path) -> str:
        return self.changed[path] if path in self.changed else read_text(path)


def _unwrapped(command: Sequence[str]) -> tuple[str, list[str]]:
    """The program's name and its arguments, also from within `sh -c` or behind `env`."""
    if list(command[1:2]) == ["-c"]:
        command = unit_syntax.words(" ".join(command[2:3]), "etcd.service")
    for position, word in enumerate(command):
        if word.lstrip("-@:+!").rpartition("/")[2] == "etcd" and "=" not in word:
            return "etcd", list(command[position + 1 :])
    return "", []
