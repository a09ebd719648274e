"""Running edited source in the project's interpreter, whatever its tests do."""

import os
import signal
import time

import pytest


@pytest.mark.parametrize("no_fork", ["", "1"])
def test_crashes_hangs_and_exits_are_pinned_on_their_tests(project, no_fork):
    project.env["UNSKIP_NO_FORK"] = no_fork
    bodies = {
        "segfault": "os.kill(os.getpid(), 11)",
        "exit": "os._exit(0)",
        "hang": "import time; time.sleep(600)",
        "session": "pytest.exit('stop', returncode=0)",
        "interrupt": "raise KeyboardInterrupt",
        "at exit": "import atexit; atexit.register(os.abort)",
        "noisy": "os.write(1, b'\\x1eunskip {}\\n\\xff' * 9999)",
    }
    project.tests(
        "".join(
            f'@pytest.mark.skip("{name}")\ndef test_{number}():\n    {body}\n'
            for number, (name, body) in enumerate(bodies.items())
        )
    )
    skips = project.run("--timeout", "3", "--", "-s")
    assert [skip["verdict"] for skip in skips.values()] == ["needed"] * 6 + ["stale"]
    assert "SIGSEGV" in skips["segfault"]["why"]
    assert "no result in 3 s" in skips["hang"]["why"]
    assert "SIGABRT" in skips["at exit"]["why"]


def test_a_file_that_crashes_on_import_harms_no_other(project):
    project.tests('os.abort()\n@pytest.mark.skip("crash")\ndef test():\n    assert sys\n')
    project.tests('@pytest.mark.skip("syntax")\ndef test():\n    assert sys\n\ndef broken(:\n', "test_b.py")
    project.tests('@pytest.mark.skip("fine")\ndef test():\n    assert sys\n', "test_c.py")
    assert project.verdicts("--workers", "1") == {"crash": "unproven", "syntax": "unproven", "fine": "stale"}


def test_fixtures_are_torn_down_even_after_a_hang(project):
    project.tests(
        """
        import tempfile, time

        @pytest.fixture(scope="session")
        def server():
            with tempfile.NamedTemporaryFile(dir=os.environ["STATE"]) as handle:
                yield handle

        @pytest.mark.skip("passes")
        def test_a(server):
            assert server

        @pytest.mark.skip("hangs")
        def test_b(server):
            time.sleep(600)
        """
    )
    assert project.verdicts("--timeout", "3") == {"passes": "stale", "hangs": "needed"}
    assert list(project.state.iterdir()) == []


def test_a_thread_from_import_time_is_there_for_the_test(project):
    project.tests(
        """
        import threading
        worker = threading.Thread(target=threading.Event().wait, daemon=True)
        worker.start()

        @pytest.mark.skip("a")
        def test():
            assert worker.is_alive()
        """
    )
    assert project.verdicts() == {"a": "stale"}


def test_the_test_and_its_children_read_the_edited_source(project):
    project.tests(
        """
        import inspect, pathlib, subprocess

        @pytest.mark.skip(
            reason="a",
        )
        def test():
            assert inspect.getsource(test).startswith("def test")
            assert "reason" + "=" not in pathlib.Path(__file__).read_text()
            child = "import test_a; assert not hasattr(test_a.test, 'pytestmark')"
            subprocess.run([sys.executable, "-c", child], check=True)
        """
    )
    assert project.verdicts() == {"a": "stale"}


def test_bytecode_is_neither_read_for_nor_written_from_an_edited_file(project):
    project.env["PYTHONDONTWRITEBYTECODE"] = ""
    project.write(
        "base.py", "import pytest\nclass Base:\n    @pytest.mark.skip('base')\n    def test(self): assert self\n"
    )
    project.tests(
        'from base import Base\nclass TestA(Base): pass\n@pytest.mark.skip("a")\ndef test():\n    assert sys\n'
    )
    warm = f"cd {project.root} && PYTHONDONTWRITEBYTECODE= {project.python} -m pytest -q >/dev/null"
    assert os.system(warm) == 0
    cached = {path: path.read_bytes() for path in project.root.glob("__pycache__/*")}
    assert len(cached) == 2
    assert project.verdicts() == {"base": "stale", "a": "stale"}
    assert {path: path.read_bytes() for path in project.root.glob("__pycache__/*")} == cached


