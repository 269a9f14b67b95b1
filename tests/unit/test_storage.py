"""etcd's files, whole and damaged: protocol buffers, the log and the database."""

import io
import struct
import tempfile
from pathlib import Path

import pytest
from google.protobuf import empty_pb2, unknown_fields
from hypothesis import given, strategies as st

from plugins.module_utils._etcd.storage import pages, wal
from plugins.module_utils._etcd.storage.database import Database
from plugins.module_utils._etcd.storage.protobuf import decode, encode
from plugins.module_utils._etcd.storage.replay import Replay
from tests import etcd_files
from tests.etcd_files import LOG_NAME
from tests.fuzz import damaged, fuzz

PAGE = 4096
FIELDS = st.lists(st.tuples(st.integers(1, 2**29 - 1), st.integers(0, 2**64 - 1) | st.binary()), max_size=5)


def googles_reading(data):
    message = empty_pb2.Empty.FromString(data)
    return [(field.field_number, field.data) for field in unknown_fields.UnknownFieldSet(message)]


@fuzz
@given(FIELDS)
def test_a_message_reads_back_here_and_in_googles_library(fields):
    assert list(decode(encode(*fields))) == fields == googles_reading(encode(*fields))


@fuzz
@given(damaged(encode((1, 2**64 - 1), (2, b"abc"), (1000, 300))))
def test_a_damaged_message_is_rejected_or_holds_only_what_a_message_can(data):
    try:
        fields = list(decode(data))
    except ValueError:
        return
    assert googles_reading(encode(*fields)) == fields


@pytest.mark.parametrize("data", [b"\x00\x00", b"\x08" + b"\xff" * 9 + b"\x7f", b"\x08\x80", b"\x12\x02a"])
def test_what_is_no_message_is_rejected(data):
    with pytest.raises(ValueError, match=r"malformed|number"):
        list(decode(data))


def transaction(revision, depth):
    """A request that compares a key's revision, within so many further transactions."""
    message = encode((1, encode((3, b"key"), (6, revision))))
    for _ in range(depth):
        message = encode((2, encode((4, message))))
    return encode((1, 9), (6, message))


@fuzz
@given(st.integers(0, 200), st.integers(0, 128))
def test_a_replay_moves_only_the_revisions_that_the_database_lacks(revision, depth):
    expected = transaction(revision + 1000 * (revision > 100), depth)
    assert list(Replay(100, 1000, set()).requests([transaction(revision, depth)], set())) == [expected]


def test_a_transaction_that_is_nested_without_measure_is_rejected():
    with pytest.raises(ValueError, match="nested too deeply"):
        list(Replay(1, 1, set()).requests([transaction(1, 2000)], set()))


def test_the_checksum_is_castagnolis():
    assert wal.crc32c(b"123456789") == wal.crc32c(b"6789", wal.crc32c(b"12345")) == 0xE3069283


def log_of(entries, committed=0):
    """Each entry is a term, an index and a request."""
    file = io.BytesIO()
    writer = etcd_files.LogWriter(file)
    writer.add(wal.METADATA, encode((1, 7), (2, 8)))
    writer.add(wal.STATE, encode((1, 1), (2, 7), (3, committed)))
    for term, index, request in entries:
        writer.add(wal.ENTRY, encode((1, wal.NORMAL), (2, term), (3, index), (4, request)))
    return file.getvalue()


def tail_of(log, after, **other_files):
    with tempfile.TemporaryDirectory() as directory:
        for name, content in {LOG_NAME: log + bytes(1024), **other_files}.items():
            Path(directory, name).write_bytes(content)
        return list(wal.Tail(Path(directory), after).requests())


@fuzz
@given(st.lists(st.tuples(st.integers(0, 2), st.binary(min_size=1)), min_size=1), st.data())
def test_the_tail_is_what_raft_would_keep(writes, data):
    kept, entries, term = [], [], 1
    for overwritten, request in writes:
        term += bool(overwritten)
        kept = [*kept[: max(0, len(kept) - overwritten)], request]
        entries.append((term, len(kept), request))
    after = data.draw(st.integers(0, len(kept)))
    assert tail_of(log_of(entries), after) == kept[after:]


REQUESTS = [b"first", b"second", b"third"]
LOG = log_of([(index, index, request) for index, request in enumerate(REQUESTS, 1)], committed=1)


