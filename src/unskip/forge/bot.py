"""What the bot does about an event. It never runs a pull request's code: it plans tasks, and posts their results."""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import msgspec

from unskip.engine import checking
from unskip.engine.workspace import Workspace
from unskip.errors import JobError, UnskipError
from unskip.forge import commands, messages, proposals
from unskip.forge.commands import Command
from unskip.forge.mirror import Mirror, unpack
from unskip.forge.repository import Pull, Repository, State, marker
from unskip.forge.tasks import OWN_VARIABLES, Result, Task
from unskip.project.selection import Filter
from unskip.project.settings import JobSettings, Settings
from unskip.report import check, markup

_RUNNING = re.compile(r"<!-- unskip task (\S+) -->\n<!-- unskip running ([0-9a-f]+) (\d+) -->\n")
_TO_TRIGGER = 120


class Door(Protocol):
    """How the bot is hosted."""

    run: int
    """The id of the Actions run, or 0."""
    link: str

    def name(self, settings: Settings) -> str:
        """What the bot answers to."""

    def machine(self, job: JobSettings) -> str: ...

    def submit(self, task: Task) -> None:
        """Gives it a build number, and sees that `Bot.start` and `Bot.finish` are called for it."""

    def cancel(self, repository: str, number: int, is_superseded: Callable[[str, str], bool]) -> None:
        """Stops some of a pull request's tasks. `is_superseded` takes a task's slot and commit."""


