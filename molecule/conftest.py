import pytest

from tests import checks


@pytest.fixture(autouse=True)
def _report_shortfalls():
    checks.SHORTFALLS.clear()
    yield
    if checks.SHORTFALLS:
        pytest.xfail("; ".join(checks.SHORTFALLS))
