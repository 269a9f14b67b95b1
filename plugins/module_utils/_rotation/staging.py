"""The new key of a rotation while it waits on a host, and the order of old and new in a bundle."""

from __future__ import annotations

from pathlib import Path
from typing import Callable, Mapping, NamedTuple, Sequence

from .._contract import rotation
from .._kubelet.manifest import PARKED_DIR, Manifest, path_of
from .._system.files import write_atomically


class Material(NamedTuple):
    """`new` and `old` are public. `link` is a new CA's certificate as the old one has signed it."""

    key: bytes
    new: bytes
    old: bytes = b""
    link: bytes = b""


def path(kind: str, part: str) -> Path:
    return Path(rotation.staged(kind, rotation.PRIVATE if part == "key" else rotation.PUBLIC), part)


def read(kind: str) -> Material:
    """A host that does not sign has no key."""
    return Material(
        *(p.read_bytes() if p.exists() else b"" for p in (path(kind, n) for n in Material._fields))
    )


def write(kind: str, material: Material) -> None:
    for part, content in material._asdict().items():
        path(kind, part).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(path(kind, part), content)


def arranged(
    blocks: Sequence[bytes], material: Material, phase: str, identity: Callable[[bytes], object]
) -> bytes:
    """No phase takes back what a later one has done, so a host that joined meanwhile can pass through all."""
    new, old = identity(material.new), identity(material.old)
    others = [each for each in blocks if identity(each) != new]
    if phase == rotation.ACCEPT:
        wanted = [*blocks, *[material.new] * (len(others) == len(blocks))]
    else:
        wanted = [material.new, *(each for each in others if phase == rotation.USE or identity(each) != old)]
    return b"".join(each.strip() + b"\n" for each in wanted)


def edit_flags(component: str, changes: Mapping[str, str]) -> None:
    """Of a component that is paused."""
    for manifest in filter(None, [Manifest.parked(component)]):
        if any(manifest.flag(name) != value for name, value in changes.items()):
            manifest.set_flags(changes)
            manifest.write(path_of(component, PARKED_DIR))
