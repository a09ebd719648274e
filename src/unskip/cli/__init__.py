"""The `unskip` command. A command's code is imported only when it is called, so that `--help` is instant."""

import atexit
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence

from unskip.cli.parser import parse
from unskip.errors import UnskipError

_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    gc.set_threshold(100_000)  # A command makes many objects that last, and few cycles.
    atexit.register(gc.freeze)  # Nor need they be freed one by one at the end.
    arguments = parse(sys.argv[1:] if argv is None else argv)
    try:
        status: int = importlib.import_module(f"unskip.cli.{arguments.command}").main(arguments)
        sys.stdout.flush()
    except UnskipError as error:
        print(f"unskip: {error}", file=sys.stderr)
        return error.status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        print(f"unskip: {error}. Check the path, its permissions and the free space.", file=sys.stderr)
        return 3
    except KeyboardInterrupt:
        return _INTERRUPTED
    return status
