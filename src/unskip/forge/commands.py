"""The commands in a comment."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

_HIDDEN = re.compile(r"<!--.*?(-->|\Z)|<(pre|code|blockquote)\b.*?(</\2>|\Z)", re.DOTALL | re.IGNORECASE)
_FENCE = re.compile(r"[ \t]*(?:[-*+] +|\d+\. +)?(`{3,}(?=[^`]*$)|~{3,})")
_SPAN = re.compile(r"(`+)(?!`)(.*?)(?<!`)\1(?!`)")
_LONGEST_LINE = 2000


@dataclass(frozen=True)
class Command:
    verb: Literal["test", "unskip", "approve", "unknown"]
    words: tuple[str, ...] = ()
    """Jobs or paths. No job stands for all."""


def _prose(comment: str) -> Iterator[str]:
    """The lines that the writer means: none from a quote or a block of code."""
    fence, quoting = "", False
    for line in _HIDDEN.sub("", comment).splitlines():
        if fence:
            fence = "" if re.fullmatch(rf"\s*{fence}{fence[0]}*\s*", line) else fence
        elif opening := _FENCE.match(line):
            fence, quoting = opening[1], False
        else:
            # Markdown takes the lines right under a quote as a part of it.
            quoting = line.lstrip().startswith(">") or (quoting and bool(line.strip()))
            if not quoting and not line.startswith(("    ", "\t")) and len(line) <= _LONGEST_LINE:
                yield line


def parse(comment: str, bot: str) -> list[Command]:
    found = []
    mention = re.compile(rf"(?<![\w@/`])@{re.escape(bot)}(?![\w-])[\s,:]*(.*)", re.IGNORECASE)
    for line in _prose(comment):
        # A command in a code span is only spoken of. A job or a path may stand in one.
        line = _SPAN.sub(lambda span: "" if re.search(r"@|^\s*/", span[2]) else span[2], line).strip()
        if slash := re.fullmatch(r"/test(?:\s+(.*))?", line, re.IGNORECASE):
            found.append(Command("test", _jobs(slash[1] or "")))
        elif re.fullmatch(r"/ok-to-test", line, re.IGNORECASE):
            found.append(Command("approve"))
        elif said := mention.search(line):
            command = _command(said[1])
            found += [command] if command.verb != "unknown" or (said.start() == 0 and said[1]) else []
    return list(dict.fromkeys(found))


def _command(text: str) -> Command:
    if run := re.match(r"(?:please\s+)?run\s*ci\b\s*(?:\[([^\]]*)\]?|(.*))", text, re.IGNORECASE):
        return Command("test", _jobs(run[1] or run[2] or ""))
    if re.match(r"(re)?test\s+this\s+please\b", text, re.IGNORECASE):
        return Command("test")
    if re.match(r"ok\s+to\s+test\b", text, re.IGNORECASE):
        return Command("approve")
    if paths := re.fullmatch(r"unskip\b[.!]?(?:\s+(.*))?", text, re.IGNORECASE):
        return Command("unskip", tuple((paths[1] or "").split()))
    return Command("unknown")


def _jobs(text: str) -> tuple[str, ...]:
    names = re.findall(r"[^\s,\[\]]+", text.rstrip(".!"))
    return tuple(dict.fromkeys(name for name in names if name.lower() != "please"))
