"""A skip that is too wide is narrowed as a person would, or left alone."""


def test_by_condition(project):
    sample = """
         import sys

         import pytest

         HERE = sys.platform == "linux"
         THERE = sys.platform == "win32"


        -@pytest.mark.skipif(HERE or THERE, reason="a")
        +@pytest.mark.skipif(THERE, reason="a")
         def test_operand():
             assert sys


         @pytest.mark.parametrize("n", [1, 2, 3, 4])
         def test_element(n):
        -    if n in (1, 2, 3):
        +    if n == 2:
                 pytest.skip("b")
             assert n != 2
    """
    assert project.patches({"test_a.py": sample}) == ["too-wide", "too-wide"]


def test_to_the_platform_that_the_reason_names(project):
    sample = """
        +import sys
         import unittest

         import pytest


        -@pytest.mark.skip("fails on Windows")
        +@pytest.mark.skipif(sys.platform == "win32", reason="fails on Windows")
         def test_a():
             assert pytest


         class TestA(unittest.TestCase):
             def test_b(self):
        -        self.skipTest("imprecise on 32-bit")
        +        if sys.maxsize <= 2**32:
        +            self.skipTest("imprecise on 32-bit")
                 assert pytest


         @pytest.mark.skip("fails on Windows with MKL")
         def test_c():
             assert pytest
    """
    assert project.patches({"test_a.py": sample}) == ["too-wide", "too-wide", "unproven"]


def test_from_a_module_to_classes_methods_and_rows(project):
    sample = """
         import pytest

        -pytestmark = pytest.mark.xfail(reason="a")
        -

        +@pytest.mark.xfail(reason="a")
         class TestAllBad:
             def test(self):
                 assert not self


         class TestMixed:
             def test_good(self):
                 assert self

        +    @pytest.mark.xfail(reason="a")
             def test_bad(self):
                 assert not self

             @pytest.mark.skip(reason="its own")
             def test_worse(self):
                 assert not self


         @pytest.mark.parametrize("other", [0, 1])
        -@pytest.mark.parametrize("a, b", [(1, 1), (1, 2)])
        +@pytest.mark.parametrize(
        +    "a, b",
        +    [
        +        (1, 1),
        +        pytest.param(1, 2, marks=pytest.mark.xfail(reason="a")),
        +    ],
        +)
         def test_rows(a, b, other):
             assert a == b
    """
    assert project.patches({"test_a.py": sample}) == ["too-wide", "needed"]


def test_a_row_of_several_lines_keeps_its_shape(project):
    sample = """
         import pytest


        -@pytest.mark.xfail
         @pytest.mark.parametrize(
             "a, b",
             [
                 [1, 1],
        -        [
        +        pytest.param(
                     1,
                     sum(
                         [1, 1],
                     ),
        -        ],
        +            marks=pytest.mark.xfail,
        +        ),
                 pytest.param(
                     1,
                     3,
                     id="three",
        +            marks=pytest.mark.xfail,
                 ),
             ],
         )
         def test(a, b):
             assert a == b
    """
    assert project.patches({"test_a.py": sample}) == ["too-wide"]


def test_generated_parameters_get_a_guard(project):
    sample = """
        -import unittest
        -
         from absl.testing import parameterized


         class TestA(parameterized.TestCase):
             @parameterized.parameters("int8", "half", "float")
        -    @unittest.skip("overflows")
             def test(self, dtype):
        +        if dtype == "half":
        +            self.skipTest("overflows")
                 self.assertNotEqual(dtype, "half")
    """
    assert project.patches({"test_a.py": sample}) == ["too-wide"]


def test_dozens_of_marks_are_not_written(project):
    methods = "".join(f"    def test_{n}(self):\n        assert {n} == 0\n" for n in range(14))
    project.tests(f'@pytest.mark.skip("a")\nclass TestA:\n{methods}')
    skip = project.run()["a"]
    assert (skip["verdict"], skip["passing"]) == ("needed", ["test_a.py::TestA::test_0"])


def test_a_test_that_turns_out_flaky_stays_off(counting):
    sample = """
         import pytest
         from counter import count


        -@pytest.mark.skip("a")
         class TestA:
             def test_good(self):
                 assert self

        +    @pytest.mark.skip("a")
             def test_bad(self):
                 assert not self

        +    @pytest.mark.skip("a")
             def test_wobbles(self):
                 assert count("a") != 4
    """
    assert counting.patches({"test_a.py": sample}, "--repeat", "6") == ["too-wide"]
