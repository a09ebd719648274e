"""The edits themselves, through `fix --force`. In each sample, `-` lines go and `+` lines come."""

import os

import pytest
from conftest import sides

SAMPLES = {
    "a decorator takes its own comment and its import": """
        -import pytest
        -
        -
        -# Fails until the parser is mended.
        -@pytest.mark.skip(  # for now
        -    reason="a",
        -)
         def test():
             f()
    """,
    "a comment on the test stays": """
         import pytest


         # Regression test: this used to fail.
        -@pytest.mark.skip
         def test():
             pytest.approx(1)
    """,
    "nested guards, the reason's variable and the blank line go": """
        -import sys
        -from pytest import approx, skip
        +from pytest import approx


         def test(n):
        -    if sys.platform == "linux":
        -        if n:
        -            why = "a"
        -            skip(why)
        -            return
        -
             approx(n)
    """,
    "a reason that is used again stays": """
         def test(self):
             why = "a"
        -    self.skipTest(why)
             print(why)
    """,
    "else is moved out": """
         def test(self):
        -    if X:
        -        self.skipTest("a")
        -    else:
        -        text = '''
        +    text = '''
                 kept'''
        -        # a note
        -        f(text)
        +    # a note
        +    f(text)
    """,
    "a skip in else frees the body": """
         def test(self):
        -    if X:
        -        f()
        -    else:
        -        self.skipTest("a")
        +    f()
    """,
    "elif becomes if": """
         def test(self):
        -    if X:
        -        self.skipTest("a")
        -    elif Y:
        +    if Y:
                 g()
        -    elif Z:
        -        self.skipTest("b")
             f()
    """,
    "try is unwrapped": """
         def test(self):
        -    try:
        -        import x
        -    except ImportError:
        -        self.skipTest("a")
        +    import x
             x.f()
    """,
    "a handler that does more raises": """
         def test(self):
             try:
                 f()
             except OSError:
                 log()
        -        self.skipTest("a")
        +        raise
    """,
    "one-line guards and semicolons": """
         def test(self):
        -    if X: self.skipTest("a")
        -    g(); self.skipTest("b")
        +    g(); pass
             f()
    """,
    "an emptied set-up gets pass": """
         class T:
             def setUp(self):
        -        self.skipTest("a")
        +        pass
    """,
    "an override is deleted": """
         class Base:
             def test_a(self):
                 f()


         class TestA(Base):
             size = 1

        -    def test_a(self):
        -        '''Off.'''
        -        self.skipTest("a")
        -
             def test_b(self):
                 f()
    """,
    "parameters": """
         import pytest


         @pytest.mark.parametrize("a, b", [
        -    pytest.param(1, 2, marks=pytest.mark.skip),
        +    (1, 2),
        -    pytest.param(
        -        3,
        -        4,
        -        marks=[pytest.mark.skip, pytest.mark.xfail],
        -    ),
        +    (3, 4),
        -    pytest.param(5, 6, marks=[pytest.mark.xfail, pytest.mark.big], id="x"),
        +    pytest.param(5, 6, marks=[pytest.mark.big], id="x"),
        -    pytest.param(7, 8, id="y", marks=pytest.mark.skip if X else ()),
        +    pytest.param(7, 8, id="y"),
        -    pytest.param(9, 0, marks=(pytest.mark.big, pytest.mark.skip)),
        +    pytest.param(9, 0, marks=(pytest.mark.big,)),
         ])
         def test(a, b):
             f()
    """,
    "a lone value keeps its param where a tuple is expected": """
         import pytest


        -@pytest.mark.parametrize(["a"], [pytest.param(1, marks=pytest.mark.skip)])
        +@pytest.mark.parametrize(["a"], [pytest.param(1)])
         def test(a):
             f()
    """,
    "pytestmark": """
         import pytest

        -pytestmark = [pytest.mark.skip]
        -

         class TestA:
             pytestmark = [
        -        pytest.mark.xfail,  # broken
                 pytest.mark.big,
             ]
    """,
    "a mark applied at run time": """
        -import pytest
        -
        -
         def test(request, n):
        -    if n == 1:
        -        why = "a"
        -        mark = pytest.mark.xfail(reason=why)
        -        request.applymarker(mark)
             f(n)
    """,
    "importorskip becomes an import": """
        -import pytest
        -
        -np = pytest.importorskip("numpy")
        -pytest.importorskip("a.b")
        +import numpy as np
        +import a.b
    """,
    "imports in brackets, and those that were unused before": """
         import os
         from unittest import (
             TestCase,
        -    skip,
         )


         class T(TestCase):
        -    @skip("a")
             def test(self):
                 f()
    """,
    "an import with no space after its comma": """
        -from unittest import skip,TestCase
        +from unittest import TestCase


         class T(TestCase):
        -    @skip("a")
             def test(self):
                 f()
    """,
    "an import after a backslash": """
        -from pytest import approx,\\
        -    skip
        +from pytest import approx


         def test():
        -    skip("a")
             approx(1)
    """,
    "an import that a text condition needs stays": """
         import sys

         from pytest import mark


        -@mark.skipif(sys.maxsize, reason="a")
         @mark.skipif("sys.maxsize", reason="b")  # unskip: keep
         def test():
             f()
    """,
}


