"""A survivor's last requests, adapted so that they have the same outcome in the restored cluster. Pure."""

from __future__ import annotations

from typing import Iterable, Iterator

from .protobuf import Field, Message, decode, encode

# Fields of etcd's InternalRaftRequest.
_ID, _V2, _TRANSACTION, _ALARM = 1, 2, 6, 10
# Put, delete, transaction; grant, revoke and checkpoint of a lease; users and roles.
_WRITES = frozenset({4, 5, _TRANSACTION, 8, 9, 11, *range(1000, 1300)})
_ACTIVATE, _DEACTIVATE = 1, 2


class Replay:
    """Revisions after `revision` now come `bump` later."""

    def __init__(self, revision: int, bump: int, alarms: set[tuple[int, int]]) -> None:
        self._revision, self._bump, self._alarms = revision, bump, alarms

    def requests(self, old: Iterable[bytes], raised: set[tuple[int, int]]) -> Iterator[bytes]:
        """An alarm makes etcd reject writes, so each write meets the alarms of its time. None is left on."""
        wanted = set(self._alarms)
        for data in old:
            request = Message(data)
            if _V2 in request.fields:
                continue
            if _ALARM in request.fields:
                action, member, kind = map(Message(request.blob(_ALARM)).integer, (1, 2, 3))
                if action == _ACTIVATE:
                    wanted.add((member, kind))
                elif action == _DEACTIVATE:
                    wanted.discard((member, kind))
            elif request.fields.keys() & _WRITES:
                yield from _switch(raised, wanted)
                raised = set(wanted)
                try:
                    yield self._with_transaction(data, _TRANSACTION)
                except RecursionError:
                    raise ValueError("a transaction in its log is nested too deeply") from None
        yield from _switch(raised, set())

    def _with_transaction(self, message: bytes, field: int) -> bytes:
        return encode(
            *(
                (number, self._transaction(value) if number == field and isinstance(value, bytes) else value)
                for number, value in decode(message)
            )
        )

    def _transaction(self, message: bytes) -> bytes:
        """Field 1 holds comparisons. The others hold operations, whose field 4 is a nested transaction."""
        fields: list[Field] = []
        for number, value in decode(message):
            if isinstance(value, bytes):
                value = self._comparison(value) if number == 1 else self._with_transaction(value, 4)
            fields.append((number, value))
        return encode(*fields)

    def _comparison(self, message: bytes) -> bytes:
        """Fields 5 and 6 are the revisions of a key's creation and last change, as signed numbers."""
        fields: list[Field] = []
        for number, value in decode(message):
            if number in (5, 6) and isinstance(value, int) and self._revision < value < 1 << 63:
                value = min(value + self._bump, (1 << 63) - 1)
            fields.append((number, value))
        return encode(*fields)


def _switch(raised: set[tuple[int, int]], wanted: set[tuple[int, int]]) -> Iterator[bytes]:
    for action, alarms in ((_DEACTIVATE, raised - wanted), (_ACTIVATE, wanted - raised)):
        for member, kind in sorted(alarms):
            yield encode((_ID, 1), (_ALARM, encode((1, action), (2, member), (3, kind))))
