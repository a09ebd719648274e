"""The server's threads: one answers deliveries in order, others do tasks, and one keeps the schedule."""

import contextlib
import hashlib
import json
import logging
import os
import platform
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from unskip.errors import UnskipError
from unskip.forge import folder as exchange
from unskip.forge.api import Api, ForgeError
from unskip.forge.bot import Bot
from unskip.forge.mirror import Mirror
from unskip.forge.queue import Queue
from unskip.forge.repository import Repository
from unskip.forge.tasks import OWN_VARIABLES, Result, Task
from unskip.project.settings import JobSettings, Settings

log = logging.getLogger("unskip")
_MOST_ATTEMPTS = 6
_LONGEST_TASK = 6 * 3600
_BETWEEN_LOOKS = 600
"""Seconds between looks at a repository's settings, to see whether it wants a schedule."""


class Service:
    run = 0
    link = ""

    def __init__(self, site: str, api: Api, folder: Path) -> None:
        self.queue = Queue(folder / "queue.db")
        self.account: str = api.call("GET", "/user")["login"]
        self._site = site
        self._api = api
        self._folder = folder
        self._stopping = threading.Event()
        self._talking = threading.RLock()
        """GitHub asks for one request at a time, and two threads must not rewrite one comment."""
        self._running: dict[int, subprocess.Popen[bytes] | None] = {}
        self._looks: dict[str, float] = {}

    def name(self, settings: Settings) -> str:
        return self.account

    def machine(self, job: JobSettings) -> str:
        return job.architecture or platform.machine()

    def submit(self, task: Task) -> None:
        if task.kind != "propose" or all(
            (t.repository, t.slot) != (task.repository, task.slot) for t in self.queue.tasks()
        ):
            self.queue.add(task)

    def cancel(self, repository: str, number: int, is_superseded: Callable[[str, str], bool]) -> None:
        bot = self._bot(repository)
        for task in self.queue.tasks():
            if (task.repository, task.number) != (repository, number) or not is_superseded(task.slot, task.sha):
                continue
            self.queue.remove(task)
            if process := self._running.get(task.build):
                process.terminate()
            elif task.job:
                bot.repository.status(task.sha, task.job, "error", "Cancelled before it started")

    def _bot(self, name: str) -> Bot:
        folder = self._folder / "mirrors" / hashlib.sha256(name.encode()).hexdigest()[:16]
        mirror = Mirror(folder, f"{self._site}/{name}.git", self._api.token)
        return Bot(Repository(self._api, name, self.account), mirror, self)

    def start(self, workers: int) -> None:
        for step in (self._answer, self._keep_schedule, *[self._work] * workers):
            threading.Thread(target=self._repeat, args=[step], daemon=True).start()

    def stop(self) -> None:
        """The tasks stay in the queue, and start again after a restart."""
        self._stopping.set()
        for process in filter(None, list(self._running.values())):
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(15)

    def _repeat(self, step: Callable[[], bool]) -> None:
        while not self._stopping.is_set():
            try:
                self._stopping.wait(0 if step() else 0.2)
            except Exception:
                log.exception("A step failed.")
                self._stopping.wait(10)

    def _answer(self) -> bool:
        if (delivery := self.queue.next_delivery()) is None:
            return False
        number, event, body, attempts = delivery
        try:
            payload = json.loads(body)
            self.queue.meet(name := payload["repository"]["full_name"])
            self._looks.pop(name, None)
            with self._talking:
                self._bot(name).handle(event, payload)
        except UnskipError as error:
            log.error("A delivery of %s failed: %s", event, error)
            is_refused = error.status == UnskipError.status or (
                isinstance(error, ForgeError) and 400 <= error.code < 500
            )
            if not is_refused and attempts < _MOST_ATTEMPTS:
                self.queue.postpone(number, 5 * 3**attempts)
                return True
        except Exception:
            log.exception("A delivery of %s was passed over.", event)
        self.queue.settle(number)
        return True

    def _keep_schedule(self) -> bool:
        for name, proposed in self.queue.proposed().items():
            if time.time() < self._looks.get(name, 0):
                continue
            self._looks[name] = time.time() + _BETWEEN_LOOKS
            with self._talking:
                bot = self._bot(name)
                base = bot.mirror.branch(bot.repository.default_branch)
                if hours := base and bot.mirror.settings(base).bot.propose_every_hours:
                    if time.time() >= proposed + 3600 * hours:
                        bot.handle("schedule", {})
                        self.queue.note_proposal(name)
                    self._looks[name] = min(self._looks[name], self.queue.proposed()[name] + 3600 * hours)
        return False

    def _work(self) -> bool:
        with self._talking:
            task = next((task for task in self.queue.tasks() if task.build not in self._running), None)
            if task is None:
                return False
            self._running[task.build] = None
        try:
            self._do(msgspec.structs.replace(task, started=time.time()))
        except UnskipError as error:
            log.error("Build %d of %s failed: %s", task.build, task.repository, error)
            if isinstance(error, ForgeError) and not 400 <= error.code < 500:
                self._stopping.wait(30)
                return True
        finally:
            del self._running[task.build]
        if not self._stopping.is_set():
            self.queue.remove(task)
        return True

    def _is_wanted(self, task: Task) -> bool:
        return not self._stopping.is_set() and any(other.build == task.build for other in self.queue.tasks())

    def _do(self, task: Task) -> None:
        with tempfile.TemporaryDirectory(prefix="task-", dir=self._folder, ignore_cleanup_errors=True) as name:
            folder = Path(name)
            (folder / "checkout").mkdir()
            with self._talking:
                if not self._is_wanted(task):
                    return
                bot = self._bot(task.repository)
                bot.mirror.archive(task.sha, exchange.source(folder, task.sha))
                exchange.put_task(folder, task, bot.mirror.settings(task.base))
                bot.start(task)
                # -P keeps the checkout off this interpreter's path.
                command = [sys.executable, "-P", "-m", "unskip", "bot", "work", task.id, "--folder", name]
                env = {name: value for name, value in os.environ.items() if name not in OWN_VARIABLES}
                process = self._running[task.build] = subprocess.Popen(
                    [*command, "--sealed", os.getcwd()], cwd=folder / "checkout", env=env, stdin=subprocess.PIPE
                )
            log.info("Build %d of %s started: %s", task.build, task.repository, task.job or task.kind)
            with process:
                try:
                    process.wait(_LONGEST_TASK)
                    result = exchange.result(folder, task)
                except subprocess.TimeoutExpired:
                    process.terminate()
                    result = Result(_LONGEST_TASK, f"It was stopped after {_LONGEST_TASK // 3600} hours.")
            with self._talking:
                if self._is_wanted(task):
                    bot.finish(task, result)
