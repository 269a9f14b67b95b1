"""`python -m tests.bench.growth.filler URL CA CERT KEY MEGABYTES` grows an etcd database to that size."""

from __future__ import annotations

import os
import sys
from urllib.parse import urlsplit

# About the size of a Node. A transaction of these stays below etcd's limits.
_VALUE_BYTES, _BATCH = 12_000, 100


def _fill(url: str, ca: str, cert: str, key: str, megabytes: str) -> None:
    # The client's generated code is too old for any other.
    os.environ["PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION"] = "python"
    import etcd3

    at, options = urlsplit(url), [("grpc.enable_http_proxy", 0)]
    client = etcd3.client(at.hostname, at.port, ca, key, cert, timeout=120, grpc_options=options)
    # By this key, a restore knows the data of a cluster.
    client.put("/registry/namespaces/kube-system", "")
    value, written = os.urandom(_VALUE_BYTES), 0
    while client.status().db_size < int(megabytes) * 10**6:
        puts = [
            client.transactions.put(f"/registry/minions/{written + each:09}", value) for each in range(_BATCH)
        ]
        client.transaction(compare=[], success=puts, failure=[])
        written += _BATCH


if __name__ == "__main__":
    _fill(*sys.argv[1:])
