"""Addresses, URLs, member IDs and versions."""

import ipaddress

import pytest
from hypothesis import given, strategies as st
from packaging import version
from urllib3.util import parse_url

from plugins.module_utils._contract.addresses import endpoint_url, host_of, port_of, substitute, url
from plugins.module_utils._contract.errors import Refused
from plugins.module_utils._etcd import urls
from plugins.plugin_utils._input.versions import Version
from tests.fuzz import fuzz, pieced

HOSTS = st.ip_addresses().map(str) | st.sampled_from(["localhost", "cp-1.example.org", "etcd_1", "a.org."])
PORTS = st.integers(1, 65535)
NEARLY_URLS = st.builds(
    "{}{}{}".format,
    st.sampled_from(["https://", "http://", " https://", "https:/", ""]),
    pieced("a", "B", "1", ".", "[", "]", "::1", "[::1]", "@", "%", "\\", " ", "\0", "\u2100", most=3),
    st.sampled_from([":2379", ":2379/", ":2379/a", ":0", ":65536", ":+1", ":", ""]),
)


@fuzz
@given(HOSTS, PORTS)
def test_a_url_gives_back_its_host_and_port(host, port):
    made = url(host, port)
    assert (host_of(made), port_of(made, 0)) == (host, port)
    assert urls.checked("endpoints", [made, f" {made}/"]) == [made]
    assert endpoint_url(made.removeprefix("https://")) == made
    assert endpoint_url(host) == url(host, 6443)


@fuzz
@given(NEARLY_URLS)
def test_a_url_is_refused_or_means_the_same_to_the_http_library(text):
    ours = host_of(text.strip()), port_of(text.strip(), 0)
    try:
        (accepted,) = urls.checked("endpoints", [text])
    except Refused as refusal:
        assert str(refusal).startswith("endpoints holds")
        return
    theirs = parse_url(accepted)
    assert ours == (theirs.host.strip("[]").encode("idna").decode(), theirs.port)


@pytest.mark.parametrize("host", ["a..b", ".", "a\\b", "[::1]x", "x[::1]", "[a]", "::1", "a\0", "a" * 64])
def test_a_host_that_no_connection_could_be_made_to_is_refused(host):
    with pytest.raises(Refused, match="Write each as https://HOST:PORT"):
        urls.checked("endpoints", [f"https://{host}:2379"])


@fuzz
@given(st.ip_addresses(v=6), PORTS)
def test_spellings_of_an_address_compare_equal(address, port):
    short, long = (urls.comparable([url(each, port)]) for each in (str(address), address.exploded.upper()))
    assert short == long != urls.comparable([url(str(ipaddress.IPv6Address(int(address) ^ 1)), port)])


ALIKE = st.sampled_from(
    ["10.0.0.1", "10.0.0.12", "110.0.0.1", "fd00::1", "fd00::1:5", "1:fd00::1", "::1", "cp1", "cp1.org"]
)


@fuzz
@given(st.lists(ALIKE, max_size=4), ALIKE)
def test_only_whole_addresses_are_substituted(hosts, old):
    def document(names):
        return {"command": [*(f"--a={name}" for name in names), ",".join(url(name, 1) for name in names)]}

    new = "fd00::9" if ":" in old else "10.9.9.9"
    assert substitute(document(hosts), {old: new}) == document([new if h == old else h for h in hosts])


def test_an_ipv6_address_is_no_part_of_a_longer_one():
    assert substitute("[fd00::1]:1,[fd00::1:5]:1", {"fd00::1": "fd00::2"}) == "[fd00::2]:1,[fd00::1:5]:1"


def test_an_endpoint_may_be_a_bare_ipv6_address():
    assert endpoint_url("fd00::1") == "https://[fd00::1]:6443"


@fuzz
@given(st.integers(0, 2**64 - 1), st.sampled_from(["{:x}", "{:016X}", "{:#x}", " {:x}\n", "\x1f{:x}"]))
def test_a_member_id_has_one_form(number, spelling):
    assert urls.member_id(spelling.format(number)) == f"{number:x}"


@pytest.mark.parametrize("text", ["", "0x", "-1", "1_0", "cp1", "1" * 17])
def test_what_is_no_member_id_is_refused(text):
    with pytest.raises(Refused, match="no member ID"):
        urls.member_id(text)


RELEASES = st.builds("{}{}.{}.{}".format, st.sampled_from(["", "v"]), *[st.integers(0, 40)] * 3)


@fuzz
@given(RELEASES, RELEASES, st.sampled_from(["", "-0", "+k3s1", "-eks-1.2", "_vmware.1"]))
def test_versions_are_ordered_as_a_packaging_library_orders_them(one, other, suffix):
    assert Version.parse(one + suffix) == version.parse(one).release
    assert (Version.parse(one + suffix) < Version.parse(other)) == (version.parse(one) < version.parse(other))


@fuzz
@given(pieced("v", "1.", "33.", "4", "10", ".", "-", " ", most=6))
def test_text_is_no_version_or_starts_with_the_whole_one(text):
    try:
        found = Version.parse(text)
    except ValueError as error:
        assert "no version with three numbers" in str(error)
    else:
        assert text.removeprefix("v").replace(" ", "-").replace("v", "-").split("-")[0] == str(found)
