"""The bot as steps of a GitHub or Gitea Actions run. Those that have the token run none of the project's code."""

import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from unskip.errors import JobError, UnskipError
from unskip.forge import folder as exchange
from unskip.forge.api import Api
from unskip.forge.bot import Bot
from unskip.forge.mirror import Mirror
from unskip.forge.repository import Repository
from unskip.forge.tasks import Task
from unskip.project.settings import JobSettings, Settings


def _variable(name: str) -> str:
    if value := os.environ.get(name):
        return value
    raise UnskipError(f'{name} is not set. "unskip bot" is a step of an Actions workflow: see docs/bot.md.')


class _Run:
    def __init__(self, site: str, repository: str, *, is_gitea: bool) -> None:
        self.run = int(os.environ.get("GITHUB_RUN_ID", "0"))
        self.build = int(os.environ.get("GITHUB_RUN_NUMBER", "0"))
        self.link = f"{site}/{repository}/actions/runs/{self.build if is_gitea else self.run}"
        self.tasks: list[Task] = []

    def name(self, settings: Settings) -> str:
        return settings.bot.name

    def machine(self, job: JobSettings) -> str:
        return job.architecture or (job.runs_on if isinstance(job.runs_on, str) else ", ".join(job.runs_on))

    def submit(self, task: Task) -> None:
        self.tasks.append(msgspec.structs.replace(task, build=self.build, started=time.time()))

    def cancel(self, repository: str, number: int, is_superseded: Callable[[str, str], bool]) -> None:
        """The workflow's concurrency group does that."""


@contextmanager
def connected() -> Iterator[tuple[Bot, _Run]]:
    token, name, site = _variable("UNSKIP_TOKEN"), _variable("GITHUB_REPOSITORY"), _variable("GITHUB_SERVER_URL")
    api = Api(_variable("GITHUB_API_URL"), token)
    # GitHub refuses to say whose the Actions token is.
    user = api.find("/user") or {"login": "gitea-actions" if api.is_gitea else "github-actions[bot]"}
    run = _Run(site, name, is_gitea=api.is_gitea)
    with tempfile.TemporaryDirectory(prefix="unskip-") as folder:
        yield Bot(Repository(api, name, user["login"]), Mirror(Path(folder), f"{site}/{name}.git", token), run), run


def plan(folder: Path) -> None:
    """The tasks also go to the step's output, which unlike an artifact no later job can rewrite."""
    folder.mkdir(parents=True, exist_ok=True)
    with connected() as (bot, run):
        bot.handle(_variable("GITHUB_EVENT_NAME"), json.loads(Path(_variable("GITHUB_EVENT_PATH")).read_bytes()))
        for task in run.tasks:
            bot.start(task)
            bot.mirror.archive(task.sha, exchange.source(folder, task.sha))
            exchange.put_task(folder, task, bot.mirror.settings(task.base))
    matrix = [{"id": task.id, "slot": task.slot, **msgspec.to_builtins(task)} for task in run.tasks]
    with open(_variable("GITHUB_OUTPUT"), "a", encoding="utf-8") as output:
        print(f"tasks={json.dumps(matrix)}", file=output)
    print(f"Planned: {', '.join(task.job or task.kind for task in run.tasks) or 'nothing'}.")


def post(folder: Path) -> None:
    try:
        tasks = msgspec.json.decode(_variable("UNSKIP_TASKS"), type=list[Task])
    except msgspec.DecodeError as error:
        raise UnskipError(f'UNSKIP_TASKS is not the output of "unskip bot" ({error}). Mend the workflow.') from None
    errors = []
    with connected() as (bot, _):
        for task in tasks:
            try:
                bot.finish(task, exchange.result(folder, task))
            except JobError as error:
                errors.append(error)
    for first in errors:
        raise first
