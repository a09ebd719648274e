"""Finding skips, from the source alone."""

import json
import os

import pytest


@pytest.mark.parametrize(
    ("source", "idiom", "reason", "condition"),
    [
        ('@pytest.mark.skip("a")\ndef test(): f()', "decorator", "a", ""),
        ("@pytest.mark.xfail\nclass TestA: x = 1", "decorator", "", ""),
        ('@pytest.mark.skipif(X > 1, reason="a" "b")\ndef test(): f()', "decorator", "ab", "X > 1"),
        ('@pytest.mark.skipif(condition=X, reason="a")\ndef test(): f()', "decorator", "a", "X"),
        ('@pytest.mark.skipif(True, reason="a")\ndef test(): f()', "decorator", "a", ""),
        ('@unittest.skipUnless(X, "a")\ndef test(): f()', "decorator", "a", "not X"),
        ("@unittest.expectedFailure\ndef test(): f()", "decorator", "", ""),
        ('test = unittest.skip("a")(test)', "decorator", "a", ""),
        ('from pytest import mark as m\n@m.skip(reason="a")\ndef test(): f()', "decorator", "a", ""),
        ('off = pytest.mark.skipif(X, reason="a")\n@off\ndef test(): f()', "decorator", "a", "X"),
        ('has_x, requires_x = find("x")\n@requires_x\ndef test(): f()', "wrapper", "", ""),
        ('pytestmark = [pytest.mark.slow, pytest.mark.skip("a")]', "pytestmark", "a", ""),
        ('ROWS = [pytest.param(1, marks=pytest.mark.xfail(reason="a"))]', "parameter", "a", ""),
        ('ROWS = [pytest.param(1, marks=pytest.mark.skip("a") if X else ())]', "parameter", "a", "X"),
        ('def test(request):\n if X:\n  request.applymarker(pytest.mark.xfail(reason="a"))', "runtime-mark", "a", "X"),
        ('def test(r):\n m = pytest.mark.xfail(reason="a")\n r.node.add_marker(m)\n f()', "runtime-mark", "a", ""),
        ('def test():\n why = "a"\n if X:\n  if Y:\n   pytest.skip(why)\n f()', "call", "a", "X and Y"),
        ('def test():\n if X:\n  f()\n else:\n  pytest.xfail(f"a {b}")', "call", "a {b}", "not X"),
        ('from pytest import skip as off\ndef test():\n off("a")\n f()', "call", "a", ""),
        ('class T:\n def setUp(self):\n  self.skipTest("a")', "call", "a", ""),
        ('try:\n import x\nexcept ImportError:\n raise unittest.SkipTest("a")', "raise", "a", "raised(ImportError)"),
        ('class Off(unittest.SkipTest): pass\ndef test():\n raise Off("a")\n f()', "raise", "a", ""),
        ('x = pytest.importorskip("x", reason="a")', "importorskip", "a", ""),
    ],
)
def test_forms(project, listed, source, idiom, reason, condition):
    project.tests(source + "\n")
    assert [(skip["idiom"], skip["reason"], skip["condition"]) for skip in listed()] == [(idiom, reason, condition)]


@pytest.mark.parametrize(
    "source",
    [
        'TEXT = """\n@pytest.mark.skip\n"""',
        "def test(reader):\n reader.skip(2)\n assert reader",
        "def skip(n): pass\ndef test():\n skip(2)",
        "def test(pytest):\n pytest.skip()",
        'unused = pytest.mark.skip("a")',
        "@pytest.mark.slow\ndef test(): f()",
        "def test():\n with pytest.raises(unittest.SkipTest):\n  f()",
    ],
)
def test_lookalikes(project, listed, source):
    project.tests(source + "\n")
    assert listed() == []


def test_aliases_are_followed_across_modules(project, listed):
    project.write("src/lib/__init__.py", "from .marks import *\n")
    project.write(
        "src/lib/marks.py",
        """
        try:
            import pytest
            BROKEN = pytest.mark.xfail
            bail = pytest.skip
        except ImportError:
            def BROKEN(test):
                return test
        """,
    )
    project.write(
        "tests/test_a.py",
        """
        import lib.marks
        from lib import BROKEN, bail

        @BROKEN
        def test_a():
            bail("a")
            f()

        @lib.marks.BROKEN(reason="b")
        def test_b():
            f()
        """,
    )
    assert [(skip["name"], skip["effect"]) for skip in listed()] == [
        ("BROKEN", "xfail"),
        ("bail", "skip"),
        ("lib.marks.BROKEN", "xfail"),
    ]


def test_comments_issues_and_span(project, listed):
    project.write(
        "test_a.py",
        """
        import pytest

        def test_a():
            # Broken since gh-12.
            if X:
                pytest.skip(
                    "see https://example.org/o/r/issues/7 and #8"
                )  # for now
            f()
        """,
    )
    (skip,) = listed()
    assert (skip["line"], skip["end_line"], skip["target"]) == (5, 8, "test_a")
    assert skip["comment"] == "Broken since gh-12. for now"
    assert skip["issues"] == ["https://example.org/o/r/issues/7", "#8", "gh-12"]


