"""The jobs of a project, from its settings and the command line."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from unskip.errors import UnskipError
from unskip.model.jobs import Job
from unskip.project.settings import JobSettings, Settings

_IN_ENVIRONMENT = "Scripts/python.exe" if os.name == "nt" else "bin/python"


def _default_python(root: Path) -> str:
    if active := os.environ.get("VIRTUAL_ENV"):
        return str(Path(active, _IN_ENVIRONMENT))
    if (root / ".venv").is_dir():
        return str(root / ".venv" / _IN_ENVIRONMENT)
    return shutil.which("python") or shutil.which("python3") or "python"


def _locate(python: str, base: Path) -> str:
    """Links are not followed: a virtual environment is known by the path of its link."""
    if os.path.dirname(python) or (base / python).is_dir():
        path = os.path.abspath(base / os.path.expanduser(python))
        return os.path.join(path, _IN_ENVIRONMENT) if os.path.isdir(path) else path
    return shutil.which(python) or python


def jobs(root: Path, settings: Settings, python: str | None, env: Mapping[str, str], args: Sequence[str]) -> list[Job]:
    """`python` is for the jobs that name none. `env` and `args` add to every job's own."""
    default = _locate(python, Path.cwd()) if python else _default_python(root)
    writable = tuple(map(os.path.expanduser, settings.writable))
    for path in (path for path in writable if not (root / path).exists()):
        raise UnskipError(f"The settings list {path} as writable, but it does not exist. Make it, or name its folder.")
    shared = Job("", default, writable=writable, memory=int((settings.memory_gb or 0) * 2**30))
    return [
        replace(
            shared,
            name=name,
            python=_locate(job.python, root) if job.python else default,
            env={**job.env, **env},
            args=(*job.args, *args),
        )
        for name, job in (settings.jobs or {"local": JobSettings()}).items()
    ]


def site_packages(job: Job) -> list[str]:
    """Where the job's packages most likely are. Its interpreter is not asked, so that nothing runs."""
    prefix = Path(job.python).parent.parent
    return [str(path) for pattern in ("lib/python3*/*-packages", "Lib/site-packages") for path in prefix.glob(pattern)]
