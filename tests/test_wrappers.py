"""The project's own decorators, helpers and table rows."""

HARNESS = """
    import functools
    import os
    import unittest

    import pytest

    DEVICE = os.environ["DEVICE"]
    LOG = []

    def _gate(allowed):
        def decorate(test):
            @functools.wraps(test)
            def wrapper(*args, **kwargs):
                if not allowed():
                    raise unittest.SkipTest("broken here")
                return test(*args, **kwargs)
            return wrapper
        return decorate

    def skip_on(*devices):
        return _gate(lambda: DEVICE not in devices)

    def run_on(*devices):
        return _gate(lambda: DEVICE in devices)

    def skip_dtypes(dtypes):
        def decorate(test):
            @functools.wraps(test)
            def wrapper(dtype):
                if dtype in dtypes:
                    pytest.skip("bad dtype")
                test(dtype)
            return wrapper
        return decorate

    class expected_failure:
        def __init__(self, device):
            self.device = device

        def __call__(self, test):
            @functools.wraps(test)
            def wrapper():
                if self.device != DEVICE:
                    return test()
                try:
                    test()
                except Exception:
                    return
            return wrapper

    def skip_backend(name):
        if DEVICE == name:
            pytest.skip("broken backend")

    def skip_unless_logged(test):
        @functools.wraps(test)
        def wrapper():
            if DEVICE == "rocm":
                pytest.skip("broken")
            LOG.clear()
            test()
        return wrapper

    def seeded(test):
        @functools.wraps(test)
        def wrapper():
            return test()
        return wrapper
"""


def test_each_use_is_judged_by_itself(project):
    project.env["DEVICE"] = "rocm"
    sample = """
         import pytest

         import harness


        -@harness.skip_on("rocm")
         @harness.seeded
         def test_stale():
             assert harness


        -@harness.skip_on("tpu", "rocm")
        +@harness.skip_on("tpu")
         def test_one_device():
             assert harness


         @harness.skip_on("rocm")
         def test_needed():
             assert not harness


         @harness.skip_on("tpu")
         def test_inactive():
             assert harness


        -@harness.run_on("cuda")
        +@harness.run_on("cuda", "rocm")
         def test_allowed():
             assert harness


         @pytest.mark.parametrize("dtype", ["int8", "half", "float"])
        -@harness.skip_dtypes(["int8", "half"])
        +@harness.skip_dtypes(["half"])
         def test_dtypes(dtype):
             assert dtype != "half"


        -@harness.expected_failure("rocm")
         def test_swallowed():
             assert harness


         def test_helper():
        -    harness.skip_backend("rocm")
             assert harness


         @harness.skip_unless_logged
         def test_does_more():
             assert harness
    """
    assert project.patches({"harness.py": HARNESS, "test_a.py": sample}) == [
        *("stale", "too-wide", "needed", "inactive", "too-wide", "too-wide", "stale", "stale", "held")
    ]


def test_a_test_for_accelerators_is_not_tried_on_a_cpu(project):
    project.env["DEVICE"] = "cpu"
    sample = """
        import pytest
        from harness import run_on, skip_on

        @run_on("cuda")
        @pytest.mark.skip("bug")
        def test_kernel():
            assert run_on

        @skip_on("cpu")
        def test_against_the_cpu():
            assert dict(device="cpu")
    """
    assert project.patches({"harness.py": HARNESS, "test_a.py": sample}) == ["held", "unproven", "held"]


def test_a_definition_in_an_installed_package_is_followed(project, listed):
    library = project.state / "env/lib/python3.11/site-packages/lib"
    library.mkdir(parents=True)
    (library / "testing.py").write_text("import unittest\ndef broken(why):\n    return unittest.skip(why)\n")
    project.write("test_a.py", 'from lib.testing import broken\n@broken("a bug")\ndef test():\n    f()\n')
    assert listed() == []
    (skip,) = listed("--python", str(project.state / "env/bin/python"))
    assert (skip["idiom"], skip["reason"]) == ("wrapper", "a bug")


def test_a_decorator_can_be_declared(project):
    project.write("unskip.toml", 'decorators = ["tools.parked"]')
    project.write("tools.py", "import importlib\nparked = importlib.import_module('unit' + 'test').skip('x')\n")
    project.write("test_a.py", "from tools import parked\n@parked\ndef test():\n    assert test\n")
    assert project.verdicts() == {"parked": "stale"}


def test_a_factory_of_rule_objects_is_a_wrapper(project):
    rules = """
        import functools

        import pytest

        class Rule:
            def __init__(self):
                self.skips, self.fails = [], []

            def __call__(self, test):
                return functools.wraps(test)(lambda: self.run(test))

            def run(self, test):
                if any(self.skips):
                    pytest.skip()
                try:
                    test()
                except AssertionError:
                    if not any(self.fails):
                        raise

        def skip_if(holds, reason):
            rule = Rule()
            rule.skips.append(holds)
            return rule

        def fails_if(holds, reason):
            rule = Rule()
            rule.fails.append(holds)
            return rule

        def fails(reason):
            return fails_if(True, reason)
    """
    marks = {'skip_if(True, "bug 1")': 1, 'skip_if(False, "bug 2")': 1, 'fails("bug 3")': 1, 'fails("bug 4")': 0}
    tests = (f"@rules.{mark}\ndef test_{n}():\n    assert {value}\n" for n, (mark, value) in enumerate(marks.items()))
    table = 'assert all(isinstance(rule, rules.Rule) for rule in [rules.skip_if(False, "in a table")])\n'
    project.write("rules.py", rules).write("test_a.py", "import rules\n" + table + "".join(tests))
    wanted = {"bug 1": "stale", "bug 2": "inactive", "bug 3": "stale", "bug 4": "needed", "in a table": "inactive"}
    assert project.verdicts() == wanted


