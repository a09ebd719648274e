"""The options that several commands share, and the forms of their values."""

import argparse
import re
from pathlib import Path

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600}
_IDIOMS = (
    *("decorator", "parameter", "pytestmark", "runtime-mark", "call", "raise", "importorskip", "override", "wrapper"),
    *("helper", "custom-mark", "row", "list-entry", "runner-entry", "early-return", "commented-out", "renamed"),
    "attribute",
)
_MOST_SHARDS = 10_000
Parser = argparse.ArgumentParser


def seconds(text: str) -> float:
    parts = re.findall(r"(\d+(?:\.\d+)?)([smh]?)", text)
    total = sum(float(number) * _UNITS[unit] for number, unit in parts)
    if "".join(map("".join, parts)) != text or not total:
        raise argparse.ArgumentTypeError(f'"{text}" is no time such as 90, 45s, 10m or 1h30m')
    return total


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f'"{text}" is no whole number above 0')
    return int(text)


def port(text: str) -> int:
    if positive(text) > 65535:
        raise argparse.ArgumentTypeError(f'"{text}" is no port')
    return int(text)


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError(f'"{text}" is not NAME=VALUE')
    return name, value


def _shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count) <= _MOST_SHARDS):
        raise argparse.ArgumentTypeError(f'"{text}" is not K/N with 1 <= K <= N <= {_MOST_SHARDS}, such as 2/4')
    return int(index), int(count)


def examples(command: Parser, *pairs: tuple[str, str]) -> None:
    width = max(len(words) for words, _ in pairs)
    command.epilog = "examples:\n" + "\n".join(f"  unskip {words:{width}}  {effect}" for words, effect in pairs)


def targets(command: Parser, placeholder: str = "PATH|FILE:LINE") -> None:
    command.add_argument("targets", metavar=placeholder, nargs="*", help="default: the whole project")


def formats(command: Parser, *more: str) -> None:
    command.add_argument("--format", choices=("text", "json", *more), default="text", help="default: text")


def jobs(command: Parser) -> None:
    add = command.add_argument
    add("--python", metavar="EXE", help="the project's interpreter (default: $VIRTUAL_ENV, .venv, then PATH)")
    add("--job", metavar="NAME", action="append", default=[], help="run only this job of the settings")
    add("--env", metavar="K=V", type=_variable, action="append", default=[], help="a variable that is part of the job")
    add("--no-sandbox", action="store_true", help="let tests change any file that you can")


def workers(command: Parser) -> None:
    command.add_argument("--workers", metavar="N", type=positive, help="tests at once (default: one for each core)")


def save(command: Parser) -> None:
    command.add_argument("--save", metavar="FILE", type=Path, help='also write the evidence there, for "unskip merge"')


def shards(command: Parser) -> None:
    add = command.add_argument
    add("--shard", metavar="K/N", type=_shard, help="do only part K of N of the work")
    add("--durations", metavar="FILE", type=Path, help="split by the durations in this saved evidence, of any commit")
    save(command)


def scheduler(command: Parser) -> None:
    command.add_argument("--scheduler", metavar="ADDRESS", help="run the trials on this dask.distributed cluster")


def filters(command: Parser) -> None:
    every = {
        "--idiom": ("IDIOM", "only skips of this idiom, as list --format json names it"),
        "--name": ("NAME", "only uses of this mark, decorator, helper or list; * matches anything"),
        "--reason": ("TEXT", "only skips with this text in their reason or comment"),
        "--issue": ("NUMBER", "only skips that cite this issue"),
    }
    for option, (placeholder, text) in every.items():
        choices = _IDIOMS if option == "--idiom" else None
        command.add_argument(option, metavar=placeholder, action="append", default=[], choices=choices, help=text)
