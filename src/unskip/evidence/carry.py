"""Carries evidence over a `fix`, which changes the source only by edits that the evidence already covers."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from unskip.model.evidence import Contrast, Outcome, Record, Survey


def carry(records: Iterable[Record], renamed: Mapping[str, str]) -> Iterator[Record]:
    """`renamed` gives the new id of each skip that is left. A confirmation is of one exact source, and ends here."""

    def left(skips: tuple[str, ...]) -> tuple[str, ...]:
        """An id may be followed by `/PART` or `~NARROWING`."""
        split = (re.split(r"(?=[/~])", skip, maxsplit=1) for skip in skips)
        return tuple(sorted("".join([renamed[skip], *rest]) for skip, *rest in split if skip in renamed))

    for record in records:
        if isinstance(record, Outcome) and left(record.lifted):
            yield replace(record, lifted=left(record.lifted))
        elif isinstance(record, Contrast) and record.skip in renamed:
            yield replace(record, skip=renamed[record.skip])
        elif isinstance(record, Survey):
            tests = tuple(
                replace(
                    seen,
                    fired=left(seen.fired),
                    clear=left(seen.clear),
                    hidden=left(seen.hidden),
                    parts=left(seen.parts),
                )
                for seen in record.tests
            )
            yield replace(
                record, asked=left(record.asked), fired=left(record.fired), obeyed=left(record.obeyed), tests=tests
            )
