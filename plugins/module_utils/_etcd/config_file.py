"""The YAML of etcd's --config-file, by the names of the flags. Pure."""

from __future__ import annotations

import json
import re
from typing import Any

from .._contract.errors import Refused
from .._contract.yaml import dump_yaml, load_yaml
from .._kubelet import comments

_TLS = re.compile(r"(peer-)?((client-)?(cert|key)-file|trusted-ca-file|client-cert-auth|auto-tls)")
_SECTIONS = {"": "client-transport-security", "peer-": "peer-transport-security"}
_LISTS = ("cipher-suites", "log-outputs")
# These are text, even where they look like a number.
_TEXTS = ("name", "auto-compaction-retention", "initial-cluster-token")


def settings(text: str, source: object) -> dict[str, str]:
    document = _load(text, source)
    for prefix, section in _SECTIONS.items():
        document.update({prefix + key: value for key, value in (document.pop(section, None) or {}).items()})
    return {str(name): _as_flag(value) for name, value in document.items() if value not in (None, "", [])}


def edit(text: str, source: object, name: str, value: str | None) -> str:
    """Comments stay with their entries."""
    document = place = _load(text, source)
    key, tls = name, _TLS.fullmatch(name)
    if tls:
        section, key = _SECTIONS[tls[1] or ""], tls[2]
        place = document[section] = document.get(section) or {}
    if value is None:
        place.pop(key, None)
    elif name in _LISTS:
        place[key] = value.split(",")
    else:
        is_text = name in _TEXTS or not re.fullmatch(r"true|false|0|[1-9][0-9]*", value)
        place[key] = value if is_text else json.loads(value)
    return comments.carry_over(text, dump_yaml(document))[0]


def _load(text: str, source: object) -> dict[str, Any]:
    document = load_yaml(text, source)
    if not isinstance(document, dict) or not all(
        isinstance(document.get(each) or {}, dict) for each in _SECTIONS.values()
    ):
        raise Refused(f"{source} is no configuration file of etcd. Repair it.")
    return document


def _as_flag(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
