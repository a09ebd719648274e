"""Writes lines to the terminal. Text from a project is never read as markup or as an escape sequence."""

import os
import re
import shutil
import sys
from typing import TextIO

_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "magenta": 35, "cyan": 36}
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]")
COLOURS = {
    "stale": "green",
    "too-wide": "green",
    "needed": "red",
    "flaky": "magenta",
    "unproven": "yellow",
    "held": "blue",
    "inactive": "dim",
}

Piece = str | tuple[str, str]
"""Text, or text and its style."""


class Page:
    def __init__(self, stream: TextIO | None = None) -> None:
        self._stream = stream or sys.stdout
        self._coloured = self._stream.isatty() and not os.environ.get("NO_COLOR")
        self._width = shutil.get_terminal_size().columns if self._stream.isatty() else 160

    def line(self, *pieces: Piece, clip: bool = False) -> None:
        room, written = self._width if clip else sys.maxsize, []
        for piece in pieces:
            text, style = (piece, "") if isinstance(piece, str) else piece
            text = _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)
            if len(text) > room:
                text = text[: room - 1] + "…" if room else ""
            room -= len(text)
            written.append(f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if style and self._coloured else text)
        print("".join(written).rstrip(" "), file=self._stream)

    def diff(self, diff: bytes, most: int) -> None:
        lines = diff.decode(errors="replace").replace("\r\n", "\n").removesuffix("\n").split("\n")
        lines = [line for line, below in zip(lines, [*lines[1:], ""], strict=True) if not below.startswith("--- a/")]
        for line in lines[:most]:
            style = (
                "bold"
                if line.startswith(("--- a/", "+++ b/"))
                else {"-": "red", "+": "green", "@": "cyan"}.get(line[:1])
            )
            self.line("  ", (line, style or ""), clip=True)
        if len(lines) > most:
            self.line((f'  … and {len(lines) - most} more lines: see "unskip fix --diff".', "dim"))
