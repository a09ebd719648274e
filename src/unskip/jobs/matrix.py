"""The jobs of a project, from its settings and the command line."""

import ast
import os
import posixpath
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path

from unskip.errors import UnskipError
from unskip.model.jobs import Job, Setup
from unskip.project.settings import JobSettings, Settings

IN_ENVIRONMENT = "Scripts/python.exe" if os.name == "nt" else "bin/python"
_PLACES = ("requirements", "image", "recipe", "rootfs", "prefix")
_ONLY_WITH = {
    "devices": ("image", "recipe"),
    "container_args": ("image", "recipe"),
    "checkout": ("image", "recipe", "prefix"),
    "inputs": ("requirements", "recipe"),
    "registry": ("requirements", "recipe"),
    "qemu": ("rootfs",),
    "rootfs": ("qemu",),
}


def _default_python(root: Path) -> str:
    if active := os.environ.get("VIRTUAL_ENV"):
        return str(Path(active, IN_ENVIRONMENT))
    if (root / ".venv").is_dir():
        return str(root / ".venv" / IN_ENVIRONMENT)
    return shutil.which("python") or shutil.which("python3") or "python"


def locate(python: str, base: Path) -> str:
    """Links are not followed: a virtual environment is known by the path of its link."""
    if os.path.dirname(python) or (base / python).is_dir():
        path = os.path.abspath(base / os.path.expanduser(python))
        return os.path.join(path, IN_ENVIRONMENT) if os.path.isdir(path) else path
    return shutil.which(python) or python


def jobs(root: Path, settings: Settings, python: str | None, env: Mapping[str, str], args: Sequence[str]) -> list[Job]:
    """`python` is for the jobs that name none. `env` and `args` add to every job's own."""
    default = locate(python, Path.cwd()) if python else _default_python(root)
    writable = tuple(map(os.path.expanduser, settings.writable))
    for path in (path for path in writable if not (root / path).exists()):
        raise UnskipError(f"The settings list {path} as writable, but it does not exist. Make it, or name its folder.")
    shared = Job("", default, writable=writable, memory=int((settings.memory_gb or 0) * 2**30))
    return [
        replace(
            shared,
            name=name,
            python=_python(job, root, default),
            env={**job.env, **env},
            args=(*job.args, *args),
            setup=_setup(name, job),
            when=_when(name, job.when),
            scripts=job.scripts,
        )
        for name, job in settings.matrix.items()
    ]


def _python(job: JobSettings, root: Path, default: str) -> str:
    if job.requirements:  # What uv is asked for.
        return locate(job.python, root) if job.python and os.path.dirname(job.python) else job.python or ""
    if job.rootfs:
        return job.python or "/usr/bin/python3"
    if job.image or job.recipe or job.checkout:
        relative = job.python and "/" in job.python and job.checkout
        return posixpath.join(job.checkout.removeprefix("~/") if relative else "", job.python or "python3")
    if job.prefix and job.python and "/" not in job.python and not (root / job.python).is_dir():
        return job.python
    return locate(job.python, root) if job.python else default


def _setup(name: str, job: JobSettings) -> Setup | None:
    if len(places := [key for key in _PLACES if getattr(job, key)]) > 1:
        raise UnskipError(f'Job "{name}" has both `{places[0]}` and `{places[1]}`. Give it one place to run.')
    for key, others in _ONLY_WITH.items():
        if getattr(job, key) and not any(getattr(job, other) for other in others):
            needed = " or ".join(f"`{other}`" for other in others)
            raise UnskipError(f'Job "{name}" has `{key.replace("_", "-")}`, which goes with {needed}. Add that.')
    if re.match(r"\s*-", job.image or job.registry):
        raise UnskipError(f'Job "{name}" names "{job.image or job.registry}", which is no image. Mend it.')
    setup = Setup(**{field.name: getattr(job, field.name) for field in fields(Setup)})
    return None if setup == Setup() else setup


def _when(name: str, expression: str) -> str:
    try:
        return ast.unparse(ast.parse(expression.strip(), mode="eval")) if expression else ""
    except (SyntaxError, ValueError) as error:
        raise UnskipError(f'The `when` of job "{name}" is no Python expression ({error.args[0]}). Mend it.') from None


def site_packages(python: str) -> list[str]:
    """Where an interpreter's packages most likely are. It is not asked, so that nothing runs."""
    prefix = Path(python).parent.parent
    patterns = ("lib/python3*/*-packages", "Lib/site-packages") if os.path.isabs(python) else ()
    return [str(path) for pattern in patterns for path in prefix.glob(pattern)]
