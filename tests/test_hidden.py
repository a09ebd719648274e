"""Tests that are off with no skip in sight: early returns, comments, other names. And `dark`."""

import json
import sys


def test_early_returns(project):
    sample = """
         def is_broken():
             return True


         def check(value):
             if is_broken():
                 return
             assert value == 2


         def test_first():
        -    if is_broken():
        -        print("skipped: wrong sign")
        -        return
             assert abs(-1) == 1


         def test_still():
             if is_broken(): return
             assert abs(-1) == -1


         def test_by_helper():
             check(3)


         def test_loop():
             for dtype in ("half", "float"):
        -        if dtype == "half":  # not supported yet
        -            continue
                 assert dtype


         def test_logic(rank=0):
             if rank != 0:
                 return
             for n in range(3):
                 if n == 0:
                     continue
                 assert n
                 if n == 1:
                     return
             assert rank
    """
    assert project.patches({"test_a.py": sample}) == ["needed", "stale", "needed", "stale"]


def test_a_continue_that_is_needed_does_not_keep_the_skip_above_it(project):
    sample = """
         import pytest


        -@pytest.mark.skip("mended")
         @pytest.mark.parametrize("size", [1, 2])
         def test_loop(size):
             for dtype in ("half", "float"):
                 if dtype == "half":  # not supported yet
                     continue
                 assert (dtype, size) != ("half", 2)


         @pytest.mark.skip("nothing is left")
         def test_all_of_it():
             for dtype in ["half"]:
                 if dtype == "half":  # not supported yet
                     continue
                 assert dtype != "half"
    """
    verdicts = project.patches({"test_a.py": sample})
    assert verdicts == ["stale", "needed", "unproven", "needed"]


def test_comments_and_names(project):
    sample = """
         import pytest


         @pytest.mark.parametrize(
             "shape",
             [
                 # (rows, columns),
                 (1, 1),
                 # (0, 0),
        -        # Fails with an overflow.
        -        # (2, 2),
        +        (2, 2),
                 (3, 3),
                 # larger shapes are in test_large.py
             ],
         )
         def test_rows(shape):
             assert shape[0]


         def check_sum(n):
             assert n


         def test_calls():
             check_sum(1)
        -    # Disabled, since it crashes.
        -    # check_sum(2)
        +    check_sum(2)
             for n in (3, 4):
                 check_sum(n)
             # TODO: fails for zero
             # for n in (0,):
             #     check_sum(n)


         class TestA:
             def test_a(self):
                 assert self

        -#     def test_b(self):
        -#         assert self
        -#
        -#         assert pytest
        +    def test_b(self):
        +        assert self
        +
        +        assert pytest

             # def test_a(self):
             #     assert self

        -    def no_test_c(self):
        +    def test_c(self):
                 assert self


         # def test_gone():
         #     assert gone
    """
    assert project.patches({"test_a.py": sample}) == ["needed", "stale", "stale", "stale", "held", "stale", "needed"]


def test_a_commented_test_is_restored_whole_and_once(project):
    sample = """
         import os


        -# def test_a():
        -#    assert os
        +def test_a():
        +    assert os


         # def test_a():
         #     assert os.sep


         # def test_b():
         #     path = os.sep
         # assert not path
    """
    assert project.patches({"test_a.py": sample}) == ["stale", "held", "held"]


def test_conditions_that_can_never_hold_again(project):
    sample = """
         import sys

         import pytest
        -from packaging.version import Version


        -@pytest.mark.skipif(sys.version_info < (3, 10), reason="requires match")
         def test_a():
             assert sys


        -@pytest.mark.skipif(Version(pytest.__version__) < Version("6.2"), reason="old")
         def test_b():
             assert sys


         @pytest.mark.skipif(sys.version_info < (3, 11), reason="still supported")
         def test_c():
             assert sys
    """
    settings = '[project]\nname = "a"\nrequires-python = ">=3.10"\ndependencies = ["pytest>=7"]'
    assert project.patches({"pyproject.toml": settings, "test_a.py": sample}) == ["stale", "stale", "inactive"]


