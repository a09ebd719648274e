"""Runs a standalone test script, which speaks by its exit status."""

import os
import sys


def main() -> int:
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.execv(sys.executable, [sys.executable, "-B", sys.argv[2]])
