"""Other interpreters, other pytests, their plugins, and PyTorch. `.ci/environments` builds what these need."""

import os

import pytest
from conftest import ENVIRONMENTS

PYTHONS = sorted({"py39", "py314", *(path.name for path in ENVIRONMENTS.glob("py3*"))})


def use(project, name):
    python = ENVIRONMENTS / name / "bin/python"
    if not python.exists() and "UNSKIP_TEST_ENVIRONMENTS" not in os.environ:
        pytest.skip(f"{name} is not installed: run .ci/environments")
    project.python = str(python)
    return project


@pytest.mark.parametrize("no_fork", ["", "1"])
@pytest.mark.parametrize("name", PYTHONS)
def test_the_probe(project, name, no_fork):
    use(project, name).env["UNSKIP_NO_FORK"] = no_fork
    project.write("pkg/__init__.py", "").write("pkg/tests/__init__.py", "")
    project.write(
        "pytest.ini", "[pytest]\nfilterwarnings = error\naddopts = --deselect pkg/tests/test_b.py::test_listed\n"
    )
    project.write("pkg/tests/test_b.py", "def test_listed():\n    assert test_listed\n")
    project.tests(
        """
        import inspect, pathlib, subprocess

        def skip_here(test):
            def wrapper():
                if sys.path:
                    raise unittest.SkipTest("wrapper")
                test()
            return wrapper

        @pytest.mark.skipif(sys.platform == "linux", reason="source")
        def test_source():
            assert inspect.getsource(test_source).startswith("def")
            assert "skip" + "if" not in pathlib.Path(__file__).read_text()
            child = "from pkg.tests.test_a import test_source as t; assert not hasattr(t, 'pytestmark')"
            subprocess.run([sys.executable, "-c", child], check=True)

        @pytest.mark.xfail(reason="narrow")
        @pytest.mark.parametrize("n", [1, 2])
        def test_narrow(n):
            assert n == 1

        @pytest.mark.skip("crash")
        def test_crash():
            os.abort()

        @pytest.mark.skip("hollow")
        def test_hollow():
            for n in ():
                assert n

        @skip_here
        def test_wrapped():
            assert sys

        class TestUnit(unittest.TestCase):
            @unittest.skip("subtest")
            def test_each(self):
                for n in (1, 0):
                    with self.subTest(n):
                        self.assertTrue(n)

            def test_call(self):
                self.skipTest("call")
                self.assertTrue(sys)
        """,
        "pkg/tests/test_a.py",
    )
    assert project.verdicts() == {
        **dict.fromkeys(["source", "wrapper", "call", "--deselect"], "stale"),
        "narrow": "too-wide",
        "crash": "needed",
        "subtest": "needed",
        "hollow": "unproven",
    }
    assert "9 tests check nothing" in project.unskip("dark").stdout
    project.unskip("fix")
    assert "5 passed" in project.pytest().stdout


def test_beside_popular_plugins(counting):
    use(counting, "plugins")
    options = "-n 2 --cov=. --cov-report=xml --cov-fail-under=100 --timeout=20 --reruns 2"
    counting.write("pytest.ini", f"[pytest]\naddopts = {options}\nasyncio_mode = auto\n")
    counting.tests(
        """
        import asyncio, time
        from hypothesis import given, strategies
        from counter import count

        @pytest.mark.skip("async")
        async def test_async():
            await asyncio.sleep(0)
            assert sys

        @pytest.mark.skip("async, bad")
        async def test_async_bad():
            await asyncio.sleep(0)
            assert not sys

        @pytest.mark.skip("property")
        @given(strategies.integers())
        def test_property(n):
            assert n == n

        @pytest.mark.skip("property, bad")
        @given(strategies.integers())
        def test_property_bad(n):
            assert n < 5

        @pytest.mark.skip("subtests, bad")
        def test_subtests(subtests):
            for n in (1, 0):
                with subtests.test(n=n):
                    assert n

        @pytest.mark.skip("its own limit, bad")
        @pytest.mark.timeout(1)
        def test_limit():
            time.sleep(30)

        @pytest.mark.skip("second try, bad")
        def test_second_try():
            assert count("a") > 1
        """
    ).commit()
    verdicts = counting.verdicts()
    assert verdicts == {reason: "needed" if "bad" in reason else "stale" for reason in verdicts}
    assert len(verdicts) == 7
    assert counting.git("status", "--porcelain") == b""