def test_rows_of_tables(project):
    project.env["DEVICE"] = "rocm"
    table = """
         import os
         import unittest

         ON_ROCM = os.environ["DEVICE"] == "rocm"
         skipIfRocm = unittest.skipIf(ON_ROCM, "broken on ROCm")


         def Info(decorator, name):
             return decorator


         OPS = [
             dict(
                 name="add",
        -        skips=(Info(unittest.skip("bug"), "test_add"),),
             ),
             dict(
                 name="bad",
                 skips=(Info(unittest.expectedFailure, "test_bad"),),
             ),
             dict(
                 name="mul",
        -        test_device=not ON_ROCM,
             ),
         ]
         ROWS = [
        -    ("abs", 1, skipIfRocm),
        +    ("abs", 1),
        -    ("neg", 1, "skipIfRocm:Half"),
        +    ("neg", 1),
             ("pow", 0, "skipIfRocm:Half"),
         ]
    """
    tests = """
        import unittest
        from testing_table import OPS, ROWS, skipIfRocm

        class TestOps(unittest.TestCase):
            pass

        def make(good):
            def check(self):
                self.assertTrue(good)
            return check

        for op in OPS:
            made = make(op["name"] != "bad")
            for decorator in op.get("skips", ()):
                made = decorator(made)
            if op.get("test_device", True):
                setattr(TestOps, "test_" + op["name"], made)
        for name, good, *rest in ROWS:
            made = make(good)
            for extra in rest:
                made = globals()[extra.split(":")[0]](made) if isinstance(extra, str) else extra(made)
            setattr(TestOps, "test_" + name, made)
    """
    verdicts = project.patches({"testing_table.py": table, "test_ops.py": tests})
    assert verdicts == ["stale", "needed", "stale", "stale", "stale", "needed"]


def test_filters(project, listed):
    project.write("harness.py", HARNESS).tests(
        """
        from harness import skip_on

        @skip_on("rocm")
        def test_a(): f()

        @pytest.mark.xfail(reason="Wrong sign, see gh-12")
        def test_b(): f()
        """
    )
    for option, value, target in [
        ("--name", "skip_on", "test_a"),
        ("--idiom", "decorator", "test_b"),
        ("--reason", "wrong SIGN", "test_b"),
        ("--issue", "#12", "test_b"),
    ]:
        assert [skip["target"] for skip in listed(option, value)] == [target]


def test_a_skip_above_absls_generator_covers_the_tests_that_it_makes(project):
    project.tests(
        """
        from absl.testing import absltest, parameterized

        class Case(parameterized.TestCase):
            @absltest.skip("stale")
            @parameterized.product(n=[1, 2])
            def test_stale(self, n):
                self.assertTrue(n)

            @absltest.skip("needed")
            @parameterized.product(n=[1, 2])
            def test_needed(self, n):
                self.assertFalse(n)

            @absltest.skipIf(not sys, "inactive")
            @parameterized.product(n=[1, 2])
            def test_inactive(self, n):
                self.assertTrue(n)
        """
    )
    assert project.verdicts() == {name: name for name in ("stale", "needed", "inactive")}


def test_a_survey_keeps_the_signature_that_a_generated_wrapper_keeps(project):
    tests = """
        import inspect

        def skip_when(holds):
            def decorate(test):
                stop = pytest.skip
                names = ", ".join(inspect.getfullargspec(test).args) or "*given"
                return eval(f"lambda {names}: stop() if holds else test({names})", dict(locals(), holds=holds))
            return decorate

        def each(test):
            name = inspect.getfullargspec(test).args[0]
            generated = eval(f"lambda {name}: test({name})", locals())
            generated.__name__ = "generated"
            return pytest.mark.parametrize(name, [1, 2])(generated)

        @each
        @skip_when(False)
        def test_n(n):
            assert n
    """
    assert project.tests(tests).dark() == {}
    assert project.verdicts() == {"skip_when": "inactive"}


def test_a_marked_parameters_condition_counts_for_other_platforms(project):
    tests = """
        def xfail_param(*args, **kwargs):
            return pytest.param(*args, marks=[pytest.mark.xfail(**kwargs)])

        @pytest.mark.parametrize("n", [xfail_param(1, condition=sys.platform != "darwin", reason="bug 1")])
        def test_n(n):
            assert n
    """
    assert project.tests(tests).verdicts() == {"bug 1": "unproven"}


def test_a_function_that_makes_a_marked_parameter_leaves_its_values(project):
    sample = """
         import pytest


         def xfail_param(*args, **kwargs):
             return pytest.param(*args, marks=[pytest.mark.xfail(**kwargs)])


        -@pytest.mark.parametrize("n", [1, xfail_param(int, reason="bug 1"), xfail_param(0, reason="bug 2")])
        +@pytest.mark.parametrize("n", [1, int, xfail_param(0, reason="bug 2")])
         def test_one(n):
             assert n


        -@pytest.mark.parametrize("a, b", [xfail_param(1, 2, reason="bug 3")])
        +@pytest.mark.parametrize("a, b", [(1, 2)])
         def test_two(a, b):
             assert a < b
    """
    assert project.patches({"test_a.py": sample}) == ["stale", "needed", "stale"]
