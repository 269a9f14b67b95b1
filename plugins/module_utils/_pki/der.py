"""As much of ASN.1's distinguished encoding as certificates need. Bad input raises ValueError."""

from __future__ import annotations

import calendar
import re
import time
from typing import NamedTuple

BOOLEAN, INTEGER, BIT_STRING, OCTET_STRING, NULL, OID = 1, 2, 3, 4, 5, 6
UTF8_STRING, UTC_TIME, GENERALIZED_TIME, SEQUENCE, SET = 0x0C, 0x17, 0x18, 0x30, 0x31
_TEXT_ENCODINGS = {0x14: "latin-1", 0x1C: "utf-32-be", 0x1E: "utf-16-be"}


class Value(NamedTuple):
    tag: int
    body: bytes

    @property
    def encoded(self) -> bytes:
        return encode(self.tag, self.body)

    @property
    def children(self) -> list[Value]:
        return decode_all(self.body)

    @property
    def text(self) -> str:
        return self.body.decode(_TEXT_ENCODINGS.get(self.tag, "utf-8"), errors="replace")

    @property
    def epoch(self) -> int:
        text = self.body.decode("ascii")
        if self.tag == UTC_TIME:
            text = ("19" if text >= "50" else "20") + text
        # strptime takes one digit for two.
        if not re.fullmatch(r"[0-9]{14}Z", text):
            raise ValueError("a time is malformed")
        return calendar.timegm(time.strptime(text, "%Y%m%d%H%M%SZ"))


def decode_all(data: bytes) -> list[Value]:
    values, at = [], 0
    while at < len(data):
        tag, length = data[at : at + 2]
        at += 2
        if length & 0x80:
            width = length & 0x7F
            length = int.from_bytes(data[at : at + width], "big")
            # Any other spelling would not be written back as it was.
            if length < 0x80 or data[at] == 0:
                raise ValueError("a length is not in its shortest form")
            at += width
        if at + length > len(data):
            raise ValueError("a value is cut short")
        values.append(Value(tag, data[at : at + length]))
        at += length
    return values


def decode(data: bytes) -> Value:
    (value,) = decode_all(data)
    return value


def encode(tag: int, *parts: bytes) -> bytes:
    body = b"".join(parts)
    if len(body) < 0x80:
        return bytes([tag, len(body)]) + body
    length = len(body).to_bytes((len(body).bit_length() + 7) // 8, "big")
    return bytes([tag, 0x80 | len(length)]) + length + body


def sequence(*parts: bytes) -> bytes:
    return encode(SEQUENCE, *parts)


def integer(number: int) -> bytes:
    return encode(INTEGER, number.to_bytes(number.bit_length() // 8 + 1, "big"))


def oid(dotted: str) -> bytes:
    first, second, *rest = map(int, dotted.split("."))
    body = bytearray()
    for arc in (first * 40 + second, *rest):
        body += bytes(0x80 | (arc >> shift) & 0x7F for shift in range((arc.bit_length() - 1) // 7 * 7, 0, -7))
        body.append(arc & 0x7F)
    return encode(OID, bytes(body))


def moment(epoch: int) -> bytes:
    """A time as RFC 5280 wants it: with a two-digit year until 2049."""
    text = time.strftime("%Y%m%d%H%M%SZ", time.gmtime(epoch)).encode()
    return encode(UTC_TIME, text[2:]) if text < b"2050" else encode(GENERALIZED_TIME, text)