def test_no_flipped_bit_in_the_log_loses_or_alters_an_entry_unnoticed():
    for bit in range(len(LOG) * 8):
        flipped = (int.from_bytes(LOG, "little") ^ 1 << bit).to_bytes(len(LOG), "little")
        try:
            found = tail_of(flipped, 0)
        except ValueError:
            continue
        # A length of zero marks the log's end, for etcd as well.
        is_end = not any(flipped[bit // 64 * 8 :][:8])
        assert found == REQUESTS or is_end, divmod(bit, 8)


@fuzz
@given(damaged(LOG))
def test_a_damaged_log_is_rejected_or_gives_no_entry_that_was_not_written(log):
    try:
        found = tail_of(log, 0)
    except ValueError:
        return
    assert found == REQUESTS[: len(found)]


@pytest.mark.parametrize("written", range(0, 2048, 512))
def test_a_last_write_that_a_crash_tore_ends_the_log(written):
    log = log_of([(1, 1, b"whole"), (1, 2, b"x" * 3000)])
    lacking_a_sector = log[: written + 512] + bytes(512) + log[written + 1024 :]
    for torn in (lacking_a_sector, log[: written + 512].ljust(len(log), b"\0")):
        assert tail_of(torn, 0) == [b"whole"]


def test_files_that_etcd_would_not_take_for_its_log_are_passed_over():
    assert tail_of(LOG, 0, **{"copy-of.wal": b"x", f"old-{LOG_NAME}": log_of([])}) == REQUESTS


@fuzz
@given(st.lists(st.binary(min_size=1)))
def test_what_is_appended_reads_back_behind_what_was_there(requests):
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, LOG_NAME).write_bytes(LOG + bytes(1024))
        wal.append(Path(directory), requests)
        assert list(wal.Tail(Path(directory), 0).requests()) == [*REQUESTS, *requests]


def database_of(buckets):
    file = io.BytesIO()
    etcd_files.write(file, PAGE, {name: sorted(pairs.items()) for name, pairs in buckets.items()})
    return file.getvalue()


def opened(content):
    file = tempfile.TemporaryFile()  # noqa: SIM115
    file.write(content)
    file.flush()
    return file


def revision_key(revision):
    return revision.to_bytes(8, "big") + b"_" + bytes(8)


KEYS = st.builds(bytes.__mul__, st.binary(min_size=1, max_size=4), st.sampled_from([1, 500]))
VALUES = st.sampled_from([0, 1, PAGE - 33, PAGE, 3 * PAGE]).map(lambda size: b"v" * size)


@fuzz
@given(st.dictionaries(KEYS, st.dictionaries(KEYS, VALUES, max_size=30), max_size=3))
def test_buckets_read_back(buckets):
    with opened(database_of(buckets)) as file:
        reader = pages.Reader(file)
        assert {name: dict(reader.pairs(name)) for name in reader.buckets} == buckets
        assert all(reader.last_key(name) == max(pairs, default=b"") for name, pairs in buckets.items())


DATABASE = database_of(
    {
        b"key": {revision_key(number): encode((5, bytes(1500))) for number in range(2, 8)},
        b"meta": {b"consistent_index": bytes(7) + b"\x09", b"finishedCompactRev": revision_key(3)},
        b"alarm": {encode((1, 7), (2, 1)): b""},
        b"cluster": {b"clusterVersion": b"3.5.0"},
    }
)
# A page's structure is in its first bytes.
PLACES = st.builds(
    lambda page, at: page * PAGE + at, st.integers(0, len(DATABASE) // PAGE - 1), st.integers(0, 120)
)


@fuzz
@given(st.dictionaries(PLACES, st.sampled_from([0, 1, 2, 5, 0x7F, 0xFF]), max_size=4))
def test_a_damaged_database_is_rejected_or_leaves_room_for_a_bump(changes):
    content = bytearray(DATABASE)
    for place, byte in changes.items():
        content[place] = byte
    with opened(content) as file:
        try:
            source = Database(file)
            list(source.history())
        except ValueError as error:
            assert changes and type(error) is ValueError
            return
    assert source.revision + (1 << 56) < 1 << 63


def test_a_revision_that_etcd_cannot_have_is_rejected():
    content = database_of({b"key": {revision_key(2**64 - 1): b""}, b"meta": {}})
    with opened(content) as file, pytest.raises(ValueError, match="revision is damaged"):
        Database(file)


def test_branches_that_share_their_children_are_not_walked_without_end():
    content = bytearray(database_of({b"key": {b"k": bytes(30 * PAGE)}}))
    # Pages 3 to 32 each name the next one twice, which makes 2**30 ways to the empty leaf.
    for number in range(3, 33):
        elements = struct.pack("<IIQ", 32, 0, number + 1) * 2
        struct.pack_into("<QHHI32s", content, number * PAGE, number, 1, 2, 0, elements)
    struct.pack_into("<QHHI", content, 33 * PAGE, 33, 2, 0, 0)
    with opened(content) as file, pytest.raises(ValueError, match="loop"):
        list(pages.Reader(file).pairs(b"key"))


def test_elements_that_share_their_bytes_are_not_each_copied():
    content = bytearray(database_of({b"key": {b"a": b"", b"b": bytes(3000)}}))
    struct.pack_into("<I", content, 3 * PAGE + 28, 3000)
    with opened(content) as file, pytest.raises(ValueError, match="page 3 is damaged"):
        list(pages.Reader(file).pairs(b"key"))
