"""The commands whose libraries are optional."""

import contextlib
from collections.abc import Iterator

from unskip.errors import UnskipError


@contextlib.contextmanager
def needing(extra: str, what: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise UnskipError(
            f'{what} needs {error.name}. Install unskip with its extra: pip install ".[{extra}]".'
        ) from None
