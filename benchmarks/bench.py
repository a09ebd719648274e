"""Released packages to work on, and a clock."""

import ast
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from uv import find_uv_bin

CORES = len(os.sched_getaffinity(0))
PLUGINS = ["pytest", "pytest-xdist", "pytest-forked", "pytest-repeat", "pytest-zygote"]
PACKAGES = {
    "networkx": ["networkx==3.6.1"],
    "sympy": ["sympy==1.14.0", "mpmath<1.4", "hypothesis"],
    "pandas": ["pandas==3.1.2", "numpy", "python-dateutil", "tzdata", "hypothesis"],
    "sklearn": ["scikit-learn==1.8.0", "numpy", "scipy", "joblib", "threadpoolctl"],
    "onnx": ["packaging", "onnx==1.24.0", "onnxruntime==1.32.*"],
}
UNSKIP = str(Path(sys.executable).with_name("unskip"))
PYTEST = (".venv/bin/python", "-m", "pytest", "-q", "--tb=no", "-p", "no:cacheprovider")
# Other projects' tests get no network.
ALONE = [
    "unshare",
    "--net",
    *["--map-root-user"] * (os.geteuid() != 0),
    "sh",
    "-c",
    'ip link set lo up; exec "$@"',
    "-",
]
SETTINGS = {"ORT_DISABLE_TELEMETRY": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
UNSET = ("VIRTUAL_ENV", "PYTHONDONTWRITEBYTECODE")
"""The latter would make a baseline compile its tests every time."""
MARK = '@pytest.mark.skip(reason="injected")\n'


@dataclass
class Timed:
    seconds: float
    megabytes: int
    output: str

    @property
    def json(self):
        return json.loads(self.output)


def git(root, *args):
    name = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    subprocess.run(["git", *name, *args], cwd=root, check=True, capture_output=True)


def timed(root, *command, ends=(0,), before=ALONE):
    """The memory is that of the largest process."""
    env = {name: value for name, value in os.environ.items() if name not in UNSET} | SETTINGS
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        words = [*before, *map(str, command)]
        process = subprocess.Popen(words, cwd=root, env=env, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        output.seek(0), errors.seek(0)
        assert process.returncode in ends, (
            command[:8],
            process.returncode,
            errors.read()[-2000:],
            output.read()[-999:],
        )
        return Timed(seconds, usage.ru_maxrss // 1024, output.read())


def unskip(root, *args, **settings):
    return timed(root, UNSKIP, *args, **settings)


def pytest(root, *args):
    return timed(root, *PYTEST, *args, ends=(0, 1, 2))


def median(measure, times=5):
    return sorted((measure() for _ in range(times)), key=lambda each: each.seconds)[times // 2]


def forget(root):
    shutil.rmtree(root / ".unskip", ignore_errors=True)


def row(work, ours, baseline="", theirs=None, *, memory=False):
    own = f"{ours.seconds:.2f} s" + f", {ours.megabytes} MB" * memory
    other = f"{theirs.seconds:.2f} s" + f", {theirs.megabytes} MB" * memory if theirs else ""
    ratio = f"{theirs.seconds / ours.seconds:.3g}x" if theirs else ""
    print(f"| {work} | {own} | {baseline} | {other} | {ratio} |", flush=True)


class Bench:
    def __init__(self, folder, seed):
        self.folder = folder
        self.seed = seed
        self.random = random.Random(seed)

    def package(self, name):
        """The package as a checkout with no changes, and its requirements in .venv."""
        root, (itself, *requirements) = self.folder / name, PACKAGES[name]
        if not (root / ".git").exists():
            install = [find_uv_bin(), "pip", "install", "--quiet", "--compile-bytecode", "--link-mode=copy"]
            install += ["--python", root / ".venv"]
            subprocess.run([find_uv_bin(), "venv", "-q", "--clear", "-p", sys.executable, root / ".venv"], check=True)
            subprocess.run([*install, *requirements, *PLUGINS], check=True)
            subprocess.run([*install, "--no-deps", "--target", root, itself], check=True)
            (root / ".gitignore").write_text("__pycache__\n.hypothesis\n*.so\n*.so.*\n")
            for step in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Release"]):
                git(root, *step)
        git(root, "checkout", "-q", ".")
        forget(root)
        return root

    def empty(self, name):
        shutil.rmtree(root := self.folder / name, ignore_errors=True)
        root.mkdir(parents=True)
        git(root, "init", "-q")
        return root

    def tests(self, root, count, pattern="**/test_*.py"):
        """Some functions with no decorator, each as its file, name, first line and last line."""
        found = []
        for path in sorted(path for path in root.glob(pattern) if ".venv" not in path.parts):
            text = path.read_text()
            is_usable = re.search(r"^import pytest$", text, re.M) and not re.search(r"^\S.*importorskip", text, re.M)
            for node in ast.parse(text).body if is_usable else ():
                is_plain = (
                    isinstance(node, ast.FunctionDef) and node.name.startswith("test") and not node.decorator_list
                )
                if is_plain and not node.args.args and "skip" not in ast.unparse(node):
                    found.append((str(path.relative_to(root)), node.name, node.lineno, node.end_lineno))
        return self.random.sample(found, count)


def alter(root, skipped=(), broken=()):
    git(root, "checkout", "-q", ".")
    added = defaultdict(lambda: defaultdict(str))
    for file, _, _, last in broken:
        added[file][last] += "    raise AssertionError\n"
    for file, _, first, _ in skipped:
        added[file][first - 1] += MARK
    for file, lines in added.items():
        old = (root / file).read_text().splitlines(keepends=True)
        (root / file).write_text("".join(lines[number] + line for number, line in enumerate([*old, ""])))


def ids(tests):
    return [f"{file}::{name}" for file, name, *_ in tests]


def files(tests):
    return sorted({file for file, *_ in tests})
