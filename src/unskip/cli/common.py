"""What the commands that choose jobs and skips share."""

import argparse
import os
from dataclasses import replace
from pathlib import Path

from unskip.engine.workspace import Workspace
from unskip.jobs import matrix
from unskip.model.jobs import Job
from unskip.model.skips import Problem, Skip
from unskip.probe import sandbox
from unskip.project.selection import Filter


def workspace_and_jobs(arguments: argparse.Namespace) -> tuple[Workspace, list[Job]]:
    workspace = Workspace()
    pytest_args = [_from_root(word, workspace.root) for word in arguments.pytest_args]
    jobs = matrix.jobs(workspace.root, workspace.settings, arguments.python, dict(arguments.env), pytest_args)
    sandboxed = sandbox.is_available() and not arguments.no_sandbox
    workspace.jobs = jobs = [replace(job, sandboxed=sandboxed) for job in jobs]
    return workspace, jobs


def _from_root(word: str, root: Path) -> str:
    """pytest runs in the root, so a path that the user gave from a folder below it is rewritten."""
    path, separator, node = word.partition("::")
    if os.path.exists(path) and not os.path.isabs(path) and os.getcwd() != str(root):
        return os.path.relpath(path, root) + separator + node
    return word


def chosen(workspace: Workspace, arguments: argparse.Namespace) -> tuple[list[Skip], list[Problem]]:
    skips, problems = workspace.select(workspace.targets(arguments.targets))
    wanted = Filter(arguments.idiom, arguments.name, arguments.reason, arguments.issue)
    return list(filter(wanted.admits, skips)), problems
