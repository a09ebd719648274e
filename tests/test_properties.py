"""Seeded properties of edits and of the judge."""

import ast
import itertools
import random
import textwrap
from dataclasses import replace

import pytest

from unskip.engine.workspace import Workspace
from unskip.judge import judge
from unskip.judge.case import Case, Known
from unskip.model.evidence import Confirmation, Evidence, Outcome, Sighting, Survey, Trace
from unskip.model.jobs import Facts, Job, Options, Support
from unskip.model.runs import AloneRun, ConfirmRun, RepeatRun
from unskip.model.skips import Reach, Skip


class Writer:
    """Writes a random test file. Each line that no edit may touch has `kept` in it."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.numbers = itertools.count()

    def pick(self, *options):
        return self.chance.choice(options).replace("@N", str(next(self.numbers)))

    def mark(self):
        return self.pick(
            "pytest.mark.skip", 'pytest.mark.xfail(reason="r@N")', 'pytest.mark.skipif(\n    X,\n    reason="é@N",\n)'
        )

    def statement(self, depth):
        if depth == 0 or self.chance.random() < 0.5:
            skips = ('pytest.skip("r@N")', 'raise unittest.SkipTest("r@N")  # why', 'if X: self.skipTest("r@N")')
            return self.pick(*skips, "assert kept_@N", "assert kept_@N  # a note", "\nassert kept_@N")
        heads = self.chance.choice(
            [
                ["if A:"],
                ["if A or B:", "else:"],
                ["if A:", "elif B:"],
                ["if A:", "elif B:", "else:"],
                ["for a in b:"],
                ["with a:"],
                ["try:", "except ImportError:"],
                ["try:", "except A:", "except B:", "else:"],
                ["try:", "except A:", "else:", "finally:"],
            ]
        )
        return "\n".join(f"{head}\n{self.block(depth - 1)}" for head in heads)

    def block(self, depth):
        return textwrap.indent("\n".join(self.statement(depth) for _ in range(self.chance.randint(1, 2))), "    ")

    def row(self):
        marks = [
            self.mark() if self.chance.random() < 0.7 else "pytest.mark.big" for _ in range(self.chance.randint(1, 3))
        ]
        listed = self.pick("[{}]", "({},)", "[\n{},\n]").format(self.pick(", ", ",\n").join(marks))
        return self.pick("pytest.param(1, 2, marks={})", "pytest.param(\n1,\n2,\nmarks={},\nid='a',\n)").format(listed)

    def file(self):
        tests = []
        for _ in range(4):
            decorators = "".join(f"@{self.mark()}\n" for _ in range(self.chance.randint(0, 2)))
            rows = self.pick(", ", ",\n    ").join(self.row() for _ in range(self.chance.randint(1, 3)))
            head = f'{decorators}@pytest.mark.parametrize("a, b", [{rows}])\n' + self.pick("def test_@N(self, a, b):")
            tests.append(f"{head}\n{self.block(3)}\n" + self.pick("    assert kept_@N\n"))
        source = "import unittest\n\nimport pytest\n\n\n" + "\n\n".join(tests)
        return source.replace("\n", self.pick("\n", "\r\n")).encode()


def kept_lines(source):
    return [line.lstrip(b" ") for line in source.splitlines(keepends=True) if b"kept" in line]


@pytest.mark.parametrize("seed", range(40))
def test_any_subset_of_edits_parses_keeps_the_rest_and_ignores_order(project, seed):
    writer = Writer(seed)
    source = writer.file()
    ast.parse(source)
    project.write("test_a.py", source)
    skips = Workspace(project.root).skips_in(["test_a.py"])
    assert len(skips) == source.count(b".skip") + source.count(b".xfail") + source.count(b"SkipTest")
    instrumented = Workspace(project.root).patcher.instrument(skips)["test_a.py"]
    ast.parse(instrumented)
    assert instrumented.count(b"\n") == source.count(b"\n")
    for _ in range(8):
        some = writer.chance.sample(skips, writer.chance.randint(1, len(skips)))
        patched, backwards = (Workspace(project.root).patcher.lift(order)["test_a.py"] for order in (some, some[::-1]))
        assert patched == backwards
        ast.parse(patched)
        assert kept_lines(patched) == kept_lines(source)
        assert patched.count(b"\r\n") in (0, patched.count(b"\n"))
        project.write("test_b.py", patched)
        left = sorted(skip.reason for skip in Workspace(project.root).skips_in(["test_b.py"]))
        assert left == sorted(skip.reason for skip in skips if skip not in some)


FACTS = Facts("linux", "x86_64", 64, "little", "CPython", (3, 11, 0), "8.0", "")


def proven_case(chance):
    """Random skips on random tests and jobs, with all the evidence that the judge asks for, and all of it good."""
    skips = {f"s{n}": Skip(f"s{n}", "test_a.py", n, n, "decorator", "skip", "skip", "t", (), ()) for n in range(3)}
    tests = [tuple(sorted(chance.sample(list(skips), chance.randint(1, 2)))) for _ in range(4)] + [tuple(skips)]
    sightings = tuple(Sighting(f"test_a.py::test_{n}", fired) for n, fired in enumerate(tests))
    jobs = [Known(Job(name, "python"), FACTS, Evidence()) for name in "ab"[: chance.randint(1, 2)]]
    reaches = dict.fromkeys(skips, Reach(frozenset(["test_a.py"])))
    options = Options(repeat=3, confirm=chance.choice(["auto", "file"]))
    case = Case(
        skips, list(skips.values()), reaches, dict.fromkeys(skips, ""), jobs, options, Support(), lambda *_: None
    )
    evidence = {job.job.name: job.evidence for job in jobs}
    for known in evidence.values():
        known.add(Survey("test_a.py", tuple(skips), "collected", tests=sightings))
    while wanted := judge(case).wanted:
        for run in wanted:
            trials = list(run.trials) if isinstance(run, AloneRun) else []
            trials += [r.trial for r in run.repeats for _ in range(r.passes)] if isinstance(run, RepeatRun) else []
            for trial in trials:
                evidence[run.job].add(Outcome(trial.test, "passed", trace=Trace(trial.test), lifted=trial.lifted))
            if isinstance(run, ConfirmRun):
                evidence[run.job].add(Confirmation(run.question, 5, 5, True))
    return case


def stale(case):
    return {verdict.skip.id for verdict in judge(case).verdicts if verdict.name == "stale"}


@pytest.mark.parametrize("seed", range(60))
def test_no_failing_or_missing_outcome_leaves_a_skip_stale(seed):
    chance = random.Random(seed)
    case = proven_case(chance)
    assert stale(case) == set(case.skips)
    for _ in range(3):
        before = stale(case)
        (_, lifted), outcomes = chance.choice(
            [entry for entry in chance.choice(case.jobs).evidence.outcomes.items() if entry[1]]
        )
        harm = chance.choice(["lost", "failed", "crashed", "timeout", "skipped", "missing", "denied"])
        if harm == "lost":
            outcomes.pop(0)
        elif harm == "denied":
            outcomes.append(replace(outcomes[0], denied="/a"))
        else:
            outcomes.append(replace(outcomes[0], status=harm, seconds=60, message="harm"))
        if harm not in ("skipped", "missing") or len(case.jobs) == 1:  # Another job may run what this one skips.
            assert stale(case) <= before - set(lifted)
        assert stale(case) <= before
