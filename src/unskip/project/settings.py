"""Settings, from unskip.toml or `[tool.unskip]` of pyproject.toml."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

import msgspec

from unskip.errors import UnskipError
from unskip.model.jobs import Confirm, Kind


class JobSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    python: str | None = None
    env: dict[str, str] = {}
    args: tuple[str, ...] = ()


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    repeat: Annotated[int, msgspec.Meta(ge=1)] = 20
    timeout: Annotated[float, msgspec.Meta(gt=0)] = 60
    confirm: Confirm = "auto"
    include: tuple[Kind, ...] = ()
    decorators: tuple[str, ...] = ()
    lists: tuple[str, ...] = ()
    writable: tuple[str, ...] = ()
    memory_gb: Annotated[float, msgspec.Meta(gt=0)] | None = msgspec.field(default=None, name="memory-gb")
    jobs: dict[str, JobSettings] = {}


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
        keys, job_keys = ", ".join(Settings.__struct_encode_fields__), ", ".join(JobSettings.__struct_fields__)
        cause = str(error).replace("$.", "")
        raise UnskipError(f"{where}: {cause}. The keys are {keys}; a job takes {job_keys}.") from None
