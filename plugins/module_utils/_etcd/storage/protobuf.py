"""Protocol buffers by field number. etcd's storage uses only integers and byte strings. Pure."""

from __future__ import annotations

from typing import Iterator, Tuple, Union

Field = Tuple[int, Union[int, bytes]]
_INTEGER, _BYTES = 0, 2


class Message:
    """The last value of each field. One that is absent is zero or empty. ValueError if it is malformed."""

    def __init__(self, data: bytes) -> None:
        self.fields = dict(decode(data))

    def integer(self, number: int) -> int:
        value = self.fields.get(number, 0)
        if not isinstance(value, int):
            raise ValueError(f"field {number} is no integer")
        return value

    def blob(self, number: int) -> bytes:
        value = self.fields.get(number, b"")
        if not isinstance(value, bytes):
            raise ValueError(f"field {number} is no byte string")
        return value


def decode(data: bytes) -> Iterator[Field]:
    position = 0
    while position < len(data):
        tag, position = _read_varint(data, position)
        value, position = _read_varint(data, position)
        if not 0 < tag >> 3 < 1 << 29 or value >> 64:
            raise ValueError("a message is malformed")
        if tag & 7 == _INTEGER:
            yield tag >> 3, value
        elif tag & 7 == _BYTES and position + value <= len(data):
            yield tag >> 3, data[position : position + value]
            position += value
        else:
            raise ValueError("a message is malformed")


def encode(*fields: Field) -> bytes:
    return b"".join(
        _varint(number << 3 | _INTEGER) + _varint(value)
        if isinstance(value, int)
        else _varint(number << 3 | _BYTES) + _varint(len(value)) + value
        for number, value in fields
    )


def _read_varint(data: bytes, position: int) -> tuple[int, int]:
    value = shift = 0
    for byte in data[position : position + 10]:
        value |= (byte & 0x7F) << shift
        position += 1
        if byte < 0x80:
            return value, position
        shift += 7
    raise ValueError("a number has no end")


def _varint(value: int) -> bytes:
    groups = bytearray()
    while value >= 0x80:
        groups.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*groups, value])