class Bot:
    def __init__(self, repository: Repository, mirror: Mirror, door: Door) -> None:
        self.repository = repository
        self.mirror = mirror
        self._door = door

    def handle(self, event: str, payload: Mapping[str, Any]) -> None:
        action = payload.get("action")
        if event in ("pull_request", "pull_request_target"):
            number = payload["pull_request"]["number"]
            if action in ("synchronize", "synchronized", "closed"):
                self._supersede(number, None, "the pull request was closed" if action == "closed" else "a push")
            if action in ("opened", "reopened", "synchronize", "synchronized"):
                self._on_push(self.repository.pull(number))
        elif event in ("issue_comment", "pull_request_comment") and action == "created":
            comment = payload["comment"]
            if payload["issue"].get("pull_request") and comment["user"]["login"] != self.repository.account:
                self._on_comment(payload["issue"]["number"], comment["id"], comment["user"]["login"], comment["body"])
        elif event == "issues" and action == "closed":
            self._on_closed(payload["issue"]["number"])
        elif event in ("schedule", "workflow_dispatch"):
            base = self.mirror.fetch(f"refs/heads/{self.repository.default_branch}")
            self._submit(Task("propose", self.repository.name, 0, base, base), JobSettings())

    def _fetch(self, pull: Pull) -> tuple[str, Settings]:
        """The base branch's commit and settings. The pull request has no say in those."""
        base = self.mirror.fetch(f"refs/heads/{pull.base}")
        for _ in range(10):  # The forge updates that ref a moment after the push.
            if self.mirror.has(pull.sha) or self.mirror.fetch(f"refs/pull/{pull.number}/head") == pull.sha:
                break
            time.sleep(1)
        try:
            return base, self.mirror.settings(base)
        except UnskipError as error:
            self.repository.say(
                pull.number, "greeting", f"The base branch's settings are wrong: {markup.code(str(error))}"
            )
            raise

    def _on_push(self, pull: Pull) -> None:
        if not pull.is_open:
            return
        base, settings = self._fetch(pull)
        name, is_trusted = self._door.name(settings), self._is_trusted(pull, settings)
        start, files = self.mirror.changed(base, pull.sha)
        with tempfile.TemporaryDirectory(prefix="unskip-") as folder:
            workspace = self._source(pull.sha, settings, Path(folder))
            before = self.mirror.contents(start, [file for file in files if workspace.tree.may_hold_skips(file)])
            review, _ = checking.review(workspace, start, before)
        parts = [check.as_markdown(review).strip(), messages.commands(name, list(settings.matrix))]
        self.repository.say(
            pull.number, "greeting", "\n\n".join([*parts, *[messages.needs_a_word(name)] * (not is_trusted)])
        )
        if is_trusted:
            self._test(pull, base, settings, [job for job, given in settings.matrix.items() if given.on_push])

    def _source(self, commit: str, settings: Settings, folder: Path) -> Workspace:
        """For reading only."""
        self.mirror.archive(commit, folder / "source.tar")
        unpack(folder / "source.tar", folder / "source")
        return Workspace(
            (folder / "source").resolve(), msgspec.structs.replace(settings, writable=(), jobs={}), sealed=True
        )

    def _is_trusted(self, pull: Pull, settings: Settings) -> bool:
        repository, name = self.repository, self._door.name(settings)
        if pull.author == repository.account or repository.can_write(pull.author) or repository.has_contributed(pull):
            return True
        words = (c for c in repository.comments(pull.number) if Command("approve") in commands.parse(c.body, name))
        return any(map(repository.can_write, {comment.author for comment in words} - {repository.account}))

    def _on_comment(self, number: int, comment: int, author: str, body: str) -> None:
        if not re.search(r"@\w|/test|/ok-to-test", body, re.IGNORECASE):
            return None
        pull = self.repository.pull(number)
        base, settings = self._fetch(pull)
        name, jobs = self._door.name(settings), list(settings.matrix)
        if not (given := commands.parse(body, name)):
            return None
        verbs, is_writer = {command.verb for command in given}, self.repository.can_write(author)

        def reply(text: str) -> None:
            self.repository.say(number, f"reply {comment}", text)

        if not is_writer and author != pull.author:
            return reply(messages.NOT_ALLOWED) if verbs != {"unknown"} else None
        if not pull.is_open:
            return reply("This pull request is closed, so nothing was run.")
        if not is_writer and not self._is_trusted(pull, settings):
            return reply(messages.needs_a_word(name))
        asked = [word for command in given if command.verb == "test" for word in command.words or ["all"]]
        known = {job.lower(): [job] for job in jobs}
        known.setdefault("all", jobs)
        chosen = [job for word in asked for job in known.get(word.lower(), ())]
        chosen += [job for job in jobs if settings.matrix[job].on_push] if "approve" in verbs and is_writer else []
        chosen, unknown = list(dict.fromkeys(chosen)), [word for word in asked if word.lower() not in known]
        parts = [
            "The author can now command me here." if "approve" in verbs and is_writer else "",
            messages.triggered(chosen, unknown, jobs, pull.sha),
            f"Trying the skips on {pull.sha[:10]}." if "unskip" in verbs else "",
        ]
        reply("\n\n".join(filter(None, parts)) or f"I know no such command.\n\n{messages.commands(name, jobs)}")
        self._test(pull, base, settings, chosen)
        if "unskip" in verbs:
            paths = tuple(word for command in given if command.verb == "unskip" for word in command.words)
            self._submit(Task("unskip", self.repository.name, number, pull.sha, base, paths=paths), JobSettings())
        return None

    def _on_closed(self, number: int) -> None:
        base = self.mirror.fetch(f"refs/heads/{self.repository.default_branch}")
        with tempfile.TemporaryDirectory(prefix="unskip-") as folder:
            workspace = self._source(base, self.mirror.settings(base), Path(folder))
            files = (file for file in workspace.tree.sources if b"%d" % number in workspace.tree.peek(file))
            is_cited = any(files) and any(
                map(Filter(issues=[str(number)]).admits, workspace.skips_in(workspace.tree.sources))
            )
        if is_cited:
            self._submit(Task("unskip", self.repository.name, number, base, base, issue=str(number)), JobSettings())

    def _test(self, pull: Pull, base: str, settings: Settings, jobs: Iterable[str]) -> None:
        for job in jobs:
            if (given := settings.matrix[job]).workflow or given.trigger:
                self._hand_over(pull, base, job, given)
            else:
                self._submit(Task("test", self.repository.name, pull.number, pull.sha, base, job), given)

    def _hand_over(self, pull: Pull, base: str, job: str, given: JobSettings) -> None:
        """The other CI system sets the final status."""
        inputs = {"pull_request": str(pull.number), "sha": pull.sha}
        self.repository.status(pull.sha, job, "pending", f"Triggered {given.workflow or 'in another CI system'}")
        try:
            if given.workflow:
                self.repository.dispatch(given.workflow, pull.base, inputs)
            else:
                self._trigger(given.trigger, base, {**inputs, "job": job, "repository": self.repository.name})
        except JobError as error:
            self.repository.status(pull.sha, job, "error", "It could not be triggered")
            text = f"Job {markup.code(job)} could not be triggered: {markup.code(str(error))}"
            self.repository.say(pull.number, f"trigger {job.encode().hex()} {pull.sha}", text)

    def _trigger(self, command: Sequence[str], base: str, given: Mapping[str, str]) -> None:
        env = {name: value for name, value in os.environ.items() if name not in OWN_VARIABLES}
        env |= {f"UNSKIP_{name.upper()}": value for name, value in given.items()}
        with tempfile.TemporaryDirectory(prefix="unskip-") as folder:
            root = self._source(base, Settings(), Path(folder)).root
            try:
                status = subprocess.run(
                    command, cwd=root, env=env, stdin=subprocess.DEVNULL, timeout=_TO_TRIGGER
                ).returncode
            except (OSError, subprocess.TimeoutExpired) as error:
                raise JobError(f"its command gave {type(error).__name__}") from None
        if status:  # Its output may hold a secret, so that stays in the bot's own log.
            raise JobError(f"its command exited with status {status}")

    def _submit(self, task: Task, job: JobSettings) -> None:
        if task.number:
            self._supersede(task.number, task.slot, "a new request")
        if task.kind == "test":
            self.repository.status(task.sha, task.job, "pending", "Queued", self._door.link)
        self._door.submit(msgspec.structs.replace(task, runs_on=job.runs_on, machine=self._door.machine(job)))

    def _supersede(self, number: int, slot: str | None, cause: str) -> None:
        """What is running is written in the bot's comments, since one Actions run knows nothing of another."""
        head = self.repository.pull(number) if slot is None else None

        def is_superseded(its_slot: str, sha: str) -> bool:
            asked_for_since = head and head.is_open and head.sha == sha
            return slot in (None, its_slot) and not asked_for_since

        self._door.cancel(self.repository.name, number, is_superseded)
        for comment in self.repository.own_comments(number):
            running = _RUNNING.match(comment.body)
            if not running or not is_superseded(running[1].partition("-")[2], running[2]):
                continue
            line = comment.body[running.end() :].strip().removesuffix(".")
            self.repository.say(number, f"task {running[1]}", f"{line}, and was **cancelled**: superseded by {cause}.")
            if job := bytes.fromhex(running[1].rpartition("-")[2]).decode():
                self.repository.status(running[2], job, "error", f"Cancelled: superseded by {cause}")
            if slot is None and int(running[3]):
                self.repository.cancel_run(int(running[3]))

    def start(self, task: Task) -> None:
        if task.number:
            running = marker(f"running {task.sha} {self._door.run}")
            self.repository.say(task.number, f"task {task.id}", f"{running}\n{messages.started(task)}.")
        if task.kind == "test":
            self.repository.status(task.sha, task.job, "pending", f"Build {task.build} started", self._door.link)

    def finish(self, task: Task, result: Result) -> None:
        if task.kind == "propose":
            proposals.propose(self.repository, self.mirror, task.base, result)
            return
        running = (_RUNNING.match(comment.body) for comment in self.repository.own_comments(task.number))
        if task.id not in (found[1] for found in running if found):
            return
        if task.kind == "test":
            text = f"Build {task.build} {messages.ending(result)}"
            state: State = "error" if result.error else "failure" if result.failed else "success"
            self.repository.status(task.sha, task.job, state, text, self._door.link)
        self.repository.say(task.number, f"task {task.id}", messages.finished(task, result))
