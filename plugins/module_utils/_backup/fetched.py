"""Looking into an encrypted backup on the controller. Nothing of it is written anywhere."""

from __future__ import annotations

import json

from .._contract.errors import Refused
from .._contract.observation import Fetched
from . import backup, export
from .backup import outline


def open_fetched(path: str, password: str) -> Fetched:
    """A wrong password, and a file that is altered or cut short, are refused."""
    fetched = Fetched(path)
    try:
        with export.opened(path, password) as archive:
            entry = next(each for each in archive if each.name.endswith(f"/{backup.DESCRIPTION}"))
            fetched.outline = outline(json.load(archive.extractfile(entry)))  # type: ignore[arg-type]
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}. Repair that and run again.") from None
    except (StopIteration, KeyError, ValueError):
        raise Refused(f"{path} is authentic, but holds no backup. Use another one.") from None
    return fetched
