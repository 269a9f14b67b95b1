"""Certificates made with real openssl, witnessed by `cryptography`, `openssl verify` and kubeadm."""

import ipaddress
import subprocess
import time
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from plugins.module_utils._contract.errors import Refused
from plugins.module_utils._pki import pki
from plugins.module_utils._pki.x509 import first as read_first
from tests.lab import programs
from tests.lab.shell import LabError, run

NOW = datetime.now(UTC).replace(microsecond=0)
PAST = (NOW - timedelta(800), NOW - timedelta(400))
PRESENT = (NOW - timedelta(1), NOW + timedelta(3650))
PEM = serialization.Encoding.PEM


def ec_key():
    return ec.generate_private_key(ec.SECP256R1())


def describe(pem):
    read = read_first(pem)
    facts = ("common_name", "organizations", "names", "not_before", "not_after", "is_ca")
    return {"serial": f"{read.serial:x}", **{fact: getattr(read, fact) for fact in facts}}


def key_pem(key, password=None):
    encryption = serialization.BestAvailableEncryption(password) if password else serialization.NoEncryption()
    return key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, encryption)


def certificate(subject, key, issuer, issuer_key, validity, *extensions):
    builder = x509.CertificateBuilder(
        x509.Name.from_rfc4514_string(issuer),
        x509.Name.from_rfc4514_string(subject),
        key.public_key(),
        x509.random_serial_number(),
        *(moment.replace(tzinfo=None) for moment in validity),
    )
    for extension in extensions:
        builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
    digest = None if isinstance(issuer_key, ed25519.Ed25519PrivateKey) else hashes.SHA256()
    return builder.sign(issuer_key, digest).public_bytes(PEM)


class Ca:
    def __init__(self, directory, name="ca", key=None, validity=PRESENT, is_ca=True):
        self.key, self.name = key or ec_key(), f"CN={name}"
        self.cert_file, self.key_file = directory / f"{name}.crt", directory / f"{name}.key"
        self.paths = str(self.cert_file), str(self.key_file)
        identifier = x509.SubjectKeyIdentifier.from_public_key(self.key.public_key())
        constraints = x509.BasicConstraints(is_ca, None)
        self.pem = certificate(self.name, self.key, self.name, self.key, validity, constraints, identifier)
        self.cert_file.write_bytes(self.pem)
        self.key_file.write_bytes(key_pem(self.key))

    def leaf(self, *extensions, subject="CN=leaf", validity=PAST):
        key = ec_key()
        return certificate(subject, key, self.name, self.key, validity, *extensions), key_pem(key)

    def verify(self, pem, *options):
        subprocess.run(["openssl", "verify", "-CAfile", self.cert_file, *options], input=pem, check=True)
        found = x509.load_pem_x509_certificate(pem)
        found.verify_directly_issued_by(x509.load_pem_x509_certificate(self.pem))
        return found


@pytest.fixture
def ca(tmp_path):
    return Ca(tmp_path)


def extension(found, kind):
    return found.extensions.get_extension_for_class(kind).value


def witness(pem):
    found = x509.load_pem_x509_certificate(pem)
    values = {type(each.value): each.value for each in found.extensions}
    return {
        "common_name": "".join(a.value for a in found.subject.get_attributes_for_oid(NameOID.COMMON_NAME)),
        "organizations": [a.value for a in found.subject.get_attributes_for_oid(NameOID.ORGANIZATION_NAME)],
        "names": [
            str(name.value)
            for name in values.get(x509.SubjectAlternativeName, ())
            if isinstance(name, x509.DNSName | x509.IPAddress)
        ],
        "not_before": found.not_valid_before_utc.timestamp(),
        "not_after": found.not_valid_after_utc.timestamp(),
        "serial": f"{found.serial_number:x}",
        "is_ca": x509.BasicConstraints in values and values[x509.BasicConstraints].ca,
    }


