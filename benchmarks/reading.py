"""The commands that only read the source."""

import shutil
import time

from benchmarks.bench import alter, forget, median, pytest, row, unskip


def _cold(root):
    forget(root)
    return unskip(root, "list", before=())


def listing(bench):
    for name in ("networkx", "pandas"):
        root = bench.package(name)
        pytest(root, "--collect-only", name)  # The first time, it also compiles the tests.
        theirs = pytest(root, "--collect-only", name)
        row(f"`list`, {name}, cold", median(lambda root=root: _cold(root)), "`pytest --collect-only`", theirs)
        row("The same, warm", median(lambda root=root: unskip(root, "list", before=())), "The same", theirs)


def lines(bench):
    source, root, times = bench.package("pandas") / "pandas", bench.empty("lines"), []
    each = sum(path.read_bytes().count(b"\n") for path in source.rglob("*.py"))
    copies = -(-5_000_000 // each)
    for number in range(copies):
        shutil.copytree(source, root / f"part{number}/pandas", ignore=shutil.ignore_patterns("*.so", "__pycache__"))
        times += [_cold(root)] if number in (0, copies - 1) else []
    row(f"`list`, {each * copies:,} lines", times[1], f"The same on {each:,}", times[0], memory=True)


def check(bench):
    root = bench.package("pandas")
    alter(root, list({test[0]: test for test in bench.tests(root, 30)}.values())[:10])
    time.sleep(1)
    ours = median(lambda: unskip(root, "check", "--base", "HEAD", before=()))
    assert "10 skips added" in ours.output
    row("`check`, ten changed files of pandas", ours)


def usage(bench):
    row("`--help`", median(lambda: unskip(bench.empty("help"), "--help", before=()), 11))
