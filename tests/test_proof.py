"""The rules of proof, each on a real project."""

import sys

import pytest


def test_each_verdict_and_its_patch(counting):
    counting.tests(
        """
        from counter import count

        @pytest.mark.skip(reason="stale")
        def test_stale():
            assert count("stale")

        @pytest.mark.xfail(reason="needed")
        def test_needed():
            assert not count("needed")

        @pytest.mark.skip(reason="wobbles")
        def test_flaky():
            assert count("flaky") != 3

        @pytest.mark.skip(reason="wipes the disk")
        def test_held():
            assert count("held")

        @pytest.mark.skipif(sys.platform == "sunos5", reason="inactive")
        def test_inactive():
            assert sys.platform
        """
    ).commit()
    skips = counting.run("--repeat", "5")
    assert [skip["verdict"] for skip in skips.values()] == ["stale", "needed", "flaky", "held", "inactive"]
    assert skips["stale"]["passing"] == ["test_a.py::test_stale"]
    assert skips["needed"]["failing"] == ["test_a.py::test_needed"]
    assert counting.runs_of("stale") >= 5
    assert counting.runs_of("held") == 0
    assert counting.git("status", "--porcelain") == b""
    counting.unskip("fix")
    assert counting.git("diff", "--numstat") == b"0\t1\ttest_a.py\n"
    assert "2 passed" in counting.pytest().stdout


@pytest.mark.parametrize("no_fork", ["", "1"])
def test_first_runs_are_isolated_and_a_failure_is_not_repeated(counting, no_fork):
    counting.env["UNSKIP_NO_FORK"] = no_fork
    counting.tests(
        """
        from counter import count
        SEEN = []

        @pytest.mark.skip(reason="spoils")
        def test_a():
            SEEN.append(count("a"))
            assert not SEEN

        @pytest.mark.skip(reason="clean")
        def test_b():
            assert not SEEN
        """
    )
    assert counting.verdicts() == {"spoils": "needed", "clean": "stale"}
    assert counting.runs_of("a") == 1


def test_twenty_passes_have_twenty_hash_seeds(project):
    project.tests(
        """
        @pytest.mark.skip(reason="a")
        def test():
            open(os.path.join(os.environ["STATE"], str(hash("x"))), "w").close()
        """
    )
    assert "passed 20 times" in project.unskip("run").stdout
    assert len(list(project.state.iterdir())) >= 20


def test_a_flaky_reason_needs_300_passes_which_runs_add_up_to(project):
    project.tests('@pytest.mark.skip(reason="intermittent")\ndef test():\n    assert sys\n')
    for passes in (2, 4):
        (skip,) = project.report()["skips"]
        assert (skip["verdict"], skip["jobs"]["local"][0]["passes"]) == ("unproven", passes)
        assert "--repeat 300" in skip["advice"]


def test_hollow_passes_prove_nothing(project):
    project.tests(
        """
        import contextlib

        @pytest.mark.skip(reason="swallowed")
        def test_a():
            try:
                assert 1 == 2
            except Exception:
                pass

        @pytest.mark.skip(reason="suppressed")
        def test_b():
            with contextlib.suppress(AssertionError):
                assert 1 == 2

        @pytest.mark.skip(reason="branch")
        def test_c():
            assert sys
            if "lib" in sys.modules:
                assert 1 == 2

        def each(values):
            for value in values:
                assert value

        @pytest.mark.skip(reason="helper")
        def test_d():
            each([])

        @pytest.mark.skip(reason="shadowed")
        def test_e():
            assert 1 == 2

        def test_e():
            assert sys

        @pytest.mark.skip(reason="never called")
        @(lambda test: lambda: None)
        def test_f():
            assert 1 == 2

        class TestEmpty(unittest.TestCase):
            @unittest.skip("not awaited")
            async def test(self):
                self.fail()
        """
    )
    verdicts = project.verdicts()
    assert "stale" not in verdicts.values()
    assert {verdicts[reason] for reason in ("swallowed", "suppressed", "branch", "helper", "shadowed")} == {"unproven"}