@pytest.mark.parametrize("name", PYTHONS)
def test_the_trace_sees_every_call_of_the_tests_own_code(project, name):
    use(project, name).write("library.py", "HOOKS = {}\ndef call(name):\n    return HOOKS[name]() or True\n").tests(
        """
        import threading

        from library import HOOKS, call

        def check_nothing():
            for name in ():
                assert name

        def check_something():
            for name in "a":
                assert name

        HOOKS.update(nothing=check_nothing, something=check_something)

        @pytest.mark.skip("hollow callback")
        def test_hollow():
            assert call("nothing")

        @pytest.mark.skip("callback")
        @pytest.mark.parametrize("twice", [1, 2])
        def test_callback(twice):
            assert call("something")

        @pytest.mark.skip("hollow thread")
        def test_thread():
            thread = threading.Thread(target=check_nothing)
            thread.start()
            assert thread.join() is None

        @pytest.mark.skip("one line")
        def test_short(): assert os
        """
    )
    hollow = {"hollow callback": "unproven", "hollow thread": "unproven"}
    assert project.verdicts() == hollow | {"callback": "stale", "one line": "stale"}


def test_first_runs_fork_beside_the_threads_of_pyarrow_and_rerunfailures(counting):
    failing = "@pytest.mark.skip('{0}')\ndef test_{0}():\n    assert pyarrow.array([1]).to_pylist() == [2]\n"
    head = "import pyarrow\nfrom counter import count\ncount('imports')\n"
    use(counting, "plugins").tests(head + "".join(map(failing.format, range(6))))
    assert set(counting.verdicts("--workers", "1").values()) == {"needed"}
    assert counting.runs_of("imports") == 2


def test_threads_do_not_spin_beside_another_test(project):
    project.tests("@pytest.mark.skip('a')\ndef test():\n    assert os.environ.get('OMP_WAIT_POLICY') == 'PASSIVE'\n")
    assert project.verdicts("--workers", "2") == {"a": "stale"}
    assert project.verdicts("--workers", "2", "--env", "OMP_WAIT_POLICY=ACTIVE") == {"a": "needed"}


def test_pytorchs_device_generic_tests(project):
    use(project, "torch").tests(
        """
        import torch
        from torch.testing._internal.common_device_type import (
            dtypes, instantiate_device_type_tests, onlyCUDA, skipCPUIf, skipCUDAIfRocm
        )
        from torch.testing._internal.common_utils import TestCase

        class TestOps(TestCase):
            @skipCPUIf(True, "adds")
            @dtypes(torch.float32, torch.int64)
            def test_add(self, device, dtype):
                self.assertEqual(torch.ones(2, device=device, dtype=dtype).sum().item(), 2)

            @unittest.skip("divides")
            def test_div(self, device):
                self.assertEqual(torch.ones(1, device=device) / 2, torch.ones(1))

            @skipCUDAIfRocm
            def test_mul(self, device):
                self.assertEqual(torch.ones(1, device=device) * 2, torch.full((1,), 2.0))

            @onlyCUDA
            def test_stream(self, device):
                self.assertTrue(torch.cuda.current_stream())

        class TestPlain(TestCase):
            @unittest.expectedFailure
            def test_neg(self):
                self.assertEqual(-torch.ones(1), torch.full((1,), -1.0))

        instantiate_device_type_tests(TestOps, globals())
        """
    )
    skips = project.report("--confirm", "file")["skips"]
    assert [skip["verdict"] for skip in skips] == ["stale", "needed", "inactive", "held", "stale"]
    assert len(skips[0]["passing"]) == 2


def test_trials_attribute(project):
    sample = """
         from twisted.trial import unittest


         class Mended(unittest.TestCase):
        -    skip = "bug 1"
        -
             def test_a(self):
                 self.assertTrue(self)


         class Broken(unittest.TestCase):
             def test_a(self):
                 self.assertFalse(self)

             test_a.skip = "bug 2"
    """
    assert use(project, "plugins").patches({"test_a.py": sample}) == ["stale", "needed"]