def test_a_condition_on_one_release_can_hold_again(project):
    conditions = [
        "sys.version_info[:3] == (3, 14, 2)",
        "(3, 10, 2) <= sys.version_info < (3, 10, 5)",
        'sys.version_info[:4] == (3, 14, 0, "beta")',
        "sys.version_info >= (3, 120)",
    ]
    project.write("pyproject.toml", '[project]\nname = "a"\nrequires-python = ">=3.10"')
    marked = '@pytest.mark.skipif({}, reason="bug {n}")\ndef test_{n}():\n    assert os\n'
    project.tests("".join(marked.format(condition, n=n) for n, condition in enumerate(conditions)))
    assert list(project.verdicts().values()) == ["inactive"] * 4


def test_a_condition_that_covers_early_releases_of_another_python_stays(project):
    major, minor = sys.version_info[:2]
    project.write("pyproject.toml", f'[project]\nname = "a"\nrequires-python = ">={major}.{minor}"')
    mark = f'@pytest.mark.skipif(sys.version_info < ({major}, {minor + 1}, 3), reason="bug")'
    project.tests(f"{mark}\ndef test():\n    assert os\n")
    assert project.verdicts() == {"bug": "unproven"}


DARK = """
    def swallow(test):
        def wrapper():
            pass
        wrapper.__wrapped__ = test
        return wrapper

    def test_runs():
        assert sys

    def test_returns():
        if not os.environ.get("GPU"):
            return
        assert sys

    @pytest.mark.gpu
    def test_gpu():
        assert sys

    @pytest.mark.xfail(reason="a bug")
    def test_xfail():
        assert not sys

    def test_skips_itself():
        pytest.skip("later")
        assert sys

    @swallow
    def test_swallowed():
        assert sys

    def test_twice():
        assert not sys

    def test_twice():
        assert sys

    class Checks:
        def test_inherited(self):
            assert sys

    class TestChecks(Checks):
        pass

    class TestInit:
        def __init__(self):
            pass

        def test(self):
            assert sys
"""


def test_dark_names_each_cause_and_its_line(project):
    project.write("pytest.ini", '[pytest]\nmarkers = gpu\naddopts = -m "not gpu"\n').tests(DARK)
    project.write(
        "checks.py", "def test_misnamed():\n    assert test_misnamed.__name__\ndef test_unread():\n    assert 1\n"
    )
    tests = json.loads(project.unskip("dark", "--format", "json").stdout)["tests"]
    assert {test["id"]: test["jobs"]["local"]["cause"] for test in tests} == {
        "checks.py::test_unread": "not collected",
        "test_a.py::TestInit::test": "not collected",
        "test_a.py::test_gpu": "deselected",
        "test_a.py::test_returns": "returns early",
        "test_a.py::test_skips_itself": "skipped",
        "test_a.py::test_swallowed": "swallowed",
        "test_a.py::test_twice": "shadowed",
        "test_a.py::test_xfail": "xfailed",
    }
    assert "returns early at test_a.py:18" in project.unskip("why", "test_a.py::test_returns").stdout
    assert "runs on at least one job" in project.unskip("why", "test_runs").stdout
    assert "8 tests check nothing" in project.unskip("dark").stdout


def test_a_test_is_dark_only_if_it_is_on_every_job(project):
    project.write(
        "unskip.toml", '[jobs.cpu]\nargs = ["-m", "not gpu"]\n[jobs.gpu]\nenv = { GPU = "1" }\nargs = ["-m", "gpu"]\n'
    )
    tests = json.loads(project.tests(DARK).unskip("dark", "--format", "json").stdout)["tests"]
    causes = {test["id"]: [stop["cause"] for stop in test["jobs"].values()] for test in tests}
    assert causes["test_a.py::test_returns"] == ["returns early", "deselected"]
    assert not {"test_a.py::test_gpu", "test_a.py::test_runs"} & set(causes)


def test_dark_runs_no_test_that_it_need_not(counting):
    counting.tests('from counter import count\ndef test():\n    assert count("a")\n').unskip("dark")
    assert counting.runs_of("a") == 0