def test_checks_that_a_pass_must_not_reach_do_not_count(project):
    project.tests(
        """
        @pytest.mark.skip(reason="expects an error")
        def test_a():
            try:
                int("x")
                assert False
            except ValueError as error:
                assert "x" in str(error)
            with pytest.raises(ValueError):
                int("x")
                assert sys

        @pytest.mark.skip(reason="each parameter takes a branch")
        @pytest.mark.parametrize("n", [1, 2])
        def test_b(n):
            if n == 1:
                assert n < 2
            else:
                assert n > 1

        @pytest.mark.skip(reason="no checks")
        def test_c():
            sorted([2, 1])
        """
    )
    assert set(project.verdicts().values()) == {"stale"}


def test_a_test_that_no_job_runs_blocks_removal(project):
    project.write("pytest.ini", '[pytest]\nmarkers = big\naddopts = -m "not big"\n')
    project.write(
        "base.py", "import pytest\nclass Base:\n    @pytest.mark.skip('base')\n    def test(self): assert self\n"
    )
    project.write("test_good.py", "from base import Base\nclass TestGood(Base): pass\n")
    project.write("test_bad.py", "import gone\nfrom base import Base\nclass TestBad(Base): pass\n")
    project.tests(
        """
        @pytest.mark.skip(reason="deselected")
        @pytest.mark.parametrize("n", [1, pytest.param(2, marks=pytest.mark.big)])
        def test_a(n):
            assert n == 1

        @pytest.mark.skip(reason="behind")
        def test_b():
            assert pytest.importorskip("gone")
        """
    )
    skips = project.run()
    assert [skips[reason]["verdict"] for reason in ("base", "deselected", "behind")] == [
        "unproven",
        "too-wide",
        "unproven",
    ]
    assert "No module named 'gone'" in skips["base"]["why"]
    assert skips["deselected"]["passing"] == ["test_a.py::test_a[1]"]


def test_each_guard_is_judged_on_the_tests_that_it_stops(project):
    project.tests(
        """
        @pytest.mark.parametrize("n", [1, 2, 3])
        def test(request, n):
            if n == 1:
                pytest.skip("one")
            if n == 2:
                request.applymarker(pytest.mark.xfail(reason="two"))
            if n == 4:
                pytest.skip("four")
            assert n != 1
        """
    )
    assert project.verdicts() == {"one": "needed", "two": "stale", "four": "inactive"}


def test_a_skip_in_a_shared_fixture_covers_all_its_users(project):
    project.write(
        "conftest.py",
        """
        import pytest

        @pytest.fixture(scope="session")
        def numbers():
            pytest.skip("fixture")
            return [1]
        """,
    )
    project.write("test_a.py", "def test_a(numbers):\n    assert numbers\ndef test_b(numbers):\n    assert numbers\n")
    project.write("sub/test_c.py", "def test_c(numbers):\n    assert numbers\ndef test_other():\n    assert 1\n")
    skip = project.run()["fixture"]
    assert skip["verdict"] == "stale"
    assert skip["passing"] == ["sub/test_c.py::test_c", "test_a.py::test_a", "test_a.py::test_b"]


def test_module_level_skips_and_overrides(project):
    project.tests('pytest.skip("fine", allow_module_level=True)\n\ndef test():\n    assert sys\n')
    project.tests('pytest.skip("gone", allow_module_level=True)\nimport gone\n', "test_b.py")
    project.tests(
        """
        class Base:
            def test_good(self):
                assert self
            def test_bad(self):
                assert not self

        class TestIt(Base):
            def test_good(self):
                pytest.skip("good")
            @pytest.mark.skip("bad")
            def test_bad(self):
                pass
        """,
        "test_c.py",
    )
    assert project.verdicts() == {"fine": "stale", "gone": "needed", "good": "stale", "bad": "needed"}


