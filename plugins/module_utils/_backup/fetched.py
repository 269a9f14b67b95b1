"""The encrypted backups on the controller. Nothing of their content is written anywhere."""

from __future__ import annotations

import base64
import contextlib
import json
import re
from pathlib import Path
from typing import Sequence

from .._contract.errors import Refused
from .._contract.names import COMPONENTS, authority_of, confirmation
from .._contract.observation import Fetched
from .._contract.yaml import load_yaml
from .._kube.kubeconfig import ADMIN
from .._system.entries import Entry
from . import archive, backup, export
from .backup import outline


def open_fetched(path: str, password: str) -> Fetched:
    """A wrong password, and a file that is altered or cut short, are refused."""
    fetched = Fetched(path)
    try:
        with export.opened(path, password) as opened:
            parts = ((each.name.rpartition("/")[2], opened.extractfile(each)) for each in opened)
            for name, content in parts:
                if content and name == backup.DESCRIPTION:
                    fetched.outline = outline(json.load(content))
                if content and name == backup.ARCHIVE:
                    fetched.cluster = _cluster(archive.entries(content))
                    break
        if not hasattr(fetched, "outline"):
            raise ValueError(path)
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}. Repair that and run again.") from None
    except (KeyError, ValueError):
        raise Refused(f"{path} is authentic, but holds no backup. Use another one.") from None
    return fetched


def prune(newest: Path, keep: int) -> list[str]:
    """All but the `keep` newest copies beside this one, itself included. One that was renamed stays."""
    older = [each for each in newest.parent.iterdir() if each != newest and _is_ours(each)]
    # One that is dated after the new one is from before the clock was set back.
    older.sort(key=lambda each: (each.name < newest.name, each.name), reverse=True)
    expired = older[keep - 1 :] if keep else []
    for path in expired:
        path.unlink()
    return list(map(str, expired))


def newest_in(directory: Path) -> list[Path]:
    """One for each host."""
    return list({each.parent: each for each in sorted(directory.glob("*/*")) if _is_ours(each)}.values())


def _is_ours(path: Path) -> bool:
    return (
        bool(re.fullmatch(r"\d{8}T\d{6}Z\.quorate", path.name)) and path.is_file() and not path.is_symlink()
    )


def _cluster(entries: Sequence[Entry]) -> str:
    with contextlib.suppress(Refused, KeyError, TypeError, ValueError):
        if set(archive.manifests(entries)) == set(COMPONENTS):
            cluster = load_yaml(archive.text_of(entries, ADMIN), ADMIN)["clusters"][0]
            trusted = base64.b64decode(cluster["cluster"]["certificate-authority-data"])
            return confirmation(cluster["name"], authority_of(trusted))
    return ""
