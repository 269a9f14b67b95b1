"""What a server sends: the snapshot stream, and replies without end."""

import base64
import hashlib
import io
import itertools
import json
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, strategies as st

from plugins.module_utils._contract.errors import QuorateError, Refused
from plugins.module_utils._etcd import snapshot
from plugins.module_utils._etcd.client import Client
from plugins.module_utils._system.https import MAX_REPLY_BYTES, Https, Reply, Tls
from tests import etcd_files
from tests.fuzz import damaged, fuzz

URL, TLS = "https://etcd.invalid:2379", Tls("ca", "cert", "key")
JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["", "YQ==", "Y", "é"]),
    lambda inner: (
        st.lists(inner, max_size=1)
        | st.dictionaries(st.sampled_from(["result", "blob", "error", "message", "code"]), inner, max_size=2)
    ),
    max_leaves=4,
)


def sending(chunks):
    return mock.patch.object(Https, "stream", return_value=(200, iter(chunks)))


def received(chunks):
    with sending(chunks), Client(URL, TLS) as client:
        return b"".join(client.snapshot(1))


def stream_of(blobs):
    messages = ({"result": {"blob": base64.b64encode(blob).decode()}} for blob in blobs)
    return "\n".join(map(json.dumps, messages)).encode()


def whole_snapshot():
    file = io.BytesIO()
    etcd_files.write(file, 4096, {b"key": [((5).to_bytes(8, "big") + b"_" + bytes(8), b"v")], b"meta": []})
    database = file.getvalue()
    return database + hashlib.sha256(database).digest()


SNAPSHOT = whole_snapshot()


@fuzz
@given(st.lists(st.binary(), max_size=5), st.integers(1, 80), st.sampled_from([b"", b"\n"]))
def test_a_stream_gives_the_same_bytes_wherever_it_is_cut_into_chunks(blobs, size, end):
    stream = stream_of(blobs) + end
    assert received(stream[at : at + size] for at in range(0, len(stream), size)) == b"".join(blobs)


@fuzz
@given(JSON | st.fixed_dictionaries({"result": JSON}))
def test_any_message_gives_its_blob_or_an_error_that_names_the_server(message):
    try:
        found = received([json.dumps(message).encode()])
    except QuorateError as error:
        assert str(error).startswith(URL)
    else:
        assert base64.b64encode(found).decode() == message["result"].get("blob", "")


@pytest.mark.parametrize(
    "line", [b'{"result": null}', b'{"result": {"blob": 1}}', b'{"result": {"blob": "Y"}}', b"[" * 9999]
)
def test_what_is_no_snapshot_is_an_error_that_names_the_server(line):
    with pytest.raises(QuorateError, match=URL):
        received([line])


@fuzz
@given(damaged(stream_of([SNAPSHOT[:9000], SNAPSHOT[9000:-32], SNAPSHOT[-32:]])))
def test_a_damaged_stream_never_passes_as_another_snapshot(stream):
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "snapshot.db")
        try:
            path.write_bytes(received([stream]))
            described = snapshot.verify(path)
        except QuorateError:
            return
    assert described == {"size": len(SNAPSHOT), "sha256": hashlib.sha256(SNAPSHOT).hexdigest(), "revision": 5}


def test_a_snapshot_passes_only_while_it_is_whole(tmp_path):
    path = tmp_path / "snapshot.db"
    path.write_bytes(SNAPSHOT)
    assert snapshot.verify(path)["revision"] == 5
    path.write_bytes(SNAPSHOT[512:])
    with pytest.raises(Refused, match="does not match"):
        snapshot.verify(path)


def test_a_line_without_end_is_given_up_at_16_mib():
    megabytes = itertools.count(1)
    with pytest.raises(QuorateError, match="something other than a snapshot"):
        received(bytes(1 << 20) for _ in megabytes)
    assert next(megabytes) == 18


def test_a_reply_without_end_is_given_up_at_the_limit():
    megabytes = itertools.count(1)
    with sending(bytes(1 << 20) for _ in megabytes), pytest.raises(QuorateError, match="more than 64 MiB"):
        Https(URL, TLS).request("GET", "/metrics", timeout=1)
    assert next(megabytes) == (MAX_REPLY_BYTES >> 20) + 2


@pytest.mark.parametrize("body", [b"<html>", b"\xff", b"[" * 9999])
def test_a_reply_that_is_no_json_is_an_error(body):
    with pytest.raises(QuorateError, match="Expected JSON, but got HTTP 200"):
        Reply(200, body).json()
