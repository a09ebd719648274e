"""A tiny library whose tests have one skip for each of unskip's verdicts."""

from decimal import ROUND_HALF_UP, Decimal

SYMBOLS = {"EUR": "€", "USD": "$"}
BASKET: list[str] = []


def rounded(price: str) -> Decimal:
    return Decimal(price).quantize(Decimal("0.01"), ROUND_HALF_UP)


def label(price: str, currency: str) -> str:
    return f"{SYMBOLS[currency]}{rounded(price)}"


def add(article: str) -> int:
    BASKET.append(article)
    return len(BASKET)
