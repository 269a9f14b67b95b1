"""Saying in good time that a restore would lack etcd's own tool."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._contract import operations as ops
from .._cluster.cluster import Cluster
from .._input.settings import Settings


def questions(settings: Settings) -> ops.Questions:
    return {"restore_tool": True}


def warnings(cluster: Cluster) -> Iterator[str]:
    for host in cluster.seen:
        if host.answers.restore_tool_problem:
            yield f"restore.yml could not use {host.name}. {host.answers.restore_tool_problem}"
