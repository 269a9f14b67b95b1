"""etcd's page of Prometheus metrics."""

import math

import pytest
from hypothesis import given, strategies as st

from plugins.module_utils._etcd.metrics import Metrics
from tests.fuzz import fuzz, pieced

QUOTA, SENT = "etcd_server_quota_backend_bytes", "etcd_network_peer_sent_bytes_total"
SAMPLES = st.tuples(
    st.sampled_from(["a1", "a12", "b"]),
    st.integers(0, 2**53),
    st.sampled_from(['To="{}"', 'Type="}} x",To="{}"', 'To="{}",NotTo="b"']),
    st.sampled_from(["{}", "{:.1f}", "{:.16e}"]),
    st.sampled_from(["\n", "\r\n", " 1700000000000\n", f'\n# {SENT}{{To="b"}} 1\n']),
)


@fuzz
@given(st.lists(SAMPLES, max_size=5))
def test_samples_add_up_by_peer(samples):
    page = "".join(
        f"{SENT}{{{labels.format(peer)}}} {number.format(value)}{end}"
        for peer, value, labels, number, end in samples
    )
    for peer in ("a1", "a12", "b"):
        assert Metrics(page).bytes_to(peer) == pytest.approx(sum(s[1] for s in samples if s[0] == peer))


@fuzz
@given(pieced("1", "9" * 200, ".", "e", "+", "-", "Inf", "NaN", " ", "x", most=4))
def test_any_value_is_a_finite_number_or_unknown(value):
    metrics = Metrics(f'{QUOTA} {value}\n{SENT}{{To="a"}} {value}\n')
    assert math.isfinite(metrics.bytes_to("a"))
    assert int(metrics.bytes_to("a")) == (metrics.quota or 0)


@pytest.mark.parametrize(
    ("value", "quota"), [("2.147483648e+09", 1 << 31), ("NaN", None), ("+Inf", None), ("1e+", None)]
)
def test_the_quota(value, quota):
    assert Metrics(f"{QUOTA} {value}\n").quota == quota
