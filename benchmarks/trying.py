"""The commands that run tests."""

from collections import Counter

from benchmarks.bench import CORES, PYTEST, Timed, alter, files, forget, ids, median, pytest, row, unskip

PARALLEL = {"pytest-zygote": ["--workers", CORES], "pytest-xdist": ["-n", CORES]}
OWN = ("--reason", "injected", "--format", "json")
STEADY = ("--deselect", "networkx/algorithms/connectivity/tests/test_kcomponents.py::test_configuration")
"""This test draws a graph with no seed, and takes from 0.01 s to over 40 s."""


def _fastest_plugin(root, tests, *more):
    times = {name: pytest(root, *way, *more, *tests) for name, way in PARALLEL.items()}
    return min(times.items(), key=lambda pair: pair[1].seconds)


def plugins(bench):
    """The plugin is handed the lifted source and the ids. It repeats each test, and then runs the files in order."""
    root = bench.package("networkx")
    tests = bench.tests(root, 150)
    alter(root, tests[25:], tests[25:])
    pytest(root, "--collect-only", *files(tests))
    confirming = pytest(root, "--workers", CORES, *files(tests[:25]))
    alter(root, (), tests[25:])
    pytest(root, "--collect-only", *files(tests))
    name, repeats = _fastest_plugin(root, ids(tests), "--count", 20)
    alter(root, tests, tests[25:])
    pytest(root, "--collect-only", *files(tests))
    ours = unskip(root, "run", "--confirm", "file", *OWN, *files(tests))
    assert Counter(skip["verdict"] for skip in ours.json["skips"])["needed"] >= 125
    theirs = Timed(repeats.seconds + confirming.seconds, 0, "")
    row(f"`run`, 150 skips of networkx, seed {bench.seed}", ours, f"{name} and -repeat", theirs)
    row("The same again", median(lambda: unskip(root, "run", "--confirm", "file", *OWN, *files(tests))))


def xfails(bench):
    """All that end within 5 s, since the plugin would sit through the others 20 times."""
    root = bench.package("sympy")
    usual = ("-m", "not slow and not tooslow")  # As in its repository, whose settings the package lacks.
    tried = unskip(root, "run", "--name", "XFAIL", "--quick", "--timeout", 5, "--format", "json", "--", *usual)
    tried = tried.json["skips"]
    kept = [skip for skip in tried if (skip["failing"] or skip["passing"]) and "no result" not in skip["why"]]
    tests = sorted({test for skip in kept for test in skip["failing"] + skip["passing"]})
    pytest(root, "--collect-only", *tests)
    repeats = pytest(root, "--workers", CORES, "--runxfail", "--count", 20, *tests)
    confirming = pytest(root, "--workers", CORES, *usual, *{skip["file"] for skip in kept if not skip["failing"]})
    forget(root)
    ours = unskip(root, "run", "--confirm", "file", *(f"{skip['file']}:{skip['line']}" for skip in kept), "--", *usual)
    theirs = Timed(repeats.seconds + confirming.seconds, 0, "")
    row(f"`run`, {len(kept)} of sympy's xfails", ours, "pytest-zygote and -repeat", theirs)


def quick(bench):
    root = bench.package("sklearn")
    tests = bench.tests(root, 1000)
    pytest(root, "--collect-only", *files(tests))
    theirs = pytest(root, *ids(tests))
    alter(root, tests)
    pytest(root, "--collect-only", *files(tests))
    ours = unskip(root, "run", "--quick", *OWN)
    assert sum(bool(skip["passing"] or skip["failing"]) for skip in ours.json["skips"]) > 900
    row("`run --quick`, 1,000 skips of scikit-learn", ours, "pytest on the lifted tests", theirs)


def one(bench):
    """The test is edited before each run, as by someone who is mending it."""
    for name in ("networkx", "pandas"):
        root = bench.package(name)
        tests = bench.tests(root, 1)
        ((file, _, line, _),) = tests

        def edited(skipped, measure, root=root, tests=tests, file=file):
            alter(root, tests * skipped, tests)
            with open(root / file, "a") as stream:
                print(f"# {bench.random.random()}", file=stream)
            return measure()

        theirs = median(lambda root=root, tests=tests: edited(False, lambda: pytest(root, *ids(tests))))
        ours = median(lambda root=root, site=f"{file}:{line}": edited(True, lambda: unskip(root, "run", site)))
        assert "1 needed" in ours.output
        row(f"`run FILE:LINE`, a failing test of {name}", ours, "pytest on that test", theirs)


def suite(bench):
    """The two take turns, since the machine's pace drifts."""
    root = bench.package("networkx")
    pytest(root, "--collect-only")
    name, _ = _fastest_plugin(root, [], *STEADY)
    ours, theirs = [], []
    for _ in range(5):
        forget(root)
        ours.append(unskip(root, "test", "--", *STEADY, ends=(0, 1)))
        theirs.append(pytest(root, *PARALLEL[name], *STEADY))
    row("`test`, networkx", median(ours.pop), name, median(theirs.pop))


def record(bench):
    root = bench.package("networkx")
    pytest(root, "--collect-only")
    ours = unskip(root, "record", "--", *PYTEST, *STEADY, ends=(0, 1))
    row("`record`, networkx", ours, "pytest", pytest(root, *STEADY))


def onnx(bench):
    root = bench.package("onnx")
    for what, cases in {"one case": ["test_add"], "all node cases": []}.items():
        forget(root)
        row(f"`onnx`, {what} on onnxruntime", unskip(root, "onnx", "--backend", "onnxruntime.backend", *cases))
