"""Runs uv, podman or docker."""

import contextlib
import os
import shutil
import subprocess
import sys
from collections import deque
from collections.abc import Mapping
from pathlib import Path

from unskip.errors import JobError
from unskip.jobs.secrets import Secrets


def engine() -> str:
    names = [os.environ["UNSKIP_ENGINE"]] if os.environ.get("UNSKIP_ENGINE") else ["podman", "docker"]
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    raise JobError(f"it needs {' or '.join(names)}, which is not on PATH. Install it.")


def ask(*command: str) -> str:
    """Its output, or nothing if it fails."""
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return "" if done.returncode else done.stdout.strip()


def do(what: str, *command: str, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> None:
    """Its output goes to stderr, since a build can take long."""
    secrets, last = Secrets(os.environ.items()), deque[str](maxlen=3)
    with subprocess.Popen(
        command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        try:
            for line in process.stdout or ():
                text = secrets.scrub(line.decode(errors="replace")).rstrip()
                print(" ", text, file=sys.stderr, flush=True)
                last.extend([text.strip()] if text.strip() else [])
        except BaseException:
            with contextlib.suppress(OSError):
                process.terminate()
            raise
    if process.returncode:
        raise JobError(f"{what} failed: {' '.join(last).rstrip('.')}.")
