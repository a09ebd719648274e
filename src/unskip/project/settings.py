"""Settings, from unskip.toml or `[tool.unskip]` of pyproject.toml."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from unskip.errors import UnskipError
from unskip.model.jobs import Confirm, Kind


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    pass


class JobSettings(_Table, frozen=True):
    python: str | None = None
    env: dict[str, str] = {}
    args: tuple[str, ...] = ()
    when: str = ""
    scripts: tuple[str, ...] = ()
    # These go into `model.jobs.Setup`, whose form is a part of the stored evidence.
    requirements: tuple[str, ...] = ()
    image: str = ""
    recipe: str = ""
    devices: tuple[str, ...] = ()
    container_args: tuple[str, ...] = ()
    rootfs: str = ""
    qemu: str = ""
    prefix: tuple[str, ...] = ()
    checkout: str = ""
    inputs: tuple[str, ...] = ()
    registry: str = ""
    artifacts: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    imports: dict[str, Literal["wheel", "checkout"]] = {}
    resources: dict[str, Annotated[float, msgspec.Meta(gt=0)]] = {}
    # For the bot.
    on_push: bool = False
    runs_on: str | tuple[str, ...] = "ubuntu-latest"
    workflow: str = ""
    trigger: tuple[str, ...] = ()

    @property
    def architecture(self) -> str:
        """Empty unless it is emulated."""
        return self.qemu.rpartition("qemu-")[2].removesuffix("-static")


class CheckSettings(_Table, frozen=True):
    require: tuple[Literal["reason", "issue", "no-new-dark"], ...] = ("reason",)


class BotSettings(_Table, frozen=True):
    name: str = "unskip"
    propose_every_hours: Annotated[float, msgspec.Meta(gt=0)] | None = None
    budget_minutes: Annotated[float, msgspec.Meta(gt=0)] = 60


class Settings(_Table, frozen=True):
    repeat: Annotated[int, msgspec.Meta(ge=1)] = 20
    timeout: Annotated[float, msgspec.Meta(gt=0)] = 60
    confirm: Confirm = "auto"
    include: tuple[Kind, ...] = ()
    workers: Annotated[int, msgspec.Meta(ge=1)] | None = None
    decorators: tuple[str, ...] = ()
    lists: tuple[str, ...] = ()
    writable: tuple[str, ...] = ()
    memory_gb: Annotated[float, msgspec.Meta(gt=0)] | None = None
    jobs: dict[str, JobSettings] = {}
    check: CheckSettings = CheckSettings()
    bot: BotSettings = BotSettings()

    @property
    def matrix(self) -> dict[str, JobSettings]:
        return self.jobs or {"local": JobSettings()}


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
    except (OSError, ValueError) as error:
        raise UnskipError(f"{path.name} cannot be read: {error}. Mend it, and run again.") from None


def load(root: Path) -> Settings:
    own = root / "unskip.toml"
    if own.exists():
        where, table = own.name, read_toml(own)
    else:
        where, table = "pyproject.toml, [tool.unskip]", read_toml(root / "pyproject.toml")
    try:
        if not own.exists() or "tool" in table:
            table = msgspec.convert(table.get("tool", {}), dict).get("unskip", {})
        return msgspec.convert(table, Settings)
    except msgspec.ValidationError as error:
        cause = str(error).replace("$.", "")
        tables = {"`jobs": JobSettings, "`check": CheckSettings, "`bot": BotSettings}
        kind = next((kind for start, kind in tables.items() if f"at {start}" in cause), Settings)
        raise UnskipError(f"{where}: {cause}. The keys are {', '.join(kind.__struct_encode_fields__)}.") from None