def test_the_edit_that_breaks_another_file_is_found_and_dropped(project):
    project.write("shared.py", "VALUE = 0\n")
    body = "".join(
        f'@pytest.mark.skip(reason="{n}")\ndef test_{n}():\n    shared.VALUE += {int(n == 2)}\n    assert shared\n'
        for n in range(4)
    )
    project.tests("import shared\n" + body)
    project.write(
        "test_b.py", "import shared\ndef test_reads():\n    assert not shared.VALUE\ndef test_red():\n    assert 0\n"
    )
    skips = project.run()
    assert [skip["verdict"] for skip in skips.values()] == ["stale", "stale", "needed", "stale"]
    assert "test_b.py::test_reads" in skips["2"]["why"]
    assert set(project.verdicts("--confirm", "file").values()) == {"stale"}


def test_a_lifted_test_may_not_make_another_skip_itself(project):
    project.tests(
        """
        @pytest.mark.skip(reason="spoils")
        def test_a():
            os.environ["OFF"] = "1"
            assert os.environ

        def test_b():
            if "OFF" in os.environ:
                getattr(pytest, "sk" + "ip")("off")
            assert sys
        """
    )
    assert project.verdicts() == {"spoils": "needed"}


def test_evidence_speaks_only_for_the_job(project):
    here = f"{sys.version_info[0]}, {sys.version_info[1]}"
    kept = {
        "fails on Windows": "",
        "fails with MKL": "",
        "wrong on some platforms": "",
        "fails on CI": "",
        "does not work in all environments": "",
        "broken if you have the plugin": "",
        "fails with FUSE_OPS=1": "",
        "fails with the torch backend": "",
        "posix": 'os.name == "posix", ',
        "range": f"sys.version_info >= ({here}), ",
        "either": "ON_ROCM or ON_OTHER, ",
        "all but": 'BACKEND != "jax", ',
        "list": 'BACKEND in ("vino", "other"), ',
        "alias": "EITHER, ",
        "text": "IN_TEXT, ",
    }
    removed = {"fails on Linux": "", "exact": 'sys.platform == "linux", ', "broken on ROCm": "ON_ROCM, "}
    head = (
        "ON_ROCM = bool(sys.path)\nON_OTHER = bool(not sys.path)\nBACKEND = str('vino')\nEITHER = ON_ROCM or ON_OTHER\n"
    )
    head += """IN_TEXT = "os.name == 'posix'"\n"""
    body = "".join(
        f'@pytest.mark.skipif({condition}reason="{reason}")\ndef test_{number}():\n    assert sys\n'
        for number, (reason, condition) in enumerate((kept | removed).items())
    )
    project.tests(head + body + '@pytest.mark.skip("name")\ndef test_cuda_sum():\n    assert sys\n')
    narrowed = dict.fromkeys(["fails on Windows", "list", "either"], "too-wide")
    assert project.verdicts() == dict.fromkeys([*kept, "name"], "unproven") | narrowed | dict.fromkeys(removed, "stale")


def test_jobs_are_never_pooled(project):
    project.write("unskip.toml", '[jobs.cpu]\n[jobs.rocm]\nenv = { ROCM = "1" }\n')
    project.tests(
        """
        @pytest.mark.skip(reason="one job fails")
        def test_a():
            assert "ROCM" not in os.environ

        @pytest.mark.skip(reason="both pass")
        def test_b():
            assert sys
        """
    )
    assert project.verdicts("--job", "cpu") == {"one job fails": "unproven", "both pass": "unproven"}
    verdicts = project.verdicts()
    assert verdicts["both pass"] == "stale"
    assert verdicts["one job fails"] != "stale"