def force_all(in_process, listed, *options):
    sites = [f"{skip['file']}:{skip['line']}" for skip in listed() if skip["held"] != "keep"]
    return in_process("fix", "--force", *options, *sites)


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("    ", "\t").encode(),
    ],
    ids=["plain", "windows", "tabs"],
)
def test_edit(project, in_process, listed, name, save):
    before, after = sides(SAMPLES[name])
    project.write("test_a.py", save(before))
    force_all(in_process, listed)
    assert (project.root / "test_a.py").read_bytes() == save(after)


@pytest.mark.parametrize(
    "use", ["from test_a import pytest", "import test_a as a\na.pytest", "from test_a import *\npytest"]
)
def test_an_import_that_another_module_takes_stays(project, in_process, listed, use):
    project.write("test_a.py", "import pytest\n@pytest.mark.skip\ndef test():\n    f()\n").write("other.py", use)
    force_all(in_process, listed)
    assert project.read() == "import pytest\ndef test():\n    f()\n"


def test_git_applies_the_diff_from_a_folder_below_the_top(project):
    saved = "# coding: latin-1\r\nimport pytest\r\n@pytest.mark.skip('é')\r\ndef test():\r\n    f('é')".encode(
        "latin-1"
    )
    project.write("sub/pyproject.toml", "").write("sub/a b/test_a.py", saved).commit()
    with project.start("fix", "--force", "--diff", "a b/test_a.py:3", cwd="sub") as process:
        project.git("apply", input=process.stdout.buffer.read())
    assert (project.root / "sub/a b/test_a.py").read_bytes() == b"# coding: latin-1\r\ndef test():\r\n    f('\xe9')"


def test_the_mode_survives(project, in_process, listed):
    project.tests("@pytest.mark.skip\ndef test():\n    f()\n")
    (project.root / "test_a.py").chmod(0o751)
    force_all(in_process, listed)
    assert "skip" not in project.read()
    assert os.stat(project.root / "test_a.py").st_mode & 0o777 == 0o751


def test_keep_marks_a_skip_once(project, in_process, listed):
    project.write("test_a.py", b"import pytest\r\n@pytest.mark.skip(\r\n    'a')\r\ndef test():\r\n    f()\r\n")
    for _ in range(2):
        in_process("fix", "--keep", "test_a.py:2")
    assert b"    'a')  # unskip: keep\r\ndef" in (project.root / "test_a.py").read_bytes()
    assert [skip["held"] for skip in listed()] == ["keep"]
