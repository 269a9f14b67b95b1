"""Looking into an encrypted backup on the controller. Nothing of it is written anywhere."""

from __future__ import annotations

import gzip
import json
import subprocess
import tarfile
from typing import IO, Any

from .._errors import Refused
from . import backup
from .export import _authenticate, _openssl, _secret
from .restorable import outline


class Fetched(str):
    """The path of an authentic file, with the `outline` of the backup in it."""

    outline: dict[str, Any]


def open_fetched(path: str, password: str) -> Fetched:
    """A wrong password, and a file that is altered or cut short, are refused."""
    secret, fetched = _secret(password), Fetched(path)
    try:
        with open(path, "rb", buffering=0) as sealed:
            _authenticate(sealed, secret)
            with _openssl("-d", secret, sealed.fileno(), subprocess.PIPE) as pipe:
                fetched.outline = _outline(pipe, path)
                # openssl fails if nobody takes the rest.
                while pipe.read(1 << 20):
                    pass
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}. Mend that and run again.") from None
    return fetched


def _outline(pipe: IO[bytes], path: str) -> dict[str, Any]:
    try:
        with gzip.GzipFile("", "rb", fileobj=pipe) as plain, tarfile.open(None, "r|", plain) as archive:
            entry = next(each for each in archive if each.name.endswith(f"/{backup.DESCRIPTION}"))
            return outline(json.load(archive.extractfile(entry)))  # type: ignore[arg-type]
    except (tarfile.TarError, gzip.BadGzipFile, EOFError, StopIteration, KeyError, ValueError):
        raise Refused(f"{path} is authentic, but holds no backup. Use another one.") from None
