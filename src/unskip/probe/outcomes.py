"""Reads what became of a test from pytest's reports."""

from __future__ import annotations

import re
import traceback
from typing import Any

_LONGEST_MESSAGE = 300
_LONGEST_DETAIL = 4000
_MACHINERY = re.compile(r"[/\\](_pytest|pluggy|unittest|unskip[/\\]probe)[/\\]")


def error_line(output: str) -> str:
    """The line of a traceback or of pytest's output that names the error."""
    lines = [re.sub(r"^E\s+", "", line).strip() for line in output.splitlines() if line.strip()]
    named = [line for line in lines if re.match(r"(INTERNALERROR> )?[\w.]*(Error|Exception|Warning|error)\b", line)]
    named = [line for line in named if not line.startswith(("ResourceWarning", "Exception ignored"))] or named
    return (named or lines or [""])[-1][:_LONGEST_MESSAGE]


def skip_reason(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return f"xfail: {report.wasxfail}".rstrip(": ")
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr
    return re.sub(r"^Skipped: ", "", str(reason))[:_LONGEST_MESSAGE]


def _describe(error: BaseException) -> tuple[str, str]:
    summary = "".join(traceback.format_exception_only(type(error), error))
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not _MACHINERY.search(frame.filename)]
    kept = frames if len(frames) <= 8 else frames[:2] + frames[-6:]
    lines = [line.strip() for line in summary.splitlines() if line.strip()]
    if isinstance(error, SyntaxError):
        lines = lines[-1:]
    message = " ".join(lines[:2]) if lines[0].endswith(":") else lines[0]
    if message == "AssertionError" and frames:
        message += f": {frames[-1].line}"
    return message[:_LONGEST_MESSAGE], "".join(traceback.format_list(kept)) + summary[: _LONGEST_DETAIL // 2]


class Reports:
    """Every report on one test: its phases, its subtests, and attempts that a plugin would run again."""

    def __init__(self) -> None:
        self._seen: dict[int, tuple[Any, BaseException | None]] = {}

    def add(self, report: Any, error: BaseException | None = None) -> None:
        self._seen.setdefault(id(report), (report, error))

    def output(self) -> str:
        """The end of what the test printed."""
        last = list(self._seen.values())[-1:]
        return "\n".join(text[-_LONGEST_DETAIL:] for report, _ in last for _, text in report.sections)

    def outcome(self) -> dict[str, Any]:
        for report, error in self._seen.values():
            if report.failed or report.outcome == "rerun":
                text = str(report.longrepr)
                message, detail = _describe(error) if error else (error_line(text), text)
                phase = "" if report.when == "call" else f"in {report.when}: "
                return {
                    "status": "failed",
                    "message": phase + message,
                    "detail": detail[-_LONGEST_DETAIL:],
                    "os_error": isinstance(error, OSError),
                }
        for report, _ in self._seen.values():
            if report.skipped or hasattr(report, "wasxfail"):
                return {"status": "skipped", "message": skip_reason(report)}
        if any(report.when == "call" for report, _ in self._seen.values()):
            return {"status": "passed"}
        return {"status": "missing", "message": "pytest never called it"}
