"""The options that the public etcd modules share."""

from __future__ import annotations

import math
import os
from typing import Any, Mapping

from .._contract.errors import Refused
from .._system.https import Tls
from .._system.wait import Deadline
from . import urls
from .local import default_access

ACCESS_OPTIONS = {
    "endpoints": {"type": "list", "elements": "str"},
    "ca_cert": {"type": "path"},
    "client_cert": {"type": "path"},
    "client_key": {"type": "path", "no_log": False},
    "timeout": {"type": "float", "default": 60},
}
PEER_URLS_OPTION = {"peer_urls": {"type": "list", "elements": "str", "required": True}}

_FILES = ("ca_cert", "client_cert", "client_key")


def access(params: Mapping[str, Any]) -> tuple[list[str], Tls]:
    """The endpoints and certificates to use: as given, and the host's own for the rest."""
    endpoints, files = params["endpoints"], [params[option] for option in _FILES]
    if endpoints is None or None in files:
        own_endpoints, own = default_access()
        endpoints = own_endpoints if endpoints is None else endpoints
        files = [
            default if given is None else given for given, default in zip(files, (own.ca, own.cert, own.key))
        ]
    for option, path in zip(_FILES, files):
        if "-----BEGIN" in path:
            raise Refused(f"{option} takes the path of a file on this host, not its content.")
        if not (os.path.isfile(path) and os.access(path, os.R_OK)):
            raise Refused(
                f"{option}: {path!r} is no file that this user can read. Check the path, or use become."
            )
    return urls.checked("endpoints", endpoints), Tls(*files)


def deadline(params: Mapping[str, Any]) -> Deadline:
    if not 0 < (params["timeout"] or 0) < math.inf:
        raise Refused(f"timeout is {params['timeout']}. Give a number of seconds above zero.")
    return Deadline(params["timeout"])


def arguments(*own: Mapping[str, Any]) -> dict[str, Any]:
    """For AnsibleModule."""
    spec = {name: option for part in (ACCESS_OPTIONS, *own) for name, option in part.items()}
    return {"argument_spec": spec, "required_together": [_FILES[1:]], "supports_check_mode": True}
