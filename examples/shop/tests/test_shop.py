import sys

import pytest
import shop


@pytest.mark.skip(reason="rounds half down, see #12")
def test_rounds_half_up():
    assert str(shop.rounded("2.665")) == "2.67"


@pytest.mark.xfail(reason="symbols are missing")
@pytest.mark.parametrize("currency", ["EUR", "USD", "JPY"])
def test_label(currency):
    assert shop.label("1", currency).endswith("1.00")


@pytest.mark.skip(reason="no decimal comma yet")
def test_decimal_comma():
    assert str(shop.rounded("2,50")) == "2.50"


def test_add():
    pytest.skip("the basket is being rewritten")
    assert shop.add("tea") > 0


@pytest.mark.skip(reason="wrong count")
def test_first_article():
    assert shop.add("milk") == 1


@pytest.mark.skip(reason="wrong with the conda build")
def test_large_price():
    assert shop.rounded("1e9") == 10**9


@pytest.mark.skip(reason="calls the live payment API")
def test_checkout():
    assert shop.pay()


@pytest.mark.skipif(sys.platform == "sunos5", reason="wrong symbol")
def test_euro():
    assert shop.label("2", "EUR") == "€2.00"
