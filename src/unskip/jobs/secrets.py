"""Keeps tokens and passwords from the environment out of evidence and reports."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TypeVar

import msgspec

from unskip.model.jobs import Job

T = TypeVar("T")
SECRET_NAME = re.compile(
    r"TOKEN(?!IZER)|SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|(^|_)(API|ACCESS|PRIVATE)?KEY($|_)|(^|_)(PASS|PAT|AUTH|DSN)$|COOKIE",
    re.IGNORECASE,
)
_IN_A_URL = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
_SWITCHES = ("true", "false", "none")
_SHORTEST = 4
_FRAGMENT = 8
"""pytest shortens long values, so this many characters in a row of a secret are hidden too."""
_UNMISTAKABLE = 12
_PROSE = {
    "message",
    "detail",
    "obstacle",
    "gap",
    "bad_exit",
    "denied",
    "hollow",
    "failures",
    "skipped",
    "blocked",
    "values",
}


class Secrets:
    def __init__(self, variables: Iterable[tuple[str, str]]) -> None:
        self._aliases: dict[str, str] = {}
        for name, value in variables:
            is_secret = (
                SECRET_NAME.search(name) and not value.startswith(("/", "***")) and value.lower() not in _SWITCHES
            )
            for secret in [value] if is_secret else _IN_A_URL.findall(value):
                twins = sum(alias.strip("*").partition("/")[0] == name for alias in self._aliases.values())
                if len(secret) >= _SHORTEST and not secret.startswith("***"):
                    self._aliases.setdefault(secret, f"***{name}{f'/{twins}' if twins else ''}***")
        fragments = {
            value[at : at + _FRAGMENT] for value in self._aliases for at in range(max(len(value) - _FRAGMENT, 0) + 1)
        }
        self._encoded = [msgspec.json.encode(fragment).decode()[1:-1] for fragment in fragments if fragment.isascii()]
        self._encoded += [] if all(map(str.isascii, fragments)) else [""]
        self._fragments = re.compile(f"(?=({'|'.join(map(re.escape, fragments))}))") if fragments else None

    def scrub(self, text: str) -> str:
        pieces: list[str] = []
        at = 0
        for match in self._fragments.finditer(text) if self._fragments else ():
            if match.start() > at or not pieces:
                pieces += [text[at : match.start()], "***"]
            at = max(at, match.end(1))
        return "".join([*pieces, text[at:]])

    def scrubbed(self, record: T) -> T:
        """A record with its messages scrubbed. Its ids stay, since a weak password may be part of a file's name."""

        def walk(value: Any, is_prose: bool) -> Any:
            if isinstance(value, dict):
                return {key: walk(inner, is_prose or key in _PROSE) for key, inner in value.items()}
            if isinstance(value, list | tuple):
                return [walk(inner, is_prose) for inner in value]
            return self.scrub(value) if is_prose and isinstance(value, str) else value

        if not self._fragments or not self._may_hold_one(msgspec.json.encode(record).decode()):
            return record
        return msgspec.convert(walk(msgspec.to_builtins(record), False), type(record))

    def _may_hold_one(self, encoded: str) -> bool:
        return any(piece in encoded for piece in self._encoded)

    def conceal(self, text: str, shortest: int = _UNMISTAKABLE) -> str:
        """Unlike `scrub`, this can be undone, so it serves for the ids of tests that take a secret as a parameter."""
        for value, alias in self._aliases.items():
            text = text.replace(value, alias) if len(value) >= shortest else text
        return text

    def reveal(self, text: str) -> str:
        for value, alias in self._aliases.items():
            text = text.replace(alias, value)
        return text

    def concealed(self, job: Job) -> Job:
        env = {name: self.conceal(value, _SHORTEST) for name, value in job.env.items()}
        return replace(job, env=env, args=tuple(map(self.conceal, job.args)))

    def revealed(self, job: Job) -> Job:
        env = {name: self.reveal(value) for name, value in job.env.items()}
        return replace(job, env=env, args=tuple(map(self.reveal, job.args)))
