"""Work for the bot that runs a project's code, and its result. A result is never trusted: it is only shown."""

from typing import Literal

import msgspec

from unskip.model.dossier import Dossier

OWN_VARIABLES = ("UNSKIP_TOKEN", "UNSKIP_WEBHOOK_SECRET")
"""What no task may see."""


class Task(msgspec.Struct, frozen=True):
    kind: Literal["test", "unskip", "propose"]
    repository: str
    number: int
    """The pull request or issue to answer in."""
    sha: str
    base: str
    """The commit that the settings are from."""
    job: str = ""
    paths: tuple[str, ...] = ()
    issue: str = ""
    runs_on: str | tuple[str, ...] = "ubuntu-latest"
    machine: str = ""
    """Its architecture, or its runner, as far as that is known before it starts."""
    build: int = 0
    started: float = 0

    @property
    def slot(self) -> str:
        """A new task cancels the one before it in its slot."""
        return f"{self.number}-{self.kind}-{self.job.encode().hex()}"

    @property
    def id(self) -> str:
        return f"{self.build}-{self.slot}"


class Result(msgspec.Struct, frozen=True):
    seconds: float = 0
    error: str = ""
    machine: str = ""
    counts: dict[str, int] = {}
    failures: list[tuple[str, str]] = []
    dossier: Dossier | None = None

    @property
    def failed(self) -> bool:
        return bool(self.failures or self.counts.get("failed"))