def test_include_tries_a_held_kind_but_never_a_kept_skip(counting):
    counting.tests(
        """
        from counter import count

        @pytest.mark.skip(reason="too slow")
        def test_a():
            assert sys

        @pytest.mark.skip(reason="kept")  # unskip: keep
        def test_b():
            assert count("kept")
        """
    )
    assert counting.verdicts() == {"too slow": "held", "kept": "held"}
    assert counting.verdicts("--include", "slow") == {"too slow": "stale", "kept": "held"}
    assert counting.runs_of("kept") == 0


def test_a_guard_that_a_skipped_file_got_past_is_inactive(project):
    project.tests(
        """
        if os.environ.get("BACKEND") == "jax":
            pytest.skip("before", allow_module_level=True)
        pytest.importorskip("no_such_package")
        if os.environ.get("BACKEND") == "jax":
            pytest.skip("after", allow_module_level=True)

        def test():
            assert os
        """
    )
    assert project.verdicts() == {"before": "inactive", "pytest.importorskip": "held", "after": "unproven"}


def test_a_quick_run_says_what_is_left_to_prove(project):
    project.tests("@pytest.mark.skip('a')\ndef test():\n    assert os\n")
    assert project.unskip("run", "--quick").stdout.endswith(
        '1 skip pass so far. To finish the proof, run "unskip run".\n'
    )


def test_a_parameter_that_a_hook_chooses_may_take_other_values_on_other_jobs(project):
    project.write(
        "conftest.py",
        """
        import os

        import pytest

        def pytest_generate_tests(metafunc):
            if "width" in metafunc.fixturenames:
                metafunc.parametrize("width", os.environ.get("WIDTHS", "32").split())

        @pytest.fixture
        def kind(width):
            return f"float{width}"

        @pytest.fixture(params=[1, 2])
        def size(request):
            return request.param
        """,
    ).tests(
        """
        def test_chosen(kind):
            if kind != "float64":
                pytest.skip("all others")
            assert kind

        def test_seen(kind):
            if kind == "float32":
                pytest.skip("this one")
            assert kind

        @pytest.mark.parametrize("n", [1, 2])
        def test_listed(kind, n):
            if n != 1:
                pytest.skip("a mark")
            assert kind

        def test_fixture(size):
            if size != 1:
                pytest.skip("a fixture")
            assert size
        """
    )
    assert project.verdicts() == {
        "all others": "unproven",
        "this one": "stale",
        "a mark": "stale",
        "a fixture": "stale",
    }


@pytest.mark.parametrize("reason", ["slightly off due to RANSAC randomness", "randomly imprecise", "may fail"])
def test_chance_is_flakiness(project, reason):
    project.tests(f"@pytest.mark.xfail(reason='{reason}')\ndef test():\n    assert os\n")
    assert "needs 300 passes" in project.run()[reason]["why"]


def test_a_file_outside_the_testpaths_is_not_blamed_on_its_name(project):
    project.write("pytest.ini", "[pytest]\ntestpaths = tests\n").tests("def test():\n    pass\n", "tests/test_a.py")
    project.tests("@pytest.mark.skip('a')\ndef test():\n    assert os\n", "more/speed_test.py")
    assert "the job's options leave it out" in project.run()["a"]["why"]


def test_a_guard_that_obeys_a_flag_stays_for_the_rows_that_may_set_it(project):
    project.tests(
        """
        CASES = [{"n": 1, "skip": True}, {"n": 2, "skip": sys.platform == "win32"}]

        def test_loop():
            for case in CASES:
                if case.get("skip"):
                    pytest.skip("a key")
                assert case["n"]

        @pytest.mark.parametrize(("n", "skip"), [(case["n"], case["skip"]) for case in CASES])
        def test_rows(n, skip):
            if skip:
                pytest.skip("an argument")
            assert n

        class TestBase:
            skip_sums = True

            def test_sum(self):
                if self.skip_sums:
                    pytest.skip("an attribute")
                assert sum([1])
        """
    )
    skips = project.run()
    assert [("obeys a flag" in skips[name]["why"]) for name in ("a key", "an argument", "an attribute")] == [True] * 3
