"""Staging a program from a URL."""

from __future__ import annotations

import base64
import http.client
import posixpath
import shutil
import tarfile
import urllib.error
import urllib.parse
import urllib.request
import zlib
from pathlib import Path

from .._contract.errors import QuorateError, Refused, TimedOut, Unreachable
from .._system.pacing import Paced
from .._system.wait import Deadline
from . import staging
from .binaries import COMPANIONS
from .source import Source, redact

MAX_BYTES = 1 << 30
TIMEOUT = 1800
_SILENCE = 60


def checksum(program: str, version: str, source: Source) -> str:
    expected = source.sha256(program, version)
    if not expected:
        raise Refused(
            f"Nothing is downloaded without a checksum. Add `{program}-{version}: sha256:...` for "
            f"{redact(source.url(program, version))} to quorate_install_checksums."
        )
    return expected


def stage(program: str, version: str, source: Source) -> None:
    url, expected = source.url(program, version), checksum(program, version, source)
    shown = redact(url)
    with staging.arriving(program, version, shown) as scratch:
        received = scratch / "download"
        _download(url, received)
        staging.check_sha256(received, expected, shown)
        with received.open("rb") as file:
            compressed = file.read(2) == b"\x1f\x8b"
        if compressed:
            _extract(received, {program, *COMPANIONS.get(program, ())}, scratch, shown)
        else:
            received.rename(scratch / program)


def _request(url: str) -> urllib.request.Request:
    parts = urllib.parse.urlsplit(url)
    if parts.scheme not in ("http", "https"):
        raise ValueError(parts.scheme)
    request = urllib.request.Request(parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl())
    if parts.username is not None:
        pair = urllib.parse.unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
        request.add_unredirected_header("Authorization", f"Basic {base64.b64encode(pair).decode()}")
    return request


def _download(url: str, target: Path) -> None:
    shown, deadline = redact(url), Deadline(TIMEOUT)
    way_out = "Check quorate_install_urls, and this host's proxy variables."
    try:
        with urllib.request.urlopen(_request(url), timeout=_SILENCE) as response, target.open("wb") as file:
            paced = Paced(file)
            while chunk := response.read1(1 << 20):
                paced.write(chunk)
                if file.tell() > MAX_BYTES:
                    raise Refused(f"{shown} is larger than {MAX_BYTES >> 20} MiB. {way_out}")
                if not deadline.remaining:
                    raise TimedOut(f"{shown} did not arrive within {TIMEOUT:g} s. Use a nearer mirror.")
            if response.length:
                raise http.client.IncompleteRead(b"")
    except (ValueError, http.client.InvalidURL):
        # These errors quote the URL, and a malformed one cannot be redacted reliably.
        raise Refused(f"A download's or proxy's address is no valid http or https URL. {way_out}") from None
    except urllib.error.HTTPError as error:
        raise QuorateError(f"{shown} answered HTTP {error.code}. {way_out}") from None
    except urllib.error.URLError as error:
        raise Unreachable(f"Could not download {shown}: {redact(str(error.reason))}. {way_out}") from None
    except http.client.HTTPException:
        raise Unreachable(f"The download of {shown} broke off. Run again.") from None
    except OSError as error:
        raise QuorateError(f"Could not download {shown} to {target.parent}: {error}. Run again.") from None


def _extract(archive: Path, names: set[str], target: Path, shown: str) -> None:
    """Copy out regular files by their base names. The archive's own paths and modes are never used."""
    try:
        with tarfile.open(archive, "r:gz") as tar:
            for member in tar:
                name = posixpath.basename(member.name)
                content = tar.extractfile(member) if name in names and member.isfile() else None
                if not content:
                    continue
                if (target / name).exists():
                    raise Refused(f"{shown} holds more than one {name}. Use an archive with only one.")
                if member.size > MAX_BYTES:
                    raise Refused(f"{name} in {shown} is larger than {MAX_BYTES >> 20} MiB. Check the URL.")
                with (target / name).open("wb") as file:
                    shutil.copyfileobj(content, Paced(file))
    except (tarfile.TarError, EOFError, zlib.error):
        raise Refused(f"{shown} is neither a program nor a whole .tar.gz archive. Check the URL.") from None
