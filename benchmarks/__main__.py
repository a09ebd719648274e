"""Runs the benchmarks, and prints a row of Markdown for each figure."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import reading, scale, spreading, trying
from benchmarks.bench import Bench

EVERY = {
    "plugins": trying.plugins,
    "xfails": trying.xfails,
    "quick": trying.quick,
    "one": trying.one,
    "suite": trying.suite,
    "record": trying.record,
    "onnx": trying.onnx,
    "list": reading.listing,
    "lines": reading.lines,
    "check": reading.check,
    "help": reading.usage,
    "scale": scale.evidence,
    "shards": spreading.shards,
}

parser = argparse.ArgumentParser(prog="scripts/benchmark")
parser.add_argument("names", nargs="*", help=", ".join(EVERY))
parser.add_argument("--seed", type=int, default=1, help="draws the tests that are skipped")
parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "unskip-benchmarks"))
arguments = parser.parse_args()
for name in set(arguments.names) - EVERY.keys():
    parser.error(f"there is no benchmark {name}")
print("| Work | unskip | Baseline | Its time | Ratio |\n|---|---|---|---|---|")
for name in arguments.names or EVERY:
    EVERY[name](Bench(arguments.folder, arguments.seed))
