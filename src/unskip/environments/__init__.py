"""Prebuilt environments: built once, keyed by the content of their inputs, and cached only when verified."""

import contextlib
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import msgspec

from unskip.environments.images import Image, remove_image
from unskip.environments.venvs import Venv
from unskip.errors import JobError
from unskip.model.jobs import Job
from unskip.probe.overlay import write_whole
from unskip.project import state
from unskip.project.tree import Tree

How = Literal["cached", "pulled", "built"]


class Environment(Protocol):
    key: str

    def found(self) -> str:
        """Its interpreter or image, if it is cached."""

    def build(self) -> str:
        """Makes a draft, and returns its interpreter or image."""

    def pull(self) -> str:
        """As `build`. Empty if the registry does not have it."""

    def keep(self) -> None:
        """Makes the draft the cached environment, in one step."""

    def discard(self) -> None: ...

    def push(self) -> None: ...


@dataclass(frozen=True)
class Stamp:
    key: str
    kind: Literal["uv", "image"]
    job: str
    verified: str
    """What it was verified for."""
    used: float


def folder(root: Path) -> Path:
    return state.state_folder(root) / "envs"


def of(job: Job, tree: Tree, *, sealed: bool = False) -> Environment:
    assert job.setup
    return Image(job.setup, tree) if job.setup.recipe else Venv(job, tree, folder(tree.root), sealed=sealed)


@contextlib.contextmanager
def _locked(root: Path, key: str) -> Iterator[None]:
    from filelock import FileLock, Timeout

    state.prepare(root)
    lock = FileLock(folder(root) / f"{key}.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        print(f"Waiting for another unskip that is at work on environment {key}.", file=sys.stderr, flush=True)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def provide(
    job: Job, environment: Environment, root: Path, verify: Callable[[str], None], *, pull: bool, build: bool
) -> tuple[str, How]:
    """Its interpreter or image. `verify` raises JobError if that is not what the job says."""
    setup, key = job.setup, environment.key
    assert setup
    how: How = "cached"
    demands = repr((job.python, setup.artifacts, setup.checks, setup.imports))
    with _locked(root, key):
        if not (found := environment.found()):
            try:
                environment.discard()  # What a killed build left.
                how, draft = "pulled", environment.pull() if pull and setup.registry else ""
                if not draft and not build:
                    where = f" here or in {setup.registry}" if pull and setup.registry else ""
                    raise JobError(f'its environment {key} is not built{where}. Run "unskip env build {job.name}".')
                if not draft:
                    print(f'Building environment {key} for job "{job.name}".', file=sys.stderr, flush=True)
                    how, draft = "built", environment.build()
                verify(draft)
                environment.keep()
            finally:
                environment.discard()
            found = environment.found()
        elif demands not in (stamp.verified for stamp in stamps(root) if stamp.key == key):
            verify(found)
        stamp = Stamp(key, "image" if setup.recipe else "uv", job.name, demands, time.time())
        write_whole(str(folder(root) / f"{key}.json"), msgspec.json.encode(stamp))
    return found, how


def stamps(root: Path) -> list[Stamp]:
    found = []
    for path in sorted(folder(root).glob("*.json")):
        with contextlib.suppress(msgspec.DecodeError):  # It is verified again, and stamped anew.
            found.append(msgspec.json.decode(path.read_bytes(), type=Stamp))
    return found


def remove(root: Path, stamp: Stamp) -> None:
    with _locked(root, stamp.key):
        if stamp.kind == "image":
            remove_image(stamp.key)
        elif (path := folder(root) / stamp.key).exists():
            shutil.rmtree(path.rename(path.with_suffix(".draft")))  # Half of one must not be found.
        (folder(root) / f"{stamp.key}.json").unlink()


def remove_drafts(root: Path) -> None:
    for draft in folder(root).glob("*.draft"):
        with _locked(root, draft.stem):
            shutil.rmtree(draft, ignore_errors=True)
