"""The mistakes that a hand edit can leave in those parts of a pod that we read. Pure."""

from __future__ import annotations

import re
from typing import Any, Iterator, Mapping

PROBES = ("readinessProbe", "livenessProbe", "startupProbe")

# A shape is a type, a tuple of types, a list of one shape, or shapes by key. A key with ! is required.
_NAMED = {"name!": str}
_POD = {
    "metadata": {"annotations": {}},
    "spec!": {
        "terminationGracePeriodSeconds": int,
        "containers!": [_NAMED],
        "volumes": [{**_NAMED, "hostPath": {"path!": str, "type": str}}],
    },
}
_CONTAINER = {
    "image": str,
    "command": [(str, int)],
    "args": [(str, int)],
    "env": [{**_NAMED, "value": (str, int)}],
    "ports": [{"name": str, "containerPort!": int}],
    "volumeMounts": [{**_NAMED, "mountPath!": str}],
    **{kind: {"httpGet": {"port!": (str, int), "host": str, "path": str}} for kind in PROBES},
}


def pod_mistakes(pod: Any) -> Iterator[str]:
    return _misfits(pod, _POD, "")


def container_mistakes(container: Mapping[str, Any]) -> Iterator[str]:
    """None quotes a value, which may be a secret."""
    misfits = list(_misfits(container, _CONTAINER, ""))
    yield from misfits or (*_unknown_ports(container), *_hidden_flags(container))


def _misfits(value: Any, shape: Any, place: str) -> Iterator[str]:
    if isinstance(shape, dict):
        if not isinstance(value, dict):
            yield f"{place or 'the document'} must be a mapping"
            return
        for marked, inner in shape.items():
            key = marked.rstrip("!")
            within = f"{place}.{key}" if place else key
            if value.get(key) is not None:
                yield from _misfits(value[key], inner, within)
            elif marked != key:
                yield f"{within} is missing"
    elif isinstance(shape, list):
        if not isinstance(value, list):
            yield f"{place} must be a list"
            return
        for index, item in enumerate(value):
            yield from _misfits(item, shape[0], f"{place}[{index}]")
    elif isinstance(value, bool) or not isinstance(value, shape):
        yield f"{place} must be {'a whole number' if shape is int else 'text, in quotes'}"


def _unknown_ports(container: Mapping[str, Any]) -> Iterator[str]:
    names = [port.get("name") for port in container.get("ports") or ()]
    for kind in PROBES:
        port = ((container.get(kind) or {}).get("httpGet") or {}).get("port")
        if isinstance(port, str) and port not in names and not re.fullmatch(r"[0-9]{1,5}", port):
            yield f"{kind}.httpGet.port must be a number, or the name of one of its ports"


def _hidden_flags(container: Mapping[str, Any]) -> Iterator[str]:
    argv = [str(item) for key in ("command", "args") for item in container.get(key) or ()]
    if argv and re.fullmatch(r"(ba|da|a)?sh", argv[0].rpartition("/")[2]):
        yield "command must name the program itself, since a shell hides its flags"
    for item in argv:
        joined = re.match(r"(--[\w-]+)\s", item)
        if joined:
            yield f"{joined[1]} has a space behind it, and must be written {joined[1]}=VALUE"
