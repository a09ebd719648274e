"""How a task and its result pass between the side that has the token and the side that runs the code."""

from pathlib import Path

import msgspec

from unskip.errors import UnskipError
from unskip.forge.tasks import Result, Task
from unskip.project.settings import Settings

_LARGEST_RESULT = 64 * 2**20


def source(folder: Path, sha: str) -> Path:
    return folder / f"{sha}.tar"


def put_task(folder: Path, task: Task, settings: Settings) -> None:
    (folder / f"{task.id}.task").write_bytes(msgspec.json.encode((task, settings)))


def task(folder: Path, name: str) -> tuple[Task, Settings]:
    try:
        return msgspec.json.decode((folder / f"{name}.task").read_bytes(), type=tuple[Task, Settings])
    except (OSError, msgspec.DecodeError):
        raise UnskipError(f'{folder} holds no task "{name}". Download what "unskip bot" planned into it.') from None


def put_result(folder: Path, task: Task, result: Result) -> None:
    (folder / f"{task.id}.result").write_bytes(msgspec.json.encode(result))


def result(folder: Path, task: Task) -> Result:
    path = folder / f"{task.id}.result"
    if not path.is_file() or path.is_symlink() or path.stat().st_size > _LARGEST_RESULT:
        return Result(error="It ended without a result. See the log.")
    try:
        return msgspec.json.decode(path.read_bytes(), type=Result)
    except msgspec.DecodeError:
        return Result(error="Its result cannot be read. See the log.")
