"""Our reader of certificates, against the library cryptography."""

import datetime
import ipaddress
import ssl

import pytest
from cryptography import x509 as theirs
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from hypothesis import given, strategies as st

from plugins.module_utils._contract.errors import Refused
from plugins.module_utils._pki import der, x509
from tests.fuzz import damaged, fuzz

KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))
WORDS = st.text(min_size=1, max_size=16)
# From 1950 to 2100, so that both forms of a time occur.
EPOCHS = st.integers(-631152000, 4102444800)


def certificate(common_name, organizations, names, is_ca, serial, times):
    attributes = [theirs.NameAttribute(theirs.OID_ORGANIZATION_NAME, each) for each in organizations]
    subject = theirs.Name([*attributes, theirs.NameAttribute(theirs.OID_COMMON_NAME, common_name)])
    start, end = (datetime.datetime.fromtimestamp(each, datetime.UTC) for each in times)
    alternatives = [theirs.DNSName(n) if isinstance(n, str) else theirs.IPAddress(n) for n in names]
    return (
        theirs.CertificateBuilder(subject, subject, KEY.public_key(), serial, start, end)
        .add_extension(theirs.BasicConstraints(is_ca, None), critical=True)
        .add_extension(theirs.SubjectAlternativeName(alternatives), critical=False)
        .sign(KEY, None)
    )


SAMPLE = certificate("etcd", ["masters"], ["cp1", ipaddress.ip_address("10.0.0.1")], True, 7, (0, 3 << 30))


@fuzz
@given(
    WORDS,
    st.lists(WORDS, max_size=2),
    st.lists(st.ip_addresses() | st.sampled_from(["cp1", "*.example.org"]), max_size=20),
    st.booleans(),
    st.integers(1, 2**159 - 1),
    st.lists(EPOCHS, min_size=2, max_size=2).map(sorted),
)
def test_what_the_library_wrote_is_read(common_name, organizations, names, is_ca, serial, times):
    made = certificate(common_name, organizations, names, is_ca, serial, times)
    pem = made.public_bytes(Encoding.PEM)
    (read,) = x509.read_all(b"\xef\xbb\xbf# comment\n" + pem.replace(b"\n", b"\r\n"))
    assert (read.common_name, read.organizations, read.is_ca) == (common_name, organizations, is_ca)
    assert (read.serial, [read.not_before, read.not_after]) == (serial, times)
    assert read.names == list(map(str, names))
    assert read.subject == made.subject.public_bytes()
    assert read.public_key == KEY.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)


@fuzz
@given(damaged(SAMPLE.public_bytes(Encoding.DER)))
def test_a_damaged_certificate_is_refused_or_what_is_read_stands_in_it(encoded):
    try:
        (read,) = x509.read_all(ssl.DER_cert_to_PEM_cert(encoded), "ca.crt")
    except Refused as refusal:
        assert str(refusal).startswith("ca.crt is damaged")
    else:
        assert all(part in encoded for part in (read.issuer, read.subject, read.public_key))


@fuzz
@given(damaged(der.sequence(der.integer(5)) + der.encode(der.OCTET_STRING, bytes(130))))
def test_what_is_decoded_encodes_to_the_same_bytes(data):
    try:
        values = der.decode_all(data)
    except ValueError:
        return
    assert b"".join(value.encoded for value in values) == data


@fuzz
@given(EPOCHS, st.integers(min_value=0))
def test_times_and_numbers_read_back(epoch, number):
    assert der.decode(der.moment(epoch)).epoch == epoch
    assert int.from_bytes(der.decode(der.integer(number)).body, "big", signed=True) == number


@pytest.mark.parametrize("data", [b"\x30", b"\x30\x80", b"\x04\x81\x01a", b"\x04\x82\x00\x80" + bytes(128)])
def test_a_length_that_der_forbids_is_rejected(data):
    with pytest.raises(ValueError):
        der.decode_all(data)


def test_a_length_that_is_cut_off_is_rejected():
    with pytest.raises(ValueError, match="cut short"):
        der.decode_all(b"\x04\x82\x81")


def test_a_time_without_seconds_is_not_misread():
    with pytest.raises(ValueError, match="malformed"):
        _ = der.Value(der.UTC_TIME, b"2501011234Z").epoch
