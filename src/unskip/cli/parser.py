"""The commands, their options and their help."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from unskip.cli import options
from unskip.cli.options import Parser, examples


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f'unskip: {message}. See "{self.prog} --help".\n')


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print("unskip", version("unskip"))
        parser.exit()


def _list(command: Parser) -> None:
    options.targets(command)
    command.add_argument("--age", action="store_true", help="add the commit that wrote each, oldest first")
    command.add_argument("--python", metavar="EXE", help="the interpreter whose packages define decorators")
    options.filters(command)
    options.formats(command)
    examples(command, ("list tests/", "the skips in one folder"), ("list --age", "oldest first"))


def _run(command: Parser) -> None:
    command.usage = "unskip run [options] [PATH|FILE:LINE ...] [-- PYTEST_ARGS]"
    options.targets(command)
    options.jobs(command)
    add, kinds = command.add_argument, ("dangerous", "slow", "prerequisite", "design")
    add("--repeat", metavar="N", type=options.positive, help="passes to ask for (default: 20)")
    add("--timeout", metavar="S", type=options.seconds, help="seconds for one test (default: 60)")
    add("--quick", action="store_true", help="run each test once; a later run builds on it")
    add(
        "--budget",
        metavar="TIME",
        type=options.seconds,
        help="stop by then, cheapest proofs first; a later run goes on",
    )
    add("--confirm", choices=("auto", "file", "suite"), help="how far the confirming run reaches (default: auto)")
    add(
        "--include",
        metavar="KIND",
        choices=kinds,
        action="append",
        default=[],
        help="also try a held kind: %(choices)s",
    )
    for more in (options.workers, options.shards, options.scheduler, options.filters, options.formats):
        more(command)
    examples(
        command,
        ("run", "try every skip in the project"),
        ("run tests/test_io.py:42", "try one skip"),
        ("run --name skipIfRocm", "try every use of one decorator"),
        ("run --quick", "see what passes, without proving it"),
        ("run --budget 10m", "prove what fits in ten minutes"),
        ("run --env BACKEND=jax -- -m gpu", "with a variable, and arguments for pytest"),
        ("run --shard 2/4 --save part2.db", "a quarter of the work, to merge later"),
    )


def _fix(command: Parser) -> None:
    options.targets(command)
    command.add_argument("--diff", action="store_true", help="print the patch, and change nothing")
    add = command.add_mutually_exclusive_group().add_argument
    add("--force", action="store_true", help="lift the named skips with no evidence")
    add("--keep", action="store_true", help="mark the named skips `# unskip: keep`")
    add("--only-job", metavar="NAME", default="", help="turn tests on for this job, and leave them off on all others")
    examples(
        command,
        ("fix", "apply all that is proven"),
        ("fix --diff | git apply", "the same, through git"),
        ("fix tests/test_io.py:42", "apply a part, after confirming it"),
        ("fix --only-job rocm", "what passes on one job, for that job alone"),
        ("fix --keep tests/test_io.py:42", "never try this skip again"),
    )


def _dark(command: Parser) -> None:
    options.targets(command, "PATH")
    options.jobs(command)
    command.add_argument("--all", action="store_true", help="show every test, not the largest groups")
    options.formats(command)
    examples(command, ("dark", "in the whole project"), ("dark tests/gpu --all", "each test in a folder"))


def _why(command: Parser) -> None:
    command.add_argument("subject", metavar="TEST|FILE:LINE", help="a pytest node id, a test's name, or a skip")
    options.jobs(command)
    options.formats(command)
    examples(
        command,
        ("why tests/test_io.py:42", "the evidence on a skip"),
        ("why tests/test_io.py::test_read", "the skips on a test"),
    )


def _test(command: Parser) -> None:
    command.usage = "unskip test [options] [PATH ...] [-- PYTEST_ARGS]"
    options.targets(command, "PATH")
    options.jobs(command)
    add = command.add_argument
    add("--timeout", metavar="S", type=options.seconds, default=600, help="seconds for one test (default: 600)")
    add("--junit-xml", metavar="FILE", type=Path, help="where to write JUnit XML (default: .unskip/junit.xml)")
    for more in (options.workers, options.shards, options.formats):
        more(command)
    examples(
        command,
        ("test", "the suite, on every job"),
        ("test --job gpu --junit-xml gpu.xml", "on one job"),
        ("test --shard 2/4 --save part2.db", "a quarter of it, to merge later"),
    )


def _record(command: Parser) -> None:
    command.usage = "unskip record [options] -- COMMAND"
    command.add_argument("--job", metavar="NAME", help="the job that the command stands for (default: the only one)")
    options.save(command)
    examples(command, ("record --job gpu -- pytest -n 8 -m gpu", "your own command, with its own exit status"))


def _env(command: Parser) -> None:
    actions = ("build", "push", "pull", "list", "prune")
    command.add_argument("action", choices=actions, help="prune deletes those that no job has as its inputs stand")
    command.add_argument("job", metavar="JOB", nargs="*", help="default: every job that has an environment to build")
    options.formats(command)
    examples(
        command,
        ("env build", "build and verify each, unless it is cached or in the registry"),
        ("env push gpu", "put one into the job's registry"),
    )


def _merge(command: Parser) -> None:
    add = command.add_argument
    add("files", metavar="FILE", nargs="+", type=Path, help="evidence that --save wrote, or JUnit XML")
    add("--job", metavar="NAME", dest="reported", help="the job of the JUnit reports (default: each file's name)")
    options.save(command)
    examples(command, ("merge part*.db", "join shards"), ("merge --job windows junit.xml", "a job of another CI"))


def _check(command: Parser) -> None:
    add = command.add_argument
    add(
        "--base",
        metavar="REF",
        default="origin/HEAD",
        help="what the change is to be merged into (default: origin/HEAD)",
    )
    add("--base-evidence", metavar="FILE", type=Path, help="what test --save wrote at the merge base")
    add("--hook", action="store_true", help="for a commit hook: tracked files only, and no evidence")
    options.formats(command, "markdown", "github")
    examples(command, ("check --base origin/main", "a branch"), ("check --base HEAD", "what is not committed yet"))


def _report(command: Parser) -> None:
    add = command.add_argument
    add("--format", choices=("markdown", "html", "text", "json"), help="default: by the file's suffix, or markdown")
    add("--output", metavar="FILE", type=Path, help="default: stdout")
    examples(command, ("report", "for a pull request's body"), ("report --output skips.html", "one page with it all"))


def _bot(command: Parser) -> None:
    add = command.add_argument
    add("step", choices=("plan", "unpack", "work", "post", "propose"), nargs="?", default="plan", help="default: plan")
    add("task", metavar="ID", nargs="?", help="for unpack and work, the task to do")
    add("--folder", type=Path, help="where tasks and results are (default: $RUNNER_TEMP/unskip)")
    add("--sealed", metavar="HOME", type=Path, help=argparse.SUPPRESS)
    examples(
        command,
        ("bot", "answer the event of this Actions run, and plan the work"),
        ("bot unpack ID", "put a task's source here, to install what it needs"),
        ("bot work ID", "do one task, in a job that has no token"),
        ("bot post", "report the results"),
        ("bot propose", "open or update the pull request, from the evidence here"),
    )


def _serve(command: Parser) -> None:
    add = command.add_argument
    add("--forge-url", metavar="URL", required=True, help="such as https://github.com, or a Gitea's address")
    add("--port", metavar="N", type=options.port, required=True)
    add("--host", default="127.0.0.1", help="the address to bind to (default: loopback)")
    add("--workers", metavar="N", type=options.positive, default=2, help="tasks at once (default: 2)")
    command.epilog = "It reads UNSKIP_TOKEN and UNSKIP_WEBHOOK_SECRET, and keeps its queue in ./.unskip."


def _onnx(command: Parser) -> None:
    add = command.add_argument
    add("cases", metavar="CASE", nargs="*", help="names, with or without _cpu, or patterns (default: all node cases)")
    add("--backend", metavar="MODULE", required=True, help="it implements onnx.backend.base.Backend; or MODULE:CLASS")
    add("--device", default="CPU", help="what the backend is asked to prepare for (default: CPU)")
    add("--table", metavar="FILE", help="an enable table in onnx-mlir's form, to compare and to fix")
    add("--repeat", metavar="N", type=options.positive, help="passes to ask for before a row is changed (default: 20)")
    add("--timeout", metavar="S", type=options.seconds, help="seconds for one variant (default: 60)")
    for more in (options.jobs, options.workers, options.save, options.scheduler, options.formats):
        more(command)
    examples(
        command,
        ("onnx --backend onnxruntime.backend", "every case, in three variants"),
        ("onnx --backend mine --table tests/enabled.py '*pad*'", "what the table could enable"),
    )


_COMMANDS: dict[str, tuple[Callable[[Parser], None], str]] = {
    "list": (_list, "show every skip, from the source alone"),
    "run": (_run, "try the skips, judge them, and show the patch"),
    "fix": (_fix, "apply the proven patch"),
    "dark": (_dark, "show the tests that check nothing on any job"),
    "why": (_why, "explain a skip, or why a test does not run"),
    "test": (_test, "run the ordinary suite on the jobs, with the skips in place"),
    "record": (_record, "keep the same evidence from your own pytest command"),
    "env": (_env, "build, share and prune the jobs' environments"),
    "merge": (_merge, "join evidence from other machines, and JUnit reports"),
    "check": (_check, "show the skips that a change adds, widens and removes"),
    "report": (_report, "write the evidence as Markdown or as one HTML page"),
    "bot": (_bot, "be the comment bot in a GitHub or Gitea Actions run"),
    "serve": (_serve, "be the comment bot as a webhook server"),
    "onnx": (_onnx, "find the widest shape variants of ONNX's cases that a backend passes"),
}
_TAKE_MORE = ("run", "dark", "why", "test", "record")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    own = list(argv[: argv.index("--")] if "--" in argv else argv)
    if not own or own[0] not in _COMMANDS:
        _explain(own)
    define, summary = _COMMANDS[own[0]]
    command = _Parser(prog=f"unskip {own[0]}", description=summary)
    define(command)
    rest = list(argv[len(own) + 1 :])
    if rest and own[0] not in _TAKE_MORE:
        command.error(f"{own[0]} takes no arguments for pytest")
    given = argparse.Namespace(command=own[0], pytest_args=rest)
    arguments = command.parse_intermixed_args(own[1:], given)  # Options may stand between targets.
    return argparse.Namespace(**{"python": None, "env": [], "job": [], "no_sandbox": False} | vars(arguments))


def _explain(words: Sequence[str]) -> NoReturn:
    description = "Finds disabled tests, really runs them, and writes the patch that turns them back on."
    parser = _Parser(prog="unskip", description=description)
    examples(parser, ("run", "try every skip, and show the patch"), ("fix", "apply it"))
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version")
    subparsers = parser.add_subparsers(metavar="COMMAND")
    for name, (_, summary) in _COMMANDS.items():
        subparsers.add_parser(name, help=summary)
    parser.parse_args(words or ["--help"])
    parser.error("name a command first")
