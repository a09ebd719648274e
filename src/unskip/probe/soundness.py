"""Whether an environment holds what its job says: the artifacts, the checks, and the package under test."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence


def _installed() -> list[str]:
    return [folder for folder in sys.path if os.path.basename(folder) in ("site-packages", "dist-packages")]


def hollow(artifacts: Sequence[str], checks: Sequence[str]) -> str:
    """What the environment lacks. An artifact is a pattern, either absolute or below site-packages."""
    if not artifacts and not checks:
        return ""
    import glob
    import subprocess

    for pattern in artifacts:
        patterns = {os.path.join(glob.escape(folder), pattern) for folder in _installed() or [sys.prefix]}
        found = [path for each in patterns for path in glob.glob(each, recursive=True)]
        if not any(os.listdir(path) if os.path.isdir(path) else os.path.getsize(path) for path in found):
            return f"its environment is hollow: the artifact {pattern} is {'empty' if found else 'missing'}"
    env = {**os.environ, "PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ.get("PATH", os.defpath)}
    for check in checks:
        # Away from the checkout, so that `python -c "import package"` cannot find it there.
        done = subprocess.run(
            check, shell=True, env=env, cwd=os.environ["TMPDIR"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        if done.returncode:
            said = done.stdout.decode(errors="replace").strip().rpartition("\n")[2]
            return f"its environment fails the check `{check}` with status {done.returncode}{': ' * bool(said)}{said}"
    return ""


class Origins:
    """Where each package under test must come from: "wheel", "checkout", or "either" for the wheel if there is one."""

    def __init__(self, wanted: Mapping[str, str]) -> None:
        self._root = os.getcwd()
        self._wanted = {
            name: "wheel" if origin == "either" else origin
            for name, origin in wanted.items()
            if origin != "either" or any(os.path.isdir(os.path.join(folder, name)) for folder in _installed())
        }
        if "wheel" in self._wanted.values():
            sys.path.append(sys.path.pop(0))  # As under `pytest`, and unlike `python -m pytest`.

    def misplaced(self) -> str:
        for name, origin in self._wanted.items():
            path = _origin(name)
            if not path:
                return f"its environment is hollow: {name} cannot be imported"
            is_installed = path.startswith(tuple(os.path.join(os.path.realpath(folder), "") for folder in _installed()))
            in_checkout = not is_installed and path.startswith(os.path.join(self._root, ""))
            if origin == "checkout" and not in_checkout:
                return f"{name} is imported from {path}, and not from the checkout. Install it in editable mode"
            if origin == "wheel" and in_checkout:
                if not any(os.path.exists(os.path.join(folder, name)) for folder in _installed()):
                    return f"its environment is hollow: {name} is not installed, so the checkout would stand in for it"
                return (
                    f"the checkout shadows the wheel: {name} is imported from {os.path.relpath(path)}. A conftest.py "
                    "or a package of tests in the root, `pythonpath` or PYTHONPATH puts it first. Mend that, "
                    f'or say `imports = {{ {name} = "checkout" }}`'
                )
        return ""


def _origin(name: str) -> str:
    from importlib.util import find_spec

    try:
        spec = find_spec(name)
    except (ImportError, ValueError):
        return ""
    places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
    return next((os.path.realpath(place) for place in places if place), "")
