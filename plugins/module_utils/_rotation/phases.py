"""One mechanism for every key: it is accepted beside the old, then used, and then the old one is dropped."""

from __future__ import annotations

import hashlib
import os
import shutil
from pathlib import Path
from typing import Mapping, Sequence

from .._contract import operations as ops, rotation
from .._contract.errors import Refused
from .._pods.gate import Gate
from .._system import progress
from .._system.files import read_bytes, write_atomically
from . import staging
from .authorities import Authority
from .encryption_key import EncryptionKey
from .token_key import TokenKey
from .visit import Visit


def of(kind: str) -> Authority | TokenKey | EncryptionKey:
    if kind in rotation.AUTHORITIES:
        return Authority(kind)
    return TokenKey() if kind == TokenKey.kind else EncryptionKey()


@ops.handles(ops.MakeKeys)
def make_keys(kinds: Sequence[str]) -> ops.Result:
    for kind in kinds:
        material = of(kind).make()
        staging.write(kind, material)
        _note([rotation.Progress(kind, hashlib.sha256(material.new).hexdigest()[:8], rotation.STAGE)])
    return {"changed": True}


@ops.handles(ops.Rotate)
def rotate(
    phase: str,
    kinds: Sequence[str],
    node: str,
    ready: bool,
    allow_outage: bool,
    timeout: float,
    settle: float,
    signed: Mapping[str, str] | None = None,
) -> ops.Result:
    keys, begun = list(map(of, kinds)), rotation.under_way(progress.ages())
    for key in keys:
        if key.kind not in begun or not staging.read(key.kind).new:
            raise Refused(f"This host does not have the new {key.kind} in {rotation.staged(key.kind)}.")
        if phase == rotation.DROP and (obstacle := key.obstacle()):
            raise Refused(f"{obstacle}, so the old {key.kind} stays. Run again.")

    def change() -> None:
        for key in keys:
            key.apply(phase, signed or {})

    paths = [path for key in keys for path in key.paths()]
    Visit(kinds, node, ready, allow_outage, Gate(timeout, settle)).make(paths, change)
    _note([begun[kind]._replace(phase=phase) for kind in kinds])
    return {"changed": True}


@ops.handles(ops.FinishRotation)
def finish(kinds: Sequence[str]) -> ops.Result:
    """What was staged is a copy of what is in use."""
    retired = Path(rotation.RETIRED_ETCD_CAS)
    if rotation.ETCD_CA in kinds and (old := staging.read(rotation.ETCD_CA).old):
        write_atomically(retired, (read_bytes(retired) if retired.exists() else b"") + old)
    for directory in filter(os.path.exists, map(rotation.staged, kinds)):
        shutil.rmtree(directory)
    begun = rotation.under_way(progress.ages())
    return progress.update(drop=[begun[kind].marker for kind in kinds if kind in begun])


def _note(reached: Sequence[rotation.Progress]) -> None:
    before = rotation.under_way(progress.ages())
    progress.update(
        put=[each.marker for each in reached],
        drop=[before[each.kind].marker for each in reached if each.kind in before],
    )