@pytest.mark.parametrize("make_key", [ec_key, lambda: rsa.generate_private_key(65537, 2048)])
def test_an_issued_certificate_is_trusted_for_its_names(tmp_path, make_key):
    ca = Ca(tmp_path, key=make_key())
    names = ["cp1", "*.example.test", "10.77.0.11", "0:0::1", "CP1", "::1"]
    pem, key = pki.issue(*ca.paths, "cp1", names, days=30)
    found = ca.verify(pem, "-purpose", "sslserver", "-verify_ip", "::1", "-verify_hostname", "a.example.test")
    ca.verify(pem, "-purpose", "sslclient", "-verify_ip", "10.77.0.11")
    assert found.public_key() == serialization.load_pem_private_key(key, None).public_key()
    facts = describe(pem)
    assert facts == witness(pem)
    assert facts["names"] == ["cp1", "*.example.test", "10.77.0.11", "::1"]
    assert (facts["organizations"], facts["is_ca"]) == ([], False)
    assert facts["not_before"] <= time.time() - 300
    assert facts["not_after"] == pytest.approx(time.time() + 30 * 86400, abs=60)
    assert sorted(tmp_path.iterdir()) == [ca.cert_file, ca.key_file]


def test_a_certificate_for_a_century(ca):
    first, second = (pki.issue(*ca.paths, "admin", [], days=36500)[0] for _ in "12")
    found = ca.verify(first)
    assert list(extension(found, x509.ExtendedKeyUsage)) == [
        ExtendedKeyUsageOID.SERVER_AUTH,
        ExtendedKeyUsageOID.CLIENT_AUTH,
    ]
    assert found.not_valid_after_utc.year >= NOW.year + 99
    assert describe(first) == witness(first)
    assert describe(first)["serial"] != describe(second)["serial"]


def test_text_stays_text(ca):
    text = 'ü/O=x,CN=y+z\n[a]\n$HOME #"\\'
    facts = witness(pki.issue(*ca.paths, text, [])[0])
    assert (facts["common_name"], facts["organizations"]) == (text, [])


@pytest.mark.parametrize(
    "name", ["", "a,DNS:b", "a\n", "a b", "cp1:6443", "[::1]", "10.77.0.256", "bücher", "a..b", "a" * 64]
)
def test_a_bad_name_is_refused(ca, name):
    with pytest.raises(Refused, match="neither an IP address nor a DNS name"):
        pki.issue(*ca.paths, "cp1", [name])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"common_name": ""}, "needs a common name"),
        ({"days": 0}, "cannot last"),
        ({"days": 10**7}, "cannot last"),
    ],
)
def test_a_bad_request_is_refused(ca, change, reason):
    with pytest.raises(Refused, match=reason):
        pki.issue(*ca.paths, **{"common_name": "cp1", "names": [], **change})


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda ca: ca.key_file.unlink(), "external CA"),
        (lambda ca: ca.cert_file.unlink(), "ca.crt is missing"),
        (lambda ca: ca.cert_file.write_text("x"), "ca.crt is damaged"),
        (lambda ca: ca.key_file.write_bytes(key_pem(ec_key())), "does not belong"),
        (lambda ca: ca.key_file.write_bytes(key_pem(ca.key, b"secret")), "encrypted"),
        (lambda ca: Ca(ca.key_file.parent, validity=PAST), "has expired"),
        (lambda ca: Ca(ca.key_file.parent, is_ca=False), "not a CA's"),
        (lambda ca: Ca(ca.key_file.parent, key=ed25519.Ed25519PrivateKey.generate()), "neither RSA nor"),
    ],
)
def test_a_ca_that_cannot_sign_is_refused(ca, spoil, reason):
    spoil(ca)
    with pytest.raises(Refused, match=reason):
        pki.issue(*ca.paths, "cp1", [])


def test_the_signer_is_found_in_a_bundle(ca, tmp_path):
    ca.cert_file.write_bytes(Ca(tmp_path, "other").pem + ca.pem)
    assert ca.verify(pki.issue(*ca.paths, "cp1", [])[0]).issuer.rfc4514_string() == "CN=ca"


def test_an_expired_certificate_is_renewed_with_all_that_it_had(ca):
    names = [x509.DNSName("Old"), x509.RFC822Name("a@b.test"), x509.IPAddress(ipaddress.ip_address("::1"))]
    pem, _key = ca.leaf(
        x509.SubjectAlternativeName(names),
        x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]),
        x509.BasicConstraints(False, None),
        subject="CN=leaf,OU=unit,O=a+O=b,C=DE",
    )
    old = x509.load_pem_x509_certificate(pem)
    new = ca.verify(pki.reissue(pem, *ca.paths, ["old", "new", "::1"]))
    assert (new.subject, new.public_key()) == (old.subject, old.public_key())
    assert list(extension(new, x509.SubjectAlternativeName)) == [*names, x509.DNSName("new")]
    assert list(new.extensions)[1:3] == list(old.extensions)[1:]
    assert new.serial_number != old.serial_number
    assert describe(pem) == witness(pem)


