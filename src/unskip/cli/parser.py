"""The commands, their options and their help."""

import argparse
import re
from collections.abc import Sequence
from typing import Any, NoReturn

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600}
_IDIOMS = (
    *("decorator", "parameter", "pytestmark", "runtime-mark", "call", "raise", "importorskip", "override", "wrapper"),
    *("helper", "custom-mark", "row", "list-entry", "runner-entry", "early-return", "commented-out", "renamed"),
)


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


def _seconds(text: str) -> float:
    parts = re.findall(r"(\d+(?:\.\d+)?)([smh]?)", text)
    seconds = sum(float(number) * _UNITS[unit] for number, unit in parts)
    if "".join(map("".join, parts)) != text or not seconds:
        raise argparse.ArgumentTypeError(f'"{text}" is no time such as 90, 45s, 10m or 1h30m')
    return seconds


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f'"{text}" is no whole number above 0')
    return int(text)


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError(f'"{text}" is not NAME=VALUE')
    return name, value


def _examples(*examples: tuple[str, str]) -> str:
    width = max(len(command) for command, _ in examples)
    return "examples:\n" + "\n".join(f"  unskip {command:{width}}  {effect}" for command, effect in examples)


def _add_jobs(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--python", metavar="EXE", help="the project's interpreter (default: $VIRTUAL_ENV, .venv, then PATH)")
    add("--job", metavar="NAME", action="append", default=[], help="run only this job of the settings")
    add("--env", metavar="K=V", type=_variable, action="append", default=[], help="a variable that is part of the job")
    add("--no-sandbox", action="store_true", help="let tests change any file that you can")


def _add_filters(command: argparse.ArgumentParser) -> None:
    filters = {
        "--idiom": ("IDIOM", "only skips of this idiom, as list --format json names it"),
        "--name": ("NAME", "only uses of this mark, decorator, helper or list; * matches anything"),
        "--reason": ("TEXT", "only skips with this text in their reason or comment"),
        "--issue": ("NUMBER", "only skips that cite this issue"),
    }
    for option, (placeholder, text) in filters.items():
        choices = _IDIOMS if option == "--idiom" else None
        command.add_argument(option, metavar=placeholder, action="append", default=[], choices=choices, help=text)


def _add_run(command: argparse.ArgumentParser) -> None:
    command.usage = "unskip run [options] [PATH|FILE:LINE ...] [-- PYTEST_ARGS]"
    command.epilog = _examples(
        ("run", "try every skip in the project"),
        ("run tests/test_io.py:42", "try one skip"),
        ("run --name skipIfRocm", "try every use of one decorator"),
        ("run --quick", "see what passes, without proving it"),
        ("run --budget 10m", "prove what fits in ten minutes"),
        ("run --env BACKEND=jax -- -m gpu", "with a variable, and arguments for pytest"),
    )
    add = command.add_argument
    add("--repeat", metavar="N", type=_positive, help="passes to ask for (default: 20)")
    add("--timeout", metavar="S", type=_seconds, help="seconds for one test (default: 60)")
    add("--quick", action="store_true", help="run each test once; a later run builds on it")
    add("--budget", metavar="TIME", type=_seconds, help="stop by then, cheapest proofs first; a later run goes on")
    add("--confirm", choices=("auto", "file", "suite"), help="how far the confirming run reaches (default: auto)")
    add(
        "--include",
        metavar="KIND",
        choices=("dangerous", "slow", "prerequisite", "design"),
        action="append",
        default=[],
        help="also try a held kind: %(choices)s",
    )
    add("--workers", metavar="N", type=_positive, help="tests to run at once (default: one for each core)")


def _add_fix(command: argparse.ArgumentParser) -> None:
    command.epilog = _examples(
        ("fix", "apply all that is proven"),
        ("fix --diff | git apply", "the same, through git"),
        ("fix tests/test_io.py:42", "apply a part, after confirming it"),
        ("fix --keep tests/test_io.py:42", "never try this skip again"),
    )
    command.add_argument("--diff", action="store_true", help="print the patch, and change nothing")
    how = command.add_mutually_exclusive_group()
    how.add_argument("--force", action="store_true", help="lift the named skips with no evidence")
    how.add_argument("--keep", action="store_true", help="mark the named skips `# unskip: keep`")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="unskip",
        description="Finds disabled tests, really runs them, and writes the patch that turns them back on.",
        epilog=_examples(("run", "try every skip, and show the patch"), ("fix", "apply it")),
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND")
    summaries = {
        "list": "show every skip, from the source alone",
        "run": "try the skips, judge them, and show the patch",
        "fix": "apply the proven patch",
        "dark": "show the tests that check nothing on any job",
        "why": "explain a skip, or why a test does not run",
    }
    commands = {name: subparsers.add_parser(name, help=text, description=text) for name, text in summaries.items()}
    for name in ("list", "run", "fix", "dark"):
        commands[name].add_argument("targets", metavar="PATH|FILE:LINE", nargs="*", help="default: the whole project")
    commands["list"].add_argument("--age", action="store_true", help="add the commit that wrote each, oldest first")
    commands["list"].epilog = _examples(("list tests/", "the skips in one folder"), ("list --age", "oldest first"))
    commands["list"].add_argument("--python", metavar="EXE", help="the interpreter whose packages define decorators")
    commands["list"].set_defaults(env=[], job=[], no_sandbox=True)
    for name in ("run", "dark", "why"):
        _add_jobs(commands[name])
    _add_run(commands["run"])
    for name in ("list", "run"):
        _add_filters(commands[name])
    commands["dark"].add_argument("--all", action="store_true", help="show every test, not the largest groups")
    commands["dark"].epilog = _examples(
        ("dark", "in the whole project"), ("dark tests/gpu --all", "each test in a folder")
    )
    _add_fix(commands["fix"])
    commands["why"].add_argument("subject", metavar="TEST|FILE:LINE", help="a pytest node id, a test's name, or a skip")
    commands["why"].epilog = _examples(
        ("why tests/test_io.py:42", "the evidence on a skip"),
        ("why tests/test_io.py::test_read", "the skips on a test"),
    )
    for name in ("list", "run", "why", "dark"):
        commands[name].add_argument("--format", choices=("text", "json"), default="text", help="default: text")

    own = list(argv[: argv.index("--")] if "--" in argv else argv)
    if own and own[0] in commands:  # Options may stand between targets.
        arguments = commands[own[0]].parse_intermixed_args(own[1:], argparse.Namespace(command=own[0]))
    else:
        arguments = parser.parse_args(own or ["--help"])
    arguments.pytest_args = list(argv[len(own) + 1 :])
    if arguments.pytest_args and arguments.command in ("list", "fix"):
        parser.error(f"{arguments.command} takes no arguments for pytest")
    return arguments
