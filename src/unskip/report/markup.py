"""Pieces of Markdown. A project's text goes into code spans, where it cannot mention, link or close anything."""

import re
from collections.abc import Iterable, Sequence

LONGEST_BODY = 65_536
"""Characters in a comment or in a pull request's body, on GitHub."""
MOST_ROWS = 50
_LONGEST_SPAN = 160


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def code(text: str) -> str:
    text = " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", text).split())
    text = text if len(text) <= _LONGEST_SPAN else text[: _LONGEST_SPAN - 1] + "…"
    fence, gap = _fence(text, 1), " " * ("`" in text)
    return f"{fence}{gap}{text}{gap}{fence}" if text else ""


def block(text: str, language: str = "") -> str:
    fence = _fence(text, 3)
    return f"{fence}{language}\n{text.removesuffix(chr(10))}\n{fence}"


def folded(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def table(head: Sequence[str], rows: Iterable[Sequence[str]], most: int | None = MOST_ROWS) -> str:
    every = list(rows)
    lines = [head, ["---"] * len(head), *every[:most]]
    text = "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)
    return text + (f"\n\nAnd {len(every) - most:,} more." if most and len(every) > most else "")


def listed(items: Sequence[str], most: int = 10) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def document(*parts: str, room: int = LONGEST_BODY - 2000) -> str:
    """A part that does not fit is left out whole, so that no code block is left open."""
    kept = []
    for part in filter(None, parts):
        part = part if len(part) < room else "*A part is left out here, since it is too long for a comment.*"
        kept.append(part)
        room -= len(part) + 2
    return "\n\n".join(kept) + "\n"