def test_the_projects_options_apply_but_cannot_hide_a_failure(counting):
    options = "-x -n 2 --reruns 3 --junitxml=out.xml --import-mode=importlib"
    counting.write("pytest.ini", f"[pytest]\naddopts = {options}\nfilterwarnings = error\n")
    counting.tests(
        """
        import warnings
        from counter import count

        @pytest.mark.skip("warns")
        def test_a():
            warnings.warn("old")

        @pytest.mark.flaky(reruns=3)
        @pytest.mark.skip("second try")
        def test_b():
            assert count("b") > 1

        @pytest.mark.skip("fine")
        def test_c():
            assert sys
        """
    ).commit()
    assert counting.verdicts() == {"warns": "needed", "second try": "needed", "fine": "stale"}
    assert counting.git("status", "--porcelain", "--ignored") == b"!! .unskip/\n"


def test_a_test_never_runs_beside_itself(project):
    project.tests(
        """
        import time

        @pytest.mark.skip("a")
        def test():
            path = os.path.join(os.environ["STATE"], "fixed-name")
            assert not os.path.exists(path)
            os.mkdir(path)
            time.sleep(0.4)
            os.rmdir(path)
        """
    )
    assert project.verdicts("--repeat", "5", "--workers", "4") == {"a": "stale"}


def test_a_parameter_that_has_every_attribute(project):
    project.tests(
        """
        class Lazy:
            def __getattr__(self, name):
                return self

        @pytest.mark.skip("a")
        @pytest.mark.parametrize("value", [Lazy()], ids=["lazy"])
        def test(value):
            assert value.anything is value
        """
    )
    assert project.verdicts() == {"a": "stale"}


def test_a_named_file_outside_testpaths_is_tried(project):
    project.write("pytest.ini", "[pytest]\ntestpaths = tests\n").write("tests/test_b.py", "def test(): assert 1\n")
    project.tests('@pytest.mark.skip("a")\ndef test():\n    assert sys\n', "extra/test_a.py")
    assert project.verdicts() == {"a": "unproven"}
    assert project.verdicts("extra") == {"a": "stale"}


def test_an_installed_copy_is_not_taken_for_the_checkout(project):
    source = "import pytest\nclass Base:\n    @pytest.mark.skip('a')\n    def test(self): assert self\n"
    project.write("src/lib/__init__.py", "").write("src/lib/base.py", source)
    project.write("test_a.py", "from lib.base import Base\nclass TestA(Base): pass\n")
    installed = project.state / "site-packages" / "lib"
    installed.mkdir(parents=True)
    (installed / "base.py").write_text(source)
    (installed / "__init__.py").touch()
    skip = project.run("--env", f"PYTHONPATH={installed.parent}")["a"]
    assert skip["verdict"] == "unproven"
    assert "site-packages" in skip["why"]


