"""`unskip bot`."""

import argparse
import os
import signal
import tempfile
import threading
from dataclasses import replace
from pathlib import Path

from unskip.cli import driving
from unskip.cli.extras import needing
from unskip.engine import dossiers, explaining
from unskip.engine.workspace import Workspace
from unskip.errors import RefusedError, UnskipError
from unskip.evidence.store import open_store
from unskip.forge import folder as exchange
from unskip.forge import mirror, work
from unskip.forge.tasks import OWN_VARIABLES, Result
from unskip.project import git


def main(arguments: argparse.Namespace) -> int:
    folder = (arguments.folder or Path(os.environ.get("RUNNER_TEMP") or tempfile.gettempdir(), "unskip")).absolute()
    if arguments.step in ("unpack", "work"):
        return _work(folder, arguments)
    with needing("bot", "bot"):
        from unskip.forge import actions, proposals
    if arguments.step == "propose":
        base, result = _proven_here()
        with actions.connected() as (bot, _):
            proposals.propose(bot.repository, bot.mirror, base, result)
    elif arguments.step == "post":
        actions.post(folder)
    else:
        actions.plan(folder)
    return 0


def _work(folder: Path, arguments: argparse.Namespace) -> int:
    for name in os.environ.keys() & OWN_VARIABLES:
        raise RefusedError(f"{name} is set, and the code that this step runs could read it. Give it a job of its own.")
    driving.stop_like_ctrl_c()
    (task, settings), root = exchange.task(folder, arguments.task or ""), Path.cwd().resolve()
    if not any(root.iterdir()):
        mirror.unpack(exchange.source(folder, task.sha), root)
    elif arguments.step == "unpack":
        raise UnskipError(f"{root} is not empty. Unpack the task in an empty folder.")
    if arguments.sealed:
        threading.Thread(target=_end_with_the_server, daemon=True).start()
    if arguments.step == "work":
        exchange.put_result(folder, task, work.do(task, settings, root, arguments.sealed))
    return 0


def _end_with_the_server() -> None:
    os.read(0, 1)  # The server holds the other end, however it ends.
    os.kill(os.getpid(), signal.SIGTERM)


def _proven_here() -> tuple[str, Result]:
    workspace = Workspace()
    with open_store(workspace.root, exclusive=False) as store:
        last = store.last_run()
    if last is None or last.options.confirm != "suite":
        raise RefusedError('A proposed patch is confirmed on the whole suite. Run "unskip run --confirm suite" first.')
    if not (base := git.head(workspace.root)).isalnum():
        raise RefusedError("The checkout must be a commit with no changes, since the patch is put on top of it.")
    result = explaining.last_result(workspace)
    return base, Result(
        dossier=dossiers.gather(workspace, replace(result, stopped="budget" if result.judgement.wanted else ""))
    )
