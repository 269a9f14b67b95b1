"""What remediation has tried, kept in the cluster so that it holds across runs and controllers."""

from __future__ import annotations

import json
from typing import Any

from .._contract import operations as ops
from .._contract.errors import Refused
from .client import Kube

_CONFIGMAPS, _NAME, _KEY = "/api/v1/namespaces/kube-system/configmaps", "quorate-remediation", "record.json"
_FORMAT = 1


def read(kube: Kube) -> dict[str, Any]:
    configmap = kube.get(f"{_CONFIGMAPS}/{_NAME}")
    try:
        record: dict[str, Any] = json.loads(configmap["data"][_KEY]) if configmap else {"version": _FORMAT}
        stored = record.pop("version")
    except (ValueError, KeyError, TypeError, AttributeError):
        raise Refused(f"The ConfigMap kube-system/{_NAME} is damaged. Look at it, then delete it.") from None
    if stored != _FORMAT:
        raise Refused(f"kube-system/{_NAME} has format {stored}; this release reads {_FORMAT}. Upgrade it.")
    return record


@ops.handles(ops.WriteLedger)
def write(record: dict[str, Any]) -> ops.Result:
    kube = Kube.local()
    body = {"metadata": {"name": _NAME}, "data": {_KEY: json.dumps({"version": _FORMAT, **record}, indent=1)}}
    if kube.get(f"{_CONFIGMAPS}/{_NAME}"):
        kube.call("PATCH", f"{_CONFIGMAPS}/{_NAME}", body)
    else:
        kube.call("POST", _CONFIGMAPS, body)
    return {"changed": True}
