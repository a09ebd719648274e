"""The probe's two streams: one JSON object a line, each way."""

from __future__ import annotations

import json
import os
from typing import Any

MARK = b"\x1eunskip "
"""Starts each line from the probe. What the interpreter prints before the probe starts does not have it."""


class Channel:
    """Takes over stdin and stdout, so that a test can neither read the one nor corrupt the other."""

    def __init__(self) -> None:
        # They last as long as the process. Left to a destructor, they would add a warning to pytest's last words.
        self._commands = os.fdopen(os.dup(0), "rb", closefd=False)
        self._events = os.fdopen(os.dup(1), "wb", closefd=False)
        self._dumps = json.dumps  # A test may replace it.
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)

    def send(self, event: str, **fields: Any) -> None:
        self._events.write(b"\n" + MARK + self._dumps({"event": event, **fields}).encode() + b"\n")
        self._events.flush()

    def receive(self) -> dict[str, Any]:
        """Empty once there is nothing more to do."""
        command: dict[str, Any] = json.loads(self._commands.readline() or "{}")
        return command