def test_renewal_refuses_what_does_not_fit(ca, tmp_path):
    pem, _key = ca.leaf()
    with pytest.raises(Refused, match="not issued by"):
        pki.reissue(pem, *Ca(tmp_path, "other").paths)
    with pytest.raises(Refused, match="is a CA's"):
        pki.reissue(ca.pem, *ca.paths)


def test_kubeadm_accepts_its_own_certificates_renewed(tmp_path):
    kubeadm = programs.kubernetes("1.33.4") / "kubeadm"
    config = tmp_path / "config.yaml"
    config.write_text(
        "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n"
        "localAPIEndpoint: {advertiseAddress: 10.77.0.11}\n---\n"
        "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.33.4\n"
        f"encryptionAlgorithm: ECDSA-P256\ncertificatesDir: {tmp_path}\n"
    )
    phase = (kubeadm, "init", "phase", "certs", "all", "--config", config)
    run(*phase)
    for path in tmp_path.rglob("*.crt"):
        assert describe(path.read_bytes()) == witness(path.read_bytes())
    for name, signer in (("apiserver", "ca"), ("etcd/peer", "etcd/ca")):
        cert = tmp_path / f"{name}.crt"
        authority = f"{tmp_path}/{signer}.crt", f"{tmp_path}/{signer}.key"
        cert.write_bytes(pki.reissue(cert.read_bytes(), *authority, ["extra.test"]))
        assert f"Using existing {name} certificate" in run(*phase)


def test_describe_reads_old_and_bare_certificates_among_other_text(ca):
    pem, key = ca.leaf(subject="O=only", validity=(datetime(1955, 1, 1), datetime(2049, 12, 31)))
    assert describe((key + pem + ca.pem).decode().replace("\n", "\r\n")) == witness(pem)


def test_describe_refuses_every_truncation(ca):
    lines = ca.pem.splitlines(keepends=True)
    for length in range(len(lines) - 1):
        with pytest.raises(Refused, match="damaged"):
            describe(b"".join([*lines[:length], lines[-1]]))


def test_a_certificate_that_only_bears_the_cas_name_is_not_signed(ca, tmp_path):
    forged = certificate("CN=admin,O=system:masters", ec_key(), ca.name, ec_key(), PRESENT)
    with pytest.raises(Refused, match="was not issued by"):
        pki.reissue(forged, *ca.paths)
    with pytest.raises(Refused, match="was not issued by"):
        pki.transfer(forged, str(ca.cert_file), *Ca(tmp_path, "new").paths)


@pytest.mark.parametrize("make", [ec_key, lambda: rsa.generate_private_key(65537, 3072)])
def test_a_successor_has_a_key_of_the_same_kind_and_the_old_ca_vouches_for_it(tmp_path, make):
    old = Ca(tmp_path, key=make())
    files = [tmp_path / name for name in ("new.key", "new.crt", "link.crt")]
    for path, content in zip(files, pki.successor(str(old.cert_file), "new"), strict=True):
        path.write_bytes(content)
    key = serialization.load_pem_private_key(files[0].read_bytes(), None)
    assert (type(key), key.key_size) == (type(old.key), old.key.key_size)
    leaf = pki.transfer(old.leaf()[0], str(old.cert_file), str(files[1]), str(files[0])).decode()
    run("openssl", "verify", "-x509_strict", "-CAfile", files[1], stdin=leaf)
    run("openssl", "verify", "-CAfile", old.cert_file, "-untrusted", files[2], stdin=leaf)
    with pytest.raises(LabError):
        run("openssl", "verify", "-CAfile", old.cert_file, stdin=leaf)


def test_an_extended_ca_stands_for_what_it_has_issued(tmp_path):
    ca = Ca(tmp_path, validity=(NOW - timedelta(3600), NOW + timedelta(50)))
    leaf = ca.leaf(validity=PRESENT)[0]
    ca.pem = pki.extend(str(ca.cert_file))
    ca.cert_file.write_bytes(ca.pem)
    assert ca.verify(leaf, "-attime", str(int(time.time()) + 3000 * 86400))