def test_an_override_is_told_from_an_empty_test(project, listed):
    project.write("base.py", "class Base:\n    def test_inherited(self):\n        assert self\n")
    project.tests(
        """
        from base import Base

        class TestA(Base):
            def test_inherited(self):
                pytest.skip("a")

            def test_own(self):
                pytest.skip("b")
        """
    )
    assert [(skip["idiom"], skip["held"]) for skip in listed()] == [("override", None), ("call", "empty")]


def test_age_comes_from_git(project, listed):
    project.tests('@pytest.mark.skip("a")\ndef test_a(): f()\n').commit("Switch a off")
    project.tests('@pytest.mark.skip("b")\ndef test_b(): f()\n', "test_b.py")
    old, new = listed("--age")
    assert old["commit"]["subject"] == "Switch a off"
    assert new["commit"] is None


def test_nothing_is_imported_or_written(project, listed):
    project.tests('open("imported", "w")\n@pytest.mark.skip\ndef test(): f()\n')
    assert len(listed()) == 1
    assert [path.name for path in project.root.iterdir()] == ["test_a.py"]


@pytest.mark.parametrize("in_git", [False, True])
def test_environments_are_passed_over(project, listed, in_git):
    project.tests("@pytest.mark.skip\ndef test(): f()\n")
    if in_git:
        project.commit()
    project.write("env/pyvenv.cfg", "").tests("@pytest.mark.skip\ndef test(): f()\n", "env/lib/test_b.py")
    assert [skip["file"] for skip in listed()] == ["test_a.py"]


@pytest.mark.parametrize("content", [b"import pytest\ndef test(:\n", b"import pytest\nx = '\xff'\n"])
def test_an_unreadable_file_is_named_and_the_rest_is_listed(project, in_process, content):
    project.write("test_bad.py", content).tests("@pytest.mark.skip\ndef test(): f()\n")
    output = in_process("list", "--format", "json")
    report = json.loads(output.out)
    assert [problem["file"] for problem in report["problems"]] == ["test_bad.py"]
    assert len(report["skips"]) == 1
    assert "test_bad.py" in output.err


@pytest.mark.parametrize(
    "broken",
    [
        "def test_b(:\n    pytest.skip('b')",
        "@pytest.mark.skip\n@(\nx",
        "class TestB:\n    def test_b(self):\n        if :\n            self.skipTest('b')\n",
        "def old_test_b(\n    assert é é",
        "ROWS = [Info(unittest.skip('b'), ((]",
    ],
)
def test_the_rest_of_a_broken_file_is_still_read(project, in_process, broken):
    project.tests(f"@pytest.mark.skip('a')\ndef test_a():\n    f()\n\n{broken}\n")
    report = json.loads(in_process("list", "--format", "json").out)
    assert [skip["reason"] for skip in report["skips"]] == ["a"]
    assert "syntax error" in report["problems"][0]["message"]


@pytest.mark.parametrize(
    "odd",
    [
        "a = b: int",
        "SKIPPED: list",
        "pytest.importorskip()",
        "class skip_all:\n    pass",
        "def test():\n    for a in b:\n        pass\n    else:\n        if c:\n            return\n    assert a",
    ],
)
def test_odd_source_is_no_error(project, listed, odd):
    project.tests(f"{odd}\n@skip_all\n@pytest.mark.skip('a')\ndef test_a():\n    f()\n")
    assert "a" in [skip["reason"] for skip in listed()]


def test_broken_python_that_a_suite_keeps_as_data_is_no_problem(project, in_process):
    project.write("tests/data/encoding.py", "# coding: none\n").write("tests/data/syntax.py", "def f(:\n")
    project.write("tests/helpers.py", "def check(:\n    skip()\n").write("tests/test_a.py", "def f(:\n")
    problems = json.loads(in_process("list", "--format", "json").out)["problems"]
    assert [problem["file"] for problem in problems] == ["tests/helpers.py", "tests/test_a.py"]


def test_a_reason_cannot_control_the_terminal(project, in_process):
    project.tests('@pytest.mark.skip("\\x1b[2J[bold]x")\ndef test(): f()\n')
    assert "\\x1b[2J[bold]x" in in_process("list").out


def test_a_skip_that_the_test_catches_is_none(project, listed):
    project.tests(
        """
        def test():
            with pytest.raises(pytest.skip.Exception):
                pytest.skip("expected")
            try:
                pytest.skip("caught")
            except pytest.skip.Exception:
                pytest.skip("real")
            assert os
        """
    )
    assert [skip["reason"] for skip in listed()] == ["real"]


def test_a_kept_scan_follows_every_change(project):
    project.write("marks.py", "import pytest\noff = pytest.mark.skip(reason='one')\n")
    for number in range(120):
        project.write(f"test_{number}.py", "from marks import off\n@off\ndef test():\n    assert off\n")

    def reasons():
        return [skip["reason"] for skip in json.loads(project.unskip("list", "--format", "json").stdout)["skips"]]

    assert reasons() == reasons() == ["one"] * 120
    before = (project.root / "marks.py").stat()
    project.write("marks.py", project.read("marks.py").replace("one", "two"))
    os.utime(project.root / "marks.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert reasons() == ["two"] * 120
    (project.root / ".unskip/memo/skips").write_text("damaged")
    assert reasons() == ["two"] * 120