BLOCKED = """
    import time
    from counter import count

    @pytest.mark.skip("first")
    def test_a():
        assert not count("a")

    @pytest.mark.skip("second")
    def test_b():
        count("b")
        while not os.path.exists(os.path.join(os.environ["STATE"], "go")):
            time.sleep(0.05)
        assert sys
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_the_evidence(counting, number):
    process = counting.tests(BLOCKED).start("run", "--workers", "1")
    while not counting.runs_of("b"):
        assert process.poll() is None
        time.sleep(0.05)
    process.send_signal(number)
    out, err = process.communicate(timeout=60)
    assert (process.returncode, "Traceback" in err) == (130, False)
    assert "1 needed" in out
    (counting.state / "go").touch()
    assert counting.verdicts() == {"first": "needed", "second": "stale"}
    assert counting.runs_of("a") == 1


def test_a_budget_stops_the_run_and_the_next_goes_on(counting):
    report = counting.tests(BLOCKED).report("--budget", "4s")
    assert (report["stopped"], report["skips"][1]["verdict"]) == ("budget", "unproven")
    (counting.state / "go").touch()
    assert counting.verdicts() == {"first": "needed", "second": "stale"}


def test_quick_runs_once_and_a_finished_run_is_not_done_again(counting):
    counting.tests('from counter import count\n@pytest.mark.skip("a")\ndef test():\n    assert count("a")\n')
    assert counting.verdicts("--quick") == {"a": "unproven"}
    assert counting.runs_of("a") == 1
    for _ in range(2):
        assert counting.verdicts("--confirm", "file") == {"a": "stale"}
        assert counting.runs_of("a") == 3  # One more pass, and the confirming run.


def test_an_assertion_explains_itself_though_its_file_was_compiled_for_other_tests(project):
    project.tests(
        """
        @pytest.mark.skip("a")
        def test_a():
            os.environ["SPOILED"] = "yes"
            assert os

        @pytest.mark.skip("b")
        def test_b():
            assert 1 + 1 == len("abc")

        def test_c():
            assert os.environ.get("SPOILED", "no") == "no"
        """
    )
    skips = project.run("--confirm", "file")
    assert "assert 'yes' == 'no'" in skips["a"]["why"]
    assert "assert (1 + 1) == 3" in skips["b"]["why"]


def test_a_test_that_another_calls_keeps_its_assertions_when_python_optimizes(project):
    project.tests("def test_b():\n    assert not os\n\n@pytest.mark.skip('a')\ndef test_a():\n    test_b()\n")
    assert "test_a fails" in project.run("--quick", "--env", "PYTHONOPTIMIZE=1")["a"]["why"]


def test_a_test_that_a_hook_replaces_with_one_for_each_backend_is_not_deselected(project):
    conftest = """
        import pytest

        def pytest_collection_modifyitems(items):
            for owner in {item.parent for item in items}:
                for backend in ("a", "b"):
                    name = f"{owner.name}_{backend}"
                    setattr(owner.module, name, type(name, (owner.cls,), {"backend": backend}))
                    items += pytest.Class.from_parent(owner.parent, name=name).collect()
            items[:] = [item for item in items if hasattr(item.cls, "backend")]
    """
    tests = """
        class TestQuery:
            @pytest.mark.skip("bug 1")
            def test_join(self):
                assert self.backend

            def test_select(self):
                assert self.backend
    """
    project.write("conftest.py", conftest).tests(tests)
    assert project.verdicts() == {"bug 1": "stale"}
    dark = {f"test_a.py::TestQuery_{backend}::test_join": {"local": "skipped"} for backend in "ab"}
    assert project.dark() == dark
    project.unskip("record", "--", project.python, "-m", "pytest")
    assert project.dark() == dark


def test_a_survey_ends_a_coroutine_in_a_way_that_its_loop_notices(project):
    tests = """
        import functools, threading

        def driven(test):
            @functools.wraps(test)
            def run(self):
                done = threading.Event()
                try:
                    list(test(self))
                    done.set()
                except Exception:
                    done.set()
                    raise
                finally:
                    done.wait()
            del run.__wrapped__
            return run

        class Test(unittest.TestCase):
            @driven
            def test(self):
                self.skipTest("bug 1")
                yield
                assert os
    """
    assert project.tests(tests).verdicts("--timeout", "5") == {"bug 1": "stale"}
    assert project.dark() == {"test_a.py::Test::test": {"local": "skipped"}}


def test_a_budget_does_not_restart_a_slow_survey(counting):
    counting.write("conftest.py", "import time\nfrom counter import count\ntime.sleep(7 * (count('starts') == 1))\n")
    counting.tests("".join(f'@pytest.mark.skip("bug {n}")\ndef test_{n}():\n    assert not os\n' for n in (1, 2)))
    assert set(counting.verdicts("--budget", "13", "--workers", "1").values()) == {"needed"}
    assert counting.runs_of("starts") == 2
